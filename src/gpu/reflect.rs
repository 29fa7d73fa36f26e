//! Checks of shaders through naga, with no adapter.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use naga::back::{hlsl, msl, pipeline_constants};

use super::{Kernel, Shader};

/// Parses and validates a shader with no optional capability.
pub(crate) fn validate(shader: Shader) -> naga::Module {
    analyse(shader.name, shader.source).0
}

fn analyse(name: &str, source: &str) -> (naga::Module, naga::valid::ModuleInfo) {
    let module =
        naga::front::wgsl::parse_str(source).unwrap_or_else(|error| panic!("{name}: {}", error.emit_to_string(source)));
    let info = naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::empty())
        .validate(&module)
        .unwrap_or_else(|error| panic!("{name}: {}", error.emit_to_string(source)));
    for entry in &module.entry_points {
        assert_eq!(entry.workgroup_size, Kernel::GROUP.extend(1).to_array(), "{}", entry.name);
    }
    (module, info)
}

/// The size of a WGSL struct, and the name and offset of each member.
pub(crate) fn layout(shader: Shader, name: &str) -> (usize, Vec<(String, usize)>) {
    let module = validate(shader);
    let found = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some(name));
    let Some((_, naga::Type { inner: naga::TypeInner::Struct { members, span }, .. })) = found else {
        panic!("{} has no struct {name}", shader.name)
    };
    (*span as usize, members.iter().map(|m| (m.name.clone().unwrap(), m.offset as usize)).collect())
}

/// The value of a WGSL integer constant.
pub(crate) fn constant(shader: Shader, name: &str) -> u32 {
    let module = validate(shader);
    let (_, constant) = module.constants.iter().find(|(_, c)| c.name.as_deref() == Some(name)).expect(name);
    match module.global_expressions[constant.init] {
        naga::Expression::Literal(naga::Literal::U32(value)) => value,
        naga::Expression::Literal(naga::Literal::I32(value)) => value as u32,
        ref other => panic!("{name} is {other:?}"),
    }
}

/// Asserts that the Rust and WGSL structs of one name have the same size, members and offsets.
macro_rules! assert_same_layout {
    ($shader:expr, $name:ident { $($field:ident),* }) => {
        let members = vec![$((stringify!($field).to_owned(), std::mem::offset_of!($name, $field))),*];
        assert_eq!($crate::gpu::reflect::layout($shader, stringify!($name)), (size_of::<$name>(), members));
    };
}
pub(crate) use assert_same_layout;

/// The stages are found in the source, so that a new one cannot be left out.
#[test]
fn every_shader_translates_to_hlsl_and_msl() {
    let (root, mut unused) = (Path::new(env!("CARGO_MANIFEST_DIR")), BTreeSet::new());
    unused.extend(files_in(&root.join("shaders")));
    let code: String = files_in(&root.join("src")).iter().flat_map(fs::read_to_string).collect();
    for arguments in code.split(concat!("shader", "!(")).skip(1).filter_map(|rest| rest.split(')').next()) {
        let names = arguments.split('"').skip(1).step_by(2);
        let files: Vec<_> = names.map(|name| root.join(format!("shaders/{name}.wgsl"))).collect();
        translate(arguments, &files.iter().map(|file| fs::read_to_string(file).unwrap()).collect::<String>());
        unused.retain(|file| !files.contains(file));
    }
    assert!(unused.is_empty(), "no stage uses {unused:?}");
}

/// Translates each entry point for shader model 5.1 and Metal 1.2, with its overrides at 1.
fn translate(name: &str, source: &str) {
    let (module, info) = analyse(name, source);
    let constants = module.overrides.iter().map(|(_, each)| (each.name.clone().unwrap(), 1.0)).collect();
    for entry in &module.entry_points {
        let stage = Some((entry.stage, entry.name.as_str()));
        let (module, info) = pipeline_constants::process_overrides(&module, &info, stage, &constants).unwrap();
        let entry_point = Some((entry.stage, entry.name.clone()));
        let options = hlsl::Options { shader_model: hlsl::ShaderModel::V5_1, ..Default::default() };
        let pipeline = hlsl::PipelineOptions { entry_point: entry_point.clone(), ..Default::default() };
        let written = hlsl::Writer::new(String::new(), &options, &pipeline).write(&module, &info, None).expect(name);
        written.entry_point_names[0].as_ref().expect(name);
        let options = msl::Options { lang_version: (1, 2), ..Default::default() };
        let pipeline = msl::PipelineOptions { entry_point, ..Default::default() };
        let (_, written) = msl::write_string(&module, &info, &options, &pipeline).expect(name);
        written.entry_point_names[0].as_ref().expect(name);
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|item| item.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}
