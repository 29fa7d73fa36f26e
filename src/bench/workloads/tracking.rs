//! Tracking, from decoded frames in memory to poses.

use std::thread;

use glam::UVec2;
use image::GrayImage;
use rayon::prelude::*;

use super::{Failure, TimedWork, swinging_head};
use crate::bench::Check;
use crate::bench::measurement::PARTS;
use crate::bench::reference::FilmFrame;
use crate::gpu::Gpu;
use crate::track::{Registration, TrackError, Tracker, TrackerGroup};
use crate::{Lens, Picture, Pose};

/// Frames of each stream in one step of a batch: enough to make the cost of starting its threads small.
const BATCH_STEP: usize = 4;
/// The made-up film's frames from one side to the other.
const FILM_FRAMES: usize = 21;

/// Frames that are played forth and back, so that the motion never jumps.
pub trait FrameSource: Sync {
    fn length(&self) -> usize;
    fn picture(&self, frame: usize) -> Picture<'_>;
    fn frame_rate(&self) -> f64;
    fn lens(&self) -> Lens;
    /// The frame that a stream starts at, and how its face is found there.
    fn start(&self, stream: usize) -> (usize, Registration);
    /// Checks the poses of each stream.
    fn check(&self, tracks: &[&[FramePose]]) -> Check;
}

/// A frame of the source, and the pose found in it.
pub type FramePose = (usize, Option<Pose>);

struct TrackedStream {
    tracker: Tracker,
    first: usize,
    track: Vec<FramePose>,
}

impl TrackedStream {
    fn advance(&mut self, source: &impl FrameSource) -> Result<(), TrackError> {
        let period = (2 * source.length() - 2).max(1);
        let phase = (self.first + self.track.len()) % period;
        let frame = phase.min(period - phase);
        let face = self.tracker.push(&source.picture(frame), self.track.len() as f64 / source.frame_rate())?;
        self.track.push((frame, face.map(|face| face.pose)));
        Ok(())
    }
}

pub struct Tracking<S> {
    source: S,
    streams: Vec<TrackedStream>,
}

impl<S: FrameSource> Tracking<S> {
    pub fn new(gpu: &Gpu, source: S, streams: u32) -> Result<Self, TrackError> {
        let group = (streams > 1).then(|| TrackerGroup::new(gpu, streams as usize));
        let stream = |index| {
            let (first, registration) = source.start(index);
            let tracker = match &group {
                Some(group) => group.tracker(source.lens(), registration)?,
                None => Tracker::new(gpu, source.lens(), registration)?,
            };
            Ok(TrackedStream { tracker, first, track: Vec::new() })
        };
        let streams = (0..streams as usize).map(stream).collect::<Result<_, TrackError>>()?;
        Ok(Self { source, streams })
    }

    /// The frames of each stream in a step.
    fn stride(&self) -> usize {
        if self.streams.len() == 1 { 1 } else { BATCH_STEP }
    }
}

impl<S: FrameSource> TimedWork for Tracking<S> {
    fn step(&mut self, _: usize) -> Result<(), Failure> {
        let (source, stride) = (&self.source, self.stride());
        let advance = |stream: &mut TrackedStream| (0..stride).try_for_each(|_| stream.advance(source));
        if let [only] = &mut self.streams[..] {
            return Ok(advance(only)?);
        }
        thread::scope(|scope| {
            let threads: Vec<_> = self.streams.iter_mut().map(|stream| scope.spawn(|| advance(stream))).collect();
            threads.into_iter().try_for_each(|thread| Ok(thread.join().map_err(|_| "a tracker panicked")??))
        })
    }

    fn check(&self) -> Check {
        self.source.check(&self.streams.iter().map(|stream| &stream.track[..]).collect::<Vec<_>>())
    }

    fn frames(&self) -> u32 {
        (self.streams.len() * self.stride()) as u32
    }

    fn settling_steps(&self) -> usize {
        // A tracker works harder while it learns a new face.
        2 * FILM_FRAMES / self.stride()
    }

    fn least_steps(&self) -> usize {
        // Frames differ in cost, so each part that the noise is judged from should have them all.
        let passes = if self.streams.len() == 1 { PARTS } else { 1 };
        (passes * self.source.length()).div_ceil(self.stride()).max(PARTS)
    }
}

/// A made-up person whose head and lamp swing from side to side.
pub struct Film(Vec<(FilmFrame, GrayImage)>);

impl Film {
    pub fn new(size: UVec2) -> Self {
        let swing = |frame| -(std::f64::consts::PI * frame as f64 / (FILM_FRAMES - 1) as f64).cos();
        let shots = (0..FILM_FRAMES).into_par_iter().map(|frame| swinging_head(size, swing(frame)));
        // Large pictures take the ray caster a while.
        Self(shots.map(|shot| (shot, shot.picture())).collect())
    }
}

impl FrameSource for Film {
    fn length(&self) -> usize {
        self.0.len()
    }

    fn picture(&self, frame: usize) -> Picture<'_> {
        let (_, image) = &self.0[frame];
        Picture::grey(image.width(), image.height(), image).expect("the size has been checked")
    }

    fn frame_rate(&self) -> f64 {
        crate::video::Video::DEFAULT_FRAME_RATE
    }

    fn lens(&self) -> Lens {
        Lens::Focal(self.0[0].0.camera.focal.x)
    }

    fn start(&self, stream: usize) -> (usize, Registration) {
        // Adjacent streams start at different frames, so that mixing up their results fails the check.
        let first = FILM_FRAMES / 2 + [0, 4, 2][stream % 3] - 2 * usize::from(stream % 2 == 1);
        (first, self.0[first].0.registration())
    }

    fn check(&self, tracks: &[&[FramePose]]) -> Check {
        let error = |&(frame, pose): &FramePose| {
            pose.map_or(180.0, |pose| pose.rotation.angle_between(self.0[frame].0.pose.rotation).to_degrees())
        };
        let means = tracks.iter().map(|track| track.iter().map(error).sum::<f64>() / track.len() as f64);
        Check::new("mean rotation error against the truth, in degrees", super::worst(means), 4.0)
    }
}

#[cfg(test)]
mod tests {
    use super::super::assert_check_catches;
    use super::*;

    #[test]
    fn a_tracker_that_stands_still_or_loses_the_face_fails() {
        assert_check_catches::<Tracking<Film>>(
            |gpu| Tracking::new(gpu, Film::new(UVec2::new(160, 128)), 2).unwrap(),
            &[
                |work| {
                    let track = &mut work.streams[1].track;
                    let (_, first) = track[0];
                    track.iter_mut().for_each(|(_, pose)| *pose = first);
                },
                |work| work.streams[0].track[9].1 = None,
            ],
        );
    }
}
