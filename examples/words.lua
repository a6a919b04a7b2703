-- The ten commonest words of a file: perilune examples/words.lua LICENSE

local counts, words = {}, {}
for line in io.lines(arg[1]) do
  for word in line:lower():gmatch("%a+") do
    if not counts[word] then words[#words + 1] = word end
    counts[word] = (counts[word] or 0) + 1
  end
end

table.sort(words, function(a, b)
  if counts[a] ~= counts[b] then return counts[a] > counts[b] end
  return a < b
end)
for rank = 1, math.min(10, #words) do
  print(("%6d  %s"):format(counts[words[rank]], words[rank]))
end
