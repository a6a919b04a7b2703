-- Vectors with overloaded operators: every step of the orbits makes several temporary tables.

local Vector = {}
Vector.__index = Vector

local function vector(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vector) end

function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y, a.z + b.z) end
function Vector.__sub(a, b) return vector(a.x - b.x, a.y - b.y, a.z - b.z) end
function Vector.__mul(a, scale) return vector(a.x * scale, a.y * scale, a.z * scale) end
function Vector.__unm(a) return vector(-a.x, -a.y, -a.z) end
function Vector.__lt(a, b) return a:dot(a) < b:dot(b) end
function Vector:dot(other) return self.x * other.x + self.y * other.y + self.z * other.z end

local function orbit(position, velocity, sun)
  local step, farthest = 0.001, position
  for _ = 1, 50000 do
    local away = position - sun
    local squared = away:dot(away)
    velocity = velocity + -away * (step / (squared * math.sqrt(squared)))
    position = position + velocity * step
    if farthest < position then farthest = position end
  end
  return math.sqrt(farthest:dot(farthest))
end

local total = 0
for planet = 1, 10 do
  total = total + orbit(vector(1.0, 0.0, 0.1), vector(0.0, 1 + planet / 50, 0.0), vector(0.01, 0.0, 0.0))
end
print(string.format("%.6f", total))
