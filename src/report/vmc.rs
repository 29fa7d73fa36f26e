//! Head, eyes and expression for avatar programs, over the Virtual Motion Capture protocol.
//!
//! Its axes are Unity's: x to the avatar's right, y up and z forward, in metres. Each is the opposite of the head's
//! axis, so a vector changes its sign and a rotation stays as it is.

use std::io;
use std::net::SocketAddr;

use glam::{DQuat, DVec3};

use super::OneEuro;
use super::osc::OscBundle;
use super::pose_stream::PoseStream;
use crate::Pose;
use crate::face::expression::BlendShape;
use crate::track::Expression;

/// Each bone's place on its parent in a typical avatar. Zeros would sink the head into the neck in a receiver that
/// applies positions.
const HEAD: DVec3 = DVec3::new(0.0, 0.08, 0.01);
const EYES: [(&str, DVec3); 2] =
    [("LeftEye", DVec3::new(-0.02, 0.06, 0.02)), ("RightEye", DVec3::new(0.02, 0.06, 0.02))];
/// The presets of VRM 0 that have a measured counterpart.
const PRESETS: [(&str, BlendShape); 4] = [
    ("A", BlendShape::JawOpen),
    ("U", BlendShape::MouthPucker),
    ("Blink_L", BlendShape::EyeBlinkLeft),
    ("Blink_R", BlendShape::EyeBlinkRight),
];

/// The names under which weights are sent. An avatar that has both sets would move twice if it got both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum VmcNames {
    /// ARKit's, for an avatar with "perfect sync"
    #[default]
    Arkit,
    /// The presets A, U, Blink_L and Blink_R, which any VRM avatar has
    Vrm,
}

impl VmcNames {
    /// All 0 without an expression.
    fn weights(self, expression: Option<&Expression>) -> Vec<(&'static str, f32)> {
        match self {
            Self::Arkit => {
                let weights = expression.into_iter().flat_map(Expression::arkit_weights);
                Expression::arkit_names().zip(weights.chain(std::iter::repeat(0.0))).collect()
            }
            Self::Vrm => PRESETS.map(|(name, shape)| (name, expression.map_or(0.0, |seen| seen.weight(shape)))).into(),
        }
    }
}

/// Sends two OSC bundles a frame, the bones and then the weights, each of which fits one Ethernet frame.
#[derive(Debug)]
pub struct Vmc {
    stream: PoseStream,
    names: VmcNames,
    /// Where the head is while the avatar stands at its origin.
    home: Option<DVec3>,
}

impl Vmc {
    /// The port on which most avatar programs listen.
    pub const DEFAULT_PORT: u16 = 39539;

    /// A sender whose avatar looks ahead when the head faces the camera. Nothing need be listening yet.
    pub fn new(address: SocketAddr, filter: Option<OneEuro>, names: VmcNames) -> io::Result<Self> {
        Ok(Self { stream: PoseStream::new(address, filter)?, names, home: None })
    }

    /// Takes the next pose for looking ahead from the origin.
    pub fn recentre(&mut self) {
        (self.stream.centre, self.home) = (None, None);
    }

    /// Sends the frame at `timestamp` seconds. With no face the head stays where it was, and the face relaxes.
    pub fn send(&mut self, timestamp: f64, pose: Option<&Pose>, expression: Option<&Expression>) -> io::Result<()> {
        let seen = self.stream.update(timestamp, pose);
        let Some(head) = self.stream.last else { return Ok(()) };
        self.home = self.home.or(seen.map(|pose| pose.translation));
        let shift = self.home.map_or(DVec3::ZERO, |home| (home - head.translation) / 1000.0);
        let expression = seen.and(expression);
        let gaze = expression.map_or(DVec3::Z, |expression| -expression.gaze_in_head);

        let mut bones = OscBundle::new();
        // Loaded, calibrated, in the normal mode, and whether it is tracking.
        bones.add("/VMC/Ext/OK", None, &[1, 3, 0, seen.is_some().into()], &[]);
        bones.add("/VMC/Ext/T", None, &[], &[timestamp as f32]);
        bones.add("/VMC/Ext/Root/Pos", Some("root"), &[], &transform(shift, DQuat::IDENTITY));
        bones.add("/VMC/Ext/Bone/Pos", Some("Head"), &[], &transform(HEAD, head.rotation));
        for (eye, place) in EYES {
            bones.add("/VMC/Ext/Bone/Pos", Some(eye), &[], &transform(place, DQuat::from_rotation_arc(DVec3::Z, gaze)));
        }
        // For a receiver that turns the eyes itself: a point to look at, a metre from the head.
        bones.add("/VMC/Ext/Set/Eye", None, &[1], &gaze.as_vec3().to_array());
        self.stream.send(&bones.0)?;

        let mut weights = OscBundle::new();
        for (name, weight) in self.names.weights(expression) {
            weights.add("/VMC/Ext/Blend/Val", Some(name), &[], &[weight]);
        }
        weights.add("/VMC/Ext/Blend/Apply", None, &[], &[]);
        self.stream.send(&weights.0)
    }
}

fn transform(place: DVec3, turn: DQuat) -> [f32; 7] {
    [place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w].map(|value| value as f32)
}
