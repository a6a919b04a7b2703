local a, b, t
local limit <const> = 2 ^ 10 // 3
a = limit + -1, 1 // 0, -0.0, ~1.5
a, b = a - 1, 2.5 * b
a = 1 << a >> 2 & 0xff00 | b
a = a .. "x" .. (b .. 1)
a = a and b or not t
a = a < 1.0 or 300 <= b or "s" == t
t = { 1, name = true, [a] = nil; ... }
t[a], t.x.y, a = t[1], t:method "text", (...)
t:a_method_whose_name_is_too_long_for_a_field()
return print(a,
  b
  + 1e100)
