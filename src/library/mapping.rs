//! Functions that call a function for each element or slice. Without data, one call stands for all.

use super::prelude::*;
use crate::eval::Builtin;
use crate::journal::Shared;
use crate::object::Arg;
use crate::ops::axes::{AxisRef, require_same};
use crate::ops::broadcast::{broadcast, broadcast_to};
use crate::ops::create::{full, positions, zeros};
use crate::ops::index::{Index, along};
use crate::ops::join::{shared_axes, stack};
use crate::ops::reshape::{flattened, ravel, regrouped};
use crate::ops::view::{moved, padded_right};
use crate::value::{Tuple, deep};

pub fn register(r: &mut Registry) {
    r.space("numpy");
    r.def(
        "apply_along_axis(func1d, axis, arr, *args, **keywords)",
        "Calls a function on each vector along an axis. The axes of its result take the place of that axis.",
        "apply_along_axis(lambda v: v[::-1], 1, eye(2, 3))",
        apply_along_axis,
    )
    .no_method();
    r.def(
        "vectorize(pyfunc, otypes=None, *, excluded=None)",
        "Makes a function of numbers into one of tensors, which broadcast.",
        "vectorize(lambda a, b: a if a > b else b)(arange(4), 2)",
        |c| Ok(wrapper("vectorized", [c.get("pyfunc"), c.get("otypes"), c.get("excluded")], vectorized)),
    )
    .no_method();
    r.def(
        "fromfunction(function, shape, *, dtype=None, **keywords)",
        "Calls a function once, with a tensor of the given shape for each axis, which holds the positions along it.",
        "fromfunction(lambda i, j: 10 * i + j, (2, 3))",
        |c| {
            let (axes, dtype) = (c.shape("shape")?, c.dtype()?.unwrap_or(DType::F64));
            let grid = |at: usize| full(dtype, axes.clone(), &padded_right(&positions(&axes[at])?, axes.len() - at)?);
            let grids = (0..axes.len()).map(|at| Ok(Arg::new(grid(at)?.into(), None)));
            c.interp.call(c.get("function"), &grids.chain(passed_keywords(c).map(Ok)).collect::<Result<Vec<_>>>()?)
        },
    )
    .no_method();
    r.space("tsr");
    r.def(
        "vmap(f|fun, in_axes=0, out_axes=0)",
        "Makes a function of one example into one of a batch, which lies on `in_axes` and comes out on `out_axes`.",
        "vmap(dot, in_axes=(0, None))(ones((5, 3)), arange(3))",
        |c| Ok(wrapper("vmapped", [c.get("f"), c.get("in_axes"), c.get("out_axes")], vmapped)),
    )
    .no_method();
}

/// A function that runs `body` with the values that it was made from.
fn wrapper<const N: usize>(
    name: &'static str,
    settings: [&Value; N],
    body: fn(&Call, &[Value]) -> Result<Value>,
) -> Value {
    // Wrappers can nest to any depth, and both a tuple's drop and `deep` grow the stack.
    let settings = Value::tuple(settings.map(Value::clone));
    let run = move |c: &Call| deep(0, || body(c, &settings.to_several()?));
    Value::opaque(Builtin::new("", None, name, Some("*args, **keywords"), "", "", Box::new(run)))
}

fn passed_keywords(c: &Call) -> impl Iterator<Item = Arg> {
    let is_passed = |arg: &&Arg| c.keywords().any(|(name, _)| arg.name.is_some_and(|own| own.text() == name));
    c.args.iter().filter(is_passed).cloned()
}

/// The results of a function for each position along one axis.
struct Results {
    axis: Axis,
    /// Never empty. Unless `is_complete`, there is one that stands for all.
    each: Vec<Value>,
    is_complete: bool,
}

impl Results {
    /// Calls `function` with the slices of `inputs`, whose first axes are all `axis`.
    fn of(axis: Axis, inputs: &[Tensor], function: &dyn Fn(Vec<Tensor>) -> Result<Value>) -> Result<Self> {
        let length = axis.size.known().filter(|&length| length > 0 && crate::tensor::keeps_data(length as usize));
        let each = match length.filter(|_| inputs.iter().all(Tensor::has_data)) {
            Some(length) => {
                crate::limits::reserve(length as u128 * 256, || format!("a list of {length} results"))?;
                let slices = |at: i64| inputs.iter().map(|x| along(x, 0, Index::At(at.into()))).collect::<Result<_>>();
                let call = |at| crate::limits::check_interrupt().and_then(|()| function(slices(at)?));
                return Ok(Self { axis, each: (0..length).map(call).collect::<Result<_>>()?, is_complete: true });
            }
            None => {
                // An empty batch has data, and its function may need some.
                let make =
                    if axis.size.is(0) && inputs.iter().all(Tensor::has_data) { zeros } else { Tensor::without_data };
                let slices = inputs.iter().map(|x| make(x.dtype, x.axes[1..].into()).map(Tensor::scalar_if_rank_0));
                vec![function(slices.collect::<Result<_>>()?)?]
            }
        };
        Ok(Self { axis, each, is_complete: false })
    }

    /// The results for each item, if the function gives a container.
    fn items(&self) -> Option<Vec<Self>> {
        let rows: Vec<_> = self.each.iter().map(branches).collect::<Option<_>>()?;
        let item = |row: &Vec<Value>, at: usize| row.get(at).cloned().unwrap_or(Value::None);
        let column =
            |at| Self { axis: self.axis.clone(), each: rows.iter().map(|row| item(row, at)).collect(), ..*self };
        Some((0..rows[0].len()).map(column).collect())
    }

    /// One tensor, with the axis first. The first result decides the dtype, unless one is given.
    fn stacked(&self, dtype: Option<DType>) -> Result<Tensor> {
        let first = self.each[0].to_array(dtype)?;
        let axes = std::iter::once(&self.axis).chain(&first.axes).cloned().collect();
        if !self.is_complete {
            return if self.axis.size.is(0) {
                zeros(first.dtype, axes)
            } else {
                Tensor::without_data(first.dtype, axes)
            };
        }
        let rows = self.each.iter().map(|result| result.to_array(Some(first.dtype))).collect::<Result<Vec<_>>>()?;
        shared_axes(&rows, None, "the function's results differ in shape", "result")?;
        Ok(stack(&rows, &AxisRef::Number(0))?.with_axes(axes))
    }
}

fn apply_along_axis(c: &Call) -> Result<Tensor> {
    let x = c.tensor("arr")?;
    let (axis, others) = (c.axis("axis", &x)?, x.rank().saturating_sub(1));
    let lanes = moved(&x, &[axis], &[others])?;
    let flat = flattened(&lanes, 0..others)?;
    let results = Results::of(flat.axes[0].clone(), std::slice::from_ref(&flat), &|lane| {
        let args = lane.into_iter().map(Value::from).chain(c.rest("args")).map(|value| Arg::new(value, None));
        c.interp.call(c.get("func1d"), &Vec::from_iter(args.chain(passed_keywords(c))))
    })?;
    let stacked = results.stacked(None)?;
    let whole = regrouped(&stacked, [&lanes.axes[..others], &stacked.axes[1..]].concat().into())?;
    moved(&whole, &Vec::from_iter(others..whole.rank()), &Vec::from_iter(axis..axis + whole.rank() - others))
}

fn vectorized(c: &Call, settings: &[Value]) -> Result<Value> {
    let excluded = if settings[2].is_none() { Vec::new() } else { c.interp.items(&settings[2])? };
    let names = |each: &Value, at: usize| match c.args[at].name {
        Some(name) => each.to_str().is_ok_and(|text| &*text == name.text()),
        None => each.to_int().is_ok_and(|position| position == at as i128),
    };
    let mapped: Vec<_> = (0..c.args.len()).filter(|&at| !excluded.iter().any(|each| names(each, at))).collect();
    let inputs = mapped.iter().map(|&at| c.args[at].value.to_array(None)).collect::<Result<Vec<_>>>()?;
    let axes = broadcast(&Vec::from_iter(&inputs), "pair the arguments")?;
    let flat = inputs.iter().map(|x| ravel(&broadcast_to(x, axes.clone())?)).collect::<Result<Vec<_>>>()?;
    let is_first = std::cell::Cell::new(true);
    let results = Results::of(Axis::merged(&axes), &flat, &|elements| {
        // The first call decides the dtype and gets NumPy's scalars; the others get Python's numbers.
        let is_first = is_first.replace(false);
        let convert = |x: &Tensor| if is_first || x.is_tracked() { x.clone().into() } else { Value::item_of(x) };
        let mut args = c.args.to_vec();
        mapped.iter().zip(&elements).for_each(|(&at, x)| args[at].value = convert(x));
        c.interp.call(&settings[0], &args)
    })?;
    let dtypes = match &settings[1] {
        Value::None => Vec::new(),
        Value::Str(codes) => codes.chars().map(|code| code.to_string().into()).collect(),
        listed => listed.to_several()?,
    };
    let output =
        |(at, results): (usize, &Results)| match results.stacked(dtypes.get(at).map(Value::to_dtype).transpose()?) {
            Ok(stacked) if stacked.rank() == 1 => regrouped(&stacked, axes.clone()),
            Ok(_) => fail!(Code::ShapeRank, "a vectorized function gives numbers, not {}", results.each[0].described()),
            Err(error) if error.is_unknowable() && at < dtypes.len() => {
                Tensor::without_data(dtypes[at].to_dtype()?, axes.clone())
            }
            error => error,
        };
    match results.items() {
        Some(items) => items.iter().enumerate().map(output).collect::<Result<Vec<_>>>().map(Value::tuple),
        None => output((0, &results)).map(Value::from),
    }
}

/// The items of a container that is mapped item by item. A list of numbers is one tensor instead.
fn branches(value: &Value) -> Option<Vec<Value>> {
    let is_part = |item: &Value| matches!(item, Value::Tensor(_) | Value::Tuple(_) | Value::Dict(_));
    match value {
        Value::Dict(dict) => Some(dict.read().known().ok()?.map(|entry| entry.1.clone()).collect()),
        Value::List(_) => value.listed().filter(|items| items.first().is_some_and(is_part)),
        _ => value.listed(),
    }
}

/// A container like `model`, with other items.
fn rebuilt(model: &Value, items: Vec<Value>) -> Value {
    match model {
        Value::Tuple(tuple) => Value::Tuple(Tuple::new(tuple.kind, items)),
        Value::Dict(dict) => {
            let mut copy = dict.read().clone();
            copy.values_mut().zip(items).for_each(|(value, item)| *value = item);
            Value::Dict(Shared::new(copy))
        }
        _ => Value::list(items),
    }
}

/// The axis for each of the `wanted` items of `container`, from one for all or a container of them.
fn axes_for(container: &Value, wanted: usize, axes: &Value, name: &str) -> Result<Vec<Value>> {
    let each = match (container, axes) {
        (Value::Dict(own), Value::Dict(axes)) => {
            own.read().keyed().filter_map(|(key, _)| axes.read().get(&key).transpose()).collect::<Result<_>>()?
        }
        _ => axes.listed().unwrap_or_else(|| vec![axes.clone(); wanted]),
    };
    if each.len() != wanted {
        fail!(Code::TypeArguments, "`{name}` gives {} for {}", count(each.len(), "axis"), count(wanted, "value"));
    }
    Ok(each)
}

/// `value` with each tensor that has a mapped axis replaced by what `change` makes of the two.
fn with_mapped(
    value: &Value,
    axes: &Value,
    depth: usize,
    change: &mut dyn FnMut(Tensor, usize) -> Value,
) -> Result<Value> {
    if axes.is_none() || value.is_none() {
        return Ok(value.clone());
    }
    let Some(items) = branches(value) else {
        let x = value.to_tensor()?;
        return axes.to_axis_ref()?.of(&x).map(|axis| change(x, axis));
    };
    let axes = axes_for(value, items.len(), axes, "in_axes")?;
    let items = items.iter().zip(&axes).map(|(item, axis)| deep(depth, || with_mapped(item, axis, depth + 1, change)));
    Ok(rebuilt(value, items.collect::<Result<_>>()?))
}

fn vmapped(c: &Call, settings: &[Value]) -> Result<Value> {
    let mut in_axes = axes_for(&Value::None, c.rest("args").len(), &settings[1], "in_axes")?.into_iter();
    // Keyword arguments are mapped over their first axis.
    let in_axes: Vec<_> =
        c.args.iter().map(|arg| arg.name.is_none().then(|| in_axes.next()).flatten().unwrap_or(0_i64.into())).collect();
    let mut mapped: Vec<(usize, Tensor, usize)> = Vec::new();
    for (at, arg) in c.args.iter().enumerate() {
        with_mapped(&arg.value, &in_axes[at], 0, &mut |x, axis| {
            mapped.push((at, x, axis));
            Value::None
        })?;
    }
    let Some((first_at, first, first_axis)) = mapped.first() else {
        fail!(Code::ValueArgument, "`vmap` needs at least one argument with an axis to map over")
    };
    let mut batch = first.axes[*first_axis].clone();
    for (at, x, axis) in &mapped {
        batch = batch.joined(&require_same((first, *first_axis), (x, *axis), Code::ShapeVmap, |one, other| {
            format!("the mapped axis has size {one} in argument {first_at}, but {other} in argument {at}")
        })?);
    }
    let inputs = mapped.iter().map(|(_, x, axis)| moved(x, &[*axis], &[0])).collect::<Result<Vec<_>>>()?;
    let results = Results::of(batch, &inputs, &|slices| {
        let (mut args, mut slices) = (c.args.to_vec(), slices.into_iter());
        for (arg, axes) in args.iter_mut().zip(&in_axes) {
            arg.value = with_mapped(&arg.value, axes, 0, &mut |_, _| slices.next().into())?;
        }
        c.interp.call(&settings[0], &args)
    })?;
    batched(&results, &settings[2], 0)
}

fn batched(results: &Results, out_axes: &Value, depth: usize) -> Result<Value> {
    let first = &results.each[0];
    if out_axes.is_none() || first.is_none() {
        return Ok(first.clone());
    } else if let Some(items) = results.items() {
        let axes = axes_for(first, items.len(), out_axes, "out_axes")?;
        let each = items.iter().zip(&axes).map(|(item, axis)| deep(depth, || batched(item, axis, depth + 1)));
        return Ok(rebuilt(first, each.collect::<Result<_>>()?));
    }
    let stacked = results.stacked(None)?;
    moved(&stacked, &[0], &[out_axes.to_axis_ref()?.of(&stacked)?]).map(Value::from)
}
