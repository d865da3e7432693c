//! The REPL's commands that change a model which has been defined.
#![allow(clippy::unwrap_used)]
#![cfg(unix)]

use std::io::Write;
use std::process::{Command, Stdio};

const MODEL: &str = "import torch
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.steps = nn.Sequential(*[nn.Linear(8, 8) for _ in range(12)])
        self.head = nn.Linear(2, 8)
    def forward(self, x):
        return self.head(self.steps(x))

";

/// Standard output, and then standard error.
fn session(editor: &str, inputs: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tsr"));
    command.env_remove("VISUAL").env("EDITOR", editor);
    let mut repl = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    repl.stdin.take().unwrap().write_all(format!("{MODEL}{inputs}").as_bytes()).unwrap();
    let output = repl.wait_with_output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn fix_mends_a_model_of_many_layers() {
    let text = session("false", "net = Net()\nnet(torch.ones(4, 8)).shape\n:fix\n");
    assert!(text.contains("torch.Size([4, 2])"), "{text}");
}

#[test]
fn edit_runs_the_changed_definition() {
    let editor = r#"sh -c 'sed "s/(2, 8)/(8, 5)/" "$0" > "$0.new" && mv "$0.new" "$0"'"#;
    let text = session(editor, ":edit Net\nNet()(torch.ones(4, 8)).shape\n");
    assert!(text.contains("torch.Size([4, 5])"), "{text}");
}

#[test]
fn edit_changes_nothing_when_the_editor_fails() {
    let text = session("false", ":edit Net\n:edit Other\nNet().head.in_features\n");
    for part in ["`false` ended with", "no input has defined `Other`"] {
        assert!(text.contains(part), "{text}");
    }
    assert!(text.starts_with("2\n"), "{text}");
}
