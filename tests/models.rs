//! Blocks, their parameter files, and PyTorch, with PyTorch's answers.

mod common;

use common::{prints, tsr, tsr_in};

const NET: &str = "net = Sequential(Linear(2), ReLU(), Linear(2, 1))\n";

#[test]
fn a_failed_load_changes_nothing() -> std::io::Result<()> {
    let save = "other = Sequential(Linear(3, 2), ReLU(), Linear(2, 5))\nother.save('p.safetensors')\n";
    let source =
        format!("{save}{NET}net.load('p.safetensors')\nlist(net.params())\nnet(ones((1, 7), dtype=f32)).shape\n");
    let outcome = tsr_in(tempfile::tempdir()?.path(), &[], source.as_bytes());
    assert!(outcome.stderr.contains("2.weight is [5, 2], not"), "{}", outcome.stderr);
    assert_eq!(outcome.stdout, "['2.weight', '2.bias']\n(1, 1)\n");
    Ok(())
}

#[test]
fn weights_take_no_memory_until_data_meets_them() {
    let layer = "layer = Linear(20000, 20000)\n";
    let run = |call: &str| tsr(&["--json", "--max-memory", "50MB", "-"], &format!("{layer}{call}")).codes();
    assert_eq!(
        (run("layer(f32[n, 20000])"), run("layer(ones(20000, dtype=f32))")),
        (vec![], vec!["limit::memory".into()])
    );
}

#[test]
fn the_same_name_has_pytorchs_meaning() {
    for (code, expected) in [
        (
            "m.size(), m.transpose(0, 1).shape, m.repeat(2, 1).shape",
            "torch.Size([2, 3]) torch.Size([3, 2]) torch.Size([4, 3])",
        ),
        ("m.var(), m.max(1).indices, len(m.split(1))", "tensor(3.5000) tensor([2, 2]) 2"),
        (
            "torch.arange(2) / 2, m.numpy().size, m.half()[0]",
            "tensor([0.0000, 0.5000]) 6 tensor([0., 1., 2.], dtype=torch.float16)",
        ),
        (
            "torch.cat([torch.empty(0), m]).shape, m.T.is_contiguous(), m.T.T.view(6).stride()",
            "torch.Size([2, 3]) False (1,)",
        ),
    ] {
        assert_eq!(prints(&format!("import torch\nm = torch.arange(6.0).view(2, 3)\nprint({code})")), expected);
    }
}

#[test]
fn check_refuses_what_pytorch_does() {
    for (code, expected) in [
        ("x.transpose(1, 2).view(b, -1)", "shape::view"),
        ("x @ x.mT.double()", "type::dtype"),
        ("torch.relu(torch.nn.LSTM(8, 2)(x))", "type::argument"),
        ("torch.sparse.mm(x, x) + x", "check::skipped"),
    ] {
        assert_eq!(
            tsr(&["check", "--json", "-"], &format!("import torch\nx: f32[b, t, 8]\n{code}")).codes(),
            [expected]
        );
    }
}
