//! `with`.

use super::generator::Point;
use super::{Frame, Interp, statement::Flow};
use crate::code::Code;
use crate::error::{Result, error};
use crate::object::{Arg, is_catchable};
use crate::shape::set_here;
use crate::stack::roomy;
use crate::syntax::{Symbol, ast::*, symbol};
use crate::tensor::{GradientMode, Settings, is_live};
use crate::value::Value;

impl Interp {
    pub(super) fn exec_with(
        &self,
        items: &'static [WithItem],
        body: &'static [Stmt],
        frame: &mut Frame,
    ) -> Result<Flow> {
        let Some(item) = items.first() else { return self.exec_block(body, frame) };
        let manager = self.eval(item.manager, frame)?;
        let entered = self.call_manager(item, &manager, symbol!("__enter__"), &[])?;
        self.run_with(item, manager, frame, &mut |frame| {
            if let Some(target) = item.target {
                self.assign(target, &Arg::new(entered.clone(), None), target, frame)?;
            }
            roomy(|| self.exec_with(&items[1..], body, frame))
        })
    }

    /// Runs what is inside one manager, and leaves that.
    pub(super) fn run_with(
        &self,
        item: &'static WithItem,
        manager: Value,
        frame: &mut Frame,
        inside: &mut dyn FnMut(&mut Frame) -> Result<Flow>,
    ) -> Result<Flow> {
        let mut flow = if manager.is_opaque() && is_live() && Settings::current().gradients == GradientMode::On {
            // It may be one that switches gradients off.
            Settings::with_gradients(GradientMode::Unsure, || inside(frame))
        } else if self.may_swallow(&manager) {
            self.catching(|| inside(frame))
        } else {
            inside(frame)
        };
        if frame.stops(&flow, || Point::With(item, manager.clone())) {
            return flow;
        }
        if flow.as_ref().is_err_and(|error| error.code == Code::Suspended) {
            flow = Err(super::unsupported("a `yield` after the first item of a `with`"));
        }
        self.allow_clean_up(flow.as_ref().err());
        let exception = self.exception_info(flow.as_mut().err())?;
        let exit = || self.call_manager(item, &manager, symbol!("__exit__"), &exception);
        let Err(error) = flow else { return exit().and(flow) };
        match self.handling(error.clone(), exit) {
            _ if !is_catchable(&error) => Err(error),
            Ok(verdict) if !self.truth(&verdict)?.is(true) => Err(error),
            verdict => verdict.map(|_| Flow::NEXT),
        }
    }

    /// Whether `__exit__` can give anything true. If not, `check` reports errors where they are, and goes on.
    fn may_swallow(&self, manager: &Value) -> bool {
        match self.type_of(manager).map(|class| self.member(&class, symbol!("__exit__")).value) {
            Ok(Value::Function(exit)) => exit.def.whole().is_ok_and(|def| def.may_return_true),
            exit => exit.is_ok_and(|exit| exit.is_bound()),
        }
    }

    fn call_manager(&self, item: &WithItem, manager: &Value, name: Symbol, args: &[Value]) -> Result<Value> {
        set_here(item.manager);
        let result = match self.special(manager, name, args) {
            Some(result) => result,
            None if self.type_of(manager).map_or(true, |class| class.is_open) => {
                Ok(if manager.is_opaque() { manager.clone() } else { Value::UNKNOWN })
            }
            None => {
                Err(error!(Code::TypeCall, "{} cannot stand after `with`: it has no `{name}`", manager.described()))
            }
        };
        result.map_err(|error| self.place(error, item.manager.span))
    }
}
