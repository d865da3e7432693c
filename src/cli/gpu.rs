//! Following a program again with a GPU, if it asks whether there is one.

use super::options::Command;
use super::output::{Output, Piece};
use super::{Script, Session};
use crate::code::Code;
use crate::error::{Error, Result};
use crate::eval::{Event, Launch, Mode, Sink};
use crate::import::Disk;
use crate::tensor::Device;
use std::rc::Rc;
use std::thread;

/// That of the main thread.
const STACK: usize = 8 << 20;

/// Passes on only the findings and the requirements, and makes errors warnings.
struct WithGpu(Rc<dyn Sink>);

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
    /// `check` says whether the program has asked. If so, this also gives what `with_gpu` finds.
    pub(super) fn also_with_gpu<T, F: Send>(
        &self,
        script: Option<&Script>,
        check: impl FnOnce() -> Result<(T, bool)>,
        with_gpu: impl Fn(&Self) -> Result<Vec<F>> + Sync,
    ) -> Result<(T, Vec<F>)> {
        if self.options.device.is_some() || matches!(self.options.command, Some(Command::Trace { .. })) {
            return Ok((check()?.0, Vec::new()));
        }
        let (options, project, screens, unsaved) =
            (&*self.options, &self.project, self.output.screens, &self.files.unsaved);
        let on_its_own = || {
            let (options, registry) = (Rc::new(options.clone()), Rc::new(crate::library::registry()));
            let (output, files) =
                (Rc::new(Output::keeping(&options, screens, false)), Rc::new(Disk::with(unsaved.clone())));
            with_gpu(&Self { options, registry, files, project: project.clone(), output }).ok()
        };
        // Where a core is free and the script is likely to ask, both passes run at once.
        let is_likely = script.is_some_and(|script| String::from_utf8_lossy(&script.bytes).contains(".is_available()"));
        let is_one_of_many = options.worker && !matches!(options.command, Some(Command::Lsp { .. }));
        let starts_early = is_likely && !is_one_of_many && self.cores() > 1;
        thread::scope(|scope| {
            let early = starts_early
                .then(|| thread::Builder::new().stack_size(STACK).spawn_scoped(scope, on_its_own).ok())
                .flatten();
            let (result, has_asked) = check()?;
            let findings = match early {
                _ if !has_asked => Vec::new(),
                Some(thread) => thread.join().ok().flatten().ok_or_else(Error::interrupted)?,
                None => with_gpu(self)?,
            };
            Ok((result, findings))
        })
    }

    pub(super) fn follow_with_gpu(&self, script: Option<&Script>, launch: Launch, sink: Rc<dyn Sink>) -> Result<()> {
        let launch = Launch { device: Some(Device::Cuda(0)), covers: false, ..launch };
        self.run_program(&Rc::new(self.interp_with(Mode::Check, &launch, Rc::new(WithGpu(sink)))), script)
    }

    pub(super) fn findings_with_gpu(&self, script: Option<&Script>) -> Result<Vec<Piece>> {
        let output = Rc::new(Output::keeping(&self.options, self.output.screens, false));
        Self { output: output.clone(), ..self.clone() }.follow_with_gpu(
            script,
            self.launch(Mode::Check),
            output.clone(),
        )?;
        Ok(output.take_pieces())
    }
}
