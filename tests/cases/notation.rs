//! Reads an expected value, such as `(f64[2] 1 2, "a")`, into the form that `--json` gives values.

use crate::Result;
use crate::scanner::Scanner;
use serde_json::{Value as Json, json};

const KINDS: [&str; 12] =
    ["tensor", "int", "float", "complex", "bool", "str", "dim", "list", "tuple", "dict", "none", "other"];
const FLOAT_DTYPES: [&str; 4] = ["f16", "bf16", "f32", "f64"];

pub fn value(line: &mut Scanner) -> Result<Json> {
    let mut value = bare_value(line)?;
    if line.eat("with") {
        add_keys(line, &mut value)?;
    }
    Ok(value)
}

/// `line=4 type="f64[2, 5]"`
pub fn add_keys(line: &mut Scanner, object: &mut Json) -> Result {
    while !value_ends(line) {
        let key = line.name()?;
        ensure!(object.get(key).is_none(), "{key} is given twice");
        line.expect("=")?;
        object[key] = line.json()?;
    }
    Ok(())
}

fn value_ends(line: &Scanner) -> bool {
    line.is_done() || line.rest().starts_with([',', ':', ')', ']', '}']) || line.rest().starts_with("with ")
}

fn bare_value(line: &mut Scanner) -> Result<Json> {
    if line.eat("(") {
        return Ok(json!({"kind": "tuple", "items": line.items(")", value)?}));
    }
    if line.eat("[") {
        return Ok(json!({"kind": "list", "items": line.items("]", value)?}));
    }
    if line.eat("{") {
        return Ok(json!({"kind": "dict", "entries": line.items("}", dict_entry)?}));
    }
    if line.rest().starts_with('"') {
        return Ok(json!({"kind": "str", "value": line.string()?}));
    }
    Ok(match line.literal() {
        "None" => json!({"kind": "none"}),
        "True" => json!({"kind": "bool", "value": true}),
        "False" => json!({"kind": "bool", "value": false}),
        "unknown" => json!({"kind": line.name()?, "value": null}),
        "any" if line.eat("(") => json!({"items": line.items(")", value)?}),
        "any" => json!({}),
        "complex" if line.eat("(") => json!({"kind": "complex", "value": complex_parts(line)?}),
        "dim" if line.eat("(") => {
            let size = size(line)?;
            line.expect(")")?;
            json!({"kind": "dim", "value": size})
        }
        kind if KINDS.contains(&kind) && !line.rest().starts_with('[') => json!({"kind": kind}),
        dtype if line.eat("[") => tensor(dtype, line)?,
        number => match number.parse::<i128>() {
            Ok(integer) => json!({"kind": "int", "value": integer}),
            Err(_) => json!({"kind": "float", "value": float(number)?}),
        },
    })
}

fn dict_entry(line: &mut Scanner) -> Result<Json> {
    let key = value(line)?;
    line.expect(":")?;
    Ok(json!([key, value(line)?]))
}

/// What follows `f64[`.
fn tensor(dtype: &str, line: &mut Scanner) -> Result<Json> {
    let mut tensor = json!({"kind": "tensor", "dtype": dtype, "shape": line.items("]", size)?});
    if line.eat("without data") {
        tensor["data"] = Json::Null;
    } else if line.eat("empty") {
        tensor["data"] = json!([]);
    } else if !value_ends(line) {
        let mut data = Vec::new();
        while !value_ends(line) {
            data.push(element(dtype, line)?);
        }
        tensor["data"] = data.into();
    }
    Ok(tensor)
}

/// A number, an expression over dims, or `?` for a size that depends on data.
fn size(line: &mut Scanner) -> Result<Json> {
    let mut depth = 0;
    let end = line.rest().find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth < 0 || (depth == 0 && matches!(c, ',' | ']'))
    });
    match line.take(end.ok_or("a bracket is not closed")?).trim() {
        "" => Err("a size is missing".into()),
        "?" => Ok(Json::Null),
        size => Ok(size.parse::<i128>().map_or_else(|_| json!(size), |number| json!(number))),
    }
}

fn element(dtype: &str, line: &mut Scanner) -> Result<Json> {
    if line.eat("(") {
        complex_parts(line)
    } else if line.eat("True") {
        Ok(json!(true))
    } else if line.eat("False") {
        Ok(json!(false))
    } else if FLOAT_DTYPES.contains(&dtype) {
        float(line.literal())
    } else {
        Ok(json!(line.number::<i128>()?))
    }
}

fn complex_parts(line: &mut Scanner) -> Result<Json> {
    Ok(line.items(")", |line| float(line.literal()))?.into())
}

fn float(text: &str) -> Result<Json> {
    match text.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(json!(number)),
        _ if ["nan", "inf", "-inf"].contains(&text) => Ok(json!(text)),
        _ => Err(format!("`{text}` is not a value").into()),
    }
}
