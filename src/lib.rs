//! A small tensor language for finding out why shapes don't fit. `docs/architecture.md` describes the parts.

mod cli;
mod code;
mod dialect;
mod error;
mod eval;
mod explain;
mod fixes;
mod formats;
mod gradient;
mod import;
mod journal;
mod kernels;
mod library;
mod limits;
mod lints;
mod native;
mod object;
mod op;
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
