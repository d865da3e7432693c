//! `tsr check --watch`.

use super::Session;
use super::batch::Batch;
use crate::error::Result;
use crate::limits::check_interrupt;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Looking at a few files this often costs nothing, and works where notifications do not, as on network drives.
const PAUSE: Duration = Duration::from_millis(150);
/// Folders are searched for new files after so many pauses.
const PAUSES_PER_SEARCH: usize = 10;

fn version(path: &Path) -> Option<(SystemTime, u64)> {
    path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok()
}

/// Ends only with an interrupt.
pub fn run(session: &Session) -> Result<()> {
    let search = || Batch::of(session.options.files(), session.options.python.as_deref());
    loop {
        let started = SystemTime::now();
        session.output.clear();
        let batch = search().inspect_err(|message| session.output.note(&format!("tsr: {message}"))).unwrap_or_default();
        let mut paths = BTreeSet::from_iter(session.check_batch(&batch)?);
        paths.extend(batch.files.iter().map(|(file, _)| file.clone()));
        let files: Vec<_> = paths.into_iter().map(|path| (version(&path), path)).collect();
        let during_check = started..SystemTime::now();
        let mut is_stale = files.iter().any(|file| file.0.is_some_and(|(time, _)| during_check.contains(&time)));
        session.output.note(&format!("watching {}; Ctrl-C leaves", crate::error::count(files.len(), "file")));
        let mut pauses = 0;
        while !is_stale {
            std::thread::sleep(PAUSE);
            check_interrupt()?;
            pauses += 1;
            let has_other_files = pauses % PAUSES_PER_SEARCH == 0 && search().is_ok_and(|now| now.files != batch.files);
            is_stale = has_other_files || files.iter().any(|(seen, path)| version(path) != *seen);
        }
    }
}
