//! Takes a case through its steps, in a folder of its own.

use crate::case::{Case, SCRIPT, Step};
use crate::launch::{self, Outcome};
use crate::{Result, compare, diagnostics};
use std::path::Path;

/// An error starts with the line number of the step that failed.
pub fn case(case: &Case) -> Result {
    let folder = tempfile::tempdir()?;
    let mut previous = None;
    for step in &case.steps {
        let outcome = run_step(step, previous.as_ref(), folder.path()).map_err(|error| {
            format!("{}: {}: `tsr {}`: {error}", step.line, case.name, step.command_line().args.join(" "))
        })?;
        previous = Some(outcome);
    }
    Ok(())
}

fn run_step(step: &Step, previous: Option<&Outcome>, folder: &Path) -> Result<Outcome> {
    let fixed = match previous {
        Some(outcome) if step.after_fix => Some(diagnostics::apply_first_fix(outcome, folder)?),
        _ => None,
    };
    for (name, content) in &step.files {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        std::fs::write(path, content.bytes()?)?;
    }
    if let Some(program) = fixed {
        std::fs::write(folder.join(SCRIPT), program)?;
    }
    let outcome = launch::tsr(step, folder)?;
    compare::outcome(step, &outcome, folder)?;
    Ok(outcome)
}
