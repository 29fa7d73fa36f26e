//! Loads a C library when it is first needed, so that it costs no time at start-up and need not be there to build.

use std::env::consts::OS;

use libloading::Library;

/// A library by its name without `lib`, and the packages that hold it.
pub(super) struct SharedLibrary<'a> {
    pub name: &'a str,
    pub major_version: u32,
    /// Where it was installed, if that is known.
    pub prefix: Option<&'a str>,
    pub debian_package: &'a str,
    pub homebrew_formula: &'a str,
}

impl SharedLibrary<'_> {
    /// Loads it and lets `bind` find its functions. It is never unloaded. An error says how to install it.
    pub fn load<T>(&self, bind: impl FnOnce(&'static Library) -> Result<T, libloading::Error>) -> Result<T, String> {
        let attempts = self.files(OS).into_iter().map(open);
        let mut cause = String::new();
        let library = attempts.filter_map(|loaded| loaded.map_err(|error| cause = error.to_string()).ok()).next();
        let bound = library.ok_or(cause).and_then(|found| bind(Box::leak(found.into())).map_err(|e| e.to_string()));
        bound.map_err(|cause| format!("({cause}); {}", self.advice(OS)))
    }

    fn files(&self, os: &str) -> Vec<String> {
        let Self { name, major_version: major, .. } = self;
        match os {
            // dyld searches the folders of neither Homebrew on Apple Silicon nor MacPorts.
            "macos" => {
                let prefixes = self.prefix.into_iter().chain(["/opt/homebrew", "/usr/local", "/opt/local"]);
                let folders = prefixes.map(|prefix| format!("{prefix}/lib/")).chain([String::new()]);
                folders.map(|folder| format!("{folder}lib{name}.{major}.dylib")).collect()
            }
            "windows" => vec![format!("{name}-{major}.dll"), format!("{name}.dll"), format!("lib{name}.dll")],
            _ => vec![format!("lib{name}.so.{major}")],
        }
    }

    fn advice(&self, os: &str) -> String {
        match os {
            "macos" => format!("with Homebrew: brew install {}", self.homebrew_formula),
            "windows" => "put its DLL beside this program or on the PATH".into(),
            _ => format!("on Debian and Ubuntu: apt install {}", self.debian_package),
        }
    }
}

fn open(file: String) -> Result<Library, libloading::Error> {
    // SAFETY: these are system libraries, whose initialisers are sound.
    unsafe {
        // Where FFmpeg has brought another version of a codec, glibc would bind this library to that one, and crash.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        return libloading::os::unix::Library::open(Some(file), libc::RTLD_LAZY | libc::RTLD_DEEPBIND).map(Into::into);
        #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
        Library::new(file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_gets_its_own_files_and_advice() {
        let prefix = Some("/opt/homebrew/Cellar/ffmpeg@7/7.1.1");
        let library =
            SharedLibrary { name: "absent", major_version: 61, prefix, debian_package: "a", homebrew_formula: "b" };
        let wanted =
            ["/opt/homebrew/Cellar/ffmpeg@7/7.1.1/lib/libabsent.61.dylib", "/opt/homebrew/lib/libabsent.61.dylib"];
        assert_eq!(library.files("macos")[..2], wanted);
        assert!(library.files("windows").contains(&"absent-61.dll".into()));
        assert!(library.advice("macos").ends_with("brew install b") && !library.advice("windows").contains("apt"));
        let message = library.load(|_| Ok(())).unwrap_err();
        assert!(message.ends_with(&library.advice(OS)), "{message}");
    }
}
