//! Turns a diagnostic into an explanation: where its sizes came from, and fixes that have been tried.

mod origins;
mod trace;
mod verify;

pub use trace::{Row, Trace};

use crate::error::{Error, Result};
use crate::eval::{Event, Launch, Sink};
use crate::{fixes, lints::Lint};
use std::{cell::RefCell, rc::Rc};
use verify::Program;

/// A sink that adds to each diagnostic before passing it on.
pub struct Explainer {
    inner: Rc<dyn Sink>,
    program: RefCell<Program>,
}

impl Explainer {
    pub fn new(inner: Rc<dyn Sink>, launch: &Launch) -> Self {
        Self { inner, program: RefCell::new(Program::new(launch)) }
    }

    fn explained(&self, diagnostic: &Error, is_warning: bool) -> Error {
        let steps = crate::tensor::known_steps();
        let mut diagnostic = origins::with_origins(diagnostic.clone(), &steps);
        let guesses = Lint::of(diagnostic.code).map_or_else(|| fixes::guesses_for(diagnostic.code), |lint| lint.fixes);
        let proposals = fixes::proposals(&diagnostic, steps, guesses);
        diagnostic.fixes = self.program.borrow_mut().verified(&diagnostic, is_warning, proposals);
        if diagnostic.misspelt.is_some() && !diagnostic.fixes.is_empty() {
            diagnostic.help = None;
        }
        crate::formats::onnx::with_node(fixes::with_cause(diagnostic))
    }
}

impl Sink for Explainer {
    fn emit(&self, event: Event) -> Result<()> {
        match event {
            Event::Error(error) => self.inner.emit(Event::Error(&self.explained(error, false))),
            Event::Warning(warning) => self.inner.emit(Event::Warning(&self.explained(warning, true))),
            Event::Started(source, module) => {
                self.program.borrow_mut().add(source, module);
                self.inner.emit(event)
            }
            Event::Abandoned => {
                self.program.borrow_mut().drop_last();
                self.inner.emit(event)
            }
            _ => self.inner.emit(event),
        }
    }
}
