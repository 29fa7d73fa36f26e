//! Turns a TensorFlow Lite graph into layers, each of which does the work of several operators.

use std::collections::HashMap;

use super::layer::{Filter, Layer, Operation, Weights, Window};
use super::tensor::BLOCK;
use super::tflite::{Graph, Kind, Operator, Striding};
use super::{Network, Part};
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

    /// The images that an output of the graph is made of.
    fn parts(&mut self, tensor: usize) -> Translated<Vec<Part>> {
        let Operator { kind, inputs, .. } = self.maker(tensor)?;
        Ok(match kind {
            Kind::Concatenate => [self.parts(inputs[0])?, self.parts(inputs[1])?].concat(),
            Kind::Reshape => self.parts(inputs[0])?,
            Kind::DepthToSpace => vec![Part { image: self.image(inputs[0])?, spread: 2 }],
            _ => vec![Part { image: self.image(tensor)?, spread: 1 }],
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
        let graph = self.graph;
        let operator @ Operator { kind, inputs, is_rectified, .. } = self.maker(tensor)?;
        let plain = |operation, input| Layer { operation, input, residual: None, slopes: None };
        let mut layer = match *kind {
            Kind::Prelu => {
                Layer { slopes: Some(Weights::each_channel(&graph.weights(inputs[1])?)), ..self.layer(inputs[0])? }
            }
            Kind::Relu => self.layer(inputs[0])?,
            Kind::Add => {
                // In these networks the second term is always the new one. Channels that were appended to the first
                // are zeros, which need not be added.
                let padded = self.maker(inputs[0]).ok().filter(|maker| matches!(maker.kind, Kind::Pad));
                let residual = Some(self.image(padded.map_or(inputs[0], |pad| pad.inputs[0]))?);
                Layer { residual, ..self.layer(inputs[1])? }
            }
            Kind::Convolve(striding) => {
                let (input, window) = self.window(operator, striding);
                let depth = if input == graph.input { 3 } else { graph.channels(input).next_multiple_of(BLOCK) };
                let filter = Filter::dense(window, &graph.weights(inputs[1])?, &graph.weights(inputs[2])?, depth);
                let follows_depthwise =
                    matches!(graph.maker_of(input), Some(Operator { kind: Kind::ConvolveDepthwise(_), .. }));
                match follows_depthwise.then(|| self.layer(input)).transpose()? {
                    Some(Layer { operation: Operation::Depthwise(first), input, slopes: None, .. })
                        if window.size == 1 =>
                    {
                        plain(Operation::Separable(first, filter), input)
                    }
                    _ => plain(Operation::Dense(filter), self.image(input)?),
                }
            }
            Kind::ConvolveDepthwise(striding) => {
                let (input, window) = self.window(operator, striding);
                let filter = Filter::depthwise(window, &graph.weights(inputs[1])?, &graph.weights(inputs[2])?);
                plain(Operation::Depthwise(filter), self.image(input)?)
            }
            Kind::MaxPool => plain(Operation::MaxPool, self.image(inputs[0])?),
            Kind::Resize => plain(Operation::Upsample, self.image(inputs[0])?),
            other => return Err(RegisterError::network(format!("{other:?} is not supported"))),
        };
        if *is_rectified {
            layer.slopes = Some(Weights::each_channel(&vec![0.0; graph.channels(tensor)]));
        }
        Ok(layer)
    }

    /// A convolution's input and window. An operator that pads the input becomes part of the window.
    fn window(&self, Operator { inputs, .. }: &Operator, Striding { padded, stride }: Striding) -> (usize, Window) {
        let side = |tensor: usize| self.graph.tensors[tensor].shape[1];
        let pad = self.graph.maker_of(inputs[0]).filter(|maker| matches!(maker.kind, Kind::Pad));
        let (input, size) = (pad.map_or(inputs[0], |pad| pad.inputs[0]), side(inputs[1]));
        let padding = if padded { size - stride } else { side(inputs[0]) - side(input) };
        // An odd pixel of padding goes after the image.
        (input, Window { size, stride, padding: [padding / 2, padding.div_ceil(2)] })
    }
}
