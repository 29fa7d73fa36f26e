//! Looks for a face over successive frames, and only where the picture has changed.

use glam::UVec2;

use super::{Region, Sweep, tiles};
use crate::Picture;

/// Samples across a view's signature. The smallest face that the detector finds in it covers about seven.
const SAMPLES: u32 = 16;
/// A view has changed when this many samples have.
const CHANGED_SAMPLES: usize = 3;
/// Every changed view is searched within this many frames, unless that needs more than [`MOST_RUNS`] a frame.
const WITHIN_FRAMES: usize = 4;
const MOST_RUNS: usize = 8;
/// Frames between looks at a view that has not changed, in case a face in it was missed.
const IDLE_FRAMES: u64 = 8;

struct SearchTile {
    region: Region,
    /// Its brightness when it was last searched, and the number of that frame.
    signature: Vec<f32>,
    searched: u64,
}

/// The state of a search through a video. A still, empty scene costs almost nothing.
#[derive(Default)]
pub(crate) struct Search {
    size: UVec2,
    /// From coarse to fine.
    views: Vec<SearchTile>,
    frame: u64,
}

impl Search {
    /// The search for `wanted` faces in the views that are due. The first covers them all.
    pub fn next(&mut self, picture: &Picture, wanted: usize) -> Sweep {
        if self.size != picture.size() {
            self.start(picture);
            return Sweep::whole(picture.size(), wanted);
        }
        let mut views = self.due(picture);
        views.extend(
            (self.frame.is_multiple_of(IDLE_FRAMES) && !views.is_empty()).then(|| tiles::from_further_back(self.size)),
        );
        Sweep::of(views, wanted)
    }

    fn start(&mut self, picture: &Picture) {
        let view = |region| SearchTile { region, signature: signature(picture, region), searched: 0 };
        let views = tiles::levels(picture.size()).concat().into_iter().map(view).collect();
        *self = Self { size: picture.size(), views, frame: 0 };
    }

    fn due(&mut self, picture: &Picture) -> Vec<Region> {
        self.frame += 1;
        // The tiles of a third level that only the least faces need are many, and get one run a frame between them.
        let is_least = |view: &SearchTile| view.region.side == tiles::LEAST_SIDE && self.size.max_element() > 400;
        let urgent = self.views[1..].iter().filter(|view| !is_least(view)).count();
        let budget = (1 + urgent.div_ceil(WITHIN_FRAMES)).min(MOST_RUNS);
        let mut waiting: Vec<_> = self.views.iter_mut().map(|view| (signature(picture, view.region), view)).collect();
        // The whole picture stays first, and the tiles take turns.
        waiting[1..].sort_by_key(|(_, view)| view.searched);
        let oldest = (0..waiting.len()).min_by_key(|&index| waiting[index].1.searched);
        let idle = oldest.filter(|_| self.frame.is_multiple_of(IDLE_FRAMES));
        let due =
            waiting.into_iter().enumerate().filter(|(i, (now, view))| idle == Some(*i) || differ(now, &view.signature));
        let mark = |(_, (now, view)): (_, (_, &mut SearchTile))| {
            (view.signature, view.searched) = (now, self.frame);
            view.region
        };
        let (least, others): (Vec<_>, Vec<_>) = due.partition(|(_, (_, view))| is_least(view));
        let spare = 1 + budget.saturating_sub(others.len());
        others.into_iter().take(budget).chain(least.into_iter().take(spare)).map(mark).collect()
    }
}

fn signature(picture: &Picture, region: Region) -> Vec<f32> {
    picture.samples(SAMPLES, |place| region.pixel(place))
}

fn differ(a: &[f32], b: &[f32]) -> bool {
    // In codes: above noise, and in proportion to the brightness so that dark scenes count too.
    a.iter().zip(b).filter(|&(a, b)| (a - b).abs() > 4.0 + 0.04 * (a + b)).count() >= CHANGED_SAMPLES
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rect;

    #[test]
    fn only_changed_views_are_due_and_all_within_four_frames() {
        let frame = |grey: &dyn Fn(u32, u32) -> u8| image::GrayImage::from_fn(640, 480, |x, y| [grey(x, y)].into());
        let mut search = Search::default();
        search.start(&Picture::grey(640, 480, &frame(&|_, _| 60)).unwrap());
        let mut due = |grey: &dyn Fn(u32, u32) -> u8| search.due(&Picture::grey(640, 480, &frame(grey)).unwrap());
        assert_eq!(due(&|_, _| 62), []);

        let views = due(&|x, y| if x < 45 && y < 45 { 150 } else { 60 });
        let corners: Vec<_> = views.iter().map(|view| Rect::square(view.centre, view.side).corner).collect();
        assert!(views.iter().any(|view| view.side < 640.0) && corners.iter().all(|corner| corner.max_element() < 1.0));

        let searched: Vec<_> = (0..4).flat_map(|step| due(&|_, _| 100 + 40 * step)).collect();
        assert!(tiles::levels(UVec2::new(640, 480))[..2].concat().iter().all(|view| searched.contains(view)));
    }
}
