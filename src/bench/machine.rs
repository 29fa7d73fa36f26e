//! The computer that results come from, without anything that names it or its user.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

/// What speed depends on, beside the adapter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    /// The operating system and its version.
    pub os: String,
    /// The instruction set, such as `x86_64`.
    pub arch: String,
    /// The processor's model.
    pub cpu: String,
    /// The threads that the program may run at once.
    pub threads: usize,
}

impl Machine {
    /// The one that this program runs on. Without the `sysinfo` feature, the processor and the system's version are unknown.
    pub fn this() -> Self {
        #[cfg(feature = "sysinfo")]
        let (os, cpu) = {
            use sysinfo::{CpuRefreshKind, RefreshKind, System};
            let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
            let processor = system.ok().and_then(|system| Some(system.cpus().first()?.brand().trim().to_owned()));
            (System::long_os_version().ok(), processor)
        };
        #[cfg(not(feature = "sysinfo"))]
        let (os, cpu) = (None::<String>, None::<String>);
        Self {
            os: os.unwrap_or_else(|| std::env::consts::OS.into()),
            arch: std::env::consts::ARCH.into(),
            cpu: cpu.filter(|brand| !brand.is_empty()).unwrap_or_else(|| "unknown processor".into()),
            threads: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }
}

impl Display for Machine {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}, {} threads, {}, {}", self.cpu, self.threads, self.arch, self.os)
    }
}
