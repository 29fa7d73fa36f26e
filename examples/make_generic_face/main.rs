//! Writes the generic face in `assets` from the mean of many people's landmarks. No pixel of theirs is kept.
//!
//!     cargo run --release --example make_generic_face -- -o assets PERSON...
//!
//! With no people it keeps the present face, and writes only its blend shapes.

mod muscles;
mod paint;
mod shape;
mod unwrap;

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use glam::Vec3;
use ninelight::face::expression::BlendShape;
use ninelight::face::{Face, Mesh, anatomy};
use ninelight::register::{FaceFinder, NetworkSource};

/// Makes the generic face.
#[derive(Parser)]
struct Arguments {
    /// The folder to write generic_face.obj, generic_face.png and blend_shapes.txt in.
    #[arg(short, long)]
    output: PathBuf,
    /// A clip, a picture or a folder of pictures for each person.
    people: Vec<PathBuf>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let (positions, mirror) = if arguments.people.is_empty() {
        (Face::generic().mesh.positions.clone(), anatomy::mirror().to_vec())
    } else {
        write_face(&arguments)?
    };
    let table = blend_shapes(&muscles::Skin { positions: &positions, mirror: &mirror })?;
    Ok(std::fs::write(arguments.output.join("blend_shapes.txt"), table)?)
}

/// Returns the vertices, and each one's mirror partner.
fn write_face(arguments: &Arguments) -> Result<(Vec<Vec3>, Vec<usize>)> {
    let finder = FaceFinder::new(&NetworkSource::from_env()?)?;
    let mut people = Vec::new();
    for path in &arguments.people {
        let views = shape::neutral_views(&finder, path).with_context(|| path.display().to_string())?;
        eprintln!("{}: {} frontal, neutral views", path.display(), views.len());
        people.extend((!views.is_empty()).then(|| shape::mean(&views)));
    }
    ensure!(!people.is_empty(), "no input shows a frontal face with open eyes and a closed mouth");

    let (positions, mirror) = shape::finish(shape::mean(&people))?;
    let mesh = shape::smoothed(unwrap::mesh(positions, &mirror), &mirror);
    std::fs::write(arguments.output.join("generic_face.obj"), obj(&mesh, people.len())?)?;
    paint::albedo(&mesh).save(arguments.output.join("generic_face.png"))?;
    Ok((mesh.positions, mirror))
}

fn blend_shapes(skin: &muscles::Skin) -> Result<String> {
    /// Smaller displacements are left out, in millimetres.
    const LEAST: f32 = 0.05;
    let mut text =
        String::from("# By examples/make_generic_face. A vertex, then its x, y and z at weight 1, in millimetres.\n");
    for shape in BlendShape::ALL {
        writeln!(text, "\n{}", shape.name())?;
        for (vertex, step) in skin.displacements(shape).iter().enumerate().filter(|(_, step)| step.length() > LEAST) {
            writeln!(text, "{vertex} {:.2} {:.2} {:.2}", step.x, step.y, step.z)?;
        }
    }
    Ok(text)
}

fn obj(mesh: &Mesh, people: usize) -> Result<String> {
    let mut text = format!("# The mean of {people} faces, by examples/make_generic_face. Millimetres, y down.\n");
    for point in &mesh.positions {
        writeln!(text, "v {:.3} {:.3} {:.3}", point.x, point.y, point.z)?;
    }
    for uv in &mesh.uvs {
        writeln!(text, "vt {:.5} {:.5}", uv.x, 1.0 - uv.y)?;
    }
    for [a, b, c] in mesh.triangles.iter().map(|triangle| triangle.map(|vertex| vertex + 1)) {
        writeln!(text, "f {a}/{a} {b}/{b} {c}/{c}")?;
    }
    Ok(text)
}
