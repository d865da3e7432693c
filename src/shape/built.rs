//! The calls that built layers, loaders and transforms. A size often goes wrong there, long before it is used.

use crate::syntax::Symbol;
use crate::syntax::ast::{FunctionDef, Node};
use indexmap::IndexMap;
use std::cell::RefCell;
use std::rc::Rc;

pub struct Built {
    pub class: Symbol,
    pub site: Node,
    /// The function in which that stands.
    pub function: Option<&'static FunctionDef>,
    /// The calls of the program's functions that led to that one, the innermost first.
    pub builders: Vec<Node>,
    /// The arguments that were integers. `None` for a part of one of the library's layers, which has no call of its own.
    pub numbers: Option<Vec<(Node, i64)>>,
}

impl Built {
    pub fn value_of(&self, argument: Node) -> Option<i64> {
        self.numbers.iter().flatten().find(|(node, _)| std::ptr::eq(*node, argument)).map(|(_, value)| *value)
    }
}

/// What one interpreter has built.
#[derive(Clone, Default)]
pub struct Workshop {
    /// The last that each call has built, by the address of the call.
    latest: IndexMap<usize, Rc<Built>, rustc_hash::FxBuildHasher>,
    running: Option<Rc<Built>>,
}

thread_local! {
    static WORKSHOP: RefCell<Workshop> = RefCell::default();
}

impl Workshop {
    /// Makes it this thread's, and gives the one that was.
    pub fn install(self) -> Self {
        WORKSHOP.replace(self)
    }
}

pub fn note_built(built: Rc<Built>) {
    WORKSHOP.with_borrow_mut(|workshop| workshop.latest.insert(std::ptr::from_ref(built.site).addr(), built));
}

pub fn all_built() -> Vec<Rc<Built>> {
    WORKSHOP.with_borrow(|workshop| workshop.latest.values().cloned().collect())
}

/// The layer of the library's that is running, unless that has called the program's code again.
#[inline]
pub fn running_layer() -> Option<Rc<Built>> {
    WORKSHOP.with_borrow(|workshop| workshop.running.clone())
}

/// Gives the one that was.
pub fn set_running_layer(layer: Option<Rc<Built>>) -> Option<Rc<Built>> {
    WORKSHOP.with_borrow_mut(|workshop| std::mem::replace(&mut workshop.running, layer))
}
