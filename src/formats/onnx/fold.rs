//! Turns the nodes with which exporters compute shapes into Python's arithmetic on sizes, which needs no line.

use super::site::Site;
use super::stored::dtype;
use super::term::{Item, MOST_ITEMS, Term};
use crate::kernels::DType::{self, Bool, I32, I64};

/// An end of a slice that stands for "all the rest".
const FAR: i64 = i32::MAX as i64;

/// The node's result, if it is one of its inputs or can be written where it is used.
pub fn folded(site: &Site) -> Option<Term> {
    let (first, operator) = (site.input(0).filter(|_| site.outputs == 1)?, &*site.node.operator);
    let vector = |items: Vec<Item>| (items.len() <= MOST_ITEMS).then(|| Term::of_items(items, false, first.dtype));
    let is_first_axis = |axes: &[i64]| matches!(axes, [0 | -1]);
    match operator {
        "Identity" => return Some(first.clone()),
        "Cast" if dtype(site.int("to", 0)) == Some(first.dtype) => return Some(first.clone()),
        "Shape" => {
            let whole = first.shape.clone().or_else(|| Some(vec![Item::Int(vector_of(first)?.len() as i64)]));
            let whole = whole.unwrap_or_else(|| vec![Item::Run(format!("{}.shape", first.text))]);
            return part(&whole, site.int("start", 0), site.int("end", FAR), I64);
        }
        _ => {}
    }
    let items = first.items.as_deref().filter(|_| matches!(first.dtype, I64 | I32 | Bool))?;
    match operator {
        "Cast" => {
            let target = dtype(site.int("to", 0))?;
            let fits = |item: &Item| {
                target == I64 || (target == I32 && item.int().is_none_or(|int| int.abs_diff(0) < 1 << 31))
            };
            (matches!(target, I64 | I32) && items.iter().all(fits))
                .then(|| Term::of_items(items.into(), first.is_scalar, target))
        }
        "Gather" if !first.is_scalar && is_first_axis(&[site.int("axis", 0)]) => {
            let picked = site.input(1)?.ints()?.into_iter().map(|at| item_at(items, at)).collect::<Option<_>>()?;
            Some(Term::of_items(picked, site.input(1)?.is_scalar, first.dtype))
        }
        "Slice" if !first.is_scalar => {
            let (starts, ends) = (site.constants("starts", 1)?, site.constants("ends", 2)?);
            match (&starts[..], &ends[..], &site.constants("axes", 3)?[..], &site.constants("steps", 4)?[..]) {
                ([start], [end], [] | [0 | -1], [] | [1]) => part(items, *start, *end, first.dtype),
                _ => None,
            }
        }
        "Unsqueeze" if first.is_scalar && is_first_axis(&site.constants("axes", 1)?) => vector(items.into()),
        "Squeeze" if vector_of(first)?.len() == 1 && matches!(site.constants("axes", 1)?[..], [] | [0 | -1]) => {
            Some(Term::of_items(items.into(), true, first.dtype))
        }
        "Reshape" => match site.input(1)?.ints()?[..] {
            [-1] => vector(items.into()),
            [length] if length == first.counted()?.len() as i64 => vector(items.into()),
            [] if first.counted()?.len() == 1 => Some(Term::of_items(items.into(), true, first.dtype)),
            _ => None,
        },
        "Concat" if is_first_axis(&[site.int("axis", 0)]) => {
            let parts = site.inputs.iter().map(|term| term.as_ref().filter(|term| !term.is_scalar)?.items.clone());
            vector(parts.collect::<Option<Vec<_>>>()?.concat())
        }
        "Where" => each(site, site.dtype(1), |row| row.get(if row[0].int()? == 0 { 2 } else { 1 }).copied().cloned()),
        "Equal" => each(site, Bool, |row| match row {
            [Item::Int(a), Item::Int(b)] => Some(Item::Int((a == b).into())),
            [Item::Size(_), Item::Int(..0)] | [Item::Int(..0), Item::Size(_)] => Some(Item::Int(0)),
            _ => None,
        }),
        "Neg" if first.dtype == I64 => each(site, I64, |row| arithmetic("Mul", &Item::Int(-1), row[0])),
        "Add" | "Sub" | "Mul" | "Div" | "Mod" if first.dtype == I64 => {
            each(site, I64, |row| arithmetic(operator, row[0], row.get(1)?))
        }
        _ => None,
    }
}

/// `ConstantOfShape`, where it gives a short vector of integers.
pub fn filled(site: &Site, value: &Term) -> Option<Term> {
    match (&site.input(0)?.ints()?[..], value.counted()?) {
        ([length], [item]) if value.dtype == I64 && (0..=MOST_ITEMS as i64).contains(length) => {
            Some(Term::of_items(vec![item.clone(); *length as usize], false, I64))
        }
        _ => None,
    }
}

fn vector_of(term: &Term) -> Option<&[Item]> {
    term.counted().filter(|_| !term.is_scalar)
}

fn item_at(items: &[Item], at: i64) -> Option<Item> {
    match items {
        [Item::Run(run)] => Some(Item::Size(format!("{run}[{at}]"))),
        _ if items.iter().any(Item::is_run) => None,
        _ => items.get(usize::try_from(if at < 0 { at + items.len() as i64 } else { at }).ok()?).cloned(),
    }
}

/// A slice of width 1 from a shape of unknown rank is one size to arithmetic, but as a tensor it may be empty.
fn part(items: &[Item], start: i64, end: i64, dtype: DType) -> Option<Term> {
    let whole = Term::of_items(sliced(items, start, end)?, false, dtype);
    let is_single = if start == -1 { end >= FAR } else { start.checked_add(1) == Some(end) };
    match items {
        [Item::Run(_)] if is_single => Some(Term { items: Some(vec![item_at(items, start)?]), ..whole }),
        _ => Some(whole),
    }
}

fn sliced(items: &[Item], start: i64, end: i64) -> Option<Vec<Item>> {
    let length = items.len() as i64;
    let place = |at: i64| (if at < 0 { at + length } else { at }).clamp(0, length) as usize;
    match items {
        _ if start == 0 && end >= FAR => Some(items.into()),
        [Item::Run(run)] => Some(vec![Item::Run(format!("{run}[{}]", bounds(&Item::Int(start), &Item::Int(end), 1)))]),
        _ if items.iter().any(Item::is_run) => None,
        _ => Some(items.get(place(start)..place(end)).unwrap_or_default().into()),
    }
}

/// Whether the end of a slice lies beyond any axis.
pub fn is_open(end: i64, step: i64) -> bool {
    if step > 0 { end >= FAR } else { end <= -FAR }
}

/// `start:end:step`, without the parts that go without saying.
pub fn bounds(start: &Item, end: &Item, step: i64) -> String {
    let start = if step > 0 && start.int() == Some(0) { String::new() } else { start.to_string() };
    let end = if end.int().is_some_and(|end| is_open(end, step)) { String::new() } else { end.to_string() };
    if step == 1 { format!("{start}:{end}") } else { format!("{start}:{end}:{step}") }
}

/// Combines the inputs item by item, with broadcasting.
fn each(site: &Site, dtype: DType, combine: impl Fn(&[&Item]) -> Option<Item>) -> Option<Term> {
    let all = site.inputs.iter().map(|term| term.as_ref()?.counted()).collect::<Option<Vec<_>>>()?;
    let length = all.iter().map(|items| items.len()).find(|length| *length != 1).unwrap_or(1);
    all.iter().all(|items| [1, length].contains(&items.len())).then_some(())?;
    let row = |at: usize| combine(&Vec::from_iter(all.iter().map(|items| &items[at % items.len()])));
    let is_scalar = site.inputs.iter().flatten().all(|term| term.is_scalar);
    Some(Term::of_items((0..length).map(row).collect::<Option<_>>()?, is_scalar, dtype))
}

fn arithmetic(operator: &str, a: &Item, b: &Item) -> Option<Item> {
    let are_natural = a.is_natural() && b.is_natural();
    let (sign, exact): (_, fn(i64, i64) -> Option<i64>) = match operator {
        "Add" => ("+", i64::checked_add),
        "Sub" => ("-", i64::checked_sub),
        "Mul" => ("*", i64::checked_mul),
        // Python and ONNX round negative quotients differently.
        "Div" if are_natural => ("//", i64::checked_div),
        "Mod" if are_natural => ("%", i64::checked_rem),
        _ => return None,
    };
    if let Some((a, b)) = a.int().zip(b.int()) {
        return exact(a, b).map(Item::Int);
    }
    let text = format!("{} {sign} {}", a.operand(), b.operand());
    Some(if are_natural && sign != "-" { Item::Size(text) } else { Item::Signed(text) })
}
