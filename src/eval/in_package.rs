//! Running an installed package's code. An error in it is the user's if it is about their tensors or arguments, or if the
//! package raises it on purpose. Any other is more likely a gap of tsr's, so it gives an unknown and one note.

use super::{CHECKED_STEPS, Frame, Interp, Mode, OnError, SCOPED, with};
use crate::code::{Code, Family};
use crate::error::{Error, InPackage, Result, Role, error};
use crate::import::{PackageModule, is_asked_for_a_key};
use crate::native::Native;
use crate::object::{is_catchable, is_exception, is_raised};
use crate::syntax::ast::{ExprKind, Stmt, StmtKind, Variable};
use crate::syntax::{Span, symbol};
use crate::value::Value;
use rustc_hash::FxHashSet;
use std::cell::{Cell, RefCell};

#[derive(Default)]
pub struct Packages {
    is_loading: Cell<bool>,
    /// Those of which a statement has been skipped. What fails in one of them later may follow from that.
    stumbled: RefCell<FxHashSet<&'static str>>,
}

impl Packages {
    fn has_stumbled(&self, span: Span) -> bool {
        self.stumbled.borrow().contains(package_at(span))
    }
}

/// The name of the top-level package. For one that is installed editable it is only the start of a path.
fn package_at(span: Span) -> &'static str {
    crate::syntax::short_name(&span.source.name).split(['/', '.']).find(|part| !part.is_empty()).unwrap_or_default()
}

/// A package raises these for what is missing on this machine, or as part of a protocol.
const NEVER_THE_USERS: [Native; 4] =
    [Native::ImportError, Native::OsError, Native::AttributeError, Native::StopIteration];

impl Interp {
    pub fn is_loading_package(&self) -> bool {
        self.packages.is_loading.get()
    }

    /// Whether the innermost code that is not tsr's own is a package's.
    pub fn is_in_package(&self) -> bool {
        let calls = self.calls.borrow();
        let innermost = calls.iter().rev().map(|call| call.def.span.source).find(|source| !source.is_own());
        self.is_loading_package() || innermost.is_some_and(|source| source.is_package)
    }

    /// Runs what Python would have run at the first `import`, so as if before all that is going on.
    pub fn while_loading_package<T>(&self, load: impl FnOnce() -> T) -> T {
        let flags =
            [&self.is_catching, &self.guarded, &self.is_guessing, &self.is_tentative, &self.imports.expects_missing];
        let before = flags.map(|flag| flag.replace(false));
        let (layers, handled, parts) = (self.layers.take(), self.handled.take(), self.parts_of_composite.take());
        let load = || self.quietly(OnError::Ignore, || crate::journal::outside(|| crate::stack::roomy(load)));
        let steps = if self.mode == Mode::Check { CHECKED_STEPS } else { u64::MAX };
        let loaded = with(&self.packages.is_loading, true, || with(&self.steps_left, steps, load));
        self.layers.replace(layers);
        self.handled.replace(handled);
        self.parts_of_composite.set(parts);
        flags.iter().zip(before).for_each(|(flag, before)| flag.set(before));
        loaded
    }

    /// What a name means where a package's module has no variable of it. Of tsr's names it sees only Python's.
    pub(super) fn name_of_package(
        &self,
        package: &PackageModule,
        variable: &Variable,
        frame: &Frame,
    ) -> Result<Option<Value>> {
        let name = variable.symbol;
        let texts = || frame.variables().iter().filter_map(|(_, value)| value.to_str().ok()).collect();
        if let Some(imported) = self.pending_name(package, name, &|| is_asked_for_a_key(variable.span).then(texts))? {
            return Ok(Some(imported));
        }
        if let Some(builtin) =
            ["python", "builtins", SCOPED].iter().find_map(|space| self.registry.member(space, name.text()))
        {
            return Ok(Some(builtin.clone()));
        }
        if matches!(self.registry.home_of(name.text()), Some("io" | "_builtins")) {
            return self.prelude(name.text()).map(Some);
        }
        if let Some(lacking) = self.lacking("builtins", name)? {
            return Ok(Some(lacking));
        }
        self.optional_attribute(&package.module, name)
    }

    /// Notes the innermost place in a package that an error has passed, and whose fault it is.
    pub(super) fn note_package(&self, mut error: Error, span: Span) -> Error {
        if !span.source.is_package || error.in_package.is_some() || error.primary().is_some() || error.is_unknowable() {
            return error;
        }
        // A handler may dress up any failure as an exception of the package's own.
        let is_dressed_up = self.handled.borrow().as_ref().is_some_and(|first| !is_exception(first, Native::KeyError));
        let is_on_purpose = crate::syntax::first_word(span).text() == "raise"
            && !is_dressed_up
            && !NEVER_THE_USERS.iter().any(|class| is_exception(&error, *class));
        let is_users = match error.code {
            Code::ValueRaised => is_on_purpose,
            Code::ValueAssert | Code::TypeDtype | Code::TypeDevice | Code::TypeCast => true,
            _ => error.family() == Family::Shape,
        };
        let is_users = is_users && !self.is_loading_package() && !self.packages.has_stumbled(span);
        error.in_package = Some(InPackage { span, is_users });
        error
    }

    /// For a call that does not fit the signature of a package's function, whose name is at `span`.
    pub(super) fn note_misfit(&self, mut error: Error, span: Span) -> Error {
        if span.source.is_package {
            error.in_package = Some(InPackage { span, is_users: !self.packages.has_stumbled(span) });
        }
        error
    }

    /// A package may be written for a Python that has more syntax than tsr.
    pub fn unparsed_in_package(&self, error: Error, file: &str) -> Error {
        let mut unparsed =
            error!(Code::SyntaxUnsupported, "tsr cannot read {}: {}", crate::syntax::short_name(file), error.message);
        unparsed.is_absence = true;
        unparsed
    }

    /// The error of a package's statement, or an unknowable one if the statement is to be skipped.
    pub(super) fn unless_skipped(&self, error: Error, statement: &Stmt, frame: &mut Frame) -> Error {
        let is_awaited = (self.is_catching.get() && is_catchable(&error)) || (self.guarded.get() && is_raised(&error));
        if is_awaited || error.is_unknowable() || error.is_interrupt() {
            return error;
        }
        // A module's other statements may be all that is needed of it, unless it refuses to load.
        let is_declaration = frame.is_top_level || frame.members.is_some();
        if self.is_loading_package() && is_declaration && !matches!(statement.kind, StmtKind::Raise(..)) {
            self.forget_what_it_fills(statement, frame);
            return Error::unknowable();
        }
        let site = crate::shape::here().map(|site| site.focus());
        let error =
            if self.is_loading_package() && is_raised(&error) { error } else { self.unless_stumble(error, site) };
        if error.is_unknowable() {
            self.forget_what_it_fills(statement, frame);
        }
        error
    }

    /// A statement that is skipped may have put an item into a table, or a layer into the object that is being built.
    fn forget_what_it_fills(&self, statement: &Stmt, frame: &mut Frame) {
        if let StmtKind::Assign { targets, .. } = &statement.kind {
            for target in targets {
                if let ExprKind::Index(table, _) = target.kind {
                    table.each_target(&mut |variable| frame.set(variable, Value::UNKNOWN));
                }
            }
        }
        let is_building = self.calls.borrow().last().is_some_and(|call| call.def.name == symbol!("__init__"));
        let receiver = frame.variables().into_iter().next().filter(|_| is_building && !frame.is_top_level);
        if let Some(attributes) = receiver.and_then(|(_, receiver)| receiver.namespace()) {
            attributes.write().open = true;
            attributes.write().set_variable(symbol!("_skipped"), Value::UNKNOWN);
        }
    }

    /// An unknowable error in place of one from a package that is not the user's. `site` is the user's place.
    pub(super) fn unless_stumble(&self, error: Error, site: Option<Span>) -> Error {
        let Some(InPackage { span, is_users: false }) = error.in_package else { return error };
        let is_final = error.family() == Family::Limit || error.code == Code::ValueExit;
        if is_final || self.is_guessing.get() || (self.mode == Mode::Run && !self.is_loading_package()) {
            return error;
        }
        let Some(site) = site.filter(|_| !self.is_loading_package()) else {
            return Error::unknowable();
        };
        self.packages.stumbled.borrow_mut().insert(package_at(span));
        let mut warning = error!(Code::CheckSkipped, "tsr could not follow a package's code: {}", error.message);
        warning.in_package = error.in_package;
        let warning = warning.label(site, Role::Primary, "").with_package_label();
        self.warn(warning.help("what depends on that is unknown")).err().unwrap_or_else(Error::unknowable)
    }
}
