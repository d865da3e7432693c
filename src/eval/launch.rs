//! What a program is started with, from the command line and from its own `# tsr:` comments.

use super::Interp;
use crate::code::Code;
use crate::error::{Error, Result, Role, error, nearest};
use crate::syntax::directives::{Directive, directives, directives_in};
use crate::syntax::{Source, Span, SyntaxError, parse_part};
use crate::value::Value;

/// The trial of a fix gets the same as the program that it is for.
#[derive(Clone, Default)]
pub struct Launch {
    /// From `--dim`.
    pub sizes: Vec<(String, i64)>,
    /// What follows the script in `sys.argv`. `None` leaves that to `# tsr: args`.
    pub arguments: Option<Vec<String>>,
    /// Whether each `# tsr: check` is followed after the script.
    pub follows_checks: bool,
    /// From `--device`.
    pub device: Option<crate::tensor::Device>,
    /// Where imports look after the script's own folder.
    pub import_folders: Vec<std::path::PathBuf>,
    pub environment: std::sync::Arc<crate::import::Environment>,
    /// The warnings that the project has turned off.
    pub allowed: Vec<Code>,
    /// Whether to note how each function was called.
    pub covers: bool,
    pub measuring: Measuring,
    /// Whether a statement that does not parse is skipped, so that it hides no other.
    pub is_lenient: bool,
    /// Whether the values in the user's code are emitted.
    pub shows_sights: bool,
    pub unsaved: crate::import::Unsaved,
    pub recollection: std::sync::Arc<super::Recollection>,
}

/// What `tsr memory` changes in a program.
#[derive(Clone, Copy, Default)]
pub struct Measuring {
    /// Whether a training step is to follow from the last value.
    pub trains: bool,
    /// Whether a loader's batches have the free size `batch`.
    pub frees_batch: bool,
}

fn malformed(comment: Span, message: &str) -> Error {
    SyntaxError::new(Code::SyntaxUnexpected, comment, message).into()
}

fn commented_arguments(script: &'static Source) -> Result<Vec<String>> {
    let mut arguments = Vec::new();
    for words in directives(script, "args") {
        let unclosed = || malformed(words, "a quote or a `\\` in these arguments is left open");
        arguments.extend(shlex::split(words.text()).ok_or_else(unclosed)?);
    }
    Ok(arguments)
}

impl Interp {
    /// Fills `sys.argv`.
    pub(super) fn pass_arguments(&self, script: &'static Source) -> Result<()> {
        // As in Python, what is typed keeps an empty name.
        if let (Value::List(argv), false) = (&self.imports.argv, script.name.starts_with('<')) {
            argv.write().items = vec![script.name.as_str().into()];
        }
        let arguments = match &self.launch.arguments {
            Some(given) => given.clone(),
            None => commented_arguments(script)?,
        };
        if arguments.is_empty() {
            self.note_absent_name(crate::syntax::symbol!("argv"));
        }
        self.extend(&self.imports.argv, &Value::list(arguments.iter().map(String::as_str)))
    }

    pub(super) fn follow_checks(&self, script: &'static Source, shows_values: bool) -> Result<()> {
        if !self.launch.follows_checks {
            return Ok(());
        }
        for Directive { words, .. } in directives_in(script.whole()) {
            let word = words.text().split([' ', '(']).next().unwrap_or_default();
            let known = ["allow", "args", "check"];
            if let Some(meant) = nearest(word, known)
                && !known.contains(&word)
            {
                let warning = error!(Code::CheckSkipped, "this comment means nothing to tsr; did you mean `{meant}`?");
                self.warn(warning.label(words, Role::Primary, ""))?;
            }
        }
        for code in directives(script, "check") {
            if code.text().is_empty() {
                let message = "this has nothing to check; write a call, as in `# tsr: check Net()(f32[batch, 8])`";
                return Err(malformed(code.whole_line(), message));
            }
            self.run_program(parse_part(code)?, &self.main, shows_values)?;
        }
        Ok(())
    }
}
