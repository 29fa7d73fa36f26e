//! Synthesises a gallery into a folder, doing only what is missing or out of date.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::fs;
use std::iter::repeat;
use std::ops::ControlFlow;
use std::path::Path;
use std::str::FromStr;

use sha2::{Digest, Sha256};

use super::folder::Folder;
use super::frame_writer::FrameWriter;
use super::{Format, Layer, LayerRenderer, contact_sheet, npy};
use crate::Camera;
use crate::gallery::{Entry, GalleryError};
use crate::gpu::Gpu;
use crate::synth::synthesiser::check_shots;
use crate::synth::{Clip, Dataset, SynthError, Synthesiser};

const LABELS_SUFFIX: &str = ".csv";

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
    /// The frames.
    pub dataset: Dataset,
    /// How they are stored.
    pub format: Format,
    /// The arrays to write beside them.
    pub layers: Vec<Layer>,
    /// Whether to write each person's [labels](Clip::labels). Those whose shots are random get them in any case.
    pub labels: bool,
    /// Whether to draw contact sheets.
    pub contact_sheet: bool,
    /// The part of the people to do.
    pub shard: Shard,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Pictures,
    Layer(Layer),
    Labels,
}

/// An output to make.
struct Task<'a> {
    person: &'a Entry,
    content: Content,
    name: String,
    digest: String,
}

impl Job {
    /// The file that records the poses, lights and expressions used, unless some are random.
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
        let Dataset { script, variation, camera, .. } = &self.dataset;
        let (script, camera) = (script.to_csv(), camera_json(camera));
        let tasks = self.tasks(people, &folder, &self.settings(&script), &mut progress);
        self.check_replaceable(people, &tasks, &folder)?;
        let (pictures, others): (Vec<_>, Vec<_>) = tasks.iter().partition(|task| task.content == Content::Pictures);
        self.check_backgrounds(people, &pictures)?;
        folder.create()?;
        if variation.changes_shots() {
            // An earlier run's would pass for the labels of these frames.
            folder.remove(Self::SCRIPT_FILE)?;
        } else {
            folder.put(Self::SCRIPT_FILE, script.as_bytes())?;
        }
        folder.put(Self::CAMERA_FILE, camera.as_bytes())?;

        progress.total_frames = (tasks.len() * self.frames()) as u64;
        let mut tick = || {
            progress.frames += 1;
            progress.written = progress.frames as usize / self.frames();
            if watch(&progress).is_break() { Err(SynthError::Stopped) } else { Ok(()) }
        };
        if !pictures.is_empty() {
            self.write_pictures(gpu, &pictures, &folder, &mut tick)?;
        }
        for tasks in others.chunk_by(|a, b| std::ptr::eq(a.person, b.person)) {
            let clip = self.clip(tasks[0].person)?;
            tasks.iter().try_for_each(|task| self.write_truth(gpu, &clip, task, &folder, &mut tick))?;
        }
        if self.contact_sheet {
            self.write_contact_sheets(gpu, people, &folder)?;
        }
        Ok(progress)
    }

    /// Whether an earlier job left labels of any of `people` in `folder`. New frames would make them wrong, so ask for
    /// [labels](Self::labels) again.
    pub fn left_labels(people: &[Entry], folder: &Path) -> bool {
        holds_any(folder, people, LABELS_SUFFIX)
    }

    /// The same for one of the [layers](Self::layers).
    pub fn left_layer(people: &[Entry], folder: &Path, layer: Layer) -> bool {
        holds_any(folder, people, layer.layout().0)
    }

    /// Whether an earlier job left frames of any of `people` in this `format`, which this job's labels would not describe.
    pub fn outdates_frames(&self, people: &[Entry], folder: &Path, format: Format) -> bool {
        // Most folders have no such frames, and a long script is slow to write out.
        let (folder, settings) = (Folder::at(folder), LazyCell::new(|| self.settings(&self.dataset.script.to_csv())));
        self.shard.share(people.iter()).any(|person| {
            let is_other =
                |digest: String| person.checksum().is_ok_and(|sum| !digest.starts_with(&shots_digest(&settings, sum)));
            folder.digest_of(&(person.file_stem() + format.suffix())).is_some_and(is_other)
        })
    }

    /// What decides the shots, given the script as text.
    fn settings(&self, script: &str) -> Sha256 {
        let settings = Sha256::new_with_prefix(env!("CARGO_PKG_VERSION")).chain_update(script);
        settings.chain_update(self.camera_file()).chain_update(format!("{:?}", self.dataset.variation))
    }

    /// The text of [`Self::CAMERA_FILE`].
    pub fn camera_file(&self) -> String {
        camera_json(&self.dataset.camera)
    }

    fn frames(&self) -> usize {
        self.dataset.script.shots.len()
    }

    fn clip(&self, person: &Entry) -> Result<Clip, SynthError> {
        self.dataset.clip(person.name(), person.model()?, 0..self.frames())
    }

    fn check(&self, people: &[Entry]) -> Result<(), SynthError> {
        if self.frames() == 0 {
            return Err(SynthError::Setting("the motion has no frames".into()));
        }
        check_shots(&self.dataset.camera, &self.dataset.script.shots)?;
        let mut taken = HashSet::from([Self::SCRIPT_FILE, Self::CAMERA_FILE].map(String::from));
        let mut names = people.iter().flat_map(|person| self.file_names(person));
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

    /// Refuses the job now, and not hours in, if a background of `pictures` or of the contact sheets cannot be read.
    fn check_backgrounds(&self, people: &[Entry], pictures: &[&Task]) -> Result<(), SynthError> {
        let variation = &self.dataset.variation;
        let Some(backgrounds) = &variation.backgrounds else { return Ok(()) };
        let in_pictures = pictures.iter().flat_map(|task| repeat(task.person).zip(0..self.frames()));
        let on_sheets = self.contact_sheets(people).flat_map(|(_, people)| people);
        let on_sheets = on_sheets.flat_map(|person| repeat(person).zip(contact_sheet::frames_shown(self.frames())));
        let choose = |(person, frame): (&Entry, _)| variation.background(person.name(), frame, backgrounds.count());
        backgrounds.check(in_pictures.chain(on_sheets).map(choose))
    }

    /// The name and the people of each of this shard's sheets.
    fn contact_sheets<'a>(&self, people: &'a [Entry]) -> impl Iterator<Item = (String, &'a [Entry])> {
        let pages = (1..).zip(people.chunks(contact_sheet::ROWS)).filter(|_| self.contact_sheet);
        self.shard.share(pages).map(|(page, people)| (format!("contact-sheet-{page}.png"), people))
    }

    /// The names of a person's files in the folder.
    pub fn file_names(&self, person: &Entry) -> impl Iterator<Item = String> {
        self.outputs(person).map(|(_, name)| name)
    }

    fn outputs(&self, person: &Entry) -> impl Iterator<Item = (Content, String)> {
        let layers = self.layers.iter().map(|&layer| (Content::Layer(layer), layer.layout().0));
        let labels =
            (self.labels || self.dataset.variation.changes_shots()).then_some((Content::Labels, LABELS_SUFFIX));
        let suffixes = [(Content::Pictures, self.format.suffix())].into_iter().chain(layers).chain(labels);
        suffixes.map(|(content, suffix)| (content, person.file_stem() + suffix))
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
            for (content, name) in self.outputs(person) {
                let style = match content {
                    Content::Pictures => format!("{:?}", self.dataset.style),
                    // The albedo's detail goes with it.
                    Content::Layer(_) => self.dataset.style.samples.to_string(),
                    Content::Labels => String::new(),
                };
                let digest = format!("{}-{:08x}", shots_digest(settings, checksum), crc32fast::hash(style.as_bytes()));
                match folder.is_current(&name, &digest) {
                    true => progress.current += 1,
                    false => tasks.push(Task { person, content, name, digest }),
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
        let (Dataset { script, camera, style, .. }, mut open) = (&self.dataset, None);
        let clips = tasks.iter().map(|task| self.clip(task.person));
        Synthesiser::new(gpu, *style)?.render_clips(clips, camera, |person, frame, rgb| {
            let (sink, _) = match &mut open {
                Some(open) => open,
                None => {
                    let draft = folder.draft(&tasks[person].name, &tasks[person].digest)?;
                    open.insert((FrameWriter::create(self.format, &draft.path, camera.size, script)?, draft))
                }
            };
            sink.write(frame, script.shots[frame].timestamp, rgb)?;
            if let Some((sink, draft)) = open.take_if(|_| frame + 1 == self.frames()) {
                draft.commit(sink.finish()?)?;
            }
            tick()
        })
    }

    /// Writes a layer or the labels.
    fn write_truth(
        &self,
        gpu: &Gpu,
        clip: &Clip,
        task: &Task,
        folder: &Folder,
        mut tick: impl FnMut() -> Result<(), SynthError>,
    ) -> Result<(), SynthError> {
        let (draft, camera) = (folder.draft(&task.name, &task.digest)?, &self.dataset.camera);
        let failed = SynthError::writing(&draft.path);
        let Content::Layer(layer) = task.content else {
            fs::write(&draft.path, clip.labels(camera)).map_err(failed)?;
            return draft.commit(None).and_then(|()| (0..self.frames()).try_for_each(|_| tick()));
        };
        let ((_, element, pixel), mut renderer) = (layer.layout(), LayerRenderer::new(gpu, clip)?);
        let shape = [&[self.frames(), camera.size.y as usize, camera.size.x as usize], pixel].concat();
        let mut file = npy::create(&draft.path, element, &shape).map_err(failed)?;
        for frame in 0..self.frames() {
            renderer.draw(layer, camera, frame, |bytes| file.write_all(bytes).map_err(failed))?;
            tick()?;
        }
        let crc = file.finish().map_err(failed)?;
        draft.commit(Some(crc))
    }

    fn write_contact_sheets(&self, gpu: &Gpu, people: &[Entry], folder: &Folder) -> Result<(), SynthError> {
        for (name, people) in self.contact_sheets(people) {
            let readable: Vec<_> = people.iter().filter(|person| person.checksum().is_ok()).collect();
            if !readable.is_empty() {
                folder.put(&name, &crate::io::png::encode(&contact_sheet::draw(gpu, &readable, &self.dataset)?))?;
            }
        }
        Ok(())
    }
}

/// The start of the digest of each of a person's outputs. The rest stands for its style.
fn shots_digest(settings: &Sha256, person_checksum: u32) -> String {
    let digest = settings.clone().chain_update(person_checksum.to_le_bytes()).finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn holds_any(folder: &Path, people: &[Entry], suffix: &str) -> bool {
    people.iter().any(|person| Folder::at(folder).digest_of(&(person.file_stem() + suffix)).is_some())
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
