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
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Checks the default method's rank-1 rates, and how it treats strangers.
fn assert_default(name: &str, options: &[&str], least: &[(&str, f64)]) {
    let mut scorer = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()));
    scorer.args([shared("bench/score_identify.py"), manifest(name)]).args([PROGRAM, "--json"]).args(options);
    let rates: HashMap<String, f64> = serde_json::from_str(&output_of(&mut scorer)).unwrap();
    println!("{name}: {rates:?}");
    assert!(least.iter().all(|&(group, limit)| rates[group] >= limit), "{rates:?}");
    assert!(rates["named"] >= 0.85 && rates["strangers"] <= 0.05, "{rates:?}");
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
fn default_on_yale_b() {
    assert_default("yale_b", &["--aligned"], &[("all", 0.993), ("subset5", 0.98)]);
}

#[test]
#[ignore = "needs ../shared, the networks and Python"]
fn default_on_yale_a() {
    assert_default("yale_a", &[], &[("all", 0.97), ("light", 0.97)]);
}

#[test]
#[ignore = "needs ../shared, the networks and Python"]
fn default_on_rendered_video() {
    assert_default("rendered", &[], &[("all", 1.0)]);
}

#[test]
#[ignore = "needs ../shared, the networks and Python"]
fn default_on_real_video() {
    assert_default("real", &[], &[("all", 0.95), ("other_recording", 1.0)]);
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
#[ignore = "needs ../shared and the networks"]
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
