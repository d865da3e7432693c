//! The language and the command line, with Python's and NumPy's answers.

mod common;

use common::{assert_prints, prints, tsr};

#[test]
fn python_semantics() {
    for (source, expected) in [
        ("print(-7 // 2, -7 % 2, 2 ** -1, 7.5 // 2, 1 << 100)", "-4 1 0.5 3.0 1267650600228229401496703205376"),
        ("a, *b, c = range(5)\nprint(a, b, c)", "0 [1, 2, 3] 4"),
        ("fs = [lambda: i for i in range(2)]\nprint([f() for f in fs])", "[1, 1]"),
        ("for i in range(3):\n  if i == 5: break\nelse: print('none')", "none"),
        ("print(f'{-2.5:=8.1f}|{1234567:,}|{0.5:.0%}|{\"a\":^5}|')", "-    2.5|1,234,567|50%|  a  |"),
        ("print('%5.2f %s %03d' % (3.14159, [1], 7), '{1}{0}'.format('a', 'b'))", " 3.14 [1] 007 ba"),
        ("a = [1]\na.append(a)\nprint(a)", "[1, [...]]"),
        ("print(sorted(['bb', 'a', 'cc'], key=len, reverse=True), round(2.675, 2))", "['bb', 'cc', 'a'] 2.67"),
    ] {
        assert_eq!(prints(source), expected, "{source}");
    }
}

#[test]
fn numpy_semantics() {
    for (source, expected) in [
        ("print((ones(2, dtype=f32) * 2.0).dtype, (ones(2, dtype=u8) + ones(2, dtype=i8)).dtype)", "float32 int16"),
        ("x = arange(5)\nx[1:] = x[:-1]\nprint(x)", "[0 0 1 2 3]"),
        ("print(repr(array([0.5, 1e-5])), [arange(3).sum()])", "array([5.e-01, 1.e-05]) [np.int64(3)]"),
        ("print(arange(2000))", "[   0    1    2 ... 1997 1998 1999]"),
        (
            "x = eye(2, 3)\nprint(sum(x, axis=1), np.sum(x, axis=1), x.sum(axis=1), x |> sum(axis=1))",
            "[1. 1.] [1. 1.] [1. 1.] [1. 1.]",
        ),
        ("turn = transpose(perm=[1, 0])\nprint(turn(eye(2, 3)).shape, np.flatten(eye(2)))", "(3, 2) [1. 0. 0. 1.]"),
        ("print(info(zeros((0, 4)))['value'])", "None"),
    ] {
        assert_eq!(prints(source), expected, "{source}");
    }
}

#[test]
fn check_follows_what_it_cannot_know() {
    for (source, expected) in [
        ("x: f32[n, 4]\nstack([row * 2 for row in x], axis=1)", "f32[4, n]"),
        ("x: f32[n, 4]\nx[:, :2] if x.sum() > 0 else x", "f32[n, ?1]"),
        ("x: f32[n, 4]\ndef f(t):\n  if t.sum() > 0: return t\n  return f(t / 2)\nx", "f32[n, 4]"),
        ("dim n, m\nassert n == m\nf32[m] + f32[n]", "f32[m]"),
        ("x: f32[n, 4]\nwhile x.max() > 1: x = x / 2\nx.T", "f32[4, n]"),
    ] {
        let outcome = tsr(&["check", "-"], source);
        assert_eq!((outcome.status, outcome.stdout.trim()), (0, expected), "{source}");
    }
}

#[test]
fn check_reports_each_independent_error_once() {
    let source = "a = ones(2) + ones(3)\nb = a @ a\nfor i in range(3):\n  c = eye(2).reshape(3)";
    assert_eq!(tsr(&["check", "--json", "-"], source).codes(), ["shape::broadcast", "shape::reshape"]);
}

#[test]
fn the_piped_loop_goes_on_after_errors() {
    let outcome =
        tsr(&["--json"], "n = 2\r\nif n:\r\n    n += 1\r\n\r\n    n += 1\r\nnope\r\nn\r\n  |> str\r\n_ * 2\r\n");
    assert_eq!((outcome.status, outcome.codes()), (1, vec!["name::undefined".into()]));
    assert_eq!(outcome.values().iter().map(|value| &value["value"]).collect::<Vec<_>>(), ["4", "44"]);
}

#[test]
fn exit_statuses() {
    let scramble = "r, c = 2, 3\nones((r, c)).reshape(c, r);";
    let status = |args: &[&str]| tsr(args, "").status;
    assert_eq!([status(&["-e", scramble]), status(&["--deny-warnings", "-e", scramble])], [0, 1]);
    assert_eq!([status(&["-e", "1 +"]), status(&["no-such-file"]), status(&["--dim", "n"])], [1, 2, 2]);
}

#[test]
fn trying_a_fix_changes_and_prints_nothing() {
    let outcome =
        tsr(&["--json"], "total = zeros((2, 2))\nprint('once'); total += ones((2, 3)) @ ones((2, 3))\ntotal.sum()\n");
    assert_eq!(outcome.events("error")[0]["fixes"][0]["edits"][0]["new"], "ones((2, 3)).T");
    assert_eq!((outcome.events("print").len(), outcome.values()[0]["data"][0].as_f64()), (1, Some(0.0)));
}

#[test]
fn classes_exceptions_and_generators() {
    for (source, expected) in [
        (
            "class A:\n  def f(self): return 'a'\nclass B(A):\n  def f(self): return super().f() + 'b'\nprint(B().f())",
            "ab",
        ),
        (
            "from dataclasses import dataclass\n@dataclass\nclass C:\n  n: int = 2\nprint(C(), C(3) == C(3))",
            "C(n=2) True",
        ),
        (
            "try:\n  {}['k']\nexcept LookupError as e:\n  print(type(e).__name__)\nfinally:\n  print('end')",
            "KeyError\nend",
        ),
        ("def g():\n  yield 1\n  yield from {3, 2}\nprint(list(g()))", "[1, 2, 3]"),
        (
            "import contextlib\n@contextlib.contextmanager\ndef m():\n  yield 1\n  print(3)\nwith m() as n: print(n, 2)",
            "1 2\n3",
        ),
        ("class L:\n  def __repr__(self): return str(a.append(0))\na = [L()]\nprint(a)", "[None]"),
    ] {
        assert_eq!(prints(source), expected, "{source}");
    }
}

#[test]
fn check_neither_loses_a_write_nor_repeats_an_error() {
    let scattered =
        "groups = [[], []]\nfor i, x in enumerate(randn(4)): groups[int(x > 0)].append(i)\neye(4)[groups[0]].max()";
    let twice = "class A: pass\na = A()\na.w = None\na.w = ones(2) + ones(3)\na.w[0] = 1";
    for (source, codes) in [
        (scattered, &[][..]),
        (twice, &["shape::broadcast"]),
        ("x: f32[n]\nx[2:] - x[:-1]", &["shape::broadcast"]),
        ("x: float32[2]\nx + np.polynomial.polynomial.polyfromroots(x)", &["check::skipped"]),
    ] {
        assert_eq!(tsr(&["check", "--json", "-"], source).codes(), codes, "{source}");
    }
    assert!(tsr(&["check", "-"], "x: f32[n]\nx[x > 0] * x").stderr.contains("to fit: `x[x > 0] * x` (line 2)"));
}

#[test]
fn what_tsr_lacks_stops_only_the_line_that_uses_it() {
    assert_eq!(prints("from numpy.lib.stride_tricks import as_strided\nprint(issubclass(f32, np.floating))"), "True");
    for using in ["len(token.tok_name)", "f'{token.tok_name}'", "list(token.tok_name)", "zeros(token.NAME)"] {
        assert_eq!(tsr(&["--json", "-"], &format!("import token\n{using}")).codes(), ["name::module"], "{using}");
    }
}

#[test]
fn the_first_fix_is_the_likeliest() {
    for (source, fix) in [
        ("x = rand(9, 3)\nx @ np.cov(x)", "x @ np.cov(x, rowvar=False)"),
        ("u, s, vt = linalg.svd(eye(5, 3))\nu @ diag(s)", "linalg.svd(eye(5, 3), full_matrices=False)"),
        ("p, c = ones((9, 2)), ones((4, 2))\np - c", "p[:, None] - c"),
    ] {
        let message = tsr(&["--json", "-"], source).events("error")[0]["fixes"][0]["message"].clone();
        assert!(message.as_str().is_some_and(|message| message.ends_with(fix)), "{source} gives {message}");
    }
}

#[test]
fn functions_written_in_tsr_give_numpys_answers() {
    let source = "print(np.polyfit([0, 1, 2], [1, 3, 5], 1).round(6), np.polyval([2, 1], [3]), np.setdiff1d([3, 1], [1]), list(np.ndindex(1, 2)))";
    assert_eq!(prints(source), "[2. 1.] [7] [3] [(0, 0), (0, 1)]");
}

#[test]
fn nan_is_no_integer() {
    assert_eq!(tsr(&["--json", "-e", "'%d' % nan"], "").codes(), ["value::number"]);
}

#[test]
fn except_catches_what_it_does_in_python() {
    let caught =
        |code: &str, class: &str| prints(&format!("import sys\ntry: {code}\nexcept {class} as e: print(repr(e), e)"));
    assert_eq!(caught("sys.exit(2)", "SystemExit"), "SystemExit(2) 2");
    assert_eq!(caught("{}['k']", "LookupError"), "KeyError('k') 'k'");
    assert_eq!(caught("'%(k)s' % {}", "KeyError"), "KeyError('k') 'k'");
    assert_eq!(caught("assert False, 3", "Exception"), "AssertionError(3) 3");
    assert_eq!(caught("assert False", "Exception"), "AssertionError()");
    assert!(caught("load('.')", "OSError").starts_with("IsADirectoryError"));
    assert!(caught("load('no such file')", "OSError").starts_with("FileNotFoundError"));
    assert_eq!(tsr(&["-"], "try: exit(2)\nexcept Exception: pass").status, 1);
}

#[test]
fn a_missing_module_is_raised_where_a_handler_waits_for_it() {
    for (handler, have) in [("", "False"), ("Exception", "False"), ("errors", "False"), ("NoImportError", "True")] {
        let setup = "errors = (OSError, ImportError)\nclass NoImportError(Exception): pass";
        assert_eq!(
            prints(&format!("{setup}\ntry: import nosuch; have = True\nexcept {handler}: have = False\nprint(have)")),
            have
        );
    }
    assert_prints(&[("def main():\n  import nosuch\n  print('ran')\ntry: main()\nexcept Exception: pass", "ran")]);
}

#[test]
fn print_writes_to_its_file() {
    let source = "import sys\nprint('a', 1, file=sys.stderr)\nprint('b', file=sys.stdout)\nsys.stderr.write('c');";
    let outcome = tsr(&["-"], source);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("b\n", "a 1\nc"));
    assert_eq!(tsr(&["--json", "-"], source).events("print").len(), 1);
    assert_prints(&[("class Log:\n  def write(self, text): print([text])\nprint(1, file=Log())", "['1\\n']")]);
    assert_eq!(tsr(&["--json", "-"], "print(1, file=3)").codes(), ["name::attribute"]);
}

#[test]
fn only_a_comment_allows_a_lint() {
    let source = "x = ones((3, 3))\ns = '''\n# tsr: allow(lost_axis)'''; y = x - x.sum(1)";
    assert_eq!(tsr(&["--json", "-"], source).codes(), ["lint::lost_axis"]);
    assert_prints(&[("x = ones((3, 3))\ns = '''\n'''; y = x - x.sum(1)  # tsr: allow(lost_axis)", "")]);
}

#[test]
fn methods_and_attributes_act_once_and_on_the_right_object() {
    assert_prints(&[
        (
            "class A: n = 0\nall = [A(), A()]\nlast = all[1]\nall.pop().n += 1\nprint(len(all), last.n, all[0].n)",
            "1 1 0",
        ),
        ("class A:\n def t_(self, n=0): return ones(2)\na = A()\nb = a.t_()\nprint(type(a).__name__)", "A"),
        ("class A:\n def __new__(cls): return object.__new__(cls)\nprint(type(A().__new__(A)).__name__)", "A"),
        ("print((np.transpose(2.0) * ones(2, f32)).dtype)", "float64"),
    ]);
}
