//! Asking the lints about each operation, and holding their warnings until the statement has ended.

use super::Interp;
use crate::error::Result;
use crate::lints::{self, Operation, Warning};
use crate::object::Arg;
use crate::syntax::ast::Node;
use crate::value::Value;

fn address(site: Node) -> usize {
    std::ptr::from_ref(site).addr()
}

fn has_tensor(args: &[Arg], id: u64) -> bool {
    super::observe::with_inputs(args, |inputs| inputs.iter().any(|input| input.id == id))
}

impl Interp {
    pub(super) fn lint(&self, operation: &Operation) {
        if self.is_guessing.get() || self.is_silent() {
            return;
        }
        let is_settled = || self.linted.borrow().contains(&address(operation.site));
        let Some(warning) = lints::review(operation, is_settled) else { return };
        if self.is_in_package() {
            return;
        }
        if !self.is_in_library() {
            return self.hold(warning, operation.site, operation.args);
        }
        // From inside the library, only a warning about the very tensors that the program gave it is the program's.
        let given = self.given_to_library.borrow().clone();
        if warning.error.operands.iter().all(|operand| has_tensor(&given, operand.id)) {
            self.hold(warning, operation.site, &given);
        }
    }

    /// A warning about the program's call that is running, which the library has noticed.
    pub fn warn_of_call(&self, warning: Warning) {
        let is_new = |site: &Node| !self.is_guessing.get() && !self.linted.borrow().contains(&address(site));
        if let Some(site) = crate::shape::here().filter(is_new).filter(|_| !self.is_in_package()) {
            let given = self.given_to_library.borrow().clone();
            self.hold(warning, site, &given);
        }
    }

    /// Checks the index of an assignment. Where `value` is a scalar, the order of the axes does not matter.
    pub(super) fn lint_store(&self, target: Node, args: &[Arg], value: &Value) {
        if let Some(warning) = lints::index_moves_axis::of_index(args)
            && value.to_number().is_err()
            && !target.span.source.is_package
        {
            self.hold(warning, target, &args[..2]);
        }
    }

    fn hold(&self, mut warning: Warning, site: Node, args: &[Arg]) {
        let is_held = |held: &Warning| held.error.site.is_some_and(|own| std::ptr::eq(own, site));
        if lints::is_allowed(warning.error.code, site.span) {
            self.linted.borrow_mut().insert(address(site));
        } else if !self.pending.borrow().iter().any(is_held) {
            warning.error = self.locate(warning.error, site, args);
            self.pending.borrow_mut().push(warning);
        }
    }

    #[cold]
    pub(super) fn flush_lints(&self) -> Result<()> {
        for warning in self.pending.take().into_iter().filter(Warning::stands) {
            self.linted.borrow_mut().extend(warning.error.site.map(address));
            self.warn(warning.error)?;
        }
        Ok(())
    }
}
