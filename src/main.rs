//! The `ninelight` program.

fn main() -> std::process::ExitCode {
    let program = std::env::current_exe().map_or("ninelight".into(), Into::into);
    ninelight::cli::main(vec![program], std::env::args_os().skip(1).collect()).into()
}
