//! Dicts and their views.

use super::special::comparison_name;
use crate::eval::SPECIAL;
use crate::library::prelude::*;
use crate::object::{method_name, view_of};
use crate::syntax::ast::{BinaryOp, CompareOp};
use crate::value::{Dict, Instance, Namespace, Part};

#[inline]
fn dict(c: &Call) -> Result<Namespace> {
    c.at(0).as_dict().ok_or_else(|| c.at(0).refuse("a dict"))
}

pub fn register(r: &mut Registry) {
    r.def("dict(*entries, **more)", "A new dict.", "dict(a=1)", |c| {
        let dict = crate::journal::Shared::new(Dict::default());
        update(c, &dict).map(|()| Value::Dict(dict))
    });
    r.constructs(Native::Dict);

    r.members_of(Native::Dict);
    r.method("__init__|update(self, *entries, **more)", |c| update(c, &dict(c)?));
    r.method("__getitem__(self, key)", |c| {
        let dict = dict(c)?;
        let is_missing = c.interp.has_special(c.at(0), symbol!("__missing__"))
            && match c.interp.lookup(&dict, c.at(1)) {
                // It may add the key, and the program may go on to change any of the values.
                Err(error) if error.is_unknowable() => {
                    dict.write().put(None, Value::UNKNOWN);
                    return Err(error);
                }
                found => found?.is_none(),
            };
        let made = is_missing.then(|| c.interp.special(c.at(0), symbol!("__missing__"), &[c.at(1).clone()])).flatten();
        made.unwrap_or_else(|| c.interp.builtin_get_item(&c.receiver(), c.at(1)))
    });
    for (name, view) in
        [("keys(self)", Native::DictKeys), ("values(self)", Native::DictValues), ("items(self)", Native::DictItems)]
    {
        r.method(name, move |c| {
            Ok(Instance::new(c.interp.class(view).clone()).with_slot(symbol!("mapping"), Value::Dict(dict(c)?)))
        });
    }
    r.method("get(self, key, default=None)", |c| {
        Ok(c.interp.lookup(&*dict(c)?, c.at(1))?.unwrap_or_else(|| c.at(2).clone()))
    });
    r.method("setdefault(self, key, default=None)", |c| {
        let dict = dict(c)?;
        match c.interp.lookup(&dict, c.get("key")).inspect_err(|error| dict.write().open |= error.is_unknowable())? {
            Some(value) => Ok(value),
            None => c.interp.insert(&dict, c.get("key"), c.get("default").clone()).map(|()| c.get("default").clone()),
        }
    });
    r.method("pop(self, key, default=...)", |c| {
        let dict = dict(c)?;
        let value = c.interp.remove(&dict, c.get("key"))?.or(Some(c.get("default").clone()).filter(Value::is_bound));
        value.ok_or_else(|| c.interp.missing_key(&dict, c.get("key")))
    });
    r.method("popitem(self)", |c| {
        let dict = dict(c)?;
        dict.read().known().map(drop)?;
        let last = dict.write().pop_last();
        last.map(|(key, value)| Value::tuple([key, value]))
            .ok_or_else(|| error!(Code::ValueEmpty, "this dict is empty").raising(Native::KeyError))
    });
    r.method("copy(self)", |c| Ok(dict(c)?.read().clone()));
    r.method("clear(self)", |c| dict(c).map(|dict| *dict.write() = Dict::default()));
    r.method("fromkeys(cls, keys, value=None)", |c| {
        let made = c.interp.invoke(c.get("cls"), [])?;
        c.interp
            .items(c.get("keys"))?
            .iter()
            .try_for_each(|key| c.interp.set_item(&made, key, c.get("value")))
            .map(|()| made)
    });
    [Native::DictKeys, Native::DictValues, Native::DictItems].into_iter().for_each(|view| views(r, view));
}

/// Adds the call's `*entries` and `**more` to a dict.
fn update(c: &Call, dict: &Namespace) -> Result<()> {
    match &c.rest("entries")[..] {
        [] => {}
        [entries] => c.interp.update(dict, entries)?,
        _ => fail!(Code::TypeArguments, "a dict takes one mapping or sequence by position"),
    }
    c.keywords().try_for_each(|(key, value)| c.interp.insert(dict, &key.into(), value.clone()))
}

fn viewed(c: &Call) -> Result<(Namespace, Part)> {
    view_of(c.at(0)).ok_or_else(|| c.at(0).refuse("a view of a dict"))
}

fn views(r: &mut Registry, view: Native) {
    r.members_of(view);
    r.borrow(view, SPECIAL, "__iter__");
    r.method("__len__(self)", |c| c.interp.builtin_length(&Value::Dict(viewed(c)?.0)));
    r.method("__reversed__(self)", |c| c.interp.cursor(&Value::tuple(c.interp.items(c.at(0))?.into_iter().rev())));
    r.method("__repr__(self)", move |c| {
        Ok(format!("{}({})", view.name(), c.interp.repr(&c.interp.collect(c.at(0))?.into())?))
    });
    r.method("__contains__(self, item)", |c| match viewed(c)? {
        (dict, Part::Keys) => c.interp.builtin_contains(&Value::Dict(dict), c.at(1)),
        _ => c.interp.builtin_contains(c.at(0), c.at(1)),
    });
    if view == Native::DictValues {
        return;
    }
    // Keys and items are sets too.

    r.borrow(view, SPECIAL, "__hash__=None");
    r.method("isdisjoint(self, other)", |c| {
        c.interp.call_method(&Value::Set(c.interp.set_of(c.at(0))?), symbol!("isdisjoint"), [c.at(1).clone()])
    });
    for operator in [BinaryOp::And, BinaryOp::Or, BinaryOp::Xor, BinaryOp::Sub] {
        for (prefix, first) in [("", 0), ("r", 1)] {
            let combine = move |c: &Call| {
                c.interp.binary(
                    operator,
                    &Value::Set(c.interp.set_of(c.at(first))?),
                    &Value::Set(c.interp.set_of(c.at(1 - first))?),
                )
            };
            r.add(method_name(prefix, operator).text(), Some("self, other"), "", "", Box::new(combine));
        }
    }
    for operator in [CompareOp::Eq, CompareOp::Lt, CompareOp::Le, CompareOp::Gt, CompareOp::Ge] {
        let compare =
            move |c: &Call| match (view_of(c.at(1)), c.at(1).plain()) {
                // Their values need not be hashable.
                (Some((other, Part::Items)), _) if operator == CompareOp::Eq && view == Native::DictItems => {
                    c.interp.compare(operator, &Value::Dict(viewed(c)?.0), &Value::Dict(other))
                }
                (Some((_, Part::Keys | Part::Items)), _) | (_, Value::Set(_) | Value::FrozenSet(_)) => c
                    .interp
                    .compare(operator, &Value::Set(c.interp.set_of(c.at(0))?), &Value::Set(c.interp.set_of(c.at(1))?)),
                _ => Ok(Value::NotImplemented),
            };
        r.add(comparison_name(operator), Some("self, other"), "", "", Box::new(compare));
    }
}
