//! When PyTorch would take and give back memory. Time counts the operations that the program sees.
//!
//! Only results and what is saved for the backward pass are entered, so what tsr makes on the way to them costs nothing.

use super::{Device, Tensor};
use crate::dialect::Dialect;
use crate::shape::{Dim, here};
use crate::syntax::ast::Node;
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

const OPEN: usize = usize::MAX;

/// What memory is used for. Where several fit, it counts under the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Parameter,
    Gradient,
    Optimizer,
    Saved,
    Other,
}

/// One allocation.
pub struct Stay {
    pub bytes: Dim,
    pub device: Device,
    pub site: Option<Node>,
    pub from: usize,
    until: Cell<usize>,
    purpose: Cell<Use>,
    /// When it was saved for a backward pass.
    saved: RefCell<Vec<Range<usize>>>,
    holds: Cell<usize>,
    /// Whether a backward pass has made use of that.
    pub was_used: Cell<bool>,
}

#[derive(Clone, Default)]
pub struct Ledger {
    pub stays: Vec<Rc<Stay>>,
    /// The place of each moment's operation.
    pub moments: Vec<Option<Node>>,
    /// What was ignored, as what a loop's later passes may take is.
    pub ignored: Vec<(Node, Dim, Device)>,
}

thread_local! {
    static IS_COUNTING: Cell<bool> = const { Cell::new(false) };
    static IS_PAUSED: Cell<bool> = const { Cell::new(false) };
    static NOW: Cell<usize> = const { Cell::new(0) };
    static LEDGER: RefCell<Ledger> = RefCell::default();
}

#[inline]
pub fn is_counting_memory() -> bool {
    IS_COUNTING.get()
}

impl Ledger {
    /// Gives what `run` has taken, as it stands when that ends.
    pub fn of<T>(run: impl FnOnce() -> T) -> (T, Self) {
        IS_COUNTING.set(true);
        NOW.set(0);
        let result = run();
        IS_COUNTING.set(false);
        (result, LEDGER.take())
    }

    /// Enters nothing of what `run` does.
    pub fn ignoring<T>(run: impl FnOnce() -> T) -> T {
        let before = IS_PAUSED.replace(true);
        let result = run();
        IS_PAUSED.set(before);
        result
    }

    /// For what takes no memory in PyTorch.
    pub fn apart<T>(run: impl FnOnce() -> T) -> T {
        let before = IS_COUNTING.replace(false);
        let result = run();
        IS_COUNTING.set(before);
        result
    }

    pub fn is_ignoring() -> bool {
        IS_PAUSED.get()
    }

    pub fn now() -> usize {
        NOW.get()
    }

    /// Ends a moment: all that is alive now is alive together.
    pub fn tick() {
        if is_counting_memory() && !IS_PAUSED.get() {
            LEDGER.with_borrow_mut(|ledger| ledger.moments.push(here()));
            NOW.set(NOW.get() + 1);
        }
    }

    /// Those that began in this time and have not ended.
    pub fn alive_from(time: Range<usize>) -> Vec<Rc<Stay>> {
        LEDGER.with_borrow(|ledger| {
            let recent = ledger.stays.iter().rev().take_while(|stay| stay.from >= time.start);
            recent.filter(|stay| stay.from < time.end && stay.until.get() == OPEN).cloned().collect()
        })
    }

    /// Notes memory that a pass which is not counted may take.
    pub fn foresee(bytes: Dim, device: Device) {
        if let (true, true, Some(site)) = (is_counting_memory(), IS_PAUSED.get(), here()) {
            LEDGER.with_borrow_mut(|ledger| ledger.ignored.push((site, bytes, device)));
        }
    }

    /// Memory that stays taken as long as the lease lives.
    pub fn lease(bytes: Dim, device: Device, purpose: Use, from: usize) -> Lease {
        let stay = Rc::new(Stay {
            bytes,
            device,
            site: here(),
            from,
            until: Cell::new(OPEN),
            purpose: Cell::new(purpose),
            saved: RefCell::default(),
            holds: Cell::new(0),
            was_used: Cell::new(false),
        });
        if IS_PAUSED.get() {
            Self::foresee(stay.bytes.clone(), device);
        } else {
            LEDGER.with_borrow_mut(|ledger| ledger.stays.push(stay.clone()));
        }
        Lease(stay)
    }
}

impl Stay {
    pub fn time(&self) -> Range<usize> {
        self.from..self.until.get()
    }

    pub fn use_at(&self, moment: usize) -> Use {
        let is_saved = self.saved.borrow().iter().any(|time| time.contains(&moment));
        self.purpose.get().min(if is_saved { Use::Saved } else { Use::Other })
    }
}

pub struct Lease(Rc<Stay>);

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.until.set(NOW.get());
    }
}

/// Marks memory as saved for the backward pass, as long as it lives.
pub struct Hold(pub Rc<Stay>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.holds.update(|holds| holds - 1);
        if let (0, Some(time)) = (self.0.holds.get(), self.0.saved.borrow_mut().last_mut()) {
            time.end = NOW.get();
        }
    }
}

impl Tensor {
    fn stay(&self, device: Device) -> Option<Rc<Stay>> {
        if !is_counting_memory() || self.dialect != Dialect::Torch {
            return None;
        }
        if self.storage.read().lease.is_none() {
            let lease = Ledger::lease(self.count() * self.dtype.size(), device, Use::Other, NOW.get());
            self.storage.write().lease = Some(Rc::new(lease));
        }
        self.storage.read().lease.as_ref().map(|lease| lease.0.clone())
    }

    /// Enters its memory, unless that has been done.
    pub fn enter(&self) {
        self.stay(self.device());
    }

    pub fn enter_as(&self, purpose: Use) {
        if let Some(stay) = self.stay(self.device()) {
            stay.purpose.update(|own| own.min(purpose));
        }
    }

    /// For a result that PyTorch would have computed in the memory of `target`.
    pub fn enter_as_part_of(&self, target: &Self) {
        if is_counting_memory() && self.storage.read().lease.is_none() {
            target.enter();
            let lease = target.storage.read().lease.clone();
            self.storage.write().lease = lease;
        }
    }

    /// An operation saves its result only once that has been made.
    pub(super) fn hold(&self, device: Device, is_result: bool) -> Option<Hold> {
        let stay = self.stay(device)?;
        if stay.holds.replace(stay.holds.get() + 1) == 0 {
            stay.saved.borrow_mut().push(NOW.get() + usize::from(is_result)..OPEN);
        }
        Some(Hold(stay))
    }
}
