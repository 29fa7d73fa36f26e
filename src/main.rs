//! The `ninelight` program.

mod cli;

fn main() -> std::process::ExitCode {
    // Mesa looks for a Wayland display, and prints a false error where this is unset, as on servers.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("XDG_RUNTIME_DIR", "/nonexistent") };
    }
    cli::run()
}
