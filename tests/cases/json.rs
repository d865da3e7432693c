//! Reads the keys of tsr's events. A key that is missing or of the wrong type is an error.

use crate::Result;
use serde_json::Value as Json;

pub fn text<'a>(object: &'a Json, key: &str) -> Result<&'a str> {
    object[key].as_str().ok_or_else(|| format!("no text under `{key}` in {}", brief(object)).into())
}

pub fn list<'a>(object: &'a Json, key: &str) -> Result<&'a Vec<Json>> {
    object[key].as_array().ok_or_else(|| format!("no list under `{key}` in {}", brief(object)).into())
}

/// A line or a column. Both count from 1.
pub fn position(object: &Json, key: &str) -> Result<usize> {
    let number = object[key].as_u64().filter(|number| *number > 0);
    Ok(number.ok_or_else(|| format!("no position under `{key}` in {}", brief(object)))?.try_into()?)
}

/// Like `==`, but 2 equals 2.0.
pub fn equal(a: &Json, b: &Json) -> bool {
    if a.is_f64() || b.is_f64() { a.as_f64() == b.as_f64() } else { a == b }
}

/// Short enough for a message.
pub fn brief(json: &Json) -> String {
    format!("{:.400}", json.to_string())
}
