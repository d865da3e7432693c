//! Edits for what a backward pass refuses.

use super::Guesser;
use super::edits::{CallSite, after, suffixed};
use crate::code::Code;
use crate::dialect::Dialect;
use crate::error::Fix;
use crate::syntax::ast::{ExprKind, Node};
use crate::tensor::{Cut, Write};

const NEW_TENSOR: &str = "make a new tensor";

/// The expressions that an operation takes.
fn operands(site: Node) -> Vec<Node> {
    match (&site.kind, CallSite::of(site)) {
        (ExprKind::Binary(_, left, right), _) if site.is_read() => vec![left, right],
        (ExprKind::Binary(_, _, right), _) => vec![right],
        (_, Some(call)) => call.receiver().into_iter().chain(call.arguments.iter().map(|each| each.value)).collect(),
        _ => Vec::new(),
    }
}

fn without_inplace(call: &CallSite) -> Option<Fix> {
    let is_true = |node: &Node| node.span.text() == "True";
    let flag = call.keyword(&["inplace"]).map(|keyword| keyword.1).or(call.arguments.last().map(|last| last.value));
    call.replaced(NEW_TENSOR, &[flag.filter(is_true)?], "False".into())
}

/// The same operation, with a result of its own.
fn out_of_place(site: Node) -> Option<Fix> {
    if let (ExprKind::Binary(operator, target, value), false) = (&site.kind, site.is_read()) {
        let is_compound =
            value.span.text().contains(' ') && !matches!(value.kind, ExprKind::Call(..) | ExprKind::Index(..));
        let (name, value) = (target.span.text(), value.span.text());
        let value = if is_compound { format!("({value})") } else { value.into() };
        let edit = (site.span, format!("{name} = {name} {} {value}", operator.text()));
        let is_whole =
            !matches!(target.kind, ExprKind::Index(..)) && site.span.text().contains(&format!("{}=", operator.text()));
        return is_whole.then(|| Fix::new(NEW_TENSOR, site.span, vec![edit]));
    }
    let call = CallSite::of(site)?;
    let Some(name) = call.name.text().strip_suffix('_') else { return without_inplace(&call) };
    let mut edits = vec![(call.name, name.to_string())];
    if site.span.whole_line().text().trim().trim_end_matches(';') == site.span.text() {
        edits.push((site.span.part(0, 0), format!("{} = ", call.receiver()?.variable()?.symbol)));
    }
    Some(Fix::new(NEW_TENSOR, site.span, edits))
}

/// For a `write` to what the operation at `saving` has saved: its result, or else an input.
pub fn for_change(saving: Option<Node>, is_result: bool, write: &Write) -> Vec<Fix> {
    // An update outside the graph is meant to be in place, and only comes too early.
    if !write.was_recorded {
        return Vec::new();
    }
    let of_layer = write.layer.as_ref().and_then(|layer| without_inplace(&CallSite::of(layer.site)?));
    if let Some(fix) = of_layer.or_else(|| out_of_place(write.site?)) {
        return vec![fix];
    }
    let copied = saving.map_or(Vec::new(), |site| if is_result { vec![site] } else { operands(site) });
    copied.into_iter().map(|node| suffixed("keep the saved tensor apart", node, ".clone()")).collect()
}

/// `readers` take a tensor from an earlier pass of a loop.
pub fn for_carried_state(readers: &[Node]) -> Vec<Fix> {
    const PURPOSE: &str = "cut its history";
    let mut fixes = Vec::new();
    for node in readers.iter().flat_map(|site| operands(site)) {
        if !matches!(node.kind, ExprKind::Variable(_) | ExprKind::Attribute(..)) {
            continue;
        }
        let name = node.span.text();
        let others = [
            format!("tuple(each.detach() for each in {name})"),
            format!("None if {name} is None else {name}.detach()"),
            format!("{name} and tuple(each.detach() for each in {name})"),
        ];
        fixes.push(suffixed(PURPOSE, node, ".detach()"));
        fixes.extend(others.map(|text| Fix::new(PURPOSE, node.span, vec![(node.span, text)])));
    }
    fixes
}

pub fn for_second_pass(first: Option<Node>) -> Vec<Fix> {
    let call = first.and_then(CallSite::of);
    Vec::from_iter(call.map(|call| call.with_argument("keep the graph", &["retain_graph"], None, "True")))
}

pub fn for_cut(site: Node, how: Cut) -> Vec<Fix> {
    const PURPOSE: &str = "keep its history";
    let without_suffix = |owner: Node| Some(Fix::new(PURPOSE, site.span, vec![(after(owner, site)?, String::new())]));
    let fix = match (&site.kind, CallSite::of(site), how) {
        (_, Some(call), Cut::BackwardPass) => Some(call.with_argument(PURPOSE, &["create_graph"], None, "True")),
        (ExprKind::Attribute(owner, ..), _, Cut::Operation) => without_suffix(owner),
        (_, Some(call), Cut::Operation) if call.name.text() == "detach" => call.receiver().and_then(without_suffix),
        (_, Some(call), Cut::Operation) if call.name.text() == "tensor" => Some(call.renamed(PURPOSE, "stack")),
        _ => None,
    };
    Vec::from_iter(fix)
}

impl Guesser {
    /// For a write to a leaf, and for a tensor with a history that NumPy is to read.
    pub(super) fn step_outside_the_graph(&self) -> Option<()> {
        let is_of_torch = self.error.operands.iter().any(|operand| operand.dialect == Dialect::Torch);
        if self.error.code != Code::ValueGradient || !is_of_torch {
            return None;
        }
        const WRITE: &str = "write outside the graph";
        let owner_of = |target: Node| if let ExprKind::Index(owner, _) = target.kind { owner } else { target };
        let fix = match (&self.site.kind, &self.call) {
            (ExprKind::Binary(_, target, _), _) => suffixed(WRITE, owner_of(target), ".data"),
            // The place of an assignment pairs its target with its value.
            (ExprKind::Tuple(sides), _) => suffixed(WRITE, owner_of(sides[0]), ".data"),
            (_, Some(call)) if call.name.text().ends_with('_') => suffixed(WRITE, call.receiver()?, ".data"),
            (_, Some(call)) => suffixed("leave its history behind", call.receiver().or(call.argument(0))?, ".detach()"),
            _ => return None,
        };
        self.add([fix])
    }
}
