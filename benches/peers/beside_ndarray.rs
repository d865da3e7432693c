//! Sets each piece of array code that is tsr's own beside what ndarray has for it, or else a plain loop over its arrays.

#[path = "../../src/kernels/layout.rs"]
#[expect(dead_code, reason = "only the parts that ndarray could do are timed")]
mod layout;

use super::{ROUNDS, Result, field, least, print_row, run, source, tsr};
use layout::Layout;
use ndarray::{Array1, Array2, Array4, Axis, Ix4};
use std::hint::black_box;
use std::time::Instant;

const SIDE: usize = 1500;

fn milliseconds<T>(mut work: impl FnMut() -> T) -> f64 {
    let once = |_| {
        let started = Instant::now();
        black_box(work());
        1000.0 * started.elapsed().as_secs_f64()
    };
    least((0..3 * ROUNDS).map(once))
}

/// The time that tsr takes for an expression, whose variables are as in `compare`.
fn in_tsr(expression: &str, options: &[&str]) -> Result<f64> {
    let setting = format!(
        "n = {SIDE}\na, v = uniform(n, n), uniform(n)\nrows, picks = np.arange(n) * 7 % n, np.arange(n * n // 4) * 7919 % (n * n)\n\
        mask, values = np.arange(n * n).reshape(n, n) ** 2 % 7919 < 3960, np.ones(len(picks), a.dtype)\n"
    );
    let program = source("measure")? + &setting + &format!("measure('', lambda: {expression}, {})", 3 * ROUNDS);
    Ok(1000.0 * field(&run(&mut tsr(&[options, &["-"]].concat()), &program)?, 0, 1))
}

pub fn compare() -> Result<()> {
    let a = Array2::from_shape_fn((SIDE, SIDE), |(row, column)| (row % 13) as f32 - (column % 7) as f32);
    let v = Array1::from_shape_fn(SIDE, |at| (at % 5) as f32);
    let rows = Vec::from_iter((0..SIDE).map(|at| at * 7 % SIDE));
    let picks = Vec::from_iter((0..SIDE * SIDE / 4).map(|at| at * 7919 % (SIDE * SIDE)));
    let flat = a.flatten();
    let mask = Array2::from_shape_fn((SIDE, SIDE), |(row, column)| (row * SIDE + column).pow(2) % 7919 < 3960);
    let (mut target, values) = (flat.to_owned(), Array1::ones(picks.len()));
    for (title, expression, theirs) in [
        ("transposing in tiles", "a.T.copy()", milliseconds(|| a.t().as_standard_layout().into_owned())),
        ("matrix @ matrix", "a @ a", milliseconds(|| a.dot(&a))),
        ("matrix @ vector", "a @ v", milliseconds(|| a.dot(&v))),
        ("vector @ matrix", "v @ a", milliseconds(|| v.dot(&a))),
        ("picking rows", "a[rows]", milliseconds(|| a.select(Axis(0), &rows))),
        ("picking columns", "a[:, rows]", milliseconds(|| a.select(Axis(1), &rows))),
        ("picking elements", "a.ravel()[picks]", milliseconds(|| flat.select(Axis(0), &picks))),
        ("picking by a mask", "a[mask]", milliseconds(|| masked(&a, &mask))),
        (
            "storing at picks",
            "a.ravel().__setitem__(picks, values) or 0",
            milliseconds(|| store_at(&mut target, &picks, &values)),
        ),
    ] {
        print_row(&format!("{title} / ndarray"), "ms", [in_tsr(expression, &["--threads", "1"])?, theirs]);
        print_row("  with tsr on all cores", "ms", [in_tsr(expression, &[])?, theirs]);
    }
    layouts();
    Ok(())
}

fn masked(a: &Array2<f32>, mask: &Array2<bool>) -> Array1<f32> {
    a.iter().zip(mask).filter_map(|(element, is_set)| is_set.then_some(*element)).collect()
}

fn store_at(target: &mut Array1<f32>, picks: &[usize], values: &Array1<f32>) {
    for (at, value) in picks.iter().zip(values) {
        target[*at] = *value;
    }
}

fn layouts() {
    const TIMES: usize = 100_000;
    let elements = Array4::<f32>::zeros((2, 3, 4, 5)).into_raw_vec_and_offset().0;
    let layout = Layout::contiguous([2, 3, 4, 5]);
    let repeated = |work: &dyn Fn() -> isize| milliseconds(|| (0..TIMES).map(|_| work()).sum::<isize>());
    let view = || black_box(&layout).array::<f32, Ix4>(&elements);

    let own = repeated(&|| black_box(&layout).coalesced().row().1);
    let theirs = repeated(&|| {
        let mut view = view();
        let merged = (0..3).rev().take_while(|outer| view.merge_axes(Axis(*outer), Axis(3))).count();
        view.stride_of(Axis(merged))
    });
    print_row("merging axes / ndarray", "ms", [own, theirs]);
}
