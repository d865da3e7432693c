//! Sizes and axes, and what is known about them.
//!
//! Shape rules never compare sizes with `==`. They call [`require`], which answers yes, no, or "only if", and
//! records the last as a requirement.

mod axis;
mod built;
mod condition;
mod context;
mod dim;
mod display;
mod facts;
mod prover;
#[cfg(test)]
mod tests;

pub use axis::{Axes, Axis, Made, axes_made, clear_here, element_count, here, keeping_here, set_here};
pub use built::{Built, Workshop, all_built, note_built, running_layer, set_running_layer};
pub use condition::{Condition, Refusal, Requirement, assume, require, requirements, take_assumed};
pub use context::Context;
pub use dim::Dim;
pub use facts::{Facts, note_demand, noting_demands};
