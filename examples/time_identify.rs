//! Times the default method on one tracked probe, as copies of a gallery's people are added.
//!
//! `cargo run --release --example time_identify -- GALLERY PROBE`

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};
use ninelight::recognize::{Method, Probe, Recognizer};
use ninelight::register::{FaceFinder, NetworkSource};
use ninelight::{Lens, gallery::Gallery, gpu::Gpu, track::Registration};

const SIZES: [usize; 5] = [1, 250, 500, 1000, 2000];
const RUNS: usize = 5;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [gallery, probe] = &arguments[..] else { bail!("usage: time_identify GALLERY PROBE") };
    let (gpu, finder) = (Gpu::new(None)?, FaceFinder::new(&NetworkSource::from_env()?)?);
    let probe = Probe::track(&gpu, probe, Lens::default(), &Registration::Automatic(finder), |_| {})?;
    let (entries, mut recognizer, mut loading) = (Gallery::open(gallery)?.entries()?, Recognizer::new(&gpu)?, 0.0);
    println!("{} frames; seconds to load, and the median of {RUNS} runs to score", probe.frame_count());
    for size in SIZES {
        let (start, loaded) = (Instant::now(), recognizer.names().len());
        let more: Vec<_> = entries.iter().cycle().take(size).skip(loaded).cloned().collect();
        recognizer.load(&more)?.into_iter().collect::<Result<(), _>>()?;
        loading += start.elapsed().as_secs_f64();
        let mut seconds = [0.0; RUNS];
        for taken in &mut seconds {
            let start = Instant::now();
            recognizer.identify(&probe, Method::Default)?;
            *taken = start.elapsed().as_secs_f64();
        }
        seconds.sort_by(f64::total_cmp);
        println!("{size:5} people {loading:7.2} {:7.3}", seconds[RUNS / 2]);
    }
    Ok(())
}
