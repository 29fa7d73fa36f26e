//! Tells when a WMV file is cut short, which FFmpeg passes over in silence.

use std::fs::File;
use std::io::{self, Read, Seek};

/// The GUIDs that begin the file and its File Properties object.
const HEADER: [u8; 16] = 0x3026b275_8e66_cf11_a6d9_00aa0062ce6c_u128.to_be_bytes();
const FILE_PROPERTIES: [u8; 16] = 0xa1dcab8c_47a9_cf11_8ee4_00c00c205365_u128.to_be_bytes();
/// Where that object holds the file's size, and the flag of a broadcast, whose size is unknown.
const SIZE_OFFSET: usize = 40;
const FLAGS_OFFSET: usize = 88;

/// Whether this is an ASF file with fewer bytes than its header states. The file is left at its start.
pub fn is_cut_short(mut file: &File) -> io::Result<bool> {
    let (mut start, length) = (Vec::new(), file.metadata()?.len());
    file.take(4096).read_to_end(&mut start)?;
    file.rewind()?;
    Ok(stated_size(&start).is_some_and(|stated| length < stated))
}

/// The size in bytes that the `start` of an ASF file gives for the whole.
fn stated_size(start: &[u8]) -> Option<u64> {
    let mut objects = start.strip_prefix(&HEADER)?.windows(FLAGS_OFFSET + 1);
    let properties = objects.find(|bytes| bytes.starts_with(&FILE_PROPERTIES))?;
    let size = u64::from_le_bytes(*properties[SIZE_OFFSET..].first_chunk()?);
    (properties[FLAGS_OFFSET] & 1 == 0).then_some(size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_is_found_among_any_bytes_unless_it_is_cut_off_or_a_broadcast() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (size, place, flags) = (random.u64(..), random.usize(HEADER.len()..300), random.u8(..));
            let mut start: Vec<_> = (0..400).map(|_| random.u8(..)).collect();
            start[place..][..FILE_PROPERTIES.len()].copy_from_slice(&FILE_PROPERTIES);
            start[place + SIZE_OFFSET..][..8].copy_from_slice(&size.to_le_bytes());
            start[place + FLAGS_OFFSET] = flags;
            assert_eq!(stated_size(&start), None);

            start[..HEADER.len()].copy_from_slice(&HEADER);
            start.truncate(random.usize(..=400));
            let is_stated = start.len() > place + FLAGS_OFFSET && flags.is_multiple_of(2);
            assert_eq!(stated_size(&start), is_stated.then_some(size));
        }
    }
}
