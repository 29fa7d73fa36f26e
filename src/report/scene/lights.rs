//! Nine coefficients as glTF's directional lights: the main lamp, and four that stand for the rest.

use std::f64::consts::PI;

use glam::{DQuat, DVec3};
use serde_json::json;

use super::glb::{Glb, append};
use crate::synth::{Lamp, Lighting};

/// The lux at which a white surface is drawn white, by Blender's 683 lumens a watt.
const WHITE: f64 = 683.0 * PI;
/// glTF has no even light. Lamps at the corners of a tetrahedron, here as azimuth and elevation, come within 20% of it.
const FILLS: [[f64; 2]; 4] = [[0.0, 0.0], [180.0, 70.53], [112.21, -28.13], [-112.21, -28.13]];

/// Each light is given with its time. There must be one at least.
pub(super) fn add(file: &mut Glb, lights: &[(f32, Lighting)]) {
    file.document["extensionsUsed"] = json!(["KHR_lights_punctual", "KHR_animation_pointer"]);
    let times = file.add_floats(&Vec::from_iter(lights.iter().map(|&(time, _)| [time])), None);
    let each = |lamp: &dyn Fn(&Lighting) -> Lamp| Vec::from_iter(lights.iter().map(|(_, light)| lamp(light)));
    add_lamp(file, "Main light", times, &each(&|light| light.main));
    for (number, [azimuth, elevation]) in (1..).zip(FILLS) {
        let direction = Lamp::at(azimuth, elevation, DVec3::ZERO).direction;
        let fill = |light: &Lighting| {
            let colour = light.fill().map(|channel| channel.irradiance(direction).max(0.0)).into();
            Lamp { direction, colour }
        };
        add_lamp(file, &format!("Fill light {number}"), times, &each(&fill));
    }
}

fn add_lamp(file: &mut Glb, name: &str, times: usize, lamps: &[Lamp]) {
    let intensity = |colour: DVec3| [(WHITE * colour.max_element()) as f32];
    let tint = |colour: DVec3| ((colour + 1e-9) / (colour.max_element() + 1e-9)).as_vec3().to_array();
    // A program that cannot animate them shows the mean.
    let mean = lamps.iter().map(|lamp| lamp.colour).sum::<DVec3>() / lamps.len() as f64;
    let light = json!({"name": name, "type": "directional", "color": tint(mean), "intensity": intensity(mean)[0]});
    let light = append(&mut file.document["extensions"]["KHR_lights_punctual"]["lights"], light);
    let node = file.add_node(json!({"name": name, "extensions": {"KHR_lights_punctual": {"light": light}}}));

    // A light that is not turned shines the way that the camera looks.
    file.animate_rotation(node, times, lamps.iter().map(|lamp| DQuat::from_rotation_arc(DVec3::NEG_Z, lamp.direction)));
    let target = |property: &str| {
        let pointer = format!("/extensions/KHR_lights_punctual/lights/{light}/{property}");
        json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}})
    };
    file.animate(
        target("intensity"),
        times,
        &Vec::from_iter(lamps.iter().map(|lamp| intensity(lamp.colour))),
        "LINEAR",
    );
    file.animate(target("color"), times, &Vec::from_iter(lamps.iter().map(|lamp| tint(lamp.colour))), "LINEAR");
}
