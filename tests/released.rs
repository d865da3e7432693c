//! What tsr 0.1 (commit 53b6894) wrote, in `data/release-0.1`, still opens. `terminal.rs` does the same for its history.
#![allow(clippy::unwrap_used)]

mod common;

use common::tsr_in;
use std::{fs, path::Path};

/// What a command prints in a copy of that folder.
fn prints(args: &[&str]) -> String {
    let (data, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data"), tempfile::tempdir().unwrap());
    for entry in fs::read_dir(data.join("release-0.1")).unwrap().flatten() {
        fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    fs::copy(data.join("onnx/mlp_script_opset10.onnx"), folder.path().join("mlp.onnx")).unwrap();
    let outcome = tsr_in(folder.path(), args, b"");
    assert_eq!((outcome.status, &*outcome.stderr), (0, ""), "{args:?}");
    outcome.stdout.trim_end().into()
}

#[test]
fn saved_tensors_open() {
    assert_eq!(prints(&["-e", "print(load('x.npy').tolist())"]), "[[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]");
    assert_eq!(prints(&["-e", "print(load('table.csv').tolist())"]), "[[0.0, 0.75], [1.0, 1.0], [2.0, 1.25]]");
    for file in ["parts.npz", "parts.safetensors"] {
        let code = format!("for name, x in sorted(load('{file}').items()): print(name, x.dtype, x.tolist())");
        assert_eq!(prints(&["-e", &code]), "ids int64 [0, 1, 2]\nw float32 [[0.0, 2.0, 4.0], [6.0, 8.0, 10.0]]");
    }
}

#[test]
fn a_parameter_file_of_format_1_opens() {
    let code = "net = Sequential(Linear(2), ReLU(), Linear(2, 1))
net.load('format-1.safetensors')
print(net(array([[1, 2, 3]], dtype=f32)))";
    assert_eq!(prints(&["-e", code]), "[[22.]]");
}

#[test]
fn a_saved_session_and_an_imported_model_run() {
    assert_eq!(prints(&["session.tsr"]), "back\\slash 30.0");
    assert_eq!(
        prints(&["mlp.tsr", "-e", "print(model(ones((1, 12), f32)).round(3))"]),
        "[[0.07  0.227 0.179 0.355 0.168]]"
    );
}
