//! Track files, lamps and environment maps.

use image::{Rgb, Rgb32FImage};
use ninelight::Light;
use ninelight::glam::DVec3;
use ninelight::synth::{Lamp, Lighting, Script, SynthError, TrackFile};

const TRACK: &str = "\
frame,face_id,timestamp,confidence,success,pose_Tx,pose_Ty,pose_Tz,pose_Rx,pose_Ry,pose_Rz,sh_0,sh_1,sh_2,sh_3,sh_4,sh_5,sh_6,sh_7,sh_8
1,0,0.00,0,0,,,,,,,,,,,,,,,
2,0,0.04,0.9,1,1.5,-2.5,1200.125,0.1,0.2,0.3,0.5,0.1,-0.3,0.2,0,0,0,0,0
3,0,0.08,0,0,,,,,,,,,,,,,,,
4,0,0.12,0.9,1,3.5,-2.5,610.5,0.1,-0.2,0.3,0.7,0.1,-0.3,-0.2,0,0,0,0,0
";

fn read(content: impl AsRef<[u8]>) -> Result<Script, SynthError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    TrackFile::read(&file)?.script()
}

fn each(script: &Script, value: fn(&ninelight::synth::Shot) -> f64) -> Vec<f64> {
    script.shots.iter().map(value).collect()
}

#[test]
fn lost_frames_hold_their_neighbour() {
    let script = read(TRACK).unwrap();
    assert_eq!(each(&script, |shot| shot.pose.translation.z), [1200.125, 1200.125, 1200.125, 610.5]);
    assert_eq!(each(&script, |shot| shot.lighting.channels[1].0[0]), [0.5, 0.5, 0.5, 0.7]);
    assert_eq!(each(&script, |shot| shot.tracked.into()), [0.0, 1.0, 0.0, 1.0]);
    assert!(script.shots[3].pose.angles().abs_diff_eq(DVec3::new(0.1, -0.2, 0.3), 1e-12));
    assert!((script.frame_rate() - 25.0).abs() < 1e-9);
}

#[test]
fn spreadsheets_change_nothing() {
    let european = TRACK.replace(',', ";").replace('.', ",");
    let (header, rows) = TRACK.split_once('\n').unwrap();
    let utf16: Vec<u8> =
        format!("\u{feff}{}", TRACK.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16).unwrap(), read(TRACK).unwrap());
    for variant in [
        format!("\u{feff}{}", TRACK.replace('\n', "\r\n")),
        format!("FilmFrame 2, 4 frames\n\n{TRACK},,,\n").replace('\n', "\r"),
        format!("{header}\n{}", rows.lines().rev().collect::<Vec<_>>().join("\n")),
        TRACK.replace(',', ", ").to_uppercase(),
        TRACK.replace("1200.125", "\"1,200.125\""),
        european.replace("1200,125", "1.200,125"),
        european,
    ] {
        assert_eq!(read(&variant).unwrap(), read(TRACK).unwrap(), "{variant}");
    }
}

#[test]
fn openface_and_json_lines_are_read() {
    let openface = "frame, face_id, timestamp, confidence, success, gaze_0_x, pose_Tx, pose_Ty, pose_Tz, pose_Rx, pose_Ry, pose_Rz, p_rx
        1, 4, 0.000, 0.98, 1, 0.1, 10.0, 20.0, 500.0, 0.1, 0.2, 0.3, 9
        2, 1, 0.000, 0.98, 1, 0.1, 99.0, 20.0, 500.0, 0.1, 0.2, 0.3, 9
        2, 4, 0.000, 0.98, 1, 0.1, 11.0, 20.0, 500.0, 0.1, 0.2, 0.3, 9
        3, 4, 0.000, 0.02, 0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0";
    let script = read(openface).unwrap();
    assert_eq!(each(&script, |shot| shot.pose.translation.x), [10.0, 11.0, 11.0]);
    assert_eq!((script.shots[0].lighting, script.frame_rate()), (Lighting::default(), 30.0));
    let json = r#"{"frame":1,"pose_Tx":7,"pose_Ty":0,"pose_Tz":500,"pose_Rx":0,"pose_Ry":0,"pose_Rz":0}
        {"frame":2,"success":0,"pose_Tx":null}"#;
    assert_eq!(each(&read(json).unwrap(), |shot| shot.pose.translation.x), [7.0, 7.0]);
    let typed = format!("# a comment\n{}", json.replace('7', "\"7\""));
    assert_eq!(each(&read(&typed).unwrap(), |shot| shot.pose.translation.x), [7.0, 7.0]);
}

#[test]
fn faults_are_named() {
    for (content, cause) in [
        (String::new(), "empty"),
        ("[{\"frame\": 1}]".into(), "one object a line"),
        ("a,b,c\n1,2,3".into(), "no header"),
        (TRACK.replace("610.5", "far"), "line 5: pose_Tz is \"far\""),
        (TRACK.replace("610.5", "0.61"), "millimetres"),
        (TRACK.replace("0.1,-0.2", "10,-20"), "radians"),
        (TRACK.replace("610.5", ""), "pose_Tz is missing"),
        (TRACK.replace('.', ","), "semicolons"),
        (TRACK.replace("\n4,", "\n2,"), "both frame 2"),
        (TRACK[..TRACK.len() - 30].into(), "line 5 is cut short"),
        (TRACK.replace("0.9,1", "0.9,0"), "no frame has a pose"),
    ] {
        let message = read(&content).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn weights_are_read_in_any_subset_and_held() {
    let track = "frame;success;pose_Tx;pose_Ty;pose_Tz;pose_Rx;pose_Ry;pose_Rz;JawOpen;cheekPuff
        1;1;0;0;500;0;0;0;0,25;1
        2;0
        3;1;0;0;500;0;0;0;1,02;1
        4;1;0;0;500;0;0;0;;1";
    let script = read(track).unwrap();
    assert_eq!(each(&script, |shot| shot.expression.iter().sum::<f32>().into()), [0.25, 0.25, 1.0, 0.0]);
    assert_eq!(each(&read(script.to_csv()).unwrap(), |shot| shot.expression[0].into()), [0.25, 0.25, 1.0, 0.0]);
    let message = read(track.replace("0,25", "25")).unwrap_err().to_string();
    assert!(message.contains("line 2: jawOpen is 25"), "{message}");
}

#[test]
fn the_motion_sets_the_length_unless_it_is_one_pose() {
    let lights = [1.0, 2.0, 3.0].map(|first| Lighting::from(Light([first; 9])));
    let lit =
        |frames| each(&Script::yaw_sweep(0.0, 9.0, frames).lit_by(&lights), |shot| shot.lighting.channels[0].0[0]);
    assert_eq!([lit(1), lit(2), lit(4)], [vec![1.0, 2.0, 3.0], vec![1.0, 2.0], vec![1.0, 2.0, 3.0, 3.0]]);
}

#[test]
fn the_record_of_a_coloured_script_reads_back() {
    let lighting = Lighting::from_lamps(&[Lamp::at(-40.0, 25.0, DVec3::new(0.9, 0.5, 0.2))], DVec3::new(0.1, 0.2, 0.3));
    let script = Script::yaw_sweep(-30.0, 20.0, 3).lit_by(&[lighting]);
    let again = read(script.to_csv()).unwrap().shots[2];
    let [azimuth, elevation] = again.lighting.main.angles();
    assert!((azimuth + 40.0).abs() < 1e-3 && (elevation - 25.0).abs() < 1e-3);
    assert!(again.lighting.main.colour.abs_diff_eq(lighting.main.colour, 1e-4));
    assert!(again.lighting.ambient().abs_diff_eq(DVec3::new(0.1, 0.2, 0.3), 1e-4));
    assert!(again.pose.rotation.abs_diff_eq(script.shots[2].pose.rotation, 1e-5));
}

#[test]
fn three_js_gives_the_same_irradiance() {
    let lighting = Lighting::from_lamps(&[Lamp::at(35.0, 20.0, DVec3::ONE)], DVec3::splat(0.1));
    assert!(lighting.main.direction.x > 0.0 && lighting.main.direction.y < 0.0, "right and up");
    let normal = DVec3::new(0.3, -0.5, -0.7).normalize();
    // `SphericalHarmonics3.getIrradianceAt`, with y up and z towards the viewer.
    let (x, y, z) = (normal.x, -normal.y, -normal.z);
    let (first, second) = (2.0 * 0.511664, 2.0 * 0.429043);
    let [xy, yz, xz] = [x * y, y * z, x * z].map(|product| second * product);
    let zonal = 0.743125 * z * z - 0.247708;
    let terms = [0.886227, first * y, first * z, first * x, xy, yz, zonal, xz, 0.429043 * (x * x - y * y)];
    let irradiance: f64 = terms.iter().zip(lighting.to_three_js()).map(|(term, colour)| term * colour[0]).sum();
    assert!((irradiance - lighting.channels[0].irradiance(normal)).abs() < 1e-4);
}

#[test]
fn environment_maps_keep_their_exposure_and_sides() {
    // Even red, and a green patch that is up and, for a viewer who faces the centre, to the right.
    let map =
        Rgb32FImage::from_fn(72, 36, |x, y| Rgb([1.0, f32::from((53..55).contains(&x) && (11..13).contains(&y)), 0.0]));
    let lighting = Lighting::from_environment(&map);
    assert!((lighting.channels[0].irradiance(DVec3::X) - 1.0).abs() < 0.01);
    let [azimuth, elevation] = lighting.main.angles();
    assert!((azimuth - 90.0).abs() < 1.0 && (elevation - 30.0).abs() < 1.0, "{azimuth} {elevation}");

    let file = tempfile::NamedTempFile::new().unwrap();
    let header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 16 +X 32\n";
    std::fs::write(&file, [&header[..], &[128, 128, 128, 131].repeat(16 * 32)].concat()).unwrap();
    assert!(Lighting::read_environment(&file).unwrap().ambient().abs_diff_eq(DVec3::splat(4.0), 0.05));
}
