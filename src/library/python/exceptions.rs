//! The classes of exceptions.

use super::{class, set_slot};
use crate::error::joined;
use crate::library::prelude::*;

pub fn register(r: &mut Registry) {
    for &class in Native::ALL.iter().filter(|class| class.is_exception()) {
        r.export(class.name(), class);
    }
    r.export("IOError", Native::OsError);
    r.export("EnvironmentError", Native::OsError);
    r.space("numpy.linalg");
    r.export("LinAlgError", Native::LinAlgError);

    r.members_of(Native::BaseException);
    r.fields("args", Value::tuple::<Value>([]));
    r.fields("__cause__ __context__ __traceback__", Value::None);
    r.fields("__suppress_context__", false.into());
    r.method("__new__(class, *args, **keywords)", |c| {
        let exception = c.interp.allocate(&class(c, "class")?)?;
        exception
            .body()
            .into_iter()
            .for_each(|body| body.write().set_slot(symbol!("args"), Value::tuple(c.rest("args"))));
        Ok(exception)
    });
    r.method("__init__(self, *args)", keep_arguments);
    r.method("__str__(self)", |c| described(c, |only| c.interp.text(only)));
    r.method("__repr__(self)", |c| {
        let (name, args) = (c.interp.type_of(c.get("self"))?.name(), arguments(c));
        c.interp.written(&args, || {
            Ok(format!("{name}({})", joined(args.iter().map(|arg| c.interp.repr(arg)).collect::<Result<Vec<_>>>()?)))
        })
    });
    r.method("with_traceback(self, traceback)", |c| Ok(c.get("self").clone()));
    r.method("add_note(self, note)", |c| {
        let notes = c.get("self").variable(symbol!("__notes__")).unwrap_or_else(|| Value::list::<Value>([]));
        c.interp.extend(&notes, &Value::tuple([c.str("note")?]))?;
        c.interp.set_attribute(c.get("self"), symbol!("__notes__"), notes)
    });
    particular(r);
}

fn arguments(c: &Call) -> Vec<Value> {
    c.get("self").slot(symbol!("args")).listed().unwrap_or_default()
}

fn keep_arguments(c: &Call) -> Result<()> {
    set_slot(c, symbol!("args"), Value::tuple(c.rest("args")))
}

fn described(c: &Call, of_one: impl Fn(&Value) -> Result<String>) -> Result<Value> {
    // A message may well be about dims.
    c.interp.written([], || match &arguments(c)[..] {
        [] => Ok(String::new()),
        [only] => of_one(only),
        several => c.interp.repr(&Value::tuple(several.to_vec())),
    })
}

/// Gives a class fields, of which the first so many come from its arguments and the others from keywords.
fn with_fields(r: &mut Registry, class: Native, names: &'static str, least: usize, positional: usize) {
    r.members_of(class);
    r.fields(names, Value::None);
    r.method("__init__(self, *args, **keywords)", move |c| {
        let (args, names) = (c.rest("args"), Vec::from_iter(names.split(' ')));
        let given = names[..positional].iter().copied().zip(&args).filter(|_| args.len() >= least);
        for (name, value) in given.chain(c.keywords()) {
            if !names.contains(&name) {
                fail!(Code::NameKeyword, "`{}` has no keyword `{name}`", class.name());
            }
            set_slot(c, Symbol::new(name), value.clone())?;
        }
        keep_arguments(c)
    });
}

fn particular(r: &mut Registry) {
    with_fields(r, Native::StopIteration, "value", 1, 1);
    with_fields(r, Native::SystemExit, "code", 1, 1);
    with_fields(r, Native::ImportError, "msg name path", 1, 1);
    with_fields(r, Native::AttributeError, "name obj", 0, 0);
    with_fields(r, Native::NameError, "name", 0, 0);
    with_fields(r, Native::OsError, "errno strerror filename", 2, 3);
    r.method("__str__(self)", |c| {
        let [number, text, file] =
            [symbol!("errno"), symbol!("strerror"), symbol!("filename")].map(|name| c.get("self").slot(name));
        if !text.is_bound() {
            return described(c, |only| c.interp.text(only));
        }
        let file = if file.is_bound() { format!(": {}", c.interp.repr(&file)?) } else { String::new() };
        Ok(format!("[Errno {}] {}{file}", c.interp.text(&number)?, c.interp.text(&text)?).into())
    });
    r.members_of(Native::KeyError);
    r.method("__str__(self)", |c| described(c, |only| c.interp.repr(only)));
}
