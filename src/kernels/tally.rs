//! Adding up weights in bins.

use super::reader::{Reader, chunks};
use super::threads::{GRAIN, both};
use super::{DType, Element, View};
use crate::limits::is_interrupted;
use bytemuck::cast_slice;
use std::ops::Range;

/// Adds the weight, or 1, of each value in `range` to the total of its bin, if there is such a bin.
pub fn tally<T: Element>(
    values: &View,
    weights: Option<&View>,
    range: Range<usize>,
    bin_of: &(impl Fn(T) -> usize + Sync),
    totals: &mut [f64],
) {
    // A half needs totals of its own, which pays only where they are few.
    if range.len() > 4 * GRAIN && range.len() > 64 * totals.len() {
        let (middle, mut later) = (range.start.midpoint(range.end), vec![0.0; totals.len()]);
        both(
            range.len(),
            || tally(values, weights, range.start..middle, bin_of, totals),
            || tally(values, weights, middle..range.end, bin_of, &mut later),
        );
        return totals.iter_mut().zip(later).for_each(|(total, part)| *total += part);
    }
    let mut reader = Reader::new(values, T::DTYPE);
    let mut weights = weights.map(|weights| Reader::new(weights, DType::F64));
    for (start, count) in chunks(range, reader.row_length()).take_while(|_| !is_interrupted()) {
        let weights: &[f64] = weights.as_mut().map_or(&[], |weights| cast_slice(weights.read(start, count)));
        for (at, value) in cast_slice::<u8, T>(reader.read(start, count)).iter().enumerate() {
            if let Some(total) = totals.get_mut(bin_of(*value)) {
                *total += weights.get(at).unwrap_or(&1.0);
            }
        }
    }
}
