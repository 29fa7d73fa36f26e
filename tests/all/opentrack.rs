//! Datagrams for opentrack, received on loopback.

use std::net::UdpSocket;
use std::time::Duration;

use ninelight::Pose;
use ninelight::glam::{DQuat, DVec3};
use ninelight::report::{OneEuro, OpenTrack};

pub struct Listener(pub UdpSocket);

impl Listener {
    pub fn new() -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self(socket)
    }

    pub fn next(&self) -> [f64; 6] {
        let mut bytes = [0; 64];
        assert_eq!(self.0.recv(&mut bytes).unwrap(), 48);
        bytemuck::pod_read_unaligned(&bytes[..48])
    }
}

#[track_caller]
pub fn assert_near(got: [f64; 6], expected: [f64; 6], tolerance: f64) {
    assert!(got.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance), "{got:?} is not {expected:?}");
}

#[test]
fn a_known_pose_is_sent_and_held_while_the_face_is_away() {
    let listener = Listener::new();
    let mut sender = OpenTrack::new(listener.0.local_addr().unwrap(), None).unwrap();
    let pose = Pose::from_angles(DVec3::new(0.1, 0.2, 0.3), DVec3::new(10.0, 20.0, 600.0));
    for pose in [None, Some(&pose), None, Some(&Pose { translation: DVec3::NAN, ..pose })] {
        sender.send(0.0, pose).unwrap();
    }
    (0..3).for_each(|_| assert_near(listener.next(), [1.0, -2.0, 60.0, 11.515, -5.615, 18.331], 1e-3));
}

#[test]
fn under_a_tilted_camera_a_recentred_turn_shows_no_pitch() {
    let listener = Listener::new();
    let mut sender = OpenTrack::new(listener.0.local_addr().unwrap(), None).unwrap();
    let tilt = DQuat::from_rotation_x(15_f64.to_radians());
    sender.recentre();
    for (yaw, depth) in [(0.0_f64, 0.0), (40.0, 5.0)] {
        let translation = tilt * DVec3::Z * (600.0 + 10.0 * depth);
        sender
            .send(0.0, Some(&Pose { rotation: tilt * DQuat::from_rotation_y(yaw.to_radians()), translation }))
            .unwrap();
        assert_near(listener.next(), [0.0, 0.0, depth, yaw, 0.0, 0.0], 1e-9);
    }
}

#[test]
fn smoothing_calms_a_still_head_and_keeps_up_with_a_turning_one() {
    let (mut filter, mut random) = (OneEuro::new(1.0), fastrand::Rng::with_seed(1));
    let mut smooth = |frame: u32, yaw: f64| {
        filter.smooth(f64::from(frame) / 30.0, Pose::from_angles(DVec3::Y * yaw, DVec3::Z * 600.0)).angles().y
    };
    let mut squares = [0.0; 2];
    for frame in 0..300 {
        let noise = 0.005 * (random.f64() - 0.5);
        squares = [squares[0] + noise * noise, squares[1] + smooth(frame, noise).powi(2)];
    }
    assert!(squares[1] < squares[0] / 6.0, "{squares:?}");
    let lags: Vec<_> =
        (0..15).map(|step| 0.05 * f64::from(step) - smooth(300 + step, 0.05 * f64::from(step))).collect();
    assert!(lags[14] < 0.025, "more than half a frame behind: {lags:?}");
}
