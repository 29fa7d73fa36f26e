//! Reads the focal length of a phone's video. It lies in the video track's metadata, which FFmpeg passes over.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::video::boxes;

const KEY: &[u8] = b"com.apple.quicktime.camera.focal_length.35mm_equivalent";
/// Where phones put it, and where programs that copy their videos do.
const PLACES: [&[&[u8; 4]]; 3] = [&[b"moov", b"trak", b"meta"], &[b"moov", b"meta"], &[b"moov", b"udta", b"meta"]];

/// The 35 mm-equivalent focal length in millimetres. The file is left at its start.
pub fn equivalent_focal_length(mut file: &File) -> io::Result<Option<f64>> {
    let length = file.metadata()?.len();
    let tables: Vec<_> = PLACES.iter().flat_map(|place| boxes::find(&mut file, 0..length, place)).collect();
    let found = tables.into_iter().find_map(|table| look_up(file, table));
    file.rewind().map(|()| found)
}

/// `keys` lists the names after a version and a count. In `ilst`, a value's type is its name's number, from 1.
fn look_up(mut file: &File, table: Range<u64>) -> Option<f64> {
    let keys = boxes::find(&mut file, table.clone(), &[b"keys"]).pop()?;
    let keys = boxes::within(&mut file, keys.start + 8..keys.end);
    let index = keys.into_iter().position(|(_, name)| short_content(file, name).is_some_and(|name| name == KEY))?;
    let data = boxes::find(&mut file, table, &[b"ilst", &(index as u32 + 1).to_be_bytes(), b"data"]).pop()?;
    // A type and a locale come first.
    match &short_content(file, data)?[..] {
        [0, 0, 0, 1, _, _, _, _, text @ ..] => {
            str::from_utf8(text).ok()?.trim_end_matches(['m', ' ', '\0']).parse().ok()
        }
        [0, 0, 0, 21 | 22, _, _, _, _, integer @ ..] => {
            Some(integer.iter().fold(0.0, |high, &low| 256.0 * high + f64::from(low)))
        }
        [0, 0, 0, 23, _, _, _, _, float @ ..] => Some(f32::from_be_bytes(float.try_into().ok()?).into()),
        _ => None,
    }
}

fn short_content(mut file: &File, range: Range<u64>) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(range.start)).ok()?;
    file.take((range.end - range.start).min(256)).read_to_end(&mut bytes).ok().map(|_| bytes)
}
