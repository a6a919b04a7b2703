-- The collector's parameters start as the reference's do.
for _, name in ipairs {"minormul", "majorminor", "minormajor", "pause", "stepmul", "stepsize"} do
  print(name, collectgarbage("param", name))
end
