-- Fourier transforms, forwards and back, in place on two arrays of floats.

local function reorder(real, imaginary, size)
  local j = 1
  for i = 1, size - 1 do
    if i < j then
      real[i], real[j] = real[j], real[i]
      imaginary[i], imaginary[j] = imaginary[j], imaginary[i]
    end
    local bit = math.floor(size / 2)
    while bit < j do
      j = j - bit
      bit = math.floor(bit / 2)
    end
    j = j + bit
  end
end

local function transform(real, imaginary, direction)
  local size = #real
  reorder(real, imaginary, size)
  local half = 1
  while half < size do
    for offset = 1, half do
      local angle = direction * math.pi * (offset - 1) / half
      local cosine, sine = math.cos(angle), math.sin(angle)
      for low = offset, size, 2 * half do
        local high = low + half
        local x = cosine * real[high] - sine * imaginary[high]
        local y = cosine * imaginary[high] + sine * real[high]
        real[high], imaginary[high] = real[low] - x, imaginary[low] - y
        real[low], imaginary[low] = real[low] + x, imaginary[low] + y
      end
    end
    half = 2 * half
  end
end

local size = 4096
local real, imaginary = {}, {}
for i = 1, size do real[i], imaginary[i] = i % 17 / 16, 0.0 end

local total = 0
for round = 1, 150 do
  transform(real, imaginary, -1)
  total = total + math.abs(real[round])
  transform(real, imaginary, 1)
  for i = 1, size do real[i], imaginary[i] = real[i] / size, imaginary[i] / size end
end
print(string.format("%.4f", total))
