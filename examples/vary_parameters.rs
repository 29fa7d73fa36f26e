//! Tracks a clip with other tuning values and no rebuild, for quick trials. `focal` sets the lens,
//! `expressions=1` adds their columns, and every other name is a field of `Parameters`.
//!
//!     cargo run --release --example vary_parameters -- clip.mp4 rows.csv focal=550 recent_gain=4.5

use std::error::Error;
use std::fs::File;
use std::io::BufWriter;

use ninelight::Lens;
use ninelight::gpu::Gpu;
use ninelight::register::{FaceFinder, NetworkSource};
use ninelight::report::{ColumnGroup, RowFormat, RowWriter};
use ninelight::track::{ExpressionNetworks, Parameters, Registration, Tracker};
use ninelight::video::Video;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [clip, rows, settings @ ..] = arguments.as_slice() else {
        return Err("give CLIP ROWS.csv [NAME=VALUE]...".into());
    };
    if !rows.ends_with(".csv") {
        return Err(format!("{rows} is not the name of a CSV file").into());
    }
    let (mut lens, mut parameters) = (Lens::default(), Parameters::default());
    let mut groups = [].as_slice();
    for setting in settings {
        match setting.split_once('=').ok_or("a setting is NAME=VALUE")? {
            ("focal", pixels) => lens = Lens::Focal(pixels.parse()?),
            ("expressions", "1") => groups = &[ColumnGroup::Landmarks, ColumnGroup::Expressions],
            (name, value) => parameters.set(name, value.parse()?)?,
        }
    }
    let (video, finder) = (Video::open(clip)?, FaceFinder::new(&NetworkSource::from_env()?)?);
    let mut tracker =
        Tracker::new(&Gpu::new(None)?, lens, Registration::Automatic(finder))?.with_parameters(parameters);
    if !groups.is_empty() {
        tracker = tracker.with_expressions(ExpressionNetworks::new(&NetworkSource::from_env()?)?);
    }
    let mut rows = RowWriter::with_groups(BufWriter::new(File::create(rows)?), RowFormat::Csv, groups);
    for frame in video {
        let frame = frame?;
        tracker.push(&frame.picture(), frame.timestamp)?;
        rows.write_expressive_frame(frame.number, frame.timestamp, tracker.faces(), tracker.expressions())?;
    }
    rows.finish()?;
    Ok(())
}
