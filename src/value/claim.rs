//! Truth, which may depend on free dims or on data that is missing.

use super::{Unknown, Value};
use crate::error::Result;

use crate::shape::{Condition, Refusal, assume};
use std::rc::Rc;

/// A statement about free dims.
#[derive(Clone)]
pub enum Claim {
    That(Condition),
    All(Vec<Claim>),
    Any(Vec<Claim>),
}

#[derive(Clone)]
pub enum Truth {
    Known(bool),
    Claimed(Claim),
    Unknown,
}

impl Claim {
    pub fn negated(&self) -> Self {
        match self {
            Self::That(condition) => Self::That(condition.negated()),
            Self::All(parts) => Self::Any(parts.iter().map(Self::negated).collect()),
            Self::Any(parts) => Self::All(parts.iter().map(Self::negated).collect()),
        }
    }

    /// Whether it holds for large, unrelated sizes.
    pub fn is_typical(&self) -> bool {
        match self {
            Self::That(condition) => condition.decide().unwrap_or_else(|| condition.is_typical()),
            Self::All(parts) => parts.iter().all(Self::is_typical),
            Self::Any(parts) => parts.iter().any(Self::is_typical),
        }
    }

    /// As `assume`, for what an operation needs: an equation between free dims is refused.
    pub fn require(&self) -> std::result::Result<(), Refusal> {
        match self {
            Self::That(condition) => crate::shape::require(condition.clone()),
            Self::All(parts) => parts.iter().try_for_each(Self::require),
            Self::Any(_) => self.assume(),
        }
    }

    /// As `assume`, but of several alternatives none is chosen.
    pub fn suppose(&self) -> std::result::Result<(), Refusal> {
        match self {
            Self::That(condition) => assume(condition),
            Self::All(parts) => parts.iter().try_for_each(Self::suppose),
            Self::Any(_) => Ok(()),
        }
    }

    pub fn mentions_a_dim_of(&self, other: &Condition) -> bool {
        match self {
            Self::That(condition) => condition.shares_a_dim_with(other),
            Self::All(parts) | Self::Any(parts) => parts.iter().any(|part| part.mentions_a_dim_of(other)),
        }
    }

    /// Makes it a requirement. Of several alternatives, the likeliest is required.
    pub fn assume(&self) -> std::result::Result<(), Refusal> {
        match self {
            Self::That(condition) => assume(condition),
            Self::All(parts) => parts.iter().try_for_each(Self::assume),
            Self::Any(parts) => {
                parts.iter().find(|part| part.is_typical()).or(parts.first()).map_or(Ok(()), Self::assume)
            }
        }
    }
}

impl Truth {
    pub fn negated(&self) -> Self {
        match self {
            Self::Known(known) => Self::Known(!known),
            Self::Claimed(claim) => Self::Claimed(claim.negated()),
            Self::Unknown => Self::Unknown,
        }
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Known(false), _) | (_, Self::Known(false)) => Self::Known(false),
            (Self::Known(true), only) | (only, Self::Known(true)) => only,
            (Self::Claimed(Claim::All(mut parts)), Self::Claimed(other)) if parts.len() < 64 => {
                parts.push(other);
                Self::Claimed(Claim::All(parts))
            }
            (Self::Claimed(one), Self::Claimed(other)) if one.weight() + other.weight() < 64 => {
                Self::Claimed(Claim::All(vec![one, other]))
            }
            _ => Self::Unknown,
        }
    }

    pub fn or(self, other: Self) -> Self {
        self.negated().and(other.negated()).negated()
    }

    pub fn is(&self, known: bool) -> bool {
        matches!(self, Self::Known(own) if *own == known)
    }

    /// For library code, which cannot follow both answers.
    pub fn known(&self) -> Result<bool> {
        if let Self::Known(known) = self { Ok(*known) } else { Err(crate::error::Error::unknowable()) }
    }
}

impl Claim {
    fn weight(&self) -> usize {
        match self {
            Self::That(_) => 1,
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::weight).sum(),
        }
    }
}

impl From<Condition> for Truth {
    fn from(condition: Condition) -> Self {
        match condition.decide() {
            Some(known) => Self::Known(known),
            None if condition.dim().depends_on_data() => Self::Unknown,
            None => Self::Claimed(Claim::That(condition)),
        }
    }
}

impl From<Truth> for Value {
    fn from(truth: Truth) -> Self {
        match truth {
            Truth::Known(known) => known.into(),
            Truth::Claimed(claim) => Unknown::Claim(Rc::new(claim)).into(),
            Truth::Unknown => Unknown::Bool.into(),
        }
    }
}
