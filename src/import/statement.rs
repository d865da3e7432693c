//! The `import` statements.

use super::lazy::Pending;
use super::search::parent_of;
use super::{foreign::missing, globals_of};
use crate::code::Code;
use crate::error::Result;
use crate::eval::{Frame, Interp, Mode};
use crate::native::Native;
use crate::syntax::{Span, Symbol, ast::Import, symbol};
use crate::value::{Globals, Home, Value};
use std::path::PathBuf;

/// The folder of the file in which `span` stands, or one that is further up.
fn folder_of(span: Span, levels: usize) -> PathBuf {
    (0..levels).fold(PathBuf::from(&span.source.name), |inner, _| parent_of(&inner))
}

impl Interp {
    pub fn exec_import(&self, import: &'static Import, frame: &mut Frame) -> Result<()> {
        // Inside a `try`, the module wants to know now whether it fails.
        let may_wait =
            frame.is_top_level && !self.imports.expects_missing.get() && import.module.text() != "__future__";
        if let (Home::Package(name), true) = (frame.globals.home, may_wait)
            && let Some(package) = self.package_module(name)
        {
            package.put_off(import.target.symbol, Pending::Import(import));
            return Ok(());
        }
        let value = self.imported_value(import, &frame.globals)?;
        frame.set(import.target, value);
        Ok(())
    }

    pub(super) fn imported_value(&self, import: &Import, globals: &Globals) -> Result<Value> {
        let path = import.module;
        let name = self.absolute_name(path, globals)?;
        match import.member {
            Some(member) => {
                self.import_member(&name, path, member.text(), globals).map_err(|error| self.place(error, member))
            }
            None if import.binds_root => {
                self.module(&name, Some(path), globals)?;
                self.module(name.split('.').next().unwrap_or(&name), Some(path), globals)
            }
            None => self.module(&name, Some(path), globals),
        }
    }

    /// The module, or a stand-in for it unless the program is ready for it to be missing.
    pub fn module(&self, name: &str, written: Option<Span>, importer: &Globals) -> Result<Value> {
        let first = name.split('.').next().unwrap_or(name);
        let found = match importer.is_library() {
            true => self.library_module(name)?,
            false => self.import(name, written.map(|span| folder_of(span, 1)).as_deref())?,
        };
        let Some(module) = found else {
            let is_ours = self.registry.is_written(first) || self.registry.is_module(first);
            let shown = match written.map(Span::text) {
                Some(relative) if relative.starts_with('.') => relative.trim_start_matches('.'),
                _ if is_ours
                    || self.imports.expects_missing.get()
                    || self.package_module(Symbol::new(first)).is_some() =>
                {
                    name
                }
                _ => first,
            };
            if self.imports.expects_missing.get() {
                return Err(missing(shown).raising(Native::ModuleNotFoundError));
            }
            return Ok(self.foreign(shown));
        };
        match first {
            _ if !importer.is_users() => {}
            _ if self.package_of(&module).is_some() => self.main.imported.write().torch = true,
            "numpy" => importer.imported.write().numpy = true,
            "torch" => self.main.imported.write().torch = true,
            "builtins" if let Some(variables) = module.namespace() => _ = self.imports.builtins.set(variables),
            _ => {}
        }
        Ok(module)
    }

    pub(super) fn absolute_name(&self, path: Span, importer: &Globals) -> Result<String> {
        let rest = path.text().trim_start_matches('.');
        let levels = path.text().len() - rest.len();
        if levels == 0 {
            return Ok(rest.into());
        }
        let own = importer.get(symbol!("__package__")).to_str().unwrap_or_default();
        let package = match own.rsplitn(levels, '.').nth(levels - 1).filter(|package| !package.is_empty()) {
            Some(package) => package.into(),
            None => self.made_up_package(folder_of(path, levels))?,
        };
        Ok(if rest.is_empty() { package } else { format!("{package}.{rest}") })
    }

    /// Python refuses a script's relative imports, but tsr opens any file of a package. So this names one for its
    /// folder, whose `__init__` runs only if something is wanted from there.
    fn made_up_package(&self, folder: PathBuf) -> Result<String> {
        self.refuse_in_hint()?;
        let whole = folder.join(".").canonicalize().unwrap_or_default();
        let last = whole.file_name().unwrap_or_default().to_string_lossy().replace('.', "_");
        let name = Symbol::new(&format!("<{last}:{}>", whole.components().count()));
        if self.imports.imported(name).is_none() {
            let (module, globals) = self.new_module(name, Home::Program);
            globals.set(symbol!("__path__"), Value::list([folder.to_string_lossy().into_owned()]));
            self.imports.modules.write().set_variable(name, module);
        }
        Ok(name.text().into())
    }

    /// The module whose variables `from name import …` reads.
    fn source_of_members(&self, name: &str, path: Span, importer: &Globals) -> Result<Value> {
        if name.ends_with('>')
            && let Some(init) = self.import(&format!("{name}.__init__"), None)?
        {
            return Ok(init);
        }
        self.module(name, Some(path), importer)
    }

    fn import_member(&self, name: &str, path: Span, member: &str, importer: &Globals) -> Result<Value> {
        if (name, member) == ("__future__", "annotations") {
            importer.imported.write().annotations = true;
            return Ok(Value::None);
        }
        let full_name = format!("{name}.{member}");
        let submodule =
            || if importer.is_library() { self.library_module(&full_name) } else { self.import(&full_name, None) };
        if (importer.is_library() || name.ends_with('>'))
            && let Some(module) = submodule()?
        {
            return Ok(module);
        }
        let owner = self.source_of_members(name, path, importer)?;
        let found = match self.optional_attribute(&owner, Symbol::new(member)) {
            // What tsr lacks stops only the line that uses it.
            Err(error) if error.code == Code::SyntaxUnsupported && error.primary().is_none() => {
                Some(self.foreign(&full_name))
            }
            Err(error) if error.is_unknowable() => submodule()?.or(Some(Value::UNKNOWN)),
            found => found?,
        };
        if let Some(found) = found.map_or_else(submodule, |found| Ok(Some(found)))? {
            return Ok(found);
        }
        let mut error = self.missing_attribute(&owner, Symbol::new(member));
        error.code = Code::NameImport;
        if globals_of(&owner).is_some_and(|globals| globals.is_loading.get()) {
            error = error.help(format!(
                "`{}` has not run that far, because the two import each other; move one import into a function",
                path.text()
            ));
        }
        Err(error)
    }

    pub fn import_all(&self, path: Span, frame: &mut Frame) -> Result<()> {
        let globals = &frame.globals;
        let name = self.absolute_name(path, globals)?;
        if let Home::Package(own) = globals.home
            && let Some(package) = self.package_module(own)
        {
            if self.imports.expects_missing.get() {
                self.module(&name, Some(path), globals)?;
            }
            package.stars.borrow_mut().push(path);
            return Ok(());
        }
        let module = self.source_of_members(&name, path, globals)?;
        if let Some(package) = self.package_of(&module).filter(|package| !package.stars.borrow().is_empty()) {
            globals.imported.write().starred = Some(package.name);
        }
        // One of the library's modules may lack names of its original, unless it lists them.
        let is_of_library = globals_of(&module).is_some_and(|inner| inner.home == Home::Library);
        let is_partial = !globals.is_library() && is_of_library && module.variable(symbol!("__all__")).is_none();
        if self.mode == Mode::Check && (is_partial || module.is_opaque()) {
            globals.imported.write().starred = Some(Symbol::new(path.text()));
        }
        let names = match self.optional_attribute(&module, symbol!("__all__")) {
            _ if module.is_opaque() => return Ok(()),
            Ok(Some(listed)) => self
                .items(&listed)?
                .iter()
                .map(|name| Ok(Symbol::new(&name.to_str()?).text()))
                .collect::<Result<_>>()?,
            _ => Vec::from_iter(
                self.plain_names(&module)
                    .into_iter()
                    .chain(self.further_names(&module))
                    .filter(|name| !name.starts_with('_')),
            ),
        };
        for member in names {
            let value = match module.variable(Symbol::new(member)) {
                Some(value) => value,
                None => self.import_member(&name, path, member, globals)?,
            };
            globals.set(Symbol::new(member), value);
        }
        Ok(())
    }
}
