//! Operations on tensors, one file per family. Each runs its shape rule on types alone, then hands a kernel to the
//! dispatcher, and says how a gradient goes back through it. Nothing here knows about source text or the interpreter's values.

pub mod adjoint;
pub mod axes;
pub mod broadcast;
pub mod closeness;
pub mod complex;
pub mod contraction;
pub mod create;
pub mod diagonal;
pub mod einops;
pub mod einsum;
pub mod elementwise;
mod extents;
mod faults;
pub mod gather;
pub mod index;
pub mod join;
pub mod linalg;
pub mod nn;
pub mod norm;
pub mod order;
pub mod pattern;
pub mod product;
pub mod random;
pub mod reduce;
pub mod reshape;
pub mod resize;
pub mod sequence;
pub mod shift;
pub mod statistics;
pub mod strides;
pub mod tally;
pub mod view;

/// What every family needs.
mod prelude {
    pub(crate) use crate::code::Code;
    pub(crate) use crate::dialect::Dialect;
    pub(crate) use crate::error::{Error, Result, count, error, fail, joined};
    pub(crate) use crate::kernels::{self, DType, Layout, Scalar, ufunc};
    pub(crate) use crate::op::{Class, Needs, Op};
    pub(crate) use crate::shape::{Axes, Axis, Dim, element_count, require};
    pub(crate) use crate::tensor::{Back, Derivative, Form, Passing, Recording, Tensor};
}
