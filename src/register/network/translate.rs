//! Turns part of a TensorFlow Lite graph into an ONNX one that keeps its images channel first throughout.

use super::onnx::{self, Attribute};
use super::tflite::{self, Kind, Operator, Striding};
use crate::register::RegisterError;

/// The model that computes tensor `wanted` from tensors that are `known`, and the ones that it takes, in order.
pub fn to_onnx(
    source: &tflite::Graph,
    known: &[usize],
    wanted: usize,
) -> Result<(onnx::ModelProto, Vec<usize>), RegisterError> {
    let mut translator = Translator { source, known, visited: Vec::new(), target: onnx::GraphProto::default() };
    translator.compute(wanted)?;
    let inputs: Vec<_> = translator.visited.into_iter().filter(|tensor| known.contains(tensor)).collect();
    let values = |tensors: &[usize]| tensors.iter().map(|tensor| onnx::Value { name: tensor.to_string() }).collect();
    let graph = onnx::GraphProto { inputs: values(&inputs), outputs: values(&[wanted]), ..translator.target };
    Ok((onnx::ModelProto::of(graph), inputs))
}

struct Translator<'a> {
    source: &'a tflite::Graph<'a>,
    known: &'a [usize],
    visited: Vec<usize>,
    target: onnx::GraphProto,
}

impl Translator<'_> {
    /// Adds the nodes that lead to `tensor`, and returns its name.
    fn compute(&mut self, tensor: usize) -> Result<String, RegisterError> {
        if !self.visited.contains(&tensor) {
            self.visited.push(tensor);
            if !self.known.contains(&tensor) {
                let operator = self.source.maker_of(tensor).ok_or_else(|| RegisterError::network("a broken graph"))?;
                self.translate(operator)?;
                self.target.nodes.last_mut().expect("each operator adds a node").output = tensor.to_string();
            }
        }
        Ok(tensor.to_string())
    }

    fn translate(&mut self, operator: &Operator) -> Result<String, RegisterError> {
        let (source, inputs) = (self.source, &operator.inputs);
        let first = self.compute(inputs[0])?;
        Ok(match operator.kind {
            Kind::Add => {
                let second = self.compute(inputs[1])?;
                self.node("Add", [first, second], [])
            }
            Kind::Concatenate { axis } => {
                let second = self.compute(inputs[1])?;
                self.node("Concat", [first, second], [Attribute::integer("axis", axis)])
            }
            Kind::Convolve(window) => self.convolve(first, operator, window),
            Kind::MaxPool { window, size } => self.node("MaxPool", [first], self.window(inputs[0], window, size)),
            // The networks only ever append channels, and rten concatenates much faster than it pads.
            Kind::Pad => {
                let mut shape = source.channel_first_shape(operator.output);
                shape[1] -= source.channel_first_shape(inputs[0])[1];
                let zeros = self.constant(onnx::TensorProto::floats(&shape, &vec![0.0; shape.iter().product()]));
                self.node("Concat", [first, zeros], [Attribute::integer("axis", 1)])
            }
            Kind::Prelu => {
                let slopes = source.weights(inputs[1]);
                let slopes = self.constant(onnx::TensorProto::floats(&[slopes.len(), 1, 1], &slopes));
                self.node("PRelu", [first, slopes], [])
            }
            Kind::Relu => self.node("Relu", [first], []),
            Kind::Reshape => self.reshape(first, &source.tensors[operator.output].shape),
            other => return Err(RegisterError::network(format!("{other:?} is not supported"))),
        })
    }

    /// Reshapes an image in TensorFlow's order, channel last.
    fn reshape(&mut self, image: String, shape: &[usize]) -> String {
        let channel_last = self.node("Transpose", [image], [Attribute::integers("perm", &[0, 2, 3, 1])]);
        let shape = self.constant(onnx::TensorProto::integers(shape));
        self.node("Reshape", [channel_last, shape], [])
    }

    fn convolve(&mut self, image: String, operator: &Operator, window: Striding) -> String {
        let [input, filter, bias] = [0, 1, 2].map(|index| operator.inputs[index]);
        let shape @ [filters, channels, size, _] = self.source.channel_first_shape(filter);
        let bias = self.constant(onnx::TensorProto::floats(&[filters], &self.source.weights(bias)));
        let (weights, taps) = (self.source.weights(filter), size * size);
        if !window.padded && size == self.source.tensors[input].shape[1] {
            // A filter as large as the image is a matrix times a vector, which needs no repacking of its weights.
            let vector = self.reshape(image, &[1, taps * channels]);
            let matrix = self.constant(onnx::TensorProto::floats(&[filters, taps * channels], &weights));
            let product = self.node("Gemm", [vector, matrix, bias], [Attribute::integer("transB", 1)]);
            let shape = self.constant(onnx::TensorProto::integers(&[1, filters, 1, 1]));
            return self.node("Reshape", [product, shape], []);
        }
        let mut channel_first = Vec::with_capacity(weights.len());
        for filter in weights.chunks(taps * channels) {
            for channel in 0..channels {
                channel_first.extend((0..taps).map(|tap| filter[tap * channels + channel]));
            }
        }
        let filter = self.constant(onnx::TensorProto::floats(&shape, &channel_first));
        self.node("Conv", [image, filter, bias], self.window(input, window, size))
    }

    fn window(&self, image: usize, Striding { padded, stride }: Striding, size: usize) -> [Attribute; 3] {
        let side = self.source.tensors[image].shape[1];
        let padding = if padded { ((side.div_ceil(stride) - 1) * stride + size).saturating_sub(side) } else { 0 };
        // An odd sample of padding goes after the image.
        let (before, after) = (padding / 2, padding.div_ceil(2));
        [
            Attribute::integers("kernel_shape", &[size; 2]),
            Attribute::integers("strides", &[stride; 2]),
            Attribute::integers("pads", &[before, before, after, after]),
        ]
    }

    fn constant(&mut self, mut tensor: onnx::TensorProto) -> String {
        let name = format!("constant {}", self.target.constants.len());
        tensor.name.clone_from(&name);
        self.target.constants.push(tensor);
        name
    }

    /// Adds a node, and returns the name of its output.
    fn node(
        &mut self,
        operator: &str,
        inputs: impl Into<Vec<String>>,
        attributes: impl Into<Vec<Attribute>>,
    ) -> String {
        let output = format!("node {}", self.target.nodes.len());
        let (inputs, attributes) = (inputs.into(), attributes.into());
        self.target.nodes.push(onnx::Node { inputs, output: output.clone(), operator: operator.into(), attributes });
        output
    }
}
