//! Guards the tracker's accuracy on the test data, through the command line and the data's own scorer.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use crate::clips::Studio;
use crate::command_line::{ended_with, run};

/// Each clip's figures, and their `mean`.
struct Scores(HashMap<String, HashMap<String, f64>>);

impl Scores {
    fn of(folder: &str, options: &[&str]) -> Self {
        Self::by("score.py", &[folder], options)
    }

    fn by(scorer: &str, inputs: &[&str], options: &[&str]) -> Self {
        let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
        let output = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()))
            .arg(shared.join("bench").join(scorer))
            .args(inputs.iter().map(|input| shared.join("data").join(input)))
            .args(["--json", "--", env!("CARGO_BIN_EXE_ninelight"), "track", "{video}", "-o", "{out}"])
            .args(options)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Self(serde_json::from_slice(&output.stdout).unwrap())
    }

    /// The mean of a figure over the clips whose names start with `prefix`.
    fn get(&self, prefix: &str, figure: &str) -> f64 {
        let found: Vec<_> =
            self.0.iter().filter(|(clip, _)| clip.starts_with(prefix)).map(|(_, f)| f[figure]).collect();
        found.iter().sum::<f64>() / found.len() as f64
    }

    fn assert_at_most(&self, prefix: &str, limits: &[(&str, f64)]) {
        for &(figure, limit) in limits {
            assert!(self.get(prefix, figure) <= limit, "{prefix} {figure}: {} > {limit}", self.get(prefix, figure));
        }
    }

    fn assert_at_least(&self, prefix: &str, figure: &str, limit: f64) {
        assert!(self.get(prefix, figure) >= limit, "{prefix} {figure}: {} < {limit}", self.get(prefix, figure));
    }
}

const FOCAL: [&str; 2] = ["--focal", "{focal}"];

/// The mean rotation error of the better of MediaPipe's two models, in degrees.
const PEER: [(&str, f64); 11] = [
    ("dim", 2.83),
    ("fast", 2.69),
    ("long", 2.82),
    ("occlusion", 2.19),
    ("paper", 2.39),
    ("return", 2.33),
    ("side_lamp", 6.08),
    ("still", 1.69),
    ("switch", 3.72),
    ("talk", 2.24),
    ("wide", 6.87),
];

#[test]
#[ignore = "needs ../shared, the networks, and Python with SciPy"]
fn rendered_clips() {
    let scores = Scores::of("rendered/track", &FOCAL);
    scores.assert_at_most("mean", &[("rotation", 1.3), ("jitter", 0.31), ("position", 4.2), ("ghost", 0.0)]);
    scores.assert_at_most("mean", &[("light", 7.4), ("sh", 7.2), ("axes", 3.6), ("scale", 0.04), ("ids", 1.0)]);
    scores.assert_at_least("mean", "tracked", 0.995);
    scores.assert_at_most("paper", &[("rotation", 0.85)]);
    for (clip, peer) in PEER {
        scores.assert_at_most(clip, &[("rotation", peer)]);
    }

    let rotation = scores.get("mean", "rotation");
    Scores::of("rendered/track", &[]).assert_at_most("mean", &[("rotation", rotation + 0.1)]);
    Scores::of("rendered/track", &[FOCAL[0], FOCAL[1], "--refine"]).assert_at_most("mean", &[("rotation", rotation)]);
}

#[test]
#[ignore = "needs ../shared, the networks, and Python with SciPy"]
fn real_clips() {
    let scores = Scores::of("real/track", &FOCAL);
    scores.assert_at_most("lamps", &[("rotation", 0.85), ("light", 8.0), ("ids", 1.0)]);
    scores.assert_at_least("lamps", "tracked", 0.995);
    scores.assert_at_least("david", "on_box", 0.96);
    scores.assert_at_least("faceocc2", "on_box", 0.9);
    scores.assert_at_most("bu_ssm9", &[("rotation", 2.9)]);
    Scores::of("real/wild", &FOCAL).assert_at_least("mean", "on_box", 0.99);
}

#[test]
#[ignore = "needs ../shared, the networks, and Python with SciPy"]
fn expressions_landmarks_and_gaze() {
    let scores = Scores::of("rendered/lively", &[FOCAL[0], FOCAL[1], "--with", "landmarks,expressions,colour"]);
    scores.assert_at_most("mean", &[("marks", 1.25), ("marks_raw", 2.55), ("gaze", 6.1)]);
    scores.assert_at_least("mean", "shapes", 0.83);
    scores.assert_at_most("colours", &[("colour", 3.0)]);
}

#[test]
#[ignore = "needs ../shared, the networks, and Python with SciPy"]
fn lively_clips_with_and_without_their_lens() {
    let scores = Scores::of("rendered/lively", &FOCAL);
    scores.assert_at_most("mean", &[("rotation", 2.1), ("wrong", 0.005), ("light", 8.3), ("ids", 1.0)]);
    scores.assert_at_least("mean", "tracked", 0.985);
    let scores = Scores::of("rendered/lively", &[]);
    let rotation = (scores.get("selfie", "rotation") + scores.get("long_lens", "rotation")) / 2.0;
    assert!(rotation < 3.0, "{rotation}");
}

#[test]
#[ignore = "needs ../shared, the networks, and Python with SciPy"]
fn real_clips_agree_with_themselves_played_backward() {
    let scores =
        Scores::by("score_reversal.py", &["real/hard", "real/track/david.webm", "real/track/faceocc2.webm"], &[]);
    for (clips, limit) in [("broadcast_02", 3.2), ("david", 3.2), ("faceocc2", 2.5), ("mean", 4.5)] {
        scores.assert_at_most(clips, &[("apart", limit)]);
    }
    for (clips, limit) in [("david", 1.0), ("faceocc2", 1.0), ("mean", 1.67)] {
        scores.assert_at_most(clips, &[("ids", limit)]);
    }
    scores.assert_at_least("mean", "tracked", 0.74);
    Scores::by("score_reversal.py", &["real/wild"], &[]).assert_at_most("mean", &[("apart", 1.3)]);
}

#[test]
#[ignore = "needs ../shared, the networks, and Python with SciPy"]
fn photographs_have_a_pose_or_say_that_it_is_unsure() {
    let scores = Scores::by("score_stills.py", &["photos/pose_aflw.csv"], &[]);
    scores.assert_at_most("all", &[("rotation", 8.5), ("sure", 0.02)]);
    scores.assert_at_least("all", "found", 0.83);
}

#[test]
#[ignore = "needs ../shared, the networks, and Python with SciPy"]
fn a_tracks_expressions_can_be_read_from_other_people() {
    let (studio, data) = (Studio::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data"));
    let ninelight = |arguments: &str, input: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ninelight"));
        ended_with(
            0,
            command.current_dir(studio.path("")).args(arguments.split(' ')).arg(data.join(input)).output().unwrap(),
        )
    };
    ninelight("track --with expressions -o acting.csv", "rendered/lively/acting_1.mp4");
    std::fs::create_dir(studio.path("played")).unwrap();
    for name in ["lbbc2a", "lwbsza", "pwij3p"] {
        ninelight(&format!("enroll people {name}"), &format!("real/identify/gallery/{name}.mp4"));
        std::fs::copy(data.join("rendered/lively/acting_1.csv"), studio.path(format!("played/{name}.csv"))).unwrap();
    }
    run(&studio, 0, "synth people --motion acting.csv -o played");
    std::fs::remove_file(studio.path("played/poses-and-lights.csv")).unwrap();
    Scores::of(studio.path("played").to_str().unwrap(), &["--with", "expressions"])
        .assert_at_least("mean", "shapes", 0.62);
}

#[test]
#[ignore = "needs ../shared, the networks, and Python with SciPy"]
fn a_wheel_is_not_taken_for_someone_who_has_left() {
    let scores = Scores::of("rendered/faults", &FOCAL);
    scores.assert_at_most("wheel_on_wall", &[("ghost", 0.0)]);
    scores.assert_at_most("mean", &[("rotation", 2.6)]);
    scores.assert_at_least("mean", "tracked", 0.99);
}

#[test]
#[ignore = "needs ../shared and the networks"]
fn a_wheel_and_noise_are_no_faces() {
    let successes = |name: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ninelight"));
        let rows = command.arg("track").arg(format!("{}/../shared/data/faults/{name}", env!("CARGO_MANIFEST_DIR")));
        let rows = String::from_utf8(rows.output().unwrap().stdout).unwrap();
        rows.lines().skip(1).map(|row| row.split(',').nth(4) == Some("1")).collect::<Vec<_>>()
    };
    assert_eq!(successes("wheel.jpg"), [false]);
    let noise_then_person = successes("noise_then_person.mp4");
    assert!(
        !noise_then_person[..10].contains(&true) && !noise_then_person[14..].contains(&false),
        "{noise_then_person:?}"
    );
}

/// The rows of `ninelight track` on the clip that `ffmpeg` makes with these arguments from the rendered clips.
fn track_edit(arguments: &str) -> Vec<serde_json::Value> {
    let studio = Studio::new();
    for name in ["fast", "talk", "long"] {
        let clip = format!("{}/../shared/data/rendered/track/{name}.mp4", env!("CARGO_MANIFEST_DIR"));
        std::fs::copy(clip, studio.path(format!("{name}.mp4"))).unwrap();
    }
    let clip = studio.ffmpeg(&format!("{arguments} -preset ultrafast -crf 14"), "edit.mkv");
    let mut command = Command::new(env!("CARGO_BIN_EXE_ninelight"));
    let output = command.arg("track").arg(clip).args(["--format", "jsonl"]).output().unwrap();
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}

#[test]
#[ignore = "needs ../shared and the networks"]
fn a_cut_brings_a_new_id_and_a_return_the_old_one() {
    let rows = track_edit(
        "-i talk.mp4 -i fast.mp4 -filter_complex [0]trim=end_frame=30[a];[1]trim=end_frame=30[b];\
         color=gray:640x480:r=30,trim=end_frame=30,setsar=0[c];[0]trim=start_frame=30:end_frame=60[d];\
         [a][b][c][d]concat=4:unsafe=1,setpts=N/30/TB -r 30",
    );
    assert_eq!(rows.len(), 120);
    for (part, id) in rows.chunks(30).zip([Some(0), Some(1), None, Some(0)]) {
        for (index, row) in part.iter().enumerate() {
            let found = (row["success"] == 1).then(|| row["face_id"].as_u64().unwrap());
            assert!(found == id || (index < 5 && found.is_none()), "{row}");
        }
    }
}

#[test]
#[ignore = "needs ../shared and the networks"]
fn nothing_drifts_in_12_000_frames() {
    let rows = track_edit(
        "-i long.mp4 -filter_complex split[a][b];[b]reverse[r];[a][r]concat,loop=4:2400,setpts=N/30/TB -r 30",
    );
    assert_eq!(rows.len(), 12_000);
    for (column, limit) in [("pose_Rx", 0.005), ("pose_Ry", 0.005), ("pose_Rz", 0.005), ("pose_Tz", 3.0)] {
        let mean =
            |lap: &[serde_json::Value]| lap.iter().map(|row| row[column].as_f64().unwrap()).sum::<f64>() / 2400.0;
        let drift = mean(&rows[9600..]) - mean(&rows[..2400]);
        assert!(drift.abs() < limit, "{column} drifts by {drift}");
    }
}
