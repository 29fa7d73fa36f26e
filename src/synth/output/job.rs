//! Synthesises a gallery into a folder, doing only what is missing or out of date.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;
use std::str::FromStr;

use sha2::{Digest, Sha256};

use super::folder::Folder;
use super::frame_writer::FrameWriter;
use super::{Format, Layer, contact_sheet};
use crate::Camera;
use crate::face::Face;
use crate::gallery::{Entry, GalleryError};
use crate::gpu::Gpu;
use crate::render::Renderer;
use crate::synth::synthesiser::check_shots;
use crate::synth::{Script, Style, SynthError, Synthesiser};

/// One of several equal parts of a job. It parses from `K/N`, with K from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// The whole job.
    pub const ALL: Self = Self { index: 0, count: 1 };

    fn share<T>(self, items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        items.skip(self.index).step_by(self.count)
    }
}

impl FromStr for Shard {
    type Err = SynthError;

    fn from_str(text: &str) -> Result<Self, SynthError> {
        match text.split_once('/').map(|(k, n)| (k.trim().parse::<usize>(), n.trim().parse())) {
            Some((Ok(k), Ok(count))) if (1..=count).contains(&k) => Ok(Self { index: k - 1, count }),
            _ => Err(SynthError::Setting("a shard is K/N, with K from 1 to N".into())),
        }
    }
}

/// How far a job has come.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Progress {
    /// The frames written so far, over all outputs.
    pub frames: u64,
    /// The frames that this run has to write.
    pub total_frames: u64,
    /// The outputs completed by this run.
    pub written: usize,
    /// The outputs that were up to date.
    pub current: usize,
    /// Why people were left out. The others are still done.
    pub unreadable: Vec<GalleryError>,
}

/// What to synthesise, and how.
#[derive(Clone, Debug)]
pub struct Job {
    /// The poses and lights.
    pub script: Script,
    /// The camera, which sets the frames' size.
    pub camera: Camera,
    /// How frames are drawn.
    pub style: Style,
    /// How they are stored.
    pub format: Format,
    /// The arrays to write beside them.
    pub layers: Vec<Layer>,
    /// Whether to draw contact sheets.
    pub contact_sheet: bool,
    /// The part of the people to do.
    pub shard: Shard,
}

/// An output to make.
struct Task<'a> {
    person: &'a Entry,
    layer: Option<Layer>,
    name: String,
    digest: String,
}

impl Job {
    /// The file that records the poses and lights used.
    pub const SCRIPT_FILE: &str = "poses-and-lights.csv";
    /// The file that records the camera.
    pub const CAMERA_FILE: &str = "camera.json";

    /// Writes the outputs of `people` into `folder`. `watch` is called after each frame, and may stop the job.
    pub fn run(
        &self,
        gpu: &Gpu,
        people: &[Entry],
        folder: &Path,
        mut watch: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Progress, SynthError> {
        self.check(people)?;
        let (folder, mut progress) = (Folder::at(folder), Progress::default());
        let (script, camera) = (self.script.to_csv(), camera_json(&self.camera));
        let settings = Sha256::new_with_prefix(env!("CARGO_PKG_VERSION")).chain_update(&script).chain_update(&camera);
        let tasks = self.tasks(people, &folder, &settings, &mut progress);
        self.check_replaceable(people, &tasks, &folder)?;
        folder.create()?;
        folder.put(Self::SCRIPT_FILE, script.as_bytes())?;
        folder.put(Self::CAMERA_FILE, camera.as_bytes())?;

        progress.total_frames = (tasks.len() * self.script.shots.len()) as u64;
        let mut tick = || {
            progress.frames += 1;
            progress.written = progress.frames as usize / self.script.shots.len();
            if watch(&progress).is_break() { Err(SynthError::Stopped) } else { Ok(()) }
        };
        let pictures: Vec<_> = tasks.iter().filter(|task| task.layer.is_none()).collect();
        if !pictures.is_empty() {
            self.write_pictures(gpu, &pictures, &folder, &mut tick)?;
        }
        self.write_layers(gpu, &tasks, &folder, &mut tick)?;
        if self.contact_sheet {
            self.write_contact_sheets(gpu, people, &folder)?;
        }
        Ok(progress)
    }

    fn check(&self, people: &[Entry]) -> Result<(), SynthError> {
        if self.script.shots.is_empty() {
            return Err(SynthError::Setting("the motion has no frames".into()));
        }
        check_shots(&self.camera, &self.script.shots)?;
        let mut taken = HashSet::from([Self::SCRIPT_FILE, Self::CAMERA_FILE].map(String::from));
        let mut names = people.iter().flat_map(|person| self.outputs(person)).map(|(_, name)| name);
        match names.find(|name| !taken.insert(name.clone())) {
            Some(name) => Err(SynthError::Setting(format!("two outputs would be named {name}; rename that person"))),
            None => Ok(()),
        }
    }

    /// Refuses the job, before anything is written, if it would replace a file that no job wrote.
    fn check_replaceable(&self, people: &[Entry], tasks: &[Task], folder: &Folder) -> Result<(), SynthError> {
        tasks.iter().try_for_each(|task| folder.check_stamped(&task.name))?;
        folder.check_content(Self::SCRIPT_FILE, |csv| csv.starts_with(b"frame,timestamp,tracked,pose_Tx,"))?;
        folder.check_content(Self::CAMERA_FILE, is_camera_json)?;
        self.contact_sheets(people).try_for_each(|(name, _)| folder.check_content(&name, contact_sheet::is_sheet))
    }

    /// The name and the people of each of this shard's sheets.
    fn contact_sheets<'a>(&self, people: &'a [Entry]) -> impl Iterator<Item = (String, &'a [Entry])> {
        let pages = (1..).zip(people.chunks(contact_sheet::ROWS)).filter(|_| self.contact_sheet);
        self.shard.share(pages).map(|(page, people)| (format!("contact-sheet-{page}.png"), people))
    }

    fn outputs(&self, person: &Entry) -> impl Iterator<Item = (Option<Layer>, String)> {
        let layers = self.layers.iter().map(|&layer| (Some(layer), layer.layout().0));
        let suffixes = [(None, self.format.suffix())].into_iter().chain(layers);
        suffixes.map(|(layer, suffix)| (layer, person.file_stem() + suffix))
    }

    fn tasks<'a>(
        &self,
        people: &'a [Entry],
        folder: &Folder,
        settings: &Sha256,
        progress: &mut Progress,
    ) -> Vec<Task<'a>> {
        let mut tasks = Vec::new();
        for person in self.shard.share(people.iter()) {
            let Ok(checksum) = person.checksum().map_err(|error| progress.unreadable.push(error)) else { continue };
            for (layer, name) in self.outputs(person) {
                let style = if layer.is_none() { format!("{:?}", self.style) } else { String::new() };
                let digest = settings.clone().chain_update(checksum.to_le_bytes()).chain_update(style).finalize();
                let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
                match folder.is_current(&name, &digest) {
                    true => progress.current += 1,
                    false => tasks.push(Task { person, layer, name, digest }),
                }
            }
        }
        tasks
    }

    fn write_pictures(
        &self,
        gpu: &Gpu,
        tasks: &[&Task],
        folder: &Folder,
        mut tick: impl FnMut() -> Result<(), SynthError>,
    ) -> Result<(), SynthError> {
        let (shots, mut open) = (&self.script.shots, None);
        let faces = tasks.iter().map(|task| self.face(task.person, self.style));
        Synthesiser::new(gpu, self.style)?.render(faces, &self.camera, shots, |person, frame, rgb| {
            let (sink, _) = match &mut open {
                Some(open) => open,
                None => {
                    let draft = folder.draft(&tasks[person].name, &tasks[person].digest)?;
                    open.insert((FrameWriter::create(self.format, &draft.path, self.camera.size, &self.script)?, draft))
                }
            };
            sink.write(frame, shots[frame].timestamp, rgb)?;
            if let Some((sink, draft)) = open.take_if(|_| frame + 1 == shots.len()) {
                sink.finish()?;
                draft.commit()?;
            }
            tick()
        })
    }

    fn write_layers(
        &self,
        gpu: &Gpu,
        tasks: &[Task],
        folder: &Folder,
        mut tick: impl FnMut() -> Result<(), SynthError>,
    ) -> Result<(), SynthError> {
        for (task, layer) in tasks.iter().filter_map(|task| Some((task, task.layer?))) {
            let face = task.person.face()?;
            let renderer = Renderer::new(gpu, &face)?;
            let draft = folder.draft(&task.name, &task.digest)?;
            layer.write(&draft.path, (&renderer, &face.mesh), &self.camera, &self.script.shots, &mut tick)?;
            draft.commit()?;
        }
        Ok(())
    }

    fn write_contact_sheets(&self, gpu: &Gpu, people: &[Entry], folder: &Folder) -> Result<(), SynthError> {
        let style = Style { samples: Style::MAX_SAMPLES, ..self.style };
        let synthesiser = Synthesiser::new(gpu, style)?;
        for (name, people) in self.contact_sheets(people) {
            let readable: Vec<_> = people.iter().filter(|person| person.checksum().is_ok()).collect();
            if !readable.is_empty() {
                let faces = readable.iter().map(|person| self.face(person, style));
                let sheet = contact_sheet::draw(&synthesiser, faces, &self.camera, &self.script)?;
                folder.put(&name, &crate::io::png::encode(&sheet))?;
            }
        }
        Ok(())
    }

    /// A person's face without the detail that would alias even in the nearest frame.
    fn face(&self, person: &Entry, style: Style) -> Result<Face, SynthError> {
        let nearest = self.script.shots.iter().map(|shot| shot.pose.translation.z).fold(f64::INFINITY, f64::min);
        let sample_side = nearest / (self.camera.focal.max_element() * f64::from(style.samples));
        Ok(person.face()?.with_texels_up_to(sample_side as f32))
    }
}

fn camera_json(Camera { size, focal, centre }: &Camera) -> String {
    let camera = serde_json::json!({
        "width": size.x, "height": size.y, "fx": focal.x, "fy": focal.y, "cx": centre.x, "cy": centre.y,
    });
    format!("{camera}\n")
}

/// Whether a file is what [`camera_json`] gives, byte for byte but for its numbers.
fn is_camera_json(json: &[u8]) -> bool {
    let layout =
        |json: &[u8]| json.iter().copied().filter(|byte| !b"0123456789.+-e".contains(byte)).collect::<Vec<_>>();
    layout(json) == layout(camera_json(&Camera::centred(glam::UVec2::ONE, 1.0)).as_bytes())
}
