//! Searching with regular expressions, for `re`. Programs count positions in code points, and the engine in bytes.

use super::pattern::{Fault, translate};
use crate::error::abridged;
use crate::library::prelude::*;
use crate::limits::{check_interrupt, reserve};
use crate::value::Opaque;
use fancy_regex::{Captures, CompileError, Regex, RegexBuilder, RegexInput};
use std::{cell::OnceCell, rc::Rc};

/// For one search. This many take about a second.
const MAX_BACKTRACKS: usize = 30_000_000;

pub fn register(r: &mut Registry) {
    // Gives a handle, all the flags, the groups' numbers by name, and their numbers in the order in which they close.
    // `complain(message, position)` raises the error.
    r.method("_compile_regex(pattern, flags, complain)", |c| {
        let pattern = Pattern { source: c.str("pattern")?, flags: c.int("flags")? as u32, engines: Default::default() };
        let complain = |message: &str, at| c.interp.invoke(c.get("complain"), [message.into(), at]);
        let translation = match translate(&pattern.source, pattern.flags, true) {
            Ok(translation) => translation,
            Err(Fault::Invalid(message, at)) => return complain(&message, at.into()),
            Err(Fault::Lacking(what)) => fail!(Code::SyntaxUnsupported, "tsr does not support {what}"),
            Err(Fault::TooDeep) => return Err(pattern.beyond_limit("is nested too deeply")),
        };
        if translation.looks_behind
            && let Err(fancy_regex::Error::CompileError(fault)) = Regex::new(&translation.text)
            && matches!(*fault, CompileError::LookBehindNotConst | CompileError::VariableLookBehindRequiresFeature)
        {
            return complain("look-behind requires fixed-width pattern", Value::None);
        }
        let names = Value::record(translation.names.iter().map(|(name, number)| (&**name, (*number).into())));
        let flags = i64::from(translation.flags).into();
        Ok(Value::tuple([Value::opaque(pattern), flags, names, Value::tuple(translation.closed)]))
    });
    // `how` is "search", "match" or "fullmatch". Gives two flat lists for up to `most` matches; 0 means all.
    // The first has the text before each match, and then that of each group; it ends with the text after the last.
    // The second has the start and the end of each group. Gaps and spans are left empty unless they are asked for.
    r.method("_find_matches(handle, text, start, end, how, most, with_gaps, with_spans)", find);
}

/// What a match must be, besides fitting the pattern.
#[derive(Clone, Copy)]
enum Demand {
    Nothing,
    ReachesEnd,
    NotEmpty,
}

struct Pattern {
    source: Rc<str>,
    flags: u32,
    /// One for each demand, for ASCII text and for any text, each built when first needed. `None` never matches.
    engines: [[OnceCell<Option<Regex>>; 3]; 2],
}

impl Opaque for Pattern {
    fn native(&self) -> Native {
        Native::Handle
    }
}

impl Pattern {
    fn beyond_limit(&self, what: &str) -> Error {
        error!(Code::LimitPattern, "the pattern `{}` {what}", abridged(&self.source, 60))
    }

    fn build(&self, for_ascii: bool, demand: Demand) -> Result<Option<Regex>> {
        let Ok(translation) = translate(&self.source, self.flags, for_ascii) else { return Ok(None) };
        let text = match demand {
            Demand::ReachesEnd => format!(r"(?:{})\z", translation.text),
            _ => translation.text,
        };
        let mut builder = RegexBuilder::new(&text);
        builder.backtrack_limit(MAX_BACKTRACKS).find_not_empty(matches!(demand, Demand::NotEmpty));
        match builder.build() {
            Ok(engine) => Ok(Some(engine)),
            Err(fancy_regex::Error::CompileError(fault)) => match *fault {
                CompileError::PatternCanNeverMatch => Ok(None),
                CompileError::InnerError(_) | CompileError::PatternTooComplex => Err(self.beyond_limit("is too large")),
                fault => Err(self.unsupported(fault)),
            },
            Err(fault) => Err(self.unsupported(fault)),
        }
    }

    fn unsupported(&self, why: impl std::fmt::Display) -> Error {
        error!(Code::SyntaxUnsupported, "tsr does not support the pattern `{}`", abridged(&self.source, 60))
            .help(why.to_string())
    }

    fn first<'t>(
        &self,
        input: RegexInput<'t, str>,
        is_ascii: bool,
        demand: Demand,
    ) -> Result<Option<Captures<'t, str>>> {
        let place = &self.engines[usize::from(is_ascii)][demand as usize];
        if place.get().is_none() {
            let _ = place.set(self.build(is_ascii, demand)?);
        }
        let Some(Some(engine)) = place.get() else { return Ok(None) };
        engine.captures_input(input).map_err(|_| {
            self.beyond_limit("has too many ways to try on this text")
                .help("repeats inside repeats, as in `(a+)+`, often cause this")
        })
    }
}

/// Turns offsets in bytes into positions, quickly if each is near the one before.
struct Positions<'t> {
    text: &'t str,
    is_ascii: bool,
    offset: usize,
    position: usize,
}

impl Positions<'_> {
    fn offset_of(&self, position: i64) -> usize {
        let position = position.clamp(0, self.text.len() as i64) as usize;
        if self.is_ascii || position == self.text.len() {
            return position;
        }
        self.text.char_indices().nth(position).map_or(self.text.len(), |(offset, _)| offset)
    }

    fn of(&mut self, offset: usize) -> Value {
        self.position = match offset {
            _ if self.is_ascii => offset,
            _ if offset < self.offset => self.position - self.text[offset..self.offset].chars().count(),
            _ => self.position + self.text[self.offset..offset].chars().count(),
        };
        self.offset = offset;
        self.position.into()
    }
}

fn find(c: &Call) -> Result<Value> {
    let pattern = c.get("handle").downcast::<Pattern>().ok_or_else(Error::unknowable)?;
    let (whole, how, most) = (c.str("text")?, c.str("how")?, c.int("most")?);
    let (with_gaps, with_spans) = (c.flag("with_gaps")?, c.flag("with_spans")?);
    let is_ascii = whole.is_ascii();
    let mut positions = Positions { text: &whole, is_ascii, offset: 0, position: 0 };
    let text = &whole[..positions.offset_of(c.int("end")?)];
    let demand = if &*how == "fullmatch" { Demand::ReachesEnd } else { Demand::Nothing };
    let (mut pieces, mut spans) = (Vec::<Value>::new(), Vec::new());
    let (mut done, mut was_empty, mut count) = (positions.offset_of(c.int("start")?), false, 0);
    let between = |from, to| if with_gaps { text.get(from..to).unwrap_or_default() } else { "" };
    while done <= text.len() && (most == 0 || count < most) {
        check_interrupt()?;
        let from = |start| RegexInput::new(text).from_pos(start);
        let found = if was_empty {
            // After an empty match, the next may start at the same place only if it is longer.
            let longer = pattern.first(from(done).anchored(true), is_ascii, Demand::NotEmpty)?;
            match text[done..].chars().next().filter(|_| longer.is_none()) {
                Some(skipped) => pattern.first(from(done + skipped.len_utf8()), is_ascii, demand)?,
                None => longer,
            }
        } else {
            pattern.first(from(done).anchored(&*how != "search"), is_ascii, demand)?
        };
        let Some((all, groups)) = found.and_then(|groups| Some((groups.get(0)?, groups))) else { break };
        let growth = if pieces.capacity() < pieces.len() + groups.len() + 1 { 4 * pieces.len() } else { 0 };
        let bytes = growth * size_of::<Value>() + groups.len() * all.end().saturating_sub(done);
        reserve(bytes as u128, || "what this pattern matches".into())?;
        pieces.push(between(done, all.start()).into());
        for group in groups.iter() {
            pieces.push(group.map_or(Value::None, |group| group.as_str().into()));
            if with_spans {
                let absent = [(-1_i64).into(), (-1_i64).into()];
                spans.extend(group.map_or(absent, |group| [positions.of(group.start()), positions.of(group.end())]));
            }
        }
        (done, was_empty, count) = (all.end(), all.start() == all.end(), count + 1);
    }
    pieces.push(between(done, text.len()).into());
    Ok(Value::tuple([Value::list(pieces), Value::list(spans)]))
}
