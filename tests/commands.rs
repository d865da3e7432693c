//! What the commands do around a program: statuses, rehearsals, and the scripts that they write.
#![allow(clippy::unwrap_used)]

mod common;

use common::{assert_codes, assert_prints, prints, tsr, tsr_in};
use std::fs;

#[test]
fn one_files_exit_neither_hides_nor_skips_anothers() {
    let folder = tempfile::tempdir().unwrap();
    for (name, source) in [("fails.py", "exit(1)"), ("ends.py", "exit(0)"), ("plain.py", "")] {
        fs::write(folder.path().join(name), source).unwrap();
    }
    let check = |args: &[&str]| tsr_in(folder.path(), &[&["check", "--json"], args].concat(), b"");
    assert_eq!([check(&["fails.py", "ends.py"]).status, check(&["ends.py", "fails.py"]).status], [1, 1]);
    assert_eq!(check(&["ends.py", "plain.py", "-e", "ones(2) + ones(3)"]).codes(), ["shape::broadcast"]);
}

#[test]
fn an_option_that_would_do_nothing_is_wrong_usage() {
    for args in [
        &["info", "x.csv", "-e", "1"][..],
        &["import", "m.onnx", "-e", "1"],
        &["check", "-i", "-"],
        &["trace", "-i", "-"],
    ] {
        assert_eq!(tsr(args, "").status, 2, "{args:?}");
    }
}

#[test]
fn a_rehearsal_changes_nothing() {
    for (setup, change, question, answer) in [
        ("import torch; w = torch.ones(2)", "w.requires_grad_()", "w.requires_grad", "False"),
        ("f = lambda: 1", "setattr(f, 'a', 1)", "hasattr(f, 'a')", "False"),
        ("set_printoptions(precision=2)", "set_printoptions(precision=1)", "array([1.2345])", "[1.23]"),
    ] {
        let outcome = tsr(&[], &format!("{setup}\n:type {change}\nprint({question})\n"));
        assert_eq!((outcome.status, outcome.stdout.lines().last()), (0, Some(answer)), "{change}");
    }
    assert_prints(&[("x: f32[3]\nif x.sum() > 0: set_printoptions(precision=1)\nprint(array([1.2345]))", "[1.2345]")]);
}

#[test]
fn an_annotated_script_does_what_the_script_does() {
    for (source, annotated) in [
        (r"x = ones(2).named('a\rprint(7)#')", r"x = ones(2).named('a\rprint(7)#')  # f64[a print(7)#=2]"),
        ("y = ones(3); s = '''a\nb'''", "y = ones(3); s = '''a\nb'''  # f64[3]"),
        ("z = ones(2); w = 1 + \\\n2", "z = ones(2); w = 1 + \\\n2  # f64[2]"),
    ] {
        assert_eq!(tsr(&["trace", "--annotate", "-"], source).stdout.trim_end(), annotated);
    }
    assert_codes("run", &[(r"ones(2).named('a\nb')", "value::argument")]);
}

#[test]
fn save_takes_off_the_margin_and_leaves_strings_alone() {
    let folder = tempfile::tempdir().unwrap();
    tsr_in(folder.path(), &[], b"  s = '''a\n  b'''\n  for c in 'x':\n    s += c\n\nprint(repr(s))\n:save saved.py\n");
    assert_eq!(prints(&fs::read_to_string(folder.path().join("saved.py")).unwrap()), r"'a\n  bx'");
}

#[test]
fn save_tells_of_what_up_bound() {
    let folder = tempfile::tempdir().unwrap();
    let inputs = b"(lambda h, k: h @ h)(ones((2, 3)), 1)\n:up h k\nh.shape\n:save saved.py\n";
    let notes = tsr_in(folder.path(), &[], inputs).stderr;
    assert!(notes.contains("uses `h`, which `:up` bound") && !notes.contains("uses `k`"), "{notes}");
}

#[test]
fn a_bare_exit_leaves_the_repl() {
    assert_eq!(tsr(&[], "print(1)\nexit\nprint(2)\n").stdout, "1\n");
    assert_eq!(tsr(&[], "exit = 3\nexit\n").stdout, "3\n");
}

#[test]
fn help_finds_a_layer_and_imports_nothing() {
    let outcome = tsr(&[], "nn.Linear?\nprint(f32[2].size)\n");
    assert_eq!(outcome.stdout, "Linear(in_features, out_features, bias=True)\n2\n");
}

#[test]
fn a_model_in_place_of_a_script_shows_its_types() {
    let field = |tag: u8, bytes: &[u8]| [&[tag << 3 | 2, bytes.len() as u8], bytes].concat();
    // `y = Relu(x)`, where `x` is a vector of `n` floats.
    let vector = [&[8, 1], &*field(2, &field(1, &field(2, b"n")))].concat();
    let input = [field(1, b"x"), field(2, &field(1, &vector))].concat();
    let node = [field(1, b"x"), field(2, b"y"), field(4, b"Relu")].concat();
    let graph = [field(1, &node), field(11, &input), field(12, &field(1, b"y"))].concat();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("m.onnx"), [vec![8, 8], field(7, &graph), field(8, &[16, 17])].concat()).unwrap();
    for args in [&["check", "m.onnx"][..], &["m.onnx"]] {
        assert_eq!(tsr_in(folder.path(), args, b"").stdout, "model(x: f32[n]) -> f32[n]\n");
    }
}

#[test]
fn only_a_check_says_that_an_exit_left_lines_out() {
    let early = "import sys\nones(2) + 1\nsys.exit(0)\nones(2) + ones(3)";
    assert_eq!(tsr(&["-"], early).stderr, "");
    assert!(
        tsr(&["check", "-"], early).stderr.contains("nothing was followed after the exit at: `sys.exit(0)` (line 3)")
    );
    assert!(!tsr(&["check", "-"], "import sys\nones(2) + 1\nsys.exit(0)").stderr.contains("exit"));
}

fn verdict_of(files: &[(&str, &str)]) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("pkg")).unwrap();
    for (name, source) in files {
        fs::write(folder.path().join(name), source).unwrap();
    }
    tsr_in(folder.path(), &["check", "."], b"").stderr
}

#[test]
fn a_folder_asks_for_no_call_that_another_file_makes() {
    let model =
        "from torch import nn\nclass Net(nn.Module):\n    def forward(self, x):\n        return x.flatten(1).sum(1)";
    let train = "import torch\nfrom model import Net\nNet()(torch.ones(2, 3, 4))";
    assert!(verdict_of(&[("model.py", model)]).contains("unknown values"));
    assert_eq!(verdict_of(&[("model.py", model), ("train.py", train)]), "2 files: no errors in 3 operations\n");
}

#[test]
fn only_the_main_guard_of_a_package_file_runs_again() {
    let file =
        "import numpy as np\nw = np.ones((2, 3))\nif type(w).__name__ == 'ndarray':\n    w = w.T\n    w @ np.ones(2)\n";
    let with_guard = format!("{file}if w.size and __name__ == '__main__':\n    w @ np.ones(5)");
    for (source, errors) in [(file, "no errors"), (&with_guard, "1 error")] {
        let verdict = verdict_of(&[("pkg/__init__.py", "from . import m"), ("pkg/m.py", source)]);
        assert!(verdict.contains(&format!("2 files: {errors} in")), "{verdict}");
    }
}

#[test]
fn a_function_that_any_file_calls_counts_as_reached() {
    let folder = tempfile::tempdir().unwrap();
    let model = "from torch import nn\nclass Block(nn.Sequential):\n    def __init__(self):\n        super().__init__(nn.ReLU())";
    fs::write(folder.path().join("model.py"), model).unwrap();
    fs::write(folder.path().join("main.py"), "import torch, model\nmodel.Block()(torch.ones(2))").unwrap();
    assert_eq!(tsr_in(folder.path(), &["check", ".", "--min-coverage", "100"], b"").status, 0);
}

#[test]
fn what_is_missing_comes_with_the_way_to_give_it() {
    for (source, remedy) in [
        ("import timm\ntimm.create_model('resnet18')", "`--python`"),
        ("open('').read()", "# tsr: args"),
        ("import wave\nrate, data = wave.open('a')  # tsr: i16[n]", "`x, y ="),
    ] {
        let report = tsr(&["check", "-"], source).stderr.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(report.contains(remedy), "{report}");
    }
    assert!(!tsr(&["check", "-"], "import pandas\npandas.DataFrame()").stderr.contains("--python"));
}
