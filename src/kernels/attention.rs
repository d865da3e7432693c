//! Softmax, and attention, whose scores exist only a few rows at a time and so stay in the cache.

use super::elementary::{Real, softmax};
use super::matmul::{Factor, Matrices, ROWS, matrix, work_of};
use super::reader::{Reader, chunks};
use super::threads::in_pieces;
use super::{Buffer, DType, View};
use crate::limits::is_interrupted;
use bytemuck::{cast_slice, cast_slice_mut};

/// How many queries are scored together against `length` keys.
fn block_height(length: usize) -> usize {
    ((1 << 20) / length.max(1)).clamp(1, 128)
}

/// The scores that one thread holds.
pub fn score_bytes(length: usize, dtype: DType) -> u128 {
    block_height(length) as u128 * length as u128 * dtype.size() as u128
}

/// The softmax of each run of `length` elements, in `f32` or `f64`.
pub fn softmax_runs(view: &View, length: usize, out: &mut [u8]) {
    let size = view.dtype.size();
    in_pieces(out, length * size, 2 * view.layout.len(), |first, out| {
        let mut reader = Reader::new(view, view.dtype);
        for (run, base) in out.chunks_exact_mut(length * size).zip((first / size..).step_by(length)) {
            for (start, count) in chunks(0..length, 0) {
                run[start * size..][..count * size].copy_from_slice(reader.read(base + start, count));
            }
            match view.dtype {
                DType::F32 => softmax::<f32>(cast_slice_mut(run)),
                _ => softmax::<f64>(cast_slice_mut(run)),
            };
        }
    });
}

/// `views` are the scaled queries, the keys, the values, and perhaps a mask of the shape of all the scores.
pub fn attend(views: &[View], batch: &[usize], is_causal: bool, out: &mut [u8]) {
    match views[0].dtype {
        DType::F32 => attend_as::<f32>(views, batch, is_causal, cast_slice_mut(out)),
        _ => attend_as::<f64>(views, batch, is_causal, cast_slice_mut(out)),
    }
}

fn attend_as<T: Real + Factor>(views: &[View], batch: &[usize], is_causal: bool, out: &mut [T]) {
    let [queries, keys, values] = [0, 1, 2].map(|at| Matrices::<T>::new(&views[at], batch));
    let (height, length, width) = (queries.rows.0, keys.rows.0, values.columns.0);
    let (work, at_once) = (work_of(1, height, length, keys.columns.0 + width), block_height(length));
    in_pieces(out, height * width, work.saturating_mul(batch.iter().product()), |first, out| {
        for (out, head) in out.chunks_exact_mut(height * width).zip(first / (height * width)..) {
            in_pieces(out, at_once * width, work, |first, out| {
                let mut mask = views.get(3).map(|mask| match mask.dtype {
                    DType::Bool => (Reader::new(mask, DType::Bool), true),
                    _ => (Reader::new(mask, T::DTYPE), false),
                });
                let blocks = out.chunks_mut(at_once * width).zip((first / width..).step_by(at_once));
                for (out, top) in blocks.take_while(|_| !is_interrupted()) {
                    let rows = out.len() / width;
                    let seen = if is_causal { length.min(top + rows) } else { length };
                    let mut scores = Buffer::unfilled(rows * seen * size_of::<T>());
                    let scores = cast_slice_mut::<u8, T>(scores.bytes_mut());
                    let queries = queries.at(head).slice_axis_move(ROWS, (top..top + rows).into());
                    T::multiply(queries, keys.at(head).slice_axis(ROWS, (..seen).into()).t(), matrix(scores, seen));
                    for (scores, row) in scores.chunks_exact_mut(seen).zip(top..) {
                        let (scores, later) = scores.split_at_mut(if is_causal { seen.min(row + 1) } else { seen });
                        later.fill(T::default());
                        if let Some((reader, is_bool)) = &mut mask {
                            apply_mask(reader.read((head * height + row) * length, scores.len()), *is_bool, scores);
                        }
                        // A query that may attend to nothing gives zeros.
                        if !softmax(scores) {
                            scores.fill(T::default());
                        }
                    }
                    T::multiply(
                        matrix(scores, seen).view(),
                        values.at(head).slice_axis(ROWS, (..seen).into()),
                        matrix(out, width),
                    );
                }
            });
        }
    });
}

fn apply_mask<T: Real + Factor>(entries: &[u8], is_bool: bool, scores: &mut [T]) {
    if is_bool {
        scores
            .iter_mut()
            .zip(entries)
            .for_each(|(score, &is_seen)| *score = if is_seen != 0 { *score } else { T::HIDDEN });
    } else {
        scores.iter_mut().zip(cast_slice::<u8, T>(entries)).for_each(|(score, &bias)| *score = score.plus(bias));
    }
}
