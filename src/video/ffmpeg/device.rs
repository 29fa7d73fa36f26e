//! Cameras, through libavdevice. It is loaded only when needed, since it brings libavfilter and its dependencies.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::{self, ErrorKind};
use std::sync::LazyLock;
use std::{ptr, slice};

use ffmpeg_next::format::context::Input;
use ffmpeg_next::{Dictionary, Error, codec, decoder, error, ffi, format};
use libloading::Library;

use super::log;
use crate::video::{AttachedCamera, CameraRequest, Fault};

/// `AVDeviceInfo`, as it is from FFmpeg 5 on.
#[repr(C)]
struct DeviceInfo {
    name: *const c_char,
    description: *const c_char,
    media_types: *const ffi::AVMediaType,
    media_type_count: c_int,
}

/// The start of `AVDeviceInfoList`.
#[repr(C)]
struct DeviceList {
    devices: *const *const DeviceInfo,
    count: c_int,
}

type ListSources =
    unsafe extern "C" fn(*const ffi::AVInputFormat, *const c_char, *mut c_void, *mut *mut DeviceList) -> c_int;
type FreeList = unsafe extern "C" fn(*mut *mut DeviceList);

struct Devices {
    list_sources: ListSources,
    free_list: FreeList,
    _library: Library,
}

static DEVICES: LazyLock<Result<Devices, libloading::Error>> = LazyLock::new(|| {
    log::start();
    // The two libraries share their major version.
    let major = format::version() >> 16;
    let name = if cfg!(target_os = "macos") {
        format!("libavdevice.{major}.dylib")
    } else if cfg!(windows) {
        format!("avdevice-{major}.dll")
    } else {
        format!("libavdevice.so.{major}")
    };
    // SAFETY: the signatures are those of avdevice.h, and the library is never unloaded.
    unsafe {
        let library = Library::new(name)?;
        library.get::<unsafe extern "C" fn()>(b"avdevice_register_all")?();
        let list_sources = *library.get(b"avdevice_list_input_sources")?;
        Ok(Devices { list_sources, free_list: *library.get(b"avdevice_free_list_devices")?, _library: library })
    }
});

fn c_string(text: &str) -> Result<CString, Fault> {
    Ok(CString::new(text).map_err(io::Error::other)?)
}

fn find_driver(name: &str) -> Result<(&'static Devices, *const ffi::AVInputFormat), Fault> {
    let devices = DEVICES.as_ref().map_err(|error| Fault::NoDeviceLibrary(error.to_string()))?;
    // SAFETY: the name is a C string.
    let driver: *const _ = unsafe { ffi::av_find_input_format(c_string(name)?.as_ptr()) };
    if driver.is_null() { Err(Fault::NoCameraDriver(name.into())) } else { Ok((devices, driver)) }
}

/// The name and description of each of a driver's sources of video.
fn sources(driver_name: &str) -> Result<Vec<[String; 2]>, Fault> {
    let (devices, driver) = find_driver(driver_name)?;
    let mut list = ptr::null_mut();
    // SAFETY: after a success the list and all that it points to are valid until it is freed.
    unsafe {
        match (devices.list_sources)(driver, ptr::null(), ptr::null_mut(), &mut list) {
            0.. => {}
            code if Error::from(code) == (Error::Other { errno: error::ENOSYS }) => {
                return Err(Fault::CamerasUnlisted(driver_name.into()));
            }
            code => return Err(Error::from(code).into()),
        }
        let all = (0..(*list).count as usize).map(|index| &**(*list).devices.add(index));
        let films = |info: &&DeviceInfo| {
            info.media_types.is_null()
                || slice::from_raw_parts(info.media_types, info.media_type_count as usize)
                    .contains(&ffi::AVMediaType::AVMEDIA_TYPE_VIDEO)
        };
        let text = |text| CStr::from_ptr(text).to_string_lossy().into_owned();
        let found = all.filter(films).map(|info| [info.name, info.description].map(text)).collect();
        (devices.free_list)(&mut list);
        Ok(found)
    }
}

pub(in crate::video) fn attached_cameras(driver: &str) -> Result<Vec<AttachedCamera>, Fault> {
    let camera = |(index, [name, description]): (usize, [String; 2])| {
        let device = if driver == "dshow" { index.to_string() } else { name.trim_start_matches("/dev/video").into() };
        AttachedCamera { device, description }
    };
    let mut cameras: Vec<_> = sources(driver)?.into_iter().enumerate().map(camera).collect();
    cameras.sort_by(|a, b| natord::compare(&a.device, &b.device));
    Ok(cameras)
}

/// The device as its driver spells it.
fn address(CameraRequest { device, driver, .. }: &CameraRequest) -> Result<String, Fault> {
    Ok(match (driver.as_str(), device.parse::<usize>()) {
        ("v4l2" | "video4linux2", Ok(number)) => format!("/dev/video{number}"),
        ("dshow", Ok(number)) => format!("video={}", sources(driver)?.get(number).ok_or(Fault::NoCamera)?[0]),
        ("dshow", Err(_)) => format!("video={device}"),
        ("avfoundation", _) => format!("{device}:none"),
        _ => device.clone(),
    })
}

pub(super) fn open(request: &CameraRequest) -> Result<Input, Fault> {
    let (_, driver) = find_driver(&request.driver)?;
    let address = c_string(&address(request)?)?;
    let open = |format| open_as(driver, &address, request, format);
    let opened = match request.format.as_deref() {
        None if request.needs_compression() => open(Some("mjpeg")).or_else(|_| open(None)),
        format => open(format),
    };
    opened.map_err(|error| refusal(error, request))
}

fn open_as(
    driver: *const ffi::AVInputFormat,
    address: &CStr,
    request: &CameraRequest,
    format: Option<&str>,
) -> Result<Input, Error> {
    let mut options = super::container::live_options();
    options.set("video_size", &format!("{}x{}", request.size.x, request.size.y));
    options.set("framerate", &request.rate.to_string());
    let codec = format.and_then(decoder::find_by_name).map(|codec| codec.id());
    if let (Some(pixel_format), None) = (format, codec) {
        options.set("pixel_format", pixel_format);
    }
    // SAFETY: FFmpeg frees the context if opening fails, and `Input` owns it otherwise.
    unsafe {
        let (mut context, mut options) = (ffi::avformat_alloc_context(), options.disown());
        // The drivers have no common option for this.
        context.as_mut().ok_or(Error::Other { errno: error::ENOMEM })?.video_codec_id =
            codec.unwrap_or(codec::Id::None).into();
        let status = |code| if code < 0 { Err(Error::from(code)) } else { Ok(()) };
        let opened = status(ffi::avformat_open_input(&mut context, address.as_ptr(), driver as _, &mut options));
        drop(Dictionary::own(options));
        opened?;
        let input = Input::wrap(context);
        status(ffi::avformat_find_stream_info(context, ptr::null_mut())).map(|()| input)
    }
}

fn refusal(error: Error, request: &CameraRequest) -> Fault {
    match error {
        Error::Other { errno: error::ENOENT | error::ENODEV | error::ENXIO } => Fault::NoCamera,
        Error::Other { errno: error::EBUSY } => Fault::CameraBusy,
        Error::Other { errno: error::EACCES } => {
            Fault::Io(io::Error::new(ErrorKind::PermissionDenied, "no permission; on Linux, join the `video` group"))
        }
        _ => {
            let format = request.format.as_deref().unwrap_or("any format");
            let mode = format!("{}x{} at {} fps in {format}", request.size.x, request.size.y, request.rate);
            Fault::CameraRefused { mode, cause: error.to_string() }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_driver_gets_its_own_spelling_and_a_busy_camera_is_named_so() {
        let request = |driver: &str, device: &str| CameraRequest {
            driver: driver.into(),
            device: device.into(),
            ..Default::default()
        };
        let requests = [("v4l2", "2"), ("v4l2", "/dev/left"), ("avfoundation", "1"), ("dshow", "HD Cam")];
        let addresses = requests.map(|(driver, device)| address(&request(driver, device)).unwrap());
        assert_eq!(addresses, ["/dev/video2", "/dev/left", "1:none", "video=HD Cam"]);
        assert!(matches!(refusal(Error::from(-error::EBUSY), &request("v4l2", "0")), Fault::CameraBusy));
    }
}
