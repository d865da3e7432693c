//! What has been assumed about the free dims so far.

use super::dim::{Atom, Dim, gcd};
use super::{Condition, Requirement};
use crate::syntax::{Span, Symbol};
use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

/// Stands for "no bound". It is far enough from the ends of `i128` that sums of bounds cannot overflow.
pub const UNBOUNDED: i128 = 1 << 100;

/// The sizes that one dim can still have: from `low` to `high` in steps of `step`.
#[derive(Clone, Copy)]
pub struct Domain {
    pub low: i128,
    pub high: i128,
    pub step: i64,
}

#[derive(Clone, Default)]
pub struct Facts {
    domains: BTreeMap<Symbol, Domain>,
    aliases: BTreeMap<Symbol, Dim>,
    /// Conditions that are about more than one dim's bounds and divisors.
    pub(super) others: Vec<Condition>,
    pub(super) requirements: Rc<Vec<Requirement>>,
    /// Unknowns that stand for the size of any part of an axis, each with that axis and the size of a full part.
    cuts: Vec<(Dim, (Dim, Dim))>,
    /// Each unknown size with what a layer has taken it to be, while `noting_demands` runs.
    demands: Option<Vec<(Dim, Dim)>>,
}

thread_local! {
    static FACTS: RefCell<Rc<Facts>> = RefCell::default();
}

pub fn with<T>(read: impl FnOnce(&Facts) -> T) -> T {
    read(&Facts::current())
}

pub fn update(change: impl FnOnce(&mut Facts)) {
    FACTS.with_borrow_mut(|facts| change(Rc::make_mut(facts)));
}

/// Runs `reason` as if `condition` held.
pub fn supposing<T>(condition: &Condition, reason: impl FnOnce() -> T) -> T {
    let before = Facts::current();
    add(condition);
    let result = reason();
    before.restore();
    result
}

/// Gives the sizes that layers have demanded during `run`, and takes back whatever else that assumed.
pub fn noting_demands<T>(run: impl FnOnce() -> T) -> (T, Vec<(Dim, Dim)>) {
    let before = Facts::current();
    update(|facts| facts.demands = Some(Vec::new()));
    let assumed = super::take_assumed();
    let result = run();
    super::condition::ASSUMED.set(assumed);
    let demands = with(|facts| facts.demands.clone());
    before.restore();
    (result, demands.unwrap_or_default())
}

/// Notes that a layer needs these two sizes to be equal.
pub fn note_demand(a: &Dim, b: &Dim) {
    if a.has_unknown_number() != b.has_unknown_number() && with(|facts| facts.demands.is_some()) {
        let demand = if a.has_unknown_number() { (a.clone(), b.clone()) } else { (b.clone(), a.clone()) };
        update(|facts| facts.demands.get_or_insert_default().push(demand));
    }
}

/// Adds a condition that is not known to be false.
pub fn add(condition: &Condition) {
    let dim = condition.dim();
    let free = dim.atoms().into_iter().rev().filter_map(|atom| {
        let (Atom::Free(name), (Dim::Int(factor), rest)) = (&atom, dim.linear_in(&atom)?) else { return None };
        Some((*name, factor, rest))
    });
    let free: Vec<_> = free.collect();
    match (condition, &free[..], condition.as_congruence()) {
        (.., Some((name, modulus, residue))) => narrow(name, |domain| {
            let sizes = (0..modulus).map(|steps| domain.low + i128::from(steps) * i128::from(domain.step));
            domain.low =
                sizes.into_iter().find(|size| size % i128::from(modulus) == residue.into()).unwrap_or(domain.low);
            domain.step = domain.step.saturating_mul(modulus / gcd(domain.step, modulus));
        }),
        (Condition::NotNegative(_), [(name, factor, Dim::Int(rest))], _) => narrow(*name, |domain| {
            let (limit, step) = (i128::from(rest.div_euclid(factor.abs())), i128::from(domain.step));
            if *factor > 0 {
                domain.low += ((-limit - domain.low).max(0) + step - 1) / step * step;
            } else {
                domain.high = domain.high.min(limit);
            }
        }),
        (Condition::Zero(_), ..) if free.iter().any(|each| each.1.abs() == 1) => {
            // Of `n == m + 1`, keep `m`: a size that is a sum says more than one that is a difference.
            let solved =
                free.iter().filter(|each| each.1.abs() == 1).map(|(name, factor, rest)| (*name, rest * -factor));
            if let Some((name, value)) = solved.min_by_key(|(_, value)| value.bounds().0 < 1) {
                alias(name, value);
            }
        }
        _ => update(|facts| facts.others.push(condition.clone())),
    }
}

fn narrow(name: Symbol, change: impl FnOnce(&mut Domain)) {
    let mut domain = with(|facts| facts.domain(name));
    change(&mut domain);
    if domain.high < UNBOUNDED {
        domain.high -= (domain.high - domain.low).rem_euclid(domain.step.into());
    }
    update(|facts| {
        facts.domains.insert(name, domain);
    });
}

/// Replaces a dim for good, and restates what was known of it.
fn alias(name: Symbol, value: Dim) {
    let (Domain { low, high, step }, mut restated) = with(|facts| (facts.domain(name), facts.others.clone()));
    restated.extend([value.at_least(low as i64), (&value - low as i64).divisible_by(step)]);
    restated.extend((high < UNBOUNDED).then(|| value.at_most(high as i64)));
    update(|facts| {
        facts.others.clear();
        facts.aliases.insert(name, value);
    });
    for condition in restated.iter().map(Condition::refreshed).filter(|condition| condition.decide().is_none()) {
        add(&condition);
    }
}

impl Facts {
    pub fn current() -> Rc<Self> {
        FACTS.with_borrow(Rc::clone)
    }

    pub fn restore(self: &Rc<Self>) {
        FACTS.set(self.clone());
    }

    pub fn count_of_requirements() -> usize {
        with(|facts| facts.requirements.len())
    }

    pub fn requirements_from(&self, first: usize) -> Vec<Requirement> {
        self.requirements[first..].to_vec()
    }

    /// Marks what the condition at `place` has added since there were `known` requirements.
    pub fn note_side_taken(known: usize, place: Span) {
        update(|facts| {
            for requirement in &mut Rc::make_mut(&mut facts.requirements)[known..] {
                requirement.is_side_taken |= requirement.span == Some(place);
            }
        });
    }

    /// The size of any part of `whole`, when that is cut into parts of `size` and a shorter last one.
    pub fn any_part(whole: Dim, size: Dim) -> Dim {
        let part = Dim::unknown();
        update(|facts| facts.cuts.push((part.clone(), (whole, size))));
        part
    }

    /// What `any_part` was given.
    pub fn cut_of(part: &Dim) -> Option<(Dim, Dim)> {
        with(|facts| facts.cuts.iter().find(|cut| cut.0 == *part).map(|cut| cut.1.clone()))
    }

    /// Whether some requirement is an equation.
    pub fn equates(&self) -> bool {
        self.requirements.iter().any(|requirement| matches!(requirement.condition, Condition::Zero(_)))
    }

    /// Whether anything has been assumed that may simplify this size.
    pub(super) fn concern(&self, dim: &Dim) -> bool {
        let is_named = |name: &Symbol| self.domains.contains_key(name) || self.aliases.contains_key(name);
        !self.others.is_empty() || dim.find(&mut |atom| matches!(atom, Atom::Free(name) if is_named(name))).is_some()
    }

    pub(super) fn domain(&self, name: Symbol) -> Domain {
        self.domains.get(&name).copied().unwrap_or(Domain { low: 1, high: UNBOUNDED, step: 1 })
    }

    pub(super) fn value_of(&self, name: Symbol) -> Option<Dim> {
        let Domain { low, high, .. } = self.domain(name);
        self.aliases.get(&name).map(Dim::refreshed).or((low == high).then_some(Dim::Int(low as i64)))
    }

    /// The remainder of `dim` by `modulus`, if the dims' own divisors fix it.
    pub(super) fn residue(&self, dim: &Dim, modulus: i64) -> Option<i64> {
        let mut total = 0;
        for (atoms, coefficient) in dim.terms().into_owned() {
            // The term is `value` plus some multiple of `step`.
            let (mut value, mut step) = (i128::from(coefficient % modulus), 0);
            for atom in atoms {
                let domain =
                    if let Atom::Free(name) = atom { self.domain(name) } else { Domain { low: 0, high: 0, step: 1 } };
                let reduced = |number: i128| (number % i128::from(modulus)) as i64;
                let (low, own) = (i128::from(reduced(domain.low)), i128::from(domain.step));
                let parts = [value * own, low * i128::from(step), own * i128::from(step)];
                step = parts.into_iter().fold(modulus, |so_far, part| gcd(so_far, reduced(part)));
                value = reduced(value * low).into();
            }
            if step % modulus != 0 {
                return None;
            }
            total += value;
        }
        Some(total.rem_euclid(modulus.into()) as i64)
    }

    pub(super) fn divides(&self, divisor: &Dim, dim: &Dim) -> bool {
        let by_domain = divisor.known().is_some_and(|modulus| self.residue(dim, modulus) == Some(0));
        let mut stated = self.others.iter().filter_map(Condition::as_divisibility);
        by_domain || stated.any(|(a, b)| dim.exact_div(&a).is_some() && b.exact_div(divisor).is_some())
    }

    /// A large size within what is assumed, unrelated to the other dims'. Each `sample` has other remainders.
    pub(super) fn typical(&self, name: Symbol, sample: i128) -> i128 {
        let Domain { low, high, step } = self.domain(name);
        let own = name.text().bytes().fold(0, |hash, byte| (hash * 31 + i128::from(byte)) % 1009);
        let (steps, most) = (5040 * 256 * (2018 + own) + 1008, (high - low) / i128::from(step));
        low + (steps.min(most) - sample * (1 + own % 2 * 2)).max(0) * i128::from(step)
    }
}
