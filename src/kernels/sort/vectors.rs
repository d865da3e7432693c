//! Quicksort on vectors, several times faster than any scalar sort. Short parts go through a bitonic network.

/// Defines `sort` for the keys of a module of `x86.rs`, with the instructions that these `features` give.
macro_rules! sorter {
    ($features:literal) => {
        use crate::kernels::sort::after;
        use crate::kernels::threads::{GRAIN, both};
        use bytemuck::{cast, cast_slice, pod_read_unaligned};
        use std::ops::Range;

        const LANES: usize = size_of::<Vector>() / size_of::<Key>();
        /// The network sorts up to this many vectors.
        const NETWORK: usize = 16;

        /// As `Key::sort`.
        #[target_feature(enable = $features)]
        pub fn sort(keys: &mut [Key], wanted: Range<usize>) {
            quicksort(keys, wanted, 2 * keys.len().max(1).ilog2())
        }

        #[target_feature(enable = $features)]
        fn quicksort(keys: &mut [Key], wanted: Range<usize>, depth: u32) {
            match keys.len().div_ceil(LANES) {
                _ if wanted.start >= wanted.end.min(keys.len()) => return,
                0..=2 => return network::<2>(keys),
                3..=4 => return network::<4>(keys),
                5..=8 => return network::<8>(keys),
                9..=NETWORK => return network::<NETWORK>(keys),
                _ if depth == 0 => return keys.sort_unstable(),
                _ => {}
            }
            let pivot = if keys.len() > GRAIN { median::<NETWORK>(keys) } else { median::<2>(keys) };
            let work = 8 * keys.len();
            match partition(keys, pivot) {
                0 if pivot == Key::MAX => {}
                // Nothing is less than the pivot, so its equals are in place once they are first.
                0 => {
                    let equal = partition(keys, pivot + 1);
                    quicksort(&mut keys[equal..], after(&wanted, equal), depth - 1);
                }
                less => {
                    let (low, high) = keys.split_at_mut(less);
                    let later = after(&wanted, less);
                    both(work, || quicksort(low, wanted, depth - 1), || quicksort(high, later, depth - 1));
                }
            }
        }

        /// That of `N` vectors of samples.
        #[target_feature(enable = $features)]
        fn median<const N: usize>(keys: &[Key]) -> Key {
            let step = keys.len() / (N * LANES);
            let mut samples: [[Key; LANES]; N] =
                std::array::from_fn(|row| std::array::from_fn(|at| keys[(row * LANES + at) * step]));
            sort_vectors::<N>(&mut samples);
            samples.as_flattened()[N * LANES / 2]
        }

        /// Moves the keys that are less than `pivot` to the front, and counts them.
        /// A block is lifted from each end, and the next is always read from the end with less room.
        #[target_feature(enable = $features)]
        fn partition(keys: &mut [Key], pivot: Key) -> usize {
            const BLOCK: usize = 4 * LANES;
            let block = |keys: &[Key], at| -> [Vector; 4] { pod_read_unaligned(cast_slice(&keys[at..][..BLOCK])) };
            let put_one = |keys: &mut [Key], (low, high): (usize, usize), key: Key| {
                (keys[low], keys[high - 1]) = (key, key);
                (low + usize::from(key < pivot), high - usize::from(key >= pivot))
            };
            let put = |keys: &mut [Key], (low, high): (usize, usize), vector: Vector| {
                let ([front, back], count) = parted(vector, splat(pivot));
                keys[low..low + LANES].copy_from_slice(&cast::<_, [Key; LANES]>(front));
                keys[high - LANES..high].copy_from_slice(&cast::<_, [Key; LANES]>(back));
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

        /// Orders each lane against the one whose number differs in the bits `PARTNER`, if there is such a lane.
        #[inline]
        #[target_feature(enable = $features)]
        fn within<const PARTNER: usize>(vector: Vector) -> Vector {
            if PARTNER >= LANES {
                return vector;
            }
            blended(1 << PARTNER.ilog2(), ordered(vector, swapped(vector, PARTNER)))
        }

        #[target_feature(enable = $features)]
        fn network<const N: usize>(keys: &mut [Key]) {
            let mut rows = [[Key::MAX; LANES]; N];
            rows.as_flattened_mut()[..keys.len()].copy_from_slice(keys);
            sort_vectors(&mut rows);
            keys.copy_from_slice(&rows.as_flattened()[..keys.len()]);
        }

        #[target_feature(enable = $features)]
        fn sort_vectors<const N: usize>(rows: &mut [[Key; LANES]; N]) {
            let mut vectors: [Vector; N] = rows.map(cast);
            for vector in &mut vectors {
                *vector = within::<1>(within::<3>(within::<1>(*vector)));
                if LANES >= 8 {
                    *vector = within::<1>(within::<2>(within::<7>(*vector)));
                }
                if LANES == 16 {
                    *vector = within::<1>(within::<2>(within::<4>(within::<15>(*vector))));
                }
            }
            merge::<N, 2>(&mut vectors);
            merge::<N, 4>(&mut vectors);
            merge::<N, 8>(&mut vectors);
            merge::<N, NETWORK>(&mut vectors);
            *rows = vectors.map(cast);
        }

        /// Sorts each group of `GROUP` vectors, whose halves are sorted.
        #[inline]
        #[target_feature(enable = $features)]
        fn merge<const N: usize, const GROUP: usize>(vectors: &mut [Vector; N]) {
            for group in vectors.as_chunks_mut::<GROUP>().0 {
                let mut v = *group;
                for at in 0..GROUP / 2 {
                    [v[at], v[GROUP / 2 + at]] = ordered(group[at], swapped(group[GROUP - 1 - at], LANES - 1));
                }
                for distance in [4, 2, 1] {
                    for at in 0..GROUP {
                        if distance < GROUP / 2 && at & distance == 0 {
                            [v[at], v[at + distance]] = ordered(v[at], v[at + distance]);
                        }
                    }
                }
                for at in 0..GROUP {
                    group[at] = within::<1>(within::<2>(within::<4>(within::<8>(v[at]))));
                }
            }
        }
    };
}
pub(super) use sorter;
