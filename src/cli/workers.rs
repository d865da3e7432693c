//! Checking files in other processes, as many at once as there are cores. Trees and values that contain themselves are
//! never freed, so a worker is replaced once it has grown. A file that fails or takes too long stops no other.

use super::output::{Piece, Screen};
use super::verdict::Verdict;
use crate::error::{Error, Result};
use crate::limits::is_interrupted;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// How long one file of a folder may take.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// How often a waiting parent looks for Ctrl-C, or for an edit.
const GLANCE: Duration = Duration::from_millis(10);
const MOST_BYTES_KEPT: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub file: PathBuf,
    /// If so, no values are shown, and its time is limited.
    pub is_in_folder: bool,
    /// Standard output, and standard error.
    pub screens: [Screen; 2],
}

/// All that a worker has to say of a file.
#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    pub pieces: Vec<Piece>,
    /// Without one, the file could not be checked, and the pieces say why.
    pub verdict: Option<Verdict>,
    pub has_failed: bool,
    pub paths_read: Vec<PathBuf>,
}

/// Why there is no answer.
pub enum Setback {
    TooSlow,
    Failed(String),
}

impl Setback {
    pub fn text(&self) -> String {
        match self {
            Self::TooSlow => format!("it takes more than {} seconds", PATIENCE.as_secs()),
            Self::Failed(why) => why.clone(),
        }
    }
}

impl<T: std::error::Error> From<T> for Setback {
    fn from(why: T) -> Self {
        Self::Failed(why.to_string())
    }
}

pub type Outcome = std::result::Result<Answer, Setback>;

/// The life of a worker, which has its parent's arguments. It reads jobs and writes answers, as lines of JSON.
pub fn serve<J: DeserializeOwned, A: Serialize>(answer: impl Fn(&J) -> Result<A>) -> Option<()> {
    let (sender, jobs) = mpsc::channel();
    // Its input ends with its parent, and then no job is worth finishing.
    std::thread::spawn(move || {
        let _ = io::stdin().lines().map_while(io::Result::ok).try_for_each(|line| sender.send(line));
        std::process::exit(0)
    });
    for line in jobs {
        let answer = answer(&serde_json::from_str(&line).ok()?).ok()?;
        let has_grown = crate::limits::bytes_in_use() > MOST_BYTES_KEPT;
        writeln!(io::stdout(), "{}", serde_json::to_string(&(answer, has_grown)).ok()?).ok()?;
    }
    Some(())
}

pub struct Worker {
    process: Child,
    answers: Receiver<String>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Worker {
    pub fn start() -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--worker").args(std::env::args_os().skip(1));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let stdout = BufReader::new(process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        let (sender, answers) = mpsc::channel();
        std::thread::Builder::new()
            .spawn(move || stdout.lines().map_while(io::Result::ok).try_for_each(|line| sender.send(line)))?;
        Ok(Self { process, answers })
    }

    /// Gives the worker back if it can take another job. `waits` is asked with the time so far.
    pub fn run<A: DeserializeOwned>(
        mut self,
        job: &impl Serialize,
        waits: impl Fn(Duration) -> bool,
    ) -> std::result::Result<(A, Option<Self>), Setback> {
        let line = serde_json::to_string(job)?;
        if let Some(stdin) = &mut self.process.stdin {
            writeln!(stdin, "{line}")?;
        }
        let started = Instant::now();
        while !is_interrupted() && waits(started.elapsed()) {
            match self.answers.recv_timeout(GLANCE) {
                Ok(line) => {
                    let (answer, has_grown): (_, bool) = serde_json::from_str(&line)?;
                    return Ok((answer, (!has_grown).then_some(self)));
                }
                Err(RecvTimeoutError::Disconnected) => return Err(Setback::Failed("tsr failed on it".into())),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        Err(Setback::TooSlow)
    }
}

/// The outcome of each job, in their order.
pub fn run_all(jobs: &[Job], most_at_once: usize) -> Result<Vec<Outcome>> {
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Relaxed)).filter(|at| *at < jobs.len() && !is_interrupted());
    let work = || {
        let mut idle = None;
        let mut run = |job: &Job| {
            let worker = idle.take().map_or_else(Worker::start, Ok);
            let (answer, worker) = worker?.run(job, |time| !job.is_in_folder || time < PATIENCE)?;
            idle = worker;
            Ok(answer)
        };
        Vec::from_iter(std::iter::from_fn(take).map(|at| (at, run(&jobs[at]))))
    };
    let mut outcomes: Vec<_> = std::thread::scope(|scope| {
        let others = Vec::from_iter((1..most_at_once.min(jobs.len())).map(|_| scope.spawn(work)));
        work().into_iter().chain(others.into_iter().flat_map(|thread| thread.join()).flatten()).collect()
    });
    outcomes.sort_by_key(|(at, _)| *at);
    if is_interrupted() { Err(Error::interrupted()) } else { Ok(outcomes.into_iter().map(|each| each.1).collect()) }
}
