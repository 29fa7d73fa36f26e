//! Turns a TensorFlow Lite graph into layers, each of which does the work of several operators.

use std::collections::HashMap;

use super::Network;
use super::layer::{Filter, Layer, Operation, Weights, Window};
use super::tensor::BLOCK;
use super::tflite::{Graph, Kind, Operator, Striding};
use crate::register::RegisterError;

type Translated<T> = Result<T, RegisterError>;

pub fn translate(graph: &Graph) -> Translated<Network> {
    let mut translator = Translator { graph, layers: Vec::new(), images: HashMap::from([(graph.input, 0)]) };
    let outputs = [translator.parts(graph.outputs[0])?, translator.parts(graph.outputs[1])?];
    Ok(Network::new(translator.layers, outputs))
}

struct Translator<'a> {
    graph: &'a Graph<'a>,
    layers: Vec<Layer>,
    /// The number of the image that holds each of the graph's tensors so far.
    images: HashMap<usize, usize>,
}

impl<'a> Translator<'a> {
    fn maker(&self, tensor: usize) -> Translated<&'a Operator> {
        self.graph.maker_of(tensor).ok_or_else(|| RegisterError::network("a broken graph"))
    }

    /// The images that an output of the graph is made of, one after another.
    fn parts(&mut self, tensor: usize) -> Translated<Vec<usize>> {
        let Operator { kind, inputs, .. } = self.maker(tensor)?;
        Ok(match kind {
            Kind::Concatenate => [self.parts(inputs[0])?, self.parts(inputs[1])?].concat(),
            Kind::Reshape => self.parts(inputs[0])?,
            _ => vec![self.image(tensor)?],
        })
    }

    /// Adds the layers that lead to `tensor`, and returns the number of its image.
    fn image(&mut self, tensor: usize) -> Translated<usize> {
        if !self.images.contains_key(&tensor) {
            let layer = self.layer(tensor)?;
            self.layers.push(layer);
            self.images.insert(tensor, self.layers.len());
        }
        Ok(self.images[&tensor])
    }

    fn layer(&mut self, tensor: usize) -> Translated<Layer> {
        let (graph, Operator { kind, inputs, .. }) = (self.graph, self.maker(tensor)?);
        let plain = |operation, input| Layer { operation, input, residual: None, slopes: None };
        let activated = |layer, slopes: &[f32]| Layer { slopes: Some(Weights::each_channel(slopes)), ..layer };
        Ok(match *kind {
            Kind::Prelu => activated(self.layer(inputs[0])?, &graph.weights(inputs[1])),
            Kind::Relu => activated(self.layer(inputs[0])?, &vec![0.0; graph.channels(tensor)]),
            Kind::Add => {
                // In these networks the second term is always the new one. Channels that were appended to the first
                // are zeros, which need not be added.
                let pad = graph.maker_of(inputs[0]).filter(|maker| matches!(maker.kind, Kind::Pad));
                let residual = Some(self.image(pad.map_or(inputs[0], |pad| pad.inputs[0]))?);
                Layer { residual, ..self.layer(inputs[1])? }
            }
            Kind::Convolve(striding) => {
                let channels = graph.channels(inputs[0]);
                let depth = if inputs[0] == graph.input { channels } else { channels.next_multiple_of(BLOCK) };
                let (window, weights, biases) = self.filter(inputs, striding);
                let dense = Filter::dense(window, &weights, &biases, depth);
                if let Some(&Operator { kind: Kind::ConvolveDepthwise(striding), ref inputs, .. }) =
                    graph.maker_of(inputs[0])
                {
                    let (window, weights, biases) = self.filter(inputs, striding);
                    let depthwise = Some(Filter::depthwise(window, &weights, &biases));
                    plain(Operation::Convolve { depthwise, dense }, self.image(inputs[0])?)
                } else {
                    plain(Operation::Convolve { depthwise: None, dense }, self.image(inputs[0])?)
                }
            }
            Kind::MaxPool => plain(Operation::MaxPool, self.image(inputs[0])?),
            other => return Err(RegisterError::network(format!("{other:?} is not supported"))),
        })
    }

    /// The window, weights and biases of a convolution with these inputs.
    fn filter(&self, inputs: &[usize], Striding { padded, stride }: Striding) -> (Window, Vec<f32>, Vec<f32>) {
        let size = self.graph.tensors[inputs[1]].shape[1];
        let padding = if padded { size - stride } else { 0 };
        // An odd pixel of padding goes after the image.
        let window = Window { size, stride, padding: [padding / 2, padding.div_ceil(2)] };
        (window, self.graph.weights(inputs[1]), self.graph.weights(inputs[2]))
    }
}
