//! Asks the networks whether a doubtful fit is still on its face. It owns what it needs, so any thread can do that.

use glam::DVec2;

use crate::register::{FaceFinder, Landmarks, Region, RegisterError};
use crate::track::align::alignment::Alignment;
use crate::track::face_track::FaceTrack;
use crate::track::lifecycle::reidentification::SAME_PERSON;
use crate::{Camera, Picture};

/// Frames for which a poorly matching face is held without the network's consent.
const PATIENCE: u32 = 60;
/// The zncc above which a fit is a face whatever the network says, and below which it is none.
pub const SURE: f64 = 0.4;
pub const GONE: f64 = 0.25;

/// What the networks make of a fit.
pub enum Finding {
    Confirmed(Landmarks),
    /// They put the face a little way off, but it is covered, which misleads them easily.
    Covered(Landmarks),
    /// They see no face, but enough of the learned one shows.
    Unseen,
    Lost,
    /// There is a face, but not where the fit says.
    Elsewhere(Landmarks),
}

pub struct Doubt {
    /// Where the vertices are by the fit, and where they were expected.
    fitted: Vec<DVec2>,
    predicted: Vec<DVec2>,
    zncc: [f64; 2],
    flows_on: bool,
    /// Whether the frame may be the first after a cut.
    is_abrupt: bool,
    lamp_switched: bool,
    occlusion: f64,
    /// Frames since the network last agreed.
    unconfirmed: u32,
}

/// The mean distance from the mesh's vertices to the landmarks, as a share of the face's size.
fn apart(vertices: &[DVec2], landmarks: &Landmarks) -> f64 {
    let distances = vertices.iter().zip(landmarks.pixels()).map(|(a, b)| a.distance(b));
    distances.sum::<f64>() / landmarks.points.len() as f64 / landmarks.bounds().size.max_element()
}

/// Whether the landmarks confirm a mesh. The better its `lasting` albedo agrees, the further they may differ.
pub fn confirms(landmarks: &Landmarks, vertices: &[DVec2], lasting: f64) -> bool {
    apart(vertices, landmarks) < 0.04 + 0.15 * lasting.max(0.0)
}

impl Doubt {
    pub fn new(track: &FaceTrack, fit: &Alignment, camera: &Camera, unconfirmed: u32) -> Self {
        let [fitted, predicted] =
            [fit.pose, track.motion.predicted()].map(|pose| track.pixels(&pose, camera).collect());
        let Alignment { zncc, flows_on, lamp_switched, .. } = *fit;
        let (is_abrupt, occlusion) = (fit.is_abrupt(), track.occlusion);
        Self { fitted, predicted, zncc, flows_on, is_abrupt, lamp_switched, occlusion, unconfirmed }
    }

    pub fn examine(&self, finder: &FaceFinder, picture: &Picture) -> Result<Finding, RegisterError> {
        let Self { zncc: [lasting, recent], flows_on, occlusion, unconfirmed, .. } = *self;
        let landmarks = finder.landmarks(picture, Region::around(self.fitted.iter().copied()))?;
        if !landmarks.is_face() {
            // The network misses faces in profile, in the dark and behind cover, which still match in part.
            let least = if flows_on { 0.1 } else { GONE };
            let faded = lasting.max(recent) < least || unconfirmed > PATIENCE || occlusion > 0.9;
            return Ok(if lasting < SURE && faded { Finding::Lost } else { Finding::Unseen });
        }
        // A lamp that is switched leaves the face where it was; a cut to someone else seldom does.
        let stayed = apart(&self.predicted, &landmarks) < 0.05;
        let cut = self.is_abrupt && lasting < SAME_PERSON && !(self.lamp_switched && stayed);
        if !cut && confirms(&landmarks, &self.fitted, lasting) {
            return Ok(Finding::Confirmed(landmarks));
        }
        // A face learned afresh would have the cover for skin.
        if flows_on && occlusion > 0.2 && unconfirmed < PATIENCE {
            return Ok(Finding::Covered(landmarks));
        }
        let mut region = landmarks.region();
        if !(flows_on || stayed) {
            // From a region that a cut has left wrong, the network can settle on a false face.
            let around = finder.detect_in(picture, Region { side: 2.0 * region.side, ..region })?;
            let Some(detection) = around.first() else { return Ok(Finding::Lost) };
            region = detection.region;
        }
        Ok(finder.settle(picture, region)?.map_or(Finding::Unseen, Finding::Elsewhere))
    }
}
