//! Events as JSON objects.

use crate::error::{Error, Label, Result, Role, abridged};
use crate::eval::{Event, Interp};
use crate::explain::Row;
use crate::kernels::Scalar;
use crate::limits::{check_interrupt, reserve};
use crate::shape::Dim;
use crate::syntax::Span;
use crate::tensor::Tensor;
use crate::value::{Vague, Value};
use serde_json::{Value as Json, json};

/// Many JSON parsers refuse to go deeper.
const MAX_DEPTH: usize = 50;

/// `None` for an event that has no JSON form.
pub fn event_json(event: &Event) -> Result<Option<Json>> {
    Ok(Some(match event {
        Event::Value(value, interp, span) => {
            let mut event = with_cell(json!({"event": "value", "line": span.line()}), *span);
            event["value"] = value_json(interp, value, &mut Vec::new())?;
            event
        }
        Event::Print(text) => json!({"event": "print", "text": text}),
        Event::Error(error) => diagnostic("error", error),
        Event::Warning(warning) => diagnostic("warning", warning),
        Event::Requires(requirement) => {
            json!({"event": "requires", "text": requirement.text, "line": requirement.span.map(|span| span.line())})
        }
        Event::Table { title, header, rows } => {
            let table =
                super::table(*header, rows.to_vec(), super::Style { color: false, width: 120, is_screen: false });
            json!({"event": "print", "text": format!("{title}\n{table}\n")})
        }
        Event::Picture(tensor) => {
            let picture = super::picture_text(tensor, super::Style { color: false, width: 80, is_screen: false })?;
            json!({"event": "print", "text": picture + "\n"})
        }
        Event::Assigned(..)
        | Event::Seen(..)
        | Event::Started(..)
        | Event::Abandoned
        | Event::Exit(_)
        | Event::Aside(_)
        | Event::Step { .. } => {
            return Ok(None);
        }
    }))
}

pub fn step_json(row: &Row) -> Json {
    let step = json!({
        "event": "step", "line": row.span.line(), "text": abridged(row.span.text(), 2000), "op": row.op,
        "type": row.type_text, "flops": size(&row.flops), "bytes": size(&row.bytes), "count": row.count,
    });
    with_cell(step, row.span)
}

fn with_cell(mut object: Json, span: Span) -> Json {
    if let Some(cell) = span.source.cell {
        object["cell"] = cell.into();
    }
    object
}

fn diagnostic(event: &str, error: &Error) -> Json {
    let label = |Label { span, message, role }: &Label| {
        let (file, text) = (&span.source.name, abridged(span.text(), 2000));
        let label = json!({
            "file": file, "line": span.line(), "column": span.column(), "text": text, "message": message,
            "primary": *role == Role::Primary,
        });
        with_cell(label, *span)
    };
    let edit = |(old, new): &(Span, String)| {
        let (file, line, column) = (&old.source.name, old.line(), old.column());
        with_cell(json!({"file": file, "line": line, "column": column, "old": old.text(), "new": new}), *old)
    };
    let fixes: Vec<_> = error
        .fixes
        .iter()
        .map(|fix| json!({"message": fix.message, "edits": fix.edits.iter().map(edit).collect::<Json>()}))
        .collect();
    let labels: Vec<_> = error.labels.iter().map(label).collect();
    json!({
        "event": event, "code": error.code.text(), "message": super::message(error), "help": error.help,
        "labels": labels, "fixes": fixes,
    })
}

fn float(value: f64) -> Json {
    if value.is_finite() { value.into() } else { value.to_string().to_lowercase().into() }
}

pub(super) fn size(dim: &Dim) -> Json {
    match dim.refreshed() {
        Dim::Int(size) => size.into(),
        dim if dim.depends_on_data() => Json::Null,
        dim => dim.to_string().into(),
    }
}

fn tensor_json(tensor: &Tensor) -> Result<Json> {
    let data = tensor.read(|view| {
        reserve(view.layout.len() as u128 * (size_of::<Json>() as u128 + 32), || format!("the JSON of {tensor}"))?;
        let mut data = Vec::with_capacity(view.layout.len());
        view.each_scalar(|element| {
            data.push(match element {
                Scalar::Bool(value) => value.into(),
                Scalar::Int(value) => value.into(),
                Scalar::Unsigned(value) => value.into(),
                Scalar::Float(value) => float(value),
                Scalar::Complex(parts) => parts.into_iter().map(float).collect(),
            });
        });
        Ok::<_, Error>(Json::Array(data))
    });
    let shape: Vec<_> = tensor.axes.iter().map(|axis| size(&axis.size)).collect();
    let names: Vec<_> = tensor.axes.iter().map(|axis| axis.name.map(|name| name.symbol.text())).collect();
    let mut object = json!({
        "kind": "tensor", "type": tensor.to_string(), "dtype": tensor.dtype.name(), "shape": shape, "names": names,
    });
    if tensor.device().is_gpu() {
        object["device"] = tensor.device().to_string().into();
    }
    object["data"] = data.transpose()?.into();
    Ok(object)
}

/// `None` unless it is a tensor.
fn vague_json(vague: &Vague) -> Option<Result<Json>> {
    if let Some(tensor) = vague.likeliest() {
        return Some(tensor_json(&tensor));
    }
    let dtype = vague.cases.last()?.tensor()?.dtype.name();
    Some(Ok(
        json!({"kind": "tensor", "type": vague.type_text()?, "dtype": dtype, "shape": null, "names": null, "data": null}),
    ))
}

/// `open` holds the containers around the value.
fn value_json(interp: &Interp, value: &Value, open: &mut Vec<Value>) -> Result<Json> {
    reserve(0, || "the JSON of this value".into()).and_then(|()| check_interrupt())?;
    let plain = |kind: &str, value: Json| json!({"kind": kind, "value": value});
    let other = |text: String| json!({"kind": "other", "text": text});
    let (key, parts): (_, Vec<Value>) = match &value.clone().current() {
        _ if open.len() == MAX_DEPTH || open.iter().any(|around| around.is_same(value)) => {
            return Ok(other("...".into()));
        }
        Value::None => return Ok(json!({"kind": "none"})),
        Value::Bool(value) => return Ok(plain("bool", (*value).into())),
        Value::Int(_, value) => return Ok(plain("int", serde_json::Number::from_i128(*value).into())),
        Value::Float(value) => return Ok(plain("float", float(*value))),
        Value::Complex(number) => return Ok(plain("complex", json!([float(number.re), float(number.im)]))),
        Value::Str(text) => return Ok(plain("str", (**text).into())),
        Value::Size(axis) => {
            return Ok(plain(if size(&axis.size).is_string() { "dim" } else { "int" }, size(&axis.size)));
        }
        Value::Unknown(_) if !value.is_opaque() => return Ok(plain(value.noun(), Json::Null)),
        Value::Tensor(tensor) => return tensor_json(tensor),
        _ if let Some(object) = value.vague().and_then(|vague| vague_json(vague)) => return object,
        Value::Tuple(tuple) => ("items", tuple.items.clone()),
        Value::List(list) if list.read().length.is_none() => ("items", list.read().items.clone()),
        Value::Dict(dict) if !dict.read().open => {
            ("entries", dict.read().iter().flat_map(|(key, value)| [key.clone(), value.clone()]).collect())
        }
        _ if value.payload().is_some() => return value_json(interp, &value.plain(), open),
        _ => return interp.shown(value).map(other),
    };
    open.push(value.clone());
    let mut parts = parts.iter().map(|part| value_json(interp, part, open)).collect::<Result<Vec<_>>>()?.into_iter();
    open.pop();
    let mut object = json!({"kind": value.noun()});
    object[key] = match key {
        "items" => parts.collect(),
        _ => std::iter::from_fn(|| Some(Json::Array(vec![parts.next()?, parts.next()?]))).collect(),
    };
    Ok(object)
}
