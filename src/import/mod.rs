//! Finding and loading modules: the program's files, installed packages, tsr's own library, and stand-ins for what tsr lacks.

mod environment;
mod files;
mod foreign;
mod lazy;
pub(crate) mod library;
mod package;
mod registries;
mod search;
mod statement;

pub use environment::{Environment, sites_of};
pub use files::{Disk, Unsaved, identity_of};
pub use package::PackageModule;
pub use registries::is_asked_for_a_key;
pub use search::Found;

use crate::error::{Result, error};
use crate::eval::Interp;
use crate::journal::Shared;
use crate::native::Native;
use crate::stack::roomy;
use crate::syntax::{Source, Symbol, ast::Program, ast::docstring, parse, symbol};
use crate::value::{Dict, Globals, Home, Instance, Namespace, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// What one interpreter knows of modules.
#[derive(Clone)]
pub struct Imports {
    pub files: Rc<Disk>,
    /// `sys.modules`, which has what the program has imported.
    pub modules: Namespace,
    /// `sys.path`, as it is at first.
    pub path: Value,
    /// `sys.argv`, likewise.
    pub argv: Value,
    /// Set inside a `try` that handles `ImportError`.
    pub expects_missing: Cell<bool>,
    /// The module `builtins`, once the program has imported it and so may have changed it.
    pub builtins: OnceCell<Namespace>,
    /// The folder of the first script, from which imports start.
    home: OnceCell<PathBuf>,
    /// The first script with its name, if it is in a package.
    script: OnceCell<(Symbol, &'static Source)>,
    /// tsr's own modules. They are loaded once, whatever becomes of the path that first needed them.
    library: RefCell<FxHashMap<Symbol, Value>>,
    /// The modules of installed packages, likewise.
    packages: RefCell<FxHashMap<Symbol, Rc<PackageModule>>>,
    tensor_class: OnceCell<Rc<Type>>,
    /// The name under which each file was loaded, since a script's relative imports can reach it under another.
    names: RefCell<FxHashMap<PathBuf, Symbol>>,
    /// The unknown modules that have had their warning.
    skipped: RefCell<FxHashSet<Rc<str>>>,
}

impl Imports {
    pub fn new(files: Rc<Disk>) -> Self {
        Self {
            files,
            modules: Shared::new(Dict::default()),
            path: Value::list::<Value>([]),
            argv: Value::list([""]),
            expects_missing: Cell::new(false),
            builtins: OnceCell::new(),
            home: OnceCell::new(),
            script: OnceCell::new(),
            library: RefCell::default(),
            packages: RefCell::default(),
            tensor_class: OnceCell::new(),
            names: RefCell::default(),
            skipped: RefCell::default(),
        }
    }

    fn imported(&self, name: Symbol) -> Option<Value> {
        self.modules.read().variable(name).cloned()
    }
}

/// What a module's own code sees of it. One that the program made by hand has none.
pub fn globals_of(module: &Value) -> Option<Rc<Globals>> {
    module.slot(symbol!("__globals__")).shared()
}

/// Makes a module a package, if it has any folders.
fn set_folders(globals: &Globals, name: Symbol, folders: &[PathBuf]) {
    if !folders.is_empty() {
        globals.set(symbol!("__package__"), name.into());
        globals
            .set(symbol!("__path__"), Value::list(folders.iter().map(|folder| folder.to_string_lossy().into_owned())));
    }
}

impl Interp {
    fn module_of(&self, globals: &Rc<Globals>) -> Value {
        let mut module = Instance::new(self.class(Native::Module).clone());
        module.dict = Some(globals.variables.clone());
        module.with_slot(symbol!("__globals__"), Value::Opaque(globals.clone())).into()
    }

    fn new_module(&self, name: Symbol, home: Home) -> (Value, Rc<Globals>) {
        self.named_module(name, Globals::new(Shared::new(Dict::default()), home))
    }

    fn named_module(&self, name: Symbol, globals: Rc<Globals>) -> (Value, Rc<Globals>) {
        globals.set(symbol!("__name__"), name.into());
        globals.set(symbol!("__doc__"), Value::None);
        globals.set(symbol!("__package__"), name.text().rsplit_once('.').map_or("", |parts| parts.0).into());
        (self.module_of(&globals), globals)
    }

    /// Makes the main module importable under this name, and gives it that name.
    pub fn name_main(&self, name: &str) {
        self.main.set(symbol!("__name__"), name.into());
        let is_free = name == "__main__" || !(self.registry.is_written(name) || self.registry.is_module(name));
        if is_free && self.imports.imported(Symbol::new(name)).is_none() {
            let module = self.imports.imported(symbol!("__main__")).unwrap_or_else(|| self.module_of(&self.main));
            self.imports.modules.write().set_variable(Symbol::new(name), module);
        }
    }

    /// Has imports start beside this source, if it is the first, and says whether it is.
    pub fn begin_with(&self, source: &Source) -> Result<bool> {
        let home = Path::new(&source.name).with_file_name("");
        let folder = Value::list([home.to_string_lossy().trim_end_matches('/')]);
        if self.imports.home.set(home).is_err() {
            return Ok(false);
        }
        self.main.set(symbol!("__file__"), source.name.as_str().into());
        self.extend(&self.imports.path, &folder)?;
        Ok(true)
    }

    /// Imports the packages around the script, and says whether that has loaded the script too.
    pub fn import_package_of(&self, script: &'static Source) -> Result<bool> {
        let Some((name, root)) = self.name_in_package(Path::new(&script.name)) else { return Ok(false) };
        let (package, own) = name.rsplit_once('.').unwrap_or_default();
        let name = Symbol::new(if own == "__init__" { package } else { &name });
        let top = package.split('.').next().unwrap_or(package);
        let _ = self.imports.script.set((name, script));
        if let Some(found) = self.find_in(&[root], top) {
            self.load(Symbol::new(top), found)?;
            self.import(package, None)?;
        }
        if self.imports.imported(name).is_some() {
            return Ok(true);
        }
        self.main.set(symbol!("__package__"), package.into());
        self.imports.modules.write().set_variable(name, self.module_of(&self.main));
        Ok(false)
    }

    /// The module of a full name, as the program's `import` finds it. `beside` is the folder of the file that asks.
    pub fn import(&self, name: &str, beside: Option<&Path>) -> Result<Option<Value>> {
        self.import_as_part(name, false, beside)
    }

    fn import_as_part(&self, name: &str, has_parts: bool, beside: Option<&Path>) -> Result<Option<Value>> {
        let symbol = Symbol::new(name);
        if let Some(module) = self.imports.imported(symbol) {
            return Ok(Some(module).filter(|module| !module.is_none()));
        }
        let Some((parent, last)) = name.rsplit_once('.') else {
            return self.find_top_module(name, has_parts, beside)?.map_or(Ok(None), |found| self.load(symbol, found));
        };
        if let Some(found) = self.find_private_part(parent, last) {
            return self.load(symbol, found);
        }
        let Some(parent) = roomy(|| self.import_as_part(parent, true, beside))? else { return Ok(None) };
        if parent.is_opaque() {
            return Ok(Some(parent));
        }
        // The package may have imported it.
        if self.imports.imported(symbol).is_some() {
            return self.import(name, beside);
        }
        if globals_of(&parent).is_some_and(|globals| globals.is_library()) {
            let inner = || {
                self.optional_attribute(&parent, Symbol::new(last)).ok().flatten().filter(|inner| !inner.is_opaque())
            };
            return Ok(self.load(symbol, Found::Library)?.or_else(inner));
        }
        // It does not become an attribute, which would hide a name that the package has yet to import.
        if let Some(package) = self.package_module(Symbol::new(&name[..name.len() - last.len() - 1])) {
            return self.find_in_package(&package, last).map_or(Ok(None), |found| self.load(symbol, found));
        }
        let Some(path) = self.optional_attribute(&parent, symbol!("__path__"))? else { return Ok(None) };
        let Some(found) = self.find_module(name, Some(&path))? else { return Ok(None) };
        let module = self.load(symbol, found)?;
        if let Some(module) = &module {
            self.set_attribute(&parent, Symbol::new(last), module.clone())?;
        }
        Ok(module)
    }

    fn load(&self, name: Symbol, found: Found) -> Result<Option<Value>> {
        let register = |module: &Value| self.imports.modules.write().set_variable(name, module.clone());
        let (file, folders) = match found {
            Found::Library => return Ok(self.library_module(name.text())?.inspect(register)),
            Found::Installed { file, folders } => return self.load_package(name, file, folders).map(Some),
            Found::Unfollowed(_) => return Ok(Some(self.foreign(name.text()))),
            Found::Files { file, folders } => (file, folders),
        };
        let identity = file.as_ref().and_then(|file| file.canonicalize().ok());
        let earlier = identity.as_ref().and_then(|file| self.imports.names.borrow().get(file).copied());
        let is_made_up = |name: &Symbol| name.text().starts_with('<');
        if let Some(module) =
            earlier.filter(|own| is_made_up(own) || is_made_up(&name)).and_then(|own| self.imports.imported(own))
        {
            register(&module);
            return Ok(Some(module));
        }
        self.imports.names.borrow_mut().extend(identity.map(|file| (file, name)));

        let script = self.imports.script.get().filter(|script| script.0 == name).map(|script| script.1);
        let (module, globals) = match script {
            Some(_) => self.named_module(name, self.main.clone()),
            None => self.new_module(name, Home::Program),
        };
        set_folders(&globals, name, &folders);
        // It is known before it runs, so that two files can import each other.
        register(&module);
        let ran = match (script, file) {
            (Some(source), _) => self.run_module(source, &globals),
            (None, Some(file)) => self.run_file(&file, &module),
            (None, None) => Ok(()),
        };
        if let Err(error) = ran {
            self.imports.modules.write().remove(&name.into());
            return Err(error);
        }
        // It may have put another object in its place.
        Ok(self.imports.imported(name))
    }

    /// Runs a file with the attributes of `module` as its variables.
    pub fn run_file(&self, file: &Path, module: &Value) -> Result<()> {
        self.refuse_in_hint()?;
        if self.is_in_package() {
            return Err(crate::eval::unsupported("a package that loads a file by its path"));
        }
        let bytes = self.imports.files.read(file).map_err(|why| {
            let error = error!(Code::FileRead, "cannot read {}: {why}", file.display());
            if why.kind() == std::io::ErrorKind::NotFound { error.raising(Native::FileNotFoundError) } else { error }
        })?;
        let name = file.to_string_lossy();
        let program = match self.registry.parsed(&name, &bytes, || Ok(Source::decode(&name, &bytes, 1)?)) {
            // The file's own check reports its errors.
            Err(_) if self.launch.is_lenient => crate::syntax::parse_leniently(Source::decode(&name, &bytes, 1)?)?.0,
            result => result?,
        };
        let variables = module.namespace().ok_or_else(|| module.refuse("a module"))?;
        let globals = globals_of(module).unwrap_or_else(|| Globals::new(variables, Home::Program));
        globals.set(symbol!("__file__"), name.as_ref().into());
        self.run_parsed(program, &globals)
    }

    fn run_module(&self, source: &'static Source, globals: &Rc<Globals>) -> Result<()> {
        self.run_parsed(parse(source)?, globals)
    }

    fn run_parsed(&self, program: &'static Program, globals: &Rc<Globals>) -> Result<()> {
        globals.set(symbol!("__doc__"), docstring(&program.body).into());
        let run = || self.forward(|| self.run_program(program, globals, false));
        crate::shape::keeping_here(|| crate::eval::with(&globals.is_loading, true, run))
    }

    /// Runs a script that is in no file, afresh, and gives one of its variables.
    pub fn defined_by(&self, source: &'static Source, name: &str) -> Result<Value> {
        let (_, globals) = self.new_module(Symbol::new(name), Home::Program);
        globals.set(symbol!("__file__"), source.name.as_str().into());
        self.run_module(source, &globals).map(|()| globals.get(Symbol::new(name)))
    }

    /// The `__name__` of the module whose code is running, which unless `counts_library` is one of the program's.
    pub fn running_module(&self, counts_library: bool) -> Value {
        if let Some(source) = self.running_source().filter(|source| counts_library && source.is_library) {
            return source.name.as_str().into();
        }
        let file = crate::shape::here().map_or(Value::None, |site| site.span.source.name.as_str().into());
        let modules = self.imports.modules.read();
        let is_it = |module: &&Value| module.variable(symbol!("__file__")).is_some_and(|own| own.is_same_key(&file));
        let name = modules
            .iter()
            .rev()
            .map(|(_, module)| module)
            .find(is_it)
            .and_then(|module| module.variable(symbol!("__name__")));
        name.unwrap_or_else(|| self.main.get(symbol!("__name__")))
    }
}
