// Shades a batch of tiles. A `mat3x4f` here is three vectors, such as red, green and blue, over the samples of a quad.

// Whether the tiles are followed by as many that are seen from their main lamps.
override SHADOWS: bool = false;

// A texel holds its own colour and its neighbours' to the right, below, and both: square roots, in 10 bits each.
@group(0) @binding(4) var albedos: PackedTexels;
@group(0) @binding(5) var shadow_maps: Vectors;
// Four pixels each: their sRGB bytes on black, then a byte for each with the number of samples that the face covers.
@group(0) @binding(6) var<storage, read_write> pixels: array<vec4u>;

// Light is in head axes, for albedos as they are stored.
struct Paint {
    // The factors of a normal's (x, y, z), (xy, yz, zx) and (x², y², z²), with a column for each colour.
    linear: mat3x3f,
    mixed: mat3x3f,
    squares: mat3x3f,
    // The scale, then the offset, from stored texture coordinates to texels.
    albedo_from_uv: vec4f,
    last_texel: vec2f,
    albedo_row: f32,
    // With shadows, the factors leave out this lamp.
    lamp_direction: vec3f,
    lamp_colour: vec3f,
    // Millimetres between the samples of its shadow map.
    shadow_spacing: f32,
    head_from_samples: mat4x4f,
}

// The texel of a tile's row at which each part starts.
const LINEAR = 5u;
const MIXED = 8u;
const SQUARES = 11u;
const ALBEDO_FROM_UV = 14u;
const ALBEDO_LAST_AND_ROW = 15u;
const LAMP_DIRECTION = 16u;
const LAMP_COLOUR_AND_SPACING = 17u;
const HEAD_FROM_SAMPLES = 18u;

fn load_paint(tile: u32) -> Paint {
    let albedo = tile_texel(tile, ALBEDO_LAST_AND_ROW);
    let lamp = tile_texel(tile, LAMP_COLOUR_AND_SPACING);
    return Paint(
        tile_matrix(tile, LINEAR), tile_matrix(tile, MIXED), tile_matrix(tile, SQUARES),
        tile_texel(tile, ALBEDO_FROM_UV), albedo.xy, albedo.z,
        tile_texel(tile, LAMP_DIRECTION).xyz, lamp.xyz, lamp.w, tile_transform(tile, HEAD_FROM_SAMPLES),
    );
}

// Each channel keeps its place in the word, and the light's factors make up for that.
fn albedo_at(texel: vec2i, share: vec2f) -> vec3f {
    let words = bitcast<vec4i>(textureLoad(albedos, texel));
    let roots = mat3x4f(vec4f(words), vec4f(words & vec4i(0xfffff)), vec4f(words & vec4i(0x3ff)));
    let rest = 1.0 - share;
    return (vec4f(rest.x, share.x, rest.x, share.x) * vec4f(rest.yy, share.yy)) * each_times(roots, roots);
}

fn albedos_at(paint: Paint, u: vec4f, v: vec4f) -> mat3x4f {
    let x = clamp(u * paint.albedo_from_uv.x + paint.albedo_from_uv.z, vec4f(0.0), paint.last_texel.xxxx);
    let y = clamp(v * paint.albedo_from_uv.y + paint.albedo_from_uv.w, vec4f(0.0), paint.last_texel.yyyy);
    let column = vec4i(x);
    let row = vec4i(floor(y) + paint.albedo_row);
    let shares = transpose(mat2x4f(fract(x), fract(y)));
    return transpose(mat4x3f(
        albedo_at(vec2i(column.x, row.x), shares[0]),
        albedo_at(vec2i(column.y, row.y), shares[1]),
        albedo_at(vec2i(column.z, row.z), shares[2]),
        albedo_at(vec2i(column.w, row.w), shares[3]),
    ));
}

// The weights of a quadratic B-spline for three texels, at this offset from the middle one.
fn spline_weights(offset: f32) -> vec3f {
    return vec3f(0.5 * (0.5 - offset) * (0.5 - offset), 0.75 - offset * offset, 0.5 * (0.5 + offset) * (0.5 + offset));
}

// The share of a texel's samples that lie well before their `depths`. `scale` turns the difference into samples.
fn hidden_share(index: u32, depths: vec4f, farthest: f32, scale: f32) -> f32 {
    let behind = (min(depths, vec4f(farthest)) * textureLoad(shadow_maps, word_texel(index)) - 1.0) * scale;
    return dot(saturate(0.25 * behind - 0.25), vec4f(0.25));
}

// The share of the lamp that reaches a surface, from 6×6 samples of its map. Fewer would show their steps.
fn unshadowed(paint: Paint, lamp: Tile, seen: vec3f, normal: vec3f) -> f32 {
    let spacing = paint.shadow_spacing;
    let point = move_point(lamp.samples_from_head, move_point(paint.head_from_samples, seen) + 2.0 * spacing * normal);
    let at = clamp(0.5 * point.xy / point.z - 0.25, vec2f(1.0), vec2f(2u * lamp.blocks - 2u));
    let offset = at - round(at);
    // Each sample is compared with the surface's own plane, where that is nearer to the lamp than the point.
    let tilt = move_direction(lamp.samples_from_head, normal);
    let slope = (tilt.xy - 2.0 * at * tilt.z) * (2.0 * spacing * spacing / (point.z * max(-tilt.z, 0.25)));
    var depths = point.z + slope.x * (vec4f(-1.25, -0.75, -1.25, -0.75) - offset.x) + slope.y * (vec4f(-1.25, -1.25, -0.75, -0.75) - offset.y);
    let across = spline_weights(offset.x);
    var down = spline_weights(offset.y);
    var index = shadow_index(lamp, vec2u(round(at)) - 1u);
    var hidden = 0.0;
    var row = 0u;
    loop {
        hidden += down.x * dot(across, vec3f(
            hidden_share(index, depths, point.z, point.z / spacing),
            hidden_share(index + 1u, depths + slope.x, point.z, point.z / spacing),
            hidden_share(index + 2u, depths + 2.0 * slope.x, point.z, point.z / spacing),
        ));
        down = down.yzx;
        depths += slope.y;
        index += 2u * lamp.blocks.x;
        row++;
        if row == 3u {
            break;
        }
    }
    return 1.0 - hidden;
}

fn each_times(a: mat3x4f, b: mat3x4f) -> mat3x4f {
    return mat3x4f(a[0] * b[0], a[1] * b[1], a[2] * b[2]);
}

// A quad's red, green and blue radiance, then 1 where it shows the face. `sample` is its first.
fn foreground(tile: Tile, lamp: Tile, paint: Paint, quad: Quad, sample: vec2u) -> mat4x4f {
    let is_hit = quad.nearness > vec4f(0.0);
    let z = 1.0 / select(vec4f(1.0), quad.nearness, is_hit);
    // Clamped to the triangle, because it is drawn a hair beyond its edges.
    let second = saturate(quad.second * z);
    let third = clamp(quad.third * z, vec4f(0.0), 1.0 - second);
    let weights = transpose(mat3x4f(1.0 - second - third, second, third));
    let triangle = tile.first_triangle + quad.triangle;
    let a = packed_attributes_at(triangle.x, weights[0]);
    let b = packed_attributes_at(triangle.y, weights[1]);
    let c = packed_attributes_at(triangle.z, weights[2]);
    let d = packed_attributes_at(triangle.w, weights[3]);
    let long = transpose(mat4x3f(a.normal, b.normal, c.normal, d.normal));
    let shrink = inverseSqrt(each_times(long, long) * vec3f(1.0) + 1.0);
    let uv = transpose(mat4x2f(a.uv, b.uv, c.uv, d.uv));
    let albedo = albedos_at(paint, uv[0], uv[1]);
    let n = each_times(long, mat3x4f(shrink, shrink, shrink));
    var light = n * paint.linear + each_times(n, mat3x4f(n[1], n[2], n[0])) * paint.mixed + each_times(n, n) * paint.squares;
    if SHADOWS {
        let seen = transpose(mat3x4f(vec4f(sample.x + quad_columns()) * z, f32(sample.y) * z, z));
        let normals = transpose(n);
        let lit = max(n * paint.lamp_direction, vec4f(0.0)) * vec4f(
            unshadowed(paint, lamp, seen[0], normals[0]),
            unshadowed(paint, lamp, seen[1], normals[1]),
            unshadowed(paint, lamp, seen[2], normals[2]),
            unshadowed(paint, lamp, seen[3], normals[3]),
        );
        light += mat3x4f(lit * paint.lamp_colour.r, lit * paint.lamp_colour.g, lit * paint.lamp_colour.b);
    }
    let radiance = each_times(albedo, light);
    return mat4x4f(
        select(vec4f(0.0), saturate(radiance[0]), is_hit),
        select(vec4f(0.0), saturate(radiance[1]), is_hit),
        select(vec4f(0.0), saturate(radiance[2]), is_hit),
        vec4f(is_hit),
    );
}

fn srgb_bytes(radiance: vec4f) -> vec4u {
    return vec4u(vec4i(srgb_levels(radiance) + 0.5));
}

// `sums` are those of each pixel's samples.
fn store(tile: Tile, block_and_row: vec2u, sums: mat4x4f) {
    let mean = sums * (1.0 / f32(SAMPLES * SAMPLES));
    let p = srgb_bytes(mean[0]) | (srgb_bytes(mean[1]) << vec4u(8u)) | (srgb_bytes(mean[2]) << vec4u(16u));
    let covered = vec4u(vec4i(sums[3])) << vec4u(0u, 8u, 16u, 24u);
    let index = tile.first_result + block_and_row.y * tile.blocks.x + block_and_row.x;
    let words = vec4u((p.xyz >> vec3u(0u, 8u, 16u)) | (p.yzw << vec3u(24u, 16u, 8u)), covered.x | covered.y | covered.z | covered.w);
    // The `select` changes nothing, but without it LLVM moves the packing into its loop over the lanes.
    pixels[index] = select(vec4u(0u), words, words.w != 0u);
}

// Shades the samples of one search, and sums them for each pixel. With one sample a pixel it stores them instead.
fn shade(params: DispatchParams, tile: Tile, lamp: Tile, paint: Paint, block: Block, search: u32) -> mat4x4f {
    let quads = nearest(params, tile, block, search);
    let is_empty = all(quads.a.nearness + quads.b.nearness + quads.c.nearness + quads.d.nearness == vec4f(0.0));
    var sum = mat4x4f();
    var index = 0u;
    loop {
        let sample = search_origin(block.at, search) + quad_offset(index);
        let foregrounds = foreground(tile, lamp, paint, quad_at(quads, index), sample);
        if SAMPLES == 1u {
            store(tile, vec2u(block.at.x, sample.y), foregrounds);
        } else {
            sum += foregrounds;
        }
        index++;
        if is_empty | (index == quads_per_search()) {
            break;
        }
    }
    return sum;
}

@compute @workgroup_size(8, 8)
fn synthesise(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let params = uniform_params;
    let part = assignment(params, params.blocks.y, group.x, thread);
    let tile = load_tile(params, part.x);
    let lamp = load_tile(params, part.x + params.tiles * u32(SHADOWS));
    let paint = load_paint(part.x);
    let end = select(0u, min((group.y + 1u) * params.share, tile.blocks.x), part.y < tile.blocks.y);
    var block = next_block(params, tile, vec2u(group.y * params.share, part.y), end);
    if block.at.x >= end {
        return;
    }
    loop {
        var sum = mat4x4f();
        var search = 0u;
        loop {
            sum += shade(params, tile, lamp, paint, block, search);
            search++;
            if search == searches_per_block() {
                break;
            }
        }
        if SAMPLES > 1u {
            store(tile, block.at, sum);
        }
        block = next_block(params, tile, block.at + vec2u(1u, 0u), end);
        if block.at.x >= end {
            break;
        }
    }
}
