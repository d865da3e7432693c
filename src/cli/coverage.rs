//! `--coverage` and `--min-coverage`.

use super::Session;
use super::verdict::{Function, Verdict};
use crate::error::count;
use crate::eval::Reach;
use crate::import::identity_of;
use crate::render::{escaped, fitted_table};
use indexmap::IndexMap;
use std::path::{Path, PathBuf};

/// The functions of the checked files that use tensors, each as well as any file has followed it.
fn best(files: &[PathBuf], functions: Vec<Function>) -> Vec<Function> {
    let files: IndexMap<_, _> = files.iter().map(|file| (identity_of(file), file)).collect();
    let mut best = std::collections::BTreeMap::<_, Function>::new();
    for mut function in functions {
        let Some((at, _, file)) = files.get_full(&identity_of(Path::new(&function.file))) else { continue };
        function.file = file.to_string_lossy().into();
        let key = (at, function.line, function.name.clone());
        if best.get(&key).is_none_or(|earlier| function.state > earlier.state) {
            best.insert(key, function);
        }
    }
    best.into_values().filter(|function| function.state != Reach::Plain).collect()
}

impl Session {
    pub(super) fn report_coverage(&self, files: &[PathBuf], functions: Vec<Function>, verdict: &Verdict) {
        let (lists, least) = self.options.coverage();
        let functions = best(files, functions);
        if lists && self.options.json {
            for Function { file, line, name, state, signature } in &functions {
                let signature = Some(signature).filter(|_| *state != Reach::Unreached);
                self.output.show_json(&serde_json::json!({
                    "event": "coverage", "file": file, "line": line, "name": name, "state": state, "signature": signature,
                }));
            }
        } else if lists && !functions.is_empty() {
            let row = |function: &Function| {
                let state = match function.state {
                    Reach::Known => "known",
                    Reach::Partly => "partly",
                    Reach::Unreached | Reach::Plain => "not reached",
                };
                let place = format!("{}:{}", function.file, function.line);
                [&place, &function.name, state, &function.signature].map(escaped).to_vec()
            };
            let header = ["place", "function", "state", "types"];
            self.output
                .show(&fitted_table(&header, functions.iter().map(row).collect(), self.output.style()).to_string());
        }
        if !lists && least.is_none() {
            return;
        }
        let known = functions.iter().filter(|function| function.state == Reach::Known).count();
        let share = match functions.len() {
            0 if verdict.has_checked_anything() => 100.0,
            all => 100.0 * known as f64 / all.max(1) as f64,
        };
        let mut text = match functions.len() {
            0 if verdict.has_checked_anything() => "coverage: no function uses tensors".into(),
            0 => "coverage: nothing was followed on known shapes".into(),
            all => format!(
                "coverage: {known} of {} followed on known shapes ({:.0}%)",
                count(all, "function"),
                share.floor()
            ),
        };
        if let Some(least) = least.filter(|least| share < *least) {
            text += &format!(", which is less than the {least}% of `--min-coverage`");
            self.output.has_failed.set(true);
        }
        self.output.note(&text);
    }
}
