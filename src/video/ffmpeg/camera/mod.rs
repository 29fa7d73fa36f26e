//! Finds a camera, and opens it in the mode nearest to the one asked for.
//!
//! Video4Linux picks that mode itself. AVFoundation and DirectShow refuse all but an exact one, so it is picked here.

mod device;
mod listing;
#[cfg(test)]
mod tests;

use std::io::{self, ErrorKind};

use ffmpeg_next::format::context::Input;
use ffmpeg_next::{Error, error};

use self::device::InputDevice;
use self::listing::{Listed, Mode};
use crate::video::{AttachedCamera, CameraRequest, Fault};

/// The most modes that are tried, and that an error names.
const MAX_MODES: usize = 6;

/// One of FFmpeg's input devices. The tests imitate those of other systems.
trait Driver {
    type Opened;

    /// The option that takes a pixel format or a codec.
    const FORMAT: &str = "pixel_format";

    fn name(&self) -> &str;

    fn open(&self, address: &str, options: &[(&str, String)]) -> Result<Self::Opened, Refusal>;

    /// The list that libavdevice gives. AVFoundation has none, and DirectShow's fails where there is no microphone.
    fn sources(&self) -> Result<Vec<AttachedCamera>, Fault>;

    /// What it logs under one of the options that only list.
    fn listing(&self, address: &str, option: &str) -> String {
        self.open(address, &[(option, "true".into())]).err().map(|refusal| refusal.log).unwrap_or_default()
    }
}

/// Why a driver did not open, and what it logged.
struct Refusal {
    error: Error,
    log: String,
}

pub(in crate::video) fn attached_cameras(driver: &str) -> Result<Vec<AttachedCamera>, Fault> {
    cameras_of(&InputDevice::named(driver)?)
}

pub(super) fn open(request: &CameraRequest) -> Result<Input, Fault> {
    open_with(&InputDevice::named(&request.driver)?, request)
}

/// `None` for drivers that do not list their cameras in the log.
fn logged_cameras(driver: &impl Driver) -> Option<Vec<Listed>> {
    let parse = match driver.name() {
        "avfoundation" => listing::avfoundation_cameras,
        "dshow" => listing::dshow_cameras,
        _ => return None,
    };
    Some(parse(&driver.listing("", "list_devices")))
}

fn cameras_of(driver: &impl Driver) -> Result<Vec<AttachedCamera>, Fault> {
    if let Some(cameras) = logged_cameras(driver) {
        let numbered =
            |(index, camera): (usize, Listed)| AttachedCamera { device: index.to_string(), description: camera.name };
        return Ok(cameras.into_iter().enumerate().map(numbered).collect());
    }
    let mut cameras = driver.sources()?;
    cameras.iter_mut().for_each(|camera| camera.device = camera.device.trim_start_matches("/dev/video").into());
    cameras.sort_by(|a, b| natord::compare(&a.device, &b.device));
    Ok(cameras)
}

/// The camera with this number, else with this name, else whose name begins so.
fn find_camera(driver: &impl Driver, device: &str) -> Result<Listed, Fault> {
    let number = device.parse::<usize>().ok();
    let Some(mut cameras) = logged_cameras(driver) else {
        let number = number.filter(|_| matches!(driver.name(), "v4l2" | "video4linux2"));
        return Ok(Listed { name: device.into(), address: number.map_or(device.into(), |n| format!("/dev/video{n}")) });
    };
    let wanted = device.to_lowercase();
    let position =
        |matches: fn(&str, &str) -> bool| cameras.iter().position(|c| matches(&c.name.to_lowercase(), &wanted));
    let index = number.or_else(|| position(str::eq)).or_else(|| position(|name, wanted| name.starts_with(wanted)));
    Ok(cameras.swap_remove(index.filter(|&index| index < cameras.len()).ok_or(Fault::NoCamera)?))
}

fn open_with<D: Driver>(driver: &D, request: &CameraRequest) -> Result<D::Opened, Fault> {
    let camera = find_camera(driver, &request.device)?;
    let opened = negotiate(driver, &camera.address, request)?;
    // Had the camera been unplugged meanwhile, its number would now be a screen's.
    if driver.name() == "avfoundation" && find_camera(driver, &request.device)? != camera {
        return Err(Fault::NoCamera);
    }
    Ok(opened)
}

fn negotiate<D: Driver>(driver: &D, address: &str, request: &CameraRequest) -> Result<D::Opened, Fault> {
    let open = |mode: &CameraRequest, with_rate: bool| {
        let mut options = vec![("video_size", format!("{}x{}", mode.size.x, mode.size.y))];
        options.extend(with_rate.then(|| ("framerate", mode.rate.to_string())));
        options.extend(mode.format.clone().map(|format| (D::FORMAT, format)));
        driver.open(address, &options)
    };
    let compressed = (request.format.is_none() && request.needs_compression())
        .then(|| open(&CameraRequest { format: Some("mjpeg".into()), ..request.clone() }, true));
    let mut refusal = match compressed.filter(Result::is_ok).unwrap_or_else(|| open(request, true)) {
        Ok(opened) => return Ok(opened),
        Err(refusal) => refusal,
    };
    let is_dshow = driver.name() == "dshow";
    let mut modes =
        listing::modes(&if is_dshow { driver.listing(address, "list_options") } else { refusal.log.clone() });
    modes.sort_by(|a, b| mismatch(a, request).total_cmp(&mismatch(b, request)));
    modes.dedup();
    let has_format = |mode: &&Mode| request.format.is_none() || mode.format.is_none() || mode.format == request.format;
    for mode in modes.iter().filter(has_format).take(MAX_MODES) {
        let nearest = nearest_in(mode, request);
        // DirectShow logs its rates rounded, so one may fall just outside the true range. With none it takes its own.
        for &with_rate in if is_dshow { &[true, false][..] } else { &[true] } {
            if is_busy(&refusal) {
                return Err(Fault::CameraBusy);
            }
            match open(&nearest, with_rate) {
                Ok(opened) => return Ok(opened),
                Err(latest) => refusal = latest,
            }
        }
    }
    Err(explain(&refusal, request, &modes))
}

fn nearest_in(mode: &Mode, request: &CameraRequest) -> CameraRequest {
    let rate = request.rate.clamp(*mode.rates.start(), *mode.rates.end());
    CameraRequest { size: mode.size, rate, format: mode.format.clone().or(request.format.clone()), ..request.clone() }
}

/// How far a mode is from the request, in weighted doublings. Too little counts more than too much, and rate more
/// than size, since a slow camera loses the face.
fn mismatch(mode: &Mode, request: &CameraRequest) -> f64 {
    let nearest = nearest_in(mode, request);
    let apart = |ratio: f64| if ratio < 1.0 { -4.0 * ratio.log2() } else { ratio.log2() };
    let zoom = mode.size.as_dvec2() / request.size.as_dvec2();
    let is_compressed = mode.format.as_deref() == Some("mjpeg");
    let wrong_format = if is_compressed == nearest.needs_compression() { 0.0 } else { 0.1 };
    apart(zoom.x) + apart(zoom.y) + 2.0 * apart(nearest.rate / request.rate) + wrong_format
}

fn is_busy(refusal: &Refusal) -> bool {
    refusal.error == Error::Other { errno: error::EBUSY } || refusal.log.contains("already in use")
}

fn explain(refusal: &Refusal, request: &CameraRequest, modes: &[Mode]) -> Fault {
    match refusal.error {
        _ if is_busy(refusal) => Fault::CameraBusy,
        Error::Other { errno: error::ENOENT | error::ENODEV | error::ENXIO } => Fault::NoCamera,
        Error::Other { errno: error::EACCES } => {
            Fault::Io(io::Error::new(ErrorKind::PermissionDenied, "no permission; on Linux, join the `video` group"))
        }
        error => {
            let format = request.format.as_deref().unwrap_or("any format");
            let mode = format!("{}x{} at {} fps in {format}", request.size.x, request.size.y, request.rate);
            let mut cause =
                refusal.log.lines().next().map_or(error.to_string(), |line| line.trim_end_matches('.').into());
            if !modes.is_empty() {
                let offered: Vec<_> = modes.iter().take(MAX_MODES).map(Mode::to_string).collect();
                cause += &format!("; it offers {}", offered.join(", "));
            }
            Fault::CameraRefused { mode, cause }
        }
    }
}
