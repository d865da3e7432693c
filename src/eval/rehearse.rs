//! Running an input without any effect, for the REPL's hints, `:type` and `:trace`.

use super::thread::{CHECKED_ELEMENTS, Lent};
use super::{Interp, Launch, Mode, OnError, Sink};
use crate::error::{Error, Result};

use crate::syntax::Source;
use crate::tensor::count_work;
use std::rc::Rc;

const HINTED_ELEMENTS: usize = 256;
const HINTED_STEPS: u64 = 20_000;

/// Why an input is being rehearsed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It is still being typed, so it may not even import or read a file.
    Hint,
    Type,
    Trace,
}

impl Interp {
    /// Follows an input as `check` would, on the present variables, and takes back all that it changed.
    ///
    /// A second interpreter does it, so this one's warnings, imports and random numbers are never touched.
    pub fn rehearse(&self, source: &'static Source, purpose: Purpose, sink: Rc<dyn Sink>) -> Result<()> {
        let real = Lent::default().install();
        let launch = Launch { arguments: None, follows_checks: false, ..self.launch.clone() };
        let mut double = Self::new(Mode::Check, self.registry.clone(), self.imports.files.clone(), &launch, sink);
        let mut lent = real.clone();
        lent.data_limit = if purpose == Purpose::Hint { HINTED_ELEMENTS } else { CHECKED_ELEMENTS };
        lent.install();
        double.main = self.main.clone();
        double.imports = self.imports.clone();
        double.classes = self.classes.clone();
        double.print_options = self.print_options.clone();
        double.required = self.required.clone();
        (double.is_hinting, double.traces) = (purpose == Purpose::Hint, purpose == Purpose::Trace);
        double.on_error.set(OnError::Stop);
        if double.is_hinting {
            double.steps_per_statement = HINTED_STEPS;
        }
        count_work(double.traces);
        let (result, _) = crate::journal::speculate(|| double.run(source, true));
        real.install();
        result
    }

    /// Ends a hint before it reaches outside the process.
    pub fn refuse_in_hint(&self) -> Result<()> {
        if self.is_hinting { Err(Error::interrupted()) } else { Ok(()) }
    }
}
