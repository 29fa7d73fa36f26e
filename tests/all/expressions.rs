//! `track --with` on real clips.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::clips::Studio;

fn real(clip: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/real").join(clip)
}

fn track(clip: &Path, options: &[&str]) -> Vec<Value> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ninelight"));
    let output = command.arg("track").arg(clip).args(["--format", "jsonl"]).args(options).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
}

fn number(row: &Value, column: &str) -> f64 {
    row[column].as_f64().unwrap_or_else(|| panic!("no {column} in frame {}", row["frame"]))
}

#[test]
fn an_unknown_group_is_refused_with_the_known_ones() {
    let output = Command::new(env!("CARGO_BIN_EXE_ninelight")).args(["track", "a.mp4", "--with", "ears"]).output();
    let message = String::from_utf8(output.unwrap().stderr).unwrap();
    assert!(message.contains("ears") && message.contains("landmarks, expressions"), "{message}");
}

#[test]
#[ignore = "needs ../shared and the networks"]
fn the_columns_are_repeatable_and_leave_the_usual_ones_as_they_were() {
    let with = |groups| track(&real("wild/speech.mpg"), &["--with", groups]);
    let both = with("landmarks,expressions");
    assert!(both == with("Expressions,landmarks"));
    for (plain, both) in track(&real("wild/speech.mpg"), &[]).iter().zip(&both) {
        assert!(plain.as_object().unwrap().iter().all(|(column, value)| both[column] == *value));
    }
    let landmarks = with("landmarks");
    assert!(landmarks[0]["Z_67"] == both[0]["Z_67"] && landmarks[0].get("jawOpen").is_none());
}

#[test]
#[ignore = "needs ../shared and the networks"]
fn a_real_person_blinks_and_then_laughs() {
    let rows = track(&real("wild/webcam.wmv"), &["--with", "expressions"]);
    let blink = |row: &Value| number(row, "eyeBlinkLeft").min(number(row, "eyeBlinkRight"));
    for frame in [20, 79, 113, 153] {
        assert!(rows[frame - 2..frame + 2].iter().any(|row| blink(row) > 0.7), "{frame}");
        assert!(blink(&rows[frame - 8]) < 0.3, "{frame}");
    }
    assert!(number(&rows[150], "mouthSmileLeft") < 0.15 && number(&rows[150], "jawOpen") < 0.05);
    assert!(number(&rows[238], "mouthSmileLeft") > 0.5 && number(&rows[260], "jawOpen") > 0.2);
}

#[test]
#[ignore = "needs ../shared and the networks"]
fn each_of_three_faces_has_its_own_landmarks() {
    let studio = Studio::new();
    std::fs::copy(real("extra/three_faces.avi"), studio.path("whole.avi")).unwrap();
    let rows = track(
        &studio.ffmpeg("-i whole.avi -frames:v 40 -c copy", "start.avi"),
        &["--with", "landmarks", "--faces", "3"],
    );
    assert!(rows.iter().any(|row| row["face_id"] == 2));
    for row in rows.iter().filter(|row| row["success"] == 1) {
        let [x, y, z] = ["X_30", "Y_30", "Z_30"].map(|column| number(row, column));
        let [to_x, to_y, to_z] = ["pose_Tx", "pose_Ty", "pose_Tz"].map(|column| number(row, column));
        assert!((35.0..70.0).contains(&(x - to_x).hypot(y - to_y).hypot(z - to_z)), "{}", row["frame"]);
        assert!((-0.2..1.2).contains(&((number(row, "x_30") - number(row, "box_x")) / number(row, "box_w"))));
    }
}

#[test]
#[ignore = "needs ../shared and the networks"]
fn a_laugh_is_no_cover_and_a_hand_is() {
    let covered = |rows: &[Value]| rows.iter().filter(|row| number(row, "occlusion") > 0.15).count();
    let laughing = track(&real("wild/webcam.wmv"), &[]);
    assert!(100 * covered(&laughing) < laughing.len());
    assert!(covered(&track(&real("wild/expressions.mp4"), &[])[100..135]) > 30);
}
