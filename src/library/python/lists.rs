//! The methods of lists, tuples, ranges and slices.

use crate::journal::Shared;
use crate::library::prelude::*;
use crate::syntax::ast::CompareOp;
use crate::value::List;
use std::rc::Rc;

#[inline]
fn list(value: &Value) -> Result<Rc<Shared<List>>> {
    if let Value::List(list) = value.plain() { Ok(list) } else { Err(value.refuse("a list")) }
}

/// As `list`, without a copy of one that is no subclass.
#[inline(always)]
fn with_list<T>(value: &Value, run: impl FnOnce(&Rc<Shared<List>>) -> Result<T>) -> Result<T> {
    if let Value::List(list) = value { run(list) } else { run(&list(value)?) }
}

pub fn register(r: &mut Registry) {
    for class in [Native::Tuple, Native::Range, Native::List] {
        r.members_of(class);
        r.method("index(self, value, start=0, stop=...)", find);
        r.method("count(self, value)", |c| {
            c.interp
                .items(&c.receiver())?
                .iter()
                .map(|item| Ok(usize::from(c.interp.equal(item, c.get("value"))?.known()?)))
                .sum::<Result<usize>>()
        });
    }
    r.method("append(self, item)", |c| with_list(c.at(0), |list| list.write().push(c.at(1).clone())));
    r.method("extend(self, items)", |c| c.interp.extend(c.get("self"), c.get("items")));
    r.method("insert(self, index, item)", |c| {
        let (index, list) = (c.read("index", Value::to_dim_clamped)?, list(c.get("self"))?);
        let mut list = list.write();
        let length = list.items.len() as i64;
        list.push(c.get("item").clone())?;
        match (index.known(), list.len()) {
            (Some(index), _) if list.length.is_none() => {
                list.items[(if index < 0 { index + length } else { index }).clamp(0, length) as usize..].rotate_right(1)
            }
            (_, length) => list.blur(length, None),
        }
        Ok(())
    });
    r.method("pop(self, index=-1)", |c| {
        c.interp
            .builtin_get_item(&c.receiver(), c.get("index"))
            .and_then(|item| remove(c, Ok(c.get("index").clone())).map(|()| item))
    });
    r.method("remove(self, value)", |c| remove(c, find(c).map(Value::from)));
    r.method("reverse(self)", |c| list(c.get("self")).map(|list| list.write().items.reverse()));
    r.method("sort(self, *, key=None, reverse=False)", |c| sort(c, c.get("self")));
    r.method("copy(self)", |c| Ok(Value::List(Shared::new(c.interp.collect(&c.receiver())?))));
    r.method("clear(self)", |c| list(c.get("self")).map(|list| *list.write() = List::default()));

    r.method("__init__(self, items=...)", |c| {
        let items = if c.get("items").is_bound() { c.interp.collect(c.get("items"))? } else { List::default() };
        list(c.get("self")).map(|list| *list.write() = items)
    });

    r.members_of(Native::Range);
    for (at, name) in ["start", "stop", "step"].into_iter().enumerate() {
        r.method(name, move |c| {
            Ok(if let Value::Range(range) = c.get("self") {
                [&range.start, &range.stop, &range.step][at].clone().into()
            } else {
                Value::None
            })
        });
    }

    r.members_of(Native::Slice);
    r.method("indices(self, length)", |c| {
        let (Value::Slice(slice), length) = (c.get("self"), c.int("length")?) else {
            return Err(c.get("self").refuse("a slice"));
        };
        let step = if slice.items[2].is_none() { 1 } else { slice.items[2].to_i64()? };
        if step == 0 {
            fail!(Code::ValueStep, "the step of a slice cannot be 0");
        }
        let (first, last) = if step > 0 { (0, length.max(0)) } else { (-1, length.max(0) - 1) };
        let bound = |bound: &Value, usual| match bound {
            Value::None => Ok(usual),
            _ => bound.to_i64().map(|at| if at < 0 { at + length } else { at }.clamp(first, last)),
        };
        let [start, stop] = if step > 0 { [first, last] } else { [last, first] };
        Ok(Value::tuple([bound(&slice.items[0], start)?, bound(&slice.items[1], stop)?, step]))
    });
    for (at, name) in ["start", "stop", "step"].into_iter().enumerate() {
        r.method(name, move |c| {
            Ok(if let Value::Slice(slice) = c.get("self") { slice.items[at].clone() } else { Value::None })
        });
    }
}

fn find(c: &Call) -> Result<usize> {
    let items = c.interp.items(&c.receiver())?;
    let bound = |name| {
        c.optional(name, Value::to_i64)
            .map(|at| at.map(|at| if at < 0 { (at + items.len() as i64).max(0) } else { at } as usize))
    };
    for (at, item) in
        items.iter().enumerate().take(bound("stop")?.unwrap_or(usize::MAX)).skip(bound("start")?.unwrap_or(0))
    {
        if c.interp.equal(item, c.get("value"))?.known()? {
            return Ok(at);
        }
    }
    fail!(Code::ValueMissing, "{} is not in this {}", c.interp.outline(c.get("value"))?, c.receiver().noun())
}

fn remove(c: &Call, index: Result<Value>) -> Result<()> {
    match index.and_then(|index| c.interp.builtin_delete_item(&c.receiver(), &index)) {
        Err(error) if error.is_unknowable() => list(c.get("self")).map(|list| {
            let length = list.read().len() - 1;
            list.write().blur(length, None);
        }),
        result => result,
    }
}

/// Sorts a list in place, by the call's `key` and `reverse`.
pub fn sort(c: &Call, target: &Value) -> Result<()> {
    let (mut own, beats) =
        (list(target)?.read().clone(), if c.flag("reverse")? { CompareOp::Gt } else { CompareOp::Lt });
    let key =
        |item: &Value| if c.has("key") { c.interp.invoke(c.get("key"), [item.clone()]) } else { Ok(item.clone()) };
    let keys = own.items.iter().map(key).collect::<Result<Vec<_>>>()?;
    match merge_sorted(0..keys.len(), &|a, b| c.interp.order(beats, &keys[a], &keys[b])?.known()) {
        Ok(positions) => own.items = positions.into_iter().map(|at| own.items[at].clone()).collect(),
        Err(error) if error.is_unknowable() => own.blur(own.len(), None),
        Err(error) => return Err(error),
    }
    let is_changed = list(target)?.read().items.len() != keys.len();
    *list(target)?.write() = own;
    if is_changed {
        fail!(Code::ValueChanged, "this list changed while it was being sorted");
    }
    Ok(())
}

/// The standard library's sorts cannot fail, and may panic on an order that NaN makes inconsistent.
fn merge_sorted(run: std::ops::Range<usize>, before: &dyn Fn(usize, usize) -> Result<bool>) -> Result<Vec<usize>> {
    if run.len() < 2 {
        return Ok(run.collect());
    }
    crate::limits::check_interrupt()?;
    let (middle, mut merged) = (run.start.midpoint(run.end), Vec::with_capacity(run.len()));
    let left = merge_sorted(run.start..middle, before)?;
    let mut right = merge_sorted(middle..run.end, before)?.into_iter().peekable();
    for next in left {
        while right.peek().map_or(Ok(false), |other| before(*other, next))? {
            merged.extend(right.next());
        }
        merged.push(next);
    }
    Ok(merged.into_iter().chain(right).collect())
}
