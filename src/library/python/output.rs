//! `print` and `help`.

use crate::eval::{Builtin, Event, Mode, signature};
use crate::library::prelude::*;

pub fn register(r: &mut Registry) {
    r.def(
        "print(*values, sep=' ', end='\\n', file=None, flush=False)",
        "Writes values as Python and NumPy would.",
        "print(eye(2))",
        print,
    );
    r.def("help(value)", "Writes a function's signature, and what tsr knows of it.", "help(concat)", |c| {
        let value = c.get("value");
        let text = Registry::documented(value).map(Builtin::help).or_else(|| signature(c.interp, value));
        c.interp.emit(Event::Print(&(text.unwrap_or_else(|| value.described()) + "\n")))
    });
    r.space("internal");
    r.method("_print(text)", |c| c.interp.emit(Event::Print(&c.interp.shown(c.get("text"))?)));
    r.method("_print_aside(text)", |c| c.interp.emit(Event::Aside(&c.interp.shown(c.get("text"))?)));
}

/// `sys.stdout`, if the program has replaced it.
fn redirection(c: &Call) -> Option<Value> {
    let sys = c.interp.loaded_library_module(symbol!("sys"))?;
    let original = sys.variable(symbol!("__stdout__"))?;
    sys.variable(symbol!("stdout")).filter(|stream| !stream.is_same(&original))
}

fn print(c: &Call) -> Result<()> {
    let file = c.has("file").then(|| c.get("file").clone()).or_else(|| redirection(c));
    if c.interp.mode == Mode::Check && file.as_ref().is_none_or(Value::is_opaque) {
        return Ok(());
    }
    let values = c.rest("values");
    let write = |text: &dyn Fn(&Value) -> Result<String>| {
        let or = |name, default: &str| c.optional(name, text).map(|given| given.unwrap_or(default.into()));
        let texts = values.iter().map(text).collect::<Result<Vec<_>>>()?;
        Ok(super::strings::join(&texts, &or("sep", " ")?)? + &or("end", "\n")?)
    };
    match file {
        Some(Value::None) => Ok(()),
        Some(file) => {
            let text = c.interp.written(&values, || write(&|value| c.interp.text(value)))?;
            c.interp.call_method(&file, symbol!("write"), [text]).map(drop)
        }
        None => c
            .interp
            .emit(Event::Print(&write(&|value| value.require_supported().and_then(|()| c.interp.shown(value)))?)),
    }
}
