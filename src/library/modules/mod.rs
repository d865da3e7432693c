//! The modules that are written in tsr's own language, and loaded on first use. No report shows their source.

use crate::eval::Registry;

pub fn register(r: &mut Registry) {
    macro_rules! modules {
        ($($name:literal $file:literal),*) => { $(r.module($name, include_str!(concat!($file, ".tsr")));)* };
    }
    #[rustfmt::skip]
    modules!(
        "builtins" "builtins", "_containers" "containers", "abc" "abc", "collections" "collections",
        "collections.abc" "collections/abc", "contextlib" "contextlib", "copy" "copy", "dataclasses" "dataclasses",
        "enum" "enum", "functools" "functools", "itertools" "itertools", "numbers" "numbers", "operator" "operator",
        "os" "os", "os.path" "os/path", "random" "random", "string" "string", "sys" "sys", "warnings" "warnings", "tqdm" "tqdm",
        "tqdm.auto" "tqdm", "tqdm.notebook" "tqdm", "_blocks" "_blocks", "torch" "torch",
        "torch._functions" "torch/_functions", "torch._tensor" "torch/_tensor", "torch._module" "torch/_module",
        "torch._layers" "torch/_layers", "torch._attention" "torch/_attention", "torch._recurrent" "torch/_recurrent",
        "torch.nn" "torch/nn", "torch.nn.functional" "torch/nn/functional", "torch.nn.init" "torch/nn/init",
        "torch.nn.parameter" "torch/nn", "torch.nn.utils" "torch/nn/utils", "torch.nn.utils.rnn" "torch/nn/utils/rnn", "_numpy" "_numpy",
        "torch.distributions" "torch/distributions", "einops.layers.torch" "einops/layers/torch",
        "torch._complex" "torch/_complex", "torch.fft" "torch/fft", "torch.autograd" "torch/autograd",
        "torch.utils.checkpoint" "torch/autograd", "torch.nn.attention" "torch/nn/attention", "argparse" "argparse",
        "types" "types", "_counts" "_counts", "torch.nn.modules" "torch/nn/modules", "torch.utils" "torch/utils", "torch.nn.utils.parametrizations" "torch/nn/utils"
    );
    for module in ["builtins", "_containers", "_blocks", "_counts", "_numpy"] {
        r.unimported(module);
    }
}
