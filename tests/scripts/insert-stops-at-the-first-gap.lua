-- Teal's parser sets a later position of a node and then appends to it, and expects the first positions to be filled.
local node = { kind = "record", line = 1, column = 1, token = "x", file = "f" }
node[3] = "fields"
table.insert(node, "first")
print(#node)
table.insert(node, "second")
print(table.concat(node, " "))
