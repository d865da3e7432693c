//! `tsr check` on several files, or on folders.

use super::options::Options;
use super::output::{Level, Output};
use super::project::Project;
use super::verdict::Verdict;
use super::workers::{self, Answer, Job, Setback};
use super::{Script, Session};
use crate::error::{Result, count, error};
use crate::eval::{Event, Registry, Sink};
use crate::formats::extension;
use crate::import::{Disk, identity_of};
use rustc_hash::FxHashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The files that some paths stand for.
#[derive(Default)]
pub struct Batch {
    /// With whether each was found in a folder.
    pub files: Vec<(PathBuf, bool)>,
    has_folder: bool,
}

impl Batch {
    pub fn of(paths: &[PathBuf], python: Option<&Path>) -> std::result::Result<Self, String> {
        let mut batch = Self::default();
        for path in paths {
            if !path.is_dir() {
                batch.files.push((path.clone(), false));
                continue;
            }
            batch.has_folder = true;
            for file in Project::around(path, python)?.files_in(path)? {
                if matches!(extension(&file).as_str(), "py" | "tsr" | "ipynb") {
                    batch.files.push((file, true));
                }
            }
        }
        let mut seen = FxHashSet::default();
        batch.files.retain(|(file, _)| seen.insert(identity_of(file)));
        Ok(batch)
    }
}

impl Session {
    /// Gives the files that were read.
    pub(super) fn check_batch(&self, batch: &Batch) -> Result<Vec<PathBuf>> {
        let job = |(file, is_in_folder): &(PathBuf, bool)| Job {
            file: file.clone(),
            is_in_folder: *is_in_folder,
            screens: self.output.screens,
        };
        let jobs = Vec::from_iter(batch.files.iter().map(job));
        self.output.forget_findings();
        let outcomes = workers::run_all(&jobs, self.cores())?;
        let findings =
            outcomes.iter().flatten().flat_map(|answer| &answer.pieces).filter_map(|piece| piece.finding.as_ref());
        let errors: FxHashSet<_> =
            findings.filter(|(_, level)| *level == Level::Error).map(|(place, _)| place.clone()).collect();
        let verdicts = outcomes.iter().flatten().filter_map(|answer| answer.verdict.as_ref());
        let called: FxHashSet<_> = verdicts.flat_map(|verdict| verdict.models_called.clone()).collect();
        let (mut functions, mut paths_read) = (Vec::new(), Vec::new());
        let (mut total, before, mut checked) = (Verdict::default(), self.output.counts(), 0);
        for (job, outcome) in jobs.iter().zip(outcomes) {
            let answer = outcome.or_else(|why| self.give_up_on(&job.file, why))?;
            for piece in answer.pieces {
                // What several files reach is shown once, and as an error if any of them makes it one.
                if piece.finding.as_ref().is_none_or(|(place, level)| *level == Level::Error || !errors.contains(place))
                {
                    self.output.replay_if_new(piece);
                }
            }
            self.output.has_failed.update(|has_failed| has_failed || answer.has_failed);
            paths_read.extend(answer.paths_read);
            let Some(verdict) = answer.verdict else { continue };
            checked += 1;
            total.add(&verdict, &called);
            if !batch.has_folder {
                self.output.conclude(&verdict.text());
            }
            functions.extend(verdict.functions);
        }
        self.report_coverage(&Vec::from_iter(jobs.iter().map(|job| job.file.clone())), functions, &total);
        if batch.has_folder {
            total.name = match checked == jobs.len() {
                true => count(checked, "file"),
                false => format!("{checked} of {}", count(jobs.len(), "file")),
            };
            (total.errors, total.warnings) = (self.output.counts().0 - before.0, self.output.counts().1 - before.1);
            self.output.conclude(&total.text());
        }
        Ok(paths_read)
    }

    fn give_up_on(&self, file: &Path, setback: Setback) -> Result<Answer> {
        let (why, has_failed) = (setback.text(), matches!(setback, Setback::Failed(_)));
        let warning = error!(Code::CheckSkipped, "{} was not checked: {why}", file.display());
        self.output.emit(Event::Warning(&super::info::at_argument(warning, file)))?;
        Ok(Answer { has_failed, ..Answer::default() })
    }
}

/// What a worker does with a file.
pub fn answer(job: &Job, options: &Rc<Options>, registry: &Rc<Registry>) -> Result<Answer> {
    let (output, files) = (Rc::new(Output::keeping(options, job.screens, !job.is_in_folder)), Rc::<Disk>::default());
    let begun = Project::around(&job.file.with_file_name(""), options.python.as_deref()).and_then(|project| {
        files.paths_read.borrow_mut().extend(project.settings_file());
        let (options, registry) = (options.clone(), registry.clone());
        Ok((
            Session { options, registry, files: files.clone(), project, output: output.clone() },
            Script::read(&files, &job.file)?,
        ))
    });
    let verdict = match begun {
        Ok((session, script)) => Some(session.check(Some(&script))?),
        Err(message) => {
            output.note(&format!("tsr: {message}"));
            None
        }
    };
    let has_failed = output.has_failed.get() || verdict.is_none();
    Ok(Answer {
        pieces: output.take_pieces(),
        verdict,
        has_failed,
        paths_read: files.paths_read.take().into_iter().collect(),
    })
}
