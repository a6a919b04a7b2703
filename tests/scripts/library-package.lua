-- require and the package library, at their edges.
local try = dofile "support/try.lua"
package.path, package.cpath = "./?.lua;./?/init.lua", "./?.so"
package.preload.given = function(...) return table.concat({ ... }, " ") end
package.preload.silent = function() end
package.preload.refusing = function() return false end
function with(field, value, ...)
  local saved = package[field]
  package[field] = value
  local _, message = pcall(require, ...)
  package[field] = saved
  return message
end
try [=[
require "given"
require "given"
require "silent"
require "refusing"
require "support.try"
require "string" == string, package.loaded._G == _G, package.config
require "no.such"
require()
with("path", 1 > 2, "other")
with("searchers", nil, "other")
with("searchers", { function() return "first" end, function() end, function() return "third" end }, "other")
package.searchpath("support.try", "?.x;?.lua")
package.searchpath("a.b", "?;;x/?/?")
package.searchpath("a.b", "?", "")
package.searchpath("a::b", "?", "::", "--")
package.searchpath("a", "")
]=]
