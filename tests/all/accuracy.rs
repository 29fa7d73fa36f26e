//! Guards the tracker's accuracy on the test data, through the command line and the data's own scorer.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

/// Each clip's figures, and their `mean`.
struct Scores(HashMap<String, HashMap<String, f64>>);

impl Scores {
    fn of(folder: &str, options: &[&str]) -> Self {
        let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
        let output = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()))
            .args([shared.join("bench/score.py"), shared.join("data").join(folder)])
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
    scores.assert_at_most("mean", &[("rotation", 1.6), ("jitter", 0.35), ("position", 4.5), ("ghost", 0.02)]);
    scores.assert_at_most("mean", &[("light", 10.0), ("sh", 20.0), ("axes", 10.0), ("scale", 0.15)]);
    scores.assert_at_least("mean", "tracked", 0.99);
    scores.assert_at_most("paper", &[("rotation", 0.6)]);
    for (clip, peer) in PEER {
        scores.assert_at_most(clip, &[("rotation", peer)]);
    }

    let rotation = scores.get("mean", "rotation");
    Scores::of("rendered/track", &[]).assert_at_most("mean", &[("rotation", rotation + 0.5)]);
    Scores::of("rendered/track", &[FOCAL[0], FOCAL[1], "--refine"])
        .assert_at_most("mean", &[("rotation", 0.95 * rotation)]);
}

#[test]
#[ignore = "needs ../shared, the networks, and Python with SciPy"]
fn real_clips() {
    let scores = Scores::of("real/track", &FOCAL);
    scores.assert_at_most("lamps", &[("rotation", 1.45), ("light", 12.0)]);
    scores.assert_at_least("lamps", "tracked", 0.98);
    scores.assert_at_least("david", "on_box", 0.98);
    scores.assert_at_least("faceocc2", "on_box", 0.96);
    scores.assert_at_most("bu_ssm9", &[("rotation", 4.0)]);
    Scores::of("real/wild", &FOCAL).assert_at_least("mean", "on_box", 0.98);
}
