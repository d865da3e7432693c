//! The values that have behaviour of their own.

use super::{Arg, Module};
use crate::syntax::ast::FunctionDef;
use crate::value::{Opaque, Value, release};
use std::rc::Rc;

pub struct Function {
    pub def: &'static FunctionDef,
    /// One for each parameter.
    pub defaults: Vec<Value>,
    pub captures: Vec<Value>,
    pub module: Rc<Module>,
    /// From the journal, for its attributes.
    pub id: u64,
    /// Whether all its parameters are ordinary ones, and no error could need to point at an argument.
    pub is_simple: bool,
    /// To run it on plain numbers: as an operand, and as a whole expression.
    pub attempts: [super::quick::Attempts; 2],
    pub attributes: std::cell::OnceCell<super::Attributes>,
}

impl Function {
    /// `__new__` is a static method without saying so.
    pub fn takes_instance(&self) -> bool {
        self.def.name.text() != "__new__"
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        release(&mut self.captures);
        release(&mut self.defaults);
    }
}

/// A function with some of its arguments: a method with its receiver, or `sum(axis=1)`.
pub struct Bound {
    pub callee: Value,
    pub args: Vec<Arg>,
}

impl Drop for Bound {
    fn drop(&mut self) {
        release(&mut self.callee);
        release(&mut self.args);
    }
}

impl Bound {
    /// All arguments of a call: its own positional ones, then `given`, then its own keywords.
    pub fn around(&self, given: impl IntoIterator<Item = Arg>) -> impl Iterator<Item = Arg> {
        let own = |named| self.args.iter().filter(move |arg| arg.name.is_some() == named).cloned();
        own(false).chain(given).chain(own(true))
    }
}

/// A module of the library.
pub struct Space(pub &'static str);

/// A name from `typing` and the like. Whatever is done with it gives it back.
pub struct Inert;

/// A module that tsr does not have, or anything from it.
pub struct Foreign {
    pub module: Rc<str>,
    /// In a run, nothing may be made of it.
    pub refuses: bool,
}

impl Opaque for Foreign {
    fn type_name(&self) -> &str {
        "module"
    }

    fn repr(&self) -> String {
        format!("<unknown, from '{}'>", self.module)
    }

    fn special(&self, _: &Value, name: &str, _: &[Value]) -> Option<crate::error::Result<Value>> {
        let is_use = matches!(
            name,
            "__len__" | "__iter__" | "__str__" | "__format__" | "__bool__" | "__index__" | "__contains__"
        );
        (self.refuses && is_use).then(|| Err(super::import::missing(&self.module)))
    }

    fn is_unknown(&self) -> bool {
        true
    }
}

macro_rules! opaque {
    ($($type:ty, $name:literal, |$this:pat_param| $repr:expr;)*) => {$(
        impl Opaque for $type {
            fn type_name(&self) -> &str {
                $name
            }

            fn repr(&self) -> String {
                let $this = self;
                $repr
            }
        }
    )*};
}

opaque! {
    Function, "function", |this| format!("<function {}>", this.def.name);
    Bound, "function", |this| super::roomy(|| this.callee.repr()).unwrap_or_default();
    Module, "module", |this| format!("<module '{}'>", this.name);
    Space, "module", |this| format!("<module '{}'>", this.0);
    Inert, "annotation", |_| "<annotation>".into();
}
