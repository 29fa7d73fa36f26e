//! `ninelight synth`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::RangedU64ValueParser as Within;
use glam::UVec2;
use ninelight::Camera;
use ninelight::synth::{Format, Job, Layer, Progress, Script, Shard, Style, TrackFile};

use super::gallery::{everyone, report_unreadable};
use super::values::{colour, number_within};
use super::{AdapterOption, counted, interrupt, light, paths, progress, tell};

#[derive(clap::Args)]
pub struct Options {
    /// The gallery: a folder with one file a person
    gallery: PathBuf,
    /// The folder to write in. What is up to date there is not made again
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// A track, from `ninelight track` or OpenFace, whose poses to use; its light too, unless another is given
    #[arg(long, value_name = "TRACK", required_unless_present = "yaw", conflicts_with = "yaw")]
    motion: Option<PathBuf>,
    /// Instead of a track: a sweep of yaw in degrees, such as -30:30, or one angle for a still head
    #[arg(long, value_name = "FROM[:TO]", value_parser = sweep, allow_hyphen_values = true)]
    yaw: Option<[f64; 2]>,
    /// The frames of the sweep [default: one for each degree]
    #[arg(long, value_name = "N", conflicts_with = "motion")]
    #[arg(value_parser = Within::<usize>::new().range(1..=Script::MAX_FRAMES as u64))]
    frames: Option<usize>,
    #[command(flatten)]
    light: light::Options,
    /// The frames' width and height
    #[arg(long, value_name = "WxH", default_value = "256x256", value_parser = super::values::size)]
    size: UVec2,
    /// The focal length, with the principal point at the centre [default: a camera that shows the whole motion]
    #[arg(long, value_name = "PX", value_parser = |text: &str| number_within(text, 1.0, 1e6))]
    focal: Option<f64>,
    /// How each person's frames are stored
    #[arg(long, value_enum, default_value_t = Format::value_variants()[0])]
    format: Format,
    /// Anti-alias with N×N samples a pixel [default: 2, or 1 for npy]
    #[arg(long, value_name = "N", value_parser = Within::<u32>::new().range(1..=u64::from(Style::MAX_SAMPLES)))]
    samples: Option<u32>,
    /// Let the main lamp cast shadows
    #[arg(long)]
    shadows: bool,
    /// The colour behind the face
    #[arg(long, value_name = "COLOUR", default_value = "000000", value_parser = colour)]
    background: [u8; 3],
    /// Also write these arrays, as NAME.LAYER.npy
    #[arg(long, value_name = "LAYER,...", value_enum, value_delimiter = ',')]
    layers: Vec<Layer>,
    /// Also draw a few frames of everyone on contact-sheet-1.png and so on
    #[arg(long)]
    contact_sheet: bool,
    /// Do only the Kth of N equal parts of the gallery, from 1
    #[arg(long, value_name = "K/N", default_value = "1/1")]
    shard: Shard,
    #[command(flatten)]
    adapter: AdapterOption,
}

impl Options {
    fn script(&self) -> Result<Script> {
        let lights = self.light.lights()?;
        let mut script = match (&self.motion, self.yaw.unwrap_or_default()) {
            (Some(path), _) => {
                let track = TrackFile::read(path)?;
                let script = track.script()?;
                if lights.is_none() && !track.has_light() {
                    tell(format!("{} has no light, so a lamp near the camera is used", path.display()));
                }
                script
            }
            (None, [from, to]) => {
                Script::yaw_sweep(from, to, self.frames.unwrap_or((to - from).abs().ceil() as usize + 1))
            }
        };
        let lights = lights.unwrap_or_default();
        script = script.lit_by(&lights);
        let (frames, lost) = (script.shots.len(), script.shots.iter().filter(|shot| !shot.tracked).count());
        if lights.len() > 1 && lights.len() != frames {
            tell(format!("the light has {} frames and the motion {frames}; the motion sets the length", lights.len()));
        }
        if lost > 0 {
            tell(format!("the pose is held through {}", counted(lost, "lost frame")));
        }
        script.shots.iter_mut().for_each(|shot| shot.lighting = shot.lighting.scaled(self.light.gain));
        Ok(script)
    }

    fn camera(&self, script: &Script) -> Camera {
        let Some(focal) = self.focal else { return script.framing(self.size) };
        let camera = Camera::centred(self.size, focal);
        let missed = script.frames_missed_by(&camera);
        if missed > 0 {
            let frames = counted(script.shots.len(), "frame");
            tell(format!(
                "the face is out of the picture in {missed} of {frames}; leave out --focal, or give the source's --size"
            ));
        }
        camera
    }

    fn job(&self) -> Result<Job> {
        let script = self.script()?;
        let camera = self.camera(&script);
        let samples = self.samples.unwrap_or(if self.format == Format::Npy { 1 } else { Style::default().samples });
        let style = Style { samples, shadows: self.shadows, background: self.background };
        let layers = Layer::value_variants().iter().copied().filter(|layer| self.layers.contains(layer)).collect();
        let Self { format, contact_sheet, shard, .. } = *self;
        Ok(Job { script, camera, style, format, layers, contact_sheet, shard })
    }
}

pub fn run(options: &Options) -> Result<()> {
    let started = Instant::now();
    let tracks: Vec<_> = options.motion.as_deref().into_iter().chain(options.light.track_file()).collect();
    paths::check_distinct(&tracks, &[&options.output.join(Job::SCRIPT_FILE)])?;
    let people = everyone(&options.gallery)?;
    let (gpu, job) = options.adapter.open_during(|| options.job())?;

    interrupt::catch()?;
    let mut bar = None;
    let watch = |progress: &Progress| {
        bar.get_or_insert_with(|| progress::frames("synthesising", Some(progress.total_frames))).inc(1);
        if interrupt::requested() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let done = job.run(&gpu, &people, &options.output, watch)?;
    drop(bar);
    let (written, rate) = (counted(done.written, "output"), done.frames as f64 / started.elapsed().as_secs_f64());
    super::summarise(format!(
        "wrote {written} in {}, at {rate:.0} fps; {} up to date",
        options.output.display(),
        done.current
    ));
    report_unreadable(&done.unreadable)
}

fn sweep(text: &str) -> Result<[f64; 2], String> {
    let (from, to) = text.split_once(':').unwrap_or((text, text));
    Ok([number_within(from, -360.0, 360.0)?, number_within(to, -360.0, 360.0)?])
}
