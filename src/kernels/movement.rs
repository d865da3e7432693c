//! Copying, mapping and selecting elements.

use super::element::{convert, with_size};
use super::reader::{Reader, chunks, read, read_few};
use super::threads::{GRAIN, both, in_pieces};
use super::{Buffer, DType, Element, Flag, Layout, View, with_element};
use crate::limits::is_interrupted;
use bytemuck::{cast_slice, cast_slice_mut};
use std::ops::Range;

fn write<T: Copy>(target: &mut [T], layout: &Layout, start: usize, source: &[T]) {
    let mut done = 0;
    layout.runs(start, source.len(), |offset, stride, length| {
        let run = &source[done..done + length];
        match stride {
            1 => target[offset as usize..][..length].copy_from_slice(run),
            _ => run.iter().zip(0..).for_each(|(value, at)| target[(offset + at * stride) as usize] = *value),
        }
        done += length;
    });
}

/// Copies the elements of `source` to the places that `layout` gives, both in row-major order.
/// Ctrl-C does not stop it, as that would leave a variable half changed.
pub fn store(target: &mut [u8], dtype: DType, layout: &Layout, source: &View) {
    store_part(target, dtype, &layout.coalesced(), source, 0..layout.len());
}

fn store_part(target: &mut [u8], dtype: DType, layout: &Layout, source: &View, part: Range<usize>) {
    if part.len() > 2 * GRAIN && layout.is_ascending() {
        let middle = part.start + part.len() / 2;
        let cut = layout.offset_at(middle);
        let (left, right) = target.split_at_mut(cut as usize * dtype.size());
        let shifted = Layout { offset: layout.offset - cut, ..layout.clone() };
        both(
            part.len(),
            || store_part(left, dtype, layout, source, part.start..middle),
            || store_part(right, dtype, &shifted, source, middle..part.end),
        );
        return;
    }
    let mut reader = Reader::new(source, dtype);
    for (start, count) in chunks(part, reader.row_length()) {
        let chunk = reader.read(start, count);
        with_size!(dtype.size(), T => write::<T>(cast_slice_mut(target), layout, start, cast_slice(chunk)));
    }
}

type Kernel<'a> = dyn Fn(&[&[u8]], &mut [u8]) + Sync + 'a;

/// A loop over matching slices of some inputs.
pub struct Map<'a> {
    pub inputs: &'a [View<'a>],
    /// The dtype in which the loop takes each.
    pub taken: [DType; 3],
    /// What they broadcast to.
    pub shape: &'a [usize],
    /// The order in which it goes through the axes, if that is not row-major.
    pub order: Option<&'a [usize]>,
    pub kernel: &'a Kernel<'a>,
    /// The dtype of what the loop makes.
    pub made: DType,
    /// The input whose elements are those in the output. Ctrl-C then stops nothing, as in `store`.
    pub overwritten: Option<usize>,
}

/// Up to this many elements, setting up readers would take longer than all the rest.
const TINY: usize = 32;

impl<'a> Map<'a> {
    /// Gives up on an input that has both another dtype and several elements.
    fn run_tiny(&self, length: usize, out: &mut [u8]) -> Option<()> {
        let (mut copies, mut slices) = ([[0_u64; TINY]; 2], [&[][..]; 2]);
        for (((input, taken), copy), slice) in self.inputs.iter().zip(self.taken).zip(&mut copies).zip(&mut slices) {
            let (size, own, first) = (taken.size(), input.layout.len(), input.layout.offset);
            let copy = &mut cast_slice_mut::<u64, u8>(copy)[..length * size];
            *slice = match own {
                _ if self.inputs.len() > 2 || (own > 1 && input.dtype != taken) => return None,
                1 => {
                    with_element!(taken, T => cast_slice_mut(copy).fill(T::from_scalar(input.at(first))));
                    copy
                }
                _ if own == length && input.layout.is_contiguous() => {
                    &input.bytes[first as usize * size..][..length * size]
                }
                _ => {
                    let layout = input.layout.broadcast(self.shape);
                    with_size!(size, T => read_few::<T>(cast_slice(input.bytes), &layout, cast_slice_mut(copy)));
                    copy
                }
            };
        }
        (self.kernel)(&slices, out);
        Some(())
    }

    pub fn run(&self, dtype: DType, out: &mut [u8]) {
        if let Some(order) = self.order {
            let turned =
                |input: &View<'a>| input.with_layout(input.layout.broadcast(self.shape).picked(order.iter().copied()));
            let inputs: smallvec::SmallVec<[_; 3]> = self.inputs.iter().map(turned).collect();
            let shape: smallvec::SmallVec<[_; 4]> = inputs[0].layout.shape().collect();
            return Map { inputs: &inputs, shape: &shape, order: None, ..*self }.run(dtype, out);
        }
        let (size, length) = (dtype.size(), self.shape.iter().product());
        if length <= TINY && self.made == dtype && self.run_tiny(length, out).is_some() {
            return;
        }
        let unit = self.inputs.iter().filter(|_| length > GRAIN).map(View::least_piece).fold(64, usize::max);
        in_pieces(out, unit * size, length, |first, out| {
            let (mut readers, mut width) = ([const { None }; 3], usize::MAX);
            for ((input, taken), reader) in self.inputs.iter().zip(self.taken).zip(&mut readers) {
                if input.dtype != taken || input.layout.len() != length || !input.layout.is_contiguous() {
                    let stretched = input.with_layout(input.layout.broadcast(self.shape));
                    width = width.min(reader.insert(Reader::new(&stretched, taken)).row_length());
                }
            }
            let (mut old, mut made) = (Buffer::default(), Buffer::default());
            for (start, count) in chunks(first / size..(first + out.len()) / size, width) {
                let out = &mut out[start * size - first..][..count * size];
                match self.overwritten {
                    Some(_) => old.scratch(out.len()).copy_from_slice(out),
                    None if is_interrupted() => return,
                    None => {}
                }
                let mut slices = [&[][..]; 3];
                for (at, (input, reader)) in self.inputs.iter().zip(&mut readers).enumerate() {
                    let size = input.dtype.size();
                    slices[at] = match reader {
                        Some(reader) => reader.read(start, count),
                        None if self.overwritten == Some(at) => &old.bytes()[..out.len()],
                        None => &input.bytes[(input.layout.offset as usize + start) * size..][..count * size],
                    };
                }
                if self.made == dtype {
                    (self.kernel)(&slices, out);
                } else {
                    let made = made.scratch(count * self.made.size());
                    (self.kernel)(&slices, made);
                    convert(self.made, made, dtype, out);
                }
            }
        });
    }
}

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
                        read(source, &inner, 0, out);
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
                    write(target, &inner, 0, cast_slice(reader.read(block * length, length)));
                }),
            });
        });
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
