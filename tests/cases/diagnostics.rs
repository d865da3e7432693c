//! Judges errors and warnings, and applies their fixes.

use crate::Result;
use crate::case::{Diagnostic, SCRIPT};
use crate::json::{self, brief};
use crate::launch::Outcome;
use serde_json::Value as Json;
use std::path::Path;

const FAMILIES: [&str; 9] = ["syntax", "name", "type", "shape", "value", "file", "limit", "lint", "check"];

pub fn summary(diagnostic: &Json) -> String {
    let [code, message] = ["code", "message"].map(|key| diagnostic[key].as_str().unwrap_or_default());
    format!("{code}: {message:.400}")
}

/// What holds for every error and warning, whatever the case expects.
pub fn audit(outcome: &Outcome, folder: &Path) -> Result {
    let program = program(folder);
    for diagnostic in all(outcome) {
        let code = json::text(diagnostic, "code")?;
        ensure!(is_well_formed(code), "malformed code {code}");
        let labels = json::list(diagnostic, "labels")?;
        let primaries = labels.iter().filter(|label| label["primary"] == true).count();
        ensure!(labels.is_empty() || primaries == 1, "{primaries} primary labels in {}", summary(diagnostic));
        if let Some(program) = &program {
            for label in labels {
                ensure!(is_in_place(label, program)?, "a label is not at its position: {}", brief(label));
            }
        }
    }
    Ok(())
}

/// The errors, and then the warnings.
fn all(outcome: &Outcome) -> Vec<&Json> {
    [outcome.events_of("error"), outcome.events_of("warning")].concat()
}

/// The program as tsr counts its lines and columns, if it is UTF-8.
fn program(folder: &Path) -> Option<String> {
    let text = std::fs::read_to_string(folder.join(SCRIPT)).ok()?;
    Some(text.strip_prefix('\u{feff}').unwrap_or(&text).replace("\r\n", "\n").replace('\r', "\n"))
}

fn is_well_formed(code: &str) -> bool {
    let (family, name) = code.split_once("::").unwrap_or_default();
    FAMILIES.contains(&family) && !name.is_empty() && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'))
}

fn is_in_place(label: &Json, program: &str) -> Result<bool> {
    if json::text(label, "file")? != SCRIPT {
        return Ok(true);
    }
    let Some(line) = program.split('\n').nth(json::position(label, "line")? - 1) else { return Ok(true) };
    let mut source = line.chars().skip(json::position(label, "column")? - 1);
    // A long text is cut short with an ellipsis.
    let mut start = json::text(label, "text")?.chars().take_while(|c| !"\r\n…".contains(*c)).take(40);
    Ok(start.all(|c| source.next() == Some(c)))
}

pub fn compare(kind: &str, wanted: &[Diagnostic], outcome: &Outcome) -> Result {
    let found = outcome.events_of(kind);
    let first: Vec<_> = found.iter().take(4).map(|got| summary(got)).collect();
    ensure!(found.len() == wanted.len(), "expected {} {kind}s, got {}: {first:?}", wanted.len(), found.len());
    for (wanted, got) in wanted.iter().zip(found) {
        compare_one(wanted, got).map_err(|error| format!("{error}\nin the {kind} {}", summary(got)))?;
    }
    Ok(())
}

fn compare_one(wanted: &Diagnostic, got: &Json) -> Result {
    let code = json::text(got, "code")?;
    ensure!(wanted.code.split('|').any(|start| code.starts_with(start)), "expected the code {}", wanted.code);
    let labels = json::list(got, "labels")?;
    let primary = labels.iter().find(|label| label["primary"] == true).unwrap_or(&Json::Null);
    if let Some(line) = wanted.line {
        ensure!(primary["line"] == line, "expected line {line}, got {}", primary["line"]);
    }
    if let Some(source) = &wanted.primary_within {
        let text = primary["text"].as_str().unwrap_or_default();
        ensure!(!text.trim().is_empty() && source.contains(text), "points at {text:?}, not within {source:?}");
    }
    for source in &wanted.labels_on {
        ensure!(labels.iter().any(|label| label["text"] == *source), "no label on {source:?}");
    }
    for lines in &wanted.label_lines {
        let has_label = |line: &usize| labels.iter().any(|label| label["line"] == *line);
        ensure!(lines.iter().any(has_label), "no label on any of the lines {lines:?}");
    }
    let mut words = vec![json::text(got, "message")?, got["help"].as_str().unwrap_or_default()];
    words.extend(
        labels.iter().chain(json::list(got, "fixes")?).map(|item| item["message"].as_str().unwrap_or_default()),
    );
    let words = words.join(" ");
    for word in &wanted.mentions {
        ensure!(mentions(&words, word), "{word:?} is not mentioned in: {words:.1000}");
    }
    Ok(())
}

/// Ignores case. `a|b` is either, and a number does not count inside a longer one.
pub fn mentions(text: &str, word: &str) -> bool {
    let text = text.to_lowercase();
    let is_digit = |c: char| c.is_ascii_digit();
    let stands_alone = |(at, number): (usize, &str)| {
        !text[..at].ends_with(|c| is_digit(c) || c == '.') && !text[at + number.len()..].starts_with(is_digit)
    };
    word.to_lowercase().split('|').any(|option| {
        if option.chars().all(is_digit) { text.match_indices(option).any(stands_alone) } else { text.contains(option) }
    })
}

/// The program after the first fix of the first error, or else of the first warning.
pub fn apply_first_fix(outcome: &Outcome, folder: &Path) -> Result<String> {
    let fix = all(outcome).first().and_then(|diagnostic| diagnostic["fixes"].get(0)).ok_or("no fix is offered")?;
    let mut program = program(folder).ok_or("there is no program to fix")?;
    let mut edits = Vec::new();
    for edit in json::list(fix, "edits")? {
        edits.push((offset(&program, json::position(edit, "line")?, json::position(edit, "column")?), edit));
    }
    // From the end, so that no edit moves the place of another.
    edits.sort_by_key(|(start, _)| std::cmp::Reverse(*start));
    for (start, edit) in edits {
        let old = json::text(edit, "old")?;
        let place = start..start + old.len();
        ensure!(program.get(place.clone()) == Some(old), "an edit does not match the program: {}", brief(edit));
        program.replace_range(place, json::text(edit, "new")?);
    }
    Ok(program)
}

fn offset(text: &str, line: usize, column: usize) -> usize {
    let start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
    start + text[start..].chars().take(column - 1).map(char::len_utf8).sum::<usize>()
}
