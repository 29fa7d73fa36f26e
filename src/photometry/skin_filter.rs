//! Tells the colour of a person's skin from that of the light. A picture fixes only their product.
//!
//! Luminance comes from the exposure: a camera is set so that what is white beside the face is nearly white. Hue comes
//! from Bayes's rule. Skins lie near one line in log chroma, and the light is about the scene's mean colour, about that
//! of its palest part, and about white. Each of those three is sometimes far off, so their errors have heavy tails.

use glam::{DVec2, DVec3, UVec2, Vec2, Vec3};

use super::srgb;
use crate::face::anatomy::{EYES, LANDMARKS, MOUTH};
use crate::face::{MEAN_ALBEDO, Mesh, luminance, skin};
use crate::render::Scene;
use crate::{Picture, Rect};

/// The share of the face's box, on each side, within which something white is looked for. Every stored view has it.
const SURROUNDINGS: f64 = 0.15;
/// The usual luminance of the brightest things there, and the irradiance of the skin that goes with it.
const USUAL_WHITE: f32 = 0.55;
const USUAL_IRRADIANCE: f32 = 0.68;
/// The power with which irradiance follows that luminance. It is low since there may be nothing white, but it is 1
/// below `DIM`, which only too short an exposure explains.
const FOLLOWING: f32 = 0.3;
const DIM: f32 = 0.28;
/// Albedos approach this luminance.
const PALEST: f32 = 0.8;
/// A linear value from which a channel may have been clipped.
const CLIPPED: f32 = 0.95;

/// Skins in (ln r/g, ln b/g): their mean, the direction in which they grow more saturated, and their spreads along it and
/// across it.
const USUAL_SKIN: Vec2 = Vec2::new(0.56, -0.38);
const SATURATING: Vec2 = Vec2::new(0.8, -0.6);
const SKIN_SPREADS: Vec2 = Vec2::new(0.17, 0.07);
/// The usual tone, and the spreads by which skin is more saturated when it is darker by a factor of e.
const USUAL_TONE: f32 = 0.42;
const DARKER_IS_SATURATED: f32 = 0.7;
/// The candidates along and across, which span three spreads to each side.
const CANDIDATES: UVec2 = UVec2::new(19, 7);
/// The scale and the power of the tails of each witness to the light: white, the scene's mean and its palest part.
const WITNESSES: [(f32, f32); 3] = [(0.25, 1.0), (0.18, 1.5), (0.25, 1.5)];
/// How much warmer than the light the mean of a scene with a person in it is.
const SCENE_BIAS: Vec2 = Vec2::new(0.07, -0.04);
/// Samples along each side of the scene and of the surroundings.
const GRID: u32 = 20;

/// A face in a picture.
pub struct Sighting<'a> {
    pub scene: Scene,
    /// Its first vertices are the landmarks.
    pub mesh: &'a Mesh,
    /// The linear colour of a pixel, unless it is covered.
    pub pixel: &'a dyn Fn(UVec2) -> Option<Vec3>,
}

/// A picture's pixels as a [`Sighting`] takes them.
pub fn uncovered<'a>(picture: &'a Picture, covered: &'a [Rect]) -> impl Fn(UVec2) -> Option<Vec3> {
    move |at| {
        let is_under = |part: &Rect| (at.as_dvec2() - part.centre()).abs().cmplt(part.size / 2.0).all();
        let linear = |value: f32| srgb::decode_byte((value + 0.5) as u8);
        (!covered.iter().any(is_under)).then(|| picture.colour(at.x, at.y).map(linear).into())
    }
}

/// A point of plain skin in a picture.
pub struct SkinSample {
    pub colour: Vec3,
    /// In camera axes.
    pub normal: DVec3,
    pub weight: f32,
}

impl SkinSample {
    /// Its weight where hue matters.
    pub fn hue_weight(&self) -> f32 {
        self.weight * if self.colour.max_element() < CLIPPED { 1.0 } else { 0.05 }
    }
}

impl Sighting<'_> {
    fn at(&self, pixel: DVec2) -> Option<Vec3> {
        let pixel = pixel + 0.5;
        let is_inside = pixel.cmpge(DVec2::ZERO).all() && pixel.cmplt(self.scene.camera.size.as_dvec2()).all();
        is_inside.then(|| (self.pixel)(pixel.as_uvec2()))?
    }

    /// The colour seen at a point in head axes.
    pub fn on_head(&self, point: Vec3) -> Option<Vec3> {
        self.at(self.scene.camera.project(self.scene.pose.camera_from_head(point.as_dvec3())))
    }

    fn within(&self, region: Rect) -> Vec<Vec3> {
        let place = |index: u32| (UVec2::new(index % GRID, index / GRID).as_dvec2() + 0.5) / f64::from(GRID);
        (0..GRID * GRID).filter_map(|index| self.at(region.corner + place(index) * region.size)).collect()
    }

    /// The plain skin that is in view.
    pub fn skin(&self) -> Vec<SkinSample> {
        let (pose, viewpoint) = (self.scene.pose, self.scene.pose.viewpoint().as_vec3());
        let sample = |&(vertex, weight): &(usize, f32)| {
            let normal = self.mesh.normals[vertex];
            let facing = Some(normal.dot(viewpoint) - 0.1).filter(|&facing| facing > 0.0)?;
            let colour = self.on_head(self.mesh.positions[vertex])?;
            Some(SkinSample { colour, normal: pose.rotation * normal.as_dvec3(), weight: weight * facing })
        };
        skin::sites().iter().filter_map(sample).collect()
    }

    /// The typical albedo of that skin under the scene's light.
    pub fn albedo(&self, skin: &[SkinSample]) -> Option<Vec3> {
        let light = &self.scene.light;
        let unlit = |sample: &SkinSample| {
            let shading = light.shading(sample.normal) as f32;
            (sample.colour / shading, sample.weight * shading)
        };
        skin::typical(skin.iter().map(unlit))
    }

    /// The luminance of the brightest of the eyes, the teeth and the surroundings, but for lamps and sky.
    fn white(&self) -> f32 {
        let (shape, Scene { camera, pose, .. }) = (&self.mesh.positions[..LANDMARKS], self.scene);
        let Rect { corner, size } = Rect::around(camera.project_all(&pose, shape));
        let around =
            self.within(Rect { corner: corner - SURROUNDINGS * size, size: (1.0 + 2.0 * SURROUNDINGS) * size });
        let across = |rim: &'static [usize]| {
            let pairs = (1..rim.len() / 2).map(|k| (shape[rim[k]], shape[rim[rim.len() - k]]));
            pairs.flat_map(|(upper, lower)| [0.25, 0.5, 0.75].map(|share| upper.lerp(lower, share)))
        };
        let openings = [&EYES[0][..], &EYES[1], &MOUTH].into_iter().flat_map(across).filter_map(|at| self.on_head(at));
        let brightest = |mut colours: Vec<Vec3>, share| {
            colours.retain(|colour| colour.min_element() < CLIPPED);
            luminance(mean_of_highest(colours, share, |colour| luminance(colour.into())).into())
        };
        brightest(around, 0.06).max(brightest(openings.collect(), 0.12))
    }
}

/// The mean of the `share` of the colours that has the highest `key`. With none it is black.
fn mean_of_highest(mut colours: Vec<Vec3>, share: f32, key: impl Fn(Vec3) -> f32) -> Vec3 {
    let count = (share * colours.len() as f32).ceil() as usize;
    if count < colours.len() {
        colours.select_nth_unstable_by(count, |&a, &b| key(b).total_cmp(&key(a)));
    }
    colours[..count].iter().sum::<Vec3>() / count.max(1) as f32
}

fn chroma(colour: Vec3) -> Vec2 {
    let lifted = colour + 1e-3;
    Vec2::new((lifted.x / lifted.y).ln(), (lifted.z / lifted.y).ln())
}

/// Each candidate for the skin's chroma, and its spreads from the usual.
fn candidates() -> impl Iterator<Item = (Vec2, Vec2)> {
    (0..CANDIDATES.element_product()).map(|index| {
        let place = UVec2::new(index % CANDIDATES.x, index / CANDIDATES.x).as_vec2();
        let spreads = 6.0 * place / (CANDIDATES - 1).as_vec2() - 3.0;
        (USUAL_SKIN + SATURATING.rotate(spreads * SKIN_SPREADS), spreads)
    })
}

/// What is known of one person's skin. Errors last from frame to frame, so evidence is averaged and not summed.
#[derive(Clone, Debug)]
pub struct SkinFilter {
    /// Weighted sums of: 1; the logarithm of the skin's luminance; and that of its albedo under the scenes' lights.
    tone: DVec3,
    /// The weight of the sightings in colour, and the weighted sum of each candidate's log likelihood.
    colour_weight: f32,
    likelihoods: Vec<f32>,
}

/// A skin's colour, and how the tracker's scale of light relates to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SkinEstimate {
    /// The albedo of plain skin.
    pub colour: Vec3,
    /// The face's mean albedo, which the scenes' lights take to be [`MEAN_ALBEDO`].
    pub mean_albedo: f64,
}

impl Default for SkinEstimate {
    fn default() -> Self {
        Self { colour: Vec3::splat(MEAN_ALBEDO), mean_albedo: MEAN_ALBEDO.into() }
    }
}

impl Default for SkinFilter {
    fn default() -> Self {
        Self { tone: DVec3::ZERO, colour_weight: 0.0, likelihoods: vec![0.0; CANDIDATES.element_product() as usize] }
    }
}

impl SkinFilter {
    /// Takes in a picture. One that is brighter, or shows more skin, counts for more.
    pub fn observe(&mut self, sighting: &Sighting) {
        let samples = sighting.skin();
        let typical = |weight: fn(&SkinSample) -> f32| skin::typical(samples.iter().map(|s| (s.colour, weight(s))));
        let (Some(seen), Some(hue)) = (typical(|sample| sample.weight), typical(SkinSample::hue_weight)) else {
            return;
        };
        let reflected = |sample: &SkinSample| {
            let irradiance = sighting.scene.light.irradiance(sample.normal).max(0.0) as f32;
            sample.weight * Vec2::new(luminance(sample.colour.into()), irradiance)
        };
        let reflected: Vec2 = samples.iter().map(reflected).sum();
        let (brightness, albedo) = (luminance(seen.into()), reflected.x / reflected.y);
        if !(brightness > 0.0 && albedo.is_normal()) {
            return;
        }
        let weight = brightness * samples.iter().map(|sample| sample.weight).sum::<f32>();
        let white = sighting.white().max(brightness);
        let irradiance = USUAL_IRRADIANCE * (white.max(DIM) / USUAL_WHITE).powf(FOLLOWING) * (white / DIM).min(1.0);
        let tone = ((brightness / irradiance).powi(-6) + PALEST.powi(-6)).powf(-1.0 / 6.0).max(0.02);
        self.tone += (weight * Vec3::new(1.0, tone.ln(), albedo.ln())).as_dvec3();

        let scene = sighting.within(sighting.scene.camera.bounds());
        let is_grey = |colour: &Vec3| colour.max_element() - colour.min_element() <= 0.03 * colour.max_element() + 2e-3;
        // The hue of a monochrome picture is not the light's.
        if is_grey(&hue) && 10 * scene.iter().filter(|colour| is_grey(colour)).count() >= 9 * scene.len() {
            return;
        }
        let usable = scene.iter().filter(|colour| colour.max_element() < CLIPPED && colour.element_sum() > 0.03);
        let sum: Vec3 = usable.map(|&colour| chroma(colour).extend(1.0) * luminance(colour.into()).sqrt()).sum();
        let mean = sum.truncate() / (sum.z + 1e-6) - SCENE_BIAS;
        let lights = [Vec2::ZERO, mean, chroma(mean_of_highest(scene, 0.05, Vec3::min_element))];
        let skins = lights.map(|light| chroma(hue) - light);
        for (likelihood, (candidate, _)) in self.likelihoods.iter_mut().zip(candidates()) {
            let misfit = |(skin, (scale, power)): (&Vec2, (f32, f32))| {
                power * (1.0 + skin.distance_squared(candidate) / (scale * scale)).ln()
            };
            *likelihood -= weight * skins.iter().zip(WITNESSES).map(misfit).sum::<f32>();
        }
        self.colour_weight += weight;
    }

    /// `None` until skin has been seen. Skin that was never seen in colour is grey.
    pub fn estimate(&self) -> Option<SkinEstimate> {
        let [_, tone, albedo] = (self.tone.x > 0.0).then(|| (self.tone / self.tone.x).exp().to_array())?;
        let expected = Vec2::X * DARKER_IS_SATURATED * (USUAL_TONE / tone as f32).ln().min(1.5);
        let posterior = |(likelihood, (candidate, spreads)): (&f32, (Vec2, Vec2))| {
            let prior = -0.5 * spreads.distance_squared(expected);
            candidate.extend(1.0).as_dvec3() * f64::from(prior + likelihood / self.colour_weight).exp()
        };
        let sum: DVec3 = self.likelihoods.iter().zip(candidates()).map(posterior).sum();
        let ratios = if self.colour_weight > 0.0 { (sum / sum.z).exp().as_vec3() } else { Vec3::ONE };
        let hue = Vec3::new(ratios.x, 1.0, ratios.y);
        let colour = hue * tone as f32 / luminance(hue.into());
        Some(SkinEstimate { colour, mean_albedo: f64::from(MEAN_ALBEDO) * tone / albedo })
    }
}
