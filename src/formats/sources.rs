//! Which file gave an axis its size.

use crate::shape::{Axis, axes_made};
use std::{cell::RefCell, collections::VecDeque, ops::Range, path::Path};

/// Only the last loads are remembered, so that a loop over files takes no room.
const REMEMBERED: usize = 1024;

thread_local! {
    /// For each load, the ids of the axes that it made, less one.
    static LOADS: RefCell<VecDeque<(Range<u32>, String)>> = RefCell::default();
}

/// The loads of one interpreter, while another has the thread.
#[derive(Clone, Default)]
pub struct Loads(VecDeque<(Range<u32>, String)>);

impl Loads {
    /// Makes them this thread's, and gives those that were.
    pub fn install(self) -> Self {
        Self(LOADS.replace(self.0))
    }
}

pub fn noting<T>(path: &Path, load: impl FnOnce() -> T) -> T {
    let (before, loaded) = (axes_made(), load());
    LOADS.with_borrow_mut(|loads| {
        loads.truncate(REMEMBERED);
        loads.push_front((before..axes_made(), path.display().to_string()));
    });
    loaded
}

pub fn source_of(axis: &Axis) -> Option<String> {
    LOADS.with_borrow(|loads| Some(loads.iter().find(|load| load.0.contains(&axis.id.wrapping_sub(1)))?.1.clone()))
}
