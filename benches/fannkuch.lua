-- Counts pancake flips over every permutation: small arrays of integers and unpredictable branches.

local function flips(permutation, stack)
  for i = 1, #permutation do stack[i] = permutation[i] end
  local count = 0
  while stack[1] ~= 1 do
    local low, high = 1, stack[1]
    repeat
      stack[low], stack[high] = stack[high], stack[low]
      low, high = low + 1, high - 1
    until low >= high
    count = count + 1
  end
  return count
end

-- Visits the permutations by Heap's algorithm, one exchange apart.
local function survey(size)
  local permutation, turns, stack = {}, {}, {}
  for i = 1, size do permutation[i], turns[i] = i, 1 end
  local most, total, level = 0, 0, 2
  while level <= size do
    if turns[level] < level then
      local other = level % 2 == 1 and 1 or turns[level]
      permutation[level], permutation[other] = permutation[other], permutation[level]
      local count = flips(permutation, stack)
      most, total = math.max(most, count), total + count
      turns[level], level = turns[level] + 1, 2
    else
      turns[level], level = 1, level + 1
    end
  end
  return most, total
end

for _ = 1, 3 do print(survey(9)) end
