//! All that has been learned of one face's shape, skin, light and motion.

pub mod coarse_to_fine;
mod learning;

use glam::{DVec2, DVec3};

use crate::face::{Face, Mesh};
use crate::geometry::ramp::ramp;
use crate::gpu::GpuError;
use crate::register::Region;
use crate::track::Parameters;
use crate::track::align::motion_model::MotionModel;
use crate::track::align::ncc_search::Thumbnail;
use crate::track::gpu::window::TrackingWindow;
use crate::track::light::lamp_filter::LampFilter;
use crate::track::light::sh_fit::LightEstimate;
use crate::track::linearise::cell::{Cell, LASTING};
use crate::track::linearise::deformation::BroadWeights;
use crate::track::model::keyframes::ShapeModel;
use crate::track::model::learning_rate::LearningSchedule;
use crate::track::occlusion::mask;
use crate::track::occlusion::other_heads::{Occluders, OtherHeads, Silhouette};
use crate::{Camera, Light, Pose, Rect};

/// No face is nearer to the camera, in millimetres.
pub const NEAREST: f64 = 50.0;

pub struct FaceModel {
    /// The face's 468 vertices, and the same with the rim around them that is tracked too.
    pub mesh: Mesh,
    head: Mesh,
    shape: ShapeModel,
    pub schedule: LearningSchedule,
    /// The strength of the light that the face was first learned in.
    first_level: f64,
    window: TrackingWindow,
    pub motion: MotionModel,
    pub expression: BroadWeights,
    lamp: LampFilter,
    pub lighting: LightEstimate,
    /// The light that best explained the last frame with the lasting albedo.
    explained: Light,
    /// The last frame, unless the face has been away since.
    thumbnail: Option<Thumbnail>,
    /// The running mean of the ZNCC with each albedo, and its last value for the lasting one.
    pub usual_zncc: [f64; 2],
    pub zncc: f64,
    occluders: Occluders,
    /// The share that the landmark network takes off the chance of cover in this frame.
    pub cover_refuted: f64,
    pub covered: Vec<Rect>,
    /// The share that is covered, and its peak over the last second: the mask falls apart just before a loss.
    pub occlusion: f64,
    pub peak_occlusion: f64,
}

impl FaceModel {
    /// Where the face's vertices appear.
    pub fn pixels(&self, pose: &Pose, camera: &Camera) -> impl Iterator<Item = DVec2> + use<'_> {
        camera.project_all(pose, &self.mesh.positions)
    }

    /// The same with their depths along the line of sight, in pixels, as [`Landmarks`](crate::register::Landmarks) have.
    pub fn as_landmarks(&self, pose: &Pose, camera: &Camera) -> Vec<DVec3> {
        let per_millimetre = -pose.viewpoint() * camera.focal.x / pose.translation.z;
        let depths = self.mesh.positions.iter().map(|point| point.as_dvec3().dot(per_millimetre));
        self.pixels(pose, camera).zip(depths).map(|(pixel, depth)| pixel.extend(depth)).collect()
    }

    pub fn bounds(&self, pose: &Pose, camera: &Camera) -> Rect {
        Rect::around(self.pixels(pose, camera))
    }

    /// Where the landmark network should look for the face.
    pub fn region(&self, pose: &Pose, camera: &Camera) -> Region {
        // The network levels the eyes. In profile they lie on each other, and the head's upright axis must do.
        let region = Region::around(self.pixels(pose, camera));
        let [top, bottom] = [DVec3::ZERO, 50.0 * DVec3::Y].map(|point| camera.project(pose.camera_from_head(point)));
        let upright = -(bottom - top).perp().normalize_or(DVec2::NEG_X);
        let in_profile = ramp(pose.viewpoint().x.abs(), 0.7, 0.9).max(ramp(pose.viewpoint().z, -0.2, 0.0));
        Region { roll: DVec2::from_angle(region.roll).lerp(upright, in_profile).to_angle(), ..region }
    }

    /// How much of the face's box is in the picture. It is 0 for a pose that no face can have.
    pub fn share_in_view(&self, pose: &Pose, camera: &Camera) -> f64 {
        let bounds = self.bounds(pose, camera);
        let is_possible = pose.translation.z > NEAREST && bounds.size.min_element() > 4.0;
        if is_possible { bounds.shared_area(&camera.bounds()) / bounds.area() } else { 0.0 }
    }

    /// Gets ready for a frame in which other faces have these boxes.
    pub fn set_other_heads(&mut self, others: impl Iterator<Item = Rect>, camera: &Camera, p: &Parameters) {
        let pose = self.motion.predicted(p);
        let heads: Vec<_> = others.map(Silhouette).filter(|head| head.touches(&self.bounds(&pose, camera))).collect();
        let usual_zncc = self.usual_zncc[LASTING];
        self.occluders.other_heads =
            (!heads.is_empty()).then_some(OtherHeads { heads, pose, camera: *camera, usual_zncc });
    }

    pub fn touches_other_heads(&self) -> bool {
        self.occluders.other_heads.is_some()
    }

    /// The share of the face that is behind those heads.
    pub fn hidden_share(&self, cells: &[Cell]) -> f64 {
        if !self.touches_other_heads() {
            return 0.0;
        }
        mask::covered_share(cells, &self.occluders.behind_heads(cells, vec![1.0; cells.len()]))
    }

    pub fn learned_face(&self) -> Result<Face, GpuError> {
        Ok(Face { mesh: self.head.clone(), albedo: self.window.albedo()? })
    }
}
