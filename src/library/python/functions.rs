//! The members of functions, methods and generators.

use super::set_slot;
use crate::eval::{Annotations, Builtin, Generator, GeneratorStep, SPECIAL};
use crate::library::prelude::*;
use crate::object::{Arg, Bound, ClassCell, MethodDescriptor, is_exception};
use crate::syntax::ast::{FunctionDef, ParameterKind, docstring};
use crate::value::{Function, Opaque};

/// A function's `__code__`.
struct Code(&'static FunctionDef);

impl Opaque for Code {
    fn native(&self) -> Native {
        Native::Code
    }

    fn address(&self) -> Option<usize> {
        Some(std::ptr::from_ref(self.0).addr())
    }
}

pub fn register(r: &mut Registry) {
    r.space(SPECIAL);
    r.method("__call__(self, *args, **keywords)", |c| c.interp.call(c.get("self"), &c.args[1..]));
    for class in [Native::Function, Native::MethodDescriptor] {
        r.borrow(class, SPECIAL, "__call__ __get__");
    }
    functions(r);
    code(r);
    methods(r);
    generators(r);
}

fn function<'a>(c: &Call<'a>) -> Result<&'a Function> {
    if let Value::Function(function) = c.get("self") { Ok(function) } else { Err(c.get("self").refuse("a function")) }
}

fn functions(r: &mut Registry) {
    r.members_of(Native::Function);
    // Each can be assigned to, and until then comes from the definition.
    let mut metadata = |name: &'static str, original: fn(&Call, &Function) -> Result<Value>| {
        r.method(name, move |c| match c.get("self").slot(Symbol::new(name)) {
            Value::Unbound => original(c, function(c)?),
            assigned => Ok(assigned),
        });
        r.setter(name, move |c| set_slot(c, Symbol::new(name), c.get("value").clone()));
    };
    metadata("__name__", |_, function| Ok(function.def.name.into()));
    metadata("__qualname__", |_, function| Ok(function.def.qualified_name.into()));
    metadata("__doc__", |_, function| Ok(docstring(&function.def.whole()?.body).into()));
    metadata("__module__", |_, function| {
        Ok(Some(function.globals.get(symbol!("__name__"))).filter(Value::is_bound).into())
    });
    metadata("__annotations__", |c, function| {
        let annotations = Annotations::of(function).evaluated(c.interp)?;
        set_slot(c, symbol!("__annotations__"), annotations.clone()).map(|()| annotations)
    });
    metadata("__defaults__", |_, function| {
        let defaults = Vec::from_iter(
            function.defaults[..function.def.positional_count()].iter().filter(|each| each.is_bound()).cloned(),
        );
        Ok(if defaults.is_empty() { Value::None } else { Value::tuple(defaults) })
    });
    metadata("__kwdefaults__", |_, function| {
        let named = function.def.parameters.iter().zip(&function.defaults).skip(function.def.positional_count());
        let named = Vec::from_iter(
            named
                .filter(|each| each.1.is_bound())
                .map(|(parameter, default)| (parameter.variable.symbol.into(), default.clone())),
        );
        Ok(if named.is_empty() { Value::None } else { Value::dict(named) })
    });
    r.method("__globals__", |c| Ok(Value::Dict(function(c)?.globals.variables.clone())));
    r.method("__code__", |c| Ok(Value::opaque(Code(function(c)?.def.whole()?))));
    r.setter("__code__", |_| Err(crate::eval::unsupported("assigning to `__code__`")));
    r.method("__closure__", |c| {
        let cell = |capture: &Value| {
            if let Value::Cell(cell) = capture { Value::opaque(ClassCell(cell.clone())) } else { Value::None }
        };
        let captures = &function(c)?.captures;
        Ok(if captures.is_empty() { Value::None } else { Value::tuple(captures.iter().map(cell)) })
    });
    r.members_of(Native::Cell);
    r.method("cell_contents", |c| {
        Ok(c.get("self").downcast().map(|ClassCell(cell)| cell.read().clone()).unwrap_or_default())
    });
}

fn code(r: &mut Registry) {
    use ParameterKind::*;
    fn counted(def: &FunctionDef, kind: ParameterKind) -> usize {
        def.parameters.iter().filter(|parameter| parameter.kind == kind).count()
    }
    r.members_of(Native::Code);
    let mut field = |name, read: fn(&'static FunctionDef) -> Value| {
        r.method(name, move |c| {
            c.get("self").downcast().map(|Code(def)| read(def)).ok_or_else(|| c.get("self").refuse("code"))
        });
    };
    field("co_name", |def| def.name.into());
    field("co_qualname", |def| def.qualified_name.into());
    field("co_filename", |def| def.span.source.name.as_str().into());
    field("co_firstlineno", |def| def.span.line().into());
    field("co_argcount", |def| def.positional_count().into());
    field("co_posonlyargcount", |def| counted(def, PositionalOnly).into());
    field("co_kwonlyargcount", |def| counted(def, KeywordOnly).into());
    field("co_flags", |def| {
        (3 + 4 * counted(def, Rest) + 8 * counted(def, Keywords) + 32 * usize::from(def.is_generator)).into()
    });
    field("co_varnames", |def| {
        let mut parameters = Vec::from_iter(&def.parameters);
        parameters.sort_by_key(|parameter| matches!(parameter.kind, Rest | Keywords));
        let is_own =
            |slot: &usize| def.frame.get().is_some_and(|frame| frame.captures.iter().all(|capture| capture.1 != *slot));
        let names = def.frame.get().map_or(&[][..], |frame| &frame.names);
        let locals = (parameters.len()..names.len()).filter(is_own).map(|slot| names[slot]);
        Value::tuple(parameters.iter().map(|parameter| parameter.variable.symbol).chain(locals))
    });
}

/// The function and the receiver of a bound method. Any other function has no receiver.
fn parts(value: &Value) -> (&Value, Option<&Value>) {
    match (value.downcast::<Bound>(), value.downcast::<MethodDescriptor>()) {
        (Some(bound), _) => (&bound.callee, bound.args.first().map(|arg| &arg.value)),
        (_, Some(MethodDescriptor(callee))) => (callee, None),
        _ => (value, None),
    }
}

fn methods(r: &mut Registry) {
    r.space("internal");
    r.method("method(function, instance)", |c| {
        Ok(Bound::method(c.get("function").clone(), Arg::new(c.get("instance").clone(), None)))
    });
    r.constructs(Native::Method);
    r.method("_method(callable)", |c| Ok(Value::opaque(MethodDescriptor(c.get("callable").clone()))));

    r.members_of(Native::Method);
    r.method("__func__", |c| Ok(parts(c.get("self")).0.clone()));
    r.method("__self__", |c| Ok(parts(c.get("self")).1.cloned()));
    r.method("__doc__", |c| c.interp.optional_attribute(parts(c.get("self")).0, symbol!("__doc__")));
    r.method("__eq__(self, other)", |c| {
        let ((ours, own), (theirs, other)) = (parts(c.get("self")), parts(c.get("other")));
        Ok(ours.is_same(theirs) && own.zip(other).map_or(own.is_none() && other.is_none(), |(a, b)| a.is_same_key(b)))
    });
    r.method("__hash__(self)", |c| Ok(parts(c.get("self")).0.identity().unwrap_or_default()));
    r.method("__repr__(self)", |c| c.interp.forward(|| c.interp.repr(parts(c.get("self")).0)));
    r.borrow(Native::Method, SPECIAL, "__call__");

    r.members_of(Native::BuiltinFunction);
    r.borrow(Native::BuiltinFunction, SPECIAL, "__call__");
    r.borrow(Native::BuiltinFunction, "method", "__self__ __eq__ __hash__");
    let mut field = |name, read: fn(&Builtin) -> Value| {
        r.method(name, move |c| {
            parts(c.get("self")).0.downcast().map(read).ok_or_else(|| c.get("self").refuse("a function"))
        });
    };
    field("__name__|__qualname__", |builtin| builtin.name.into());
    field("__doc__", |builtin| Some(builtin.doc).filter(|doc| !doc.is_empty()).into());
    field("__module__", |builtin| {
        if builtin.is_operation() {
            "numpy"
        } else if builtin.space == "math" {
            "math"
        } else {
            "builtins"
        }
        .into()
    });
    field("__text_signature__", |builtin| builtin.signature()[builtin.name.len()..].into());
    r.method("__repr__(self)", |c| {
        Ok(format!("<function {}>", parts(c.get("self")).0.downcast().map_or("", |builtin: &Builtin| builtin.name)))
    });
}

fn generator<'a>(c: &Call<'a>) -> Result<&'a Generator> {
    c.get("self").downcast().ok_or_else(|| c.get("self").refuse("a generator"))
}

/// The next item of the receiver. Its end is `StopIteration`, with its result.
pub fn resume(c: &Call, generator: &Value, sent: Result<Value>) -> Result<Value> {
    let inner = generator.downcast::<Generator>().ok_or_else(|| generator.refuse("a generator"))?;
    match inner.resume(c.interp, generator, sent)? {
        GeneratorStep::Item(item) => Ok(item),
        GeneratorStep::End(Value::None) => Err(super::iterators::exhausted()),
        GeneratorStep::End(result) => Err(super::iterators::exhausted().with_argument(result)),
    }
}

fn generators(r: &mut Registry) {
    r.members_of(Native::Generator);
    r.method("__name__", |c| Ok(generator(c)?.def.name));
    r.method("__qualname__", |c| Ok(generator(c)?.def.qualified_name));
    r.method("__repr__(self)", |c| Ok(format!("<generator object {}>", generator(c)?.def.qualified_name)));
    r.method("__iter__(self)", |c| Ok(c.get("self").clone()));
    r.method("__next__(self)", |c| resume(c, c.get("self"), Ok(Value::None)));
    r.method("send(self, value)", |c| resume(c, c.get("self"), Ok(c.get("value").clone())));
    r.method("throw(self, exception, value=None, traceback=None)", |c| {
        let exception = match c.get("value") {
            Value::None => c.get("exception").clone(),
            value if value.native().is_some_and(Native::is_exception) => value.clone(),
            argument => c.interp.invoke(c.get("exception"), [argument.clone()])?,
        };
        let error = c.interp.raised(c.interp.exception_from(exception)?)?;
        resume(c, c.get("self"), Err(error))
    });
    r.method("close|__del__(self)", |c| {
        if !generator(c)?.is_suspended() {
            return Ok(());
        }
        let exit = c.interp.raised(c.interp.exception_from(c.interp.class(Native::GeneratorExit).clone().into())?)?;
        match c.interp.catching(|| generator(c)?.resume(c.interp, c.get("self"), Err(exit))) {
            Ok(GeneratorStep::Item(_)) => {
                Err(error!(Code::ValueGenerator, "this generator gave an item while it was being closed")
                    .raising(Native::RuntimeError))
            }
            Err(error) if !is_exception(&error, Native::GeneratorExit) => Err(error),
            _ => Ok(()),
        }
    });
}
