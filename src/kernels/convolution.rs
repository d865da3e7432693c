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

/// The patches of each image and group of channels.
struct Patches<'a, T> {
    source: &'a [T],
    images: Layout,
    /// Where each element of a patch lies, from the patch's place.
    taps: Vec<isize>,
    places: Layout,
}

fn offset_in<T>(source: &[T], element: &T) -> isize {
    source.element_offset(element).unwrap_or_default() as isize
}

impl<'a, T: Factor> Patches<'a, T> {
    fn new(patches: &View<'a>, sides: usize, groups: usize) -> Self {
        let rank = patches.layout.axes.len();
        let channel = rank - 2 * sides - 1;
        let (channels, stride) = patches.layout.axes[channel];
        let [mut images, mut patch, places] =
            [0..channel, channel..rank - sides, rank - sides..rank].map(|axes| patches.layout.picked(axes));
        images.axes.push((groups, stride * (channels / groups) as isize));
        patch.axes[0].0 = channels / groups;
        let source = cast_slice::<u8, T>(patches.bytes);
        let from_place = |element| offset_in(source, element) - patch.offset;
        let taps = patch.array::<T, IxDyn>(source).iter().map(from_place).collect();
        Self { source, images, taps, places: places.coalesced() }
    }

    /// Shows `read` the patches of one image at `n` places from `first` on, as columns.
    fn with_band(&self, image: usize, first: usize, n: usize, read: impl FnOnce(ArrayView2<T>)) {
        let places = Layout { offset: self.images.offset_at(image), ..self.places.clone() };
        let (mut band, mut runs) = (Buffer::unfilled(self.taps.len() * n * size_of::<T>()), Vec::new());
        let band = cast_slice_mut::<u8, T>(band.bytes_mut());
        each_lane(self.source, &places, first, n, |lane| runs.push((offset_in(self.source, &lane[0]), lane.len())));
        let stride = places.row().1;
        for (mut row, tap) in band.chunks_exact_mut(n).zip(&self.taps) {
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
        read(matrix(band, n).view());
    }

    /// Fills `out` for the places from `first` on.
    fn convolve(&self, filters: ArrayView2<T>, image: usize, first: usize, out: ArrayViewMut2<T>) {
        let n = out.ncols();
        if is_interrupted() {
            return;
        } else if n < 2 * BAND {
            return self.with_band(image, first, n, |band| T::multiply(filters, band, out));
        }
        let (work, cut) = (work_of(1, out.nrows(), self.taps.len(), n), n / BAND / 2 * BAND);
        let (left, right) = out.split_at(COLUMNS, cut);
        both(work, || self.convolve(filters, image, first, left), || self.convolve(filters, image, first + cut, right));
    }
}

fn convolve_as<T: Factor>(filters: &View, patches: &View, sides: usize, out: &mut [T]) {
    let groups = filters.layout.axes[0].0;
    let (filters, patches) = (Matrices::<T>::new(filters, &[groups]), Patches::<T>::new(patches, sides, groups));
    let (m, n) = (filters.rows.0, patches.places.len());
    in_pieces(out, m * n, work_of(patches.images.len(), m, patches.taps.len(), n), |first, out| {
        for (out, image) in out.chunks_exact_mut(m * n).zip(first / (m * n)..) {
            patches.convolve(filters.at(image % groups), image, 0, matrix(out, n));
        }
    });
}

/// The gradient of the filters, from that of the result as `[batch…, groups, m, places]`. `out` has zeros for several
/// totals of the shape `[groups, m, k]`, among which the images are shared out so that threads can be.
pub fn correlate(gradient: &View, patches: &View, sides: usize, out: &mut [u8]) {
    match patches.dtype {
        DType::F32 => correlate_as::<f32>(gradient, patches, sides, cast_slice_mut(out)),
        _ => correlate_as::<f64>(gradient, patches, sides, cast_slice_mut(out)),
    }
}

fn correlate_as<T: Factor>(gradient: &View, patches: &View, sides: usize, out: &mut [T]) {
    let batch = Vec::from_iter(gradient.layout.shape().take(gradient.layout.axes.len() - 2));
    let (gradient, patches) =
        (Matrices::<T>::new(gradient, &batch), Patches::<T>::new(patches, sides, batch[batch.len() - 1]));
    let (m, k, n, images) = (gradient.rows.0, patches.taps.len(), gradient.columns.0, patches.images.len());
    let totals = out.len() / (m * k);
    in_pieces(out, m * k, work_of(images, m, n, k), |first, out| {
        let mut part = vec![T::default(); m * k];
        for (total, own) in out.chunks_exact_mut(m * k).zip(first / (m * k)..) {
            for image in (own..images).step_by(totals).take_while(|_| !is_interrupted()) {
                for start in (0..n).step_by(2 * BAND) {
                    let columns = gradient.at(image).slice_axis_move(COLUMNS, (start..n.min(start + 2 * BAND)).into());
                    patches.with_band(image, start, columns.ncols(), |band| {
                        T::multiply(columns, band.t(), matrix(&mut part, k))
                    });
                    total.iter_mut().zip(&part).for_each(|(total, part)| *total = total.plus(*part));
                }
            }
        }
    });
}
