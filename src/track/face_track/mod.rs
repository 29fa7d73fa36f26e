//! One person's face: all that is known about it, and how a tracked frame adds to that.

pub mod coarse_to_fine;

use std::sync::Arc;

use glam::{DVec2, DVec3, Vec3};

use crate::face::anatomy::LANDMARKS;
use crate::face::{Face, MEAN_ALBEDO, Mesh};
use crate::gpu::GpuError;
use crate::register::Landmarks;
use crate::render::Scene;
use crate::track::TrackedFace;
use crate::track::align::alignment::Alignment;
use crate::track::align::motion_model::MotionModel;
use crate::track::align::ncc_search::Thumbnail;
use crate::track::background_task::Pacing;
use crate::track::frame::CameraFrame;
use crate::track::gpu::batcher::Batcher;
use crate::track::gpu::kernels::Rates;
use crate::track::gpu::window::TrackingWindow;
use crate::track::light::sh_fit::LightEstimate;
use crate::track::linearise::cell::{Cell, FINE, LASTING, RECENT};
use crate::track::linearise::twist::{self, Twist};
use crate::track::model::head_mesh::head_mesh;
use crate::track::model::keyframes::{ShapeModel, corrected};
use crate::track::model::learning_rate::LearningSchedule;
use crate::track::occlusion::mask;
use crate::track::occlusion::other_heads::{Occluders, OtherHeads, Silhouette};
use crate::{Camera, Distortion, Light, Pose, Rect};

/// No face is nearer to the camera, in millimetres.
pub const NEAREST: f64 = 50.0;
/// A linear pixel value: code 22 of 255.
const NEAR_DARKNESS: f64 = 0.008;

pub struct FaceTrack {
    /// A bystander has none.
    pub id: Option<u32>,
    /// The face's 468 vertices, and the same with the skirt that is tracked too.
    pub mesh: Mesh,
    head: Mesh,
    shape: ShapeModel,
    pub schedule: LearningSchedule,
    /// The strength of the light that the face was first learned in.
    first_level: f64,
    pub window: TrackingWindow,
    pub motion: MotionModel,
    pub lighting: LightEstimate,
    /// The light that best explained the last frame with the lasting albedo.
    pub explained: Light,
    /// The last frame, unless the face has been away since.
    pub thumbnail: Option<Thumbnail>,
    /// The running mean of [`Alignment::zncc`], and its last value for the lasting albedo.
    pub usual: [f64; 2],
    pub latest: f64,
    pub mask: Occluders,
    pub covered: Vec<Rect>,
    pub occlusion: f64,
    /// Its peak over the last few frames. The mask falls apart just before a covered face is lost.
    pub late_occlusion: f64,
    /// Whether the mesh may be on someone else.
    pub is_in_doubt: bool,
}

impl FaceTrack {
    /// Learns a new face from the frame in which it has this pose and shape.
    pub fn start(
        batcher: &Arc<Batcher>,
        frame: &CameraFrame,
        id: Option<u32>,
        pose: Pose,
        shape: &[Vec3],
    ) -> Result<Self, GpuError> {
        let mesh = Mesh::of_landmarks(shape.to_vec());
        let head = head_mesh(shape);
        let mut track = Self {
            id,
            window: TrackingWindow::new(batcher, &head),
            shape: ShapeModel::new(head.positions.clone()),
            thumbnail: Some(Thumbnail::new(
                frame,
                Rect::around(frame.camera.project_all(&pose, &mesh.positions)),
                None,
            )),
            mesh,
            head,
            schedule: LearningSchedule::default(),
            first_level: 0.0,
            motion: MotionModel::new(pose),
            lighting: LightEstimate::default(),
            explained: Light::default(),
            usual: [0.9; 2],
            latest: 0.9,
            mask: Occluders::new(),
            covered: Vec::new(),
            occlusion: 0.0,
            late_occlusion: 0.0,
            is_in_doubt: false,
        };
        let (cells, clear) = track.look(frame, pose)?;
        track.lighting = LightEstimate::estimate(&cells, &clear, None);
        (track.explained, track.first_level) = (track.lighting.light, track.level());
        track.window.learn(&pose, &track.lighting.light, Rates::FIRST_FRAME, &cells, &clear);
        let (cells, clear) = track.look(frame, pose)?;
        track.shape.add_view(&cells, &clear, &pose, &Twist::zeros());
        Ok(track)
    }

    fn look(&mut self, frame: &CameraFrame, pose: Pose) -> Result<(Vec<Cell>, Vec<f64>), GpuError> {
        self.aim(frame, pose, self.lighting.light);
        let cells = self.window.measure(frame.picture, FINE, &pose)?;
        let clear = self.mask.clear(&cells);
        Ok((cells, clear))
    }

    pub fn aim(&mut self, frame: &CameraFrame, pose: Pose, light: Light) {
        self.window.aim(Scene { camera: frame.camera, pose, light });
    }

    /// Where the face's vertices appear.
    pub fn pixels(&self, pose: &Pose, camera: &Camera) -> impl Iterator<Item = DVec2> {
        camera.project_all(pose, &self.mesh.positions)
    }

    pub fn bounds(&self, pose: &Pose, camera: &Camera) -> Rect {
        Rect::around(self.pixels(pose, camera))
    }

    /// The face's box in the last frame.
    pub fn place(&self, camera: &Camera) -> Rect {
        self.bounds(&self.motion.pose, camera)
    }

    pub fn is_bystander(&self) -> bool {
        self.id.is_none()
    }

    /// Gets ready for a frame in which other faces have these boxes.
    pub fn meet(&mut self, others: impl Iterator<Item = Rect>, camera: &Camera) {
        let pose = self.motion.predicted();
        let heads: Vec<_> = others.map(Silhouette).filter(|head| head.touches(&self.bounds(&pose, camera))).collect();
        let other_heads = OtherHeads { heads, pose, camera: *camera, usual: self.usual[LASTING] };
        self.mask.other_heads = Some(other_heads).filter(|other_heads| !other_heads.heads.is_empty());
    }

    pub fn touches_other_heads(&self) -> bool {
        self.mask.other_heads.is_some()
    }

    /// The share of the face that is behind those heads.
    pub fn hidden_share(&self, cells: &[Cell]) -> f64 {
        if !self.touches_other_heads() {
            return 0.0;
        }
        mask::covered_share(cells, &self.mask.behind_heads(cells, vec![1.0; cells.len()]))
    }

    /// How much of the face's box is in the picture. It is 0 for a pose that no face can have.
    pub fn share_in_view(&self, pose: &Pose, camera: &Camera) -> f64 {
        let bounds = self.bounds(pose, camera);
        let possible = pose.translation.z > NEAREST && bounds.size.min_element() > 4.0;
        if possible { bounds.shared_area(&camera.bounds()) / bounds.area() } else { 0.0 }
    }

    /// The pose that landmarks give. They are laid on the shape that the network first saw, so its bias cancels.
    pub fn pose_from(&self, landmarks: &Landmarks, camera: &Camera) -> Pose {
        landmarks.fit(camera, &self.shape.base()[..LANDMARKS])
    }

    /// The linear value of plain skin that faces the camera.
    fn level(&self) -> f64 {
        f64::from(MEAN_ALBEDO) * self.lighting.light.irradiance(DVec3::NEG_Z)
    }

    /// Whether the face was learned in near darkness, as in a fade-in, and can now be seen far better.
    pub fn was_learned_in_the_dark(&self) -> bool {
        self.first_level < NEAR_DARKNESS && self.level() > 5.0 * self.first_level.max(0.1 * NEAR_DARKNESS)
    }

    /// Keeps the lasting albedo as it is, but for skin that has not been seen.
    pub fn settle(&mut self) {
        self.schedule.settle();
    }

    /// Forgets the last frames, to take up the face again at about `pose`.
    pub fn resume(&mut self, pose: Pose) {
        self.motion = MotionModel::new(pose);
        (self.mask, self.occlusion, self.thumbnail) = (Occluders::new(), 0.0, None);
        self.is_in_doubt = false;
    }

    /// Takes a fit as the truth about its frame, and learns from it.
    pub fn accept(&mut self, fit: Alignment) {
        let Alignment { pose, cells, tried, solution, thumbnail, zncc, relit, .. } = fit;
        let continuous = self.thumbnail.replace(thumbnail).is_some();
        if continuous {
            let moved = twist::extent(&twist::between(&self.motion.pose, &pose));
            self.mask.found.update(&cells, &solution.light, relit, moved);
        }
        let clear = self.mask.clear(&cells);
        self.covered = mask::covered(&cells, &clear).map(|cell| self.window.cell_bounds(cell)).collect();
        self.occlusion = mask::covered_share(&cells, &clear);
        self.late_occlusion = self.occlusion.max(0.95 * self.late_occlusion);
        self.explained = solution.light;
        self.lighting =
            LightEstimate::estimate(&cells, &clear, (continuous && relit < 0.5).then_some(self.lighting.lamp));

        let stale = if continuous { (self.usual[RECENT] - zncc[RECENT]).clamp(relit * relit, 1.0) } else { 1.0 };
        // What may be another person must not become part of this one for good.
        let is_wary = self.is_in_doubt || self.hidden_share(&cells) > 0.0;
        if let Some(rates) = self.schedule.next(self.usual[LASTING], stale) {
            let rates = if is_wary { rates.recent_only() } else { rates };
            self.window.learn(&pose, &self.lighting.light, rates, &cells, &clear);
        }
        self.latest = zncc[LASTING];
        if continuous {
            self.motion.advance(pose, &solution.information);
            self.usual = [LASTING, RECENT].map(|layer| 0.9 * self.usual[layer] + 0.1 * zncc[layer]);
        } else {
            self.motion = MotionModel::new(pose);
            self.usual[LASTING] = self.latest;
        }
        if !is_wary && self.latest > 0.4 && self.occlusion < 0.3 && self.shape.is_new_view(&pose) {
            self.shape.add_view(&cells, &clear, &tried, &solution.motion);
        }
    }

    /// Counts one frame, and takes on the shape that is due in it. The pose is moved to suit.
    pub fn refine_shape(&mut self, pacing: Pacing) {
        if let Some(correction) = self.shape.poll(pacing) {
            self.motion.pose = corrected(&self.motion.pose, &correction);
            self.head.set_positions(self.shape.positions());
            self.mesh.set_positions(self.head.positions[..LANDMARKS].to_vec());
            self.window.reshape(&self.head);
        }
    }

    pub fn learned_face(&self) -> Result<Face, GpuError> {
        Ok(Face { mesh: self.head.clone(), albedo: self.window.albedo()? })
    }

    /// A bystander has nothing to report.
    pub fn report(&self, camera: &Camera, distortion: &Distortion) -> Option<TrackedFace> {
        let pose = self.motion.pose;
        let shown = (1.0 - self.occlusion) * self.share_in_view(&pose, camera);
        Some(TrackedFace {
            id: self.id?,
            confidence: ((self.usual[LASTING] + self.latest) / 2.0 * (0.5 + 0.5 * shown)).clamp(0.0, 1.0),
            pose,
            bounds: Rect::around(self.pixels(&pose, camera).map(|pixel| distortion.apply(camera, pixel))),
            occlusion: self.occlusion,
            light: self.lighting.light,
            light_direction: self.lighting.lamp.direction,
        })
    }
}
