//! The common faults of PyTorch models: what the report blames, and which fix comes first.
#![allow(clippy::unwrap_used)]

mod common;

use common::{Outcome, tsr};

const START: &str = "import torch\nfrom torch import nn\nimport torch.nn.functional as F\n";

fn check(code: &str) -> Outcome {
    tsr(&["check", "--json", "-"], &format!("{START}{code}"))
}

fn report(code: &str) -> String {
    tsr(&["check", "-"], &format!("{START}{code}")).stderr
}

fn assert_first_fixes(cases: &[(&str, &str)]) {
    for (code, expected) in cases {
        let outcome = check(code);
        let found = [outcome.events("error"), outcome.events("warning")].concat();
        let fix = found[0]["fixes"][0]["message"].to_string();
        assert!(fix.contains(expected), "{code}: {fix}");
    }
}

#[test]
fn a_padding_mask_goes_on_the_keys() {
    assert_first_fixes(&[
        ("f32[b, 4, t, t].masked_fill(i64[b, t] == 0, -inf)", "[:, None, None, :]"),
        ("f32[b, t, t] * f32[b, t]", ".unsqueeze(1)"),
        ("f32[b, t, 8] * f32[b, t]", ".unsqueeze(2)"),
    ]);
    let errors = check("x = f32[b, t, t]\nx / x.sum(-1)").events("error");
    assert!(errors[0]["fixes"][0]["message"].to_string().contains("keepdim=True"), "{}", errors[0]);
}

#[test]
fn a_wrong_layout_is_mended_before_the_layer_is() {
    assert_first_fixes(&[
        ("nn.Conv2d(3, 8, 3)(f32[b, 64, 64, 3])", ".permute(0, 3, 1, 2)"),
        ("nn.Conv2d(32, 32, 3, groups=32)(f32[b, 64, 64, 32])", ".permute(0, 3, 1, 2)"),
        ("nn.Conv2d(1, 8, 3)(f32[16, 28, 28])", ".unsqueeze(1)"),
        ("nn.BatchNorm2d(1)(f32[b, 28, 28])", ".unsqueeze(1)"),
        ("nn.Linear(784, 10)(f32[b, 1, 28, 28])", ".flatten(1)"),
        ("nn.Linear(64, 2)(f32[b, 64, 1, 1])", ".flatten(1)"),
        ("Linear(12, 2)(ones((5, 3, 4)))", ".reshape(-1, 12)"),
        ("nn.Conv1d(32, 8, 3)(f32[b, 50, 32])", ".mT"),
        ("nn.BatchNorm1d(32)(f32[b, 50, 32])", ".mT"),
        ("nn.LayerNorm(32)(f32[b, 32, 8, 8])", ".permute(0, 2, 3, 1)"),
        ("nn.LSTM(10, 4, batch_first=True)(f32[b, 10, 50])", ".mT"),
        ("nn.Sequential(nn.Conv2d(1, 4, 3), nn.Linear(144, 2))(f32[b, 1, 8, 8])", "nn.Flatten(), nn.Linear(144, 2)"),
        // A batch, or the sides of a picture, have the size only by chance.
        ("nn.Linear(64, 2)(f32[64, 128])", "nn.Linear(128, 2)"),
        ("nn.Conv2d(32, 8, 3)(f32[b, 16, 32, 32])", "nn.Conv2d(16, 8, 3)"),
    ]);
}

#[test]
fn a_reshape_that_mixes_samples_is_a_warning() {
    let with_layer = "fc = nn.Linear(4096, 10)\nx = f32[64, 64, 6, 6].view(-1, 64 * 8 * 8)\nfc(x)";
    let cases = [
        ("f32[64, 64, 6, 6].reshape(-1, 4096)", "reshape(-1, 2304)"),
        ("f32[b, 64, 6, 6].view(-1, 4096)", "view(-1, 2304)"),
        ("f32[64, 64, 4, 4].view(-1, 4096)", "view(-1, 1024)"),
        ("f32[64, 768].view(-1, 64, 4, 4)", "view(-1, 48, 4, 4)"),
        (with_layer, "view(-1, 2304) and nn.Linear(2304, 10)"),
        ("fc = nn.Linear(2 ** 12, 10)\nx = f32[64, 64, 6, 6].view(-1, 4096)\nfc(x)", "view(-1, 2304)"),
    ];
    cases.iter().for_each(|(code, _)| assert_eq!(check(code).codes(), ["lint::mixed_samples"], "{code}"));
    assert_first_fixes(&cases);
    let ordinary = "f32[b, t, 8].view(-1, 8); f32[b, 4, 6].view(-1, 2, 3); f32[8, 4, 6].view(-1, 2, 4, 6)
f32[4, 6].view(-1, 8); f32[b, 2].view(-1, 4); f32[2, 5, 3, 3].flatten(0, 1).view(-1, 45); f32[b, 3, 4, 4].view(-1)
arange(12).reshape(-1, 4); ones((4, 6)).reshape(-1, 8); ones((2, 3, 4)).reshape(-1, 8)
torch.arange(24.0).view(2, 3, 4).view(-1, 8); f32[64, 64, 6, 6].view(36, -1)";
    assert_eq!(check(ordinary).codes(), [""; 0]);
}

#[test]
fn a_forgotten_batch_first_is_named() {
    let state = "rnn = nn.LSTM(10, 8)\nh = torch.zeros(1, 32, 8)\nrnn(f32[32, 7, 10], (h, h))";
    assert_first_fixes(&[
        (state, "LSTM(10, 8, batch_first=True)"),
        ("rnn = nn.RNN(4, 8)\nrnn(f32[b, t, 4], f32[1, b, 8])", "RNN(4, 8, batch_first=True)"),
        ("rnn = nn.RNN(4, 8)\nrnn(f32[b, t, 4][:, ::2], f32[1, b, 8])", "RNN(4, 8, batch_first=True)"),
        ("_, h = nn.GRU(4, 8)(f32[b, t, 4])\nF.cross_entropy(h[-1], i64[b])", "GRU(4, 8, batch_first=True)"),
        (
            "heads, keys = nn.MultiheadAttention(8, 2), f32[b, s, 8]\nheads(f32[b, t, 8], keys, keys)",
            "MultiheadAttention(8, 2, batch_first=True)",
        ),
        (
            "layer = nn.TransformerEncoderLayer(8, 2)
nn.TransformerEncoder(layer, 2)(f32[b, t, 8], src_key_padding_mask=i64[b, t] == 0)",
            "TransformerEncoderLayer(8, 2, batch_first=True)",
        ),
    ]);
    let text = report(state);
    assert!(text.contains("built without `batch_first=True`") && !text.contains("even with"), "{text}");
    assert!(!report("nn.GRU(4, 8)(f32[seq, batch, 4], f32[1, seq, 8])").contains("batch_first"));
    assert!(!report("nn.GRU(4, 8)(f32[7, 2, 4], f32[1, 3, 8])").contains("batch_first"));
}

#[test]
fn recurrent_layers_cost_the_same_without_data() {
    let flops = |call: &str| {
        let table = tsr(&["-"], &format!("{START}summary({call})")).stdout;
        let total = table.lines().find(|line| line.contains("total")).unwrap();
        total.split_whitespace().rev().nth(1).unwrap().to_string()
    };
    assert_eq!(flops("nn.LSTM(10, 64), f32[100, 1, 10]"), "3,980,800");
    for kind in ["LSTM", "GRU", "RNN"] {
        let layer = format!("nn.{kind}(3, 4, 2, bidirectional=True)");
        assert_eq!(flops(&format!("{layer}, f32[5, 2, 3]")), flops(&format!("{layer}, torch.ones(5, 2, 3)")));
    }
}

#[test]
fn slips_in_building_a_model_are_named() {
    for (code, expected) in [
        ("Sequential(Linear(4, 8), ReLU, Linear(2))", "build one with `ReLU()`"),
        ("nn.Sequential(nn.Linear(4, 8), nn.ReLU)", "build one with `ReLU()`"),
        ("Sequential([ReLU()])", "put a `*`"),
        ("nn.Sequential([nn.ReLU()])", "put a `*`"),
        ("nn.ReLU(f32[3, 4])", "`ReLU(…)(x)`"),
        ("nn.CrossEntropyLoss(f32[3, 4], i64[3])", "`CrossEntropyLoss(…)(x)`"),
        ("summary(nn.ReLU(), (1, 3, 64, 64))", "`f32[1, 3, 64, 64]`"),
        ("summary(nn.ReLU(), input_size=(1, 3))", "`f32[1, 3]`"),
        ("nn.Embedding(5, 3)(f32[b, t])", "`.long()`"),
        ("Embedding(5, 3)(ones(2))", "`.astype(int)`"),
    ] {
        let error = check(code).events("error")[0].to_string();
        assert!(error.contains(expected), "{code}: {error}");
    }
}

#[test]
fn a_layer_from_a_helper_points_to_the_calls_that_built_it() {
    let code = "def conv(given, made): return nn.Conv2d(given, made, 3)
def block(given, made): return nn.Sequential(conv(given, made), nn.ReLU())
first = block(3, 32)
second = block(16, 16)
second(first(f32[b, 3, 9, 9]))";
    let text = report(code);
    for part in ["this call builds the Conv2d", "second = block(16, 16)", "16 is written here", "block(32, 16)"] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn a_baked_in_size_becomes_its_dim() {
    assert_first_fixes(&[(
        "def f(x: f32[seq, batch, 16]):\n    return x.reshape(7, batch * 4, 4)",
        "reshape(seq, batch * 4, 4)",
    )]);
}

#[test]
fn a_report_names_the_step_that_lost_the_size() {
    let skip =
        "skip = f32[b, 2, 9, 6]\nup = F.interpolate(F.max_pool2d(skip, 2), scale_factor=2)\ntorch.cat([skip, up], 1)";
    assert!(report(skip).contains("9 becomes 4 here"));
    assert_first_fixes(&[(skip, "size=skip.shape[2:]")]);
    assert!(!report(skip).contains("join along"));
    assert!(report("x = f32[3, 5, 2, 2].view(-1, 5)\nF.cross_entropy(x, i64[3])").contains("3 becomes 12 here"));

    let positions = report("table = f32[8, 4]\nplaces = table[:11]\nf32[11, 4] + places");
    assert!(positions.contains("this slice runs past the end, and gives only 8"), "{positions}");
    assert!(!positions.contains("fix:"), "{positions}");
}

#[test]
fn a_snippet_without_its_imports_is_told_which() {
    for (code, import) in
        [("torch.ones(2)", "import it: import torch"), ("F.relu(1)", "import it: import torch.nn.functional as F")]
    {
        assert!(tsr(&["-e", code], "").stderr.contains(import), "{code}");
    }
}

#[test]
fn the_slip_is_mended_and_not_the_layer_that_meets_it() {
    assert_first_fixes(&[
        (
            "class Norm(nn.LayerNorm):\n    def forward(self, x): return super().forward(x)\nd = 8\nnn.Sequential(Norm(d * 2))(f32[4, 8])",
            "Norm(d)",
        ),
        ("F.cross_entropy(nn.Linear(32, 100)(f32[4, 7, 32]), i64[4, 7])", ".mT"),
        ("nn.Linear(64, 9)(torch.cat([f32[4, 32], f32[4, 9, 32].sum(2)], -1))", "sum(1)"),
        ("x = f32[8, 24, 50]\nnn.Linear(24, 1)(x[:, -1])", "x[:, :, -1]"),
        (
            "gaps = ones((200, 3, 2)).sum(-1)\nnearest = gaps.argmin(axis=0)\nones((200, 2)) - ones((3, 2))[nearest]",
            "axis=1",
        ),
        ("up = nn.ConvTranspose2d(8, 3, 2)\ntorch.cat([f32[4, 3, 32, 32], up(f32[4, 8, 16, 16])], 1)", "stride=2"),
        ("place = 'cuda'\nfc = nn.Linear(4, 3)\nfc(torch.ones(2, 4).to(place))", "nn.Linear(4, 3).to(place)"),
        (
            "fc = nn.Linear(64, 3)\nfor x in torch.utils.data.DataLoader(torch.ones(100, 8, 8), 32):\n    fc(x.view(32, -1))",
            "drop_last=True",
        ),
    ]);
}

#[test]
fn a_fix_neither_avoids_its_operation_nor_hides_another_error() {
    let avoided =
        "x = ones((2, 3))\nx = x.T\nif x.shape[0] == 3:\n    y = x @ ones((3, 7))\nk = ones(3) + 1 + 2 + 3 + 4";
    assert!(!report(avoided).contains("leave out"));
    let hidden = "x = ones((2, 3))\nx = x.T\ny = x @ ones((3, 7))\nif x.shape[0] == 3:\n    z = ones(7) + ones(8)";
    assert_eq!(check(hidden).codes(), ["shape::matmul", "shape::broadcast"]);
    assert!(!report("x = ones((3, 2))\ny = x.clip(0, 1) |> transpose\ny @ ones((2, 5))").contains("leave out"));
}

#[test]
fn each_error_gets_its_fix_wherever_the_others_are() {
    let two = check("a, b, c, d = [ones((2, 3)) for _ in range(4)]\ny = a @ b; z = c @ ones((4, 3))").events("error");
    assert!(two.len() == 2 && two.iter().all(|error| error["fixes"][0].is_object()), "{two:?}");
    let lacking = tsr(&["check", "-"], "z = F.relu(torch.ones(3))\nones(5) + ones(8)").stderr;
    assert!(lacking.contains("import torch.nn.functional as F; import torch"), "{lacking}");
}

#[test]
fn odd_ranks_and_huge_numbers_leave_the_search_whole() {
    for code in [
        "torch.ones(1, 1, 1, 1).view(*(), *()) @ torch.ones(3, 3)",
        "ones((2, 3)).sum(axis=4294967296)",
        "f32[2, 3, 4].transpose(1, 4294967295)",
        "nn.Conv1d(1, 1, 3)(f32[1, 1, 2 ** 60]) + f32[1, 1, 5]",
    ] {
        assert_eq!(check(code).events("error").len(), 1, "{code}");
    }
}
