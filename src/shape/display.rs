//! Sizes and conditions as Python expressions that people can read.

use super::condition::{Condition, remainder};
use super::dim::{Atom, Dim, Term};
use std::fmt::{self, Display, Formatter};

/// Undoes the normal form where it reads badly: finds `%` again, and gathers `n + n // 2` into `3 * n // 2`.
fn readable(dim: &Dim) -> Dim {
    let mut dim = dim.clone();
    for atom in dim.atoms() {
        let (Atom::Div(a, b), Some((factor, _))) = (&atom, dim.linear_in(&atom)) else { continue };
        let Some(times) = (-&factor).exact_div(b) else { continue };
        let rest = &dim - times.times(&remainder(a, b.clone()));
        if rest.terms().len() + 1 < dim.terms().len() {
            dim = rest + times.times(&Dim::atom(Atom::Mod(a.clone(), b.clone())));
        }
    }
    for atom in dim.atoms() {
        let (Atom::Div(a, b @ Dim::Int(_)), Some((Dim::Int(sign @ (1 | -1)), rest))) = (&atom, dim.linear_in(&atom))
        else {
            continue;
        };
        let numerator = if sign == 1 { a.clone() } else { b - 1 - a } + rest.times(b);
        let varying =
            |dim: &Dim| dim.terms().into_owned().into_iter().filter(|term| !term.0.is_empty()).collect::<Vec<_>>();
        let gains = !varying(&rest).is_empty() || a.constant() != 0;
        if gains && varying(&numerator).len() == varying(a).len() && varying(&numerator).iter().all(|term| term.1 > 0) {
            return Dim::atom(Atom::Div(numerator, b.clone()));
        }
    }
    dim
}

fn product((atoms, coefficient): &Term) -> String {
    let alone = atoms.len() == 1 && coefficient.abs() == 1;
    let mut factors: Vec<String> = (atoms.iter())
        .map(|atom| {
            if !alone && matches!(atom, Atom::Div(..) | Atom::Mod(..)) { format!("({atom})") } else { atom.to_string() }
        })
        .collect();
    match coefficient.unsigned_abs() {
        1 if !atoms.is_empty() => {}
        small @ ..10 => factors.insert(0, small.to_string()),
        large => factors.push(large.to_string()),
    }
    factors.join(" * ")
}

fn sum(mut terms: Vec<Term>) -> String {
    terms.sort_by_key(|(atoms, coefficient)| (*coefficient < 0, std::cmp::Reverse(atoms.len())));
    let mut text = String::new();
    for term in &terms {
        text += &match (text.is_empty(), term.1 < 0, product(term)) {
            (true, false, product) => product,
            (true, true, product) if matches!(term.0[..], [Atom::Div(..) | Atom::Mod(..)]) => format!("-({product})"),
            (true, true, product) => format!("-{product}"),
            (false, negative, product) => format!(" {} {product}", if negative { '-' } else { '+' }),
        };
    }
    if terms.is_empty() { "0".into() } else { text }
}

/// `batch × seq²`.
fn powers(atoms: &[Atom]) -> String {
    let power = |same: &[Atom]| {
        let base = if matches!(same[0], Atom::Div(..)) { format!("({})", same[0]) } else { same[0].to_string() };
        match same.len() {
            count @ 1..=3 => base + ["", "²", "³"][count - 1],
            count => format!("{base}^{count}"),
        }
    };
    atoms.chunk_by(|a, b| a == b).map(power).collect::<Vec<_>>().join(" × ")
}

fn dwarfs((atoms, coefficient): &Term, small: &Term) -> bool {
    let power = |atoms: &[Atom], atom: &Atom| atoms.iter().filter(|own| *own == atom).count();
    coefficient / 100 >= small.1.saturating_abs()
        && small.0.iter().all(|atom| power(atoms, atom) >= power(&small.0, atom))
}

impl Dim {
    /// An amount to read and not to compute with, as in `1.4 GiB + 2.4 GiB × batch`. `amount` writes each number.
    /// A term is left out if another is a hundred times as large for all sizes.
    pub fn in_units(&self, amount: impl Fn(u128) -> String) -> String {
        let all = self.refreshed().terms().into_owned();
        let mut terms = Vec::from_iter(all.iter().filter(|term| !all.iter().any(|other| dwarfs(other, term))));
        terms.sort_by_key(|(atoms, coefficient)| (*coefficient < 0, atoms.len()));
        let mut text = String::new();
        for (atoms, coefficient) in &terms {
            text += if *coefficient < 0 {
                " - "
            } else if text.is_empty() {
                ""
            } else {
                " + "
            };
            text += &amount(coefficient.unsigned_abs().into());
            if !atoms.is_empty() {
                text += &format!(" × {}", powers(atoms));
            }
        }
        if terms.is_empty() { amount(0) } else { text }
    }
}

impl Display for Atom {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Free(name) | Self::Argument(name) => write!(f, "{name}"),
            Self::Unknown(number) => write!(f, "?{number}"),
            Self::Min(a, b) => write!(f, "min({a}, {b})"),
            Self::Max(a, b) => write!(f, "max({a}, {b})"),
            Self::Div(a, b) | Self::Mod(a, b) => {
                let a = if readable(a).terms().len() > 1 { format!("({a})") } else { a.to_string() };
                let b = if b.known().is_some() || b.as_free().is_some() { b.to_string() } else { format!("({b})") };
                write!(f, "{a} {} {b}", if matches!(self, Self::Div(..)) { "//" } else { "%" })
            }
        }
    }
}

impl Display for Dim {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.pad(&self.known().map_or_else(|| sum(readable(self).terms().into_owned()), |value| value.to_string()))
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let constant = self.dim().constant();
        let (mut left, mut right): (Vec<Term>, Vec<Term>) = (readable(&(self.dim() - constant)) + constant)
            .terms()
            .into_owned()
            .into_iter()
            .partition(|term| term.1 > 0);
        right.iter_mut().for_each(|term| term.1 = -term.1);
        let turned = left.iter().all(|term| term.0.is_empty());
        if turned {
            std::mem::swap(&mut left, &mut right);
        }
        let operator = match self {
            Self::Zero(_) => "==",
            Self::NotZero(_) => "!=",
            Self::NotNegative(_) if turned => "<=",
            Self::NotNegative(_) => ">=",
        };
        write!(f, "{} {operator} {}", sum(left), sum(right))
    }
}
