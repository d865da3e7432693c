//! Compares the values that tsr shows with the expected ones, by the keys that those have.

use crate::case::Step;
use crate::json::{self, brief};
use crate::{Result, sizes};
use serde_json::{Value as Json, json};

pub fn compare(wanted: &[Json], shown: &[&Json], step: &Step) -> Result {
    let (expected, got) = (wanted.len(), shown.len());
    ensure!(got == expected, "expected {expected} values, got {got}: {}", brief(&json!(shown)));
    for (number, (wanted, got)) in (1..).zip(wanted.iter().zip(shown)) {
        compare_value(wanted, got, step, &format!("value {number}"))?;
    }
    Ok(())
}

/// `check` may know less than a run, but nothing that it claims may differ.
pub fn compare_with_run(when_run: &[Json], shown: &[&Json]) -> Result {
    ensure!(when_run.is_empty() || !shown.is_empty(), "shows no value");
    if when_run.len() != shown.len() {
        return Ok(());
    }
    for (number, (run, checked)) in (1..).zip(when_run.iter().zip(shown)) {
        let Some(shape) = run["shape"].as_array() else { continue };
        if json::text(checked, "kind")? != "tensor" || checked.get("shape") == Some(&Json::Null) {
            continue;
        }
        let claimed = json::list(checked, "shape")?;
        let agree = |(a, b): (&Json, &Json)| !a.is_number() || !b.is_number() || a == b;
        let same_shape = shape.len() == claimed.len() && shape.iter().zip(claimed).all(agree);
        let same_dtype = run.get("dtype").is_none_or(|dtype| *dtype == checked["dtype"]);
        let (dtype, shape) = (run["dtype"].as_str().unwrap_or_default(), &run["shape"]);
        ensure!(same_shape && same_dtype, "value {number} is {dtype}{shape} when run, not {}", checked["type"]);
    }
    Ok(())
}

fn compare_value(wanted: &Json, got: &Json, step: &Step, place: &str) -> Result {
    ensure!(got.is_object(), "{place} is not a value: {}", brief(got));
    for (key, want) in wanted.as_object().into_iter().flatten() {
        let actual = &got[key];
        let differs =
            || format!("{place}, {key}: expected {}, got {}", brief(want), brief(got.get(key).unwrap_or(got)));
        let length = |list: &Json| list.as_array().map(Vec::len);
        ensure!(length(want) == length(actual), "{}", differs());
        match key.as_str() {
            "items" if want.is_array() => {
                for (index, (want, actual)) in pairs(want, actual).enumerate() {
                    compare_value(want, actual, step, &format!("{place}[{index}]"))?;
                }
            }
            "entries" if want.is_array() => {
                for (index, (want, actual)) in pairs(want, actual).enumerate() {
                    compare_value(&want[0], &actual[0], step, &format!("{place}, key {index}"))?;
                    compare_value(&want[1], &actual[1], step, &format!("{place}, entry {index}"))?;
                }
            }
            "shape" if want.is_array() => {
                for (want, actual) in pairs(want, actual) {
                    ensure!(same_size(want, actual, step)?, "{}", differs());
                }
            }
            "data" if want.is_array() => {
                let tolerance = step.tolerance.unwrap_or(usual_tolerance(&got["dtype"]));
                compare_data(want, actual, tolerance, place)?;
            }
            "value" if wanted["kind"] == "dim" => ensure!(same_size(want, actual, step)?, "{}", differs()),
            _ => ensure!(close(want, actual, step.tolerance.unwrap_or(1e-9), 1e-3), "{}", differs()),
        }
    }
    Ok(())
}

fn pairs<'a>(a: &'a Json, b: &'a Json) -> impl Iterator<Item = (&'a Json, &'a Json)> {
    a.as_array().into_iter().flatten().zip(b.as_array().into_iter().flatten())
}

/// Two expressions are the same size if they agree at every sample.
fn same_size(wanted: &Json, got: &Json, step: &Step) -> Result<bool> {
    let Some(wanted) = wanted.as_str() else { return Ok(json::equal(wanted, got)) };
    ensure!(!step.samples.is_empty(), "the size `{wanted}` needs a line of `samples`");
    let got = match got {
        Json::String(expression) => expression.clone(),
        Json::Number(number) => number.to_string(),
        _ => return Ok(false),
    };
    for dims in &step.samples {
        if sizes::evaluate(wanted, dims)? != sizes::evaluate(&got, dims)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn usual_tolerance(dtype: &Json) -> f64 {
    match dtype.as_str() {
        Some("f32" | "c64") => 2e-5,
        Some("f16") => 4e-3,
        Some("bf16") => 3e-2,
        _ => 1e-9,
    }
}

fn compare_data(wanted: &Json, got: &Json, tolerance: f64, place: &str) -> Result {
    // Rounding in the large elements spills into the small ones.
    let scale = largest_float(wanted).max(1.0) / 4.0;
    for (index, (wanted, got)) in pairs(wanted, got).enumerate() {
        ensure!(close(wanted, got, tolerance, scale), "{place}, element {index}: expected {wanted}, got {got}");
    }
    Ok(())
}

fn largest_float(data: &Json) -> f64 {
    match data {
        Json::Array(items) => items.iter().map(largest_float).fold(0.0, f64::max),
        _ => as_float(data).map_or(0.0, f64::abs),
    }
}

/// `None` for an integer, which must match exactly.
fn as_float(number: &Json) -> Option<f64> {
    number.as_f64().filter(|_| number.is_f64())
}

/// The tolerance is relative, but to no less than `scale`.
fn close(wanted: &Json, got: &Json, tolerance: f64, scale: f64) -> bool {
    if let (Json::Array(a), Json::Array(b)) = (wanted, got) {
        return a.len() == b.len() && a.iter().zip(b).all(|(a, b)| close(a, b, tolerance, scale));
    }
    match (as_float(wanted), got.as_f64()) {
        (Some(a), Some(b)) => (a - b).abs() <= tolerance * a.abs().max(b.abs()).max(scale),
        _ => json::equal(wanted, got),
    }
}
