//! Builds `match` and its patterns.

use super::ast::*;
use super::grammar::{Pair, Parts, Rule};
use super::lines::Line;
use super::scope::Lends;
use super::statement::{Builder, first_word};
use super::{Parsed, Symbol, SyntaxError};
use crate::code::Code;

impl Builder {
    pub fn match_statement(&mut self, line: &Line, mut header: Parts) -> Parsed<StmtKind> {
        let (subject, mut cases) = (self.next_expression(&mut header)?, Vec::new());
        while let Some(next) = self.lines.next_if(|next| next.indent > line.indent) {
            if first_word(next.span).text() != "case" {
                return Err(SyntaxError::new(Code::SyntaxUnexpected, next.span, "only `case` can stand under `match`"));
            }
            let mut parts = self.open_as(Rule::case_line, &next)?;
            let pattern = self.pattern(self.take(&mut parts)?)?;
            let guard = Self::take_if(&mut parts, Rule::guard);
            let guard = guard.map(|guard| self.next_expression(&mut guard.into_inner())).transpose()?;
            cases.push(Case { pattern, guard, body: self.body(&next, parts)? });
        }
        if cases.is_empty() {
            return Err(SyntaxError::new(
                Code::SyntaxIndent,
                first_word(line.span),
                "this `match` needs a `case` under it",
            ));
        }
        Ok(StmtKind::Match(subject, cases))
    }

    fn pattern(&mut self, pair: Pair) -> Parsed<Pattern> {
        let rule = pair.as_rule();
        let mut parts = pair.clone().into_inner();
        Ok(match rule {
            Rule::literal_pattern => Pattern::Value(self.expressions(pair)?),
            Rule::patterns if parts.clone().count() == 1 => match self.pattern(self.take(&mut parts)?)? {
                star @ Pattern::Star(_) => Pattern::Sequence(vec![star]),
                only => only,
            },
            Rule::patterns => Pattern::Sequence(self.each_pattern(parts)?),
            Rule::round_pattern | Rule::square_pattern => match parts.next() {
                Some(inside) if rule == Rule::round_pattern => self.pattern(inside)?,
                Some(inside) => Pattern::Sequence(self.each_pattern(inside.into_inner())?),
                None => Pattern::Sequence(Vec::new()),
            },
            Rule::named_pattern => self.named_pattern(parts)?,
            Rule::mapping_pattern => self.mapping_pattern(parts)?,
            _ if Self::take_if(&mut parts, Rule::star).is_some() => {
                Pattern::Star(Box::new(self.captured(Pattern::Any, &self.take(&mut parts)?)))
            }
            _ => {
                let pattern = Pattern::Or(self.each_pattern(parts.clone())?);
                match parts.find(|part| part.as_rule() == Rule::name) {
                    Some(name) => self.captured(pattern, &name),
                    None => pattern,
                }
            }
        })
    }

    fn each_pattern(&mut self, parts: Parts) -> Parsed<Vec<Pattern>> {
        let patterns = parts.filter(|part| !matches!(part.as_rule(), Rule::comma | Rule::name));
        patterns.map(|part| self.pattern(part)).collect()
    }

    fn captured(&mut self, pattern: Pattern, name: &Pair) -> Pattern {
        if name.as_str() == "_" {
            return pattern;
        }
        Pattern::Capture(Box::new(pattern), self.bound_name(self.span(name), Lends::Name))
    }

    /// A bare name captures, a dotted one is a value, and one with parentheses is a class.
    fn named_pattern(&mut self, mut parts: Parts) -> Parsed<Pattern> {
        let dotted = self.take(&mut parts)?;
        let Some(arguments) = parts.next() else {
            let mut names = dotted.clone().into_inner();
            if names.clone().count() == 1 {
                return Ok(self.captured(Pattern::Any, &self.take(&mut names)?));
            }
            return Ok(Pattern::Value(self.expressions(dotted)?));
        };
        let (class, mut fields) = (self.expressions(dotted)?, Vec::new());
        for argument in arguments.into_inner() {
            let mut parts = argument.into_inner();
            let name = Self::take_if(&mut parts, Rule::name).map(|name| Symbol::new(name.as_str()));
            fields.push((name, self.pattern(self.take(&mut parts)?)?));
        }
        Ok(Pattern::Class(class, fields))
    }

    fn mapping_pattern(&mut self, parts: Parts) -> Parsed<Pattern> {
        let (mut entries, mut rest) = (Vec::new(), None);
        for entry in parts {
            let mut sides = entry.into_inner();
            let (key, value) = (self.take(&mut sides)?, self.take(&mut sides)?);
            if key.as_rule() == Rule::double_star {
                rest = Some(self.bound_name(self.span(&value), Lends::Nothing));
            } else {
                entries.push((self.expressions(key)?, self.pattern(value)?));
            }
        }
        Ok(Pattern::Mapping(entries, rest))
    }
}
