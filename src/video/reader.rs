//! Decodes an input ahead on a thread, and hands out its frames.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::source::{Source, open_source};
use super::{AttachedCamera, Delivery, Fault, Frame, Input, VideoError, still};
use crate::Lens;

/// A frame's place in the queue. While it waits there, a newer frame may take its place.
#[derive(Clone, Debug, Default)]
struct Mailbox(Arc<Mutex<Option<Frame>>>);

impl Mailbox {
    fn frame(&self) -> MutexGuard<'_, Option<Frame>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// `Ok(None)` marks a clean end. A queue that closes without it means that the decoder panicked.
type Message = Result<Option<Mailbox>, Fault>;

/// The frames of a video, in display order, decoded a few ahead on a thread of their own.
///
/// A damaged video yields every frame that can be decoded, then one error. Nothing follows an error.
#[derive(Debug)]
pub struct Video {
    path: PathBuf,
    frame_count: Option<u64>,
    frame_rate: f64,
    mode: Option<String>,
    focal_length: Option<f64>,
    queue: Option<Receiver<Message>>,
}

impl Video {
    /// The path that stands for standard input.
    pub const STANDARD_INPUT: &str = "-";
    /// The frames a second of image folders, and of videos that state none.
    pub const DEFAULT_FRAME_RATE: f64 = 30.0;
    /// The most pixels accepted in a frame.
    pub const MAX_PIXELS: u32 = 1 << 27;

    /// Opens a video file, an image, a folder of images in natural order, or `-` for standard input.
    ///
    /// The first video file opened takes over FFmpeg's log for the whole process, so that FFmpeg prints nothing.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, VideoError> {
        Self::open_input(&Input::Path(path.as_ref().into()), Delivery::EveryFrame)
    }

    /// As [`Self::open`], for cameras and streams too. A camera that stops ends with an error.
    pub fn open_input(input: &Input, delivery: Delivery) -> Result<Self, VideoError> {
        let (path, stored) = (input.label(), input.is_stored());
        let source = open_source(input, delivery).map_err(|fault| fault.of(&path))?;
        let (frame_count, frame_rate, mode) = (source.frame_count(), source.frame_rate(), source.mode());
        let focal_length = source.focal_length();
        let (sender, queue) = mpsc::sync_channel(source.queue_length().max(2));
        // Never joined: it may be waiting on a silent pipe. It ends once the queue is dropped.
        let decode = move || feed(source, &sender, delivery, stored);
        thread::Builder::new().name("decode".into()).spawn(decode).map_err(|error| Fault::Io(error).of(&path))?;
        Ok(Self { path, frame_count, frame_rate, mode, focal_length, queue: Some(queue) })
    }

    /// Lets FFmpeg go on printing the messages of threads that open no video here, for a process with other users of it.
    #[doc(hidden)]
    pub fn share_ffmpeg_log() {
        #[cfg(feature = "ffmpeg")]
        super::ffmpeg::log::IS_SHARED.store(true, std::sync::atomic::Ordering::Relaxed);
    }

    /// The cameras that one of FFmpeg's drivers finds, such as [`super::CameraRequest::DEFAULT_DRIVER`].
    pub fn cameras(driver: &str) -> Result<Vec<AttachedCamera>, VideoError> {
        #[cfg(feature = "ffmpeg")]
        let cameras = super::ffmpeg::attached_cameras(driver);
        #[cfg(not(feature = "ffmpeg"))]
        let cameras = Err(Fault::NoFfmpeg);
        cameras.map_err(|fault| fault.of(Path::new(driver)))
    }

    /// Whether this file would be one of the frames if its folder were opened.
    #[doc(hidden)]
    pub fn is_folder_frame(path: &Path) -> bool {
        still::looks_like_picture(path)
    }

    /// The number of frames that the file states or implies. It is a hint, good for a progress bar.
    pub fn frame_count(&self) -> Option<u64> {
        self.frame_count
    }

    /// The mean number of frames a second.
    pub fn frame_rate(&self) -> f64 {
        self.frame_rate
    }

    /// The size, rate and format that a camera agreed to, or that a stream or video file has, in words.
    pub fn mode(&self) -> Option<&str> {
        self.mode.as_deref()
    }

    /// The focal length in pixels of its frames, if a photograph's EXIF or a phone's video states one.
    ///
    /// There is none for a picture that has evidently been cropped, or for a folder of photographs whose lenses differ.
    pub fn focal_length(&self) -> Option<f64> {
        self.focal_length
    }

    /// The lens to track it with: `given`, or its own [focal length](Self::focal_length) if that is [`Lens::Unknown`].
    pub fn lens(&self, given: Lens) -> Lens {
        self.focal_length.filter(|_| given == Lens::Unknown).map_or(given, Lens::Focal)
    }

    /// Like [`Iterator::next`], but gives `None` as soon as `stop` holds, even while the input is silent.
    pub fn next_unless(&mut self, mut stop: impl FnMut() -> bool) -> Option<Result<Frame, VideoError>> {
        let message = loop {
            if stop() {
                return None;
            }
            match self.queue.as_ref()?.recv_timeout(Duration::from_millis(100)) {
                Ok(message) => break message,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break Err(Fault::Codec("the decoder crashed".into())),
            }
        };
        if !matches!(message, Ok(Some(_))) {
            self.queue = None;
        }
        message.map(|slot| slot?.frame().take()).map_err(|fault| fault.of(&self.path)).transpose()
    }
}

impl Iterator for Video {
    type Item = Result<Frame, VideoError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_unless(|| false)
    }
}

/// Decodes into the queue until either ends. A `stored` input with live delivery is played at its own speed.
fn feed(source: Box<dyn Source>, queue: &SyncSender<Message>, delivery: Delivery, stored: bool) {
    // A file is decoded well ahead, so this thread should yield to the tracker's. Only Linux has a niceness per thread.
    #[cfg(target_os = "linux")]
    if stored && delivery == Delivery::EveryFrame {
        _ = rustix::process::nice(6);
    }
    let (mut latest, mut started) = (Mailbox::default(), None);
    let end = source.decode(&mut |mut frame| {
        if delivery == Delivery::Live {
            if stored {
                let due = Duration::try_from_secs_f64(frame.timestamp).unwrap_or_default();
                thread::sleep(due.saturating_sub(started.get_or_insert_with(Instant::now).elapsed()));
                frame.arrived = Instant::now();
            }
            // Replace the waiting frame, unless it is the first, to which points given by hand belong. If no one else
            // holds the slot, the reader has gone, and the send below ends the loop.
            let queued = Arc::strong_count(&latest.0) > 1;
            if let Some(waiting) = latest.frame().as_mut().filter(|waiting| queued && waiting.number > 1) {
                *waiting = frame;
                return ControlFlow::Continue(());
            }
        }
        latest = Mailbox(Arc::new(Mutex::new(Some(frame))));
        if queue.send(Ok(Some(latest.clone()))).is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    queue.send(end.map(|()| None)).ok();
}
