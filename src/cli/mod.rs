//! The command line and the REPL.

mod batch;
mod check;
mod coverage;
mod crash;
mod gpu;
mod import;
mod info;
mod lsp;
mod memory;
mod options;
mod output;
mod project;
mod repl;
mod script;
mod tracer;
mod transcript;
mod verdict;
mod watch;
mod workers;

use crate::error::Result;
use crate::eval::{Event, Interp, Launch, Mode, Registry, Sink};
use crate::explain::Explainer;
use crate::import::Disk;
use crate::tensor::Device;
use batch::Batch;
use options::{Command, Options};
use output::Output;
use project::Project;
use script::Script;
use std::io::IsTerminal;
use std::{path::Path, process::ExitCode, rc::Rc};

const WRONG_USAGE: u8 = 2;
const INTERRUPTED: u8 = 130;

/// What all the programs of one command share.
#[derive(Clone)]
struct Session {
    options: Rc<Options>,
    registry: Rc<Registry>,
    files: Rc<Disk>,
    project: Project,
    output: Rc<Output>,
}

/// Runs tsr with the arguments of this process.
pub fn main() -> ExitCode {
    let options = Rc::new(Options::read());
    options.max_memory.into_iter().for_each(crate::limits::set_memory_cap);
    crate::spare::take_over_large_blocks();
    options.threads.into_iter().for_each(|count| crate::kernels::limit_threads(count.get()));
    let registry = Rc::new(crate::library::registry());
    let is_server = matches!(options.command, Some(Command::Lsp { .. }));
    if options.worker || is_server {
        let has_ended_well = match (options.worker, is_server) {
            (true, true) => workers::serve(|job: &lsp::Job| job.answer(&options, &registry)).is_some(),
            (true, false) => workers::serve(|job| batch::answer(job, &options, &registry)).is_some(),
            (false, _) => lsp::serve(),
        };
        return if has_ended_well { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    let output = Rc::new(Output::new(&options));
    let folder = options.files().first().map(|path| if path.is_dir() { path.clone() } else { path.with_file_name("") });
    let outcome = Project::around(&folder.unwrap_or_default(), options.python.as_deref()).and_then(|project| {
        Session { options, registry, files: Rc::default(), project, output: output.clone() }.start()
    });
    let status = match outcome {
        Ok(outcome) => outcome.map_or(INTERRUPTED, |()| output.status()),
        Err(message) => {
            output.note(&format!("tsr: {message}"));
            WRONG_USAGE
        }
    };
    output.flush();
    status.into()
}

impl Session {
    fn launch(&self, mode: Mode) -> Launch {
        let Options { sizes, arguments, code, device, .. } = &*self.options;
        // A run heeds no comments, as Python would not.
        Launch {
            sizes: sizes.clone(),
            arguments: arguments.clone().or((mode == Mode::Run).then(Vec::new)),
            follows_checks: mode == Mode::Check && code.is_none(),
            device: device.map(|device| match device {
                options::Device::Cpu => Device::Cpu,
                options::Device::Cuda => Device::Cuda(0),
                options::Device::Mps => Device::Mps,
            }),
            import_folders: self.project.import_folders(),
            environment: self.project.environment.clone(),
            allowed: self.project.allowed.clone(),
            covers: self.options.coverage() != (false, None),
            unsaved: self.files.unsaved.clone(),
            ..Launch::default()
        }
    }

    fn cores(&self) -> usize {
        self.options.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }

    fn interp(&self, mode: Mode, sink: Rc<dyn Sink>) -> Interp {
        self.interp_with(mode, &self.launch(mode), sink)
    }

    fn interp_with(&self, mode: Mode, launch: &Launch, sink: Rc<dyn Sink>) -> Interp {
        Interp::new(mode, self.registry.clone(), self.files.clone(), launch, Rc::new(Explainer::new(sink, launch)))
    }

    /// The outer error says why the command cannot begin.
    fn start(&self) -> std::result::Result<Result<()>, String> {
        let (paths, is_check) = (self.options.files(), matches!(self.options.command, Some(Command::Check { .. })));
        let files = paths.iter().filter(|path| !(is_check && path.is_dir()));
        let scripts = files.map(|path| Script::read(&self.files, path)).collect::<std::result::Result<Vec<_>, _>>()?;
        // A session at the prompt has variables to lose. Without a handler, Ctrl-C still ends the process.
        let is_at_prompt = self.opens_repl() && std::io::stdin().is_terminal();
        let _ = crate::limits::catch_ctrl_c((!is_at_prompt).then_some(INTERRUPTED.into()));
        // A worker could not read this process's input.
        let is_batch =
            is_check && (paths.len() > 1 || scripts.len() < paths.len()) && paths.iter().all(|path| path != "-");
        Ok(match self.options.command {
            Some(Command::Completions { shell }) => self.output.emit(Event::Print(&Options::completions(shell))),
            Some(Command::Check { watch: true, .. }) => watch::run(self),
            Some(Command::Check { .. }) if is_batch => {
                self.check_batch(&Batch::of(paths, self.options.python.as_deref())?).map(drop)
            }
            Some(Command::Check { .. } | Command::Trace { .. }) if scripts.is_empty() => self.check_alone(None),
            Some(Command::Check { .. } | Command::Trace { .. }) => {
                scripts.iter().try_for_each(|script| self.check_alone(Some(script)))
            }
            Some(Command::Memory { budget, train, .. }) => self.memory(scripts.first(), budget, train),
            Some(Command::ExplainCrash) => self.explain_crash().map(Ok)?,
            // `main` has served as that.
            Some(Command::Lsp { .. }) => Ok(()),
            Some(Command::Run { .. }) | None => self.execute(&scripts),
            Some(Command::Info { ref files }) => info::run(&self.output, files, self.options.json),
            Some(Command::Import { ref model, ref output }) => import::run(self, model, output.as_deref()),
        })
    }

    fn opens_repl(&self) -> bool {
        let has_program = !self.options.files().is_empty() || self.options.code.is_some();
        matches!(self.options.command, Some(Command::Run { .. }) | None) && (self.options.interactive || !has_program)
    }

    fn check_alone(&self, script: Option<&Script>) -> Result<()> {
        let mut verdict = self.check(script)?;
        let functions = std::mem::take(&mut verdict.functions);
        self.report_coverage(&[verdict.name.as_str().into()], functions, &verdict);
        self.output.conclude(&verdict.text());
        Ok(())
    }

    fn execute(&self, scripts: &[Script]) -> Result<()> {
        let is_unused = self.options.code.is_none() && !self.options.interactive;
        if let Some(model) = scripts.first().filter(|script| is_unused && script.is_model()) {
            self.output.note("note: without inputs a model is only checked; `-e 'model(…)'` runs it");
            return self.check_alone(Some(model));
        }
        let interp = Rc::new(self.interp(Mode::Run, self.output.clone()));
        interp.watch_for_nan(self.options.stop_at_nan.then(Rc::default));
        let result = self.run_program(&interp, scripts.first());
        if self.opens_repl() {
            return repl::run(self, interp.clone()).and_then(|()| interp.finish());
        }
        interp.allow_clean_up(result.as_ref().err());
        let result = result.and(interp.finish());
        self.unused_sizes(&interp).iter().for_each(|note| self.output.note(note));
        // The process is about to end, and freeing its values one by one would only delay that.
        std::mem::forget(interp);
        result
    }

    /// Runs the script, and then the code of `-e` in its scope.
    fn run_program(&self, interp: &Rc<Interp>, script: Option<&Script>) -> Result<()> {
        self.run_script(interp, script).and_then(|()| self.run_code(interp))
    }

    fn run_script(&self, interp: &Rc<Interp>, script: Option<&Script>) -> Result<()> {
        let Some(script) = script else { return Ok(()) };
        if self.options.code.is_some() {
            interp.name_main(&Path::new(&script.name).file_stem().unwrap_or_default().to_string_lossy());
        }
        script.run(interp, 1, self.options.code.is_none())
    }

    fn run_code(&self, interp: &Rc<Interp>) -> Result<()> {
        let Some(code) = &self.options.code else { return Ok(()) };
        if self.output.has_exited.get() || (interp.mode == Mode::Run && self.output.errors.get() > 0) {
            return Ok(());
        }
        Script::new("<code>", code.as_encoded_bytes()).run(interp, 1, true)
    }

    fn unused_sizes(&self, interp: &Interp) -> Vec<String> {
        let is_unused = |name: &&String| !interp.sizes_used.borrow().contains(&crate::syntax::Symbol::new(name));
        let names = self.options.sizes.iter().map(|(name, _)| name).filter(|_| self.output.errors.get() == 0);
        let note = |name| format!("note: `--dim {name}` changed nothing, because the program declares no dim `{name}`");
        names.filter(is_unused).map(note).collect()
    }
}
