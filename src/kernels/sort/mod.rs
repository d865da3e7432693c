//! Sorting. Elements become signed integers of the same order, so two kernels serve every dtype.

mod partial;
#[cfg(target_arch = "x86_64")]
mod vectors;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use partial::{Picking, least_positions};

use super::reader::{Reader, chunks};
use super::threads::{GRAIN, both, in_pieces};
use super::{DType, Element, View, loops::unary};
use crate::limits::is_interrupted;
use bytemuck::{cast_slice, cast_slice_mut};
use std::ops::Range;

trait Key: Element + Ord {
    /// Puts the right keys in the `wanted` places, with no greater one before them and no lesser one after.
    fn sort(keys: &mut [Self], wanted: Range<usize>) {
        sort_plainly(keys, wanted);
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Key for i32 {}
#[cfg(not(target_arch = "x86_64"))]
impl Key for i64 {}

/// The `wanted` places, counted from after so many keys.
fn after(wanted: &Range<usize>, skipped: usize) -> Range<usize> {
    wanted.start.saturating_sub(skipped)..wanted.end.saturating_sub(skipped)
}

/// Up to this many keys are sorted fully, whichever are wanted.
const FEW: usize = 64;

fn sort_plainly<K: Key>(keys: &mut [K], wanted: Range<usize>) {
    let (length, half) = (keys.len(), keys.len() / 2);
    if wanted.start >= wanted.end.min(length) {
        return;
    } else if length <= FEW || (length <= GRAIN && wanted.start == 0 && wanted.end >= length) {
        return keys.sort_unstable();
    }
    keys.select_nth_unstable(half);
    let (low, high) = keys.split_at_mut(half);
    let later = after(&wanted, half);
    both(8 * length, || sort_plainly(low, wanted), || sort_plainly(high, later));
}

/// The dtype in which `sort_runs` gives elements of this one.
pub fn sorted_dtype(dtype: DType) -> DType {
    if DType::I32.promote(dtype) == DType::I32 { DType::I32 } else { dtype.widened() }
}

/// Sorts each run of `length` elements, at least in its `wanted` places. Every NaN comes last.
pub fn sort_runs(view: &View, length: usize, wanted: &Range<usize>, out: &mut [u8]) {
    // Negative floats are ordered against their bits. Each of these is its own inverse.
    let single = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let double = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    match sorted_dtype(view.dtype) {
        DType::F32 => {
            let key = |x: f32| single(if x.is_nan() { f32::NAN } else { x }.to_bits() as i32);
            sort_by(view, length, wanted, out, key, single)
        }
        DType::F64 => {
            let key = |x: f64| double(if x.is_nan() { f64::NAN } else { x }.to_bits() as i64);
            sort_by(view, length, wanted, out, key, double)
        }
        DType::U64 => sort_by(view, length, wanted, out, |x: u64| x as i64 ^ i64::MIN, |key| key ^ i64::MIN),
        DType::I32 => sort_by(view, length, wanted, out, |x: i32| x, |key| key),
        _ => sort_by(view, length, wanted, out, |x: i64| x, |key| key),
    }
}

fn sort_by<T: Element, K: Key>(
    view: &View,
    length: usize,
    wanted: &Range<usize>,
    out: &mut [u8],
    key: impl Fn(T) -> K + Copy + Sync,
    bits: impl Fn(K) -> K + Sync,
) {
    let runs = view.least_piece().div_ceil(length);
    in_pieces(cast_slice_mut::<u8, K>(out), runs * length, 8 * view.layout.len(), |first, out| {
        in_pieces(out, view.least_piece().max(64), out.len(), |skipped, keys| {
            let (mut reader, first) = (Reader::new(view, T::DTYPE), first + skipped);
            for (start, count) in chunks(first..first + keys.len(), reader.row_length()) {
                unary(&[reader.read(start, count)], cast_slice_mut(&mut keys[start - first..][..count]), key);
            }
        });
        out.chunks_exact_mut(length).take_while(|_| !is_interrupted()).for_each(|run| K::sort(run, wanted.clone()));
        in_pieces(out, 64, out.len(), |_, keys| keys.iter_mut().for_each(|key| *key = bits(*key)));
    });
}

/// The positions that sort each run of `length` keys. Ties keep their order.
pub fn sorting_positions(keys: &View, length: usize, descending: bool, out: &mut [u8]) {
    let flip = if descending { u64::MAX } else { 0 };
    in_pieces(cast_slice_mut::<u8, i64>(out), length, 32 * keys.layout.len(), |first, out| {
        let mut reader = Reader::new(keys, DType::U64);
        // A position takes the place of its key's lowest bits, and the few keys that then tie are sorted again.
        let low = length.next_power_of_two() as i64 - 1;
        for (out, base) in out.chunks_exact_mut(length).zip((first..).step_by(length)).take_while(|_| !is_interrupted())
        {
            let keys = cast_slice::<u8, u64>(reader.read(base, length));
            let (least, greatest) =
                keys.iter().fold((u64::MAX, 0), |(a, b), key| (a.min(key ^ flip), b.max(key ^ flip)));
            let spare = (greatest - least).leading_zeros().min(63);
            for ((out, key), at) in out.iter_mut().zip(keys).zip(0..) {
                *out = ((((key ^ flip) - least) << spare) as i64 ^ i64::MIN) & !low | at;
            }
            i64::sort(out, 0..length);
            for tied in out.chunk_by_mut(|a, b| (a ^ b) & !low == 0) {
                tied.iter_mut().for_each(|at| *at &= low);
                if tied.len() > 1 {
                    tied.sort_unstable_by_key(|&at| (keys[at as usize] ^ flip, at));
                }
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::{Key, sort_plainly};
    use std::ops::Range;

    pub(super) fn holds<K: Key + From<i32> + std::fmt::Debug>(sort: fn(&mut [K], Range<usize>)) {
        let mut words = rand_mt::Mt::new(1);
        for (length, spread) in
            [0_usize, 1, 17, 65, 129, 300, 1000, 70_000].into_iter().flat_map(|n| [(n, 3), (n, u32::MAX)])
        {
            let keys = Vec::from_iter((0..length).map(|_| K::from((words.next_u32() % spread) as i32)));
            let mut sorted = keys.clone();
            sorted.sort_unstable();
            for wanted in [0..length, length / 3..length / 2, length.saturating_sub(1)..length] {
                let mut found = keys.clone();
                sort(&mut found, wanted.clone());
                if !wanted.is_empty() {
                    found[..wanted.start].sort_unstable();
                    found[wanted.end..].sort_unstable();
                    assert!(found == sorted, "{length} keys, {wanted:?}");
                }
            }
        }
    }

    #[test]
    fn the_wanted_places_are_sorted_with_and_without_vectors() {
        holds::<i32>(Key::sort);
        holds::<i64>(Key::sort);
        holds::<i64>(sort_plainly);
    }
}
