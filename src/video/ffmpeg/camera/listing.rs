//! Reads the lists of cameras and modes that AVFoundation and DirectShow write to FFmpeg's log.

use std::fmt;
use std::ops::RangeInclusive;

use glam::UVec2;

/// A camera in a list.
#[derive(Debug, PartialEq)]
pub(super) struct Listed {
    pub name: String,
    /// What its driver opens it by. A name will not do: two cameras may share one, and it may hold a colon.
    pub address: String,
}

/// From lines such as `[0] FaceTime HD Camera`. The screens, which are numbered after the cameras, are left out.
pub(super) fn avfoundation_cameras(log: &str) -> Vec<Listed> {
    let lines = log.lines().take_while(|line| !line.contains("AVFoundation audio devices"));
    let entries = lines.filter_map(|line| line.strip_prefix('[')?.split_once("] "));
    let cameras = entries.filter(|(index, name)| index.parse::<u32>().is_ok() && !name.starts_with("Capture screen"));
    cameras.map(|(index, name)| Listed { name: name.into(), address: format!("{index}:none") }).collect()
}

/// From pairs of lines such as `"HD Cam" (video)` and `  Alternative name "@device_pnp_…"`.
pub(super) fn dshow_cameras(log: &str) -> Vec<Listed> {
    let camera = |(first, second): (&str, &str)| {
        let (name, media) = first.strip_prefix('"')?.rsplit_once("\" ")?;
        let unique = second.trim().strip_prefix("Alternative name \"")?.strip_suffix('"')?;
        (media != "(audio)").then(|| Listed { name: name.into(), address: format!("video={unique}") })
    };
    log.lines().zip(log.lines().skip(1)).filter_map(camera).collect()
}

/// A size that a camera offers.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Mode {
    pub size: UVec2,
    /// The frames a second that may be asked for.
    pub rates: RangeInclusive<f64>,
    /// The codec or pixel format, where the driver ties it to the size.
    pub format: Option<String>,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}x{} at {} fps", self.size.x, self.size.y, (self.rates.end() * 100.0).round() / 100.0)?;
        self.format.iter().try_for_each(|format| write!(f, " in {format}"))
    }
}

/// The modes in the log of either driver.
pub(super) fn modes(log: &str) -> Vec<Mode> {
    log.lines().filter_map(|line| avfoundation_mode(line.trim()).or_else(|| dshow_mode(line.trim()))).collect()
}

/// From `1280x720@[1.000000 30.000030]fps`. The driver accepts only the top of the range.
fn avfoundation_mode(line: &str) -> Option<Mode> {
    let (size, rates) = line.strip_suffix("]fps")?.split_once("@[")?;
    let rate = parse_rate(rates.split_once(' ')?.1)?;
    Some(Mode { size: parse_size(size)?, rates: rate..=rate, format: None })
}

/// From `vcodec=mjpeg  min s=1280x720 fps=5 max s=1280x720 fps=30`, which may begin with `pixel_format=` instead.
fn dshow_mode(line: &str) -> Option<Mode> {
    let words: Vec<_> = line.split([' ', '=', '(']).filter(|word| !word.is_empty()).collect();
    let ["vcodec" | "pixel_format", format, "min", "s", _, "fps", slowest, "max", "s", size, "fps", fastest, ..] =
        words[..]
    else {
        return None;
    };
    let fastest = parse_rate(fastest)?;
    let slowest = parse_rate(slowest).unwrap_or(fastest).min(fastest);
    Some(Mode { size: parse_size(size)?, rates: slowest..=fastest, format: Some(format.into()) })
}

fn parse_size(text: &str) -> Option<UVec2> {
    let (width, height) = text.split_once('x')?;
    Some(UVec2::new(width.parse().ok()?, height.parse().ok()?)).filter(|size| size.min_element() > 0)
}

fn parse_rate(text: &str) -> Option<f64> {
    text.parse().ok().filter(|rate: &f64| rate.is_finite() && *rate > 0.0)
}
