//! Poses for opentrack's "UDP over network" input.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use glam::DMat3;

use super::OneEuro;
use crate::Pose;

/// Sends one datagram a frame: six native-endian `f64`, x, y and z in centimetres, then yaw, pitch and roll in degrees.
#[derive(Debug)]
pub struct OpenTrack {
    socket: UdpSocket,
    address: SocketAddr,
    filter: Option<OneEuro>,
    /// The pose that is sent as zeros. `None` until the next pose takes that place.
    centre: Option<Pose>,
    last: Option<Pose>,
}

impl OpenTrack {
    /// The port on which opentrack listens unless told otherwise.
    pub const DEFAULT_PORT: u16 = 4242;

    /// A sender of poses in the camera's axes. Nothing need be listening yet.
    pub fn new(address: SocketAddr, filter: Option<OneEuro>) -> io::Result<Self> {
        let local: IpAddr = match address.ip() {
            ip if ip.is_loopback() => ip,
            IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        Ok(Self { socket: UdpSocket::bind((local, 0))?, address, filter, centre: Some(Pose::default()), last: None })
    }

    /// Takes the next pose for zero. Later ones are sent in its axes, so a tilted camera does not mix the angles.
    pub fn recentre(&mut self) {
        self.centre = None;
    }

    /// Sends the pose of the frame at `timestamp` seconds. With no face the last pose is sent again.
    pub fn send(&mut self, timestamp: f64, pose: Option<&Pose>) -> io::Result<()> {
        if let Some(&pose) = pose.filter(|pose| pose.rotation.is_finite() && pose.translation.is_finite()) {
            let pose = self.filter.as_mut().map_or(pose, |filter| filter.smooth(timestamp, pose));
            let centre = self.centre.get_or_insert(pose);
            let rotation = centre.rotation.inverse() * pose.rotation;
            self.last = Some(Pose { rotation, translation: centre.head_from_camera(pose.translation) });
        }
        let Some(pose) = &self.last else { return Ok(()) };
        self.socket.send_to(bytemuck::bytes_of(&Self::values(pose)), self.address).map(drop)
    }

    /// The six values that stand for a pose.
    pub fn values(pose: &Pose) -> [f64; 6] {
        let DMat3 { x_axis, y_axis, z_axis } = DMat3::from_quat(pose.rotation);
        let angles = [z_axis.x.atan2(z_axis.z), z_axis.y.clamp(-1.0, 1.0).asin(), x_axis.y.atan2(y_axis.y)];
        let ([yaw, pitch, roll], centimetres) = (angles.map(f64::to_degrees), pose.translation / 10.0);
        [centimetres.x, -centimetres.y, centimetres.z, yaw, pitch, roll]
    }
}
