//! When a program may touch files, and which ones it only would have written.

use super::{Interp, Mode};
use crate::error::{Error, Result};
use crate::formats::{Depth, Output};
use crate::import::identity_of;
use crate::journal::{Merge, State};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The files whose saving was only rehearsed. `None` stands for one whose name is not known.
#[derive(Clone, Default)]
pub struct Unwritten(BTreeSet<Option<PathBuf>>);

impl State for Unwritten {
    fn merged(&self, other: &Self, _: &Merge) -> Self {
        Self(&self.0 | &other.0)
    }
}

impl Interp {
    /// Where a save goes. In `check`, and on a path that may be taken back, nothing is written.
    pub fn output<'a>(&self, path: &'a Path) -> Output<'a> {
        let is_rehearsal = self.mode == Mode::Check || self.muted.get();
        let files = &mut self.unwritten.write().0;
        let _ =
            if is_rehearsal { files.insert(Some(identity_of(path))) } else { files.remove(&Some(identity_of(path))) };
        Output { path, is_rehearsal }
    }

    pub fn note_save_to_unknown_path(&self) {
        self.unwritten.write().0.insert(None);
    }

    /// What a folder holds is unknowable once the program would have written into it.
    pub fn require_settled_folder(&self, path: &Path) -> Result<()> {
        let folder = identity_of(path);
        let is_inside = |file: &Option<PathBuf>| file.as_ref().is_none_or(|file| file.parent() == Some(&folder));
        if self.unwritten.read().0.iter().any(is_inside) { Err(Error::unknowable()) } else { Ok(()) }
    }

    /// How much of a file to read. One that the program would have written is unknowable.
    pub fn depth_for(&self, path: &Path) -> Result<Depth> {
        self.refuse_in_hint()?;
        let files = &self.unwritten.read().0;
        if !files.is_empty() && (files.contains(&Some(identity_of(path))) || (files.contains(&None) && !path.exists()))
        {
            return Err(Error::unknowable());
        }
        Ok(match self.mode {
            Mode::Check => Depth::Header,
            Mode::Run if self.muted.get() || !crate::tensor::keeps_data(usize::MAX) => Depth::Glance,
            Mode::Run => Depth::Data,
        })
    }
}
