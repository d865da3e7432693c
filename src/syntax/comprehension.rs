//! Builds comprehensions and generator expressions.

use super::ast::*;
use super::grammar::Pair;
use super::scope::Lends;
use super::statement::Builder;
use super::{MAX_NESTING, Parsed, Span, Symbol, SyntaxError, leak};

impl Builder {
    /// The first sequence is read outside the comprehension, so that `[x for x in x]` works.
    fn first_sequence(&mut self, clauses: &Pair) -> Parsed<Node> {
        let mut parts = self.take(&mut clauses.clone().into_inner())?.into_inner();
        parts.next();
        self.next_expression(&mut parts)
    }

    fn clauses(&mut self, pair: Pair, first_sequence: Node) -> Parsed<Vec<Clause>> {
        let mut clauses = Vec::new();
        for clause in pair.into_inner() {
            if clauses.len() == MAX_NESTING {
                return Err(SyntaxError::too_deep(self.span(&clause)));
            }
            let mut parts = clause.into_inner();
            let first = self.next_expression(&mut parts)?;
            let Some(items) = parts.next() else {
                clauses.push(Clause::If(first));
                continue;
            };
            self.bind_target(first, Lends::Nothing)?;
            let items = if clauses.is_empty() { first_sequence } else { self.expressions(items)? };
            clauses.push(Clause::For(first, items));
        }
        Ok(clauses)
    }

    pub fn comprehension(&mut self, key: Option<Pair>, element: Pair, clauses: Pair) -> Parsed<ExprKind> {
        let items = self.first_sequence(&clauses)?;
        self.scopes.enter_comprehension(false);
        let clauses = self.clauses(clauses, items)?;
        let key = key.map(|key| self.expressions(key)).transpose()?;
        let element = self.expressions(element)?;
        self.scopes.leave();
        Ok(ExprKind::Comprehension(Box::new(Comprehension { key, element, clauses })))
    }

    /// `(f(x) for x in xs if c)` is the function `for x in argument: if c: yield f(x)`, called on `xs`.
    pub fn generator_expression(&mut self, span: Span, element: Pair, clauses: Pair) -> Parsed<ExprKind> {
        let items = self.first_sequence(&clauses)?;
        let frame = self.scopes.enter_comprehension(true);
        let variable = self.scopes.variable(Symbol::new(".0"), items.span);
        self.scopes.bind(variable, Lends::Nothing);
        let clauses = self.clauses(clauses, self.node(items.span, ExprKind::Variable(variable)))?;
        let element = self.expressions(element)?;
        self.scopes.leave();

        let value = self.node(element.span, ExprKind::Yield(Some(element)));
        let mut body = vec![Stmt { span: element.span, kind: StmtKind::Expression { value, shown: false } }];
        for clause in clauses.into_iter().rev() {
            let kind = match clause {
                Clause::For(target, items) => StmtKind::For { target, items, body: body.into(), otherwise: [].into() },
                Clause::If(condition) => StmtKind::If { condition, then: body.into(), otherwise: [].into() },
            };
            body = vec![Stmt { span, kind }];
        }
        let parameter =
            Parameter { variable, kind: ParameterKind::Either, default: None, annotation: None, hint: None };
        let name = Symbol::new("<genexpr>");
        let function = FunctionDef {
            name,
            qualified_name: name,
            span,
            parameters: vec![parameter],
            returns: None,
            hint: None,
            body: body.into(),
            frame,
            is_generator: true,
            is_expression: true,
            may_return_true: false,
            reached: false.into(),
            deferred: Default::default(),
        };
        Ok(ExprKind::Generator(leak(function), items))
    }
}
