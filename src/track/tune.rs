//! TEMPORARY
macro_rules! tune {
    ($name:ident, $default:expr) => {{
        static V: std::sync::LazyLock<f64> =
            std::sync::LazyLock::new(|| std::env::var(stringify!($name)).map_or($default, |v| v.parse().unwrap()));
        *V
    }};
}
pub(crate) use tune;
pub(crate) fn patch(mut shader: crate::gpu::Shader) -> crate::gpu::Shader {
    let mut source = shader.source.to_owned();
    if let Ok(p) = std::env::var("PATCH") {
        for pair in p.split('|') {
            let (a, b) = pair.split_once("=>").unwrap();
            source = source.replace(a, b);
        }
    }
    for (k, v) in std::env::vars() {
        if let Some(k) = k.strip_prefix("W_")
            && let Some(i) = source.find(&format!("const {k} = "))
        {
            let j = i + source[i..].find(';').unwrap();
            source.replace_range(i..j, &format!("const {k} = {:?}", v.parse::<f32>().unwrap()));
        }
    }
    source = source.replace("const CELL = 6;", &format!("const CELL = {};", tune!(CELL, 4.0)));
    shader.source = source.leak();
    shader
}
pub(crate) fn dump(gpu: &crate::gpu::Gpu, t: &crate::gpu::Texture, side: u32, name: &str) {
    use crate::gpu::*;
    use std::io::Write;
    let source = format!(
        "@group(0) @binding(0) var t: texture_2d<f32>; @group(0) @binding(1) var<storage,read_write> o: array<vec4f>; @compute @workgroup_size(8,8) fn d(@builtin(global_invocation_id) g: vec3u) {{ o[g.y*{side}+g.x]=textureLoad(t,g.xy,0); }}"
    );
    let o = Output::<[f32; 4]>::new(gpu, (side * side) as usize);
    let mut e = gpu.encoder();
    Kernel::new(gpu, Shader { name: "d", source: source.leak() }, "d")
        .bind(&[t.binding(), o.binding()])
        .record(&mut e, glam::UVec2::splat(side));
    let mut f = std::fs::OpenOptions::new().append(true).create(true).open(format!("/tmp/dump/{name}")).unwrap();
    o.finish(gpu, e, |v| f.write_all(bytemuck::cast_slice(v)).unwrap()).unwrap();
}
