//! Checks of shaders through naga, with no adapter.

use super::{Kernel, Shader};

/// Parses and validates a shader with no optional capability.
pub(crate) fn validate(shader: Shader) -> naga::Module {
    let module = naga::front::wgsl::parse_str(shader.source)
        .unwrap_or_else(|error| panic!("{}: {}", shader.name, error.emit_to_string(shader.source)));
    naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::empty())
        .validate(&module)
        .unwrap_or_else(|error| panic!("{}: {}", shader.name, error.emit_to_string(shader.source)));
    for entry in &module.entry_points {
        assert_eq!(entry.workgroup_size, Kernel::GROUP.extend(1).to_array(), "{}", entry.name);
    }
    module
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
