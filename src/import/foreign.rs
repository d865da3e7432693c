//! Stand-ins for the modules that tsr does not have, and for what its own modules lack.

use super::globals_of;
use crate::code::Code;
use crate::error::{Error, Result, Role, error};
use crate::eval::{Interp, Mode};
use crate::native::Native;
use crate::syntax::Symbol;
use crate::value::{Opaque, Value};
use std::rc::Rc;

struct Foreign {
    name: Rc<str>,
    /// In a run, nothing may be made of it.
    refuses: bool,
}

impl Opaque for Foreign {
    fn native(&self) -> Native {
        Native::Object
    }

    fn is_unknown(&self) -> bool {
        true
    }

    fn refusal(&self) -> Option<Error> {
        self.refuses.then(|| missing(&self.name))
    }
}

fn is_plotting(module: &str) -> bool {
    matches!(module, "matplotlib" | "mpl_toolkits" | "pylab" | "seaborn")
}

pub(super) fn missing(name: &str) -> Error {
    let file = if name.contains(['.', ' ']) { "" } else { "there is no such file near the script either; " };
    let mut error = error!(Code::NameModule, "tsr does not have `{name}`");
    error.is_absence = true;
    error.help(format!("{file}`tsr check` goes on without it"))
}

impl Interp {
    pub fn foreign(&self, name: &str) -> Value {
        Value::opaque(Foreign { name: name.into(), refuses: self.mode == Mode::Run && !is_plotting(name) })
    }

    pub fn foreign_name(&self, value: &Value) -> Option<Rc<str>> {
        value.downcast::<Foreign>().map(|foreign| foreign.name.clone())
    }

    /// An attribute for a program that is ready to do without it. Whether the original has one that tsr lacks is
    /// not known, so a run goes on without it, and says so.
    pub fn probe(&self, owner: &Value, name: Symbol) -> Result<Option<Value>> {
        let found = self.optional_attribute(owner, name);
        let is_ours = || matches!(owner, Value::Tensor(_)) || globals_of(owner).is_some_and(|inner| inner.is_library());
        let is_lacking = match &found {
            Ok(found) => found.as_ref().is_some_and(|found| found.downcast::<Foreign>().is_some() && is_ours()),
            Err(error) => error.code == Code::SyntaxUnsupported && error.primary().is_none(),
        };
        match crate::shape::here() {
            _ if !is_lacking => found,
            // A package that asks has another way, which may need nothing that tsr lacks.
            _ if self.is_in_package() => Ok(None),
            _ if self.mode == Mode::Check => Err(Error::unknowable()),
            Some(site) if !self.is_in_library() => {
                let warning = error!(
                    Code::CheckSkipped,
                    "tsr does not have `{name}`, so the program goes on as if it were absent"
                );
                self.warn(warning.label(site.span, Role::Primary, "")).map(|()| None)
            }
            _ => Ok(None),
        }
    }

    /// What using a value that is not known gives: an unknowable error, or for what tsr lacks in a run a real one.
    pub fn use_foreign(&self, value: &Value) -> Error {
        let Some(foreign @ Foreign { name, .. }) = value.downcast() else { return Error::unknowable() };
        if let Some(refusal) = foreign.refusal() {
            return refusal;
        }
        if let Some(site) = crate::shape::here()
            && !self.is_silent()
            && self.imports.skipped.borrow_mut().insert(name.clone())
        {
            let outcome = if is_plotting(name) { "its calls do nothing" } else { "what it gives is unknown" };
            let warning =
                error!(Code::CheckSkipped, "tsr does not have `{name}`, so {outcome}").with_argument(name.clone());
            return self.warn(warning.label(site.span, Role::Primary, "")).err().unwrap_or_else(Error::unknowable);
        }
        Error::unknowable()
    }
}
