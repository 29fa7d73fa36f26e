//! Decodes a container's packets into frames.

use std::ops::ControlFlow;
use std::time::Instant;

use ffmpeg_next::format::stream::Stream;
use ffmpeg_next::{Dictionary, Error, Packet, Rational, codec, decoder, frame, threading};
use glam::UVec2;

use super::clock::Clock;
use super::container::Container;
use super::convert::Converter;
use super::log;
use super::planes::Orientation;
use super::progress::ReadTally;
use crate::video::frame::{Pixels, checked_size};
use crate::video::source::{Sink, Source};
use crate::video::{Delivery, Fault, Frame, Video, focal};

/// Decoded frames may wait in about this many bytes.
const QUEUE_BYTES: usize = 16 << 20;

pub(in crate::video) struct Decoder {
    container: Container,
    codec: decoder::Video,
    clock: Clock,
    progress: ReadTally,
    /// When the last packet was read.
    arrived: Instant,
}

impl Decoder {
    pub fn new(container: Container, delivery: Delivery) -> Result<Self, Fault> {
        let (codec, clock) = (open_codec(&container.stream(), delivery)?, Clock::new(container.frame_rate()));
        Ok(Self { container, codec, clock, progress: ReadTally::default(), arrived: Instant::now() })
    }

    /// Passes on the frames that the codec has ready.
    fn drain(&mut self, converter: &mut Converter, sink: &mut Sink) -> Result<ControlFlow<()>, Fault> {
        loop {
            let mut decoded = frame::Video::empty();
            match self.codec.receive_frame(&mut decoded) {
                Ok(()) => {}
                Err(Error::Eof | Error::Other { errno: ffmpeg_next::error::EAGAIN }) => break,
                Err(error) => {
                    self.progress.note_bad_frame(error);
                    break;
                }
            }
            if decoded.is_corrupt() || decoded.has_decode_errors() {
                self.progress.note_bad_frame("a frame has errors");
            }
            let stated = decoded.timestamp().map(|ticks| ticks as f64 * f64::from(self.container.stream().time_base()));
            let timestamp = self.clock.tick(stated);
            let pixels = Pixels::Yuv(converter.convert(decoded)?);
            self.progress.frames += 1;
            if sink(Frame { number: self.progress.frames, timestamp, arrived: self.arrived, pixels }).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

impl Source for Decoder {
    fn frame_count(&self) -> Option<u64> {
        self.container.frame_count()
    }

    fn frame_rate(&self) -> f64 {
        self.container.frame_rate()
    }

    fn mode(&self) -> Option<String> {
        let format = match self.codec.id() {
            codec::Id::RAWVIDEO | codec::Id::WRAPPED_AVFRAME => self.codec.format().descriptor()?.name(),
            compressed => compressed.name(),
        };
        let rate = self.container.stated_rate().map(|rate| format!(" at {} fps", (rate * 100.0).round() / 100.0));
        Some(format!("{}x{}{} in {format}", self.codec.width(), self.codec.height(), rate.unwrap_or_default()))
    }

    fn focal_length(&self) -> Option<f64> {
        focal::from_equivalent(
            self.container.equivalent_focal_length?,
            UVec2::new(self.codec.width(), self.codec.height()),
        )
    }

    fn queue_length(&self) -> usize {
        let frame_bytes = self.codec.width() as usize * self.codec.height() as usize * 3 / 2;
        (QUEUE_BYTES / frame_bytes.max(1)).clamp(2, 32)
    }

    fn decode(mut self: Box<Self>, sink: &mut Sink) -> Result<(), Fault> {
        log::start();
        let mut converter = converter_for(&self.container.stream());
        loop {
            let packet = self.container.read_packet(&mut self.progress);
            self.arrived = Instant::now();
            if packet.as_ref().is_some_and(Packet::is_corrupt) {
                self.progress.note_damage("a packet is incomplete");
            }
            let sent = match &packet {
                Some(packet) => self.codec.send_packet(packet),
                None => self.codec.send_eof(),
            };
            if let Err(error) = sent {
                self.progress.note_bad_frame(error);
            }
            if self.drain(&mut converter, sink)?.is_break() {
                return Ok(());
            }
            if packet.is_none() {
                break;
            }
        }
        // An error stops a drain early, and each of the codec's threads may hold one.
        for _ in 0..self.codec.threading().count {
            if self.drain(&mut converter, sink)?.is_break() {
                return Ok(());
            }
        }
        self.container.finish(self.progress)
    }
}

fn open_codec(stream: &Stream, delivery: Delivery) -> Result<decoder::Video, Fault> {
    let parameters = stream.parameters();
    // SAFETY: the parameters live as long as the stream.
    let size = unsafe { UVec2::new((*parameters.as_ptr()).width as u32, (*parameters.as_ptr()).height as u32) };
    // Some streams state no size before their first frame.
    let pixels = checked_size(size.max(UVec2::ONE))?.element_product();
    let found = decoder::find(parameters.id()).ok_or(Fault::MissingCodec(parameters.id().name()))?;
    let mut context = codec::Context::from_parameters(parameters)?;
    // Threads add CPU time, so they are added only where decoding would hold up tracking.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let count = if pixels > 1_000_000 { cores.min(8) } else { (cores / 2).clamp(1, 4) };
    // Frame threads add a frame of latency each, and slice threads none.
    let kind = if delivery == Delivery::Live { threading::Type::Slice } else { threading::Type::Frame };
    context.set_threading(threading::Config { count, ..threading::Config::kind(kind) });
    let mut codec = context.decoder();
    codec.set_packet_time_base(stream.time_base());
    let options = Dictionary::from_iter([("max_pixels", Video::MAX_PIXELS.to_string().as_str()), log::QUIET]);
    Ok(codec.open_as_with(found, options).and_then(decoder::Opened::video)?)
}

fn converter_for(stream: &Stream) -> Converter {
    let matrix = stream.side_data().find(|data| data.kind() == codec::packet::side_data::Type::DisplayMatrix);
    let orientation = matrix.map(|matrix| Orientation::from_display_matrix(matrix.data())).unwrap_or_default();
    // SAFETY: the stream lives as long as the borrow.
    let pixel_aspect = Rational::from(unsafe { (*stream.as_ptr()).sample_aspect_ratio });
    Converter::new(orientation, pixel_aspect)
}
