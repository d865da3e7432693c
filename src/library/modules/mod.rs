//! The modules that are written in tsr's own language, and loaded on first use. No report shows their source.

use crate::eval::Registry;

pub fn register(r: &mut Registry) {
    macro_rules! modules {
        ($($name:literal $file:literal),*) => { $(r.module($name, include_str!(concat!($file, ".tsr")));)* };
    }
    #[rustfmt::skip]
    modules!(
        "builtins" "builtins", "_containers" "containers", "abc" "abc", "collections" "collections",
        "collections.abc" "collections_abc", "contextlib" "contextlib", "copy" "copy", "dataclasses" "dataclasses",
        "enum" "enum", "functools" "functools", "itertools" "itertools", "numbers" "numbers", "operator" "operator",
        "os" "os", "os.path" "os_path", "random" "random", "string" "string", "sys" "sys", "warnings" "warnings", "tqdm" "tqdm",
        "tqdm.auto" "tqdm", "tqdm.notebook" "tqdm", "_blocks" "blocks", "torch" "torch/mod",
        "torch._functions" "torch/functions", "torch._tensor" "torch/tensor", "torch._module" "torch/module",
        "torch._layers" "torch/layers", "torch._attention" "torch/attention", "torch._recurrent" "torch/recurrent",
        "torch.nn" "torch/nn", "torch.nn.functional" "torch/functional", "torch.nn.init" "torch/init",
        "torch.nn.parameter" "torch/nn", "torch.nn.utils" "torch/utils", "torch.nn.utils.rnn" "torch/rnn", "_numpy" "numpy_more",
        "torch.distributions" "torch/distributions", "einops.layers.torch" "torch/einops",
        "torch._complex" "torch/complex", "torch.fft" "torch/fft", "torch.autograd" "torch/autograd",
        "torch.utils.checkpoint" "torch/autograd", "torch.nn.attention" "torch/kernels", "argparse" "argparse",
        "types" "types", "_counts" "counts", "torch.nn.modules" "torch/modules", "torch.utils" "torch/tools", "torch.nn.utils.parametrizations" "torch/utils"
    );
    for module in ["builtins", "_containers", "_blocks", "_counts", "_numpy"] {
        r.unimported(module);
    }
}
