//! Seeded property tests, each against a plain model of what NumPy does.
#![allow(clippy::unwrap_used)]

mod common;

use common::{files, seeded, tsr, tsr_in};
use proptest::{collection::vec, option, prelude::*, sample};
use serde_json::json;

fn numbered(shape: &[usize]) -> String {
    format!("arange({}).reshape({shape:?})", shape.iter().product::<usize>())
}

/// Every position in a tensor of this shape, in row-major order.
fn positions(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![vec![]], |outer, &size| {
        outer.iter().flat_map(|head| (0..size).map(move |at| [&head[..], &[at]].concat())).collect()
    })
}

/// The element of `numbered(shape)` that broadcasting puts at `position`.
fn element(shape: &[usize], position: &[usize]) -> usize {
    shape.iter().zip(&position[position.len() - shape.len()..]).fold(0, |flat, (size, at)| flat * size + at % size)
}

/// The positions that a slice selects, as Python's documentation defines them.
fn sliced(size: i64, (start, stop, step): (Option<i64>, Option<i64>, i64)) -> Vec<usize> {
    let (low, high) = if step > 0 { (0, size) } else { (-1, size - 1) };
    let bound = |given: Option<i64>, default| {
        given.map_or(default, |at| (if at < 0 { at + size } else { at }).clamp(low, high))
    };
    let (start, stop) =
        if step > 0 { (bound(start, low), bound(stop, high)) } else { (bound(start, high), bound(stop, low)) };
    (0..).map(|count| start + count * step).take_while(|at| (stop - at) * step > 0).map(|at| at as usize).collect()
}

fn slice_text((start, stop, step): (Option<i64>, Option<i64>, i64)) -> String {
    let bound = |bound: Option<i64>| bound.map_or(String::new(), |at| at.to_string());
    format!("{}:{}:{step}", bound(start), bound(stop))
}

fn slices() -> impl Strategy<Value = (Option<i64>, Option<i64>, i64)> {
    (option::of(-6..6_i64), option::of(-6..6_i64), sample::select(vec![-3, -1, 1, 1, 2]))
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn broadcasting_follows_the_rule(a in vec(0..4_usize, 0..4), b in vec(0..4_usize, 0..4)) {
        let outcome = tsr(&["--json", "-"], &format!("{} * 100 + {}", numbered(&a), numbered(&b)));
        let size = |shape: &[usize], from_end: usize| shape.len().checked_sub(from_end).map_or(1, |axis| shape[axis]);
        let met = |from_end| match (size(&a, from_end), size(&b, from_end)) {
            (1, size) | (size, 1) => Some(size),
            (one, other) => (one == other).then_some(one),
        };
        match (1..=a.len().max(b.len())).rev().map(met).collect::<Option<Vec<_>>>() {
            None => prop_assert_eq!(outcome.codes(), ["shape::broadcast"]),
            Some(shape) => {
                let data: Vec<_> = positions(&shape).iter().map(|at| element(&a, at) * 100 + element(&b, at)).collect();
                prop_assert_eq!((&outcome.values()[0]["shape"], &outcome.values()[0]["data"]), (&json!(shape), &json!(data)));
            }
        }
    }

    #[test]
    fn slices_and_index_arrays_select_what_python_does(axes in vec((1..5_usize, slices()), 1..4), picks in vec(-1..1_i64, 0..3)) {
        let shape: Vec<_> = axes.iter().map(|axis| axis.0).chain([3]).collect();
        let mut chosen: Vec<_> = axes.iter().map(|(size, slice)| sliced(*size as i64, *slice)).collect();
        chosen.push(picks.iter().map(|at| at.rem_euclid(3) as usize).collect());
        let index: Vec<_> = axes.iter().map(|axis| slice_text(axis.1)).collect();
        let outcome = tsr(&["--json", "-"], &format!("{}[{}, {picks:?}]", numbered(&shape), index.join(", ")));
        let result: Vec<_> = chosen.iter().map(Vec::len).collect();
        let source = |at: &Vec<usize>| element(&shape, &at.iter().zip(&chosen).map(|(at, chosen)| chosen[*at]).collect::<Vec<_>>());
        let data: Vec<_> = positions(&result).iter().map(source).collect();
        prop_assert_eq!((&outcome.values()[0]["shape"], &outcome.values()[0]["data"]), (&json!(result), &json!(data)));
    }

    #[test]
    fn a_write_through_views_reaches_exactly_their_elements(steps in vec((slices(), any::<bool>()), 1..4)) {
        let chain: String = steps.iter().map(|(slice, turns)| format!("[{}]{}", slice_text(*slice), if *turns { ".T" } else { "" })).collect();
        let outcome = tsr(&["--json", "-"], &format!("x = {}\nview = x{chain}\nview\nview += 100\nx", numbered(&[4, 5, 3])));
        let seen = outcome.values()[0]["data"].as_array().unwrap().clone();
        let expected: Vec<_> = (0..60).map(|own| if seen.contains(&json!(own)) { own + 100 } else { own }).collect();
        prop_assert_eq!(&outcome.values()[1]["data"], &json!(expected));
    }

    #[test]
    fn a_mangled_script_gives_an_answer_or_a_placed_error(
        script in sample::select([files("scripts", "tsr"), files("tests/reports", "tsr")].concat()),
        cuts in vec((any::<sample::Index>(), 0..6_usize, sample::select(&["", "(", "]", "'", "\n", "\t", ":", "\\", "“", "\0", "*", "9", " if ", "f'{"][..])), 1..4),
    ) {
        let mut bytes = std::fs::read(&script).unwrap();
        for (place, length, text) in cuts {
            let at = place.index(bytes.len());
            bytes.splice(at..(at + length).min(bytes.len()), text.bytes());
        }
        let outcome = tsr_in(script.parent().unwrap(), &["check", "-"], &bytes);
        prop_assert_eq!(outcome.status == 1, outcome.stderr.contains('×'));
        prop_assert!(outcome.status == 0 || outcome.stderr.contains("<stdin>:"), "{}", outcome.stderr);
    }
}
