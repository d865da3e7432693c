//! Which file a module's name means.

use super::environment::is_site;
use crate::error::Result;
use crate::eval::Interp;
use crate::syntax::symbol;
use crate::value::Value;
use std::path::{Path, PathBuf};

pub enum Found {
    Library,
    /// A package has folders, and needs no file.
    Files {
        file: Option<PathBuf>,
        folders: Vec<PathBuf>,
    },
    /// The same, of an installed package that tsr follows.
    Installed {
        file: Option<PathBuf>,
        folders: Vec<PathBuf>,
    },
    /// It is installed, but compiled or has nothing to do with PyTorch.
    Unfollowed(PathBuf),
}

impl Found {
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Library => None,
            Self::Files { file, .. } | Self::Installed { file, .. } => file.as_deref(),
            Self::Unfollowed(file) => Some(file),
        }
    }
}

/// tsr has only some parts of this package, and takes the others from where it is installed.
const SHARED_WITH_INSTALLED: &str = "torchvision";

/// Relative paths stay relative, since reports show them.
pub(super) fn parent_of(path: &Path) -> PathBuf {
    match path.file_name() {
        Some(_) => path.with_file_name("").components().collect(),
        None => path.join(".."),
    }
}

/// The folders that are known in a list such as `sys.path`.
fn folders_in(path: &Value) -> Vec<PathBuf> {
    path.listed().iter().flatten().filter_map(|folder| Some(PathBuf::from(&*folder.to_str().ok()?))).collect()
}

impl Interp {
    /// Looks in `path`, which is a package's `__path__`, or else where `import` looks.
    pub fn find_module(&self, name: &str, path: Option<&Value>) -> Result<Option<Found>> {
        let Some(path) = path else { return self.find_top_module(name, false, None) };
        self.refuse_in_hint()?;
        Ok(self.find_in(&folders_in(path), name.rsplit('.').next().unwrap_or(name)))
    }

    /// As in Python, a file hides the library's module of its name, and a mere folder does not.
    pub(super) fn find_top_module(&self, name: &str, has_parts: bool, beside: Option<&Path>) -> Result<Option<Found>> {
        let is_ours = self.registry.is_written(name.split('.').next().unwrap_or(name));
        if self.registry.is_module(name) || (name.contains('.') && self.registry.is_written(name)) {
            return Ok(Some(Found::Library));
        }
        let path = self.loaded_library_module(symbol!("sys")).and_then(|sys| sys.variable(symbol!("path")));
        let mut folders = folders_in(&path.unwrap_or(self.imports.path.clone()));
        // A file that is imported by its package's name may still import its neighbours by theirs.
        for folder in self.imports.home.get().map(PathBuf::as_path).into_iter().chain(beside.filter(|_| !is_ours)) {
            if !folders.iter().any(|own| own == folder) {
                folders.push(folder.into());
            }
        }
        let (sites, mut folders): (Vec<_>, Vec<_>) = folders.into_iter().partition(|folder| is_site(folder));
        // A package does not mean the user's files, though Python may give it those.
        let is_for_package = self.is_in_package();
        folders.retain(|_| !is_for_package);
        let near = self.find_in(&folders, name);
        if near.as_ref().is_some_and(|found| found.file().is_some()) {
            return Ok(near);
        }
        if self.registry.is_written(name) && name != SHARED_WITH_INSTALLED {
            return Ok(Some(Found::Library));
        }
        self.refuse_in_hint()?;
        let own = if is_for_package || is_ours { None } else { self.find_in_project(name, has_parts, near) };
        if own.as_ref().is_some_and(|found| found.file().is_some()) {
            return Ok(own);
        }
        Ok(match self.find_installed(name, &sites) {
            Some(Found::Unfollowed(_)) | None if is_ours => Some(Found::Library),
            // A mere folder of the user's comes before one that is installed.
            Some(installed) if own.is_none() || installed.file().is_some_and(Path::is_file) => Some(installed),
            _ => own,
        })
    }

    /// `near` is a mere folder of this name on `sys.path`.
    fn find_in_project(&self, name: &str, has_parts: bool, near: Option<Found>) -> Option<Found> {
        let in_project = self.find_in(&self.launch.import_folders, name);
        if in_project.as_ref().is_some_and(|found| found.file().is_some()) {
            return self.find_around(name, has_parts).or(in_project);
        }
        // A mere folder may just be called like an installed module, so it counts only for the files in it.
        near.or_else(|| self.find_around(name, has_parts)).or(in_project.filter(|_| has_parts))
    }

    /// The name by which `import` knows a file of a package, and the folder from which it does.
    pub(super) fn name_in_package(&self, file: &Path) -> Option<(String, PathBuf)> {
        let name_of = |path: &Path| Some(path.canonicalize().ok()?.file_stem()?.to_str()?.to_string());
        let (mut parts, mut folder) = (vec![name_of(file)?], parent_of(file));
        self.init_file(&folder)?;
        while self.init_file(&folder).is_some()
            && let Some(name) =
                name_of(&folder.join(".")).filter(|name| name.chars().all(unicode_ident::is_xid_continue))
        {
            parts.push(name);
            folder = parent_of(&folder);
        }
        parts.reverse();
        let is_ours = self.registry.is_written(&parts[0]) || self.registry.is_module(&parts[0]);
        (parts.len() > 1 && !is_ours).then(|| (parts.join("."), folder))
    }

    pub(super) fn find_in(&self, folders: &[PathBuf], name: &str) -> Option<Found> {
        let (files, mut portions) = (&self.imports.files, Vec::new());
        for stem in folders.iter().map(|folder| folder.join(name)) {
            if let Some(file) = self.init_file(&stem) {
                return Some(Found::Files { file: Some(file), folders: vec![stem] });
            }
            let folder = stem.is_dir().then(|| stem.clone());
            if let Some(file) = ["tsr", "py"]
                .map(|extension| stem.with_extension(extension))
                .into_iter()
                .find(|file| files.is_file(file))
            {
                return Some(Found::Files { file: Some(file), folders: Vec::from_iter(folder) });
            }
            portions.extend(folder);
        }
        (!portions.is_empty()).then_some(Found::Files { file: None, folders: portions })
    }

    pub(super) fn init_file(&self, folder: &Path) -> Option<PathBuf> {
        ["__init__.tsr", "__init__.py"]
            .map(|name| folder.join(name))
            .into_iter()
            .find(|file| self.imports.files.is_file(file))
    }

    /// A script inside a package imports from the project's root: the package itself, or what lies beside it.
    fn find_around(&self, name: &str, has_parts: bool) -> Option<Found> {
        let mut folder = self.imports.home.get()?.clone();
        for _ in folder.join(".").canonicalize().ok()?.components() {
            let (whole, above) = (folder.join(".").canonicalize().ok()?, parent_of(&folder));
            let is_package = self.init_file(&folder).is_some();
            match self.find_in(std::slice::from_ref(&above), name) {
                found @ Some(Found::Files { file: Some(_), .. }) if is_package => return found,
                // A mere folder may just be called like an installed module, so it counts only for the files in it.
                found @ Some(_) if has_parts && (is_package || whole.ends_with(name)) => return found,
                _ => folder = above,
            }
        }
        None
    }
}
