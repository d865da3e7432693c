//! The library's names, in spaces: one for each module, and one for the methods of each type.

use super::{Builtin, Call};
use crate::error::Result;
use crate::{syntax::Symbol, value::Value};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::{OnceCell, RefCell};

type Names<T> = IndexMap<&'static str, T, FxBuildHasher>;

/// Where a bare name is looked up, in order.
const BARE: [&str; 3] = ["builtins", "tsr", "numpy"];
/// A file that imports NumPy gets Python's own `sum`, `max` and so on from here.
const BESIDE_NUMPY: &str = "python";

/// The spaces that can be imported, with those inside them.
const MODULES: [&str; 4] = ["numpy", "math", "time", "einops"];

#[derive(Default)]
pub struct Registry {
    spaces: Names<Names<Value>>,
    current: &'static str,
    /// The texts of the modules that are written in tsr's own language.
    sources: Names<&'static str>,
    /// Those whose names need no import.
    unimported: Vec<&'static str>,
    homes: OnceCell<Names<&'static str>>,
    found: RefCell<FxHashMap<(Lookup, Symbol), Option<Value>>>,
}

/// Where a name is looked for.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Lookup {
    /// In a file that does or does not import NumPy.
    Bare(bool),
    /// In the module whose name has this address.
    Member(*const str),
    /// Among the methods of this kind of value.
    Method(std::mem::Discriminant<Value>),
}

impl Registry {
    /// The space that the following definitions go to.
    pub fn space(&mut self, name: &'static str) {
        self.current = name;
    }

    pub fn constant(&mut self, name: &'static str, value: impl Into<Value>) {
        self.spaces.entry(self.current).or_default().insert(name, value.into());
    }

    /// Defines a function. `signature` is written as in Python, with `a|b` for two spellings of one name and `=...`
    /// for a parameter that may be left out. Without parentheses it defines a property of `self`.
    pub fn def<T: Into<Value>>(
        &mut self,
        signature: &'static str,
        doc: &'static str,
        example: &'static str,
        body: impl Fn(&Call) -> Result<T> + 'static,
    ) {
        let (names, parameters) =
            signature.split_once('(').map_or((signature, None), |(names, rest)| (names, rest.strip_suffix(')')));
        self.add(names, parameters, doc, example, Box::new(move |call| body(call).map(Into::into)));
    }

    /// As `def`, for a family of functions that share their parameters.
    pub fn add(
        &mut self,
        names: &'static str,
        parameters: Option<&'static str>,
        doc: &'static str,
        example: &'static str,
        body: super::builtin::Body,
    ) {
        let name = names.split('|').next().unwrap_or(names);
        let builtin = Value::object(Builtin::new(self.current, name, parameters, doc, example, body));
        names.split('|').for_each(|name| self.constant(name, builtin.clone()));
    }

    /// Gives a member of any space another name in the current one.
    pub fn alias(&mut self, name: &'static str, space: &str, member: &str) {
        self.constant(name, self.member(space, member).cloned().unwrap_or_default());
    }

    pub fn member(&self, space: &str, name: &str) -> Option<&Value> {
        self.spaces.get(space)?.get(name)
    }

    pub fn module(&mut self, name: &'static str, text: &'static str) {
        self.sources.insert(name, text);
    }

    pub fn unimported(&mut self, module: &'static str) {
        self.unimported.push(module);
    }

    pub fn source(&self, module: &str) -> Option<&'static str> {
        self.sources.get(module).copied()
    }

    /// The names that need no import and are defined in tsr's own language, each with its module.
    pub fn written_names(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let defined = |line: &'static str| {
            let name = line.trim_start_matches("class ").trim_start_matches("def ").split(['(', ':', ' ']).next()?;
            name.starts_with(|first: char| first.is_alphabetic() || first == '_')
                .then_some(name)
                .filter(|name| !matches!(*name, "from" | "import"))
        };
        self.unimported
            .iter()
            .flat_map(move |module| self.sources[module].lines().filter_map(defined).map(|name| (name, *module)))
    }

    pub fn home_of(&self, name: &str) -> Option<&'static str> {
        self.homes.get_or_init(|| self.written_names().collect()).get(name).copied()
    }

    pub fn is_module(&self, name: &str) -> bool {
        self.spaces.contains_key(name) && MODULES.contains(&name.split('.').next().unwrap_or(name))
    }

    #[cfg(test)]
    pub fn written_modules(&self) -> impl Iterator<Item = &'static str> {
        self.sources.keys().copied()
    }

    #[cfg(test)]
    pub fn spaces(&self) -> impl Iterator<Item = &'static str> {
        self.spaces.keys().copied()
    }

    pub fn members(&self, space: &str) -> impl Iterator<Item = (&'static str, &Value)> {
        self.spaces.get(space).into_iter().flatten().map(|(name, value)| (*name, value))
    }

    pub fn bare(&self, name: Symbol, imports_numpy: bool) -> Option<Value> {
        let mut spaces = imports_numpy.then_some(BESIDE_NUMPY).into_iter().chain(BARE);
        self.remembered(Lookup::Bare(imports_numpy), name, || spaces.find_map(|space| self.member(space, name.text())))
    }

    /// Finding a name by its text would take longer than most calls.
    #[inline]
    pub(super) fn remembered<'a>(
        &self,
        lookup: Lookup,
        name: Symbol,
        find: impl FnOnce() -> Option<&'a Value>,
    ) -> Option<Value> {
        self.found.borrow_mut().entry((lookup, name)).or_insert_with(|| find().cloned()).clone()
    }

    pub fn bare_names(&self) -> impl Iterator<Item = &'static str> {
        let written = self.written_names().map(|each| each.0).filter(|name| !name.starts_with('_'));
        BARE.into_iter().flat_map(|space| self.members(space)).map(|member| member.0).chain(written)
    }

    /// A method or property of a type. Tensors also have every operation that takes a tensor first.
    pub fn method(&self, type_name: &str, name: &str) -> Option<&Value> {
        self.member(type_name, name).or_else(|| self.operation(name).filter(|_| type_name == "tensor"))
    }

    /// A function whose first argument is a tensor. Each has all four spellings.
    pub fn operation(&self, name: &str) -> Option<&Value> {
        let takes_tensor = |value: &&Value| value.downcast().is_some_and(Builtin::takes_tensor);
        ["numpy", "tsr"].into_iter().find_map(|space| self.member(space, name).filter(takes_tensor))
    }

    pub fn method_names(&self, type_name: &str) -> Vec<&'static str> {
        let operations = (type_name == "tensor").then(|| self.bare_names()).into_iter().flatten();
        let names = self.members(type_name).map(|member| member.0).chain(operations);
        names.filter(|name| self.method(type_name, name).is_some()).collect()
    }
}
