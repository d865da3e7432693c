//! Builds statements, and nests them by their indentation.

use super::ast::*;
use super::grammar::{Pair, Parts, Rule, parse_line};
use super::lines::Line;
use super::scope::{Binding, Lends, Scopes};
use super::{Parsed, Source, Span, Symbol, SyntaxError, leak};
use crate::code::Code;
use std::cell::RefCell;
use std::{iter::Peekable, vec::IntoIter};

pub struct Builder {
    pub lines: Peekable<IntoIter<Line>>,
    /// The line that the pairs in hand were parsed from.
    pub line: Span,
    pub scopes: Scopes,
    pub functions: Vec<&'static FunctionDef>,
    pub depth: usize,
    pub owner: Owner,
    /// The nodes of the statement so far, and whether a `yield` is among them.
    pub built: RefCell<Vec<Node>>,
    pub follows_yield: bool,
    pub defers: bool,
}

/// The function or class whose body is being built.
#[derive(Default)]
pub struct Owner {
    /// What the qualified names of its functions and classes begin with.
    pub prefix: String,
    /// The innermost class around it, whose name goes into `__private` names.
    pub class: Option<Symbol>,
    pub loops: usize,
    /// The first parameter of a function.
    pub receiver: Option<Symbol>,
    pub has_yield: bool,
    pub may_return_true: bool,
    /// The annotated names of a class.
    pub fields: Vec<(Symbol, Node)>,
}

pub fn program_of(
    source: &'static Source,
    lines: Vec<Line>,
    prepare: impl FnOnce(&mut Builder),
) -> Parsed<&'static Program> {
    let mut lines = lines.into_iter().peekable();
    // Code that was copied out of a function or a web page has a common indent.
    let margin = lines.peek().map_or(0, |first| first.indent);
    let (line, scopes) = (source.span(0, 0), Scopes::new());
    let mut builder = Builder {
        lines,
        line,
        scopes,
        functions: Vec::new(),
        depth: 0,
        owner: Owner::default(),
        built: RefCell::default(),
        follows_yield: false,
        defers: source.is_library,
    };
    prepare(&mut builder);
    let body = builder.block(margin)?;
    if let Some(line) = builder.lines.next() {
        return Err(misaligned(&line));
    }
    Ok(leak(Program { body, frame: builder.scopes.finish()?, functions: builder.functions }))
}

pub fn first_word(span: Span) -> Span {
    let text = span.text();
    let end = text.find(|next: char| !next.is_alphanumeric() && next != '_').unwrap_or(text.len());
    if end == 0 { span } else { span.part(0, end) }
}

fn misaligned(line: &Line) -> Box<SyntaxError> {
    SyntaxError::new(Code::SyntaxIndent, first_word(line.span), "this line's indentation matches no block above it")
        .help("line it up with the block that it belongs to; a tab counts up to the next multiple of 8")
}

impl Builder {
    pub fn span(&self, pair: &Pair) -> Span {
        self.line.part(pair.range().start, pair.range().end)
    }

    fn block(&mut self, indent: usize) -> Parsed<Block> {
        let mut block = Vec::new();
        while let Some(line) = self.lines.next_if(|line| line.indent >= indent) {
            if line.indent > indent {
                return Err(misaligned(&line));
            }
            self.statement(&line, Vec::new(), &mut block)?;
        }
        Ok(block.into())
    }

    fn begin_statement(&mut self) {
        self.built.get_mut().clear();
        self.follows_yield = false;
    }

    pub fn open(&mut self, line: &Line) -> Parsed<Parts> {
        self.open_as(Rule::line, line)
    }

    pub fn open_as(&mut self, rule: Rule, line: &Line) -> Parsed<Parts> {
        self.line = line.span;
        self.begin_statement();
        parse_line(rule, line.span)
    }

    fn statement(&mut self, line: &Line, mut decorators: Vec<Node>, block: &mut Vec<Stmt>) -> Parsed<()> {
        if line.is_skipped {
            block.push(self.skipped(line.span));
            return Ok(());
        }
        let mut parts = self.open(line)?;
        let rule = parts.peek().map_or(Rule::EOI, |first| first.as_rule());
        if rule == Rule::decorator {
            decorators.push(self.next_expression(&mut self.take(&mut parts)?.into_inner())?);
            if let Some(next) = self.lines.next_if(|next| next.indent == line.indent) {
                return self.deeper(line.span, |this| this.statement(&next, decorators, block));
            }
        }
        if !decorators.is_empty() && !matches!(rule, Rule::def_header | Rule::class_header | Rule::async_header) {
            return Err(SyntaxError::new(
                Code::SyntaxUnexpected,
                line.span,
                "a decorator must be followed by `def` or `class`",
            ));
        }
        if parts.clone().nth(1).is_some_and(|second| second.as_rule() == Rule::colon) {
            block.push(self.compound(line, parts, decorators)?);
        } else {
            block.extend(self.simple_statements(parts)?);
            block.extend(block.last().and_then(|last| self.type_comment(line, last)));
        }
        Ok(())
    }

    /// What follows a header: the rest of its line, or the lines indented under it.
    pub fn body(&mut self, header: &Line, mut rest: Parts) -> Parsed<Block> {
        rest.next();
        let inline = self.simple_statements(rest)?;
        match self.lines.peek().map(|next| next.indent) {
            _ if !inline.is_empty() => Ok(inline),
            Some(indent) if indent > header.indent => self.deeper(header.span, |this| this.block(indent)),
            _ => {
                let word = first_word(header.span);
                let message = format!("this `{}` needs an indented block under it", word.text());
                Err(SyntaxError::new(Code::SyntaxIndent, word, message)
                    .help("indent the lines that belong to it, or write `pass`"))
            }
        }
    }

    fn loop_body(&mut self, header: &Line, rest: Parts) -> Parsed<(Block, Block)> {
        self.owner.loops += 1;
        let body = self.body(header, rest)?;
        self.owner.loops -= 1;
        Ok((body, self.continuation(header, &["else"])?))
    }

    /// The `elif`, `else` or such that goes on from `header`, if one follows.
    pub fn continuation(&mut self, header: &Line, words: &[&str]) -> Parsed<Block> {
        let follows = |next: &Line| {
            !next.is_skipped && next.indent == header.indent && words.contains(&first_word(next.span).text())
        };
        let Some(line) = self.lines.next_if(follows) else { return Ok([].into()) };
        let mut parts = self.open(&line)?;
        let first = self.take(&mut parts)?;
        if first.as_rule() != Rule::elif_header {
            return self.body(&line, parts);
        }
        let span = self.span(&first).trimmed();
        let kind = super::with_stack(|| self.conditional(&line, first.into_inner(), parts))?;
        Ok([Stmt { span, kind }].into())
    }

    fn conditional(&mut self, line: &Line, mut header: Parts, rest: Parts) -> Parsed<StmtKind> {
        let condition = self.next_expression(&mut header)?;
        Ok(StmtKind::If {
            condition,
            then: self.body(line, rest)?,
            otherwise: self.continuation(line, &["elif", "else"])?,
        })
    }

    fn compound(&mut self, line: &Line, mut rest: Parts, decorators: Vec<Node>) -> Parsed<Stmt> {
        let first = self.take(&mut rest)?;
        let (rule, span) = (first.as_rule(), self.span(&first).trimmed());
        let mut header = first.into_inner();
        let kind = match rule {
            Rule::if_header => self.conditional(line, header, rest)?,
            Rule::while_header => {
                let condition = self.next_expression(&mut header)?;
                let (body, otherwise) = self.loop_body(line, rest)?;
                StmtKind::While { condition, body, otherwise }
            }
            Rule::for_header => {
                let (target, items) = (self.next_expression(&mut header)?, self.next_expression(&mut header)?);
                self.bind_target(target, Lends::Nothing)?;
                let (body, otherwise) = self.loop_body(line, rest)?;
                StmtKind::For { target, items, body, otherwise }
            }
            Rule::def_header if self.may_defer(line) => self.deferred_def(line, header, decorators)?,
            Rule::def_header => self.def(header, decorators, |this| this.body(line, rest))?,
            Rule::match_header => self.match_statement(line, header)?,
            Rule::async_header => {
                while self.lines.next_if(|next| next.indent > line.indent).is_some() {}
                let refusal = StmtKind::Unsupported("`async`");
                match Self::take_if(&mut header, Rule::def_header) {
                    Some(def) => {
                        self.def(def.into_inner(), decorators, |_| Ok([Stmt { span, kind: refusal }].into()))?
                    }
                    None => refusal,
                }
            }
            Rule::class_header => self.class(line, header, rest, decorators)?,
            Rule::with_header => StmtKind::With(
                header.map(|item| self.with_item(item.into_inner())).collect::<Parsed<_>>()?,
                self.body(line, rest)?,
            ),
            Rule::try_header => self.try_statement(line, rest)?,
            _ => {
                let word = first_word(span);
                let partner = if matches!(rule, Rule::elif_header | Rule::else_header) { "if" } else { "try" };
                let message = format!("this `{}` has no `{partner}` before it at the same indentation", word.text());
                return Err(SyntaxError::new(Code::SyntaxUnexpected, word, message));
            }
        };
        Ok(Stmt { span, kind })
    }

    pub fn def(
        &mut self,
        mut header: Parts,
        decorators: Vec<Node>,
        body: impl FnOnce(&mut Self) -> Parsed<Block>,
    ) -> Parsed<StmtKind> {
        let target = self.bound_name(self.span(&self.take(&mut header)?), Lends::Nothing);
        Self::take_if(&mut header, Rule::type_parameters);
        let parameters = self.take(&mut header)?;
        let function = self.function(Symbol::new(target.span.text()), target.span, parameters, header.next(), body)?;
        Ok(StmtKind::Def { target, function, decorators })
    }

    /// A name as a variable or an attribute.
    pub fn identifier(&self, name: &str) -> Symbol {
        self.owner.class.map_or_else(|| Symbol::new(name), |class| Symbol::new(name).private_to(class))
    }

    pub fn bound_name(&mut self, name: Span, lends: Lends) -> &'static Variable {
        let variable = self.scopes.variable(self.identifier(name.text()), name);
        self.scopes.bind(variable, lends);
        variable
    }

    fn simple_statements(&mut self, mut parts: Parts) -> Parsed<Block> {
        let mut block = Vec::new();
        while let Some(pair) = parts.next().filter(|pair| pair.as_rule() != Rule::EOI) {
            let span = self.span(&pair).trimmed();
            self.begin_statement();
            let quiet = Self::take_if(&mut parts, Rule::semicolon).is_some();
            block.push(Stmt { span, kind: self.simple(pair, span, quiet)? });
        }
        Ok(block.into())
    }

    fn simple(&mut self, pair: Pair, span: Span, quiet: bool) -> Parsed<StmtKind> {
        let rule = pair.as_rule();
        let mut parts = pair.into_inner();
        let outside = |place| {
            SyntaxError::new(Code::SyntaxScope, span, format!("`{}` is outside any {place}", first_word(span).text()))
        };
        Ok(match rule {
            Rule::expression_statement => self.expression_statement(parts, span, quiet)?,
            Rule::return_statement | Rule::nonlocal_statement
                if self.scopes.current == 0 || self.scopes.is_in_class() =>
            {
                return Err(outside("function"));
            }
            Rule::break_statement | Rule::continue_statement if self.owner.loops == 0 => return Err(outside("loop")),
            Rule::return_statement => {
                let value = self.optional(&mut parts)?;
                self.owner.may_return_true |=
                    value.is_some_and(|value| !matches!(value.kind, ExprKind::None | ExprKind::Bool(false)));
                StmtKind::Return(value)
            }
            Rule::break_statement => StmtKind::Break,
            Rule::continue_statement => StmtKind::Continue,
            Rule::assert_statement => StmtKind::Assert(self.next_expression(&mut parts)?, self.optional(&mut parts)?),
            Rule::raise_statement => StmtKind::Raise(self.optional(&mut parts)?, self.optional(&mut parts)?),
            Rule::del_statement => {
                let target = self.next_expression(&mut parts)?;
                self.bind_target(target, Lends::Nothing)?;
                StmtKind::Delete(target)
            }
            Rule::global_statement | Rule::nonlocal_statement => {
                for name in parts {
                    let binding = if rule == Rule::global_statement {
                        Binding::Global
                    } else {
                        Binding::Nonlocal(self.span(&name))
                    };
                    self.scopes.declare(self.identifier(name.as_str()), binding);
                }
                StmtKind::Pass
            }
            Rule::import_statement => {
                StmtKind::Import(parts.map(|each| self.import(None, each)).collect::<Parsed<_>>()?)
            }
            Rule::from_statement => {
                let module = self.span(&self.take(&mut parts)?);
                match Self::take_if(&mut parts, Rule::star) {
                    Some(_) => StmtKind::ImportAll(module),
                    None => StmtKind::Import(parts.map(|each| self.import(Some(module), each)).collect::<Parsed<_>>()?),
                }
            }
            Rule::dim_statement => StmtKind::Dim(parts.map(|each| self.dim(each.into_inner())).collect::<Parsed<_>>()?),
            _ => StmtKind::Pass,
        })
    }

    pub fn optional(&mut self, parts: &mut Parts) -> Parsed<Option<Node>> {
        parts.next().map(|pair| self.expressions(pair)).transpose()
    }

    fn dim(&mut self, mut parts: Parts) -> Parsed<(&'static Variable, Option<Node>)> {
        let variable = self.bound_name(self.span(&self.take(&mut parts)?), Lends::IndependentName);
        Ok((variable, parts.next().map(|size| self.next_expression(&mut size.into_inner())).transpose()?))
    }

    fn import(&mut self, from: Option<Span>, imported: Pair) -> Parsed<Import> {
        let mut parts = imported.into_inner();
        let path = self.span(&self.take(&mut parts)?);
        let alias = parts.next().map(|alias| self.span(&alias));
        let target = self.bound_name(alias.unwrap_or(first_word(path)), Lends::Nothing);
        Ok(Import {
            module: from.unwrap_or(path),
            member: from.map(|_| path),
            binds_root: alias.is_none() && from.is_none(),
            target,
        })
    }

    fn expression_statement(&mut self, mut parts: Parts, span: Span, quiet: bool) -> Parsed<StmtKind> {
        let first = self.next_expression(&mut parts)?;
        if let Some(operator) = Self::take_if(&mut parts, Rule::augmented) {
            let operator = BinaryOp::from_text(operator.as_str().trim_end_matches('=')).unwrap_or(BinaryOp::Add);
            if first.items().is_some() {
                return Err(SyntaxError::new(
                    Code::SyntaxTarget,
                    first.span,
                    format!("`{}=` takes one target", operator.text()),
                ));
            }
            self.bind_target(first, Lends::Name)?;
            let value = self.next_expression(&mut parts)?;
            let operation = self.node(span, ExprKind::Binary(operator, first, value));
            [first, operation].iter().for_each(|node| node.is_update.set(true));
            return Ok(StmtKind::Augmented { operation });
        }
        let annotation = Self::take_if(&mut parts, Rule::annotation);
        let mut targets = vec![first];
        targets.extend(parts.map(|pair| self.expressions(pair)).collect::<Parsed<Vec<_>>>()?);
        let value = if targets.len() > 1 { targets.pop() } else { None };
        targets.shrink_to_fit();
        match value {
            Some(value) if targets.len() == 1 => self.bind_assigned(first, value)?,
            None if annotation.is_none() => return Ok(StmtKind::Expression { value: first, shown: !quiet }),
            _ => targets.iter().try_for_each(|target| self.bind_target(target, Lends::Name))?,
        }
        let hint = annotation.map(|pair| self.next_expression(&mut pair.into_inner())).transpose()?;
        if let (ExprKind::Variable(field), Some(hint), true) = (&first.kind, hint, self.scopes.is_in_class()) {
            self.owner.fields.push((field.symbol, hint));
            // A field without a default is not a tensor of its type.
            if value.is_none() {
                return Ok(StmtKind::Pass);
            }
        }
        Ok(match (hint.and_then(Annotation::of), value) {
            (Some(annotation), _) => {
                if value.is_some() {
                    annotation.each_size_variable(&mut |size| self.scopes.declare(size.symbol, Binding::SizeName));
                }
                StmtKind::Annotated { target: first, annotation: Box::new(annotation), value }
            }
            (None, Some(value)) => {
                // Nothing can fail in assigning to one variable, so that needs no node for the whole.
                let is_simple = targets.len() == 1 && first.variable().is_some();
                let site = if is_simple { first } else { self.node(span, ExprKind::Tuple(vec![first, value])) };
                StmtKind::Assign { site, targets, value }
            }
            (None, None) => StmtKind::Pass,
        })
    }

    /// As `bind_target`, but a variable that is given a literal of its own lends an independent name.
    fn bind_assigned(&mut self, target: Node, value: Node) -> Parsed<()> {
        match (target.items(), value.items(), &value.kind) {
            (Some(targets), Some(values), _) if targets.len() == values.len() => {
                self.bind_target(target, Lends::Name)?;
                targets.iter().zip(values).try_for_each(|(target, value)| self.bind_assigned(target, value))
            }
            (None, _, ExprKind::Int(_)) => self.bind_target(target, Lends::IndependentName),
            _ => self.bind_target(target, Lends::Name),
        }
    }

    pub fn bind_target(&mut self, target: Node, lends: Lends) -> Parsed<()> {
        match &target.kind {
            ExprKind::Variable(variable) => self.scopes.bind(variable, lends),
            ExprKind::Starred(inner) => self.bind_target(inner, lends)?,
            ExprKind::Tuple(items) | ExprKind::List(items) => {
                if let Some(second) = items.iter().filter(|item| matches!(item.kind, ExprKind::Starred(_))).nth(1) {
                    return Err(SyntaxError::new(Code::SyntaxTarget, second.span, "only one target can have a `*`"));
                }
                items.iter().try_for_each(|item| self.bind_target(item, lends))?;
            }
            ExprKind::Attribute(..) | ExprKind::Index(..) => {}
            _ => {
                return Err(SyntaxError::new(Code::SyntaxTarget, target.span, "this cannot be assigned to")
                    .help("a target is a name, an index or an attribute; `==` compares"));
            }
        }
        Ok(())
    }
}
