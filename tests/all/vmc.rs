//! The VMC protocol, received on loopback and decoded by rosc.

use std::process::Command;

use ninelight::Pose;
use ninelight::glam::{DVec3, Quat, Vec3};
use ninelight::report::{Vmc, VmcNames};
use rosc::{OscMessage, OscPacket, OscType};
use serde_json::Value;

use crate::opentrack::Listener;

/// The messages of one frame.
struct Received(Vec<OscMessage>);

impl Received {
    fn from(listener: &Listener) -> Self {
        let bundle = |_| {
            let mut bytes = [0; 2000];
            let length = listener.0.recv(&mut bytes).unwrap();
            assert!(length <= 1452, "it would be fragmented");
            let ([], OscPacket::Bundle(bundle)) = rosc::decoder::decode_udp(&bytes[..length]).unwrap() else {
                panic!()
            };
            bundle.content
        };
        let message = |packet| if let OscPacket::Message(message) = packet { message } else { panic!() };
        let messages: Vec<_> = (0..2).flat_map(bundle).map(message).collect();
        assert_eq!(messages.last().unwrap(), &OscMessage { addr: "/VMC/Ext/Blend/Apply".into(), args: Vec::new() });
        Self(messages)
    }

    fn floats(&self, address: &str, name: &str) -> Vec<f32> {
        let is_it = |message: &&OscMessage| message.addr == address && message.args[0] == OscType::String(name.into());
        self.0.iter().find(is_it).unwrap().args[1..].iter().map(|value| value.clone().float().unwrap()).collect()
    }

    fn turn(&self, bone: &str) -> Quat {
        Quat::from_array(self.floats("/VMC/Ext/Bone/Pos", bone)[3..].try_into().unwrap())
    }

    fn root(&self) -> Vec3 {
        Vec3::from_slice(&self.floats("/VMC/Ext/Root/Pos", "root"))
    }

    fn is_tracking(&self) -> bool {
        assert_eq!((&*self.0[0].addr, &self.0[0].args[..3]), ("/VMC/Ext/OK", &[1, 3, 0].map(OscType::Int)[..]));
        self.0[0].args[3] == OscType::Int(1)
    }
}

#[test]
fn the_avatar_moves_as_the_person_does_and_holds_while_they_are_away() {
    let listener = Listener::new();
    let mut sender = Vmc::new(listener.0.local_addr().unwrap(), None, VmcNames::Vrm).unwrap();
    let send = |sender: &mut Vmc, pose: Option<(DVec3, DVec3)>| {
        let pose = pose.map(|(angles, shift)| Pose::from_angles(angles, DVec3::Z * 600.0 + shift));
        sender.send(0.0, pose.as_ref(), None).unwrap();
        Received::from(&listener)
    };
    assert_eq!(send(&mut sender, Some((DVec3::ZERO, DVec3::ZERO))).root(), Vec3::ZERO);
    // In Unity an avatar's own right is +x, up is +y and forward is +z.
    let nod = send(&mut sender, Some((DVec3::X * 0.5, DVec3::ZERO)));
    assert!((nod.turn("Head") * Vec3::Z).y < -0.4, "the nose goes down");
    let tilt = send(&mut sender, Some((DVec3::Z * 0.5, DVec3::ZERO)));
    assert!((tilt.turn("Head") * Vec3::Y).x < -0.4, "the crown goes to the picture's right, which is their left");
    let turned = (DVec3::Y * 0.5, DVec3::new(-10.0, -20.0, -30.0));
    let [turn, away] = [Some(turned), None].map(|pose| send(&mut sender, pose));
    assert!((turn.turn("Head") * Vec3::Z).x > 0.4, "the nose goes to their right");
    assert!(turn.root().distance(Vec3::new(0.01, 0.02, 0.03)) < 1e-6);
    assert_eq!((away.turn("Head"), away.root()), (turn.turn("Head"), turn.root()));
    assert!(turn.is_tracking() && !away.is_tracking() && away.floats("/VMC/Ext/Blend/Val", "Blink_L") == [0.0]);
    sender.recentre();
    let centred = send(&mut sender, Some(turned));
    assert!(centred.root().length() < 1e-6 && centred.turn("Head").is_near_identity());
}

#[test]
#[ignore = "needs ../shared and the networks"]
fn a_real_persons_weights_and_gaze_arrive_as_the_rows_have_them() {
    let (listener, folder) = (Listener::new(), tempfile::tempdir().unwrap());
    let clip = format!("{}/../shared/data/real/wild/speech.mpg", env!("CARGO_MANIFEST_DIR"));
    let (address, rows) = (listener.0.local_addr().unwrap().to_string(), folder.path().join("rows.jsonl"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_ninelight"));
    let mut child = command.args(["track", &clip, "--with", "expressions", "--vmc", &address, "-o"]).arg(&rows).spawn();
    let frames: Vec<_> = (0..30).map(|_| Received::from(&listener)).collect();
    assert!(child.as_mut().unwrap().wait().unwrap().success());
    for (frame, row) in frames.iter().zip(std::fs::read_to_string(rows).unwrap().lines()) {
        let row: Value = serde_json::from_str(row).unwrap();
        let is_near = |column: &str, value: f32| (row[column].as_f64().unwrap() as f32 - value).abs() < 1e-3;
        for name in ninelight::track::Expression::arkit_names() {
            assert!(is_near(name, frame.floats("/VMC/Ext/Blend/Val", name)[0]), "{name}");
        }
        let gaze = frame.turn("Head") * frame.turn("LeftEye") * Vec3::Z;
        assert!(is_near("gaze_angle_x", (-gaze.x).atan2(gaze.z)) && is_near("gaze_angle_y", (-gaze.y).atan2(gaze.z)));
    }
}
