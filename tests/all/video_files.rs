//! Every kind of video file gives the pictures of the clean clip, and every broken one an error.

use std::fs;
use std::path::{Path, PathBuf};

use image::{Rgb, RgbImage};
use ninelight::video::{Fault, Frame, Video, VideoError, VideoWriter};

use crate::clips::{Studio, cut_short};

const FRAMES: u32 = 8;
const CLEAN: &str = "-framerate 25 -i %d.png";
const H264: &str = "-c:v libx264 -preset veryfast -crf 10";

/// Smooth colours with no symmetry, and a bright patch that moves.
fn scene(index: u32) -> RgbImage {
    RgbImage::from_fn(96, 64, |x, y| {
        let distance = (x as f32 - 12.0 - 10.0 * index as f32).hypot(y as f32 - 20.0);
        let patch = 90.0 * (-(distance / 14.0).powi(2)).exp();
        Rgb([20.0 + x as f32 + patch, 20.0 + 1.5 * y as f32 + patch, 110.0 - x as f32 + patch].map(|v| v as u8))
    })
}

fn studio() -> Studio {
    let studio = Studio::new();
    (0..FRAMES).for_each(|index| scene(index).save(studio.path(format!("{index}.png"))).unwrap());
    studio
}

fn frames_of(path: &Path) -> Vec<Frame> {
    Video::open(path).unwrap().collect::<Result<_, _>>().unwrap()
}

fn mean_difference(frame: &Frame, expected: &RgbImage) -> f64 {
    let seen = frame.picture().to_rgb();
    assert_eq!(seen.dimensions(), expected.dimensions());
    seen.iter().zip(expected.iter()).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / seen.len() as f64
}

fn assert_shows_scene(path: &Path, tolerance: f64) {
    let frames = frames_of(path);
    assert_eq!(frames.len(), FRAMES as usize, "{path:?}");
    for (index, frame) in (0..).zip(&frames) {
        assert_eq!(frame.number, u64::from(index) + 1);
        assert!((frame.timestamp - f64::from(index) / 25.0).abs() < 1e-3, "{path:?}: {frame:?}");
        let difference = mean_difference(frame, &scene(index));
        assert!(difference < tolerance, "{path:?}: {frame:?} differs by {difference}");
    }
}

/// The frames before the error, and the error.
fn read_to_error(path: &Path) -> (usize, VideoError) {
    let mut results: Vec<_> = Video::open(path).map_or_else(|error| vec![Err(error)], Iterator::collect);
    let error = results.pop().unwrap().expect_err(&format!("{path:?} ends cleanly"));
    assert!(error.to_string().contains(path.to_str().unwrap()), "{error}");
    (results.len(), error)
}

#[test]
fn formats_ranges_and_matrices_give_the_same_pictures() {
    let studio = studio();
    for (name, options) in [
        ("b_frames.mp4", format!("{H264} -pix_fmt yuv420p -bf 3 -b_strategy 0")),
        ("late_start.ts", format!("{H264} -pix_fmt yuv420p -output_ts_offset 100")),
        ("full_range.mkv", format!("{H264} -pix_fmt yuvj420p")),
        ("full_range_flag.mkv", "-vf scale=out_range=pc -color_range pc -pix_fmt yuv444p -c:v ffv1".into()),
        ("bt709.mp4", format!("{H264} -vf scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt yuv420p")),
        ("ten_bit.mkv", "-pix_fmt yuv422p10le -c:v ffv1".into()),
        ("mjpeg.avi", "-c:v mjpeg -q:v 1 -pix_fmt yuvj422p".into()),
        ("raw.mjpeg", "-q:v 1".into()),
        ("animated.apng", String::new()),
        ("rgb.mov", "-c:v png".into()),
        ("anamorphic.mp4", format!("{H264} -vf scale=48:64,setsar=2 -pix_fmt yuv420p")),
        ("anamorphic_container.mkv", "-vf scale=192:64 -aspect 3:2 -pix_fmt yuv420p -c:v ffv1".into()),
    ] {
        assert_shows_scene(&studio.ffmpeg(&format!("{CLEAN} {options}"), name), 2.5);
    }
    let gif = format!("{CLEAN} -vf split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none");
    assert_shows_scene(&studio.ffmpeg(&gif, "animated.gif"), 4.0);
}

#[test]
fn a_variable_rate_keeps_every_frame_at_its_own_time() {
    let options = "-vf setpts=N*N/25/TB -fps_mode passthrough -frames:v 5";
    let frames = frames_of(&studio().ffmpeg(&format!("{CLEAN} {H264} {options}"), "variable.mkv"));
    let times: Vec<_> = frames.iter().map(|frame| (frame.timestamp * 25.0).round()).collect();
    assert_eq!(times, [0.0, 1.0, 4.0, 9.0, 16.0]);
}

#[test]
fn frames_of_4k_come_whole() {
    let corner = "color=black:3840x2160,drawbox=3800:2120:40:40:white:fill";
    let frames =
        frames_of(&Studio::new().ffmpeg(&format!("-f lavfi -i {corner} -frames:v 2 -preset ultrafast"), "4k.mp4"));
    let picture = frames[1].picture();
    assert_eq!((frames.len(), picture.size().into()), (2, (3840, 2160)));
    assert!(picture.colour(3839, 2159)[1] > 245.0 && picture.colour(3790, 2110)[1] < 10.0);
}

#[test]
fn grey_video_of_odd_size_keeps_its_levels() {
    let path = Studio::new();
    let frames =
        frames_of(&path.ffmpeg("-f lavfi -i nullsrc=s=33x17:d=0.04,format=gray,geq=lum=30 -c:v ffv1", "g.mkv"));
    assert_eq!(mean_difference(&frames[0], &RgbImage::from_pixel(33, 17, Rgb([30; 3]))), 0.0);
}

#[test]
fn hdr_is_brought_to_standard_range() {
    let studio = studio();
    let to_pq = "zscale=tin=iec61966-2-1:pin=bt709:t=smpte2084:p=bt2020:m=bt2020nc:r=tv:npl=203,format=yuv420p10le";
    let tags = "-color_primaries bt2020 -colorspace bt2020nc -c:v ffv1 -color_trc";
    assert_shows_scene(&studio.ffmpeg(&format!("{CLEAN} -vf format=gbrp,{to_pq} {tags} smpte2084"), "pq.mkv"), 3.0);

    // An 18% grey card is 38% of the HLG signal, code 397, and 118 in sRGB.
    let card = "-f lavfi -i nullsrc=s=32x32:d=0.04,format=yuv420p10le,geq=lum=397:cb=512:cr=512";
    let frames = frames_of(&studio.ffmpeg(&format!("{card} {tags} arib-std-b67"), "hlg.mkv"));
    assert!(mean_difference(&frames[0], &RgbImage::from_pixel(32, 32, Rgb([118; 3]))) <= 1.0);
}

#[test]
fn rotation_and_mirror_flags_are_obeyed() {
    let studio = studio();
    for (stored, [a, b, c, d]) in [
        ("transpose=cclock", [0, 1, -1, 0]),
        ("transpose=clock", [0, -1, 1, 0]),
        ("hflip,vflip", [-1, 0, 0, -1]),
        ("hflip", [-1, 0, 0, 1]),
        ("transpose=cclock_flip", [0, 1, 1, 0]),
    ] {
        let path = studio.ffmpeg(&format!("{CLEAN} -vf {stored} {H264} -pix_fmt yuv420p"), &format!("{stored}.mp4"));
        // The options that set the matrix differ between versions of ffmpeg, so it is written into the track header.
        let mut bytes = fs::read(&path).unwrap();
        let matrix = bytes.windows(4).rposition(|name| name == b"tkhd").unwrap() + 44;
        let entries: Vec<u8> = [a, b, 0, c, d].into_iter().flat_map(|entry: i32| (entry << 16).to_be_bytes()).collect();
        bytes[matrix..matrix + 20].copy_from_slice(&entries);
        fs::write(&path, bytes).unwrap();
        assert_shows_scene(&path, 2.5);
    }
}

#[test]
fn interlaced_video_shows_its_first_field() {
    let studio = studio();
    for scan in ["tff", "bff"] {
        let options = format!("-vf interlace=scan={scan}:lowpass=0 -flags +ildct+ilme -pix_fmt yuv420p {H264}");
        let frames = frames_of(&studio.ffmpeg(&format!("{CLEAN} {options}"), &format!("{scan}.mp4")));
        assert_eq!(frames.len(), 4);
        assert!(mean_difference(&frames[1], &scene(2)) < 2.0, "{scan}");
    }
}

#[test]
fn a_change_of_size_keeps_the_first_size_and_the_proportions() {
    let studio = studio();
    let parts = ["96:64", "192:128", "64:64,setsar=1"].map(|size| {
        let name = format!("{}.h264", &size[..2]);
        fs::read(studio.ffmpeg(&format!("{CLEAN} -vf scale={size} {H264} -pix_fmt yuv420p"), &name)).unwrap()
    });
    fs::write(studio.path("all.h264"), parts.concat()).unwrap();
    let frames = frames_of(&studio.path("all.h264"));
    assert_eq!(frames.len(), 24);
    assert!(frames.is_sorted_by(|a, b| a.timestamp < b.timestamp));
    assert!(mean_difference(&frames[11], &scene(3)) < 2.5);
    let boxed = frames[20].picture();
    assert_eq!((boxed.size().into(), boxed.colour(8, 32)), ((96, 64), [0.0; 3]));
    assert!(boxed.colour(24, 32)[2] > 80.0);
}

#[test]
fn sound_and_cover_art_are_passed_over() {
    let studio = studio();
    let inputs = format!("-f lavfi -i sine=d=2 -i 3.png {CLEAN}");
    let cover = "-map 0 -map 1 -c:v:0 png -disposition:v:0 attached_pic";
    assert_shows_scene(&studio.ffmpeg(&format!("{inputs} {cover} -map 2 -c:v:1 libx264 -crf 10"), "cover.mp4"), 2.5);
    let (_, error) = read_to_error(&studio.ffmpeg(&format!("{inputs} {cover}"), "song.mp4"));
    assert!(matches!(error.fault, Fault::NoVideoStream), "{error}");
}

#[cfg(target_os = "linux")]
#[test]
fn any_file_name_works() {
    use std::os::unix::ffi::OsStrExt;
    let studio = studio();
    let clean = studio.ffmpeg(&format!("{CLEAN} {H264}"), "clean.mp4");
    for name in [b"a b:c %d.mp4".as_slice(), "顔.mp4".as_bytes(), b"\xff\xfe.\xfd"] {
        let path = studio.path(std::ffi::OsStr::from_bytes(name));
        fs::copy(&clean, &path).unwrap();
        assert_shows_scene(&path, 2.5);
    }
}

#[test]
fn unreadable_files_name_their_fault() {
    let studio = Studio::new();
    let fault = |name: &str, content: &str| {
        fs::write(studio.path(name), content).unwrap();
        read_to_error(&studio.path(name)).1.fault
    };
    assert!(matches!(fault("empty.mp4", ""), Fault::Empty));
    assert!(matches!(fault("text.mp4", "not a video"), Fault::Unreadable(_)));
    assert!(matches!(fault("text.txt", &"prose\n".repeat(500)), Fault::NoVideoStream | Fault::Unreadable(_)));
    assert!(matches!(read_to_error(&studio.path("missing.mp4")).1.fault, Fault::Io(_)));
}

#[test]
fn damaged_files_give_their_frames_and_then_an_error() {
    let studio = Studio::new();
    for (name, options) in [
        ("clip.mp4", "-c:v libx264 -preset veryfast -g 10 -movflags faststart"),
        ("clip.mkv", "-c:v libx264 -preset veryfast -g 10"),
        ("clip.avi", "-c:v mpeg4"),
    ] {
        let whole = studio.ffmpeg(&format!("-f lavfi -i testsrc2=s=160x120:d=4 {options}"), name);
        assert_eq!(frames_of(&whole).len(), 100);
        for share in [0.5, 0.9] {
            let (frames, error) = read_to_error(&cut_short(&whole, share));
            assert!((30..100).contains(&frames) && matches!(error.fault, Fault::Damaged { .. }), "{frames}: {error}");
        }
        let mut bytes = fs::read(&whole).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle..middle + 4000].fill(0);
        fs::write(&whole, bytes).unwrap();
        let (frames, error) = read_to_error(&whole);
        assert!(frames > 70 && matches!(error.fault, Fault::Damaged { .. }), "{frames}: {error}");
    }
}

#[test]
fn cuts_that_ffmpeg_passes_over_are_reported() {
    let studio = Studio::new();
    for name in ["clip.wmv", "clip.y4m"] {
        let whole = studio.ffmpeg("-f lavfi -i testsrc2=s=160x120:d=2", name);
        assert_eq!(frames_of(&whole).len(), 50);
        assert!(matches!(read_to_error(&cut_short(&whole, 0.61)).1.fault, Fault::Damaged { .. }), "{name}");
    }
}

#[test]
fn whole_files_that_state_a_greater_length_are_not_damaged() {
    let studio = studio();
    fs::write(studio.path("chapters"), ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND=20\ntitle=long\n").unwrap();
    for (name, options) in
        [("chapters.mp4", "-i chapters"), ("long_sound.mkv", "-f lavfi -i sine=d=3"), ("piped.avi", "-seekable 0")]
    {
        assert_eq!(frames_of(&studio.ffmpeg(&format!("{CLEAN} {options}"), name)).len(), FRAMES as usize, "{name}");
    }
}

#[test]
fn written_video_keeps_colours_and_uneven_times_and_appears_at_the_end() {
    let studio = Studio::new();
    let (path, times) = (studio.path("out: 1.mp4"), [0.0, 0.04, 0.05, 0.3, 0.34]);
    let mut writer = VideoWriter::create(&path, 25.0).unwrap();
    for (index, time) in (0..).zip(times) {
        writer.write(image::imageops::crop_imm(&scene(index), 0, 0, 95, 63).to_image(), time).unwrap();
    }
    assert!(!path.exists());
    writer.finish().unwrap();
    let frames = frames_of(&path);
    assert_eq!(frames.len(), times.len());
    for ((index, frame), time) in (0..).zip(&frames).zip(times) {
        assert!((frame.timestamp - time).abs() < 1e-4 && mean_difference(frame, &scene(index)) < 3.0, "{frame:?}");
    }
}

#[test]
fn a_failed_writer_leaves_the_earlier_file_and_nothing_else() {
    let studio = Studio::new();
    let path = studio.path("out.mp4");
    fs::write(&path, "earlier").unwrap();
    let mut writer = VideoWriter::create(&path, 25.0).unwrap();
    writer.write(scene(0), 0.0).unwrap();
    writer.write(RgbImage::new(4, 4), 0.04).unwrap();
    assert!(writer.finish().is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
    assert_eq!(fs::read_dir(studio.path("")).unwrap().count(), 1);
}

#[test]
#[ignore = "needs the clips in ../shared/data"]
fn every_clip_has_as_many_frames_as_its_truth_has_rows() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let files =
        ["rendered/track", "real/track", "real/wild"].into_iter().flat_map(|set| fs::read_dir(data.join(set)).unwrap());
    let clips: Vec<PathBuf> =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() != "csv").collect();
    assert!(!clips.is_empty());
    for clip in clips {
        let rows = fs::read_to_string(clip.with_extension("csv")).unwrap().lines().count() - 1;
        assert_eq!(Video::open(&clip).unwrap().map(Result::unwrap).count(), rows, "{clip:?}");
    }
}
