//! `match`.

use super::statement::Flow;
use super::{Frame, Interp};
use crate::error::{Error, Result, count, fail};
use crate::native::Native;
use crate::stack::roomy;
use crate::syntax::{Symbol, ast::*, symbol};
use crate::value::{Truth, Value};

const NO: Truth = Truth::Known(false);
const YES: Truth = Truth::Known(true);

impl Interp {
    /// Runs the first case that fits. One that may fit is a condition that is not known.
    pub(super) fn exec_match(
        &self,
        site: Node,
        subject: &Value,
        cases: &'static [Case],
        frame: &mut Frame,
    ) -> Result<Flow> {
        let [case, rest @ ..] = cases else { return Ok(Flow::NEXT) };
        let fits = self.fits(&case.pattern, subject, frame)?;
        let try_next = |frame: &mut Frame| roomy(|| self.exec_match(site, subject, rest, frame));
        self.branch(fits, site, frame, |frame, fits| {
            let holds = match case.guard {
                Some(guard) if fits => self.test(guard, frame)?,
                _ => Truth::Known(fits),
            };
            self.branch(holds, case.guard.unwrap_or(site), frame, |frame, holds| {
                if holds { self.exec_block(&case.body, frame) } else { try_next(frame) }
            })
        })
    }

    fn fits(&self, pattern: &Pattern, subject: &Value, frame: &mut Frame) -> Result<Truth> {
        match roomy(|| self.fits_known(pattern, subject, frame)) {
            Err(error) if error.is_unknowable() => {
                pattern.each_variable(&mut |variable| frame.set(variable, Value::UNKNOWN));
                Ok(Truth::Unknown)
            }
            truth => truth,
        }
    }

    fn fits_known(&self, pattern: &Pattern, subject: &Value, frame: &mut Frame) -> Result<Truth> {
        match pattern {
            Pattern::Any => Ok(YES),
            Pattern::Value(node) => {
                let is_singleton = matches!(node.kind, ExprKind::None | ExprKind::Bool(_));
                let operator = if is_singleton { CompareOp::Is } else { CompareOp::Eq };
                self.truth(&self.compare(operator, subject, &self.eval(node, frame)?)?)
            }
            Pattern::Capture(inner, variable) => {
                let fits = self.fits(inner, subject, frame)?;
                if !fits.is(false) {
                    frame.set(variable, subject.clone());
                }
                Ok(fits)
            }
            Pattern::Star(inner) => self.fits(inner, subject, frame),
            Pattern::Or(options) => options.iter().try_fold(NO, |so_far, option| {
                Ok(if so_far.is(true) { so_far } else { so_far.or(self.fits(option, subject, frame)?) })
            }),
            Pattern::Sequence(patterns) => self.fits_sequence(patterns, subject, frame),
            Pattern::Mapping(entries, rest) => self.fits_mapping(entries, *rest, subject, frame),
            Pattern::Class(class, fields) => self.fits_class(&self.eval(class, frame)?, fields, subject, frame),
        }
    }

    fn all_fit<'a>(&self, pairs: impl IntoIterator<Item = (&'a Pattern, Value)>, frame: &mut Frame) -> Result<Truth> {
        pairs.into_iter().try_fold(YES, |so_far, (pattern, value)| {
            Ok(if so_far.is(false) { so_far } else { so_far.and(self.fits(pattern, &value, frame)?) })
        })
    }

    /// Whether a value is one of the built-in `kinds`, or an instance of this class of `collections.abc`.
    fn is_collection(&self, value: &Value, kinds: &[Native], class: &str) -> Result<bool> {
        match value.native().ok_or_else(Error::unknowable)? {
            Native::Object => self.is_instance(value, &self.library_member("collections.abc", class)?),
            native => Ok(kinds.contains(&native)),
        }
    }

    fn fits_sequence(&self, patterns: &[Pattern], subject: &Value, frame: &mut Frame) -> Result<Truth> {
        if !self.is_collection(subject, &[Native::Tuple, Native::Size, Native::List, Native::Range], "Sequence")? {
            return Ok(NO);
        }
        let mut items = self.items(subject)?;
        if let Some(star) = patterns.iter().position(|pattern| matches!(pattern, Pattern::Star(_))) {
            let Some(spare) = (items.len() + 1).checked_sub(patterns.len()) else { return Ok(NO) };
            let rest = Value::list(items.drain(star..star + spare));
            items.insert(star, rest);
        }
        if items.len() == patterns.len() { self.all_fit(patterns.iter().zip(items), frame) } else { Ok(NO) }
    }

    fn fits_mapping(
        &self,
        entries: &[(Node, Pattern)],
        rest: Option<&Variable>,
        subject: &Value,
        frame: &mut Frame,
    ) -> Result<Truth> {
        if !self.is_collection(subject, &[Native::Dict], "Mapping")? {
            return Ok(NO);
        }
        let left = crate::journal::Shared::new(crate::value::Dict::default());
        self.update(&left, subject)?;
        let mut pairs = Vec::new();
        for (key, pattern) in entries {
            let Some(value) = self.remove(&left, &self.eval(key, frame)?)? else { return Ok(NO) };
            pairs.push((pattern, value));
        }
        let fits = self.all_fit(pairs, frame)?;
        if let Some(rest) = rest.filter(|_| !fits.is(false)) {
            frame.set(rest, Value::Dict(left));
        }
        Ok(fits)
    }

    fn fits_class(
        &self,
        class: &Value,
        fields: &[(Option<Symbol>, Pattern)],
        subject: &Value,
        frame: &mut Frame,
    ) -> Result<Truth> {
        if !self.is_instance(subject, class)? {
            return Ok(NO);
        }
        let names =
            self.optional_attribute(class, symbol!("__match_args__"))?.map(|names| self.items(&names)).transpose()?;
        let mut pairs = Vec::new();
        for (at, (keyword, pattern)) in fields.iter().enumerate() {
            let name = match (keyword, names.as_ref().map(|names| names.get(at))) {
                (Some(keyword), _) => *keyword,
                (None, Some(Some(name))) => Symbol::new(&name.to_str()?),
                // `int(n)` and the like take the value itself.
                (None, None) if at == 0 && !matches!(subject.plain(), Value::Instance(_)) => {
                    pairs.push((pattern, subject.clone()));
                    continue;
                }
                _ => fail!(Code::TypeArguments, "this class has {} in its `__match_args__`", count(at, "name")),
            };
            let Some(value) = self.optional_attribute(subject, name)? else { return Ok(NO) };
            pairs.push((pattern, value));
        }
        self.all_fit(pairs, frame)
    }
}
