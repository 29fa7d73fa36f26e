//! The calls into libavdevice. It is loaded only when needed, since it brings libavfilter and its dependencies.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::LazyLock;
use std::time::Instant;

use ffmpeg_next::format::context::Input;
use ffmpeg_next::{Dictionary, Error, codec, decoder, error, ffi, format};

use super::{Driver, Refusal};
use crate::video::ffmpeg::container::{SILENCE, live_options};
use crate::video::ffmpeg::log;
use crate::video::shared_library::SharedLibrary;
use crate::video::{AttachedCamera, Fault};

/// The start of `AVDeviceInfo`.
#[repr(C)]
struct DeviceInfo {
    name: *const c_char,
    description: *const c_char,
}

/// The start of `AVDeviceInfoList`.
#[repr(C)]
struct DeviceList {
    devices: *const *const DeviceInfo,
    count: c_int,
}

struct AvdeviceApi {
    list_sources: unsafe extern "C" fn(*const c_void, *const c_char, *mut c_void, *mut *mut DeviceList) -> c_int,
    free_list: unsafe extern "C" fn(*mut *mut DeviceList),
}

static FUNCTIONS: LazyLock<Result<AvdeviceApi, String>> = LazyLock::new(|| {
    log::start();
    // It must come from the same FFmpeg as libavformat, whose major version it shares.
    let library = SharedLibrary {
        name: "avdevice",
        major_version: format::version() >> 16,
        prefix: format::configuration().split(' ').find_map(|option| option.strip_prefix("--prefix=")),
        debian_package: "ffmpeg",
        homebrew_formula: "ffmpeg",
    };
    // SAFETY: the signatures are those of avdevice.h.
    library.load(|library| unsafe {
        library.get::<unsafe extern "C" fn()>(b"avdevice_register_all")?();
        let list_sources = *library.get(b"avdevice_list_input_sources")?;
        Ok(AvdeviceApi { list_sources, free_list: *library.get(b"avdevice_free_list_devices")? })
    })
});

/// One of libavdevice's input devices.
pub(super) struct InputDevice<'a> {
    name: &'a str,
    format: *const ffi::AVInputFormat,
    functions: &'static AvdeviceApi,
}

impl<'a> InputDevice<'a> {
    pub fn named(name: &'a str) -> Result<Self, Fault> {
        let functions = FUNCTIONS.as_ref().map_err(|cause| Fault::NoDeviceLibrary(cause.clone()))?;
        // SAFETY: the name is a C string.
        let format: *const _ = unsafe { ffi::av_find_input_format(CString::new(name).unwrap_or_default().as_ptr()) };
        if format.is_null() { Err(Fault::NoCameraDriver(name.into())) } else { Ok(Self { name, format, functions }) }
    }

    fn open_input(&self, address: &str, options: &[(&str, String)]) -> Result<Input, Error> {
        let address = CString::new(address).map_err(|_| Error::Other { errno: error::ENOENT })?;
        let (mut dictionary, mut codec) = (live_options(), codec::Id::None);
        for (key, value) in options {
            match decoder::find_by_name(value).filter(|_| *key == Self::FORMAT) {
                Some(decoder) => codec = decoder.id(),
                None => dictionary.set(key, value),
            }
        }
        let status = |code| if code < 0 { Err(Error::from(code)) } else { Ok(()) };
        // SAFETY: FFmpeg frees the context if opening fails, and `Input` owns it otherwise. The interrupt is removed
        // before it is dropped.
        unsafe {
            let mut context = ffi::avformat_alloc_context();
            // The drivers have no common option for the codec.
            context.as_mut().ok_or(Error::Other { errno: error::ENOMEM })?.video_codec_id = codec.into();
            let mut dictionary = dictionary.disown();
            let opened = ffi::avformat_open_input(&mut context, address.as_ptr(), self.format as _, &mut dictionary);
            drop(Dictionary::own(dictionary));
            status(opened)?;
            let input = Input::wrap(context);
            // Without a deadline, this retries a silent camera for ever.
            let deadline = Instant::now() + SILENCE;
            let interrupt = ffmpeg_next::util::interrupt::new(Box::new(move || Instant::now() > deadline));
            (*context).interrupt_callback = interrupt.interrupt;
            let probed = ffi::avformat_find_stream_info(context, ptr::null_mut());
            (*context).interrupt_callback.callback = None;
            drop(interrupt);
            status(probed).map(|()| input)
        }
    }
}

impl Driver for InputDevice<'_> {
    type Opened = Input;

    fn name(&self) -> &str {
        self.name
    }

    fn open(&self, address: &str, options: &[(&str, String)]) -> Result<Input, Refusal> {
        let (opened, log) = log::recording(|| self.open_input(address, options));
        opened.map_err(|error| Refusal { error, log })
    }

    fn sources(&self) -> Result<Vec<AttachedCamera>, Fault> {
        let mut list = ptr::null_mut();
        // SAFETY: after a success the list and all that it points to are valid until it is freed.
        unsafe {
            match (self.functions.list_sources)(self.format.cast(), ptr::null(), ptr::null_mut(), &mut list) {
                0.. => {}
                code if Error::from(code) == (Error::Other { errno: error::ENOSYS }) => {
                    return Err(Fault::CamerasUnlisted(self.name.into()));
                }
                code => return Err(Error::from(code).into()),
            }
            let text = |text| CStr::from_ptr(text).to_string_lossy().into_owned();
            let all = (0..(*list).count as usize).map(|index| &**(*list).devices.add(index));
            let found = all
                .map(|info| AttachedCamera { device: text(info.name), description: text(info.description) })
                .collect();
            (self.functions.free_list)(&mut list);
            Ok(found)
        }
    }
}
