//! Following a program that has crashed in Python. Its variables' real types take the place of what is unknown here.

use super::{Frame, Interp, with};
use crate::error::Result;
use crate::shape::set_here;
use crate::syntax::ast::Node;
use crate::syntax::{Span, Symbol};
use crate::value::Value;
use serde_json::Value as Json;

#[derive(Default)]
pub struct Recollection {
    pub facts: Vec<Fact>,
    /// The statement of the top level that has crashed. Earlier calls of its functions had other values.
    pub outermost: Option<(String, usize)>,
    /// Whether the facts also take the place of what is known, and differs.
    pub overrides: bool,
}

/// What a variable was when the program crashed.
#[derive(Clone, serde::Deserialize)]
pub struct Fact {
    pub name: String,
    /// As `_live.tsr` reads it.
    pub value: Json,
    /// The file and line of the statement that was running in its scope, and of the one that last bound it.
    pub running: (String, usize),
    pub bound: Option<(String, usize)>,
}

fn value_of(json: &Json) -> Value {
    match json {
        Json::Null => Value::None,
        Json::Bool(truth) => (*truth).into(),
        Json::Number(number) => number.as_i128().map_or_else(|| number.as_f64().into(), Value::from),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::list(items.iter().map(value_of)),
        Json::Object(entries) => Value::dict(entries.iter().map(|(key, item)| (key.as_str().into(), value_of(item)))),
    }
}

impl Interp {
    /// Before a statement, or else after one whose expression `origin` has bound variables.
    #[cold]
    pub(super) fn recall(&self, statement: Span, origin: Option<Node>, frame: &mut Frame) -> Result<()> {
        let Recollection { facts, outermost, overrides } = &*self.launch.recollection;
        let Some(outermost) = outermost.as_ref().filter(|_| !statement.source.is_library) else { return Ok(()) };
        let line = statement.line();
        let is_here = |place: &(String, usize)| {
            place.1 == line && std::path::Path::new(&place.0).ends_with(&statement.source.name)
        };
        self.is_at_crash.update(|is_at_it| is_at_it || is_here(outermost));
        if !frame.is_top_level && !self.is_at_crash.get() {
            return Ok(());
        }
        let applies = |fact: &&Fact| {
            if origin.is_some() { fact.bound.as_ref().is_some_and(is_here) } else { is_here(&fact.running) }
        };
        for fact in facts.iter().filter(applies) {
            let (name, mend) = (Symbol::new(&fact.name), self.library_member("_live", "mended")?);
            let own = Some(frame.named(name)).filter(|own| own.is_bound() && !own.is_failed());
            origin.into_iter().for_each(set_here);
            let args = [own.unwrap_or(Value::UNKNOWN), value_of(&fact.value), (*overrides).into()];
            match with(&self.is_tentative, true, || self.unmetered(|| self.invoke(&mend, args))) {
                Ok(value) => frame.set_named(name, value),
                Err(error) if error.is_interrupt() => return Err(error),
                Err(_) => {}
            }
        }
        Ok(())
    }
}
