//! The window of `--show`. The display's libraries are loaded only when it opens.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use image::imageops::{self, FilterType};
use image::{Rgb, RgbImage};
use minifb::{InputCallback, Key, ScaleMode, WindowOptions};
use ninelight::Picture;
use ninelight::glam::{FloatExt, UVec2};
use ninelight::gpu::Gpu;
use ninelight::report::{Inspection, Inspector, Overlay, draw_caption};
use ninelight::track::Tracker;

/// The picture is scaled to this longer side, in pixels.
const SIDES: [u32; 2] = [640, 960];
/// Frames that come faster than this are tracked but not shown.
const REFRESH: Duration = Duration::from_millis(15);
/// The weight of the newest frame in the running means of rate and latency.
const SMOOTHING: f64 = 0.1;
const VIEWS: [(Key, &str, Option<Inspection>); 5] = [
    (Key::Key1, "picture", None),
    (Key::Key2, "normals", Some(Inspection::Normals)),
    (Key::Key3, "basis images", Some(Inspection::BasisImages)),
    (Key::Key4, "synthesis", Some(Inspection::Synthesis)),
    (Key::Key5, "residual", Some(Inspection::Residual)),
];

/// What the user has asked for.
#[derive(Default)]
pub struct KeyCommands {
    pub quit: bool,
    pub recentre: bool,
}

/// Forwards every key press. Polling the keys would miss a press that is shorter than a frame.
struct Keyboard(Sender<Key>);

impl InputCallback for Keyboard {
    fn add_char(&mut self, _: u32) {}

    fn set_key_state(&mut self, key: Key, is_down: bool) {
        if is_down {
            _ = self.0.send(key);
        }
    }
}

pub struct Preview {
    title: String,
    /// It opens with the first frame, which gives its size.
    screen: Option<(minifb::Window, Receiver<Key>)>,
    /// What the window shows. On Windows minifb keeps the pointer and reads it at each repaint, so these must outlive
    /// the next update and be dropped after `screen`.
    pixels: Vec<u32>,
    inspector: Inspector,
    overlay: Overlay,
    view: usize,
    /// When the last frame came, and when one was last shown.
    last: Option<[Instant; 2]>,
    /// Running means, in seconds.
    interval: Option<f64>,
    latency: Option<f64>,
}

impl Preview {
    pub fn new(gpu: &Gpu, title: &str) -> Result<Self> {
        let (title, inspector) = (format!("ninelight: {title}"), Inspector::new(gpu)?);
        let (screen, pixels, overlay, view, last, interval, latency) = Default::default();
        Ok(Self { title, screen, pixels, inspector, overlay, view, last, interval, latency })
    }

    pub fn has_opened(&self) -> bool {
        self.screen.is_some()
    }

    /// Handles the window's events, and returns the requests since the last call.
    pub fn poll(&mut self) -> KeyCommands {
        let Some((screen, keys)) = &mut self.screen else { return KeyCommands::default() };
        screen.update();
        let mut requests = KeyCommands { quit: !screen.is_open(), recentre: false };
        for key in keys.try_iter() {
            match key {
                Key::Q | Key::Escape => requests.quit = true,
                Key::R => requests.recentre = true,
                Key::V => self.view = (self.view + 1) % VIEWS.len(),
                _ => self.view = VIEWS.iter().position(|view| view.0 == key).unwrap_or(self.view),
            }
        }
        requests
    }

    /// Shows the frame that `tracker` saw last, with the names of its faces if there are any.
    pub fn show(
        &mut self,
        picture: &Picture,
        tracker: &Tracker,
        names: &[Option<String>],
        latency: Option<Duration>,
    ) -> Result<()> {
        let labels = names.iter().map(|name| name.as_deref().unwrap_or("unknown").into());
        self.overlay.names = tracker.faces().iter().map(|face| face.id).zip(labels).collect();
        let now = Instant::now();
        let smooth =
            |mean: Option<f64>, new: Duration| mean.unwrap_or(new.as_secs_f64()).lerp(new.as_secs_f64(), SMOOTHING);
        self.latency = latency.map(|latency| smooth(self.latency, latency));
        if let Some([came, shown]) = &mut self.last {
            self.interval = Some(smooth(self.interval, now - std::mem::replace(came, now)));
            if now - *shown < REFRESH {
                return Ok(());
            }
        }
        let mut image = self.draw(picture, tracker)?;
        let rate = self.interval.map(|seconds| format!("  {:.0} fps", seconds.recip()));
        let latency = self.latency.map(|seconds| format!("  latency {:.1} ms", 1000.0 * seconds));
        let status = [VIEWS[self.view].1.into(), rate.unwrap_or_default(), latency.unwrap_or_default()].concat();
        draw_caption(&mut image, UVec2::ZERO, 1, &status);
        draw_caption(&mut image, UVec2::new(0, u32::MAX), 1, "V or 1-5 view  R recentre  Q quit");
        self.present(&image)?;
        self.last = Some([now, Instant::now()]);
        Ok(())
    }

    fn draw(&mut self, picture: &Picture, tracker: &Tracker) -> Result<RgbImage> {
        let longer = picture.size().max_element();
        let zoom = f64::from(longer.clamp(SIDES[0], SIDES[1])) / f64::from(longer);
        let size = (picture.size().as_dvec2() * zoom).round().as_uvec2().max(UVec2::ONE);
        let annotations = tracker.annotations();
        if let (Some(inspection), Some(first)) = (VIEWS[self.view].2, annotations.first())
            && let Some(learned) = tracker.learned_face()?
        {
            let (close_up, side) = (self.inspector.draw(inspection, picture, first, &learned)?, size.min_element());
            let (mut image, corner) = (RgbImage::new(size.x, size.y), (size - side) / 2);
            let close_up = imageops::resize(&close_up, side, side, FilterType::Triangle);
            imageops::replace(&mut image, &close_up, corner.x.into(), corner.y.into());
            return Ok(image);
        }
        let mut image = RgbImage::from_fn(size.x, size.y, |x, y| {
            let source = UVec2::new(x, y) * picture.size() / size;
            Rgb(picture.colour(source.x, source.y).map(|value| value as u8))
        });
        self.overlay.draw(&mut image, &annotations, tracker.expressions());
        Ok(image)
    }

    fn present(&mut self, image: &RgbImage) -> Result<()> {
        let (width, height) = (image.width() as usize, image.height() as usize);
        let (screen, _) = match &mut self.screen {
            Some(screen) => screen,
            closed => {
                let options =
                    WindowOptions { resize: true, scale_mode: ScaleMode::AspectRatioStretch, ..Default::default() };
                let opened = minifb::Window::new(&self.title, width, height, options);
                let mut screen = opened.map_err(|error| anyhow::anyhow!("{error:?}")).context(
                    "--show cannot open a window; it needs a display, and on Linux libX11 and libXcursor. \
                     --overlay writes the same picture to a file",
                )?;
                screen.set_target_fps(0);
                let (presses, keys) = mpsc::channel();
                screen.set_input_callback(Box::new(Keyboard(presses)));
                closed.insert((screen, keys))
            }
        };
        let pixels: Vec<_> = image.pixels().map(|&Rgb([r, g, b])| u32::from_be_bytes([0, r, g, b])).collect();
        screen.update_with_buffer(&pixels, width, height).context("cannot draw in the window")?;
        self.pixels = pixels;
        Ok(())
    }
}
