//! Sets and frozen sets.

use crate::journal::Shared;
use crate::library::prelude::*;
use crate::syntax::ast::BinaryOp;
use crate::value::{Dict, Namespace};

const OPERATIONS: [(&str, &str, BinaryOp); 4] = [
    ("union", "update", BinaryOp::Or),
    ("intersection", "intersection_update", BinaryOp::And),
    ("difference", "difference_update", BinaryOp::Sub),
    ("symmetric_difference", "symmetric_difference_update", BinaryOp::Xor),
];

#[inline]
fn set(c: &Call) -> Result<Namespace> {
    match c.at(0) {
        Value::Set(set) => Ok(set.clone()),
        _ if let Value::Set(set) | Value::FrozenSet(set) = c.receiver() => Ok(set),
        other => Err(other.refuse("a set")),
    }
}

fn given(c: &Call, name: &str) -> Result<Namespace> {
    if c.get(name).is_bound() { c.read(name, |items| c.interp.set_of(items)) } else { Ok(Shared::new(Dict::default())) }
}

fn update(c: &Call, set: &Namespace, operator: BinaryOp) -> Result<()> {
    c.rest("others").iter().try_for_each(|other| c.interp.update_set(set, operator, &c.interp.set_of(other)?))
}

pub fn register(r: &mut Registry) {
    r.def("set(items=...)", "A new set.", "set('aba')", |c| given(c, "items").map(Value::Set));
    r.constructs(Native::Set);
    r.def("frozenset(items=...)", "A set that cannot change, and so can be a key.", "frozenset([1, 2])", |c| {
        given(c, "items").map(Value::FrozenSet)
    });
    r.constructs(Native::FrozenSet);

    for (class, wrap) in [(Native::FrozenSet, Value::FrozenSet as fn(_) -> _), (Native::Set, Value::Set)] {
        r.members_of(class);
        r.method("copy(self)", move |c| c.interp.set_of(&c.receiver()).map(wrap));
        for (name, _, operator) in OPERATIONS {
            let combine = move |c: &Call| {
                let result = Shared::new(set(c)?.read().clone());
                update(c, &result, operator).map(|()| wrap(result))
            };
            r.add(name, Some("self, *others"), "", "", Box::new(combine));
        }
        r.method("issubset(self, other)", |c| c.interp.is_subset(&set(c)?, &given(c, "other")?));
        r.method("issuperset(self, other)", |c| c.interp.is_subset(&given(c, "other")?, &set(c)?));
        r.method("isdisjoint(self, other)", |c| {
            let common = given(c, "other")?;
            c.interp.update_set(&common, BinaryOp::And, &set(c)?)?;
            Ok(c.interp.truth(&Value::Set(common))?.negated())
        });
    }

    for (_, name, operator) in OPERATIONS {
        r.add(name, Some("self, *others"), "", "", Box::new(move |c| update(c, &set(c)?, operator).map(Value::from)));
    }
    r.method("__init__(self, items=...)", |c| {
        let items = given(c, "items")?.read().clone();
        set(c).map(|set| *set.write() = items)
    });
    r.method("add(self, item)", |c| c.interp.insert(&set(c)?, c.at(1), Value::None));
    r.method("discard(self, item)", |c| c.interp.remove(&set(c)?, c.at(1)).map(drop));
    r.method("remove(self, item)", |c| {
        let set = set(c)?;
        c.interp.remove(&set, c.at(1))?.map(drop).ok_or_else(|| c.interp.missing_key(&set, c.at(1)))
    });
    r.method("clear(self)", |c| set(c).map(|set| *set.write() = Dict::default()));
    r.method("pop(self)", |c| {
        // The first that a loop would meet, unless finding that takes long.
        const FEW: usize = 64;
        let set = set(c)?;
        let last = set.read().known()?.next_back().map(|(item, _)| item.clone());
        let item =
            if set.read().len() <= FEW { c.interp.next(&mut c.interp.builtin_cursor(&c.receiver())?)? } else { last };
        let item = item.ok_or_else(|| error!(Code::ValueEmpty, "this set is empty").raising(Native::KeyError))?;
        c.interp.remove(&set, &item).map(|_| item)
    });
}
