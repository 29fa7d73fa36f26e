//! What the senders of datagrams share: a socket, and poses that are smoothed, recentred and held.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use super::OneEuro;
use crate::Pose;

#[derive(Debug)]
pub struct PoseStream {
    socket: UdpSocket,
    address: SocketAddr,
    filter: Option<OneEuro>,
    /// The pose that is sent as zeros. `None` until the next pose takes that place.
    pub centre: Option<Pose>,
    /// The latest pose, in the axes of `centre`.
    pub last: Option<Pose>,
}

impl PoseStream {
    pub fn new(address: SocketAddr, filter: Option<OneEuro>) -> io::Result<Self> {
        let local: IpAddr = match address.ip() {
            ip if ip.is_loopback() => ip,
            IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        Ok(Self { socket: UdpSocket::bind((local, 0))?, address, filter, centre: Some(Pose::default()), last: None })
    }

    /// Takes in a frame, and returns its pose as [`Self::last`] now has it, if it has a finite one.
    pub fn update(&mut self, timestamp: f64, pose: Option<&Pose>) -> Option<Pose> {
        let pose = *pose.filter(|pose| pose.rotation.is_finite() && pose.translation.is_finite())?;
        let pose = self.filter.as_mut().map_or(pose, |filter| filter.smooth(timestamp, pose));
        let centre = self.centre.get_or_insert(pose);
        let rotation = centre.rotation.inverse() * pose.rotation;
        self.last = Some(Pose { rotation, translation: centre.head_from_camera(pose.translation) });
        self.last
    }

    pub fn send(&self, datagram: &[u8]) -> io::Result<()> {
        self.socket.send_to(datagram, self.address).map(drop)
    }
}
