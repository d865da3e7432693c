//! What a name means where the program has no variable of it.

use super::{Frame, Interp, missing_member};
use crate::error::{Error, Result, error};
use crate::object::Arg;
use crate::syntax::{ast::Variable, symbol};
use crate::value::{Home, Value};

impl Interp {
    #[inline(always)]
    pub(super) fn variable(&self, variable: &Variable, frame: &Frame, result: &mut Value) -> Result<()> {
        if let Some(slot) = variable.slot.get()
            && let value = &frame.slots[slot]
            && !matches!(value, Value::Unbound | Value::Cell(_))
        {
            result.copy_from(value);
            return Ok(());
        }
        self.variable_elsewhere(variable, frame, result)
    }

    #[inline(never)]
    fn variable_elsewhere(&self, variable: &Variable, frame: &Frame, result: &mut Value) -> Result<()> {
        match frame.peek(variable, |value| value.is_bound().then(|| result.copy_from(value))) {
            Some(()) => Ok(()),
            None => self.outer_name(variable, frame).map(|value| result.replace(value)),
        }
    }

    #[inline(never)]
    fn outer_name(&self, variable: &Variable, frame: &Frame) -> Result<Value> {
        let (name, globals) = (variable.symbol, &frame.globals);
        if variable.slot.get().is_some() {
            return Err(self.place(unassigned(variable, frame), variable.span));
        }
        // The body of a class reads the module's variable where it has none of its own.
        if variable.is_in_class.get() && globals.get(name).is_bound() {
            return Ok(globals.get(name));
        }
        if let Home::Package(module) = globals.home
            && let Some(package) = self.package_module(module)
        {
            let found = self.name_of_package(&package, variable, frame)?;
            return found
                .ok_or_else(|| self.place(error!(Code::NameUndefined, "`{name}` is not defined"), variable.span));
        }
        let changed = self.imports.builtins.get().filter(|_| !globals.is_library());
        let changed = changed.and_then(|builtins| builtins.read().variable(name).cloned());
        match changed.or_else(|| self.registry.bare(name, globals.imported.read().numpy)) {
            Some(found) => self.resolved(found),
            None => self.rare_name(variable, frame).map_err(|error| self.place(error, variable.span)),
        }
    }

    fn rare_name(&self, variable: &Variable, frame: &Frame) -> Result<Value> {
        let (name, globals) = (variable.symbol.text(), &frame.globals);
        if globals.is_library()
            && let Some(internal) = self.registry.internal(variable.symbol)
        {
            return Ok(internal.clone());
        }
        if self.registry.home_of(name).is_some() && (globals.is_library() || !name.starts_with('_')) {
            return self.prelude(name);
        }
        if variable.span.source.cell.is_some() {
            match name.trim_end_matches(|next: char| next.is_ascii_digit()) {
                "display" | "get_ipython" if !name.ends_with(char::is_numeric) => {
                    return self.library_member("_notebook", name);
                }
                // IPython keeps earlier results in the first of these. The others are magics that need no `%`.
                "_" | "__" | "___" | "In" | "Out" | "ls" | "pwd" => return Ok(Value::UNKNOWN),
                _ => {}
            }
        }
        if variable.symbol == symbol!("__spec__") {
            let own = self.module(&globals.get(symbol!("__name__")).to_str()?, None, globals)?;
            return self.attribute(&Arg::new(own, None), variable.symbol);
        }
        // Code under `eval` may have the variables of a package's module or class, as a type hint that is a string does.
        let starred = globals.imported.read().starred;
        let own = [symbol!("__name__"), symbol!("__module__")].map(|key| globals.get(key).to_str().ok());
        let own = own.into_iter().flatten().map(|own| crate::syntax::Symbol::new(&own));
        for package in own.chain(starred).filter_map(|module| self.package_module(module)) {
            if let Some(found) = self.name_of_package(&package, variable, frame)? {
                return Ok(found);
            }
        }
        if let Some(module) = starred {
            let is_partial = self.registry.is_written(module.text());
            return Ok(self.foreign(&if is_partial { format!("{module}.{name}") } else { module.to_string() }));
        }
        if let Some(lacking) = self.lacking("builtins", variable.symbol)? {
            return Ok(lacking);
        }
        let mut error = error!(Code::NameUndefined, "`{name}` is not defined");
        if let Some(import) = self.import_for(name) {
            // A snippet that lacks one import usually lacks several.
            let words = crate::syntax::tokens::tokens(&variable.span.source.text);
            let is_lacking = |other: &&str| {
                let is_used = words.windows(2).any(|pair| pair[0].text == *other && pair[1].text == ".");
                let is_imported =
                    words.windows(2).any(|pair| matches!(pair[0].text, "import" | "as") && pair[1].text == *other);
                *other != name && is_used && !is_imported && !globals.get(crate::syntax::Symbol::new(other)).is_bound()
            };
            let others = ["torch", "nn", "F"].into_iter().filter(is_lacking).filter_map(|other| self.import_for(other));
            let imports = Vec::from_iter(std::iter::once(import.clone()).chain(others));
            error.proposals.extend(crate::fixes::edits::imported(variable.span.source, &imports));
            return Err(error.help(format!("write `{import}` first")));
        }
        let own = frame.names.iter().copied().chain(globals.variables().into_iter().map(|variable| variable.0));
        error.help = missing_member("numpy", name).map(|missing| missing.message.clone());
        Err(error.suggest(name, own.map(|name| name.text()).chain(self.registry.bare_names())))
    }

    fn import_for(&self, name: &str) -> Option<String> {
        match name {
            "F" => Some("import torch.nn.functional as F".into()),
            "nn" | "optim" => Some(format!("from torch import {name}")),
            _ => (self.registry.is_module(name) || self.registry.is_written(name)).then(|| format!("import {name}")),
        }
    }
}

fn unassigned(variable: &Variable, frame: &Frame) -> Error {
    let name = variable.symbol;
    let error = error!(Code::NameUnassigned, "`{name}` is read before it is assigned");
    if frame.globals.get(name).is_bound() {
        return error
            .help(format!("assigning to `{name}` makes it the function's own; `global {name}` means the one outside"));
    }
    error
}
