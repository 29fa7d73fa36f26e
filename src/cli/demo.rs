//! `ninelight demo`: the experiment of Roy-Chowdhury and Xu, section 6.1, on the generic face.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use glam::{DVec3, UVec2};
use image::imageops::{self, FilterType};
use image::{Pixel, RgbImage, Rgba, RgbaImage};
use ninelight::face::Face;
use ninelight::register::SevenPoints;
use ninelight::render::{Renderer, Scene};
use ninelight::report::Plot;
use ninelight::synth::Script;
use ninelight::track::{Registration, TrackedFace, Tracker};
use ninelight::{Camera, Lens, Light, PendingFile, Picture, Pose};

use super::destination::{Destination, FileKind, cannot_write};
use super::overlay_video::OverlayVideo;
use super::{AdapterOption, interrupt, last_error, print, progress, tell};

const SIZE: UVec2 = UVec2::new(320, 240);
/// In pixels.
const FOCAL: f64 = 600.0;
const FRAMES: usize = 121;
/// The head turns from minus to plus this many degrees.
const TURN: f64 = 30.0;
/// Frames are drawn this many times larger. The overlay keeps that size; the tracker gets them scaled down, which
/// smooths edges as a camera does.
const ZOOM: u32 = 2;

#[derive(clap::Args)]
pub struct Options {
    /// The folder for the overlay and the plot
    #[arg(short, long, value_name = "FOLDER", default_value = "ninelight-demo")]
    output: PathBuf,
    #[command(flatten)]
    adapter: AdapterOption,
}

pub fn run(options: &Options) -> Result<()> {
    let overlay_file =
        cfg!(feature = "ffmpeg").then(|| Destination::in_folder(&options.output, "overlay", FileKind::Mp4));
    let plot_file = Destination::in_folder(&options.output, "plot", FileKind::Svg);
    let files = || overlay_file.iter().chain([&plot_file]);
    Destination::check_all(&[], files())?;

    let gpu = options.adapter.open()?;
    let renderer = Renderer::new(&gpu, Face::generic())?;
    let script = Script::yaw_sweep(-TURN, TURN, FRAMES);
    let (first, _) = truth(script.shots[0].pose);
    let points = SevenPoints::of(&Face::generic().mesh.positions, &first.pose, &first.camera);
    let mut tracker = Tracker::new(&gpu, Lens::Focal(FOCAL), Registration::Manual(points))?;

    interrupt::catch()?;
    fs::create_dir_all(&options.output).with_context(|| cannot_write(&options.output))?;
    plot_file.check_writable()?;
    let start_overlay = |Destination { path, .. }: &Destination| {
        OverlayVideo::new(PendingFile::create(path).with_context(|| cannot_write(path))?, path, script.frame_rate())
    };
    let (mut overlay, mut encoded) = (overlay_file.as_ref().map(start_overlay).transpose()?, Ok(()));
    let mut plot = Plot::new(&format!("A face turning from −{TURN}° to +{TURN}°, lit from its front"));
    let (mut frames, mut errors) = (0, Vec::new());

    tell(format!("rendering and tracking on {}", gpu.adapter()));
    for shot in progress::frames("tracking", Some(FRAMES as u64)).wrap_iter(script.shots.iter()) {
        let (timestamp, (scene, light_direction)) = (shot.timestamp, truth(shot.pose));
        let large = photograph(&renderer, &scene)?;
        let frame = imageops::resize(&large, SIZE.x, SIZE.y, FilterType::Triangle);
        let face = tracker.push(&Picture::rgb(SIZE.x, SIZE.y, &frame)?, timestamp)?;

        frames += 1;
        errors.extend(face.as_ref().map(|face| errors_of(face, &scene.pose, light_direction)));
        plot.add(timestamp, face.as_ref());
        plot.add_truth(timestamp, &scene.pose, &scene.light, light_direction);
        if let Some(Err(error)) = overlay.as_mut().map(|overlay| overlay.add(large, timestamp, &tracker)) {
            (overlay, encoded) = (None, Err(error));
        }
        if interrupt::requested() {
            break;
        }
    }

    let is_complete = frames == FRAMES;
    let encoded = overlay.map_or(encoded, |overlay| overlay.finish(is_complete));
    last_error([encoded, plot_file.save(&plot.to_string(), is_complete), print_errors(frames, &errors)])?;
    files().filter(|_| is_complete).for_each(|file| tell(format!("wrote {}", file.path.display())));
    Ok(())
}

/// A frame's scene, and the direction to its lamp.
fn truth(pose: Pose) -> (Scene, DVec3) {
    let front = pose.rotation * DVec3::NEG_Z;
    let light = Light::lamp(front, 0.9) + Light::ambient(0.15);
    (Scene { camera: Camera::centred(SIZE, FOCAL), pose, light }, front)
}

/// The scene before a dark backdrop, [`ZOOM`] times the size.
fn photograph(renderer: &Renderer, scene: &Scene) -> Result<RgbImage> {
    let size = ZOOM * SIZE;
    let face: RgbaImage =
        renderer.picture(&Scene { camera: scene.camera.cropped(scene.camera.bounds(), size), ..*scene })?;
    Ok(RgbImage::from_fn(size.x, size.y, |x, y| {
        let shade = (20 * y / size.y) as u8;
        let mut backdrop = Rgba([40 - shade, 46 - shade, 58 - shade, 255]);
        backdrop.blend(face.get_pixel(x, y));
        backdrop.to_rgb()
    }))
}

/// The names of the values that [`errors_of`] gives.
const ERROR_NAMES: [&str; 3] = ["rotation (degrees)", "position (mm)", "light direction (degrees)"];

fn errors_of(face: &TrackedFace, pose: &Pose, light_direction: DVec3) -> [f64; 3] {
    let (shift, turn) = face.pose.motion_to(pose, DVec3::ZERO);
    [turn.length().to_degrees(), shift.length(), face.light_direction.angle_between(light_direction).to_degrees()]
}

fn print_errors(frames: usize, errors: &[[f64; 3]]) -> Result<()> {
    ensure!(!errors.is_empty(), "the face was tracked in no frame; try another --adapter");
    print(format!("tracked {} of {frames} frames of {}x{}\n", errors.len(), SIZE.x, SIZE.y))?;
    print(format!("{:<26}{:>8}{:>8}", "error against the truth", "mean", "worst"))?;
    for (index, name) in ERROR_NAMES.iter().enumerate() {
        let values = errors.iter().map(|errors| errors[index]);
        let (mean, worst) = (values.clone().sum::<f64>() / errors.len() as f64, values.fold(0.0, f64::max));
        print(format!("{name:<26}{mean:>8.2}{worst:>8.2}"))?;
    }
    Ok(())
}
