//! Warnings about programs that run and are wrong. They look at whole operations as the program wrote them, so none
//! arises inside the library.

mod axes;
mod einsum;
mod meeting;

use super::Interp;
use super::observe::{Class, Operation};
use crate::error::{Error, Result};
use crate::object::Arg;
use crate::syntax::tokens::{Kind, Token, tokens};
use crate::syntax::{Span, ast::Node};
use crate::tensor::Reduction;
use axes::index_moves_axis;
use std::rc::Rc;

/// A warning that waits for the end of its statement, which may yet show that it is meant.
pub struct Pending {
    warning: Error,
    unless_restored: Option<(Rc<Reduction>, u32)>,
}

pub fn check(interp: &Interp, operation: &Operation) {
    let meets_plainly = matches!(operation.class, Class::Elementwise | Class::Product) && meeting::is_plain(operation);
    if meets_plainly || interp.linted.borrow().contains(&std::ptr::from_ref(operation.site).addr()) {
        return;
    }
    let started = interp.statement_start.get();
    let mut unless_restored = None;
    let warning = match (operation.class, operation.op) {
        (Class::Elementwise, _) if operation.inputs.len() > 1 => meeting::outer_broadcast(operation, started)
            .or_else(|| {
                let (warning, reduction) = meeting::lost_axis(operation)?;
                unless_restored = Some((reduction, started));
                Some(warning)
            })
            .or_else(|| meeting::axis_mismatch(operation)),
        (Class::Product | Class::Join, _) => meeting::axis_mismatch(operation),
        (Class::Reshape, "reshape" | "view") => axes::scramble(operation).or_else(|| axes::mixed_samples(operation)),
        (Class::Reshape, "squeeze") => axes::blind_squeeze(operation),
        (Class::Reduction, _) | (_, "softmax" | "log_softmax") => {
            axes::unit_axis(operation).or_else(|| axes::empty_mean(operation))
        }
        (Class::Index, _) if operation.site.is_read() => index_moves_axis(operation.args),
        (Class::Other, "einsum") => einsum::stray_label(operation),
        (Class::Other, op) if op.ends_with("_loss") => meeting::stretched_loss(operation),
        _ => None,
    };
    let Some(warning) = warning else { return };
    // From inside the library, only a warning about the very tensors that the program gave it is the program's.
    let is_inside = interp.running_source().is_some_and(|source| source.is_library);
    let given = is_inside.then(|| interp.given_to_library.borrow().clone());
    let is_given = |args: &[Arg], id: u64| {
        args.iter()
            .flat_map(|arg| arg.value.listed_tensors().unwrap_or(vec![arg.value.clone()]))
            .any(|value| matches!(value.current(), crate::value::Value::Tensor(given) if given.id == id))
    };
    if given.as_ref().is_none_or(|given| warning.operands.iter().all(|operand| is_given(given, operand.id))) {
        interp.raise_lint(warning, operation.site, given.as_deref().unwrap_or(operation.args), unless_restored);
    }
}

impl Interp {
    fn raise_lint(&self, warning: Error, site: Node, args: &[Arg], unless_restored: Option<(Rc<Reduction>, u32)>) {
        if is_allowed(warning.code.name(), site.span) {
            self.linted.borrow_mut().insert(std::ptr::from_ref(site).addr());
        } else if self
            .pending
            .borrow()
            .iter()
            .all(|pending| pending.warning.site.is_none_or(|own| !std::ptr::eq(own, site)))
        {
            self.pending.borrow_mut().push(Pending { warning: self.locate(warning, site, args), unless_restored });
        }
    }

    /// Checks the index of an assignment. Where `value` is a scalar, the order of the axes does not matter.
    pub(super) fn lint_store(&self, target: Node, args: &[Arg], value: &crate::value::Value) {
        if let Some(warning) = index_moves_axis(args).filter(|_| value.to_number().is_err()) {
            self.raise_lint(warning, target, &args[..2], None);
        }
    }

    #[cold]
    pub(super) fn flush_lints(&self) -> Result<()> {
        for Pending { warning, unless_restored } in self.pending.take() {
            if unless_restored.is_none_or(|(reduction, started)| reduction.restored_at.get() <= started) {
                self.linted.borrow_mut().extend(warning.site.map(|site| std::ptr::from_ref(site).addr()));
                self.warn(warning)?;
            }
        }
        Ok(())
    }
}

/// Whether `# tsr: allow(lint)` stands on a line of the span, or alone on a line at the top of its file.
fn is_allowed(lint: &str, span: Span) -> bool {
    let lines = span.whole_line().to(span.source.span(span.end(), span.end()).whole_line());
    let text = &span.source.text[..lines.end()];
    if !text.contains("allow(") {
        return false;
    }
    let tokens = tokens(text);
    let is_comment = |token: &&Token| token.kind == Kind::Comment;
    let beside = tokens.iter().filter(|token| token.start >= lines.start()).filter(is_comment);
    tokens.iter().take_while(is_comment).chain(beside).any(|comment| {
        let listed = (comment.text.split_once("tsr:"))
            .and_then(|(_, rest)| rest.trim_start().strip_prefix("allow(")?.split(')').next());
        listed.is_some_and(|names| names.split(',').any(|name| name.trim().trim_start_matches("lint::") == lint))
    })
}
