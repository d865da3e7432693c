//! Sorting. Elements become signed integers of the same order, so two kernels serve every dtype.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod partial;

pub use partial::{Picking, least_positions};

use super::reader::{Reader, chunks};
use super::threads::{GRAIN, in_pieces, thread_count};
use super::{DType, Element, View, loops::unary};
use crate::limits::is_interrupted;
use bytemuck::{cast_slice, cast_slice_mut};
use rayon::slice::ParallelSliceMut;

trait Key: Element + Ord {
    fn sort(keys: &mut [Self]) {
        sort_plainly(keys);
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Key for i32 {}
#[cfg(not(target_arch = "x86_64"))]
impl Key for i64 {}

fn sort_plainly<T: Ord + Send>(items: &mut [T]) {
    if items.len() > GRAIN && thread_count() > 1 { items.par_sort_unstable() } else { items.sort_unstable() }
}

/// Sorts each run of `length` elements, in the dtype `wide`. Every NaN comes last.
pub fn sort_runs(view: &View, length: usize, wide: DType, out: &mut [u8]) {
    // Negative floats are ordered against their bits. Each of these is its own inverse.
    let single = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let double = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    match wide {
        DType::F32 => {
            let key = |x: f32| single(if x.is_nan() { f32::NAN } else { x }.to_bits() as i32);
            sort_by(view, length, out, key, single)
        }
        DType::F64 => {
            let key = |x: f64| double(if x.is_nan() { f64::NAN } else { x }.to_bits() as i64);
            sort_by(view, length, out, key, double)
        }
        DType::U64 => sort_by(view, length, out, |x: u64| x as i64 ^ i64::MIN, |key| key ^ i64::MIN),
        _ => sort_by(view, length, out, |x: i64| x, |key| key),
    }
}

fn sort_by<T: Element, K: Key>(
    view: &View,
    length: usize,
    out: &mut [u8],
    key: impl Fn(T) -> K + Copy + Sync,
    bits: impl Fn(K) -> K + Sync,
) {
    in_pieces(cast_slice_mut::<u8, K>(out), length, 8 * view.layout.len(), |first, out| {
        in_pieces(out, 64, out.len(), |skipped, keys| {
            let (mut reader, first) = (Reader::new(view, T::DTYPE), first + skipped);
            for (start, count) in chunks(first..first + keys.len(), reader.row_length()) {
                unary(&[reader.read(start, count)], cast_slice_mut(&mut keys[start - first..][..count]), key);
            }
        });
        out.chunks_exact_mut(length).take_while(|_| !is_interrupted()).for_each(K::sort);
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
            i64::sort(out);
            for tied in out.chunk_by_mut(|a, b| (a ^ b) & !low == 0) {
                tied.iter_mut().for_each(|at| *at &= low);
                if tied.len() > 1 {
                    tied.sort_unstable_by_key(|&at| (keys[at as usize] ^ flip, at));
                }
            }
        }
    });
}
