//! More than one person in the picture.

use std::path::{Path, PathBuf};

use ninelight::Lens;
use ninelight::register::{FaceFinder, NetworkSource};
use ninelight::track::{Registration, TrackedFace, Tracker};
use ninelight::video::Video;

fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(name)
}

/// The faces in each frame.
fn track(clip: &Path, count: usize) -> Vec<Vec<TrackedFace>> {
    let registration = Registration::Automatic(FaceFinder::new(&NetworkSource::Pip).unwrap());
    let mut tracker = Tracker::new(&crate::every_gpu()[0], Lens::default(), registration).unwrap().with_faces(count);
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
    // One person sits in front, and two move about on either side.
    let [alone, together] = [1, 3].map(|count| track(&shared("real/extra/three_faces.avi"), count));
    assert!(alone.iter().all(|faces| faces.len() == 1 && faces[0].id == 0 && faces[0].bounds.size.y > 90.0));
    assert!(alone.iter().zip(&together).all(|(alone, together)| alone[0].bounds.overlap(&together[0].bounds) > 0.5));

    // Nobody changes sides, and whoever darts about or leaves the picture comes back with the same number.
    assert!(together.iter().flatten().all(|face| face.id < 3));
    let complete: Vec<_> = together.iter().filter(|faces| faces.iter().map(|face| face.id).eq(0..3)).collect();
    assert!(complete.len() > together.len() * 4 / 5, "{} of {} frames", complete.len(), together.len());
    assert!(complete.iter().all(|faces| faces[2].bounds.centre().x < faces[1].bounds.centre().x));
}

#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn a_face_keeps_its_number_when_a_larger_one_passes_in_front() {
    let studio = crate::clips::Studio::new();
    std::fs::copy(shared("rendered/track/talk.mp4"), studio.path("behind.mp4")).unwrap();
    std::fs::copy(shared("real/wild/speech.mpg"), studio.path("front.mpg")).unwrap();
    let passing = "[1]crop=170:240:105:40,scale=240:-2,fps=30[front];[0][front]overlay=x=-300+n*9:y=70";
    let arguments = format!("-i behind.mp4 -stream_loop 2 -i front.mpg -filter_complex {passing} -frames:v 130 -an");
    let frames = track(&studio.ffmpeg(&format!("{arguments} -preset ultrafast"), "crossing.mp4"), 2);
    let ids = |frame: usize| frames[frame].iter().map(|face| face.id).collect::<Vec<_>>();
    assert_eq!([10, 41, 69, 129].map(ids), [vec![0], vec![0, 1], vec![1], vec![0]]);
}
