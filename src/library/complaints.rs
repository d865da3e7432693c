//! How the modules that are written in tsr's own language raise tsr's errors.

use super::prelude::*;
use crate::kernels::Flag;
use crate::shape::require;
use crate::value::Truth;

pub fn register(r: &mut Registry) {
    r.space("internal");
    r.def("_lacking(name)", "", "", |c| Ok(c.interp.foreign(&c.str("name")?)));
    r.def("_fail(code, message)", "", "", |c| -> Result<()> {
        let code = c.read("code", |text| Code::from_text(&text.to_str()?).ok_or_else(|| text.refuse("a code")))?;
        Err(Error::new(code, c.interp.shown(c.get("message"))?))
    });
    // The program can still catch the exception, and an uncaught one is a fault of the file.
    r.def("_raise_for_file(exception, file)", "", "", |c| -> Result<()> {
        let mut error = c.interp.raised(c.get("exception").clone())?;
        if let Some(Value::Str(name)) = c.interp.optional_attribute(c.get("file"), crate::syntax::symbol!("name"))? {
            (error.code, error.message) = (Code::FileDamaged, format!("cannot read {name}: {}", error.message));
        }
        Err(error)
    });
    r.def("_no_attribute(value, name, known)", "", "", |c| -> Result<()> {
        let (name, known) =
            (c.str("name")?, c.get("known").to_several()?.iter().map(Value::to_str).collect::<Result<Vec<_>>>()?);
        let error = error!(Code::NameAttribute, "PyTorch's {} has no attribute `{name}`", c.get("value").described());
        Err(error.suggest(&name, known.iter().map(|name| &**name)))
    });
    r.def("_require(condition, message, *blamed)", "", "", |c| {
        let why = match c.interp.truth(c.get("condition"))? {
            Truth::Known(false) => crate::shape::Refusal::Never,
            Truth::Claimed(claim) if let Err(why) = claim.require() => why,
            _ => return Ok(()),
        };
        let error = Error::new(Code::ShapeLayer, c.interp.shown(c.get("message"))?).because(why);
        Err(blaming(c, error))
    });
    r.method("_lacking_names(owner)", |c| Ok(crate::eval::lacking_in_torch(&c.str("owner")?).unwrap_or_default()));
    r.method("_one_of(name, value, *options)", |c| {
        let (name, value, options) = (c.str("name")?, c.get("value"), c.rest("options"));
        if !value.is_fully_known() || value.is_opaque() || options.iter().any(|option| option.is_same_key(value)) {
            return Ok(value.clone());
        }
        let listed = options.iter().map(|option| c.interp.repr(option)).collect::<Result<Vec<_>>>()?;
        fail!(Code::ValueArgument, "`{name}` is one of {}, not {}", listed.join(", "), c.interp.repr(value)?)
    });
    // A tensor is a fault if any of its elements is known to be one.
    r.method("_refuse(fault, message, *blamed)", |c| {
        let is_fault = match c.get("fault") {
            Value::Tensor(flags) => {
                flags.with_elements::<Flag, _>(|all| all.iter().any(|flag| flag.0 != 0)).unwrap_or(false)
            }
            other => matches!(other, Value::Bool(true)),
        };
        if !is_fault {
            return Ok(());
        }
        let error = Error::new(Code::ValueArgument, c.interp.shown(c.get("message"))?).raising(Native::RuntimeError);
        Err(blaming(c, error))
    });
    r.def("_agree(a, axis, b, other, message)", "", "", |c| {
        let (a, b, message) = (c.tensor("a")?, c.tensor("b")?, c.interp.shown(c.get("message"))?);
        let (ours, theirs) = (c.axis("axis", &a)?, c.axis("other", &b)?);
        crate::shape::note_demand(a.size(ours), b.size(theirs));
        require(a.size(ours).equals(b.size(theirs))).map_err(|why| {
            let message =
                message.replacen("{}", &a.axes[ours].to_string(), 1).replacen("{}", &b.axes[theirs].to_string(), 1);
            Error::new(Code::ShapeLayer, message).because(why).blame_axis(&a, ours).blame_axis(&b, theirs)
        })
    });
}

fn blaming(c: &Call, error: Error) -> Error {
    c.rest("blamed").iter().filter_map(|value| value.to_tensor().ok()).fold(error, |error, x| error.blame(&x))
}
