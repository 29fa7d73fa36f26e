//! A binary glTF 2 file, built up piece by piece.

use glam::{DQuat, DVec3, Vec3};
use serde_json::{Value, json};

/// What the file names as its generator, at the start of its text.
pub const GENERATOR: &str = "ninelight scene";
const FLOAT: u32 = 5126;
const UNSIGNED_INT: u32 = 5125;
const VERTEX_BUFFER: u32 = 34962;
const INDEX_BUFFER: u32 = 34963;

/// A direction in camera or head axes, in glTF's: y up, and z towards the viewer.
pub fn direction(along: Vec3) -> Vec3 {
    along * Vec3::new(1.0, -1.0, -1.0)
}

/// The same for millimetres, in metres.
pub fn position(point: Vec3) -> Vec3 {
    direction(point) / 1000.0
}

pub fn rotation(turn: DQuat) -> [f32; 4] {
    (turn.xyz() * DVec3::new(1.0, -1.0, -1.0)).extend(turn.w).normalize().as_vec4().into()
}

pub struct Glb {
    pub document: Value,
    buffer: Vec<u8>,
}

impl Glb {
    pub fn new() -> Self {
        Self { document: json!({}), buffer: Vec::new() }
    }

    /// Appends to one of the document's lists, and gives the index.
    pub fn add(&mut self, list: &str, item: Value) -> usize {
        append(&mut self.document[list], item)
    }

    /// The same for a node of the scene.
    pub fn add_node(&mut self, node: Value) -> usize {
        let index = self.add("nodes", node);
        append(&mut self.first_of("scenes")["nodes"], index.into());
        index
    }

    pub fn first_of(&mut self, list: &str) -> &mut Value {
        if self.document[list].is_null() {
            self.add(list, json!({"name": "Track"}));
        }
        &mut self.document[list][0]
    }

    pub fn add_bytes(&mut self, bytes: &[u8], target: Option<u32>) -> usize {
        let mut view = json!({"buffer": 0, "byteOffset": self.buffer.len(), "byteLength": bytes.len()});
        target.into_iter().for_each(|target| view["target"] = target.into());
        self.buffer.extend_from_slice(bytes);
        self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
        self.add("bufferViews", view)
    }

    pub fn add_indices(&mut self, indices: &[u32]) -> usize {
        let view = self.add_bytes(bytemuck::cast_slice(indices), Some(INDEX_BUFFER));
        self.add(
            "accessors",
            json!({"bufferView": view, "componentType": UNSIGNED_INT, "count": indices.len(), "type": "SCALAR"}),
        )
    }

    pub fn add_attribute<const N: usize>(&mut self, values: impl IntoIterator<Item = impl Into<[f32; N]>>) -> usize {
        self.add_floats(&Vec::from_iter(values.into_iter().map(Into::into)), Some(VERTEX_BUFFER))
    }

    /// An accessor for `values`, which must not be empty.
    pub fn add_floats<const N: usize>(&mut self, values: &[[f32; N]], target: Option<u32>) -> usize {
        let view = self.add_bytes(bytemuck::cast_slice(values.as_flattened()), target);
        let [min, max] = [f32::min, f32::max]
            .map(|extreme| Vec::from_iter((0..N).map(|axis| values.iter().map(|value| value[axis]).reduce(extreme))));
        let kind = if N == 1 { "SCALAR".into() } else { format!("VEC{N}") };
        let accessor = json!({"bufferView": view, "componentType": FLOAT, "count": values.len(), "type": kind, "min": min, "max": max});
        self.add("accessors", accessor)
    }

    /// Adds a channel to the one animation. `times` is an accessor.
    pub fn animate<const N: usize>(&mut self, target: Value, times: usize, values: &[[f32; N]], interpolation: &str) {
        let sampler = json!({"input": times, "output": self.add_floats(values, None), "interpolation": interpolation});
        let animation = self.first_of("animations");
        let sampler = append(&mut animation["samplers"], sampler);
        append(&mut animation["channels"], json!({"sampler": sampler, "target": target}));
    }

    /// Animates a node's rotation, each step the shorter way round.
    pub fn animate_rotation(&mut self, node: usize, times: usize, turns: impl Iterator<Item = DQuat>) {
        let near_last = |last: &mut DQuat, turn: DQuat| {
            *last = if last.dot(turn) < 0.0 { -turn } else { turn };
            Some(rotation(*last))
        };
        let values: Vec<_> = turns.scan(DQuat::IDENTITY, near_last).collect();
        self.document["nodes"][node]["rotation"] = json!(values[0]);
        self.animate(json!({"node": node, "path": "rotation"}), times, &values, "LINEAR");
    }

    /// `None` if it is over the format's limit of 4 GB.
    pub fn into_bytes(mut self) -> Option<Vec<u8>> {
        self.document["scene"] = 0.into();
        if !self.buffer.is_empty() {
            self.add("buffers", json!({"byteLength": self.buffer.len()}));
        }
        let asset = json!({"generator": GENERATOR, "version": "2.0"});
        let text = format!(r#"{{"asset":{asset},{}"#, &self.document.to_string()[1..]);
        let header = gltf::binary::Header { magic: *b"glTF", version: 2, length: 0 };
        u32::try_from(text.len() + self.buffer.len() + 64).ok()?;
        let bin = (!self.buffer.is_empty()).then_some(self.buffer.into());
        gltf::Glb { header, json: text.into_bytes().into(), bin }.to_vec().ok()
    }
}

/// Appends to a list, which may be absent so far, and gives the index.
pub fn append(list: &mut Value, item: Value) -> usize {
    let mut items = if let Value::Array(items) = list.take() { items } else { Vec::new() };
    items.push(item);
    let index = items.len() - 1;
    *list = items.into();
    index
}
