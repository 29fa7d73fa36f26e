//! NumPy arrays in and out with no copy, through NumPy's array interface. Python 3.10's stable ABI has no buffers.

use std::io::Cursor;

use ninelight::image::{ImageFormat, RgbImage};
use ninelight::{Picture, PixelFormat, Plane};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// A NumPy array of pixels, whose rows the library can read where they are.
pub struct Pixels<'py> {
    _array: Bound<'py, PyAny>,
    /// The lowest address of the first row.
    start: usize,
    size: [usize; 2],
    stride: usize,
    format: PixelFormat,
}

impl<'py> Pixels<'py> {
    /// Crops and reversed channels are taken as they are. Any other view is copied.
    pub fn of(array: &Bound<'py, PyAny>, bgr: bool) -> PyResult<Self> {
        let py = array.py();
        let array = py.import(intern!(py, "numpy"))?.call_method1(intern!(py, "asarray"), (array,))?;
        let interface = array.getattr(intern!(py, "__array_interface__"))?;
        if interface.get_item(intern!(py, "typestr"))?.extract::<String>()? != "|u1" {
            let found = array.getattr("dtype")?;
            return Err(PyTypeError::new_err(format!("a picture is an array of uint8, from 0 to 255, not of {found}")));
        }
        let shape = array.getattr(intern!(py, "shape"))?;
        let (height, width, channels) = match shape.extract::<Vec<usize>>()?[..] {
            [height, width] => (height, width, 1),
            [height, width, channels @ (1 | 3 | 4)] => (height, width, channels),
            _ => {
                let expected = "(height, width) or (height, width, 1, 3 or 4)";
                return Err(PyValueError::new_err(format!("a picture has the shape {expected}, not {shape}")));
            }
        };
        if ![width, height].iter().all(|side| (1..=Picture::MAX_SIDE as usize).contains(side)) {
            let most = Picture::MAX_SIDE;
            return Err(PyValueError::new_err(format!("a picture has 1 to {most} pixels a side, not {shape}")));
        }
        let (first, _): (usize, bool) = interface.get_item(intern!(py, "data"))?.extract()?;
        let strides: Option<Vec<isize>> = interface.get_item(intern!(py, "strides"))?.extract()?;
        let has_rows = |down: isize, across| across == channels as isize && down >= (width * channels) as isize;
        let (start, stride, bgr) = match strides.as_deref() {
            None => (first, width * channels, bgr),
            Some(&[down, across] | &[down, across, 1]) if has_rows(down, across) => (first, down as usize, bgr),
            Some(&[down, across @ 3, -1]) if has_rows(down, across) => (first - 2, down as usize, !bgr),
            Some(_) => return Self::of(&array.call_method0("copy")?, bgr),
        };
        let format = match (channels, bgr) {
            (1, _) => PixelFormat::Grey,
            (3, false) => PixelFormat::Rgb,
            (3, true) => PixelFormat::Bgr,
            (_, false) => PixelFormat::Rgba,
            (_, true) => PixelFormat::Bgra,
        };
        Ok(Self { _array: array, start, size: [width, height], stride, format })
    }

    pub fn picture(&self) -> Picture<'_> {
        let Self { start, size: [width, height], stride, format, .. } = *self;
        let length = (height - 1) * stride + width * format.bytes();
        // SAFETY: these bytes run from the array's first element to its last, and the array is kept alive.
        let bytes = unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), length) };
        Picture::packed(width as u32, height as u32, Plane { bytes, stride }, format).expect("the size was checked")
    }
}

/// A picture as a file: PNG if it is `compressed`, else PNM, which is several times faster to write and read.
#[pyfunction]
pub fn encode(py: Python, picture: &Bound<PyAny>, bgr: bool, compressed: bool) -> PyResult<Vec<u8>> {
    let (pixels, mut file) = (Pixels::of(picture, bgr)?, Cursor::new(Vec::new()));
    let (picture, format) = (pixels.picture(), if compressed { ImageFormat::Png } else { ImageFormat::Pnm });
    py.detach(|| picture.to_rgb().write_to(&mut file, format)).expect("both hold any picture");
    Ok(file.into_inner())
}

/// Values that become a NumPy array, which then owns them.
#[pyclass(frozen, module = "_ninelight.native")]
pub struct Array {
    _values: Box<dyn Send + Sync>,
    address: usize,
    /// NumPy's code for the type, such as `f8`.
    kind: &'static str,
    shape: Vec<usize>,
}

impl Array {
    pub fn new<T: Send + Sync + 'static>(mut values: Vec<T>, kind: &'static str, shape: &[usize]) -> Self {
        assert!(size_of_val(&values[..]) >= Self::bytes_of(kind) * shape.iter().product::<usize>());
        Self { address: values.as_mut_ptr().expose_provenance(), _values: Box::new(values), kind, shape: shape.into() }
    }

    pub fn bytes_of(kind: &str) -> usize {
        kind[1..].parse().expect("a code ends with its bytes")
    }

    pub fn of_image(image: RgbImage) -> Self {
        let shape = [image.height() as usize, image.width() as usize, 3];
        Self::new(image.into_raw(), "u1", &shape)
    }

    pub fn into_numpy(self, py: Python) -> PyResult<Bound<PyAny>> {
        py.import(intern!(py, "numpy"))?.call_method1(intern!(py, "asarray"), (self,))
    }
}

#[pymethods]
impl Array {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("typestr", format!("={}", self.kind))?;
        interface.set_item("shape", pyo3::types::PyTuple::new(py, &self.shape)?)?;
        interface.set_item("data", (self.address, false))?;
        Ok(interface)
    }
}
