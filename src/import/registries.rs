//! A package's registries, which other modules fill as they load: `@register_model` does so for `create_model`.
//! Since modules load only when they are needed, reading a registry first loads those that may add to it.

use super::environment::{files_under, has_extension, text_of};
use super::lazy::Pending;
use super::package::PackageModule;
use crate::error::Result;
use crate::eval::Interp;
use crate::syntax::ast::{FunctionDef, Program, Stmt, StmtKind, Variable};
use crate::syntax::{Span, Symbol, symbol};
use crate::value::Value;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// How deep in its package a module that registers something may lie.
const DEPTH: usize = 3;

pub(super) struct Registry {
    container: Value,
    registrants: Rc<Registrants>,
}

/// The modules that use the decorators of one module.
struct Registrants {
    decorators: Vec<String>,
    /// The name and the text of each.
    modules: OnceCell<Vec<(String, String)>>,
}

/// Whether the variable at `name` is only asked for one key, as in `key in table`, `table[key]` and `table.get(key)`.
pub fn is_asked_for_a_key(name: Span) -> bool {
    let (line, text) = (name.whole_line(), &name.source.text);
    let (before, after) = (&text[line.start()..name.start()], &text[name.end()..]);
    after.starts_with('[') || after.starts_with(".get(") || (before.ends_with(" in ") && !before.contains("for "))
}

/// Whether it ends by returning what it was given, or a function of its own.
fn is_decorator(function: &'static FunctionDef) -> bool {
    let Ok(whole) = function.whole() else { return false };
    let Some(Stmt { kind: StmtKind::Return(Some(returned)), .. }) = whole.body.last() else { return false };
    let is_it = |variable: &Variable| returned.variable().is_some_and(|own| own.symbol == variable.symbol);
    let defines_it = |statement: &Stmt| matches!(statement.kind, StmtKind::Def { target, .. } if is_it(target));
    whole.parameters.first().is_some_and(|first| is_it(first.variable)) || whole.body.iter().any(defines_it)
}

fn is_empty_container(value: &Value) -> bool {
    matches!(value.plain(), Value::Dict(items) | Value::Set(items) if items.read().len() == 0)
}

impl Interp {
    /// Takes for a registry each empty dict or set that one of the module's decorators mentions.
    pub(super) fn set_registries_aside(&self, package: &PackageModule, program: &Program) {
        let mut containers = package.globals.variables();
        containers.retain(|(_, value)| is_empty_container(value));
        let mentions = |function: &FunctionDef, name: Symbol| function.whole_text().contains(name.text());
        let mentions_any = |function| containers.iter().any(|(name, _)| mentions(function, *name));
        let functions = program.body.iter().filter_map(|statement| match statement.kind {
            StmtKind::Def { function, .. } if mentions_any(function) && is_decorator(function) => Some(function),
            _ => None,
        });
        let functions: Vec<&FunctionDef> = functions.collect();
        let decorators = functions.iter().map(|function| format!("\n@{}", function.name)).collect();
        let registrants = Rc::new(Registrants { decorators, modules: OnceCell::new() });
        for (name, container) in containers {
            if functions.iter().any(|function| mentions(function, name)) {
                let registry = Registry { container, registrants: registrants.clone() };
                package.put_off(name, Pending::Registry(Rc::new(registry)));
            }
        }
    }

    /// The container, with all that is registered under `keys`, or else with everything.
    pub(super) fn filled(
        &self,
        registry: &Registry,
        package: &PackageModule,
        keys: &dyn Fn() -> Option<Vec<Rc<str>>>,
    ) -> Result<Value> {
        if self.is_loading_package() {
            return Ok(registry.container.clone());
        }
        let registrants = &registry.registrants;
        let modules = registrants.modules.get_or_init(|| self.users_of(&registrants.decorators, package));
        // A key may go on after the function's name, as `resnet50.a1_in1k` does.
        let keys = keys().unwrap_or_default();
        let names = keys.iter().filter_map(|key| key.split('.').next()).filter(|name| !name.is_empty());
        let definitions: Vec<_> = names.map(|name| format!("\ndef {name}(")).collect();
        let defines_one = |module: &&(String, String)| definitions.iter().any(|each| module.1.contains(each));
        let likely: Vec<_> = modules.iter().filter(defines_one).collect();
        for (name, _) in if likely.is_empty() { modules.iter().collect() } else { likely } {
            self.while_loading_package(|| self.import(name, None))?;
        }
        Ok(registry.container.clone())
    }

    fn users_of(&self, decorators: &[String], package: &PackageModule) -> Vec<(String, String)> {
        let top = package.name.text().split('.').next().unwrap_or_default();
        let Some(root) = self.package_module(Symbol::new(top)).and_then(|top| top.folders.first().cloned()) else {
            return Vec::new();
        };
        let user = |file: PathBuf| {
            let text = Some(text_of(&file)).filter(|text| decorators.iter().any(|each| text.contains(each)))?;
            let inner = file.strip_prefix(&root).ok()?.with_extension("");
            let parts = inner.iter().filter_map(|part| part.to_str()).filter(|part| *part != "__init__");
            Some((Vec::from_iter([top].into_iter().chain(parts)).join("."), text))
        };
        // Most other decorators only fill a cache, which is not worth reading the whole package for.
        let files = match decorators.iter().any(|name| name.contains("register")) {
            true => files_under(&root, DEPTH),
            false => files_under(
                &Path::new(&*package.globals.get(symbol!("__file__")).to_str().unwrap_or_default()).with_file_name(""),
                1,
            ),
        };
        files.into_iter().filter(|file| has_extension(file, "py")).filter_map(user).collect()
    }
}
