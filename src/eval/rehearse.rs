//! Running an input without any effect, for the REPL's hints, `:type` and `:trace`.

use super::ambient::{Ambient, CHECKED_ELEMENTS};
use super::{Interp, Mode, OnError, Sink};
use crate::error::{Error, Result};
use crate::shape::Dim;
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
        let real = Ambient::new(Mode::Check).install();
        let mut double = Self::new(Mode::Check, self.registry.clone(), &[], sink);
        real.with_data_limit(if purpose == Purpose::Hint { HINTED_ELEMENTS } else { CHECKED_ELEMENTS }).install();
        let (imports_numpy, starred) = (self.main.imports_numpy.get(), self.main.starred.get());

        double.home = self.home.clone();
        (double.main, double.sizes) = (self.main.clone(), self.sizes.clone());
        (double.modules, double.required) = (self.modules.clone(), self.required.clone());
        (double.is_hinting, double.traces) = (purpose == Purpose::Hint, purpose == Purpose::Trace);
        double.on_error.set(OnError::Stop);
        if double.is_hinting {
            double.steps_per_statement = HINTED_STEPS;
        }
        count_work(double.traces);
        let (result, _) = Dim::forgetting_unknowns(|| crate::journal::speculate(|| Rc::new(double).run(source, true)));

        count_work(false);
        real.install();
        self.main.imports_numpy.set(imports_numpy);
        self.main.starred.set(starred);
        result
    }

    /// Ends a hint before it reaches outside the process.
    pub fn refuse_in_hint(&self) -> Result<()> {
        if self.is_hinting { Err(Error::interrupted()) } else { Ok(()) }
    }
}
