//! `synth` as a user runs it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ninelight::gallery::Gallery;
use ninelight::video::Video;

use crate::clips::Studio;
use crate::command_line::{column, ended_with, ninelight, read, run};
use crate::gallery::person;

const SYNTH: &str = "synth people --yaw -20:20 --frames 5 --size 40x30";

pub fn studio() -> Studio {
    let studio = Studio::new();
    let gallery = Gallery::create(studio.path("people")).unwrap();
    for (index, name) in ["Ada", "Bo", "../Cy", "Di Ö", "Ed"].iter().enumerate() {
        gallery.insert(name, &person([0.6, 0.1 * index as f32, 0.3])).unwrap();
    }
    studio
}

/// Every file under a folder, hidden ones too.
pub fn tree(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = fs::read_dir(folder).unwrap().map(Result::unwrap).flat_map(|item| match item.path().is_dir() {
        true => tree(&item.path())
            .into_iter()
            .map(|(path, bytes)| (Path::new(&item.file_name()).join(path), bytes))
            .collect(),
        false => vec![(item.file_name().into(), fs::read(item.path()).unwrap())],
    });
    files.collect()
}

/// An NPY file's header and data.
pub fn npy(studio: &Studio, name: &str) -> (String, Vec<u8>) {
    let bytes = fs::read(studio.path(name)).unwrap();
    let start = 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]]));
    assert!(bytes.starts_with(b"\x93NUMPY\x01\x00") && start % 64 == 0 && bytes[start - 1] == b'\n');
    (String::from_utf8(bytes[10..start].into()).unwrap(), bytes[start..].into())
}

#[test]
fn the_formats_and_layers_agree() {
    let studio = studio();
    run(
        &studio,
        0,
        &format!("{SYNTH} -o out --format npy --layers mask,depth,normals,basis,jacobians --contact-sheet"),
    );
    run(&studio, 0, &format!("{SYNTH} -o out --format png --samples 1"));
    run(&studio, 0, &format!("{SYNTH} -o out"));
    let (header, frames) = npy(&studio, "out/Ada.npy");
    assert!(header.contains("'|u1'") && header.contains("(5, 30, 40, 3, )"), "{header}");
    let pictures =
        (1..=5).flat_map(|frame| image::open(studio.path(format!("out/Ada/00000{frame}.png"))).unwrap().into_bytes());
    assert_eq!(frames, pictures.collect::<Vec<_>>());
    assert_eq!(Video::open(studio.path("out/%2E.%2FCy.mp4")).unwrap().map(Result::unwrap).count(), 5);
    assert_eq!(image::image_dimensions(studio.path("out/contact-sheet-1.png")).unwrap(), (5 * 160, 5 * 120));

    let mask = npy(&studio, "out/Ada.mask.npy").1;
    assert!(frames.chunks(3).zip(&mask).filter(|(pixel, mask)| (pixel[0] > 0) != (**mask == 1)).count() < 3);
    for (layer, values) in [("depth", 1), ("normals", 3), ("basis", 9), ("jacobians", 54)] {
        let data = npy(&studio, &format!("out/Ada.{layer}.npy")).1;
        let floats: Vec<f32> = bytemuck::pod_collect_to_vec(&data);
        let filled = floats.chunks(values).map(|pixel| u8::from(pixel.iter().any(|&value| value != 0.0)));
        assert_eq!(filled.collect::<Vec<_>>(), mask, "{layer}");
    }
    let yaw = column(&read(&studio, "out/poses-and-lights.csv"), "pose_Ry");
    assert!((yaw[4].to_degrees() - 20.0).abs() < 1e-3 && read(&studio, "out/camera.json").contains("\"fx\""));
}

#[test]
fn a_rerun_does_only_what_is_missing_or_out_of_date() {
    let studio = studio();
    let written = |more: &str| run(&studio, 0, &format!("{SYNTH} -o out --format png {more}")).1;
    assert!(written("").contains("wrote 5 outputs"));
    let first = tree(&studio.path("out"));
    assert!(written("").contains("wrote 0 outputs"));
    fs::remove_file(studio.path("out/Bo/000003.png")).unwrap();
    fs::remove_dir_all(studio.path("out/Ed")).unwrap();
    assert!(written("").contains("wrote 2 outputs"));
    assert_eq!(tree(&studio.path("out")), first);
    let gallery = Gallery::open(studio.path("people")).unwrap();
    gallery.update("Bo", |_| Ok::<_, ninelight::gallery::GalleryError>(person([0.9; 3]))).unwrap();
    assert!(written("").contains("wrote 1 output "));
    assert!(written("--shadows").contains("wrote 5 outputs"));
    assert!(written("--shadows --lamp -40,10").contains("wrote 5 outputs"));

    fs::write(studio.path("out/Ada/notes.txt"), "mine").unwrap();
    assert!(run(&studio, 1, &format!("{SYNTH} -o out --format png")).1.contains("did not write"));
    assert_eq!(read(&studio, "out/Ada/notes.txt"), "mine");
}

#[test]
fn a_killed_run_leaves_only_whole_outputs_and_is_completed() {
    let (studio, synth) = (studio(), "synth people --yaw 0:9 --frames 3000 --size 24x24 --format npy -o");
    let mut child = ninelight(&studio, &format!("{synth} killed")).spawn().unwrap();
    while !studio.path("killed/Ada.npy").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    run(&studio, 0, &format!("{synth} whole"));
    let whole = tree(&studio.path("whole"));
    let mut visible = tree(&studio.path("killed")).into_iter().filter(|(path, _)| !path.starts_with(".ninelight"));
    assert!(visible.all(|(path, bytes)| whole[&path] == bytes));
    assert!(!run(&studio, 0, &format!("{synth} killed")).1.contains("; 0 up to date"));
    assert!(tree(&studio.path("killed")) == whole);
}

#[cfg(unix)]
#[test]
fn shards_under_gnu_parallel_equal_the_single_run() {
    let studio = studio();
    for format in ["npy", "mp4"] {
        let synth = format!("{SYNTH} --format {format} --layers mask --contact-sheet -o");
        run(&studio, 0, &format!("{synth} single"));
        let mut parallel = Command::new("parallel");
        parallel.current_dir(studio.path("")).args(["--quote", "--jobs", "3", env!("CARGO_BIN_EXE_ninelight")]);
        parallel.args(format!("{synth} shards --shard {{}}/3 ::: 1 2 3").split(' '));
        let (_, messages) = ended_with(0, parallel.output().expect("the tests need GNU parallel"));
        assert!(!messages.contains("wrote 10"), "{messages}");
        assert!(tree(&studio.path("shards")) == tree(&studio.path("single")));
    }
}

#[test]
fn a_damaged_person_is_named_and_the_rest_are_done() {
    let studio = studio();
    fs::write(studio.path("people/Bo.face"), "rubbish").unwrap();
    assert!(run(&studio, 1, &format!("{SYNTH} -o out --format npy")).1.contains("Bo.face is damaged"));
    assert!(studio.path("out/Ed.npy").exists());
    assert_eq!(run(&studio, 1, "list people").0, "../Cy\nAda\nDi Ö\nEd\n");
}

#[test]
fn a_focal_length_that_misses_the_face_is_pointed_out() {
    let studio = studio();
    fs::write(
        studio.path("a.csv"),
        "frame,pose_Tx,pose_Ty,pose_Tz,pose_Rx,pose_Ry,pose_Rz\n1,0,0,600,0,0,0\n2,300,0,600,0,0,0\n",
    )
    .unwrap();
    let messages = |options: &str| {
        run(&studio, 0, &format!("synth people --motion a.csv --format npy --size 40x30 -o out {options}")).1
    };
    assert!(messages("--focal 600").contains("out of the picture in 1 of 2 frames"));
    assert!(!messages("--focal 30").contains("out of the picture"));
}

#[test]
fn wrong_usage_writes_nothing() {
    let studio = studio();
    for wrong in
        ["--shard 0/2", "--shard 3/2", "--size 0x9", "--size 9000x9000", "--lamp 30", "--samples 9", "--motion a.csv"]
    {
        run(&studio, 2, &format!("synth people --yaw 0 -o out {wrong}"));
    }
    assert!(run(&studio, 1, "synth people --motion absent.csv -o out").1.contains("absent.csv"));
    assert!(!studio.path("out").exists());
}

#[test]
fn a_lamp_survives_conversion_to_coefficients_and_back() {
    let studio = Studio::new();
    let convert =
        |light: &str| serde_json::from_str::<serde_json::Value>(&run(&studio, 0, &format!("light {light}")).0).unwrap();
    let coefficients = convert("--lamp -35,20,0.5 --ambient 0.1")["sh"].to_string();
    let back = convert(&format!("--sh {}", coefficients.trim_matches(['[', ']'])));
    let found = [&back["lamp"]["azimuth"], &back["lamp"]["elevation"], &back["lamp"]["rgb"][1], &back["ambient"][0]];
    for (found, expected) in found.iter().zip([-35.0, 20.0, 0.5, 0.1]) {
        assert!((found.as_f64().unwrap() - expected).abs() < 1e-3, "{back}");
    }
}
