use super::{arrange::along_or_flat, array, one_of, reduce::refuse_dim, writing};
use crate::library::prelude::*;
use crate::ops::gather::{integers, require_vector};
use crate::ops::{broadcast::assign, index::take, order, reshape::regrouped, shift::flip, view::padded_left};
use crate::value::{Tuple, TupleKind};

pub fn register(r: &mut Registry) {
    r.def(
        "sort(a, axis=-1, kind=None, *, stable=None, dim=...)",
        "A copy that is sorted along an axis, with NaN last.",
        "sort([3, 1, 2])",
        |c| {
            refuse_dim(c).and_then(|()| require_kind(c))?;
            along_or_flat(c, "a").and_then(|(x, axis)| order::sort(&x, axis))
        },
    );
    r.def(
        "argsort(a, axis|dim=-1, kind=None, *, stable=None, descending=False)",
        "The positions that sort each lane along an axis. Ties keep their order.",
        "argsort([3, 1, 2])",
        |c| {
            require_kind(c)?;
            let (x, axis) =
                if c.tensor("a")?.rank() == 0 { (padded_left(&c.tensor("a")?, 1)?, 0) } else { along_or_flat(c, "a")? };
            order::argsort(&x, axis, c.flag("descending")?)
        },
    );
    r.def(
        "searchsorted(a, v, side='left', sorter=None)",
        "Where each element of v would go in the sorted vector a.",
        "searchsorted([1, 3, 5], [3, 4])",
        |c| {
            let mut sorted = c.tensor("a")?;
            require_vector(&sorted, "what `searchsorted` searches")?;
            if let Some(sorter) = c.optional("sorter", Value::to_tensor)? {
                require_vector(&sorter, "`sorter`")?;
                sorted = take(&sorted, &integers(&sorter, "`sorter`")?, 0)?;
            }
            order::search(&sorted, &c.tensor("v")?, one_of(c, "side", &[("left", false), ("right", true)])?)
        },
    );
    r.def(
        "digitize(a|x, bins, right=False)",
        "The number of the bin that each element falls in.",
        "digitize([0.5, 2.5], [0, 1, 2])",
        |c| {
            let (x, edges, after) = (c.tensor("a")?, c.tensor("bins")?, !c.flag("right")?);
            require_vector(&edges, "`bins`")?;
            match edges.to_vec::<f64>() {
                Ok(known) if !known.is_sorted() && !known.iter().rev().is_sorted() => {
                    Err(error!(Code::ValueArgument, "the edges of the bins must increase or decrease").blame(&edges))
                }
                Ok(known) if !known.is_sorted() => {
                    Tensor::from(edges.size(0)).sub(order::search(&flip(&edges, &[0])?, &x, after)?)
                }
                _ => order::search(&edges, &x, after),
            }
        },
    );
    r.def(
        "unique(a|ar, return_index=False, return_inverse=False, return_counts=False, axis=None)",
        "The different elements, or slices along an axis, sorted. Data decides how many there are.",
        "unique([3, 1, 3], return_counts=True)",
        |c| {
            let (x, axis) = along_or_flat(c, "a")?;
            let needs_places = c.has("axis") || c.flag("return_index")? || c.flag("return_inverse")?;
            if !needs_places && x.has_data() && !x.count().is(0) {
                let (values, counts) = order::distinct(&x, c.flag("return_counts")?)?;
                return Ok(if let Some(counts) = counts { Value::tuple([values, counts]) } else { values.into() });
            }
            let order::Groups { firsts, inverse, counts } = order::groups(&x, axis)?;
            let inverse = if c.has("axis") { inverse } else { regrouped(&inverse, c.tensor("a")?.axes.clone())? };
            let mut results = vec![take(&x, &firsts, axis)?];
            for (wanted, result) in [("return_index", firsts), ("return_inverse", inverse), ("return_counts", counts)] {
                results.extend(c.flag(wanted)?.then_some(result));
            }
            Ok(if results.len() == 1 { results.remove(0).into() } else { Value::tuple(results) })
        },
    );
    r.def(
        "isin(a|element, test_elements, assume_unique=False, invert=False)",
        "Whether each element is among some others.",
        "isin(arange(4), [1, 3])",
        |c| {
            let found = order::is_in(&c.tensor("a")?, &c.tensor("test_elements")?)?;
            if c.flag("invert")? { found.apply(&ufunc::LOGICAL_NOT) } else { Ok(found) }
        },
    );

    r.def(
        "partition(a, kth, axis=-1)",
        "A copy with the kth element of each lane in its sorted place, no greater one before it, and no lesser one after.",
        "partition([3, 1, 2], 1)",
        partition,
    )
    .no_method();

    r.space("tsr");
    r.def(
        "topk(a|input, k, axis|dim=-1, largest=True, sorted=True)",
        "The k greatest elements along an axis, as `values`, and their `indices`.",
        "topk(array([3, 9, 4]), 2)",
        |c| {
            let x = array(c, "a")?;
            let items = order::topk(&x, c.size("k")?, c.axis("axis", &x)?, c.flag("largest")?, c.flag("sorted")?)?
                .map(Value::from);
            Ok(Value::Tuple(Tuple::new(TupleKind::Named("topk", &["values", "indices"]), items.into())))
        },
    );

    r.space("tensor");
    r.def(
        "sort(a, axis=-1, kind=None, *, stable=None, dim=...)",
        "Sorts along an axis, in place.",
        "x = array([3, 1, 2]); x.sort(); x",
        |c| {
            refuse_dim(c).and_then(|()| require_kind(c))?;
            writing(c, "a", |x| assign(x, &order::sort(x, c.axis("axis", x)?)?))
        },
    );
}

fn partition(c: &Call) -> Result<Tensor> {
    let ((x, axis), places) = (along_or_flat(c, "a")?, integers(&c.tensor("kth")?, "`kth`")?);
    // This refuses places that are out of range.
    take(&x, &places, axis)?;
    if !places.has_data() {
        return Tensor::without_data(x.dtype, x.axes.clone());
    }
    let places = places.to_vec::<i64>()?;
    let places = places.iter().map(|place| place.rem_euclid(x.axes[axis].len().max(1) as i64) as usize);
    order::partition(&x, axis, places.clone().min().unwrap_or(0)..places.max().map_or(0, |last| last + 1))
}

/// Every kind sorts alike here. NumPy goes by the first letter.
fn require_kind(c: &Call) -> Result<()> {
    match c.optional("kind", Value::to_str)? {
        Some(kind) if !kind.to_lowercase().starts_with(['q', 'm', 'h', 's']) => {
            fail!(Code::ValueArgument, "`kind` is 'quicksort', 'mergesort', 'heapsort' or 'stable', not '{kind}'")
        }
        _ => Ok(()),
    }
}
