use super::{Dict, Value};
use crate::error::{Error, Result, fail};
use crate::journal::Shared;
use crate::limits::reserve;
use crate::native::Native;
use crate::shape::Dim;
use crate::stack::{has_room, roomy};
use std::rc::Rc;

/// How deep `==`, `repr` and hashing follow containers, which may contain themselves.
const MAX_DEPTH: usize = 1000;

/// Runs one level of a walk through nested values.
pub fn deep<T>(depth: usize, walk: impl FnOnce() -> Result<T>) -> Result<T> {
    if depth > MAX_DEPTH {
        fail!(Code::LimitDepth, "this value is nested more than {MAX_DEPTH} levels deep, or contains itself");
    }
    crate::limits::check_interrupt()?;
    roomy(walk)
}

/// Has a container's contents dropped where the stack has room, as they may be nested to any depth.
#[inline]
pub fn release<T: Default>(contents: &mut T) {
    if !has_room() {
        roomy(|| drop(std::mem::take(contents)));
    }
}

pub struct Tuple {
    pub items: Vec<Value>,
    pub kind: TupleKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TupleKind {
    Plain,
    /// The shape of one of PyTorch's tensors.
    Size,
    /// What `chunk` has cut along this axis. Its last items are there only for some sizes, and are empty for others.
    Chunks(usize),
    /// The name of its class, and of its fields.
    Named(&'static str, &'static [&'static str]),
}

impl Tuple {
    pub fn new(kind: TupleKind, items: Vec<Value>) -> Rc<Self> {
        Rc::new(Self { items, kind })
    }

    /// For what counts its items or takes them out. A join does not mind those that are missing.
    #[inline]
    pub fn require_every_item(&self) -> Result<()> {
        let (TupleKind::Chunks(axis), Some(Value::Tensor(last))) = (self.kind, self.items.last()) else {
            return Ok(());
        };
        crate::shape::require(last.size(axis).at_least(1)).map_err(|why| {
            let error = crate::error::error!(Code::ShapeSplit, "this gives fewer than {} chunks", self.items.len());
            error.because(why).blame(last)
        })
    }
}

#[derive(Clone, Default)]
pub struct List {
    pub items: Vec<Value>,
    /// Set when the items cannot be listed. `items` then holds one value that stands for any of them.
    pub length: Option<Dim>,
}

impl List {
    pub fn len(&self) -> Dim {
        self.length.clone().unwrap_or_else(|| self.items.len().into())
    }

    pub fn known(&self) -> Result<&Vec<Value>> {
        if self.length.is_some() { Err(Error::unknowable()) } else { Ok(&self.items) }
    }

    /// Makes room for `more` items, within the memory limit.
    pub fn make_room(&mut self, more: usize) -> Result<()> {
        let needed = self.items.len().saturating_add(more);
        if needed > self.items.capacity() {
            let capacity = needed.max(2 * self.items.len()) as u128;
            reserve(capacity * size_of::<Value>() as u128, || format!("a list of {needed} items"))?;
            self.items.reserve(more);
        }
        Ok(())
    }

    /// A new place at its end, unless that needs more memory or its items are not known.
    #[inline]
    pub fn place_at_end(&mut self) -> Option<&mut Value> {
        (self.length.is_none() && self.items.len() < self.items.capacity()).then(|| self.items.push_mut(Value::None))
    }

    #[inline]
    pub fn push(&mut self, item: Value) -> Result<()> {
        if self.length.is_none() && self.items.len() < self.items.capacity() {
            self.items.push(item);
            return Ok(());
        }
        self.length = self.length.take().map(|length| length + 1);
        self.make_room(1)?;
        self.items.push(item);
        if self.length.is_some() {
            self.items = vec![Value::any_of(&self.items)];
        }
        Ok(())
    }

    pub fn append(&mut self, more: &Self) -> Result<()> {
        let length = (self.length.is_some() || more.length.is_some()).then(|| self.len() + more.len());
        self.make_room(more.items.len())?;
        self.items.extend_from_slice(&more.items);
        length.into_iter().for_each(|length| self.blur(length, None));
        Ok(())
    }

    /// Gives up which item is where, after a change that cannot be followed.
    pub fn blur(&mut self, length: Dim, added: Option<Value>) {
        self.items.extend(added);
        (self.items, self.length) = (vec![Value::any_of(&self.items)], Some(length));
    }
}

pub struct Range {
    pub start: Dim,
    pub stop: Dim,
    pub step: Dim,
    pub length: Dim,
}

impl Range {
    pub fn value(start: Dim, stop: Dim, step: Dim) -> Result<Value> {
        let length = crate::ops::create::range_length(&start, &stop, &step)?;
        Ok(Value::Range(Rc::new(Self { start, stop, step, length })))
    }

    pub fn at(&self, position: impl Into<Dim>) -> Dim {
        &self.start + &self.step * position
    }
}

/// The state of an iteration. The tuples hold the iterators that feed it.
#[derive(Clone)]
pub enum Cursor {
    /// Through a sequence, at this position. An object is indexed until that fails.
    Over(Value, i64),
    /// Through a string, at this byte.
    Text(Rc<str>, usize),
    /// Through a dict, which must keep this length.
    Entries {
        dict: Rc<Shared<Dict>>,
        part: Part,
        position: usize,
        length: usize,
    },
    /// Through the items that a set had, which must keep their number.
    Members {
        set: Rc<Shared<Dict>>,
        items: Rc<Tuple>,
        position: usize,
    },
    /// Through an iterator, which others may advance too. The flag says whether it has given an item.
    Next(Value, bool),
    /// Calls a function until it gives the second value.
    Until(Rc<Tuple>),
    Zip {
        sources: Rc<Tuple>,
        is_strict: bool,
    },
    /// The first source counts.
    Enumerate(Rc<Tuple>),
    Map(Value, Rc<Tuple>),
    Filter(Value, Rc<Tuple>),
}

/// What a view of a dict shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Keys,
    Values,
    Items,
}

impl Cursor {
    /// How many items are left, if that is known without making them.
    pub fn left(&self) -> Option<i64> {
        match self {
            Self::Over(Value::Range(range), at) => Some(range.length.known()? - at),
            Self::Over(Value::Tensor(tensor), at) => Some(tensor.size(0).known()? - at),
            Self::Over(Value::List(list), at) => Some(list.read().known().ok()?.len() as i64 - at),
            Self::Over(Value::Tuple(tuple), at) => Some(tuple.items.len() as i64 - at),
            Self::Next(Value::Iter(inner), _) => inner.try_read()?.left(),
            Self::Zip { sources, .. } | Self::Enumerate(sources) | Self::Map(_, sources) => {
                let each = sources.items.iter().map(|source| Self::Next(source.clone(), false).left());
                each.collect::<Option<Vec<_>>>()?.into_iter().min()
            }
            _ => None,
        }
    }

    /// A copy that is so many items further on, for one whose `left` is known.
    pub fn skipping(&self, count: i64) -> Self {
        let further = |sources: &Tuple| {
            let each = sources.items.iter().map(|source| Self::Next(source.clone(), false).skipping(count).into());
            Tuple::new(TupleKind::Plain, each.collect())
        };
        match self {
            Self::Over(source, at) => Self::Over(source.clone(), at + count),
            Self::Next(Value::Iter(inner), _) => inner.read().skipping(count),
            Self::Zip { sources, is_strict } => Self::Zip { sources: further(sources), is_strict: *is_strict },
            Self::Enumerate(sources) => Self::Enumerate(further(sources)),
            Self::Map(function, sources) => Self::Map(function.clone(), further(sources)),
            _ => Self::UNKNOWN,
        }
    }

    pub const UNKNOWN: Self = Self::Over(Value::UNKNOWN, 0);

    pub fn native(&self) -> Native {
        match self {
            Self::Zip { .. } => Native::Zip,
            Self::Enumerate(_) => Native::Enumerate,
            Self::Map(..) => Native::Map,
            Self::Filter(..) => Native::Filter,
            _ => Native::Iterator,
        }
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        if let Self::Over(value, _) | Self::Next(value, _) | Self::Map(value, _) | Self::Filter(value, _) = self {
            release(value);
        }
    }
}

impl Drop for Tuple {
    fn drop(&mut self) {
        release(&mut self.items);
    }
}

impl Drop for List {
    fn drop(&mut self) {
        release(&mut self.items);
    }
}
