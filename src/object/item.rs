//! `owner[key]`.

use crate::code::Code;
use crate::error::{Error, Result, abridged, count, error, fail};
use crate::eval::{Builtin, Interp};
use crate::journal::Shared;
use crate::ops::index::{self, resolve_slice};
use crate::shape::Dim;
use crate::syntax::symbol;
use crate::value::{Dict, List, Range, Tuple, TupleKind, Unknown, Value};
use std::rc::Rc;

/// The position that `key` means among the `length` items of `owner`.
fn position(owner: &Value, key: &Value, length: usize) -> Result<usize> {
    let index = key.to_int().map_err(|error| match error.code {
        Code::TypeArgument => error!(
            Code::TypeIndex,
            "{} is indexed by an integer or a slice, not by {}",
            owner.described(),
            key.described()
        ),
        _ => error,
    })?;
    let position = if index < 0 { index + length as i128 } else { index };
    if !(0..length as i128).contains(&position) {
        let code = if owner.is_shape() { Code::ShapeIndex } else { Code::ValueIndex };
        fail!(code, "index {index} is out of range: this {} has {}", owner.noun(), count(length, "item"));
    }
    Ok(position as usize)
}

/// A slice's start, stop and step.
type Bounds = [Option<Dim>; 3];

/// The positions that a slice selects among `length` items.
fn sliced(bounds: &Bounds, length: usize) -> Result<impl ExactSizeIterator<Item = usize> + use<>> {
    let (start, count, step) = resolve_slice(&length.into(), bounds)?;
    let (Some(start), Some(count), Some(step)) = (start.known(), count.known(), step.known()) else {
        return Err(Error::unknowable());
    };
    Ok((0..count as usize).map(move |at| (start + step * at as i64) as usize))
}

/// One of the items, when it is not known which. A change to it cannot be followed, so any that can change may have.
fn one_of(items: &[Value]) -> Value {
    // A run knows the data of these, and must not lose it to an index that has none.
    for item in items.iter().filter(|_| !crate::tensor::keeps_data(usize::MAX)) {
        match item {
            Value::List(list) => {
                let mut blurred = list.read().clone();
                blurred.blur(Dim::unknown(), None);
                *list.write() = blurred;
            }
            Value::Dict(table) | Value::Set(table) => table.write().open = true,
            Value::Tensor(tensor) if !tensor.is_scalar() => tensor.forget_data(),
            _ => {}
        }
    }
    Value::any_of(items)
}

/// The position of an item, or `None` if it may be any.
fn position_if_known(owner: &Value, key: &Value, length: usize) -> Result<Option<usize>> {
    match position(owner, key, length) {
        Err(error) if error.is_unknowable() && !key.is_failed() => Ok(None),
        position => position.map(Some),
    }
}

impl Interp {
    pub fn missing_key(&self, table: &Shared<Dict>, key: &Value) -> Error {
        let error = error!(Code::ValueKey, "there is no key {}", abridged(&self.outline(key).unwrap_or_default(), 80));
        let table = table.read();
        let keys = table.iter().filter_map(|(key, _)| if let Value::Str(text) = key { Some(&**text) } else { None });
        match key {
            Value::Str(text) if table.len() < 1000 => error.with_argument(key.clone()).suggest(text, keys),
            _ => error.with_argument(key.clone()),
        }
    }

    pub fn get_item(&self, owner: &Value, key: &Value) -> Result<Value> {
        if let Some(item) = self.custom(owner, symbol!("__getitem__"), std::slice::from_ref(key)) {
            return item;
        }
        match owner {
            Value::Type(_) if let Some(generic) = self.optional_attribute(owner, symbol!("__class_getitem__"))? => {
                self.invoke(&generic, [key.clone()])
            }
            // `np.r_[…]` and its kind are functions that are written with brackets.
            _ if owner.downcast().is_some_and(Builtin::is_indexed) => self.invoke(owner, [key.clone()]),
            // Any part of what tsr lacks is lacking too.
            Value::Opaque(_) if owner.is_opaque() => Ok(owner.clone()),
            Value::Unknown(_)
                if let Value::Str(name) = key
                    && let Some(part) = owner.part_of_argument(format_args!("[{name:?}]")) =>
            {
                Ok(part)
            }
            Value::Unknown(_) | Value::Tensor(_) if owner.vague().is_some() || crate::eval::holds_vague(key) => {
                self.in_each_case(&[owner.clone(), key.clone()], |pair| self.get_item(&pair[0], &pair[1]))
            }
            _ => self.builtin_get_item(owner, key),
        }
    }

    pub fn builtin_get_item(&self, owner: &Value, key: &Value) -> Result<Value> {
        let Value::Dict(dict) = owner else {
            return self.converting([owner, key], |[owner, key]| self.item_at(owner, key));
        };
        let Some(known) = self.key(dict, key)? else {
            let values: Vec<_> = dict.read().iter().map(|(_, value)| value.clone()).collect();
            return Ok(if dict.read().open || key.is_failed() { Value::UNKNOWN } else { one_of(&values) });
        };
        let found = dict.read().get(&known)?;
        found.ok_or_else(|| self.missing_key(dict, key))
    }

    fn item_at(&self, owner: &Value, key: &Value) -> Result<Value> {
        if let Value::Tuple(tuple) = owner {
            tuple.require_every_item()?;
        }
        Ok(match (owner, key) {
            (Value::Tensor(tensor), _) => {
                let indices = key.to_indices()?;
                let is_backwards =
                    |index: &index::Index| matches!(index, index::Index::Slice([.., Some(Dim::Int(..0))]));
                if !tensor.dialect.has_negative_steps() && indices.iter().any(is_backwards) {
                    return Err(error!(Code::ValueStep, "PyTorch has no negative steps").help("use `.flip(dim)`"));
                }
                index::get(tensor, &indices)?.into()
            }
            (Value::Tuple(tuple), Value::Slice(slice)) => {
                let kind = if tuple.kind == TupleKind::Size { tuple.kind } else { TupleKind::Plain };
                Value::Tuple(Tuple::new(
                    kind,
                    sliced(&Value::slice_bounds(&slice.items)?, tuple.items.len())?
                        .map(|at| tuple.items[at].clone())
                        .collect(),
                ))
            }
            (Value::Tuple(tuple), _) => position_if_known(owner, key, tuple.items.len())?
                .map_or_else(|| one_of(&tuple.items), |at| tuple.items[at].clone()),
            (Value::List(list), Value::Slice(slice)) => {
                let (bounds, list) = (Value::slice_bounds(&slice.items)?, list.read());
                if let Some(length) = &list.length {
                    return Ok(Value::repeated(resolve_slice(length, &bounds)?.1, list.items[0].clone()));
                }
                let (positions, mut part) = (sliced(&bounds, list.items.len())?, List::default());
                part.make_room(positions.len())?;
                part.items.extend(positions.map(|at| list.items[at].clone()));
                Value::List(Shared::new(part))
            }
            (Value::List(list), _) if list.read().length.is_some() => list.read().items[0].clone(),
            (Value::List(list), _) => {
                let length = list.read().items.len();
                match position_if_known(owner, key, length)? {
                    Some(at) => list.read().items[at].clone(),
                    None => one_of(&owner.to_several()?),
                }
            }
            (Value::Bytes(bytes), Value::Slice(slice)) => {
                Value::Bytes(sliced(&Value::slice_bounds(&slice.items)?, bytes.len())?.map(|at| bytes[at]).collect())
            }
            (Value::Bytes(bytes), _) => usize::from(bytes[position(owner, key, bytes.len())?]).into(),
            (Value::Str(text), _) => {
                crate::limits::reserve(5 * text.len() as u128, || "the characters of this text".into())?;
                let characters: Vec<char> = text.chars().collect();
                match key {
                    Value::Slice(slice) => sliced(&Value::slice_bounds(&slice.items)?, characters.len())?
                        .map(|at| characters[at])
                        .collect(),
                    _ => characters[position(owner, key, characters.len())?].to_string(),
                }
                .into()
            }
            (Value::Range(range), Value::Slice(slice)) => {
                let (start, count, step) = resolve_slice(&range.length, &Value::slice_bounds(&slice.items)?)?;
                Range::value(range.at(&start), range.at(&start + count * &step), &range.step * step)?
            }
            (Value::Range(range), _) => match range.length.known().filter(|_| key.to_int().is_ok()) {
                Some(length) => range.at(position(owner, key, length as usize)?).into(),
                None => key.to_dim().map(|_| Dim::unknown())?.into(),
            },
            (Value::Unknown(Unknown::Str), _) => owner.clone(),
            _ if self.type_of(owner)?.is_open => return Err(Error::unknowable()),
            _ if owner.is_function() => {
                return Err(error!(Code::TypeIndex, "a function cannot be indexed").help("call it with `(…)`"));
            }
            _ => fail!(Code::TypeIndex, "{} cannot be indexed", owner.described()),
        })
    }

    pub fn set_item(&self, owner: &Value, key: &Value, value: &Value) -> Result<()> {
        if super::has_methods(owner)
            && let Some(result) = self.special(owner, symbol!("__setitem__"), &[key.clone(), value.clone()])
        {
            return result.map(drop);
        }
        self.builtin_set_item(owner, key, value)
    }

    pub fn builtin_set_item(&self, owner: &Value, key: &Value, value: &Value) -> Result<()> {
        match owner {
            Value::Dict(dict) => self.insert(dict, key, value.clone()),
            Value::Tensor(_) => {
                self.converting([owner, key, value], |[owner, key, value]| self.set_at(owner, key, value))
            }
            _ => self.converting([key], |[key]| self.set_at(owner, key, value)),
        }
    }

    fn set_at(&self, owner: &Value, key: &Value, value: &Value) -> Result<()> {
        let result = match (owner, key) {
            (Value::Tensor(tensor), _) => {
                key.to_indices().and_then(|indices| index::set(tensor, &indices, &value.to_tensor()?))
            }
            (Value::List(list), Value::Slice(slice)) => {
                self.items(value).and_then(|items| splice(list, &slice.items, Some(items)))
            }
            (Value::List(list), _) => {
                let length = list.read().known().map(Vec::len);
                length.and_then(|length| position(owner, key, length)).map(|at| list.write().items[at] = value.clone())
            }
            _ if self.type_of(owner).map_or(true, |class| class.is_open) => Ok(()),
            _ => fail!(Code::TypeImmutable, "{} cannot be changed by assigning to an index", owner.described()),
        };
        match (&result, owner) {
            (Err(error), Value::Tensor(tensor)) if error.is_unknowable() => tensor.forget_written(),
            (Err(error), Value::List(list)) if error.is_unknowable() => {
                let mut blurred = list.read().clone();
                match key {
                    Value::Slice(_) => blurred.blur(Dim::unknown(), Some(Value::UNKNOWN)),
                    // Filling `[None] * n` in a loop leaves no `None`.
                    _ if blurred.items.iter().all(Value::is_none) => {
                        blurred = List { items: vec![value.clone()], length: Some(blurred.len()) }
                    }
                    _ => blurred.blur(blurred.len(), Some(value.clone())),
                }
                *list.write() = blurred;
            }
            _ => return result,
        }
        Ok(())
    }

    pub fn delete_item(&self, owner: &Value, key: &Value) -> Result<()> {
        match self.custom(owner, symbol!("__delitem__"), std::slice::from_ref(key)) {
            Some(result) => result.map(drop),
            None => self.builtin_delete_item(owner, key),
        }
    }

    pub fn builtin_delete_item(&self, owner: &Value, key: &Value) -> Result<()> {
        match owner {
            Value::List(list) => self.converting([key], |[key]| {
                let open_length = list.read().length.clone();
                if let Some(length) = open_length {
                    let gone = match key {
                        Value::Slice(slice) => resolve_slice(&length, &Value::slice_bounds(&slice.items)?)?.1,
                        _ => Dim::ONE,
                    };
                    list.write().length = Some(length - gone);
                    return Ok(());
                }
                if let Value::Slice(slice) = key {
                    return splice(list, &slice.items, None);
                }
                let length = list.read().known()?.len();
                position(owner, key, length).map(|at| drop(list.write().items.remove(at)))
            }),
            Value::Dict(dict) => self.remove(dict, key)?.map(drop).ok_or_else(|| self.missing_key(dict, key)),
            _ if owner.is_opaque() => Ok(()),
            _ => fail!(Code::TypeImmutable, "nothing can be deleted from {}", owner.described()),
        }
    }
}

/// Replaces a slice of a list, or with `None` deletes it.
fn splice(list: &Rc<Shared<List>>, bounds: &[Value], new: Option<Vec<Value>>) -> Result<()> {
    let (bounds, mut list) = (&Value::slice_bounds(bounds)?, list.write());
    let length = list.known()?.len();
    let mut positions: Vec<usize> = sliced(bounds, length)?.collect();
    match new {
        Some(new) if bounds[2].as_ref().is_none_or(|step| step.is(1)) => {
            let start = sliced(&[bounds[0].clone(), None, None], length)?.next().unwrap_or(length);
            list.make_room(new.len())?;
            list.items.splice(start..start + positions.len(), new);
        }
        Some(new) if new.len() == positions.len() => {
            positions.into_iter().zip(new).for_each(|(at, item)| list.items[at] = item)
        }
        Some(new) => fail!(
            Code::ValueLength,
            "this slice has {}, but there are {} to put in it",
            count(positions.len(), "item"),
            new.len()
        ),
        None => {
            positions.sort_unstable();
            let mut all = 0..;
            list.items.retain(|_| all.next().is_some_and(|at| positions.binary_search(&at).is_err()));
        }
    }
    Ok(())
}
