use crate::error::nearest;
use clap::{ColorChoice, CommandFactory, Parser, Subcommand, ValueEnum, error::ErrorKind};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "Examples:
  tsr                                 open the REPL
  tsr model.py                        run a script
  tsr -e 'ones((2, 3)).T'             run one line
  tsr check                           follow the shapes of this folder, without data
  tsr check model.py                  the same, for one script
  tsr check model.py --dim batch=8    the same, at one size
  tsr check train.py -- --width 64    the same, with arguments for the script
  tsr check --watch model.py          the same, again whenever it is saved
  tsr trace model.py                  list every step with its type and cost
  tsr memory train.py --budget 24GiB  the peak on a GPU, and the batch that fits
  tsr -i model.py                     run it, then explore in the REPL";

/// A small tensor language for finding out why shapes don't fit.
#[derive(Clone, Parser)]
#[command(version, after_help = EXAMPLES)]
pub struct Options {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// A script to run, or - for standard input. Without one, the REPL opens
    file: Option<PathBuf>,
    /// Run CODE, after loading FILE as an import would
    #[arg(short = 'e', value_name = "CODE", global = true, allow_hyphen_values = true)]
    pub code: Option<OsString>,
    /// Open the REPL afterwards, with the script's variables
    #[arg(short, global = true)]
    pub interactive: bool,
    /// Write one JSON object a line
    #[arg(long, global = true)]
    pub json: bool,
    /// How to write errors and warnings
    #[arg(long, global = true, default_value = "full", conflicts_with = "json")]
    pub format: Format,
    /// What follows a `--` after the script
    #[arg(skip)]
    pub arguments: Option<Vec<String>>,
    /// Give a dim a size
    #[arg(long = "dim", value_name = "NAME=SIZE", global = true, value_parser = named_size)]
    pub sizes: Vec<(String, i64)>,
    /// Follow the program as on a machine with this device
    #[arg(long, global = true)]
    pub device: Option<Device>,
    /// The Python environment whose packages are followed: its folder, its interpreter, or `none`
    #[arg(long, value_name = "PATH", global = true)]
    pub python: Option<PathBuf>,
    /// Make the exit status 1 if there is a warning
    #[arg(long, global = true)]
    pub deny_warnings: bool,
    /// Stop a run at the first operation that makes a NaN
    #[arg(long, global = true)]
    pub stop_at_nan: bool,
    /// Cap memory, in bytes or as in 2GB [default: 80% of what the process may use]
    #[arg(long, value_name = "SIZE", global = true, value_parser = byte_count)]
    pub max_memory: Option<usize>,
    /// Compute on at most N threads
    #[arg(long, value_name = "N", global = true)]
    pub threads: Option<std::num::NonZeroUsize>,
    #[arg(long, value_name = "WHEN", global = true, default_value = "auto")]
    /// When to use colours
    pub color: ColorChoice,
    /// Read jobs and write answers, for the tsr that started this one
    #[arg(long, hide = true)]
    pub worker: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// With the source, origins and fixes
    Full,
    /// One line each, as path:line:column: code: message
    Short,
    /// As annotations of a GitHub workflow, on standard output
    Github,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Device {
    Cpu,
    Cuda,
    Mps,
}

#[derive(Clone, Subcommand)]
pub enum Command {
    /// Run a script, and stop at its first error
    Run {
        #[arg(required_unless_present = "code")]
        file: Option<PathBuf>,
    },
    /// Follow shapes without data, and report every independent error
    Check {
        /// Scripts, or folders of them [default: the current folder]
        #[arg(value_name = "PATH")]
        files: Vec<PathBuf>,
        /// Check again whenever a script, or one that it imports, changes
        #[arg(long)]
        watch: bool,
        /// List each function that uses tensors, with the types that it took and gave
        #[arg(long)]
        coverage: bool,
        /// Make the exit status 1 if a smaller share of those was followed on known shapes
        #[arg(long, value_name = "PERCENT", value_parser = percentage)]
        min_coverage: Option<f64>,
    },
    /// Check, and list every step with its type, floating-point operations and bytes
    Trace {
        #[arg(required_unless_present = "code")]
        file: Option<PathBuf>,
        /// Print the source instead, with each assignment's type as a comment
        #[arg(long)]
        annotate: bool,
    },
    /// Follow a program without data, and give the peak of its memory on a GPU
    Memory {
        #[arg(required_unless_present = "code")]
        file: Option<PathBuf>,
        /// Give the largest batch that fits in SIZE, such as 24GiB; the exit status is 1 if none does
        #[arg(long, value_name = "SIZE", value_parser = byte_count)]
        budget: Option<usize>,
        /// Make the code of -e a training step, with AdamW on the modules that it calls
        #[arg(long)]
        train: bool,
    },
    /// List the tensors and metadata in data files, from their headers
    Info {
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
    /// Write an ONNX model as a tsr script
    Import {
        model: PathBuf,
        /// Write to FILE, not to standard output
        #[arg(short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Be a language server for an editor, on standard input and output
    Lsp {
        /// Some clients pass this
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Explain the exception that the package tsr_shapes describes on standard input
    #[command(hide = true)]
    ExplainCrash,
    /// Write the script that makes a shell complete tsr's arguments
    #[command(after_help = "Example:\n  source <(tsr completions bash)")]
    Completions { shell: clap_complete::Shell },
}

impl Options {
    /// The arguments of this process. To clap, a misspelt command is the name of a script.
    pub fn read() -> Self {
        let (mut command, first) = (Self::command(), std::env::args_os().nth(1).unwrap_or_default());
        let word = first.to_str().filter(|word| word.chars().all(char::is_alphabetic) && !Path::new(word).is_file());
        let names = || command.get_subcommands().map(clap::Command::get_name);
        match word.filter(|word| names().all(|name| name != *word)).and_then(|word| nearest(word, names())) {
            Some(name) => {
                let message = format!("there is no command or file `{}`; did you mean `{name}`?", first.display());
                command.error(ErrorKind::InvalidSubcommand, message).exit()
            }
            None => Self::with_script_arguments().unwrap_or_else(Self::parse).all_used().with_default_folder(),
        }
    }

    /// `None` unless there is a `--` after a script. One before any script only marks what follows as paths.
    fn with_script_arguments() -> Option<Self> {
        let all: Vec<_> = std::env::args_os().collect();
        let dashes = all.iter().position(|word| word == "--")?;
        let options = Self::try_parse_from(&all[..dashes]).ok().filter(|options| !options.files().is_empty())?;
        let arguments = all[dashes + 1..].iter().map(|word| word.to_string_lossy().into()).collect();
        Some(Self { arguments: Some(arguments), ..options })
    }

    fn with_default_folder(mut self) -> Self {
        if let (Some(Command::Check { files, .. }), None) = (&mut self.command, &self.code)
            && files.is_empty()
        {
            files.push(".".into());
        }
        self
    }

    /// Whether to list the functions, and the least share of them that must be known.
    pub fn coverage(&self) -> (bool, Option<f64>) {
        match self.command {
            Some(Command::Check { coverage, min_coverage, .. }) => (coverage, min_coverage),
            _ => (false, None),
        }
    }

    /// Ends the process if the command would ignore an option.
    fn all_used(self) -> Self {
        let unused = match self.command {
            None | Some(Command::Run { .. }) => return self,
            _ if self.interactive => "`-i` opens the REPL only after a run",
            _ if self.stop_at_nan => "`--stop-at-nan` needs values, so it goes only with a run",
            Some(Command::Memory { train: true, .. }) if self.code.is_none() => {
                "`--train` needs the forward pass, as in `-e 'Net()(f32[batch, 3, 224, 224])'`"
            }
            Some(Command::Check { watch: true, ref files, .. }) if files.is_empty() && self.code.is_some() => {
                "`--watch` needs a file to watch"
            }
            Some(Command::Check { ref files, .. })
                if files.iter().any(|path| path == "-") && files.iter().any(|path| path.is_dir()) =>
            {
                "`-` cannot be checked together with a folder"
            }
            Some(Command::Check { .. } | Command::Trace { .. } | Command::Memory { .. }) => return self,
            _ if self.code.is_some() => "`-e` goes only with `run`, `check`, `trace` and `memory`",
            _ => return self,
        };
        Self::command().error(ErrorKind::ArgumentConflict, unused).exit()
    }

    pub fn completions(shell: clap_complete::Shell) -> String {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Self::command(), "tsr", &mut script);
        String::from_utf8_lossy(&script).into()
    }

    pub fn files(&self) -> &[PathBuf] {
        match &self.command {
            None => self.file.as_slice(),
            Some(Command::Run { file } | Command::Trace { file, .. } | Command::Memory { file, .. }) => file.as_slice(),
            Some(Command::Check { files, .. }) => files,
            Some(
                Command::Info { .. }
                | Command::Import { .. }
                | Command::Completions { .. }
                | Command::Lsp { .. }
                | Command::ExplainCrash,
            ) => &[],
        }
    }
}

fn named_size(text: &str) -> Result<(String, i64), &'static str> {
    let (name, size) =
        text.split_once('=').filter(|(name, _)| !name.trim().is_empty()).ok_or("write it as in batch=8")?;
    let size = size.trim().replace('_', "").parse().ok().filter(|size| *size >= 0);
    Ok((name.trim().into(), size.ok_or("a size is a whole number from 0 up")?))
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let share = text.trim().trim_end_matches('%').parse().ok();
    share.filter(|share| (0.0..=100.0).contains(share)).ok_or("write a number from 0 to 100")
}

fn byte_count(text: &str) -> Result<usize, &'static str> {
    parse_size::parse_size(text)
        .ok()
        .and_then(|bytes| bytes.try_into().ok())
        .ok_or("write a number of bytes, or one such as 500MB or 2GiB")
}
