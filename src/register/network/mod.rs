//! Runs a TensorFlow Lite network in rten.

mod onnx;
mod tflite;
mod translate;

use std::sync::Arc;

use prost::Message;
use rten::{Model, ModelOptions, RunOptions, ThreadPool, ValueView};

use super::RegisterError;

thread_local! {
    /// The layers are too small to share among threads. With a pool each, callers do not wait for one another.
    static ONE_THREAD: Arc<ThreadPool> = Arc::new(ThreadPool::with_num_threads(1));
}

/// A network from one square colour image to two arrays.
pub struct Network {
    model: Model,
    side: usize,
}

impl Network {
    pub fn load(file: &[u8]) -> Result<Self, RegisterError> {
        let graph = tflite::Graph::read(file).map_err(RegisterError::network)?;
        let side = graph.tensors[graph.input].shape[1];
        let onnx = translate::to_onnx(graph)?.encode_to_vec();
        // The optimiser finds nothing to fuse in these graphs.
        let model = ModelOptions::with_all_ops().enable_optimization(false).load(onnx);
        Ok(Self { model: model.map_err(RegisterError::network)?, side })
    }

    /// Runs on the red, green and blue planes of an image. The outputs are flattened.
    pub fn run(&self, planes: &[f32]) -> Result<[Vec<f32>; 2], RegisterError> {
        let image = ValueView::from_shape([1, 3, self.side, self.side], planes).map_err(RegisterError::network)?;
        let options = RunOptions::default().with_thread_pool(Some(ONE_THREAD.with(Arc::clone)));
        let (inputs, outputs) = (vec![(self.model.input_ids()[0], image.into())], self.model.output_ids());
        let results = self.model.run_n(inputs, [outputs[0], outputs[1]], Some(options));
        let [first, second] = results.map_err(RegisterError::network)?.map(|value| {
            let tensor = value.into_tensor::<f32>().ok_or_else(|| RegisterError::network("an output is not f32"));
            tensor.map(|tensor| tensor.into_data())
        });
        Ok([first?, second?])
    }
}
