//! The five steps that `vectors.rs` sorts with, in AVX-512 and in AVX2.
//!
//! `ordered` gives the lesser and the greater of each pair of lanes. `swapped` exchanges the lanes whose numbers differ in
//! the bits `partner`. `blended` takes the lanes whose numbers have a `bit` from its second vector. `parted` gives a vector
//! that begins with the keys below a pivot, one that ends with the others, and the count of the former.

use super::{Key, sort_plainly, vectors::sorter};
use std::arch::x86_64::*;
use std::ops::Range;

macro_rules! avx512 {
    ($module:ident, $K:ty, $splat:ident, $min:ident, $max:ident, $permute:ident, $blend:ident, $test:ident, $less:ident, $compress:ident) => {
        mod $module {
            use super::{sorter, $blend, $compress, $less, $max, $min, $permute, $splat as splat, $test};
            use std::arch::x86_64::{__m512i as Vector, _mm512_xor_si512};

            type Key = $K;
            sorter!("avx512f,popcnt");

            #[inline(always)]
            fn numbers() -> Vector {
                cast(std::array::from_fn::<Key, LANES, _>(|at| at as Key))
            }

            #[inline]
            #[target_feature(enable = "avx512f")]
            fn ordered(a: Vector, b: Vector) -> [Vector; 2] {
                [$min(a, b), $max(a, b)]
            }

            #[inline]
            #[target_feature(enable = "avx512f")]
            fn swapped(vector: Vector, partner: usize) -> Vector {
                $permute(_mm512_xor_si512(numbers(), splat(partner as Key)), vector)
            }

            #[inline]
            #[target_feature(enable = "avx512f")]
            fn blended(bit: usize, [without, with]: [Vector; 2]) -> Vector {
                $blend($test(numbers(), splat(bit as Key)), without, with)
            }

            #[inline]
            #[target_feature(enable = "avx512f,popcnt")]
            fn parted(vector: Vector, pivot: Vector) -> ([Vector; 2], usize) {
                let is_less = $less(vector, pivot);
                let others = swapped($compress(!is_less, vector), LANES - 1);
                ([$compress(is_less, vector), others], is_less.count_ones() as usize)
            }
        }
    };
}

#[rustfmt::skip]
avx512!(avx512_32, i32, _mm512_set1_epi32, _mm512_min_epi32, _mm512_max_epi32, _mm512_permutexvar_epi32,
    _mm512_mask_blend_epi32, _mm512_test_epi32_mask, _mm512_cmplt_epi32_mask, _mm512_maskz_compress_epi32);
#[rustfmt::skip]
avx512!(avx512_64, i64, _mm512_set1_epi64, _mm512_min_epi64, _mm512_max_epi64, _mm512_permutexvar_epi64,
    _mm512_mask_blend_epi64, _mm512_test_epi64_mask, _mm512_cmplt_epi64_mask, _mm512_maskz_compress_epi64);

/// AVX2 cannot compress a vector. For each mask of its eight words, this has those that are set, and then the others.
static PARTINGS: [[u8; 8]; 256] = {
    let (mut table, mut mask) = ([[0; 8]; 256], 0_usize);
    while mask < 256 {
        let (mut next, mut word) = ([mask.count_ones() as usize, 0], 0);
        while word < 8 {
            let side = mask >> word & 1;
            table[mask][next[side]] = word as u8;
            next[side] += 1;
            word += 1;
        }
        mask += 1;
    }
    table
};

/// Keys are moved as words of 32 bits, so that one table serves both sizes.
macro_rules! avx2 {
    ($module:ident, $K:ty, $splat:ident, $greater:ident, |$a:ident, $b:ident| $ordered:expr) => {
        mod $module {
            use super::{PARTINGS, sorter};
            use std::arch::x86_64::{__m256i as Vector, $splat as splat, *};

            type Key = $K;
            const WORDS: usize = 8 / LANES;
            sorter!("avx2,popcnt");

            #[inline(always)]
            fn numbers() -> Vector {
                cast([0, 1, 2, 3, 4, 5, 6, 7])
            }

            #[inline]
            #[target_feature(enable = "avx2")]
            fn ordered($a: Vector, $b: Vector) -> [Vector; 2] {
                $ordered
            }

            #[inline]
            #[target_feature(enable = "avx2")]
            fn swapped(vector: Vector, partner: usize) -> Vector {
                let words = _mm256_xor_si256(numbers(), _mm256_set1_epi32((partner * WORDS) as i32));
                _mm256_permutevar8x32_epi32(vector, words)
            }

            #[inline]
            #[target_feature(enable = "avx2")]
            fn blended(bit: usize, [without, with]: [Vector; 2]) -> Vector {
                let bit = _mm256_set1_epi32((bit * WORDS) as i32);
                _mm256_blendv_epi8(without, with, _mm256_cmpeq_epi32(_mm256_and_si256(numbers(), bit), bit))
            }

            #[inline]
            #[target_feature(enable = "avx2,popcnt")]
            fn parted(vector: Vector, pivot: Vector) -> ([Vector; 2], usize) {
                let is_less = _mm256_movemask_ps(_mm256_castsi256_ps($greater(pivot, vector))) as u8;
                let words = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(cast(PARTINGS[usize::from(is_less)])));
                ([_mm256_permutevar8x32_epi32(vector, words); 2], is_less.count_ones() as usize / WORDS)
            }
        }
    };
}

avx2!(avx2_32, i32, _mm256_set1_epi32, _mm256_cmpgt_epi32, |a, b| [_mm256_min_epi32(a, b), _mm256_max_epi32(a, b)]);
avx2!(avx2_64, i64, _mm256_set1_epi64x, _mm256_cmpgt_epi64, |a, b| {
    let exchange = _mm256_and_si256(_mm256_xor_si256(a, b), _mm256_cmpgt_epi64(a, b));
    [_mm256_xor_si256(a, exchange), _mm256_xor_si256(b, exchange)]
});

macro_rules! key {
    ($K:ty, $avx512:ident, $avx2:ident) => {
        impl Key for $K {
            #[allow(unsafe_code)]
            fn sort(keys: &mut [Self], wanted: Range<usize>) {
                if keys.len() < 16 || !is_x86_feature_detected!("popcnt") {
                    sort_plainly(keys, wanted)
                } else if is_x86_feature_detected!("avx512f") {
                    // SAFETY: the processor has these instructions.
                    unsafe { $avx512::sort(keys, wanted) }
                } else if is_x86_feature_detected!("avx2") {
                    // SAFETY: as above.
                    unsafe { $avx2::sort(keys, wanted) }
                } else {
                    sort_plainly(keys, wanted)
                }
            }
        }
    };
}

key!(i32, avx512_32, avx2_32);
key!(i64, avx512_64, avx2_64);

/// `Key::sort` leaves these unused where the processor has AVX-512 too.
#[test]
#[allow(unsafe_code)]
fn avx2_sorts_the_wanted_places() {
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
        // SAFETY: the processor has these instructions.
        super::tests::holds::<i32>(|keys, wanted| unsafe { avx2_32::sort(keys, wanted) });
        super::tests::holds::<i64>(|keys, wanted| unsafe { avx2_64::sort(keys, wanted) });
    }
}
