//! What other people's heads hide of a face.

use glam::{DVec2, UVec2};

use crate::track::linearise::cell::{Cell, LASTING, zncc};
use crate::track::occlusion::mask::OcclusionMask;
use crate::{Camera, Pose, Rect};

/// The middle of a head with its hair, from that of the face, and its radii, in heights of the face.
const HEAD_OFFSET: DVec2 = DVec2::new(0.0, -0.1);
const HEAD_RADII: DVec2 = DVec2::new(0.58, 0.78);
/// A head is in front where the face under its outline keeps less than this share of its usual ZNCC.
const IN_FRONT: f64 = 0.6;

/// The outline of the head, and of the body below it, that belongs to a face's box.
#[derive(Clone, Copy)]
pub struct Silhouette(pub Rect);

impl Silhouette {
    fn holds(&self, pixel: DVec2) -> bool {
        let from_middle = ((pixel - self.0.centre()) / self.0.size.y - HEAD_OFFSET) / HEAD_RADII;
        from_middle.with_y(from_middle.y.min(0.0)).length_squared() < 1.0
    }

    /// The share of a box that lies within the outline.
    pub fn share_of(&self, face: &Rect) -> f64 {
        const SIDE: u32 = 8;
        let places = (0..SIDE * SIDE).map(|i| (UVec2::new(i % SIDE, i / SIDE).as_dvec2() + 0.5) / f64::from(SIDE));
        places.filter(|place| self.holds(face.corner + place * face.size)).count() as f64 / f64::from(SIDE * SIDE)
    }

    /// Whether the outline reaches the head that has this face.
    pub fn touches(&self, face: &Rect) -> bool {
        self.share_of(&Rect::square(face.centre(), 1.3 * face.size.y)) > 0.0
    }
}

/// The heads that touch a face in one frame.
pub struct OtherHeads {
    pub heads: Vec<Silhouette>,
    /// Where the face is expected, and its usual ZNCC with its lasting albedo.
    pub pose: Pose,
    pub camera: Camera,
    pub usual_zncc: f64,
}

/// All that covers a face: what its mask has found, and the heads in front of it.
///
/// Another face is too much like this one for the mask to notice, and would drag the mesh along.
#[derive(Default)]
pub struct Occluders {
    pub mask: OcclusionMask,
    pub other_heads: Option<OtherHeads>,
}

impl Occluders {
    /// The chance that each cell is clear.
    pub fn clear(&self, cells: &[Cell]) -> Vec<f64> {
        self.behind_heads(cells, self.mask.clear(cells))
    }

    /// Lowers `clear` for the cells that are behind a head. Sizes vary too much for depth to tell who is in front.
    pub fn behind_heads(&self, cells: &[Cell], mut clear: Vec<f64>) -> Vec<f64> {
        let Some(OtherHeads { heads, pose, camera, usual_zncc }) = &self.other_heads else { return clear };
        for head in heads {
            let is_under = |cell: &Cell| f64::from(head.holds(camera.project(pose.camera_from_head(cell.point))));
            let under: Vec<_> = cells.iter().map(is_under).collect();
            if zncc(cells, &under, LASTING) < IN_FRONT * usual_zncc {
                clear.iter_mut().zip(under).for_each(|(clear, under)| *clear = clear.min(1.0 - 0.99 * under));
            }
        }
        clear
    }
}
