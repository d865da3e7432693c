//! Picking and storing elements by index arrays. ndarray's `select` takes one axis and one thread, and cannot store.
//! `cargo bench -- ndarray` sets the two side by side.

use super::element::with_size;
use super::matmul::Factor;
use super::reader::{Reader, chunks, read};
use super::strided::write_lanes;
use super::threads::in_pieces;
use super::{DType, Element, Layout, View};
use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{Ix2, IxDyn};
use std::{cell::Cell, ops::Range};

/// The elements that index arrays pick: for each place of `outer`, for each of `offsets`, all of `inner`.
pub struct Selection {
    pub outer: Layout,
    pub offsets: Vec<isize>,
    pub inner: Layout,
}

impl Selection {
    /// All the places of a layout.
    pub fn of(places: &Layout) -> Self {
        let places = places.coalesced();
        let (rank, cut) = (places.axes.len(), places.axes.len().saturating_sub(2));
        Self { outer: places.picked(0..cut), offsets: vec![0], inner: places.picked(cut..rank) }
    }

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
                self.runs(first / length..(first + out.len()) / length, |done, base, offsets| {
                    if length == 1 {
                        for (out, offset) in out[done..].iter_mut().zip(offsets) {
                            *out = source[(base + offset) as usize];
                        }
                        return;
                    }
                    for (out, offset) in out[done * length..].chunks_exact_mut(length).zip(offsets) {
                        inner.offset = base + offset;
                        read_block(source, &inner, out);
                    }
                });
            });
        });
    }

    /// As `scatter`, but adds to `f32` or `f64`, so that a place that is picked twice gets both.
    pub fn accumulate(&self, target: &mut [u8], dtype: DType, source: &View) {
        match dtype {
            DType::F32 => self.accumulate_as::<f32>(cast_slice_mut(target), &source.elements()),
            _ => self.accumulate_as::<f64>(cast_slice_mut(target), &source.elements()),
        }
    }

    fn accumulate_as<T: Factor>(&self, target: &mut [T], source: &[T]) {
        let inner = Layout { offset: 0, ..self.inner.coalesced() };
        let (length, stride) = inner.row();
        let rows = Vec::from_iter((0..inner.len()).step_by(length).map(|first| inner.offset_at(first)));
        let mut runs = source.chunks_exact(length);
        self.runs(0..self.outer.len() * self.offsets.len(), |_, base, offsets| {
            for offset in offsets {
                for (row, values) in rows.iter().zip(&mut runs) {
                    let start = base + offset + row;
                    if stride == 1 {
                        let totals = target[start as usize..][..length].iter_mut();
                        totals.zip(values).for_each(|(total, value)| *total = total.plus(*value));
                        continue;
                    }
                    for (value, step) in values.iter().zip(0..) {
                        let total = &mut target[(start + step * stride) as usize];
                        *total = total.plus(*value);
                    }
                }
            }
        });
    }

    pub fn scatter(&self, target: &mut [u8], dtype: DType, source: &View) {
        let (mut reader, mut inner, length) = (Reader::new(source, dtype), self.inner.coalesced(), self.inner.len());
        with_size!(dtype.size(), T => {
            let target = cast_slice_mut::<u8, T>(target);
            self.runs(0..self.outer.len() * self.offsets.len(), |done, base, offsets| {
                if length == 1 {
                    for (start, count) in chunks(0..offsets.len(), 0) {
                        let values = cast_slice::<u8, T>(reader.read(done + start, count));
                        for (value, offset) in values.iter().zip(&offsets[start..]) {
                            target[(base + offset) as usize] = *value;
                        }
                    }
                    return;
                }
                for (offset, block) in offsets.iter().zip(done..) {
                    inner.offset = base + offset;
                    write_block(target, &inner, cast_slice::<u8, T>(reader.read(block * length, length)));
                }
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
        [] | [_] | [_, _] if let Some(mut places) = layout.array_mut::<T, Ix2>(target) => {
            write_lanes(&mut places, 0, block)
        }
        _ => {
            let cells = layout.array::<_, IxDyn>(Cell::from_mut(target).as_slice_of_cells());
            cells.iter().zip(block).for_each(|(cell, value)| cell.set(*value));
        }
    }
}
