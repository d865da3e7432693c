//! Finding the elements that a mask picks.

use super::Flag;
use super::threads::{GRAIN, both};

pub fn count_set(flags: &[Flag]) -> usize {
    flags
        .chunks(128)
        .map(|chunk| usize::from(chunk.iter().fold(0_u8, |count, flag| count + u8::from(flag.0 != 0))))
        .sum()
}

/// Fills `out` with the positions of the flags that are set, counted from `first`.
pub fn positions_set(flags: &[Flag], first: i64, out: &mut [i64]) {
    if flags.len() > 4 * GRAIN {
        let (left, right) = flags.split_at(flags.len() / 2);
        let (before, after) = out.split_at_mut(count_set(left));
        both(
            flags.len(),
            || positions_set(left, first, before),
            || positions_set(right, first + left.len() as i64, after),
        );
        return;
    }
    // Every position is written and only some are kept, as a branch on the flag could not be predicted.
    let mut found = 0;
    for (flag, at) in flags.iter().zip(first..) {
        let Some(slot) = out.get_mut(found) else { return };
        *slot = at;
        found += usize::from(flag.0 != 0);
    }
}
