//! Tells a folder of separate photographs from the frames of a video.

use std::path::{Path, PathBuf};

use image::GrayImage;

use super::images::Stills;
use super::still::read_upright;

/// The pairs of neighbouring files that are compared, and the side of the thumbnails that stand for them.
const PAIRS: usize = 6;
const SIDE: u32 = 48;
/// From one frame to the next, most of what changes moves by under a thumbnail's pixel. A pixel has changed if it lies
/// this many codes outside the range of its neighbourhood in the other picture, and a picture if this share has.
const CHANGED: u8 = 10;
const CHANGED_SHARE: f64 = 0.01;

/// The pictures of a folder that has any, in natural order.
pub(crate) fn photographs_in(path: &Path) -> Option<Vec<PathBuf>> {
    Stills::in_folder(path).ok().map(|Stills(files)| files)
}

/// The same, unless most of them follow from the one before as frames do.
pub(crate) fn separate_photographs(path: &Path) -> Option<Vec<PathBuf>> {
    let files = photographs_in(path)?;
    let follows = |pair: &[PathBuf]| {
        let [before, after] = [&pair[0], &pair[1]].map(|file| read_upright(file).ok());
        let (before, after) = before.zip(after).filter(|(a, b)| (a.width(), a.height()) == (b.width(), b.height()))?;
        let [before, after] = [before, after].map(|image| image.thumbnail_exact(SIDE, SIDE).into_luma8());
        (changed_share(&before, &after).max(changed_share(&after, &before)) < CHANGED_SHARE).then_some(())
    };
    let pairs: Vec<_> = files.windows(2).step_by(files.len().div_ceil(PAIRS)).map(follows).collect();
    (2 * pairs.iter().flatten().count() <= pairs.len()).then_some(files)
}

fn changed_share(before: &GrayImage, after: &GrayImage) -> f64 {
    let has_changed = |&(x, y, now): &(u32, u32, &image::Luma<u8>)| {
        let around = |at: u32| at.saturating_sub(1)..(at + 2).min(SIDE);
        let near = around(y).flat_map(|y| around(x).map(move |x| before.get_pixel(x, y)[0]));
        let (low, high) = near.fold((u8::MAX, 0), |(low, high), code| (low.min(code), high.max(code)));
        !(low.saturating_sub(CHANGED)..=high.saturating_add(CHANGED)).contains(&now[0])
    };
    after.enumerate_pixels().filter(has_changed).count() as f64 / f64::from(SIDE * SIDE)
}
