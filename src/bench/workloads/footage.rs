//! The user's own video as the frames to track. It has no truth, so the check is that the skin stays under the mesh.

use glam::{DVec2, DVec3};

use super::tracking::{FramePose, FrameSource};
use crate::bench::{BenchError, Check, Footage};
use crate::face::{Face, luminance};
use crate::track::Registration;
use crate::video::{Frame, Video};
use crate::{Lens, Picture, Pose};

/// Frames between the two pictures that are compared: enough for a head to move, and too few for it to turn away.
const GAP: usize = 8;

pub struct Clip {
    frames: Vec<Frame>,
    frame_rate: f64,
    footage: Footage,
}

impl Clip {
    /// Decodes the start of the video, up to any damage.
    pub fn read(footage: &Footage) -> Result<Self, BenchError> {
        let (first, video) = footage.open()?;
        let room = Footage::MAX_PIXELS / u64::from(first.picture().size().element_product());
        let frame_rate = Some(video.frame_rate()).filter(|rate| rate.is_normal()).unwrap_or(Video::DEFAULT_FRAME_RATE);
        let footage = Footage { lens: video.lens(footage.lens), ..footage.clone() };
        let frames = [first].into_iter().chain(video.map_while(Result::ok));
        let frames = frames.take((room as usize).min(Footage::MAX_FRAMES)).collect();
        Ok(Self { frames, frame_rate, footage })
    }

    /// For each edge of the generic face that is in view, the logarithm of the contrast between its ends.
    fn contrasts(&self, frame: usize, pose: &Pose, edges: &[[usize; 2]]) -> Vec<Option<f64>> {
        let (picture, mesh) = (self.picture(frame), &Face::generic().mesh);
        let camera = self.lens().camera(picture.size());
        let brightness = |vertex: usize| {
            let point = pose.camera_from_head(mesh.positions[vertex].as_dvec3());
            let pixel = self.lens().distortion().apply(&camera, camera.project(point)).round();
            let is_facing = (pose.rotation * mesh.normals[vertex].as_dvec3()).dot(point.normalize()) < -0.3;
            let is_inside = pixel.cmpge(DVec2::ZERO).all() && pixel.cmplt(camera.size.as_dvec2()).all();
            let code = || f64::from(luminance(picture.colour(pixel.x as u32, pixel.y as u32)));
            (is_facing && is_inside).then(|| (code() + 20.0).ln())
        };
        edges.iter().map(|&[a, b]| Some(brightness(a)? - brightness(b)?)).collect()
    }
}

impl FrameSource for Clip {
    fn length(&self) -> usize {
        self.frames.len()
    }

    fn picture(&self, frame: usize) -> Picture<'_> {
        self.frames[frame].picture()
    }

    fn frame_rate(&self) -> f64 {
        self.frame_rate
    }

    fn lens(&self) -> Lens {
        self.footage.lens
    }

    fn start(&self, _: usize) -> (usize, Registration) {
        (0, self.footage.registration.clone())
    }

    fn check(&self, tracks: &[&[FramePose]]) -> Check {
        let edges = Face::generic().mesh.edges();
        let mismatch = |pair: &[FramePose]| {
            let [earlier, later] = [pair[0], pair[pair.len() - 1]]
                .map(|(frame, pose)| pose.map(|pose| self.contrasts(frame, &pose, &edges)));
            let pairs = earlier?.into_iter().zip(later?).filter_map(|(a, b)| a.zip(b));
            let sums: DVec3 = pairs.map(|(a, b)| DVec3::new(a * b, a * a, b * b)).sum();
            Some(1.0 - sums.x / ((sums.y * sums.z).sqrt() + 1e-9))
        };
        let median = |track: &&[FramePose]| {
            let pairs = track.windows((GAP + 1).min(track.len()).max(1)).step_by(track.len() / 100 + 1);
            let mut mismatches: Vec<_> = pairs.filter_map(mismatch).collect();
            mismatches.sort_by(f64::total_cmp);
            mismatches.get(mismatches.len() / 2).copied()
        };
        match tracks.iter().map(median).collect::<Option<Vec<_>>>() {
            Some(medians) => Check::new("median mismatch of the skin under the mesh", super::worst(medians), 0.8),
            None => Check::new("share of streams in which no face was followed", 1.0, 0.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::UVec2;

    use super::super::swinging_head;
    use super::*;

    #[test]
    fn poses_that_leave_the_skin_fail() {
        let folder = tempfile::tempdir().unwrap();
        let shots: Vec<_> =
            (0..12).map(|frame| swinging_head(UVec2::new(200, 160), f64::from(frame) / 8.0 - 0.7)).collect();
        for (frame, shot) in shots.iter().enumerate() {
            shot.picture().save(folder.path().join(format!("{frame}.png"))).unwrap();
        }
        let (lens, registration) = (Lens::Focal(shots[0].camera.focal.x), shots[0].registration());
        let clip = Clip::read(&Footage { path: folder.path().into(), lens, registration }).unwrap();
        let passes = |pose: &dyn Fn(usize) -> Option<Pose>| {
            clip.check(&[&(0..12).map(|frame| (frame, pose(frame))).collect::<Vec<_>>()]).passed()
        };
        assert!(passes(&|frame| Some(shots[frame].pose)));
        assert!(!passes(&|_| Some(shots[0].pose)));
        assert!(!passes(&|_| None));
    }
}
