//! `tsr check` and `tsr trace` on one script, in this process.

use super::options::Command;
use super::tracer::Tracer;
use super::verdict::Verdict;
use super::{Script, Session};
use crate::code::Code;
use crate::error::{Error, Result};
use crate::eval::{Event, Launch, Mode, Sink, signature};
use crate::render::{escaped, type_text};
use crate::tensor::Device;
use rustc_hash::FxHashSet;
use std::{cell::RefCell, rc::Rc};

/// Passes on all that the first pass over a program finds, and of the pass with a GPU only what is new.
struct Passes {
    inner: Rc<dyn Sink>,
    /// The places of the findings so far, and the requirements.
    seen: Rc<RefCell<FxHashSet<String>>>,
    is_second: bool,
}

pub fn place_of(finding: &Error) -> String {
    let place = |span: crate::syntax::Span| {
        let file = std::fs::canonicalize(&span.source.name).unwrap_or(span.source.name.as_str().into());
        format!("{}:{}:{}", file.display(), span.start(), span.end())
    };
    finding.primary().map_or(finding.message.clone(), place)
}

impl Sink for Passes {
    fn emit(&self, event: Event) -> Result<()> {
        let is_new = match &event {
            Event::Error(finding) | Event::Warning(finding) if finding.code == Code::CheckSkipped => {
                self.seen.borrow_mut().insert(finding.message.clone())
            }
            Event::Error(finding) | Event::Warning(finding) => self.seen.borrow_mut().insert(place_of(finding)),
            Event::Requires(requirement) => self.seen.borrow_mut().insert(requirement.text.clone()),
            _ => matches!(event, Event::Started(..) | Event::Abandoned),
        };
        match event {
            _ if !self.is_second => self.inner.emit(event),
            _ if !is_new => Ok(()),
            Event::Error(finding) | Event::Warning(finding) if finding.code != Code::CheckSkipped => {
                self.inner.emit(Event::Warning(&finding.clone().with_remark("when there is a GPU")))
            }
            _ => self.inner.emit(event),
        }
    }
}

impl Session {
    pub(super) fn check(&self, script: Option<&Script>) -> Result<Verdict> {
        self.output.has_exited.set(false);
        let tracer = match self.options.command {
            Some(Command::Trace { annotate, .. }) => Some(Rc::new(Tracer::new(self.output.clone(), annotate))),
            _ => None,
        };
        let inner = tracer.clone().map_or(self.output.clone() as Rc<dyn Sink>, |tracer| tracer);
        let (launch, seen) = (self.launch(Mode::Check), Rc::<RefCell<_>>::default());
        let first = Rc::new(Passes { inner, seen: seen.clone(), is_second: false });
        let mut interp = self.interp_with(Mode::Check, &launch, first);
        interp.traces = tracer.is_some();
        let (interp, before) = (Rc::new(interp), self.output.counts());
        self.run_program(&interp, script)?;
        // A model has no line that could show its result.
        let shows_result = tracer.is_none() && script.is_some_and(Script::is_model);
        interp.check_uncalled_with(|function, result| {
            if let Some(call) =
                signature(&interp, function).filter(|_| shows_result && self.output.counts().0 == before.0)
            {
                self.output.show(&escaped(&format!("{call} -> {}", type_text(result))));
            }
        })?;
        tracer.iter().for_each(|tracer| tracer.finish());
        let name = script.map_or("<code>", |script| &script.name);
        let mut verdict = Verdict::of(name, &interp, self.output.counts().0 > before.0);
        verdict.notes = self.unused_sizes(&interp);
        if interp.machine.has_asked_for_gpu.get() && launch.device.is_none() && tracer.is_none() {
            let second = Rc::new(Passes { inner: self.output.clone(), seen, is_second: true });
            let launch = Launch { device: Some(Device::Cuda(0)), covers: false, ..launch };
            self.output.has_exited.set(false);
            self.run_program(&Rc::new(self.interp_with(Mode::Check, &launch, second)), script)?;
        }
        (verdict.errors, verdict.warnings) = (self.output.counts().0 - before.0, self.output.counts().1 - before.1);
        Ok(verdict)
    }
}
