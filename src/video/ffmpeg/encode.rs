//! Writes frames to an H.264 MP4 file.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use ffmpeg_next::format::Pixel;
use ffmpeg_next::format::context::{Output, StreamIo};
use ffmpeg_next::{Codec, Dictionary, Error, Packet, Rational, codec, color, encoder, format, frame};
use glam::UVec2;
use image::RgbImage;

use super::convert::Scaler;
use super::log;
use crate::PendingFile;
use crate::video::frame::checked_size;
use crate::video::{Fault, VideoError};

/// Ticks a second, which the common frame rates divide.
const TICK_RATE: i32 = 90_000;
/// The microseconds of video in a fragment, which is the most that a kill loses.
const FRAGMENT: &str = "250000";
/// The matrix is the one that libswscale converts to by default; the primaries and the curve are sRGB's.
const COLOURS: (color::Space, color::Primaries, color::TransferCharacteristic) =
    (color::Space::SMPTE170M, color::Primaries::BT709, color::TransferCharacteristic::IEC61966_2_1);

/// Encodes frames on a thread of its own.
///
/// All frames must have the size of the first. An odd side gains one pixel, since players need even ones.
#[derive(Debug)]
pub struct VideoWriter {
    path: PathBuf,
    /// `None` if the file is the caller's.
    pending: Option<PendingFile>,
    frames: SyncSender<(RgbImage, f64)>,
    worker: Option<JoinHandle<Result<(), Fault>>>,
}

impl VideoWriter {
    /// Starts an MP4 file with about `frame_rate` frames a second. It appears when [`Self::finish`] succeeds.
    pub fn create(path: impl AsRef<Path>, frame_rate: f64) -> Result<Self, VideoError> {
        let path = path.as_ref();
        let start = || {
            let pending = PendingFile::create(path)?;
            Self::start(pending.file().try_clone()?, Some(pending), path, frame_rate)
        };
        start().map_err(|fault| fault.of(path))
    }

    /// Writes a fragmented MP4 to an empty file or a pipe. It plays up to its last fragment even if the program is killed
    /// or the disk fills. `name` is for errors.
    pub fn fragmented(file: File, name: &Path, frame_rate: f64) -> Result<Self, VideoError> {
        Self::start(file, None, name, frame_rate).map_err(|fault| fault.of(name))
    }

    fn start(file: File, pending: Option<PendingFile>, path: &Path, frame_rate: f64) -> Result<Self, Fault> {
        log::start();
        let codec = encoder::find_by_name("libx264").ok_or(Fault::MissingCodec("libx264"))?;
        let ((frames, queue), is_fragmented) = (mpsc::sync_channel(1), pending.is_none());
        let work = move || {
            log::start();
            let mut playable = file.metadata()?.len();
            // Half a fragment would make the file read as damaged.
            encode(codec, &file, is_fragmented, frame_rate, queue, &mut playable)
                .inspect_err(|_| _ = file.set_len(playable))
        };
        let worker = thread::Builder::new().name("encode".into()).spawn(work)?;
        Ok(Self { path: path.into(), pending, frames, worker: Some(worker) })
    }

    /// Whether a file is from [`Self::fragmented`], by its colour tags and the settings that x264 notes in the first
    /// frame. Those from [`Self::create`] have `mbtree=1`.
    #[doc(hidden)]
    pub fn wrote_fragmented(path: &Path) -> bool {
        log::start();
        let inspect = || -> Result<bool, Fault> {
            let (io, options) = (StreamIo::from_read_seek(File::open(path)?)?, [("format_whitelist", "mp4")]);
            let mut input = format::input_from_stream(io, None, Some(Dictionary::from_iter(options)))?;
            let mut first = Packet::empty();
            first.read(&mut input)?;
            let settings = String::from_utf8_lossy(first.data().unwrap_or_default());
            let stream = input.stream(0).filter(|_| input.nb_streams() == 1).ok_or(Fault::NoVideoStream)?;
            let video = codec::Context::from_parameters(stream.parameters())?.decoder().video()?;
            Ok((video.color_space(), video.color_primaries(), video.color_transfer_characteristic()) == COLOURS
                && [" bframes=0 ", " mbtree=0 ", " crf=18.0 "].iter().all(|setting| settings.contains(setting)))
        };
        inspect().unwrap_or(false)
    }

    /// Adds a frame that shows from `timestamp` seconds. A failure may be reported by a later call.
    pub fn write(&mut self, image: RgbImage, timestamp: f64) -> Result<(), VideoError> {
        self.frames.send((image, timestamp)).or_else(|_| outcome(self.worker.take(), &self.path))
    }

    /// Completes the file.
    pub fn finish(self) -> Result<(), VideoError> {
        drop(self.frames);
        outcome(self.worker, &self.path)?;
        self.pending.map_or(Ok(()), PendingFile::commit).map_err(|error| Fault::Io(error).of(&self.path))
    }
}

fn outcome(worker: Option<JoinHandle<Result<(), Fault>>>, path: &Path) -> Result<(), VideoError> {
    let ended = worker.and_then(|worker| worker.join().ok());
    ended.unwrap_or_else(|| Err(Fault::Codec("the encoder has stopped".into()))).map_err(|fault| fault.of(path))
}

/// `playable` follows the file's length at the end of the last whole fragment.
fn encode(
    codec: Codec,
    file: &File,
    is_fragmented: bool,
    frame_rate: f64,
    queue: Receiver<(RgbImage, f64)>,
    playable: &mut u64,
) -> Result<(), Fault> {
    let mut frames = queue.into_iter().peekable();
    let (first, _) = frames.peek().ok_or(Fault::Codec("there are no frames to write".into()))?;
    let size = checked_size(first.dimensions().into())?;
    let even = (size + 1) / 2 * 2;
    let (io, options) = if is_fragmented {
        // With `delay_moov` the header comes with the first fragment, so the file is empty until it plays.
        let flags = ("movflags", "empty_moov+delay_moov+default_base_moof+skip_trailer");
        (StreamIo::from_write(file.try_clone()?)?, &[flags, ("frag_duration", FRAGMENT), ("flush_packets", "1")][..])
    } else {
        (StreamIo::from_write_seek(file.try_clone()?)?, &[][..])
    };
    let mut output = format::output_to_stream(io, None, Some("mp4"))?;
    let mut encoder = open_encoder(codec, even, frame_rate, is_fragmented)?;
    output.add_stream_with(&encoder)?.set_time_base((1, TICK_RATE));
    output.write_header_with(Dictionary::from_iter(options.iter().copied()))?;

    let duration = (f64::from(TICK_RATE) / frame_rate).round() as i64;
    let (mut scaler, mut rgb, mut last_tick) = (Scaler::default(), frame::Video::new(Pixel::RGB24, even.x, even.y), -1);
    for (image, timestamp) in frames {
        if UVec2::from(image.dimensions()) != size {
            return Err(Fault::Codec("a frame differs in size from the first".into()));
        }
        copy_padded(image, &mut rgb);
        let mut yuv = scaler.run(&rgb, Pixel::YUV420P, even)?;
        last_tick = ((timestamp * f64::from(TICK_RATE)).round() as i64).max(last_tick + 1);
        yuv.set_pts(Some(last_tick));
        encoder.send_frame(&yuv)?;
        store_packets(&mut encoder, &mut output, duration)?;
        *playable = file.metadata()?.len();
    }
    encoder.send_eof()?;
    store_packets(&mut encoder, &mut output, duration)?;
    Ok(output.write_trailer()?)
}

fn open_encoder(codec: Codec, size: UVec2, frame_rate: f64, is_fragmented: bool) -> Result<encoder::Video, Error> {
    let mut settings = codec::Context::new_with_codec(codec).encoder().video()?;
    settings.set_width(size.x);
    settings.set_height(size.y);
    settings.set_format(Pixel::YUV420P);
    settings.set_time_base((1, TICK_RATE));
    settings.set_frame_rate(Some(Rational::from(frame_rate)));
    settings.set_flags(codec::Flags::GLOBAL_HEADER);
    settings.set_color_range(color::Range::MPEG);
    settings.set_colorspace(COLOURS.0);
    settings.set_color_primaries(COLOURS.1);
    settings.set_color_transfer_characteristic(COLOURS.2);
    // Without B-frames, packets are stored in display order and keep uneven timestamps exactly.
    let mut options = Dictionary::from_iter([("preset", "veryfast"), ("crf", "18"), ("bf", "0"), log::QUIET]);
    if is_fragmented {
        // Otherwise x264 holds back ten frames, and more for each core.
        options.set("tune", "zerolatency");
        // A recording must keep up with the tracker. This takes half the time, for a file 70% larger.
        options.set("preset", "ultrafast");
    }
    settings.open_with(options)
}

/// Repeats the last column and row where the frame is larger than the image.
fn copy_padded(image: RgbImage, frame: &mut frame::Video) {
    let (row_bytes, padded_bytes, stride) = (3 * image.width() as usize, 3 * frame.width() as usize, frame.stride(0));
    for (y, line) in frame.data_mut(0).chunks_mut(stride).enumerate() {
        let source = &image.as_raw()[y.min(image.height() as usize - 1) * row_bytes..][..row_bytes];
        line[..row_bytes].copy_from_slice(source);
        line[padded_bytes - 3..padded_bytes].copy_from_slice(&source[row_bytes - 3..]);
    }
}

fn store_packets(encoder: &mut encoder::Video, output: &mut Output, duration: i64) -> Result<(), Error> {
    let time_base = output.stream(0).expect("the stream was added").time_base();
    loop {
        let mut packet = Packet::empty();
        match encoder.receive_packet(&mut packet) {
            Err(Error::Eof | Error::Other { errno: ffmpeg_next::error::EAGAIN }) => return Ok(()),
            received => received?,
        }
        packet.set_duration(duration);
        packet.rescale_ts((1, TICK_RATE), time_base);
        packet.write_interleaved(output)?;
    }
}
