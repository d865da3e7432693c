//! Holds gradients, and the gradients of those, to finite differences at random points and sizes.
#![allow(clippy::unwrap_used)]

mod common;

use std::collections::BTreeMap;

/// As in PyTorch, the first two give no history, and the next two take their matrices to be symmetric. The others need
/// other arguments, or change the program's state.
const LEFT_OUT: &str = "detach tensor eigh eigvalsh einsum hardtanh manual_seed show";

/// The outcome of each line, as the text that it gives or its error's message.
fn outcomes(seed: u64, lines: &[String]) -> Vec<String> {
    let input = format!("SEED = {seed}\n{}\n{}", include_str!("gradients/probe.tsr"), lines.join("\n"));
    let output = common::tsr_in(tempfile::tempdir().unwrap().path(), &["--json"], input.as_bytes()).stdout;
    let text = |line: &str| {
        let event: serde_json::Value = serde_json::from_str(line).unwrap();
        let text = if event["event"] == "error" { &event["message"] } else { &event["value"]["value"] };
        text.as_str().map(String::from)
    };
    let texts = Vec::from_iter(output.lines().filter_map(text));
    assert_eq!(texts.len(), lines.len());
    texts
}

#[test]
fn calls_with_settings_have_the_right_gradients() {
    let calls = include_str!("gradients/calls.txt").lines().filter_map(|line| line.split_once(" | "));
    let probe = |(shapes, code): (&str, &str)| format!("probe(lambda x, y=None, z=None: ({code}), '{shapes}')");
    let lines = Vec::from_iter(calls.map(probe));
    for seed in 0..2 {
        let outcomes = outcomes(seed, &lines);
        let faults = Vec::from_iter(lines.iter().zip(outcomes).filter(|(_, outcome)| outcome != "right"));
        assert!(faults.is_empty(), "with seed {seed}: {faults:#?}");
    }
}

/// Every public function of the libraries gets one matrix, two, and two vectors. So a new one is tested unasked.
#[test]
fn every_function_of_tensors_has_the_right_gradient_or_is_refused() {
    let modules = ["np", "np.linalg", "torch", "torch.linalg", "torch.special", "F"];
    let is_function = format!(
        "name[0].islower() and name not in '{LEFT_OUT}'.split() and not name.startswith(('set_', 'histogram'))"
    );
    let names =
        outcomes(0, &modules.map(|module| format!("' '.join(name for name in dir({module}) if {is_function})")));
    let (mut calls, mut lines) = (Vec::new(), Vec::new());
    for (module, names) in modules.iter().zip(&names) {
        let convert = if module.starts_with("np") { "np.asarray" } else { "torch.from_numpy" };
        for name in names.split(' ').filter(|name| !name.ends_with('_')) {
            calls.push(format!("{module}.{name}"));
            lines.push(format!("verdict({module}, '{name}', {convert})"));
        }
    }
    let mut by_outcome = BTreeMap::<String, Vec<&str>>::new();
    for (call, outcome) in calls.iter().zip(outcomes(1, &lines)) {
        let is_lacking = outcome.starts_with("tsr does not have");
        let outcome = if outcome.starts_with("tsr has no gradient") { "refused".into() } else { outcome };
        by_outcome.entry(if is_lacking { "unfit".into() } else { outcome }).or_default().push(call);
    }
    let right = by_outcome.remove("right").unwrap_or_default();
    assert!(right.len() > 400, "only {} functions were tested", right.len());
    by_outcome.remove("unfit");
    let (manual, refused) = (include_str!("../docs/training.md"), by_outcome.remove("refused").unwrap_or_default());
    let is_listed = |call: &&str| manual.contains(&format!("`{}`", call.rsplit('.').next().unwrap()));
    let unlisted = Vec::from_iter(refused.into_iter().filter(|call| !is_listed(call)));
    assert_eq!(by_outcome, BTreeMap::new());
    assert!(unlisted.is_empty(), "the manual does not say that these have no gradient: {unlisted:?}");
}
