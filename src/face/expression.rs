//! The generic face's blend shapes, which `examples/make_generic_face` writes.
//!
//! They carry ARKit's names, so left is the person's own: the picture's right, where x is positive.

use std::sync::LazyLock;

use glam::{DVec3, Vec3};

use super::anatomy::LANDMARKS;

const TABLE: &str = include_str!("../../assets/blend_shapes.txt");

macro_rules! blend_shapes {
    ($($shape:ident $name:literal,)*) => {
        /// One way in which the skin moves over the skull. `shape as usize` is its place among the weights.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum BlendShape {
            $(#[doc = concat!("ARKit's `", $name, "`.")] $shape,)*
        }

        /// The number of blend shapes.
        pub const SHAPES: usize = [$($name),*].len();

        impl BlendShape {
            /// The [`BROAD_SHAPES`], then the lids, then the lips' finer movements.
            pub const ALL: [Self; SHAPES] = [$(Self::$shape),*];

            /// ARKit's name for it.
            pub const fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

blend_shapes! {
    JawOpen "jawOpen",
    MouthSmileLeft "mouthSmileLeft",
    MouthSmileRight "mouthSmileRight",
    MouthPucker "mouthPucker",
    BrowInnerUp "browInnerUp",
    BrowDownLeft "browDownLeft",
    BrowDownRight "browDownRight",
    BrowOuterUpLeft "browOuterUpLeft",
    BrowOuterUpRight "browOuterUpRight",
    EyeBlinkLeft "eyeBlinkLeft",
    EyeBlinkRight "eyeBlinkRight",
    EyeWideLeft "eyeWideLeft",
    EyeWideRight "eyeWideRight",
    MouthUpperUpLeft "mouthUpperUpLeft",
    MouthUpperUpRight "mouthUpperUpRight",
    MouthLowerDownLeft "mouthLowerDownLeft",
    MouthLowerDownRight "mouthLowerDownRight",
}

/// How many of the first shapes move wide areas of skin: those of the jaw, the cheeks and the forehead.
pub const BROAD_SHAPES: usize = BlendShape::EyeBlinkLeft as usize;

/// The sine of the turn of the eyes at an `eyeLook` weight of 1: 30°.
pub(crate) const FULL_LOOK: f64 = 0.5;
/// ARKit's names for the turn of the eyes, each with its direction in head axes.
pub(crate) const LOOKS: [(&str, DVec3); 8] = [
    ("eyeLookDownLeft", DVec3::Y),
    ("eyeLookDownRight", DVec3::Y),
    ("eyeLookInLeft", DVec3::NEG_X),
    ("eyeLookInRight", DVec3::X),
    ("eyeLookOutLeft", DVec3::X),
    ("eyeLookOutRight", DVec3::NEG_X),
    ("eyeLookUpLeft", DVec3::NEG_Y),
    ("eyeLookUpRight", DVec3::NEG_Y),
];

/// The number of weights in an expression.
pub const WEIGHTS: usize = SHAPES + LOOKS.len();

/// An expression: a value from 0 to 1 for each of the [`weight_names`].
// With `WEIGHTS` for the number, rustc 1.95 crashes on `Shot { ..other }` in a closure.
pub type Weights = [f32; 25];

/// No expression.
pub const NEUTRAL: Weights = [0.0; WEIGHTS];

/// ARKit's names for the blend shapes, then for the turn of the eyes.
pub fn weight_names() -> impl Iterator<Item = &'static str> {
    BlendShape::ALL.map(BlendShape::name).into_iter().chain(LOOKS.map(|(name, _)| name))
}

impl BlendShape {
    /// Whether it moves only the lids of an eye.
    pub fn is_of_lids(self) -> bool {
        matches!(self, Self::EyeBlinkLeft | Self::EyeBlinkRight | Self::EyeWideLeft | Self::EyeWideRight)
    }

    /// How far it moves each vertex at a weight of 1, in millimetres along the head's axes.
    pub fn displacements(self) -> &'static [Vec3; LANDMARKS] {
        static BASIS: LazyLock<Vec<[Vec3; LANDMARKS]>> =
            LazyLock::new(|| BlendShape::ALL.iter().map(|shape| embedded(shape.name())).collect());
        &BASIS[self as usize]
    }
}

/// A face of 468 vertices with an expression. `weights` are those of the first shapes, and the rest are 0.
pub fn deformed(neutral: &[Vec3], weights: &[f32]) -> Vec<Vec3> {
    let mut positions = neutral.to_vec();
    for (shape, &weight) in BlendShape::ALL.iter().zip(weights).filter(|(_, weight)| **weight != 0.0) {
        positions.iter_mut().zip(shape.displacements()).for_each(|(position, step)| *position += weight * step);
    }
    positions
}

/// Under a shape's name, the table has a line `vertex x y z` for each vertex that moves.
fn embedded(name: &str) -> [Vec3; LANDMARKS] {
    let mut displacements = [Vec3::ZERO; LANDMARKS];
    for line in TABLE.lines().skip_while(|&line| line != name).skip(1).take_while(|line| !line.is_empty()) {
        let mut numbers = line.split(' ').flat_map(str::parse::<f32>);
        let [vertex, x, y, z] = std::array::from_fn(|_| numbers.next().expect("the embedded table is well formed"));
        displacements[vertex as usize] = Vec3::new(x, y, z);
    }
    displacements
}
