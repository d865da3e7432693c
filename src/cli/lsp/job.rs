//! What a worker does for the server.

use super::survey::{Finding, Mark, Position, Range, Survey, Surveyor};
use crate::cli::options::Options;
use crate::cli::output::Output;
use crate::cli::project::Project;
use crate::cli::repl::{Oracle, completions};
use crate::cli::{Script, Session};
use crate::error::Result;
use crate::eval::{Interp, Launch, Mode, Registry};
use crate::explain::call_that_works;
use crate::formats::extension;
use crate::import::{Disk, Unsaved, identity_of};
use crate::syntax::tokens::words;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// So many of the scripts that import a file are checked for its sake, and so many are looked through.
const MOST_IMPORTERS: usize = 8;
const MOST_SEARCHED: usize = 5000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Task {
    Survey,
    FindImporters,
    /// For the model of this name.
    ProposeCall(String),
    Complete(Position),
    FindSignature(Position),
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub file: PathBuf,
    pub task: Task,
    /// The folder that the editor has opened.
    pub workspace: PathBuf,
    pub unsaved: Unsaved,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Survey(Survey),
    Importers(Vec<PathBuf>),
    Call(Option<String>),
    /// The result of a request.
    Reply(Json),
}

impl Job {
    /// For one that cannot be done.
    pub fn failed(&self, why: &str) -> Answer {
        let start = Position { line: 0, character: 0 };
        let mark = Mark {
            file: self.file.clone(),
            range: Range { start, end: start },
            text: format!("this file was not checked: {why}"),
        };
        let finding =
            Finding { mark, code: "check::skipped".into(), severity: 4, related: Vec::new(), fixes: Vec::new() };
        match self.task {
            Task::Survey => Answer::Survey(Survey {
                findings: vec![finding],
                files_read: [self.file.clone()].into(),
                ..Survey::default()
            }),
            Task::FindImporters => Answer::Importers(Vec::new()),
            Task::ProposeCall(_) => Answer::Call(None),
            Task::Complete(_) | Task::FindSignature(_) => Answer::Reply(Json::Null),
        }
    }

    pub fn answer(&self, options: &Rc<Options>, registry: &Rc<Registry>) -> Result<Answer> {
        // Programs open files from there. If it has gone, they find none.
        let _ = std::env::set_current_dir(&self.workspace);
        let files = Rc::new(Disk::with(self.unsaved.clone()));
        let project = Project::around(&self.file.with_file_name(""), options.python.as_deref());
        let (project, script) = match project.and_then(|project| Ok((project, Script::read(&files, &self.file)?))) {
            Ok(both) => both,
            Err(why) => return Ok(self.failed(&why)),
        };
        let output = Rc::new(Output::keeping(options, Output::new(options).screens, false));
        let session = Session { options: options.clone(), registry: registry.clone(), files, project, output };
        Ok(match &self.task {
            Task::Survey => Answer::Survey(session.survey(&script)?),
            Task::FindImporters => Answer::Importers(session.importers_of(&self.file, &self.workspace)),
            Task::ProposeCall(model) => Answer::Call(call_that_works(&*session.loaded(&script)?, model)),
            Task::Complete(position) | Task::FindSignature(position) => {
                let text = String::from_utf8_lossy(&script.bytes);
                let (before, line) = split_at(&text, *position);
                let (interp, oracle) = (session.loaded(&Script::new(&script.name, before))?, Oracle::patient());
                Answer::Reply(match self.task {
                    Task::Complete(_) => completion_list(&interp, &oracle, line, *position),
                    _ => oracle
                        .open_signature(&interp, line)
                        .map(|label| json!({"signatures": [{"label": label}]}))
                        .into(),
                })
            }
        })
    }
}

/// The lines before a position, and its own line up to it.
fn split_at(text: &str, position: Position) -> (&str, &str) {
    let (before, rest) = text.split_at(text.split_inclusive('\n').take(position.line).map(str::len).sum());
    let (line, mut units) = (rest.lines().next().unwrap_or_default(), 0);
    let is_past = |next: char| {
        units += next.len_utf16();
        units > position.character
    };
    (before, &line[..line.find(is_past).unwrap_or(line.len())])
}

fn completion_list(interp: &Interp, oracle: &Oracle, line: &str, end: Position) -> Json {
    let (replaced, found) = completions(interp, oracle, line);
    let start = Position { character: line[..line.len() - replaced].encode_utf16().count(), ..end };
    let names = found.iter().map(|pair| &pair.replacement).filter(|name| !name.trim().is_empty());
    let item = |name| json!({"label": name, "textEdit": {"range": Range { start, end }, "newText": name}});
    // The library's names come only once a word has begun.
    json!({"isIncomplete": true, "items": names.map(item).collect::<Json>()})
}

/// The name by which other files import it, and that of its package.
fn module_name(file: &Path) -> (String, String) {
    let named = if file.file_stem().is_some_and(|stem| stem == "__init__") { file.parent() } else { Some(file) };
    let stem = |path: Option<&Path>| path.and_then(Path::file_stem).unwrap_or_default().to_string_lossy().into();
    (stem(named), stem(named.and_then(Path::parent)))
}

/// The names in a file's imports. One after `from a.b import` is a module only if it lies in `b`, which comes with it.
fn imports_in(text: &str) -> Vec<(String, Option<String>)> {
    let mut found = Vec::new();
    for (at, keyword) in text.match_indices("import ") {
        let (before, after) = (text[..at].rsplit('\n').next().unwrap_or_default().trim(), &text[at + keyword.len()..]);
        let Some(from) = before.strip_prefix("from ").or(before.is_empty().then_some("")) else { continue };
        let names = after.split(if after.starts_with('(') { ')' } else { '\n' }).next().unwrap_or_default();
        found.extend(words(from).map(|name| (name.into(), None)));
        found.extend(words(names).map(|name| (name.into(), words(from).last().map(String::from))));
    }
    found
}

impl Session {
    fn lenient_launch(&self) -> Launch {
        Launch { is_lenient: true, ..self.launch(Mode::Check) }
    }

    /// With the script's variables, and without a word of its findings.
    fn loaded(&self, script: &Script) -> Result<Rc<Interp>> {
        let (registry, sink) = (self.registry.clone(), Rc::<Surveyor>::default());
        let interp = Rc::new(Interp::new(Mode::Check, registry, self.files.clone(), &self.lenient_launch(), sink));
        script.run(&interp, 1, false).map(|()| interp)
    }

    fn survey(&self, script: &Script) -> Result<Survey> {
        let with_gpu = |own: &Self| {
            let surveyor = Rc::<Surveyor>::default();
            own.follow_with_gpu(Some(script), own.lenient_launch(), surveyor.clone()).map(|()| surveyor.take_findings())
        };
        let (mut survey, with_gpu) = self.also_with_gpu(Some(script), || self.survey_once(script), with_gpu)?;
        survey.findings.extend(with_gpu);
        Ok(survey)
    }

    /// Also says whether the program has asked if there is a GPU.
    fn survey_once(&self, script: &Script) -> Result<(Survey, bool)> {
        let (launch, surveyor) = (Launch { shows_sights: true, ..self.lenient_launch() }, Rc::<Surveyor>::default());
        let interp = Rc::new(self.interp_with(Mode::Check, &launch, surveyor.clone()));
        script.run(&interp, 1, false)?;
        let uncalled = interp
            .uncalled_models()
            .into_iter()
            .map(|(name, forward)| (name.to_string(), forward.line() - 1))
            .collect();
        interp.check_uncalled()?;
        let files_read = self.files.paths_read.take().iter().map(|path| identity_of(path)).collect();
        let survey = Survey { findings: surveyor.take_findings(), seen: surveyor.take_seen(), uncalled, files_read };
        Ok((survey, interp.machine.has_asked_for_gpu.get()))
    }

    /// The files that name it in an import, and then those that name one of them.
    fn importers_of(&self, file: &Path, workspace: &Path) -> Vec<PathBuf> {
        let folder = if file.starts_with(workspace) { workspace.into() } else { file.with_file_name("") };
        let mut all = self.project.files_in(&folder).unwrap_or_default();
        all.retain(|path| matches!(extension(path).as_str(), "py" | "tsr"));
        let imports_of = |path: &PathBuf| {
            (identity_of(path), imports_in(&String::from_utf8_lossy(&self.files.read(path).unwrap_or_default())))
        };
        let all = Vec::from_iter(all.iter().take(MOST_SEARCHED).map(imports_of));
        let (mut found, mut done) = (vec![file.to_path_buf()], 0);
        while done < found.len() && found.len() <= MOST_IMPORTERS {
            let (name, package) = module_name(&found[done]);
            let is_its = |(module, owner): &(String, Option<String>)| {
                *module == name && owner.as_ref().is_none_or(|owner| *owner == package)
            };
            let new = all.iter().filter(|(path, imports)| imports.iter().any(is_its) && !found.contains(path));
            found.extend(Vec::from_iter(new.map(|(path, _)| path.clone())));
            done += 1;
        }
        found.into_iter().skip(1).take(MOST_IMPORTERS).collect()
    }
}
