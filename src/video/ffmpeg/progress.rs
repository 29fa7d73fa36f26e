//! How far decoding has come, and what has gone wrong on the way.

use ffmpeg_next::Error;

use crate::video::Fault;

#[derive(Default)]
pub(super) struct ReadTally {
    pub frames: u64,
    /// The latest end of a packet of any stream, in the container's seconds.
    pub read_until: f64,
    /// Where in the file the last packet ended.
    pub bytes_read: i64,
    /// The first damage met.
    pub damage: Option<Fault>,
    /// What ended a camera or a stream.
    pub disconnection: Option<Error>,
}

impl ReadTally {
    pub fn note_damage(&mut self, cause: impl ToString) {
        self.damage.get_or_insert_with(|| Fault::Damaged { frame: self.frames + 1, cause: cause.to_string() });
    }

    /// A recording of a broadcast starts between key frames, so errors before the first frame are no damage.
    pub fn note_bad_frame(&mut self, cause: impl ToString) {
        if self.frames > 0 {
            self.note_damage(cause);
        }
    }
}
