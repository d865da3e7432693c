//! What the pest grammar finds in a line, as plain data. `src/build.rs` uses this file too.

use pest::{Parser, error::InputLocation};
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::rc::Rc;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/tsr.pest"]
struct Grammar;

/// A rule that has matched. Those that matched inside it follow it.
#[derive(Clone, Copy)]
pub struct Match {
    rule: Rule,
    start: u32,
    end: u32,
    inside: u32,
}

/// An error is the offset at which the text stops making sense.
pub fn matches_in(rule: Rule, text: &str) -> Result<Vec<Match>, usize> {
    let pairs = Grammar::parse(rule, text).map_err(|error| {
        let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
        at
    })?;
    let tokens = pairs.tokens();
    let (mut all, mut open) = (Vec::with_capacity(tokens.len() / 2), Vec::new());
    for token in tokens {
        match token {
            pest::Token::Start { rule, pos } => {
                open.push(all.len());
                all.push(Match { rule, start: pos.pos() as u32, end: 0, inside: 0 });
            }
            pest::Token::End { pos, .. } => {
                let at = open.pop().unwrap_or_default();
                all[at].end = pos.pos() as u32;
                all[at].inside = (all.len() - at - 1) as u32;
            }
        }
    }
    Ok(all)
}

/// A match in a line of the library, as the build stores it. Such a line is short.
pub type Stored = [u16; 4];

impl Match {
    #[allow(dead_code, reason = "only the build stores")]
    pub fn stored(self) -> Option<Stored> {
        let rules = Rule::all_rules();
        let rule = rules.iter().position(|rule| *rule == self.rule).unwrap_or(rules.len());
        Some([
            rule.try_into().ok()?,
            self.start.try_into().ok()?,
            self.end.try_into().ok()?,
            self.inside.try_into().ok()?,
        ])
    }

    pub fn restored([rule, start, end, inside]: Stored) -> Self {
        let rule = Rule::all_rules().get(usize::from(rule)).copied().unwrap_or(Rule::EOI);
        Self { rule, start: start.into(), end: end.into(), inside: inside.into() }
    }
}

/// Which of the stored matches are those of a line.
pub struct Entry {
    pub key: u64,
    pub first: u32,
    pub count: u32,
}

impl Entry {
    #[allow(dead_code, reason = "only the build stores")]
    pub fn bytes(&self) -> [u8; 16] {
        (u128::from(self.key) << 64 | u128::from(self.first) << 32 | u128::from(self.count)).to_be_bytes()
    }

    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        let all = u128::from_be_bytes(bytes);
        Self { key: (all >> 64) as u64, first: (all >> 32) as u32, count: all as u32 }
    }
}

/// What the matches of a line are stored under.
pub fn key_of(line: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(line.as_bytes());
    hasher.finish()
}

/// Matches that stand side by side in a line.
#[derive(Clone)]
pub struct Parts {
    line: &'static str,
    all: Rc<[Match]>,
    left: Range<u32>,
}

/// One match, with those inside it.
#[derive(Clone)]
pub struct Pair {
    own: Match,
    inner: Parts,
}

impl Parts {
    pub fn new(line: &'static str, all: Rc<[Match]>) -> Self {
        Self { line, left: 0..all.len() as u32, all }
    }

    pub fn peek(&self) -> Option<Pair> {
        let own = self.all[self.left.clone().next()? as usize];
        let first = self.left.start + 1;
        Some(Pair { own, inner: Self { left: first..first + own.inside, ..self.clone() } })
    }
}

impl Iterator for Parts {
    type Item = Pair;

    fn next(&mut self) -> Option<Pair> {
        self.peek().inspect(|pair| self.left.start = pair.inner.left.end)
    }
}

impl Pair {
    pub fn as_rule(&self) -> Rule {
        self.own.rule
    }

    /// Its offsets in the line.
    pub fn range(&self) -> Range<usize> {
        self.own.start as usize..self.own.end as usize
    }

    pub fn as_str(&self) -> &'static str {
        &self.inner.line[self.range()]
    }

    pub fn into_inner(self) -> Parts {
        self.inner
    }
}
