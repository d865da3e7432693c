//! The library's names, in spaces: one for each module, and one for the members of each built-in class.

use super::{Body, Builtin, Call};
use crate::error::Result;
use crate::journal::Shared;
use crate::native::Native;
use crate::object::{Bound, MethodDescriptor, Slot};
use crate::syntax::{Source, Symbol, ast::Program, parse, symbol};
use crate::value::{Dict, Instance, Namespace, Opaque, Type, Value};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::{LazyCell, OnceCell, RefCell};
use std::{hash::BuildHasher, rc::Rc};

pub type Sources = IndexMap<String, &'static [u8], FxBuildHasher>;
type Names<T> = IndexMap<&'static str, T, FxBuildHasher>;

/// Where a bare name is looked up, in order.
const BARE: [&str; 4] = ["builtins", SCOPED, "tsr", "numpy"];
/// A file that imports NumPy gets Python's own `sum`, `max` and so on from here.
const BESIDE_NUMPY: &str = "python";
/// The built-ins that can see the variables of their caller.
pub const SCOPED: &str = "scoped";
/// The special methods that several built-in classes share.
pub const SPECIAL: &str = "special";
/// The spaces that can be imported, with those inside them.
const MODULES: [&str; 6] = ["numpy", "math", "time", "einops", "builtins", "_sys"];

/// Stands for a module of the registry, which each interpreter makes for itself.
pub struct Space(pub &'static str);

impl Opaque for Space {
    fn native(&self) -> Native {
        Native::Module
    }
}

/// The members of a space. A program uses few spaces, so only those get an index.
#[derive(Default)]
struct Members {
    /// Each with its names, parted by `|`.
    defined: Vec<(&'static str, Value)>,
    index: OnceCell<Names<Value>>,
}

impl Members {
    fn by_name(&self) -> &Names<Value> {
        self.index.get_or_init(|| {
            let mut index = Names::with_capacity_and_hasher(self.defined.len(), FxBuildHasher);
            for (names, value) in &self.defined {
                index.extend(names.split(['|']).map(|name| (name, value.clone())));
            }
            index
        })
    }

    /// A member by its first name, while the space is still being defined.
    fn latest(&self, name: &str) -> Value {
        let is_it = |names: &str| names.starts_with(name) && first_name(names) == name;
        self.defined.iter().rfind(|member| is_it(member.0)).map(|member| member.1.clone()).unwrap_or_default()
    }
}

fn first_name(names: &str) -> &str {
    &names[..names.bytes().position(|byte| byte == b'|').unwrap_or(names.len())]
}

pub struct Registry {
    /// The modules that have been parsed. Several interpreters share them.
    programs: RefCell<FxHashMap<(Symbol, u64), &'static Program>>,
    spaces: Names<Members>,
    /// The name and the position of the space that is being defined.
    current: &'static str,
    position: usize,
    /// The class whose members are being defined.
    owner: Option<Native>,
    classes: Vec<Rc<Type>>,
    /// For each class, the members that it shares with a space, as lists of names.
    borrowed: FxHashMap<Native, Vec<(&'static str, &'static str)>>,
    setters: FxHashMap<(&'static str, &'static str), Value>,
    named_tuples: RefCell<Names<Rc<Type>>>,
    /// The texts of the modules that are written in tsr's own language.
    sources: LazyCell<Sources>,
    /// Those whose names need no import.
    unimported: Vec<&'static str>,
    homes: OnceCell<Names<&'static str>>,
    rare: RefCell<FxHashMap<Symbol, Rc<Names<Symbol>>>>,
    /// Bare names, in files that do not and that do import NumPy.
    found: RefCell<[FxHashMap<Symbol, Option<Value>>; 2]>,
    internal: OnceCell<FxHashMap<Symbol, Value>>,
}

/// The space of the members of a class.
pub fn space_of(class: Native) -> &'static str {
    match class {
        Native::NdArray | Native::Generic => "tensor",
        Native::TorchDType | Native::NumPyBool => class.full_name(),
        _ => class.name(),
    }
}

fn new_class(native: Native, bases: Vec<Rc<Type>>) -> Type {
    let mut ancestors: Vec<_> = bases.iter().flat_map(Type::lineage).cloned().collect();
    // Only `object` can come twice, and it belongs at the end.
    if let [.., _, _] = &bases[..] {
        ancestors.remove(bases[0].ancestors.len());
    }
    Type {
        native: Some(native),
        form: native,
        meta: None,
        has_dict: native.is_exception()
            || matches!(native, Native::Module | Native::Function | Native::StaticMethod | Native::ClassMethod),
        bases,
        ancestors,
        dict: OnceCell::new(),
        names: None,
        is_open: false,
        may_pose: false,
        constructor: OnceCell::new(),
        cache: Default::default(),
    }
}

impl Registry {
    /// `sources` is called only once a module is asked for.
    pub fn new(sources: fn() -> Sources) -> Self {
        let mut classes: Vec<Rc<Type>> = Vec::with_capacity(Native::ALL.len());
        for &native in Native::ALL {
            let bases =
                if native.bases().is_empty() && native != Native::Object { &[Native::Object] } else { native.bases() };
            classes
                .push(Rc::new(new_class(native, bases.iter().map(|base| classes[*base as usize].clone()).collect())));
        }
        Self {
            programs: RefCell::default(),
            spaces: Names::default(),
            current: "",
            position: 0,
            owner: None,
            classes,
            borrowed: FxHashMap::default(),
            setters: FxHashMap::default(),
            named_tuples: RefCell::default(),
            sources: LazyCell::new(sources),
            unimported: Vec::new(),
            homes: OnceCell::new(),
            rare: RefCell::default(),
            found: RefCell::default(),
            internal: OnceCell::new(),
        }
    }
}

/// Defining.
impl Registry {
    /// The space that the following definitions go to.
    pub fn space(&mut self, name: &'static str) {
        let space = self.spaces.entry(name);
        (self.current, self.position) = (name, space.index());
        space.or_default();
        self.owner = None;
    }

    /// Has the following definitions be members of a class. One whose first parameter is `self` is a method, and one
    /// whose first is `cls` a class method.
    pub fn members_of(&mut self, class: Native) {
        self.space(space_of(class));
        self.owner = Some(class);
    }

    pub fn constant(&mut self, name: &'static str, value: impl Into<Value>) {
        let space = &mut self.spaces[self.position];
        space.defined.push((name, value.into()));
        space.index.take();
    }

    /// Defines a function. `signature` is written as in Python, with `a|b` for two spellings of one name and `=...`
    /// for a parameter that may be left out. Without parentheses it defines a property of `self`.
    pub fn def<T: Into<Value>>(
        &mut self,
        signature: &'static str,
        doc: &'static str,
        example: &'static str,
        body: impl Fn(&Call) -> Result<T> + 'static,
    ) -> Rc<Builtin> {
        self.add_signed(signature, doc, example, Box::new(move |call| body(call).map(Into::into)))
    }

    fn add_signed(
        &mut self,
        signature: &'static str,
        doc: &'static str,
        example: &'static str,
        body: Body,
    ) -> Rc<Builtin> {
        match signature.bytes().position(|byte| byte == b'(') {
            Some(at) => self.add(&signature[..at], signature[at + 1..].strip_suffix(')'), doc, example, body),
            None => self.add(signature, None, doc, example, body),
        }
    }

    /// As `def`, for one of Python's own, which needs no doc here.
    pub fn method<T: Into<Value>>(&mut self, signature: &'static str, body: impl Fn(&Call) -> Result<T> + 'static) {
        self.def(signature, "", "", body);
    }

    /// As `def`, for a family of functions that share their parameters.
    pub fn add(
        &mut self,
        names: &'static str,
        parameters: Option<&'static str>,
        doc: &'static str,
        example: &'static str,
        body: Body,
    ) -> Rc<Builtin> {
        let name = first_name(names);
        let builtin = Rc::new(Builtin::new(self.current, self.owner, name, parameters, doc, example, body));
        self.constant(names, Value::Opaque(builtin.clone()));
        builtin
    }

    /// Puts a class in the place of the function of its name, which becomes what calling the class does.
    pub fn constructs(&mut self, class: Native) {
        self.class(class).constructor.get_or_init(|| self.spaces[self.position].latest(class.name()));
        self.export(class.name(), class);
    }

    pub fn export(&mut self, name: &'static str, class: Native) {
        self.constant(name, self.class(class).clone());
    }

    /// Lets a property be assigned to. The parameters are `self` and `value`, which is unbound to delete it.
    pub fn setter(&mut self, name: &'static str, body: impl Fn(&Call) -> Result<()> + 'static) {
        let body = Box::new(move |call: &Call| body(call).map(Value::from));
        let builtin = Builtin::new(self.current, self.owner, name, Some("self, value=..."), "", "", body);
        self.setters.insert((self.current, name), Value::opaque(builtin));
    }

    /// Attributes that instances keep in their slots.
    pub fn fields(&mut self, names: &'static str, default: Value) {
        for name in names.split(' ') {
            self.constant(name, Value::opaque(Slot { name: Symbol::new(name), default: default.clone() }));
        }
    }

    /// Gives a class these members of a space too.
    pub fn borrow(&mut self, class: Native, space: &'static str, names: &'static str) {
        self.borrowed.entry(class).or_default().push((space, names));
    }

    /// Gives a member of any space another name in the current one.
    pub fn alias(&mut self, name: &'static str, space: &str, member: &str) {
        self.constant(name, self.spaces[space].latest(member));
    }

    pub fn unimported(&mut self, module: &'static str) {
        self.unimported.push(module);
    }
}

/// Classes.
impl Registry {
    #[inline]
    pub fn class(&self, native: Native) -> &Rc<Type> {
        &self.classes[native as usize]
    }

    /// The dict of a built-in class.
    pub fn dict_of(&self, class: Native) -> Namespace {
        let (mut dict, space) = (Dict::default(), space_of(class));
        let operations = (space == "tensor").then(|| self.operations()).into_iter().flatten();
        let borrowed = self.borrowed.get(&class).into_iter().flatten().flat_map(|&(space, names)| {
            names.split(' ').map(move |name| (name, self.member(space, name).or_else(|| self.operation(name))))
        });
        // `__hash__=None` is in no space, and takes the member away.
        let borrowed =
            borrowed.map(|(name, member)| (name.trim_end_matches("=None"), member.cloned().unwrap_or(Value::None)));
        for (name, member) in
            borrowed.chain(operations.chain(self.members(space)).map(|(name, member)| (name, member.clone())))
        {
            dict.set_variable(Symbol::new(name), self.as_member(member));
        }
        Shared::new(dict)
    }

    fn as_member(&self, member: Value) -> Value {
        let Some(builtin) = member.downcast::<Builtin>() else { return member };
        let wrapper = |class| Instance::new(self.class(class).clone());
        if builtin.is_property() {
            let setter = self.setters.get(&(builtin.space, builtin.name)).cloned();
            let property = wrapper(Native::Property).with_slot(symbol!("fget"), member.clone());
            property.with_slot(symbol!("fset"), setter.clone()).with_slot(symbol!("fdel"), setter).into()
        } else if builtin.is_class_method() {
            wrapper(Native::ClassMethod).with_slot(symbol!("__func__"), member).into()
        } else if builtin.is_operation() && !builtin.is_method() {
            Value::opaque(MethodDescriptor(member))
        } else {
            member
        }
    }

    /// The class of a result such as that of `svd`.
    pub fn named_tuple(&self, name: &'static str, fields: &'static [&'static str]) -> Rc<Type> {
        let make = || {
            let mut dict = Dict::default();
            dict.set_variable(symbol!("_fields"), Value::tuple(fields.iter().copied()));
            for (at, field) in fields.iter().enumerate() {
                let item = Box::new(move |c: &Call| c.interp.builtin_get_item(c.get("self"), &at.into()));
                dict.set_variable(
                    Symbol::new(field),
                    self.as_member(Value::opaque(Builtin::new(name, None, field, None, "", "", item))),
                );
            }
            let mut class = new_class(Native::Tuple, vec![self.class(Native::Tuple).clone()]);
            class.dict = Shared::new(dict).into();
            class.names = Value::record([("__name__", name.into()), ("__qualname__", name.into())]).as_dict();
            Rc::new(class)
        };
        self.named_tuples.borrow_mut().entry(name).or_insert_with(make).clone()
    }
}

/// Finding.
impl Registry {
    pub fn member(&self, space: &str, name: &str) -> Option<&Value> {
        self.spaces.get(space)?.by_name().get(name)
    }

    pub fn members(&self, space: &str) -> impl Iterator<Item = (&'static str, &Value)> + use<'_> {
        self.spaces.get(space).into_iter().flat_map(Members::by_name).map(|(name, value)| (*name, value))
    }

    pub fn module_members(&self, module: &str) -> impl Iterator<Item = (&'static str, &Value)> {
        let more = if module == "builtins" { &[SCOPED, BESIDE_NUMPY][..] } else { &[] };
        self.members(module).chain(more.iter().flat_map(|space| self.members(space)))
    }

    /// The registration that has the help for a function or a class.
    pub fn documented(value: &Value) -> Option<&Builtin> {
        match value {
            Value::Type(class) => class.constructor.get()?.downcast(),
            _ if let Some(bound) = value.downcast::<Bound>() => bound.callee.downcast(),
            _ => value.downcast(),
        }
    }

    pub fn source(&self, module: &str) -> Option<&'static str> {
        str::from_utf8(self.sources.get(module)?).ok()
    }

    pub fn is_written(&self, module: &str) -> bool {
        self.sources.contains_key(module)
    }

    /// The names that a module in tsr's own language defines, by a look at its text.
    pub fn defined_in(&self, module: &str) -> impl Iterator<Item = &'static str> + use<> {
        let defined = |line: &'static str| match line.strip_prefix("class ").or(line.strip_prefix("def ")) {
            Some(header) => header.split(['(', ':']).next(),
            None => {
                line.split_once(" = ").map(|assignment| assignment.0).filter(|names| !names.starts_with([' ', '#']))
            }
        };
        self.source(module).unwrap_or_default().lines().filter_map(defined).flat_map(|names| names.split(", "))
    }

    /// The names that the modules `PACKAGE._more.*` add to a package, each with the module to load for it.
    pub fn rare_names(&self, package: &str) -> Rc<Names<Symbol>> {
        let find = || {
            let prefix = format!("{package}._more.");
            let homes = self.sources.keys().filter(|module| module.starts_with(&prefix));
            let names = homes.flat_map(|home| self.defined_in(home).map(|name| (name, Symbol::new(home))));
            Rc::new(names.filter(|name| !name.0.starts_with('_')).collect())
        };
        self.rare.borrow_mut().entry(Symbol::new(package)).or_insert_with(find).clone()
    }

    /// The names that need no import and are defined in tsr's own language, each with its module.
    pub fn written_names(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let unimported = self.unimported.iter().flat_map(|module| self.defined_in(module).map(|name| (name, *module)));
        unimported.chain([("open", "io")])
    }

    pub fn home_of(&self, name: &str) -> Option<&'static str> {
        self.homes.get_or_init(|| self.written_names().collect()).get(name).copied()
    }

    pub fn is_module(&self, name: &str) -> bool {
        self.spaces.contains_key(name) && MODULES.contains(&name.split('.').next().unwrap_or(name))
    }

    #[cfg(test)]
    pub fn written_modules(&self) -> impl Iterator<Item = &str> {
        self.sources.keys().map(String::as_str)
    }

    #[cfg(test)]
    pub fn spaces(&self) -> impl Iterator<Item = &'static str> {
        self.spaces.iter().filter(|space| !space.1.defined.is_empty()).map(|space| *space.0)
    }

    /// It is remembered, since finding a name by its text would take longer than most calls.
    #[inline]
    pub fn with_bare<T>(&self, name: Symbol, imports_numpy: bool, read: impl FnOnce(Option<&Value>) -> T) -> T {
        let mut spaces = imports_numpy.then_some(BESIDE_NUMPY).into_iter().chain(BARE);
        let find = || spaces.find_map(|space| self.member(space, name.text())).cloned();
        read(self.found.borrow_mut()[usize::from(imports_numpy)].entry(name).or_insert_with(find).as_ref())
    }

    #[inline]
    pub fn bare(&self, name: Symbol, imports_numpy: bool) -> Option<Value> {
        self.with_bare(name, imports_numpy, |found| found.cloned())
    }

    /// One of the functions that only tsr's own modules see.
    pub fn internal(&self, name: Symbol) -> Option<&Value> {
        let index = || self.members("internal").map(|(name, value)| (Symbol::new(name), value.clone())).collect();
        self.internal.get_or_init(index).get(&name)
    }

    pub fn bare_names(&self) -> impl Iterator<Item = &'static str> {
        let written = self.written_names().map(|each| each.0).filter(|name| !name.starts_with('_'));
        BARE.into_iter().flat_map(|space| self.members(space)).map(|member| member.0).chain(written)
    }

    /// A module's tree, which all the programs of a folder share for as long as its `content` stays the same.
    pub fn parsed(
        &self,
        name: &str,
        content: &[u8],
        source: impl FnOnce() -> Result<&'static Source>,
    ) -> Result<&'static Program> {
        let key = (Symbol::new(name), FxBuildHasher.hash_one(content));
        if let Some(program) = self.programs.borrow().get(&key) {
            return Ok(program);
        }
        let program = parse(source()?)?;
        self.programs.borrow_mut().insert(key, program);
        Ok(program)
    }

    /// A function whose first argument is a tensor. Each has all four spellings.
    pub fn operation(&self, name: &str) -> Option<&Value> {
        ["numpy", "tsr"].into_iter().find_map(|space| self.member(space, name).filter(|value| takes_tensor(value)))
    }

    fn operations(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.members("tsr").chain(self.members("numpy")).filter(|member| takes_tensor(member.1))
    }
}

fn takes_tensor(value: &Value) -> bool {
    value.downcast().is_some_and(Builtin::takes_tensor)
}
