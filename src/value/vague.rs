//! A value that is not known, of which something is known all the same: it is one of a few cases, one for each rank
//! that some unknown tensor may have.

use super::{Tuple, TupleKind, Unknown, Value};
use crate::dialect::Dialect;
use crate::error::joined;
use crate::journal::{Merge, fresh_id};
use crate::kernels::DType;
use crate::shape::{Axis, Dim};
use crate::syntax::Span;
use crate::tensor::{Device, Tensor};
use std::rc::Rc;

/// The rank that stands for all higher ones too.
const OPEN_RANK: usize = 6;
/// With more cases than this, a value is simply unknown.
const MOST_CASES: usize = 2 * (OPEN_RANK + 1);

#[derive(Clone)]
pub struct Vague {
    /// The likeliest last. Their dtypes are guesses, so no error may rest on one.
    pub cases: Vec<Case>,
    /// The same for values that come from one unknown tensor. Only their cases that share a world go together.
    pub source: u64,
    /// Whether the last case answers questions about sizes, as it does where the others only lack a batch axis.
    pub leans: bool,
    pub cause: Option<Span>,
}

#[derive(Clone)]
pub struct Case {
    pub value: Value,
    /// A bit for each case of the source in which it is so.
    pub worlds: u32,
    /// Whether it may have more axes.
    pub is_open: bool,
}

impl Case {
    pub fn tensor(&self) -> Option<Tensor> {
        if let Value::Tensor(tensor) = &self.value { tensor.current() } else { None }
    }

    fn shaped_as(tensor: &Tensor) -> Option<Self> {
        let blank = Tensor::without_data(tensor.dtype, tensor.axes.clone()).ok()?.with_dialect(tensor.dialect);
        blank.doubt_order();
        blank.place(Device::Unknown);
        Some(Self { value: blank.into(), worlds: 0, is_open: false })
    }

    fn is_like(&self, other: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (self.tensor(), other.tensor()) else { return false };
        ours.dialect == theirs.dialect && are_alike(&ours.axes, &theirs.axes)
    }
}

fn is_guess(axis: &Axis) -> bool {
    axis.size.has_unknown_number()
}

fn are_alike(ours: &[Axis], theirs: &[Axis]) -> bool {
    let is_alike = |(a, b): (&Axis, &Axis)| a.size == b.size || (is_guess(a) && is_guess(b));
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(is_alike)
}

impl Vague {
    /// Any tensor of these dialects, or one of just this rank.
    pub fn any(dialects: &[Dialect], rank: Option<usize>, cause: Option<Span>) -> Self {
        let mut cases = Vec::new();
        for &dialect in dialects {
            for own in rank.map_or(0..=OPEN_RANK, |rank| rank..=rank) {
                let axes = (0..own).map(|_| Axis::new(Dim::unknown())).collect();
                let Ok(tensor) = Tensor::without_data(DType::F32, axes) else { continue };
                let tensor = tensor.with_dialect(dialect);
                tensor.doubt_order();
                tensor.place(Device::Unknown);
                let is_open = rank.is_none() && own == OPEN_RANK;
                cases.push(Case { value: tensor.into(), worlds: 1 << cases.len(), is_open });
            }
        }
        Self { cases, source: fresh_id(), leans: false, cause }
    }

    /// A tensor of which only the shape is known.
    pub fn shaped_as(tensor: &Tensor) -> Value {
        Self::apart(Vec::from_iter(Case::shaped_as(tensor)), false, crate::shape::here().map(|site| site.span))
    }

    /// For cases that go together with those of no other value.
    pub fn apart(cases: Vec<Case>, leans: bool, cause: Option<Span>) -> Value {
        let mut cases = distinct(cases);
        for (case, at) in cases.iter_mut().zip(0..u32::BITS) {
            case.worlds = 1 << at;
        }
        Self { cases, source: fresh_id(), leans, cause }.simplest()
    }

    /// The plainest value that says as much.
    pub fn simplest(mut self) -> Value {
        let unknown = Value::Unknown(Unknown::Any(self.cause));
        if self.cases.iter().all(|case| case.is_open) || self.cases.iter().any(|case| case.value.is_opaque()) {
            return unknown;
        }
        let values = Vec::from_iter(self.cases.iter().map(|case| case.value.clone()));
        let are_all = |test: fn(&Value) -> bool| values.iter().all(test);
        let leaning = values.last().filter(|_| self.leans);
        if are_all(|value| matches!(value, Value::Bool(_) | Value::Unknown(Unknown::Bool))) {
            return Unknown::Bool.into();
        }
        if are_all(|value| value.number().is_some() || value.is_none()) {
            return leaning.cloned().unwrap_or_else(|| Value::any_of(&values));
        }
        if are_all(|value| matches!(value, Value::Tuple(_) | Value::List(_))) {
            match (leaning, self.items(), &values[0]) {
                (Some(Value::Tuple(shape)), ..) if shape.kind == TupleKind::Size => return Value::Tuple(shape.clone()),
                (_, Some(items), Value::Tuple(tuple)) => return Value::Tuple(Tuple::new(tuple.kind, items)),
                (_, Some(items), _) => return Value::list(items),
                _ => {}
            }
        }
        self.cases = distinct(self.cases);
        if self.cases.len() > MOST_CASES || self.says_nothing() || !are_all(|value| value.native().is_some()) {
            return unknown;
        }
        self.leans = self.is_closed() && (self.leans || self.differs_by_a_batch());
        self.into()
    }

    /// Its items, if each case is a sequence of as many.
    pub fn items(&self) -> Option<Vec<Value>> {
        let lists = self.cases.iter().map(|case| case.value.plain().listed()).collect::<Option<Vec<_>>>()?;
        let length = lists.first()?.len();
        let item = |at: usize| {
            let cases = self.cases.iter().zip(&lists).map(|(case, list)| Case { value: list[at].clone(), ..*case });
            Self { cases: cases.collect(), ..*self }.simplest()
        };
        lists.iter().all(|list| list.len() == length).then(|| (0..length).map(item).collect())
    }

    pub fn is_closed(&self) -> bool {
        self.cases.iter().all(|case| !case.is_open)
    }

    pub fn tensors(&self) -> Option<Vec<Tensor>> {
        self.cases.iter().map(Case::tensor).collect()
    }

    /// A layer such as `Identity` takes anything, so what it gives need not be a tensor.
    fn says_nothing(&self) -> bool {
        let Some(tensors) = self.tensors() else { return false };
        let is_blank = |tensor: &Tensor| tensor.axes.iter().all(is_guess);
        !self.is_closed() && tensors.iter().all(is_blank) && tensors.iter().any(|tensor| tensor.rank() == 0)
    }

    fn differs_by_a_batch(&self) -> bool {
        let Some([single, batched]) = self.tensors().and_then(|tensors| <[_; 2]>::try_from(tensors).ok()) else {
            return false;
        };
        single.rank() > 1 && batched.rank() > 1 && are_alike(&single.axes, &batched.axes[1..])
    }

    /// The one tensor that it is taken to be, if its rank is known.
    pub fn likeliest(&self) -> Option<Tensor> {
        let mut tensors = self.tensors()?;
        let last = tensors.pop()?;
        let has_one_rank = self.is_closed() && tensors.iter().all(|other| other.rank() == last.rank());
        if self.leans {
            return Some(last);
        }
        has_one_rank.then(|| tensors.iter().fold(last, |so_far, other| so_far.merged(other).unwrap_or(so_far)))
    }

    /// Its type, as in `f32[..., 20]`, if it is a tensor.
    pub fn type_text(&self) -> Option<String> {
        if let Some(tensor) = self.likeliest() {
            return Some(tensor.to_string());
        }
        let tensors = self.tensors()?;
        let last = tensors.last()?;
        let is_shared = |(from_end, axis): &(usize, &Axis)| {
            let has_it =
                |other: &Tensor| other.axes.iter().nth_back(*from_end).is_some_and(|own| own.size == axis.size);
            !is_guess(axis) && tensors.iter().all(has_it)
        };
        let shared = last.axes.iter().rev().enumerate().take_while(is_shared).count();
        let sizes = last.axes[last.rank() - shared..].iter().map(ToString::to_string);
        Some(format!("{}[{}]", last.dtype, joined(std::iter::once("...".into()).chain(sizes))))
    }

    /// What is known of a value that is one of two, of which some are vague and the others tensors.
    pub(super) fn either(ours: &Value, theirs: &Value, how: &Merge) -> Option<Value> {
        let cases_of = |value: &Value| match value.vague() {
            Some(vague) => vague.tensors().map(|_| vague.cases.clone()),
            None => {
                let Value::Tensor(tensor) = value else { return None };
                Some(vec![Case::shaped_as(&tensor.current()?)?])
            }
        };
        let (before, more) = (cases_of(ours)?, cases_of(theirs)?);
        how.lose(ours.vague().is_none() || !more.iter().all(|case| before.iter().any(|own| own.is_like(case))));
        let leans = [ours, theirs].iter().all(|value| value.vague().is_some_and(|vague| vague.leans));
        let mut cases = [before, more].concat();
        cases.sort_by_key(|case| case.tensor().map(|tensor| (tensor.dialect, tensor.rank())));
        Some(Self::apart(cases, leans, ours.cause().or(theirs.cause())))
    }
}

/// Joins the cases that say the same.
fn distinct(cases: Vec<Case>) -> Vec<Case> {
    let mut kept: Vec<Case> = Vec::new();
    for mut case in cases {
        if let Some(at) = kept.iter().position(|earlier| earlier.is_like(&case)) {
            let earlier = kept.remove(at);
            case.worlds |= earlier.worlds;
            case.is_open &= earlier.is_open;
            if let Some(both) = case.tensor().zip(earlier.tensor()).and_then(|(ours, theirs)| ours.merged(&theirs)) {
                case.value = both.into();
            }
        }
        kept.push(case);
    }
    kept
}

impl From<Vague> for Value {
    fn from(vague: Vague) -> Self {
        Self::Unknown(Unknown::Vague(Rc::new(vague)))
    }
}

impl Value {
    #[inline]
    pub fn vague(&self) -> Option<&Rc<Vague>> {
        if let Self::Unknown(Unknown::Vague(vague)) = self { Some(vague) } else { None }
    }

    /// Whether nothing at all is known of it, so that it may be any tensor.
    pub fn is_blank(&self) -> bool {
        matches!(self, Self::Unknown(Unknown::Any(_) | Unknown::Argument(_)))
    }

    /// The expression that gave the unknown from which it comes.
    pub fn cause(&self) -> Option<Span> {
        match self {
            Self::Unknown(Unknown::Any(cause)) => *cause,
            _ => self.vague()?.cause,
        }
    }
}
