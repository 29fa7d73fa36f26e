//! Writes the generic face in `assets` from the mean of many people's landmarks. No pixel of theirs is kept.
//!
//!     cargo run --release --example make_generic_face -- -o assets PERSON...

mod paint;
mod shape;
mod unwrap;

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use ninelight::face::Mesh;
use ninelight::register::{FaceFinder, NetworkSource};

/// Makes the generic face.
#[derive(Parser)]
struct Arguments {
    /// The folder to write generic_face.obj and generic_face.png in.
    #[arg(short, long)]
    output: PathBuf,
    /// A clip, a picture or a folder of pictures for each person.
    #[arg(required = true)]
    people: Vec<PathBuf>,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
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
    Ok(())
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
