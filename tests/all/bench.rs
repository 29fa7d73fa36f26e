//! `ninelight bench` as a user runs it, and its worker against children that crash or hang.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use ninelight::bench::reference::FilmFrame;
use ninelight::bench::{PerFrame, Results, Workload};
use ninelight::gpu::Gpu;
use ninelight::register::SevenPoints;
use ninelight::track::Registration;
use serde_json::{Value, json};
use tempfile::TempDir;

const QUICK: &str = "--size 128x96 --batch 2 --seconds 0";

/// Standard output and standard error.
fn run(folder: &TempDir, status: i32, arguments: &str) -> (String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ninelight"));
    command.current_dir(folder).env_remove("NINELIGHT_ADAPTER").args(arguments.split_whitespace());
    let output = command.output().unwrap();
    let [data, messages] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{arguments}: {data}{messages}");
    (data, messages)
}

/// The document of every workload on every adapter.
static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(&run(&TempDir::new().unwrap(), 0, &format!("bench {QUICK} --json")).0).unwrap()
});

fn save(folder: &TempDir, name: &str, change: impl FnOnce(&mut Value)) {
    let mut document = DOCUMENT.clone();
    change(&mut document);
    fs::write(folder.path().join(name), serde_json::to_string_pretty(&document).unwrap()).unwrap();
}

fn first(document: &mut Value) -> &mut Value {
    &mut document["adapters"][0]["measurements"][0]
}

#[test]
fn every_workload_passes_its_check_on_every_adapter() {
    let folder = TempDir::new().unwrap();
    save(&folder, "a.json", |_| {});
    let results = Results::read(folder.path().join("a.json")).unwrap();
    assert_eq!(results.adapters.len(), Gpu::adapters().len());
    for (adapter, raw) in results.adapters.iter().zip(DOCUMENT["adapters"].as_array().unwrap()) {
        let workloads = adapter.measurements.iter().map(|each| each.case.workload);
        assert!(workloads.eq(<Workload as clap::ValueEnum>::value_variants().iter().copied()));
        for (measurement, raw) in adapter.measurements.iter().zip(raw["measurements"].as_array().unwrap()) {
            let timing = measurement.timing.as_ref().unwrap();
            let PerFrame { dispatches, round_trips, bytes_up, bytes_down } = timing.per_frame;
            assert!([dispatches, round_trips, bytes_up, bytes_down].iter().all(|&mean| mean > 0.0), "{raw}");
            assert!(timing.seconds.len() >= 5 && timing.summary().gpu_ms <= Some(timing.summary().median_ms), "{raw}");
            assert!((raw["timing"]["fps"].as_f64().unwrap() / timing.summary().fps - 1.0).abs() < 1e-9);
        }
    }
}

#[test]
fn a_run_writes_its_files_and_is_shown_beside_a_saved_one() {
    let folder = TempDir::new().unwrap();
    save(&folder, "old.json", |_| {});
    let arguments = format!("bench {QUICK} --workload raster --adapter 0 --against old.json");
    let (tables, _) = run(&folder, 0, &format!("{arguments} -o new.json --plot new.svg"));
    assert!(tables.contains("p99 ms") && tables.contains("B/A") && tables.contains("old.json: "), "{tables}");
    assert_eq!(Results::read(folder.path().join("new.json")).unwrap().adapters.len(), 1);
    roxmltree::Document::parse(&fs::read_to_string(folder.path().join("new.svg")).unwrap()).unwrap();
    assert!(run(&folder, 2, &format!("{arguments} -o old.json")).1.contains("would overwrite an input"));
}

#[test]
fn a_comparison_gives_ratios_from_the_samples_and_keeps_text_as_text() {
    let folder = TempDir::new().unwrap();
    let with_samples = |document: &mut Value, seconds: f64| {
        document["adapters"].as_array_mut().unwrap().truncate(1);
        first(document)["timing"]["seconds"] = json!(vec![seconds; 5]);
        first(document)["timing"]["busy"] = json!(0);
    };
    save(&folder, "a.json", |document| with_samples(document, 0.008));
    save(&folder, "b.json", |document| {
        with_samples(document, 0.002);
        document["adapters"][0]["name"] = json!("</text><script>a & b\u{1b}[2J\nc");
        let second = &mut document["adapters"][0]["measurements"][1];
        *second = json!({"case": second["case"], "failure": "lost\u{1b}[1m"});
    });
    let (table, _) = run(&folder, 0, "bench --compare a.json b.json --plot c.svg");
    let row = table.lines().find(|line| line.starts_with("raster")).unwrap();
    assert!(row.split_whitespace().rev().take(3).eq(["4.00x", "500", "125"]), "{row}");
    assert!(!table.contains('\u{1b}') && table.contains("B failed basis"), "{table}");
    let svg = fs::read_to_string(folder.path().join("c.svg")).unwrap();
    let chart = roxmltree::Document::parse(&svg).unwrap();
    assert!(
        chart.descendants().any(|node| node.text().is_some_and(|text| text.starts_with("B: </text><script>a & b")))
    );
}

#[test]
fn only_steady_differences_beyond_the_noise_are_claimed_in_any_format() {
    let folder = TempDir::new().unwrap();
    let runs = [
        ("a", [9.3, 10.0, 10.7, 9.5, 10.5], 0.0),
        ("close", [10.5; 5], 0.0),
        ("noisy", [10.5, 11.2, 12.0, 10.8, 11.5], 0.0),
        ("slow", [20.0; 5], 0.1),
        ("wild", [1.0, 1.0, 2.5, 6.0, 9.0], 0.0),
        ("busy", [40.0; 5], 0.5),
    ];
    for (name, milliseconds, busy) in runs {
        save(&folder, &format!("{name}.json"), |document| {
            let mut measurement = first(document).take();
            measurement["case"] = json!({"workload": "track", "size": [640, 480], "batch": 1});
            measurement["timing"]["seconds"] = json!(milliseconds.map(|time: f64| time / 1e3));
            measurement["timing"]["busy"] = json!(busy);
            let name = format!("={name}");
            document["adapters"] =
                json!([{"name": name, "backend": "gl", "driver": "", "software": true, "measurements": [measurement]}]);
        });
    }
    let compare = format!("bench --compare {}", runs.map(|(name, ..)| format!("{name}.json")).join(" "));
    let (table, _) = run(&folder, 0, &format!("{compare} -o out.json -o out.CSV"));
    let score = table.lines().find(|line| line.starts_with("tracking")).unwrap().split_once("stream").unwrap().1;
    let cells = "100 95.2 same 89.3 same 50.0 0.500x 400? unsure 25.0? unsure";
    assert!(score.split_whitespace().eq(cells.split(' ')), "{table}");
    assert!(table.contains("1 of 1 cases passed") && table.contains("other programs took 50%"), "{table}");

    let (json, _) = run(&folder, 0, &format!("{compare} --json -o out.json -o out.CSV"));
    assert_eq!(json, fs::read_to_string(folder.path().join("out.json")).unwrap());
    let rows = serde_json::from_str::<Value>(&json).unwrap()["rows"].take();
    let column = |name: &str| Value::from_iter(rows.as_array().unwrap().iter().map(|row| row[name].clone()));
    assert_eq!(column("verdict"), json!([null, "same", "same", "slower", "unsure", "unsure"]));
    assert_eq!(column("ratio"), json!([null, null, null, 0.5, null, null]));
    let csv = fs::read_to_string(folder.path().join("out.CSV")).unwrap();
    let slow = csv.lines().nth(4).unwrap();
    assert!(slow.starts_with("track,640,480,,1,,tracking,D,\"'=slow") && slow.ends_with(",true,slower,0.5,"), "{csv}");
    assert!(run(&folder, 2, "bench --compare a.json -o slow.json").1.contains("not an earlier output"));
    assert!(run(&folder, 1, "bench --compare out.json").1.contains("it is a comparison"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_driver_that_crashes_while_it_is_listed_costs_only_its_back_end() {
    let folder = TempDir::new().unwrap();
    let source = "void abort(void); __attribute__((constructor)) static void load(void) { abort(); }";
    fs::write(folder.path().join("driver.c"), source).unwrap();
    let mut compiler = Command::new("cc");
    assert!(
        compiler
            .current_dir(&folder)
            .args(["-shared", "-fPIC", "driver.c", "-o", "driver.so"])
            .status()
            .unwrap()
            .success()
    );
    let driver = json!({"library_path": folder.path().join("driver.so"), "api_version": "1.3.0"});
    fs::write(folder.path().join("driver.json"), json!({"file_format_version": "1.0.0", "ICD": driver}).to_string())
        .unwrap();

    let mut command = Command::new(env!("CARGO_BIN_EXE_ninelight"));
    command.current_dir(&folder).env_remove("NINELIGHT_ADAPTER").env("VK_ICD_FILENAMES", "./driver.json");
    let output = command.args(format!("bench {QUICK} --workload raster --json").split(' ')).output().unwrap();
    let results: Results = serde_json::from_slice(&output.stdout).unwrap();
    let outcome =
        |backend| &results.adapters.iter().find(|adapter| adapter.backend == backend).unwrap().measurements[0];
    assert!(outcome("gl").timing.is_some() && outcome("vulkan").failure.as_ref().unwrap().contains("listed"));
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn wrong_files_are_refused_with_the_reason() {
    let folder = TempDir::new().unwrap();
    let refuses = |reason: &str| {
        let (_, message) = run(&folder, 1, "bench --compare a.json");
        assert!(message.contains("a.json: ") && message.contains(reason), "{reason}: {message}");
    };
    let whole = DOCUMENT.to_string();
    for (text, reason) in [("", "empty"), ("frame,x\n", "not one JSON"), ("{}", "format"), (&whole[..200], "cut short")]
    {
        fs::write(folder.path().join("a.json"), text).unwrap();
        refuses(reason);
    }
    let changed = |change: fn(&mut Value), reason| {
        save(&folder, "a.json", change);
        refuses(reason);
    };
    changed(|document| document["version"] = json!(2), "update ninelight");
    changed(|document| document["adapters"] = json!([]), "no measurements");
    changed(|document| first(document)["timing"]["seconds"] = json!([0.0]), "above zero");
    changed(|document| first(document)["timing"]["seconds"] = json!("fast"), "line");
    changed(|document| first(document)["check"]["error"] = json!(5.0), "did not pass");
}

#[test]
fn a_hung_adapter_fails_the_run_and_the_others_are_still_tried() {
    // No process opens a device within a millisecond.
    let (json, messages) = run(&TempDir::new().unwrap(), 1, &format!("bench {QUICK} --timeout 0.001 --json"));
    assert!(messages.contains("timeout") && messages.contains("not tried"), "{messages}");
    assert_eq!(serde_json::from_str::<Results>(&json).unwrap().failures().count(), 7 * Gpu::adapters().len());
}

#[test]
fn a_video_of_the_user_is_tracked() {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("clip")).unwrap();
    for index in 0..12 {
        FilmFrame::looking_around(index).picture().save(folder.path().join(format!("clip/{index}.png"))).unwrap();
    }
    let Registration::Manual(SevenPoints(points)) = FilmFrame::looking_around(0).registration() else { panic!() };
    let rows = SevenPoints::NAMES.iter().zip(points).map(|(name, point)| format!("{name},{},{}\n", point.x, point.y));
    fs::write(folder.path().join("points.csv"), rows.collect::<String>()).unwrap();
    let (json, _) =
        run(&folder, 0, "bench --video ./clip --points points.csv --focal 300 --adapter 0 --seconds 0 --json");
    let results: Results = serde_json::from_str(&json).unwrap();
    let [only] = &results.adapters[0].measurements[..] else { panic!("{json}") };
    assert_eq!(only.case.to_string(), "track clip, 200x160, 1 stream");
    assert_eq!(only.timing.as_ref().unwrap().seconds.len(), 5 * 12);
    run(&folder, 1, "bench --video missing.mp4 --points points.csv");
    for wrong in ["--video - --points points.csv", "--focal 300", "--size 20x20", "--batch 0", "--plot a.png"] {
        run(&folder, 2, &format!("bench {wrong}"));
    }
}

#[cfg(unix)]
#[test]
fn a_worker_outlives_a_crash_and_ignores_what_a_driver_prints() {
    use ninelight::bench::{Measurement, Plan, Worker};

    let folder = TempDir::new().unwrap();
    let case = &Plan::default().cases().unwrap()[0];
    let (question, mut answer) = (serde_json::to_vec(case).unwrap(), Vec::new());
    Worker::serve(&question[..], &mut answer, |case| Measurement::failed(case, "answered")).unwrap();
    fs::write(folder.path().join("answer"), answer).unwrap();
    let script =
        "read case; test -e crashed || { touch crashed; kill -KILL $$; }; printf chatter; cat answer; exec sleep 600";
    let mut command = Command::new("sh");
    command.current_dir(&folder).args(["-c", script]);
    let mut worker = Worker::new(command, std::time::Duration::from_secs(600));
    assert!(worker.measure(case, || false).unwrap().failure.unwrap().contains("signal: 9"));
    assert_eq!(worker.measure(case, || false).unwrap().failure.unwrap(), "answered");
    assert_eq!(worker.measure(case, || true), None);
}

#[test]
fn completions_cover_the_commands_and_their_options() {
    let folder = TempDir::new().unwrap();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let (script, _) = run(&folder, 0, &format!("completions {shell}"));
        assert!(script.contains("identify") && script.contains("overlay"), "{shell}");
    }
}
