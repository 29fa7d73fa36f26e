//! Runs a TensorFlow Lite network: its depthwise layers directly, and everything between them in rten.

mod depthwise;
mod onnx;
mod tflite;
mod translate;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use prost::Message;
use rten::{Model, ModelOptions, RunOptions, ThreadPool, ValueView};

use self::depthwise::Depthwise;
use self::tflite::{Graph, Kind, Operator};
use super::RegisterError;

/// The pools of one thread that no run is using. The layers are too small to share among threads, and with a pool
/// each, callers do not wait for one another.
static IDLE_POOLS: Mutex<Vec<Arc<ThreadPool>>> = Mutex::new(Vec::new());

/// A network from one square colour image to two arrays. Tensors are named by their index in its file.
pub struct Network {
    input: usize,
    steps: Vec<Segment>,
    outputs: [usize; 2],
}

struct Segment {
    layers: Layers,
    /// Each tensor that it takes, and its shape.
    inputs: Vec<(usize, [usize; 4])>,
    output: usize,
}

enum Layers {
    Depthwise(Depthwise),
    Rten(Box<Model>),
}

impl Network {
    pub fn load(file: &[u8]) -> Result<Self, RegisterError> {
        let graph = Graph::read(file).map_err(RegisterError::network)?;
        let mut network = Self { input: graph.input, steps: Vec::new(), outputs: [graph.outputs[0], graph.outputs[1]] };
        let mut options = ModelOptions::with_ops(rten::op_registry!(
            Add, Concat, Conv, Gemm, MaxPool, PRelu, Relu, Reshape, Transpose
        ));
        // The optimiser finds nothing to fuse in these graphs.
        options.enable_optimization(false);
        for operator in &graph.operators {
            if let Kind::ConvolveDepthwise(window) = operator.kind {
                network.add_layers_up_to(operator.inputs[0], &graph, &options)?;
                network.add_depthwise(operator, window.stride, &graph);
            } else if graph.is_shared_activation(operator) {
                // Otherwise each step that needs it would compute it again.
                network.add_layers_up_to(operator.output, &graph, &options)?;
            }
        }
        for output in network.outputs {
            network.add_layers_up_to(output, &graph, &options)?;
        }
        Ok(network)
    }

    fn add_layers_up_to(&mut self, output: usize, graph: &Graph, options: &ModelOptions) -> Result<(), RegisterError> {
        let known: Vec<_> = self.steps.iter().map(|step| step.output).chain([self.input]).collect();
        if !known.contains(&output) {
            let (onnx, inputs) = translate::to_onnx(graph, &known, output)?;
            let model = options.load(onnx.encode_to_vec()).map_err(RegisterError::network)?;
            self.add(Layers::Rten(Box::new(model)), &inputs, output, graph);
        }
        Ok(())
    }

    fn add_depthwise(&mut self, Operator { inputs, output, .. }: &Operator, stride: usize, graph: &Graph) {
        let (weights, biases) = (graph.weights(inputs[1]), graph.weights(inputs[2]));
        let filter = |channel: usize| std::array::from_fn(|tap| weights[tap * biases.len() + channel]);
        let filters = biases.iter().enumerate().map(|(channel, &bias)| (filter(channel), bias)).collect();
        let layer = Depthwise { filters, side: graph.tensors[inputs[0]].shape[1], stride };
        self.add(Layers::Depthwise(layer), &inputs[..1], *output, graph);
    }

    fn add(&mut self, layers: Layers, inputs: &[usize], output: usize, graph: &Graph) {
        let inputs = inputs.iter().map(|&tensor| (tensor, graph.channel_first_shape(tensor))).collect();
        self.steps.push(Segment { layers, inputs, output });
    }

    /// Runs on the red, green and blue planes of an image. The outputs are flattened.
    pub fn run(&self, planes: Vec<f32>) -> Result<[Vec<f32>; 2], RegisterError> {
        let idle_pools = || IDLE_POOLS.lock().unwrap_or_else(PoisonError::into_inner);
        let pool = idle_pools().pop().unwrap_or_else(|| Arc::new(ThreadPool::with_num_threads(1)));
        // Entering the pool once saves a change of thread at each step.
        let outputs = pool.run(|| {
            let mut tensors = HashMap::from([(self.input, planes)]);
            for (index, step) in self.steps.iter().enumerate() {
                let result = step.run(&tensors, &pool)?;
                tensors.insert(step.output, result);
                // Memory that is freed at once is reused while it is still in the cache.
                let later = self.steps[index + 1..].iter().flat_map(|step| &step.inputs);
                tensors.retain(|tensor, _| self.outputs.contains(tensor) || later.clone().any(|(t, _)| t == tensor));
            }
            Ok(self.outputs.map(|output| tensors.remove(&output).expect("a step makes each output")))
        });
        idle_pools().push(pool);
        outputs
    }
}

impl Segment {
    fn run(&self, tensors: &HashMap<usize, Vec<f32>>, pool: &Arc<ThreadPool>) -> Result<Vec<f32>, RegisterError> {
        let model = match &self.layers {
            Layers::Depthwise(layer) => return Ok(layer.run(&tensors[&self.inputs[0].0])),
            Layers::Rten(model) => model,
        };
        let mut inputs = Vec::new();
        for (&id, (tensor, shape)) in model.input_ids().iter().zip(&self.inputs) {
            let view = ValueView::from_shape(*shape, tensors[tensor].as_slice()).map_err(RegisterError::network)?;
            inputs.push((id, view.into()));
        }
        let options = RunOptions::default().with_thread_pool(Some(Arc::clone(pool)));
        let [output] = model.run_n(inputs, [model.output_ids()[0]], Some(options)).map_err(RegisterError::network)?;
        Ok(output.into_tensor::<f32>().ok_or_else(|| RegisterError::network("an output is not f32"))?.into_data())
    }
}
