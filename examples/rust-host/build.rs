fn main() {
    // C modules look for `lua_gettop` and the rest among the program's dynamic symbols.
    println!("cargo::rustc-link-arg=-rdynamic");
}
