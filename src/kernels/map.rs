//! Running a vector loop over inputs that broadcast.

use super::element::{convert, with_size};
use super::reader::{Reader, chunks};
use super::threads::{GRAIN, in_pieces};
use super::{Buffer, DType, Element, View, with_element};
use crate::limits::is_interrupted;
use bytemuck::cast_slice_mut;
use ndarray::Ix2;

type Kernel<'a> = dyn Fn(&[&[u8]], &mut [u8]) + Sync + 'a;

/// Up to this many elements, setting up readers would take longer than all the rest.
const TINY: usize = 32;

/// A loop over matching slices of some inputs.
#[derive(Clone, Copy)]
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

impl<'a> Map<'a> {
    pub fn run(&self, dtype: DType, out: &mut [u8]) {
        let (size, length) = (dtype.size(), self.shape.iter().product());
        if length <= TINY && self.made == dtype && self.run_tiny(length, out).is_some() {
            return;
        }
        let mut stretched = [const { None }; 3];
        for (at, input) in self.inputs.iter().enumerate() {
            if input.dtype != self.taken[at] || !self.lies_ready(input, length) {
                stretched[at] = Some(self.stretched(input));
            }
        }
        let unit =
            if length > GRAIN { stretched.iter().flatten().map(View::least_piece).fold(64, usize::max) } else { 64 };
        in_pieces(out, unit * size, length, |first, out| self.run_piece(&stretched, first / size, dtype, out));
    }

    /// Whether its elements are one contiguous run, in the order of the loop.
    #[inline]
    fn lies_ready(&self, input: &View, length: usize) -> bool {
        match self.order {
            _ if input.layout.len() != length => false,
            None => input.layout.is_contiguous(),
            Some(order) => {
                input.layout.axes.len() == order.len() && input.layout.picked(order.iter().copied()).is_contiguous()
            }
        }
    }

    /// An input with the shape of the result, and its axes in the order of the loop.
    fn stretched(&self, input: &View<'a>) -> View<'a> {
        let layout = input.layout.broadcast(self.shape);
        input.with_layout(match self.order {
            Some(order) => layout.picked(order.iter().copied()),
            None => layout,
        })
    }

    /// Fills `out`, which begins at the result's `first` element. The inputs that do not lie ready are `stretched`.
    fn run_piece(&self, stretched: &[Option<View>; 3], first: usize, dtype: DType, out: &mut [u8]) {
        let size = dtype.size();
        let mut readers = [const { None }; 3];
        for (at, input) in stretched.iter().enumerate() {
            if let Some(input) = input {
                readers[at] = Some(Reader::new(input, self.taken[at]));
            }
        }
        let width = readers.iter().flatten().map(Reader::row_length).min().unwrap_or(usize::MAX);
        let (mut old, mut made) = (Buffer::default(), Buffer::default());
        for (start, count) in chunks(first..first + out.len() / size, width) {
            let out = &mut out[(start - first) * size..][..count * size];
            match self.overwritten {
                Some(_) => old.scratch(out.len()).copy_from_slice(out),
                None if is_interrupted() => return,
                None => {}
            }
            let mut slices = [&[][..]; 3];
            for (at, (input, reader)) in self.inputs.iter().zip(&mut readers).enumerate() {
                slices[at] = match reader {
                    Some(reader) => reader.read(start, count),
                    None if self.overwritten == Some(at) => &old.bytes()[..out.len()],
                    None => input.run(start, count),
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
    }

    /// Gives up on more than two inputs, on complex ones, and on one that it cannot take at once.
    fn run_tiny(&self, length: usize, out: &mut [u8]) -> Option<()> {
        if self.inputs.len() > 2 || self.taken[0] == DType::C128 {
            return None;
        }
        let (mut copies, mut slices) = ([[0_u64; TINY]; 2], [&[][..]; 2]);
        for (((input, taken), copy), slice) in self.inputs.iter().zip(self.taken).zip(&mut copies).zip(&mut slices) {
            let (size, own, first) = (taken.size(), input.layout.len(), input.layout.offset);
            let copy = &mut cast_slice_mut::<u64, u8>(copy)[..length * size];
            *slice = if own == 1 {
                with_element!(taken, T => cast_slice_mut(copy).fill(T::from_scalar(input.at(first))));
                copy
            } else if input.dtype != taken {
                return None;
            } else if self.lies_ready(input, length) {
                input.run(0, length)
            } else {
                with_size!(size, T => self.copy_matrix::<T>(input, cast_slice_mut(copy))?);
                copy
            };
        }
        (self.kernel)(&slices, out);
        Some(())
    }

    /// Stretches an input into `copy`, if the result has at most two axes.
    fn copy_matrix<T: Element>(&self, input: &View, copy: &mut [T]) -> Option<()> {
        let shape = match *self.shape {
            [columns] => (1, columns),
            [rows, columns] => (rows, columns),
            _ => return None,
        };
        let own = input.array::<T, Ix2>();
        let stretched = own.broadcast(shape)?;
        let ordered = if self.order.is_some() { stretched.reversed_axes() } else { stretched };
        ordered.iter().enumerate().for_each(|(at, element)| copy[at] = *element);
        Some(())
    }
}
