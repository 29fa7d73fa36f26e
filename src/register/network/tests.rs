//! The kernels against their definitions in f64, and whole networks against TensorFlow Lite.

use fastrand::Rng;
use rten_simd::SimdOp;
use rten_simd::isa::GenericIsa;

use super::kernels::Run;
use super::layer::{Filter, Layer, Operation, Weights, Window};
use super::{Network, Tensor};

fn numbers(count: usize, random: &mut Rng) -> Vec<f32> {
    (0..count).map(|_| random.f32() - 0.5).collect()
}

fn tensor(size: [usize; 2], channels: usize, random: &mut Rng) -> Tensor {
    let mut tensor = Tensor::unwritten(size, channels);
    for (y, x) in (0..size[1]).flat_map(|y| (0..size[0]).map(move |x| (y, x))) {
        let (depth, mut pixel) = (tensor.depth, numbers(channels, random));
        pixel.resize(depth, 0.0);
        tensor.row_onward_mut(y)[x * depth..][..depth].copy_from_slice(&pixel);
    }
    tensor.clear_border();
    tensor
}

/// What a window sees at one of its taps, with zeros beyond the image.
fn tap(input: &Tensor, window: Window, [x, y]: [usize; 2], tap: usize, channel: usize) -> f64 {
    let at = |start: usize, offset: usize, side| {
        (start * window.stride + offset).checked_sub(window.padding[0]).filter(|&at| at < side)
    };
    let place = at(x, tap % window.size, input.width).zip(at(y, tap / window.size, input.height));
    place.map_or(0.0, |(x, y)| input.pixel(x, y)[channel].into())
}

/// Runs `operation` with a random residual and activation on each instruction set that this processor has.
fn check(operation: Operation, input: &Tensor, random: &mut Rng, expected: impl Fn([usize; 2], usize) -> f64) {
    let mut layer = Layer { operation, input: 0, residual: None, slopes: None };
    let Tensor { width, height, channels, .. } = Run { layer: &layer, input, residual: None }.dispatch();
    let residual = random.bool().then(|| tensor([width, height], random.usize(1..=channels), random));
    let slopes = random.bool().then(|| numbers(channels, random));
    layer.slopes = slopes.as_deref().map(Weights::each_channel);
    let run = || Run { layer: &layer, input, residual: residual.as_ref() };
    #[cfg(target_arch = "x86_64")]
    let narrower = rten_simd::isa::Avx2Isa::new().map(|isa| run().eval(isa));
    #[cfg(not(target_arch = "x86_64"))]
    let narrower = None;
    for output in [run().dispatch(), run().eval(GenericIsa::new())].into_iter().chain(narrower) {
        for index in 0..width * height * channels {
            let (x, y, channel) = (index / channels % width, index / channels / width, index % channels);
            let added = residual.as_ref().and_then(|residual| residual.pixel(x, y).get(channel)).unwrap_or(&0.0);
            let sum = expected([x, y], channel) + f64::from(*added);
            let slope = slopes.as_ref().filter(|_| sum < 0.0).map_or(1.0, |slopes| slopes[channel].into());
            assert!((f64::from(output.pixel(x, y)[channel]) - slope * sum).abs() < 1e-4, "{x}, {y}, {channel}");
        }
        let border = |y| &output.row_onward(y, 1)[..if y % (height + 1) == 0 { output.pitch } else { output.depth }];
        assert!((0..height + 2).flat_map(border).all(|&value| value == 0.0));
    }
}

#[test]
fn layers_match_their_definitions() {
    let random = &mut Rng::with_seed(1);
    for _ in 0..60 {
        let (inputs, outputs, stride) = (random.usize(1..40), random.usize(1..100), random.usize(1..=2));
        let input = &tensor([2 * random.usize(2..12), 2 * random.usize(2..4)], inputs, random);
        let (size, padding) = (random.usize(1..=3), [random.usize(0..=1), random.usize(0..=1)]);
        let (window, taps) = (Window { size, stride, padding }, size * size);
        let (weights, biases) = (numbers(outputs * taps * inputs, random), numbers(outputs, random));
        let dense = Filter::dense(window, &weights, &biases, input.depth);
        check(Operation::Convolve { depthwise: None, dense }, input, random, |at, channel| {
            let own = weights[channel * taps * inputs..][..taps * inputs].iter().enumerate();
            let terms = own.map(|(i, &weight)| f64::from(weight) * tap(input, window, at, i / inputs, i % inputs));
            f64::from(biases[channel]) + terms.sum::<f64>()
        });

        let (window, own_weights, own_biases) =
            (Window { size: 3, ..window }, numbers(9 * inputs, random), numbers(inputs, random));
        let first = Some(Filter::depthwise(window, &own_weights, &own_biases));
        let depthwise = |at, channel: usize| {
            let terms =
                (0..9).map(|i| f64::from(own_weights[i * inputs + channel]) * tap(input, window, at, i, channel));
            f64::from(own_biases[channel]) + terms.sum::<f64>()
        };
        let point = Window { size: 1, stride: 1, padding: [0; 2] };
        let second = Filter::dense(point, &weights[..outputs * inputs], &biases, input.depth);
        check(Operation::Convolve { depthwise: first, dense: second }, input, random, |at, channel| {
            let terms = (0..inputs).map(|i| f64::from(weights[channel * inputs + i]) * depthwise(at, i));
            f64::from(biases[channel]) + terms.sum::<f64>()
        });

        let square = Window { size: 2, stride: 2, ..point };
        let largest = |at, channel| (0..4).map(|i| tap(input, square, at, i, channel)).fold(f64::MIN, f64::max);
        check(Operation::MaxPool, input, random, largest);
    }
}

#[test]
#[ignore = "needs the face networks in ../shared/data"]
fn the_networks_agree_with_tensorflow_lite() {
    // Of each output, the mean of value × cos(index) and the mean magnitude, from LiteRT.
    for (name, side, expected) in [
        ("face_landmark", 192, [[-0.04532, 65.68556], [-7.67728, 7.67728]]),
        ("face_detection_short_range", 128, [[-0.00349, 12.98403], [-0.01157, 3.28988]]),
        ("iris_landmark", 64, [[-0.13865, 23.13579], [3.90709, 24.24513]]),
    ] {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/data/networks");
        let network = Network::load(&std::fs::read(format!("{folder}/{name}.tflite")).unwrap()).unwrap();
        let mut image = Tensor::image(side);
        image.rows().flatten().flatten().zip(0..).for_each(|(value, i)| *value = (i * 7919 % 1000) as f32 / 1000.0);
        for (output, expected) in network.run(image).iter().zip(expected) {
            let mean = |term: fn(f64, f64) -> f64| {
                output.iter().zip(0..).map(|(&value, i)| term(value.into(), i.into())).sum::<f64>()
                    / output.len() as f64
            };
            let found = glam::DVec2::new(mean(|value, index| value * index.cos()), mean(|value, _| value.abs()));
            assert!(found.abs_diff_eq(expected.into(), 2e-4), "{name}: {found} for {expected:?}");
        }
    }
}
