//! `owner.name`: Python's one algorithm for reading, setting and deleting an attribute.

use super::{Arg, Bound, is_exception};
use crate::dialect::Dialect;
use crate::error::{Error, Result, error};
use crate::eval::{Interp, Mode, missing_member};
use crate::journal::{Shared, revise};
use crate::native::Native;
use crate::syntax::{Symbol, symbol};
use crate::value::{Binding, Dict, Instance, Member, Object, Type, Value};
use std::collections::BTreeSet;
use std::rc::Rc;

impl Interp {
    #[inline]
    pub fn attribute(&self, owner: &Arg, name: Symbol) -> Result<Value> {
        self.find_attribute(owner, name)?.ok_or_else(|| self.missing_attribute(&owner.value, name))
    }

    /// `None` where Python raises `AttributeError`, for whatever reason.
    pub fn optional_attribute(&self, owner: &Value, name: Symbol) -> Result<Option<Value>> {
        match self.catching(|| self.find_attribute(&Arg::new(owner.clone(), None), name)) {
            Err(error) if is_exception(&error, Native::AttributeError) => Ok(None),
            found => found,
        }
    }

    /// `None` if there is none, as the error takes long to write.
    pub fn find_attribute(&self, owner: &Arg, name: Symbol) -> Result<Option<Value>> {
        let value = &owner.value;
        let class = match self.type_of(value) {
            // Any part of what tsr lacks is lacking too.
            Err(_) if matches!(value, Value::Opaque(_)) => return Ok(Some(value.clone())),
            Err(_) => return self.attribute_of_unknown(value, name).map(Some),
            Ok(class) => class,
        };
        let member = self.member(&class, name);
        let runs_code =
            member.intercepts_reads || matches!(member.binding, Binding::Descriptor | Binding::DataDescriptor);
        let is_module = class.form == Native::Module;
        if is_module && name == symbol!("__dict__") {
            self.load_every_name(value)?;
        }
        let may_fall_back =
            runs_code && (is_module || self.member(&class, symbol!("__getattr__")).binding != Binding::Absent);
        let read = || match member.intercepts_reads {
            true => self.special(value, symbol!("__getattribute__"), &[name.into()]).transpose(),
            false => self.plain_attribute(owner, &class, name, member),
        };
        let first_error = match if may_fall_back { self.catching(read) } else { read() } {
            Ok(None) => None,
            Err(error) if may_fall_back && is_exception(&error, Native::AttributeError) => Some(error),
            found => return found,
        };
        match self.special(value, symbol!("__getattr__"), &[name.into()]) {
            // tsr's own `__getattr__` leaves the wording to `missing_attribute`, or to the property that failed.
            Some(Err(error)) if is_exception(&error, Native::AttributeError) && error.primary().is_none() => {}
            Some(found) => return found.map(Some),
            None => {}
        }
        first_error.filter(|_| !is_module).map_or_else(|| self.last_resort(value, &class, name), Err)
    }

    /// `object.__getattribute__`: a data descriptor, then the object's own attribute, then the class's.
    #[inline]
    pub fn plain_attribute(
        &self,
        owner: &Arg,
        class: &Rc<Type>,
        name: Symbol,
        member: Member,
    ) -> Result<Option<Value>> {
        if member.binding != Binding::DataDescriptor
            && let Some(own) = self.own_attribute(&owner.value, name)?
        {
            return Ok(Some(own));
        }
        self.bind(member.value, member.binding, Some(owner), class)
    }

    #[inline]
    fn own_attribute(&self, owner: &Value, name: Symbol) -> Result<Option<Value>> {
        match owner {
            Value::Type(class) => {
                let member = self.member(class, name);
                self.bind(member.value, member.binding, None, class)
            }
            Value::Instance(object) => {
                let instance = object.read();
                if instance.class.form != Native::Super {
                    return Ok(instance.dict.as_ref().and_then(|dict| dict.read().variable(name).cloned()));
                }
                drop(instance);
                self.inherited_attribute(owner, name)
            }
            _ => Ok(owner.variable(name)),
        }
    }

    /// What `super()` finds: a member of the classes after its own, bound to its receiver.
    fn inherited_attribute(&self, view: &Value, name: Symbol) -> Result<Option<Value>> {
        let (Value::Type(after), Value::Type(class)) =
            (view.slot(symbol!("__thisclass__")), view.slot(symbol!("__self_class__")))
        else {
            return Ok(None);
        };
        let later = || class.lineage().skip_while(|each| !Rc::ptr_eq(each, &after)).skip(1);
        // A base that is not known comes before `object`.
        let is_known = |each: &&Rc<Type>| {
            !after.is_open
                || each.native != Some(Native::Object)
                || name == symbol!("__new__")
                || name == symbol!("__setattr__")
        };
        match self.search(later().filter(is_known), name) {
            _ if name == symbol!("__class__") => Ok(None),
            None if after.is_open => Err(Error::unknowable()),
            found => {
                let (value, binding) = self.classified(found.unwrap_or_default());
                let receiver = Arg::new(view.slot(symbol!("__self__")), None);
                let is_class = receiver.value.is_same(&class.clone().into());
                self.bind(value, binding, (!is_class).then_some(&receiver), &class)
            }
        }
    }

    /// What is left once Python's algorithm has found nothing.
    fn last_resort(&self, value: &Value, class: &Rc<Type>, name: Symbol) -> Result<Option<Value>> {
        if class.form == Native::Module
            && let Some(found) = self.module_attribute(value, name)?
        {
            return Ok(Some(found));
        }
        if let Some(bound) = value.downcast::<Bound>() {
            return self.forward(|| self.find_attribute(&Arg::new(bound.callee.clone(), None), name));
        }
        let is_open = |class: &Rc<Type>| class.is_open || class.lineage().any(|each| self.dict_of(each).read().open);
        // A number that is not known may be one of NumPy's.
        if matches!(value, Value::Unknown(_))
            || is_open(class)
            || matches!(value, Value::Type(class) if is_open(class))
            || (!name.is_special() && value.namespace().is_some_and(|dict| dict.read().open))
        {
            return Err(Error::unknowable());
        }
        let form = if let Value::Type(class) = value { class.form } else { class.form };
        self.lacking(crate::eval::space_of(form), name)
    }

    /// For a name that the original has and tsr does not. The program is not wrong, so `check` goes on with a warning.
    pub fn lacking(&self, space: &str, name: Symbol) -> Result<Option<Value>> {
        match missing_member(space, name.text()) {
            Some(_) if self.mode == Mode::Check => {
                Ok(Some(self.foreign(&format!("{}.{name}", if space == "tensor" { "ndarray" } else { space }))))
            }
            lacking => lacking.map_or(Ok(None), Err),
        }
    }

    /// Whether there is a method of this name that can be called without binding it first. Its function goes to `found`.
    #[inline(always)]
    pub fn method(&self, owner: &Value, name: Symbol, found: &mut Value) -> bool {
        match owner {
            Value::Instance(object) => {
                let instance = object.read();
                let is_hidden = instance.dict.as_ref().is_some_and(|dict| dict.read().variable(name).is_some());
                !is_hidden
                    && instance.class.form != Native::Super
                    && !matches!(instance.payload, Value::Unknown(_))
                    && self.method_of(&instance.class, name, found)
            }
            Value::List(_) => self.builtin_method(Native::List, name, found),
            Value::Dict(_) => self.builtin_method(Native::Dict, name, found),
            Value::Set(_) => self.builtin_method(Native::Set, name, found),
            Value::Type(_) => false,
            _ => {
                owner.variable(name).is_none()
                    && self.type_of(owner).is_ok_and(|class| self.method_of(&class, name, found))
            }
        }
    }

    #[inline(never)]
    fn builtin_method(&self, class: Native, name: Symbol, found: &mut Value) -> bool {
        self.method_of(self.class(class), name, found)
    }

    #[inline(always)]
    fn method_of(&self, class: &Rc<Type>, name: Symbol, found: &mut Value) -> bool {
        self.with_member(
            class,
            name,
            #[inline(always)]
            |member| {
                let is_plain = member.binding == Binding::Method && !member.intercepts_reads;
                match &member.value {
                    _ if !is_plain => {}
                    Value::Function(function) => found.replace(Value::Function(function.clone())),
                    builtin => found.copy_from(builtin),
                }
                is_plain
            },
        )
    }

    pub fn missing_attribute(&self, value: &Value, name: Symbol) -> Error {
        let subject = match (value, value.variable(symbol!("__name__"))) {
            (Value::Type(class), _) => format!("class `{}`", class.name()),
            (_, Some(Value::Str(module))) if value.is(Native::Module) => format!("module `{module}`"),
            (Value::Tensor(tensor), _) if tensor.dialect == Dialect::Torch => format!("PyTorch's {tensor}"),
            _ => value.described(),
        };
        let mut error = error!(Code::NameAttribute, "{subject} has no attribute `{name}`");
        // A module that was never loaded may add it, and another version may have it.
        error.is_absence = self.package_of(value).is_some();
        let is_of_tensors = || self.member(self.class(Native::NdArray), name).binding != Binding::Absent;
        if matches!(value, Value::List(_) | Value::Tuple(_)) && is_of_tensors() {
            return error.help(format!("a tensor has: convert with `array(…).{name}`"));
        }
        if name.text() == "next" && matches!(value, Value::Iter(_)) {
            return error.help("iterators, a loader's too, have lost that method: write `next(…)`");
        }
        let error = error.suggest(name.text(), self.attribute_names(value));
        if let Value::Tensor(tensor) = value { error.blame(tensor) } else { error }
    }

    /// The names in an object and its classes. It runs none of the program's code.
    pub fn plain_names(&self, value: &Value) -> BTreeSet<&'static str> {
        let class = if let Value::Type(class) = value { Ok(class.clone()) } else { self.type_of(value) };
        let classes = class.iter().flat_map(Type::lineage).filter(|_| !value.is(Native::Module));
        let dicts = classes.map(|class| self.dict_of(class).clone()).chain(value.namespace());
        dicts.flat_map(|dict| dict.read().named()).map(|(name, _)| name.text()).collect()
    }

    /// The names to suggest and to complete.
    pub fn attribute_names(&self, value: &Value) -> BTreeSet<&'static str> {
        let mut names = self.plain_names(value);
        let listed =
            self.silently(|| self.items(&self.special(value, symbol!("__dir__"), &[]).unwrap_or(Ok(Value::None))?));
        names.extend(listed.iter().flatten().filter_map(|name| Some(Symbol::new(&name.to_str().ok()?).text())));
        names
    }

    /// An unbound value deletes the attribute.
    #[inline]
    pub fn set_attribute(&self, owner: &Value, name: Symbol, value: Value) -> Result<()> {
        let Ok(class) = self.type_of(owner) else { return Ok(()) };
        let member = self.member(&class, name);
        if !member.intercepts_writes {
            return self.set_plain_attribute(owner, name, value, &member);
        }
        let result = match value {
            Value::Unbound => self.special(owner, symbol!("__delattr__"), &[name.into()]),
            _ => self.special(owner, symbol!("__setattr__"), &[name.into(), value]),
        };
        result.transpose().map(drop)
    }

    /// `object.__setattr__`: a data descriptor, or else the object's own dict.
    #[inline]
    pub fn set_plain_attribute(&self, owner: &Value, name: Symbol, value: Value, member: &Member) -> Result<()> {
        if member.binding == Binding::DataDescriptor {
            return self.set_through(&member.value, owner, name, value);
        }
        let dict = match owner {
            Value::Instance(object) => object.read().dict.clone(),
            Value::Type(class) if class.native.is_some() => {
                return Err(error!(Code::TypeClass, "`{}` is built in, so it cannot be changed", class.name()));
            }
            Value::Type(class) => {
                revise();
                Some(self.dict_of(class).clone())
            }
            _ => self.body_of(owner)?.and_then(|body| body.read().dict.clone()),
        };
        match dict {
            Some(dict) if value.is_bound() => dict.write().set_variable(name, value),
            Some(dict)
                if dict.write().remove(&name.into()).is_some() || dict.read().open || self.type_of(owner)?.is_open => {}
            _ => return Err(self.unassignable(owner, name)),
        }
        Ok(())
    }

    #[cold]
    pub(super) fn unassignable(&self, owner: &Value, name: Symbol) -> Error {
        let is_known = self.plain_names(owner).contains(name.text());
        if !is_known && (has_attributes(owner) || owner.body().is_some()) {
            return self.missing_attribute(owner, name);
        }
        let error = error!(Code::TypeAttribute, "`.{name}` of {} cannot be assigned to", owner.described());
        if name == symbol!("shape") && matches!(owner, Value::Tensor(_)) { error.help("use `reshape`") } else { error }
    }

    /// As `Value::body`, which this makes for a function or one of PyTorch's tensors that has none yet.
    pub fn body_of(&self, value: &Value) -> Result<Option<Object>> {
        match value {
            Value::Function(function) => {
                // Under the ids that the function drew, so that the journal takes changes to them back.
                let mut body = Instance::new(self.class(Native::Function).clone());
                body.dict = Some(Shared::dating_from(function.id + 1, Dict::default()));
                function.body.get_or_init(|| Shared::dating_from(function.id, body));
            }
            Value::Tensor(tensor) if tensor.dialect.tensors_are_objects() && tensor.body().is_none() => {
                tensor.set_body(Shared::new(Instance::new(self.tensor_class()?)));
            }
            _ => {}
        }
        Ok(value.body())
    }
}

fn has_attributes(value: &Value) -> bool {
    matches!(value, Value::Instance(_) | Value::Type(_) | Value::Function(_))
}
