//! Steps 2 and 3 of Roy-Chowdhury and Xu, section 5: the distance of each frame from a face synthesised to match it.
//! Only the distances leave the device.

use glam::UVec2;
use wgpu::BufferUsages;

use super::grey_view::GreyView;
use super::{Probe, RecognizeError};
use crate::Rect;
use crate::face::Face;
use crate::gallery::View;
use crate::gpu::{Gpu, Kernel, Output, Shader, Texture, Uniform, shader};
use crate::matching::grid::Grid;
use crate::render::mesh::GpuMesh;
use crate::render::raster;
use crate::render::view::{self, BATCH};
use crate::render::{RenderError, Renderer, Scene, albedo_texture, check_face, check_scene};

const SHADE_FRAMES: Shader = shader!("common/view" "common/mesh" "common/bilinear_model" "common/shading" "common/srgb" "recognize/frame_atlas" => "recognize/shade_frames");
const COMPARE: Shader = shader!("common/view" "recognize/frame_atlas" => "recognize/compare");
const SIDE: u32 = Comparer::WINDOW;
const WINDOWS_PER_ROW: u32 = 8;
const ATLAS: UVec2 = UVec2::splat(SIDE * WINDOWS_PER_ROW);
/// In texels of four pixels.
const ATLAS_TEXELS: UVec2 = UVec2::new(ATLAS.x / 4, ATLAS.y);
/// Along each side of a window.
const PARTS: usize = 2;
/// The largest shift, in pixels. The kernel also tries one more to the left and upward, which is ignored.
const REACH: i32 = 3;
const SUMS_PER_PART: usize = 16;
const SUMS_PER_FRAME: usize = PARTS * PARTS * SUMS_PER_PART;
const _: () = assert!(Probe::MAX_FRAMES <= BATCH && BATCH as u32 <= WINDOWS_PER_ROW * WINDOWS_PER_ROW);

/// At four shifts along x: the pixels compared, and their sums of correlation and of squared difference.
type ShiftSums = [[f32; 4]; 3];

/// How a frame is compared with its synthesis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Difference {
    /// The squared difference after each cell of 4×4 pixels is brought to unit contrast, with each quarter at its best shift
    #[default]
    Local,
    /// The mean squared difference of the pixels, as in the paper
    Plain,
}

impl Difference {
    /// A frame's distance, from the sums that `shaders/recognize/compare.wgsl` makes for each part and shift.
    fn of(self, sums: &[ShiftSums]) -> f64 {
        let at = |part: &[ShiftSums], x: i32, y: i32| {
            let [x, y] = [x, y].map(|shift| (shift + REACH + 1) as usize);
            part[2 * y + x / 4].map(|values| values[x % 4])
        };
        let parts = sums.chunks(SUMS_PER_PART);
        let pixels: f32 = parts.clone().map(|part| at(part, 0, 0)[0]).sum();
        let part = |part: &[ShiftSums]| {
            let [pixels, _, squared_difference] = at(part, 0, 0);
            let correlations = (-REACH..=REACH).flat_map(|y| (-REACH..=REACH).map(move |x| at(part, x, y)[1]));
            match self {
                // Half the mean squared difference of two cells at unit contrast is one less their correlation.
                Self::Local => pixels - correlations.fold(0.0, f32::max),
                Self::Plain => squared_difference,
            }
        };
        if pixels > 0.0 { (parts.map(part).sum::<f32>() / pixels).max(0.0).into() } else { 1.0 }
    }
}

/// Measures frames against synthesised faces.
pub struct Comparer {
    gpu: Gpu,
    rasterise: Kernel,
    shade_frames: Kernel,
    compare: Kernel,
}

impl Comparer {
    /// The side of the window in which a frame is compared, in pixels.
    pub const WINDOW: u32 = 64;

    /// Compiles the shaders.
    pub fn new(gpu: &Gpu) -> Self {
        let [shade_frames, compare] = [SHADE_FRAMES, COMPARE].map(|shader| Kernel::new(gpu, shader, shader.name));
        Self { gpu: gpu.clone(), rasterise: raster::kernel(gpu, true), shade_frames, compare }
    }

    /// The part of a view's picture that is compared: the box of its face.
    pub fn window(view: &View) -> Rect {
        let Scene { camera, pose, .. } = view.scene;
        Rect::around(camera.project_all(&pose, &view.shape))
    }

    /// For each face, the distance of each of the first [`Probe::MAX_FRAMES`] frames: from 0 to 1.
    pub fn distances<'a>(
        &self,
        frames: &[View],
        faces: impl IntoIterator<Item = &'a Face>,
        difference: Difference,
    ) -> Result<Vec<Vec<f64>>, RecognizeError> {
        let gpu = &self.gpu;
        let (scenes, probe) = self.upload(frames)?;
        let (uniform, syntheses) = (Uniform::<[view::ViewParams; BATCH]>::new(gpu), Texture::vector(gpu, ATLAS_TEXELS));
        let visibility = Texture::words(gpu, UVec2::new(SIDE * SIDE, BATCH as u32));
        let words = gpu.buffer(
            4 * ATLAS.element_product() as usize,
            BufferUsages::STORAGE | BufferUsages::COPY_DST | BufferUsages::COPY_SRC,
        );
        let output = Output::<ShiftSums>::new(gpu, BATCH * SUMS_PER_FRAME);
        let compare = self.compare.bind(&[probe.binding(), syntheses.binding(), output.binding()]);
        let measure = |face: &Face| {
            check_face(face).map_err(RenderError::Face)?;
            let (mesh, albedo) = (GpuMesh::new(gpu, &face.mesh), albedo_texture(gpu, face));
            let mut views: Vec<_> = scenes.iter().map(|scene| view::ViewParams::new(scene, &mesh.extent)).collect();
            (0..).zip(&mut views).for_each(|(frame, view)| view.first_word = frame * SIDE * SIDE);
            let shade_frames = self.shade_frames.bind(&[
                uniform.binding(),
                mesh.corners.binding(),
                albedo.binding(),
                visibility.binding(),
                syntheses.binding(),
            ]);
            let rasterise =
                self.rasterise.bind(&[uniform.binding(), mesh.corners.binding(), words.as_entire_binding()]);
            // A dense scan is drawn a few frames at a time, so that no submission trips the driver's watchdog.
            for views in views.chunks(Renderer::MAX_TRIANGLES / face.mesh.triangles.len().max(1)) {
                let mut encoder = gpu.encoder();
                uniform.write_start(gpu, views);
                encoder.clear_buffer(&words, 0, None);
                rasterise.record_layers(&mut encoder, raster::threads(views), views.len() as u32);
                visibility.copy_from(&mut encoder, &words, scenes.len() as u32);
                shade_frames.record_layers(&mut encoder, Kernel::GROUP, views.len() as u32);
                gpu.submit(encoder);
            }
            let mut encoder = gpu.encoder();
            compare.record_layers(&mut encoder, Kernel::GROUP, scenes.len() as u32);
            let of_frame = |sums: &[ShiftSums]| difference.of(sums);
            Ok(output
                .finish(gpu, encoder, |all| all.chunks(SUMS_PER_FRAME).take(scenes.len()).map(of_frame).collect())?)
        };
        faces.into_iter().map(measure).collect()
    }

    /// Each window's scene, and the windows on the device.
    fn upload(&self, frames: &[View]) -> Result<(Vec<Scene>, Texture), RenderError> {
        let (mut scenes, mut atlas) = (Vec::new(), Grid::from_fn(ATLAS, |_| -1.0));
        for (index, frame) in (0..).zip(frames.iter().take(Probe::MAX_FRAMES)) {
            let (region, camera) = (Self::window(frame), frame.scene.camera);
            let scene = Scene { camera: camera.cropped(region, UVec2::splat(SIDE)), ..frame.scene };
            check_scene(&scene).map_err(RenderError::Scene)?;
            let shown = GreyView::sampled_every(frame, region.size.min_element() / f64::from(SIDE));
            let corner = UVec2::new(index % WINDOWS_PER_ROW, index / WINDOWS_PER_ROW) * SIDE;
            for pixel in (0..SIDE * SIDE).map(|count| UVec2::new(count % SIDE, count / SIDE)) {
                let source = camera.project(scene.camera.ray(pixel.as_dvec2()));
                if let Some((grey, _)) = shown.at(source.as_vec2()).filter(|&(_, clear)| clear > 0.5) {
                    let at = corner + pixel;
                    atlas.values[(at.y * ATLAS.x + at.x) as usize] = grey / 255.0;
                }
            }
            scenes.push(scene);
        }
        let texture = Texture::vector(&self.gpu, ATLAS_TEXELS);
        texture.write(&self.gpu, ATLAS_TEXELS.x, atlas.values.as_chunks::<4>().0);
        Ok((scenes, texture))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::reflect::constant;

    #[test]
    fn constants_match_wgsl() {
        assert_eq!(
            [constant(SHADE_FRAMES, "SIDE"), constant(SHADE_FRAMES, "WINDOWS_PER_ROW")],
            [SIDE, WINDOWS_PER_ROW]
        );
        assert_eq!(constant(COMPARE, "PARTS") as usize, PARTS);
        assert_eq!(constant(COMPARE, "CELL") as i32, REACH + 1);
    }
}
