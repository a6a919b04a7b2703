-- Parses assignments of arithmetic with an LPeg grammar that has table, group, function and substitution captures.

local lpeg = require("lpeg")
local C, Cg, Cs, Ct, P, R, S, V = lpeg.C, lpeg.Cg, lpeg.Cs, lpeg.Ct, lpeg.P, lpeg.R, lpeg.S, lpeg.V

local space = S(" \n") ^ 0
local function token(pattern) return pattern * space end
local function operation(left, operator, right) return { operator = operator, left = left, right = right } end
local function chain(operand, operators) return lpeg.Cf(operand * Cg(token(C(S(operators))) * operand) ^ 0, operation) end

local name = token(C(R("az") * R("az", "09") ^ 0))
local program = P({
  Ct(V("Assignment") ^ 0) * -1,
  Assignment = Ct(Cg(name, "target") * token("=") * Cg(V("Sum"), "value")) * token(";"),
  Sum = chain(V("Product"), "+-"),
  Product = chain(V("Operand"), "*/"),
  Operand = token(R("09") ^ 1 / tonumber)
    + token('"' * Cs((P("\\n") / "\n" + (1 - P('"'))) ^ 0) * '"')
    + name
    + token("(") * V("Sum") * token(")"),
})

local lines = {}
for i = 1, 300 do lines[i] = ('v%d = (v%d + %d) * rate - "line\\n%d" / (2 + x);'):format(i, i - 1, i * 7, i) end
local source = table.concat(lines, "\n")

local total = 0
for _ = 1, 700 do
  local statements = program:match(source)
  total = total + #statements + statements[5].value.left.left.right
end
print(total)
