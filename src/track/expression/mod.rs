//! Measures each face's expression, gaze and landmarks, given its rigid pose.

mod estimator;
mod eye_patch;
mod gaze;
mod lids;
mod observation;
mod output;
mod projection;
mod surface;
#[cfg(test)]
mod tests;
mod weights;

pub use estimator::Head;
pub use observation::ExpressionNetworks;
pub use output::Expression;
pub use projection::apparent_weights;

use self::estimator::Estimator;
use self::observation::NetworkRequest;
use crate::Distortion;
use crate::register::RegisterError;
use crate::track::frame::CameraFrame;
use crate::track::{Parameters, Tracker};

/// How many people's neutral faces are remembered.
const REMEMBERED: usize = 2 * Tracker::MAX_FACES;

/// The estimators of the people in one video.
pub struct Expressions {
    networks: ExpressionNetworks,
    /// Each with its `face_id`. Those of the last frame come first.
    estimators: Vec<(u32, Estimator)>,
}

/// The networks' runs on a frame, for the faces with these numbers.
pub struct Requests(Vec<(u32, NetworkRequest)>);

impl Expressions {
    pub fn new(networks: ExpressionNetworks) -> Self {
        rayon::spawn(|| _ = projection::Projection::shared());
        Self { networks, estimators: Vec::new() }
    }

    /// Starts the networks where the last frame's faces are expected, so that they run beside the alignment.
    pub fn start(&self, frame: &CameraFrame) -> Requests {
        let request = |(id, estimator): &(u32, Estimator)| {
            Some((*id, NetworkRequest::start(&self.networks, frame, estimator.expected_views(frame)?)))
        };
        Requests(self.estimators.iter().filter_map(request).collect())
    }

    /// The expression of each of the frame's heads.
    pub fn finish(
        &mut self,
        frame: &CameraFrame,
        Requests(mut started): Requests,
        heads: &[Head],
        distortion: &Distortion,
        p: &Parameters,
    ) -> Result<Vec<Expression>, RegisterError> {
        let mut present = Vec::new();
        for head in heads {
            let estimator = take(&mut self.estimators, head.id).unwrap_or_else(Estimator::new);
            let views = estimator.views(&head.pose, head.neutral, &frame.camera);
            let request = take(&mut started, head.id).filter(|request| request.serves(&views));
            present.push((estimator, request.unwrap_or_else(|| NetworkRequest::start(&self.networks, frame, views))));
        }
        self.estimators.iter_mut().for_each(|(_, absent)| absent.interrupt());
        let mut expressions = Vec::new();
        for (head, (mut estimator, request)) in heads.iter().zip(present) {
            expressions.push(estimator.update(frame, head, &request.wait()?, distortion, p));
            self.estimators.insert(0, (head.id, estimator));
        }
        self.estimators.truncate(REMEMBERED);
        Ok(expressions)
    }

    /// Starts a second pass over the same frames, with the neutral faces that the first pass learned.
    pub fn rewind(&mut self) {
        self.estimators.iter_mut().for_each(|(_, estimator)| estimator.interrupt());
    }
}

fn take<T>(numbered: &mut Vec<(u32, T)>, id: u32) -> Option<T> {
    let index = numbered.iter().position(|(other, _)| *other == id)?;
    Some(numbered.remove(index).1)
}

/// The share of a new value in a running mean over `memory` seconds, when it brings `seconds` and there were `age`
/// before. It adds them to `age`.
fn running_share(age: &mut f64, seconds: f64, memory: f64) -> f64 {
    *age = (*age + seconds).min(memory);
    if *age > 0.0 { (seconds / *age).min(1.0) } else { 0.0 }
}

/// The share of a step that a filter takes which holds still in noise and does not lag behind motion. `size` is the
/// step over the noise, and `memory` is the time constant at rest.
fn adaptive_share(size: f64, interval: f64, memory: f64) -> f64 {
    1.0 - (-interval / memory * (1.0 + size * size)).exp()
}
