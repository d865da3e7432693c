//! `load_model`, and the module that imported scripts draw on.

use super::prelude::*;
use crate::error::{Role, joined};
use crate::formats::onnx;
use crate::object::Arg;
use crate::shape::{Facts, here, require};
use std::path::PathBuf;

/// Lets a model take inputs under names that could not be those of parameters.
const RENAMING: &str = "
def _with_inputs(function, names):
    def model(*inputs, **named):
        return function(*inputs, **{names.get(name, name): value for name, value in named.items()})
    return model
";

pub const MODULES: [(&str, &str); 2] = [("tsr.ops", onnx::LIBRARY), ("_onnx", RENAMING)];

pub fn register(r: &mut Registry) {
    r.unimported("_onnx");
    r.space("internal");
    r.def("_is_open(end, step)", "", "", |c| {
        let known = |name| c.get(name).as_dim()?.known();
        Ok(known("end").zip(known("step")).is_some_and(|(end, step)| onnx::is_open(end, step)))
    });
    r.def("_expect_shape(x, sizes)", "", "", expect_shape);
    r.space("tsr");
    r.def("load_model(path)", "An ONNX model as a function, which takes its inputs by position or name.", "", |c| {
        let path = PathBuf::from(&*c.str("path")?);
        c.interp.depth_for(&path)?;
        let script = onnx::script(&path, &Default::default())?;
        let model = c.interp.defined_by(script.source(&path)?, "model")?;
        if script.inputs.iter().all(|(name, parameter)| name == parameter) {
            return Ok(model);
        }
        let names = Value::record(script.inputs.iter().map(|(name, parameter)| (&**name, parameter.as_str().into())));
        c.interp.call(&c.interp.prelude("_with_inputs")?, &[Arg::new(model, None), Arg::new(names, None)])
    })
    .no_method();
}

/// Only warns, because exporters leave stale shapes on models that run well.
fn expect_shape(c: &Call) -> Result<()> {
    let (Value::Tensor(x), Ok(sizes)) = (c.get("x"), c.get("sizes").to_several()) else { return Ok(()) };
    let sizes = Vec::from_iter(sizes.iter().map(Value::as_dim));
    // A declaration is no requirement, and no assumption about a size from data.
    let facts = Facts::current();
    let fits = |(axis, size): (&Axis, &Option<Dim>)| {
        let is_open = |size: &Dim| size.depends_on_data() || axis.size.depends_on_data();
        size.as_ref().is_none_or(|size| is_open(size) || require(axis.size.equals(size)).is_ok())
    };
    let agrees = x.rank() == sizes.len() && x.axes.iter().zip(&sizes).all(fits);
    facts.restore();
    let Some(site) = here().filter(|_| !agrees) else { return Ok(()) };
    let declared = joined(sizes.iter().map(|size| size.as_ref().map_or("_".into(), Dim::to_string)));
    let warning = error!(Code::FileDeclaredShape, "the model declares an output of shape [{declared}], but makes {x}");
    c.interp.warn(warning.label(site.focus(), Role::Primary, ""))
}
