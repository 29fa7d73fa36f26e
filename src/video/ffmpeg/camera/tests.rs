//! Imitates the rules and the log formats of FFmpeg's avfoundation.m and dshow.c.

use std::cell::Cell;

use glam::UVec2;

use super::*;

fn refuse<T>(log: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal { error: Error::Other { errno: error::EIO }, log: log.into() })
}

fn option<'a>(options: &'a [(&str, String)], wanted: &str) -> Option<&'a str> {
    options.iter().find(|(key, _)| *key == wanted).map(|(_, value)| value.as_str())
}

fn camera(device: &str) -> CameraRequest {
    CameraRequest { device: device.into(), ..CameraRequest::default() }
}

/// Cameras that have the same sizes and top rates, and one screen.
struct Mac {
    cameras: Cell<&'static [&'static str]>,
    modes: &'static [(&'static str, f64)],
    /// Whether the last camera goes once it has been listed.
    unplugs: bool,
}

impl Mac {
    fn with(modes: &'static [(&'static str, f64)]) -> Self {
        Self { cameras: Cell::new(&["FaceTime HD Camera", "2K Cam: left"]), modes, unplugs: false }
    }
}

impl Driver for Mac {
    type Opened = String;

    fn name(&self) -> &str {
        "avfoundation"
    }

    fn open(&self, address: &str, options: &[(&str, String)]) -> Result<String, Refusal> {
        let cameras = self.cameras.get();
        if option(options, "list_devices").is_some() {
            self.cameras.set(if self.unplugs { &cameras[..1] } else { cameras });
            let names = cameras.iter().chain(&["Capture screen 0"]).enumerate();
            let list: String = names.map(|(index, name)| format!("[{index}] {name}\n")).collect();
            return refuse(format!("AVFoundation video devices:\n{list}AVFoundation audio devices:\n[0] Microphone\n"));
        }
        let digits: String = address.chars().take_while(char::is_ascii_digit).collect();
        let Some(name) = cameras.get(digits.parse::<usize>().unwrap()) else { return Ok("the screen".into()) };
        let size = option(options, "video_size").unwrap();
        let rate: f64 = option(options, "framerate").unwrap().parse().unwrap();
        if self.modes.iter().any(|mode| mode.0 == size && (mode.1 - rate).abs() < 0.01) {
            return Ok(format!("{name} {size} {rate:.2}"));
        }
        let list: String =
            self.modes.iter().map(|(size, rate)| format!("  {size}@[1.000000 {rate:.6}]fps\n")).collect();
        refuse(format!("Selected video size ({size}) is not supported by the device.\nSupported modes:\n{list}"))
    }

    fn sources(&self) -> Result<Vec<AttachedCamera>, Fault> {
        Err(Fault::CamerasUnlisted(self.name().into()))
    }
}

#[test]
fn avfoundation_gets_the_nearest_mode() {
    let open = |modes| open_with(&Mac::with(modes), &camera("0")).unwrap();
    assert_eq!(open(&[("1280x720", 30.00003), ("640x480", 30.0)]), "FaceTime HD Camera 640x480 30.00");
    assert_eq!(open(&[("640x480", 15.0), ("640x480", 29.97003)]), "FaceTime HD Camera 640x480 29.97");
    let large = &[("1080x1920", 30.0), ("1920x1080", 30.0), ("1280x720", 60.0), ("1280x720", 30.0), ("320x240", 30.0)];
    assert_eq!(open(large), "FaceTime HD Camera 1280x720 30.00");
}

#[test]
fn avfoundation_never_opens_the_screen() {
    let mac = Mac::with(&[("640x480", 30.0)]);
    let listed: Vec<_> = cameras_of(&mac).unwrap().into_iter().map(|c| c.device + " " + &c.description).collect();
    assert_eq!(listed, ["0 FaceTime HD Camera", "1 2K Cam: left"]);
    for device in ["2", "2x", "+2", " 2", "2:0", "Capture screen 0", "Microphone"] {
        assert!(matches!(open_with(&mac, &camera(device)), Err(Fault::NoCamera)), "{device}");
    }
    // FFmpeg would read this name as the number 2.
    assert_eq!(open_with(&mac, &camera("2k cam")).unwrap(), "2K Cam: left 640x480 30.00");
    assert!(matches!(open_with(&Mac { unplugs: true, ..mac }, &camera("1")), Err(Fault::NoCamera)));
}

/// A camera with these formats, sizes and shortest frame intervals in units of 100 ns.
struct Windows {
    modes: &'static [(&'static str, &'static str, u32)],
    is_busy: bool,
}

const DSHOW_DEVICES: &str = r#""HD Cam: "front"" (video)
  Alternative name "@device_pnp_\\?\usb#vid_1234&pid_5678&mi_00#{65e8773d-8f56-11d0-a3b9-00a0c9223196}\global"
"Virtual Camera" (none)
  Alternative name "@device_sw_{860BB310-5D01-11D0-BD3B-00A0C911CE86}\{1}"
Could not enumerate audio only devices (or none found).
"#;

impl Driver for Windows {
    type Opened = String;

    fn name(&self) -> &str {
        "dshow"
    }

    fn open(&self, address: &str, options: &[(&str, String)]) -> Result<String, Refusal> {
        if option(options, "list_devices").is_some() {
            return refuse(DSHOW_DEVICES);
        }
        assert!(address.starts_with(r"video=@device_pnp_\\?\usb") && !address.contains(':'), "{address}");
        if option(options, "list_options").is_some() {
            let line = |&(format, size, interval): &(&str, &str, u32)| {
                let kind = if format == "mjpeg" { "vcodec" } else { "pixel_format" };
                let rate = (1e11 / f64::from(interval)).round() / 1e4;
                let line = format!("  {kind}={format}  min s={size} fps=5 max s={size} fps={rate}");
                format!("{line}\n{line} (tv, bt470bg/bt709/unknown, topleft)\n")
            };
            let head =
                "DirectShow video device options (from video devices)\n Pin \"Capture\" (alternative pin name \"0\")\n";
            return refuse(head.to_owned() + &self.modes.iter().map(line).collect::<String>());
        }
        let asked = option(options, "framerate").map(|rate| (1e7 / rate.parse::<f64>().unwrap()) as u32);
        let found = self.modes.iter().find(|&&(format, size, interval)| {
            option(options, Self::FORMAT).is_none_or(|wanted| wanted == format)
                && option(options, "video_size") == Some(size)
                && asked.is_none_or(|asked| asked >= interval)
        });
        match found {
            None => refuse("Could not set video options\n"),
            Some(_) if self.is_busy => {
                refuse("Could not run graph (sometimes caused by a device already in use by other application)\n")
            }
            Some((format, size, own)) => Ok(format!("{format} {size} {:.2}", 1e7 / f64::from(asked.unwrap_or(*own)))),
        }
    }

    fn sources(&self) -> Result<Vec<AttachedCamera>, Fault> {
        Err(Error::Other { errno: error::EIO }.into())
    }
}

#[test]
fn directshow_lists_cameras_with_or_without_a_microphone() {
    let cameras = cameras_of(&Windows { modes: &[], is_busy: false }).unwrap();
    assert_eq!(cameras.iter().map(|c| &c.description).collect::<Vec<_>>(), ["HD Cam: \"front\"", "Virtual Camera"]);
    let microphone = "\"Microphone\" (audio)\n  Alternative name \"@device_cm_{2}\"\n";
    assert_eq!(listing::dshow_cameras(&format!("{DSHOW_DEVICES}{microphone}")).len(), 2);
}

#[test]
fn directshow_gets_the_nearest_mode_or_says_what_it_offers() {
    let open = |modes, request| open_with(&Windows { modes, is_busy: false }, &request);
    let only_720p = &[("yuyv422", "1280x720", 1_000_000), ("mjpeg", "1280x720", 166_666)];
    assert_eq!(open(only_720p, camera("0")).unwrap(), "mjpeg 1280x720 30.00");
    let raw = CameraRequest { format: Some("yuyv422".into()), ..camera("hd cam") };
    assert_eq!(open(only_720p, raw).unwrap(), "yuyv422 1280x720 10.00");
    // The second is logged as 29.9701, which the driver then refuses.
    for ntsc in [&[("nv12", "640x480", 333_667)], &[("nv12", "640x480", 333_666)]] {
        assert_eq!(open(ntsc, camera("0")).unwrap(), "nv12 640x480 29.97");
    }
    let absent = CameraRequest { format: Some("h264".into()), size: UVec2::new(1280, 720), ..camera("0") };
    let message = open(only_720p, absent).unwrap_err().to_string();
    assert!(message.contains("it offers 1280x720 at 60 fps in mjpeg, 1280x720 at 10 fps in yuyv422)"), "{message}");
    assert!(matches!(open(only_720p, camera("2")), Err(Fault::NoCamera)));
    assert!(matches!(open_with(&Windows { modes: only_720p, is_busy: true }, &camera("0")), Err(Fault::CameraBusy)));
}

#[cfg(target_os = "linux")]
#[test]
fn video4linux_takes_a_number_or_a_path() {
    let addresses =
        ["2", "/dev/left"].map(|name| find_camera(&InputDevice::named("v4l2").unwrap(), name).unwrap().address);
    assert_eq!(addresses, ["/dev/video2", "/dev/left"]);
    let busy = Refusal { error: Error::Other { errno: error::EBUSY }, log: String::new() };
    assert!(matches!(explain(&busy, &camera("0"), &[]), Fault::CameraBusy));
}
