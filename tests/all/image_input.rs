//! Images and image folders, which need no FFmpeg.

use std::fs;

use image::{GrayImage, ImageEncoder, ImageFormat, Luma};
use ninelight::video::{Fault, Video};
use tempfile::TempDir;

fn flat(width: u32, height: u32, level: u8) -> GrayImage {
    GrayImage::from_pixel(width, height, Luma([level]))
}

#[test]
fn a_folder_is_read_in_natural_order_by_content_past_stray_files() {
    let folder = TempDir::new().unwrap();
    for (name, level) in [("f10.png", 30), ("f2.jpg", 20), ("f1", 10), (".thumbnail.png", 99)] {
        flat(8, 6, level).save_with_format(folder.path().join(name), ImageFormat::Png).unwrap();
    }
    fs::write(folder.path().join("f3.txt"), "notes").unwrap();
    fs::create_dir(folder.path().join("f4.png")).unwrap();
    let video = Video::open(&folder).unwrap();
    assert_eq!(video.frame_count(), Some(3));
    let seen: Vec<_> =
        video.map(Result::unwrap).map(|f| (f.number, f.timestamp, f.picture().colour(0, 0)[0])).collect();
    assert_eq!(seen, [(1, 0.0, 10.0), (2, 1.0 / 30.0, 20.0), (3, 2.0 / 30.0, 30.0)]);
}

#[test]
fn a_broken_image_leaves_a_gap_and_an_error_and_other_sizes_are_letterboxed() {
    let folder = TempDir::new().unwrap();
    flat(16, 8, 50).save(folder.path().join("1.png")).unwrap();
    fs::write(folder.path().join("2.png"), "").unwrap();
    flat(4, 4, 200).save(folder.path().join("3.png")).unwrap();
    let mut video = Video::open(&folder).unwrap();
    let third = video.nth(1).unwrap().unwrap();
    assert_eq!((third.number, third.picture().size().into()), (3, (16, 8)));
    assert_eq!([1, 8].map(|x| third.picture().colour(x, 4)[0]), [0.0, 200.0]);
    let error = video.next().unwrap().unwrap_err();
    assert!(matches!(error.fault, Fault::Damaged { frame: 2, .. }) && error.to_string().contains("2.png"), "{error}");
    assert!(video.next().is_none());
}

#[test]
fn a_photograph_is_turned_as_its_exif_says() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let bright_left = GrayImage::from_fn(32, 16, |x, _| Luma([if x < 16 { 250 } else { 0 }]));
    let mut encoder = image::codecs::jpeg::JpegEncoder::new(file.as_file());
    // One entry: orientation 6, a quarter turn clockwise.
    encoder.set_exif_metadata(b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0".into()).unwrap();
    encoder.encode_image(&bright_left).unwrap();
    let frame = Video::open(&file).unwrap().next().unwrap().unwrap();
    assert_eq!(frame.picture().size(), (16, 32).into());
    assert!(frame.picture().colour(8, 4)[0] > 200.0 && frame.picture().colour(8, 28)[0] < 50.0);
}

#[test]
fn an_empty_folder_and_an_oversized_image_are_refused() {
    let folder = TempDir::new().unwrap();
    assert!(matches!(Video::open(&folder).unwrap_err().fault, Fault::NoImages));
    let path = folder.path().join("wide.png");
    flat(20_000, 1, 0).save(&path).unwrap();
    assert!(matches!(Video::open(path).unwrap().next().unwrap().unwrap_err().fault, Fault::Size(20_000, 1)));
}
