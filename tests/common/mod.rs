//! Runs the binary as a user would.
#![allow(dead_code, clippy::unwrap_used)]

use serde_json::Value as Json;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn tsr_in(folder: &Path, args: &[&str], input: &[u8]) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tsr"));
    command.args(args).current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // What this machine has installed must not count.
    command.env("PATH", "").env_remove("VIRTUAL_ENV").env_remove("CONDA_PREFIX");
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // tsr may end without reading it all.
        scope.spawn(move || drop(stdin.write_all(input)));
        child.wait_with_output().unwrap()
    });
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let status = output.status.code().unwrap_or(-1);
    assert!((0..=2).contains(&status) && !stderr.contains("panicked"), "tsr {args:?} crashed ({status}): {stderr}");
    Outcome { status, stdout, stderr }
}

pub fn tsr(args: &[&str], input: &str) -> Outcome {
    tsr_in(Path::new(env!("CARGO_MANIFEST_DIR")), args, input.as_bytes())
}

/// What a script prints. It must run without any diagnostic.
pub fn prints(source: &str) -> String {
    let outcome = tsr(&["-"], source);
    assert_eq!((outcome.status, &*outcome.stderr), (0, ""), "in {source}");
    outcome.stdout.trim_end().into()
}

impl Outcome {
    /// The events of one kind, from a run with `--json`.
    pub fn events(&self, kind: &str) -> Vec<Json> {
        let all = self.stdout.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
        all.filter(|event| event["event"] == kind).collect()
    }

    pub fn values(&self) -> Vec<Json> {
        self.events("value").iter().map(|event| event["value"].clone()).collect()
    }

    /// The codes of the errors, and then of the warnings.
    pub fn codes(&self) -> Vec<String> {
        let diagnostics = [self.events("error"), self.events("warning")].concat();
        diagnostics.iter().map(|event| event["code"].as_str().unwrap().into()).collect()
    }
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Default::default()
    }
}

/// The files of a folder of the project with one extension, in order.
pub fn files(folder: &str, extension: &str) -> Vec<std::path::PathBuf> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<_> = entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|own| own == extension))
        .collect();
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

/// Each script must print exactly the text beside it.
pub fn assert_prints(cases: &[(&str, &str)]) {
    cases.iter().for_each(|(source, expected)| assert_eq!(prints(source), *expected, "{source}"));
}

/// Each script must give one diagnostic under this command, with the code beside it.
pub fn assert_codes(command: &str, cases: &[(&str, &str)]) {
    for (source, code) in cases {
        assert_eq!(tsr(&[command, "--json", "-"], source).codes(), [*code], "{source}");
    }
}

/// Each script must pass `check`, and show one tensor of the type beside it.
pub fn assert_types(cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        let outcome = tsr(&["check", "--json", "--deny-warnings", "-"], source);
        let types: Vec<_> = outcome.values().iter().map(|value| value["type"].clone()).collect();
        assert_eq!((outcome.status, types), (0, vec![Json::from(*expected)]), "{source}");
    }
}
