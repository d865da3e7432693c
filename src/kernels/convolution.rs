//! Convolution as matrix products. The patches overlap, so they are copied out only a band at a time.

use super::matmul::{COLUMNS, Factor, Matrices, matrix, work_of};
use super::strided::{each_lane, read_lane};
use super::threads::{both, in_pieces};
use super::{Buffer, DType, Layout, View};
use crate::limits::is_interrupted;
use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{ArrayView2, ArrayViewMut2, Ix1, IxDyn};

/// Bands are multiples of this many places, which is what faer's widest kernel takes, twice.
const BAND: usize = 192;

/// `filters` is `[groups, m, k]`, and `patches` is `[batch…, channels, kernel…, places…]`, with `sides` axes of kernel
/// and of places. The patches have the dtype of the result.
pub fn convolve(filters: &View, patches: &View, sides: usize, out: &mut [u8]) {
    match patches.dtype {
        DType::F32 => convolve_as::<f32>(filters, patches, sides, cast_slice_mut(out)),
        DType::F64 => convolve_as::<f64>(filters, patches, sides, cast_slice_mut(out)),
        _ => convolve_as::<i64>(filters, patches, sides, cast_slice_mut(out)),
    }
}

/// The most that one thread copies out, for patches of `k` elements at `n` places.
pub fn band_bytes(k: usize, n: usize, dtype: DType) -> u128 {
    k as u128 * (n.min(2 * BAND) * dtype.size() + size_of::<isize>()) as u128
}

struct Image<'a, T> {
    filters: ArrayView2<'a, T>,
    source: &'a [T],
    /// Where each element of a patch lies, from the patch's place.
    taps: &'a [isize],
    places: Layout,
}

fn convolve_as<T: Factor>(filters: &View, patches: &View, sides: usize, out: &mut [T]) {
    let (groups, rank) = (filters.layout.axes[0].0, patches.layout.axes.len());
    let (filters, channel) = (Matrices::<T>::new(filters, &[groups]), rank - 2 * sides - 1);
    let (channels, stride) = patches.layout.axes[channel];
    let [mut images, mut patch, places] =
        [0..channel, channel..rank - sides, rank - sides..rank].map(|axes| patches.layout.picked(axes));
    images.axes.push((groups, stride * (channels / groups) as isize));
    patch.axes[0].0 = channels / groups;
    let source = cast_slice::<u8, T>(patches.bytes);
    let from_place = |element| offset_in(source, element) - patch.offset;
    let taps: Vec<isize> = patch.array::<T, IxDyn>(source).iter().map(from_place).collect();
    let (m, n) = (filters.rows.0, places.len());
    in_pieces(out, m * n, work_of(images.len(), m, taps.len(), n), |first, out| {
        for (out, at) in out.chunks_exact_mut(m * n).zip(first / (m * n)..) {
            let places = Layout { offset: images.offset_at(at), ..places.coalesced() };
            let image = Image { filters: filters.at(at % groups), source, taps: &taps, places };
            image.convolve(0, matrix(out, n));
        }
    });
}

fn offset_in<T>(source: &[T], element: &T) -> isize {
    source.element_offset(element).unwrap_or_default() as isize
}

impl<T: Factor> Image<'_, T> {
    /// Fills `out` for the places from `first` on.
    fn convolve(&self, first: usize, out: ArrayViewMut2<T>) {
        let (k, n) = (self.taps.len(), out.ncols());
        if is_interrupted() {
            return;
        } else if n >= 2 * BAND {
            let (work, cut) = (work_of(1, out.nrows(), k, n), n / BAND / 2 * BAND);
            let (left, right) = out.split_at(COLUMNS, cut);
            both(work, || self.convolve(first, left), || self.convolve(first + cut, right));
            return;
        }
        let (mut band, mut runs) = (Buffer::unfilled(k * n * size_of::<T>()), Vec::new());
        let band = cast_slice_mut::<u8, T>(band.bytes_mut());
        each_lane(self.source, &self.places, first, n, |lane| {
            runs.push((offset_in(self.source, &lane[0]), lane.len()))
        });
        let stride = self.places.row().1;
        for (mut row, tap) in band.chunks_exact_mut(n).zip(self.taps) {
            for &(offset, length) in &runs {
                let (run, rest) = row.split_at_mut(length);
                if stride == 1 {
                    run.copy_from_slice(&self.source[(tap + offset) as usize..][..length]);
                } else {
                    let lane = Layout { offset: tap + offset, axes: smallvec::smallvec![(length, stride)] };
                    read_lane(lane.array::<T, Ix1>(self.source), run);
                }
                row = rest;
            }
        }
        T::multiply(self.filters, matrix(band, n).view(), out);
    }
}
