//! Builds functions: their parameters, and the annotations that are tensor types.

use super::ast::*;
use super::grammar::{Pair, Rule};
use super::scope::{Binding, Lends};
use super::statement::{Builder, Owner};
use super::{Parsed, Span, Symbol, SyntaxError, leak};
use crate::code::Code;

const TENSOR_TYPES: &str = "Tensor i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64";
const NUMPY_TYPES: &str = "bool bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64 \
    byte short intc int_ intp long longlong ubyte ushort uintc uint uintp half single double complex64 complex128 csingle cdouble";
const JAXTYPING_CLASSES: &[&str] = &["Float", "BFloat", "Int", "UInt", "Bool", "Shaped", "Num", "Real", "Inexact"];

impl Builder {
    pub fn function(
        &mut self,
        name: Symbol,
        span: Span,
        parameters: Pair,
        returns: Option<Pair>,
        body: impl FnOnce(&mut Self) -> Parsed<Block>,
    ) -> Parsed<&'static FunctionDef> {
        let outside = self.scopes.current;
        let frame = self.scopes.enter(true);
        let (mut parameters, annotations) = self.parameters(parameters, outside)?;
        // Annotations get a scope of their own, in which a size may be spelt like a parameter.
        let inside = self.scopes.current;
        if returns.is_some() || annotations.iter().any(Option::is_some) {
            self.scopes.enter(false);
        }
        let mut hints = (annotations.into_iter().chain([returns]))
            .map(|pair| pair.map(|pair| self.expressions(pair)).transpose())
            .collect::<Parsed<Vec<_>>>()?;
        let mut annotations: Vec<_> = hints.iter().map(|hint| hint.and_then(Annotation::of)).collect();
        let mut sizes = Vec::new();
        for annotation in annotations.iter().flatten() {
            annotation.each_size_variable(&mut |variable| sizes.push(variable.symbol));
        }
        for &size in &sizes {
            if parameters.iter().any(|parameter| parameter.variable.symbol == size) && !self.scopes.is_declared(size) {
                self.scopes.hide(size);
            }
        }
        self.scopes.current = inside;
        sizes.into_iter().for_each(|size| self.scopes.declare(size, Binding::SizeName));
        let (returns, hint) = (annotations.pop().flatten(), hints.pop().flatten());
        for ((parameter, annotation), hint) in parameters.iter_mut().zip(annotations).zip(hints) {
            parameter.annotation = annotation;
            parameter.hint = hint;
        }

        parameters.shrink_to_fit();

        let qualified_name = Symbol::new(&format!("{}{name}", self.owner.prefix));
        let inside = Owner {
            prefix: format!("{qualified_name}.<locals>."),
            class: self.owner.class,
            receiver: parameters.first().map(|first| first.variable.symbol),
            ..Owner::default()
        };
        let around = std::mem::replace(&mut self.owner, inside);
        let body = body(self)?;
        let inside = std::mem::replace(&mut self.owner, around);
        self.scopes.leave();
        let function = leak(FunctionDef {
            name,
            qualified_name,
            span,
            parameters,
            returns,
            hint,
            body,
            frame,
            is_generator: inside.has_yield,
            is_expression: false,
            may_return_true: inside.may_return_true,
            reached: false.into(),
            deferred: Default::default(),
        });
        self.functions.push(function);
        Ok(function)
    }

    fn parameters(&mut self, list: Pair, outside: usize) -> Parsed<(Vec<Parameter>, Vec<Option<Pair>>)> {
        let (mut parameters, mut annotations) = (Vec::<Parameter>::new(), Vec::new());
        let mut usual = ParameterKind::Either;
        for parameter in list.into_inner() {
            let mut parts = parameter.into_inner();
            if Self::take_if(&mut parts, Rule::slash).is_some() {
                parameters.iter_mut().for_each(|earlier| earlier.kind = ParameterKind::PositionalOnly);
                continue;
            }
            let mut kind = usual;
            if Self::take_if(&mut parts, Rule::double_star).is_some() {
                kind = ParameterKind::Keywords;
            } else if Self::take_if(&mut parts, Rule::star).is_some() {
                (kind, usual) = (ParameterKind::Rest, ParameterKind::KeywordOnly);
            }
            let Some(name) = parts.next() else { continue };
            let (symbol, span) = (self.identifier(name.as_str()), self.span(&name));
            annotations.push(Self::take_if(&mut parts, Rule::annotation).and_then(|pair| pair.into_inner().next()));
            let inside = std::mem::replace(&mut self.scopes.current, outside);
            let default = parts.next().map(|default| self.next_expression(&mut default.into_inner())).transpose()?;
            self.scopes.current = inside;
            let last = parameters.last();
            let fault = if self.scopes.is_declared(symbol) {
                Some("is a parameter twice")
            } else if kind == ParameterKind::Either
                && default.is_none()
                && last.is_some_and(|last| last.default.is_some())
            {
                Some("needs a default value, as the parameter before it has one")
            } else {
                last.filter(|last| last.kind == ParameterKind::Keywords).map(|_| "cannot follow the `**` parameter")
            };
            if let Some(fault) = fault {
                return Err(SyntaxError::new(Code::SyntaxParameter, span, format!("`{symbol}` {fault}")));
            }
            let variable = self.scopes.variable(symbol, span);
            self.scopes.bind(variable, Lends::Name);
            parameters.push(Parameter { variable, kind, default, annotation: None, hint: None });
        }
        Ok((parameters, annotations))
    }
}

impl Annotation {
    /// `None` unless it is a tensor type.
    pub fn of(node: Node) -> Option<Self> {
        let ExprKind::Index(head, inside) = &node.kind else { return None };
        let items =
            if let ExprKind::Tuple(items) = &inside.kind { items.as_slice() } else { std::slice::from_ref(inside) };
        let (dtype, plain) = match head.kind {
            ExprKind::Variable(variable) => (variable.symbol, true),
            ExprKind::Attribute(_, name, _) => (name, false),
            _ => return None,
        };
        let axes = match items {
            [_, Expr { kind: ExprKind::Str(text), .. }]
                if JAXTYPING_CLASSES.iter().any(|class| dtype.text().starts_with(class)) =>
            {
                text.split_whitespace().map(jaxtyping_axis).collect()
            }
            _ if (plain && TENSOR_TYPES.split(' ').any(|name| name == dtype.text()))
                || NUMPY_TYPES.split(' ').any(|name| name == dtype.text()) =>
            {
                items.iter().map(|item| axis(item)).collect()
            }
            _ => return None,
        };
        Some(Self { node, dtype, axes })
    }

    pub fn each_size_variable(&self, visit: &mut impl FnMut(&'static Variable)) {
        for axis in &self.axes {
            if let AxisPattern::Size(size) = axis {
                size.each_size_variable(visit);
            }
        }
    }
}

fn axis(item: Node) -> AxisPattern {
    match &item.kind {
        ExprKind::Ellipsis | ExprKind::Starred(_) => AxisPattern::Run,
        ExprKind::Variable(variable) if variable.symbol.text() == "_" => AxisPattern::Any,
        ExprKind::Str(text) => jaxtyping_axis(text),
        _ => AxisPattern::Size(item),
    }
}

fn jaxtyping_axis(word: &str) -> AxisPattern {
    let size = word.rsplit('=').next().unwrap_or(word);
    let is_name = size.starts_with(char::is_alphabetic) && size.chars().all(unicode_ident::is_xid_continue);
    match size.parse() {
        Ok(size) => AxisPattern::Fixed(size),
        _ if word == "..." || word.trim_start_matches('#').starts_with('*') => AxisPattern::Run,
        _ if is_name => AxisPattern::Label(Symbol::new(size)),
        _ => AxisPattern::Any,
    }
}
