//! The resolution of a face's albedo.

use glam::{UVec2, Vec3};
use image::{Rgb, Rgb32FImage};

use super::Face;

impl Face {
    /// Halves the albedo's resolution for as long as its texels stay within `side` millimetres, on average.
    pub fn with_texels_up_to(mut self, side: f32) -> Self {
        let mesh = &self.mesh;
        let area: f32 = mesh.triangles.iter().map(|&triangle| mesh.area_normal(triangle).length()).sum();
        let corners = mesh.triangles.iter().map(|triangle| triangle.map(|vertex| mesh.uvs[vertex as usize]));
        let share_of_map: f32 = corners.map(|[a, b, c]| (b - a).perp_dot(c - a).abs() / 2.0).sum();
        loop {
            let size = UVec2::from(self.albedo.dimensions());
            let texel_area = area / (share_of_map * size.as_vec2().element_product());
            if size % 2 != UVec2::ZERO || size.min_element() == 0 || 4.0 * texel_area > side * side {
                return self;
            }
            self.albedo = halved(&self.albedo);
        }
    }
}

fn halved(map: &Rgb32FImage) -> Rgb32FImage {
    Rgb32FImage::from_fn(map.width() / 2, map.height() / 2, |x, y| {
        let block = (0..4).map(|k| Vec3::from(map.get_pixel(2 * x + k % 2, 2 * y + k / 2).0));
        Rgb((block.sum::<Vec3>() / 4.0).into())
    })
}
