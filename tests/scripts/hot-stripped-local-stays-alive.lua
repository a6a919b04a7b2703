-- A local variable keeps its value alive while it is in scope, also without debug information.
local function run(list, count, state, make)
  local guard = make()
  while count < 1000000 and not state.finalized do
    count = count + 1
    list[count] = count
  end
  return state.finalized
end
local state = { finalized = false }
local function make() return setmetatable({}, { __gc = function() state.finalized = true end }) end
assert(not load(string.dump(run, true))({}, 0, state, make))
