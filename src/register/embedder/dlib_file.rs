//! Translates dlib's ResNet for faces to ONNX.
//!
//! dlib's file holds the weights in the order of the layers, and leaves the graph to the program that reads it. The file
//! is pinned by its checksum, so each layer is simply found by its tag.

use super::onnx::{Attribute, GraphProto, ModelProto, Node, TensorProto, Value};

/// The channels of each stage, and its residual blocks. The first block of each later stage halves the image.
const STAGES: [(usize, usize); 5] = [(32, 3), (64, 4), (128, 3), (256, 3), (256, 1)];
const INPUT: &str = "input";

/// The network from red, green and blue planes of `side`² samples to `outputs` numbers.
pub fn to_onnx(file: &[u8], side: usize, outputs: usize) -> Option<ModelProto> {
    let mut translator = Translator { rest: file, graph: GraphProto::default() };
    let image = translator.convolve(Image { name: INPUT.into(), channels: 3, side }, STAGES[0].0, 7, 2)?;
    let image = translator.relu(image);
    let mut image = translator.pool("MaxPool", image, 3);
    for (stage, (channels, blocks)) in STAGES.into_iter().enumerate() {
        for block in 0..blocks {
            image = translator.residual_block(image, channels, if stage > 0 && block == 0 { 2 } else { 1 })?;
        }
    }
    let output = translator.project(image, outputs)?;
    let (inputs, outputs) = (vec![Value { name: INPUT.into() }], vec![Value { name: output }]);
    Some(ModelProto::of(GraphProto { inputs, outputs, ..translator.graph }))
}

#[derive(Clone)]
struct Image {
    name: String,
    channels: usize,
    side: usize,
}

struct Translator<'a> {
    /// The bytes not yet read.
    rest: &'a [u8],
    graph: GraphProto,
}

impl Translator<'_> {
    fn residual_block(&mut self, input: Image, channels: usize, stride: usize) -> Option<Image> {
        let first = self.convolve(input.clone(), channels, 3, stride)?;
        let first = self.relu(first);
        let second = self.convolve(first, channels, 3, 1)?;
        let shortcut = if stride == 1 { input } else { self.pool("AveragePool", input, 2) };
        // dlib adds images of unequal sizes as if the smaller ended in zeros.
        let side = shortcut.side.max(second.side);
        let terms = [second, shortcut].map(|image| self.padded(image, channels, side));
        let name = self.node("Add", terms, []);
        Some(self.relu(Image { name, channels, side }))
    }

    /// A convolution, with the affine layer after it folded in. dlib pads only at a stride of 1.
    fn convolve(&mut self, image: Image, channels: usize, size: usize, stride: usize) -> Option<Image> {
        let (mut filters, affine) = (self.parameters("con_4", 0)?, self.parameters("affine_", 0)?);
        let (gains, offsets) = affine.split_at_checked(channels)?;
        let biases = filters.split_off(filters.len().checked_sub(channels)?);
        for (filter, gain) in filters.chunks_mut(image.channels * size * size).zip(gains) {
            filter.iter_mut().for_each(|weight| *weight *= gain);
        }
        let biases: Vec<_> =
            biases.iter().zip(gains).zip(offsets).map(|((b, gain), offset)| b * gain + offset).collect();
        let filters = self.constant(TensorProto::floats(&[channels, image.channels, size, size], &filters));
        let biases = self.constant(TensorProto::floats(&[channels], &biases));
        let padding = if stride == 1 { size / 2 } else { 0 };
        let name = self.node("Conv", [image.name, filters, biases], window(size, stride, padding));
        Some(Image { name, channels, side: (image.side + 2 * padding - size) / stride + 1 })
    }

    /// The mean over the image, times the last layer's matrix.
    fn project(&mut self, image: Image, outputs: usize) -> Option<String> {
        let matrix = self.parameters("fc_2", 2).filter(|matrix| matrix.len() == image.channels * outputs)?;
        let transposed: Vec<_> =
            (0..outputs).flat_map(|output| matrix[output..].iter().step_by(outputs)).copied().collect();
        let filters = self.constant(TensorProto::floats(&[outputs, image.channels, 1, 1], &transposed));
        let mean = self.node("GlobalAveragePool", [image.name], []);
        Some(self.node("Conv", [mean, filters], window(1, 1, 0)))
    }

    fn relu(&mut self, image: Image) -> Image {
        Image { name: self.node("Relu", [image.name], []), ..image }
    }

    fn pool(&mut self, operator: &str, image: Image, size: usize) -> Image {
        let side = (image.side - size) / 2 + 1;
        Image { name: self.node(operator, [image.name], window(size, 2, 0)), side, ..image }
    }

    fn padded(&mut self, image: Image, channels: usize, side: usize) -> String {
        let ends = [0, channels - image.channels, side - image.side, side - image.side];
        if ends == [0; 4] {
            return image.name;
        }
        let pads = self.constant(TensorProto::integers([[0; 4], ends].as_flattened()));
        self.node("Pad", [image.name, pads], [])
    }

    /// The tensor of the next layer with this tag, which follows `skipped` integers.
    fn parameters(&mut self, tag: &str, skipped: usize) -> Option<Vec<f32>> {
        let start = self.rest.windows(tag.len()).position(|bytes| bytes == tag.as_bytes())?;
        self.rest = &self.rest[start + tag.len()..];
        // A version, then four lengths.
        (0..=skipped).try_for_each(|_| self.integer().map(drop))?;
        let count = (0..4).try_fold(size_of::<f32>(), |count, _| count.checked_mul(self.integer()?))?;
        Some(self.rest.split_off(..count)?.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
    }

    /// A count of bytes, then those bytes from the lowest.
    fn integer(&mut self) -> Option<usize> {
        let length = usize::from(*self.rest.split_off_first()?);
        Some(self.rest.split_off(..length)?.iter().rfold(0, |value, &byte| value << 8 | usize::from(byte)))
    }

    fn constant(&mut self, mut tensor: TensorProto) -> String {
        let name = format!("constant {}", self.graph.constants.len());
        tensor.name.clone_from(&name);
        self.graph.constants.push(tensor);
        name
    }

    /// Adds a node, and returns the name of its output.
    fn node(
        &mut self,
        operator: &str,
        inputs: impl Into<Vec<String>>,
        attributes: impl Into<Vec<Attribute>>,
    ) -> String {
        let output = format!("node {}", self.graph.nodes.len());
        let (inputs, attributes) = (inputs.into(), attributes.into());
        self.graph.nodes.push(Node { inputs, output: output.clone(), operator: operator.into(), attributes });
        output
    }
}

fn window(size: usize, stride: usize, padding: usize) -> [Attribute; 3] {
    [
        Attribute::integers("kernel_shape", &[size; 2]),
        Attribute::integers("strides", &[stride; 2]),
        Attribute::integers("pads", &[padding; 4]),
    ]
}
