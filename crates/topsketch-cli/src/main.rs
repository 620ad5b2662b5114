//! The `topsketch` binary.

fn main() -> std::process::ExitCode {
    topsketch_cli::run(std::env::args_os()).into()
}
