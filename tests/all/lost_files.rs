//! No command destroys a user's file, and whatever ends a run leaves its results so far.

use std::fs;

use ninelight::gallery::Gallery;

use crate::clips::Studio;
use crate::command_line::{FRAMES, TRACK, column, frame_count, read, run};
use crate::synth_command::tree;

const SYNTH: &str = "synth people --yaw -20:20 --frames 5 --size 40x30";

/// The clips of the command line's tests, and a gallery with Ada.
fn studio() -> Studio {
    let studio = crate::command_line::studio();
    Gallery::create(studio.path("people")).unwrap().insert("Ada", &crate::gallery::person([0.5; 3])).unwrap();
    studio
}

/// The command ends with this status and complaint, and changes no file.
fn assert_refused(studio: &Studio, status: i32, arguments: &str, complaint: &str) {
    let before = tree(&studio.path(""));
    let (_, message) = run(studio, status, arguments);
    assert!(message.contains(complaint), "{arguments}: {message}");
    assert!(tree(&studio.path("")) == before, "{arguments} changed a file");
}

#[test]
fn a_name_that_promises_another_format_is_refused() {
    let studio = studio();
    fs::write(studio.path("list.csv"), "role,name,path\ngallery,Ada,frames/0.png\nprobe,Ada,frames/1.png\n").unwrap();
    let rows = ["a.mp4", "people/Ada.face", "x.GLB", "x.npy", "x.parquet", "x.tsv", "x.csv --format jsonl"];
    let others =
        ["bench -o r.xlsx", "bench --plot r.png", "evaluate list.csv --plot c.png", "evaluate list.csv --cmc c.json"];
    for arguments in rows.map(|name| format!("{TRACK} clip.mkv -o {name}")).into_iter().chain(others.map(String::from))
    {
        assert_refused(&studio, 2, &arguments, "promises another format");
    }
    fs::write(studio.path("tmp.k3J9aQ"), "").unwrap();
    for name in ["rows.TXT", "rows.7", "tmp.k3J9aQ"] {
        run(&studio, 0, &format!("{TRACK} clip.mkv -o {name}"));
        assert_eq!(column(&read(&studio, name), "frame").len(), FRAMES);
    }
}

#[test]
fn a_file_that_is_no_earlier_output_is_not_replaced() {
    let studio = studio();
    fs::create_dir(studio.path("mine")).unwrap();
    let footage = studio.ffmpeg("-i clip.mkv -preset veryfast -crf 18 -bf 0", "mine/clip.mp4");
    for name in ["overlay.mp4", "footage", "footage.json"] {
        fs::copy(&footage, studio.path("mine").join(name)).unwrap();
    }
    fs::write(studio.path("mine/clip.csv"), "frame,face_id,timestamp,confidence,success,pose_Tx\n").unwrap();
    for name in ["mine/clip.svg", "mine/1-0.svg", "plot.svg"] {
        fs::write(studio.path(name), "<svg xmlns=\"http://www.w3.org/2000/svg\"/>").unwrap();
    }
    let options = ["--overlay mine/clip.mp4", "--overlay mine", "-o mine/footage", "-o mine", "--plot mine"];
    let others =
        ["demo -o mine", "demo -o .", "bench -o mine/footage.json", "identify people frames/0.png --explain mine"];
    for arguments in
        options.map(|option| format!("{TRACK} clip.mkv {option}")).into_iter().chain(others.map(String::from))
    {
        assert_refused(&studio, 2, &arguments, "is not an earlier output");
    }
    fs::write(studio.path("scan.obj"), "mtllib scan.mtl\nv 0 0 0\n").unwrap();
    fs::write(studio.path("scan.mtl"), "newmtl skin\nmap_Kd scan.png\n").unwrap();
    fs::copy(studio.path("frames/0.png"), studio.path("scan.png")).unwrap();
    assert_refused(&studio, 1, "export people Ada -o scan.obj", "not from an export");
}

#[test]
fn a_command_replaces_its_own_earlier_output() {
    let studio = studio();
    run(&studio, 0, &format!("{SYNTH} -o out"));
    assert_refused(&studio, 2, &format!("{TRACK} clip.mkv --overlay out/Ada.mp4"), "is not an earlier output");
    for _ in 0..2 {
        run(&studio, 0, &format!("{TRACK} clip.mkv -o out --overlay out --plot out"));
        run(&studio, 0, &format!("{TRACK} clip.mkv -o out --format jsonl"));
        run(&studio, 0, "export people Ada -o out/ada.obj");
        run(&studio, 0, "bench --workload raster --size 96x96 --seconds 0 --adapter 0 -o b.json --plot b.svg");
    }
    assert_eq!(frame_count(&studio.path("out/clip.mp4")), FRAMES);
    assert!(tree(&studio.path("out")).keys().all(|name| !name.to_string_lossy().contains("partial")));
}

#[test]
fn a_typed_name_replaces_no_text_of_the_user() {
    let studio = studio();
    fs::write(studio.path("camera.json"), "{\"fx\": 600}").unwrap();
    fs::write(studio.path("labels.csv"), "frame,label\n").unwrap();
    fs::write(studio.path("list.csv"), "role,name,path\ngallery,Ada,frames/0.png\nprobe,Ada,frames/1.png\n").unwrap();
    let rows = ["camera.json", "labels.csv"].map(|name| format!("{TRACK} clip.mkv -o {name}"));
    for arguments in [&rows[0], &rows[1], "bench -o camera.json", "evaluate list.csv --cmc labels.csv"] {
        assert_refused(&studio, 2, arguments, "is not an earlier output");
    }
    // Earlier curves pass the check, and the run gets as far as the missing networks.
    fs::write(studio.path("cmc.csv"), "method,part,rank,rate\n").unwrap();
    assert_refused(&studio, 1, "evaluate list.csv --cmc cmc.csv --networks frames", ".tflite");
}

#[test]
fn synth_keeps_a_frame_or_an_array_whose_data_was_changed() {
    let studio = studio();
    let [png, npy] = ["png", "npy"].map(|format| format!("{SYNTH} --format {format} -o {format}"));
    run(&studio, 0, &png);
    let (frame, array) = (studio.path("png/Ada/000001.png"), studio.path("npy/Ada.npy"));
    let whole = fs::read(&frame).unwrap();
    fs::write(&frame, &whole[..50]).unwrap();
    run(&studio, 0, &png);
    assert!(fs::read(&frame).unwrap() == whole);
    image::RgbImage::new(40, 30).save(&frame).unwrap();
    assert_refused(&studio, 1, &format!("{png} --shadows"), "did not write");

    run(&studio, 0, &npy);
    let mut edited = fs::read(&array).unwrap();
    edited[5000] ^= 1;
    fs::write(&array, edited).unwrap();
    assert_refused(&studio, 1, &format!("{npy} --shadows"), "did not write");
}

#[test]
fn synth_replaces_only_what_it_wrote() {
    let studio = studio();
    let footage = fs::read(studio.ffmpeg("-i clip.mkv -frames:v 1 -s 16x16", "tiny.mp4")).unwrap();
    let photograph = fs::read(studio.ffmpeg("-i clip.mkv -frames:v 1 -s 8x8", "tiny.png")).unwrap();
    for (index, (name, content, options)) in [
        ("Ada.mp4", &footage[..], ""),
        ("Ada.mask.npy", b"mine", "--format npy --layers mask"),
        ("Ada/000001.png", &photograph, "--format png"),
        ("camera.json", b"{\"fx\": 600}", "--format npy"),
        ("poses-and-lights.csv", b"frame,pose_Tx\n", "--format npy"),
        ("contact-sheet-1.png", &photograph, "--format npy --contact-sheet"),
    ]
    .into_iter()
    .enumerate()
    {
        // First in a folder that synth has never seen, then in place of an earlier output.
        let (path, synth) = (studio.path(format!("{index}/{name}")), format!("{SYNTH} {options} -o {index}"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        assert_refused(&studio, 1, &synth, "did not write");
        fs::remove_file(&path).unwrap();
        run(&studio, 0, &synth);
        run(&studio, 0, &format!("{synth} --focal 50"));
        fs::write(&path, content).unwrap();
        assert_refused(&studio, 1, &synth, "did not write");
    }
}

#[test]
fn synth_redoes_an_output_that_is_cut_short_and_knows_the_stamps_of_the_first_release() {
    let (studio, synth) = (studio(), format!("{SYNTH} -o out"));
    let (video, stamp) = (studio.path("out/Ada.mp4"), studio.path("out/.ninelight/Ada.mp4.stamp"));
    run(&studio, 0, &synth);
    let whole = fs::read(&video).unwrap();
    fs::write(&video, &whole[..100]).unwrap();
    run(&studio, 0, &synth);
    assert!(fs::read(&video).unwrap() == whole);

    let digest = String::from_utf8_lossy(&fs::read(&stamp).unwrap()).split(' ').next().unwrap().to_owned();
    fs::write(&stamp, format!("{digest} {}\n", whole.len())).unwrap();
    assert!(run(&studio, 0, &synth).1.contains("1 up to date"));
    assert!(run(&studio, 0, &format!("{synth} --shadows")).1.contains("wrote 1 output"));
}

#[test]
fn a_partial_name_is_no_other_output_of_the_batch() {
    let studio = studio();
    studio.ffmpeg("-stream_loop 9 -i clip.mkv -c copy", "a.mkv");
    fs::copy(studio.path("clip.mkv"), studio.path("a.partial.mkv")).unwrap();
    run(&studio, 0, &format!("{TRACK} a.mkv a.partial.mkv -o out -j 2"));
    let rows = |name| column(&read(&studio, name), "frame").len();
    assert_eq!(["out/a.csv", "out/a.partial.csv"].map(rows), [10 * FRAMES, FRAMES]);
}

#[test]
fn a_gallery_that_cannot_be_written_is_refused_before_the_work() {
    // The networks are missing, so any work would fail with another message.
    assert_refused(&studio(), 1, "enroll clip.mkv/people Ada frames", "cannot write in clip.mkv/people");
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::*;
    use crate::command_line::{EARLIER_ROWS, ended_with, ninelight};

    fn wait_until(holds: impl Fn() -> bool) {
        let mut waits = (0..12_000).map(|_| std::thread::sleep(std::time::Duration::from_millis(5)));
        assert!(waits.any(|()| holds()), "the program did not get that far within a minute");
    }

    fn lines(studio: &Studio, name: &str) -> usize {
        fs::read_to_string(studio.path(name)).unwrap_or_default().lines().count()
    }

    #[test]
    fn the_failure_of_one_output_takes_no_other() {
        let studio = studio();
        studio.ffmpeg("-stream_loop 2 -i clip.mkv -c copy", "long.mkv");
        for (index, full) in ["-o", "--overlay", "--plot"].into_iter().enumerate() {
            let files = [("-o", "csv"), ("--overlay", "mp4"), ("--plot", "svg")].map(|(option, extension)| {
                if option == full { format!("{option} /dev/full") } else { format!("{option} {index}.{extension}") }
            });
            let (_, message) = run(&studio, 1, &format!("{TRACK} long.mkv {}", files.join(" ")));
            assert!(message.contains("/dev/full") && message.contains("No space left"), "{full}: {message}");
            assert!(full == "-o" || lines(&studio, &format!("{index}.csv")) == 1 + 3 * FRAMES);
            assert!(full == "--overlay" || frame_count(&studio.path(format!("{index}.mp4"))) == 3 * FRAMES);
            assert!(full == "--plot" || read(&studio, &format!("{index}.svg")).ends_with("</svg>\n"));
        }
        run(&studio, 1, "bench --workload raster --size 96x96 --seconds 0 --adapter 0 -o /dev/full --plot b.svg");
        assert!(read(&studio, "b.svg").ends_with("</svg>\n"));
    }

    #[test]
    fn a_disk_that_fills_keeps_whole_rows_and_an_overlay_that_plays() {
        let studio = studio();
        studio.ffmpeg("-stream_loop 99 -i clip.mkv -c copy", "long.mkv");
        fs::write(studio.path("out.csv"), EARLIER_ROWS).unwrap();
        let mut command = Command::new("prlimit");
        command.current_dir(studio.path("")).args(["--fsize=50000", env!("CARGO_BIN_EXE_ninelight")]);
        command.args(format!("{TRACK} long.mkv -o out.csv --overlay out.mp4").split(' '));
        let (_, message) = ended_with(1, command.env("MESA_SHADER_CACHE_DISABLE", "true").output().unwrap());
        assert!(message.contains("out.partial.csv") && message.contains("2 outputs"), "{message}");
        let rows = read(&studio, "out.partial.csv");
        assert!(rows.len() > 49_500 && rows.ends_with('\n') && rows.lines().all(|row| row.split(',').count() >= 28));
        assert!(frame_count(&studio.path("out.mp4")) > 5);
        assert_eq!(read(&studio, "out.csv"), EARLIER_ROWS);
    }

    #[test]
    fn a_file_that_appears_during_the_run_is_kept_and_so_is_the_result() {
        let studio = studio();
        let stream = fs::read(studio.ffmpeg("-stream_loop 2 -i clip.mkv", "clip.y4m")).unwrap();
        let mut command = ninelight(&studio, &format!("{TRACK} - -o out.csv --overlay out.mp4 --plot out.svg"));
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(&stream).unwrap();
        wait_until(|| lines(&studio, "out.partial.csv") > 1);
        let extensions = ["csv", "mp4", "svg"];
        extensions.iter().for_each(|extension| fs::write(studio.path(format!("out.{extension}")), "mine").unwrap());
        let (_, message) = ended_with(1, child.wait_with_output().unwrap());
        for extension in extensions {
            assert_eq!(read(&studio, &format!("out.{extension}")), "mine");
            assert!(message.contains(&format!("out.partial.{extension}")), "{message}");
        }
        assert_eq!(lines(&studio, "out.partial.csv"), 1 + 3 * FRAMES);
        assert_eq!(frame_count(&studio.path("out.partial.mp4")), 3 * FRAMES);
    }

    #[test]
    fn a_kill_leaves_the_rows_and_the_overlay_under_their_partial_names() {
        let studio = studio();
        let stream = fs::read(studio.ffmpeg("-stream_loop 2 -i clip.mkv", "clip.y4m")).unwrap();
        let mut command = ninelight(&studio, &format!("{TRACK} - -o out.csv --overlay out.mp4 --plot out.svg"));
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(&stream).unwrap();
        let playable = || ninelight::video::Video::open(studio.path("out.partial.mp4")).map_or(0, Iterator::count);
        wait_until(|| lines(&studio, "out.partial.csv") > 3 * FRAMES && playable() >= 3 * FRAMES - 7);
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(column(&read(&studio, "out.partial.csv"), "success").len(), 3 * FRAMES);
        assert!(frame_count(&studio.path("out.partial.mp4")) >= 3 * FRAMES - 7);
        assert!(tree(&studio.path("")).keys().all(|name| !name.to_string_lossy().starts_with('.')));
    }

    #[test]
    fn a_signal_in_the_first_pass_of_refine_gives_all_outputs_up_to_that_frame() {
        let studio = studio();
        studio.ffmpeg("-stream_loop 9999 -i clip.mkv -c copy", "long.mkv");
        let arguments = format!("{TRACK} long.mkv --refine -o out.csv --overlay out.mp4 --plot out.svg");
        let child = ninelight(&studio, &arguments).spawn().unwrap();
        wait_until(|| studio.path("out.partial.mp4").exists());
        assert!(Command::new("kill").args(["-TERM", &child.id().to_string()]).status().unwrap().success());
        assert!(ended_with(0, child.wait_with_output().unwrap()).1.contains("interrupted: tracked"));
        let frames = column(&read(&studio, "out.csv"), "success").len();
        assert!((1..10_000 * FRAMES).contains(&frames) && frame_count(&studio.path("out.mp4")) == frames);
        assert!(read(&studio, "out.svg").ends_with("</svg>\n"));
    }

    #[test]
    fn rows_to_a_file_that_the_shell_opened_are_appended() {
        let studio = studio();
        fs::write(studio.path("all.csv"), "earlier\n").unwrap();
        let all = fs::File::options().append(true).open(studio.path("all.csv")).unwrap();
        ended_with(0, ninelight(&studio, &format!("{TRACK} clip.mkv -o /dev/stdout")).stdout(all).output().unwrap());
        assert!(read(&studio, "all.csv").starts_with("earlier\nframe,"));
    }

    #[test]
    fn a_device_that_its_driver_loses_is_an_error_and_no_panic() {
        let studio = studio();
        let mut command = ninelight(&studio, "synth people --yaw 0:9 --size 4000x4000 --samples 4 --format npy -o out");
        // Mesa's Vulkan drivers report the device as lost when a wait takes over this many milliseconds.
        command.args(["--adapter", "vulkan"]).env("MESA_VK_MAX_TIMEOUT", "1");
        let (_, message) = ended_with(1, command.output().unwrap());
        assert!(message.contains("device lost") && !message.contains("panicked"), "{message}");
    }
}
