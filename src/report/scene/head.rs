//! A head as a textured glTF mesh with morph targets, and its animation.

use glam::Vec3;
use serde_json::json;

use super::Key;
use super::glb::{self, Glb};
use crate::face::expression::weight_names;
use crate::face::{Face, MorphTarget, Rig};
use crate::io::png;

const CLAMP_TO_EDGE: u32 = 33071;
const ROUGHNESS: f64 = 0.7;

/// `times` are those of all the video's frames.
pub(super) fn add(file: &mut Glb, name: &str, rig: &Rig, keys: &[Key], times: &[f32]) {
    let mesh = add_mesh(file, name, rig);
    let places: Vec<_> = keys.iter().map(|key| glb::position(key.face.pose.translation.as_vec3()).to_array()).collect();
    let node = file.add_node(json!({"name": name, "mesh": mesh, "translation": places[0]}));
    let target = |path: &str| json!({"node": node, "path": path});

    let seen = file.add_floats(&Vec::from_iter(keys.iter().map(|key| [times[key.frame]])), None);
    file.animate(target("translation"), seen, &places, "LINEAR");
    file.animate_rotation(node, seen, keys.iter().map(|key| key.face.pose.rotation));
    let weights: Vec<_> = keys.iter().flat_map(|key| key.weights).map(|weight| [weight]).collect();
    file.animate(target("weights"), seen, &weights, "LINEAR");

    if keys.len() < times.len() {
        // Midway between frames, so that rounding puts no frame on the wrong side.
        let before = |frame: usize| times[frame.saturating_sub(1)].midpoint(times[frame]);
        let mut switches = Vec::from_iter((keys[0].frame > 0).then_some(([times[0]], [0.0; 3])));
        for run in keys.chunk_by(|a, b| a.frame + 1 == b.frame) {
            let (first, after) = (run[0].frame, run[0].frame + run.len());
            switches.push(([before(first)], [1.0; 3]));
            switches.extend((after < times.len()).then(|| ([before(after)], [0.0; 3])));
        }
        let (moments, scales): (Vec<_>, Vec<_>) = switches.into_iter().unzip();
        let moments = file.add_floats(&moments, None);
        file.animate(target("scale"), moments, &scales, "STEP");
    }
}

fn add_mesh(file: &mut Glb, name: &str, rig: &Rig) -> usize {
    let face @ Face { mesh, .. } = rig.face();
    let picture = file.add_bytes(&png::encode(&face.srgb_albedo()), None);
    let image = file.add("images", json!({"name": name, "bufferView": picture, "mimeType": "image/png"}));
    let sampler = file.add("samplers", json!({"wrapS": CLAMP_TO_EDGE, "wrapT": CLAMP_TO_EDGE}));
    let texture = file.add("textures", json!({"source": image, "sampler": sampler}));
    let skin = json!({"baseColorTexture": {"index": texture}, "metallicFactor": 0, "roughnessFactor": ROUGHNESS});
    let material = file.add("materials", json!({"name": name, "pbrMetallicRoughness": skin, "doubleSided": true}));

    let target = |target: &MorphTarget| {
        let mut steps = vec![[Vec3::ZERO; 2]; mesh.positions.len()];
        target.vertices.iter().for_each(|step| steps[step.vertex] = [step.position, step.normal]);
        json!({
            "POSITION": file.add_attribute(steps.iter().map(|step| glb::position(step[0]))),
            "NORMAL": file.add_attribute(steps.iter().map(|step| glb::direction(step[1]))),
        })
    };
    let targets: Vec<_> = rig.targets.iter().map(target).collect();
    let primitive = json!({
        "attributes": {
            "POSITION": file.add_attribute(mesh.positions.iter().copied().map(glb::position)),
            "NORMAL": file.add_attribute(mesh.normals.iter().copied().map(glb::direction)),
            "TEXCOORD_0": file.add_attribute(mesh.uvs.iter().copied()),
        },
        "indices": file.add_indices(mesh.triangles.as_flattened()),
        "material": material,
        "targets": targets,
    });
    let names: Vec<_> = weight_names().collect();
    file.add("meshes", json!({"name": name, "primitives": [primitive], "extras": {"targetNames": names}}))
}
