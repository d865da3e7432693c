//! Quicksort on 512-bit vectors, several times faster than any scalar sort. Short parts go through a bitonic network.

use super::{Key, sort_plainly};
use crate::kernels::threads::{GRAIN, both};
use bytemuck::{cast, cast_slice, cast_slice_mut, pod_read_unaligned};
use std::arch::x86_64::*;

/// The network sorts up to this many vectors.
const NETWORK: usize = 16;

macro_rules! sorter {
    ($K:ident, $splat:ident, $min:ident, $max:ident, $permute:ident, $blend:ident, $test:ident, $less:ident, $compress:ident) => {
        const _: () = {
            const LANES: usize = 64 / size_of::<$K>();

            impl Key for $K {
                fn sort(keys: &mut [Self]) {
                    if keys.len() < LANES || !is_x86_feature_detected!("avx512f") || !is_x86_feature_detected!("popcnt")
                    {
                        return sort_plainly(keys);
                    }
                    // SAFETY: the processor has these instructions.
                    #[allow(unsafe_code)]
                    unsafe {
                        quicksort(keys, 2 * keys.len().ilog2())
                    }
                }
            }

            #[target_feature(enable = "avx512f,popcnt")]
            fn quicksort(keys: &mut [$K], depth: u32) {
                match keys.len().div_ceil(LANES) {
                    0..=2 => return network::<2>(keys),
                    3..=4 => return network::<4>(keys),
                    5..=8 => return network::<8>(keys),
                    9..=NETWORK => return network::<NETWORK>(keys),
                    _ if depth == 0 => return keys.sort_unstable(),
                    _ => {}
                }
                let pivot = if keys.len() > GRAIN { median::<NETWORK>(keys) } else { median::<1>(keys) };
                let work = 8 * keys.len();
                match partition(keys, pivot) {
                    0 if pivot == $K::MAX => {}
                    // Nothing is less than the pivot, so its equals are in place once they are first.
                    0 => {
                        let equal = partition(keys, pivot + 1);
                        quicksort(&mut keys[equal..], depth - 1);
                    }
                    less => {
                        let (low, high) = keys.split_at_mut(less);
                        both(work, || quicksort(low, depth - 1), || quicksort(high, depth - 1));
                    }
                }
            }

            /// That of `N` vectors of samples.
            #[target_feature(enable = "avx512f")]
            fn median<const N: usize>(keys: &[$K]) -> $K {
                let step = keys.len() / (N * LANES);
                let mut samples: [[$K; LANES]; N] =
                    std::array::from_fn(|row| std::array::from_fn(|at| keys[(row * LANES + at) * step]));
                network::<N>(samples.as_flattened_mut());
                samples.as_flattened()[N * LANES / 2]
            }

            /// Moves the keys that are less than `pivot` to the front, and counts them.
            /// A block is lifted from each end, and the next is always read from the end with less room.
            #[target_feature(enable = "avx512f,popcnt")]
            fn partition(keys: &mut [$K], pivot: $K) -> usize {
                const BLOCK: usize = 4 * LANES;
                let block = |keys: &[$K], at| -> [__m512i; 4] { pod_read_unaligned(cast_slice(&keys[at..][..BLOCK])) };
                let put_one = |keys: &mut [$K], (low, high): (usize, usize), key: $K| {
                    (keys[low], keys[high - 1]) = (key, key);
                    (low + usize::from(key < pivot), high - usize::from(key >= pivot))
                };
                let put = |keys: &mut [$K], (low, high): (usize, usize), vector: __m512i| {
                    let is_less = $less(vector, $splat(pivot));
                    let others = swapped($compress(!is_less, vector), LANES as $K - 1);
                    keys[low..][..LANES].copy_from_slice(&cast::<_, [$K; LANES]>($compress(is_less, vector)));
                    keys[high - LANES..high].copy_from_slice(&cast::<_, [$K; LANES]>(others));
                    let count = is_less.count_ones() as usize;
                    (low + count, high + count - LANES)
                };
                let (mut unread, mut ends) = (BLOCK..keys.len() - BLOCK, (0, keys.len()));
                let lifted = [block(keys, 0), block(keys, unread.end)];
                while unread.len() % LANES > 0 {
                    ends = put_one(keys, ends, keys[unread.start]);
                    unread.start += 1;
                }
                while unread.len() % BLOCK > 0 {
                    ends = put(keys, ends, pod_read_unaligned(cast_slice(&keys[unread.start..][..LANES])));
                    unread.start += LANES;
                }
                while !unread.is_empty() {
                    let at;
                    (at, unread) = match unread.start - ends.0 <= BLOCK {
                        true => (unread.start, unread.start + BLOCK..unread.end),
                        false => (unread.end - BLOCK, unread.start..unread.end - BLOCK),
                    };
                    for vector in block(keys, at) {
                        ends = put(keys, ends, vector);
                    }
                }
                // The last vector's two writes would overlap.
                let (vectors, last) = lifted.as_flattened().split_at(7);
                for vector in vectors {
                    ends = put(keys, ends, *vector);
                }
                for key in cast_slice(last) {
                    ends = put_one(keys, ends, *key);
                }
                ends.0
            }

            /// Orders each lane against the one whose number differs in the bits `partner`.
            #[inline]
            #[target_feature(enable = "avx512f")]
            fn within(vector: __m512i, partner: $K) -> __m512i {
                let other = swapped(vector, partner);
                $blend($test(numbers(), $splat(1 << partner.ilog2())), $min(vector, other), $max(vector, other))
            }

            #[inline]
            #[target_feature(enable = "avx512f")]
            fn swapped(vector: __m512i, partner: $K) -> __m512i {
                $permute(_mm512_xor_si512(numbers(), $splat(partner)), vector)
            }

            #[inline(always)]
            fn numbers() -> __m512i {
                cast(std::array::from_fn::<$K, LANES, _>(|at| at as $K))
            }

            #[target_feature(enable = "avx512f")]
            fn network<const N: usize>(keys: &mut [$K]) {
                let mut vectors = [$splat($K::MAX); N];
                cast_slice_mut(&mut vectors)[..keys.len()].copy_from_slice(keys);
                let steps = &[1, 3, 1, 7, 2, 1, 15, 4, 2, 1][..if LANES == 8 { 6 } else { 10 }];
                for vector in &mut vectors {
                    for &partner in steps {
                        *vector = within(*vector, partner);
                    }
                }
                merge::<N, 2>(&mut vectors);
                merge::<N, 4>(&mut vectors);
                merge::<N, 8>(&mut vectors);
                merge::<N, NETWORK>(&mut vectors);
                keys.copy_from_slice(&cast_slice(&vectors)[..keys.len()]);
            }

            /// Sorts each group of `GROUP` vectors, whose halves are sorted.
            #[inline]
            #[target_feature(enable = "avx512f")]
            fn merge<const N: usize, const GROUP: usize>(vectors: &mut [__m512i; N]) {
                for group in vectors.as_chunks_mut::<GROUP>().0 {
                    let mut v = *group;
                    for at in 0..GROUP / 2 {
                        let (a, b) = (group[at], swapped(group[GROUP - 1 - at], LANES as $K - 1));
                        (v[at], v[GROUP / 2 + at]) = ($min(a, b), $max(a, b));
                    }
                    for distance in [4, 2, 1] {
                        for at in 0..GROUP {
                            if distance < GROUP / 2 && at & distance == 0 {
                                (v[at], v[at + distance]) =
                                    ($min(v[at], v[at + distance]), $max(v[at], v[at + distance]));
                            }
                        }
                    }
                    for at in 0..GROUP {
                        let vector = if LANES == 16 { within(v[at], 8) } else { v[at] };
                        group[at] = within(within(within(vector, 4), 2), 1);
                    }
                }
            }
        };
    };
}

sorter!(
    i32,
    _mm512_set1_epi32,
    _mm512_min_epi32,
    _mm512_max_epi32,
    _mm512_permutexvar_epi32,
    _mm512_mask_blend_epi32,
    _mm512_test_epi32_mask,
    _mm512_cmplt_epi32_mask,
    _mm512_maskz_compress_epi32
);
sorter!(
    i64,
    _mm512_set1_epi64,
    _mm512_min_epi64,
    _mm512_max_epi64,
    _mm512_permutexvar_epi64,
    _mm512_mask_blend_epi64,
    _mm512_test_epi64_mask,
    _mm512_cmplt_epi64_mask,
    _mm512_maskz_compress_epi64
);
