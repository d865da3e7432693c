//! Reading TOML, for `tomllib`.

use crate::library::prelude::*;
use crate::limits::reserve;
use crate::value::deep;
use toml::de::{DeTable, DeValue};

pub fn register(r: &mut Registry) {
    // Floats and dates are given to the two hooks as text. `complain(message, before)` raises the error.
    r.method("_parse_toml(text, parse_float, parse_date, complain)", |c| {
        let text = c.str("text")?;
        // The parser keeps a token and an event for every few bytes.
        reserve(32 * text.len() as u128, || "reading this TOML text".into())?;
        match DeTable::parse(&text) {
            Ok(table) => converted(c, &DeValue::Table(table.into_inner()), 0),
            Err(fault) if fault.message().contains("recurs") => {
                fail!(Code::LimitDepth, "this TOML is nested too deeply")
            }
            Err(fault) => {
                let before = fault.span().and_then(|span| text.get(..span.start)).unwrap_or(&text);
                c.interp.invoke(c.get("complain"), [fault.message().into(), before.into()])
            }
        }
    });
}

fn converted(c: &Call, value: &DeValue, depth: usize) -> Result<Value> {
    let inner = |value: &DeValue| deep(depth, || converted(c, value, depth + 1));
    match value {
        DeValue::String(text) => Ok(Value::from(&**text)),
        DeValue::Boolean(flag) => Ok(Value::from(*flag)),
        DeValue::Integer(number) => (i128::from_str_radix(number.as_str(), number.radix()).map(Value::from))
            .map_err(|_| error!(Code::ValueOverflow, "an integer in this TOML text does not fit in 128 bits")),
        DeValue::Float(number) => c.interp.invoke(c.get("parse_float"), [number.as_str().into()]),
        DeValue::Datetime(moment) => c.interp.invoke(c.get("parse_date"), [moment.to_string().into()]),
        DeValue::Array(items) => {
            items.iter().map(|item| inner(item.get_ref())).collect::<Result<Vec<_>>>().map(Value::list)
        }
        DeValue::Table(table) => {
            let entries = table.iter().map(|(key, item)| Ok((Value::from(&**key.get_ref()), inner(item.get_ref())?)));
            entries.collect::<Result<Vec<_>>>().map(Value::dict)
        }
    }
}
