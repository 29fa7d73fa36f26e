//! Draws any of `synth`'s frames straight into arrays.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;
use ninelight::cli::{Command, SynthOptions, host};
use ninelight::face::expression::weight_names;
use ninelight::face::{Face, Rig};
use ninelight::gallery::{Entry, Model};
use ninelight::gpu::Gpu;
use ninelight::synth::{Clip, Job, Layer, LayerRenderer, Synthesiser};
use ninelight::{Camera, glam::DVec3};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use crate::array::Array;
use crate::call::{Call, Outcome, outcome};
use crate::options::parse;
use crate::process::{Pools, ProcessBound, lock};

/// Prepared faces are kept until there are this many texels, counting each mesh as [`MESH_TEXELS`].
const KEPT_TEXELS: usize = 32 << 20;
const MESH_TEXELS: usize = 20_000;

#[pyclass(frozen, module = "_ninelight.native")]
pub struct Synthesis(Arc<Frames>);

struct Frames {
    options: Box<SynthOptions>,
    job: Job,
    /// `None` is the generic face.
    people: Vec<Option<Entry>>,
    /// Opened at the first use in each process.
    device: Mutex<Option<ProcessBound<Device>>>,
    /// Reading a person costs as much as dozens of frames.
    rigs: Mutex<BTreeMap<usize, Rig>>,
}

struct Device {
    gpu: Gpu,
    synthesiser: Synthesiser,
    /// For decoding backgrounds. The global pool has no threads in a forked child.
    pool: rayon::ThreadPool,
}

/// One of a batch's arrays, which has a row for each frame.
struct Rows {
    name: String,
    kind: &'static str,
    shape: Vec<usize>,
    /// Words, so that floats are aligned.
    words: Vec<u32>,
    row_bytes: usize,
}

impl Rows {
    fn new(name: &str, kind: &'static str, rows: usize, row: &[usize]) -> Result<Self> {
        let row_bytes = row.iter().product::<usize>() * Array::bytes_of(kind);
        let words = bytemuck::try_zeroed_vec(rows.saturating_mul(row_bytes).div_ceil(4))
            .map_err(|()| anyhow!("{rows} frames of {name} do not fit in memory; ask for fewer at a time"))?;
        Ok(Self { name: name.into(), kind, shape: [&[rows], row].concat(), words, row_bytes })
    }

    fn row(&mut self, row: usize) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[row * self.row_bytes..][..self.row_bytes]
    }

    fn set(&mut self, row: usize, values: &[f64]) {
        bytemuck::cast_slice_mut(self.row(row))
            .iter_mut()
            .zip(values)
            .for_each(|(to, &value): (&mut f32, _)| *to = value as f32);
    }
}

/// The truth of one shot: each array's name, the shape of its row, and the values.
fn labels(clip: &Clip, index: usize, camera: &Camera) -> [(&'static str, Vec<usize>, Vec<f64>); 7] {
    let (shot, points) = (&clip.shots()[index], clip.landmarks(index));
    let flat = |vectors: &[DVec3]| vectors.iter().flat_map(DVec3::to_array).collect();
    [
        ("pose", vec![6], flat(&[shot.pose.translation, shot.pose.angles()])),
        ("light_direction", vec![3], flat(&[shot.lighting.main.direction])),
        ("sh", vec![9], shot.lighting.grey().0.into()),
        ("sh_rgb", vec![3, 9], shot.lighting.channels.iter().flat_map(|light| light.0).collect()),
        ("expression", vec![shot.expression.len()], shot.expression.map(f64::from).into()),
        (
            "landmarks",
            vec![points.len(), 2],
            points.iter().flat_map(|&point| camera.project(point).to_array()).collect(),
        ),
        ("landmarks_3d", vec![points.len(), 3], flat(&points)),
    ]
}

impl Frames {
    fn name(&self, person: usize) -> &str {
        self.people[person].as_ref().map_or("generic", Entry::name)
    }

    fn rig(&self, person: usize) -> Result<Rig> {
        let mut rigs = lock(&self.rigs);
        if let Some(rig) = rigs.get(&person) {
            return Ok(rig.clone());
        }
        let generic = || Model { face: Face::generic().clone(), landmarks: Face::generic().mesh.positions.clone() };
        let rig = self.job.dataset.rig(self.people[person].as_ref().map_or_else(|| Ok(generic()), Entry::model)?)?;
        if rigs.values().map(|rig| MESH_TEXELS + rig.face().albedo.pixels().len()).sum::<usize>() < KEPT_TEXELS {
            rigs.insert(person, rig.clone());
        }
        Ok(rig)
    }

    fn draw(&self, wanted: &[(usize, usize)]) -> Result<Vec<Rows>> {
        let mut device = lock(&self.device);
        if device.as_ref().is_none_or(|device| !device.is_ours()) {
            let (gpu, threads) = (self.options.open_adapter()?, std::thread::available_parallelism()?.get().min(4));
            let synthesiser = Synthesiser::new(&gpu, self.job.dataset.style)?;
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
            *device = Some(ProcessBound::new(Device { gpu, synthesiser, pool }));
        }
        let (device, tick) =
            (device.as_ref().expect("it was just opened").get()?, host::counter("synthesising", wanted.len()));
        device.pool.install(|| self.draw_on(device, wanted, tick))
    }

    /// `wanted` has each row's person and frame. `tick` counts a picture, and tells whether to go on.
    fn draw_on(&self, device: &Device, wanted: &[(usize, usize)], tick: impl Fn(u64) -> bool) -> Result<Vec<Rows>> {
        let (Job { dataset, layers, .. }, count) = (&self.job, wanted.len());
        let (camera, size) = (&dataset.camera, [dataset.camera.size.y as usize, dataset.camera.size.x as usize]);
        let new_layer = |layer: &Layer| {
            let name = layer.to_possible_value().expect("every layer has a name");
            let kind = if *layer == Layer::Mask { "u1" } else { "f4" };
            Rows::new(name.get_name(), kind, count, &[&size, layer.pixel_shape()].concat())
        };
        let mut pictures = Rows::new("picture", "u1", count, &[size[0], size[1], 3])?;
        let mut images = layers.iter().map(new_layer).collect::<Result<Vec<_>>>()?;
        let (mut truths, mut centroids) = (Vec::new(), Rows::new("centroid", "f4", count, &[3])?);

        let mut order = Vec::from_iter(0..count);
        order.sort_by_key(|&row| wanted[row].0);
        let by_person = Vec::from_iter(order.chunk_by(|&a, &b| wanted[a].0 == wanted[b].0));
        // A person's labels and layers are filled as the synthesiser asks for their clip.
        let prepare = |rows: &&[usize]| {
            let (person, frames) = (wanted[rows[0]].0, rows.iter().map(|&row| wanted[row].1));
            let clip = dataset.clip_of(self.name(person), self.rig(person)?, frames)?;
            let mut renderer = (!layers.is_empty()).then(|| LayerRenderer::new(&device.gpu, &clip)).transpose()?;
            for (shot, &row) in rows.iter().enumerate() {
                for (index, (name, shape, values)) in labels(&clip, shot, camera).into_iter().enumerate() {
                    if index == truths.len() {
                        truths.push(Rows::new(name, "f4", count, &shape)?);
                    }
                    truths[index].set(row, &values);
                }
                let Some(renderer) = &mut renderer else { continue };
                for (&layer, image) in layers.iter().zip(&mut images) {
                    let mut rest = image.row(row);
                    renderer
                        .draw(layer, camera, shot, |bytes| anyhow::Ok(std::io::Write::write_all(&mut rest, bytes)?))?;
                }
                centroids.set(row, &clip.shots()[shot].pose.camera_from_head(renderer.centroid()).to_array());
                ensure!(tick(0), "interrupted");
            }
            Ok(clip)
        };
        device.synthesiser.render_clips(by_person.iter().map(prepare), camera, |clip, shot, rgb| {
            pictures.row(by_person[clip][shot]).copy_from_slice(rgb);
            ensure!(tick(1), "interrupted");
            Ok(())
        })?;
        images.extend(layers.contains(&Layer::Jacobians).then_some(centroids));
        Ok([pictures].into_iter().chain(truths).chain(images).collect())
    }
}

#[pymethods]
impl Synthesis {
    /// Starts to read what the arguments of `synth` name. With `generic`, the generic face stands for the gallery.
    #[staticmethod]
    fn open(arguments: Vec<OsString>, generic: bool) -> PyResult<Call> {
        let Command::Synth(options) = parse(arguments)? else { unreachable!("the command is `synth`") };
        Call::start(Pools::Unused, move || {
            let people = if generic { vec![None] } else { options.people()?.into_iter().map(Some).collect() };
            let (job, (device, rigs)) = (options.job()?, Default::default());
            Ok(outcome(Self(Arc::new(Frames { options, job, people, device, rigs }))))
        })
    }

    #[getter]
    fn names(&self) -> Vec<&str> {
        (0..self.0.people.len()).map(|person| self.0.name(person)).collect()
    }

    /// Of each person.
    #[getter]
    fn frames(&self) -> usize {
        self.0.job.dataset.script.shots.len()
    }

    /// As JSON.
    #[getter]
    fn camera(&self) -> String {
        self.0.job.camera_file()
    }

    #[getter]
    fn expression_names(&self) -> Vec<&'static str> {
        weight_names().collect()
    }

    /// Starts to draw these pairs of a person and a frame. The result is pairs of a name and an array.
    fn draw(&self, wanted: Vec<(usize, usize)>) -> PyResult<Call> {
        if wanted.iter().any(|&(person, frame)| person >= self.0.people.len() || frame >= self.frames()) {
            return Err(PyIndexError::new_err("there is no such frame"));
        }
        let frames = self.0.clone();
        Call::start(Pools::Unused, move || -> Result<Outcome> {
            let arrays = frames.draw(&wanted)?;
            Ok(Box::new(|py| {
                let named =
                    |Rows { name, kind, shape, words, .. }| Ok((name, Array::new(words, kind, &shape).into_numpy(py)?));
                arrays.into_iter().map(named).collect::<PyResult<Vec<_>>>()?.into_py_any(py)
            }))
        })
    }
}
