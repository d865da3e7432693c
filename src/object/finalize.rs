//! What happens when an object's last reference goes: `__del__`, weak references' callbacks, and closing a generator.
//!
//! Dropping a value cannot run the program's code, so the few objects that need this are kept here, and finished after
//! the statement that leaves no other reference to them.

use crate::code::Family;
use crate::error::Result;
use crate::eval::Interp;
use crate::journal::{Merge, State};
use crate::syntax::symbol;
use crate::value::Value;
use indexmap::IndexMap;
use std::rc::Rc;

/// One statement looks at no more objects than this, so that many of them do not slow the program.
const AT_ONCE: usize = 32;

#[derive(Clone, Default)]
pub struct Watched {
    /// By their identity, each with its callbacks.
    objects: IndexMap<usize, (Value, Vec<Value>)>,
    /// Where the last look at the older ones ended.
    next: usize,
}

impl State for Watched {
    fn merged(&self, other: &Self, _: &Merge) -> Self {
        let mut both = self.clone();
        both.objects.extend(other.objects.clone());
        both
    }
}

fn is_abandoned(value: &Value) -> bool {
    match value {
        Value::Instance(object) => Rc::strong_count(object) == 1,
        Value::Opaque(object) => Rc::strong_count(object) == 1,
        Value::Function(function) => Rc::strong_count(function) == 1,
        _ => false,
    }
}

impl Watched {
    /// Looks at the newest objects, which are the likeliest to go, and at some of the others in turn.
    fn take_abandoned(&mut self) -> Option<(Value, Vec<Value>)> {
        let length = self.objects.len();
        let older = (self.next..).take(if length > AT_ONCE { AT_ONCE } else { 0 }).map(|at| at % length);
        let found = (length.saturating_sub(AT_ONCE)..length).chain(older).find(|at| is_abandoned(&self.objects[*at].0));
        self.next = found.unwrap_or(self.next + AT_ONCE);
        self.objects.swap_remove_index(found?).map(|(_, entry)| entry)
    }
}

impl Interp {
    pub fn watch(&self, object: &Value, callback: Option<Value>) {
        self.has_watched_objects.set(true);
        let objects = &mut self.watched.write().objects;
        objects
            .entry(object.identity().unwrap_or_default())
            .or_insert_with(|| (object.clone(), Vec::new()))
            .1
            .extend(callback);
    }

    #[cold]
    pub fn finish_abandoned(&self) -> Result<()> {
        while !self.watched.read().objects.is_empty() {
            let Some((object, callbacks)) = self.watched.write().take_abandoned() else { break };
            self.finalize(object, &callbacks)?;
        }
        Ok(())
    }

    /// At the end of the program, so that a file which it left open is written.
    pub fn finish_all(&self) -> Result<()> {
        let objects = std::mem::take(&mut self.watched.write().objects);
        objects.into_values().rev().try_for_each(|(object, _)| self.finalize(object, &[]))
    }

    fn finalize(&self, object: Value, callbacks: &[Value]) -> Result<()> {
        self.ignoring_errors(|| self.special(&object, symbol!("__del__"), &[]).transpose())?;
        drop(object);
        callbacks.iter().try_for_each(|callback| self.ignoring_errors(|| self.invoke(callback, [])))
    }

    /// As in Python, there is nobody to catch such an error, so it is only shown.
    fn ignoring_errors<T>(&self, run: impl FnOnce() -> Result<T>) -> Result<()> {
        match self.catching(run) {
            Err(error) if error.is_interrupt() || error.family() == Family::File => Err(error),
            Err(error) if !error.is_unknowable() => self.warn(error.within("ignored while freeing an object")),
            _ => Ok(()),
        }
    }
}
