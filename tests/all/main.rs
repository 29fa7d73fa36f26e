//! The integration tests, in one binary so that they link once.

#[cfg(feature = "ffmpeg")]
mod accuracy;
mod bench;
mod calibration;
#[cfg(feature = "ffmpeg")]
mod clips;
#[cfg(feature = "ffmpeg")]
mod command_line;
#[cfg(feature = "ffmpeg")]
mod crops;
#[cfg(feature = "ffmpeg")]
mod enrolment;
#[cfg(feature = "ffmpeg")]
mod expressions;
mod face_finder;
mod film;
mod gallery;
mod generic_face;
#[cfg(feature = "ffmpeg")]
mod identify_command;
mod image_input;
mod landmark_fit;
#[cfg(feature = "ffmpeg")]
mod live;
#[cfg(feature = "ffmpeg")]
mod lost_files;
#[cfg(feature = "ffmpeg")]
mod many_inputs;
mod opentrack;
#[cfg(feature = "ffmpeg")]
mod photographs;
mod properties;
mod recognition;
#[cfg(feature = "ffmpeg")]
mod recognition_accuracy;
mod render;
mod rig;
mod scans;
#[cfg(feature = "ffmpeg")]
mod scene;
mod seven_points;
#[cfg(feature = "ffmpeg")]
mod several_faces;
#[cfg(feature = "ffmpeg")]
mod skin;
#[cfg(feature = "ffmpeg")]
mod synth_command;
#[cfg(feature = "ffmpeg")]
mod synth_datasets;
mod synth_inputs;
mod synthesiser;
mod tracker;
#[cfg(feature = "ffmpeg")]
mod video_files;
#[cfg(feature = "ffmpeg")]
mod vmc;
#[cfg(feature = "ffmpeg")]
mod who_is_who;

use ninelight::bench::reference;

/// Every adapter of this machine, opened once. With none, the test fails.
fn every_gpu() -> &'static [ninelight::gpu::Gpu] {
    use ninelight::gpu::Gpu;
    static GPUS: std::sync::LazyLock<Vec<Gpu>> = std::sync::LazyLock::new(|| {
        (0..Gpu::adapters().len().max(1)).map(|index| Gpu::new(Some(&index.to_string())).unwrap()).collect()
    });
    &GPUS
}
