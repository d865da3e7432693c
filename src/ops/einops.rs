//! einops' patterns: split the axes, reduce some, reorder and repeat, then merge.

use super::axes::AxisRef;
use super::broadcast::broadcast_to;
use super::join::{concat, split_sizes};
use super::pattern::{ELLIPSIS, Pattern, is_name, repeated};
use super::prelude::*;
use super::reduce::Over;
use super::reshape::{flattened, regrouped, reshape};
use super::view::arranged;

pub static REARRANGE: Op = Op::new("rearrange", Class::Reorder);

/// Sizes for some of the pattern's names.
pub type Sizes<'a> = [(&'a str, Axis)];

pub enum Change<'a> {
    Rearrange,
    Repeat,
    Reduce(&'a dyn Fn(&Tensor, &Over) -> Result<Tensor>),
}

/// One axis of a tensor, as the names and numbers of its factors.
struct Group<'a> {
    text: &'a str,
    factors: Vec<&'a str>,
}

fn groups<'a>(pattern: Pattern<'a>, side: &'a str) -> Result<Vec<Group<'a>>> {
    let (mut groups, mut open) = (Vec::<Group>::new(), None);
    let offset = |token: &str| token.as_ptr().addr() - side.as_ptr().addr();
    for token in pattern.tokens(side, true) {
        let is_factor = token == ELLIPSIS || is_name(token) || token.parse::<i64>().is_ok_and(|size| size > 0);
        let factor = (token.parse() != Ok(1)).then_some(token);
        match (token, open, groups.last_mut()) {
            ("(", None, _) => {
                open = Some(token);
                groups.push(Group { text: token, factors: Vec::new() });
            }
            (")", Some(start), Some(group)) => (group.text, open) = (&side[offset(start)..=offset(token)], None),
            ("(", ..) => return Err(pattern.malformed(token, "parentheses in a pattern cannot be nested")),
            _ if !is_factor => {
                return Err(pattern.malformed(token, format!("`{token}` cannot stand here in a pattern")));
            }
            (_, Some(_), Some(group)) => group.factors.extend(factor),
            _ => groups.push(Group { text: token, factors: factor.into_iter().collect() }),
        }
    }
    if let Some(start) = open {
        return Err(pattern.malformed(start, "this parenthesis of the pattern is never closed"));
    }
    match repeated(&Vec::from_iter(factors(&groups).filter(|factor| !is_number(factor) && *factor != "_"))) {
        Some(name) => Err(pattern.malformed(name, format!("`{name}` is twice on one side of the pattern"))),
        None => Ok(groups),
    }
}

fn factors<'a>(groups: &[Group<'a>]) -> impl Iterator<Item = &'a str> {
    groups.iter().flat_map(|group| group.factors.iter().copied())
}

/// A number is an axis of its own, whatever other numbers there are.
fn is_number(factor: &str) -> bool {
    factor != ELLIPSIS && !is_name(factor)
}

fn given_size(factor: &str, sizes: &Sizes) -> Option<Axis> {
    let named = || sizes.iter().find(|size| size.0 == factor).map(|size| size.1.clone());
    factor.parse::<i64>().ok().map(|size| Axis::given(size, None)).or_else(named)
}

/// The axes that the factors of `group` cut one axis of `x` into.
fn split_axis(pattern: Pattern, group: &Group, x: &Tensor, at: usize, sizes: &Sizes) -> Result<Axes> {
    let (axis, text) = (&x.axes[at], group.text);
    let given: Vec<_> = group.factors.iter().map(|factor| given_size(factor, sizes)).collect();
    let covered: Dim = given.iter().flatten().map(|part| part.size.clone()).product();
    let refuse = |message: String, why| {
        pattern.point(Error::new(Code::ShapeEinops, message).because(why).blame_axis(x, at), text, axis.to_string())
    };
    let open: Vec<_> = group.factors.iter().zip(&given).filter(|each| each.1.is_none()).map(|each| *each.0).collect();
    match open[..] {
        [] => require(axis.size.equals(&covered))
            .map_err(|why| refuse(format!("`{text}` has size {covered}, but axis {at} has size {axis}"), why))?,
        [_] => {
            require(covered.at_least(1)).and_then(|()| require(axis.size.divisible_by(&covered))).map_err(|why| {
                refuse(format!("cannot split axis {at} into `{text}`: {axis} does not divide by {covered}"), why)
            })?
        }
        [first, ..] => {
            let error =
                pattern.malformed(text, format!("cannot work out several sizes of one axis: {}", joined(&open)));
            return Err(error.help(format!("give all but one, as in `{first}=2`")));
        }
    }
    if given.len() == 1 {
        return Ok(given.iter().map(|part| part.as_ref().map_or(axis.clone(), |part| axis.joined(part))).collect());
    }
    let rest = Axis::new(axis.size.refreshed().floor_div(&covered));
    let parts: Axes = given.into_iter().map(|part| part.unwrap_or(rest.clone())).collect();
    // A reshape of the axis alone gives the parts the names of its factors.
    let alone = Tensor::without_data(x.dtype, std::slice::from_ref(axis).into())?;
    Ok(reshape(&alone, parts.clone()).map_or(parts, |split| split.axes.clone()))
}

/// A view of `x` with an axis for each factor, and the factor of each. `...` is there once for each of its axes.
fn split<'a>(
    pattern: Pattern,
    side: &str,
    inputs: &[Group<'a>],
    x: &Tensor,
    sizes: &Sizes,
) -> Result<(Tensor, Vec<&'a str>)> {
    if let Some(group) = inputs.iter().find(|group| group.text != ELLIPSIS && group.factors.contains(&ELLIPSIS)) {
        return Err(pattern.malformed(group.text, "`...` can be in parentheses only after the arrow"));
    }
    let spare = pattern.spare_axes(side, inputs.len(), factors(inputs).any(|factor| factor == ELLIPSIS), x)?;
    let each_axis =
        inputs.iter().flat_map(|group| std::iter::repeat_n(group, if group.text == ELLIPSIS { spare } else { 1 }));
    let (mut axes, mut labels) = (Axes::new(), Vec::new());
    for (at, group) in each_axis.enumerate() {
        axes.extend(split_axis(pattern, group, x, at, sizes)?);
        labels.extend(&group.factors);
    }
    Ok((regrouped(x, axes)?, labels))
}

/// Requires that only a reduction drops factors, and only a repeat adds them.
fn require_balance(
    pattern: Pattern,
    inputs: &[Group],
    outputs: &[Group],
    change: &Change,
    sizes: &Sizes,
) -> Result<()> {
    let has = |side: &[Group], factor: &str| !is_number(factor) && factors(side).any(|each| each == factor);
    if let Some(lost) = factors(inputs).find(|factor| !has(outputs, factor) && !matches!(change, Change::Reduce(_))) {
        let error = pattern.malformed(lost, format!("`{lost}` is only on the left of the pattern"));
        return Err(error.help("write it on the right too, or drop it with `reduce`"));
    }
    for new in factors(outputs).filter(|factor| !has(inputs, factor)) {
        if !matches!(change, Change::Repeat) || new == ELLIPSIS {
            let error = pattern.malformed(new, format!("`{new}` is only on the right of the pattern"));
            return Err(error.help("write it on the left too, or add an axis with `repeat`"));
        } else if given_size(new, sizes).is_none() {
            return Err(pattern.malformed(new, format!("the new axis `{new}` needs a size, as in `{new}=2`")));
        }
    }
    match sizes.iter().find(|size| !has(inputs, size.0) && !has(outputs, size.0)) {
        Some((unused, _)) => Err(pattern.malformed(pattern.text, format!("the pattern has no axis `{unused}`"))),
        None => Ok(()),
    }
}

pub fn transform(x: &Tensor, pattern: Pattern, change: Change, sizes: &Sizes) -> Result<Tensor> {
    let (left, right) = pattern.both_sides()?;
    let (inputs, outputs) = (groups(pattern, left)?, groups(pattern, right)?);
    if let Some(blank) = factors(&inputs).chain(factors(&outputs)).find(|factor| *factor == "_") {
        return Err(pattern.malformed(blank, "an axis needs a name here: `_` is only for `parse_shape`"));
    }
    require_balance(pattern, &inputs, &outputs, &change, sizes)?;
    let (mut x, mut labels) = split(pattern, left, &inputs, x, sizes)?;
    let stays = |label: &str| !is_number(label) && factors(&outputs).any(|factor| factor == label);
    let over = Over { axes: (0..labels.len()).filter(|&at| !stays(labels[at])).collect(), keepdims: false };
    if let (Change::Reduce(reduce), false) = (change, over.axes.is_empty()) {
        let expected = Tensor::without_data(x.dtype, over.remaining(&x))?;
        x = reduce(&x, &over)?;
        if x.rank() != expected.rank() || require(x.count().equals(expected.count())).is_err() {
            fail!(Code::ShapeEinops, "the reduction must give {expected}, but it gave {x}");
        }
        x = regrouped(&x, expected.axes.clone())?;
        labels.retain(|label| stays(label));
    }
    let (mut order, mut stretched, mut merged) = (Vec::new(), Axes::new(), Axes::new());
    for group in &outputs {
        let start = stretched.len();
        for &factor in &group.factors {
            let own: Vec<usize> = (0..labels.len()).filter(|&at| labels[at] == factor).collect();
            let new = given_size(factor, sizes).filter(|_| own.is_empty());
            order.extend(own.iter().copied().map(Some).chain(new.iter().map(|_| None)));
            stretched.extend(own.iter().map(|&at| x.axes[at].clone()).chain(new));
        }
        match &stretched[start..] {
            parts if group.text == ELLIPSIS => merged.extend(parts.iter().cloned()),
            [] => merged.push(Axis::inserted()),
            parts => merged.push(Axis::merged(parts)),
        }
    }
    let ordered = arranged(&x, order.iter().copied())?;
    let repeats = order.contains(&None);
    let result = regrouped(&if repeats { broadcast_to(&ordered, stretched)? } else { ordered }, merged)?;
    Ok(if over.axes.is_empty() { result } else { result.scalar_if_rank_0() })
}

/// The axis of `x` that each name stands for.
pub fn parse_shape<'a>(x: &Tensor, pattern: Pattern<'a>) -> Result<Vec<(&'a str, Axis)>> {
    let listed = groups(pattern, pattern.text)?;
    if let Some(group) = listed.iter().find(|group| group.factors.len() > 1) {
        return Err(pattern.malformed(group.text, "`parse_shape` cannot split an axis"));
    }
    let (x, labels) = split(pattern, pattern.text, &listed, x, &[])?;
    Ok(labels.into_iter().zip(x.axes.iter().cloned()).filter(|(label, _)| is_name(label) && *label != "_").collect())
}

/// How many axes stand before and after the `*` of a packing pattern.
fn around_star(pattern: Pattern) -> Result<(usize, usize)> {
    let labels = pattern.tokens(pattern.text, true);
    if let Some(stray) = repeated(&labels).or(labels.iter().copied().find(|label| *label != "*" && !is_name(label))) {
        return Err(pattern.malformed(stray, format!("`{stray}` cannot stand here: write different names and one `*`")));
    }
    let star = labels.iter().position(|label| *label == "*");
    let star = star.ok_or_else(|| pattern.malformed(pattern.text, "the pattern needs a `*` for the packed axis"))?;
    Ok((star, labels.len() - star - 1))
}

/// The joined tensor, and the axes that `*` stood for in each input.
pub fn pack(inputs: &[Tensor], pattern: Pattern) -> Result<(Tensor, Vec<Axes>)> {
    let (before, after) = around_star(pattern)?;
    let (mut flat, mut shapes) = (Vec::new(), Vec::new());
    for x in inputs {
        let run = before..before + pattern.spare_axes(pattern.text, before + after + 1, true, x)?;
        shapes.push(x.axes[run.clone()].into());
        flat.push(flattened(x, run)?);
    }
    Ok((concat(&flat, &AxisRef::Number(before as i64))?, shapes))
}

/// One of `shapes` may hold a -1, and takes what is left.
pub fn unpack(x: &Tensor, shapes: &[Axes], pattern: Pattern) -> Result<Vec<Tensor>> {
    let (before, after) = around_star(pattern)?;
    pattern.spare_axes(pattern.text, before + after + 1, false, x)?;
    let is_open = |shape: &Axes| shape.iter().any(|axis| axis.size.is(-1));
    let given = || shapes.iter().filter(|shape| !is_open(shape));
    given().try_for_each(|shape| super::create::require_sizes(shape))?;
    let covered: Dim = given().map(|shape| element_count(shape)).sum();
    let fits = match shapes.len() - given().count() {
        0 => x.size(before).equals(&covered),
        1 => x.size(before).at_least(&covered),
        _ => fail!(Code::ShapeEinops, "only one of the packed shapes can hold a -1"),
    };
    require(fits).map_err(|why| {
        error!(Code::ShapeEinops, "the packed shapes add up to {covered}, but the axis `*` has size {}", x.axes[before])
            .because(why)
            .blame_axis(x, before)
    })?;
    let lengths =
        shapes.iter().map(|shape| if is_open(shape) { x.size(before) - &covered } else { element_count(shape) });
    let restored = |(part, shape): (&Tensor, &Axes)| {
        reshape(part, [&x.axes[..before], shape, &x.axes[before + 1..]].concat().into())
    };
    split_sizes(x, lengths, before)?.iter().zip(shapes).map(restored).collect()
}
