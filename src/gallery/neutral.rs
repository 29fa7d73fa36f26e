//! How far a face is from rest, and the same face at rest.

use glam::{Vec3, Vec4};

use crate::face::anatomy::{EYES, LANDMARKS, MOUTH, centre_of, mirror, rigidity};
use crate::face::expression::{BlendShape, SHAPES, deformed};
use crate::face::{Face, luminance};
use crate::geometry::ramp::{ramp, smooth_ramp};
use crate::photometry::skin_filter::Sighting;
use crate::render::Scene;
use crate::track::apparent_weights;

/// The values of [`Eye::openness`] between which an eye goes from shut to open, and that from which it is as good as any.
const SHUT: (f64, f64) = (0.25, 0.4);
const WIDE_OPEN: f64 = 2.5;
/// The millimetres by which a glance aside moves the iris, at which a frame counts half.
const GLANCE: f32 = 3.5;
/// The [`asymmetry`] at which a frame counts half.
const ASYMMETRY: f64 = 0.22;
/// The gap in millimetres to which shut eyes are opened.
const OPEN: f32 = 8.0;
/// The gaps between the lips at which teeth start to show, and surely do.
const PARTED: (f64, f64) = (2.5, 5.0);
/// Those between which a mouth goes from speaking to gaping.
const GAPING: (f64, f64) = (6.0, 18.0);
/// Millimetres from the opening over which the lips follow its closing.
const LIP_REACH: f32 = 16.0;
/// The upper lip's share of the closing.
const UPPER_SHARE: f32 = 0.35;

fn gap(shape: &[Vec3], rim: &[usize]) -> f32 {
    let (upper, lower) = (rim.len() / 4, rim.len() - rim.len() / 4);
    centre_of(shape, &rim[lower - 1..=lower + 1]).y - centre_of(shape, &rim[upper - 1..=upper + 1]).y
}

/// How a face in a picture differs from one at rest.
#[derive(Clone, Copy)]
pub(super) struct Repose {
    /// From 0 to 1.
    pub eyes_open: f32,
    pub lips_parted: f32,
    /// Near 1 for a bare face at rest that looks ahead. A blink, a laugh or a hand leaves a tenth of that.
    pub merit: f64,
    weights: [f32; SHAPES],
}

impl Repose {
    pub fn of(sighting: &Sighting) -> Self {
        let (shape, across) = (&sighting.mesh.positions, sighting.scene.pose.viewpoint().x);
        // Of a turned face, only the nearer eye is seen well.
        let eyes = EYES.iter().zip([-across, across]).filter(|&(_, nearness)| nearness > -0.4);
        let eyes: Vec<_> = eyes.filter_map(|(rim, _)| Eye::seen(sighting, rim)).collect();
        let [least, most] =
            [f32::min, f32::max].map(|pick| eyes.iter().map(|eye| eye.openness).reduce(pick).unwrap_or(SHUT.1 as f32));
        let glance = eyes.iter().map(|eye| eye.glance).sum::<f32>() / eyes.len().max(1) as f32;
        let (lip_gap, weights) = (gap(shape, &MOUTH), apparent_weights(shape));
        let lids = 0.1 + 0.9 * ramp(least.into(), SHUT.0, WIDE_OPEN);
        let lips = 1.0 + ((lip_gap - 1.5).max(0.0) / 4.0).min(4.0);
        let lopsided = 1.0 + (asymmetry(sighting) / ASYMMETRY).powi(4).min(7.0);
        let others = 1.0 + 2.0 * weights.iter().map(|weight| weight * weight).sum::<f32>();
        Self {
            eyes_open: smooth_ramp(least.midpoint(most).into(), SHUT.0, SHUT.1),
            lips_parted: smooth_ramp(lip_gap.into(), PARTED.0, PARTED.1),
            merit: lids / lopsided / f64::from(lips * others * (1.0 + (glance / GLANCE).powi(2))),
            weights,
        }
    }

    /// That face's shape without its expression, with its lips shut and its eyes open.
    pub fn undone(&self, shape: &[Vec3]) -> Vec<Vec3> {
        let mut weights = self.weights.map(|weight| -weight);
        for (eye, blink) in EYES.iter().zip([BlendShape::EyeBlinkRight, BlendShape::EyeBlinkLeft]) {
            let opening = (1.0 - self.eyes_open) * (OPEN - gap(shape, eye)).max(0.0);
            weights[blink as usize] = opening / gap(blink.displacements(), eye);
        }
        // Such a mouth tells little of the shape at rest, and the landmarks follow it badly.
        let doubt = 0.8 * smooth_ramp(gap(shape, &MOUTH).into(), GAPING.0, GAPING.1);
        let mut rested = deformed(shape, &weights);
        for ((point, generic), rigidity) in rested.iter_mut().zip(&Face::generic().mesh.positions).zip(rigidity()) {
            *point = point.lerp(*generic, doubt * (1.0 - rigidity) * smooth_ramp(generic.y.into(), 20.0, 45.0));
        }
        with_lips_shut(rested)
    }
}

struct Eye {
    /// About 0 or less if it is shut, and 2 if it is open.
    openness: f32,
    /// Millimetres from its middle to the iris, towards the picture's right.
    glance: f32,
}

impl Eye {
    /// `None` if it is hidden, as by dark glasses.
    ///
    /// The landmarks often leave a shut eye open, so the pixels have a say. An iris is darker than the whites beside it and
    /// than the lower lid. A shut lid is lighter than the lashes below it.
    fn seen(sighting: &Sighting, eye: &[usize; 16]) -> Option<Self> {
        let shape = &sighting.mesh.positions;
        let middle = shape[eye[0]].midpoint(shape[eye[8]]).with_z(centre_of(shape, eye).z);
        // The mean log luminance of a short row, at millimetres across and down.
        let row = |x: f32, y: f32| {
            let level = |x: f32| Some((luminance(sighting.on_head(middle + Vec3::new(x, y, 0.0))?.into()) + 0.01).ln());
            Some([x - 2.0, x, x + 2.0].into_iter().map(level).sum::<Option<f32>>()? / 3.0)
        };
        let patch = |x: f32, y: f32| Some(row(x, y - 1.0)?.midpoint(row(x, y + 1.0)?));
        let darkest = |places: &[f32], level: &dyn Fn(f32) -> Option<f32>| {
            places
                .iter()
                .map(|&place| Some((place, level(place)?)))
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .min_by(|a, b| a.1.total_cmp(&b.1))
        };
        let across = [0.0, -2.0, 2.0, -4.0, 4.0, -6.0, 6.0];
        let (glance, _) = darkest(&across, &|x| patch(x, -1.0))?;
        let (_, iris) = darkest(&across[..5], &|x| {
            Some(patch(x, -1.0)? - patch(x - 9.0, 0.0)?.midpoint(patch(x + 9.0, 0.0)?) + 0.06 * x.abs())
        })?;
        let (_, upper) = darkest(&across[..5], &|x| patch(x, -2.0))?;
        let (_, lashes) =
            darkest(&[2.0, 3.0, 4.0, 5.0], &|y| Some((row(-5.0, y)? + row(0.0, y)? + row(5.0, y)?) / 3.0))?;
        let openness = lashes - upper - iris + 0.3 * (gap(shape, eye) - 7.0);
        let is_dark = patch(0.0, -3.0)? < patch(0.0, 30.0)? - 1.1;
        (!is_dark || f64::from(openness) > SHUT.1).then_some(Self { openness, glance })
    }
}

/// The mean difference in log albedo between the two sides of the cheeks and the chin. It shows a hand, a microphone or a
/// cast shadow, even one that the tracker has learned as part of the face.
fn asymmetry(sighting: &Sighting) -> f64 {
    let (generic, Scene { pose, light, .. }) = (Face::generic(), sighting.scene);
    let log_albedo = |vertex: usize| {
        let normal =
            Some(sighting.mesh.normals[vertex].as_dvec3()).filter(|normal| normal.dot(pose.viewpoint()) > 0.2)?;
        let seen = luminance(sighting.on_head(sighting.mesh.positions[vertex])?.into());
        Some((f64::from(seen) / light.shading(pose.rotation * normal) + 0.05).ln())
    };
    let is_plain = |&vertex: &usize| {
        let Vec3 { x, y, .. } = generic.mesh.positions[vertex];
        (5.0..55.0).contains(&x)
            && (12.0..105.0).contains(&y)
            && luminance(generic.albedo_at(generic.mesh.uvs[vertex]).into()) > 0.45
    };
    let difference = |vertex: usize| Some((log_albedo(vertex)? - log_albedo(mirror()[vertex])?).abs());
    let differences: Vec<_> = (0..LANDMARKS).filter(is_plain).filter_map(difference).collect();
    // A profile has few pairs.
    (differences.iter().sum::<f64>() + ASYMMETRY) / (differences.len() + 1) as f64
}

fn with_lips_shut(shape: Vec<Vec3>) -> Vec<Vec3> {
    let generic = &Face::generic().mesh.positions;
    let pairs = || (0..=MOUTH.len() / 2).map(|k| (MOUTH[k], MOUTH[(MOUTH.len() - k) % MOUTH.len()]));
    let moved = |(point, own): (&Vec3, &Vec3)| {
        // The height below the line between the lips and the excess of their gap, at the nearest places along it.
        let near = |(upper, lower): (usize, usize)| {
            let excess = (shape[lower] - shape[upper]) - (generic[lower] - generic[upper]);
            let line = generic[upper].midpoint(generic[lower]);
            Vec4::new(point.y - line.y, excess.y, excess.z, 1.0) / ((point.x - line.x).powi(2) + 1.0).powi(2)
        };
        let sum: Vec4 = pairs().map(near).sum();
        let (below, excess) = (sum.x / sum.w, Vec3::new(0.0, sum.y, sum.z) / sum.w);
        let from_opening = MOUTH.iter().map(|&vertex| generic[vertex].distance(*point)).fold(f32::MAX, f32::min);
        let share = if below > 0.0 { UPPER_SHARE - 1.0 } else { UPPER_SHARE };
        own + excess * share * (-(from_opening / LIP_REACH).powi(2)).exp()
    };
    generic.iter().zip(&shape).map(moved).collect()
}
