-- Edit this while the host runs. The next line that you type goes to the new version, and `memory` is kept.
return function(line, memory)
  memory.count = (memory.count or 0) + 1
  return memory.count .. ": " .. line:upper()
end
