//! What lasts as long as the process, and what becomes of it in a forked child, which has none of the other threads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ninelight::cli::host::DeviceChoice;
use ninelight::gpu::{Gpu, GpuError};
use pyo3::prelude::*;

use crate::error::Error;

/// Kept between calls, with their compiled shaders.
static DEVICES: Mutex<Vec<(DeviceChoice, Gpu)>> = Mutex::new(Vec::new());
/// The threads that are at work, and so may hold a lock.
static WORKING: AtomicUsize = AtomicUsize::new(0);
/// Only Mesa's software Vulkan driver is known to open again after a fork.
static HAS_OTHER_DRIVER: AtomicBool = AtomicBool::new(false);
static HAS_POOLS: AtomicBool = AtomicBool::new(false);
/// In a child: whether nothing can run, and whether work for the pools would wait for ever.
static IS_STUCK: AtomicBool = AtomicBool::new(false);
static POOLS_ARE_STUCK: AtomicBool = AtomicBool::new(false);

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn device(choice: DeviceChoice) -> Result<Gpu, GpuError> {
    let mut devices = lock(&DEVICES);
    if let Some((_, gpu)) = devices.iter().find(|(chosen, _)| *chosen == choice) {
        return Ok(gpu.clone());
    }
    let gpu = choice.open()?;
    HAS_OTHER_DRIVER.fetch_or(!gpu.adapter().is_software() || gpu.adapter().backend() != "vulkan", SeqCst);
    devices.push((choice, gpu.clone()));
    Ok(gpu)
}

/// Lets go of the devices, which waits for their last work. Later calls open new ones.
#[pyfunction]
pub fn close_devices() {
    if !IS_STUCK.load(SeqCst) {
        DEVICES.try_lock().iter_mut().for_each(|devices| devices.clear());
    }
}

/// To be called in a forked child.
#[pyfunction]
pub fn after_fork() {
    POOLS_ARE_STUCK.store(HAS_POOLS.load(SeqCst), SeqCst);
    if WORKING.load(SeqCst) > 0 || HAS_OTHER_DRIVER.load(SeqCst) {
        IS_STUCK.store(true, SeqCst);
    } else if let Ok(mut devices) = DEVICES.try_lock() {
        std::mem::forget(std::mem::take(&mut *devices));
    }
}

fn forked() -> PyErr {
    Error::new_err(
        "this process was forked from one that had used ninelight, and lacks its threads; start workers with \
         multiprocessing.get_context(\"spawn\"), or DataLoader(multiprocessing_context=\"spawn\"), or use threads",
    )
}

/// Whether work uses the library's pools of threads, which are started once for a process.
#[derive(PartialEq)]
pub enum Pools {
    Used,
    Unused,
}

/// Counts as a thread at work while it lives.
pub struct Working(());

impl Working {
    pub fn start(pools: Pools) -> PyResult<Self> {
        if IS_STUCK.load(SeqCst) || (pools == Pools::Used && POOLS_ARE_STUCK.load(SeqCst)) {
            return Err(forked());
        }
        HAS_POOLS.fetch_or(pools == Pools::Used, SeqCst);
        WORKING.fetch_add(1, SeqCst);
        Ok(Self(()))
    }
}

impl Drop for Working {
    fn drop(&mut self) {
        WORKING.fetch_sub(1, SeqCst);
    }
}

/// A value that a forked child neither uses nor drops, since both would wait for threads.
pub struct ProcessBound<T>(Option<T>, u32);

impl<T> ProcessBound<T> {
    pub fn new(value: T) -> Self {
        Self(Some(value), std::process::id())
    }

    pub fn is_ours(&self) -> bool {
        self.1 == std::process::id()
    }

    pub fn get(&self) -> PyResult<&T> {
        self.0.as_ref().filter(|_| self.is_ours()).ok_or_else(forked)
    }
}

impl<T> Drop for ProcessBound<T> {
    fn drop(&mut self) {
        if !self.is_ours() {
            std::mem::forget(self.0.take());
        }
    }
}
