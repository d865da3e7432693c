//! What published model files do around their layers, and the reports when they are broken.
//! The values are those of PyTorch, NumPy and Python.

mod common;

use common::{Outcome, prints, tsr, tsr_in};

const START: &str = "import torch
from torch import nn, distributions as D
import torch.nn.functional as F
m = torch.arange(6.0).view(2, 3)
z = torch.view_as_complex(m.view(3, 2))
def show(*tensors): print(*[[round(v, 3) + 0.0 for v in t.flatten().tolist()] for t in tensors])
";

fn expect(cases: &[(&str, &str)]) {
    for (code, expected) in cases {
        assert_eq!(prints(&format!("{START}{code}")), *expected, "in {code}");
    }
}

fn check(code: &str) -> Outcome {
    tsr(&["check", "--json", "-"], &format!("{START}{code}"))
}

#[test]
fn complex_tensors_rotate_and_transform() {
    expect(&[
        ("show(torch.view_as_real(z * torch.polar(torch.ones(3), m[0])))", "[0.0, 1.0, -1.444, 3.304, -6.211, 1.556]"),
        ("show((m[1] * z[None].conj() / z - 1).real, z.abs())", "[-4.0, -2.538, -2.098] [1.0, 3.606, 6.403]"),
        ("show(torch.view_as_real(torch.fft.rfft(m[0])))", "[3.0, 0.0, -1.5, 0.866]"),
        ("show(torch.fft.irfft2(torch.fft.rfft2(m), s=(2, 3)))", "[0.0, 1.0, 2.0, 3.0, 4.0, 5.0]"),
    ]);
    assert_eq!(check("torch.fft.rfft2(f32[b, 8, 6]).abs()").values()[0]["type"], "f32[b, 8, 4]");
    assert_eq!(check("torch.view_as_complex(m)").codes(), ["shape::layer"]);
}

#[test]
fn weights_can_be_normalised() {
    let layer = "l = nn.Linear(3, 2, bias=False); l.weight.data.copy_(m);\n";
    let unit = format!("{layer}nn.utils.weight_norm(l).weight_g.data.fill_(1);\n");
    expect(&[
        (
            &format!("{unit}show(l(m)); print(list(l.state_dict()))"),
            "[2.236, 1.98, 6.261, 7.071]\n['weight_g', 'weight_v']",
        ),
        (
            &format!("{unit}show(*nn.utils.remove_weight_norm(l).parameters())"),
            "[0.0, 0.447, 0.894, 0.424, 0.566, 0.707]",
        ),
        (&format!("{layer}show(nn.utils.spectral_norm(l, n_power_iterations=20)(m))"), "[0.68, 1.905, 1.905, 6.804]"),
    ]);
}

#[test]
fn functions_and_distributions_have_pytorchs_values() {
    expect(&[
        ("g = torch.tensor([0.1, 4.5, -1.5]); show(g.lgamma(), g.digamma())", "[2.253, 2.454, 0.86] [-10.424, 1.389, 0.703]"),
        ("show(nn.Softmax()(m)[0], F.softmax(m.expand(2, 2, 3))[0, 0])", "[0.09, 0.245, 0.665] [0.5, 0.5, 0.5]"),
        ("show(D.Gamma(m[0] + 1, 2.0).log_prob(m[0] + 0.5))", "[-0.307, -1.208, -1.781]"),
        ("print(round(D.Gamma(0.5, 0.25).sample((2000,)).mean().item()))", "2"),
        ("show(D.Uniform(0, 4).log_prob(m[0, 1]), D.OneHotCategorical(m[0, :2]).sample())", "[-1.386] [0.0, 1.0]"),
        (
            "e, x = torch.eye(3), m[:, None]
show(F.multi_head_attention_forward(x / 5, x / 5, x, 3, 1, e.repeat(3, 1), None, None, None, False, 0.0, 2 * e, None)[0])",
            "[3.311, 5.311, 7.311, 4.18, 6.18, 8.18]",
        ),
    ]);
}

#[test]
fn what_serves_gradients_and_devices_passes_its_input_on() {
    expect(&[(
        "class Twice(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return 2 * x
with torch.device('cpu'), torch.backends.cuda.sdp_kernel(), nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
    show(torch.utils.checkpoint.checkpoint(Twice.apply, torch.autograd.Variable(m[0]), use_reentrant=False))",
        "[0.0, 2.0, 4.0]",
    )]);
}

#[test]
fn settings_come_from_arguments_dicts_and_locals() {
    expect(&[
        (
            "import argparse
p = argparse.ArgumentParser()
p.add_argument('-n', '--n-layers', type=int, default='2')
p.add_argument('--fast', action='store_true')
p.add_argument('--sizes', nargs='+', type=int)
print(p.parse_args(), p.parse_args(['--n-layers=3', '--sizes', '4', '-5', '--fast']))",
            "Namespace(n_layers=2, fast=False, sizes=None) Namespace(n_layers=3, fast=True, sizes=[4, -5])",
        ),
        (
            "class A(dict): pass\na = A(x=1); a.__dict__ = a; a.y = 2; a['z'] = 3; print(a, a.z)",
            "{'x': 1, 'y': 2, 'z': 3} 3",
        ),
        (
            "class A(dict):\n    __getattr__, __setattr__ = dict.__getitem__, dict.__setitem__\na = A(x=1); a.y = 2; print(a, a.x)",
            "{'x': 1, 'y': 2} 1",
        ),
        ("from types import SimpleNamespace as S; print(S(a=1), S(a=1) == S(a=1), S(a=1).a)", "namespace(a=1) True 1"),
        ("def f(a, b=2):\n    c = 3\n    return locals()\nprint(f(1))", "{'a': 1, 'b': 2, 'c': 3}"),
        ("print(nn.Sequential(nn.Tanh()).__getattr__('0'))", "Tanh()"),
    ]);
    assert!(check("import os\nos.makedirs('out')").codes().is_empty());
}

#[test]
fn a_star_import_covers_the_names_that_tsr_lacks() {
    assert!(check("from typing import *\nPair = Tuple[int, Optional[int]]\nT = TypeVar('T')").codes().is_empty());
    assert_eq!(check("from typing import *\nTupel").codes(), ["name::undefined"]);
    assert_eq!(check("from os import *\ngetpid()").codes(), ["check::skipped"]);
    assert_eq!(check("from scipy.special import *\ngamma(ones(2))").codes(), ["check::skipped"]);
}

#[test]
fn a_list_subclass_stays_one_when_added_to() {
    expect(&[("class L(list): pass\na = b = L([1]); a += [2]; print(type(a).__name__, b)", "L [1, 2]")]);
}

#[test]
fn strings_counts_and_help() {
    expect(&[
        ("print(bin(5), oct(-8), hex(255))", "0b101 -0o10 0xff"),
        ("print(hex(np.int64(-255)))", "-0xff"),
        ("print('a-b'.translate(str.maketrans('ab', 'AB', '-')), 'ab'.translate(''.maketrans({'a': 'xy'})))", "AB xyb"),
        ("import string; print(len(string.printable), string.punctuation[-4:])", "100 {|}~"),
        ("print(np.indices(n for n in (2, 3)).shape)", "(2, 2, 3)"),
        (
            "random.seed(1); print(random.multinomial(10, [0.2, 0.3, 0.5], 2).tolist(), random.multinomial(1000, [0.6, 0.3, 0.1]))",
            "[[2, 4, 4], [0, 3, 7]] [596 303 101]",
        ),
        ("help(show)", "show(*tensors)"),
    ]);
    assert_eq!(check("random.multinomial(9, f64[k], 2)").values()[0]["type"], "i64[2, k]");
}

#[test]
fn a_misspelt_command_is_named() {
    let outcome = tsr(&["chek", "x"], "");
    assert!(outcome.status == 2 && outcome.stderr.contains("did you mean `check`?"), "{}", outcome.stderr);
}

#[test]
fn a_file_in_a_package_imports_from_the_projects_root() -> std::io::Result<()> {
    let root = tempfile::tempdir()?;
    let inner = root.path().join("numba/nets/small");
    std::fs::create_dir_all(&inner)?;
    std::fs::write(root.path().join("numba/sizes.py"), "WIDTH = 3")?;
    std::fs::write(inner.join("../__init__.py"), "DEPTH = 2")?;
    // The project's folder has the name of a module that it does not hold.
    let model = "from nets import DEPTH\nfrom sizes import WIDTH\nfrom numba import jit\nprint(DEPTH, WIDTH)";
    std::fs::write(inner.join("model.py"), model)?;
    assert_eq!(tsr_in(root.path(), &["numba/nets/small/model.py"], b"").stdout, "2 3\n");
    assert_eq!(tsr_in(&inner, &["model.py"], b"").stdout, "2 3\n");
    Ok(())
}

#[test]
fn layers_that_are_dropped_at_random_keep_their_shapes() {
    let outcome = check(
        "layers = [nn.Sequential(nn.Sequential(nn.Sequential(nn.Linear(4, 4)))) for _ in range(3)]
layers[0].itself = [layers[0]]; layers[1].itself = [layers[1]]; layers[2].itself = [layers[2]]
x = f32[b, 4]
for layer in [layer for layer, chance in zip(layers, torch.rand(3)) if chance > 0.1]:
    x = layer(x)
x",
    );
    assert_eq!(outcome.values()[0]["type"], "f32[b, 4]");
}

#[test]
fn what_check_did_not_follow_is_told_once() {
    assert_eq!(check("with 3:\n    y = m\ny + 1").codes(), ["type::call"]);
    assert!(
        check("from kit import Base\nclass Net(Base): pass\nNet()(m)").stderr.contains("could not know: `Net()(m)`")
    );
    assert!(!check("x = m @ m\nrows, columns = x.size()").stderr.contains("took unknown"));
}

#[test]
fn a_wrong_view_is_not_blamed_on_the_next_layer() {
    for batch in ["b", "2"] {
        let errors = check(&format!("x = f32[{batch}, 4, 3, 3].view(-1, 64)\nnn.Linear(36, 2)(x)")).events("error");
        assert_eq!(errors[0]["fixes"][0]["edits"][0]["new"], "36");
    }
}

#[test]
fn a_fix_is_found_in_a_model_that_takes_many_steps_to_build() {
    let code = "def run(x):
    layers = [nn.LayerNorm(4) for _ in range(400)]
    return x - x.mean(-1)
run(f32[2, 3, 4])";
    assert!(check(code).events("error")[0]["fixes"][0]["message"].to_string().contains("keepdim=True"));
}

#[test]
fn a_layer_in_a_reusable_part_points_to_its_size() {
    let code = "class Part(nn.Module):
    def __init__(self, given, made):
        super().__init__()
        self.steps = nn.Sequential(nn.Conv1d(given, made, 1))
    def forward(self, x):
        return self.steps(x)
width = 5
Part(4, 8)(f32[2, width, 9])";
    let report = tsr(&["check", "-"], &format!("{START}{code}")).stderr;
    for part in ["the input has 5 channels", "4 is written here", "        weight "] {
        assert!(report.contains(part), "{report}");
    }
}

#[test]
fn a_size_that_is_a_float_is_named() {
    let errors = check("nn.Conv2d(3, 8 / 2, 1)").events("error");
    assert!(errors[0]["message"].to_string().contains("integer as `out_channels`, but got 4.0"));
}

#[test]
fn older_and_rarer_spellings_work() {
    expect(&[
        (
            "show(nn.MSELoss(size_average=False)(m, m * 0), F.l1_loss(m[0], m[1], reduce=False))",
            "[55.0] [3.0, 3.0, 3.0]",
        ),
        ("show(nn.ReLU()(input=m[0] - 1), nn.init.constant(torch.ones(1), 2))", "[0.0, 0.0, 1.0] [2.0]"),
        (
            "show(m.aminmax().max, m.index_fill(1, torch.tensor([0]), 9)[0], m.tensor_split(2, 1)[1])",
            "[5.0] [9.0, 1.0, 2.0] [2.0, 5.0]",
        ),
        (
            "show(m[:, :2].inverse(), m.norm(1, dtype=torch.float64), m.greater(4).ravel()[4:])",
            "[-1.333, 0.333, 1.0, 0.0] [15.0] [0.0, 1.0]",
        ),
        ("show(F.gumbel_softmax(m * 100, hard=True)[0], torch.normal(m[0], 0.0))", "[0.0, 0.0, 1.0] [0.0, 1.0, 2.0]"),
        ("print(m.shape.numel(), m.type('torch.LongTensor').dtype == torch.long, m.get_device())", "6 True -1"),
        ("from torch.nn.modules.utils import _pair\nprint(_pair(3), nn.modules.Linear is nn.Linear)", "(3, 3) True"),
        ("print(isinstance(nn.SyncBatchNorm(3), nn.modules.batchnorm._BatchNorm))", "True"),
        ("globals()['k'] = 4\nprint(k, globals()['m'] is m)", "4 True"),
    ]);
}

#[test]
fn what_tsr_lacks_of_pytorch_is_no_error() {
    for code in ["torch.cuda.Stream()", "torch.linalg.ldl_factor(m)", "m.to_sparse()"] {
        assert_eq!(check(code).codes(), ["check::skipped"], "in {code}");
    }
}
