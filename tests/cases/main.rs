//! Runs the cases in the folders beside this file. `README.md` describes their format.

/// Returns an error with this message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+).into());
        }
    };
}

mod case;
mod compare;
mod diagnostics;
mod json;
mod launch;
mod notation;
mod parse;
mod run;
mod scanner;
mod sizes;
mod values;

use case::Case;
use libtest_mimic::{Arguments, FormatSetting, Trial};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

fn main() -> ExitCode {
    let mut arguments = Arguments::from_args();
    // Thousands of lines of `ok` would bury the other tests' output.
    if arguments.filter.is_none() && arguments.format.is_none() && !arguments.quiet {
        arguments.format = Some(FormatSetting::Terse);
    }
    match trials() {
        Ok(trials) => libtest_mimic::run(&arguments, trials).exit_code(),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn trials() -> Result<Vec<Trial>> {
    let root = Path::new(PROJECT).join("tests/cases");
    let mut trials = Vec::new();
    for path in case_files(&root)? {
        let file = path.strip_prefix(PROJECT)?.display().to_string();
        let topic = path.strip_prefix(&root)?.with_extension("").display().to_string();
        let text = std::fs::read_to_string(&path).map_err(|error| format!("{file}: {error}"))?;
        let parsed = parse::file(&text).map_err(|error| format!("{file}:{error}"))?;
        for case in parsed.cases {
            let checked = case.under_check().filter(|_| parsed.also_under_check);
            trials.push(trial(&file, &topic, case));
            trials.extend(checked.map(|case| trial(&file, &topic, case)));
        }
    }
    ensure!(!trials.is_empty(), "there are no cases in {}", root.display());
    Ok(trials)
}

fn trial(file: &str, topic: &str, case: Case) -> Trial {
    let file = file.to_owned();
    Trial::test(format!("{topic}/{}", case.name), move || {
        run::case(&case).map_err(|error| format!("{file}:{error}").into())
    })
}

/// Every file in a subject's folder. A stray one is an error, so that no case goes unread.
fn case_files(root: &Path) -> Result<Vec<PathBuf>> {
    let is_text = |path: &Path| path.extension().is_some_and(|extension| extension == "txt");
    let mut files = Vec::new();
    for subject in entries(root)? {
        ensure!(!is_text(&subject), "{} belongs in a subject's folder", subject.display());
        if subject.is_dir() {
            files.extend(entries(&subject)?);
        }
    }
    for file in &files {
        ensure!(is_text(file), "{} is not a .txt file of cases", file.display());
    }
    Ok(files)
}

/// In order, without the hidden files that editors leave.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        if !entry.file_name().to_string_lossy().starts_with('.') {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}
