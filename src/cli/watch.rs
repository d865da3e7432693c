//! `tsr check --watch`.

use super::{Script, Session};
use crate::error::Result;
use crate::limits::check_interrupt;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Looking at a few files this often costs nothing, and works where notifications do not, as on network drives.
const PAUSE: Duration = Duration::from_millis(150);

fn version(path: &Path) -> Option<(SystemTime, u64)> {
    path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok()
}

/// Ends only with an interrupt.
pub fn run(session: &Session) -> Result<()> {
    loop {
        let started = SystemTime::now();
        session.output.clear();
        for path in session.options.files() {
            match Script::read(&session.files, path) {
                Ok(script) => session.check(Some(&script))?,
                // Editors take a file away for a moment while they save it.
                Err(message) => session.output.note(&format!("tsr: {message}")),
            }
        }
        let files: Vec<_> = session.files.paths_read.take().into_iter().map(|path| (version(&path), path)).collect();
        let during_check = started..SystemTime::now();
        let mut is_stale = files.iter().any(|file| file.0.is_some_and(|(time, _)| during_check.contains(&time)));
        session.output.note(&format!("watching {}; Ctrl-C leaves", crate::error::count(files.len(), "file")));
        while !is_stale {
            std::thread::sleep(PAUSE);
            check_interrupt()?;
            is_stale = files.iter().any(|(seen, path)| version(path) != *seen);
        }
    }
}
