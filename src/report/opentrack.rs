//! Poses for opentrack's "UDP over network" input.

use std::io;
use std::net::SocketAddr;

use glam::DMat3;

use super::OneEuro;
use super::pose_stream::PoseStream;
use crate::Pose;

/// Sends one datagram a frame: six native-endian `f64`, x, y and z in centimetres, then yaw, pitch and roll in degrees.
#[derive(Debug)]
pub struct OpenTrack(PoseStream);

impl OpenTrack {
    /// The port on which opentrack listens unless told otherwise.
    pub const DEFAULT_PORT: u16 = 4242;

    /// A sender of poses in the camera's axes. Nothing need be listening yet.
    pub fn new(address: SocketAddr, filter: Option<OneEuro>) -> io::Result<Self> {
        PoseStream::new(address, filter).map(Self)
    }

    /// Takes the next pose for zero. Later ones are sent in its axes, so a tilted camera does not mix the angles.
    pub fn recentre(&mut self) {
        self.0.centre = None;
    }

    /// Sends the pose of the frame at `timestamp` seconds. With no face the last pose is sent again.
    pub fn send(&mut self, timestamp: f64, pose: Option<&Pose>) -> io::Result<()> {
        self.0.update(timestamp, pose);
        self.0.last.map_or(Ok(()), |pose| self.0.send(bytemuck::bytes_of(&Self::values(&pose))))
    }

    /// The six values that stand for a pose.
    pub fn values(pose: &Pose) -> [f64; 6] {
        let DMat3 { x_axis, y_axis, z_axis } = DMat3::from_quat(pose.rotation);
        let angles = [z_axis.x.atan2(z_axis.z), z_axis.y.clamp(-1.0, 1.0).asin(), x_axis.y.atan2(y_axis.y)];
        let ([yaw, pitch, roll], centimetres) = (angles.map(f64::to_degrees), pose.translation / 10.0);
        [centimetres.x, -centimetres.y, centimetres.z, yaw, pitch, roll]
    }
}
