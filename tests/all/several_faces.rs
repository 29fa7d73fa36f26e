//! More than one person in the picture.

use std::path::{Path, PathBuf};

use ninelight::register::{FaceFinder, NetworkSource};
use ninelight::track::{Registration, TrackedFace, Tracker};
use ninelight::video::{Frame, Video};
use ninelight::{Lens, Picture};

use crate::clips::Studio;

fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(name)
}

fn tracker() -> Tracker {
    let registration = Registration::Automatic(FaceFinder::new(&NetworkSource::Pip).unwrap());
    Tracker::new(&crate::every_gpu()[0], Lens::default(), registration).unwrap()
}

/// The faces in each frame.
fn track(clip: &Path, count: usize) -> Vec<Vec<TrackedFace>> {
    let mut tracker = tracker().with_faces(count);
    let faces = |frame: Frame| {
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

/// The chosen person, whose face is in the middle of a picture of 640×480.
const RENDERED: &str = "rendered/track/talk.mp4";
const FILMED: &str = "real/identify/gallery/lbax4n.mp4";
const PASSER: &str = "real/wild/speech.mpg";
/// Cuts out the head of the second input, 240 pixels wide.
const HEAD: &str = "[1]crop=170:240:105:40,scale=240:-2";

/// Tracks `frames` frames of what an FFmpeg `graph` makes of two looped clips.
fn track_montage(clips: [&str; 2], graph: &str, frames: usize, count: usize) -> Vec<Vec<TrackedFace>> {
    let studio = Studio::new();
    for (clip, name) in clips.into_iter().zip(["0", "1"]) {
        std::fs::copy(shared(clip), studio.path(name)).unwrap();
    }
    let inputs = "-stream_loop -1 -r 30 -i 0 -stream_loop -1 -r 30 -i 1";
    let arguments = format!("{inputs} -filter_complex {graph} -frames:v {frames} -an -preset ultrafast");
    track(&studio.ffmpeg(&arguments, "montage.mp4"), count)
}

/// The numbers in each run of frames that have the same.
fn story(frames: &[Vec<TrackedFace>]) -> Vec<Vec<u32>> {
    let mut ids: Vec<Vec<_>> = frames.iter().map(|faces| faces.iter().map(|face| face.id).collect()).collect();
    ids.dedup();
    ids
}

#[track_caller]
fn assert_number_0_stays_put(frames: &[Vec<TrackedFace>]) {
    let home = frames[0][0].bounds;
    for (index, faces) in frames.iter().enumerate() {
        assert!(faces.iter().all(|face| face.id != 0 || face.bounds.overlap(&home) > 0.4), "frame {index}: {faces:?}");
    }
}

#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn a_face_keeps_its_number_when_a_larger_one_passes_in_front() {
    let frames = track_montage([RENDERED, PASSER], &format!("{HEAD}[h];[0][h]overlay=x=-300+n*9:y=70"), 130, 2);
    let ids = |frame: usize| frames[frame].iter().map(|face| face.id).collect::<Vec<_>>();
    assert_eq!([10, 41, 69, 129].map(ids), [vec![0], vec![0, 1], vec![1], vec![0]]);
}

#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn the_one_face_is_not_reported_while_another_hides_it_and_is_then_resumed() {
    for (chosen, path, length) in [
        (RENDERED, "x=-300+n*9:y=70", 110),
        (FILMED, "x=700-n*16:y=40", 70),
        (FILMED, "x=210:y=500-n*10", 90),
        // Two seconds right in front, then back the same way.
        (RENDERED, "x='min(200,560-abs(n-70)*12)':y=70", 130),
    ] {
        let graph = format!("{HEAD}[h];[0]scale=640:480[b];[b][h]overlay={path}");
        let frames = track_montage([chosen, PASSER], &graph, length, 1);
        assert_eq!(story(&frames), [vec![0], vec![], vec![0]], "{path}");
        assert_number_0_stays_put(&frames);
    }
}

#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn someone_who_stays_in_front_is_taken_up_after_four_seconds_with_a_new_number() {
    let graph = format!("{HEAD}[h];[0][h]overlay=x='min(200,n*12-280)':y=70");
    let frames = track_montage([RENDERED, PASSER], &graph, 175, 1);
    assert_eq!(story(&frames), [vec![0], vec![], vec![1]]);
    assert!((115..130).contains(&frames.iter().filter(|faces| faces.is_empty()).count()));
}

#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn someone_who_passes_behind_changes_nothing() {
    let graph = format!(
        "{HEAD}[h];[0]split[b][f];[f]crop=200:300:220:90[c];[b][h]overlay=x=n*9-300:y=70[p];[p][c]overlay=220:90"
    );
    let frames = track_montage([RENDERED, PASSER], &graph, 110, 1);
    assert_eq!(story(&frames), [[0]]);
    assert_number_0_stays_put(&frames);
}

#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn a_face_in_the_background_does_not_take_over_while_a_board_passes() {
    let board = "color=0x402010:220x400:r=30,noise=alls=60[c]";
    let graph = format!("{HEAD},scale=110:-2[h];{board};[0][h]overlay=10:10[p];[p][c]overlay=x=660-n*9:y=170");
    let frames = track_montage([RENDERED, PASSER], &graph, 100, 1);
    assert!(story(&frames).ends_with(&[vec![0]]) && frames.iter().flatten().all(|face| face.id == 0));
    assert!(frames[99][0].bounds.overlap(&frames[0][0].bounds) > 0.4);
}

#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn nobody_is_waited_for_after_a_cut_from_a_covered_face() {
    let graph = "[0]trim=end_frame=138,pad=640:480:160:120,setsar=1[a];[1]crop=240:180,scale=640:480,setsar=1[b];\
                 [a][b]concat";
    let frames = track_montage(["real/track/faceocc2.webm", RENDERED], graph, 160, 1);
    assert!(frames[137][0].occlusion > 0.2);
    assert_eq!(story(&frames[143..]), [[1]]);
}

#[test]
#[ignore = "needs the face networks and the clips in ../shared/data"]
fn a_live_tracker_settles_cuts_and_finds_faces_in_later_frames() {
    let first_frame = |clip| Video::open(shared(clip)).unwrap().next().unwrap().unwrap().picture().to_rgb();
    let [ada, bob] = [RENDERED, "real/wild/webcam.wmv"].map(first_frame);
    let (mut tracker, mut time) = (tracker().live(), 0.0);
    // How many frames of a picture it takes until the face has this number.
    let mut frames_until = |rgb: &[u8], id: Option<u32>| {
        let shown = (1..3000).find(|_| {
            std::thread::sleep(std::time::Duration::from_millis(5));
            time += 1.0 / 30.0;
            tracker.push(&Picture::rgb(640, 480, rgb).unwrap(), time).unwrap().map(|face| face.id) == id
        });
        shown.unwrap_or_else(|| panic!("face {id:?} never came"))
    };
    assert_eq!(frames_until(&ada, Some(0)), 1);
    let empty = vec![90; ada.len()];
    // Each is known again, so neither has learned the other while the cut was in doubt.
    for (picture, id) in [(&*bob, Some(1)), (&*ada, Some(0)), (&empty, None), (&*bob, Some(1))] {
        assert_eq!(frames_until(picture, id) > 1, id.is_some(), "only finding face {id:?} may take time");
    }
}
