//! Runs the TensorFlow Lite networks on the calling thread.

mod kernels;
mod layer;
mod tensor;
mod tflite;
mod translate;

use rten_simd::SimdOp;

use self::layer::Layer;
pub use self::tensor::Tensor;
use self::tflite::Graph;
use super::RegisterError;

/// A network from one colour image to two arrays.
pub struct Network {
    layers: Vec<Layer>,
    /// The images that each output is made of, one after another and channel last.
    outputs: [Vec<usize>; 2],
    /// For each image, the layer after which it is not needed.
    last_uses: Vec<usize>,
}

impl Network {
    pub fn load(file: &[u8]) -> Result<Self, RegisterError> {
        translate::translate(&Graph::read(file).map_err(RegisterError::network)?)
    }

    fn new(layers: Vec<Layer>, outputs: [Vec<usize>; 2]) -> Self {
        let mut last_uses = vec![0; layers.len() + 1];
        for (index, layer) in layers.iter().enumerate() {
            layer.residual.iter().chain([&layer.input]).for_each(|&image| last_uses[image] = index);
        }
        outputs.iter().flatten().for_each(|&image| last_uses[image] = usize::MAX);
        Self { layers, outputs, last_uses }
    }

    /// The image must have the size that the network was made for.
    pub fn run(&self, image: Tensor) -> [Vec<f32>; 2] {
        let mut images = vec![Some(image)];
        for (index, layer) in self.layers.iter().enumerate() {
            let held = |image: usize| images[image].as_ref().expect("it is kept until its last use");
            let output =
                kernels::Run { layer, input: held(layer.input), residual: layer.residual.map(held) }.dispatch();
            images.push(Some(output));
            for &image in layer.residual.iter().chain([&layer.input]).filter(|&&image| self.last_uses[image] == index) {
                images[image] = None;
            }
        }
        self.outputs.each_ref().map(|parts| {
            let mut values = Vec::new();
            for image in parts.iter().map(|&image| images[image].as_ref().expect("outputs are kept")) {
                for y in 0..image.height {
                    (0..image.width).for_each(|x| values.extend_from_slice(image.pixel(x, y)));
                }
            }
            values
        })
    }
}

#[cfg(test)]
mod tests;
