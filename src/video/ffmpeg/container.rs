//! Opens a file, pipe, camera or stream, reads the packets of its video, and notices where it is cut or broken.

use std::ffi::CString;
use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use ffmpeg_next::format::context::{Input, StreamIo};
use ffmpeg_next::format::stream::{Disposition, Stream};
use ffmpeg_next::{Dictionary, Error, Packet, codec, error, ffi, format, media};

use super::deadline::{Deadline, LONG_WAIT};
use super::progress::ReadTally;
use super::{asf, camera, log, quicktime};
use crate::video::{CameraRequest, Delivery, Fault, Video};

/// A demuxer that fails this often in a row has nothing more to give.
const MAX_FAILED_READS: u32 = 1000;
/// Seconds by which a whole file may end before the duration that it states.
const DURATION_SLACK: f64 = 1.0;
/// The count of frames in an AVI that was written to a pipe.
const UNKNOWN_FRAME_COUNT: u64 = 1 << 30;
/// A stream may lead to others, but never to a file.
const NETWORK_PROTOCOLS: &str = "http,https,httpproxy,tcp,tls,udp,rtp,srtp,rtmp,rtmps,srt,crypto";
/// A stream or a camera that is silent for this long has gone.
pub(super) const SILENCE: Duration = Duration::from_secs(10);
/// The wait for a camera whose driver does not block.
const POLL_INTERVAL: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    File,
    Pipe,
    Camera,
    Network,
}

/// An input, and which of its streams is the video.
pub(in crate::video) struct Container {
    input: Input,
    stream: usize,
    origin: Origin,
    cut_asf: bool,
    /// Only a network stream has one.
    deadline: Option<Deadline>,
    /// The 35 mm-equivalent focal length, in millimetres.
    pub(super) equivalent_focal_length: Option<f64>,
}

impl Container {
    pub fn open(file: File, path: &Path, delivery: Delivery) -> Result<Self, Fault> {
        log::start();
        let seekable = file.metadata().is_ok_and(|metadata| metadata.is_file());
        let cut_asf = seekable && asf::is_cut_short(&file)?;
        let equivalent_focal_length = if seekable { quicktime::equivalent_focal_length(&file)? } else { None };
        let io = if seekable { StreamIo::from_read_seek(file) } else { StreamIo::from_read(file) }?;
        // FFmpeg sees only the extension, as a hint: it would take `:` in a name for a protocol and `%d` for a pattern.
        let hint = path.extension().and_then(|extension| extension.to_str()).map(|extension| format!("in.{extension}"));
        // A playlist must not lead to other files or to the network.
        let mut options = options_for(delivery);
        options.set("protocol_whitelist", "none");
        let origin = if seekable { Origin::File } else { Origin::Pipe };
        let input = format::input_from_stream(io, hint.as_deref(), Some(options))
            .map_err(|error| unreadable(origin, &error.to_string()))?;
        Ok(Self { cut_asf, equivalent_focal_length, ..Self::new(input, origin)? })
    }

    pub fn camera(request: &CameraRequest) -> Result<Self, Fault> {
        Self::new(camera::open(request)?, Origin::Camera)
    }

    pub fn network(url: &str, delivery: Delivery) -> Result<Self, Fault> {
        log::start();
        let address = CString::new(url).map_err(|_| Fault::Unreachable("the URL holds a zero byte".into()))?;
        let mut options = options_for(delivery);
        options.set("protocol_whitelist", NETWORK_PROTOCOLS);
        // These ignore or overwrite `rw_timeout`. For RTMP, `timeout` would mean to listen.
        let has_own_timeout = ["rtsp", "udp", "srt"].iter().any(|scheme| url.starts_with(scheme));
        options.set(if has_own_timeout { "timeout" } else { "rw_timeout" }, &SILENCE.as_micros().to_string());
        let deadline = Deadline::default();
        let input = deadline.open(&address, options).map_err(|error| Fault::Unreachable(error.to_string()))?;
        Ok(Self { deadline: Some(deadline), ..Self::new(input, Origin::Network)? })
    }

    fn new(input: Input, origin: Origin) -> Result<Self, Fault> {
        let stream = main_stream(&input).ok_or(Fault::NoVideoStream)?;
        Ok(Self {
            stream: stream.index(),
            input,
            origin,
            cut_asf: false,
            deadline: None,
            equivalent_focal_length: None,
        })
    }

    pub fn stream(&self) -> Stream<'_> {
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

    pub fn stated_rate(&self) -> Option<f64> {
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
    fn check_end(&self, progress: &mut ReadTally) {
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
    pub(super) fn read_packet(&mut self, progress: &mut ReadTally) -> Option<Packet> {
        let mut failed_reads = 0;
        while failed_reads < MAX_FAILED_READS {
            let mut packet = Packet::empty();
            let patience = SILENCE + Duration::from_secs_f64(self.frame_rate().recip());
            let (result, complained) = log::watching(&mut self.input, |input| {
                let is_playlist = ["hls", "dash"].contains(&input.format().name());
                let mut read = || poll(patience, || packet.read(input));
                match &self.deadline {
                    Some(deadline) => deadline.within(if is_playlist { LONG_WAIT } else { patience }, read),
                    None => read(),
                }
            });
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

    pub fn frame_count(&self) -> Option<u64> {
        self.stated_frames().or_else(|| Some((self.duration()? * self.frame_rate()).round() as u64))
    }

    pub fn frame_rate(&self) -> f64 {
        self.stated_rate().unwrap_or(Video::DEFAULT_FRAME_RATE)
    }

    /// How the input ended, once all its frames have been decoded.
    pub(super) fn finish(&self, mut progress: ReadTally) -> Result<(), Fault> {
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

/// Repeats `read` while it has nothing yet. AVFoundation says so for ever once its camera is unplugged.
fn poll(patience: Duration, mut read: impl FnMut() -> Result<(), Error>) -> Result<(), Error> {
    let mut deadline = None;
    loop {
        match read() {
            Err(Error::Other { errno: error::EAGAIN }) => std::thread::sleep(POLL_INTERVAL),
            result => return result,
        }
        if Instant::now() > *deadline.get_or_insert_with(|| Instant::now() + patience) {
            return Err(Error::Other { errno: error::ETIMEDOUT });
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_with_nothing_yet_is_asked_again_but_not_for_ever() {
        let nothing_yet = Err(Error::Other { errno: error::EAGAIN });
        let mut answers = [nothing_yet, nothing_yet, Ok(())].into_iter();
        assert_eq!(poll(SILENCE, || answers.next().unwrap()), Ok(()));
        assert_eq!(poll(5 * POLL_INTERVAL, || nothing_yet), Err(Error::Other { errno: error::ETIMEDOUT }));
    }
}
