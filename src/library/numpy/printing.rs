use crate::dialect::Dialect;
use crate::library::prelude::*;
use crate::value::PrintOptions;

/// Past this, more decimals are only zeros.
const MOST_DECIMALS: usize = 1100;

pub fn register(r: &mut Registry) {
    r.def(
        "set_printoptions(precision=None, threshold=None, edgeitems=None, linewidth=None, suppress=None)",
        "Sets how `print` writes tensors.",
        "set_printoptions(precision=3, suppress=True)",
        |c| set_options(c, Dialect::NumPy),
    )
    .no_method();
    r.def("get_printoptions()", "What `set_printoptions` has set, as a dict.", "get_printoptions()", |c| {
        let set = *c.interp.print_options[Dialect::NumPy as usize].read();
        Ok(Value::record([
            ("precision", set.precision.into()),
            ("threshold", set.threshold.into()),
            ("edgeitems", set.edge_items.into()),
            ("linewidth", set.line_width.into()),
            ("suppress", set.suppress.into()),
        ]))
    });
    r.space("internal");
    r.method("_set_torch_printoptions(precision, threshold, edgeitems, linewidth, sci_mode)", |c| {
        set_options(c, Dialect::Torch)
    });
}

fn set_options(c: &Call, dialect: Dialect) -> Result<()> {
    // Read as floats, because `threshold=inf` is common.
    let size = |name, current| {
        Ok::<_, Error>(c.optional(name, Value::to_float)?.map_or(current, |size| size.min(1e15) as usize))
    };
    let flag = |name| c.has(name).then(|| c.flag(name)).transpose();
    let place = &c.interp.print_options[dialect as usize];
    let current = *place.read();
    let options = PrintOptions {
        precision: size("precision", current.precision)?.min(MOST_DECIMALS),
        threshold: size("threshold", current.threshold)?,
        edge_items: size("edgeitems", current.edge_items)?,
        line_width: size("linewidth", current.line_width)?,
        suppress: flag("suppress")?.unwrap_or(current.suppress),
        has_exponents: flag("sci_mode")?,
    };
    *place.write() = options;
    Ok(())
}
