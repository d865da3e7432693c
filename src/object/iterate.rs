//! Iteration. Where the items cannot be listed, one value stands for all of them.

use super::{is_exception, set::listed};
use crate::code::Code;
use crate::error::{Error, Result, error, fail};
use crate::eval::{Generator, Interp};
use crate::journal::Shared;
use crate::native::Native;
use crate::shape::Dim;
use crate::stack::roomy;
use crate::syntax::symbol;
use crate::value::{Cursor, Dict, List, Part, Tuple, TupleKind, Unknown, Value, deep};
use std::rc::Rc;

/// If memory ran out after so many items of a generator function, then the function is the likely cause.
#[cold]
fn runaway(error: Error, source: &Value, items: usize) -> Error {
    match source.downcast::<Generator>() {
        Some(Generator { def, .. }) if error.code == Code::LimitMemory && !def.is_expression && items >= 100_000 => {
            error!(Code::LimitGenerator, "`{}` has yielded {items} items, which fill the memory", def.name)
                .help("if it never ends, take some of them, as in `itertools.islice(items, 100)`")
        }
        _ => error,
    }
}

fn changed(container: &str) -> Error {
    let error = error!(Code::ValueChanged, "this {container} changed size while a loop went through it");
    error.help("go through a copy, made with `list(…)`").raising(Native::RuntimeError)
}

/// The dict behind a value such as `d.keys()`, and what the value shows of it.
pub fn view_of(value: &Value) -> Option<(Rc<Shared<Dict>>, Part)> {
    let part = match value.native()? {
        Native::DictKeys => Part::Keys,
        Native::DictValues => Part::Values,
        Native::DictItems => Part::Items,
        _ => return None,
    };
    if let Value::Dict(dict) = value.slot(symbol!("mapping")) { Some((dict, part)) } else { None }
}

fn entries_of(dict: Rc<Shared<Dict>>, part: Part) -> Cursor {
    let length = dict.read().len();
    Cursor::Entries { dict, part, position: 0, length }
}

impl Interp {
    pub fn cursor(&self, value: &Value) -> Result<Cursor> {
        if value.downcast::<Generator>().is_some() {
            return Ok(Cursor::Next(value.clone(), false));
        }
        match self.custom(value, symbol!("__iter__"), &[]).transpose()? {
            None => self.builtin_cursor(value),
            Some(Value::Iter(fresh)) if Rc::strong_count(&fresh) == 1 => Ok(fresh.read().clone()),
            Some(unknown) if unknown.is_opaque() => self.builtin_cursor(&unknown),
            Some(iterator) if self.has_special(&iterator, symbol!("__next__")) => Ok(Cursor::Next(iterator, false)),
            Some(other) => fail!(Code::TypeIterate, "`__iter__` gave {}, which has no `__next__`", other.described()),
        }
    }

    pub fn builtin_cursor(&self, value: &Value) -> Result<Cursor> {
        let source = match value.clone().current() {
            Value::Str(text) => return Ok(Cursor::Text(text, 0)),
            Value::Dict(dict) => return Ok(entries_of(dict, Part::Keys)),
            Value::Iter(_) => return Ok(Cursor::Next(value.clone(), false)),
            Value::Set(set) | Value::FrozenSet(set) if !set.read().open => {
                let items = Tuple::new(TupleKind::Plain, listed(&set.read()));
                return Ok(Cursor::Members { set, items, position: 0 });
            }
            Value::Tensor(tensor) if tensor.rank() == 0 => {
                return Err(error!(Code::ShapeRank, "{tensor} is a scalar, which has no items to go through")
                    .blame(&tensor)
                    .raising(Native::TypeError));
            }
            Value::Tuple(tuple) => tuple.require_every_item().map(|()| Value::Tuple(tuple))?,
            source @ (Value::Tensor(_) | Value::List(_) | Value::Range(_) | Value::Bytes(_)) => source,
            Value::Unknown(Unknown::Vague(vague)) => match vague.items() {
                Some(items) => Value::tuple(items),
                None => Unknown::Any(vague.cause).into(),
            },
            source @ Value::Unknown(Unknown::Any(_) | Unknown::Failed | Unknown::Str) => source,
            Value::Set(_) | Value::FrozenSet(_) => Value::UNKNOWN,
            _ if let Some((dict, part)) = view_of(value) => return Ok(entries_of(dict, part)),
            _ if self.has_special(value, symbol!("__getitem__")) => value.clone(),
            _ if value.is_opaque() || self.type_of(value)?.is_open => {
                value.require_supported().map(|()| Value::UNKNOWN)?
            }
            _ if value.is(Native::Int) => {
                return Err(
                    error!(Code::TypeIterate, "an int has no items to go through").help("`range(n)` counts to it")
                );
            }
            _ => fail!(Code::TypeIterate, "{} has no items to go through", value.described()),
        };
        Ok(Cursor::Over(source, 0))
    }

    /// What `iter` gives.
    pub fn iterator(&self, value: &Value) -> Result<Value> {
        let cursor = self.cursor(value)?;
        Ok(if let Cursor::Next(iterator, _) = &cursor { iterator.clone() } else { cursor.into() })
    }

    /// Iterators over each of `values`, to feed a zip, a map or a filter.
    pub fn sources(&self, values: &[Value]) -> Result<Rc<Tuple>> {
        Ok(Tuple::new(
            TupleKind::Plain,
            values.iter().map(|value| self.cursor(value).map(Value::from)).collect::<Result<_>>()?,
        ))
    }

    /// The next item, or an unknowable error if it is not known whether there is one.
    pub fn next(&self, cursor: &mut Cursor) -> Result<Option<Value>> {
        self.next_at(cursor, 0)
    }

    fn next_at(&self, cursor: &mut Cursor, depth: usize) -> Result<Option<Value>> {
        self.tick()?;
        match cursor {
            _ if self.is_exhausted() => Err(Error::unknowable()),
            Cursor::Over(source, position) => {
                let item = self.nth(source, *position)?;
                *position += i64::from(item.is_some());
                // One that has ended stays so, even if its list grows.
                if item.is_none() && !matches!(source, Value::Tuple(_) | Value::Range(_)) {
                    *cursor = Cursor::Text("".into(), 0);
                }
                Ok(item)
            }
            Cursor::Text(text, at) => {
                let next = text[*at..].chars().next().map(|character| &text[*at..*at + character.len_utf8()]);
                *at += next.map_or(0, str::len);
                Ok(next.map(Value::from))
            }
            Cursor::Entries { dict, part, position, length } => {
                let dict = dict.read();
                if dict.open {
                    return Err(Error::unknowable());
                }
                if dict.len() != *length {
                    return Err(changed("dict"));
                }
                Ok(dict.next_from(position).map(|(key, value)| match part {
                    Part::Keys => key.clone(),
                    Part::Values => value.clone(),
                    Part::Items => Value::tuple([key.clone(), value.clone()]),
                }))
            }
            Cursor::Members { set, items, position } => {
                if set.read().len() != items.items.len() && !set.read().open {
                    return Err(changed("set"));
                }
                Ok(items.items.get(*position).cloned().inspect(|_| *position += 1))
            }
            Cursor::Next(iterator, has_begun) => self.advance_at(iterator, std::mem::replace(has_begun, true), depth),
            Cursor::Until(parts) => {
                let item = self.invoke(&parts.items[0], [])?;
                Ok((!self.equal(&item, &parts.items[1])?.known()?).then_some(item))
            }
            Cursor::Zip { sources, is_strict } => Ok(self.next_of_each(sources, *is_strict, depth)?.map(Value::tuple)),
            Cursor::Enumerate(sources) => Ok(self.next_of_each(sources, false, depth)?.map(Value::tuple)),
            Cursor::Map(function, sources) => {
                self.next_of_each(sources, false, depth)?.map(|items| self.invoke(function, items)).transpose()
            }
            Cursor::Filter(test, sources) => {
                while let Some(item) = self.advance_at(&sources.items[0], false, depth)? {
                    let verdict = if test.is_none() { item.clone() } else { self.invoke(test, [item.clone()])? };
                    match self.truth(&verdict)?.known() {
                        Ok(true) => return Ok(Some(item)),
                        Ok(false) => {}
                        Err(error) => return self.put_back(sources, vec![item]).and(Err(error)),
                    }
                }
                Ok(None)
            }
        }
    }

    fn nth(&self, source: &Value, at: i64) -> Result<Option<Value>> {
        let has_more = |length: &Dim| {
            length
                .known()
                .or_else(|| length.refreshed().known())
                .map(|length| at < length)
                .ok_or_else(Error::unknowable)
        };
        Ok(match source {
            Value::Tuple(tuple) => tuple.items.get(at as usize).cloned(),
            Value::List(list) => list.read().known()?.get(at as usize).cloned(),
            Value::Bytes(bytes) => bytes.get(at as usize).map(|byte| usize::from(*byte).into()),
            Value::Range(range) => has_more(&range.length)?.then(|| range.at(at).into()),
            Value::Tensor(tensor) => {
                has_more(tensor.size(0))?.then(|| self.get_item(source, &at.into())).transpose()?
            }
            Value::Unknown(_) => return Err(Error::unknowable()),
            // Without its data, it may never raise the error that ends it.
            _ if self.mode == crate::eval::Mode::Check
                && self.has_special(source, symbol!("__len__"))
                && !has_more(&self.length(source)?.to_dim()?)? =>
            {
                None
            }
            _ => self.until_raised(Native::IndexError, at > 0, || self.get_item(source, &at.into()))?,
        })
    }

    /// The next item of an iterator.
    pub fn advance(&self, iterator: &Value) -> Result<Option<Value>> {
        self.advance_at(iterator, false, 0)
    }

    fn advance_at(&self, iterator: &Value, has_begun: bool, depth: usize) -> Result<Option<Value>> {
        match iterator {
            Value::Iter(shared) => {
                let mut cursor = shared.read().clone();
                let item = deep(depth, || self.next_at(&mut cursor, depth + 1));
                *shared.write() = cursor;
                item
            }
            _ if let Some(generator) = iterator.downcast::<Generator>() => {
                Ok(generator.resume(self, iterator, Ok(Value::None))?.item())
            }
            _ if iterator.is_opaque() => Err(Error::unknowable()),
            _ => self.until_raised(Native::StopIteration, has_begun, || {
                self.special(iterator, symbol!("__next__"), &[]).unwrap_or_else(|| Err(iterator.refuse("an iterator")))
            }),
        }
    }

    /// The item that the program's method gives, or `None` once that raises `end`.
    fn until_raised(
        &self,
        end: Native,
        may_have_ended: bool,
        item: impl FnOnce() -> Result<Value>,
    ) -> Result<Option<Value>> {
        let doubts = self.doubts.get();
        match self.catching(item) {
            Err(error) if is_exception(&error, end) || is_exception(&error, Native::StopIteration) => Ok(None),
            // Where a condition was not known, the end may have been passed.
            Ok(_) if may_have_ended && self.doubts.get() > doubts => Err(Error::unknowable()),
            item => item.map(Some),
        }
    }

    fn next_of_each(&self, sources: &mut Rc<Tuple>, is_strict: bool, depth: usize) -> Result<Option<Vec<Value>>> {
        let (iterators, mut items) = (sources.clone(), Vec::with_capacity(sources.items.len()));
        for source in &iterators.items {
            match self.advance_at(source, false, depth) {
                Ok(Some(item)) => items.push(item),
                Ok(None) => {
                    let has_more = |other| self.advance_at(other, false, depth).is_ok_and(|item| item.is_some());
                    if is_strict && (!items.is_empty() || iterators.items[1..].iter().any(has_more)) {
                        fail!(Code::ValueLength, "the lengths differ: input {} ends before another", items.len());
                    }
                    return Ok(None);
                }
                Err(error) if error.is_unknowable() => return self.put_back(sources, items).and(Err(error)),
                Err(error) => return Err(error),
            }
        }
        Ok((!items.is_empty()).then_some(items))
    }

    /// Counts these items, one from each of the first sources, among what those have left.
    fn put_back(&self, sources: &mut Rc<Tuple>, taken: Vec<Value>) -> Result<()> {
        let mut iterators = sources.items.clone();
        for (iterator, item) in iterators.iter_mut().zip(taken) {
            let (count, other) = self.remainder(&Cursor::Next(iterator.clone(), false))?;
            let item = if count.is(0) { item } else { Value::any_of(&[item, other]) };
            *iterator = Cursor::Over(Value::repeated(count + 1, item), 0).into();
        }
        *sources = Tuple::new(TupleKind::Plain, iterators);
        Ok(())
    }

    /// How many items are left, and a value that stands for any of them. Where an iterator is then, is not known.
    pub fn remainder(&self, cursor: &Cursor) -> Result<(Dim, Value)> {
        let of_each = |sources: &Tuple| -> Result<(Dim, Vec<Value>)> {
            let each = sources.items.iter().map(|source| self.remainder(&Cursor::Next(source.clone(), false)));
            let (counts, items): (Vec<_>, _) = each.collect::<Result<_>>()?;
            let finite = counts.into_iter().filter(|count| count.known().is_none_or(|count| count < i64::MAX / 2));
            Ok((finite.reduce(|a, b| a.least(&b)).unwrap_or_else(Dim::unknown), items))
        };
        Ok(match cursor {
            Cursor::Next(Value::Iter(shared), _) => {
                let cursor = std::mem::replace(&mut *shared.write(), Cursor::UNKNOWN);
                roomy(|| self.remainder(&cursor))?
            }
            Cursor::Next(iterator, _) if let Some(generator) = iterator.downcast::<Generator>() => {
                generator.remainder(self)?
            }
            Cursor::Over(unknown @ Value::Unknown(Unknown::Failed | Unknown::Any(_)), _) => {
                (Dim::unknown(), unknown.clone())
            }
            Cursor::Over(source @ (Value::Tuple(_) | Value::List(_) | Value::Range(_) | Value::Tensor(_)), at) => {
                let item = match source.listed() {
                    Some(items) => Value::any_of(items.get(*at as usize..).unwrap_or_default()),
                    None => self.get_item(source, &Dim::unknown().into())?,
                };
                (self.length(source)?.to_dim()? - *at, item)
            }
            Cursor::Members { items, position, .. } => {
                let left = &items.items[*position..];
                (left.len().into(), Value::any_of(left))
            }
            Cursor::Text(text, at) => (text[*at..].chars().count().into(), Unknown::Str.into()),
            Cursor::Entries { dict, part, position, .. } if !dict.read().open => {
                let (dict, mut position) = (dict.read().clone(), *position);
                let left = std::iter::from_fn(|| {
                    dict.next_from(&mut position).map(|(key, value)| (key.clone(), value.clone()))
                });
                let (keys, values): (Vec<_>, Vec<_>) = left.unzip();
                let (key, value) = (Value::any_of(&keys), Value::any_of(&values));
                (
                    keys.len().into(),
                    match part {
                        Part::Keys => key,
                        Part::Values => value,
                        Part::Items => Value::tuple([key, value]),
                    },
                )
            }
            Cursor::Over(..) | Cursor::Entries { .. } | Cursor::Next(..) | Cursor::Until(_) => {
                (Dim::unknown(), Value::UNKNOWN)
            }
            Cursor::Zip { sources, .. } | Cursor::Enumerate(sources) => {
                of_each(sources).map(|(count, items)| (count, Value::tuple(items)))?
            }
            Cursor::Map(function, sources) => {
                of_each(sources).and_then(|(count, items)| Ok((count, self.invoke(function, items)?)))?
            }
            Cursor::Filter(_, sources) => (Dim::unknown(), Value::any_of(&of_each(sources)?.1)),
        })
    }

    pub fn collect(&self, value: &Value) -> Result<List> {
        match value {
            Value::Tuple(tuple) if tuple.items.len() < 1024 => {
                tuple.require_every_item().map(|()| List { items: tuple.items.clone(), length: None })
            }
            _ => self.collect_up_to(value, usize::MAX),
        }
    }

    pub fn collect_up_to(&self, value: &Value, most: usize) -> Result<List> {
        let (mut cursor, mut list) = (self.cursor(value)?, List::default());
        if let Value::Range(range) = value {
            list.make_room((range.length.known().unwrap_or(0) as usize).min(most))?;
        }
        // Making the items may be a long loop, as over a dataset.
        let mut pace = crate::shape::here()
            .filter(|_| matches!(cursor, Cursor::Map(..) | Cursor::Over(Value::Instance(_), _)))
            .and_then(|site| self.pace_of(site, &[]));
        while list.items.len() < most {
            let is_cut = pace.as_mut().is_some_and(|pace| self.has_settled(pace, Some(&cursor), None));
            match if is_cut { Err(Error::unknowable()) } else { self.next(&mut cursor) } {
                Ok(Some(item)) => list.push(item).map_err(|error| runaway(error, value, list.items.len()))?,
                Ok(None) => break,
                Err(error) if error.is_unknowable() => {
                    let (count, item) = self.remainder(&cursor)?;
                    list.blur(count + list.items.len(), Some(item));
                    break;
                }
                Err(error) => return Err(runaway(error, value, list.items.len())),
            }
        }
        Ok(list)
    }

    /// All items, or an unknowable error.
    pub fn items(&self, value: &Value) -> Result<Vec<Value>> {
        let mut list = self.collect(value)?;
        list.known()?;
        Ok(std::mem::take(&mut list.items))
    }

    /// The keys and values of a mapping, or the pairs in a sequence.
    pub fn entries(&self, value: &Value) -> Result<Vec<(Value, Value)>> {
        let iterates_as_dict =
            |class| self.member(&class, symbol!("__iter__")).value.downcast::<crate::eval::Builtin>().is_some();
        if let Value::Dict(dict) = value.plain()
            && (matches!(value, Value::Dict(_)) || iterates_as_dict(self.type_of(value)?))
        {
            return Ok(dict.read().known()?.map(|(key, value)| (key.clone(), value.clone())).collect());
        }
        if matches!(value, Value::Instance(_))
            && let Some(keys) = self.optional_attribute(value, symbol!("keys"))?
        {
            let keys = self.items(&self.invoke(&keys, [])?)?;
            return keys.into_iter().map(|key| self.get_item(value, &key).map(|value| (key, value))).collect();
        }
        let pair = |item: &Value| match &self.items(item)?[..] {
            [key, value] => Ok((key.clone(), value.clone())),
            other => fail!(Code::ValueUnpack, "an entry is a key and a value, but this one has {} parts", other.len()),
        };
        self.items(value)?.iter().map(pair).collect()
    }

    /// Adds the entries of a mapping, or a sequence of pairs.
    pub fn update(&self, dict: &Rc<Shared<Dict>>, more: &Value) -> Result<()> {
        if let Value::Dict(more) = more
            && !dict.read().has_objects
            && !more.read().has_objects
        {
            let more = more.read().clone();
            dict.write().open |= more.open;
            return more.keyed().try_for_each(|(key, value)| dict.write().insert(Some(key), value.clone()));
        }
        match self.entries(more) {
            Err(error) if error.is_unknowable() => dict.write().put(None, Value::UNKNOWN),
            entries => entries?.into_iter().try_for_each(|(key, value)| self.insert(dict, &key, value))?,
        }
        Ok(())
    }

    pub fn extend(&self, list: &Value, more: &Value) -> Result<()> {
        let Value::List(list) = list.plain() else { return Err(list.refuse("a list")) };
        let more = self.collect(more)?;
        list.write().append(&more)
    }
}
