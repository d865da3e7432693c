//! What a program has set of the arithmetic on tensors.

use super::GradientMode;
use crate::journal::{Merge, Shared, State};
use crate::kernels::DType;
use std::{cell::RefCell, rc::Rc};

#[derive(Clone, Copy, PartialEq)]
pub struct Settings {
    /// The dtype that PyTorch gives to floats when nothing else decides.
    pub default_float: DType,
    /// Which of NumPy's floating-point faults are exceptions.
    pub raises_on_divide: bool,
    pub raises_on_overflow: bool,
    pub raises_on_invalid: bool,
    pub gradients: GradientMode,
}

impl State for Settings {
    fn merged(&self, other: &Self, how: &Merge) -> Self {
        how.differ(self != other);
        Self {
            gradients: if self.gradients == other.gradients { self.gradients } else { GradientMode::Unsure },
            ..*self
        }
    }
}

/// The settings of one interpreter.
#[derive(Clone)]
pub struct OwnSettings(Rc<Shared<Settings>>);

impl Default for OwnSettings {
    fn default() -> Self {
        Self(Shared::new(Settings {
            default_float: DType::F32,
            raises_on_divide: false,
            raises_on_overflow: false,
            raises_on_invalid: false,
            gradients: GradientMode::On,
        }))
    }
}

impl OwnSettings {
    /// Makes them this thread's, and gives those that were.
    pub fn install(self) -> Self {
        SETTINGS.replace(self)
    }
}

thread_local! {
    static SETTINGS: RefCell<OwnSettings> = RefCell::default();
}

impl Settings {
    #[inline]
    pub fn current() -> Self {
        SETTINGS.with_borrow(|own| *own.0.read())
    }

    pub fn with_gradients<T>(mode: GradientMode, run: impl FnOnce() -> T) -> T {
        let before = Self::current().gradients;
        Self::change(|settings| settings.gradients = mode);
        let result = run();
        Self::change(|settings| settings.gradients = before);
        result
    }

    pub fn change(change: impl FnOnce(&mut Self)) {
        SETTINGS.with_borrow(|own| change(&mut own.0.write()));
    }
}
