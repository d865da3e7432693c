//! `sum`, `min`, `max`, `any` and `all`, which are Python's or NumPy's by what they are given.

use crate::journal::{Merge, State};
use crate::library::prelude::*;
use crate::syntax::ast::{BinaryOp, CompareOp};
use crate::value::Truth;

pub fn register(r: &mut Registry) {
    r.space("folds");
    r.def("sum(items, start=0)", "", "", |c| {
        let mut total = c.get("start").clone();
        each(c, c.get("items"), |item, times| {
            let item = times.map_or(Ok(item.clone()), |times| c.interp.binary(BinaryOp::Mul, &item, &times.into()))?;
            c.interp.binary(BinaryOp::Add, &total, &item).map(|sum| total = sum).map(|()| true)
        })?;
        Ok(total)
    })
    .elementwise();
    r.def("min(*items, key=None, default=...)", "", "", |c| extreme(c, CompareOp::Lt));
    r.def("max(*items, key=None, default=...)", "", "", |c| extreme(c, CompareOp::Gt));
    r.def("any(items)", "", "", |c| all_are(c, false).map(|none| none.negated()));
    r.def("all(items)", "", "", |c| all_are(c, true));

    for (space, tensor_decides) in [("python", false), ("builtins", true)] {
        r.space(space);
        for name in ["sum", "min", "max", "any", "all"] {
            let dispatch = move |c: &Call| {
                let has_keyword = c.keywords().any(|(keyword, _)| !matches!(keyword, "start" | "key" | "default"));
                let has_tensor = matches!(c.args.first().map(|arg| &arg.value), Some(Value::Tensor(x)) if x.rank() > 0);
                let is_numpys = has_keyword || (tensor_decides && has_tensor && c.keywords().next().is_none());
                let function = c.interp.registry.member(if is_numpys { "numpy" } else { "folds" }, name);
                c.interp.call(function.ok_or_else(Error::unknowable)?, c.args)
            };
            r.add(name, Some("*args, **keywords"), "", "", Box::new(dispatch));
        }
    }
}

/// Visits items while `visit` gives true. Those that cannot be listed come as one, with their number.
fn each(c: &Call, items: &Value, mut visit: impl FnMut(Value, Option<Dim>) -> Result<bool>) -> Result<()> {
    let mut cursor = c.interp.cursor(items)?;
    loop {
        let goes_on = match c.interp.next(&mut cursor) {
            Ok(item) => item.map_or(Ok(false), |item| visit(item, None))?,
            Err(error) if error.is_unknowable() => {
                c.interp.remainder(&cursor).and_then(|(times, item)| visit(item, Some(times))).map(|_| false)?
            }
            Err(error) => return Err(error),
        };
        if !goes_on {
            return Ok(());
        }
    }
}

fn all_are(c: &Call, wanted: bool) -> Result<Truth> {
    let mut so_far = Truth::Known(true);
    each(c, c.get("items"), |item, times| {
        let truth = if wanted { c.interp.truth(&item)? } else { c.interp.truth(&item)?.negated() };
        so_far = so_far.clone().and(if times.is_some() { truth.or(Truth::Unknown) } else { truth });
        Ok(!so_far.is(false))
    })?;
    Ok(so_far)
}

fn extreme(c: &Call, beats: CompareOp) -> Result<Value> {
    let items = match &c.rest("items")[..] {
        [] => fail!(Code::TypeArguments, "`{}` needs at least one argument", c.builtin.name),
        [only] => only.clone(),
        several => Value::tuple(several.to_vec()),
    };
    let mut best: Option<(Value, Value)> = None;
    each(c, &items, |item, _| {
        let key = if c.has("key") { c.interp.invoke(c.get("key"), [item.clone()])? } else { item.clone() };
        best = Some(match best.take() {
            None => (item, key),
            Some((old, old_key)) => {
                match (c.interp.order(beats, &key, &old_key)?, key.as_dim().zip(old_key.as_dim())) {
                    (Truth::Known(true), _) => (item, key),
                    (Truth::Known(false), _) => (old, old_key),
                    (_, Some((a, b))) if !c.has("key") => {
                        let size = Value::from(if beats == CompareOp::Lt { a.least(&b) } else { a.greatest(&b) });
                        (size.clone(), size)
                    }
                    _ => (old.merged(&item, &Merge::either()), old_key.merged(&key, &Merge::either())),
                }
            }
        });
        Ok(true)
    })?;
    let found = best.map(|best| best.0).or(Some(c.get("default").clone()).filter(Value::is_bound));
    found.ok_or_else(|| error!(Code::ValueEmpty, "there is no {} of an empty sequence", c.builtin.name))
}
