-- A rock with a C module, for `.ci/c-modules` to have LuaRocks build. Its source is the command's test module.
package = "sample"
version = "1.0-1"
source = { url = "." }
build = { type = "builtin", modules = { sample = "sample.c" } }
