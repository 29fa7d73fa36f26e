//! Reads the few parts of a TensorFlow Lite file that the two networks use. Numbers are the schema's field indices.

use flatbuffers::{InvalidFlatbuffer, Verifier, VerifierOptions, field_index_to_field_offset};

type Read<T> = Result<T, InvalidFlatbuffer>;

/// A flatbuffer table, every access to which is checked against the buffer's bounds.
#[derive(Clone, Copy)]
struct Table<'a> {
    file: &'a [u8],
    start: usize,
}

impl<'a> Table<'a> {
    /// The table that the offset stored at `position` points to.
    fn behind(file: &'a [u8], position: usize) -> Read<Self> {
        Ok(Self { file, start: position + word(file, position)? })
    }

    fn position(self, field: u16) -> Read<Option<usize>> {
        let options = VerifierOptions::default();
        Verifier::new(&options, self.file).visit_table(self.start)?.deref(field_index_to_field_offset(field))
    }

    /// A field that is absent holds zero.
    fn integer(self, field: u16) -> Read<usize> {
        self.position(field)?.map_or(Ok(0), |position| word(self.file, position))
    }

    fn byte(self, field: u16) -> Read<u8> {
        self.position(field)?.map_or(Ok(0), |position| Ok(bytes(self.file, position, 1)?[0]))
    }

    /// Where a vector's elements start, and how many there are.
    fn vector(self, field: u16) -> Read<(usize, usize)> {
        let Some(position) = self.position(field)? else { return Ok((0, 0)) };
        let start = position + word(self.file, position)?;
        Ok((start + 4, word(self.file, start)?))
    }

    fn tables(self, field: u16) -> Read<Vec<Self>> {
        let (start, count) = self.vector(field)?;
        (0..count).map(|index| Self::behind(self.file, start + 4 * index)).collect()
    }

    fn indices(self, field: u16) -> Read<Vec<usize>> {
        let (start, count) = self.vector(field)?;
        (0..count).map(|index| word(self.file, start + 4 * index)).collect()
    }

    /// Padding and stride, which the options of convolutions and pools both begin with.
    fn window(self) -> Read<Window> {
        Ok(Window { padded: self.byte(0)? == 0, stride: self.integer(1)? })
    }
}

fn bytes(file: &[u8], start: usize, length: usize) -> Read<&[u8]> {
    Verifier::new(&VerifierOptions::default(), file).range_in_buffer(start, length)?;
    Ok(&file[start..start + length])
}

fn word(file: &[u8], position: usize) -> Read<usize> {
    Ok(Verifier::new(&VerifierOptions::default(), file).get_uoffset(position)? as usize)
}

/// A finite f16. Its bits, moved into place, are an f32 that is too small by the difference in exponent bias, 112.
fn from_half(bits: u16) -> f32 {
    let bits = u32::from(bits);
    f32::from_bits((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * f32::from_bits((127 + 112) << 23)
}

/// An activation, or a constant with its data. Images are laid out as batch, height, width, channels.
pub struct Tensor<'a> {
    pub shape: Vec<usize>,
    data: &'a [u8],
}

/// How a square filter slides over an image.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// Whether the image is padded so that the output has `size / stride` samples.
    pub padded: bool,
    pub stride: usize,
}

/// The operators of the two networks. Neither uses dilation or fused activations.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Add,
    Concatenate { axis: usize },
    Convolve(Window),
    ConvolveDepthwise(Window),
    Dequantize,
    MaxPool { window: Window, size: usize },
    Pad,
    Prelu,
    Relu,
    Reshape,
    Unknown,
}

pub struct Operator {
    pub kind: Kind,
    pub inputs: Vec<usize>,
    pub output: usize,
}

/// Operators in the order in which they run, over tensors named by index.
pub struct Graph<'a> {
    pub tensors: Vec<Tensor<'a>>,
    pub operators: Vec<Operator>,
    pub input: usize,
    pub outputs: Vec<usize>,
}

impl<'a> Graph<'a> {
    /// Reads a file whose checksum is known, and whose indices are therefore in range.
    pub fn read(file: &'a [u8]) -> Read<Self> {
        let model = Table::behind(file, 0)?;
        let (codes, graph, buffers) = (model.tables(1)?, model.tables(2)?[0], model.tables(4)?);
        let tensor = |table: Table| {
            let (start, length) = buffers[table.integer(2)?].vector(0)?;
            Ok(Tensor { shape: table.indices(0)?, data: bytes(file, start, length)? })
        };
        let operator = |table: Table| {
            let options = || Table::behind(file, table.position(4)?.unwrap_or(file.len()));
            let kind = match codes[table.integer(0)?].byte(0)? {
                0 => Kind::Add,
                2 => Kind::Concatenate { axis: options()?.integer(0)? },
                3 => Kind::Convolve(options()?.window()?),
                4 => Kind::ConvolveDepthwise(options()?.window()?),
                6 => Kind::Dequantize,
                17 => Kind::MaxPool { window: options()?.window()?, size: options()?.integer(3)? },
                19 => Kind::Relu,
                22 => Kind::Reshape,
                34 => Kind::Pad,
                54 => Kind::Prelu,
                _ => Kind::Unknown,
            };
            Ok(Operator { kind, inputs: table.indices(1)?, output: table.indices(2)?[0] })
        };
        Ok(Self {
            tensors: graph.tables(0)?.into_iter().map(tensor).collect::<Read<_>>()?,
            operators: graph.tables(3)?.into_iter().map(operator).collect::<Read<_>>()?,
            input: graph.indices(1)?[0],
            outputs: graph.indices(2)?,
        })
    }

    pub fn maker_of(&self, tensor: usize) -> Option<&Operator> {
        self.operators.iter().find(|operator| operator.output == tensor)
    }

    /// The shape of an image or a filter as batch, channels, height, width.
    pub fn channel_first_shape(&self, tensor: usize) -> [usize; 4] {
        [0, 3, 1, 2].map(|axis| self.tensors[tensor].shape[axis])
    }

    /// A tensor of weights. Both networks store them all as f16, behind a conversion.
    pub fn weights(&self, tensor: usize) -> Vec<f32> {
        let stored = self.maker_of(tensor).map_or(tensor, |conversion| conversion.inputs[0]);
        self.tensors[stored].data.as_chunks().0.iter().map(|&half| from_half(u16::from_le_bytes(half))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_convert_exactly() {
        let cases = [(0, 0.0), (0x3c00, 1.0), (0xc100, -2.5), (0x7bff, 65504.0), (1, 1.0 / 16_777_216.0)];
        assert_eq!(cases.map(|(bits, _)| from_half(bits)), cases.map(|(_, value)| value));
    }
}
