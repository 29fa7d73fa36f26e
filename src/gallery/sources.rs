//! The files of one enrolment, and the check that they show one person.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{EnrollError, Enroller, Evidence, Model, Person, Scan, View};
use crate::gpu::Gpu;
use crate::recognize::features::{Features, ViewFeatures, known_views};
use crate::recognize::{Recognizer, verdict};
use crate::register::Embedder;
use crate::track::Registration;
use crate::video::{photographs_in, separate_photographs};

/// The distance within which the network lets a file join the rest. The user vouches for it, so it is a little wider
/// than for a name.
const VOUCHED_FOR: f64 = 0.57;
/// Pictures of a folder that are of someone else are left out, if they are at most this share of it.
const STRAY_SHARE: f64 = 1.0 / 3.0;
/// A folder of up to so many like pictures that goes on to someone else may be bursts of photographs, and is read as such.
const LARGEST_ALBUM: usize = 100;
/// The most files that are compared with each other, to find one that is typical.
const CANDIDATES: usize = 10;

struct Source {
    path: PathBuf,
    evidence: Evidence,
    /// The user named its folder, and not the file itself.
    is_in_folder: bool,
}

/// What each of some files shows.
#[derive(Default)]
pub struct Sources {
    files: Vec<Source>,
    /// Why pictures in a folder, or the rest of a video, were not used.
    pub left_out: Vec<EnrollError>,
}

impl Sources {
    /// Adds a photograph, a video, a scan, or a folder of frames or of separate photographs. With no `registration` it
    /// is an [aligned crop](Enroller::aligned), or a folder of them. `texture` is a scan's.
    ///
    /// `on_frame` is called after each frame or photograph, with the total expected if that is known.
    pub fn add(
        &mut self,
        enroller: &Enroller,
        path: &Path,
        registration: Option<&Registration>,
        texture: Option<&Path>,
        mut on_frame: impl FnMut(Option<u64>),
    ) -> Result<(), EnrollError> {
        let read = |file: &Path, on_frame: &mut dyn FnMut(Option<u64>)| match registration {
            None => Ok((enroller.aligned(file)?, None)),
            Some(Registration::Automatic(finder)) if Scan::is_scan(file) => {
                Ok((Scan::read(file, texture)?.register(&enroller.gpu, finder)?, None))
            }
            Some(registration) => enroller.first_person(file, registration, on_frame),
        };
        let photographs = match registration {
            None => photographs_in(path),
            Some(registration) => registration.finder().and_then(|_| separate_photographs(path)),
        };
        let photographs = match photographs {
            Some(photographs) => photographs,
            None => {
                let (evidence, replaced_at) = read(path, &mut on_frame)?;
                let album = replaced_at
                    .filter(|_| enroller.face.is_none())
                    .and_then(|_| photographs_in(path))
                    .filter(|files| files.len() <= LARGEST_ALBUM);
                let Some(album) = album else {
                    self.files.push(Source { path: path.into(), evidence, is_in_folder: false });
                    self.left_out
                        .extend(replaced_at.map(|seconds| EnrollError::Replaced { path: path.into(), seconds }));
                    return Ok(());
                };
                album
            }
        };
        if enroller.face.is_some() && photographs.len() > 1 {
            return Err(EnrollError::input(
                path,
                "a face's number describes one picture, and these are separate photographs",
            ));
        }
        let before = self.files.len();
        for file in &photographs {
            match read(file, &mut |_| {}) {
                Ok((evidence, _)) => self.files.push(Source { path: file.clone(), evidence, is_in_folder: true }),
                Err(unfit @ (EnrollError::NoFace(_) | EnrollError::SeveralFaces(..))) => self.left_out.push(unfit),
                Err(error) => return Err(error),
            }
            on_frame(Some(photographs.len() as u64));
        }
        if self.files.len() == before { Err(self.left_out.pop().expect("each was left out")) } else { Ok(()) }
    }

    /// The number of files that are used.
    pub fn count(&self) -> usize {
        self.files.len()
    }

    /// Fails unless all show one person, who is `earlier` if that is given. A few strays in a folder are left out instead.
    ///
    /// With no `embedder`, everyday photographs of one person seldom match.
    pub fn check(
        &mut self,
        gpu: &Gpu,
        embedder: Option<&Embedder>,
        earlier: Option<&Person>,
    ) -> Result<(), EnrollError> {
        if self.files.len() + usize::from(earlier.is_some()) < 2 {
            return Ok(());
        }
        let features = |views: &[View], scan: Option<&Model>| -> Result<Vec<_>, EnrollError> {
            let views = known_views(gpu, views.into(), scan)?;
            Ok(views.par_iter().map(|view| ViewFeatures::new(view, embedder)).collect::<Result<_, _>>()?)
        };
        let of_file = |Source { evidence, .. }: &Source| features(&evidence.views, evidence.scan.as_ref());
        let files: Vec<_> = self.files.iter().map(of_file).collect::<Result<_, _>>()?;
        let of_person = |person: &Person| features(&person.views, person.scan());
        let limit = if embedder.is_some() { VOUCHED_FOR } else { Recognizer::DEFAULT_THRESHOLD };
        let belongs = belonging(&files, earlier.map(of_person).transpose()?, limit);

        let strays = || self.files.iter().zip(&belongs).filter(|(_, belongs)| !**belongs).map(|(source, _)| source);
        let error =
            |source: &Source| EnrollError::SomeoneElse { path: source.path.clone(), is_added: earlier.is_some() };
        let are_few = strays().count() as f64 <= STRAY_SHARE * self.files.len() as f64;
        if let Some(stray) = strays().find(|stray| !(stray.is_in_folder && are_few)) {
            return Err(error(stray));
        }
        self.left_out.extend(strays().map(error));
        let mut belongs = belongs.into_iter();
        self.files.retain(|_| belongs.next() == Some(true));
        Ok(())
    }

    /// All that the files show, [checked](Self::check) or not.
    pub fn evidence(&self) -> Result<Evidence, EnrollError> {
        let mut evidence = Evidence::default();
        self.files.iter().try_for_each(|source| evidence.merge(source.evidence.clone()))?;
        Ok(evidence)
    }
}

/// Which files show the `known` person, or else the one whom most of them show. Each that matches helps to match the rest.
fn belonging(files: &[Vec<ViewFeatures>], known: Option<Vec<ViewFeatures>>, limit: f64) -> Vec<bool> {
    let features: Vec<_> = files.par_iter().map(|views| Features::mean(views)).collect();
    let mut belongs = vec![false; files.len()];
    let mut known = known.unwrap_or_else(|| {
        let sample = || (0..files.len()).step_by(files.len().div_ceil(CANDIDATES));
        let matches = |&index: &usize| {
            sample()
                .filter(|&other| other != index && verdict::distance(&features[other], &features[index]) <= limit)
                .count()
        };
        let typical = sample().rev().max_by_key(matches).expect("there are files");
        belongs[typical] = true;
        files[typical].clone()
    });
    loop {
        let person = Features::mean(&known);
        let joins = |&index: &usize| !belongs[index] && verdict::distance(&features[index], &person) <= limit;
        let joining: Vec<_> = (0..files.len()).filter(joins).collect();
        if joining.is_empty() {
            return belongs;
        }
        for index in joining {
            belongs[index] = true;
            known.extend_from_slice(&files[index]);
        }
    }
}
