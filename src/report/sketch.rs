//! Collects marks, and then draws them on only the part of a picture that they touch.

use glam::{IVec2, UVec2, Vec2};
use image::RgbImage;
use tiny_skia::{Color, FillRule, LineCap, Paint, Path, Pixmap, PixmapPaint, Shader, Stroke, Transform};

enum Mark {
    Stroke(Path, Color, f32),
    Fill(Path, Color),
    Paste(Pixmap, IVec2),
}

#[derive(Default)]
pub struct Sketch(Vec<Mark>);

impl Sketch {
    /// A width of 0 is a hairline.
    pub fn stroke(&mut self, path: Path, colour: Color, width: f32) {
        self.0.push(Mark::Stroke(path, colour, width));
    }

    pub fn fill(&mut self, path: Path, colour: Color) {
        self.0.push(Mark::Fill(path, colour));
    }

    pub fn paste(&mut self, picture: Pixmap, corner: IVec2) {
        self.0.push(Mark::Paste(picture, corner));
    }

    /// Draws the marks so far, and forgets them.
    pub fn draw_on(&mut self, image: &mut RgbImage) {
        let (marks, size) = (std::mem::take(&mut self.0), UVec2::from(image.dimensions()));
        let bounds = marks.iter().map(Mark::bounds).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        let [near, far] = bounds.unwrap_or_default().map(|corner| corner.as_uvec2().min(size));
        let Some(mut part) = Pixmap::new(far.x - near.x, far.y - near.y) else { return };
        let (columns, width) = (near.x as usize..far.x as usize, part.width() as usize);
        let rows = image.as_chunks_mut::<3>().0.chunks_mut(size.x as usize).skip(near.y as usize);
        let mut rows: Vec<_> = rows.map(|row| &mut row[columns.clone()]).collect();
        for (to, from) in part.data_mut().as_chunks_mut().0.chunks_mut(width).zip(&rows) {
            to.iter_mut().zip(&**from).for_each(|(to, &[red, green, blue])| *to = [red, green, blue, 255]);
        }
        marks.iter().for_each(|mark| mark.draw_on(&mut part, near.as_ivec2()));
        for (to, from) in rows.iter_mut().zip(part.data().as_chunks().0.chunks(width)) {
            to.iter_mut().zip(from).for_each(|(to, &[red, green, blue, _])| *to = [red, green, blue]);
        }
    }
}

impl Mark {
    /// Two corners, with room for the smoothing of edges.
    fn bounds(&self) -> [Vec2; 2] {
        let around = |path: &Path, margin: f32| {
            let bounds = path.bounds();
            [Vec2::new(bounds.left(), bounds.top()) - margin, Vec2::new(bounds.right(), bounds.bottom()) + margin]
        };
        match self {
            Self::Stroke(path, _, width) => around(path, width / 2.0 + 3.0),
            Self::Fill(path, _) => around(path, 2.0),
            Self::Paste(picture, corner) => {
                [corner.as_vec2(), corner.as_vec2() + UVec2::new(picture.width(), picture.height()).as_vec2()]
            }
        }
    }

    /// `part` starts at `origin` in the picture.
    fn draw_on(&self, part: &mut Pixmap, origin: IVec2) {
        let paint = |&colour| Paint { shader: Shader::SolidColor(colour), ..Paint::default() };
        let shift = Transform::from_translate(-origin.x as f32, -origin.y as f32);
        match self {
            Self::Stroke(path, colour, width) => {
                let stroke = Stroke { width: *width, line_cap: LineCap::Round, ..Stroke::default() };
                part.stroke_path(path, &paint(colour), &stroke, shift, None);
            }
            Self::Fill(path, colour) => part.fill_path(path, &paint(colour), FillRule::Winding, shift, None),
            Self::Paste(picture, corner) => {
                let (corner, plain) = (corner - origin, PixmapPaint::default());
                part.draw_pixmap(corner.x, corner.y, picture.as_ref(), &plain, Transform::identity(), None);
            }
        }
    }
}
