global<const> *
global first, second = 1
global function indexed(n, ...rest) return rest[n], rest.n, ... end
local <const> one, two = 1, 2
local function packed(...rest) rest[one] = two; return ... end
