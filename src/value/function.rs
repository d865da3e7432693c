//! Functions that are written in tsr's language, and the variables of their modules.

use super::{Namespace, Object, Opaque, Value, release};
use crate::journal::{Merge, Shared, State};
use crate::native::Native;
use crate::op::Op;
use crate::syntax::{Symbol, ast::FunctionDef};
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

pub struct Function {
    pub def: &'static FunctionDef,
    /// One for each parameter.
    pub defaults: Box<[Value]>,
    pub captures: Vec<Value>,
    pub globals: Rc<Globals>,
    /// The first of two from the journal, for `body` and its dict.
    pub id: u64,
    /// Its `__dict__` and whatever metadata has been assigned. Few functions need one.
    pub body: OnceCell<Object>,
    /// Set if it is one operation to the program, as each of PyTorch's functions is.
    pub op: OnceCell<&'static Op>,
    /// Set if code that is not known, such as a decorator, may supply some of its arguments.
    pub is_wrapped: Cell<bool>,
    /// Whether all its parameters are ordinary ones, and no error could need to point at an argument.
    pub is_simple: bool,
    /// How often it could not be run on plain numbers: as an operand, and as a whole expression.
    pub misses: [Cell<u32>; 2],
}

impl Drop for Function {
    fn drop(&mut self) {
        release(&mut self.captures);
        release(&mut self.defaults);
    }
}

/// Whose code a module is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Program,
    /// An installed package's. It has the module's full name.
    Package(Symbol),
    /// tsr's own, in tsr's language.
    Library,
    /// tsr's own, from this space of the registry.
    Registry(&'static str),
}

/// A module, as its own code sees it.
pub struct Globals {
    pub variables: Namespace,
    pub home: Home,
    pub is_loading: Cell<bool>,
    pub imported: Rc<Shared<Imported>>,
}

/// The imports that change what a module's code means.
#[derive(Clone, Default)]
pub struct Imported {
    pub numpy: bool,
    /// Set in the main module once any of the program's has imported `torch`.
    pub torch: bool,
    /// `from __future__ import annotations`.
    pub annotations: bool,
    /// The last module under `import *` that tsr lacks, whole or in part. It may define any name.
    pub starred: Option<Symbol>,
}

impl State for Imported {
    fn merged(&self, other: &Self, _: &Merge) -> Self {
        Self {
            numpy: self.numpy || other.numpy,
            torch: self.torch || other.torch,
            starred: self.starred.or(other.starred),
            ..*self
        }
    }
}

impl Globals {
    pub fn new(variables: Namespace, home: Home) -> Rc<Self> {
        let imported = Shared::new(Imported { numpy: home != Home::Program, ..Imported::default() });
        Rc::new(Self { variables, home, is_loading: Cell::new(false), imported })
    }

    pub fn is_library(&self) -> bool {
        matches!(self.home, Home::Library | Home::Registry(_))
    }

    pub fn is_users(&self) -> bool {
        self.home == Home::Program
    }

    /// Unbound if there is none.
    pub fn get(&self, name: Symbol) -> Value {
        self.variables.read().variable(name).cloned().unwrap_or_default()
    }

    pub fn set(&self, name: Symbol, value: Value) {
        self.variables.write().set_variable(name, value);
    }

    pub fn variables(&self) -> Vec<(Symbol, Value)> {
        self.variables.read().named().into_iter().map(|(name, value)| (name, value.current())).collect()
    }
}

impl Opaque for Globals {
    fn native(&self) -> Native {
        Native::Handle
    }
}
