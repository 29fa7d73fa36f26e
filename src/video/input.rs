//! What a name on a command line stands for: a path, a camera or a stream.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use glam::UVec2;

use super::Video;

/// Protocols whose sender does not wait for a slow reader.
const LIVE_SCHEMES: [&str; 7] = ["rtsp", "rtsps", "rtmp", "rtmps", "rtp", "udp", "srt"];
/// Protocols that wait for their reader.
const FLOW_CONTROLLED_SCHEMES: [&str; 3] = ["http", "https", "tcp"];
/// About the most bytes a second that a USB 2 camera sends.
const USB_2_RATE: f64 = 24e6;

/// Where frames come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// A file, a folder of images, a named pipe, or `-` for standard input.
    Path(PathBuf),
    /// A camera.
    Camera(CameraRequest),
    /// The URL of a stream. No other input uses the network.
    Stream(String),
}

/// Which frames of an input are given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// All of them: the input waits for its reader.
    EveryFrame,
    /// The first, and then always the newest. Files and folders are played at their own speed.
    Live,
}

/// A camera, and the mode to ask it for. It may agree to another: [`Video::mode`] tells.
#[derive(Clone, Debug, PartialEq)]
pub struct CameraRequest {
    /// Its number, or the name that its driver knows it by.
    pub device: String,
    /// The name of FFmpeg's input device.
    pub driver: String,
    /// Width and height in pixels.
    pub size: UVec2,
    /// Frames a second.
    pub rate: f64,
    /// A codec or pixel format, such as `mjpeg` or `yuyv422`. `None` prefers MJPEG where raw frames would be slow.
    pub format: Option<String>,
}

/// A camera that is attached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AttachedCamera {
    /// What to give as [`CameraRequest::device`].
    pub device: String,
    /// Its make and model.
    pub description: String,
}

impl CameraRequest {
    /// FFmpeg's driver for this platform's cameras.
    pub const DEFAULT_DRIVER: &str = if cfg!(target_os = "macos") {
        "avfoundation"
    } else if cfg!(windows) {
        "dshow"
    } else {
        "v4l2"
    };

    /// Whether raw frames, at two bytes a pixel, would hold the camera below the rate asked for.
    pub fn needs_compression(&self) -> bool {
        2.0 * self.size.as_dvec2().element_product() * self.rate > USB_2_RATE
    }
}

impl Default for CameraRequest {
    /// The first camera, at 640×480 and 30 frames a second.
    fn default() -> Self {
        let (device, driver) = ("0".into(), Self::DEFAULT_DRIVER.into());
        Self { device, driver, size: UVec2::new(640, 480), rate: Video::DEFAULT_FRAME_RATE, format: None }
    }
}

impl Input {
    /// `camera` and `camera:DEVICE` are cameras, a URL is a stream, and all else is a path, such as `./camera`.
    pub fn named(name: impl AsRef<OsStr>) -> Self {
        let name = name.as_ref();
        let text = name.to_str().unwrap_or_default();
        if text == "camera" {
            Self::Camera(CameraRequest::default())
        } else if let Some(device) = text.strip_prefix("camera:") {
            Self::Camera(CameraRequest { device: device.into(), ..CameraRequest::default() })
        } else if has_scheme(text, &LIVE_SCHEMES) || has_scheme(text, &FLOW_CONTROLLED_SCHEMES) {
            Self::Stream(text.into())
        } else {
            Self::Path(name.into())
        }
    }

    /// [`Delivery::Live`] for cameras and for streams that cannot wait.
    pub fn natural_delivery(&self) -> Delivery {
        match self {
            Self::Camera(_) => Delivery::Live,
            Self::Stream(url) if has_scheme(url, &LIVE_SCHEMES) => Delivery::Live,
            _ => Delivery::EveryFrame,
        }
    }

    /// Whether it is a file or a folder, which has an end and can be read again.
    pub fn is_stored(&self) -> bool {
        let Self::Path(path) = self else { return false };
        path != Path::new(Video::STANDARD_INPUT) && !path.metadata().is_ok_and(|kind| !kind.is_file() && !kind.is_dir())
    }

    /// Its name for messages. A URL loses its user, password and query, which may be secret.
    pub fn label(&self) -> PathBuf {
        match self {
            Self::Path(path) => path.clone(),
            Self::Camera(request) => format!("camera:{}", request.device).into(),
            Self::Stream(url) => {
                let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
                let rest = rest.rsplit_once('@').map_or(rest, |(_, public)| public);
                format!("{scheme}://{}", rest.split_once('?').map_or(rest, |(public, _)| public)).into()
            }
        }
    }
}

fn has_scheme(text: &str, schemes: &[&str]) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| schemes.contains(&scheme))
}
