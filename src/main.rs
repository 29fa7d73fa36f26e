//! The `ninelight` program.

mod cli;

fn main() -> std::process::ExitCode {
    // Mesa looks for a Wayland display, and prints a false error where this is unset, as on servers.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("XDG_RUNTIME_DIR", "/nonexistent") };
    }
    // A file that reaches the limit of `ulimit -f` is then an error of that output, and not the end of the program.
    // SAFETY: no handler is installed.
    #[cfg(unix)]
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    // wgpu panics at a lost device. The library turns that into an error, which is reported in its turn.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.payload_as_str().is_some_and(|message| message.starts_with("Error in Device::poll")) {
            report(panic);
        }
    }));
    cli::run()
}
