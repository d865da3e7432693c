//! Calling any value, and calling special methods.

use super::{MethodDescriptor, has_methods};
use crate::error::{Error, Result, fail};
use crate::eval::{Builtin, Interp, unknown_whole};
use crate::native::Native;
use crate::syntax::{Symbol, symbol};
use crate::value::{Arg, Binding, Opaque, Type, Value, release};
use smallvec::SmallVec;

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

impl Opaque for Bound {
    fn native(&self) -> Native {
        if self.callee.downcast::<Builtin>().is_some() { Native::BuiltinFunction } else { Native::Method }
    }
}

impl Bound {
    pub fn method(callee: Value, receiver: Arg) -> Value {
        Value::opaque(Self { callee, args: vec![receiver] })
    }

    /// All arguments of a call: its own positional ones, then `given`, then its own keywords.
    pub fn around(&self, given: impl IntoIterator<Item = Arg>) -> impl Iterator<Item = Arg> {
        let own = |named| self.args.iter().filter(move |arg| arg.name.is_some() == named);
        let current = |arg: &Arg| Arg { value: arg.value.clone().current(), ..*arg };
        own(false).map(current).chain(given).chain(own(true).map(current))
    }
}

/// `args`, after one more.
pub fn preceded(first: Value, args: &[Arg]) -> SmallVec<[Arg; 4]> {
    let mut all = SmallVec::new();
    all.push(Arg::new(first, None));
    args.iter().for_each(|arg| all.push(arg.clone()));
    all
}

impl Interp {
    /// Calls with positional arguments, for library code.
    pub fn invoke(&self, function: &Value, values: impl IntoIterator<Item = Value>) -> Result<Value> {
        let args: SmallVec<[Arg; 3]> = values.into_iter().map(|value| Arg::new(value, None)).collect();
        self.call(function, &args).or_else(unknown_whole)
    }

    pub fn call(&self, function: &Value, args: &[Arg]) -> Result<Value> {
        match function {
            Value::Function(function) => self.call_function(function, args),
            Value::Type(class) if class.meta.is_none() => self.forward(|| self.construct(class, args)),
            _ if let Some(builtin) = function.downcast::<Builtin>() => builtin.call(function, self, args),
            _ if let Some(bound) = function.downcast::<Bound>() => {
                let args: SmallVec<[Arg; 4]> = bound.around(args.iter().cloned()).collect();
                self.forward(|| self.call(&bound.callee, &args))
            }
            _ if let Some(MethodDescriptor(callee)) = function.downcast() => self.forward(|| self.call(callee, args)),
            Value::DType(dtype, _) => self.construct(self.class(Type::of_scalar(*dtype)), args),
            _ if function.is_opaque() => Err(self.use_foreign(function)),
            _ if has_methods(function)
                && let Some(result) = self.call_special(function, symbol!("__call__"), args) =>
            {
                result
            }
            Value::Instance(object) if object.read().class.is_open => {
                self.coverage.borrow_mut().unknown_results.extend(crate::shape::here().map(|site| site.span));
                Err(Error::unknowable())
            }
            _ => fail!(Code::TypeCall, "{} cannot be called", function.described()),
        }
    }

    pub fn is_callable(&self, value: &Value) -> bool {
        matches!(value, Value::DType(..)) || value.is_opaque() || self.has_special(value, symbol!("__call__"))
    }

    /// Calls a method such as `__len__`, which is looked up on the class alone. `None` if it has none.
    pub fn call_special(&self, receiver: &Value, name: Symbol, args: &[Arg]) -> Option<Result<Value>> {
        let class = self.type_of(receiver).ok()?;
        let member = self.member(&class, name);
        match member.binding {
            Binding::Absent => None,
            Binding::Plain if member.value.is_none() => None,
            Binding::Method if let Value::Function(method) = &member.value => {
                Some(self.call_on(method, receiver, args))
            }
            Binding::Method => Some(self.forward(|| self.call(&member.value, &preceded(receiver.clone(), args)))),
            binding => {
                let method =
                    self.bind(member.value, binding, Some(&Arg::new(receiver.clone(), None)), &class).transpose()?;
                Some(method.and_then(|method| self.forward(|| self.call(&method, args))))
            }
        }
    }

    /// As `call_special`, with positional arguments.
    pub fn special(&self, receiver: &Value, name: Symbol, values: &[Value]) -> Option<Result<Value>> {
        let args: SmallVec<[Arg; 2]> = values.iter().map(|value| Arg::new(value.clone(), None)).collect();
        Some(self.call_special(receiver, name, &args)?.or_else(unknown_whole))
    }

    /// As `special`, for the values on which the interpreter does not do the work itself.
    #[inline]
    pub fn custom(&self, receiver: &Value, name: Symbol, values: &[Value]) -> Option<Result<Value>> {
        if has_methods(receiver) { self.special(receiver, name, values) } else { None }
    }

    /// As `custom`, if the method is not one of tsr's own, which would only lead back to the caller.
    pub fn overriding(&self, receiver: &Value, name: Symbol, values: &[Value]) -> Option<Result<Value>> {
        let class = self.type_of(receiver).ok().filter(|_| has_methods(receiver))?;
        if self.member(&class, name).value.downcast::<Builtin>().is_some() {
            None
        } else {
            self.special(receiver, name, values)
        }
    }

    /// Calls a method by the ordinary lookup.
    pub fn call_method(&self, owner: &Value, name: Symbol, values: impl IntoIterator<Item = Value>) -> Result<Value> {
        self.invoke(&self.attribute(&Arg::new(owner.clone(), None), name)?, values)
    }
}
