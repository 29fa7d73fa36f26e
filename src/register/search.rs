//! Looks for a face over successive frames: only where the picture has changed, and within a budget.
//!
//! The budget counts runs of the detector and not seconds, so that results do not depend on the machine.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use glam::UVec2;

use super::{Region, Sweep, tiles};
use crate::Picture;

/// Samples across a view's signature. The smallest face that the detector finds in it covers about seven.
const SAMPLES: u32 = 16;
/// A view has changed when this many samples have.
const CHANGED_SAMPLES: usize = 3;
/// The frames for which a changed view should wait at most: for each level of tiles, and for the view from further
/// back. When runs are short, all wait longer in proportion.
const PATIENCE: [u32; 3] = [1, 4, 24];
const FURTHER_BACK_PATIENCE: u32 = 12;
/// Frames between looks at a view that has not changed, in case a face in it was missed.
const IDLE_FRAMES: u64 = 8;
/// Each frame allows one run. What is not used is saved, up to this many, for when a face is lost or a still scene stirs.
const MOST_SAVED: usize = 240;
/// The most views in one frame, unless it is searched whole.
const MOST_VIEWS: usize = 6;
/// When runs are short they are spent so many at a time, which keeps as many cores busy.
const SIDE_BY_SIDE: usize = 2;

struct View {
    region: Region,
    patience: u32,
    /// Its brightness when it was last searched, and the number of that search.
    signature: Vec<f32>,
    searched: u64,
    /// The searches that have begun since it changed.
    waited: u32,
}

/// The state of a search through a video. A still, empty scene costs almost nothing.
#[derive(Default)]
pub(crate) struct Search {
    size: UVec2,
    /// Whether every view is due, changed or not.
    is_starting_over: bool,
    /// From coarse to fine.
    views: Vec<View>,
    searches: u64,
    /// The runs that have been spent and not yet made up for. Sweeps add to it, on any thread.
    spent: Arc<AtomicUsize>,
}

impl Search {
    /// Lets a frame pass, whether it is searched or not.
    pub fn tick(&mut self) {
        self.spent.update(Relaxed, Relaxed, |spent| spent.saturating_sub(1));
    }

    /// Makes the next search cover the whole picture, changed or not, or the next few if the budget is short.
    pub fn start_over(&mut self) {
        self.is_starting_over = true;
    }

    /// The search for `wanted` faces in the views that are due. The first covers them all.
    pub fn next(&mut self, picture: &Picture, wanted: usize) -> Sweep {
        let allowed = MOST_SAVED.saturating_sub(self.spent.load(Relaxed));
        let sweep = if self.size != picture.size() || (self.is_starting_over && allowed >= self.views.len()) {
            self.start(picture);
            Sweep::whole(picture.size(), wanted)
        } else {
            Sweep::of(self.due(picture, (allowed - allowed % SIDE_BY_SIDE).min(MOST_VIEWS)), wanted)
        };
        self.is_starting_over = false;
        sweep.charged_to(&self.spent)
    }

    fn start(&mut self, picture: &Picture) {
        let levels = tiles::levels(picture.size()).into_iter().zip(PATIENCE);
        let levels = levels.chain([(vec![tiles::from_further_back(picture.size())], FURTHER_BACK_PATIENCE)]);
        let view =
            |region, patience| View { region, patience, signature: signature(picture, region), searched: 0, waited: 0 };
        self.views =
            levels.flat_map(|(level, patience)| level.into_iter().map(move |tile| view(tile, patience))).collect();
        (self.size, self.searches) = (picture.size(), 0);
    }

    /// Up to `most` of the views that have changed, the most overdue first.
    fn due(&mut self, picture: &Picture, most: usize) -> Vec<Region> {
        self.searches += 1;
        let oldest = (0..self.views.len()).min_by_key(|&index| self.views[index].searched);
        let idle = oldest.filter(|_| self.searches.is_multiple_of(IDLE_FRAMES));
        for (index, view) in self.views.iter_mut().enumerate() {
            let is_due = view.waited > 0 || self.is_starting_over || idle == Some(index);
            if is_due || differ(&signature(picture, view.region), &view.signature) {
                view.waited += 1;
            }
        }
        let mut waiting: Vec<_> = self.views.iter_mut().filter(|view| view.waited > 0).collect();
        waiting.sort_by(|a, b| (b.waited * a.patience).cmp(&(a.waited * b.patience)));
        let mark = |view: &mut View| {
            (view.signature, view.searched, view.waited) = (signature(picture, view.region), self.searches, 0);
            view.region
        };
        waiting.into_iter().take(most).map(mark).collect()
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

    /// The views of the next frame, at the cost of a run each.
    fn views(search: &mut Search, grey: impl Fn(u32, u32) -> u8) -> Vec<Region> {
        let image = image::GrayImage::from_fn(640, 480, |x, y| [grey(x, y)].into());
        search.tick();
        let views = search.next(&Picture::grey(640, 480, &image).unwrap(), 1).views().collect::<Vec<_>>();
        search.spent.fetch_add(views.len(), Relaxed);
        views
    }

    #[test]
    fn only_changed_views_are_due() {
        let search = &mut Search::default();
        assert_eq!(views(search, |_, _| 60).len(), 46);
        assert_eq!(views(search, |_, _| 62), []);
        let views = views(search, |x, y| if x < 45 && y < 45 { 150 } else { 60 });
        let corners: Vec<_> = views.iter().map(|view| Rect::square(view.centre, view.side).corner).collect();
        assert!(views.iter().any(|view| view.side < 640.0) && corners.iter().all(|corner| corner.max_element() < 1.0));
    }

    #[test]
    fn endless_change_is_searched_fast_at_first_and_then_within_the_budget() {
        let search = &mut Search::default();
        let frames: Vec<_> = (0..400).map(|frame| views(search, |_, _| (frame % 7 * 40) as u8)).collect();
        let longest_wait = |frames: &[Vec<Region>], level: usize| {
            let gaps = |tile| frames.split(move |views| views.contains(&tile)).map(|gap| gap.len() + 1);
            tiles::levels(UVec2::new(640, 480))[level].iter().copied().flat_map(gaps).max().unwrap()
        };
        let [early, late] =
            [&frames[1..40], &frames[60..]].map(|frames| [0, 1, 2].map(|level| longest_wait(frames, level)));
        assert!(early[0] <= 2 && early[1] <= 6 && early[2] <= 30, "{early:?}");
        assert!(late[0] <= 9 && late[1] <= 27 && late[2] <= 150, "{late:?}");
        assert_eq!(frames[100..].concat().len(), 300);
    }
}
