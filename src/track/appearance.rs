//! A tracked face on the device: its mesh, and the maps of what has been learned about its skin.

use glam::{DVec2, UVec2};

use super::sheet::{Drawing, MAP_SIDE, Seat, corner_of};
use super::stage::Stage;
use super::window::SIDE;
use crate::face::{MEAN_ALBEDO, Mesh};
use crate::gpu::{Dispatch, Gpu, GpuError, Output, Uniform};
use crate::render::Scene;
use crate::render::mesh::{GpuMesh, TRIANGLE_TEXELS};
use crate::render::raster;
use crate::render::view::{BATCH, View};
use crate::{Camera, Light, Pose};

const MAP_SIZE: UVec2 = UVec2::splat(MAP_SIDE);
const MAP_TEXELS: usize = (MAP_SIDE * MAP_SIDE) as usize;

pub(super) struct Appearance {
    pub seat: Seat,
    seat_uniform: Uniform<[u32; 4]>,
    mesh: GpuMesh,
    /// Which of the sheet's two albedo textures holds the latest.
    pub current: usize,
    unwrap: Dispatch,
}

impl Appearance {
    /// A face of this shape, of which nothing has been seen.
    pub fn new(stage: &Stage, mesh: &Mesh) -> Self {
        // The mesh is drawn once in its texture coordinates, beyond the near plane, to find each texel's triangle.
        let flat = Mesh { positions: mesh.uvs.iter().map(|uv| 2.0 * uv.extend(1.0)).collect(), ..mesh.clone() };
        let gpu = &stage.gpu;
        let (flat, mesh) = (GpuMesh::new(gpu, &flat), GpuMesh::new(gpu, mesh));
        let seat = stage.seat(mesh.corners.size());
        let (sheet, seat_uniform, chart) = (&seat.sheet, Uniform::new(gpu), Uniform::<[View; BATCH]>::new(gpu));
        seat_uniform.write(gpu, &[seat.index; 4]);
        let camera = Camera { size: MAP_SIZE, focal: MAP_SIZE.as_dvec2(), centre: DVec2::splat(-0.5) };
        let views = [View::new(&Scene { camera, pose: Pose::default(), light: Light::default() }, &flat.extent)];
        chart.write_start(gpu, &views);
        let words = gpu.buffer(4 * MAP_TEXELS, wgpu::BufferUsages::STORAGE);
        let mut encoder = gpu.encoder();
        let rasterise =
            sheet.kernels.rasterise.bind(&[chart.binding(), flat.corners.binding(), words.as_entire_binding()]);
        rasterise.record(&mut encoder, raster::threads(&views));

        let unwrap = sheet.kernels.unwrap.bind(&[
            chart.binding(),
            words.as_entire_binding(),
            mesh.corners.binding(),
            sheet.surface.binding(),
            seat_uniform.binding(),
        ]);
        let unseen = vec![[MEAN_ALBEDO, MEAN_ALBEDO, 0.0, 0.0]; MAP_TEXELS];
        sheet.albedos[0].write_at(gpu, corner_of(seat.index, MAP_SIDE), MAP_SIDE, &unseen);
        let appearance = Self { seat, seat_uniform, mesh, current: 0, unwrap };
        appearance.take_shape(gpu, encoder);
        appearance
    }

    /// Moves the vertices. What has been learned moves with them.
    pub fn reshape(&mut self, gpu: &Gpu, mesh: &Mesh) {
        self.mesh.update(gpu, mesh);
        self.take_shape(gpu, gpu.encoder());
    }

    fn take_shape(&self, gpu: &Gpu, mut encoder: wgpu::CommandEncoder) {
        let corner = self.mesh.corners.size() * UVec2::new(0, self.seat.index);
        self.mesh.corners.copy_to(&mut encoder, &self.seat.sheet.corners, corner);
        self.unwrap.record(&mut encoder, MAP_SIZE);
        gpu.submit(encoder);
    }

    /// The work of drawing the face, as it is now known, on one of its canvases.
    pub fn drawing(&self, scene: &Scene, canvas: u32) -> Drawing {
        let mut view = View::new(scene, &self.mesh.extent);
        view.first_triangle = self.seat.index * self.mesh.corners.size().element_product() / TRIANGLE_TEXELS;
        view.first_word = canvas * SIDE * SIDE;
        Drawing { view, width: scene.camera.size.x, albedo: self.current }
    }

    /// The lasting albedo, read back from the device.
    pub fn albedo(&self, gpu: &Gpu) -> Result<image::Rgb32FImage, GpuError> {
        let (sheet, output, mut encoder) = (&self.seat.sheet, Output::<f32>::new(gpu, MAP_TEXELS), gpu.encoder());
        let resources = [sheet.albedos[self.current].binding(), output.binding(), self.seat_uniform.binding()];
        sheet.kernels.read_map().bind(&resources).record(&mut encoder, MAP_SIZE);
        output.finish(gpu, encoder, |texels| {
            image::Rgb32FImage::from_fn(MAP_SIDE, MAP_SIDE, |x, y| [texels[(y * MAP_SIDE + x) as usize]; 3].into())
        })
    }
}
