//! Reads packets, decodes them, times the frames and notices damage.

use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use ffmpeg_next::format::context::{Input, StreamIo};
use ffmpeg_next::format::stream::{Disposition, Stream};
use ffmpeg_next::{Dictionary, Error, Packet, Rational, codec, decoder, ffi, format, frame, media, threading};
use glam::UVec2;

use super::convert::Converter;
use super::planes::Orientation;
use super::{asf, device, log};
use crate::video::frame::{Pixels, checked_size};
use crate::video::reader::{Sink, Source};
use crate::video::{CameraRequest, Delivery, Fault, Frame, Video};

/// Decoded frames may wait in about this many bytes.
const QUEUE_BYTES: usize = 16 << 20;
/// A demuxer that fails this often in a row has nothing more to give.
const MAX_FAILED_READS: u32 = 1000;
/// Seconds by which a whole file may end before the duration that it states.
const DURATION_SLACK: f64 = 1.0;
/// The count of frames in an AVI that was written to a pipe.
const UNKNOWN_FRAME_COUNT: u64 = 1 << 30;
/// A stream may lead to others, but never to a file.
const NETWORK_PROTOCOLS: &str = "http,https,httpproxy,tcp,tls,udp,rtp,srtp,rtmp,rtmps,srt,crypto";
/// A stream that is silent for this many microseconds has gone.
const SILENCE: &str = "10000000";
/// The wait for a camera whose driver does not block.
const CAMERA_POLL: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    File,
    Pipe,
    Camera,
    Network,
}

/// The video stream of a container.
pub(in crate::video) struct Decoder {
    input: Input,
    stream: usize,
    codec: decoder::Video,
    origin: Origin,
    cut_asf: bool,
}

impl Decoder {
    pub fn open(file: File, path: &Path, delivery: Delivery) -> Result<Self, Fault> {
        log::start();
        let seekable = file.metadata().is_ok_and(|metadata| metadata.is_file());
        let cut_asf = seekable && asf::is_cut_short(&file)?;
        let io = if seekable { StreamIo::from_read_seek(file) } else { StreamIo::from_read(file) }?;
        // FFmpeg sees only the extension, as a hint: it would take `:` in a name for a protocol and `%d` for a pattern.
        let hint = path.extension().and_then(|extension| extension.to_str()).map(|extension| format!("in.{extension}"));
        // A playlist must not lead to other files or to the network.
        let mut options = options_for(delivery);
        options.set("protocol_whitelist", "none");
        let origin = if seekable { Origin::File } else { Origin::Pipe };
        let input = format::input_from_stream(io, hint.as_deref(), Some(options))
            .map_err(|error| unreadable(origin, &error.to_string()))?;
        Ok(Self { cut_asf, ..Self::new(input, origin, delivery)? })
    }

    pub fn camera(request: &CameraRequest, delivery: Delivery) -> Result<Self, Fault> {
        Self::new(device::open(request)?, Origin::Camera, delivery)
    }

    pub fn network(url: &str, delivery: Delivery) -> Result<Self, Fault> {
        log::start();
        if url.contains('\0') {
            return Err(Fault::Unreachable("the URL holds a zero byte".into()));
        }
        let mut options = options_for(delivery);
        options.set("protocol_whitelist", NETWORK_PROTOCOLS);
        // RTSP has its own name for this, which would make RTMP listen.
        options.set(if url.starts_with("rtsp") { "timeout" } else { "rw_timeout" }, SILENCE);
        let input =
            format::input_with_dictionary(url, options).map_err(|error| Fault::Unreachable(error.to_string()))?;
        Self::new(input, Origin::Network, delivery)
    }

    fn new(input: Input, origin: Origin, delivery: Delivery) -> Result<Self, Fault> {
        let stream = main_stream(&input).ok_or(Fault::NoVideoStream)?;
        let codec = open_codec(&stream, delivery)?;
        Ok(Self { stream: stream.index(), input, codec, origin, cut_asf: false })
    }

    fn stream(&self) -> Stream<'_> {
        self.input.stream(self.stream).expect("the index came from this input")
    }

    /// The length in seconds that the container states, as opposed to one that FFmpeg guessed.
    fn stated_duration(&self) -> Option<f64> {
        // SAFETY: the context lives as long as `self.input`.
        let method = unsafe { (*self.input.as_ptr()).duration_estimation_method };
        if self.input.format().name() == "avi" && self.origin == Origin::File {
            // FFmpeg shortens the duration of an AVI that is cut short, but not its count of frames.
            return Some(self.stated_frames()? as f64 * f64::from(self.stream().time_base()));
        }
        let stated = method == ffi::AVDurationEstimationMethod::AVFMT_DURATION_FROM_STREAM;
        self.duration().filter(|_| stated && self.origin == Origin::File)
    }

    fn stated_rate(&self) -> Option<f64> {
        let rates = [self.stream().avg_frame_rate(), self.stream().rate()].map(f64::from);
        rates.into_iter().find(|rate| (0.01..=2000.0).contains(rate))
    }

    fn stated_frames(&self) -> Option<u64> {
        u64::try_from(self.stream().frames()).ok().filter(|count| (1..UNKNOWN_FRAME_COUNT).contains(count))
    }

    /// The video stream's seconds, or failing that the container's, which sound or chapters may lengthen.
    fn duration(&self) -> Option<f64> {
        let own = self.stream().duration() as f64 * f64::from(self.stream().time_base());
        [own, self.input.duration() as f64 / f64::from(ffi::AV_TIME_BASE)].into_iter().find(|&seconds| seconds > 0.0)
    }

    /// Notes a cut that no packet showed.
    fn check_end(&self, progress: &mut Progress) {
        let slack = DURATION_SLACK + 2.0 / self.frame_rate();
        if let Some(duration) = self.stated_duration().filter(|duration| progress.read_until + slack < *duration) {
            progress.note_damage(format!("it ends after {:.1} of {duration:.1} seconds", progress.read_until));
        }
        // Y4M holds nothing but frames, so bytes after the last are part of another.
        let is_y4m = self.origin == Origin::File && self.input.format().name() == "yuv4mpegpipe";
        if self.cut_asf || (is_y4m && self.input.io_size().is_some_and(|size| size > progress.bytes_read)) {
            progress.note_damage("its end is missing");
        }
    }

    /// The next packet of the video stream, past any damage.
    fn read_packet(&mut self, progress: &mut Progress) -> Option<Packet> {
        let mut failed_reads = 0;
        while failed_reads < MAX_FAILED_READS {
            let mut packet = Packet::empty();
            let (result, complained) = log::watching(&mut self.input, |input| packet.read(input));
            progress.arrived = Instant::now();
            if complained {
                progress.note_damage("the container is broken");
            }
            match result {
                Ok(()) => {
                    let time_base = self.input.stream(packet.stream()).map_or(0.0, |s| f64::from(s.time_base()));
                    let end = packet.pts().or(packet.dts()).unwrap_or(0).saturating_add(packet.duration());
                    progress.read_until = progress.read_until.max(end as f64 * time_base);
                    progress.bytes_read = packet.position() as i64 + packet.size() as i64;
                    if packet.stream() == self.stream && packet.size() > 0 {
                        return Some(packet);
                    }
                }
                Err(Error::Other { errno: ffmpeg_next::error::EAGAIN }) if self.origin == Origin::Camera => {
                    std::thread::sleep(CAMERA_POLL);
                }
                // A camera has no end of its own.
                Err(Error::Eof) if self.origin != Origin::Camera => break,
                Err(error @ (Error::Eof | Error::Other { .. }))
                    if matches!(self.origin, Origin::Camera | Origin::Network) =>
                {
                    progress.disconnection = Some(error);
                    break;
                }
                Err(error) => {
                    progress.note_damage(error);
                    failed_reads += 1;
                }
            }
        }
        None
    }

    /// Passes on the frames that the codec has ready.
    fn drain(
        &mut self,
        progress: &mut Progress,
        converter: &mut Converter,
        sink: &mut Sink,
    ) -> Result<ControlFlow<()>, Fault> {
        loop {
            let mut decoded = frame::Video::empty();
            match self.codec.receive_frame(&mut decoded) {
                Ok(()) => {}
                Err(Error::Eof | Error::Other { errno: ffmpeg_next::error::EAGAIN }) => break,
                Err(error) => {
                    progress.note_bad_frame(error);
                    break;
                }
            }
            if decoded.is_corrupt() || decoded.has_decode_errors() {
                progress.note_bad_frame("a frame has errors");
            }
            let stated = decoded.timestamp().map(|ticks| ticks as f64 * f64::from(self.stream().time_base()));
            let timestamp = progress.clock.tick(stated);
            let pixels = Pixels::Yuv(converter.convert(decoded)?);
            progress.frames += 1;
            if sink(Frame { number: progress.frames, timestamp, arrived: progress.arrived, pixels }).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

impl Source for Decoder {
    fn frame_count(&self) -> Option<u64> {
        self.stated_frames().or_else(|| Some((self.duration()? * self.frame_rate()).round() as u64))
    }

    fn frame_rate(&self) -> f64 {
        self.stated_rate().unwrap_or(Video::DEFAULT_FRAME_RATE)
    }

    fn mode(&self) -> Option<String> {
        let format = match self.codec.id() {
            codec::Id::RAWVIDEO => self.codec.format().descriptor()?.name(),
            compressed => compressed.name(),
        };
        let rate =
            self.stated_rate().map(|rate| format!(" at {} fps", (rate * 100.0).round() / 100.0)).unwrap_or_default();
        Some(format!("{}x{}{rate} in {format}", self.codec.width(), self.codec.height()))
    }

    fn queue_length(&self) -> usize {
        let frame_bytes = self.codec.width() as usize * self.codec.height() as usize * 3 / 2;
        (QUEUE_BYTES / frame_bytes.max(1)).clamp(2, 32)
    }

    fn decode(mut self: Box<Self>, sink: &mut Sink) -> Result<(), Fault> {
        let mut converter = converter_for(&self.stream());
        let clock = Clock { period: 1.0 / self.frame_rate(), origin: 0.0, last: None };
        let mut progress = Progress {
            frames: 0,
            read_until: 0.0,
            bytes_read: 0,
            arrived: Instant::now(),
            clock,
            damage: None,
            disconnection: None,
        };
        loop {
            let packet = self.read_packet(&mut progress);
            if packet.as_ref().is_some_and(Packet::is_corrupt) {
                progress.note_damage("a packet is incomplete");
            }
            let sent = match &packet {
                Some(packet) => self.codec.send_packet(packet),
                None => self.codec.send_eof(),
            };
            if let Err(error) = sent {
                progress.note_bad_frame(error);
            }
            if self.drain(&mut progress, &mut converter, sink)?.is_break() {
                return Ok(());
            }
            if packet.is_none() {
                break;
            }
        }
        // An error stops a drain early, and each of the codec's threads may hold one.
        for _ in 0..self.codec.threading().count {
            if self.drain(&mut progress, &mut converter, sink)?.is_break() {
                return Ok(());
            }
        }
        if let Some(cause) = progress.disconnection {
            return Err(Fault::Disconnected { frames: progress.frames, cause: cause.to_string() });
        }
        if progress.frames == 0 {
            return Err(unreadable(self.origin, "no frame could be decoded"));
        }
        self.check_end(&mut progress);
        progress.damage.map_or(Ok(()), Err)
    }
}

fn unreadable(origin: Origin, cause: &str) -> Fault {
    if origin == Origin::Pipe { Fault::UnreadablePipe } else { Fault::Unreadable(cause.into()) }
}

/// A live input starts at once, where FFmpeg would first time some dozens of frames.
pub(super) fn live_options() -> Dictionary<'static> {
    Dictionary::from_iter([("fpsprobesize", "0")])
}

fn options_for(delivery: Delivery) -> Dictionary<'static> {
    if delivery == Delivery::Live { live_options() } else { Dictionary::new() }
}

/// The stream that a player would show. Cover art is no video, nor is text, which FFmpeg offers to draw.
fn main_stream(input: &Input) -> Option<Stream<'_>> {
    let is_video = |stream: &Stream| {
        stream.parameters().medium() == media::Type::Video
            && stream.parameters().id() != codec::Id::ANSI
            && !stream.disposition().contains(Disposition::ATTACHED_PIC)
    };
    input.streams().best(media::Type::Video).into_iter().chain(input.streams()).find(is_video)
}

fn open_codec(stream: &Stream, delivery: Delivery) -> Result<decoder::Video, Fault> {
    let parameters = stream.parameters();
    // SAFETY: the parameters live as long as the stream.
    let size = unsafe { UVec2::new((*parameters.as_ptr()).width as u32, (*parameters.as_ptr()).height as u32) };
    // Some streams state no size before their first frame.
    let pixels = checked_size(size.max(UVec2::ONE))?.element_product();
    let found = decoder::find(parameters.id()).ok_or(Fault::MissingCodec(parameters.id().name()))?;
    let mut context = codec::Context::from_parameters(parameters)?;
    // Threads cost time in all, so they are added only where decoding would hold up tracking.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let count = if pixels > 1_000_000 { cores.min(8) } else { (cores / 2).clamp(1, 4) };
    // Each thread that works on whole frames holds one back.
    let kind = if delivery == Delivery::Live { threading::Type::Slice } else { threading::Type::Frame };
    context.set_threading(threading::Config { count, ..threading::Config::kind(kind) });
    let mut codec = context.decoder();
    codec.set_packet_time_base(stream.time_base());
    let options = Dictionary::from_iter([("max_pixels", Video::MAX_PIXELS.to_string().as_str())]);
    Ok(codec.open_as_with(found, options).and_then(decoder::Opened::video)?)
}

fn converter_for(stream: &Stream) -> Converter {
    let matrix = stream.side_data().find(|data| data.kind() == codec::packet::side_data::Type::DisplayMatrix);
    let orientation = matrix.map(|matrix| Orientation::from_display_matrix(matrix.data())).unwrap_or_default();
    // SAFETY: the stream lives as long as the borrow.
    let pixel_aspect = Rational::from(unsafe { (*stream.as_ptr()).sample_aspect_ratio });
    Converter::new(orientation, pixel_aspect)
}

/// How far decoding has come.
struct Progress {
    frames: u64,
    /// The latest end of a packet of any stream, in the container's seconds.
    read_until: f64,
    /// Where in the file the last packet ended.
    bytes_read: i64,
    /// When the last packet was read.
    arrived: Instant,
    clock: Clock,
    /// The first damage met.
    damage: Option<Fault>,
    /// What ended a camera or a stream.
    disconnection: Option<Error>,
}

impl Progress {
    fn note_damage(&mut self, cause: impl ToString) {
        self.damage.get_or_insert_with(|| Fault::Damaged { frame: self.frames + 1, cause: cause.to_string() });
    }

    /// A recording of a broadcast starts between key frames, so errors before the first frame are no damage.
    fn note_bad_frame(&mut self, cause: impl ToString) {
        if self.frames > 0 {
            self.note_damage(cause);
        }
    }
}

/// Turns the stream's timestamps, which may be missing or jump back, into increasing seconds from the first frame.
struct Clock {
    /// The usual seconds between frames.
    period: f64,
    /// The stream's time at our zero.
    origin: f64,
    last: Option<f64>,
}

impl Clock {
    fn tick(&mut self, stated: Option<f64>) -> f64 {
        let expected = self.last.map_or(0.0, |last| last + self.period);
        let now = match (stated, self.last) {
            (Some(stated), Some(last)) if stated - self.origin > last => stated - self.origin,
            // A repeated timestamp must not delay all later frames.
            (Some(stated), Some(last)) if stated - self.origin > last - self.period => last + self.period / 100.0,
            (Some(stated), _) => {
                self.origin = stated - expected;
                expected
            }
            (None, _) => expected,
        };
        *self.last.insert(now)
    }
}

#[cfg(test)]
mod tests {
    use super::Clock;

    #[test]
    fn the_clock_starts_at_zero_and_bridges_gaps_repeats_and_jumps_back() {
        let mut clock = Clock { period: 1.0, origin: 0.0, last: None };
        let stated = [Some(50.0), Some(52.0), None, Some(54.0), Some(54.0), Some(55.0), Some(7.0), Some(9.0)];
        assert_eq!(stated.map(|time| clock.tick(time)), [0.0, 2.0, 3.0, 4.0, 4.01, 5.0, 6.0, 8.0]);
    }
}
