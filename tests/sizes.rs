//! Draws programs with free dims, and holds what `check` says of them to runs at every small size.
#![allow(clippy::unwrap_used)]

mod common;

use common::{seeded, tsr};
use proptest::{collection::vec, prelude::*, sample};

const LARGEST_SIZE: usize = 9;

/// Each step works on a matrix `t`, with the dims `n` and `m` and the vector `table` of 8.
const NUMPY_STEPS: &[&str] = &[
    "t = t.T",
    "t = t[1:]",
    "t = t[::2]",
    "t = t[:, :3]",
    "t = t[:-2, ::-3]",
    "t = t[:m]",
    "t = t.reshape(-1, 2)",
    "t = t.reshape(3, -1)",
    "t = t.reshape(-1, t.shape[0])",
    "t = lib.concat([t, t[1:]])",
    "t = lib.concat([t, lib.ones((m, t.shape[1]))])",
    "t = lib.tile(t, (2, 1))",
    "t = lib.repeat(t, n, axis=1)",
    "t = lib.pad(t, ((0, -len(t) % 4), (1, 0)))",
    "t = t @ t.T",
    "t = t.max(axis=0, keepdims=True)",
    "t = t[2][None]",
    "t = lib.split(t, 2, axis=1)[1]",
    "t = lib.stack([t[0], table[:t.shape[1]]])",
];

const TORCH_STEPS: &[&str] = &[
    "t = t.T",
    "t = t[1:]",
    "t = t[::2, 1::3]",
    "t = t[-3:, :n]",
    "t = t.narrow(1, 1, 2)",
    "t = t.reshape(-1, 2)",
    "t = F.pad(t, (0, -t.shape[1] % 4))",
    "t = F.pad(t, (1, 2, 0, 1))",
    "t = F.pad(t[None], (2, 1), mode='reflect')[0]",
    "t = F.avg_pool1d(t[None], 3, 2)[0]",
    "t = t.unfold(1, 2, 2).sum(-1)",
    "t = lib.cat([t, t[:1]])",
    "t = lib.stack([part.sum(0) for part in F.pad(t, (0, 0, 0, 1)).split(3)])",
    "t = lib.cat([t, t[:1]]).chunk(2)[0]",
    "t = t.split([1, t.shape[1] - 1], dim=1)[1]",
    "t = t.tensor_split(3, dim=1)[1]",
    "t = t + table[lib.arange(t.shape[1])]",
    "t = t[:, lib.arange(m) // 2]",
    "t = lib.stack([row * 2 for row in t])",
    "rows = []\nfor at in range(m):\n    rows.append(t.sum(0))\nt = lib.stack(rows).transpose(0, 1)",
    "for _ in range(3):\n    t = F.pad(t, (1, 0))[:, ::2]",
    "for _ in range(n):\n    t = t * 2",
    "if t.shape[0] > 1:\n    t = t - t[1]",
    "if t.shape[1] > 8:\n    t = t * 2\nelse:\n    t = t + table[:t.shape[1]]",
    "assert t.shape[1] <= 6",
];

/// The sides of these leave other shapes, so `check` speaks for one side alone.
const FORKS: &[&str] = &[
    "if t.shape[0] > 4:\n    t = t[:4]",
    "if t.shape[1] % 2:\n    t = F.pad(t, (0, 1))",
    "if t.shape[1] > t.shape[0]:\n    t = t.T",
    "t = t[:1] if n == m else t[1:]",
];

/// What an expression is at each pair of sizes, after `body`. It is `None` where the body raises.
fn at_every_size(imports: &str, body: &str, expression: &str) -> Vec<String> {
    let body = body.replace('\n', "\n        ");
    let sizes = format!("range(1, {LARGEST_SIZE} + 1)");
    let script = format!(
        "{imports}\ndef program(n, m):\n    try:\n        {body}\n        return {expression}\n    \
         except (RuntimeError, IndexError, ValueError, AssertionError):\n        return None\n\
         for n in {sizes}:\n    for m in {sizes}:\n        print(n, m, program(n, m))"
    );
    let run = tsr(&["-"], &script);
    assert_eq!(run.status, 0, "{}", run.stderr);
    run.stdout.lines().map(String::from).collect()
}

fn check_agrees_with_runs(imports: &str, steps: &[&str]) -> Result<(), TestCaseError> {
    let body = format!("table = lib.ones(8)\nt = lib.ones((n, m))\n{}", steps.join("\n"));
    let checked = tsr(&["check", "--json", "-"], &format!("dim n, m\n{imports}\n{body}\ntuple(t.shape)"));
    // An error means that no sizes work but by coincidence, which small ones may hit.
    prop_assume!(checked.status == 0);

    let text = |value: &serde_json::Value| value.as_str().map_or(value.to_string(), String::from);
    let conditions: Vec<_> = checked.events("requires").iter().map(|event| text(&event["text"])).collect();
    let shape = checked.values().remove(0);
    let sizes: Vec<_> = shape["items"].as_array().unwrap().iter().map(|size| text(&size["value"])).collect();
    prop_assert!(!sizes.contains(&"null".into()), "a size is lost in\n{body}");

    let asserts: String = conditions.iter().map(|condition| format!("\nassert {condition}")).collect();
    let claims = at_every_size("", &format!("pass{asserts}"), &format!("({})", sizes.join(", ")));
    let runs = at_every_size(imports, &body, "tuple(t.shape)");
    let has_fork = steps.iter().any(|step| FORKS.contains(step));
    for (claim, run) in claims.iter().zip(&runs).filter(|(claim, _)| !(has_fork && claim.ends_with("None"))) {
        prop_assert_eq!(claim, run, "in\n{}\nwhich requires {:?}", body, conditions);
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn in_numpy(steps in vec(sample::select(NUMPY_STEPS), 1..5)) {
        check_agrees_with_runs("import numpy as lib", &steps)?;
    }

    #[test]
    fn in_pytorch(steps in vec(sample::select([TORCH_STEPS, FORKS].concat()), 1..5)) {
        check_agrees_with_runs("import torch as lib, torch.nn.functional as F", &steps)?;
    }
}
