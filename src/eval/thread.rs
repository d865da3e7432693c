//! What the layers under the interpreter keep in the thread, because a shape rule or `a + b` on dims has no
//! interpreter at hand. Each interpreter starts with its own, so one program leaves no trace in the next.

use crate::formats::Loads;
use crate::shape::{Context, Workshop};
use crate::tensor::{History, OwnSettings, Tape, set_data_limit};

/// `check` keeps the data of constants up to this many elements.
pub const CHECKED_ELEMENTS: usize = 4096;

#[derive(Clone, Default)]
pub struct Lent {
    shapes: Context,
    history: History,
    workshop: Workshop,
    loads: Loads,
    settings: OwnSettings,
    tape: Tape,
    pub data_limit: usize,
}

impl Lent {
    pub fn new(data_limit: usize) -> Self {
        Self { data_limit, ..Self::default() }
    }

    /// Makes it this thread's, and gives the one that was.
    pub fn install(self) -> Self {
        Self {
            shapes: self.shapes.install(),
            history: self.history.install(),
            workshop: self.workshop.install(),
            loads: self.loads.install(),
            settings: self.settings.install(),
            tape: self.tape.install(),
            data_limit: set_data_limit(self.data_limit),
        }
    }
}
