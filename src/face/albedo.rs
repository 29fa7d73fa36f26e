//! A face's albedo at another resolution, or as a picture.

use glam::{UVec2, Vec3};
use image::{Rgb, Rgb32FImage, RgbImage};

use super::Face;
use crate::photometry::srgb;

impl Face {
    /// The albedo as an sRGB texture.
    pub(crate) fn srgb_albedo(&self) -> RgbImage {
        RgbImage::from_fn(self.albedo.width(), self.albedo.height(), |x, y| {
            Rgb(self.albedo.get_pixel(x, y).0.map(|value| srgb::to_byte(srgb::encode(value))))
        })
    }

    /// Halves the albedo's resolution for as long as most of its texels stay within `side` millimetres. A map
    /// with an odd side stays as it is.
    pub fn with_texels_up_to(mut self, side: f32) -> Self {
        let mesh = &self.mesh;
        let area_of_map = |&triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(|vertex| mesh.uvs[vertex as usize]);
            mesh.area_normal(triangle).length() / ((b - a).perp_dot(c - a).abs() / 2.0 + 1e-20)
        };
        // The median, since the back of a head has far coarser texels than the face.
        let mut areas: Vec<_> = mesh.triangles.iter().map(area_of_map).collect();
        if areas.is_empty() {
            return self;
        }
        let area = *areas.select_nth_unstable_by(mesh.triangles.len() / 2, f32::total_cmp).1;
        loop {
            let size = UVec2::from(self.albedo.dimensions());
            let texel_area = area / size.as_vec2().element_product();
            if size % 2 != UVec2::ZERO || size.min_element() == 0 || 4.0 * texel_area > side * side {
                return self;
            }
            self.albedo = halved(&self.albedo);
        }
    }
}

fn halved(map: &Rgb32FImage) -> Rgb32FImage {
    let (width, mut texels) = (map.width() as usize, Vec::with_capacity(map.len() / 12));
    for rows in map.as_chunks::<3>().0.chunks_exact(2 * width) {
        let (above, below) = rows.split_at(width);
        let blocks = above.as_chunks::<2>().0.iter().zip(below.as_chunks::<2>().0);
        let sums = blocks.map(|(&[a, b], &[c, d])| Vec3::from(a) + Vec3::from(b) + Vec3::from(c) + Vec3::from(d));
        texels.extend(sums.map(|sum| (sum / 4.0).to_array()));
    }
    Rgb32FImage::from_raw(map.width() / 2, map.height() / 2, texels.into_flattened()).expect("a texel for each four")
}
