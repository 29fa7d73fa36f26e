//! The lens of `track`, which may be calibrated.

use std::path::PathBuf;

use ninelight::glam::DVec2;
use ninelight::{Calibration, CalibrationError, Distortion, Lens};

use crate::cli::values::{LensOptions, number_within};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    simple: LensOptions,
    /// A calibration with distortion, as OpenCV (YAML, XML, JSON) or ROS (YAML) writes it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["focal", "fov", "fx", "fy", "cx", "cy"])]
    pub calibration: Option<PathBuf>,
    /// The focal length along x, in pixels
    #[arg(long, value_name = "PX", value_parser = pixels, conflicts_with_all = ["focal", "fov"])]
    fx: Option<f64>,
    /// The focal length along y [default: --fx]
    #[arg(long, value_name = "PX", value_parser = pixels, requires = "fx", conflicts_with_all = ["focal", "fov"])]
    fy: Option<f64>,
    /// The principal point's column [default: the centre]
    #[arg(long, value_name = "PX", value_parser = pixels, requires_all = ["fx", "cy"], conflicts_with_all = ["focal", "fov"])]
    cx: Option<f64>,
    /// The principal point's row [default: the centre]
    #[arg(long, value_name = "PX", value_parser = pixels, requires = "cx")]
    cy: Option<f64>,
}

fn pixels(text: &str) -> Result<f64, String> {
    number_within(text, 1.0, 1e6)
}

impl Options {
    pub fn load(&self) -> Result<Lens, CalibrationError> {
        Ok(match (&self.calibration, self.fx) {
            (Some(path), _) => Lens::Calibrated(Calibration::read(path)?),
            (None, Some(fx)) => Lens::Calibrated(Calibration {
                size: None,
                focal: DVec2::new(fx, self.fy.unwrap_or(fx)),
                centre: self.cx.zip(self.cy).map(DVec2::from),
                distortion: Distortion::None,
            }),
            (None, None) => self.simple.lens(),
        })
    }
}
