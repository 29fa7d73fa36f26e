//! Guards the accuracy of recognition on the test data, through the command line and the data's own scorer.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_ninelight");

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path)
}

fn manifest(name: &str) -> PathBuf {
    shared(&format!("data/identify_{name}.csv"))
}

fn output_of(command: &mut Command) -> String {
    let output = command.env("NINELIGHT_NETWORKS", shared("data/networks")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Checks the default method's rates, with dlib's network, and that it names at most one stranger in a hundred.
fn assert_default(manifest: PathBuf, options: &[&str], least: &[(&str, f64)]) {
    let mut scorer = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()));
    scorer.arg(shared("bench/score_identify.py")).arg(&manifest).args([PROGRAM, "--json"]).args(options);
    let rates: HashMap<String, f64> = serde_json::from_str(&output_of(&mut scorer)).unwrap();
    println!("{}: {rates:?}", manifest.display());
    assert!(least.iter().all(|&(group, limit)| rates[group] >= limit) && rates["strangers"] <= 0.01, "{rates:?}");
}

/// The lines of `evaluate --json`.
fn evaluated(manifest: &Path, options: &[&str]) -> Vec<Value> {
    let text = output_of(Command::new(PROGRAM).arg("evaluate").arg(manifest).arg("--json").args(options));
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn share(rate: &Value) -> f64 {
    rate["count"].as_f64().unwrap() / rate["of"].as_f64().unwrap()
}

#[test]
#[ignore = "needs ../shared and Python"]
fn default_on_news_photographs() {
    assert_default(shared("data/photos/identify_lfw.csv"), &[], &[("all", 0.98), ("named", 0.9)]);
}

#[test]
#[ignore = "needs ../shared and Python"]
fn default_on_turned_faces() {
    assert_default(shared("data/photos/identify_pointing.csv"), &[], &[("all", 0.93), ("named", 0.85)]);
}

#[test]
#[ignore = "needs ../shared and Python"]
fn default_on_yale_b() {
    assert_default(manifest("yale_b"), &["--aligned"], &[("all", 0.995), ("named", 0.96), ("subset5", 0.98)]);
}

#[test]
#[ignore = "needs ../shared and Python"]
fn default_on_yale_a() {
    assert_default(manifest("yale_a"), &[], &[("all", 0.995), ("named", 0.97)]);
}

#[test]
#[ignore = "needs ../shared and Python"]
fn default_on_rendered_video() {
    assert_default(manifest("rendered"), &[], &[("all", 1.0), ("named", 0.85)]);
}

#[test]
#[ignore = "needs ../shared and Python"]
fn default_on_real_video() {
    assert_default(manifest("real"), &[], &[("all", 1.0), ("named", 0.9)]);
}

#[test]
#[ignore = "needs ../shared"]
fn relighting_matches_its_paper() {
    let bootstrap = shared("data/yale_b/yaleB01");
    let trials =
        evaluated(&manifest("wang"), &["--aligned", "--method", "relight", "--bootstrap", bootstrap.to_str().unwrap()]);
    let groups = &trials[0]["groups"];
    assert!(share(&groups["set1"]) == 1.0 && share(&groups["set2"]) >= 0.838, "{groups}");
}

#[test]
#[ignore = "needs ../shared"]
fn synthesis_matches_its_paper() {
    let trials = evaluated(&manifest("rendered"), &["--method", "synthesis"]);
    let [video, frame] = [0, 1].map(|part| share(&trials[part]["rank_1"]));
    assert!(video >= 0.9 && video >= frame, "{trials:?}");
}

#[test]
#[ignore = "needs ../shared"]
fn a_gallery_of_one_turns_strangers_away() {
    let (text, folder) = (std::fs::read_to_string(manifest("wang")).unwrap(), tempfile::TempDir::new().unwrap());
    let rows = text.lines().filter(|row| !row.starts_with("gallery") || row.contains("yaleB05"));
    let rows: Vec<_> = rows.map(|row| row.replace("yale_b", shared("data/yale_b").to_str().unwrap())).collect();
    std::fs::write(folder.path().join("one.csv"), rows.join("\n")).unwrap();
    let trial = &evaluated(&folder.path().join("one.csv"), &["--aligned"])[0];
    assert!(share(&trial["named"]) >= 0.85 && share(&trial["strangers"]) <= 0.05, "{trial}");
}
