//! What has run so far, for `_`, `:fix` and `:save`.

use crate::error::Error;
use crate::eval::Event;
use crate::syntax::{Source, Span, Symbol};
use crate::value::Value;
use indexmap::IndexSet;

/// A script or an input.
#[derive(Clone)]
pub struct Entry {
    pub source: &'static Source,
    pub assigned: IndexSet<Symbol>,
    /// The statement that gave the last value shown.
    pub shown: Option<Span>,
}

#[derive(Default)]
pub struct Transcript {
    /// Those that succeeded, and the one that is running.
    pub entries: Vec<Entry>,
    pub last_value: Option<Value>,
    /// The last input that failed, and why.
    pub failure: Option<(&'static Source, Error)>,
    last_error: Option<Error>,
}

impl Transcript {
    pub fn note(&mut self, event: &Event) {
        match (event, self.entries.last_mut()) {
            (Event::Started(source, _), _) => {
                self.entries.push(Entry { source, assigned: IndexSet::new(), shown: None })
            }
            (Event::Assigned(name, ..), Some(entry)) => drop(entry.assigned.insert(*name)),
            (Event::Value(value, _, span), Some(entry)) => {
                (entry.shown, self.last_value) = (Some(*span), Some((*value).clone()))
            }
            (Event::Error(error), _) => self.last_error = Some((*error).clone()),
            (Event::Abandoned, _) => {
                self.failure = self.entries.pop().map(|entry| entry.source).zip(self.last_error.take())
            }
            _ => {}
        }
    }
}
