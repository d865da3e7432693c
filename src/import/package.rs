//! The modules of installed packages. Each is loaded once, when something needs it, and its imports wait likewise.

use super::environment::{entries, file_name, is_compiled, is_site, text_of};
use super::lazy::Pending;
use super::{Found, globals_of};
use crate::error::Result;
use crate::eval::{Frame, Interp};
use crate::syntax::ast::{Node, Program, Stmt, StmtKind};
use crate::syntax::{Source, Span, Symbol, symbol};
use crate::value::{Globals, Home, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub struct PackageModule {
    pub name: Symbol,
    pub module: Value,
    pub(super) globals: Rc<Globals>,
    pub(super) folders: Vec<PathBuf>,
    /// The names that are not among its variables, or not yet.
    pub(super) pending: RefCell<FxHashMap<Symbol, Pending>>,
    /// The modules under `import *`.
    pub(super) stars: RefCell<Vec<Span>>,
    /// Whether all its names have been imported.
    pub(super) is_whole: Cell<bool>,
}

/// A module that would put a lazy one in its own place lists the same names for type checkers, as plain imports, and
/// those are lazy here anyway.
fn is_lazy_module_trick(condition: Node, otherwise: &[Stmt]) -> bool {
    let replaces_itself = |each: &Stmt| each.span.text().starts_with("sys.modules[__name__]");
    condition.span.text().contains("TYPE_CHECKING") && otherwise.iter().any(replaces_itself)
}

/// Decorators that take long, and fill no registry.
const SLOW_DECORATORS: [&str; 3] = ["dataclass", "lru_cache", "cache"];

/// The names that the module binds more than once.
fn rebound_names(program: &Program) -> Vec<&'static str> {
    let (mut bound, mut rebound) = (FxHashSet::default(), Vec::new());
    for statement in program.body.iter().filter(|statement| !matches!(statement.kind, StmtKind::Import(_))) {
        statement.each_target(&mut |variable| {
            if !bound.insert(variable.symbol) {
                rebound.push(variable.symbol.text());
            }
        });
    }
    rebound
}

/// Whether a definition is worth putting off, and will then read the same values.
fn may_wait(definition: &Stmt, decorators: &[Node], rebound: &[&str]) -> bool {
    let is_slow =
        |outermost: &Node| SLOW_DECORATORS.contains(&outermost.span.text().split('(').next().unwrap_or_default());
    decorators.first().is_some_and(is_slow) && !rebound.iter().any(|name| definition.whole_span().text().contains(name))
}

impl Interp {
    pub fn package_module(&self, name: Symbol) -> Option<Rc<PackageModule>> {
        self.imports.packages.borrow().get(&name).cloned()
    }

    pub fn package_of(&self, module: &Value) -> Option<Rc<PackageModule>> {
        let Home::Package(name) = globals_of(module)?.home else { return None };
        self.package_module(name)
    }

    /// A top-level module of the environment, or of a `site-packages` among `path`.
    pub(super) fn find_installed(&self, name: &str, path: &[PathBuf]) -> Option<Found> {
        let (environment, has_file) = (&self.launch.environment, |found: &Found| found.file().is_some());
        let places = environment.places();
        let sites = Vec::from_iter(path.iter().filter(|folder| is_site(folder)).chain(&places.sites).cloned());
        let installed = self.find_in(&sites, name);
        let mapped = |(own, path): &(String, PathBuf)| {
            (own == name).then(|| self.find_in(&[path.with_file_name("")], &file_name(path)))?
        };
        let editable = || places.mapped.iter().find_map(mapped).or_else(|| self.find_in(&places.added, name));
        let found = match installed {
            Some(found) if has_file(&found) => found,
            _ => match editable().filter(has_file) {
                Some(own) if own.file().is_some_and(|file| environment.is_in_project(file)) => return Some(own),
                editable => match editable.or(installed) {
                    Some(found) => found,
                    None => return compiled_in(&sites, name),
                },
            },
        };
        let Found::Files { file, folders } = found else { return None };
        let path = folders.first().or(file.as_ref())?.clone();
        match environment.follows(name, &path, self.is_in_package()) {
            true => Some(Found::Installed { file, folders }),
            false => Some(Found::Unfollowed(file.unwrap_or(path))),
        }
    }

    /// A module inside a package. tsr's own part of a package wins over the installed one.
    pub(super) fn find_in_package(&self, package: &PackageModule, name: &str) -> Option<Found> {
        if self.registry.is_written(&format!("{}.{name}", package.name)) {
            return Some(Found::Library);
        }
        match self.find_in(&package.folders, name) {
            Some(Found::Files { file, folders }) => Some(Found::Installed { file, folders }),
            _ => compiled_in(&package.folders, name),
        }
    }

    /// A private module under one of tsr's own parts of a package. tsr has none of those, so it is the installed one.
    pub(super) fn find_private_part(&self, parent: &str, name: &str) -> Option<Found> {
        let (top, inner) =
            parent.split_once('.').filter(|_| name.starts_with('_') && self.registry.is_written(parent))?;
        let folder = self.package_module(Symbol::new(top))?.folders.first()?.join(inner.replace('.', "/"));
        let Found::Files { file, folders } = self.find_in(&[folder], name)? else { return None };
        Some(Found::Installed { file, folders })
    }

    pub(super) fn load_package(&self, name: Symbol, file: Option<PathBuf>, folders: Vec<PathBuf>) -> Result<Value> {
        self.refuse_in_hint()?;
        self.while_loading_package(|| {
            let register = |module: &Value| self.imports.modules.write().set_variable(name, module.clone());
            if let Some(loaded) = self.package_module(name) {
                register(&loaded.module);
                return Ok(loaded.module.clone());
            }
            let (module, globals) = self.new_module(name, Home::Package(name));
            super::set_folders(&globals, name, &folders);
            register(&module);
            let (pending, stars, is_whole) = Default::default();
            let package =
                Rc::new(PackageModule { name, module: module.clone(), globals, folders, pending, stars, is_whole });
            self.imports.packages.borrow_mut().insert(name, package.clone());
            if let Err(error) = file.map_or(Ok(()), |file| self.run_package(&package, &file)) {
                self.imports.packages.borrow_mut().remove(&name);
                self.imports.modules.write().remove(&name.into());
                return Err(error);
            }
            // It may have put another object in its place.
            Ok(self.imports.imported(name).unwrap_or(module))
        })
    }

    fn run_package(&self, package: &PackageModule, file: &Path) -> Result<()> {
        let (path, text) = (file.to_string_lossy(), text_of(file));
        let source = || Ok(Source::of_package(&path, &text));
        let program = self.registry.parsed(&format!("installed {path}"), text.as_bytes(), source);
        let program = program.map_err(|error| self.unparsed_in_package(error, &path))?;
        package.globals.set(symbol!("__file__"), path.as_ref().into());
        let rebound = rebound_names(program);
        let mut frame = Frame::new(program.frame, package.globals.clone());
        for statement in &program.body {
            match &statement.kind {
                StmtKind::If { condition, then, otherwise } if is_lazy_module_trick(condition, otherwise) => {
                    self.exec_block(then, &mut frame)?;
                }
                StmtKind::Class { target, decorators, .. } | StmtKind::Def { target, decorators, .. }
                    if may_wait(statement, decorators, &rebound) =>
                {
                    package.put_off(target.symbol, Pending::Definition(statement, program));
                }
                _ => _ = self.exec_block(std::slice::from_ref(statement), &mut frame)?,
            }
        }
        self.set_registries_aside(package, program);
        let overrides = self.library_member("_overrides", "BY_MODULE")?;
        if overrides.as_dict().is_some_and(|rows| rows.read().variable(package.name).is_some()) {
            self.invoke(&self.library_member("_overrides", "apply")?, [package.module.clone()])?;
        }
        Ok(())
    }
}

fn compiled_in(folders: &[PathBuf], name: &str) -> Option<Found> {
    let is_it = |file: &PathBuf| is_compiled(file) && file_name(file).split('.').next() == Some(name);
    folders.iter().flat_map(|folder| entries(folder)).find(is_it).map(Found::Unfollowed)
}
