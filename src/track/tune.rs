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
    source = source.replace("const CELL = 4;", &format!("const CELL = {};", tune!(CELL, 4.0)));
    shader.source = source.leak();
    shader
}
