-- `#` and the order of `pairs` are the reference's for short lists, however they were filled.
dofile("../support/fills.lua")
