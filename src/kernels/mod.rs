//! Arrays in, arrays out. Kernels trust the shape rule that ran before them.
//!
//! Data is plain bytes with a [`DType`] beside it. Moving data needs only the element's size, and arithmetic is
//! compiled for a few wide types and fed in converted chunks, so 13 dtypes do not multiply the code.

mod attention;
mod buffer;
mod convolution;
pub mod decompose;
mod dtype;
mod element;
mod elementary;
mod layout;
mod loops;
mod matmul;
mod matvec;
mod movement;
pub mod random;
mod reader;
mod real;
mod reduction;
mod sort;
mod threads;
pub mod ufunc;

pub use attention::{attend, score_bytes, softmax_runs};
pub use buffer::Buffer;
pub use convolution::{band_bytes, convolve};
pub use dtype::{DType, Kind};
pub(crate) use element::with_element;
pub use element::{Element, Flag, Scalar};
pub use layout::Layout;
pub use matmul::{copied_bytes, matmul};
pub use movement::{Map, Selection, count_set, positions_set, store};
pub use reader::View;
pub use real::REAL_FUNCTIONS;
pub use reduction::{extreme_positions, reduce, scan};
pub use sort::{sort_runs, sorting_positions};
pub use threads::limit_threads;
