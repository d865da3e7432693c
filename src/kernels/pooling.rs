//! The positions of the greatest elements in windows that slide over planes.

use super::Element;
use super::threads::in_pieces;

/// `windows` has `width` positions in a plane for each window. The first NaN or greatest element wins.
pub fn greatest_positions<T: Element + PartialOrd>(
    planes: &[T],
    plane: usize,
    windows: &[usize],
    width: usize,
    out: &mut [i64],
) {
    let count = windows.len() / width;
    in_pieces(out, count, 2 * out.len() * width, |first, out| {
        for (out, plane) in out.chunks_exact_mut(count).zip(planes.chunks_exact(plane).skip(first / count)) {
            for (out, window) in out.iter_mut().zip(windows.chunks_exact(width)) {
                let (mut best, mut greatest) = (window[0], plane[window[0]]);
                for &at in &window[1..] {
                    let is_nan = |value: T| value.partial_cmp(&value).is_none();
                    let wins = (plane[at] > greatest) | (is_nan(plane[at]) & !is_nan(greatest));
                    (best, greatest) = std::hint::select_unpredictable(wins, (at, plane[at]), (best, greatest));
                }
                *out = best as i64;
            }
        }
    });
}
