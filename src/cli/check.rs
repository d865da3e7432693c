//! `tsr check` and `tsr trace` on one script, in this process.

use super::options::Command;
use super::tracer::Tracer;
use super::verdict::Verdict;
use super::{Script, Session};
use crate::error::Result;
use crate::eval::{Mode, Sink, signature};
use crate::render::{escaped, type_text};
use std::rc::Rc;

impl Session {
    pub(super) fn check(&self, script: Option<&Script>) -> Result<Verdict> {
        let before = self.output.counts();
        let (mut verdict, with_gpu) =
            self.also_with_gpu(script, || self.check_once(script), |own| own.findings_with_gpu(script))?;
        with_gpu.into_iter().for_each(|finding| self.output.replay_if_new(finding));
        (verdict.errors, verdict.warnings) = (self.output.counts().0 - before.0, self.output.counts().1 - before.1);
        Ok(verdict)
    }

    /// Also says whether the program has asked if there is a GPU.
    fn check_once(&self, script: Option<&Script>) -> Result<(Verdict, bool)> {
        self.output.has_exited.set(false);
        let tracer = match self.options.command {
            Some(Command::Trace { annotate, .. }) => Some(Rc::new(Tracer::new(self.output.clone(), annotate))),
            _ => None,
        };
        let sink = tracer.clone().map_or(self.output.clone() as Rc<dyn Sink>, |tracer| tracer);
        let mut interp = self.interp(Mode::Check, sink);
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
        let has_asked_for_gpu = interp.machine.has_asked_for_gpu.get();
        // Any other process is about to end, and freeing its values one by one would only delay that.
        if !self.options.worker {
            std::mem::forget(interp);
        }
        Ok((verdict, has_asked_for_gpu))
    }
}
