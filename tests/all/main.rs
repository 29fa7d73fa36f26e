//! The integration tests, in one binary so that they link once.

#[cfg(feature = "ffmpeg")]
mod clips;
mod image_input;
#[cfg(feature = "ffmpeg")]
mod video_files;
