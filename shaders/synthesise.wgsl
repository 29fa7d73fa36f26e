// Shades a batch of tiles: each is the part of one frame that holds one person's face.

// Samples along each side of a pixel.
override SAMPLES: u32 = 1u;
// Whether each tile's view is followed by one from its main lamp.
override SHADOWS: bool = false;
// The pixels of a row that one thread shades.
override COLUMNS: u32 = 4u;

const WORDS_PER_ROW = 2048u;
// Millimetres by which a point is lifted off the surface, and may lie behind it, without shadowing itself.
const SHADOW_BIAS = 1.5;

struct Tile {
    // With shadows, these leave out the main lamp.
    red: Harmonics,
    green: Harmonics,
    blue: Harmonics,
    lamp_direction: vec3f,
    first_pixel: u32,
    lamp_colour: vec3f,
    albedo_row: u32,
    background: vec3f,
    background_bytes: u32,
    albedo_size: vec2u,
    size: vec2u,
}

@group(0) @binding(0) var<uniform> views: array<View, BATCH>;
@group(0) @binding(1) var<uniform> tiles: array<Tile, BATCH>;
@group(0) @binding(2) var mesh: Vectors;
@group(0) @binding(3) var albedos: Vectors;
@group(0) @binding(4) var visibility: texture_storage_2d<r32uint, read>;
// sRGB bytes XOR the background's, so that the cleared pixels which no thread writes show the background.
@group(0) @binding(5) var<storage, read_write> pixels: array<u32>;

fn word_at(view: View, at: vec2u) -> u32 {
    let index = view.first_word + at.y * view.size.x + at.x;
    return textureLoad(visibility, vec2u(index % WORDS_PER_ROW, index / WORDS_PER_ROW)).x;
}

fn albedo_at(tile: Tile, uv: vec2f) -> vec3f {
    let t = taps_at_uv(uv, tile.albedo_size);
    let row = vec2i(0, i32(tile.albedo_row));
    let texels = mat4x3f(
        textureLoad(albedos, t.a + row).rgb,
        textureLoad(albedos, t.b + row).rgb,
        textureLoad(albedos, t.c + row).rgb,
        textureLoad(albedos, t.d + row).rgb,
    );
    return texels * t.weights;
}

// The share of the lamp that reaches a surface, from the four nearest pixels of the lamp's view.
fn unshadowed(view: View, lamp: View, surface: Surface) -> f32 {
    let lifted = surface.position + SHADOW_BIAS * surface.normal - view.camera_from_head[3].xyz;
    let point = move_point(lamp.camera_from_head, (vec4f(lifted, 0.0) * view.camera_from_head).xyz);
    let t = taps_at(project(lamp.camera, point), vec2f(lamp.size - 1u));
    let words = vec4u(word_at(lamp, vec2u(t.a)), word_at(lamp, vec2u(t.b)), word_at(lamp, vec2u(t.c)), word_at(lamp, vec2u(t.d)));
    let nearest = lamp.far - vec4f(words >> vec4u(lamp.triangle_bits)) / (depth_steps(lamp) * lamp.inverse_depth_range);
    return dot(vec4f(vec4f(point.z - SHADOW_BIAS) < nearest), t.weights);
}

fn radiance_at(view: View, lamp: View, tile: Tile, at: vec2u) -> vec3f {
    let triangle = visible_triangle(view, word_at(view, at));
    let surface = surface_at(view, max(triangle, 1u) - 1u, vec2f(at));
    let n = surface.normal;
    var light = vec3f(irradiance(tile.red, n), irradiance(tile.green, n), irradiance(tile.blue, n));
    if SHADOWS {
        light += tile.lamp_colour * max(dot(n, tile.lamp_direction), 0.0) * unshadowed(view, lamp, surface);
    }
    return select(saturate(albedo_at(tile, surface.uv) * light), tile.background, triangle == 0u);
}

fn sample_of(pixel: vec2u, index: u32) -> vec2u {
    return pixel * SAMPLES + vec2u(index % SAMPLES, index / SAMPLES);
}

fn is_empty(view: View, pixel: vec2u) -> bool {
    var words = word_at(view, sample_of(pixel, 0u));
    if SAMPLES > 1u {
        for (var index = 1u; index < SAMPLES * SAMPLES; index++) {
            words |= word_at(view, sample_of(pixel, index));
        }
    }
    return words == 0u;
}

// A thread takes part of a row, so that it loads its tile once, and it trims the empty ends first.
@compute @workgroup_size(8, 8)
fn synthesise(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = tiles[group.z];
    let view = views[group.z * (1u + u32(SHADOWS))];
    let lamp = views[group.z * (1u + u32(SHADOWS)) + u32(SHADOWS)];
    let y = group.x * 64u + thread;
    var x = group.y * COLUMNS;
    var end = select(0u, min(x + COLUMNS, tile.size.x), y < tile.size.y);
    while (x < end) & is_empty(view, vec2u(x, y)) {
        x++;
    }
    while (x < end) & is_empty(view, vec2u(end - 1u, y)) {
        end--;
    }
    for (; x < end; x++) {
        var sum = vec3f(0.0);
        if SAMPLES == 1u {
            sum = radiance_at(view, lamp, tile, vec2u(x, y));
        } else {
            for (var index = 0u; index < SAMPLES * SAMPLES; index++) {
                sum += radiance_at(view, lamp, tile, sample_of(vec2u(x, y), index));
            }
        }
        let bytes = pack4x8unorm(vec4f(encode_srgb(sum / f32(SAMPLES * SAMPLES)), 0.0));
        pixels[tile.first_pixel + y * tile.size.x + x] = bytes ^ tile.background_bytes;
    }
}
