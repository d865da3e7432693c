//! What a case is made of.

use crate::{PROJECT, Result};
use serde_json::Value as Json;
use std::path::Path;

/// The name under which a case's program is saved.
pub const SCRIPT: &str = "main.tsr";

/// A size for each free dim.
pub type Dims = std::collections::BTreeMap<String, i128>;

pub struct Case {
    pub name: String,
    pub steps: Vec<Step>,
    pub only_when_run: bool,
}

/// One run of tsr. The steps of a case share a folder.
#[derive(Clone, Default)]
pub struct Step {
    /// Where it starts in its file.
    pub line: usize,
    /// Whether its program is the one before, with the first fix applied.
    pub after_fix: bool,
    pub files: Vec<(String, Content)>,
    pub command: Option<CommandLine>,
    pub samples: Vec<Dims>,
    pub tolerance: Option<f64>,
    pub seconds: Option<u64>,
    pub expect: Expect,
}

#[derive(Clone)]
pub struct CommandLine {
    pub args: Vec<String>,
    /// The file on standard input.
    pub input: Option<String>,
}

#[derive(Clone, PartialEq)]
pub enum Content {
    /// Pieces of text, each with how often it repeats.
    Text(Vec<(String, usize)>),
    /// A file in `tests/data`.
    Data(String),
}

/// Whatever is `None` or an empty `Vec` is free.
#[derive(Clone, Default, PartialEq)]
pub struct Expect {
    pub exit: Option<Vec<i32>>,
    pub errors: Option<Vec<Diagnostic>>,
    pub warnings: Option<Vec<Diagnostic>>,
    /// In the form of `--json`, with only the keys that matter.
    pub values: Option<Vec<Json>>,
    /// What a run shows, which `tsr check` must not contradict.
    pub values_when_run: Vec<Json>,
    pub prints: Option<Content>,
    pub works_at: Vec<Dims>,
    pub fails_at: Vec<Dims>,
    pub max_requirements: Option<usize>,
    pub events: Vec<Json>,
    pub tensors: Option<Vec<Json>>,
    pub stdout_has: Vec<String>,
    pub stderr_has: Vec<String>,
    pub output_lacks: Vec<String>,
    pub max_stderr_lines: Option<usize>,
    pub file_exists: Vec<(String, bool)>,
    pub file_holds: Vec<(String, Content)>,
    pub max_mb: Option<u64>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Diagnostic {
    pub code: String,
    pub line: Option<usize>,
    pub primary_within: Option<String>,
    pub labels_on: Vec<String>,
    /// Some line of each group has a label.
    pub label_lines: Vec<Vec<usize>>,
    pub mentions: Vec<String>,
}

impl Content {
    pub fn bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::Text(pieces) => Ok(pieces.iter().map(|(text, times)| text.repeat(*times)).collect::<String>().into()),
            Self::Data(name) => std::fs::read(Path::new(PROJECT).join("tests/data").join(name))
                .map_err(|error| format!("tests/data/{name}: {error}").into()),
        }
    }
}

impl Step {
    pub fn command_line(&self) -> CommandLine {
        let usual = || CommandLine { args: vec!["run".into(), "--json".into(), SCRIPT.into()], input: None };
        self.command.clone().unwrap_or_else(usual)
    }
}

impl Case {
    /// A program that runs passes `tsr check` with the same types, and `check` finds the shape error that stops a run.
    pub fn under_check(&self) -> Option<Case> {
        let run = self.steps.first()?;
        let mut command = run.command_line();
        if self.only_when_run || command.args.get(..2)? != ["run", "--json"] {
            return None;
        }
        command.args[0] = "check".into();
        let expect = match run.expect.errors.iter().flatten().next() {
            None if run.expect.exit.as_ref().is_none_or(|allowed| *allowed == [0]) => Expect {
                errors: Some(Vec::new()),
                prints: Some(Content::Text(Vec::new())),
                values_when_run: run.expect.values.clone().unwrap_or_default(),
                ..Expect::default()
            },
            Some(error) if error.code.split('|').all(|code| code.starts_with("shape")) => {
                Expect { exit: Some(vec![1]), stdout_has: vec!["shape::".into()], ..Expect::default() }
            }
            _ => return None,
        };
        let step = Step { command: Some(command), expect, ..run.clone() };
        Some(Case { name: format!("{} (under check)", self.name), steps: vec![step], only_when_run: false })
    }
}
