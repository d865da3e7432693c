//! Python's built-ins, the members of its classes, and its modules.

mod bytes;
mod classes;
mod complex;
mod descriptors;
mod dicts;
mod exceptions;
mod folds;
mod functions;
mod internal;
mod iterators;
mod lists;
mod math;
mod objects;
mod output;
mod scalars;
mod scopes;
mod sets;
mod special;
mod strings;

use super::prelude::*;
use crate::eval::Mode;
use std::time::{Duration, Instant};

pub fn register(r: &mut Registry) {
    for register in [
        output::register,
        objects::register,
        classes::register,
        descriptors::register,
        functions::register,
        exceptions::register,
        scopes::register,
        scalars::register,
        complex::register,
        iterators::register,
        folds::register,
        lists::register,
        dicts::register,
        sets::register,
        strings::register,
        bytes::register,
        special::register,
        internal::register,
        math::register,
    ] {
        r.space("builtins");
        register(r);
    }
    r.space("time");
    r.def("time|perf_counter|monotonic()", "Seconds, for measuring how long something takes.", "", |c| {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        Ok(if c.interp.mode == Mode::Check { Unknown::Float.into() } else { Value::from(now) })
    });
    r.def("sleep(seconds)", "Waits, except in `check`.", "", |c| {
        let started = Instant::now();
        while c.interp.mode == Mode::Run && started.elapsed().as_secs_f64() < c.float("seconds")? {
            crate::limits::check_interrupt()?;
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    });
}

/// The argument `name`, as the name of an attribute.
fn name(c: &Call) -> Result<Symbol> {
    Ok(Symbol::new(&c.str("name")?))
}

fn class(c: &Call, parameter: &str) -> Result<std::rc::Rc<crate::value::Type>> {
    c.read(
        parameter,
        |value| if let Value::Type(class) = value { Ok(class.clone()) } else { Err(value.refuse("a class")) },
    )
}

/// Sets a slot of the receiver.
fn set_slot(c: &Call, name: Symbol, value: Value) -> Result<()> {
    let body = c.interp.body_of(c.get("self"))?.ok_or_else(|| c.get("self").refuse("an object"))?;
    body.write().set_slot(name, value);
    Ok(())
}
