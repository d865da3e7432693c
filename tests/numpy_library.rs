//! Corners of the NumPy library. Where there is a value, it is the one that NumPy 2.4 prints.

mod common;

use common::{assert_codes, assert_prints, assert_types, tsr};

#[test]
fn values_agree_with_numpy() {
    assert_prints(&[
        ("print(argsort([nan, 0.0, -0.0, -inf, nan]))", "[3 1 2 0 4]"),
        ("print(unique([nan, 1, nan]), isin(nan, [nan]))", "[ 1. nan] False"),
        ("print(median([1, nan]), nanmedian([1, nan, 4]), quantile([1, 5], 1).dtype)", "nan 2.5 int64"),
        (
            "print(nextafter(array([1, 0, -1], dtype=f16), 2).tolist())",
            "[1.0009765625, 5.960464477539063e-08, -0.99951171875]",
        ),
        ("print(pad([1, 2], (3, 0), 'symmetric'), insert([1, 2], [0, -1, 0], [7, 8, 9]))", "[2 2 1 1 2] [7 9 1 8 2]"),
        ("print(correlate([1, 2], [1, 2, 3], 'same'), cov(2.5))", "[8 5 2] nan"),
        ("x = arange(4); print(x.sum(where=x > 1), x.max(where=x < 2, initial=-1))", "5 1"),
        ("a, b = broadcast_arrays(zeros(2), 1); a[0] = 3; print(a)", "[3. 0.]"),
        ("print(diff(zeros((0, 10**12)), 2**62).shape)", "(0, 0)"),
    ]);
}

#[test]
fn bad_input_is_refused() {
    assert_codes(
        "run",
        &[
            ("diag(ones(2), 2**63)", "limit::size"),
            ("histogram([1], 2**63 - 1)", "limit::memory"),
            ("unstack(broadcast_to(1, 10**15))", "limit::memory"),
            ("delete(eye(2), eye(2) > 0, 0)", "shape::rank"),
            ("eye(2).max(initial=ones(3))", "shape::single"),
        ],
    );
}

#[test]
fn what_tsr_lacks_is_not_called_misspelt() {
    assert_codes(
        "run",
        &[
            ("np.ma", "syntax::unsupported"),
            ("eye(2).flags", "syntax::unsupported"),
            ("np.interp(0, [0], [0], period=1)", "syntax::unsupported"),
        ],
    );
    let error = |source| tsr(&["--json", "-"], source).events("error").remove(0);
    assert_eq!(error("busday_count([1])")["help"], "tsr does not support NumPy's `numpy.busday_count`");
    assert_eq!(error("np.cumsun")["fixes"][0]["edits"][0]["new"], "cumsum");
}

#[test]
fn names_and_dims_follow_their_axes() {
    assert_types(&[
        ("sort(roll(f32[a=2, b=3], 1, 'b'), 'a')", "f32[a=2, b=3]"),
        ("pad(f32[a=2, n], ((0, 0), (1, 2)), 'edge')", "f32[a=2, n + 3]"),
        ("delete(f32[n, b=3], [0, 1, 0], 0)", "f32[n - 2, b=3]"),
    ]);
}

#[test]
fn functions_written_in_tsr_need_no_import_and_have_help() {
    assert_prints(&[(
        "print(argpartition([3, 1], 0), polyval([2, 1], 3), conjugate([1]), 'polyfit' in dir(np))",
        "[1 0] 7 [1] True",
    )]);
    let help = tsr(&[], ":help polyfit\nnp.vander?\n:help Sequential\n:help set\n");
    let names: Vec<_> =
        help.stdout.lines().filter(|line| !line.starts_with(' ')).map(|line| line.split('(').next()).collect();
    assert_eq!((help.status, names), (0, ["polyfit", "vander", "Sequential", "set"].map(Some).into()));
}

#[test]
fn out_is_a_tensor_or_refused() {
    assert_prints(&[("y = zeros(2); add(ones(2), 1, out=(y,)); print(y, ones(2).sum(out=None))", "[2. 2.] 2.0")]);
    assert_codes("run", &[("ones(2).sum(out=3)", "type::argument"), ("exp(ones(2), out=[0, 0])", "type::argument")]);
}

#[test]
fn every_reduction_can_lose_an_axis() {
    for call in ["nanvar(x", "nanmedian(x", "nanprod(x", "count_nonzero(x", "quantile(x, 0.5", "add.reduce(x"] {
        assert_codes("run", &[(&format!("x = ones((3, 3))\nx / {call}, axis=1)"), "lint::lost_axis")]);
    }
    assert_prints(&[("x = ones((2, 2, 2))\nprint((x - quantile(x, [0, 1], axis=(0, 2))).shape)", "(2, 2, 2)")]);
}

#[test]
fn every_name_of_a_dtype_is_checked_in_an_annotation() {
    let names = common::prints(
        "is_dtype = lambda each: isinstance(each, type) and issubclass(each, np.generic) and not each.__subclasses__()
print(*[name for name in dir(np) if is_dtype(getattr(np, name))])",
    );
    assert!(names.split(' ').any(|name| name == "uint64"));
    let source: String = names.split(' ').map(|name| format!("x: np.{name}[2] = ones(3, np.{name})\n")).collect();
    assert_eq!(tsr(&["check", "--json", "-"], &source).codes(), vec!["shape::annotation"; source.lines().count()]);
}

#[test]
fn a_wrong_option_is_marked_and_its_spelling_suggested() {
    for (source, wrong, right) in
        [("pad(eye(2), 1, 'reflct')", "'reflct'", "reflect"), ("gelu(eye(2), 'tan')", "'tan'", "tanh")]
    {
        let error = &tsr(&["--json", "-"], source).events("error")[0];
        assert_eq!(error["fixes"][0]["edits"][0]["new"], right);
        assert!(error["labels"].as_array().is_some_and(|labels| labels.iter().any(|label| label["text"] == wrong)));
    }
}

#[test]
fn take_is_empty_where_it_reads_no_element() {
    common::assert_prints(&[
        ("print(take(ones((2, 0)), [], axis=1).shape, take(ones(0), [], mode='clip').shape)", "(2, 0) (0,)"),
        ("print(take(ones((0, 0, 3)), [0, 0], axis=1).shape)", "(0, 2, 3)"),
    ]);
    common::assert_codes("run", &[("take(ones((2, 0)), [0], axis=1)", "shape::index")]);
}
