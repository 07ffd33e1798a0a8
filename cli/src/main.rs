fn main() -> std::process::ExitCode {
    zheapctl::run(std::env::args_os())
}
