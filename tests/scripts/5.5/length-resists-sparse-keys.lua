-- Keys at the powers of two do not make the length of a small table huge, and the length is still a border.
local sparse = {}
for power = 62, 0, -1 do sparse[1 << power] = true end
print(#sparse < 1 << 30, sparse[#sparse], sparse[#sparse + 1])
