//! Arrays in, arrays out. Kernels trust the shape rule that ran before them.
//!
//! Data is plain bytes with a [`DType`] beside it. Moving data needs only the element's size, and arithmetic is
//! compiled for a few wide types and fed in converted chunks, so 15 dtypes do not multiply the code.
//! ndarray walks the views, and hands their contiguous runs to the vector loops.

mod attention;
mod buffer;
pub mod complex;
mod convolution;
pub mod decompose;
mod dtype;
mod element;
mod elementary;
mod layout;
mod loops;
mod map;
mod mask;
mod matmul;
mod matvec;
mod pooling;
pub mod random;
mod reader;
mod real;
mod reduction;
mod selection;
mod sort;
mod store;
mod strided;
mod tally;
mod threads;
mod tiles;
pub mod ufunc;

pub use attention::{attend, score_bytes, softmax_runs};
pub use buffer::Buffer;
pub use convolution::{band_bytes, convolve, correlate};
pub use dtype::{DType, Kind};
pub(crate) use element::with_element;
pub use element::{Element, Flag, Scalar, tabulate};
pub use elementary::weighted_sum;
pub use layout::Layout;
pub use map::Map;
pub use mask::{count_set, positions_set};
pub use matmul::{copied_bytes, matmul};
pub use pooling::greatest_positions;
pub use reader::View;
pub use real::{REAL_FUNCTIONS, RealFunction};
pub use reduction::{extreme_positions, reduce, scan};
pub use selection::Selection;
pub use sort::{Picking, least_positions, sort_runs, sorted_dtype, sorting_positions};
pub use store::store;
pub use tally::tally;
pub use threads::limit_threads;
