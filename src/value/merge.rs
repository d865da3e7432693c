//! What is still known of a value when it is open which of two paths the program took.

use super::{Claim, Cursor, Dict, Instance, List, Object, Truth, Tuple, Unknown, Vague, Value, deep};
use crate::journal::{Merge, Relation, Shared, State};
use crate::native::Native;
use crate::shape::Dim;
use crate::tensor::{Device, Tensor};
use std::rc::Rc;

/// Deeper than this, merged containers become unknown. It bounds the work on those that contain themselves.
const MAX_DEPTH: usize = 8;

impl Value {
    /// One value that stands for each of `values`.
    pub fn any_of(values: &[Self]) -> Self {
        values.iter().cloned().reduce(|a, b| a.merged(&b, &Merge::either())).unwrap_or(Self::UNKNOWN)
    }

    fn merged_at(&self, other: &Self, how: &Merge, depth: usize) -> Self {
        if let Some(merged) = self.merged_alike(other, how, depth) {
            return merged;
        }
        let was_unknown = matches!(self, Self::Unknown(_)) && self.vague().is_none();
        how.lose(!was_unknown && !self.as_dim().is_some_and(|dim| dim.depends_on_data()));
        let native = |value: &Self| if let Self::Instance(_) = value { None } else { value.native() };
        let kinds = native(self).zip(native(other));
        // An integer may go on to be a size.
        let is_one_type =
            matches!(kinds, Some((a, b)) if a == b && matches!(a, Native::Float | Native::Bool | Native::Str));
        let are_numbers = matches!(kinds, Some((Native::Float, Native::Int) | (Native::Int, Native::Float)));
        let is_vacant = |value: &Self| value.is_blank() || value.as_dim().is_some_and(|dim| dim.has_unknown_number());
        how.differ(!is_one_type && !are_numbers && !is_vacant(self));
        match kinds {
            Some((Native::Bool, Native::Bool)) if let Some(chosen) = self.chosen_by_claim(other, how) => chosen.into(),
            Some((Native::Int, Native::Int)) => Dim::unknown().into(),
            Some((Native::Float | Native::Int, Native::Float | Native::Int)) => Unknown::Float.into(),
            Some((Native::Bool, Native::Bool)) => Unknown::Bool.into(),
            Some((Native::Str, Native::Str)) => Unknown::Str.into(),
            _ => Unknown::Any(self.cause().or(other.cause())).into(),
        }
    }

    /// One of two bools, where a claim about dims says which.
    fn chosen_by_claim(&self, other: &Self, how: &Merge) -> Option<Truth> {
        let Relation::Sides(claim) = &how.relation else { return None };
        let claim = Truth::Claimed(claim.downcast_ref::<Claim>()?.clone());
        let truth = |value: &Self| match value {
            Self::Bool(known) => Truth::Known(*known),
            Self::Unknown(Unknown::Claim(claim)) => Truth::Claimed((**claim).clone()),
            _ => Truth::Unknown,
        };
        Some(match (truth(self), truth(other)) {
            (Truth::Known(true), otherwise) => claim.or(otherwise),
            (then, Truth::Known(true)) => claim.negated().or(then),
            (then, otherwise) => claim.clone().and(then).or(claim.negated().and(otherwise)),
        })
    }

    /// `None` if nothing is left to know but perhaps a type.
    fn merged_alike(&self, other: &Self, how: &Merge, depth: usize) -> Option<Self> {
        // A container that is being put into itself cannot be read.
        let tables = |a: &Shared<Dict>, b: &Shared<Dict>| {
            Some(Shared::new(a.try_read()?.merged_at(&*b.try_read()?, how, depth)))
        };
        Some(match (self, other) {
            _ if self.is_same(other) => self.clone(),
            (Self::Cell(cell), inner) | (inner, Self::Cell(cell)) => {
                let inner = if let Self::Cell(twin) = inner { twin.read().clone() } else { inner.clone() };
                let merged = inner.merged(&cell.read(), how);
                *cell.write() = merged;
                Self::Cell(cell.clone())
            }
            (Self::Unbound, only) | (only, Self::Unbound) => {
                how.differ(only.is_bound());
                only.clone()
            }
            (failed @ Self::Unknown(Unknown::Failed), _) | (_, failed @ Self::Unknown(Unknown::Failed)) => {
                failed.clone()
            }
            (Self::Unknown(Unknown::Vague(a)), Self::Unknown(Unknown::Vague(b))) if Rc::ptr_eq(a, b) => self.clone(),
            (Self::Unknown(Unknown::Vague(_)), _) | (_, Self::Unknown(Unknown::Vague(_))) => {
                how.differ(true);
                Vague::either(self, other, how)?
            }
            (Self::Unknown(Unknown::Argument(a)), Self::Unknown(Unknown::Argument(b))) if a == b => self.clone(),
            (Self::Tensor(a), Self::Tensor(b)) => {
                let a = a.current()?;
                let merged = a.merged(&b.current()?)?;
                let known = |x: &Tensor| x.axes.iter().filter(|axis| !axis.size.depends_on_data()).count();
                how.lose(a.has_data() || known(&a) > known(&merged));
                how.differ(
                    known(&a) > known(&merged) || a.device() != merged.device() && merged.device() == Device::Unknown,
                );
                // What indexing would have required of the bounds is gone with them.
                how.differ(a.extent().is_some() && merged.extent().is_none());
                merged.into()
            }
            (Self::Instance(a), Self::Instance(b)) => merged_objects(a, b, how)?,
            (Self::Size(a), Self::Size(b)) if a.size == b.size => self.clone(),
            (Self::Size(a), _) if other.as_dim().is_some_and(|b| a.size.equals(b).is_certain()) => self.clone(),
            _ if self.identity().is_none() && self.native() == other.native() && self.is_same_key(other) => {
                self.clone()
            }
            _ if depth >= MAX_DEPTH => return None,
            (Self::Tuple(a), Self::Tuple(b)) if a.items.len() == b.items.len() => {
                Self::Tuple(Tuple::new(a.kind, pairwise(&a.items, &b.items, how, depth)))
            }
            (Self::Slice(a), Self::Slice(b)) => {
                Self::Slice(Tuple::new(a.kind, pairwise(&a.items, &b.items, how, depth)))
            }
            (Self::List(a), Self::List(b)) => a.try_read()?.merged_at(&*b.try_read()?, how, depth).into(),
            (Self::Dict(a), Self::Dict(b)) => Self::Dict(tables(a, b)?),
            (Self::Set(a), Self::Set(b)) => Self::Set(tables(a, b)?),
            (Self::FrozenSet(a), Self::FrozenSet(b)) => Self::FrozenSet(tables(a, b)?),
            (Self::Opaque(object), _) => object.merged(other, &|a, b| a.merged_at(b, how, depth + 1))?,
            _ => return None,
        })
    }
}

/// A new object that stands for two of one class. Models nest deeply, so each pair is merged once, at any depth.
fn merged_objects(a: &Object, b: &Object, how: &Merge) -> Option<Value> {
    let pair = (a.id(), b.id());
    if let Some(done) = how.pairs.borrow().get(&pair) {
        return done.downcast_ref().cloned();
    }
    let (ours, theirs) = (a.try_read()?.clone(), b.try_read()?.clone());
    if !Rc::ptr_eq(&ours.class, &theirs.class) {
        return None;
    }
    let merged = Shared::new(ours.clone());
    how.pairs.borrow_mut().insert(pair, Box::new(Value::Instance(merged.clone())));
    *merged.write() = deep(0, || Ok(ours.merged(&theirs, how))).ok()?;
    Some(Value::Instance(merged))
}

fn pairwise(ours: &[Value], theirs: &[Value], how: &Merge, depth: usize) -> Vec<Value> {
    let merged = |(a, b): (&Value, &Value)| deep(0, || Ok(a.merged_at(b, how, depth + 1))).unwrap_or(Value::UNKNOWN);
    ours.iter().zip(theirs).map(merged).collect()
}

impl List {
    fn merged_at(&self, other: &Self, how: &Merge, depth: usize) -> Self {
        let (ours, theirs) = (self.len(), other.len());
        how.weight.update(|weight| weight + self.items.len() as u64);
        // A list that keeps only its last few items grows at first as if it kept all.
        let has_stopped = |(length, growth): &(Dim, Dim)| *length == ours && &theirs - &ours != *growth;
        let is_window = matches!(&how.relation, Relation::Settled(growths) if growths.iter().any(has_stopped));
        if ours == theirs && self.length.is_some() == other.length.is_some() && !is_window {
            return Self { items: pairwise(&self.items, &other.items, how, depth), length: self.length.clone() };
        }
        let length = match &how.relation {
            Relation::Repeated(passes) => {
                let length = &ours + (&theirs - &ours) * passes;
                let length =
                    if length.depends_on_data() && !passes.depends_on_data() { Dim::unknown() } else { length };
                how.growths.borrow_mut().extend((!length.depends_on_data()).then(|| (length.clone(), theirs - ours)));
                length
            }
            Relation::Settled(_) if self.length.is_some() && !is_window => ours,
            _ => Dim::unknown(),
        };
        how.differ(true);
        let either = Merge::either();
        let any = self.items.iter().chain(&other.items).cloned().reduce(|a, b| a.merged_at(&b, &either, depth + 1));
        how.lose(self.length.is_none() || is_window || either.has_lost.get());
        Self { items: vec![any.unwrap_or(Value::UNKNOWN)], length: Some(length) }
    }
}

impl Dict {
    fn merged_at(&self, other: &Self, how: &Merge, depth: usize) -> Self {
        let mut merged = self.clone();
        how.weight.update(|weight| weight + self.len() as u64);
        for (key, theirs) in other.keyed() {
            let merge = || self.find(&key).unwrap_or(&Value::Unbound).merged_at(theirs, how, depth + 1);
            let value = how.excusing(|| is_unread(&key.value, how), merge);
            merged.put(Some(key), value);
        }
        if let Relation::Sides(_) = how.relation {
            how.differ(self.keyed().any(|(key, _)| other.find(&key).is_none() && !is_unread(&key.value, how)));
        }
        merged.open |= other.open || merged.len() > self.len().min(other.len());
        merged
    }
}

fn is_unread(name: &Value, how: &Merge) -> bool {
    matches!((name, &how.is_read), (Value::Str(name), Some(is_read)) if !is_read(name))
}

macro_rules! states {
    ($($type:ty),*) => {$(
        impl State for $type {
            fn merged(&self, other: &Self, how: &Merge) -> Self {
                self.merged_at(other, how, 0)
            }
        }
    )*};
}

states!(Value, List, Dict);

/// The variables of a frame.
impl State for Vec<Value> {
    fn merged(&self, other: &Self, how: &Merge) -> Self {
        let at = |values: &Self, index: usize| values.get(index).cloned().unwrap_or_default();
        (0..self.len().max(other.len())).map(|index| at(self, index).merged(&at(other, index), how)).collect()
    }
}

impl State for Instance {
    fn merged(&self, other: &Self, how: &Merge) -> Self {
        let mut merged = self.clone();
        if let (Some(ours), Some(theirs)) = (&self.dict, &other.dict)
            && let Value::Dict(dict) = Value::Dict(ours.clone()).merged(&Value::Dict(theirs.clone()), how)
        {
            merged.dict = Some(dict);
        }
        for (name, theirs) in &other.slots {
            merged.set_slot(*name, self.slot(*name).merged(theirs, how));
        }
        let is_one_class = Rc::ptr_eq(&self.class, &other.class);
        merged.payload = if is_one_class { self.payload.merged(&other.payload, how) } else { Value::UNKNOWN };
        merged
    }
}

impl State for Cursor {
    fn merged(&self, other: &Self, how: &Merge) -> Self {
        let is_alike = match (self, other) {
            (Self::Over(a, ours), Self::Over(b, theirs)) => ours == theirs && a.is_opaque() == b.is_opaque(),
            (Self::Text(_, ours), Self::Text(_, theirs)) => ours == theirs,
            (Self::Entries { position: ours, .. }, Self::Entries { position: theirs, .. })
            | (Self::Members { position: ours, .. }, Self::Members { position: theirs, .. }) => ours == theirs,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        };
        how.differ(!is_alike);
        how.lose(!is_alike && !matches!(self, Self::Over(Value::Unknown(_), _)));
        if is_alike { self.clone() } else { Self::UNKNOWN }
    }
}
