//! Builds expressions, giving the grammar's flat lists of operators their precedence.

use super::ast::*;
use super::grammar::{Pair, Parts, Rule};
use super::scope::Lends;
use super::statement::Builder;
use super::{MAX_NESTING, Parsed, Span, Symbol, SyntaxError, leak, literal, symbol};
use crate::code::Code;

/// `a + b + …` nests the tree without nesting the text, so it has a limit of its own.
const MAX_CHAIN: u16 = 2000;

const CONDITIONAL: u8 = 1;
const NOT: u8 = 4;
const COMPARISON: u8 = 5;
const UNARY: u8 = 13;

fn precedence(operator: &Pair) -> Option<u8> {
    Some(match (operator.as_rule(), operator.as_str()) {
        (Rule::if_else, _) => CONDITIONAL,
        (Rule::infix, "or") => 2,
        (Rule::infix, "and") => 3,
        (Rule::infix, "|>") => 6,
        (Rule::infix, "|") => 7,
        (Rule::infix, "^") => 8,
        (Rule::infix, "&") => 9,
        (Rule::infix, "<<" | ">>") => 10,
        (Rule::infix, "+" | "-") => 11,
        (Rule::infix, "*" | "/" | "//" | "%" | "@") => 12,
        (Rule::infix, "**") => 14,
        (Rule::infix, _) => COMPARISON,
        _ => return None,
    })
}

/// A node and the text that it takes up, which includes any parentheses around it.
type Operand = (Node, Span);

impl Builder {
    pub fn node(&self, span: Span, kind: ExprKind) -> Node {
        self.node_of_height(span, kind, 0)
    }

    fn node_of_height(&self, span: Span, kind: ExprKind, height: u16) -> Node {
        let node = leak(Expr {
            span,
            kind,
            height,
            misses: Default::default(),
            is_update: false.into(),
            is_kept: self.follows_yield.into(),
            is_from_module: false.into(),
        });
        self.built.borrow_mut().push(node);
        node
    }

    /// A node that continues a chain from `left`.
    fn link(&self, left: Operand, end: Span, kind: ExprKind) -> Parsed<Operand> {
        let (span, height) = (left.1.to(end), left.0.height + 1);
        if height > MAX_CHAIN {
            let message = format!("this chain has more than {MAX_CHAIN} operations");
            return Err(SyntaxError::new(Code::LimitNesting, end, message).help("split it into several statements"));
        }
        Ok((self.node_of_height(span, kind, height), span))
    }

    /// The next part, which the grammar guarantees.
    pub fn take(&self, parts: &mut Parts) -> Parsed<Pair> {
        parts.next().ok_or_else(|| SyntaxError::new(Code::SyntaxUnexpected, self.line, "this line is incomplete"))
    }

    pub fn take_if(parts: &mut Parts, rule: Rule) -> Option<Pair> {
        parts.peek().filter(|next| next.as_rule() == rule).and_then(|_| parts.next())
    }

    pub fn next_expression(&mut self, parts: &mut Parts) -> Parsed<Node> {
        self.expressions(self.take(parts)?)
    }

    /// One expression, or several with commas, which make a tuple.
    pub fn expressions(&mut self, pair: Pair) -> Parsed<Node> {
        Ok(self.operand_of(pair)?.0)
    }

    pub fn operand_of(&mut self, pair: Pair) -> Parsed<Operand> {
        if !matches!(pair.as_rule(), Rule::expressions | Rule::targets | Rule::field_values) {
            return self.expression(pair);
        }
        let start = self.span(&pair).part(0, 0);
        let (items, span, has_comma) = self.comma_list(pair.into_inner(), start, Self::expression)?;
        Ok((if has_comma { self.node(span, ExprKind::Tuple(items)) } else { items[0] }, span))
    }

    fn comma_list(
        &mut self,
        parts: Parts,
        mut span: Span,
        item: fn(&mut Self, Pair) -> Parsed<Operand>,
    ) -> Parsed<(Vec<Node>, Span, bool)> {
        let (mut items, mut has_comma) = (Vec::new(), false);
        for part in parts {
            if part.as_rule() == Rule::comma {
                (has_comma, span) = (true, span.to(self.span(&part)));
            } else {
                let (node, taken) = item(self, part)?;
                items.push(node);
                span = span.to(taken);
            }
        }
        Ok((items, span, has_comma))
    }

    fn expression(&mut self, pair: Pair) -> Parsed<Operand> {
        let mut parts = pair.into_inner();
        if let Some(yielding) = Self::take_if(&mut parts, Rule::yield_expression) {
            let span = self.span(&yielding).trimmed();
            if self.scopes.owner() == 0 || self.scopes.is_in_class() {
                return Err(SyntaxError::new(Code::SyntaxScope, span, "`yield` is outside any function"));
            }
            self.built.get_mut().drain(..).for_each(|earlier| earlier.is_kept.set(true));
            let mut parts = yielding.into_inner();
            let is_from = Self::take_if(&mut parts, Rule::yield_from).is_some();
            let value = parts.next().map(|value| self.deeper(span, |this| this.expressions(value))).transpose()?;
            self.owner.has_yield = true;
            let kind = match value {
                Some(items) if is_from => ExprKind::YieldFrom(items),
                item => ExprKind::Yield(item),
            };
            let node = self.node(span, kind);
            self.follows_yield = true;
            return Ok((node, span));
        }
        let star = Self::take_if(&mut parts, Rule::star);
        let left = self.climb(&mut parts, 0)?;
        if let Some(star) = star {
            return self.link(left, self.span(&star), ExprKind::Starred(left.0));
        }
        let Some(walrus) = parts.next() else { return Ok(left) };
        let ExprKind::Variable(variable) = left.0.kind else {
            return Err(SyntaxError::new(Code::SyntaxTarget, left.1, "only a name can stand before `:=`"));
        };
        let (inner, owner) = (self.scopes.current, self.scopes.outside_comprehensions());
        self.scopes.current = owner;
        self.scopes.bind(variable, Lends::Name);
        self.scopes.current = inner;
        let value = self.take(&mut walrus.into_inner())?;
        let (value, end) = self.deeper(left.1, |this| this.expression(value))?;
        self.link(left, end, ExprKind::Walrus(variable, value))
    }

    pub fn deeper<T>(&mut self, at: Span, build: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(SyntaxError::too_deep(at));
        }
        let built = build(self);
        self.depth -= 1;
        built
    }

    /// Precedence climbing: takes operators for as long as they bind at least as tightly as `lowest`.
    fn climb(&mut self, parts: &mut Parts, lowest: u8) -> Parsed<Operand> {
        let mut left = self.prefixed(parts)?;
        while let Some(level) = parts.peek().as_ref().and_then(precedence).filter(|&level| level >= lowest) {
            left = if level == COMPARISON { self.comparison(left, parts)? } else { self.infix(left, parts, level)? };
        }
        Ok(left)
    }

    fn comparison(&mut self, left: Operand, parts: &mut Parts) -> Parsed<Operand> {
        let (mut rest, mut end) = (Vec::new(), left.1);
        while parts.peek().as_ref().and_then(precedence) == Some(COMPARISON) {
            let words: Vec<_> =
                self.take(parts)?.as_str().split([' ', '\t', '\n', '\\']).filter(|word| !word.is_empty()).collect();
            let right = self.climb(parts, COMPARISON + 1)?;
            rest.extend(CompareOp::from_text(&words.join(" ")).map(|operator| (operator, right.0)));
            end = right.1;
        }
        self.link(left, end, ExprKind::Compare(left.0, rest))
    }

    fn infix(&mut self, left: Operand, parts: &mut Parts, level: u8) -> Parsed<Operand> {
        let operator = self.take(parts)?;
        let (text, at) = (operator.as_str(), self.span(&operator));
        let (right, end) = match text {
            _ if level == CONDITIONAL => self.deeper(at, |this| this.climb(parts, level))?,
            "**" => self.deeper(at, |this| this.climb(parts, UNARY))?,
            _ => self.climb(parts, level + 1)?,
        };
        let kind = match (text, BinaryOp::from_text(text)) {
            (_, Some(operator)) => ExprKind::Binary(operator, left.0, right),
            ("and", _) => ExprKind::And(left.0, right),
            ("or", _) => ExprKind::Or(left.0, right),
            ("|>", _) => pipe(left.0, right)?,
            _ => {
                let condition = self.next_expression(&mut operator.into_inner())?;
                ExprKind::IfElse { condition, then: left.0, otherwise: right }
            }
        };
        self.link(left, end, kind)
    }

    fn prefixed(&mut self, parts: &mut Parts) -> Parsed<Operand> {
        let first = self.take(parts)?;
        let start = self.span(&first);
        match first.as_rule() {
            Rule::unary => {
                let level = if first.as_str() == "not" { NOT } else { UNARY };
                let inner = self.deeper(start, |this| this.climb(parts, level))?;
                let kind = match UnaryOp::from_text(first.as_str()) {
                    Some(operator) => ExprKind::Unary(operator, inner.0),
                    None if level == NOT => ExprKind::Not(inner.0),
                    None => ExprKind::Unsupported("`await`"),
                };
                self.link(inner, start, kind)
            }
            Rule::lambda => {
                let (parameters, mut span) = (self.take(&mut first.into_inner())?, start);
                let function = self.function(Symbol::new("<lambda>"), start, parameters, None, |this| {
                    let (value, taken) = this.deeper(start, |this| this.climb(parts, CONDITIONAL))?;
                    span = span.to(taken);
                    Ok([Stmt { span: taken, kind: StmtKind::Return(Some(value)) }].into())
                })?;
                Ok((self.node(span, ExprKind::Lambda(function)), span))
            }
            _ => {
                let mut operand = self.atom(first)?;
                while parts
                    .peek()
                    .is_some_and(|next| matches!(next.as_rule(), Rule::call | Rule::index | Rule::attribute))
                {
                    operand = self.postfix(operand, self.take(parts)?)?;
                }
                Ok(operand)
            }
        }
    }

    fn postfix(&mut self, left: Operand, pair: Pair) -> Parsed<Operand> {
        let (span, rule) = (self.span(&pair), pair.as_rule());
        let mut parts = pair.into_inner();
        let kind = match rule {
            Rule::call
                if left.0.variable().is_some_and(|callee| callee.symbol == symbol!("super"))
                    && parts.peek().is_none() =>
            {
                let implied = [Symbol::new("__class__")].into_iter().chain(self.owner.receiver);
                let variables: Vec<_> =
                    implied.map(|name| ExprKind::Variable(self.scopes.variable(name, left.1))).collect();
                let argument =
                    |variable| Argument { kind: ArgumentKind::Positional, value: self.node(left.1, variable) };
                ExprKind::Call(left.0, variables.into_iter().map(argument).collect())
            }
            Rule::call => ExprKind::Call(left.0, self.arguments(parts)?),
            Rule::attribute => {
                let name = self.take(&mut parts)?;
                ExprKind::Attribute(left.0, self.identifier(name.as_str()), self.span(&name))
            }
            _ => {
                let inside = span.part(1, span.text().len() - 1).trimmed();
                let (items, _, has_comma) = self.comma_list(parts, inside, Self::subscript)?;
                let single =
                    items.first().copied().filter(|item| !has_comma && !matches!(item.kind, ExprKind::Starred(_)));
                ExprKind::Index(left.0, single.unwrap_or_else(|| self.node(inside, ExprKind::Tuple(items))))
            }
        };
        self.link(left, span, kind)
    }

    fn subscript(&mut self, pair: Pair) -> Parsed<Operand> {
        let mut span = self.span(&pair).part(0, 0);
        let (mut bounds, mut colons) = ([None; 3], 0);
        for part in pair.into_inner() {
            if part.as_rule() == Rule::colon {
                (colons, span) = (colons + 1, span.to(self.span(&part)));
                continue;
            }
            let (node, taken) = if part.as_rule() == Rule::named {
                let (name, value) = self.named(part)?;
                (self.node(name.to(value.span), ExprKind::Named(Symbol::new(name.text()), value)), value.span)
            } else {
                self.expression(part)?
            };
            (bounds[colons], span) = (Some(node), span.to(taken));
        }
        let single = bounds[0].filter(|_| colons == 0);
        Ok((single.unwrap_or_else(|| self.node(span, ExprKind::Slice(bounds))), span))
    }

    fn named(&mut self, pair: Pair) -> Parsed<(Span, Node)> {
        let mut parts = pair.into_inner();
        Ok((self.span(&self.take(&mut parts)?), self.next_expression(&mut parts)?))
    }

    pub fn arguments(&mut self, parts: Parts) -> Parsed<Vec<Argument>> {
        let mut arguments: Vec<Argument> = Vec::new();
        for argument in parts {
            let span = self.span(&argument).trimmed();
            let mut parts = argument.into_inner();
            let first = self.take(&mut parts)?;
            let (kind, value) = match (first.as_rule(), parts.peek()) {
                (Rule::double_star, _) => (ArgumentKind::Mapping, self.next_expression(&mut parts)?),
                (Rule::named, _) => {
                    let (name, value) = self.named(first)?;
                    let symbol = Symbol::new(name.text());
                    if arguments
                        .iter()
                        .any(|other| matches!(other.kind, ArgumentKind::Keyword(seen, _) if seen == symbol))
                    {
                        return Err(SyntaxError::new(
                            Code::SyntaxArgument,
                            name,
                            format!("`{symbol}=` is given twice"),
                        ));
                    }
                    (ArgumentKind::Keyword(symbol, name), value)
                }
                (_, Some(clauses)) => {
                    let kind = self.generator_expression(span, first, clauses)?;
                    (ArgumentKind::Positional, self.node(span, kind))
                }
                _ => (ArgumentKind::Positional, self.expressions(first)?),
            };
            let plain = |kind: &ArgumentKind| matches!(kind, ArgumentKind::Positional);
            let starred = |value: Node| matches!(value.kind, ExprKind::Starred(_));
            if plain(&kind) && !starred(value) && arguments.last().is_some_and(|last| !plain(&last.kind)) {
                let message = "an argument without a name cannot follow one with a name";
                return Err(SyntaxError::new(Code::SyntaxArgument, span, message).help("move it to the front"));
            }
            arguments.push(Argument { kind, value });
        }
        Ok(arguments)
    }

    fn atom(&mut self, pair: Pair) -> Parsed<Operand> {
        let mut span = self.span(&pair);
        let kind = match (pair.as_rule(), pair.as_str()) {
            (Rule::name, name) => ExprKind::Variable(self.scopes.variable(self.identifier(name), span)),
            (Rule::number, _) => literal::number(span)?,
            (Rule::constant, "None") => ExprKind::None,
            (Rule::constant, "...") => ExprKind::Ellipsis,
            (Rule::constant, truth) => ExprKind::Bool(truth == "True"),
            (Rule::strings, _) => {
                let (kind, exact) = self.strings(pair)?;
                span = exact;
                kind
            }
            (Rule::curly, _) => self.curly(pair.into_inner(), span)?,
            (rule, _) => {
                let mut parts = pair.into_inner();
                if let Some(clauses) = parts.clone().nth(1).filter(|second| second.as_rule() == Rule::clauses) {
                    let element = self.take(&mut parts)?;
                    if rule == Rule::round {
                        self.generator_expression(span, element, clauses)?
                    } else {
                        self.comprehension(None, element, clauses)?
                    }
                } else {
                    match self.comma_list(parts, span, Self::expression)? {
                        (items, ..) if rule == Rule::square => ExprKind::List(items),
                        (items, _, false) if items.len() == 1 => return Ok((items[0], span)),
                        (items, ..) => ExprKind::Tuple(items),
                    }
                }
            }
        };
        Ok((self.node(span, kind), span))
    }

    fn curly(&mut self, mut parts: Parts, span: Span) -> Parsed<ExprKind> {
        let (mut entries, mut items) = (Vec::new(), Vec::new());
        while let Some(entry) = parts.next() {
            let mut sides = entry.into_inner();
            let (first, value, clauses) =
                (self.take(&mut sides)?, sides.next(), Self::take_if(&mut parts, Rule::clauses));
            let key = Some(first.clone()).filter(|key| key.as_rule() != Rule::double_star);
            match (value, clauses) {
                (Some(value), Some(clauses)) => {
                    return self.comprehension(key, value, clauses);
                }
                (Some(value), None) => {
                    entries.push((key.map(|key| self.expressions(key)).transpose()?, self.expressions(value)?))
                }
                (None, None) => items.push(self.expressions(first)?),
                (None, Some(clauses)) => {
                    let list = self.comprehension(None, first, clauses)?;
                    return Ok(ExprKind::Set(self.node(span, list)));
                }
            }
        }
        match items.first() {
            None => Ok(ExprKind::Dict(entries)),
            Some(_) if entries.is_empty() => Ok(ExprKind::Set(self.node(span, ExprKind::List(items)))),
            Some(item) => {
                Err(SyntaxError::new(Code::SyntaxUnexpected, item.span, "in a dict, this needs a `:` and a value"))
            }
        }
    }
}

fn pipe(input: Node, stage: Node) -> Parsed<ExprKind> {
    let first = Argument { kind: ArgumentKind::Positional, value: input };
    match &stage.kind {
        ExprKind::Call(callee, rest) => {
            Ok(ExprKind::Call(callee, std::iter::once(first).chain(rest.clone()).collect()))
        }
        ExprKind::Variable(_) | ExprKind::Attribute(..) | ExprKind::Index(..) | ExprKind::Lambda(_) => {
            Ok(ExprKind::Call(stage, vec![first]))
        }
        _ => Err(SyntaxError::new(
            Code::SyntaxPipeline,
            stage.span,
            "`|>` must be followed by a name, a call or a lambda",
        )
        .help("`|>` binds more loosely than arithmetic: write `(x |> f) + 1` to use its result")),
    }
}
