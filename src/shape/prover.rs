//! Decides conditions on sizes. It is sound and incomplete: `None` means that it could not tell.

use super::Condition;
use super::dim::{Atom, Dim, gcd};
use super::facts::{self, Domain, UNBOUNDED};
use crate::syntax::Symbol;
use std::cell::Cell;

/// Proofs build sizes, and building sizes asks for proofs. One budget covers a question and all that it leads to.
const EFFORT: u32 = 400;
const MAX_ENUMERATED: i128 = 512;

thread_local! {
    static EFFORT_LEFT: Cell<Option<u32>> = const { Cell::new(None) };
}

/// Has all the proofs that `reason` asks for share a budget, unless they do already.
pub(super) fn on_one_budget<T>(reason: impl FnOnce() -> T) -> T {
    if EFFORT_LEFT.get().is_some() {
        return reason();
    }
    EFFORT_LEFT.set(Some(EFFORT));
    let result = reason();
    EFFORT_LEFT.set(None);
    result
}

fn is_spent() -> bool {
    EFFORT_LEFT.get() == Some(0)
}

fn with_effort<T: Default>(reason: impl FnOnce() -> T) -> T {
    on_one_budget(|| {
        if is_spent() {
            return T::default();
        }
        EFFORT_LEFT.set(EFFORT_LEFT.get().map(|left| left - 1));
        reason()
    })
}

type Interval = (i128, i128);

/// Rounds bounds that have grown too large outwards, so that a large bound is never taken for an exact one.
fn widened((low, high): Interval) -> Interval {
    const EXACT: i128 = 1 << 62;
    (if low < -EXACT { -UNBOUNDED } else { low.min(EXACT) }, if high > EXACT { UNBOUNDED } else { high.max(-EXACT) })
}

fn product(a: Interval, b: Interval) -> Interval {
    let corners = [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].map(|(x, y)| x.saturating_mul(y));
    widened(corners.iter().fold((i128::MAX, i128::MIN), |(low, high), &corner| (low.min(corner), high.max(corner))))
}

impl Atom {
    fn bounds(&self) -> Interval {
        let anything = (-UNBOUNDED, UNBOUNDED);
        match (self, self.operands().map(|(a, b)| (a.bounds(), b.bounds()))) {
            (Self::Free(name), _) => facts::with(|facts| (facts.domain(*name).low, facts.domain(*name).high)),
            (Self::Argument(_), _) => (1, UNBOUNDED),
            (Self::Min(..), Some((a, b))) => (a.0.min(b.0), a.1.min(b.1)),
            (Self::Max(..), Some((a, b))) => (a.0.max(b.0), a.1.max(b.1)),
            (Self::Div(..), Some((a, b))) if b.0 >= 1 => {
                let quotient = |x: i128, y: i128| if x.abs() == UNBOUNDED { x } else { x.div_euclid(y) };
                (quotient(a.0, b.0).min(quotient(a.0, b.1)), quotient(a.1, b.0).max(quotient(a.1, b.1)))
            }
            _ => anything,
        }
    }
}

impl Dim {
    pub(super) fn bounds(&self) -> Interval {
        let Self::Sum(terms) = self else { return (self.constant().into(), self.constant().into()) };
        terms.iter().fold((0, 0), |sum, (atoms, coefficient)| {
            let start = (i128::from(*coefficient), i128::from(*coefficient));
            let term = atoms.iter().fold(start, |so_far, atom| product(so_far, atom.bounds()));
            widened((sum.0 + term.0, sum.1 + term.1))
        })
    }

    pub(super) fn only_free_dim(&self) -> Option<Symbol> {
        let mut leaves = self.atoms().into_iter().filter(|atom| atom.operands().is_none());
        if let (Some(Atom::Free(name)), None) = (leaves.next(), leaves.next()) { Some(name) } else { None }
    }

    /// For a size in one dim with only constant divisors: the period `p` of its remainders, and what it is on each
    /// of the `p` classes of sizes, as (the least such size, a polynomial in a dim that counts periods).
    pub(super) fn by_residue(&self) -> Option<(i64, Vec<(i64, Dim)>)> {
        let name = self.only_free_dim()?;
        let Domain { low, step, .. } = facts::with(|facts| facts.domain(name));
        let period = self.atoms().iter().try_fold(step, |period, atom| match atom {
            Atom::Free(_) => Some(period),
            Atom::Div(_, Dim::Int(divisor)) => period.checked_mul(divisor / gcd(period, *divisor)),
            _ => None,
        })?;
        if period == 1 || i128::from(period / step) > MAX_ENUMERATED {
            return None;
        }
        let periods = Dim::free(Symbol::new("#periods")) - 1;
        let class =
            |first: i64| (first, self.rewrite(&|atom| (*atom == Atom::Free(name)).then(|| &periods * period + first)));
        Some((period, (0..period / step).map(|index| class(low as i64 + index * step)).collect()))
    }
}

fn unanimous(mut verdicts: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let first = verdicts.next()??;
    verdicts.all(|verdict| verdict == Some(first)).then_some(first)
}

impl Condition {
    pub fn is_certain(&self) -> bool {
        self.decide() == Some(true)
    }

    /// Whether it holds for all sizes, or for none, given what has been assumed.
    pub fn decide(&self) -> Option<bool> {
        match self.dim() {
            Dim::Int(value) => Some(self.accepts((*value).into())),
            dim if dim.has_unknown_number() => None,
            // A model's argument may be no size at all, so it decides only that two sizes differ.
            dim if dim.depends_on_data() => {
                let (low, high) = dim.bounds();
                ((low > 0 || high < 0) && !matches!(self, Self::NotNegative(_))).then(|| self.accepts(1))
            }
            _ if is_spent() => self.prove(),
            _ => on_one_budget(|| self.refreshed().prove()),
        }
    }

    fn prove(&self) -> Option<bool> {
        let dim = self.dim();
        let (low, high) = dim.bounds();
        if low == high || low > 0 || high < 0 || (low == 0 && matches!(self, Self::NotNegative(_))) {
            return Some(self.accepts(if high < 0 { high } else { low }));
        }
        with_effort(|| {
            let (stated, denied) = (self.reduced(), self.negated().reduced());
            facts::with(|facts| {
                facts.others.iter().find_map(|fact| (*fact == stated || *fact == denied).then(|| *fact == stated))
            })
            .or_else(|| self.by_enumeration())
            .or_else(|| match dim.find(&mut |atom| matches!(atom, Atom::Min(..) | Atom::Max(..))) {
                Some(_) if matches!(self, Self::NotNegative(_)) && is_never_negative_by_form(dim) => Some(true),
                Some(extreme) => self.by_cases(extreme),
                None => stated.by_signs().or_else(|| self.by_remainders()),
            })
        })
    }

    fn by_enumeration(&self) -> Option<bool> {
        let name = self.dim().only_free_dim()?;
        let Domain { low, high, step } = facts::with(|facts| facts.domain(name));
        let sizes = ((high - low) / i128::from(step) <= MAX_ENUMERATED).then(|| (low..=high).step_by(step as usize))?;
        unanimous(sizes.map(|size| self.holds_at(&|_| size)))
    }

    fn by_cases(&self, extreme: &Atom) -> Option<bool> {
        let (a, b) = extreme.operands()?;
        let cases = [(a.at_most(b), a, b), (b.less_than(a), b, a)];
        unanimous(cases.iter().filter(|case| case.0.prove() != Some(false)).map(|(case, smaller, larger)| {
            let value = if matches!(extreme, Atom::Min(..)) { smaller } else { larger };
            facts::supposing(&case.reduced(), || {
                self.about(self.dim().rewrite(&|atom| (atom == extreme).then(|| (*value).clone()))).decide()
            })
        }))
    }

    fn by_signs(&self) -> Option<bool> {
        let dim = self.dim();
        if let Self::NotNegative(_) = self {
            return if never_negative(dim, 2) { Some(true) } else { never_negative(&(-dim - 1), 2).then_some(false) };
        }
        let divisor = dim.terms().iter().filter(|term| !term.0.is_empty()).fold(0, |so_far, term| gcd(so_far, term.1));
        if dim.constant() % divisor.max(1) != 0 || never_negative(&(dim - 1), 2) || never_negative(&(-dim - 1), 2) {
            return Some(self.accepts(1));
        }
        let divides = self.divisibility().is_some_and(|(a, b)| facts::with(|facts| facts.divides(&b, &a)));
        (divides || (never_negative(dim, 2) && never_negative(&-dim, 2))).then(|| self.accepts(0))
    }

    fn by_remainders(&self) -> Option<bool> {
        unanimous(self.dim().by_residue()?.1.into_iter().map(|(_, dim)| self.about(dim).prove()))
    }
}

/// Such as a remainder, whatever it is the remainder of.
fn is_never_negative_by_form(dim: &Dim) -> bool {
    let atoms = dim.atoms();
    let mut quotients = atoms.iter().filter(|atom| matches!(atom, Atom::Div(..)));
    quotients.any(|quotient| without_quotient(dim, quotient).is_some_and(|relaxed| relaxed.bounds().0 >= 0))
}

/// Whether `dim >= 0` follows from the dims' bounds and at most `uses` other facts.
fn never_negative(dim: &Dim, uses: u8) -> bool {
    if dim.bounds().0 >= 0 || dim.known().is_some() {
        return dim.bounds().0 >= 0;
    }
    with_effort(|| {
        let atoms = dim.atoms();
        let by_form = match atoms.iter().rev().find(|atom| matches!(atom, Atom::Div(..))) {
            Some(quotient) => without_quotient(dim, quotient).is_some_and(|relaxed| never_negative(&relaxed, uses)),
            None => shifted(dim)
                .terms()
                .iter()
                .all(|(atoms, c)| *c >= 0 && atoms.iter().all(|atom| matches!(atom, Atom::Free(_)))),
        };
        by_form || (uses > 0 && facts::with(|facts| facts.others.iter().any(|fact| follows_from(dim, fact, uses - 1))))
    })
}

/// Takes away the multiple of a known non-negative size that cancels one term.
fn follows_from(dim: &Dim, fact: &Condition, uses: u8) -> bool {
    let Condition::NotNegative(known) = fact else { return false };
    let (terms, known_terms) = (dim.terms(), known.terms());
    let ratio = known_terms.iter().filter(|term| !term.0.is_empty()).find_map(|(atoms, theirs)| {
        terms
            .iter()
            .find(|ours| ours.0 == *atoms && ours.1.signum() == theirs.signum())
            .map(|ours| (ours.1.abs(), theirs.abs()))
    });
    ratio.is_some_and(|(ours, theirs)| never_negative(&(dim * theirs - known * ours + (theirs - 1)), uses))
}

/// Replaces `a // b` by the worse of `a / b` and `(a - b + 1) / b`, and clears the fraction.
fn without_quotient(dim: &Dim, quotient: &Atom) -> Option<Dim> {
    let ((a, b), (factor, rest)) = (quotient.operands()?, dim.linear_in(quotient)?);
    let numerator = match factor.bounds() {
        _ if b.bounds().0 < 1 => return None,
        (0.., _) => a - b + 1,
        (_, ..=0) => a.clone(),
        _ => return None,
    };
    Some(factor.times(&numerator) + rest.times(b) + b - 1)
}

/// The polynomial in how far each dim is above its least size.
fn shifted(dim: &Dim) -> Dim {
    let shift =
        |atom: &Atom| Dim::atom(atom.clone()) + if let Atom::Free(_) = atom { atom.bounds().0 as i64 } else { 0 };
    dim.terms()
        .iter()
        .map(|(atoms, c)| atoms.iter().fold(Dim::Int(*c), |so_far, atom| so_far.times(&shift(atom))))
        .sum()
}
