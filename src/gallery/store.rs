//! A folder with one file a person.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::file::{self, Sections};
use super::{GalleryError, Model, Person, name};
use crate::face::Face;

const SUFFIX: &str = ".face";
/// Writers take turns through this file. Readers need not, since a person's file is only ever swapped whole.
const LOCK: &str = ".lock";
/// The file being written. One that a killed writer left is replaced by the next.
const DRAFT: &str = ".draft";

/// A folder of enrolled people. Its files are readable by their owner alone.
#[derive(Clone, Debug)]
pub struct Gallery {
    folder: PathBuf,
}

impl Gallery {
    /// Opens a folder that exists.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, GalleryError> {
        let folder = folder.as_ref();
        fs::read_dir(folder).map_err(GalleryError::io("open the gallery", folder))?;
        Ok(Self { folder: folder.into() })
    }

    /// Opens a folder, first making it if need be.
    pub fn create(folder: impl AsRef<Path>) -> Result<Self, GalleryError> {
        let folder = folder.as_ref();
        make_private_folder(folder).map_err(GalleryError::io("make the gallery", folder))?;
        Self::open(folder)
    }

    /// Refuses a name that no gallery can hold.
    pub fn check_name(name: &str) -> Result<(), GalleryError> {
        name::checked_file_stem(name).map(drop)
    }

    /// Everyone, in the order of their names' code points. No file is opened.
    pub fn entries(&self) -> Result<Vec<Entry>, GalleryError> {
        let (mut entries, failed) = (Vec::new(), GalleryError::io("list", &self.folder));
        for item in fs::read_dir(&self.folder).map_err(failed)? {
            let item = item.map_err(failed)?;
            if let Some(stem) = item.file_name().to_string_lossy().strip_suffix(SUFFIX)
                && !stem.is_empty()
                && !stem.starts_with('.')
            {
                entries.push(Entry { name: name::from_file_stem(stem), path: item.path() });
            }
        }
        entries.sort();
        Ok(entries)
    }

    /// The person of this name.
    pub fn entry(&self, name: &str) -> Result<Entry, GalleryError> {
        self.find(name)?.ok_or_else(|| GalleryError::NotEnrolled { folder: self.folder.clone(), name: name.into() })
    }

    /// The person of this name, if there is one. Accents may be composed or combining; the exact spelling comes first.
    pub fn find(&self, name: &str) -> Result<Option<Entry>, GalleryError> {
        let (composed, mut namesakes) = (name::composed(name), self.entries()?);
        namesakes.retain(|entry| name::composed(&entry.name) == composed);
        match (namesakes.iter().find(|entry| entry.name == name), &namesakes[..]) {
            (Some(entry), _) | (None, [entry]) => Ok(Some(entry.clone())),
            // The file system may ignore case.
            (None, []) => {
                let path = self.path_of(name)?;
                Ok(path.symlink_metadata().is_ok().then_some(Entry { name: composed, path }))
            }
            (None, _) => Err(GalleryError::Ambiguous(name.into())),
        }
    }

    /// Enrols a new name. One that is taken is an error.
    pub fn insert(&self, name: &str, person: &Person) -> Result<(), GalleryError> {
        let create = |earlier: Option<&Entry>| match earlier {
            None => Ok(person.clone()),
            Some(_) => Err(GalleryError::AlreadyEnrolled(name.into())),
        };
        self.update(name, create).map(drop)
    }

    /// Stores what `change` makes of the name's present entry, with no other writer in between.
    pub fn update<E: From<GalleryError>>(
        &self,
        name: &str,
        change: impl FnOnce(Option<&Entry>) -> Result<Person, E>,
    ) -> Result<Person, E> {
        let _turn = self.lock()?;
        let earlier = self.find(name)?;
        let person = change(earlier.as_ref())?;
        let path = earlier.map_or_else(|| self.path_of(name), |earlier| Ok(earlier.path))?;
        let draft = self.folder.join(DRAFT);
        let written =
            file::encode(&person).map_err(io::Error::other).and_then(|bytes| self.swap(&draft, &path, &bytes));
        written.inspect_err(|_| _ = fs::remove_file(&draft)).map_err(GalleryError::io("write", &path))?;
        // The person is stored, so this is no failure to enrol.
        _ = self.prune_cache();
        Ok(person)
    }

    /// Deletes a person's file, even a damaged one, and what is cached of them.
    pub fn remove(&self, name: &str) -> Result<(), GalleryError> {
        let Entry { path, .. } = self.entry(name)?;
        let _turn = self.lock()?;
        // It may hold this person's face.
        _ = fs::remove_file(self.folder.join(DRAFT));
        fs::remove_file(&path).map_err(GalleryError::io("delete", &path))?;
        self.prune_cache()
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    fn path_of(&self, name: &str) -> Result<PathBuf, GalleryError> {
        Ok(self.folder.join(name::checked_file_stem(name)? + SUFFIX))
    }

    fn lock(&self) -> Result<File, GalleryError> {
        let file = private().create(true).open(self.folder.join(LOCK));
        file.and_then(|file| file.lock().map(|()| file)).map_err(GalleryError::io("write in", &self.folder))
    }

    /// The content reaches the disk before the name does, so a power cut leaves the old file or the new.
    fn swap(&self, draft: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
        _ = fs::remove_file(draft);
        let mut file = private().create_new(true).open(draft)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        drop(file);
        fs::rename(draft, path)?;
        // Not every system can sync a folder.
        _ = File::open(&self.folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

pub(super) fn make_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// A person's name and file. Each method reads the file and checks it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    name: String,
    path: PathBuf,
}

impl Entry {
    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The name, escaped so that it is safe as the start of a file name.
    pub fn file_stem(&self) -> String {
        name::file_stem(&self.name)
    }

    /// The whole person.
    pub fn person(&self) -> Result<Person, GalleryError> {
        file::read(&self.path, |sections| sections.person())
    }

    /// The face alone, which is quicker: no picture is decoded.
    pub fn face(&self) -> Result<Face, GalleryError> {
        file::read(&self.path, |sections| sections.face())
    }

    /// The same with its landmarks.
    pub fn model(&self) -> Result<Model, GalleryError> {
        file::read(&self.path, |sections| sections.model())
    }

    /// The file's checksum, which changes when the person does.
    pub fn checksum(&self) -> Result<u32, GalleryError> {
        file::read(&self.path, |sections: &Sections| Ok(sections.checksum))
    }
}
