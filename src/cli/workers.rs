//! Checking each file in a process of its own, as many at once as there are cores. So memory stays flat, and a file
//! that fails or takes too long stops no other.

use super::output::{Piece, Screen};
use super::verdict::Verdict;
use crate::error::{Error, Result};
use crate::limits::is_interrupted;
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// A worker has its parent's arguments, and its job in this variable.
const JOB: &str = "TSR_WORKER_JOB";
/// How long one file of a folder may take.
const PATIENCE: Duration = Duration::from_secs(30);
/// How often a waiting parent looks for Ctrl-C.
const GLANCE: Duration = Duration::from_millis(50);

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub file: PathBuf,
    /// If so, no values are shown, and its time is limited.
    pub is_in_folder: bool,
    /// Standard output, and standard error.
    pub screens: [Screen; 2],
}

/// All that a worker has to say.
#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    pub pieces: Vec<Piece>,
    /// Without one, the file could not be checked, and the pieces say why.
    pub verdict: Option<Verdict>,
    pub has_failed: bool,
    pub paths_read: Vec<PathBuf>,
}

impl Job {
    /// That of this process, if it is a worker.
    pub fn own() -> Option<Self> {
        serde_json::from_str(&std::env::var(JOB).ok()?).ok()
    }

    /// The error says why there is no answer.
    fn run(&self) -> std::result::Result<Answer, String> {
        let start = || {
            let mut command = Command::new(std::env::current_exe()?);
            command.args(std::env::args_os().skip(1)).env(JOB, serde_json::to_string(self)?);
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
        };
        let mut worker = start().map_err(|why| format!("tsr could not start a worker: {why}"))?;
        let (stdout, (done, waiting), started) = (worker.stdout.take(), mpsc::channel(), Instant::now());
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = stdout.map(|mut stdout| stdout.read_to_end(&mut bytes));
            done.send(bytes)
        });
        let bytes = loop {
            match waiting.recv_timeout(GLANCE) {
                Ok(bytes) => break Some(bytes),
                Err(_) if is_interrupted() || (self.is_in_folder && started.elapsed() > PATIENCE) => break None,
                Err(_) => {}
            }
        };
        if bytes.is_none() {
            let _ = worker.kill();
        }
        let status = worker.wait().map_err(|why| why.to_string())?;
        let bytes = bytes.ok_or(format!("it takes more than {} seconds", PATIENCE.as_secs()))?;
        serde_json::from_slice(&bytes).map_err(|_| format!("tsr failed on it ({status})"))
    }
}

/// The outcome of each job, in their order.
pub fn run_all(jobs: &[Job], most_at_once: usize) -> Result<Vec<std::result::Result<Answer, String>>> {
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Relaxed)).filter(|at| *at < jobs.len() && !is_interrupted());
    let work = || Vec::from_iter(std::iter::from_fn(take).map(|at| (at, jobs[at].run())));
    let mut outcomes: Vec<_> = std::thread::scope(|scope| {
        let others = Vec::from_iter((1..most_at_once.min(jobs.len())).map(|_| scope.spawn(work)));
        work().into_iter().chain(others.into_iter().flat_map(|thread| thread.join()).flatten()).collect()
    });
    outcomes.sort_by_key(|(at, _)| *at);
    if is_interrupted() { Err(Error::interrupted()) } else { Ok(outcomes.into_iter().map(|each| each.1).collect()) }
}
