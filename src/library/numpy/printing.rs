use crate::library::prelude::*;
use crate::value::PrintOptions;

/// Past this, more decimals are only zeros.
const MOST_DECIMALS: usize = 1100;

pub fn register(r: &mut Registry) {
    r.def(
        "set_printoptions(precision=None, threshold=None, edgeitems=None, linewidth=None, suppress=None)",
        "Sets how `print` writes tensors.",
        "set_printoptions(precision=3, suppress=True)",
        |c| {
            // Read as floats, because `threshold=inf` is common.
            let size = |name, current| {
                Ok::<_, Error>(c.optional(name, Value::to_float)?.map_or(current, |size| size.min(1e15) as usize))
            };
            let current = *c.interp.print_options.read();
            let options = PrintOptions {
                precision: size("precision", current.precision)?.min(MOST_DECIMALS),
                threshold: size("threshold", current.threshold)?,
                edge_items: size("edgeitems", current.edge_items)?,
                line_width: size("linewidth", current.line_width)?,
                suppress: if c.has("suppress") { c.flag("suppress")? } else { current.suppress },
            };
            *c.interp.print_options.write() = options;
            Ok(())
        },
    )
    .no_method();
}
