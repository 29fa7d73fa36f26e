//! The ways to give a light, and `ninelight light`, which converts between them.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use glam::DVec3;
use ninelight::Light;
use ninelight::synth::{Lamp, Lighting, TrackFile};
use serde_json::json;

use super::destination::{self, Destination, FileKind};
use super::values::{colour, number_within};
use super::{UsageError, counted, print};

/// The irradiance of a lamp that states none.
const STRENGTH: f64 = 0.8;
/// The largest strength or coefficient accepted.
const BRIGHTEST: f64 = 1e6;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// A track whose light to use, frame by frame
    #[arg(long, value_name = "TRACK", conflicts_with_all = ["lamp", "ambient", "environment", "sh"])]
    light: Option<PathBuf>,
    /// A lamp: degrees to the picture's right, degrees up, then optionally a strength [default: 0.8] and a colour such
    /// as ffd8b0. May be repeated
    #[arg(long, value_name = "AZIMUTH,ELEVATION[,STRENGTH[,COLOUR]]", value_parser = lamp, allow_hyphen_values = true)]
    lamp: Vec<Lamp>,
    /// Even light from all sides, beside the lamps
    #[arg(long, value_name = "STRENGTH[,COLOUR]", value_parser = |text: &str| tinted(&parts(text)))]
    ambient: Option<DVec3>,
    /// An equirectangular environment map: Radiance HDR or any image
    #[arg(long, value_name = "IMAGE", conflicts_with_all = ["lamp", "ambient", "sh"])]
    environment: Option<PathBuf>,
    /// Nine coefficients, as in the columns sh_0 to sh_8
    #[arg(long, value_name = "A,B,...", value_parser = coefficients, allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["lamp", "ambient"])]
    sh: Option<Light>,
    /// Multiply the light by this
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    #[arg(value_parser = |text: &str| number_within(text, 0.0, BRIGHTEST))]
    pub gain: f64,
}

impl Options {
    /// The light of each frame, or one for all, before the gain. `None` if no option gives any.
    pub fn lights(&self) -> Result<Option<Vec<Lighting>>> {
        Ok(if let Some(track) = &self.light {
            Some(TrackFile::read(track)?.lights()?)
        } else if let Some(map) = &self.environment {
            Some(vec![Lighting::read_environment(map)?])
        } else if self.ambient.is_some() || !self.lamp.is_empty() {
            Some(vec![Lighting::from_lamps(&self.lamp, self.ambient.unwrap_or_default())])
        } else {
            self.sh.map(|light| vec![light.into()])
        })
    }

    pub fn track_file(&self) -> Option<&Path> {
        self.light.as_deref()
    }
}

#[derive(clap::Args)]
pub struct Command {
    #[command(flatten)]
    options: Options,
    /// Also write the light as an equirectangular Radiance HDR: of a track, the mean over its frames
    #[arg(short, long, value_name = "OUT.hdr")]
    output: Option<PathBuf>,
    /// Take only the Nth frame of the track, from 1
    #[arg(long, value_name = "N", requires = "light")]
    frame: Option<NonZeroUsize>,
}

pub fn run(Command { options, output, frame }: &Command) -> Result<()> {
    let map = output.as_ref().map(|path| Destination::new(path, FileKind::Hdr));
    let inputs: Vec<_> = options.track_file().into_iter().chain(options.environment.as_deref()).collect();
    Destination::check_all(&inputs, &map)?;
    let Some(mut lights) = options.lights()? else {
        bail!(UsageError("give a light with --lamp, --ambient, --environment, --sh or --light".into()));
    };
    if let Some(frame) = frame {
        let count = lights.len();
        let past_end = || UsageError(format!("--frame is {frame}, but the track has {}", counted(count, "frame")));
        lights = vec![*lights.get(frame.get() - 1).ok_or_else(past_end)?];
    }
    if let Some((map, mean)) = map.zip(Lighting::mean(&lights)) {
        destination::save(&map.path, &mean.scaled(options.gain).to_radiance_hdr(), true)?;
    }
    for lighting in lights.iter().map(|lighting| lighting.scaled(options.gain)) {
        let rounded = |value: f64| (value * 1e6).round() / 1e6 + 0.0;
        let [azimuth, elevation] = lighting.main.angles().map(rounded);
        print(json!({
            "sh": lighting.grey().0.map(rounded),
            "three_js": lighting.to_three_js().map(|colour| colour.map(rounded)),
            "lamp": {"azimuth": azimuth, "elevation": elevation, "rgb": lighting.main.colour.to_array().map(rounded)},
            "ambient": lighting.ambient().to_array().map(rounded),
        }))?;
    }
    Ok(())
}

fn parts(text: &str) -> Vec<&str> {
    text.split(',').collect()
}

fn lamp(text: &str) -> Result<Lamp, String> {
    let [azimuth, elevation, rest @ ..] = &parts(text)[..] else {
        return Err("expected an azimuth and an elevation, such as 40,15".into());
    };
    Ok(Lamp::at(number_within(azimuth, -360.0, 360.0)?, number_within(elevation, -90.0, 90.0)?, tinted(rest)?))
}

fn tinted(parts: &[&str]) -> Result<DVec3, String> {
    // Six digits, such as 808080, read as a colour and not as a strength.
    let (strength, tint) = match parts {
        [] => (STRENGTH, [255; 3]),
        [only] => {
            colour(only).map(|tint| (STRENGTH, tint)).or(number_within(only, 0.0, BRIGHTEST).map(|s| (s, [255; 3])))?
        }
        [strength, tint] => (number_within(strength, 0.0, BRIGHTEST)?, colour(tint)?),
        _ => return Err("expected at most a strength and a colour".into()),
    };
    Ok(strength * Lamp::colour_of(tint))
}

fn coefficients(text: &str) -> Result<Light, String> {
    let values =
        text.split(',').map(|part| number_within(part, -BRIGHTEST, BRIGHTEST)).collect::<Result<Vec<_>, _>>()?;
    values.try_into().map(Light).map_err(|_| "expected nine numbers".into())
}
