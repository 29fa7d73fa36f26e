//! `identify` and `evaluate` as a user runs them, on aligned crops of made-up people.

use std::fs;

use ninelight::glam::{DVec3, UVec2};
use ninelight::{Camera, Pose};
use serde_json::{Value, json};

use crate::clips::Studio;
use crate::command_line::{self, read, run};
use crate::recognition::photograph;
use crate::reference::somebody;

const NAMES: [&str; 2] = ["Ada", "../<Bo>"];

fn crop(studio: &Studio, seed: u64, azimuth: f64, name: &str) {
    let pose = Pose::from_angles(DVec3::ZERO, DVec3::new(0.0, -32.0, 1026.0));
    let view = photograph(&somebody(seed), Camera::centred(UVec2::new(112, 128), 1008.0), pose, azimuth);
    view.picture.save(studio.path(name)).unwrap();
}

/// Crops of three people from the front (`0.png`) and in side light (`0-side.png`). The first two are in `people`.
fn studio() -> Studio {
    let studio = Studio::new();
    for seed in 0..3 {
        crop(&studio, seed, 0.0, &format!("{seed}.png"));
        crop(&studio, seed, 0.8, &format!("{seed}-side.png"));
    }
    for (seed, name) in NAMES.iter().enumerate() {
        run(&studio, 0, &format!("enroll people {name} {seed}.png --aligned"));
    }
    studio
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_bad_probe_or_gallery_file_is_reported_and_the_rest_are_answered() {
    let studio = studio();
    fs::write(studio.path("broken.png"), "no picture").unwrap();
    let (out, err) = run(&studio, 1, "identify people 1-side.png broken.png 2-side.png 0-side.png --aligned --json");
    let answers = lines(&out);
    let names: Vec<_> = answers.iter().map(|answer| answer["name"].as_str()).collect();
    assert_eq!(names, [Some(NAMES[1]), None, None, Some("Ada")]);
    assert_eq!((&answers[1]["probe"], &answers[1]["ranking"]), (&json!("broken.png"), &json!([])));
    assert!(
        answers[1]["error"].is_string() && err.contains("broken.png") && answers[2]["ranking"][1]["distance"].is_f64()
    );

    fs::write(studio.path("people/Cy.face"), "damaged").unwrap();
    let (out, err) = run(&studio, 1, "identify people 0-side.png 2-side.png --aligned --top 1");
    assert!(out.starts_with("0-side.png: Ada\n") && out.contains("2-side.png: (nobody matches"), "{out}");
    assert!(out.lines().count() == 4 && err.contains("Cy.face"), "{out}{err}");
}

#[test]
fn pictures_are_saved_under_safe_names() {
    let studio = studio();
    fs::create_dir(studio.path("lamps")).unwrap();
    (0..5).for_each(|lamp| crop(&studio, 9, 0.5 * f64::from(lamp - 2), &format!("lamps/{lamp}.png")));
    for method in ["synthesis --measure vote --difference plain", "relight", "quotient --bootstrap lamps"] {
        let (out, _) = run(
            &studio,
            0,
            &format!("identify people 1-side.png --aligned --explain why --relit lit --method {method}"),
        );
        assert!(out.starts_with("1-side.png: ../<Bo>\n"), "{out}");
    }
    let page = read(&studio, "why/1-1-side.svg");
    assert!(page.contains("Named ../&lt;Bo&gt;") && page.matches("<image").count() == 8);
    assert_eq!(fs::read_dir(studio.path("lit/1-1-side")).unwrap().count(), 2);
    assert_eq!(image::open(studio.path("lit/1-1-side/Ada.png")).unwrap().width(), 96);
}

#[test]
fn the_cache_follows_the_files_and_keeps_nothing_of_those_who_have_gone() {
    let studio = studio();
    let cached = || {
        Vec::from_iter(fs::read_dir(studio.path("people/.ninelight-cache")).unwrap().map(|item| item.unwrap().path()))
    };
    fs::create_dir(studio.path("people/.cache")).unwrap();
    fs::write(studio.path("people/.cache/another-program"), "kept").unwrap();
    let answer = |status| run(&studio, status, "identify people 0-side.png --aligned --json");
    let first = answer(0).0;
    let written = || cached().iter().map(|file| file.metadata().unwrap().modified().unwrap()).max();
    let (files, before) = (cached(), written());
    assert_eq!((files.len(), answer(0).0, written()), (2, first.clone(), before));

    let content = fs::read(&files[0]).unwrap();
    fs::write(&files[0], &content[1..]).unwrap();
    assert_eq!((answer(0).0, fs::read(&files[0]).unwrap()), (first, content));

    // Damage that leaves the length and the stored checksum as they were.
    let mut bytes = fs::read(studio.path("people/Ada.face")).unwrap();
    bytes[5000] ^= 1;
    fs::write(studio.path("people/Ada.face"), bytes).unwrap();
    assert!(answer(1).1.contains("Ada.face is damaged"));

    run(&studio, 0, "enroll people Ada 2.png --aligned --replace");
    assert_eq!((cached().len(), lines(&answer(0).0)[0]["name"].as_str()), (1, None));
    run(&studio, 0, "remove people Ada");
    assert_eq!(read(&studio, "people/.cache/another-program"), "kept");
    assert_eq!(cached().len(), 1);
}

#[test]
fn a_stranger_is_enrolled_with_others_only_by_force() {
    let studio = studio();
    let before = fs::read(studio.path("people/Ada.face")).unwrap();
    for arguments in ["Ada --add 2.png", "Cy 2.png 0.png 2-side.png"] {
        let (_, err) = run(&studio, 1, &format!("enroll people {arguments} --aligned"));
        let stranger = if arguments.starts_with("Ada") { "2.png" } else { "0.png" };
        assert!(err.contains(&format!("{stranger} does not seem")) && err.contains("--force"), "{err}");
    }
    assert_eq!(fs::read(studio.path("people/Ada.face")).unwrap(), before);
    run(&studio, 0, "enroll people Ada --add 0-side.png --aligned");
    run(&studio, 0, "enroll people Ada --add 2.png --aligned --force");

    fs::create_dir(studio.path("album")).unwrap();
    (0..3).for_each(|lamp| crop(&studio, 5, 0.4 * f64::from(lamp), &format!("album/{lamp}.png")));
    crop(&studio, 6, 0.0, "album/0-stray.png");
    assert!(run(&studio, 0, "enroll people Di album --aligned").1.contains("left out: album"));
    assert!(run(&studio, 0, "list people --long").0.contains("Di\t3 views"));
}

#[test]
fn tracked_rows_are_named_and_a_name_stays_text() {
    let studio = command_line::studio();
    run(&studio, 0, "enroll people =1+1,\"a\" frames/0.png --points points.csv --focal 400");
    let track = "track clip.mkv --points points.csv --focal 400 --gallery people";
    let rows = run(&studio, 0, track).0;
    let (header, rows) = rows.split_once('\n').unwrap();
    assert!(header.ends_with(",name") && rows.lines().all(|row| row.ends_with(r#","'=1+1,""a""""#)), "{rows}");
    assert_eq!(lines(&run(&studio, 0, &format!("{track} --format jsonl")).0)[0]["name"], "=1+1,\"a\"");
}

#[test]
fn mistakes_are_named() {
    let studio = studio();
    fs::create_dir(studio.path("empty")).unwrap();
    for (status, arguments, cause) in [
        (1, "identify empty 0.png", "nobody is enrolled"),
        (1, "identify people 0.png --method relight --bootstrap empty", "3 to 512 photographs"),
        (2, "identify people 0.png --bootstrap .", "--bootstrap is for"),
        (2, "identify people 0.png --measure min", "are for --method synthesis"),
        (2, "identify people 0.png --threshold 2", "from 0 to 1"),
        (1, "evaluate 0.png", "no header row names role"),
    ] {
        let (_, err) = run(&studio, status, &format!("{arguments} --aligned"));
        assert!(err.contains(cause), "{arguments}: {err}");
    }
}

#[test]
fn a_video_is_tracked_and_identified() {
    let studio = command_line::studio();
    run(&studio, 0, "enroll people Ada frames/0.png --points points.csv --focal 400");
    let (out, _) = run(
        &studio,
        0,
        "identify people clip.mkv --points points.csv --focal 400 --method synthesis --json --threshold 1",
    );
    let answer = &lines(&out)[0];
    assert!(answer["name"] == "Ada" && answer["ranking"][0]["distance"].as_f64().unwrap() < 0.3, "{answer}");
}

#[test]
fn evaluate_counts_groups_strangers_and_failures() {
    let studio = studio();
    let rows = "role,name,path,group\ngallery,A,0.png,\ngallery,B,1.png,\nprobe,A,0-side.png,side\n\
                probe,B,1-side.png,side\nprobe,B,0.png,mislabelled\nprobe,A,gone.png,side\nprobe,C,2-side.png,side\n";
    fs::write(studio.path("list.csv"), rows).unwrap();
    let (out, err) =
        run(&studio, 1, "evaluate list.csv --aligned --method default,relight --json --cmc c.csv --plot c.svg");
    let rate = |count, of| json!({"count": count, "of": of});
    let expected = |method| {
        json!({"method": method, "part": "whole", "rank_1": rate(2, 4), "named": rate(2, 4), "strangers": rate(0, 1),
               "groups": {"side": rate(2, 3), "mislabelled": rate(0, 1)}, "cmc": [2, 3]})
    };
    assert_eq!(lines(&out), ["default", "relight"].map(expected));
    assert!(err.contains("gone.png") && read(&studio, "c.svg").contains("relight, whole"));
    assert!(
        read(&studio, "c.csv")
            .starts_with("method,part,rank,rate\ndefault,whole,1,0.500000\ndefault,whole,2,0.750000\n")
    );
    assert!(run(&studio, 2, "evaluate list.csv --aligned --cmc list.csv").1.contains("would overwrite an input"));
}
