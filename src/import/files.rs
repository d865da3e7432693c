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

#[derive(Default)]
pub struct Disk {
    /// Those that have been asked for, which `--watch` watches.
    pub paths_read: RefCell<BTreeSet<PathBuf>>,
}

impl Files for Disk {
    fn note_read(&self, path: &Path) {
        self.paths_read.borrow_mut().insert(path.into());
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.note_read(path);
        Source::read_from(std::fs::File::open(path)?)
    }
}

/// The disk, but for one file whose text a fix has changed.
pub struct Edited {
    pub path: PathBuf,
    pub text: String,
}

impl Files for Edited {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if path == self.path { Ok(self.text.clone().into()) } else { Disk::default().read(path) }
    }
}
