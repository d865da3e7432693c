//! Reductions and running totals with any binary ufunc.

use super::element::convert;
use super::loops::{Loop, Loops, vectorised};
use super::reader::{CHUNK, Reader, chunks};
use super::threads::{GRAIN, both, in_pieces};
use super::ufunc::{MAXIMUM, MINIMUM, Ufunc};
use super::{Buffer, DType, Element, Layout, View};
use crate::limits::is_interrupted;
use bytemuck::{bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};
use smallvec::SmallVec;
use std::{cmp::Reverse, ops::Range};

/// With fewer lanes than this, it does not pay to fold them side by side.
const FEW: usize = 8;

/// The most lanes that are folded side by side.
const WIDEST: usize = 8192;

/// Room for one element of any dtype.
type Total = [u64; 2];

/// Folds the axes `folded` of `view` in the dtype `wide`. There is at least one element to fold.
pub fn reduce(ufunc: &Ufunc, view: &View, folded: &[usize], wide: DType, dtype: DType, out: &mut [u8]) {
    let Some(loops) = ufunc.loop_for(wide) else { return };
    // Where the order is free it is that of memory, as in NumPy.
    let mut folded = SmallVec::<[usize; 4]>::from_slice(folded);
    if loops.fold.is_some() {
        // An axis that is only stretched goes outermost, where it leaves the runs long.
        let step = |axis: usize| view.layout.axes[axis].1.unsigned_abs().wrapping_sub(1);
        folded.sort_unstable_by_key(|axis| (Reverse(step(*axis)), *axis));
    }
    let kept = || (0..view.layout.axes.len()).filter(|axis| !folded.contains(axis));
    let (lane, across) = (view.layout.picked(folded.iter().copied()), view.layout.picked(kept()));
    let (length, lanes, size) = (lane.len(), across.len(), dtype.size());
    let step = |layout: &Layout| layout.coalesced().axes.last().map_or(usize::MAX, |axis| axis.1.unsigned_abs());
    let work = length.saturating_mul(lanes);
    let Some(fold) = loops.fold.filter(|_| lanes < FEW || step(&lane) <= step(&across)) else {
        let rows = view.with_layout(view.layout.picked(folded.iter().copied().chain(kept())));
        return in_pieces(out, WIDEST * size, work, |first, out| {
            for (out, first) in out.chunks_mut(WIDEST * size).zip((first / size..).step_by(WIDEST)) {
                let totals = fold_block(&rows, 0..length, first..first + out.len() / size, lanes, loops);
                convert(wide, totals.bytes(), dtype, out);
            }
        });
    };
    let view = view.with_layout(view.layout.picked(kept().chain(folded.iter().copied())));
    in_pieces(out, size, work, |first, out| {
        let (mut reader, mut totals, at_once) = (Reader::new(&view, wide), Buffer::default(), (CHUNK / length).max(1));
        for (out, lane) in
            out.chunks_mut(at_once * size).zip((first / size..).step_by(at_once)).take_while(|_| !is_interrupted())
        {
            let (count, totals) = (out.len() / size, totals.scratch(out.len() / size * wide.size()));
            if length <= CHUNK {
                fold(&[reader.read(lane * length, count * length)], totals);
            } else {
                let total = fold_halves(&view, &mut reader, lane * length, length, fold, loops);
                totals.copy_from_slice(&bytes_of(&total)[..wide.size()]);
            }
            convert(wide, totals, dtype, out);
        }
    });
}

/// Splits as NumPy's pairwise sum does, which keeps the rounding error logarithmic.
fn fold_halves(view: &View, reader: &mut Reader, start: usize, length: usize, fold: Loop, loops: &Loops) -> Total {
    let (mut total, size, half) = (Total::default(), loops.dtype.size(), length / 16 * 8);
    if length <= CHUNK {
        fold(&[reader.read(start, length)], &mut bytes_of_mut(&mut total)[..size]);
    } else if !is_interrupted() {
        let left = |reader: &mut Reader| fold_halves(view, reader, start, half, fold, loops);
        let right = |reader: &mut Reader| fold_halves(view, reader, start + half, length - half, fold, loops);
        let (left, right) = match length > 2 * GRAIN {
            true => both(length, || left(reader), || right(&mut Reader::new(view, loops.dtype))),
            false => (left(reader), right(reader)),
        };
        (loops.apply)(&[&bytes_of(&left)[..size], &bytes_of(&right)[..size]], &mut bytes_of_mut(&mut total)[..size]);
    }
    total
}

/// Folds some rows of a view whose rows are `width` long. A large block goes by halves, if the order is free.
fn fold_block(view: &View, rows: Range<usize>, columns: Range<usize>, width: usize, loops: &Loops) -> Buffer {
    let (work, middle) = (rows.len() * columns.len(), rows.start + rows.len() / 2);
    if loops.fold.is_none() || rows.len() < 64 || work <= 4 * GRAIN {
        let starts = rows.map(|row| row * width + columns.start);
        return fold_rows(&mut Reader::new(view, loops.dtype), starts, columns.len(), loops, |_, _| {});
    }
    let half = |rows| fold_block(view, rows, columns.clone(), width, loops);
    let (upper, lower) = both(work, || half(rows.start..middle), || half(middle..rows.end));
    let mut totals = Buffer::unfilled(upper.bytes().len());
    (loops.apply)(&[upper.bytes(), lower.bytes()], totals.bytes_mut());
    totals
}

/// Combines rows of `length` elements in order, showing `visit` the totals after each.
fn fold_rows(
    reader: &mut Reader,
    starts: impl Iterator<Item = usize>,
    length: usize,
    loops: &Loops,
    mut visit: impl FnMut(usize, &[u8]),
) -> Buffer {
    let size = loops.dtype.size();
    let [mut totals, mut next] = [(); 2].map(|()| Buffer::zeroed(length * size));
    for (row, start) in starts.enumerate().take_while(|_| !is_interrupted()) {
        match row {
            0 => next.bytes_mut().copy_from_slice(reader.read(start, length)),
            _ => (loops.apply)(&[totals.bytes(), reader.read(start, length)], next.bytes_mut()),
        }
        std::mem::swap(&mut totals, &mut next);
        visit(start, totals.bytes());
    }
    totals
}

/// The running totals along `axis`.
pub fn scan(ufunc: &Ufunc, view: &View, axis: usize, wide: DType, dtype: DType, out: &mut [u8]) {
    let Some(loops) = ufunc.loop_for(wide) else { return };
    let (length, inner) = (view.layout.axes[axis].0, view.layout.shape().skip(axis + 1).product::<usize>());
    let (size, block) = (dtype.size(), length * inner);
    in_pieces(out, block * size, 2 * view.layout.len(), |first, out| {
        let (mut reader, mut totals) = (Reader::new(view, wide), Buffer::default());
        for (out, base) in out.chunks_exact_mut(block * size).zip((first / size..).step_by(block)) {
            let mut put = |start: usize, totals: &[u8]| {
                convert(wide, totals, dtype, &mut out[(start - base) * size..][..totals.len() / wide.size() * size]);
            };
            let Some(scan) = loops.scan.filter(|_| inner == 1) else {
                for (start, count) in chunks(base..base + inner, 0) {
                    fold_rows(&mut reader, (0..length).map(|row| start + row * inner), count, loops, &mut put);
                }
                continue;
            };
            let mut carried = Total::default();
            for (start, count) in chunks(base..base + length, 0).take_while(|_| !is_interrupted()) {
                let (totals, carried) =
                    (totals.scratch(count * wide.size()), &mut bytes_of_mut(&mut carried)[..wide.size()]);
                scan(&[reader.read(start, count), &carried[..if start == base { 0 } else { wide.size() }]], totals);
                carried.copy_from_slice(&totals[totals.len() - wide.size()..]);
                put(start, totals);
            }
        }
    });
}

/// For each run of `length` elements, the position of the first greatest or least one, or of the first NaN.
pub fn extreme_positions<T: Element>(view: &View, length: usize, greatest: bool, out: &mut [u8]) {
    let Some(fold) = if greatest { &MAXIMUM } else { &MINIMUM }.loop_for(T::DTYPE).and_then(|loops| loops.fold) else {
        return;
    };
    let search = Search { view, fold, greatest };
    in_pieces(cast_slice_mut::<u8, i64>(out), view.least_piece().div_ceil(length), view.layout.len(), |first, out| {
        let mut reader = Reader::new(view, T::DTYPE);
        for (out, base) in out.iter_mut().zip((first * length..).step_by(length)) {
            *out = search.first_extreme::<T>(&mut reader, base..base + length).map_or(0, |best| (best.1 - base) as i64);
        }
    });
}

struct Search<'a> {
    view: &'a View<'a>,
    fold: Loop,
    greatest: bool,
}

impl Search<'_> {
    /// With its position.
    fn first_extreme<T: Element>(&self, reader: &mut Reader, range: Range<usize>) -> Option<(T, usize)> {
        if range.len() > 4 * GRAIN {
            let middle = range.start.midpoint(range.end);
            let later = || self.first_extreme(&mut Reader::new(self.view, T::DTYPE), middle..range.end);
            let (early, late) = both(range.len(), || self.first_extreme(reader, range.start..middle), later);
            return if self.beats(late?.0, early?.0) { late } else { early };
        }
        let mut best = None;
        for (start, count) in chunks(range, 0).take_while(|_| !is_interrupted()) {
            let (values, mut next) = (reader.read(start, count), T::default());
            (self.fold)(&[values], bytes_of_mut(&mut next));
            if best.is_none_or(|(best, _)| self.beats(next, best)) {
                best = Some((next, start + position_of(cast_slice(values), next)));
            }
        }
        best
    }

    fn beats<T: Element>(&self, later: T, earlier: T) -> bool {
        let is_nan = |value: T| value.partial_cmp(&value).is_none();
        !is_nan(earlier) && (is_nan(later) || if self.greatest { later > earlier } else { later < earlier })
    }
}

vectorised! {
    /// The first place of `wanted`, or of a NaN. Only a search without early exits is vectorised, so it goes by blocks.
    fn position_of<T: Element>(values: &[T], wanted: T) -> usize {
        if wanted.partial_cmp(&wanted).is_none() {
            return values.iter().position(|value| value.partial_cmp(value).is_none()).unwrap_or(0);
        }
        let mut skipped = 0;
        for block in values.as_chunks::<64>().0 {
            let mut is_there = false;
            for value in block {
                is_there |= *value == wanted;
            }
            if is_there {
                break;
            }
            skipped += 64;
        }
        skipped + values[skipped..].iter().position(|value| *value == wanted).unwrap_or(0)
    }
}
