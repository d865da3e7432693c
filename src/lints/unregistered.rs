use super::prelude::*;
use crate::error::Role;
use crate::syntax::Symbol;

pub static LINT: Lint = Lint {
    code: Code::LintUnregistered,
    means: "a model calls a layer that it keeps in a plain list or dict, so no optimiser or checkpoint gets its parameters",
    example: "from torch import nn\nclass Net(nn.Module):\n  def forward(self, x): return self.layers[0](x)\nnet = Net()\nnet.layers = [nn.Linear(3, 3)]\nnet(f32[2, 3])",
    remedy: "keep it in an `nn.ModuleList` or `nn.ModuleDict`",
    classes: &[],
    check: |_| None,
    fixes: &[],
};

/// A longer one holds data.
const MOST_LAYERS: usize = 1000;

/// The attribute of `model` that is a plain container with this layer in it, and whether that is a dict.
pub fn plain_holder(model: &Value, layer: &Value) -> Option<(Symbol, bool)> {
    let attributes = model.namespace()?;
    let attributes = attributes.read();
    let (name, holder) = attributes.iter().find(|(name, value)| is_own(name) && holds(value, layer, 2))?;
    Some((Symbol::new(&name.to_str().ok()?), matches!(holder, Value::Dict(_))))
}

fn is_own(name: &Value) -> bool {
    !matches!(name, Value::Str(name) if &**name == "_modules")
}

fn holds(container: &Value, layer: &Value, depth: usize) -> bool {
    let is_or_holds = |item: &Value| item.is_same(layer) || (depth > 1 && holds(item, layer, depth - 1));
    match container {
        Value::List(list) => list.read().items.iter().take(MOST_LAYERS).any(is_or_holds),
        Value::Tuple(tuple) => tuple.items.iter().take(MOST_LAYERS).any(is_or_holds),
        Value::Dict(dict) => dict.read().iter().take(MOST_LAYERS).any(|(_, item)| is_or_holds(item)),
        _ => false,
    }
}

pub fn warning((holder, is_dict): (Symbol, bool), built: Option<Node>) -> Warning {
    let (kind, registered) = if is_dict { ("dict", "ModuleDict") } else { ("list", "ModuleList") };
    let warning = error!(
        Code::LintUnregistered,
        "this layer is kept in the plain {kind} `{holder}`, so its parameters are not trained, saved or moved"
    );
    let warning = warning.help(format!("write `self.{holder} = nn.{registered}(…)`"));
    match built {
        Some(built) => warning.label(built.focus(), Role::Note, "it is built here").into(),
        None => warning.into(),
    }
}
