fn main() -> std::process::ExitCode {
    inspan::cli::main()
}
