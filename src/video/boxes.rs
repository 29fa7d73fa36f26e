//! Walks the boxes of QuickTime, MP4 and HEIF files, for the few entries that FFmpeg and libheif do not expose.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

/// The most boxes read at one level. Those that are sought come early, and a fragmented video has thousands.
const MAX_SIBLINGS: usize = 256;

/// A box's type, and where its content lies in the file.
pub(super) type IsoBox = ([u8; 4], Range<u64>);

/// The boxes that fill `range`, up to the first that is broken.
pub(super) fn within(file: &mut (impl Read + Seek), Range { mut start, end }: Range<u64>) -> Vec<IsoBox> {
    let next = || {
        let [a, b, c, d, kind @ ..] = read_at::<8>(file, start)?;
        let (header, length) = match u32::from_be_bytes([a, b, c, d]) {
            0 => (8, end.checked_sub(start)?),
            1 => (16, u64::from_be_bytes(read_at(file, start + 8)?)),
            length => (8, length.into()),
        };
        let content = start + header..start.checked_add(length).filter(|&stop| length >= header && stop <= end)?;
        start = content.end;
        Some((kind, content))
    };
    std::iter::from_fn(next).take(MAX_SIBLINGS).collect()
}

/// The contents of all boxes that `path` leads to from `range`.
pub(super) fn find(file: &mut (impl Read + Seek), range: Range<u64>, path: &[&[u8; 4]]) -> Vec<Range<u64>> {
    let Some((&first, rest)) = path.split_first() else { return vec![range] };
    let children = within(file, range);
    let inside = |(kind, mut content): IsoBox| {
        // ISO's `meta` begins with a zero version and flags, and QuickTime's does not.
        if kind == *b"meta" && read_at(file, content.start) == Some([0; 4]) {
            content.start += 4;
        }
        find(file, content, rest)
    };
    children.into_iter().filter(|(kind, _)| kind == first).flat_map(inside).collect()
}

fn read_at<const N: usize>(file: &mut (impl Read + Seek), position: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    file.seek(SeekFrom::Start(position)).and_then(|_| file.read_exact(&mut bytes)).ok().map(|()| bytes)
}
