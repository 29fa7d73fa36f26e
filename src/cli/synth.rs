//! `ninelight synth`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};
use clap::ValueEnum;
use clap::builder::{PathBufValueParser, RangedU64ValueParser as Within, TypedValueParser};
use glam::UVec2;
use ninelight::Camera;
use ninelight::face::expression::NEUTRAL;
use ninelight::gallery::Entry;
use ninelight::gpu::Gpu;
use ninelight::synth::{
    Angles, Backgrounds, Dataset, Format, Job, Layer, Progress, Script, Shard, Style, TrackFile, Variation,
};

use super::gallery::{everyone, report_unreadable};
use super::values::{colour, number_within};
use super::{AdapterOption, UsageError, counted, interrupt, light, paths, progress, tell};

/// The frames of each person where they are random and no number is given.
const RANDOM_FRAMES: usize = 100;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Random {
    /// Within --yaw, --pitch and --roll [default: 45, 20 and 15 degrees each way]
    Pose,
    /// Two lamps and even light, from warm to cool
    Light,
    /// The mouth, brows, lids and gaze
    Expression,
}

#[derive(Clone)]
enum Background {
    Colour([u8; 3]),
    Pictures(PathBuf),
}

/// The arguments of `synth`.
#[derive(clap::Args)]
pub struct Options {
    /// The gallery: a folder with one file a person
    gallery: PathBuf,
    /// The folder to write in. What is up to date there is not made again
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// A track, from `ninelight track` or OpenFace, whose poses and expressions to use; its light too, unless another
    /// is given
    #[arg(long, value_name = "TRACK", conflicts_with_all = ["yaw", "pitch", "roll"])]
    #[arg(required_unless_present_any = ["yaw", "pitch", "roll", "random"])]
    motion: Option<PathBuf>,
    /// Leave out the track's expressions
    #[arg(long, requires = "motion")]
    neutral: bool,
    /// Instead of a track: a sweep of yaw in degrees, such as -30:30, or one angle for a still head
    #[arg(long, value_name = "FROM[:TO]", value_parser = sweep, allow_hyphen_values = true)]
    yaw: Option<[f64; 2]>,
    /// The same for pitch, at the same time
    #[arg(long, value_name = "FROM[:TO]", value_parser = sweep, allow_hyphen_values = true)]
    pitch: Option<[f64; 2]>,
    /// The same for roll
    #[arg(long, value_name = "FROM[:TO]", value_parser = sweep, allow_hyphen_values = true)]
    roll: Option<[f64; 2]>,
    /// Draw these anew for each person and frame; with --motion, once for each person
    #[arg(long, value_name = "WHAT,...", value_enum, value_delimiter = ',', ignore_case = true)]
    random: Vec<Random>,
    /// Another number gives other random draws, and other backgrounds from a folder
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The frames of each person [default: one for each degree of a sweep, or 100 with --random]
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
    /// What lies behind the face. A folder's pictures are chosen at random
    #[arg(long, value_name = "COLOUR|PICTURE|FOLDER", default_value = "000000")]
    #[arg(value_parser = PathBufValueParser::new().try_map(background))]
    background: Background,
    /// Also write each frame's pose, light, expression and 68 landmarks, as NAME.csv. --random implies it
    #[arg(long)]
    labels: bool,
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
    /// The ranges that are given, and `otherwise` for the rest.
    fn angles(&self, otherwise: Angles) -> Angles {
        let Angles { pitch, yaw, roll } = otherwise;
        Angles { pitch: self.pitch.unwrap_or(pitch), yaw: self.yaw.unwrap_or(yaw), roll: self.roll.unwrap_or(roll) }
    }

    fn variation(&self) -> Result<Variation> {
        let is_random = |what| self.random.contains(&what);
        if is_random(Random::Pose) && self.motion.is_some() {
            bail!(UsageError("--motion and --random pose both give the pose; leave one out".into()));
        }
        Ok(Variation {
            seed: self.seed,
            pose: is_random(Random::Pose).then(|| self.angles(Variation::USUAL_ANGLES)),
            light: is_random(Random::Light).then_some(self.light.gain),
            expression: is_random(Random::Expression),
            backgrounds: if let Background::Pictures(path) = &self.background {
                Some(Backgrounds::open(path)?)
            } else {
                None
            },
            each_frame: !self.random.is_empty() && self.motion.is_none(),
        })
    }

    fn script(&self) -> Result<Script> {
        let (lights, is_light_random) = (self.light.lights()?, self.random.contains(&Random::Light));
        if is_light_random && lights.is_some() {
            bail!(UsageError("--random light leaves no use for another light; leave one out".into()));
        }
        let mut script = match &self.motion {
            Some(path) => {
                let track = TrackFile::read(path)?;
                let script = track.script()?;
                if lights.is_none() && !track.has_light() && !is_light_random {
                    tell(format!("{} has no light, so a lamp near the camera is used", path.display()));
                }
                script
            }
            None => {
                let angles = self.angles(Angles::default());
                let frames = if self.random.is_empty() { angles.frames_by_degree() } else { RANDOM_FRAMES };
                Script::sweep(angles, self.frames.unwrap_or(frames))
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
        script.shots.iter_mut().filter(|_| self.neutral).for_each(|shot| shot.expression = NEUTRAL);
        Ok(script)
    }

    fn camera(&self, script: &Script, variation: &Variation) -> Camera {
        let Some(focal) = self.focal else { return variation.framing(script, self.size) };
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

    /// Everyone in the gallery.
    pub fn people(&self) -> Result<Vec<Entry>> {
        everyone(&self.gallery)
    }

    /// The device that is chosen.
    pub fn open_adapter(&self) -> Result<Gpu> {
        Ok(self.adapter.open()?)
    }

    fn samples_for(&self, format: Format) -> u32 {
        self.samples.unwrap_or(if format == Format::Npy { 1 } else { Style::default().samples })
    }

    /// What is to be drawn.
    pub fn job(&self) -> Result<Job> {
        let (variation, script) = (self.variation()?, self.script()?);
        let camera = self.camera(&script, &variation);
        let background = if let Background::Colour(colour) = self.background { colour } else { [0; 3] };
        let style = Style { samples: self.samples_for(self.format), shadows: self.shadows, background };
        let layers = Layer::value_variants().iter().copied().filter(|layer| self.layers.contains(layer)).collect();
        let Self { format, labels, contact_sheet, shard, .. } = *self;
        Ok(Job { dataset: Dataset { script, variation, camera, style }, format, layers, labels, contact_sheet, shard })
    }
}

pub fn run(options: &Options) -> Result<()> {
    let started = Instant::now();
    let tracks: Vec<_> = options.motion.as_deref().into_iter().chain(options.light.track_file()).collect();
    let people = options.people()?;
    let (gpu, mut job) = options.adapter.open_during(|| options.job())?;
    job.labels |= Job::left_labels(&people, &options.output);
    let is_due = |layer: &Layer| job.layers.contains(layer) || Job::left_layer(&people, &options.output, *layer);
    job.layers = Layer::value_variants().iter().copied().filter(is_due).collect();
    let names = people.iter().flat_map(|person| job.file_names(person)).filter(|name| name.ends_with(".csv"));
    let tables: Vec<_> = names.chain([Job::SCRIPT_FILE.into()]).map(|name| options.output.join(name)).collect();
    tables.iter().try_for_each(|table| paths::check_distinct(&tracks, &[table]))?;

    interrupt::catch()?;
    let run = |job: &Job| {
        let mut bar = None;
        job.run(&gpu, &people, &options.output, |progress: &Progress| {
            bar.get_or_insert_with(|| progress::frames("synthesising", Some(progress.total_frames))).inc(1);
            if interrupt::requested() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    };
    let mut done = run(&job)?;
    for &format in Format::value_variants() {
        if format != job.format && job.outdates_frames(&people, &options.output, format) {
            let mut other = Job { format, layers: Vec::new(), contact_sheet: false, ..job.clone() };
            other.dataset.style.samples = options.samples_for(format);
            done.written += run(&other)?.written;
        }
    }
    // A frame is done when its picture, layers and labels all are.
    let frames = done.frames as f64 / people.first().map_or(1, |person| job.file_names(person).count()) as f64;
    let (written, rate) = (counted(done.written, "output"), frames / started.elapsed().as_secs_f64());
    super::summarise(format!(
        "wrote {written} in {}, at {rate:.0} fps; {} up to date",
        options.output.display(),
        done.current
    ));
    report_unreadable(&done.unreadable)
}

/// Six hexadecimal digits are a colour, even if a file has that name.
fn background(path: PathBuf) -> Result<Background, String> {
    match colour(&path.to_string_lossy()) {
        Ok(colour) => Ok(Background::Colour(colour)),
        Err(_) if path.exists() => Ok(Background::Pictures(path)),
        Err(expected) => Err(format!("{expected}, or a picture or folder that exists")),
    }
}

fn sweep(text: &str) -> Result<[f64; 2], String> {
    let (from, to) = text.split_once(':').unwrap_or((text, text));
    Ok([number_within(from, -360.0, 360.0)?, number_within(to, -360.0, 360.0)?])
}
