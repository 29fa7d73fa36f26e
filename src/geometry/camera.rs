//! The pinhole camera. Pixel centres are at integers; x is right, y down and z forward.

use glam::{DAffine3, DVec2, DVec3, UVec2, Vec3};

use crate::{Calibration, Distortion, Pose};

/// A pinhole camera for the upright picture with square pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// Width and height of the picture, in pixels.
    pub size: UVec2,
    /// Focal lengths along x and y, in pixels.
    pub focal: DVec2,
    /// The principal point, in pixels.
    pub centre: DVec2,
}

impl Camera {
    /// A camera whose principal point is the centre of the picture.
    pub fn centred(size: UVec2, focal: f64) -> Self {
        Self { size, focal: DVec2::splat(focal), centre: (size.as_dvec2() - 1.0) / 2.0 }
    }

    /// The pixel at which a point in camera axes appears.
    pub fn project(&self, point: DVec3) -> DVec2 {
        self.focal * point.truncate() / point.z + self.centre
    }

    /// The pixels of points in head axes.
    pub(crate) fn project_all<'a>(&self, pose: &Pose, points: &'a [Vec3]) -> impl Iterator<Item = DVec2> + use<'a> {
        let (camera, camera_from_head) = (*self, DAffine3::from_rotation_translation(pose.rotation, pose.translation));
        points.iter().map(move |point| camera.project(camera_from_head.transform_point3(point.as_dvec3())))
    }

    /// The point at depth 1 that appears at `pixel`.
    pub fn ray(&self, pixel: DVec2) -> DVec3 {
        ((pixel - self.centre) / self.focal).extend(1.0)
    }

    /// The camera that shows only `region` of this one's picture, stretched to `size` pixels.
    pub fn cropped(&self, region: Rect, size: UVec2) -> Self {
        let zoom = size.as_dvec2() / region.size;
        Self { size, focal: self.focal * zoom, centre: (self.centre - region.corner) * zoom - 0.5 }
    }

    /// The whole picture, out to the outer edges of its border pixels.
    pub fn bounds(&self) -> Rect {
        Rect::of_pixels(UVec2::ZERO, self.size)
    }
}

/// No camera takes a picture squarer than 6:5, so it was cut from a wider one. In degrees.
const CROPPED_FIELD_OF_VIEW: f64 = 25.0;

/// What is known about the camera before the picture's size is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Lens {
    /// Nothing. [`Video::lens`](crate::video::Video::lens) puts what a file states in its place; failing that,
    /// [`Self::DEFAULT_FIELD_OF_VIEW`] is assumed, or 25° for a picture that has been cropped about square, until a
    /// [`Tracker`](crate::track::Tracker) has estimated better.
    #[default]
    Unknown,
    /// The focal length in pixels.
    Focal(f64),
    /// The field of view across the picture's longer side, in degrees.
    FieldOfView(f64),
    /// Measured intrinsics.
    Calibrated(Calibration),
}

impl Lens {
    /// The field of view of a typical webcam, in degrees.
    pub const DEFAULT_FIELD_OF_VIEW: f64 = 60.0;

    /// The camera for pictures of `size` pixels.
    pub fn camera(&self, size: UVec2) -> Camera {
        let focal = match *self {
            Self::Unknown => {
                let is_cropped = 6 * size.min_element() > 5 * size.max_element();
                let degrees = if is_cropped { CROPPED_FIELD_OF_VIEW } else { Self::DEFAULT_FIELD_OF_VIEW };
                return Self::FieldOfView(degrees).camera(size);
            }
            Self::Focal(pixels) => pixels,
            Self::FieldOfView(degrees) => f64::from(size.max_element()) / 2.0 / (degrees.to_radians() / 2.0).tan(),
            Self::Calibrated(calibration) => return calibration.camera(size),
        };
        Camera::centred(size, focal)
    }

    /// How it departs from that camera.
    pub fn distortion(&self) -> Distortion {
        if let Self::Calibrated(calibration) = self { calibration.distortion } else { Distortion::None }
    }

    pub(crate) fn is_possible(&self) -> bool {
        let below = |most: f64, value: f64| value > 0.0 && value < most;
        match *self {
            Self::Unknown => true,
            Self::Focal(pixels) => below(1e6, pixels),
            Self::FieldOfView(degrees) => below(180.0, degrees),
            Self::Calibrated(Calibration { focal, .. }) => below(1e6, focal.x) && below(1e6, focal.y),
        }
    }
}

/// An upright rectangle in pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    /// The top left corner.
    pub corner: DVec2,
    /// Width and height.
    pub size: DVec2,
}

impl Rect {
    /// The smallest rectangle that holds all the points.
    pub fn around(points: impl IntoIterator<Item = DVec2>) -> Self {
        let (low, high) =
            points.into_iter().fold((DVec2::INFINITY, DVec2::NEG_INFINITY), |(low, high), p| (low.min(p), high.max(p)));
        Self { corner: low, size: high - low }
    }

    /// The rectangle that so many pixels cover, from the `first`.
    pub(crate) fn of_pixels(first: UVec2, count: UVec2) -> Self {
        Self { corner: first.as_dvec2() - 0.5, size: count.as_dvec2() }
    }

    /// The square with the given centre and side.
    pub fn square(centre: DVec2, side: f64) -> Self {
        Self { corner: centre - side / 2.0, size: DVec2::splat(side) }
    }

    /// The middle of the rectangle.
    pub fn centre(&self) -> DVec2 {
        self.corner + self.size / 2.0
    }

    /// Width times height.
    pub fn area(&self) -> f64 {
        self.size.element_product()
    }

    /// The area that lies in both rectangles.
    pub fn shared_area(&self, other: &Self) -> f64 {
        let far = (self.corner + self.size).min(other.corner + other.size);
        (far - self.corner.max(other.corner)).max(DVec2::ZERO).element_product()
    }

    /// Intersection over union, from 0 to 1.
    pub fn overlap(&self, other: &Self) -> f64 {
        let shared = self.shared_area(other);
        shared / (self.area() + other.area() - shared)
    }
}
