//! tsr's own modules: those of the registry, and those that are written in its language.

use super::{PackageModule, globals_of};
use crate::error::{Error, Result, nearest};
use crate::eval::{Interp, Space};
use crate::journal::lasting;
use crate::native::Native;
use crate::object::is_exception;
use crate::syntax::{Source, Symbol, symbol};
use crate::value::{Globals, Home, Type, Value};
use std::rc::Rc;

/// Whether a module has the types that its original gives, and no pixels for a run.
pub fn has_only_types(module: &str) -> bool {
    matches!(module.split('.').next(), Some("torchvision" | "PIL"))
}

impl Interp {
    pub fn loaded_library_module(&self, name: Symbol) -> Option<Value> {
        self.imports.library.borrow().get(&name).cloned()
    }

    /// It is loaded without the packages around it, and no file of the program can hide it.
    pub fn library_module(&self, name: &str) -> Result<Option<Value>> {
        let name = Symbol::new(name);
        if let Some(module) = self.loaded_library_module(name) {
            return Ok(Some(module));
        }
        if self.mode == crate::eval::Mode::Run && has_only_types(name.text()) {
            return Ok(None);
        }
        let text = self.registry.source(name.text());
        let home = match text {
            Some(_) => Home::Library,
            None if self.registry.is_module(name.text()) => Home::Registry(name.text()),
            None => return Ok(None),
        };
        lasting(|| {
            let (module, globals) = self.new_module(name, home);
            self.imports.library.borrow_mut().insert(name, module.clone());
            let loaded = match text {
                Some(text) => {
                    let program = self
                        .registry
                        .parsed(name.text(), text.as_bytes(), || Ok(Source::of_library(name.text(), text)));
                    self.unmetered(|| self.run_parsed(program?, &globals))
                }
                None => {
                    self.fill_from_registry(&globals, name.text());
                    Ok(())
                }
            };
            if loaded.is_err() {
                self.imports.library.borrow_mut().remove(&name);
            }
            loaded.map(|()| Some(module))
        })
    }

    fn fill_from_registry(&self, globals: &Globals, module: &str) {
        for (name, value) in
            self.registry.module_members(module).filter(|member| member.1.downcast::<Space>().is_none())
        {
            globals.set(Symbol::new(name), value.clone());
        }
        if module == "_sys" {
            globals.set(symbol!("modules"), Value::Dict(self.imports.modules.clone()));
            globals.set(symbol!("path"), self.imports.path.clone());
            globals.set(symbol!("argv"), self.imports.argv.clone());
        }
    }

    /// A variable of one of tsr's own modules.
    pub fn library_member(&self, module: &str, name: &str) -> Result<Value> {
        let module = self.library_module(module)?.ok_or_else(Error::unknowable)?;
        self.attribute(&crate::object::Arg::new(module, None), Symbol::new(name))
    }

    /// A name from the library's modules whose names need no import. Unbound if there is none.
    pub fn prelude(&self, name: &str) -> Result<Value> {
        self.registry.home_of(name).map_or(Ok(Value::Unbound), |home| self.library_member(home, name))
    }

    /// A member of the registry, in which a module is only a name.
    #[inline]
    pub fn resolved(&self, member: Value) -> Result<Value> {
        match member.downcast() {
            Some(Space(name)) => Ok(self.library_module(name)?.unwrap_or(member)),
            None => Ok(member),
        }
    }

    /// The class of PyTorch's tensors.
    pub fn tensor_class(&self) -> Result<Rc<Type>> {
        if let Some(class) = self.imports.tensor_class.get() {
            return Ok(class.clone());
        }
        match self.library_module("torch._tensor")?.and_then(|module| module.variable(symbol!("Tensor"))) {
            Some(Value::Type(class)) => Ok(self.imports.tensor_class.get_or_init(|| class).clone()),
            _ => Ok(self.class(Native::TensorBase).clone()),
        }
    }

    /// An attribute that is not among a module's variables.
    pub fn module_attribute(&self, module: &Value, name: Symbol) -> Result<Option<Value>> {
        let home = globals_of(module).map_or(Home::Program, |globals| globals.home);
        let module_name = module.variable(symbol!("__name__")).and_then(|name| name.to_str().ok()).unwrap_or_default();
        if name == symbol!("__spec__") {
            let spec = self.invoke(&self.library_member("importlib.util", "_spec_of")?, [module.clone()])?;
            return self.set_attribute(module, name, spec.clone()).map(|()| Some(spec));
        }
        if let Some(package) = self.package_of(module) {
            return self.package_attribute(&package, name);
        }
        if home != Home::Program
            && let Some(inner) = self.library_module(&format!("{module_name}.{name}"))?
        {
            return Ok(Some(inner));
        }
        // It is not kept among the variables: on one path of a `check`, that would put the others in doubt.
        if home != Home::Program
            && let Some(rare) = self.registry.rare_names(&module_name).get(name.text())
        {
            return self.library_member(rare.text(), name.text()).map(Some);
        }
        match (module.variable(symbol!("__getattr__")), home) {
            (_, Home::Library | Home::Registry(_))
                if name.is_special() && !matches!(name.text(), "__version__" | "__all__") =>
            {
                Ok(None)
            }
            (Some(fallback), _) => self.ask_getattr(&fallback, name),
            (None, Home::Program | Home::Package(_)) => Ok(None),
            (None, _) if name == symbol!("__all__") => Ok(None),
            // The library's modules have only part of their originals.
            (None, Home::Library) if self.is_misspelt(module, &module_name, name) => Ok(None),
            (None, Home::Library) => Ok(Some(self.foreign(&format!("{module_name}.{name}")))),
            (None, Home::Registry(space)) => self.registry_attribute(space, name),
        }
    }

    /// Calls a module's `__getattr__`.
    fn ask_getattr(&self, fallback: &Value, name: Symbol) -> Result<Option<Value>> {
        let is_users = matches!(fallback, Value::Function(function) if function.globals.is_users());
        let ask = || self.invoke(fallback, [name.into()]);
        match if is_users { ask() } else { self.catching(ask) } {
            Err(error) if is_exception(&error, Native::AttributeError) && error.primary().is_none() => Ok(None),
            found => found.map(Some),
        }
    }

    fn package_attribute(&self, package: &PackageModule, name: Symbol) -> Result<Option<Value>> {
        let mut found = self.pending_name(package, name, &|| None)?;
        if found.is_none() {
            found = self.starred_name(package, name)?;
        }
        if let (None, Some(fallback)) = (&found, package.module.variable(symbol!("__getattr__"))) {
            found = self.ask_getattr(&fallback, name)?;
        }
        if found.is_none() { self.inner_module(package, name) } else { Ok(found) }
    }

    /// Whether the original has no such name either, and a name that it has is near.
    fn is_misspelt(&self, module: &Value, module_name: &str, name: Symbol) -> bool {
        let is_unlisted = crate::eval::is_unknown_to_torch(module_name, name.text());
        is_unlisted && nearest(name.text(), self.attribute_names(module).iter().map(|known| &**known)).is_some()
    }

    fn registry_attribute(&self, space: &str, name: Symbol) -> Result<Option<Value>> {
        let operation = || self.registry.operation(name.text()).filter(|_| space == "numpy");
        if let Some(member) = self.registry.member(space, name.text()).or_else(operation) {
            return self.resolved(member.clone()).map(Some);
        }
        if space == "builtins" && self.registry.home_of(name.text()) == Some("io") {
            return self.prelude(name.text()).map(Some);
        }
        // What is simpler to write in tsr's language stands in a module with an underscore.
        let more = self.library_module(&format!("_{space}"))?.filter(|_| !name.text().starts_with('_'));
        match more.and_then(|more| more.variable(name)) {
            None => self.lacking(space, name),
            found => Ok(found),
        }
    }

    /// The names that `module_attribute` finds without a `__getattr__`.
    pub fn further_names(&self, module: &Value) -> Vec<&'static str> {
        let name = module.variable(symbol!("__name__")).and_then(|name| name.to_str().ok()).unwrap_or_default();
        let rare = || Vec::from_iter(self.registry.rare_names(&name).keys().copied());
        let space = match globals_of(module).map(|globals| globals.home) {
            Some(Home::Registry(space)) => space,
            Some(Home::Library) => return rare(),
            Some(Home::Package(name)) => {
                return self.package_module(name).map(|own| own.pending_names()).unwrap_or_default();
            }
            _ => return Vec::new(),
        };
        let written = self
            .registry
            .written_names()
            .filter(|(name, home)| home.strip_prefix('_') == Some(space) && !name.starts_with('_'));
        self.registry.members(space).map(|member| member.0).chain(written.map(|each| each.0)).chain(rare()).collect()
    }
}
