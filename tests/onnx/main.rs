//! ONNX models: reading them, and the scripts that they become.
#![allow(clippy::unwrap_used)]

mod builder;
#[path = "../common/mod.rs"]
mod common;
mod nodes;

use builder::*;
use tempfile::TempDir;

/// The code and message of the only error that `check` gives.
fn complaint(folder: &TempDir) -> String {
    let errors = tsr(folder, &["check", "--json", "model.onnx"]).events("error");
    assert_eq!(errors.len(), 1, "{errors:?}");
    format!("{}: {}", errors[0]["code"].as_str().unwrap(), errors[0]["message"].as_str().unwrap())
}

fn heads(rows: i64) -> Bytes {
    let parts = [
        input("x", &["batch", "seq", "8"]),
        ones("proj.weight", &[rows, 8]),
        [ints("zero", &[], &[0]), ints("one", &[], &[1]), ints("first", &[1], &[0]), ints("rest", &[2], &[2, 4])]
            .concat(),
        node("/proj/MatMul", "MatMul", &["x", "proj.weight"], "y", &[]),
        node("", "Shape", &["y"], "shape", &[]),
        node("", "Gather", &["shape", "zero"], "b", &[]),
        node("", "Gather", &["shape", "one"], "s", &[]),
        node("", "Unsqueeze", &["b", "first"], "b1", &[]),
        node("", "Unsqueeze", &["s", "first"], "s1", &[]),
        node("", "Concat", &["b1", "s1", "rest"], "sizes", &[("axis", 0)]),
        node("/Reshape", "Reshape", &["y", "sizes"], "heads", &[]),
    ];
    model(&parts, "heads")
}

#[test]
fn the_script_is_the_one_in_the_manual() {
    let script = tsr(&saved(&heads(8)), &["import", "model.onnx"]).stdout;
    assert!(include_str!("../../docs/onnx.md").contains(&format!("```text\n{script}```")), "{script}");
}

#[test]
fn a_model_runs_loaded_or_imported() {
    let folder = saved(&heads(8));
    assert_eq!(tsr(&folder, &["import", "model.onnx", "-o", "net.tsr"]).status, 0);
    for start in ["model = load_model('model.onnx')", "from net import model"] {
        let code = format!("{start}\nfor n in 1, 3: y = model(x=ones((n, 5, 8), f32)); print(y.shape, y.max())");
        assert_eq!(tsr(&folder, &["-e", &code]).stdout, "(1, 5, 2, 4) 8.0\n(3, 5, 2, 4) 8.0\n");
    }
    assert_eq!(tsr(&folder, &["-e", "print(load('model.onnx')['rest'])"]).stdout, "[2 4]\n");
    assert_eq!(tsr(&folder, &["import", "model.onnx", "-o", "model.onnx"]).status, 1);
}

#[test]
fn a_shape_error_names_its_node_and_survives_import() {
    let folder = saved(&heads(7));
    assert!(complaint(&folder).contains("in node `/proj/MatMul`"));
    assert_eq!(tsr(&folder, &["import", "model.onnx", "-o", "net.tsr"]).status, 0);
    assert!(tsr(&folder, &["check", "net.tsr"]).stderr.contains("in node `/proj/MatMul`"));
}

#[test]
fn no_name_becomes_code() {
    for name in
        ["\"]; print(1) #", "a\nprint(1)", "\\", "{print(1)}$0@x", "relu", "weights", "lambda", "\u{1b}[2J", "é"]
    {
        let weight = format!("{name}{name}");
        let parts = [
            input(name, &[name]),
            ones(&weight, &[2]),
            node(name, "Add", &[name, &weight], "sum", &[]),
            node(name, "Relu", &["sum"], "y", &[]),
        ];
        let code = format!("print(load_model('model.onnx')(**{{{}: ones(2, f32)}}))", serde_json::json!(name));
        let outcome = tsr(&saved(&model(&parts, "y")), &["-e", &code]);
        assert_eq!(outcome.stdout, "[2. 2.]\n", "{name}: {}", outcome.stderr);
    }
}

#[test]
fn all_that_is_lacking_is_listed_at_once() {
    let parts = [
        input("x", &["2"]),
        node("", "Widget", &["x"], "a", &[]),
        node("", "Relu", &["a"], "b", &[("leak", 1)]),
        node("", "Loop", &["b"], "y", &[]),
    ];
    let expected = "file::unsupported: cannot load model.onnx: tsr does not have `Widget`, `Relu` with `leak`, `Loop`";
    assert_eq!(complaint(&saved(&model(&parts, "y"))), expected);
}

#[test]
fn nodes_may_come_in_any_order_but_must_connect() {
    let graph = |first, second| {
        let nodes = [node("p", "Relu", &[first], "y", &[]), node("q", "Relu", &[second], "z", &[])];
        saved(&model(&[input("x", &["2"]), nodes.concat()], "y"))
    };
    assert_eq!(tsr(&graph("z", "x"), &["check", "model.onnx"]).status, 0);
    assert!(complaint(&graph("z", "y")).contains("cycle"));
    assert!(complaint(&graph("x", "ghost")).contains("node `q` needs `ghost`"));
    assert!(complaint(&graph("", "x")).contains("node `p` (Relu) lacks input 0"));
}

#[test]
fn external_data_stays_in_the_folder_and_is_not_read_by_check() {
    let adding = |size, location| model(&[external("w", &[size], location), node("", "Neg", &["w"], "y", &[])], "y");
    let folder = saved(&adding(1 << 28, "w.bin"));
    assert!(complaint(&folder).contains("`w.bin`, which is not beside it"));
    let data = std::fs::File::create(folder.path().join("w.bin")).unwrap();
    assert!(complaint(&folder).contains("cut short"));
    data.set_len(1 << 30).unwrap();
    let outcome = tsr(&folder, &["check", "model.onnx", "--max-memory", "50MB", "-e", "model()"]);
    assert_eq!(outcome.stdout, "f32[268435456]\n");

    let outside = folder.path().join("w.bin");
    for location in ["../w.bin", outside.to_str().unwrap()] {
        assert!(complaint(&saved(&adding(2, location))).contains("outside the model's folder"));
    }
    #[cfg(unix)]
    {
        let linked = saved(&adding(2, "link"));
        std::os::unix::fs::symlink(&outside, linked.path().join("link")).unwrap();
        assert!(complaint(&linked).contains("outside the model's folder"));
    }
}

#[test]
fn damage_is_reported_and_never_crashes() {
    let whole = heads(1);
    for length in (0..whole.len()).step_by(13) {
        assert!(complaint(&saved(&whole[..length])).starts_with("file::damaged"));
    }
    assert!(complaint(&saved(b"print('hello')\n")).starts_with("file::damaged"));
    for at in (0..whole.len()).step_by(5) {
        let mut mangled = whole.clone();
        mangled[at] ^= 1 << (at % 8);
        tsr(&saved(&mangled), &["check", "model.onnx"]);
    }
}

#[test]
fn deep_nesting_and_long_chains_stay_small() {
    let branch = |inner| bytes(1, [bytes(2, "y"), bytes(4, "If"), bytes(5, bytes(6, inner))].concat());
    let nested = (0..5000).fold(Vec::new(), |inner, _| branch(inner));
    assert!(complaint(&saved(&model(&[nested], "y"))).starts_with("file::unsupported"));

    let double = |at: usize| node("", "Add", &[&format!("s{at}"), &format!("s{at}")], &format!("s{}", at + 1), &[]);
    let parts = [input("x", &["n"]), node("", "Shape", &["x"], "s0", &[]), (0..50).flat_map(double).collect()];
    assert!(tsr(&saved(&model(&parts, "s50")), &["import", "model.onnx"]).stdout.len() < 5000);
}

/// What `code` prints, which must be the same for the loaded model and the imported one.
fn printed(model: &[u8], code: &str) -> String {
    let folder = saved(model);
    assert_eq!(tsr(&folder, &["import", "model.onnx", "-o", "net.tsr"]).status, 0);
    let [loaded, imported] = ["model = load_model('model.onnx')", "from net import model"].map(|start| {
        let outcome = tsr(&folder, &["--max-memory", "60MB", "-e", &format!("{start}\n{code}")]);
        assert_eq!(outcome.status, 0, "{}", outcome.stderr);
        outcome.stdout
    });
    assert_eq!(loaded, imported);
    loaded.trim_end().into()
}

#[test]
fn sizes_hold_for_a_dim_of_0_or_1() {
    let make = |operator, inputs| node("", operator, inputs, "r", &[]);
    let common = [
        [input("x", &["a", "1", "2"]), ones("w", &[1]), ints("zero", &[1], &[0]), ints("one", &[1], &[1])].concat(),
        [ints("rest", &[1], &[-1]), ints("unit", &[], &[1]), ones("six", &[3, 2])].concat(),
        node("", "Shape", &["x"], "a", &[("end", 1)]),
        node("", "Concat", &["a", "rest"], "sizes", &[("axis", 0)]),
        node("", "Squeeze", &["a"], "count", &[]),
        node("", "Range", &["unit", "count", "unit"], "later", &[]),
        node("", "Identity", &["r"], "same", &[]),
        node("", "Neg", &["same"], "negated", &[]),
        node("", "Shape", &["negated"], "y", &[]),
    ];
    for (node, size, expected) in [
        (make("Squeeze", &["x"]), 1, "[2]"),
        (make("Slice", &["x", "zero", "one"]), 0, "[0 1 2]"),
        (make("Slice", &["w", "zero", "a"]), 0, "[0]"),
        (make("Reshape", &["six", "sizes"]), 0, "[3 2]"),
        (node("", "Concat", &["one", "later"], "r", &[("axis", 0)]), 0, "[1]"),
    ] {
        let code = format!("print(model(ones(({size}, 1, 2), f32)))");
        assert_eq!(printed(&model(&[common.concat(), node], "y"), &code), expected);
    }
}

#[test]
fn a_reshape_to_computed_sizes_can_be_a_scramble() {
    let parts = [
        input("x", &["h", "w"]),
        node("", "Shape", &["x"], "rows", &[("end", 1)]),
        node("", "Shape", &["x"], "columns", &[("start", 1)]),
        node("", "Concat", &["columns", "rows"], "sizes", &[("axis", 0)]),
        node("", "Reshape", &["x", "sizes"], "y", &[]),
    ];
    assert_eq!(tsr(&saved(&model(&parts, "y")), &["check", "--json", "model.onnx"]).codes(), ["lint::scramble"]);
}

#[test]
fn a_broadcast_fixes_no_size() {
    let parts = [
        [input("x", &["1", "1", "n"]), ones("three", &[3]), ones("kernel", &[1, 1, 1])].concat(),
        node_with("Conv", &["x", "kernel"], &["half"], attribute("strides=[2]")),
        node("", "Add", &["half", "three"], "sum", &[]),
        node("", "Neg", &["half"], "negated", &[]),
        node("", "Shape", &["negated"], "y", &[]),
    ];
    assert_eq!(printed(&model(&parts, "y"), "print(model(ones((1, 1, 2), f32)))"), "[1 1 1]");
}

#[test]
fn a_shape_beyond_the_last_axis_is_empty() {
    let shape = node("", "Shape", &["r"], "y", &[("start", 2), ("end", 3)]);
    let parts = [input("x", &["2", "2"]), node("", "Relu", &["x"], "r", &[]), shape];
    assert_eq!(printed(&model(&parts, "y"), "print(model(ones((2, 2), f32)))"), "[]");
}

#[test]
fn surplus_inputs_are_reported() {
    for (operator, name) in [("Add", "x"), ("Add", "n"), ("Identity", "x")] {
        let parts = [input("x", &["2"]), ints("n", &[], &[1]), node("", operator, &[name; 3], "y", &[])];
        assert!(complaint(&saved(&model(&parts, "y"))).ends_with(&format!("`{operator}` with `3 inputs`")));
    }
}

#[test]
fn an_output_that_is_not_as_declared_gets_a_warning() {
    let declaring = |axes: &[&str]| {
        saved(&model_of(&[input("x", &["n", "3"]), node("", "Relu", &["x"], "y", &[]), port(12, "y", 1, axes)], 17))
    };
    let codes = |axes: &[&str]| tsr(&declaring(axes), &["check", "--json", "model.onnx"]).codes();
    for wrong in [&["n", "7"][..], &["1", "3"], &["n"], &["n", "n"]] {
        assert_eq!(codes(wrong), ["file::declared_shape"], "{wrong:?}");
    }
    assert!(codes(&["n", "3"]).is_empty() && codes(&["other", "?"]).is_empty());
    let run = tsr(&declaring(&["7", "7"]), &["-e", "print(load_model('model.onnx')(ones((2, 3), f32)).shape)"]);
    assert_eq!((run.status, &*run.stdout), (0, "(2, 3)\n"));
    assert!(run.stderr.contains("declares an output of shape [7, 7], but makes f32[n=2, 3]"), "{}", run.stderr);
}

#[test]
fn a_run_lets_go_of_what_it_no_longer_needs() {
    let step = |at: usize| node("", "Neg", &[&format!("t{at}")], &format!("t{}", at + 1), &[]);
    let parts = [
        input("t0", &["_"]),
        (0..40).flat_map(step).collect(),
        node("", "Shape", &["t1"], "sizes", &[]),
        node("", "Reshape", &["t40", "sizes"], "last", &[]),
        node("", "Sub", &["last", "t3"], "y", &[]),
    ];
    assert_eq!(printed(&model(&parts, "y"), "print(model(ones(10**6, f32)).min())"), "2.0");
}

#[test]
fn a_long_name_is_not_copied_without_end() {
    let long = "w".repeat(50_000);
    let parts = [ones(&long, &[2]), node("", "Identity", &[&long], "a", &[]), node("", "Sum", &["a"; 4000], "y", &[])];
    let folder = saved(&model(&parts, "y"));
    assert!(complaint(&folder).contains("its script would be larger"));
    assert_eq!(tsr(&folder, &["check", "--json", "--max-memory", "10MB", "model.onnx"]).codes(), ["limit::memory"]);
}

#[test]
fn import_says_when_it_replaces_a_file() {
    let folder = saved(&heads(8));
    let import = || tsr(&folder, &["import", "model.onnx", "-o", "net.tsr"]).stderr;
    assert_eq!([import(), import()], ["", "wrote net.tsr, in place of what it held\n"]);
}

#[test]
fn an_invalid_node_is_refused() {
    for (operator, inputs, fault) in [
        ("Add", &["x", "counts"][..], "needs one dtype, but gets f32 and i64"),
        ("Sqrt", &["counts"], "needs floats, but gets i64"),
        ("Where", &["x", "x", "x"], "needs bools, but gets f32"),
        ("Gemm", &["cube", "x"], "multiplies matrices, but gets a tensor of 3 axes"),
        ("Tile", &["x", "counts"], "needs a count for each of 2 axes, but got 1"),
    ] {
        let given = [input("x", &["2", "2"]), ints("counts", &[1], &[2]), ones("cube", &[2, 2, 2])].concat();
        let found = complaint(&saved(&model(&[given, node("n", operator, inputs, "y", &[])], "y")));
        assert!(found.contains(fault), "{found}");
    }
}
