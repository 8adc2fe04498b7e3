fn main() {
    // `include_dir!` does not notice added or removed files by itself.
    println!("cargo::rerun-if-changed=catalog");
    println!("cargo::rerun-if-changed=scaffolding");
}
