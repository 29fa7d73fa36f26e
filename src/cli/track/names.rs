//! Names for the window's faces. They are found on a thread of their own, so that tracking never waits.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use anyhow::Result;
use ninelight::Picture;
use ninelight::gallery::View;
use ninelight::gpu::Gpu;
use ninelight::recognize::{Method, Probe, RecognizeError, Recognizer};
use ninelight::track::Tracker;

/// Frames between snapshots of the faces.
const INTERVAL: u64 = 15;
/// A name comes from this many of the latest snapshots.
const SNAPSHOTS: usize = 8;

/// A value for each `face_id`.
type PerFace<T> = Vec<(u32, T)>;

pub struct Names {
    /// The thread ends when this is dropped.
    snapshots: Option<SyncSender<PerFace<View>>>,
    answers: Receiver<Result<PerFace<String>, RecognizeError>>,
    thread: Option<JoinHandle<()>>,
    frames: u64,
}

impl Names {
    pub fn load(gpu: &Gpu, gallery: &Path) -> Result<Self> {
        let mut recognizer = Recognizer::new(gpu)?;
        for entry in crate::cli::gallery::everyone(gallery)? {
            recognizer.add(entry.name(), entry.person()?)?;
        }
        let ((snapshots, inbox), (outbox, answers)) = (mpsc::sync_channel(1), mpsc::channel());
        let thread = thread::spawn(move || {
            let mut recent = VecDeque::new();
            for snapshot in inbox {
                if recent.len() == SNAPSHOTS {
                    recent.pop_back();
                }
                recent.push_front(snapshot);
                _ = outbox.send(identify(&recognizer, &recent));
            }
        });
        Ok(Self { snapshots: Some(snapshots), answers, thread: Some(thread), frames: 0 })
    }

    /// Takes in the frame that `tracker` saw last, and gives any answer that is ready.
    pub fn update(&mut self, picture: &Picture, tracker: &Tracker) -> Result<Option<PerFace<String>>> {
        if let Some(snapshots) = self.snapshots.as_ref().filter(|_| self.frames.is_multiple_of(INTERVAL)) {
            let annotations = tracker.annotations().into_iter();
            // A snapshot is skipped while the thread is busy.
            _ = snapshots.try_send(annotations.map(|seen| (seen.face.id, View::annotated(&seen, picture))).collect());
        }
        self.frames += 1;
        Ok(self.answers.try_iter().last().transpose()?)
    }
}

impl Drop for Names {
    /// The program must not end while the thread is inside the driver.
    fn drop(&mut self) {
        self.snapshots = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Names the faces of the newest snapshot.
fn identify(recognizer: &Recognizer, recent: &VecDeque<PerFace<View>>) -> Result<PerFace<String>, RecognizeError> {
    let name = |&(id, _): &(u32, View)| {
        let views = recent.iter().flatten().filter(|face| face.0 == id).map(|face| face.1.clone());
        let name = recognizer.identify(&Probe::from_views(views), Method::Default)?.name;
        Ok((id, name.unwrap_or_else(|| "unknown".into())))
    };
    recent[0].iter().map(name).collect()
}
