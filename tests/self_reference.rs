//! Values that contain themselves, change themselves from a special method, or are nested very deeply.

mod common;

use common::{assert_codes, assert_prints, tsr};

#[test]
fn a_special_method_may_use_the_container_that_calls_it() {
    let index = "class I:\n  def __index__(self): a.append(0); return 2\na = [1, 2, 3]\n";
    assert_prints(&[
        (&format!("{index}a[I():] = [4]; print(a)"), "[1, 2, 4]"),
        (&format!("{index}print(a[I():])"), "[3, 0]"),
        (&format!("{index}del a[:I()]; print(a)"), "[3, 0]"),
    ]);
    assert_codes("run", &[("class K:\n  def __repr__(self): d[1] = 2; return 'k'\nd = {}\nd[K()]", "value::key")]);
}

#[test]
fn check_follows_a_container_that_holds_itself() {
    for source in [
        "a = [1]; a.append(a); a[i]",
        "a = [[1]] * i; a.append(a)",
        "a = [[1], [2]]; a.append(a); a.pop(i)",
        "d = {1: {}}; d[i] = d",
        "class H:\n  def __hash__(self): a.append(1); return 1\na = [(H(),), (H(), 1)]; a.insert(i, ())",
    ] {
        assert_eq!(tsr(&["check", "-"], &format!("x: f32[3]\ni = int(x[0])\n{source}")).status, 0, "{source}");
    }
}

#[test]
fn a_circle_of_callables_meets_the_call_limit() {
    for circle in ["A.__call__ = A(); A()()", "A.__new__ = A; A()", "A.__init__ = A; A()", "A.__get__ = A(); A.__get__"]
    {
        assert_codes("run", &[(&format!("class A: pass\n{circle}"), "limit::recursion")]);
    }
    assert_prints(&[("class A:\n  def __call__(self, n): return n and A()(n - 1) + 1\nprint(A()(990))", "990")]);
}

#[test]
fn long_chains_are_dropped() {
    for link in ["iter(x)", "sum(axis=x)", "map(x, [])", "filter(x, [])"] {
        assert_prints(&[(&format!("class A: pass\nx = []\nfor i in range(100000): x = {link}\nx = 1; print(x)"), "1")]);
    }
    assert_prints(&[("it = iter([1])\nprint(iter(it) is it)", "True")]);
}
