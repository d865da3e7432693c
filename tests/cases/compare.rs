//! Holds what tsr did against what a step expects.

use crate::case::{Dims, Expect, Step};
use crate::diagnostics::{self, mentions};
use crate::json::{self, brief};
use crate::launch::Outcome;
use crate::{Result, sizes, values};
use serde_json::{Value as Json, json};
use std::path::Path;

pub fn outcome(step: &Step, outcome: &Outcome, folder: &Path) -> Result {
    let expect = &step.expect;
    diagnostics::audit(outcome, folder)?;
    status(expect, outcome)?;
    if let Some(errors) = &expect.errors {
        diagnostics::compare("error", errors, outcome)?;
    }
    if let Some(warnings) = &expect.warnings {
        diagnostics::compare("warning", warnings, outcome)?;
    }
    let shown: Vec<_> = outcome.events_of("value").iter().map(|event| &event["value"]).collect();
    if let Some(wanted) = &expect.values {
        values::compare(wanted, &shown, step)?;
    }
    values::compare_with_run(&expect.values_when_run, &shown)?;
    prints(expect, outcome)?;
    requirements(expect, outcome)?;
    events(expect, outcome)?;
    tensors(expect, outcome)?;
    raw_output(expect, outcome)?;
    files(expect, folder)?;
    memory(expect, outcome)
}

fn status(expect: &Expect, outcome: &Outcome) -> Result {
    let fails = expect.errors.as_ref().is_some_and(|errors| !errors.is_empty());
    let allowed = expect.exit.clone().unwrap_or(vec![i32::from(fails)]);
    let why = outcome.events_of("error").first().map_or(outcome.stderr.clone(), |error| diagnostics::summary(error));
    ensure!(allowed.contains(&outcome.status), "expected exit {allowed:?}, got {}: {why:.400}", outcome.status);
    Ok(())
}

fn texts<'a>(outcome: &'a Outcome, kind: &str) -> Result<Vec<&'a str>> {
    outcome.events_of(kind).into_iter().map(|event| json::text(event, "text")).collect()
}

fn prints(expect: &Expect, outcome: &Outcome) -> Result {
    let Some(content) = &expect.prints else { return Ok(()) };
    let (wanted, printed) = (String::from_utf8(content.bytes()?)?, texts(outcome, "print")?.concat());
    ensure!(printed == wanted, "printed other text\nexpected {wanted:?}\n     got {:?}", format!("{printed:.2000}"));
    Ok(())
}

fn requirements(expect: &Expect, outcome: &Outcome) -> Result {
    let required = texts(outcome, "requires")?;
    ensure!(expect.max_requirements.is_none_or(|most| required.len() <= most), "too many requirements: {required:?}");
    for dims in &expect.works_at {
        ensure!(all_hold(&required, dims)?, "it works at {dims:?}, but {required:?} rules that out");
    }
    for dims in &expect.fails_at {
        ensure!(!all_hold(&required, dims)?, "it fails at {dims:?}, but {required:?} allows that");
    }
    Ok(())
}

/// Stops at the first that is false, which may be what keeps a later one from dividing by zero.
fn all_hold(conditions: &[&str], dims: &Dims) -> Result<bool> {
    for condition in conditions {
        if sizes::evaluate(condition, dims)? == 0 {
            return Ok(false);
        }
    }
    Ok(true)
}

fn events(expect: &Expect, outcome: &Outcome) -> Result {
    for wanted in &expect.events {
        let found = outcome.events_of(json::text(wanted, "event")?);
        ensure!(found.iter().any(|event| fits(wanted, event)), "no event like {wanted} in {}", brief(&json!(found)));
    }
    Ok(())
}

/// An object gives only the keys that matter, and a list only the items that must be there.
fn fits(wanted: &Json, got: &Json) -> bool {
    match (wanted, got) {
        (Json::Object(keys), _) if keys.contains_key("near") => is_near(wanted, got).unwrap_or(false),
        (Json::Object(keys), Json::Object(got)) => {
            keys.iter().all(|(key, wanted)| got.get(key).is_some_and(|got| fits(wanted, got)))
        }
        (Json::Array(items), Json::Array(got)) => items.iter().all(|item| got.iter().any(|got| fits(item, got))),
        _ => json::equal(wanted, got),
    }
}

/// `{"near": 1000, "within": 0.03, "at": {"n": 4}}` stands for a size.
fn is_near(wanted: &Json, got: &Json) -> Option<bool> {
    let dims = wanted.get("at").map_or(Ok(Dims::new()), |at| serde_json::from_value(at.clone())).ok()?;
    let size = match got.as_str() {
        Some(expression) => sizes::evaluate(expression, &dims).ok()? as f64,
        None => got.as_f64()?,
    };
    let near = wanted["near"].as_f64()?;
    Some((size - near).abs() <= wanted["within"].as_f64()? * near)
}

fn tensors(expect: &Expect, outcome: &Outcome) -> Result {
    let Some(mut wanted) = expect.tensors.clone() else { return Ok(()) };
    let row = |event: &Json| json!([event["name"], event["dtype"], event["shape"]]);
    let mut listed: Vec<_> = outcome.events_of("tensor").into_iter().map(row).collect();
    wanted.sort_by_key(Json::to_string);
    listed.sort_by_key(Json::to_string);
    ensure!(listed == wanted, "listed other tensors\nexpected {}\n     got {}", json!(wanted), json!(listed));
    Ok(())
}

fn raw_output(expect: &Expect, outcome: &Outcome) -> Result {
    let Outcome { stdout, stderr, .. } = outcome;
    for word in &expect.stdout_has {
        ensure!(mentions(stdout, word), "no {word:?} on standard output:\n{stdout:.2000}");
    }
    for word in &expect.stderr_has {
        ensure!(mentions(stderr, word), "no {word:?} on standard error:\n{stderr:.2000}");
    }
    for word in &expect.output_lacks {
        ensure!(!stdout.contains(word) && !stderr.contains(word), "the output has {word:?}");
    }
    let lines = stderr.trim().lines().count();
    ensure!(expect.max_stderr_lines.is_none_or(|most| lines <= most), "{lines} lines on standard error");
    Ok(())
}

fn files(expect: &Expect, folder: &Path) -> Result {
    for (name, exists) in &expect.file_exists {
        ensure!(folder.join(name).exists() == *exists, "{name} {}", if *exists { "is missing" } else { "exists" });
    }
    for (name, content) in &expect.file_holds {
        let written = std::fs::read(folder.join(name)).map_err(|error| format!("{name}: {error}"))?;
        ensure!(written == content.bytes()?, "{name} has other content:\n{:.2000}", String::from_utf8_lossy(&written));
    }
    Ok(())
}

fn memory(expect: &Expect, outcome: &Outcome) -> Result {
    let Some(most) = expect.max_mb else { return Ok(()) };
    // On Linux a child's peak starts at its parent's, so only a figure above ours is the child's own.
    let allowed = own_peak_bytes().unwrap_or(0).max(most << 20);
    ensure!(outcome.peak_bytes <= allowed, "used {} MB, more than {most}", outcome.peak_bytes >> 20);
    Ok(())
}

fn own_peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib: u64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kib << 10)
}
