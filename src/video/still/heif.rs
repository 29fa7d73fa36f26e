//! HEIC and AVIF photographs, through libheif, which joins their tiles and applies their crop, rotation and mirror.
//!
//! It is loaded when needed and not linked, since the published Rust bindings need a newer one than many systems have.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::Cursor;
use std::sync::LazyLock;
use std::{ptr, slice};

use glam::UVec2;
use image::RgbImage;
use moxcms::ColorProfile;

use super::colour;
use crate::video::shared_library::SharedLibrary;
use crate::video::{Fault, boxes};

const COLORSPACE_RGB: c_int = 1;
const CHROMA_INTERLEAVED_RGB: c_int = 10;
const CHANNEL_INTERLEAVED: c_int = 10;
const SUBERROR_UNSUPPORTED_CODEC: c_int = 3000;
const SUBERROR_NO_DECODER: c_int = 6003;

/// Whether a file begins as a still HEIC or AVIF does. Animations are videos, and have other brands.
pub(super) fn is_announced_by(start: &[u8]) -> bool {
    matches!(start.get(4..12), Some(b"ftypheic" | b"ftypheix" | b"ftypheim" | b"ftypheis" | b"ftypmif1" | b"ftypavif"))
}

/// `heif_error`.
#[repr(C)]
struct Status {
    code: c_int,
    subcode: c_int,
    message: *const c_char,
}

impl Status {
    fn check(self) -> Result<(), Fault> {
        // SAFETY: every status has a message, which lasts as long as the object that gave it.
        let message = || unsafe { CStr::from_ptr(self.message) }.to_string_lossy();
        match (self.code, self.subcode) {
            (0, _) => Ok(()),
            (_, SUBERROR_UNSUPPORTED_CODEC | SUBERROR_NO_DECODER) => Err(Fault::NoHeifLibrary(format!(
                "with a decoder ({}); on Debian and Ubuntu: apt install libheif-plugin-libde265 libheif-plugin-dav1d",
                message()
            ))),
            _ => Err(Fault::Unreadable(message().trim().into())),
        }
    }
}

/// The start of `heif_color_profile_nclx`.
#[repr(C)]
struct Nclx {
    _version: u8,
    primaries: c_int,
    transfer: c_int,
}

type Object = *mut c_void;

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        struct HeifApi {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl HeifApi {
            fn bind(library: &libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of heif.h.
                unsafe { Ok(Self { $($name: *library.get(concat!("heif_", stringify!($name)).as_bytes())?,)* }) }
            }
        }
    };
}

functions! {
    context_alloc() -> Object;
    context_free(Object);
    context_read_from_memory_without_copy(Object, *const u8, usize, Object) -> Status;
    context_get_primary_image_handle(Object, *mut Object) -> Status;
    image_handle_release(Object);
    image_handle_get_width(Object) -> c_int;
    image_handle_get_height(Object) -> c_int;
    image_handle_get_raw_color_profile_size(Object) -> usize;
    image_handle_get_raw_color_profile(Object, *mut u8) -> Status;
    image_handle_get_nclx_color_profile(Object, *mut *mut Nclx) -> Status;
    nclx_color_profile_free(*mut Nclx);
    decode_image(Object, *mut Object, c_int, c_int, Object) -> Status;
    image_release(Object);
    image_get_width(Object, c_int) -> c_int;
    image_get_height(Object, c_int) -> c_int;
    image_get_plane_readonly(Object, c_int, *mut c_int) -> *const u8;
}

static FUNCTIONS: LazyLock<Result<HeifApi, String>> = LazyLock::new(|| {
    let (debian_package, homebrew_formula) = ("libheif1", "libheif");
    SharedLibrary { name: "heif", major_version: 1, prefix: None, debian_package, homebrew_formula }.load(|library| {
        // SAFETY: as heif.h has it. This loads the decoders, in the versions that keep them in plugins.
        unsafe {
            library.get::<unsafe extern "C" fn(Object) -> Status>(b"heif_init").map(|init| init(ptr::null_mut()))
        }
        .ok();
        HeifApi::bind(library)
    })
});

/// An object of libheif's, or null, and the function that frees it.
struct Owned(Object, unsafe extern "C" fn(Object));

impl Drop for Owned {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: it is freed only here.
            unsafe { self.1(self.0) }
        }
    }
}

/// The primary image of a file. Each field borrows from those below it.
pub(super) struct Heif {
    handle: Owned,
    _context: Owned,
    _bytes: Vec<u8>,
    heif: &'static HeifApi,
}

impl Heif {
    pub fn open(mut bytes: Vec<u8>) -> Result<Self, Fault> {
        let heif = FUNCTIONS.as_ref().map_err(|cause| Fault::NoHeifLibrary(cause.clone()))?;
        detach_extras(&mut bytes);
        // SAFETY: the bytes outlive the context.
        unsafe {
            let context = Owned((heif.context_alloc)(), heif.context_free);
            (heif.context_read_from_memory_without_copy)(context.0, bytes.as_ptr(), bytes.len(), ptr::null_mut())
                .check()?;
            let mut handle = Owned(ptr::null_mut(), heif.image_handle_release);
            (heif.context_get_primary_image_handle)(context.0, &mut handle.0).check()?;
            Ok(Self { handle, _context: context, _bytes: bytes, heif })
        }
    }

    pub fn size(&self) -> UVec2 {
        // SAFETY: the handle is valid.
        [self.heif.image_handle_get_width, self.heif.image_handle_get_height]
            .map(|side| unsafe { side(self.handle.0) } as u32)
            .into()
    }

    /// Its ICC profile, else what its colour codes stand for.
    pub fn profile(&self) -> Option<ColorProfile> {
        let (heif, handle) = (self.heif, self.handle.0);
        // SAFETY: the handle is valid, and the buffer has the size that libheif states.
        unsafe {
            let mut icc = vec![0; (heif.image_handle_get_raw_color_profile_size)(handle)];
            if !icc.is_empty() && (heif.image_handle_get_raw_color_profile)(handle, icc.as_mut_ptr()).code == 0 {
                return ColorProfile::new_from_slice(&icc).ok();
            }
            let mut nclx = ptr::null_mut();
            (heif.image_handle_get_nclx_color_profile)(handle, &mut nclx).check().ok()?;
            let Nclx { primaries, transfer, .. } = *nclx.as_ref()?;
            (heif.nclx_color_profile_free)(nclx);
            colour::profile_of_codes(primaries.try_into().ok()?, transfer.try_into().ok()?)
        }
    }

    pub fn decode(&self) -> Result<RgbImage, Fault> {
        let (heif, mut stride) = (self.heif, 0);
        let mut image = Owned(ptr::null_mut(), heif.image_release);
        // SAFETY: the plane has the size and stride that libheif states, and three bytes a pixel.
        unsafe {
            (heif.decode_image)(self.handle.0, &mut image.0, COLORSPACE_RGB, CHROMA_INTERLEAVED_RGB, ptr::null_mut())
                .check()?;
            let plane = (heif.image_get_plane_readonly)(image.0, CHANNEL_INTERLEAVED, &mut stride);
            if plane.is_null() {
                return Err(Fault::Unreadable("it has no colour pixels".into()));
            }
            let [width, height] =
                [heif.image_get_width, heif.image_get_height].map(|side| side(image.0, CHANNEL_INTERLEAVED) as usize);
            let rows: Vec<_> =
                (0..height).map(|y| slice::from_raw_parts(plane.add(y * stride as usize), 3 * width)).collect();
            Ok(RgbImage::from_raw(width as u32, height as u32, rows.concat()).expect("three bytes a pixel"))
        }
    }
}

/// Hides the references from depth maps, gain maps, alpha, thumbnails and metadata to the image. None is needed, and
/// libheif before 1.18 refuses the whole file for those that iPhones write since iOS 18.
fn detach_extras(bytes: &mut [u8]) {
    let (length, mut file) = (bytes.len() as u64, Cursor::new(&*bytes));
    let Some(table) = boxes::find(&mut file, 0..length, &[b"meta", b"iref"]).pop() else { return };
    // A version and flags come first.
    for (kind, content) in boxes::within(&mut file, table.start + 4..table.end) {
        if matches!(&kind, b"auxl" | b"cdsc" | b"thmb") {
            bytes[content.start as usize - 4..][..4].copy_from_slice(b"free");
        }
    }
}
