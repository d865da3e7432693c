//! Arithmetic on plain numbers, without making values. It gives up on anything unusual before it has had any effect,
//! and that is then evaluated from the start in the ordinary way.
//!
//! Once a statement of a run is hot, this also reaches into tensors and the program's functions. That leaves no provenance, so
//! nothing that is checked, traced or short is ever hot.

mod call;
mod expression;
mod function;
mod plain;
mod statement;

pub use expression::{Scope, number, truth};
pub use function::{Attempts, CALLS};
pub use plain::Plain;
pub use statement::assignment;

use std::cell::Cell;

thread_local! {
    /// Cleared at the start of each top-level statement.
    pub static IS_HOT: Cell<bool> = const { Cell::new(false) };
}
