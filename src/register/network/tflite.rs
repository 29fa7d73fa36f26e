//! Reads the few parts of a TensorFlow Lite file that the networks use. Numbers are the schema's field indices.

use flatbuffers::{InvalidFlatbuffer, Verifier, VerifierOptions, field_index_to_field_offset};
use half::f16;
use half::slice::HalfFloatSliceExt;

#[derive(Debug, thiserror::Error)]
pub enum Malformed {
    #[error(transparent)]
    Flatbuffer(#[from] InvalidFlatbuffer),
    #[error("it refers to a part that it does not have")]
    Index,
}

type Read<T> = Result<T, Malformed>;

fn item<T: Copy>(list: &[T], index: usize) -> Read<T> {
    list.get(index).copied().ok_or(Malformed::Index)
}

/// A flatbuffer table, every access to which is checked against the buffer's bounds.
#[derive(Clone, Copy)]
struct FlatTable<'a> {
    file: &'a [u8],
    start: usize,
}

impl<'a> FlatTable<'a> {
    /// The table that the offset stored at `position` points to.
    fn behind(file: &'a [u8], position: usize) -> Read<Self> {
        Ok(Self { file, start: position + word(file, position)? })
    }

    fn position(self, field: u16) -> Read<Option<usize>> {
        let options = VerifierOptions::default();
        Ok(Verifier::new(&options, self.file).visit_table(self.start)?.deref(field_index_to_field_offset(field))?)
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

    /// Padding and stride, which the options of both convolutions begin with.
    fn window(self) -> Read<Striding> {
        Ok(Striding { padded: self.byte(0)? == 0, stride: self.integer(1)? })
    }
}

fn bytes(file: &[u8], start: usize, length: usize) -> Read<&[u8]> {
    Verifier::new(&VerifierOptions::default(), file).range_in_buffer(start, length)?;
    Ok(&file[start..start + length])
}

fn word(file: &[u8], position: usize) -> Read<usize> {
    Ok(Verifier::new(&VerifierOptions::default(), file).get_uoffset(position)? as usize)
}

/// An activation, or a constant with its data. Images are laid out as batch, height, width, channels.
pub struct Tensor<'a> {
    pub shape: Vec<usize>,
    data: &'a [u8],
}

/// How a square filter slides over an image.
#[derive(Clone, Copy, Debug)]
pub struct Striding {
    /// Whether the image is padded so that the output has `size / stride` samples.
    pub padded: bool,
    pub stride: usize,
}

/// The operators of the networks. None uses dilation or a fused activation, and all pools are of 2×2.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Add,
    Concatenate,
    Convolve(Striding),
    ConvolveDepthwise(Striding),
    Dequantize,
    MaxPool,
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
    /// Every tensor that the graph names exists. Whether their shapes fit together is left to the file's checksum.
    pub fn read(file: &'a [u8]) -> Read<Self> {
        let model = FlatTable::behind(file, 0)?;
        let (codes, graph, buffers) = (model.tables(1)?, item(&model.tables(2)?, 0)?, model.tables(4)?);
        let tensor = |table: FlatTable| {
            let (start, length) = item(&buffers, table.integer(2)?)?.vector(0)?;
            Ok(Tensor { shape: table.indices(0)?, data: bytes(file, start, length)? })
        };
        let tensors = graph.tables(0)?.into_iter().map(tensor).collect::<Read<Vec<_>>>()?;
        let named = |table: FlatTable, field| {
            let indices = table.indices(field)?;
            if indices.iter().all(|&index| index < tensors.len()) { Ok(indices) } else { Err(Malformed::Index) }
        };
        let operator = |table: FlatTable| {
            let window = || FlatTable::behind(file, table.position(4)?.unwrap_or(file.len()))?.window();
            let kind = match item(&codes, table.integer(0)?)?.byte(0)? {
                0 => Kind::Add,
                2 => Kind::Concatenate,
                3 => Kind::Convolve(window()?),
                4 => Kind::ConvolveDepthwise(window()?),
                6 => Kind::Dequantize,
                17 => Kind::MaxPool,
                19 => Kind::Relu,
                22 => Kind::Reshape,
                34 => Kind::Pad,
                54 => Kind::Prelu,
                _ => Kind::Unknown,
            };
            Ok(Operator { kind, inputs: named(table, 1)?, output: item(&named(table, 2)?, 0)? })
        };
        Ok(Self {
            operators: graph.tables(3)?.into_iter().map(operator).collect::<Read<_>>()?,
            input: item(&named(graph, 1)?, 0)?,
            outputs: named(graph, 2)?,
            tensors,
        })
    }

    pub fn maker_of(&self, tensor: usize) -> Option<&Operator> {
        self.operators.iter().find(|operator| operator.output == tensor)
    }

    pub fn channels(&self, tensor: usize) -> usize {
        self.tensors[tensor].shape[3]
    }

    /// A tensor of weights. They are stored as f32, or as f16 behind a conversion.
    pub fn weights(&self, tensor: usize) -> Vec<f32> {
        let data = |tensor: usize| self.tensors[tensor].data;
        match self.maker_of(tensor).map(|conversion| data(conversion.inputs[0])) {
            Some(bytes) => {
                let halves: Vec<_> = bytes.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes)).collect();
                let mut values = vec![0.0; halves.len()];
                halves.convert_to_f32_slice(&mut values);
                values
            }
            None => data(tensor).as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use flatbuffers::{FlatBufferBuilder, TableFinishedWIPOffset, UnionWIPOffset, WIPOffset};

    use super::*;

    type Field = (u16, WIPOffset<UnionWIPOffset>);

    fn table(
        file: &mut FlatBufferBuilder,
        numbers: &[(u16, u32)],
        parts: &[Field],
    ) -> WIPOffset<TableFinishedWIPOffset> {
        let start = file.start_table();
        numbers.iter().for_each(|&(field, value)| file.push_slot_always(field_index_to_field_offset(field), value));
        parts.iter().for_each(|&(field, part)| file.push_slot_always(field_index_to_field_offset(field), part));
        file.end_table(start)
    }

    fn list<T: flatbuffers::Push<Output: 'static>>(file: &mut FlatBufferBuilder, field: u16, items: &[T]) -> Field {
        (field, file.create_vector(items).as_union_value())
    }

    /// A model that convolves tensor 0 at stride 2 with tensor 1, which holds a 1, into tensor 2.
    fn model() -> Vec<u8> {
        let file = &mut FlatBufferBuilder::new();
        let buffers = [&[][..], &1.0_f32.to_le_bytes()].map(|data| {
            let data = list(file, 0, data);
            table(file, &[], &[data])
        });
        let tensors = [(4_u32, 0), (1, 1), (2, 0)].map(|(side, buffer)| {
            let shape = list(file, 0, &[1, side, side, 1]);
            table(file, &[(2, buffer)], &[shape])
        });
        let options = (4, table(file, &[(1, 2)], &[]).as_union_value());
        let parts = [list(file, 1, &[0_u32, 1]), list(file, 2, &[2_u32]), options];
        let operator = table(file, &[(0, 0)], &parts);
        let parts =
            [list(file, 0, &tensors), list(file, 1, &[0_u32]), list(file, 2, &[2_u32]), list(file, 3, &[operator])];
        let (graph, code) = (table(file, &[], &parts), table(file, &[(0, 3)], &[]));
        let parts = [list(file, 1, &[code]), list(file, 2, &[graph]), list(file, 4, &buffers)];
        let model = table(file, &[], &parts);
        file.finish_minimal(model);
        file.finished_data().to_vec()
    }

    #[test]
    fn a_model_is_read_and_a_damaged_one_is_refused_or_names_only_its_own_tensors() {
        let whole = model();
        let graph = Graph::read(&whole).unwrap();
        assert!(matches!(graph.maker_of(2).unwrap().kind, Kind::Convolve(Striding { padded: true, stride: 2 })));
        assert_eq!((&graph.tensors[graph.input].shape[..], graph.weights(1)), (&[1, 4, 4, 1][..], vec![1.0]));

        let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..5000 {
            let mut bytes = whole.clone();
            for _ in 0..random.usize(1..4) {
                bytes[random.usize(..whole.len())] = [0, 4, 255, random.u8(..)][random.usize(..4)];
            }
            bytes.truncate(random.usize(..8 * whole.len()));
            let Ok(Graph { tensors, operators, input, outputs }) = Graph::read(&bytes) else {
                refused += 1;
                continue;
            };
            let named = operators.iter().flat_map(|operator| operator.inputs.iter().chain([&operator.output]));
            assert!(named.chain(&outputs).chain([&input]).all(|&index| index < tensors.len()));
        }
        assert!((1000..5000).contains(&refused), "{refused}");
    }
}
