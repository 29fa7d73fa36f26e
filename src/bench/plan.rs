//! The choice of cases.

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;

use super::workloads::{self, Failure, nearest_mesh};
use super::{BenchError, Case, Measurement, Workload, timing};
use crate::Lens;
use crate::gpu::{Adapter, Gpu};
use crate::track::Registration;
use crate::video::{Frame, Video};

/// What to measure. The default is every workload, over a few values of each size in turn. Once any list of sizes is
/// given, the cases are all their combinations, and a size that is not given has its usual value.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The stages. None means all, or tracking alone if there is `footage`.
    pub workloads: Vec<Workload>,
    /// Widths and heights of frames.
    pub sizes: Vec<[u32; 2]>,
    /// Sizes of meshes. Each becomes the nearest that cutting the generic face's triangles evenly gives.
    pub triangles: Vec<u32>,
    /// Sizes of batches.
    pub batches: Vec<u32>,
    /// A video to track instead of a made-up film. Its size becomes the usual one.
    pub footage: Option<Footage>,
    /// How long each case is sampled for, at least. Above zero, a case that is not steady is sampled again.
    pub seconds: f64,
}

impl Default for Plan {
    fn default() -> Self {
        let (sizes, triangles, batches) = Default::default();
        Self { workloads: Vec::new(), sizes, triangles, batches, footage: None, seconds: Self::DEFAULT_SECONDS }
    }
}

/// The user's own video. Its start is decoded into memory, so decoding is not timed.
#[derive(Clone, Debug)]
pub struct Footage {
    /// A video file or a folder of images.
    pub path: PathBuf,
    /// The lens that took it.
    pub lens: Lens,
    /// How the face is found.
    pub registration: Registration,
}

impl Footage {
    /// The most frames used.
    pub const MAX_FRAMES: usize = 600;
    /// The most pixels held, over all frames.
    pub const MAX_PIXELS: u64 = 1 << 29;

    /// The first frame, and the rest.
    pub(super) fn open(&self) -> Result<(Frame, Video), BenchError> {
        let refusal = |reason| BenchError::Plan(format!("{} {reason}", self.path.display()));
        let is_special = self.path.exists() && !self.path.is_file() && !self.path.is_dir();
        if is_special || self.path.as_os_str() == Video::STANDARD_INPUT {
            return Err(refusal("cannot be read once for each adapter; save it to a file first"));
        }
        let mut video = Video::open(&self.path)?;
        Ok((video.next().ok_or_else(|| refusal("has no frames"))??, video))
    }
}

/// A workload's default frame, mesh and batch sizes, the usual one first. A list is empty where that size does not apply.
fn default_sizes(workload: Workload) -> (&'static [[u32; 2]], &'static [u32], &'static [u32]) {
    const FRAMES: &[[u32; 2]] = &[[640, 480], [320, 240], [1920, 1080]];
    match workload {
        Workload::Raster | Workload::Basis | Workload::Jacobians => (FRAMES, &[900, 15_000, 130_000], &[]),
        Workload::Sums => (FRAMES, &[], &[]),
        Workload::Track => (FRAMES, &[], &[1, 4, 16]),
        Workload::Synth => (&[[128, 128], [640, 480]], &[900, 15_000], &[64, 1, 512]),
        Workload::Score => (&[], &[900, 15_000], &[4, 1, 32]),
    }
}

/// The values to run for the frame, mesh or batch size, the usual one first. `None` where it does not apply.
fn values<T: Copy>(given: &[T], defaults: &[T], is_sweep: bool) -> Vec<Option<T>> {
    let chosen = match (given, defaults) {
        (_, []) => return vec![None],
        ([], _) if is_sweep => defaults,
        ([], _) => &defaults[..1],
        _ => given,
    };
    chosen.iter().copied().map(Some).collect()
}

impl Plan {
    /// Long enough for steady medians, and short enough for a default run of under a minute.
    pub const DEFAULT_SECONDS: f64 = 0.25;

    /// The most seconds that a case of short steps is sampled for, with its warm-ups and if it is never steady.
    #[cfg(feature = "cli")]
    pub(crate) fn longest_sampling(seconds: f64) -> f64 {
        1.5 * (seconds + timing::retries(seconds).sum::<f64>())
    }

    /// The cases, in order and each once.
    pub fn cases(&self) -> Result<Vec<Case>, BenchError> {
        let video = self.footage.as_ref().map(|footage| {
            let name = footage.path.file_name().map_or("video".into(), |name| name.to_string_lossy().into_owned());
            footage.open().map(|(first, _)| (name, [first.picture().size().to_array()]))
        });
        let video = video.transpose()?;
        let is_sweep = video.is_none() && self.sizes.is_empty() && self.triangles.is_empty() && self.batches.is_empty();
        let workloads = match (&self.workloads[..], &video) {
            ([], None) => Workload::ALL,
            ([], Some(_)) => &[Workload::Track],
            (given, _) => given,
        };
        let mut cases = Vec::new();
        for &workload in workloads {
            let (sizes, meshes, batches) = default_sizes(workload);
            let (name, given_sizes) = match &video {
                Some((name, size)) if workload == Workload::Track => (Some(name), &size[..]),
                Some((_, size)) if self.sizes.is_empty() => (None, &size[..]),
                _ => (None, &self.sizes[..]),
            };
            for (i, &size) in values(given_sizes, sizes, is_sweep).iter().enumerate() {
                for (j, triangles) in values(&self.triangles, meshes, is_sweep).iter().enumerate() {
                    for (k, &batch) in values(&self.batches, batches, is_sweep).iter().enumerate() {
                        if !is_sweep || [i, j, k].iter().filter(|&&index| index > 0).count() <= 1 {
                            let triangles = triangles.map(nearest_mesh);
                            cases.push(Case { workload, size, triangles, batch, video: name.cloned() });
                        }
                    }
                }
            }
        }
        cases.iter().try_for_each(Case::check_limits).map_err(BenchError::Plan)?;
        cases.sort();
        cases.dedup();
        Ok(cases)
    }

    /// Measures one of [`Self::cases`] on a device of its own. An error, a lost device, a panic or a wrong answer
    /// gives a failed measurement.
    pub fn measure(&self, adapter: &Adapter, case: &Case) -> Measurement {
        let attempt = || -> Result<_, Failure> {
            case.check_limits()?;
            let gpu = Gpu::open(adapter.clone())?;
            // The stopwatch must be on the device that a lone tracker takes.
            let gpu = if case.workload == Workload::Track && case.batch.unwrap_or(1) == 1 {
                gpu.suited_to_one_stream()
            } else {
                gpu
            };
            let mut work = workloads::prepare(&gpu, case, self.footage.as_ref())?;
            timing::measure(&gpu, case, work.as_mut(), self.seconds)
        };
        let outcome = panic::catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(format!("it panicked: {}", message.unwrap_or("no message")).into())
        });
        outcome.unwrap_or_else(|failure| Measurement::failed(case, failure))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(plan: &Plan) -> Vec<String> {
        plan.cases().unwrap().iter().map(Case::to_string).collect()
    }

    #[test]
    fn the_default_varies_one_size_at_a_time_and_given_sizes_are_combined() {
        let mut plan = Plan { workloads: vec![Workload::Track], ..Plan::default() };
        let sweep = [
            "320x240, 1 stream",
            "640x480, 1 stream",
            "640x480, 4 streams",
            "640x480, 16 streams",
            "1920x1080, 1 stream",
        ];
        assert_eq!(named(&plan), sweep.map(|sizes| format!("track {sizes}")));
        (plan.workloads, plan.triangles, plan.batches) =
            (vec![Workload::Score, Workload::Sums], vec![1, 4000, 3500], vec![2, 1]);
        let combined = [
            "sums 640x480",
            "score 898 triangles, 1 person",
            "score 898 triangles, 2 people",
            "score 3592 triangles, 1 person",
            "score 3592 triangles, 2 people",
        ];
        assert_eq!(named(&plan), combined);
    }

    #[test]
    fn a_default_run_has_every_score() {
        let cases = Plan::default().cases().unwrap();
        assert!(Case::scores().iter().all(|(_, case)| cases.contains(case)));
    }

    #[test]
    fn sizes_past_the_limits_are_refused() {
        for plan in [
            Plan { sizes: vec![[640, 20]], ..Plan::default() },
            Plan { sizes: vec![[u32::MAX; 2]], ..Plan::default() },
            Plan { triangles: vec![u32::MAX], ..Plan::default() },
            Plan { batches: vec![0], ..Plan::default() },
            Plan { batches: vec![300], ..Plan::default() },
            Plan { triangles: vec![400_000], batches: vec![200], ..Plan::default() },
        ] {
            assert!(matches!(plan.cases(), Err(BenchError::Plan(_))), "{plan:?}");
        }
    }
}
