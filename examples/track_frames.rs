//! Tracks a face with the library: make a tracker, push frames from memory, and read a typed result for each.
//!
//!     cargo run --release --example track_frames -- clip.mp4

use std::error::Error;

use ninelight::Lens;
use ninelight::gpu::Gpu;
use ninelight::register::{FaceFinder, NetworkSource};
use ninelight::track::{Registration, Tracker};
use ninelight::video::Video;

fn main() -> Result<(), Box<dyn Error>> {
    let video = Video::open(std::env::args_os().nth(1).ok_or("name a video or a folder of images")?)?;
    let finder = FaceFinder::new(&NetworkSource::from_env()?)?;
    // The focal length that the file states, if it states one.
    let lens = video.lens(Lens::Unknown);
    let mut tracker = Tracker::new(&Gpu::new(None)?, lens, Registration::Automatic(finder))?;

    for frame in video {
        let frame = frame?;
        // A `Picture` only borrows pixels. For buffers of your own there are `Picture::packed` and `yuv420`.
        match tracker.push(&frame.picture(), frame.timestamp)? {
            Some(face) => println!(
                "{:7.3} s: turned {:.1} degrees, at {:.0} mm, lit from {:.2}",
                frame.timestamp,
                face.pose.angles().map(f64::to_degrees),
                face.pose.translation,
                face.light_direction,
            ),
            None => println!("{:7.3} s: no face", frame.timestamp),
        }
    }
    Ok(())
}
