//! Python's object model: classes, attribute lookup, and the protocols behind operators and built-ins.
//!
//! Each protocol does the work itself for built-in values, and looks up a special method for the others. The special
//! methods of the built-in classes call the first half, so a subclass of `list` needs nothing more.

mod arithmetic;
mod attribute;
mod call;
mod class;
mod compare;
mod convert;
mod descriptor;
mod exception;
mod finalize;
mod format;
mod hash;
mod item;
mod iterate;
mod measure;
mod number;
mod set;
mod text;
mod types;

pub use crate::value::Arg;
pub use arithmetic::{Constants, method_name, on_plain_numbers, op_of, reusing};
pub use call::{Bound, preceded};
pub use class::ClassCell;
pub use class::require_no_result;
pub use descriptor::{MethodDescriptor, Slot};
pub use exception::{is_catchable, is_exception, is_raised};
pub use finalize::Watched;
pub use iterate::view_of;
pub use number::{of_number, of_numbers};

pub use types::{Classes, has_methods};
