//! A small tensor language for finding out why shapes don't fit. `docs/architecture.md` describes the parts.

mod cli;
mod code;
mod error;
mod eval;
mod explain;
mod formats;
mod import;
mod journal;
mod kernels;
mod library;
mod limits;
mod native;
mod object;
mod ops;
mod render;
mod shape;
mod spare;
mod stack;
mod syntax;
mod tensor;
mod value;

#[doc(hidden)]
pub use cli::main;
