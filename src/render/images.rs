//! The images that the library returns.

use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec3};

use super::bounds::pixels_touched;
use super::limits::{self, check_face, check_mesh, check_scene};
use super::mesh::GpuMesh;
use super::raster::Visibility;
use super::{RenderError, Scene};
use crate::Rect;
use crate::face::{Face, Mesh, luminance};
use crate::gpu::{Gpu, Kernel, Output, Shader, Texture, Uniform, shader};

const IMAGES: Shader = shader!("common/view" "common/mesh" "common/bilinear_model" "common/srgb" => "render/images");

/// Bytes read back at a time, well inside the smallest limit on a binding.
const BAND_BYTES: usize = 16 << 20;

/// One value a pixel, in rows from the top.
#[derive(Clone, Debug, PartialEq)]
pub struct Image<T> {
    /// Width and height.
    pub size: UVec2,
    /// The values. They are zero where the face is not.
    pub pixels: Vec<T>,
}

impl<T> Image<T> {
    /// The value in column `x` of row `y`.
    pub fn at(&self, x: u32, y: u32) -> &T {
        &self.pixels[y as usize * self.size.x as usize + x as usize]
    }
}

/// The triangle that a pixel shows.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct TriangleId(u32);

impl TriangleId {
    /// The index of the nearest triangle, if there is one at this pixel.
    pub fn index(self) -> Option<usize> {
        (self.0 as usize).checked_sub(1)
    }
}

/// The point of the face that a pixel shows.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct SurfacePoint {
    triangle: TriangleId,
    /// In camera axes and millimetres.
    pub position: Vec3,
    /// The unit normal, in camera axes.
    pub normal: Vec3,
    /// Linear red, green and blue.
    pub albedo: Vec3,
}

impl SurfacePoint {
    /// The index of the nearest triangle, if there is one at this pixel.
    pub fn triangle(&self) -> Option<usize> {
        self.triangle.index()
    }
}

/// How one pixel of one basis image changes as the head moves: equation 4 of Roy-Chowdhury and Xu.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Jacobian {
    /// A: for each millimetre of translation along the camera's axes.
    pub a: Vec3,
    /// B: for each radian of rotation about those axes, through [`Renderer::centroid`].
    pub b: Vec3,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Band {
    first_row: u32,
    rows: u32,
}

/// The buffers of one drawing.
struct DrawBuffers {
    visibility: Visibility,
    band: Uniform<Band>,
    output: Output<u32>,
    /// The pixels in `visibility`, and the words in `output`.
    room: (u32, usize),
}

/// A face's albedo on the device, with its luminance as the fourth channel.
pub(crate) fn albedo_texture(gpu: &Gpu, face: &Face) -> Texture {
    let albedo = Texture::vector(gpu, face.albedo.dimensions().into());
    let texels: Vec<_> = face.albedo.pixels().map(|p| Vec3::from(p.0).extend(luminance(p.0)).to_array()).collect();
    albedo.write(gpu, face.albedo.width(), &texels);
    albedo
}

/// Draws one face. Both sides of a triangle are drawn, from 1 mm in front of the camera.
pub struct Renderer {
    gpu: Gpu,
    mesh: GpuMesh,
    albedo: Texture,
    vertices: Vec<Vec3>,
    /// The last drawing's buffers, which are bound to `mesh`.
    spare: Mutex<Option<DrawBuffers>>,
}

impl Renderer {
    /// The most triangles in a mesh. It leaves 13 bits for depth.
    pub const MAX_TRIANGLES: usize = limits::MAX_TRIANGLES;
    /// The longest side of an albedo map.
    pub const MAX_ALBEDO_SIDE: u32 = limits::MAX_ALBEDO_SIDE;
    /// The most pixels in a picture: 8K video fits.
    pub const MAX_PIXELS: u64 = limits::MAX_PIXELS;

    /// Puts a face on the device.
    pub fn new(gpu: &Gpu, face: &Face) -> Result<Self, RenderError> {
        check_face(face).map_err(RenderError::Face)?;
        Ok(Self {
            gpu: gpu.clone(),
            mesh: GpuMesh::new(gpu, &face.mesh),
            albedo: albedo_texture(gpu, face),
            vertices: face.mesh.positions.clone(),
            spare: Mutex::default(),
        })
    }

    /// Replaces the mesh, and keeps the albedo.
    pub(crate) fn reshape(&mut self, mesh: &Mesh) -> Result<(), RenderError> {
        check_mesh(mesh).map_err(RenderError::Face)?;
        (self.mesh, self.vertices, self.spare) =
            (GpuMesh::new(&self.gpu, mesh), mesh.positions.clone(), Mutex::default());
        Ok(())
    }

    /// Replaces the face.
    pub(crate) fn replace(&mut self, face: &Face) -> Result<(), RenderError> {
        check_face(face).map_err(RenderError::Face)?;
        self.albedo = albedo_texture(&self.gpu, face);
        self.reshape(&face.mesh)
    }

    /// The mean of the vertices, in head axes: the point that [`Jacobian::b`] turns the head about.
    pub fn centroid(&self) -> glam::DVec3 {
        self.mesh.extent.centroid
    }

    /// The face under the scene's light, in sRGB. Alpha is 255 on the face and 0 elsewhere.
    pub fn picture(&self, scene: &Scene) -> Result<image::RgbaImage, RenderError> {
        let Image::<[u8; 4]> { size, pixels } = self.draw(scene, "colour")?;
        Ok(image::RgbaImage::from_raw(size.x, size.y, pixels.into_flattened()).expect("one value a pixel"))
    }

    /// The nearest triangle at each pixel: what the rasteriser gives, before any shading.
    pub fn triangles(&self, scene: &Scene) -> Result<Image<TriangleId>, RenderError> {
        self.draw(scene, "triangles")
    }

    /// The triangle, position, normal and albedo at each pixel.
    pub fn surface(&self, scene: &Scene) -> Result<Image<SurfacePoint>, RenderError> {
        self.draw(scene, "surface")
    }

    /// The nine basis images of the albedo's luminance (equation 2). Their dot product with a
    /// [`Light`](crate::Light) is the linear picture under it.
    pub fn basis_images(&self, scene: &Scene) -> Result<Image<[f32; 9]>, RenderError> {
        self.draw(scene, "basis_images")
    }

    /// A and B for each of the nine basis images (equation 4), at 216 bytes a pixel.
    pub fn jacobians(&self, scene: &Scene) -> Result<Image<[Jacobian; 9]>, RenderError> {
        self.draw(scene, "jacobians")
    }

    fn draw<T: Pod>(&self, scene: &Scene, entry: &str) -> Result<Image<T>, RenderError> {
        check_scene(scene).map_err(RenderError::Scene)?;
        let size = scene.camera.size;
        // Memory that starts as zeros costs nothing until it is touched.
        let mut image = Image { size, pixels: bytemuck::zeroed_vec(size.element_product() as usize) };
        let (corner, part) = pixels_touched(&self.vertices, &scene.camera, &scene.pose);
        let scene = Scene { camera: scene.camera.cropped(Rect::of_pixels(corner, part), part), ..*scene };

        let (gpu, width, words_per_row) = (&self.gpu, part.x as usize, part.x as usize * size_of::<T>() / 4);
        let band_rows = (BAND_BYTES / 4 / words_per_row).min(part.y as usize);
        let buffers = self.buffers(part, band_rows * words_per_row);
        let DrawBuffers { visibility, band, output, .. } = &buffers;
        let shade = Kernel::new(gpu, IMAGES, entry).bind(&[
            visibility.view.binding(),
            self.mesh.corners.binding(),
            visibility.words.as_entire_binding(),
            self.albedo.binding(),
            band.binding(),
            output.binding(),
        ]);
        let mut lines = image.pixels.chunks_mut(size.x as usize).skip(corner.y as usize);
        for first_row in (0..part.y).step_by(band_rows) {
            let mut encoder = gpu.encoder();
            if first_row == 0 {
                visibility.draw(gpu, &mut encoder, &self.mesh, &scene);
            }
            let rows = (part.y - first_row).min(band_rows as u32);
            band.write(gpu, &Band { first_row, rows });
            shade.record(&mut encoder, UVec2::new(part.x, rows));
            output.collect(gpu, output.start(gpu, encoder, rows as usize * words_per_row), |words| {
                for (row, line) in words.chunks(words_per_row).take(rows as usize).zip(&mut lines) {
                    line[corner.x as usize..][..width].copy_from_slice(bytemuck::cast_slice(row));
                }
            })?;
        }
        *self.spare() = Some(buffers);
        Ok(image)
    }

    /// Room to draw `size` pixels and read `words` at a time. Making it costs more than drawing a small face.
    fn buffers(&self, size: UVec2, words: usize) -> DrawBuffers {
        let needed = (size.element_product(), words);
        let spare = self.spare().take().filter(|DrawBuffers { room, .. }| {
            (needed.0..=4 * needed.0).contains(&room.0) && (needed.1..=4 * needed.1).contains(&room.1)
        });
        spare.unwrap_or_else(|| {
            // A head that turns needs a little more in the next frame.
            let pixels = (needed.0 + needed.0 / 4).min(Self::MAX_PIXELS as u32);
            let (gpu, words) = (&self.gpu, (words + words / 4).min(BAND_BYTES / 4));
            let visibility = Visibility::new(gpu, &self.mesh, pixels);
            DrawBuffers { visibility, band: Uniform::new(gpu), output: Output::new(gpu, words), room: (pixels, words) }
        })
    }

    fn spare(&self) -> MutexGuard<'_, Option<DrawBuffers>> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layouts_match_wgsl() {
        crate::gpu::reflect::assert_same_layout!(IMAGES, Band { first_row, rows });
    }
}
