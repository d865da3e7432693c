//! Reading elements through strides.

use super::element::{convert, with_size};
use super::strided::read_lanes;
use super::threads::in_pieces;
use super::tiles::{STRIP, TILE, read_tiles};
use super::{Buffer, DType, Element, Layout, Scalar, store, with_element};
use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{ArrayView, Dimension};
use std::{borrow::Cow, ops::Range};

/// How many elements are handled at a time: few enough to stay in the cache.
pub const CHUNK: usize = 2048;
/// Rows at least this long are read where they lie, and shorter ones are copied together.
const LONG_ROW: usize = 128;

/// An ndarray view whose element type is known only at run time.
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

    /// `T` is its element type, or any other of that size.
    #[inline]
    pub fn array<T: Element, D: Dimension>(&self) -> ArrayView<'a, T, D> {
        self.layout.array(cast_slice(self.bytes))
    }

    /// The bytes of `count` elements that lie side by side, from so many places after its first.
    #[inline]
    pub(super) fn run(&self, start: usize, count: usize) -> &'a [u8] {
        let size = self.dtype.size();
        &self.bytes[(self.layout.offset as usize + start) * size..][..count * size]
    }

    /// Visits the elements in row-major order.
    pub fn each_scalar(&self, mut visit: impl FnMut(Scalar)) {
        let mut reader = Reader::new(self, self.dtype);
        for (start, count) in chunks(0..self.layout.len(), 0) {
            let chunk = View { bytes: reader.read(start, count), dtype: self.dtype, layout: Layout::default() };
            (0..count as isize).for_each(|at| visit(chunk.at(at)));
        }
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
        let (Some((_, width)), true) = (crosswise(&layout), dtype == self.dtype) else {
            return store(out, dtype, &Layout::contiguous(self.layout.shape()), self);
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
    let Some((height, width)) = crosswise(layout) else { return read_lanes(source, layout, start, target) };
    while !target.is_empty() {
        let rows = (target.len() / width).min(height - start / width % height).min(STRIP);
        let has_tiles = start.is_multiple_of(width) && rows >= TILE;
        let (part, rest) =
            target.split_at_mut(if has_tiles { rows * width } else { target.len().min(width - start % width) });
        match has_tiles {
            true => read_tiles(&source[layout.offset_at(start) as usize..], layout.row().1 as usize, part, width),
            false => read_lanes(source, layout, start, part),
        }
        (start, target) = (start + part.len(), rest);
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
            [] | [(_, 1)] => self.view.run(start, count),
            [(_, 0)] => return self.constant(count),
            [.., (width, 1)] if start % width + count <= width => {
                &bytes[layout.offset_at(start) as usize * size..][..count * size]
            }
            _ => {
                if start < self.held.start || start + count > self.held.end {
                    let goes_on = (self.held.start..=self.held.end).contains(&start) || self.held.is_empty();
                    let ahead = match read_ahead(layout) {
                        _ if !goes_on => 0,
                        Some(width) => start.next_multiple_of(width) + 2 * TILE * width,
                        None => start + CHUNK / count * count,
                    };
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
