use super::{array, one_of, reduce::over};
use crate::library::prelude::*;
use crate::ops::reduce::{self, Over};
use crate::ops::statistics::{self, Between};
use crate::ops::{create::full, elementwise::result_type, sequence::differences, tally};

pub fn register(r: &mut Registry) {
    r.def(
        "ptp(a, axis=None, out=None, keepdims=False)",
        "The greatest element less the least, over some axes or all.",
        "ptp([4, 9, 2])",
        |c| {
            let (x, over) = over(c)?;
            over.require_elements(&x, "range")?;
            reduce::reduce(&ufunc::MAXIMUM, &x, &over, None)?.sub(reduce::reduce(&ufunc::MINIMUM, &x, &over, None)?)
        },
    )
    .is(&ops::reduce::PTP);
    r.def(
        "average(a, axis=None, weights=None, returned=False, *, keepdims=False)",
        "The mean, with weights that have the shape of the tensor or of the averaged axes.",
        "average([1, 2], weights=[3, 1])",
        average,
    )
    .is(&ops::reduce::AVERAGE);
    r.def(
        "median(a, axis=None, out=None, *, keepdims=False, dim=...)",
        "The middle value, over some axes or all.",
        "median([1, 9, 2])",
        median,
    )
    .is(&ops::statistics::MEDIAN);
    r.def(
        "percentile(a, q, axis=None, out=None, *, method='linear', keepdims=False)",
        "As `quantile`, with q from 0 to 100.",
        "percentile(arange(5), [25, 50])",
        |c| quantile(c, 100.0),
    )
    .is(&ops::statistics::PERCENTILE);
    r.def(
        "quantile(a, q, axis|dim=None, out=None, *, method='linear', keepdims|keepdim=False)",
        "The value below which the share q of the elements lies. The axes of q come first.",
        "quantile(arange(5), 0.3)",
        |c| quantile(c, 1.0),
    )
    .is(&ops::statistics::QUANTILE);
    r.def(
        "cov(a|m, y=None, rowvar=True, bias=False, ddof=None)",
        "The covariance matrix of variables, which are rows by default.",
        "cov([1, 2, 4], [3, 1, 0])",
        |c| covariance(c, c.optional("ddof", Value::to_float)?.unwrap_or(f64::from(!c.flag("bias")?))),
    )
    .is(&ops::statistics::COV);
    r.def(
        "corrcoef(a|x, y=None, rowvar=True)",
        "The matrix of correlations between variables.",
        "corrcoef([1, 2, 4], [3, 1, 0])",
        |c| statistics::correlation(&covariance(c, 1.0)?),
    )
    .is(&ops::statistics::CORRCOEF);
    r.def(
        "bincount(a|x, weights=None, minlength=0)",
        "How often each of 0, 1, 2, … occurs. Data decides the length.",
        "bincount([0, 2, 2])",
        |c| {
            tally::bincount(
                &c.tensor("a")?,
                c.optional("weights", Value::to_tensor)?.as_ref(),
                &c.size("minlength")?.size,
            )
        },
    );
    r.def(
        "histogram(a, bins=10, range=None, density=None, weights=None)",
        "The counts in some bins, and their edges. `bins` is a number or the edges.",
        "histogram([1, 2, 2, 5], bins=2)",
        histogram,
    );
}

fn average(c: &Call) -> Result<Value> {
    let (x, over) = over(c)?;
    let [mean, total] = match c.optional("weights", |weights| weights.to_array(None))? {
        None => [reduce::mean(&x, &over, None)?, (&over.count(&x)).into()],
        Some(weights) => {
            let weighted =
                if c.has("axis") && weights.rank() != x.rank() { c.axes("axis", &x)? } else { Over::all(&x).axes };
            statistics::weighted_mean(&x, &weights, &weighted, &over)?
        }
    };
    if !c.flag("returned")? {
        return Ok(mean.into());
    }
    let total = full(mean.dtype, mean.axes.clone(), &total)?.scalar_if_rank_0();
    Ok(Value::tuple([mean, total]))
}

/// `nanmedian` and its kin share the bodies of the plain functions.
fn skips_nan(c: &Call) -> bool {
    c.builtin.op().is_any_of(&[&statistics::NANMEDIAN, &statistics::NANPERCENTILE, &statistics::NANQUANTILE])
}

pub fn median(c: &Call) -> Result<Tensor> {
    let (x, over) = over(c)?;
    let middle = statistics::quantiles(&x, &0.5.into(), &over, Between::Midpoint, skips_nan(c))?;
    Ok(middle.cast(x.dtype.or_f64())?.scalar_if_rank_0())
}

/// `whole` is the `q` that stands for all elements.
pub fn quantile(c: &Call, whole: f64) -> Result<Tensor> {
    use Between::*;
    let ((x, over), q, method) = (over(c)?, c.tensor("q")?, c.str("method")?);
    if let Some(outside) = q.to_vec::<f64>().into_iter().flatten().find(|q| !(0.0..=whole).contains(q)) {
        return Err(error!(
            Code::ValueArgument,
            "a {} lies between 0 and {whole}, so it cannot be {outside}", c.builtin.name
        )
        .blame(&q));
    }
    if method.contains('_') || matches!(&*method, "hazen" | "weibull") {
        fail!(Code::SyntaxUnsupported, "tsr does not support the method '{method}'");
    }
    let methods =
        [("linear", Linear), ("midpoint", Midpoint), ("lower", Lower), ("higher", Higher), ("nearest", Nearest)];
    let between = one_of(c, "method", &methods)?;
    let is_end = whole == 1.0 && !q.dtype.is_float();
    let dtype = if matches!(between, Linear | Midpoint) && !is_end { result_type(&[&x, &q]).or_f64() } else { x.dtype };
    let values = statistics::quantiles(&x, &q.cast(DType::F64)?.div(whole)?, &over, between, skips_nan(c))?;
    Ok(values.cast(dtype)?.scalar_if_rank_0())
}

fn covariance(c: &Call, ddof: f64) -> Result<Tensor> {
    let inputs: Vec<_> = std::iter::once(c.tensor("a")?).chain(c.optional("y", Value::to_tensor)?).collect();
    statistics::covariance(&inputs, !c.flag("rowvar")?, ddof)
}

fn histogram(c: &Call) -> Result<Value> {
    if let Value::Str(rule) = c.get("bins") {
        fail!(Code::SyntaxUnsupported, "tsr does not support choosing bins by the rule '{rule}'");
    }
    let range = c.optional("range", |range| match &range.to_several()?[..] {
        [low, high] if low.to_number().is_ok() && high.to_number().is_ok() => Ok([low.to_tensor()?, high.to_tensor()?]),
        _ => Err(range.refuse("a pair of numbers")),
    })?;
    let (x, bins) = (array(c, "a")?, c.tensor("bins")?);
    let edges =
        if bins.rank() == 0 { tally::even_edges(&x, &c.read("bins", Value::to_dim_clamped)?, range)? } else { bins };
    let mut counts = tally::histogram(&x, &edges, c.optional("weights", Value::to_tensor)?.as_ref())?;
    if c.flag("density")? {
        counts = counts
            .div(differences(&edges, 1, 0)?.cast(DType::F64)?)?
            .div(reduce::sum(&counts, &Over::all(&counts))?)?;
    }
    Ok(Value::tuple([counts, edges]))
}
