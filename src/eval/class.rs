//! Classes and their instances.

use super::objects::{Bound, Foreign, Function};
use super::{Arg, Builtin, Interp};
use crate::error::{Result, error, fail};
use crate::journal::Shared;
use crate::syntax::{Symbol, ast::Node};
use crate::value::{Dict, Key, Opaque, Value};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// The attributes of a class, an instance or a function, in the dict that `__dict__` gives.
#[derive(Clone)]
pub struct Attributes(pub Rc<Shared<Dict>>);

impl Default for Attributes {
    fn default() -> Self {
        Self(Shared::new(Dict::default()))
    }
}

impl Attributes {
    pub fn get(&self, name: Symbol) -> Option<Value> {
        self.peek(name, |value| Some(value.clone()))
    }

    #[inline]
    pub fn peek<T>(&self, name: Symbol, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        read(&self.0.read().entries.get(&Key::Str(name.shared()))?.1)
    }

    pub fn set(&self, name: Symbol, value: Value) -> Result<()> {
        self.0.write().insert(Some(Key::Str(name.shared())), Value::Str(name.shared()), value)
    }

    pub fn remove(&self, name: Symbol) -> bool {
        self.0.write().entries.shift_remove(&Key::Str(name.shared())).is_some()
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.0.read().entries.values().filter_map(|entry| Some(Symbol::new(&entry.0.to_str().ok()?).text())).collect()
    }
}

pub struct Class {
    pub name: Symbol,
    /// Its ancestors, in the order in which they are searched.
    pub ancestors: Vec<Rc<Class>>,
    pub attributes: Attributes,
    /// Whether it has a base that tsr does not know, which may have any attribute.
    pub is_open: bool,
    /// For each `__hash__`, one instance of each group that is equal. It stands for the group as a key.
    keys: RefCell<FxHashMap<Key, Vec<Value>>>,
}

pub struct Instance {
    pub class: Rc<Class>,
    pub attributes: Attributes,
    /// The list, dict, tuple, string or number that it is, if its class derives from one of those.
    pub held: Rc<Shared<Value>>,
    /// The call that made it.
    pub site: Option<Node>,
    /// For a layer, the calls of the program's functions that led to that one, the innermost first.
    pub builders: Vec<Node>,
}

/// What `super()` gives: the receiver, seen from after one class.
pub struct Super {
    pub after: Rc<Class>,
    pub receiver: Value,
}

impl Drop for Super {
    fn drop(&mut self) {
        crate::value::release(&mut self.receiver);
    }
}

impl Class {
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.ancestors.iter().map(|ancestor| &**ancestor))
    }

    pub fn find(&self, name: Symbol) -> Option<Value> {
        self.lineage().find_map(|class| class.attributes.get(name))
    }

    pub fn derives_from(&self, other: &Self) -> bool {
        self.lineage().any(|class| std::ptr::eq(class, other))
    }

    /// Calls the method `name` on `receiver`, if the class has one.
    fn call_method(&self, name: &str, receiver: &Value, args: &[Value]) -> Option<Result<Value>> {
        let (method, interp) = (self.find(Symbol::new(name)).filter(|method| !method.is_none())?, Interp::current()?);
        Some(interp.bound(method, receiver, None).and_then(|method| interp.invoke(&method, args.iter().cloned())))
    }

    fn is_layer(&self) -> bool {
        self.find(Symbol::new("_pre_hooks")).is_some()
    }

    pub fn instantiate(self: &Rc<Self>) -> Value {
        Value::object(Instance {
            class: self.clone(),
            attributes: Attributes::default(),
            held: Shared::new(Value::Unbound),
            site: crate::shape::here(),
            builders: Interp::current().filter(|_| self.is_layer()).map_or(Vec::new(), |interp| interp.builders()),
        })
    }
}

impl Instance {
    /// Assigns to `__dict__`. After `self.__dict__ = self`, a dict's items are its attributes.
    pub fn replace_attributes(&self, with: &Value) -> Result<()> {
        let Value::Dict(given) = with.plain() else { return Err(with.refuse("a dict")) };
        let entries = given.read().clone();
        *self.attributes.0.write() = entries;
        if with.downcast::<Self>().is_some_and(|own| std::ptr::eq(own, self)) {
            *self.held.write() = Value::Dict(self.attributes.0.clone());
        }
        Ok(())
    }
}

impl Opaque for Class {
    fn type_name(&self) -> &str {
        "class"
    }

    fn repr(&self) -> String {
        format!("<class '{}'>", self.name)
    }

    /// There are no metaclasses. `len(C)` calls the class method `__class_len__`, as `C[i]` calls `__class_getitem__`.
    fn special(&self, itself: &Value, name: &str, args: &[Value]) -> Option<Result<Value>> {
        self.call_method(&format!("__class{}", &name[1..]), itself, args)
    }
}

impl Opaque for Instance {
    fn type_name(&self) -> &str {
        "instance"
    }

    fn class_name(&self) -> &str {
        self.class.name.text()
    }

    fn repr(&self) -> String {
        format!("<{} object>", self.class.name)
    }

    fn special(&self, itself: &Value, name: &str, args: &[Value]) -> Option<Result<Value>> {
        self.class.call_method(name, itself, args)
    }

    fn held(&self) -> Option<Value> {
        Some(self.held.read().clone()).filter(Value::is_bound)
    }

    fn key(&self, itself: &Value) -> Option<Result<Key>> {
        let hash = self.special(itself, "__hash__", &[])?.and_then(|hash| hash.key());
        Some(hash.and_then(|hash| {
            let alike = self.class.keys.borrow().get(&hash).cloned().unwrap_or_default();
            for other in alike {
                if super::equal(&other, itself)?.known()? {
                    return Ok(Key::Identity(other.identity().unwrap_or_default()));
                }
            }
            self.class.keys.borrow_mut().entry(hash).or_default().push(itself.clone());
            Ok(Key::Identity(itself.identity().unwrap_or_default()))
        }))
    }

    fn is_layer(&self) -> bool {
        self.class.is_layer()
    }

    fn merged(&self, other: &Value, merge: &dyn Fn(&Value, &Value) -> Value) -> Option<Value> {
        let other = other.downcast::<Self>().filter(|other| Rc::ptr_eq(&other.class, &self.class))?;
        let Value::Dict(attributes) =
            merge(&Value::Dict(self.attributes.0.clone()), &Value::Dict(other.attributes.0.clone()))
        else {
            return None;
        };
        let held = Shared::new(merge(&self.held.read(), &other.held.read()));
        Some(Value::object(Self {
            class: self.class.clone(),
            attributes: Attributes(attributes),
            held,
            site: self.site,
            builders: self.builders.clone(),
        }))
    }
}

impl Opaque for Super {
    fn type_name(&self) -> &str {
        "super"
    }

    fn repr(&self) -> String {
        format!("<super of {}>", self.after.name)
    }
}

/// Python's C3 order of the ancestors of a class with these bases.
fn linearised(bases: &[Rc<Class>]) -> Result<Vec<Rc<Class>>> {
    let lineage = |base: &Rc<Class>| [std::slice::from_ref(base), &base.ancestors].concat();
    let (mut lines, mut order): (Vec<_>, _) = (bases.iter().map(lineage).chain([bases.to_vec()]).collect(), Vec::new());
    loop {
        lines.retain(|line| !line.is_empty());
        let is_free =
            |head: &&Rc<Class>| !lines.iter().flat_map(|line| &line[1..]).any(|later| Rc::ptr_eq(later, head));
        match lines.iter().map(|line| &line[0]).find(is_free).cloned() {
            Some(next) => {
                lines.iter_mut().for_each(|line| line.retain(|class| !Rc::ptr_eq(class, &next)));
                order.push(next);
            }
            None if lines.is_empty() => return Ok(order),
            None => {
                return Err(error!("type::class", "these bases cannot be put in one order")
                    .help("list a class before its own bases"));
            }
        }
    }
}

impl Interp {
    pub fn make_class(&self, name: Symbol, bases: &[Value], attributes: Attributes) -> Result<Value> {
        let mut classes = Vec::new();
        for base in bases {
            let base = match base.downcast::<Builtin>().map(|builtin| builtin.name) {
                Some(name @ ("list" | "dict" | "tuple" | "str" | "int" | "float")) => {
                    self.prelude(&format!("_{name}"))?
                }
                Some("object") => continue,
                _ if base.is_opaque() || base.type_name() == "annotation" => continue,
                _ => base.clone(),
            };
            classes.push(
                base.shared::<Class>()
                    .ok_or_else(|| error!("type::class", "a class cannot derive from {}", base.described()))?,
            );
        }
        let is_open = bases.iter().any(Value::is_opaque) || classes.iter().any(|class| class.is_open);
        let ancestors = linearised(&classes)?;
        Ok(Value::object(Class { name, ancestors, attributes, is_open, keys: RefCell::default() }))
    }

    /// A class's attribute as `receiver`, an instance or the class itself, sees it.
    pub(super) fn bound(&self, attribute: Value, receiver: &Value, node: Option<Node>) -> Result<Value> {
        let instance = receiver.downcast::<Instance>();
        if attribute.downcast().is_some_and(Function::takes_instance) && instance.is_some() {
            return Ok(Value::object(Bound { callee: attribute, args: vec![Arg::new(receiver.clone(), node)] }));
        }
        if attribute.downcast::<Instance>().is_none() {
            return Ok(attribute);
        }
        let args = instance.map_or([Value::None, receiver.clone()], |instance| {
            [receiver.clone(), Value::Object(instance.class.clone())]
        });
        self.forward(|| attribute.special("__get__", &args).unwrap_or(Ok(attribute)))
    }

    pub(super) fn construct(&self, class: &Rc<Class>, args: &[Arg]) -> Result<Value> {
        let with = |first: &Value| [&[Arg::new(first.clone(), None)], args].concat();
        let itself = Value::Object(class.clone());
        let new = class.find(Symbol::new("__new__"));
        let instance = new.as_ref().map_or_else(|| Ok(class.instantiate()), |new| self.call(new, &with(&itself)))?;
        match class.find(Symbol::new("__init__")) {
            _ if !instance.downcast::<Instance>().is_some_and(|own| own.class.derives_from(class)) => {}
            Some(init) => drop(self.call(&init, &with(&instance))?),
            None if args.is_empty() || new.is_some() || class.is_open => {}
            None => fail!("type::arguments", "`{}` takes no arguments, as it has no `__init__`", class.name),
        }
        Ok(instance)
    }

    /// Whether a value can be called.
    pub fn is_callable(value: &Value) -> bool {
        match value.downcast::<Instance>() {
            Some(instance) => instance.class.find(Symbol::new("__call__")).is_some(),
            None => {
                matches!(value.type_name(), "function" | "class" | "dtype") || value.downcast::<Foreign>().is_some()
            }
        }
    }
}
