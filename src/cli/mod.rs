//! The command line and the REPL.

mod import;
mod info;
mod options;
mod output;
mod repl;
mod summary;
mod tracer;
mod transcript;
mod watch;

use crate::error::{Error, Result};
use crate::eval::{Event, Interp, Launch, Mode, Registry, Sink, signature};
use crate::explain::Explainer;
use crate::formats::onnx;
use crate::import::{Disk, Files};
use crate::render::{escaped, type_text};
use crate::syntax::Source;
use options::{Command, Options};
use output::Output;
use std::{path::Path, process::ExitCode, rc::Rc};
use tracer::Tracer;

const WRONG_USAGE: u8 = 2;
const INTERRUPTED: u8 = 130;

/// A script that has been read, but may not be text.
struct Script {
    name: String,
    bytes: Vec<u8>,
}

impl Script {
    fn read(files: &Disk, path: &Path) -> std::result::Result<Self, String> {
        let (name, bytes) = match path.to_string_lossy() {
            name if name == "-" => ("<stdin>".into(), Source::read_from(std::io::stdin())),
            name if onnx::is_model(path) => (name.into(), Ok(Vec::new())),
            name => (name.into(), files.read(path)),
        };
        bytes.map_err(|why| format!("cannot read {name}: {why}")).map(|bytes| Self { name, bytes })
    }

    fn is_model(&self) -> bool {
        self.bytes.is_empty() && onnx::is_model(Path::new(&self.name))
    }

    fn run(&self, interp: &Rc<Interp>, first_line: usize, shows_values: bool) -> Result<()> {
        if self.is_model() {
            return import::run_model(interp, Path::new(&self.name));
        }
        match Source::decode(&self.name, &self.bytes, first_line) {
            Ok(source) => interp.run(source, shows_values),
            Err(fault) => interp.emit(Event::Error(&Error::from(fault))),
        }
    }
}

/// What all the programs of one command share.
struct Session {
    options: Options,
    registry: Rc<Registry>,
    files: Rc<Disk>,
    output: Rc<Output>,
}

/// Runs tsr with the arguments of this process.
pub fn main() -> ExitCode {
    let options = Options::read();
    options.max_memory.into_iter().for_each(crate::limits::set_memory_cap);
    crate::spare::take_over_large_blocks();
    options.threads.into_iter().for_each(|count| crate::kernels::limit_threads(count.get()));
    let session = Session {
        output: Rc::new(Output::new(&options)),
        registry: Rc::new(crate::library::registry()),
        files: Rc::default(),
        options,
    };
    let status = match session
        .options
        .files()
        .iter()
        .map(|path| Script::read(&session.files, path))
        .collect::<std::result::Result<Vec<_>, _>>()
    {
        Ok(scripts) => session.run(&scripts).map_or(INTERRUPTED, |()| session.output.status()),
        Err(message) => {
            session.output.note(&format!("tsr: {message}"));
            WRONG_USAGE
        }
    };
    session.output.flush();
    status.into()
}

impl Session {
    fn interp(&self, mode: Mode, sink: Rc<dyn Sink>) -> Interp {
        let Options { sizes, arguments, code, .. } = &self.options;
        // A run heeds no comments, as Python would not.
        let launch = Launch {
            sizes: sizes.clone(),
            arguments: arguments.clone().or((mode == Mode::Run).then(Vec::new)),
            follows_checks: mode == Mode::Check && code.is_none(),
        };
        Interp::new(mode, self.registry.clone(), self.files.clone(), &launch, Rc::new(Explainer::new(sink, &launch)))
    }

    fn run(&self, scripts: &[Script]) -> Result<()> {
        // Without a handler, Ctrl-C still ends the process.
        let _ = crate::limits::catch_ctrl_c(INTERRUPTED.into());
        match self.options.command {
            Some(Command::Completions { shell }) => self.output.emit(Event::Print(&Options::completions(shell))),
            Some(Command::Check { watch: true, .. }) => watch::run(self),
            Some(Command::Check { .. } | Command::Trace { .. }) if scripts.is_empty() => self.check(None),
            Some(Command::Check { .. } | Command::Trace { .. }) => {
                scripts.iter().try_for_each(|script| self.check(Some(script)))
            }
            Some(Command::Run { .. }) | None => self.execute(scripts),
            Some(Command::Info { ref files }) => info::run(&self.output, files, self.options.json),
            Some(Command::Import { ref model, ref output }) => import::run(self, model, output.as_deref()),
        }
    }

    fn execute(&self, scripts: &[Script]) -> Result<()> {
        let is_unused = self.options.code.is_none() && !self.options.interactive;
        if let Some(model) = scripts.first().filter(|script| is_unused && script.is_model()) {
            self.output.note("note: without inputs a model is only checked; `-e 'model(…)'` runs it");
            return self.check(Some(model));
        }
        let interp = Rc::new(self.interp(Mode::Run, self.output.clone()));
        let result = self.run_program(&interp, scripts.first());
        if self.options.interactive || (scripts.is_empty() && self.options.code.is_none()) {
            return repl::run(self, interp.clone()).and_then(|()| interp.finish());
        }
        interp.allow_clean_up(result.as_ref().err());
        let result = result.and(interp.finish());
        if self.output.has_exited.get() {
            self.output.note("note: the program exits early, so the rest of its top level was not checked");
        }
        self.note_unused_sizes(&interp);
        // The process is about to end, and freeing its values one by one would only delay that.
        std::mem::forget(interp);
        result
    }

    /// Runs the script, and then the code of `-e` in its scope.
    fn run_program(&self, interp: &Rc<Interp>, script: Option<&Script>) -> Result<()> {
        let Some(code) = &self.options.code else { return script.map_or(Ok(()), |script| script.run(interp, 1, true)) };
        if let Some(script) = script {
            interp.name_main(&Path::new(&script.name).file_stem().unwrap_or_default().to_string_lossy());
            script.run(interp, 1, false)?;
        }
        if self.output.has_exited.get() || (interp.mode == Mode::Run && self.output.errors.get() > 0) {
            return Ok(());
        }
        Script { name: "<code>".into(), bytes: code.as_encoded_bytes().into() }.run(interp, 1, true)
    }

    fn check(&self, script: Option<&Script>) -> Result<()> {
        self.output.has_exited.set(false);
        let tracer = match self.options.command {
            Some(Command::Trace { annotate, .. }) => Some(Rc::new(Tracer::new(self.output.clone(), annotate))),
            _ => None,
        };
        let mut interp =
            self.interp(Mode::Check, tracer.clone().map_or(self.output.clone(), |tracer| tracer as Rc<dyn Sink>));
        interp.traces = tracer.is_some();
        let interp = Rc::new(interp);
        let before = (self.output.errors.get(), self.output.warnings.get());
        self.run_program(&interp, script)?;
        // A model has no line that could show its result.
        let shows_result = tracer.is_none() && script.is_some_and(Script::is_model);
        interp.check_uncalled_with(|function, result| {
            if let Some(call) =
                signature(&interp, function).filter(|_| shows_result && self.output.errors.get() == before.0)
            {
                self.output.show(&escaped(&format!("{call} -> {}", type_text(result))));
            }
        })?;
        tracer.iter().for_each(|tracer| tracer.finish());
        let found = (self.output.errors.get() - before.0, self.output.warnings.get() - before.1);
        self.output.note(&summary::summary(
            script.map_or("<code>", |script| &script.name),
            found,
            &interp.coverage.borrow(),
        ));
        self.note_unused_sizes(&interp);
        Ok(())
    }

    fn note_unused_sizes(&self, interp: &Interp) {
        for (name, _) in interp.sizes.iter().filter(|(_, (_, used))| !used.get() && self.output.errors.get() == 0) {
            self.output
                .note(&format!("note: `--dim {name}` changed nothing, because the program declares no dim `{name}`"));
        }
    }
}
