//! Which of the sizes that a check finds may be written into the script.
//!
//! A check takes a dim to be at least 1, and in `squeeze` not to be 1. A model must also run on a batch of 1 and on an
//! empty cache.

use super::forms::may_copy_a_size;
use super::site::Site;
use super::term::{Item, Term};
use rustc_hash::FxHashMap;

/// For some of a model's tensors, each axis that a check found to be one of the model's dims or one number.
pub type Shapes = FxHashMap<String, Vec<Option<String>>>;

/// Whether the sizes that a check finds for the node's results also hold where a dim is 0 or 1.
pub fn holds_for_small_dims(s: &Site) -> bool {
    let single = |at| s.input(at)?.counted().filter(|items| items.len() == 1)?.first();
    let is_constant = |at| s.input(at).is_none_or(|term| term.ints().is_some());
    let shape = s.input(0).and_then(|x| x.shape.as_deref());
    match &*s.node.operator {
        "Squeeze" => {
            s.constants("axes", 1).is_some_and(|axes| !axes.is_empty())
                || shape.is_some_and(|sizes| sizes.iter().all(|size| size.int().is_some()))
        }
        "Slice" => shortest_sliced(s, shape).is_some_and(|shortest| {
            // `table[:seq]` has the size `min(seq, n)`, which a check makes 1 only if `n` is.
            let is_prefix = single(1) == Some(&Item::Int(0)) && single(2).is_some_and(is_one_dim) && shortest > 1;
            is_constant(1) && is_constant(4) && (is_constant(2) || is_prefix)
        }),
        "Range" => {
            let counts_up = single(0) == Some(&Item::Int(0)) && single(1).is_some_and(Item::is_natural);
            is_constant(2) && (counts_up || (is_constant(0) && is_constant(1)))
        }
        // Beside a -1, a 0 that copies a size still gives a valid shape.
        "Reshape" => {
            !may_copy_a_size(s)
                || s.input(1).and_then(Term::counted).is_some_and(|all| all.iter().all(Item::is_natural))
        }
        _ => true,
    }
}

/// The least size among the axes that a `Slice` cuts, if they are all fixed.
fn shortest_sliced(s: &Site, shape: Option<&[Item]>) -> Option<i64> {
    let (shape, mut axes) = (shape?, s.constants("axes", 3)?);
    if axes.is_empty() {
        axes.extend(0..s.constants("starts", 1)?.len() as i64);
    }
    let size = |axis: &i64| shape.get(axis.checked_rem_euclid(shape.len() as i64)? as usize)?.int();
    axes.iter().map(size).min()?
}

fn is_one_dim(size: &Item) -> bool {
    matches!(size, Item::Size(text) if !text.contains([' ', '.']))
}
