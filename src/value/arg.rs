use super::Value;
use crate::syntax::{Symbol, ast::Node};

/// An evaluated operand, with the expression that gave it.
#[derive(Clone)]
pub struct Arg {
    pub name: Option<Symbol>,
    pub value: Value,
    pub node: Option<Node>,
}

impl Arg {
    pub const EMPTY: Self = Self { name: None, value: Value::Unbound, node: None };

    #[inline]
    pub fn new(value: Value, node: impl Into<Option<Node>>) -> Self {
        Self { name: None, value: value.current(), node: node.into() }
    }

    pub fn keyword(name: Symbol, value: Value, node: impl Into<Option<Node>>) -> Self {
        Self { name: Some(name), ..Self::new(value, node) }
    }
}
