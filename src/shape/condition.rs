//! Conditions on sizes, and the requirements that they become when they hold only for some sizes.

use super::dim::{Atom, Dim, gcd};
use super::facts::{self, Facts};
use super::here;
use crate::syntax::{Span, Symbol};
use indexmap::IndexSet;
use std::{cell::RefCell, rc::Rc};

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Condition {
    Zero(Dim),
    NotZero(Dim),
    NotNegative(Dim),
}

#[derive(Clone)]
pub struct Requirement {
    pub condition: Condition,
    pub text: String,
    pub span: Option<Span>,
    /// Whether it only says which side of a branch was followed, so that other sizes may work too.
    pub is_side_taken: bool,
}

impl Requirement {
    fn record(self) {
        facts::add(&self.condition);
        facts::update(|facts| Rc::make_mut(&mut facts.requirements).push(self));
    }

    /// Makes one that came from another path hold on this one. Says whether it can.
    pub fn restate(&self) -> bool {
        self.condition.decide().unwrap_or_else(|| {
            self.clone().record();
            true
        })
    }
}

/// Why a condition cannot be required.
pub enum Refusal {
    Never,
    /// It would hold if this equation between free dims happened to.
    Coincidence(String),
    /// It would hold, but for these earlier requirements.
    Contradicts(String, Vec<Requirement>),
}

thread_local! {
    pub(super) static ASSUMED: RefCell<IndexSet<Span>> = RefCell::default();
}

/// The operations, since the last call, at which a size or index that depends on data was taken to fit.
pub fn take_assumed() -> IndexSet<Span> {
    ASSUMED.take()
}

/// For operations. A size that depends on data fits anything.
pub fn require(condition: Condition) -> Result<(), Refusal> {
    settle(&condition, false)
}

/// For `assert` and branches, where the program itself states the condition, so it is no coincidence.
pub fn assume(condition: &Condition) -> Result<(), Refusal> {
    settle(condition, true)
}

fn settle(condition: &Condition, stated: bool) -> Result<(), Refusal> {
    match condition.decide() {
        Some(true) => Ok(()),
        Some(false) => Err(refusal(condition)),
        None if condition.dim().depends_on_data() => {
            // That a size from data is not negative is no assumption.
            let is_plain = matches!(condition, Condition::NotNegative(dim) if dim.terms().len() == 1);
            ASSUMED.with_borrow_mut(|places| places.extend(here().filter(|_| !is_plain).map(|site| site.span)));
            Ok(())
        }
        None => {
            let condition = condition.refreshed().reduced();
            let polynomial = condition.dim().find(&mut |atom| atom.operands().is_some()).is_none();
            if polynomial && !stated && matches!(condition, Condition::Zero(_)) {
                return Err(Refusal::Coincidence(condition.to_string()));
            }
            let condition = condition.simplest();
            // Such as `n <= 1`, which only the least size meets.
            if let Condition::NotNegative(dim) = &condition
                && !stated
                && without_facts(|| {
                    dim.at_most(0).is_certain() && dim.atoms().iter().all(|atom| atom.operands().is_none())
                })
            {
                return Err(Refusal::Coincidence(Condition::Zero(dim.clone()).reduced().to_string()));
            }
            let (text, span) = (condition.to_string(), here().map(|site| site.focus()));
            Requirement { text, span, condition, is_side_taken: false }.record();
            Ok(())
        }
    }
}

fn without_facts<T>(reason: impl FnOnce() -> T) -> T {
    let before = Facts::current();
    Rc::<Facts>::default().restore();
    let result = reason();
    before.restore();
    result
}

fn refusal(condition: &Condition) -> Refusal {
    let mut related = facts::with(|facts| facts.requirements.to_vec());
    related.retain(|earlier| earlier.condition.shares_a_dim_with(condition));
    let related = strongest(related);
    without_facts(|| match condition.decide() {
        None if !related.is_empty() => Refusal::Contradicts(condition.reduced().simplest().to_string(), related),
        _ => Refusal::Never,
    })
}

/// The requirements so far, without those that a later one implies.
pub fn requirements() -> Vec<Requirement> {
    strongest(facts::with(|facts| facts.requirements.to_vec()))
}

fn strongest(all: Vec<Requirement>) -> Vec<Requirement> {
    /// Each is compared with at most this many of those before it.
    const COMPARED: usize = 64;
    let mut kept: Vec<Requirement> = Vec::new();
    without_facts(|| {
        for requirement in all {
            let mut recent = kept.split_off(kept.len().saturating_sub(COMPARED));
            let is_implied =
                |earlier: &Condition| earlier.shares_a_dim_with(&requirement.condition) && earlier.is_certain();
            facts::supposing(&requirement.condition, || recent.retain(|earlier| !is_implied(&earlier.condition)));
            kept.extend(recent);
            kept.push(requirement);
        }
    });
    kept
}

impl Facts {
    /// After two paths that both began with these facts: keeps what one required, if that holds on the other too.
    pub fn restore_with_common(self: &Rc<Self>, one: &Rc<Self>, other: &Rc<Self>) {
        let mut common = Vec::new();
        for (ours, theirs) in [(one, other), (other, one)] {
            theirs.restore();
            let new = ours.requirements[self.requirements.len()..].iter();
            common.extend(new.filter(|requirement| requirement.condition.is_certain()));
        }
        self.restore();
        for requirement in common {
            requirement.restate();
        }
    }
}

impl Condition {
    pub fn dim(&self) -> &Dim {
        let (Self::Zero(dim) | Self::NotZero(dim) | Self::NotNegative(dim)) = self;
        dim
    }

    /// The same test on another size.
    pub(super) fn about(&self, dim: Dim) -> Self {
        match self {
            Self::Zero(_) => Self::Zero(dim),
            Self::NotZero(_) => Self::NotZero(dim),
            Self::NotNegative(_) => Self::NotNegative(dim),
        }
    }

    pub(super) fn accepts(&self, value: i128) -> bool {
        match self {
            Self::Zero(_) => value == 0,
            Self::NotZero(_) => value != 0,
            Self::NotNegative(_) => value >= 0,
        }
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::Zero(dim) => Self::NotZero(dim.clone()),
            Self::NotZero(dim) => Self::Zero(dim.clone()),
            Self::NotNegative(dim) => Self::NotNegative(-dim - 1),
        }
    }

    pub(super) fn refreshed(&self) -> Self {
        self.about(self.dim().refreshed())
    }

    pub(super) fn holds_at(&self, size_of: &impl Fn(Symbol) -> i128) -> Option<bool> {
        self.dim().evaluate(size_of).map(|value| self.accepts(value))
    }

    pub fn shares_a_dim_with(&self, other: &Self) -> bool {
        let is_shared = |atom: &Atom| atom.operands().is_none() && other.dim().find(&mut |own| own == atom).is_some();
        self.dim().find(&mut |atom| is_shared(atom)).is_some()
    }

    /// Whether it turns on the remainders of one dim, and so holds for some sizes however large.
    pub fn is_periodic(&self) -> bool {
        self.decide().is_none() && self.refreshed().reduced().simplest().as_congruence().is_some()
    }

    /// Whether it holds for large, unrelated sizes. An equation must hold whatever their remainders are.
    pub fn is_typical(&self) -> bool {
        let condition = self.refreshed();
        let holds = |sample| condition.holds_at(&|name| facts::with(|facts| facts.typical(name, sample)));
        match self {
            Self::Zero(_) => (0..3).all(|sample| holds(sample).unwrap_or(true)),
            Self::NotZero(_) => (0..3).any(|sample| holds(sample).unwrap_or(true)),
            Self::NotNegative(_) => holds(0).unwrap_or(true),
        }
    }

    /// With common factors cancelled, and an equation's sign fixed.
    pub(super) fn reduced(&self) -> Self {
        let dim = self.dim();
        let dim = dim.exact_div(&Dim::common_factor(&[dim])).unwrap_or_else(|| dim.clone());
        let terms = dim.terms();
        let varying: Vec<_> = terms.iter().filter(|term| !term.0.is_empty()).collect();
        self.about(match self {
            Self::NotNegative(_) => {
                let divisor = varying.iter().fold(0, |so_far, term| gcd(so_far, term.1)).max(1);
                Dim::from_terms(terms.iter().map(|(atoms, c)| (atoms.clone(), c.div_euclid(divisor))).collect())
            }
            _ if varying.first().is_some_and(|term| term.1 < 0) => -&dim,
            _ => dim.clone(),
        })
    }

    /// `(a, b)`, if the size that it tests is a multiple of `a % b`.
    pub(super) fn divisibility(&self) -> Option<(Dim, Dim)> {
        self.dim().atoms().into_iter().find_map(|atom| {
            let (Atom::Div(a, b), (factor, rest)) = (&atom, self.dim().linear_in(&atom)?) else { return None };
            let (low, high) = factor.bounds();
            ((factor.times(a) + rest.times(b)).is(0) && (low > 0 || high < 0)).then(|| (a.clone(), b.clone()))
        })
    }

    /// `(a, b)`, if it says `a % b == 0`.
    pub(super) fn as_divisibility(&self) -> Option<(Dim, Dim)> {
        if let Self::Zero(_) = self { self.divisibility() } else { None }
    }

    /// `(n, modulus, residue)`, if it says `n % modulus == residue`.
    pub(super) fn as_congruence(&self) -> Option<(Symbol, i64, i64)> {
        let Self::Zero(dim) = self else { return None };
        let (a, modulus) = Self::Zero(dim - dim.constant()).divisibility()?;
        let (name, modulus) = (a.as_free()?, modulus.known().filter(|modulus| *modulus <= 1 << 24)?);
        let residue = -dim.constant();
        (*dim == remainder(&a, modulus.into()) - residue).then_some((name, modulus, residue))
    }

    /// An equivalent condition that reads better, such as `n <= 8` for `min(n, 8) == n`.
    pub(super) fn simplest(&self) -> Self {
        if let Some((a, b)) = self.divisibility().filter(|_| !matches!(self, Self::NotNegative(_))) {
            let plain = self.about(remainder(&a, b));
            return plain.as_residue_class().unwrap_or(plain).reduced();
        }
        let mut guesses = Vec::from_iter(self.as_bound());
        for atom in self.dim().atoms() {
            if let Atom::Min(a, b) | Atom::Max(a, b) = atom {
                guesses.extend([a.at_most(&b), b.at_most(&a), a.less_than(&b), b.less_than(&a)]);
            }
        }
        let equivalent = |guess: &Self| {
            guess.decide().is_none()
                && facts::supposing(guess, || self.is_certain())
                && facts::supposing(&guess.negated(), || self.decide() == Some(false))
        };
        guesses
            .iter()
            .map(Self::reduced)
            .find(equivalent)
            .or_else(|| self.as_residue_class())
            .unwrap_or_else(|| self.clone())
    }

    /// A guess by bisection at the size of its one dim where it starts or stops to hold.
    fn as_bound(&self) -> Option<Self> {
        let name = self.dim().only_free_dim()?;
        let domain = facts::with(|facts| facts.domain(name));
        let (mut low, mut high) = (domain.low, domain.high.min(1 << 40));
        let at_low = self.holds_at(&|_| low)?;
        while high - low > 1 {
            let middle = (low + high) / 2;
            *if self.holds_at(&|_| middle)? == at_low { &mut low } else { &mut high } = middle;
        }
        Some(if at_low { Dim::free(name).at_most(low as i64) } else { Dim::free(name).at_least(high as i64) })
    }

    fn as_residue_class(&self) -> Option<Self> {
        let (name, (period, classes)) = (self.dim().only_free_dim()?, self.dim().by_residue()?);
        let verdicts = classes.into_iter().map(|(first, dim)| Some((first, self.about(dim).decide()?)));
        let verdicts: Vec<(i64, bool)> = verdicts.collect::<Option<_>>()?;
        let first = verdicts.iter().find(|verdict| verdict.1)?.0;
        let fits = |modulus: &i64| verdicts.iter().all(|(size, holds)| ((size - first) % modulus == 0) == *holds);
        let modulus = (2..=period).filter(|modulus| period % modulus == 0).find(fits)?;
        Some(Self::Zero(remainder(&Dim::free(name), modulus.into()) - first % modulus))
    }
}

/// `a % b`, without simplification.
pub(super) fn remainder(a: &Dim, b: Dim) -> Dim {
    a - b.times(&Dim::atom(Atom::Div(a.clone(), b.clone())))
}
