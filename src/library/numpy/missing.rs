//! Functions that pass over NaN, or replace it.

use super::statistics::{median, quantile};
use super::{array, dtypes::greatest_float, reduce::fold, reduce::over};
use crate::kernels::ufunc::Ufunc;
use crate::library::prelude::*;
use crate::ops::{broadcast::assign, elementwise::choose, reduce, statistics};

pub fn register(r: &mut Registry) {
    r.def(
        "nan_to_num(a|x, copy=True, nan=0.0, posinf=None, neginf=None)",
        "Replaces NaN by 0, and infinities by the greatest and least floats.",
        "nan_to_num([nan, 1.5])",
        nan_to_num,
    )
    .is(&ops::elementwise::NAN_TO_NUM);
    r.def(
        "nansum(a, axis=None, dtype=None, out=None, keepdims=False)",
        "`sum`, passing over NaN.",
        "nansum([1, nan])",
        |c| total(c, &ufunc::ADD, false),
    )
    .is(&ops::reduce::NANSUM);
    r.def(
        "nanprod(a, axis=None, dtype=None, out=None, keepdims=False)",
        "`prod`, passing over NaN.",
        "nanprod([2, nan])",
        |c| total(c, &ufunc::MULTIPLY, true),
    )
    .is(&ops::reduce::NANPROD);
    r.def(
        "nanmax(a, axis=None, out=None, keepdims=False, initial=...)",
        "`max`, passing over NaN.",
        "nanmax([1, nan])",
        |c| extreme(c, &ufunc::FMAX, "maximum"),
    )
    .is(&ops::reduce::NANMAX);
    r.def(
        "nanmin(a, axis=None, out=None, keepdims=False, initial=...)",
        "`min`, passing over NaN.",
        "nanmin([1, nan])",
        |c| extreme(c, &ufunc::FMIN, "minimum"),
    )
    .is(&ops::reduce::NANMIN);
    r.def(
        "nanmean(a, axis=None, dtype=None, out=None, keepdims=False)",
        "`mean`, passing over NaN.",
        "nanmean([1, nan, 2])",
        |c| over(c).and_then(|(x, over)| statistics::masked_mean(&x, &present(&x)?, &over, c.dtype()?)),
    )
    .is(&ops::reduce::NANMEAN);
    r.def(
        "nanvar(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False)",
        "`var`, passing over NaN.",
        "nanvar([1, nan, 2])",
        variance,
    )
    .is(&ops::reduce::NANVAR);
    r.def(
        "nanstd(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False)",
        "`std`, passing over NaN.",
        "nanstd([1, nan, 2])",
        |c| variance(c)?.apply(&ufunc::SQRT),
    )
    .is(&ops::reduce::NANSTD);
    r.def(
        "nanmedian(a, axis=None, out=None, *, keepdims=False)",
        "`median`, passing over NaN.",
        "nanmedian([1, nan, 2])",
        median,
    )
    .is(&ops::statistics::NANMEDIAN);
    r.def(
        "nanpercentile(a, q, axis=None, out=None, *, method='linear', keepdims=False)",
        "`percentile`, passing over NaN.",
        "nanpercentile([1, nan, 2], 25)",
        |c| quantile(c, 100.0),
    )
    .is(&ops::statistics::NANPERCENTILE);
    r.def(
        "nanquantile(a, q, axis=None, out=None, *, method='linear', keepdims=False)",
        "`quantile`, passing over NaN.",
        "nanquantile([1, nan, 2], 0.25)",
        |c| quantile(c, 1.0),
    )
    .is(&ops::statistics::NANQUANTILE);
}

fn present(x: &Tensor) -> Result<Tensor> {
    x.combine(&ufunc::EQUAL, x)
}

/// `neutral` is 0 or 1 as a bool, which changes no dtype.
fn total(c: &Call, ufunc: &Ufunc, neutral: bool) -> Result<Tensor> {
    let (x, over) = over(c)?;
    reduce::reduce(ufunc, &choose(&present(&x)?, &x, &Value::from(neutral).to_tensor()?)?, &over, c.dtype()?)
}

fn extreme(c: &Call, ufunc: &Ufunc, name: &str) -> Result<Tensor> {
    if !c.has("initial") {
        over(c).and_then(|(x, over)| over.require_elements(&x, name))?;
    }
    fold(c, ufunc)
}

fn variance(c: &Call) -> Result<Tensor> {
    let (x, over) = over(c)?;
    statistics::masked_variance(&x, &present(&x)?, &over, c.float("ddof")?, c.dtype()?)
}

fn nan_to_num(c: &Call) -> Result<Tensor> {
    let x = array(c, "a")?;
    ops::complex::require_real(&x)?;
    if !x.dtype.is_float() {
        return Ok(x.copied(x.dtype)?.scalar_if_rank_0());
    }
    let mut result = choose(&present(&x)?, &x, &c.tensor("nan")?.cast(x.dtype)?)?;
    for (name, sign) in [("posinf", 1.0), ("neginf", -1.0)] {
        let replacement = c.optional(name, Value::to_tensor)?.unwrap_or((sign * greatest_float(x.dtype)).into());
        result = choose(&x.combine(&ufunc::EQUAL, sign * f64::INFINITY)?, &replacement.cast(x.dtype)?, &result)?;
    }
    if c.flag("copy")? { Ok(result.scalar_if_rank_0()) } else { assign(&x, &result).map(|()| x) }
}
