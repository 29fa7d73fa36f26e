//! The input of `track`, and `ninelight cameras`.

use std::ffi::{OsStr, OsString};

use anyhow::Result;
use ninelight::glam::UVec2;
use ninelight::video::{CameraRequest, Delivery, Input, Video};

use crate::cli::values::{number_within, size};
use crate::cli::{UsageError, print, tell};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// A video file, an image, a folder of images, - for standard input, camera[:N], or the URL of a stream.
    /// Several files are tracked side by side, into the folder that -o names
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<OsString>,
    /// Always take the newest frame, as from a camera. A file is played at its own speed
    #[arg(long)]
    live: bool,
    /// The size to ask the camera for [default: 640x480]
    #[arg(long, value_name = "WxH", value_parser = size, help_heading = "Camera")]
    camera_size: Option<UVec2>,
    /// The frames a second to ask for [default: 30]
    #[arg(long, value_name = "FPS", value_parser = |text: &str| number_within(text, 0.1, 1000.0), help_heading = "Camera")]
    camera_rate: Option<f64>,
    /// The format to ask for, such as mjpeg or yuyv422 [default: mjpeg where raw frames would be slow]
    #[arg(long, value_name = "FORMAT", help_heading = "Camera")]
    camera_format: Option<String>,
    #[command(flatten)]
    driver: DriverOption,
}

#[derive(clap::Args)]
pub struct DriverOption {
    /// FFmpeg's input device
    #[arg(long, value_name = "NAME", default_value = CameraRequest::DEFAULT_DRIVER, help_heading = "Camera")]
    camera_driver: String,
}

impl Options {
    pub fn resolve(&self) -> Result<Vec<(Input, Delivery)>, UsageError> {
        self.inputs.iter().map(|name| self.resolve_one(name)).collect()
    }

    fn resolve_one(&self, name: &OsStr) -> Result<(Input, Delivery), UsageError> {
        let mut input = Input::named(name);
        if let Input::Camera(request) = &mut input {
            request.driver.clone_from(&self.driver.camera_driver);
            request.size = self.camera_size.unwrap_or(request.size);
            request.rate = self.camera_rate.unwrap_or(request.rate);
            request.format = self.camera_format.as_deref().map(str::to_lowercase);
        } else if self.camera_size.is_some() || self.camera_rate.is_some() || self.camera_format.is_some() {
            return Err(UsageError("the --camera options need the input `camera` or `camera:N`".into()));
        }
        let delivery = if self.live { Delivery::Live } else { input.natural_delivery() };
        Ok((input, delivery))
    }
}

pub fn list_cameras(driver: &DriverOption) -> Result<()> {
    let cameras = Video::cameras(&driver.camera_driver)?;
    if cameras.is_empty() {
        tell("no camera was found");
    }
    cameras.iter().try_for_each(|camera| print(format!("camera:{}  {}", camera.device, camera.description)))
}
