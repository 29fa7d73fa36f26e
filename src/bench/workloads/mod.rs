//! What is timed. Each workload makes its own input, repeats one step, and checks what the step gave.

mod footage;
mod images;
mod scoring;
pub(crate) mod sums;
mod synthesis;
mod tracking;

use glam::{DVec3, UVec2};

use super::measurement::PARTS;
use super::reference::{FilmFrame, subdivided};
use super::{Case, Check, Footage, Workload};
use crate::Camera;
use crate::face::Face;
use crate::gpu::Gpu;
use crate::render::Renderer;

/// Why a step gave no result.
pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

/// About this many pixels of a picture are compared with the reference.
const CHECKED_PIXELS: u32 = 20_000;

pub(super) trait TimedWork {
    /// Does the work once. Neighbouring values of `index` give other inputs, so that a stale result is a wrong one.
    fn step(&mut self, index: usize) -> Result<(), Failure>;

    /// Compares the latest results with the reference.
    fn check(&self) -> Check;

    /// The frames in one step.
    fn frames(&self) -> u32 {
        1
    }

    /// The warm-up steps needed before the time of a step is steady.
    fn settling_steps(&self) -> usize {
        1
    }

    /// The fewest steps that make a fair sample.
    fn least_steps(&self) -> usize {
        PARTS
    }
}

pub(super) fn prepare(gpu: &Gpu, case: &Case, footage: Option<&Footage>) -> Result<Box<dyn TimedWork>, Failure> {
    let (size, batch) = (case.size.unwrap_or_default().into(), case.batch.unwrap_or(1));
    let cuts = case.triangles.map_or(1, cuts_for);
    Ok(match case.workload {
        Workload::Raster => Box::new(images::raster(gpu, size, cuts)?),
        Workload::Basis => Box::new(images::basis(gpu, size, cuts)?),
        Workload::Jacobians => Box::new(images::jacobians(gpu, size, cuts)?),
        Workload::Sums => Box::new(sums::Card::new(gpu, size)?),
        Workload::Track => match footage {
            Some(footage) => Box::new(tracking::Tracking::new(gpu, footage::Clip::read(footage)?, batch)?),
            None => Box::new(tracking::Tracking::new(gpu, tracking::Film::new(size), batch)?),
        },
        Workload::Synth => Box::new(synthesis::Synthesis::new(gpu, size, cuts, batch)?),
        Workload::Score => Box::new(scoring::Scoring::new(gpu, cuts, batch)),
    })
}

/// Into how many parts each edge of the generic face is cut for about this many triangles.
fn cuts_for(triangles: u32) -> u32 {
    let exact = |triangles: usize| (triangles as f64 / Face::generic().mesh.triangles.len() as f64).sqrt();
    exact(triangles as usize).round().clamp(1.0, exact(Renderer::MAX_TRIANGLES).floor()) as u32
}

/// The nearest count of triangles that subdivision gives. A count past the limit is kept, for the plan to refuse.
pub(super) fn nearest_mesh(triangles: u32) -> u32 {
    match triangles as usize {
        ..=Renderer::MAX_TRIANGLES => cuts_for(triangles).pow(2) * Face::generic().mesh.triangles.len() as u32,
        _ => triangles,
    }
}

fn with_finer_mesh(face: Face, cuts: u32) -> Face {
    Face { mesh: subdivided(&face.mesh, cuts), ..face }
}

/// A head and a lamp that swing from side to side as `swing` goes from −1 to 1. The face is nearly half as high as
/// the picture's shorter side.
fn swinging_head(size: UVec2, swing: f64) -> FilmFrame {
    FilmFrame {
        camera: Camera::centred(size, 1.3 * f64::from(size.min_element())),
        lamp: DVec3::new(0.2 - 0.5 * swing, -0.3, -1.0).normalize(),
        ..FilmFrame::turned(swing * DVec3::new(6.0, 20.0, -4.0))
    }
}

/// The share of wrong pixels among those of the face, in a sample of the picture. `judge` tells whether a pixel is
/// right, or gives `None` where it is rightly empty.
fn wrong_share(size: UVec2, judge: impl Fn(UVec2) -> Option<bool>) -> f64 {
    let sample = |part: UVec2| {
        let (pixels, corner, mut random) = (part.element_product(), (size - part) / 2, fastrand::Rng::with_seed(1));
        let stride = pixels.div_ceil(CHECKED_PIXELS / 2);
        let indices = (0..pixels / stride).map(move |run| run * stride + random.u32(..stride));
        indices.map(move |index| corner + UVec2::new(index % part.x, index / part.x))
    };
    // Half go to the square in the middle, where the face is even in a long and narrow picture.
    let verdicts: Vec<_> = sample(size).chain(sample(UVec2::splat(size.min_element()))).filter_map(judge).collect();
    verdicts.iter().filter(|&&is_right| !is_right).count() as f64 / verdicts.len() as f64
}

/// Rounding may put a pixel on the other side of an edge, so a few may differ.
fn pixel_check(wrong_share: f64) -> Check {
    Check::new("share of pixels unlike the f64 ray caster's", wrong_share, 0.02)
}

/// The largest absolute error. NaN, which fails every check, if any is NaN or there are none.
fn worst(errors: impl IntoIterator<Item = f64>) -> f64 {
    errors.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(f64::NAN)
}

/// Runs a few steps, asserts that they pass, and that they fail once any of `corruptions` has changed the result.
#[cfg(test)]
fn assert_check_catches<W: TimedWork>(make: fn(&Gpu) -> W, corruptions: &[fn(&mut W)]) {
    let gpu = Gpu::new(None).unwrap();
    for (number, corrupt) in corruptions.iter().enumerate() {
        let mut work = make(&gpu);
        (0..work.least_steps()).for_each(|index| work.step(index).unwrap());
        assert!(work.check().passed(), "{:?}", work.check());
        corrupt(&mut work);
        assert!(!work.check().passed(), "corruption {number}: {:?}", work.check());
    }
}
