//! Reading elements through strides.

use super::element::{convert, with_size};
use super::threads::in_pieces;
use super::{Buffer, DType, Element, Layout, Scalar, store, with_element};
use bytemuck::{cast_slice, cast_slice_mut};
use std::{borrow::Cow, ops::Range};

/// How many elements are handled at a time: few enough to stay in the cache.
pub const CHUNK: usize = 2048;
/// Rows at least this long are read where they lie, and shorter ones are copied together.
const LONG_ROW: usize = 128;
/// The side of the squares in which a transposed matrix is read.
const TILE: usize = 16;
/// How many of its rows are read together.
const STRIP: usize = 4 * TILE;

#[derive(Clone)]
pub struct View<'a> {
    pub bytes: &'a [u8],
    pub dtype: DType,
    pub layout: Layout,
}

impl<'a> View<'a> {
    pub fn with_layout(&self, layout: Layout) -> Self {
        Self { bytes: self.bytes, dtype: self.dtype, layout }
    }

    pub fn at(&self, offset: isize) -> Scalar {
        with_element!(self.dtype, T => cast_slice::<u8, T>(self.bytes)[offset as usize].to_scalar())
    }

    /// The elements in row-major order, borrowed if they already lie that way.
    pub fn elements<T: Element>(&self) -> Cow<'a, [T]> {
        let length = self.layout.len();
        if length > 0 && self.dtype == T::DTYPE && self.layout.is_contiguous() {
            return Cow::Borrowed(&cast_slice(self.bytes)[self.layout.offset as usize..][..length]);
        }
        let mut elements = vec![T::default(); length];
        self.copy_to(cast_slice_mut(&mut elements), T::DTYPE);
        Cow::Owned(elements)
    }

    /// How many elements a `Reader` takes in at once, and so the least that is worth giving to one.
    pub(super) fn least_piece(&self) -> usize {
        read_ahead(&self.layout.coalesced()).map_or(1, |width| 2 * TILE * width)
    }

    /// Fills `out` with the elements in row-major order.
    pub fn copy_to(&self, out: &mut [u8], dtype: DType) {
        let layout = self.layout.coalesced();
        let Some((_, width)) = crosswise(&layout).filter(|_| dtype == self.dtype) else {
            return store(out, dtype, &Layout::contiguous([layout.len()]), self);
        };
        with_size!(dtype.size(), T => in_pieces(cast_slice_mut(out), STRIP * width, 2 * layout.len(), |first, out| {
            read::<T>(cast_slice(self.bytes), &layout, first, out);
        }));
    }
}

/// The sizes of the last two axes, if they are those of a large transposed matrix.
fn crosswise(layout: &Layout) -> Option<(usize, usize)> {
    let [.., (height @ TILE.., 1), (width @ TILE.., 2..)] = layout.axes[..] else { return None };
    Some((height, width))
}

/// The width of a transposed matrix that is narrow enough for many of its rows to stay in the cache.
fn read_ahead(layout: &Layout) -> Option<usize> {
    crosswise(layout).map(|(_, width)| width).filter(|&width| width <= 4096)
}

/// Fills `target` with the elements from the `start`th on.
pub(super) fn read<T: Element>(source: &[T], layout: &Layout, mut start: usize, mut target: &mut [T]) {
    let Some((height, width)) = crosswise(layout) else { return read_runs(source, layout, start, target) };
    while !target.is_empty() {
        let rows = (target.len() / width).min(height - start / width % height).min(STRIP);
        let has_tiles = start.is_multiple_of(width) && rows >= TILE;
        let (part, rest) =
            target.split_at_mut(if has_tiles { rows * width } else { target.len().min(width - start % width) });
        match has_tiles {
            true => read_tiles(&source[layout.offset_at(start) as usize..], layout.row().1 as usize, part, width),
            false => read_runs(source, layout, start, part),
        }
        (start, target) = (start + part.len(), rest);
    }
}

/// As `read`, for so few elements that working out the runs would take longer.
pub(super) fn read_few<T: Copy>(source: &[T], layout: &Layout, target: &mut [T]) {
    let ([(_, down), (width, across)] | [(width, across @ down)]) = layout.axes[..] else {
        return read_runs(source, layout, 0, target);
    };
    for (row, start) in target.chunks_mut(width).zip(0..) {
        let start = layout.offset + start * down;
        row.iter_mut().zip(0..).for_each(|(out, at)| *out = source[(start + at * across) as usize]);
    }
}

fn read_runs<T: Copy>(source: &[T], layout: &Layout, start: usize, target: &mut [T]) {
    let mut done = 0;
    layout.runs(start, target.len(), |offset, stride, length| {
        read_run(source, offset, stride, &mut target[done..done + length]);
        done += length;
    });
}

#[inline(always)]
pub(super) fn read_run<T: Copy>(source: &[T], offset: isize, stride: isize, run: &mut [T]) {
    match stride {
        0 => run.fill(source[offset as usize]),
        1 => run.copy_from_slice(&source[offset as usize..][..run.len()]),
        _ => run.iter_mut().zip(0..).for_each(|(slot, at)| *slot = source[(offset + at * stride) as usize]),
    }
}

/// Fills rows from columns that lie `stride` apart, touching each cache line once. The last tiles may overlap.
fn read_tiles<T: Element>(source: &[T], stride: usize, rows: &mut [T], width: usize) {
    let (height, mut columns) = (rows.len() / width, [[T::default(); STRIP]; TILE]);
    for first in (0..width).step_by(TILE).map(|first| first.min(width - TILE)) {
        for (column, at) in columns.iter_mut().zip(first..) {
            column[..height].copy_from_slice(&source[at * stride..][..height]);
        }
        for row in 0..height.min(STRIP) {
            rows[row * width + first..][..TILE]
                .copy_from_slice(&std::array::from_fn::<T, TILE, _>(|at| columns[at][row]));
        }
    }
}

/// Gives any stretch of a view's elements as one slice of a chosen dtype.
pub(super) struct Reader<'a> {
    view: View<'a>,
    dtype: DType,
    /// The elements that are in `gathered`.
    held: Range<usize>,
    gathered: Buffer,
    converted: Buffer,
}

impl<'a> Reader<'a> {
    pub fn new(view: &View<'a>, dtype: DType) -> Self {
        let view = view.with_layout(view.layout.coalesced());
        Self { view, dtype, held: 0..0, gathered: Buffer::default(), converted: Buffer::default() }
    }

    pub fn row_length(&self) -> usize {
        self.view.layout.row().0
    }

    pub fn read(&mut self, start: usize, count: usize) -> &[u8] {
        let (View { bytes, dtype, layout }, size) = (&self.view, self.view.dtype.size());
        let raw = match layout.axes[..] {
            [] | [(_, 1)] => &bytes[(layout.offset as usize + start) * size..][..count * size],
            [(_, 0)] => return self.constant(count),
            [.., (width, 1)] if start % width + count <= width => {
                &bytes[layout.offset_at(start) as usize * size..][..count * size]
            }
            _ => {
                if start < self.held.start || start + count > self.held.end {
                    let goes_on = start == self.held.end || self.held.is_empty();
                    let strip = read_ahead(layout).filter(|_| goes_on);
                    let ahead = strip.map_or(0, |width| start.next_multiple_of(width) + 2 * TILE * width);
                    self.held = start..ahead.min(layout.len()).max(start + count);
                    let gathered = self.gathered.scratch(self.held.len() * size);
                    with_size!(size, T => read::<T>(cast_slice(bytes), layout, start, cast_slice_mut(gathered)));
                }
                &self.gathered.bytes()[(start - self.held.start) * size..][..count * size]
            }
        };
        if *dtype == self.dtype {
            return raw;
        }
        let converted = self.converted.scratch(count * self.dtype.size());
        convert(*dtype, raw, self.dtype, converted);
        converted
    }

    fn constant(&mut self, count: usize) -> &[u8] {
        let length = count * self.dtype.size();
        if self.converted.bytes().len() < length {
            let (value, copies) = (self.view.at(self.view.layout.offset), self.converted.scratch(length));
            with_element!(self.dtype, T => cast_slice_mut(copies).fill(T::from_scalar(value)));
        }
        &self.converted.bytes()[..length]
    }
}

/// The (start, count) of each chunk of some elements. Where rows of `width` are long, no chunk spans two.
pub(super) fn chunks(mut left: Range<usize>, width: usize) -> impl Iterator<Item = (usize, usize)> {
    std::iter::from_fn(move || {
        let start = left.start;
        let count = left.len().min(CHUNK).min(if width < LONG_ROW { CHUNK } else { width - start % width });
        left.start += count;
        (count > 0).then_some((start, count))
    })
}
