//! Describes a face by 128 numbers, with dlib's ResNet. Nearby numbers mean the same person.

mod dlib_file;
mod onnx;

use std::sync::Arc;

use glam::{DVec2, Vec3};
use prost::Message;
use rten::{Model, ModelOptions, ValueView};

use super::crop::{Border, Crop};
use super::{FetchProgress, NetworkSource, NetworkStore, Region, RegisterError};
use crate::face::anatomy::{INNER_EYE_CORNERS, OUTER_EYE_CORNERS};
use crate::{Camera, Picture, Pose};

/// The side of the network's input, in samples.
const SAMPLES: usize = 150;
/// The same in millimetres at the face. dlib takes it from the five points, which zooms in on a face that is turned.
const MILLIMETRES: f64 = 172.5;
/// The landmarks that dlib aligns on, and their places in its input, from the middle and as shares of the side.
const POINTS: [(usize, [f64; 2]); 5] = [
    (OUTER_EYE_CORNERS[0], [-0.2529, -0.1908]),
    (INNER_EYE_CORNERS[0], [-0.1106, -0.1806]),
    (INNER_EYE_CORNERS[1], [0.0974, -0.1807]),
    (OUTER_EYE_CORNERS[1], [0.2397, -0.1910]),
    (BASE_OF_NOSE, [-0.0066, 0.0852]),
];
const BASE_OF_NOSE: usize = 2;
/// The network takes each channel's code less this, over 256.
const MEAN_COLOUR: [f32; 3] = [122.782, 117.001, 104.298];

/// A vector of unit length.
pub(crate) type Embedding = nalgebra::SVector<f32, 128>;

/// The network that knows a person across years and cameras. Clones share it, and any number of threads may use one at
/// once.
#[derive(Clone)]
pub struct Embedder(Arc<Model>);

impl std::fmt::Debug for Embedder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Embedder").finish_non_exhaustive()
    }
}

impl Embedder {
    /// Loads the network. If the user's cache folder lacks it, [`NetworkSource::Auto`] downloads its 21 MB from dlib's
    /// address, and tells `progress` how that is going. Google and pip do not have it.
    pub fn new(source: &NetworkSource, mut progress: impl FnMut(FetchProgress)) -> Result<Self, RegisterError> {
        Self::load(&NetworkStore::of_dlib(source)?.dlib_network(&mut progress)?)
    }

    fn load(file: &[u8]) -> Result<Self, RegisterError> {
        let onnx = dlib_file::to_onnx(file, SAMPLES, Embedding::zeros().len());
        let onnx = onnx.ok_or_else(|| RegisterError::network("dlib's file is malformed"))?;
        let mut options =
            ModelOptions::with_ops(rten::op_registry!(Add, AveragePool, Conv, GlobalAveragePool, MaxPool, Pad, Relu));
        // The affine layers are folded in already.
        options.enable_optimization(false);
        Ok(Self(Arc::new(options.load(onnx.encode_to_vec()).map_err(RegisterError::network)?)))
    }

    /// The mean for a face and its mirror image. `shape` is its 468 landmarks in head axes.
    pub(crate) fn embed(
        &self,
        picture: &Picture,
        camera: &Camera,
        pose: &Pose,
        shape: &[Vec3],
    ) -> Result<Embedding, RegisterError> {
        let mut image = Crop::new(picture, region(camera, pose, shape), SAMPLES).image(Border::Repeat);
        let direct: Vec<_> = image.rows().flat_map(|row| row.iter().copied()).collect();
        let mirrored: Vec<_> = direct.chunks(SAMPLES).flat_map(|row| row.iter().rev()).copied().collect();
        let sum: Embedding = self.run(&[direct, mirrored])?.into_iter().sum();
        Ok(sum.normalize())
    }

    /// The network's outputs for images whose colours run from 0 to 1.
    fn run(&self, images: &[Vec<[f32; 3]>]) -> Result<Vec<Embedding>, RegisterError> {
        let mut planes = Vec::new();
        for (image, channel) in images.iter().flat_map(|image| [0, 1, 2].map(|channel| (image, channel))) {
            planes.extend(image.iter().map(|colour| (255.0 * colour[channel] - MEAN_COLOUR[channel]) / 256.0));
        }
        let input = ValueView::from_shape([images.len(), 3, SAMPLES, SAMPLES], planes.as_slice());
        let output = self.0.run_one(input.map_err(RegisterError::network)?.into(), None);
        let output = output.map_err(RegisterError::network)?.into_tensor::<f32>();
        let values = output.ok_or_else(|| RegisterError::network("an output is not f32"))?.into_data();
        Ok(values.as_chunks().0.iter().map(|&values| Embedding::from(values)).collect())
    }
}

/// The square of the face's true size in which the five points lie nearest to their places.
fn region(camera: &Camera, pose: &Pose, shape: &[Vec3]) -> Region {
    let pixels = POINTS.map(|(vertex, _)| camera.project(pose.camera_from_head(shape[vertex].as_dvec3())));
    let places = POINTS.map(|(_, place)| DVec2::from(place));
    let [pixel_mean, place_mean] = [pixels, places].map(|points| points.iter().sum::<DVec2>() / POINTS.len() as f64);
    let pairs = places.iter().zip(pixels).map(|(place, pixel)| (place - place_mean, pixel - pixel_mean));
    let roll = pairs.map(|(from, to)| DVec2::new(from.dot(to), from.perp_dot(to))).sum::<DVec2>().to_angle();
    let side = MILLIMETRES * camera.focal.x / pose.translation.z;
    Region { centre: pixel_mean - DVec2::from_angle(roll).rotate(place_mean * side), side, roll }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `tests/data/dlib_outputs.py` wrote the expected numbers with dlib, for the same two patterns.
    #[test]
    #[ignore = "needs dlib's network in ../shared/data"]
    fn the_outputs_are_those_of_dlib() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/data/networks");
        let embedder = Embedder::new(&NetworkSource::Folder(folder.into()), |_| {}).unwrap();
        let pattern = |k: usize| {
            let code = |x: usize, y: usize, channel: usize| (x * (k + channel) + y * y * k / 40 + x * y / 50) % 256;
            let colour = |at: usize| [0, 1, 2].map(|channel| code(at % SAMPLES, at / SAMPLES, channel) as f32 / 255.0);
            (0..SAMPLES * SAMPLES).map(colour).collect()
        };
        let expected = include_str!("../../../tests/data/dlib_outputs.txt").split_whitespace();
        let expected: Vec<f32> = expected.map(|number| number.parse().unwrap()).collect();
        let found = embedder.run(&[pattern(1), pattern(3)]).unwrap();
        assert_eq!(expected.len(), 2 * found[0].len());
        assert!(found.iter().flatten().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-5));
    }
}
