//! Modules as objects, and the built-ins that see the variables of their caller.

use crate::eval::{SCOPED, Scope};
use crate::library::prelude::*;
use crate::object::Arg;
use crate::value::{Globals, Home};
use std::collections::BTreeSet;

pub fn register(r: &mut Registry) {
    r.method("__import__(name, globals=None, locals=None, fromlist=None, level=0)", |c| {
        if c.int("level")? != 0 {
            return Err(crate::eval::unsupported("`__import__` with a level"));
        }
        let name = c.str("name")?;
        let module = c.interp.module(&name, None, &c.interp.main)?;
        if c.flag("fromlist")? {
            Ok(module)
        } else {
            c.interp.module(name.split('.').next().unwrap_or(&name), None, &c.interp.main)
        }
    });

    r.space(SCOPED);
    r.method("globals(*, scope=...)", |c| Ok(Value::Dict(scope(c)?.globals.variables.clone())));
    r.method("locals(*, scope=...)", |c| Ok(scope(c)?.locals.clone()));
    r.method("vars(value=..., *, scope=...)", |c| match c.get("value") {
        Value::Unbound => Ok(scope(c)?.locals.clone()),
        value => c
            .interp
            .find_attribute(&Arg::new(value.clone(), None), symbol!("__dict__"))?
            .ok_or_else(|| value.refuse("an object with a `__dict__`")),
    });
    r.method("dir(value=..., *, scope=...)", |c| {
        let names = match c.get("value") {
            Value::Unbound => scope(c)?.locals.clone(),
            value => {
                c.interp.load_every_name(value)?;
                c.interp.special(value, symbol!("__dir__"), &[]).ok_or_else(Error::unknowable)??
            }
        };
        Ok(Value::list(c.interp.items(&names)?.iter().map(Value::to_str).collect::<Result<BTreeSet<_>>>()?))
    });
    r.method("eval(source, globals=None, locals=None, *, scope=...)", |c| evaluate(c, true));
    r.method("exec(source, globals=None, locals=None, *, scope=...)", |c| evaluate(c, false));

    r.members_of(Native::Module);
    r.method("__init__(self, name, doc=None)", |c| {
        let variables = c.get("self").namespace().ok_or_else(|| c.get("self").refuse("a module"))?;
        variables.write().set_variable(symbol!("__name__"), c.str("name")?.into());
        variables.write().set_variable(symbol!("__doc__"), c.get("doc").clone());
        for name in [symbol!("__package__"), symbol!("__loader__"), symbol!("__spec__")] {
            variables.write().set_variable(name, Value::None);
        }
        Ok(())
    });
    r.method("__repr__(self)", |c| {
        Ok(format!("<module {}>", c.interp.repr(&c.get("self").variable(symbol!("__name__")).into())?))
    });
    r.method("__dir__(self)", |c| match c.get("self").variable(symbol!("__dir__")) {
        Some(own) => c.interp.invoke(&own, []),
        None => Ok(Value::list(
            c.interp.plain_names(c.get("self")).into_iter().chain(c.interp.further_names(c.get("self"))),
        )),
    });

    r.space("_sys");
    r.method("exc_info()", |c| {
        let mut handled = c.interp.handled.borrow().clone();
        c.interp.exception_info(handled.as_mut()).map(Value::tuple)
    });
}

fn scope<'a>(c: &Call<'a>) -> Result<&'a Scope> {
    c.get("scope")
        .downcast()
        .ok_or_else(|| crate::eval::unsupported(&format!("`{}` where it is not called by name", c.builtin.name)))
}

fn evaluate(c: &Call, is_expression: bool) -> Result<Value> {
    let (globals, locals) = match c.get("globals") {
        Value::None => (scope(c)?.globals.clone(), scope(c)?.locals.clone()),
        given => {
            let variables = given.as_dict().ok_or_else(|| given.refuse("a dict"))?;
            let globals = Globals::new(variables.clone(), Home::Program);
            // Python's own `sum` and `max` are meant.
            globals.imported.write().numpy = true;
            (globals, Value::Dict(variables))
        }
    };
    let locals = if c.has("locals") { c.get("locals").clone() } else { locals };
    c.interp.evaluate(&c.str("source")?, is_expression, &Scope { globals, locals })
}
