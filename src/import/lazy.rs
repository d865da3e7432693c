//! The imports and slow definitions of a package's module, which happen when their names are first read.

use super::environment::text_of;
use super::package::PackageModule;
use super::registries::Registry;
use crate::error::{Error, Result};
use crate::eval::{Frame, Interp};
use crate::syntax::{Span, Symbol, ast::Import, ast::Program, ast::Stmt, symbol};
use crate::value::Value;
use std::rc::Rc;

/// The variables of a module with more imports than this are unknown as a whole, as loading all would take too long.
const MOST_NAMES_LISTED: usize = 250;

#[derive(Clone)]
pub(super) enum Pending {
    Import(&'static Import),
    /// The statement that defines it, in its module's tree.
    Definition(&'static Stmt, &'static Program),
    /// It is being looked for, and the search has come back to it.
    Sought,
    /// A path that is dropped may take the variable with it.
    Found(Value),
    Registry(Rc<Registry>),
}

impl PackageModule {
    pub(super) fn put_off(&self, name: Symbol, pending: Pending) {
        self.globals.variables.write().remove(&name.into());
        self.pending.borrow_mut().insert(name, pending);
    }

    pub(super) fn pending_names(&self) -> Vec<&'static str> {
        self.pending.borrow().keys().map(|name| name.text()).collect()
    }
}

/// Whether `import *` may get this name from a file. Its text tells, so that no other file need be loaded.
fn may_export(text: &str, name: &str) -> bool {
    let is_listed =
        || [format!("\"{name}\""), format!("'{name}'"), format!("def {name}(")].iter().any(|form| text.contains(form));
    text.contains("import *") || (text.contains(name) && (!text.contains("__all__") || is_listed()))
}

/// How many letters `transformers.models.gpt_neo` has in common with `GPTNeoModel`, if it is a start of that.
fn likeness(star: Span, name: &str) -> usize {
    let letters = |text: &str| text.to_lowercase().replace('_', "");
    let own = letters(star.text().rsplit('.').next().unwrap_or_default());
    if letters(name).starts_with(&own) { own.len() } else { 0 }
}

impl Interp {
    /// A name that the module imports by itself. `keys` are what a registry is asked for, unless all of it is read.
    pub fn pending_name(
        &self,
        package: &PackageModule,
        name: Symbol,
        keys: &dyn Fn() -> Option<Vec<Rc<str>>>,
    ) -> Result<Option<Value>> {
        let pending = package.pending.borrow().get(&name).cloned();
        match pending {
            None | Some(Pending::Sought) => Ok(None),
            Some(Pending::Found(value)) => Ok(Some(value)),
            Some(Pending::Registry(registry)) => self.filled(&registry, package, keys).map(Some),
            Some(Pending::Definition(statement, program)) => self.seek(package, name, || {
                self.exec_block(
                    std::slice::from_ref(statement),
                    &mut Frame::new(program.frame, package.globals.clone()),
                )?;
                Ok(Some(package.globals.get(name)).filter(Value::is_bound))
            }),
            Some(Pending::Import(import)) => {
                self.seek(package, name, || self.imported_value(import, &package.globals).map(Some))
            }
        }
    }

    /// A name that the module gets from an `import *`.
    pub fn starred_name(&self, package: &PackageModule, name: Symbol) -> Result<Option<Value>> {
        let mut stars = package.stars.borrow().clone();
        if stars.is_empty() || name.is_special() || package.pending.borrow().contains_key(&name) {
            return Ok(None);
        }
        // Only a module itself is taken to hide its own name, as `alexnet` does.
        if self.find_in(&package.folders, name.text()).is_some() {
            stars.retain(|star| star.text().rsplit('.').next() == Some(name.text()));
        }
        stars.sort_by_cached_key(|star| likeness(*star, name.text()));
        let search = || stars.iter().rev().find_map(|star| self.exported(package, *star, name).transpose()).transpose();
        self.seek(package, name, search)
    }

    /// Imports all its names, since the user's code is about to list its variables.
    pub fn load_every_name(&self, module: &Value) -> Result<()> {
        let Some(package) = self.package_of(module).filter(|_| !self.is_in_package() && !self.is_in_library()) else {
            return Ok(());
        };
        let (mut names, stars) = (package.pending_names(), package.stars.borrow().clone());
        if names.len() + stars.len() > MOST_NAMES_LISTED {
            return Err(Error::unknowable());
        }
        if package.is_whole.replace(true) {
            return Ok(());
        }
        for star in stars {
            let source = self.absolute_name(star, &package.globals)?;
            let inner = self.while_loading_package(|| self.module(&source, Some(star), &package.globals))?;
            if inner.variable(symbol!("__all__")).is_none() {
                self.forward(|| self.load_every_name(&inner))?;
            }
            names.extend(self.plain_names(&inner));
        }
        names.into_iter().try_for_each(|name| self.optional_attribute(module, Symbol::new(name)).map(drop))
    }

    /// Python has a module among the attributes of its package once anything has imported it.
    pub fn inner_module(&self, package: &PackageModule, name: Symbol) -> Result<Option<Value>> {
        if package.folders.is_empty() || name.is_special() {
            return Ok(None);
        }
        self.while_loading_package(|| self.import(&format!("{}.{name}", package.name), None))
    }

    fn seek(
        &self,
        package: &PackageModule,
        name: Symbol,
        search: impl FnOnce() -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        let before = package.pending.borrow_mut().insert(name, Pending::Sought);
        self.while_loading_package(|| {
            let found = search();
            let value = found.as_ref().ok().cloned().flatten();
            value.iter().for_each(|value| package.globals.set(name, value.clone()));
            match value.map(Pending::Found).or(before) {
                Some(pending) => package.pending.borrow_mut().insert(name, pending),
                None => package.pending.borrow_mut().remove(&name),
            };
            found
        })
    }

    fn exported(&self, package: &PackageModule, star: Span, name: Symbol) -> Result<Option<Value>> {
        let source = self.absolute_name(star, &package.globals)?;
        let (parent, last) = source.rsplit_once('.').unwrap_or_default();
        let found = self.package_module(Symbol::new(parent)).and_then(|parent| self.find_in(&parent.folders, last));
        if found.as_ref().and_then(|found| found.file()).is_some_and(|file| !may_export(&text_of(file), name.text())) {
            return Ok(None);
        }
        let module = self.module(&source, Some(star), &package.globals)?;
        let is_public = match module.variable(symbol!("__all__")).and_then(|listed| listed.listed()) {
            Some(listed) => listed.iter().any(|each| each.is_same_key(&name.into())),
            None => !name.text().starts_with('_'),
        };
        if is_public && !module.is_opaque() { self.probe(&module, name) } else { Ok(None) }
    }
}
