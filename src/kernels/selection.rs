//! Picking elements by index arrays and masks. ndarray's `select` takes one axis, and `cargo bench -- ndarray` shows how
//! much longer it takes for that.

use super::element::with_size;
use super::reader::{Reader, chunks, read};
use super::threads::{GRAIN, both, in_pieces};
use super::{DType, Element, Flag, Layout, View};
use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::IxDyn;
use std::{cell::Cell, ops::Range};

/// The elements that index arrays pick: for each place of `outer`, for each of `offsets`, all of `inner`.
pub struct Selection {
    pub outer: Layout,
    pub offsets: Vec<isize>,
    pub inner: Layout,
}

impl Selection {
    /// Moves each offset along an axis, by the matching one of `positions`.
    pub fn advance(&mut self, positions: &View, (size, stride): (usize, isize)) {
        let work = self.offsets.len();
        in_pieces(&mut self.offsets, 64, work, |first, offsets| {
            let mut reader = Reader::new(positions, DType::I64);
            for (start, count) in chunks(first..first + offsets.len(), reader.row_length()) {
                for (offset, &at) in
                    offsets[start - first..].iter_mut().zip(cast_slice::<u8, i64>(reader.read(start, count)))
                {
                    *offset += (at as isize + if at < 0 { size as isize } else { 0 }) * stride;
                }
            }
        });
    }

    /// Visits some of the blocks, as runs of offsets from one base, each with the number of blocks before it.
    fn runs(&self, blocks: Range<usize>, mut visit: impl FnMut(usize, isize, &[isize])) {
        let (mut block, width) = (blocks.start, self.offsets.len());
        while block < blocks.end {
            let offsets = &self.offsets[block % width..width.min(block % width + blocks.end - block)];
            visit(block - blocks.start, self.outer.offset_at(block / width), offsets);
            block += offsets.len();
        }
    }

    pub fn gather(&self, source: &View, out: &mut [u8]) {
        let length = self.inner.len();
        with_size!(source.dtype.size(), T => {
            let (source, out) = (cast_slice::<u8, T>(source.bytes), cast_slice_mut::<u8, T>(out));
            in_pieces(out, length, 2 * out.len(), |first, out| {
                let mut inner = self.inner.coalesced();
                self.runs(first / length..(first + out.len()) / length, |done, base, offsets| match length {
                    1 => out[done..].iter_mut().zip(offsets).for_each(|(out, offset)| *out = source[(base + offset) as usize]),
                    _ => out[done * length..].chunks_exact_mut(length).zip(offsets).for_each(|(out, offset)| {
                        inner.offset = base + offset;
                        read_block(source, &inner, out);
                    }),
                });
            });
        });
    }

    pub fn scatter(&self, target: &mut [u8], dtype: DType, source: &View) {
        let (mut reader, mut inner, length) = (Reader::new(source, dtype), self.inner.coalesced(), self.inner.len());
        with_size!(dtype.size(), T => {
            let target = cast_slice_mut::<u8, T>(target);
            self.runs(0..self.outer.len() * self.offsets.len(), |done, base, offsets| match length {
                1 => chunks(0..offsets.len(), 0).for_each(|(start, count)| {
                    let values = cast_slice::<u8, T>(reader.read(done + start, count));
                    values.iter().zip(&offsets[start..]).for_each(|(value, offset)| target[(base + offset) as usize] = *value);
                }),
                _ => offsets.iter().zip(done..).for_each(|(offset, block)| {
                    inner.offset = base + offset;
                    write_block(target, &inner, cast_slice::<u8, T>(reader.read(block * length, length)));
                }),
            });
        });
    }
}

fn read_block<T: Element>(source: &[T], layout: &Layout, out: &mut [T]) {
    match layout.axes[..] {
        [(length, 1)] => out.copy_from_slice(&source[layout.offset as usize..][..length]),
        _ => read(source, layout, 0, out),
    }
}

fn write_block<T: Element>(target: &mut [T], layout: &Layout, block: &[T]) {
    match layout.axes[..] {
        [(length, 1)] => target[layout.offset as usize..][..length].copy_from_slice(block),
        _ => {
            let cells = layout.array::<_, IxDyn>(Cell::from_mut(target).as_slice_of_cells());
            cells.iter().zip(block).for_each(|(cell, value)| cell.set(*value));
        }
    }
}

pub fn count_set(flags: &[Flag]) -> usize {
    flags
        .chunks(128)
        .map(|chunk| usize::from(chunk.iter().fold(0_u8, |count, flag| count + u8::from(flag.0 != 0))))
        .sum()
}

/// Fills `out` with the positions of the flags that are set, counted from `first`.
pub fn positions_set(flags: &[Flag], first: i64, out: &mut [i64]) {
    if flags.len() > 4 * GRAIN {
        let (left, right) = flags.split_at(flags.len() / 2);
        let (before, after) = out.split_at_mut(count_set(left));
        both(
            flags.len(),
            || positions_set(left, first, before),
            || positions_set(right, first + left.len() as i64, after),
        );
        return;
    }
    // Every position is written and only some are kept, as a branch on the flag could not be predicted.
    let mut found = 0;
    for (flag, at) in flags.iter().zip(first..) {
        let Some(slot) = out.get_mut(found) else { return };
        (*slot, found) = (at, found + usize::from(flag.0 != 0));
    }
}
