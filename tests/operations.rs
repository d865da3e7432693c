//! What an operation is to traces and to `why`, however it is spelt or composed.

mod common;

use common::{prints, tsr};

/// The operation and the bytes of each step of a line, after `x` has been made.
fn steps(line: &str) -> Vec<(String, i64)> {
    let source = format!("import torch, torch.nn.functional as F\nx = f32[2, 8]\n{line}");
    let steps = tsr(&["trace", "--json", "-"], &source).events("step");
    let part = |step: &serde_json::Value| {
        Some((step["op"].as_str()?.into(), step["bytes"].as_i64()? * step["count"].as_i64()?))
    };
    steps.iter().skip(1).filter_map(part).collect()
}

#[test]
fn a_function_of_pytorch_is_one_step() {
    for (line, op, bytes) in [
        ("torch.zeros(3)", "zeros", 12),
        ("F.normalize(x)", "normalize", 64),
        ("x.logsumexp(1)", "logsumexp", 8),
        ("F.dropout(x)", "dropout", 64),
        ("x.transpose(0, 1)", "swapaxes", 0),
        ("x.add_(1)", "add_", 0),
    ] {
        assert_eq!(steps(line), [(op.into(), bytes)], "{line}");
    }
}

#[test]
fn its_one_step_has_the_work_of_all_its_parts() {
    let flops = |line: &str| -> i64 {
        let steps = tsr(&["trace", "--json", "-"], &format!("import torch\nx = f32[2, 8]\n{line}")).events("step");
        steps.iter().filter_map(|step| step["flops"].as_i64()).sum()
    };
    assert_eq!(flops("torch.lerp(x, x, 0.5)"), 3 * 16);
}

#[test]
fn its_temporaries_are_not_in_its_history() {
    let source = "import torch\nx = torch.ones(3)\ny = torch.lerp(x, x, 0.5)\nprint(info(y)['op'], set(info(y)['inputs']) == {info(x)['id']})";
    assert_eq!(prints(source), "lerp True");
}

#[test]
fn a_warning_does_not_depend_on_the_name_of_the_call() {
    let source =
        "from numpy import argmax as best, squeeze as drop\nbest(ones((4, 1)), 1);\nb = 1\ndrop(ones((b, 3, 1)));";
    let warnings = tsr(&["--json", "-"], source).events("warning");
    let fixes: Vec<_> = warnings.iter().map(|warning| warning["fixes"][0]["message"].as_str()).collect();
    assert_eq!(fixes.len(), 2);
    assert!(fixes[1].is_some_and(|fix| fix.starts_with("say which axis goes")), "{fixes:?}");
}
