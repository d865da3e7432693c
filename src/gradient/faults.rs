//! What PyTorch's backward pass refuses, with every line that has a part in it.

use crate::error::{Error, Result, Role, error, joined};
use crate::fixes::gradients as fixes;
use crate::native::Native;
use crate::ops::create::TYPE;
use crate::shape::Axis;
use crate::syntax::ast::{ExprKind, Node};
use crate::tensor::{Cut, Edge, Input, Saved, Step, Tensor, Vertex, known_steps};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::rc::Rc;

fn refusal(message: &str) -> Error {
    error!(Code::ValueGradient, "{message}").raising(Native::RuntimeError)
}

fn noted(error: Error, site: Option<Node>, message: impl Into<String>) -> Error {
    match site {
        Some(site) => error.label(site.focus(), Role::Note, message),
        None => error,
    }
}

/// Refuses a vertex that no longer has what it saved. `site` is that of the running pass, which began at `starts`.
pub fn require_intact(vertex: &Vertex, site: Option<Node>, starts: &[Edge]) -> Result<()> {
    if let Some((earlier, time)) = vertex.freed_by() {
        return Err(freed(vertex, earlier, site, &readers_of_older(starts, time)));
    }
    let saved = vertex.saved.borrow();
    let is_changed = |saved: &&Saved| saved.is_watched() && saved.tensor.writes().count > saved.writes;
    saved.iter().flatten().find(is_changed).map_or(Ok(()), |saved| Err(changed(vertex, saved)))
}

fn changed(vertex: &Vertex, saved: &Saved) -> Error {
    let tensor = &saved.tensor;
    let error = refusal(&format!("the backward pass needs a tensor, {tensor}, that has since been changed in place"));
    let what = if saved.is_result() { "its result" } else { "an input" };
    let error = noted(error, vertex.site, format!("saves {what} for the backward pass"));
    let writes = tensor.writes();
    let Some(write) = writes.first_after(saved.writes) else { return error };
    let mut error = noted(error, write.site, "changes that tensor in place").help(match write.was_recorded {
        true => "make a new tensor there, or `clone()` this one first",
        false => "change it after the backward pass; an optimiser's `step` changes its parameters",
    });
    error.proposals = fixes::for_change(vertex.site, saved.is_result(), write);
    error
}

fn freed(vertex: &Vertex, earlier: Option<Node>, site: Option<Node>, readers: &[Node]) -> Error {
    let error = refusal("this goes through a part of the graph that an earlier backward pass has freed");
    let is_in_a_loop = earlier.zip(site).is_some_and(|(earlier, site)| std::ptr::eq(earlier, site));
    let mut error = if is_in_a_loop {
        let error = noted(error, readers.first().copied(), "takes a tensor that has its history from an earlier pass");
        error.help("`detach()` a state that one pass of the loop hands to the next, and reset a sum or list of losses")
    } else {
        let error = noted(noted(error, vertex.site, "both passes go through this"), earlier, "frees the graph");
        error.help("`detach()` what the first pass is not meant to train, or have it keep the graph")
    };
    error.proposals = if is_in_a_loop { fixes::for_carried_state(readers) } else { fixes::for_second_pass(earlier) };
    error
}

/// The places of the operations after `time` that take a result from before it.
fn readers_of_older(starts: &[Edge], time: u64) -> Vec<Node> {
    let mut left = VecDeque::from_iter(starts.iter().map(|edge| &edge.vertex));
    let (mut seen, mut readers) = (FxHashSet::default(), Vec::<Node>::new());
    while let Some(vertex) = left.pop_front() {
        if vertex.id < time || !seen.insert(vertex.id) {
            continue;
        }
        left.extend(vertex.edges().map(|edge| &edge.vertex));
        let reads_older = vertex.edges().any(|edge| edge.vertex.id < time && !edge.vertex.is_leaf());
        let is_new = |site: &Node| !readers.iter().any(|known| std::ptr::eq(*known, *site));
        readers.extend(vertex.site.filter(|site| reads_older && is_new(site)));
    }
    readers
}

pub fn without_gradient(vertex: &Vertex) -> Error {
    let name = vertex.site.map(|site| match site.kind {
        ExprKind::Call(callee, _) if let Some(name) = callee.last_name() => name.text().into(),
        _ => site.focus().one_line(),
    });
    let of_complex =
        if vertex.inputs.iter().any(|input| input.dtype.is_complex()) { " of complex numbers" } else { "" };
    let error = error!(Code::SyntaxUnsupported, "tsr has no gradient for `{}`{of_complex}", name.unwrap_or_default());
    noted(error, vertex.site, "the backward pass gets to this").help("`tsr check` still follows its types")
}

/// For a gradient from the program's own `backward`.
pub fn require_fitting(gradient: &Tensor, input: &Input, vertex: &Vertex) -> Result<()> {
    let mut pairs = input.axes.iter().rev().zip(gradient.axes.iter().rev());
    let clashes = pairs.any(|(own, given)| !own.is_unit() && own.size.equals(&given.size).negated().is_certain());
    if !clashes && gradient.rank() >= input.axes.len() {
        return Ok(());
    }
    let message = format!("`backward` gave {gradient} as the gradient of an input of shape [{}]", joined(&input.axes));
    Err(noted(refusal(&message), vertex.site, "its forward pass"))
}

pub fn shapes_differ(one: &[Axis], other: &[Axis]) -> bool {
    one.len() != other.len() || one.iter().zip(other).any(|(a, b)| a.size.equals(&b.size).negated().is_certain())
}

/// For a gradient that the program puts in the place of another.
pub fn require_shape_of(model: &Tensor, gradient: &Tensor) -> Result<()> {
    if shapes_differ(&model.axes, &gradient.axes) {
        return Err(refusal(&format!("{gradient} cannot be the gradient of {model}")));
    }
    Ok(())
}

/// What the steps that led to a tensor show of why it needs no gradient.
enum Past {
    Cut(Rc<Step>, Cut),
    /// All that it comes from is known, and none of that needs one.
    Constant,
    NotKnown,
}

fn past_of(x: &Tensor) -> Past {
    let (steps, mut seen) = (known_steps(), FxHashSet::default());
    let (mut left, mut cut) = (VecDeque::from([x.step()]), None);
    let mut is_whole = true;
    while let Some(step) = left.pop_front() {
        match step {
            Some(step) if !seen.insert(step.id) => {}
            Some(step) if let Some(how) = step.cut.get() => cut = cut.or(Some(Past::Cut(step.clone(), how))),
            Some(step) if step.op() != &TYPE => left.extend(step.inputs().iter().map(|id| steps.get(id))),
            _ => is_whole = false,
        }
    }
    match cut {
        // What is only a type is data, where there is a model for it to go through.
        Some(cut) => cut,
        None if is_whole => Past::Constant,
        None => Past::NotKnown,
    }
}

/// For a tensor that a backward pass is to begin or end at. `None` if it has no data, and may have a history in PyTorch.
pub fn without_history(x: &Tensor, role: &str, is_running: bool) -> Option<Error> {
    let error = refusal(&format!("{role} does not need a gradient, so there is no backward pass to follow"));
    let (step, how) = match past_of(x) {
        Past::Cut(step, how) => (step, how),
        Past::NotKnown if !is_running => return None,
        _ => {
            let error = noted(error, x.step().map(|step| step.site), "nothing that this comes from needs one");
            return Some(
                error.help("its parameters may all be frozen, or it was made again from numbers, as by `.item()`"),
            );
        }
    };
    let (label, help) = match how {
        Cut::Mode => (
            "gradients are off here",
            "take this out of `no_grad`; an update of weights there must be in place, as by `-=`".into(),
        ),
        Cut::BackwardPass => ("this gradient has no history", "`create_graph=True` gives it one".into()),
        Cut::Operation if !step.dtype.is_inexact() => {
            ("the graph is cut here", format!("`{}` gives {}, which has no gradient", step.op().name, step.dtype))
        }
        Cut::Operation if step.op().name == "tensor" => {
            ("the graph is cut here", "`torch.tensor` copies only the values; `torch.stack` joins tensors".into())
        }
        Cut::Operation => ("the graph is cut here", "what comes after that has no history".into()),
    };
    let mut error = noted(error, Some(step.site), label).help(help);
    error.proposals = fixes::for_cut(step.site, how);
    Some(error)
}

pub fn not_in_graph(x: &Tensor) -> Error {
    let error = refusal("the result does not depend on this tensor").blame(x);
    error.help("`allow_unused=True` gives `None` for it")
}
