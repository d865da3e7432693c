//! Where the program's source comes from. That of installed packages is read by `environment.rs`.

use crate::syntax::Source;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

/// The same for all names of a file, whether or not it has been saved.
pub fn identity_of(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or(path.into());
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or(path)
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
        let is_alias = |own: &Path| own.file_name() == path.file_name() && identity_of(own) == identity_of(path);
        self.unsaved.iter().rfind(|(own, _)| own == path || is_alias(own)).map(|(_, text)| &**text)
    }

    pub fn is_file(&self, path: &Path) -> bool {
        path.is_file() || self.unsaved_text(path).is_some()
    }

    /// Takes note of a file that the program opens itself, such as its settings.
    pub fn note_read(&self, path: &Path) {
        self.paths_read.borrow_mut().insert(path.into());
    }

    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.note_read(path);
        match self.unsaved_text(path) {
            Some(text) => Ok(text.into()),
            None => Source::read_from(std::fs::File::open(path)?),
        }
    }
}
