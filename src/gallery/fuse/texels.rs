//! What part of the head each texel of the albedo lies on.

use std::sync::OnceLock;

use glam::{UVec2, Vec2, Vec3, Vec3Swizzles};

use super::SIDE;
use crate::face::anatomy::{EYES, LANDMARKS, MOUTH};
use crate::face::{Face, Mesh, head, luminance, skin};
use crate::gallery::{MeshPoint, mesh_points};
use crate::geometry::ramp::smooth_ramp;
use crate::render::uv_space::laid_flat;
use crate::render::{RenderError, Renderer};

/// The y of a usual hairline at each z, in millimetres: from the forehead past the temple, down the sideburn, over the ear
/// and to the nape.
#[rustfmt::skip]
const HAIRLINE: [[f32; 2]; 10] = [
    [-10.0, -76.0], [10.0, -70.0], [28.0, -48.0], [44.0, -22.0], [56.0, -6.0], [62.0, 12.0], [72.0, 10.0], [78.0, -8.0],
    [102.0, 4.0], [128.0, 58.0],
];

/// Shares run from 0 to 1.
pub struct Texel {
    pub at: MeshPoint,
    /// On the generic head.
    pub point: Vec3,
    pub is_ear: bool,
    /// The generic face's albedo.
    pub generic: Vec3,
    /// 1 on the face, falling to 0 at the first ring around it.
    pub face: f32,
    /// Where hair usually grows.
    pub scalp: f32,
    /// The neck, which is often under a collar, and the skull behind the ears, on which they would leave their picture.
    pub neck: f32,
    /// 1 between the lids, and between the lips. Each falls to 0 at the next vertices.
    pub eye: f32,
    pub mouth: f32,
    pub lips: f32,
    /// Around the eyes and the mouth, which differ from view to view.
    pub mobile: f32,
    /// The sides of the cheeks and the edge of the jaw, where a picture may show hair or clothes.
    pub flank: f32,
    /// Skin that is of one colour in most people.
    pub plain: f32,
}

pub struct Texels(Vec<Option<Texel>>);

impl Texels {
    /// The renderer's mesh may be replaced.
    pub fn shared(renderer: &mut Renderer) -> Result<&'static Self, RenderError> {
        static SHARED: OnceLock<Texels> = OnceLock::new();
        if let Some(texels) = SHARED.get() {
            return Ok(texels);
        }
        let (flat, scene) = laid_flat(head::generic(), SIDE);
        renderer.reshape(&flat)?;
        let points = mesh_points(renderer, &flat, &scene)?;
        Ok(SHARED.get_or_init(|| Self::new(points)))
    }

    fn new(points: Vec<Option<MeshPoint>>) -> Self {
        let Mesh { positions, uvs, .. } = head::generic();
        let marked = |vertices: &mut dyn Iterator<Item = usize>| {
            let mut shares = vec![0.0; positions.len()];
            vertices.for_each(|vertex| shares[vertex] = 1.0);
            shares
        };
        let (face, ears) = (marked(&mut (0..LANDMARKS)), marked(&mut (head::first_of_ears()..positions.len())));
        let (eye, mouth) = (marked(&mut EYES.into_iter().flatten()), marked(&mut MOUTH.into_iter()));
        let plain = marked(&mut skin::sites().iter().map(|site| site.0));
        let texel = |at: MeshPoint| {
            let (point, is_ear) = (at.of(positions), at.of(&ears) > 0.5);
            let share = |shares: &[f32]| at.of(shares).clamp(0.0, 1.0);
            let below_jaw = point.z - 14.0 - 0.55 * (115.0 - point.y).max(0.0);
            let neck = smooth_ramp(below_jaw.into(), 0.0, 20.0) * smooth_ramp(point.y.into(), 20.0, 45.0);
            let generic = Face::generic().albedo_at(0.5 + (at.of(uvs) - 0.5) / head::FACE_SHARE);
            let near_mouth =
                smooth_ramp((point.x / 30.0).hypot((point.y - 70.0) / 12.0).into(), 1.3, 1.1) * share(&face);
            Texel {
                at,
                point,
                is_ear,
                face: share(&face),
                scalp: if is_ear { 0.0 } else { scalp(point) },
                neck: neck.max(smooth_ramp(
                    ((point.zy() - head::EAR_CANAL) / Vec2::new(20.0, 32.0)).length().into(),
                    1.4,
                    0.9,
                )),
                generic,
                eye: share(&eye),
                mouth: share(&mouth),
                lips: near_mouth * smooth_ramp(luminance(generic.into()).into(), 0.5, 0.33),
                mobile: near_mouth.max(smooth_ramp(
                    ((point.x.abs() - 31.5) / 16.0).hypot(point.y / 8.0).into(),
                    1.5,
                    1.0,
                )) * share(&face),
                flank: flank(point),
                plain: share(&plain).max(smooth_ramp(point.y.into(), -35.0, -45.0) * (1.0 - scalp(point))),
            }
        };
        Self(points.into_iter().map(|at| at.map(texel)).collect())
    }

    /// Every other texel of the head, in every other row.
    pub fn sparse(&self) -> impl Iterator<Item = (UVec2, &Texel)> {
        let places = (0..SIDE).step_by(2).flat_map(|y| (0..SIDE).step_by(2).map(move |x| UVec2::new(x, y)));
        places.filter_map(|texel| Some((texel, self.at(texel)?)))
    }

    /// `None` off the head.
    pub fn at(&self, texel: UVec2) -> Option<&Texel> {
        self.0[(texel.y * SIDE + texel.x) as usize].as_ref()
    }
}

fn flank(Vec3 { x, y, .. }: Vec3) -> f32 {
    let side = smooth_ramp((x.abs() + 0.6 * y.min(22.0)).into(), 48.0, 56.0) * smooth_ramp(y.into(), -16.0, -4.0);
    side.max(smooth_ramp((y + x * x / 90.0).into(), 100.0, 110.0))
}

/// From 0 to 1: whether hair usually grows at a point of the generic skull.
pub fn scalp(Vec3 { y, z, .. }: Vec3) -> f32 {
    let after = HAIRLINE.partition_point(|point| point[0] < z).clamp(1, HAIRLINE.len() - 1);
    let ([from, first], [to, second]) = (HAIRLINE[after - 1], HAIRLINE[after]);
    let hairline = first + (second - first) * ((z - from) / (to - from)).clamp(0.0, 1.0);
    smooth_ramp((hairline - y).into(), -6.0, 6.0)
}
