//! Names as file names that are safe on every system.

use unicode_normalization::UnicodeNormalization;

use super::GalleryError;

/// The most bytes in a name once it is escaped. It leaves room for any suffix within the usual 255.
pub(super) const LONGEST: usize = 200;

/// The one spelling of a name whose accents may be typed as composed or as combining characters.
pub(crate) fn composed(name: &str) -> String {
    name.nfc().collect()
}

/// The name with `%XX` for each character that a file system or a shell would take for something else.
pub(super) fn file_stem(name: &str) -> String {
    let escape = |(at, letter): (usize, char)| {
        let (is_first, is_last) = (at == 0, at + letter.len_utf8() == name.len());
        let special = r#"/\:*?"<>|%"#.contains(letter)
            || letter.is_ascii_control()
            || (is_first && (". -".contains(letter) || is_windows_device(name)))
            || (is_last && ". ".contains(letter));
        if special { format!("%{:02X}", u32::from(letter)) } else { letter.into() }
    };
    name.char_indices().map(escape).collect()
}

/// The same, for a name that a user gave.
pub(super) fn checked_file_stem(name: &str) -> Result<String, GalleryError> {
    let stem = file_stem(&composed(name));
    let is_valid = !name.trim().is_empty() && !name.contains(char::is_control) && stem.len() <= LONGEST;
    if is_valid { Ok(stem) } else { Err(GalleryError::Name(name.into())) }
}

pub(super) fn from_file_stem(stem: &str) -> String {
    percent_encoding::percent_decode_str(stem).decode_utf8_lossy().into()
}

fn is_windows_device(name: &str) -> bool {
    let base = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    matches!(
        base.as_bytes(),
        b"CON" | b"PRN" | b"AUX" | b"NUL" | [b'C', b'O', b'M', b'0'..=b'9'] | [b'L', b'P', b'T', b'0'..=b'9']
    )
}
