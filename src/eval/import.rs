//! Imports: of the library, of files and packages near the script, and of modules that tsr does not have.

use super::frame::Frame;
use super::objects::{Foreign, Inert, Space};
use super::{Arg, Interp, Mode, Module};
use crate::error::{Error, Result, Role, error};
use crate::syntax::{Source, Span, Symbol, ast::Import, parse};
use crate::value::Value;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Modules whose names serve only in annotations.
const INERT: &[&str] = &["typing", "typing_extensions", "jaxtyping", "__future__", "numpy.typing"];
/// What `import *` takes from them, for use outside annotations.
const TYPING: &str = "Annotated Any AnyStr Callable ClassVar Collection DefaultDict Deque Dict Final FrozenSet Generator \
    Generic Hashable Iterable Iterator List Literal Mapping MutableMapping MutableSequence NamedTuple NewType NoReturn \
    Optional ParamSpec Protocol Self Sequence Set Sized TYPE_CHECKING Text Tuple Type TypeAlias TypeVar TypedDict Union \
    cast final overload runtime_checkable";

/// The file of the module at `stem`, which has no extension.
fn file_of(stem: &Path) -> Option<PathBuf> {
    let in_package = ["__init__.tsr", "__init__.py"].map(|name| stem.join(name));
    in_package
        .into_iter()
        .chain(["tsr", "py"].map(|extension| stem.with_extension(extension)))
        .find(|file| file.is_file())
}

/// A file inside a package imports from the project's root: the package itself, or what lies beside it.
fn around(home: &Path, name: &str, has_parts: bool) -> Option<PathBuf> {
    let (mut folder, depth) = (home.to_path_buf(), std::path::absolute(home.join(".")).ok()?.components().count());
    for _ in 0..depth {
        let (whole, above) = (folder.join(".").canonicalize().ok()?, parent_of(&folder));
        let (stem, is_package) =
            (above.join(name), folder.join("__init__.py").is_file() || folder.join("__init__.tsr").is_file());
        // A mere folder may just be called like an installed module, so it counts only for the files in it.
        if (is_package && file_of(&stem).is_some())
            || (has_parts && (is_package || whole.ends_with(name)) && stem.is_dir())
        {
            return Some(stem);
        }
        folder = above;
    }
    None
}

/// Relative paths stay relative, since reports show them.
fn parent_of(path: &Path) -> PathBuf {
    match path.file_name() {
        Some(_) => path.with_file_name("").components().collect(),
        None => path.join(".."),
    }
}

impl Interp {
    pub(super) fn exec_import(&self, import: &Import, frame: &mut Frame) -> Result<()> {
        let path = import.module.text();
        let value = match import.member {
            Some(member) => {
                self.import_member(import.module, member, frame).map_err(|error| self.place(error, member))?
            }
            None if import.binds_root => {
                self.module(import.module, path, frame)?;
                self.module(import.module, path.split('.').next().unwrap_or(path), frame)?
            }
            None => self.module(import.module, path, frame)?,
        };
        frame.set(import.target, value);
        Ok(())
    }

    fn import_member(&self, path: Span, member: Span, frame: &Frame) -> Result<Value> {
        let (name, is_dots) = (member.text(), path.text().ends_with('.'));
        if is_dots
            && let Some(module) = self.module_at(&folder_of(path).join(name), &relative_name(path, name, frame))?
        {
            return Ok(module);
        }
        if frame.module.is_library
            && let Some(module) = self.library_module(&format!("{}.{name}", path.text()))?
        {
            return Ok(module);
        }
        let owner = self.module(path, path.text(), frame)?;
        let is_missing = |module: &Module| !module.get(Symbol::new(name)).is_bound();
        if owner.downcast().is_some_and(is_missing)
            && let Some(module) = self.submodule(&owner, name)?
        {
            return Ok(module);
        }
        let found = self.attribute(&Arg::new(owner.clone(), None), Symbol::new(name));
        // What tsr lacks stops only the line that uses it.
        if found.as_ref().is_err_and(|error| error.code == "syntax::unsupported") {
            return Ok(self.foreign(&format!("{}.{name}", path.text())));
        }
        found.map_err(|mut error| {
            error.code = if error.code == "name::attribute" { "name::import" } else { error.code };
            match owner.downcast::<Module>().filter(|module| module.is_loading.get()) {
                Some(module) => error.help(format!(
                    "`{}` has not run that far, because the two import each other; move one import into a function",
                    module.name
                )),
                None => error,
            }
        })
    }

    pub(super) fn import_all(&self, path: Span, frame: &mut Frame) -> Result<()> {
        let module = self.module(path, path.text(), frame)?;
        let is_partial = !frame.module.is_library && module.downcast().is_some_and(|inner: &Module| inner.is_library);
        if self.mode == Mode::Check && (is_partial || module.downcast::<Foreign>().is_some()) {
            frame.module.starred.set(Some(path.text()));
        }
        let listed = module.downcast::<Module>().and_then(|module| module.get(Symbol::new("__all__")).listed());
        let names = match listed {
            Some(names) => names.iter().map(|name| Ok(Symbol::new(&name.to_str()?))).collect::<Result<Vec<_>>>()?,
            None if module.downcast::<Inert>().is_some() => TYPING.split_whitespace().map(Symbol::new).collect(),
            None => self
                .attribute_names(&module)
                .into_iter()
                .filter(|name| !name.starts_with('_'))
                .map(Symbol::new)
                .collect(),
        };
        for name in names {
            let member = self
                .attribute(&Arg::new(module.clone(), None), name)
                .or_else(|error| self.submodule(&module, name.text())?.ok_or(error));
            frame.module.set(name, member?);
        }
        Ok(())
    }

    fn module(&self, span: Span, path: &'static str, frame: &Frame) -> Result<Value> {
        let (mut parts, is_relative) = (path.split('.').filter(|part| !part.is_empty()), path.starts_with('.'));
        let first = parts.next().unwrap_or_default();
        frame.module.imports_numpy.set(frame.module.imports_numpy.get() || first == "numpy");
        if first == "torch" && !frame.module.is_library {
            crate::tensor::IMPORTS_TORCH.set(true);
        }
        let mut found = match path {
            // A module of the library is loaded without those around it.
            _ if path.contains('.')
                && let Some(module) = self.library_module(path)? =>
            {
                return Ok(module);
            }
            _ if INERT.contains(&path) => return Ok(Value::object(Inert)),
            _ if self.registry.is_module(path) => return Ok(Value::object(Space(path))),
            _ if is_relative => self.module_at(&folder_of(span).join(first), &relative_name(span, first, frame))?,
            _ => self.top_module(first, first != path, span)?,
        };
        for part in parts {
            found = found.map_or(Ok(None), |parent| self.submodule(&parent, part))?;
        }
        match found {
            Some(module) => Ok(module),
            None if self.expects_missing_modules.get() => Err(missing(path)),
            None => {
                Ok(self.foreign(if self.registry.source(first).is_some() || first == "numpy" { path } else { first }))
            }
        }
    }

    /// As in Python, a file hides the library's module of its name, and a mere folder does not.
    fn top_module(&self, name: &str, has_parts: bool, importer: Span) -> Result<Option<Value>> {
        let sys = self.modules.borrow().get(Path::new("<sys>")).map(|sys| sys.get(Symbol::new("path")));
        let added = sys.and_then(|path| path.listed()).unwrap_or_default();
        let added = added.iter().filter_map(|folder| Some(PathBuf::from(&*folder.to_str().ok()?)));
        let beside = self.registry.source(name).is_none().then(|| folder_of(importer.part(0, 0)));
        let folders = self.home.get().cloned().into_iter().chain(added).chain(beside);
        let stems: Vec<_> = folders.filter(|_| !importer.source.is_library).map(|folder| folder.join(name)).collect();
        match (stems.iter().find(|stem| file_of(stem).is_some()), self.library_module(name)?) {
            (None, Some(module)) => Ok(Some(module)),
            (stem, _) => {
                let near = stem.or(stems.iter().find(|stem| stem.is_dir())).cloned();
                let stem =
                    near.or_else(|| around(self.home.get().filter(|_| !importer.source.is_library)?, name, has_parts));
                stem.map_or(Ok(None), |stem| self.module_at(&stem, name))
            }
        }
    }

    pub(super) fn submodule(&self, parent: &Value, name: &str) -> Result<Option<Value>> {
        let Some(parent) = parent.downcast::<Module>() else {
            // Some of the library's modules are mere objects.
            return Ok(self.find_attribute(&Arg::new(parent.clone(), None), Symbol::new(name)).ok().flatten());
        };
        let full_name = format!("{}.{name}", parent.name);
        let own = || Some(parent.get(Symbol::new(name))).filter(Value::is_bound);
        let found = match &parent.folder {
            Some(folder) => self.module_at(&folder.join(name), &full_name)?,
            None if parent.is_library => self.library_module(&full_name)?.or_else(own),
            None => None,
        };
        // A package may have put something of the submodule's in its place.
        found
            .iter()
            .filter(|_| !parent.get(Symbol::new(name)).is_bound())
            .for_each(|module| parent.set(Symbol::new(name), module.clone()));
        Ok(found)
    }

    fn module_at(&self, stem: &Path, name: &str) -> Result<Option<Value>> {
        self.refuse_in_hint()?;
        let file = file_of(stem);
        let Ok(key) = file.as_deref().unwrap_or(stem).canonicalize() else { return Ok(None) };
        let folder = stem.is_dir().then(|| stem.into());
        self.load(key, Module::new(name, folder, false), || {
            let Some(file) = &file else { return Ok(Source::new(name, "", 1)) };
            let bytes =
                Source::read(file).map_err(|why| error!("file::read", "cannot read {}: {why}", file.display()))?;
            let edited = self
                .edited_import
                .as_ref()
                .filter(|edited| Path::new(&edited.0) == file)
                .map(|edited| edited.1.as_bytes());
            Ok(Source::decode(&file.to_string_lossy(), edited.unwrap_or(&bytes), 1)?)
        })
        .map(Some)
    }

    /// A module that is written in tsr's own language.
    pub(super) fn library_module(&self, name: &str) -> Result<Option<Value>> {
        let load = |text| {
            self.load(format!("<{name}>").into(), Module::new(name, None, true), || Ok(Source::of_library(name, text)))
        };
        self.registry.source(name).map(load).transpose()
    }

    /// A name from the library's modules whose names need no import.
    pub fn prelude(&self, name: &str) -> Result<Value> {
        let module = self.registry.home_of(name).map_or(Ok(None), |home| self.library_module(home))?;
        Ok(module.and_then(|module| Some(module.downcast::<Module>()?.get(Symbol::new(name)))).unwrap_or_default())
    }

    /// Runs a script that is in no file, afresh, and gives one of its variables.
    pub fn defined_by(&self, source: &'static Source, name: &str) -> Result<Value> {
        let (key, module) = (PathBuf::from(&source.name), Module::new(name, None, false));
        self.load(key.clone(), module.clone(), || Ok(source))?;
        self.modules.borrow_mut().remove(&key);
        Ok(module.get(Symbol::new(name)))
    }

    fn load(
        &self,
        key: PathBuf,
        module: Rc<Module>,
        source: impl FnOnce() -> Result<&'static Source>,
    ) -> Result<Value> {
        if let Some(known) = self.modules.borrow().get(&key) {
            return Ok(Value::Object(known.clone()));
        }
        let source = source()?;
        let program = parse(source)?;
        module.set(Symbol::new("__file__"), source.name.as_str().into());
        // It is known before it runs, so that two files can import each other.
        self.modules.borrow_mut().insert(key.clone(), module.clone());
        let site = crate::shape::here();
        let run =
            || super::with(&module.is_loading, true, || super::roomy(|| self.run_program(program, &module, false)));
        let result = if module.is_library { self.unmetered(run) } else { run() };
        site.into_iter().for_each(crate::shape::set_here);
        result.inspect_err(|_| drop(self.modules.borrow_mut().remove(&key))).map(|()| Value::Object(module))
    }

    pub fn foreign(&self, name: &str) -> Value {
        Value::object(Foreign { module: name.into(), refuses: self.mode == Mode::Run && !is_plotting(name) })
    }

    /// What using something from an unknown module gives: an unknowable error, or in a run a real one.
    pub(super) fn use_foreign(&self, foreign: &Foreign) -> Error {
        let name = &foreign.module;
        if foreign.refuses {
            return missing(name);
        }
        if let Some(site) = crate::shape::here().filter(|_| self.skipped_modules.borrow_mut().insert(name.clone())) {
            let outcome = if is_plotting(name) { "its calls do nothing" } else { "what it gives is unknown" };
            let warning = error!("check::skipped", "tsr does not have `{name}`, so {outcome}").label(
                site.span,
                Role::Primary,
                "",
            );
            return self.warn(warning).err().unwrap_or_else(Error::unknowable);
        }
        Error::unknowable()
    }
}

fn is_plotting(module: &str) -> bool {
    matches!(module, "matplotlib" | "mpl_toolkits" | "pylab" | "seaborn")
}

pub fn missing(name: &str) -> Error {
    let file = if name.contains('.') { "" } else { "there is no such file near the script either; " };
    error!("name::module", "tsr does not have `{name}`").help(format!("{file}`tsr check` goes on without it"))
}

/// The folder that the leading dots of an import mean.
fn folder_of(path: Span) -> PathBuf {
    let levels = path.text().chars().take_while(|next| *next == '.').count().max(1);
    (0..levels).fold(PathBuf::from(&path.source.name), |inner, _| parent_of(&inner))
}

/// The full name of the module `name` that an import with leading dots means.
fn relative_name(path: Span, name: &str, frame: &Frame) -> String {
    let levels =
        path.text().chars().take_while(|next| *next == '.').count() - usize::from(frame.module.folder.is_some());
    let mut parts: Vec<_> = frame.module.name.split('.').collect();
    parts.truncate(parts.len().saturating_sub(levels));
    parts.extend(Some(name).filter(|name| !name.is_empty()));
    parts.join(".")
}
