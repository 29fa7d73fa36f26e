//! The images that the library returns.

use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec3};

use super::mesh::GpuMesh;
use super::raster::Rasteriser;
use super::{RenderError, Scene};
use crate::face::{Face, Mesh, luminance};
use crate::gpu::{Gpu, Kernel, Output, Shader, Texture, Uniform, shader};

const IMAGES: Shader = shader!("view" "mesh" "bilinear_model" "srgb" => "images");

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

/// The point of the face that a pixel shows.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct SurfacePoint {
    triangle_from_one: u32,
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
        (self.triangle_from_one as usize).checked_sub(1)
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
    rasteriser: Rasteriser,
    // Each is compiled when first needed.
    surface: OnceLock<Kernel>,
    colour: OnceLock<Kernel>,
    basis_images: OnceLock<Kernel>,
    jacobians: OnceLock<Kernel>,
}

impl Renderer {
    /// The most triangles in a mesh. It leaves 13 bits for depth.
    pub const MAX_TRIANGLES: usize = 500_000;
    /// The longest side of an albedo map.
    pub const MAX_ALBEDO_SIDE: u32 = 4096;
    /// The most pixels in a picture: 8K video fits.
    pub const MAX_PIXELS: u64 = 1 << 25;

    /// Puts a face on the device.
    pub fn new(gpu: &Gpu, face: &Face) -> Result<Self, RenderError> {
        check_face(face).map_err(RenderError::Face)?;
        Ok(Self {
            gpu: gpu.clone(),
            mesh: GpuMesh::new(gpu, &face.mesh),
            albedo: albedo_texture(gpu, face),
            rasteriser: Rasteriser::new(gpu),
            surface: OnceLock::new(),
            colour: OnceLock::new(),
            basis_images: OnceLock::new(),
            jacobians: OnceLock::new(),
        })
    }

    /// Replaces the mesh, and keeps the albedo and the compiled shaders.
    pub(crate) fn reshape(&mut self, mesh: &Mesh) -> Result<(), RenderError> {
        check_mesh(mesh).map_err(RenderError::Face)?;
        self.mesh = GpuMesh::new(&self.gpu, mesh);
        Ok(())
    }

    /// Replaces the face, and keeps the compiled shaders.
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
        let Image::<[u8; 4]> { size, pixels } = self.draw(scene, &self.colour, "colour")?;
        Ok(image::RgbaImage::from_raw(size.x, size.y, pixels.into_flattened()).expect("one value a pixel"))
    }

    /// The triangle, position, normal and albedo at each pixel.
    pub fn surface(&self, scene: &Scene) -> Result<Image<SurfacePoint>, RenderError> {
        self.draw(scene, &self.surface, "surface")
    }

    /// The nine basis images of the albedo's luminance (equation 2). Their dot product with a
    /// [`Light`](crate::Light) is the linear picture under it.
    pub fn basis_images(&self, scene: &Scene) -> Result<Image<[f32; 9]>, RenderError> {
        self.draw(scene, &self.basis_images, "basis_images")
    }

    /// A and B for each of the nine basis images (equation 4), at 216 bytes a pixel.
    pub fn jacobians(&self, scene: &Scene) -> Result<Image<[Jacobian; 9]>, RenderError> {
        self.draw(scene, &self.jacobians, "jacobians")
    }

    fn draw<T: Pod>(&self, scene: &Scene, kernel: &OnceLock<Kernel>, entry: &str) -> Result<Image<T>, RenderError> {
        check_scene(scene).map_err(RenderError::Scene)?;
        let (gpu, size) = (&self.gpu, scene.camera.size);
        let width = size.x as usize;
        let band_rows = (BAND_BYTES / size_of::<T>() / width).min(size.y as usize);
        let visibility = self.rasteriser.target(gpu, &self.mesh, size);
        let (band, output) = (Uniform::new(gpu), Output::<T>::new(gpu, band_rows * width));
        let shade = kernel.get_or_init(|| Kernel::new(gpu, IMAGES, entry)).bind(&[
            visibility.view.binding(),
            self.mesh.corners.binding(),
            visibility.words.as_entire_binding(),
            self.albedo.binding(),
            band.binding(),
            output.binding(),
        ]);
        let mut pixels = Vec::with_capacity(width * size.y as usize);
        for first_row in (0..size.y).step_by(band_rows) {
            let mut encoder = gpu.encoder();
            if first_row == 0 {
                visibility.draw(gpu, &mut encoder, &self.mesh, scene);
            }
            let rows = (size.y - first_row).min(band_rows as u32);
            band.write(gpu, &Band { first_row, rows });
            shade.record(&mut encoder, UVec2::new(size.x, rows));
            output.finish(gpu, encoder, |values| pixels.extend_from_slice(&values[..rows as usize * width]))?;
        }
        Ok(Image { size, pixels })
    }
}

pub(crate) fn check_face(Face { mesh, albedo }: &Face) -> Result<(), String> {
    let (width, height) = albedo.dimensions();
    if width.min(height) == 0 || width.max(height) > Renderer::MAX_ALBEDO_SIDE {
        Err(format!("its albedo is {width}x{height}, outside the limit of 1 to {} a side", Renderer::MAX_ALBEDO_SIDE))
    } else if !albedo.iter().all(|value| value.is_finite()) {
        Err("a texel is not a finite number".into())
    } else {
        check_mesh(mesh)
    }
}

fn check_mesh(mesh: &Mesh) -> Result<(), String> {
    let (vertices, triangles) = (mesh.positions.len(), mesh.triangles.len());
    if !(1..=Renderer::MAX_TRIANGLES).contains(&triangles) {
        Err(format!("it has {triangles} triangles, outside the limit of 1 to {}", Renderer::MAX_TRIANGLES))
    } else if mesh.normals.len() != vertices || mesh.uvs.len() != vertices {
        Err("each vertex needs one position, one normal and one uv".into())
    } else if let Some(index) = mesh.triangles.as_flattened().iter().find(|&&index| index as usize >= vertices) {
        Err(format!("a triangle uses vertex {index}, but there are only {vertices}"))
    } else if !(mesh.positions.iter().chain(&mesh.normals).all(|v| v.is_finite())
        && mesh.uvs.iter().all(|uv| uv.is_finite()))
    {
        Err("a vertex is not a finite number".into())
    } else {
        Ok(())
    }
}

pub(crate) fn check_scene(Scene { camera, pose, light }: &Scene) -> Result<(), String> {
    let UVec2 { x: width, y: height } = camera.size;
    let (side, pixels) = (crate::Picture::MAX_SIDE, Renderer::MAX_PIXELS);
    if width.min(height) == 0 || width.max(height) > side || camera.size.as_dvec2().element_product() > pixels as f64 {
        Err(format!("{width}x{height} is outside the limits of 1 to {side} a side and {pixels} pixels"))
    } else if !(camera.focal.is_finite() && camera.focal.min_element() > 0.0 && camera.centre.is_finite()) {
        Err("the focal length must be above zero, and the principal point finite".into())
    } else if !(pose.rotation.is_normalized() && pose.translation.is_finite() && light.0.iter().all(|l| l.is_finite()))
    {
        Err("the rotation must be a unit quaternion, and the translation and light finite".into())
    } else {
        Ok(())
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
