//! Where the program's source comes from. Imports reach the disk only through here.

use crate::syntax::Source;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

pub trait Files {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// Takes note of a file that the program opens itself, such as its settings.
    fn note_read(&self, _: &Path) {}

    fn is_file(&self, path: &Path) -> bool {
        path.is_file()
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    /// The same for all paths to one file.
    fn canonical(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize().ok()
    }
}

/// Texts that take the place of files, as an editor's do and a fix's that is being tried.
pub type Unsaved = Vec<(PathBuf, std::sync::Arc<str>)>;

#[derive(Default)]
pub struct Disk {
    pub unsaved: Unsaved,
    /// Those that have been asked for, which `--watch` watches.
    pub paths_read: RefCell<BTreeSet<PathBuf>>,
}

impl Disk {
    pub fn with(unsaved: Unsaved) -> Self {
        Self { unsaved, ..Self::default() }
    }

    fn unsaved_text(&self, path: &Path) -> Option<&str> {
        let is_alias = |own: &Path| {
            own.file_name() == path.file_name()
                && self.canonical(own).is_some_and(|own| Some(own) == self.canonical(path))
        };
        self.unsaved.iter().rfind(|(own, _)| own == path || is_alias(own)).map(|(_, text)| &**text)
    }
}

impl Files for Disk {
    fn is_file(&self, path: &Path) -> bool {
        path.is_file() || self.unsaved_text(path).is_some()
    }

    fn note_read(&self, path: &Path) {
        self.paths_read.borrow_mut().insert(path.into());
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.note_read(path);
        match self.unsaved_text(path) {
            Some(text) => Ok(text.into()),
            None => Source::read_from(std::fs::File::open(path)?),
        }
    }
}
