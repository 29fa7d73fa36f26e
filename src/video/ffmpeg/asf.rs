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
    let mut start = Vec::new();
    file.take(4096).read_to_end(&mut start)?;
    file.rewind()?;
    let mut objects = start.strip_prefix(&HEADER).unwrap_or_default().windows(FLAGS_OFFSET + 1);
    let properties =
        objects.find(|bytes| bytes.starts_with(&FILE_PROPERTIES)).filter(|bytes| bytes[FLAGS_OFFSET] & 1 == 0);
    let stated =
        properties.and_then(|bytes| bytes[SIZE_OFFSET..].first_chunk()).map_or(0, |size| u64::from_le_bytes(*size));
    Ok(file.metadata()?.len() < stated)
}
