//! Following a program again with a GPU, if it asks whether there is one.

use super::options::Command;
use super::output::{Output, Piece};
use super::{Script, Session};
use crate::code::Code;
use crate::error::{Error, Result};
use crate::eval::{Event, Launch, Mode, Sink};
use crate::tensor::Device;
use std::rc::Rc;
use std::thread;

/// That of the main thread.
const STACK: usize = 8 << 20;

/// Passes on only the findings and the requirements, and makes errors warnings.
pub struct WithGpu(pub Rc<dyn Sink>);

impl Sink for WithGpu {
    fn emit(&self, event: Event) -> Result<()> {
        match event {
            Event::Error(finding) | Event::Warning(finding) if finding.code != Code::CheckSkipped => {
                self.0.emit(Event::Warning(&finding.clone().with_remark("when there is a GPU")))
            }
            Event::Error(_) | Event::Warning(_) | Event::Requires(_) => self.0.emit(event),
            Event::Exit(_) => self.0.emit(Event::Exit("")),
            _ => Ok(()),
        }
    }
}

impl Session {
    /// `check` says whether the program has asked. What only the pass with a GPU finds is then shown.
    pub(super) fn also_with_gpu<T>(
        &self,
        script: Option<&Script>,
        check: impl FnOnce() -> Result<(T, bool)>,
    ) -> Result<T> {
        if self.options.device.is_some() || matches!(self.options.command, Some(Command::Trace { .. })) {
            return Ok(check()?.0);
        }
        let (options, project, screens) = (&*self.options, &self.project, self.output.screens);
        let on_its_own = || {
            let (options, registry) = (Rc::new(options.clone()), Rc::new(crate::library::registry()));
            let output = Rc::new(Output::keeping(&options, screens, false));
            let session = Self { options, registry, files: Rc::default(), project: project.clone(), output };
            session.findings_with_gpu(script).ok()
        };
        // Where a core is free and the script is likely to ask, both passes run at once.
        let is_likely = script.is_some_and(|script| String::from_utf8_lossy(&script.bytes).contains(".is_available()"));
        let starts_early = is_likely && !options.worker && self.cores() > 1;
        thread::scope(|scope| {
            let early = starts_early
                .then(|| thread::Builder::new().stack_size(STACK).spawn_scoped(scope, on_its_own).ok())
                .flatten();
            let (result, has_asked) = check()?;
            let findings = match early {
                _ if !has_asked => Vec::new(),
                Some(thread) => thread.join().ok().flatten().ok_or_else(Error::interrupted)?,
                None => self.findings_with_gpu(script)?,
            };
            findings.into_iter().for_each(|finding| self.output.replay_if_new(finding));
            Ok(result)
        })
    }

    fn findings_with_gpu(&self, script: Option<&Script>) -> Result<Vec<Piece>> {
        let output = Rc::new(Output::keeping(&self.options, self.output.screens, false));
        let launch = Launch { device: Some(Device::Cuda(0)), covers: false, ..self.launch(Mode::Check) };
        let session = Self { output: output.clone(), ..self.clone() };
        let interp = Rc::new(session.interp_with(Mode::Check, &launch, Rc::new(WithGpu(output.clone()))));
        session.run_program(&interp, script)?;
        Ok(output.take_pieces())
    }
}
