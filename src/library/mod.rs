//! What programs see. One registration gives a function its arguments, its spellings and its help.

mod checkpoint;
mod complaints;
mod contraction;
mod devices;
mod einops;
mod files;
mod gradients;
mod linalg;
mod mapping;
mod modules;
mod nn;
mod numpy;
mod onnx;
mod picture;
mod provenance;
mod python;
mod random;
mod records;
mod spellings;
mod system;
#[cfg(test)]
mod tests;
mod torch;

use crate::error::{Result, Role, abridged, error, joined};
use crate::eval::{Call, Registry};

pub fn registry() -> Registry {
    let mut registry = Registry::new(modules::sources);
    numpy::register(&mut registry);
    spellings::register(&mut registry);
    provenance::register(&mut registry);
    picture::register(&mut registry);
    contraction::register(&mut registry);
    linalg::register(&mut registry);
    einops::register(&mut registry);
    nn::register(&mut registry);
    mapping::register(&mut registry);
    random::register(&mut registry);
    modules::register(&mut registry);
    torch::register(&mut registry);
    complaints::register(&mut registry);
    devices::register(&mut registry);
    gradients::register(&mut registry);
    python::register(&mut registry);
    files::register(&mut registry);
    onnx::register(&mut registry);
    records::register(&mut registry);
    system::register(&mut registry);
    registry
}

/// The meaning of a string argument that must be one of `options`.
fn one_of<T: Copy>(c: &Call, name: &str, options: &[(&str, T)]) -> Result<T> {
    let given = c.str(name)?;
    options.iter().find(|option| option.0 == &*given).map(|option| option.1).ok_or_else(|| {
        let known = joined(options.iter().map(|option| format!("'{}'", option.0)));
        let error = error!(Code::ValueArgument, "`{name}` is one of {known}, not '{}'", abridged(&given, 40))
            .suggest(&given, options.iter().map(|option| option.0));
        c.node(name).into_iter().fold(error, |error, node| error.label(node.span, Role::Operand, "here"))
    })
}

/// What every part of the library needs.
mod prelude {
    pub(crate) use crate::code::Code;
    pub(crate) use crate::error::{Error, Result, count, error, fail};
    pub(crate) use crate::eval::{Call, Registry};
    pub(crate) use crate::kernels::{DType, ufunc};
    pub(crate) use crate::native::Native;
    pub(crate) use crate::ops;
    pub(crate) use crate::shape::{Axes, Axis, Dim};
    pub(crate) use crate::syntax::{Symbol, symbol};
    pub(crate) use crate::tensor::{Form, Tensor};
    pub(crate) use crate::value::{Number, Unknown, Value};
}
