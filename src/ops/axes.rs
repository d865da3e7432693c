//! Axis numbers and names.

use super::prelude::*;
use crate::shape::{Facts, Refusal};
use std::rc::Rc;

/// An axis as the program gives it.
#[derive(Clone)]
pub enum AxisRef {
    Number(i64),
    Name(Rc<str>),
}

impl AxisRef {
    pub fn of(&self, x: &Tensor) -> Result<usize> {
        self.among(x, x.rank())
    }

    /// Its position among `rank` axes, which is more than `x` has when axes are being added.
    pub fn among(&self, x: &Tensor, rank: usize) -> Result<usize> {
        let number = match self {
            Self::Number(number) => *number,
            Self::Name(name) => return named(x, name),
        };
        let position = if number < 0 { number + rank as i64 } else { number };
        if (0..rank as i64).contains(&position) {
            return Ok(position as usize);
        }
        let subject = if rank == x.rank() { format!("{x} has") } else { "the result has".into() };
        let error =
            error!(Code::ShapeAxis, "axis {number} is out of range: {subject} {}", count(rank, "axis")).blame(x);
        Err(match rank {
            0 => error.help("a scalar has no axes"),
            1 => error.help("the only axis is 0, or -1"),
            _ => error.help(format!("axes count from 0 to {}, or from -{rank} to -1", rank - 1)),
        })
    }
}

fn named(x: &Tensor, name: &str) -> Result<usize> {
    let names: Vec<_> = x.axes.iter().map(|axis| axis.name.map(|name| name.symbol.text())).collect();
    match (0..x.rank()).filter(|&axis| names[axis] == Some(name)).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        [] => Err(error!(Code::ShapeAxis, "{x} has no axis named `{name}`")
            .suggest(name, names.into_iter().flatten())
            .blame(x)),
        ref several => Err(error!(Code::ShapeAxis, "the name `{name}` is on axes {} of {x}", joined(several))
            .help("give the axis by its number")
            .blame(x)),
    }
}

/// The positions of several different axes among `rank`.
pub fn distinct(axes: &[AxisRef], x: &Tensor, rank: usize) -> Result<Vec<usize>> {
    let mut positions = Vec::new();
    for axis in axes {
        let position = axis.among(x, rank)?;
        if positions.contains(&position) {
            return Err(error!(Code::ShapeAxis, "axis {position} is given twice").blame(x));
        }
        positions.push(position);
    }
    Ok(positions)
}

/// `the last axis`, or `axis 1`.
pub fn describe(axis: usize, rank: usize) -> String {
    if axis + 1 == rank && rank > 1 { "the last axis".into() } else { format!("axis {axis}") }
}

/// Requires that an axis of `a` and one of `b` have one size. `message` gets the two as they print.
pub fn require_same(
    a: (&Tensor, usize),
    b: (&Tensor, usize),
    code: Code,
    message: impl FnOnce(&Axis, &Axis) -> String,
) -> Result<Axis> {
    let (one, other) = (&a.0.axes[a.1], &b.0.axes[b.1]);
    if one.size == other.size {
        return Ok(one.joined(other));
    }
    if matches!(code, Code::ShapeLayer | Code::ShapeChannels | Code::ShapeMatmul) {
        crate::shape::note_demand(&one.size, &other.size);
    }
    let before = (!one.size.is(0) && !other.size.is(0)).then(Facts::current);
    let verdict = require(one.size.equals(&other.size)).and_then(|()| match before {
        // `x[2:]` and `x[1:]` agree only where both are empty, which no program means.
        Some(before) if !Rc::ptr_eq(&before, &Facts::current()) && one.size.equals(0).is_certain() => {
            before.restore();
            Err(Refusal::Never)
        }
        _ => Ok(()),
    });
    match verdict {
        Ok(()) => Ok(one.joined(other)),
        Err(why) => Err(Error::new(code, message(one, other)).because(why).blame_axis(a.0, a.1).blame_axis(b.0, b.1)),
    }
}

/// Requires `rank` axes or more, for the operation `name`.
pub fn require_rank(x: &Tensor, rank: usize, name: &str) -> Result<()> {
    if x.rank() >= rank {
        return Ok(());
    }
    let has = if x.rank() == 0 { "is a scalar".into() } else { format!("has {}", x.rank()) };
    Err(error!(Code::ShapeRank, "`{name}` needs at least {}, but {x} {has}", count(rank, "axis")).blame(x))
}

/// Requires exactly one element. `purpose` completes "only a tensor of one element …".
pub fn require_single(x: &Tensor, purpose: &str) -> Result<()> {
    require(x.count().equals(1)).map_err(|why| {
        error!(Code::ShapeSingle, "only a tensor of one element {purpose}, but {x} has {}", count(x.count(), "element"))
            .because(why)
            .blame(x)
    })
}
