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

/// Encodes frames on a thread of its own. The file appears when [`Self::finish`] succeeds, and not before.
///
/// All frames must have the size of the first. An odd side gains one pixel, since players need even ones.
#[derive(Debug)]
pub struct VideoWriter {
    path: PathBuf,
    file: PendingFile,
    frames: SyncSender<(RgbImage, f64)>,
    worker: Option<JoinHandle<Result<(), Fault>>>,
}

impl VideoWriter {
    /// Starts an MP4 file with about `frame_rate` frames a second.
    pub fn create(path: impl AsRef<Path>, frame_rate: f64) -> Result<Self, VideoError> {
        let path = path.as_ref();
        let start = || {
            log::start();
            let codec = encoder::find_by_name("libx264").ok_or(Fault::MissingCodec("libx264"))?;
            let file = PendingFile::create(path)?;
            let output = file.file().try_clone()?;
            let (frames, queue) = mpsc::sync_channel(2);
            let worker =
                thread::Builder::new().name("encode".into()).spawn(move || encode(codec, output, frame_rate, queue))?;
            Ok(Self { path: path.into(), file, frames, worker: Some(worker) })
        };
        start().map_err(|fault: Fault| fault.of(path))
    }

    /// Adds a frame that shows from `timestamp` seconds. A failure may be reported by a later call.
    pub fn write(&mut self, image: RgbImage, timestamp: f64) -> Result<(), VideoError> {
        self.frames.send((image, timestamp)).or_else(|_| outcome(self.worker.take(), &self.path))
    }

    /// Completes the file and puts it in place.
    pub fn finish(self) -> Result<(), VideoError> {
        let path = self.path.clone();
        self.close()?.commit().map_err(|error| Fault::Io(error).of(&path))
    }

    /// Completes the file, and leaves putting it in place to the caller.
    pub fn close(self) -> Result<PendingFile, VideoError> {
        drop(self.frames);
        outcome(self.worker, &self.path).map(|()| self.file)
    }
}

fn outcome(worker: Option<JoinHandle<Result<(), Fault>>>, path: &Path) -> Result<(), VideoError> {
    let ended = worker.and_then(|worker| worker.join().ok());
    ended.unwrap_or_else(|| Err(Fault::Codec("the encoder has stopped".into()))).map_err(|fault| fault.of(path))
}

fn encode(codec: Codec, file: File, frame_rate: f64, queue: Receiver<(RgbImage, f64)>) -> Result<(), Fault> {
    let mut frames = queue.into_iter().peekable();
    let (first, _) = frames.peek().ok_or(Fault::Codec("there are no frames to write".into()))?;
    let size = checked_size(first.dimensions().into())?;
    let even = (size + 1) / 2 * 2;
    let mut output = format::output_to_stream(StreamIo::from_write_seek(file)?, None, Some("mp4"))?;
    let mut encoder = open_encoder(codec, even, frame_rate)?;
    output.add_stream_with(&encoder)?.set_time_base((1, TICK_RATE));
    output.write_header()?;

    let duration = (f64::from(TICK_RATE) / frame_rate).round() as i64;
    let (mut scaler, mut rgb, mut last_tick) = (Scaler::default(), frame::Video::new(Pixel::RGB24, even.x, even.y), -1);
    for (image, timestamp) in frames {
        if UVec2::from(image.dimensions()) != size {
            return Err(Fault::Codec("a frame differs in size from the first".into()));
        }
        copy_padded(&image, &mut rgb);
        let mut yuv = scaler.run(&rgb, Pixel::YUV420P, even)?;
        last_tick = ((timestamp * f64::from(TICK_RATE)).round() as i64).max(last_tick + 1);
        yuv.set_pts(Some(last_tick));
        encoder.send_frame(&yuv)?;
        store_packets(&mut encoder, &mut output, duration)?;
    }
    encoder.send_eof()?;
    store_packets(&mut encoder, &mut output, duration)?;
    Ok(output.write_trailer()?)
}

fn open_encoder(codec: Codec, size: UVec2, frame_rate: f64) -> Result<encoder::Video, Error> {
    let mut settings = codec::Context::new_with_codec(codec).encoder().video()?;
    settings.set_width(size.x);
    settings.set_height(size.y);
    settings.set_format(Pixel::YUV420P);
    settings.set_time_base((1, TICK_RATE));
    settings.set_frame_rate(Some(Rational::from(frame_rate)));
    settings.set_flags(codec::Flags::GLOBAL_HEADER);
    // The matrix and range are those that libswscale converts to by default; the rest is sRGB.
    settings.set_colorspace(color::Space::SMPTE170M);
    settings.set_color_range(color::Range::MPEG);
    settings.set_color_primaries(color::Primaries::BT709);
    settings.set_color_transfer_characteristic(color::TransferCharacteristic::IEC61966_2_1);
    // Without B-frames, packets are stored in display order and keep uneven timestamps exactly.
    settings.open_with(Dictionary::from_iter([("preset", "veryfast"), ("crf", "18"), ("bf", "0")]))
}

/// Repeats the last column and row where the frame is larger than the image.
fn copy_padded(image: &RgbImage, frame: &mut frame::Video) {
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
