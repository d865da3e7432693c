//! Python's object model where it meets what is tsr's own: unknown conditions, limits and several files at once.

mod common;

use common::{assert_codes, assert_prints, assert_types, tsr, tsr_in};

#[test]
fn what_never_ends_gets_a_limit_error() {
    for (source, code) in [
        ("def g():\n  while True: yield\nlist(g())", "limit::generator"),
        ("import itertools\nlist(x for x in itertools.count())", "limit::memory"),
        ("def g(): yield from g()\nnext(g())", "limit::recursion"),
        ("class N:\n  def __repr__(self): return repr(self)\nprint(N())", "limit::recursion"),
        ("class N:\n  def __getattr__(self, name): return self.other\nN().x", "limit::recursion"),
        ("class N: pass\nN.__call__ = N()\nN()()", "limit::recursion"),
        ("class F: __iter__ = property(iter)\niter(F())", "limit::recursion"),
        ("import re\nre.match(r'(a*)*\\1b', 'a' * 50)", "limit::pattern"),
    ] {
        assert_eq!(tsr(&["--json", "--max-memory", "30MB", "-"], source).codes(), [code], "{source}");
    }
}

#[test]
fn what_tsr_lacks_is_refused() {
    let refused = ["bytearray(2)", "async def f(): pass\nf()", "b'%d' % 1", "class A: pass\nA.__bases__ = (object,)"];
    assert_codes("run", &refused.map(|source| (source, "syntax::unsupported")));
}

#[test]
fn no_handler_hides_what_tsr_lacks() {
    let hidden = "import os\ntry: os.replace('a', 'b')\nexcept Exception: print('failed')";
    assert_codes("run", &[(hidden, "name::module")]);
}

#[test]
fn a_probe_for_what_tsr_lacks_finds_nothing_and_says_so() {
    for probe in ["hasattr(os, 'zzz')", "getattr(torch.nn, 'Zzz', False)", "hasattr(np, 'busday_count')"] {
        let source = format!("import os, torch\nprint({probe})");
        assert_eq!(tsr(&["-"], &source).stdout, "False\n");
        assert_codes("run", &[(&source, "check::skipped")]);
    }
}

#[test]
fn a_handler_for_any_error_does_not_hide_a_bad_index() {
    let source = |class| format!("try: arange(3)[5]\nexcept {class}: pass");
    assert_eq!(tsr(&["--json", "-"], &source("IndexError")).codes(), [""; 0]);
    let outcome = tsr(&["--json", "-"], &source("Exception"));
    assert_eq!((outcome.status, outcome.codes()), (0, vec!["shape::index".to_string()]));
}

#[test]
fn an_object_is_finished_with_its_last_reference() {
    assert_prints(&[
        ("class A:\n  def __del__(self): print('gone')\na = b = A()\ndel a\nprint(1)\nb = 0\nprint(2)", "1\ngone\n2"),
        ("def g():\n  try: yield\n  finally: print('closed')\ni = g()\nnext(i)\ndel i\nprint(1)", "closed\n1"),
    ]);
}

#[test]
fn a_class_that_changes_is_looked_up_afresh() {
    let classes = "class A:\n  def f(self): return 1\nclass B(A): pass\nb = B()\n";
    let hot = "total = 0\nfor i in range(4000):\n  if i == 3000: A.f = lambda self: 2\n  total += b.f()\nprint(total)";
    assert_prints(&[
        (&format!("{classes}{hot}"), "5000"),
        (&format!("{classes}b.f();\nb.f = lambda: 3\nprint(b.f())\ndel b.f\nprint(b.f())"), "3\n1"),
        (&format!("{classes}b.f();\nb.__dict__['f'] = 3\nA.f = property(lambda self: 4)\nprint(b.f)"), "4"),
    ]);
}

#[test]
fn generators_keep_their_shapes_under_unknown_conditions() {
    assert_types(&[
        ("def g():\n  if rand() > 0.5: yield ones(3)\n  yield zeros(3)\nlist(g())[0]", "f64[3]"),
        ("dim n\ndef g():\n  for _ in range(n): yield ones(3)\nstack(list(g()))", "f64[n, 3]"),
        ("def g():\n  yield ones(2)\n  yield ones(3)\ni = g()\nif rand() > 0.5: pass\nnext(i);\nnext(i)", "f64[3]"),
    ]);
}

#[test]
fn a_key_that_is_not_known_may_be_any() {
    let source = "import collections\nd = collections.defaultdict(list)\nd[int(rand() * 3)].append(1)\nones(2)[len(d[0]) - 1:].max()\nassert d[0]";
    assert_eq!(tsr(&["check", "--json", "-"], source).codes(), [""; 0]);
}

#[test]
fn a_copy_of_a_random_generator_goes_on_by_itself() {
    assert_prints(&[(
        "import copy\na = random.default_rng(1)\nb = copy.deepcopy(a)\nprint(a.random() == b.random())",
        "True",
    )]);
}

#[test]
fn a_model_that_is_slow_to_build_still_gets_its_fix() {
    let source = "from torch import nn
class N(nn.Module):
    def __init__(self):
        super().__init__()
        self.many = [nn.ReLU() for _ in range(900)]
        self.last = nn.Linear(5, 2)
    def forward(self, x): return self.last(x)
n = N()
n(f32[2, 4])";
    let errors = tsr(&["check", "--json", "-"], source).events("error");
    assert_eq!(errors[0]["fixes"][0]["edits"][0]["new"], "4");
}

#[test]
fn one_file_leaves_no_trace_in_the_next() -> std::io::Result<()> {
    let folder = tempfile::tempdir()?;
    let changes = "import sys, math, helper, torch, collections
dim n
assert n == 3
helper.size = 5
math.size = 5
sys.modules['fake'] = helper
collections.OrderedDict.size = 5
torch.Tensor.size_of = 5
torch.set_grad_enabled(False)";
    let looks = "import sys, math, helper, torch, collections
dim n
assert n == 4
assert helper.size == 2 and 'fake' not in sys.modules and 'size' not in vars(math)
assert 'size' not in vars(collections.OrderedDict) and 'size_of' not in dir(torch.Tensor)
assert torch.is_grad_enabled()";
    for (name, text) in [("helper.py", "size = 2"), ("changes.py", changes), ("looks.py", looks)] {
        std::fs::write(folder.path().join(name), text)?;
    }
    let outcome = tsr_in(folder.path(), &["check", "--json", "changes.py", "looks.py"], b"");
    assert_eq!((outcome.status, outcome.codes()), (0, vec![]), "{}", outcome.stdout);
    Ok(())
}
