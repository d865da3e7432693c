//! Reading a transposed matrix in squares, so that each cache line is touched once. ndarray goes along whole rows, and
//! `cargo bench -- ndarray` shows how much longer that takes.

/// The side of the squares.
pub const TILE: usize = 16;
/// The most rows that are read together.
pub const STRIP: usize = 4 * TILE;

/// Fills rows of `width` from columns that lie `stride` apart. Both sides are at least a tile, and the last may overlap.
pub fn read_tiles<T: Copy + Default>(source: &[T], stride: usize, rows: &mut [T], width: usize) {
    let height = rows.len() / width;
    let mut columns = [[T::default(); STRIP]; TILE];
    for first in (0..width).step_by(TILE).map(|first| first.min(width - TILE)) {
        for (column, at) in columns.iter_mut().zip(first..) {
            column[..height].copy_from_slice(&source[at * stride..][..height]);
        }
        for row in 0..height.min(STRIP) {
            let part = std::array::from_fn::<T, TILE, _>(|at| columns[at][row]);
            rows[row * width + first..][..TILE].copy_from_slice(&part);
        }
    }
}
