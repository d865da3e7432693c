//! Making classes, and making their instances.

use super::call::preceded;
use super::{Arg, Slot};
use crate::error::{Error, Result, error, fail, joined};
use crate::eval::{Builtin, Interp};
use crate::journal::Shared;
use crate::native::Native;
use crate::syntax::{Symbol, symbol};
use crate::value::{Binding, Dict, Function, Instance, List, Opaque, Type, Value};
use std::cell::OnceCell;
use std::rc::Rc;

/// A variable that closures share, as a program sees it: in `__closure__`, and as a class's `__classcell__`.
pub struct ClassCell(pub Rc<Shared<Value>>);

impl Opaque for ClassCell {
    fn native(&self) -> Native {
        Native::Cell
    }
}

/// Python's C3 order of the ancestors of a class with these bases.
fn linearised(bases: &[Rc<Type>]) -> Result<Vec<Rc<Type>>> {
    if let [only] = bases {
        return Ok(only.lineage().cloned().collect());
    }
    let mut lines: Vec<Vec<_>> = bases.iter().map(|base| base.lineage().cloned().collect()).collect();
    lines.push(bases.to_vec());
    let mut order = Vec::new();
    loop {
        lines.retain(|line| !line.is_empty());
        let is_free = |head: &&Rc<Type>| !lines.iter().flat_map(|line| &line[1..]).any(|later| Rc::ptr_eq(later, head));
        match lines.iter().map(|line| &line[0]).find(is_free).cloned() {
            Some(next) => {
                lines.iter_mut().for_each(|line| line.retain(|class| !Rc::ptr_eq(class, &next)));
                order.push(next);
            }
            None if lines.is_empty() => return Ok(order),
            None => {
                let error = error!(Code::TypeClass, "these bases cannot be put in one order");
                return Err(error.help("list a class once, and before its own bases"));
            }
        }
    }
}

/// The one built-in class whose form the instances of a class with these bases have.
fn form_of(bases: &[Rc<Type>]) -> Result<Native> {
    use Native::*;
    let mut form = Object;
    for next in bases.iter().map(|base| base.form).filter(|form| *form != Object) {
        match next {
            Type | Int | Float | Str | Bytes | Tuple | List | Dict | Set | FrozenSet => {}
            Property | StaticMethod | ClassMethod | Module | TensorBase => {}
            _ if next.is_exception() => {}
            _ if [NdArray, Generic, Iterator, RandomGenerator, Super].iter().any(|base| next.derives_from(*base)) => {
                fail!(Code::SyntaxUnsupported, "tsr does not support subclasses of `{}`", next.full_name())
            }
            _ => fail!(Code::TypeClass, "a class cannot derive from `{}`", next.name()),
        }
        if form == Object {
            form = next;
        } else if form != next && !(form.is_exception() && next.is_exception()) {
            fail!(Code::TypeClass, "a class cannot derive from both `{}` and `{}`", form.name(), next.name());
        }
    }
    Ok(form)
}

impl Interp {
    /// The one among `given` and the classes of the bases that derives from all the others.
    pub fn metaclass_for(&self, given: &Rc<Type>, bases: &[Value]) -> Result<Rc<Type>> {
        let mut winner = given.clone();
        for base in bases.iter().filter(|base| matches!(base, Value::Type(_))) {
            let meta = self.type_of(base)?;
            if meta.derives_from(&winner) {
                winner = meta;
            } else if !winner.derives_from(&meta) {
                let (ours, theirs) = (winner.name(), meta.name());
                fail!(
                    Code::TypeClass,
                    "the metaclasses `{ours}` and `{theirs}` conflict: neither derives from the other"
                );
            }
        }
        Ok(winner)
    }

    /// `type.__new__`.
    pub fn make_class(
        &self,
        meta: &Rc<Type>,
        name: Symbol,
        given: &[Value],
        mut dict: Dict,
        keywords: &[Arg],
    ) -> Result<Value> {
        let meta = self.metaclass_for(meta, given)?;
        let mut bases = Vec::new();
        for base in given.iter().filter(|base| !base.is_opaque()) {
            let Value::Type(base) = base else {
                fail!(Code::TypeClass, "a class cannot derive from {}", base.described())
            };
            bases.push(base.clone());
        }
        if bases.is_empty() {
            bases.push(self.class(Native::Object).clone());
        }
        let cell = dict.remove(&symbol!("__classcell__").into());
        let mut names = Dict::default();
        names.set_variable(symbol!("__name__"), name.into());
        names
            .set_variable(symbol!("__qualname__"), dict.remove(&symbol!("__qualname__").into()).unwrap_or(name.into()));
        let asks_for_dict = self.add_slots(name, &mut dict)?;
        self.add_implied_members(&mut dict);

        let members = dict.named();
        let class = Rc::new(Type {
            native: None,
            form: form_of(&bases)?,
            meta: meta.native.is_none().then_some(meta),
            ancestors: linearised(&bases)?,
            dict: OnceCell::from(Shared::new(dict)),
            names: Some(Shared::new(names)),
            has_dict: asks_for_dict || bases.iter().any(|base| base.has_dict),
            is_open: given.iter().any(Value::is_opaque) || bases.iter().any(|base| base.is_open),
            may_pose: members.iter().any(|member| member.0 == symbol!("__class__"))
                || bases.iter().any(|base| base.may_pose),
            bases,
            constructor: OnceCell::new(),
            cache: Default::default(),
        });
        self.classes.write().0.push(Rc::downgrade(&class));
        let value = Value::Type(class.clone());
        if let Some(ClassCell(cell)) = cell.as_ref().and_then(Value::downcast) {
            *cell.write() = value.clone();
        }
        for (name, member) in members.iter().filter(|(_, member)| matches!(member, Value::Instance(_))) {
            self.special(member, symbol!("__set_name__"), &[value.clone(), (*name).into()]).transpose()?;
        }
        let (hook, binding) =
            self.classified(self.search(&class.ancestors, symbol!("__init_subclass__")).unwrap_or_default());
        if let Some(hook) = self.bind(hook, binding, None, &class)? {
            self.call(&hook, keywords)?;
        }
        Ok(value)
    }

    /// Gives each name in `__slots__` its descriptor. Tells whether instances are to have a dict.
    fn add_slots(&self, class: Symbol, dict: &mut Dict) -> Result<bool> {
        let slots = match dict.variable(symbol!("__slots__")) {
            None => return Ok(true),
            Some(only @ Value::Str(_)) => vec![only.clone()],
            Some(slots) => self.items(slots)?,
        };
        let mut has_dict = false;
        for slot in slots {
            let name = Symbol::new(&slot.to_str()?).private_to(class);
            match name.text() {
                "__dict__" => has_dict = true,
                "__weakref__" => {}
                _ if dict.variable(name).is_some() => {
                    fail!(Code::ValueClass, "`{name}` is in `__slots__`, so the class cannot have a value for it")
                }
                _ => dict.set_variable(name, Value::opaque(Slot { name, default: Value::Unbound })),
            }
        }
        Ok(has_dict)
    }

    /// What Python gives every class without being told.
    fn add_implied_members(&self, dict: &mut Dict) {
        for (name, kind) in [
            (symbol!("__new__"), Native::StaticMethod),
            (symbol!("__init_subclass__"), Native::ClassMethod),
            (symbol!("__class_getitem__"), Native::ClassMethod),
        ] {
            if let Some(function @ Value::Function(_)) = dict.variable(name).cloned() {
                dict.set_variable(name, self.wrapped(kind, function));
            }
        }
        let hides_hash = dict.variable(symbol!("__eq__")).is_some().then_some(symbol!("__hash__"));
        for name in hides_hash.into_iter().chain([symbol!("__doc__")]) {
            if dict.variable(name).is_none() {
                dict.set_variable(name, Value::None);
            }
        }
        if dict.variable(symbol!("__module__")).is_none() {
            dict.set_variable(symbol!("__module__"), self.running_module(true));
        }
    }

    /// `object.__new__`.
    #[inline]
    pub fn allocate(&self, class: &Rc<Type>) -> Result<Value> {
        if class.meta.is_some() {
            self.require_concrete(class)?;
        }
        let payload = match class.form {
            Native::List => List::default().into(),
            Native::Dict => Dict::default().into(),
            Native::Set => Value::Set(Shared::new(Dict::default())),
            _ => Value::Unbound,
        };
        Ok(self.instantiate(class, payload))
    }

    /// An instance of `class` that is this built-in value, if there is one.
    #[inline]
    pub fn instantiate(&self, class: &Rc<Type>, payload: Value) -> Value {
        if class.native.is_some() && payload.is_bound() {
            return payload;
        }
        let mut instance = Instance::new(class.clone());
        instance.payload.replace(payload);
        let instance = Value::from(instance);
        if self.with_member(class, symbol!("__del__"), |member| member.binding != Binding::Absent) {
            self.watch(&instance, None);
        }
        instance
    }

    fn require_concrete(&self, class: &Rc<Type>) -> Result<()> {
        let Some(missing) = self.search([class], symbol!("__abstractmethods__")) else { return Ok(()) };
        let mut missing = self.items(&missing)?.iter().map(Value::to_str).collect::<Result<Vec<_>>>()?;
        missing.sort();
        if missing.is_empty() {
            return Ok(());
        }
        let error = error!(
            Code::ValueRaised,
            "TypeError: `{}` is abstract: it does not define {}",
            class.name(),
            joined(missing)
        );
        Err(error.raising(Native::TypeError))
    }

    /// Whether a class has this member from `object`.
    #[inline]
    pub fn inherits(&self, class: &Rc<Type>, name: Symbol) -> bool {
        self.with_member(class, name, |member| is_of_object(&member.value))
    }

    /// `type.__call__`: `__new__`, and then `__init__`.
    pub fn construct(&self, class: &Rc<Type>, args: &[Arg]) -> Result<Value> {
        if let Some(constructor) = class.constructor.get() {
            return self.call(constructor, args);
        }
        let instance = if self.inherits(class, symbol!("__new__")) {
            self.allocate(class)?
        } else {
            let new = self.member(class, symbol!("__new__"));
            let new = self.bind(new.value, new.binding, None, class)?.ok_or_else(Error::unknowable)?;
            self.call(&new, &preceded(class.clone().into(), args))?
        };
        let Some(own) = self.type_of(&instance).ok().filter(|own| own.derives_from(class)) else { return Ok(instance) };
        let mut init = Value::Unbound;
        self.with_member(&own, symbol!("__init__"), |member| init.copy_from(&member.value));
        let returned = match &init {
            Value::Function(init) => self.call_on(init, &instance, args)?,
            _ => self.call_special(&instance, symbol!("__init__"), args).unwrap_or(Ok(Value::None))?,
        };
        require_no_result(&returned).map(|()| instance)
    }

    /// The `__init__` of a class, if calling the class only runs that on a plain new object with so many arguments.
    #[inline(always)]
    pub fn simple_initializer(&self, class: &Rc<Type>, count: usize) -> Option<Rc<Function>> {
        self.with_member(class, symbol!("__init__"), |member| match &member.value {
            Value::Function(init) if member.builds_alone && init.takes_simply(count) => Some(init.clone()),
            _ => None,
        })
    }
}

#[inline]
pub fn require_no_result(of_init: &Value) -> Result<()> {
    if !of_init.is_none() && !of_init.is_opaque() {
        fail!(Code::TypeResult, "`__init__` must return None, not {}", of_init.described());
    }
    Ok(())
}

#[inline]
fn is_of_object(member: &Value) -> bool {
    member.downcast::<Builtin>().is_some_and(|builtin| builtin.owner == Some(Native::Object))
}
