-- Encodes a list of records as JSON and decodes it again, with lua-cjson.

local cjson = require("cjson")

local orders = {}
for id = 1, 500 do
  local lines = {}
  for line = 1, 1 + id % 5 do
    lines[line] = { product = "product " .. (id * line) % 97, quantity = line, taxed = line % 2 == 0 }
  end
  orders[id] = {
    id = id,
    customer = { name = "customer " .. id, address = ("%d Long Street, a town at some distance"):format(id) },
    lines = lines,
    tags = { "new", "paid", "shipped" },
  }
end

local total = 0
for _ = 1, 400 do
  orders = cjson.decode(cjson.encode(orders))
  total = total + #orders[#orders - 1].lines + #orders[1].customer.name
end
print(total)
