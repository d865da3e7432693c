//! Classes and instances as data. `src/object` gives them their behaviour.

use super::{Dict, Function, Namespace, Value, release};
use crate::journal::{Shared, revision};
use crate::kernels::DType;
use crate::native::Native;
use crate::syntax::{Symbol, symbol};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::cell::{Cell, OnceCell, Ref, RefCell};
use std::rc::Rc;

pub struct Type {
    /// Set if it is built in, and so cannot be changed.
    pub native: Option<Native>,
    /// The built-in class whose form its instances have.
    pub form: Native,
    /// `None` stands for `type`.
    pub meta: Option<Rc<Type>>,
    pub bases: Vec<Rc<Type>>,
    /// Its ancestors, in the order in which they are searched.
    pub ancestors: Vec<Rc<Type>>,
    /// That of a built-in class is filled on first use.
    pub dict: OnceCell<Namespace>,
    /// `__name__` and `__qualname__`, where they are not those of `native`.
    pub names: Option<Namespace>,
    /// Whether its instances have a `__dict__`.
    pub has_dict: bool,
    /// Whether it has a base that tsr does not know, which may have any attribute.
    pub is_open: bool,
    /// Whether it defines `__class__`, which `isinstance` believes too.
    pub may_pose: bool,
    /// What calling a built-in class does.
    pub constructor: OnceCell<Value>,
    pub cache: Cache,
}

/// The members that have been looked up since any class last changed.
#[derive(Default)]
pub struct Cache {
    revision: Cell<u64>,
    members: RefCell<IndexMap<Symbol, Member, FxBuildHasher>>,
}

impl Cache {
    #[inline(never)]
    fn position_of(&self, name: Symbol) -> Option<usize> {
        self.members.borrow().get_index_of(&name)
    }
}

/// All that reading or writing one attribute needs to know of a class.
#[derive(Clone)]
pub struct Member {
    pub value: Value,
    pub binding: Binding,
    /// Whether the class has a `__getattribute__` or `__setattr__` that is not built in.
    pub intercepts_reads: bool,
    pub intercepts_writes: bool,
    /// Set for a plain property, which has no `__getattr__` to fall back on.
    pub getter: Option<Rc<super::Function>>,
    /// Set for an `__init__` beside which no metaclass, `__new__` or `__del__` has a say.
    pub builds_alone: bool,
}

/// What becomes of a class's member when it is read through an instance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    Absent,
    /// It stays as it is.
    Plain,
    /// It takes the instance as its first argument.
    Method,
    /// Its `__get__` decides, unless the instance has the name too.
    Descriptor,
    /// Its `__get__`, `__set__` and `__delete__` decide.
    DataDescriptor,
}

const SCALARS: [(DType, Native); 15] = [
    (DType::Bool, Native::NumPyBool),
    (DType::I8, Native::Int8),
    (DType::I16, Native::Int16),
    (DType::I32, Native::Int32),
    (DType::I64, Native::Int64),
    (DType::U8, Native::UInt8),
    (DType::U16, Native::UInt16),
    (DType::U32, Native::UInt32),
    (DType::U64, Native::UInt64),
    (DType::F16, Native::Float16),
    (DType::BF16, Native::BFloat16),
    (DType::F32, Native::Float32),
    (DType::F64, Native::Float64),
    (DType::C64, Native::Complex64),
    (DType::C128, Native::Complex128),
];

impl Type {
    pub fn name(&self) -> &'static str {
        let own = self.names.as_ref().and_then(|names| names.read().variable(symbol!("__name__"))?.to_str().ok());
        own.map_or(self.form.name(), |name| Symbol::new(&name).text())
    }

    /// Itself, and then its ancestors.
    pub fn lineage(self: &Rc<Self>) -> impl DoubleEndedIterator<Item = &Rc<Self>> {
        std::iter::once(self).chain(&self.ancestors)
    }

    #[inline]
    pub fn derives_from(self: &Rc<Self>, other: &Rc<Self>) -> bool {
        self.lineage().any(|class| Rc::ptr_eq(class, other))
    }

    pub fn derives_from_native(self: &Rc<Self>, native: Native) -> bool {
        self.lineage().any(|class| class.native == Some(native))
    }

    #[inline(always)]
    pub fn cached(&self, name: Symbol) -> Option<Ref<'_, Member>> {
        if self.cache.revision.get() != revision() && self.native.is_none() {
            return None;
        }
        let (members, position) = (self.cache.members.borrow(), name.last_member());
        if members.get_index(position.get()).is_none_or(|(own, _)| *own != name) {
            position.set(self.cache.position_of(name)?);
        }
        Some(Ref::map(members, |members| &members[position.get()]))
    }

    pub fn remember(&self, name: Symbol, member: Member) {
        if self.cache.revision.replace(revision()) != revision() && self.native.is_none() {
            self.cache.members.take();
        }
        self.cache.members.borrow_mut().insert(name, member);
    }

    /// The class of NumPy's scalars of a dtype.
    pub fn of_scalar(dtype: DType) -> Native {
        SCALARS[dtype as usize].1
    }

    pub fn scalar_dtype(&self) -> Option<DType> {
        SCALARS.iter().find(|row| Some(row.1) == self.native).map(|row| row.0)
    }

    /// The dtype that it can stand for, as `float` does.
    pub fn dtype(&self) -> Option<DType> {
        match self.native? {
            Native::Int => Some(DType::I64),
            Native::Float => Some(DType::F64),
            Native::Complex => Some(DType::C128),
            Native::Bool => Some(DType::Bool),
            _ => self.scalar_dtype(),
        }
    }
}

impl Drop for Type {
    fn drop(&mut self) {
        release(&mut self.ancestors);
    }
}

pub type Object = Rc<Shared<Instance>>;

/// An instance, or the part of a function or a tensor that a program can change.
#[derive(Clone)]
pub struct Instance {
    pub class: Rc<Type>,
    pub dict: Option<Namespace>,
    /// The list, string or such that it is, if its class derives from one of those. Unknown if nothing is known of it.
    pub payload: Value,
    /// What `__slots__` names, and the fields of built-in classes such as `property`.
    pub slots: Vec<(Symbol, Value)>,
}

impl Instance {
    #[inline(always)]
    pub fn new(class: Rc<Type>) -> Self {
        let dict = class.has_dict.then(|| Shared::new(Dict::default()));
        Self { class, dict, payload: Value::Unbound, slots: Vec::new() }
    }

    /// Its dict, if that alone decides what an attribute of this name is.
    #[inline(always)]
    pub fn dict_deciding(&self, name: Symbol, access: Access) -> Option<&Namespace> {
        let member = self.class.cached(name)?;
        let is_intercepted = (member.intercepts_reads && access != Access::Write)
            || (member.intercepts_writes && access != Access::Read);
        let decides =
            !is_intercepted && member.binding != Binding::DataDescriptor && !matches!(self.payload, Value::Unknown(_));
        self.dict.as_ref().filter(|_| decides)
    }

    /// The function that gives an attribute, if that is a plain property.
    #[inline(always)]
    pub fn getter(&self, name: Symbol) -> Option<Rc<Function>> {
        let member = self.class.cached(name)?;
        member.getter.clone().filter(|_| !member.intercepts_reads && !self.payload.is_opaque())
    }

    /// The function of a method, if that is one of the program's and nothing stands in its way.
    #[inline(always)]
    pub fn method(&self, name: Symbol) -> Option<Rc<Function>> {
        let member =
            self.class.cached(name).filter(|member| member.binding == Binding::Method && !member.intercepts_reads)?;
        let is_hidden = self.dict.as_ref()?.read().variable(name).is_some() || self.payload.is_bound();
        if let (Value::Function(function), false) = (&member.value, is_hidden) { Some(function.clone()) } else { None }
    }

    pub fn with_slot(mut self, name: Symbol, value: impl Into<Value>) -> Self {
        self.set_slot(name, value.into());
        self
    }

    /// Unbound if it has not been set.
    #[inline]
    pub fn slot(&self, name: Symbol) -> Value {
        self.slots.iter().find(|slot| slot.0 == name).map(|slot| slot.1.clone()).unwrap_or_default()
    }

    pub fn set_slot(&mut self, name: Symbol, value: Value) {
        match self.slots.iter_mut().find(|slot| slot.0 == name) {
            Some(slot) => slot.1 = value,
            None => self.slots.push((name, value)),
        }
    }
}

impl Drop for Instance {
    #[inline]
    fn drop(&mut self) {
        if !self.slots.is_empty() {
            release(&mut self.slots);
        }
    }
}

impl Value {
    /// The instance that it is, or that holds the attributes of a function or tensor which has been given some.
    #[inline]
    pub fn body(&self) -> Option<Object> {
        match self {
            Self::Instance(object) => Some(object.clone()),
            Self::Function(function) => function.body.get().cloned(),
            Self::Tensor(tensor) => tensor.body()?.downcast().ok(),
            _ => None,
        }
    }

    #[inline]
    pub fn slot(&self, name: Symbol) -> Self {
        self.body().map(|body| body.read().slot(name)).unwrap_or_default()
    }

    /// Its `__dict__`, if it has one yet and is no class.
    #[inline]
    pub fn namespace(&self) -> Option<Namespace> {
        match self {
            Self::Instance(object) => object.read().dict.clone(),
            _ => self.body()?.read().dict.clone(),
        }
    }

    /// An entry of that.
    pub fn variable(&self, name: Symbol) -> Option<Self> {
        self.namespace()?.read().variable(name).cloned()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Both,
}
