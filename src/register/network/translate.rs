//! Turns a TensorFlow Lite graph into an ONNX one that keeps its images channel first throughout.

use super::onnx::{self, Attribute};
use super::tflite::{self, Kind, Operator, Window};
use crate::register::RegisterError;

pub fn to_onnx(source: tflite::Graph) -> Result<onnx::Model, RegisterError> {
    let value = |&tensor: &usize| onnx::Value { name: tensor.to_string() };
    let (inputs, outputs) = (vec![value(&source.input)], source.outputs.iter().map(value).collect());
    let mut translator =
        Translator { tensors: source.tensors, target: onnx::Graph { inputs, outputs, ..Default::default() } };
    for operator in &source.operators {
        translator.translate(operator)?;
    }
    Ok(onnx::Model::of(translator.target))
}

struct Translator<'a> {
    tensors: Vec<tflite::Tensor<'a>>,
    target: onnx::Graph,
}

impl Translator<'_> {
    fn translate(&mut self, operator: &Operator) -> Result<(), RegisterError> {
        let Operator { kind, ref inputs, output } = *operator;
        let names: Vec<_> = inputs.iter().map(usize::to_string).collect();
        let (first, result) = (names[0].clone(), output.to_string());
        match kind {
            // Both networks store every weight as f16, so the conversion is done once, here.
            Kind::Dequantize => self.tensors[output].data = self.tensors[inputs[0]].data,
            Kind::Add => self.node("Add", names, result, []),
            Kind::Relu => self.node("Relu", names, result, []),
            Kind::Concatenate { axis } => self.node("Concat", names, result, [Attribute::integer("axis", axis)]),
            Kind::Convolve(window) => self.convolve(operator, window, false),
            Kind::ConvolveDepthwise(window) => self.convolve(operator, window, true),
            Kind::MaxPool { window, size } => {
                self.node("MaxPool", names, result, self.window_attributes(inputs[0], window, size));
            }
            Kind::Prelu => {
                let slopes = self.weights(inputs[1]);
                let slopes = self.constant(onnx::Tensor::floats(&[slopes.len(), 1, 1], &slopes));
                self.node("PRelu", vec![first, slopes], result, []);
            }
            Kind::Pad => {
                // From (before, after) for each of N, H, W, C to all befores, then all afters, for N, C, H, W.
                let pads = tflite::integers(self.tensors[inputs[1]].data);
                let pads = self.constant(onnx::Tensor::integers(&[0, 6, 2, 4, 1, 7, 3, 5].map(|i| pads[i] as usize)));
                self.node("Pad", vec![first, pads], result, []);
            }
            Kind::Reshape => {
                let channel_last = format!("{result} channel last");
                self.node("Transpose", vec![first], channel_last.clone(), [Attribute::integers("perm", &[0, 2, 3, 1])]);
                let shape = self.constant(onnx::Tensor::integers(&self.tensors[output].shape));
                self.node("Reshape", vec![channel_last, shape], result, []);
            }
            Kind::Unknown(code) => return Err(RegisterError::network(format!("operator {code} is not supported"))),
        }
        Ok(())
    }

    fn convolve(&mut self, operator: &Operator, window: Window, depthwise: bool) {
        let [image, filter, bias] = [0, 1, 2].map(|index| operator.inputs[index]);
        let [filters, size, _, channels] = [0, 1, 2, 3].map(|axis| self.tensors[filter].shape[axis]);
        let (weights, taps) = (self.weights(filter), size * size);
        let mut channel_first = Vec::with_capacity(weights.len());
        for filter in weights.chunks(taps * channels) {
            for channel in 0..channels {
                channel_first.extend((0..taps).map(|tap| filter[tap * channels + channel]));
            }
        }
        let groups = if depthwise { channels } else { 1 };
        let shape = [filters * groups, channels / groups, size, size];
        let filter = self.constant(onnx::Tensor::floats(&shape, &channel_first));
        let bias = self.constant(onnx::Tensor::floats(&shape[..1], &self.weights(bias)));
        let attributes = self.window_attributes(image, window, size).into_iter();
        let attributes = attributes.chain([Attribute::integer("group", groups)]);
        self.node("Conv", vec![image.to_string(), filter, bias], operator.output.to_string(), attributes);
    }

    fn window_attributes(&self, image: usize, Window { padded, stride }: Window, size: usize) -> [Attribute; 3] {
        let side = self.tensors[image].shape[1];
        let padding = if padded { ((side.div_ceil(stride) - 1) * stride + size).saturating_sub(side) } else { 0 };
        // An odd sample of padding goes after the image.
        let (before, after) = (padding / 2, padding.div_ceil(2));
        [
            Attribute::integers("kernel_shape", &[size; 2]),
            Attribute::integers("strides", &[stride; 2]),
            Attribute::integers("pads", &[before, before, after, after]),
        ]
    }

    fn weights(&self, tensor: usize) -> Vec<f32> {
        self.tensors[tensor].data.as_chunks().0.iter().map(|&half| from_half(u16::from_le_bytes(half))).collect()
    }

    fn constant(&mut self, mut tensor: onnx::Tensor) -> String {
        let name = format!("constant {}", self.target.constants.len());
        tensor.name.clone_from(&name);
        self.target.constants.push(tensor);
        name
    }

    fn node(
        &mut self,
        operator: &str,
        inputs: Vec<String>,
        output: String,
        attributes: impl IntoIterator<Item = Attribute>,
    ) {
        let attributes = attributes.into_iter().collect();
        self.target.nodes.push(onnx::Node { inputs, output, operator: operator.into(), attributes });
    }
}

/// A finite f16. Its bits, moved into place, are an f32 that is too small by the difference in exponent bias, 112.
fn from_half(bits: u16) -> f32 {
    let bits = u32::from(bits);
    f32::from_bits((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * f32::from_bits((127 + 112) << 23)
}
