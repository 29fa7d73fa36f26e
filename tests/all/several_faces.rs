//! More than one person in the picture.

use std::path::Path;

use ninelight::Lens;
use ninelight::register::{FaceFinder, NetworkSource};
use ninelight::track::{Registration, TrackedFace, Tracker};
use ninelight::video::Video;

/// The faces in each frame of a clip in which one person sits in front, and two move about on either side.
fn track(count: usize) -> Vec<Vec<TrackedFace>> {
    let registration = Registration::Automatic(FaceFinder::new(&NetworkSource::Pip).unwrap());
    let mut tracker = Tracker::new(&crate::every_gpu()[0], Lens::default(), registration).unwrap().with_faces(count);
    let clip = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data/real/extra/three_faces.avi");
    let faces = |frame: ninelight::video::Frame| {
        let first = tracker.push(&frame.picture(), frame.timestamp).unwrap();
        assert_eq!(first.as_ref(), tracker.faces().first());
        tracker.faces().to_vec()
    };
    Video::open(clip).unwrap().map(Result::unwrap).map(faces).collect()
}

#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn three_people_keep_their_numbers_and_the_largest_is_followed_by_default() {
    let (alone, together) = (track(1), track(3));
    assert!(alone.iter().all(|faces| faces.len() == 1 && faces[0].id == 0 && faces[0].bounds.size.y > 90.0));
    assert!(alone.iter().zip(&together).all(|(alone, together)| alone[0].bounds.overlap(&together[0].bounds) > 0.5));

    // Nobody changes sides, and whoever darts about or leaves the picture comes back with the same number.
    assert!(together.iter().flatten().all(|face| face.id < 3));
    let complete: Vec<_> = together.iter().filter(|faces| faces.iter().map(|face| face.id).eq(0..3)).collect();
    assert!(complete.len() > together.len() * 4 / 5, "{} of {} frames", complete.len(), together.len());
    assert!(complete.iter().all(|faces| faces[2].bounds.centre().x < faces[1].bounds.centre().x));
}
