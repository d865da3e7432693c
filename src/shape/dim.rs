//! A size: an integer, or a polynomial over free dims in one sorted normal form.

use super::{Condition, facts};
use crate::syntax::Symbol;
use std::{borrow::Cow, cell::Cell, ops, rc::Rc};

/// A size with more parts than this becomes an unknown, which bounds the cost of everything else.
const MAX_WEIGHT: usize = 200;
/// A minimum or maximum weighs this much, since a proof has two cases for each.
const EXTREME_WEIGHT: usize = 16;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Dim {
    Int(i64),
    /// Sorted by product, without zero coefficients, and never just a constant.
    Sum(Rc<Vec<Term>>),
}

/// A sorted product of atoms, and its coefficient.
pub type Term = (Vec<Atom>, i64);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Atom {
    Free(Symbol),
    /// A number that depends on data.
    Unknown(u32),
    /// A required argument of a model that nothing builds. It fits anything, but equals itself, and is at least 1.
    Argument(Symbol),
    Div(Dim, Dim),
    Min(Dim, Dim),
    Max(Dim, Dim),
    /// Only made for display. In the normal form `a % b` is `a - b * (a // b)`.
    Mod(Dim, Dim),
}

thread_local! {
    pub(super) static UNKNOWNS: Cell<u32> = const { Cell::new(0) };
}

pub(super) fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.saturating_abs() } else { gcd(b, a.wrapping_rem(b)) }
}

/// The sorted product `atoms` divided by `factors`, if it has them all.
fn without(atoms: &[Atom], factors: &[Atom]) -> Option<Vec<Atom>> {
    let mut rest = atoms.to_vec();
    for factor in factors {
        rest.remove(rest.iter().position(|atom| atom == factor)?);
    }
    Some(rest)
}

impl Atom {
    pub(super) fn operands(&self) -> Option<(&Dim, &Dim)> {
        match self {
            Self::Div(a, b) | Self::Min(a, b) | Self::Max(a, b) | Self::Mod(a, b) => Some((a, b)),
            Self::Free(_) | Self::Unknown(_) | Self::Argument(_) => None,
        }
    }
}

impl Dim {
    pub const ZERO: Self = Self::Int(0);
    pub const ONE: Self = Self::Int(1);

    pub fn free(name: Symbol) -> Self {
        Self::atom(Atom::Free(name))
    }

    pub fn unknown() -> Self {
        UNKNOWNS.set(UNKNOWNS.get().wrapping_add(1));
        Self::atom(Atom::Unknown(UNKNOWNS.get()))
    }

    pub(super) fn atom(atom: Atom) -> Self {
        Self::from_terms(vec![(vec![atom], 1)])
    }

    pub fn known(&self) -> Option<i64> {
        if let Self::Int(value) = self { Some(*value) } else { None }
    }

    /// As `known`, for a size with which arithmetic cannot overflow.
    pub fn modest(&self) -> Option<i64> {
        self.known().filter(|number| i32::try_from(*number).is_ok())
    }

    /// Whether it is this very integer. A free dim that might happen to be is not.
    pub fn is(&self, value: i64) -> bool {
        self.known() == Some(value)
    }

    pub fn depends_on_data(&self) -> bool {
        self.find(&mut |atom| matches!(atom, Atom::Unknown(_) | Atom::Argument(_))).is_some()
    }

    /// As `depends_on_data`, but not for a model's required arguments.
    pub fn has_unknown_number(&self) -> bool {
        self.find(&mut |atom| matches!(atom, Atom::Unknown(_))).is_some()
    }

    pub fn argument(name: Symbol) -> Self {
        Self::atom(Atom::Argument(name))
    }

    pub fn as_argument(&self) -> Option<Symbol> {
        if let Some(Atom::Argument(name)) = self.only_atom() { Some(*name) } else { None }
    }

    fn only_atom(&self) -> Option<&Atom> {
        let Self::Sum(terms) = self else { return None };
        if let [(atoms, 1)] = &terms[..]
            && let [atom] = &atoms[..]
        {
            Some(atom)
        } else {
            None
        }
    }

    pub fn as_free(&self) -> Option<Symbol> {
        if let Some(Atom::Free(name)) = self.only_atom() { Some(*name) } else { None }
    }

    pub(super) fn terms(&self) -> Cow<'_, [Term]> {
        match self {
            Self::Int(0) => Vec::new().into(),
            Self::Int(value) => vec![(Vec::new(), *value)].into(),
            Self::Sum(terms) => terms[..].into(),
        }
    }

    pub(super) fn constant(&self) -> i64 {
        match self {
            Self::Int(value) => *value,
            Self::Sum(terms) => terms.first().filter(|(atoms, _)| atoms.is_empty()).map_or(0, |term| term.1),
        }
    }

    /// The first atom, innermost first, that passes the test.
    pub(super) fn find(&self, test: &mut impl FnMut(&Atom) -> bool) -> Option<&Atom> {
        let Self::Sum(terms) = self else { return None };
        terms.iter().flat_map(|(atoms, _)| atoms).find_map(|atom| {
            let inner = atom.operands().and_then(|(a, b)| a.find(test).or_else(|| b.find(test)));
            inner.or_else(|| test(atom).then_some(atom))
        })
    }

    pub(super) fn atoms(&self) -> Vec<Atom> {
        let mut atoms = Vec::new();
        self.find(&mut |atom| {
            atoms.extend((!atoms.contains(atom)).then(|| atom.clone()));
            false
        });
        atoms
    }

    pub fn free_dims(&self) -> Vec<Symbol> {
        self.atoms()
            .into_iter()
            .filter_map(|atom| if let Atom::Free(name) = atom { Some(name) } else { None })
            .collect()
    }

    pub(super) fn from_terms(mut terms: Vec<Term>) -> Self {
        terms.sort_unstable();
        let mut overflowed = false;
        terms.dedup_by(|next, kept| {
            let alike = next.0 == kept.0;
            if alike {
                let (sum, overflow) = kept.1.overflowing_add(next.1);
                (kept.1, overflowed) = (sum, overflowed || overflow);
            }
            alike
        });
        terms.retain(|term| term.1 != 0);
        match &terms[..] {
            _ if overflowed || terms.iter().any(|term| term.1 == i64::MIN) => Self::unknown(),
            [] => Self::ZERO,
            [(atoms, value)] if atoms.is_empty() => Self::Int(*value),
            _ => {
                let (sum, mut weight) = (Self::Sum(Rc::new(terms)), 0);
                let too_heavy = sum.find(&mut |atom| {
                    weight += if let Atom::Min(..) | Atom::Max(..) = atom { EXTREME_WEIGHT } else { 1 };
                    weight > MAX_WEIGHT
                });
                if too_heavy.is_some() { Self::unknown() } else { sum }
            }
        }
    }

    /// Multiplication that takes no fact into account.
    pub(super) fn times(&self, other: &Self) -> Self {
        if self.is(1) || other.is(1) {
            return if self.is(1) { other } else { self }.clone();
        }
        let (mut terms, others) = (Vec::new(), other.terms());
        for (left, a) in self.terms().iter() {
            for (right, b) in others.iter() {
                let Some(coefficient) = a.checked_mul(*b) else { return Self::unknown() };
                let mut atoms = [&left[..], right].concat();
                atoms.sort_unstable();
                terms.push((atoms, coefficient));
            }
        }
        Self::from_terms(terms)
    }

    /// Rebuilds it with some atoms replaced, simplifying by the current facts.
    pub(super) fn rewrite(&self, replace: &impl Fn(&Atom) -> Option<Self>) -> Self {
        let Self::Sum(terms) = self else { return self.clone() };
        let rebuild = |atom: &Atom| {
            replace(atom).unwrap_or_else(|| {
                match (atom, atom.operands().map(|(a, b)| (a.rewrite(replace), b.rewrite(replace)))) {
                    (Atom::Div(..), Some((a, b))) => a.floor_div(&b),
                    (Atom::Min(..), Some((a, b))) => a.least(&b),
                    (Atom::Max(..), Some((a, b))) => a.greatest(&b),
                    _ => Self::atom(atom.clone()),
                }
            })
        };
        let product = |(atoms, coefficient): &Term| {
            atoms.iter().fold(Self::Int(*coefficient), |so_far, atom| so_far * rebuild(atom))
        };
        terms.iter().map(product).sum()
    }

    /// The same size, simplified by whatever has been assumed since it was made.
    pub fn refreshed(&self) -> Self {
        if self.known().is_some() || !facts::with(|facts| facts.concern(self)) {
            return self.clone();
        }
        let value = |atom: &Atom| {
            if let Atom::Free(name) = atom { facts::with(|facts| facts.value_of(*name)) } else { None }
        };
        super::prover::on_one_budget(|| self.rewrite(&value))
    }

    /// Writes it as `factor * atom + rest`, if the atom occurs only in that way.
    pub(super) fn linear_in(&self, atom: &Atom) -> Option<(Self, Self)> {
        let (mut factor, mut rest) = (Vec::new(), Vec::new());
        for (atoms, coefficient) in self.terms().into_owned() {
            match without(&atoms, std::slice::from_ref(atom)) {
                Some(others) => factor.push((others, coefficient)),
                None => rest.push((atoms, coefficient)),
            }
        }
        let (factor, rest) = (Self::from_terms(factor), Self::from_terms(rest));
        let absent = |part: &Self| part.find(&mut |other| other == atom).is_none();
        (!factor.is(0) && absent(&factor) && absent(&rest)).then_some((factor, rest))
    }

    /// The positive factor that all terms of all `dims` share: an integer times free dims.
    pub(super) fn common_factor(dims: &[&Self]) -> Self {
        let terms: Vec<Term> = dims.iter().flat_map(|dim| dim.terms().into_owned()).collect();
        let mut shared = Vec::new();
        for atom in terms.first().into_iter().flat_map(|term| &term.0).filter(|atom| matches!(atom, Atom::Free(_))) {
            shared.push(atom.clone());
            if !terms.iter().all(|term| without(&term.0, &shared).is_some()) {
                shared.pop();
            }
        }
        Self::from_terms(vec![(shared, terms.iter().fold(0, |so_far, term| gcd(so_far, term.1)).max(1))])
    }

    /// Polynomial division, if it leaves no remainder.
    pub fn exact_div(&self, divisor: &Self) -> Option<Self> {
        if let (Self::Int(a), Self::Int(b)) = (self, divisor) {
            return (a.checked_rem(*b)? == 0).then(|| Self::Int(a / b));
        }
        let leading = |dim: &Self| {
            dim.terms().iter().max_by(|a, b| a.0.len().cmp(&b.0.len()).then_with(|| b.0.cmp(&a.0))).cloned()
        };
        let (lead, lead_coefficient) = leading(divisor)?;
        let (mut rest, mut quotient) = (self.clone(), Self::ZERO);
        for _ in 0..MAX_WEIGHT {
            let Some((atoms, coefficient)) = leading(&rest) else { return Some(quotient) };
            let factor = (coefficient.checked_rem(lead_coefficient)? == 0).then(|| coefficient / lead_coefficient)?;
            let step = Self::from_terms(vec![(without(&atoms, &lead)?, factor)]);
            rest = rest - step.times(divisor);
            quotient = quotient + step;
        }
        None
    }

    /// Python's `//`. Dividing by zero gives an unknown: callers refuse that first.
    pub fn floor_div(&self, divisor: &Self) -> Self {
        match (self, divisor) {
            (_, Self::Int(0 | i64::MIN)) => Self::unknown(),
            (_, Self::Int(negative)) if *negative < 0 => (-self).floor_div(&-divisor),
            (Self::Int(a), Self::Int(b)) => Self::Int(a.div_euclid(*b)),
            (_, Self::Int(positive)) => self.div_by_integer(*positive),
            _ => self.exact_div(divisor).unwrap_or_else(|| {
                let common = Self::common_factor(&[self, divisor]);
                match (self.exact_div(&common), divisor.exact_div(&common)) {
                    (Some(a), Some(b)) if !common.is(1) => a.floor_div(&b),
                    _ if self.at_least(0).is_certain() && self.less_than(divisor).is_certain() => Self::ZERO,
                    _ => Self::atom(Atom::Div(self.clone(), divisor.clone())),
                }
            }),
        }
    }

    fn div_by_integer(&self, divisor: i64) -> Self {
        let terms = self.terms();
        // -a // d is -((a + d - 1) // d), so that rounding up has one form, in which `a` occurs once.
        if terms.iter().all(|(atoms, coefficient)| atoms.is_empty() || *coefficient < 0) && self.known().is_none() {
            return -&(-self + (divisor - 1)).floor_div(&divisor.into());
        }
        // (a // c + rest) // d is (a + c * rest) // (c * d), which keeps repeated halving short.
        for (atoms, coefficient) in terms.iter().filter(|_| divisor > 1) {
            if let ([Atom::Div(a, c @ Self::Int(_))], 1) = (&atoms[..], coefficient) {
                let rest = self - Self::atom(atoms[0].clone());
                return (a + c.times(&rest)).floor_div(&(c * divisor));
            }
        }
        let part = |of: fn(i64, i64) -> i64| {
            Self::from_terms(terms.iter().map(|(atoms, c)| (atoms.clone(), of(*c, divisor))).collect())
        };
        let (whole, remainder) = (part(i64::div_euclid), part(i64::rem_euclid));
        let terms = remainder.terms();
        let varying = terms.iter().filter(|term| !term.0.is_empty());
        let common = varying.fold(divisor, |so_far, term| gcd(so_far, term.1));
        let numerator = Self::from_terms(terms.iter().map(|(atoms, c)| (atoms.clone(), c / common)).collect());
        let divisor = divisor / common;
        let (low, high) = numerator.bounds();
        if low.div_euclid(divisor.into()) == high.div_euclid(divisor.into()) {
            return whole + low.div_euclid(divisor.into()) as i64;
        }
        // Where the remainder is known, (n + 1) // 2 and n // 2 differ by a constant and should look it.
        let offset = numerator.constant();
        let varying = &numerator - offset;
        if let Some(residue) = facts::with(|facts| facts.residue(&varying, divisor)) {
            return whole + Self::atom(Atom::Div(varying, divisor.into())) + (residue + offset) / divisor;
        }
        whole + Self::atom(Atom::Div(numerator, divisor.into()))
    }

    pub fn ceil_div(&self, divisor: &Self) -> Self {
        (self + divisor - 1).floor_div(divisor)
    }

    /// Python's `%`.
    pub fn modulo(&self, divisor: &Self) -> Self {
        match (self, divisor) {
            (Self::Int(a), Self::Int(b)) if *b > 0 => Self::Int(a.rem_euclid(*b)),
            _ => self - divisor * self.floor_div(divisor),
        }
    }

    pub fn least(&self, other: &Self) -> Self {
        self.extreme(other, false)
    }

    pub fn greatest(&self, other: &Self) -> Self {
        self.extreme(other, true)
    }

    fn extreme(&self, other: &Self, greatest: bool) -> Self {
        let (first, second) = if self > other { (self, other) } else { (other, self) };
        if self.at_most(other).is_certain() {
            if greatest { other } else { self }.clone()
        } else if other.at_most(self).is_certain() {
            if greatest { self } else { other }.clone()
        } else if self.depends_on_data() || other.depends_on_data() {
            Self::unknown()
        } else {
            Self::atom(if greatest { Atom::Max } else { Atom::Min }(first.clone(), second.clone()))
        }
    }

    /// Turns `b * (a // b)` into `a` wherever `b` is known to divide `a`.
    fn cancelled(self) -> Self {
        for (atoms, coefficient) in self.terms().iter() {
            for atom in atoms {
                let Atom::Div(a, b) = atom else { continue };
                let term = Self::from_terms(vec![(atoms.clone(), *coefficient)]);
                if let Some(rest) = term.exact_div(&b.times(&Self::atom(atom.clone())))
                    && facts::with(|facts| facts.divides(b, a))
                {
                    return (&self - term + rest.times(a)).cancelled();
                }
            }
        }
        self
    }

    /// Its value when each free dim has the size that `size_of` gives.
    pub fn evaluate(&self, size_of: &impl Fn(Symbol) -> i128) -> Option<i128> {
        let Self::Sum(terms) = self else { return self.known().map(i128::from) };
        let floor =
            |a: i128, b: i128| if b < 0 { a.checked_neg()?.checked_div_euclid(-b) } else { a.checked_div_euclid(b) };
        let value = |atom: &Atom| match atom {
            Atom::Free(name) => Some(size_of(*name)),
            Atom::Div(a, b) => floor(a.evaluate(size_of)?, b.evaluate(size_of)?),
            Atom::Min(a, b) => Some(a.evaluate(size_of)?.min(b.evaluate(size_of)?)),
            Atom::Max(a, b) => Some(a.evaluate(size_of)?.max(b.evaluate(size_of)?)),
            Atom::Unknown(_) | Atom::Argument(_) | Atom::Mod(..) => None,
        };
        terms.iter().try_fold(0_i128, |sum, (atoms, coefficient)| {
            sum.checked_add(
                atoms.iter().try_fold(i128::from(*coefficient), |product, atom| product.checked_mul(value(atom)?))?,
            )
        })
    }

    pub fn equals(&self, other: impl Into<Self>) -> Condition {
        let other = other.into();
        Condition::Zero(if *self == other { Self::ZERO } else { self - other })
    }

    pub fn at_least(&self, other: impl Into<Self>) -> Condition {
        Condition::NotNegative(self - other)
    }

    pub fn at_most(&self, other: impl Into<Self>) -> Condition {
        Condition::NotNegative(other.into() - self)
    }

    pub fn less_than(&self, other: impl Into<Self>) -> Condition {
        Condition::NotNegative(other.into() - self - 1)
    }

    /// Worded as a bound where it can be.
    pub fn differs_from_one(&self) -> Condition {
        if self.at_least(1).is_certain() { self.at_least(2) } else { self.equals(1).negated() }
    }

    pub fn divisible_by(&self, divisor: impl Into<Self>) -> Condition {
        Condition::Zero(self.modulo(&divisor.into()))
    }
}

impl From<i64> for Dim {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<i32> for Dim {
    fn from(value: i32) -> Self {
        Self::Int(value.into())
    }
}

impl From<usize> for Dim {
    fn from(value: usize) -> Self {
        i64::try_from(value).map_or_else(|_| Self::unknown(), Self::Int)
    }
}

impl From<&Dim> for Dim {
    fn from(dim: &Dim) -> Self {
        dim.clone()
    }
}

macro_rules! arithmetic {
    ($trait:ident $method:ident $checked:ident |$a:ident, $b:ident| $general:expr) => {
        impl<T: Into<Dim>> ops::$trait<T> for &Dim {
            type Output = Dim;

            fn $method(self, other: T) -> Dim {
                match (self, &other.into()) {
                    (Dim::Int(a), Dim::Int(b)) => a.$checked(*b).map_or_else(Dim::unknown, Dim::Int),
                    ($a, $b) => $general,
                }
            }
        }

        impl<T: Into<Dim>> ops::$trait<T> for Dim {
            type Output = Dim;

            fn $method(self, other: T) -> Dim {
                (&self).$method(other)
            }
        }
    };
}

arithmetic!(Add add checked_add |a, b| Dim::from_terms([a.terms(), b.terms()].concat()));
arithmetic!(Sub sub checked_sub |a, b| a + -b);
arithmetic!(Mul mul checked_mul |a, b| a.times(b).cancelled());

impl ops::Neg for &Dim {
    type Output = Dim;

    fn neg(self) -> Dim {
        self.times(&Dim::Int(-1))
    }
}

impl std::iter::Sum for Dim {
    fn sum<I: Iterator<Item = Self>>(dims: I) -> Self {
        dims.fold(Self::ZERO, |sum, dim| sum + dim)
    }
}

impl std::iter::Product for Dim {
    fn product<I: Iterator<Item = Self>>(dims: I) -> Self {
        dims.fold(Self::ONE, |product, dim| product * dim)
    }
}
