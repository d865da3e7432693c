//! What a checkpoint holds, as values.

use super::prelude::*;
use crate::formats::checkpoint::{MAX_DEPTH, Tree};
use crate::tensor::Device;

/// A tensor that was saved on a GPU is put there again only if there is one.
pub fn value_of(tree: Tree, gpu: Option<Device>) -> Value {
    let each = |items: Vec<Tree>| items.into_iter().map(|item| value_of(item, gpu));
    match tree {
        Tree::None => Value::None,
        Tree::Bool(value) => value.into(),
        Tree::Int(value) => value.into(),
        Tree::Float(value) => value.into(),
        Tree::Text(text) => text.into(),
        Tree::Tuple(items) => Value::tuple(each(items)),
        Tree::List(items) => Value::list(each(items)),
        Tree::Dict(entries) => {
            Value::dict(entries.into_iter().map(|(key, value)| (value_of(key, gpu), value_of(value, gpu))))
        }
        Tree::Tensor(tensor) => {
            if gpu.is_none() {
                tensor.place(Device::Cpu);
            }
            tensor.into()
        }
        Tree::Unknown => Unknown::Any(crate::shape::here().map(|site| site.span)).into(),
    }
}

pub fn tree_of(c: &Call, value: &Value, depth: usize) -> Result<Tree> {
    crate::limits::check_interrupt().and_then(|()| crate::limits::reserve(0, || "this checkpoint".into()))?;
    if depth > MAX_DEPTH {
        fail!(Code::LimitDepth, "this is nested more than {MAX_DEPTH} levels deep, or contains itself");
    }
    let inner = |item: &Value| tree_of(c, item, depth + 1);
    let items = || c.interp.items(value)?.iter().map(inner).collect::<Result<_>>();
    Ok(match value.plain().current() {
        Value::None => Tree::None,
        Value::Bool(value) => Tree::Bool(value),
        Value::Int(..) | Value::Size(_) => Tree::Int(value.to_int()?),
        Value::Float(value) => Tree::Float(value),
        Value::Str(text) => Tree::Text(text),
        Value::Tuple(_) => Tree::Tuple(items()?),
        Value::List(_) => Tree::List(items()?),
        Value::Dict(_) => {
            let entries = c.interp.entries(value)?;
            Tree::Dict(entries.iter().map(|(key, value)| Ok((inner(key)?, inner(value)?))).collect::<Result<_>>()?)
        }
        Value::Tensor(tensor) if tensor.dialect.tensors_are_objects() => Tree::Tensor(tensor),
        Value::Unknown(_) => fail!(Code::FileWrite, "a value that is not known cannot be saved"),
        other => {
            let error = error!(Code::SyntaxUnsupported, "tsr does not support {} in a checkpoint", other.described());
            return Err(error.help("it saves PyTorch's tensors and plain containers, such as a model's `state_dict()`"));
        }
    })
}
