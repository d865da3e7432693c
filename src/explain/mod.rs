//! Turns a diagnostic into an explanation: where its sizes came from, and fixes that have been tried.

mod call;
mod memory;
mod origins;
mod trace;
mod trial;
mod verify;

pub use call::call_that_works;
pub use memory::{Moment, Usage};
pub use trace::{Row, Trace};

use crate::code::{Code, Family};
use crate::error::{Error, Result};
use crate::eval::{Event, Launch, Sink};
use crate::fixes::{self, Guesser, Proposal};
use crate::lints::Lint;
use std::{cell::RefCell, rc::Rc};
use trial::Finding;
use verify::Program;

pub const GAVE_UP: &str = "tsr gave up its search for a fix, as trying one takes too long";
/// So many of the last warnings are remembered, as causes of what follows.
const WARNINGS_KEPT: usize = 16;

/// A sink that adds to each diagnostic before passing it on.
pub struct Explainer {
    inner: Rc<dyn Sink>,
    program: RefCell<Program>,
    warnings: RefCell<Vec<Error>>,
    /// The errors still to come that the fix of an earlier one mends too. One cause gets one report.
    consequences: RefCell<Vec<Finding>>,
}

impl Explainer {
    pub fn new(inner: Rc<dyn Sink>, launch: &Launch) -> Self {
        Self {
            inner,
            program: RefCell::new(Program::new(launch)),
            warnings: RefCell::default(),
            consequences: RefCell::default(),
        }
    }

    /// The warnings about operations in the history of an error's operands.
    fn causes_of(&self, guesser: &Guesser) -> Vec<Error> {
        let is_in_history = |warning: &&Error| {
            warning.site.is_some_and(|site| {
                guesser.trail.iter().any(|stop| stop.after.is_some() && std::ptr::eq(stop.site, site))
            })
        };
        self.warnings.borrow().iter().filter(is_in_history).cloned().collect()
    }

    fn explained(&self, diagnostic: &Error, is_error: bool) -> Error {
        let steps = crate::tensor::known_steps();
        let mut diagnostic = origins::with_origins(diagnostic.clone(), &steps);
        let (lint, guesser) = (Lint::of(diagnostic.code), Guesser::of(&diagnostic, steps));
        let mut proposals = fixes::own_proposals(&diagnostic);
        let mut causes = Vec::new();
        if let Some(guesser) = &guesser {
            if diagnostic.family() == Family::Shape {
                causes = self.causes_of(guesser);
            }
            proposals.extend(causes.iter().flat_map(|warning| warning.fixes.clone()).map(Proposal::evident));
            proposals.extend(guesser.proposals(lint.map(|lint| lint.fixes)));
        }
        // The other warnings leave the shapes as they are meant to be, so the error may be a second slip.
        causes.retain(|cause| {
            matches!(
                cause.code,
                Code::LintMaskGrows | Code::LintOuterBroadcast | Code::LintLostAxis | Code::LintMixedSamples
            )
        });
        for cause in &causes {
            diagnostic = origins::noted(diagnostic, cause.primary(), format!("the {} above", cause.code));
        }
        let causes = Vec::from_iter(causes.iter().filter_map(Finding::of));
        let verified = self.program.borrow_mut().verified(&diagnostic, &causes, &proposals);
        diagnostic.fixes = verified.fixes;
        if diagnostic.family() == Family::Name && !diagnostic.fixes.is_empty() {
            diagnostic.help = None;
        }
        if verified.has_given_up && diagnostic.family() != Family::Name {
            let help = diagnostic.help.take().map_or(String::new(), |help| help + "; ");
            let way_round =
                if diagnostic.layer.is_some() { "; it is quicker on the model's own file, with `-e`" } else { "" };
            diagnostic.help = Some(help + GAVE_UP + way_round);
        }
        if is_error {
            self.consequences.borrow_mut().extend(verified.consequences);
        }
        if let Some(guesser) = guesser.filter(|_| lint.is_none()) {
            diagnostic = origins::with_suspects(diagnostic, &guesser.trail, &guesser.steps);
        }
        crate::formats::onnx::with_node(origins::with_cause(diagnostic))
    }

    fn is_a_consequence(&self, diagnostic: &Error) -> bool {
        Finding::of(diagnostic).is_some_and(|own| self.consequences.borrow().iter().any(|each| each.is_at(&own)))
    }
}

impl Sink for Explainer {
    fn emit(&self, event: Event) -> Result<()> {
        match event {
            Event::Error(finding) | Event::Warning(finding) if self.is_a_consequence(finding) => Ok(()),
            Event::Error(error) => self.inner.emit(Event::Error(&self.explained(error, true))),
            Event::Warning(warning) => {
                let warning = self.explained(warning, false);
                if warning.family() == Family::Lint {
                    let mut warnings = self.warnings.borrow_mut();
                    if warnings.len() == WARNINGS_KEPT {
                        warnings.remove(0);
                    }
                    warnings.push(warning.clone());
                }
                self.inner.emit(Event::Warning(&warning))
            }
            Event::Started(source, module) => {
                self.consequences.take();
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
