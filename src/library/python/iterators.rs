//! The built-ins that make containers and go through them.

use super::lists::sort;
use crate::eval::Generator;
use crate::journal::Shared;
use crate::library::prelude::*;
use crate::value::{Cursor, Range, Tuple, TupleKind};

pub fn register(r: &mut Registry) {
    r.def("len(x)", "The number of items, or the size of the first axis.", "len(ones((2, 3)))", |c| {
        c.read("x", |x| c.interp.length(x))
    });
    r.def(
        "range(start, stop=..., step=1)",
        "The integers from start up to stop. With one argument, from 0.",
        "list(range(3))",
        |c| match c.get("stop").is_bound() {
            true => Range::value(c.dim("start")?, c.dim("stop")?, c.dim("step")?),
            false => Range::value(Dim::ZERO, c.dim("start")?, Dim::ONE),
        },
    );
    r.def(
        "slice(start, stop=..., step=None)",
        "What `start:stop:step` is inside brackets.",
        "arange(5)[slice(1, 3)]",
        |c| {
            let [start, stop, step] = ["start", "stop", "step"].map(|name| c.get(name).clone());
            Ok(slice(if stop.is_bound() { [start, stop, step] } else { [Value::None, start, step] }))
        },
    );
    r.def("list(items=...)", "A new list.", "list('ab')", |c| list_of(c, "items"));
    r.def("tuple(items=...)", "A tuple of the items.", "tuple([1, 2])", |c| match c.get("items") {
        Value::Tuple(tuple) if tuple.kind == TupleKind::Plain => Ok(c.get("items").clone()),
        _ => Ok(Value::tuple(list_of(c, "items")?.to_several()?)),
    });
    r.def("sorted(items, *, key=None, reverse=False)", "A sorted list.", "sorted([3, 1, 2])", |c| {
        let list = list_of(c, "items")?;
        sort(c, &list).map(|()| list)
    });
    r.def("reversed(items)", "The items, last first.", "list(reversed([1, 2]))", |c| {
        let items = c.get("items");
        if let Some(reversed) = c.interp.overriding(items, symbol!("__reversed__"), &[]) {
            return reversed;
        }
        let plain = match items.plain() {
            Value::Set(_) | Value::FrozenSet(_) | Value::Iter(_) | Value::Opaque(_) if !items.is_opaque() => {
                return Err(items.refuse("a sequence"));
            }
            Value::Instance(_) if let Some(reversed) = c.interp.special(items, symbol!("__reversed__"), &[]) => {
                return reversed;
            }
            Value::Instance(_) => {
                let positions = Range::value(c.interp.length(items)?.to_dim()? - 1, (-1).into(), (-1).into())?;
                let get = c.interp.attribute(&c.args[0], symbol!("__getitem__"))?;
                return Ok(Cursor::Map(get, c.interp.sources(&[positions])?).into());
            }
            dict @ Value::Dict(_) => c.interp.collect(&dict)?.into(),
            sequence => sequence,
        };
        c.interp.cursor(&plain)?;
        c.interp.iterator(&c.interp.get_item(&plain, &slice([Value::None, Value::None, (-1_i64).into()]))?)
    });
    r.def("enumerate(items, start=0)", "Pairs of a count and an item.", "list(enumerate('ab'))", |c| {
        let start = c.int("start")?;
        let counts = Range::value(start.into(), start.saturating_add(i64::MAX).into(), Dim::ONE)?;
        Ok(Cursor::Enumerate(c.interp.sources(&[counts, c.get("items").clone()])?))
    });
    r.def(
        "zip(*sources, strict=False)",
        "Tuples with one item of each, until one runs out.",
        "list(zip('ab', [1, 2]))",
        |c| Ok(Cursor::Zip { sources: c.interp.sources(&c.rest("sources"))?, is_strict: c.flag("strict")? }),
    );
    r.def("map(function, *sources)", "The function of each item.", "list(map(abs, [-1, 2]))", |c| {
        Ok(Cursor::Map(c.get("function").clone(), c.interp.sources(&c.rest("sources"))?))
    });
    r.def("filter(function, items)", "The items for which the function is true.", "list(filter(None, [0, 1]))", |c| {
        Ok(Cursor::Filter(c.get("function").clone(), c.interp.sources(&[c.get("items").clone()])?))
    });
    r.def(
        "iter(items, sentinel=...)",
        "An iterator over the items, or over what a function gives before the sentinel.",
        "next(iter('ab'))",
        |c| match c.get("sentinel") {
            Value::Unbound => c.interp.iterator(c.get("items")),
            sentinel => {
                Ok(Cursor::Until(Tuple::new(TupleKind::Plain, vec![c.get("items").clone(), sentinel.clone()])).into())
            }
        },
    );
    r.def("next(iterator, default=...)", "The next item of an iterator.", "next(iter('ab'))", |c| {
        match (c.at(0), c.at(1)) {
            (iterator, Value::Unbound) if iterator.downcast::<Generator>().is_some() => {
                super::functions::resume(c, iterator, Ok(Value::None))
            }
            (iterator @ Value::Instance(_), Value::Unbound)
                if let Some(item) = c.interp.special(iterator, symbol!("__next__"), &[]) =>
            {
                item
            }
            (iterator, default) => {
                let item = match c.interp.advance(iterator) {
                    // Without a default, the program takes it that there is an item.
                    Err(error) if error.is_unknowable() && !default.is_bound() => {
                        let rest = Cursor::Next(iterator.clone(), false);
                        Some(crate::journal::speculate(|| c.interp.remainder(&rest)).0?.1)
                    }
                    item => item?,
                };
                item.or(Some(default.clone()).filter(Value::is_bound)).ok_or_else(exhausted)
            }
        }
    });
    for class in [
        Native::Range,
        Native::Slice,
        Native::List,
        Native::Tuple,
        Native::Enumerate,
        Native::Zip,
        Native::Map,
        Native::Filter,
    ] {
        r.constructs(class);
    }
    r.members_of(Native::Iterator);
    r.method("__iter__(self)", |c| Ok(c.get("self").clone()));
    r.method("__next__(self)", |c| c.interp.advance(c.get("self"))?.ok_or_else(exhausted));
}

pub fn exhausted() -> Error {
    error!(Code::ValueExhausted, "this iterator has no more items")
}

fn slice(bounds: [Value; 3]) -> Value {
    Value::Slice(Tuple::new(TupleKind::Plain, bounds.into()))
}

fn list_of(c: &Call, name: &str) -> Result<Value> {
    let list = if c.get(name).is_bound() { c.read(name, |items| c.interp.collect(items))? } else { Default::default() };
    Ok(Value::List(Shared::new(list)))
}
