//! The project that a file belongs to: its root, its `[tool.tsr]`, and the files that `check` takes from a folder.

use crate::code::Code;
use crate::error::nearest;
use crate::import::{Environment, sites_of};
use crate::lints::warning_named;
use ignore::{WalkBuilder, gitignore::GitignoreBuilder};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use toml::de::{DeTable, DeValue};

const SETTINGS: &str = "pyproject.toml";
const KEYS: [&str; 5] = ["exclude", "paths", "allow", "python", "follow"];

#[derive(Clone, Default)]
pub struct Project {
    /// Relative if the path into it was, since reports show it.
    root: Option<PathBuf>,
    exclude: Vec<String>,
    paths: Vec<String>,
    pub allowed: Vec<Code>,
    python: Option<PathBuf>,
    follow: Vec<String>,
    pub environment: Arc<Environment>,
}

/// The folder and those around it, the innermost first.
fn folders_from(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let depth = folder.join(".").canonicalize().map_or(0, |whole| whole.components().count());
    let above =
        |inner: &PathBuf| Some(if inner.file_name().is_some() { inner.with_file_name("") } else { inner.join("..") });
    std::iter::successors(Some(folder.to_path_buf()), above).take(depth)
}

impl Project {
    /// That of what lies in a folder. `python` is from the command line. The error is about its settings.
    pub fn around(folder: &Path, python: Option<&Path>) -> Result<Self, String> {
        let is_root = |folder: &PathBuf| [SETTINGS, "setup.py", ".git"].iter().any(|mark| folder.join(mark).exists());
        let mut project = Self { root: folders_from(folder).find(is_root), ..Self::default() };
        if let Some(file) = project.settings_file() {
            project.read(&file).map_err(|why| format!("{}: {why}", file.display()))?;
        }
        let root = project.root.clone().unwrap_or(folder.into());
        let python = match python.map(PathBuf::from).or(project.python.as_ref().map(|path| root.join(path))) {
            Some(path) if path.ends_with("none") && !path.exists() => None,
            Some(path) if !path.exists() => {
                return Err(format!("there is no Python environment or interpreter at {}", path.display()));
            }
            Some(path) if sites_of(&path).is_empty() => {
                return Err(format!(
                    "{} is neither the folder of a Python environment nor its interpreter",
                    path.display()
                ));
            }
            given => given.or_else(|| Environment::usual(&root)),
        };
        project.environment = Arc::new(Environment::new(python, project.follow.clone(), Some(root)));
        Ok(project)
    }

    pub fn settings_file(&self) -> Option<PathBuf> {
        Some(self.root.as_ref()?.join(SETTINGS)).filter(|file| file.is_file())
    }

    fn read(&mut self, file: &Path) -> Result<(), String> {
        let bytes = std::fs::read(file).map_err(|why| why.to_string())?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        // Another tool's mistakes are not tsr's to report.
        if !text.contains("tsr") {
            return Ok(());
        }
        let whole = DeTable::parse(&text).map_err(|fault| fault.to_string().trim_end().to_string())?.into_inner();
        let Some(settings) = whole.get("tool").and_then(|tools| tools.get_ref().get("tsr")) else { return Ok(()) };
        for (key, value) in settings.get_ref().as_table().ok_or("`tool.tsr` must be a table")? {
            let key: &str = key.get_ref();
            let texts = || texts(value.get_ref()).ok_or(format!("`{key}` in [tool.tsr] must be a list of strings"));
            match key {
                "exclude" => self.exclude = texts()?,
                "paths" => self.paths = texts()?,
                "allow" => self.allowed = texts()?.iter().map(|name| warning(name)).collect::<Result<_, _>>()?,
                "follow" => self.follow = texts()?,
                "python" => {
                    self.python =
                        Some(value.get_ref().as_str().ok_or("`python` in [tool.tsr] must be a string")?.into())
                }
                _ => return Err(format!("[tool.tsr] has no key `{key}`{}", suggestion(key, KEYS))),
            }
        }
        Ok(())
    }

    /// Where imports look after the script's own folder.
    pub fn import_folders(&self) -> Vec<PathBuf> {
        let mut folders = vec![PathBuf::new()];
        folders.extend(std::env::var_os("PYTHONPATH").iter().flat_map(std::env::split_paths));
        if let Some(root) = &self.root {
            folders.extend(self.paths.iter().map(|path| root.join(path)).chain([root.clone(), root.join("src")]));
        }
        folders
    }

    /// The files in a folder that are the project's own, in the order of their names.
    pub fn files_in(&self, folder: &Path) -> Result<Vec<PathBuf>, String> {
        let root = self.root.as_deref().unwrap_or(folder).join(".").canonicalize().map_err(|why| why.to_string())?;
        let mut patterns = GitignoreBuilder::new(root);
        for pattern in &self.exclude {
            let pattern = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(pattern);
            patterns.add_line(None, pattern).map_err(|why| format!("`exclude` in [tool.tsr]: {why}"))?;
        }
        let excluded = patterns.build().map_err(|why| why.to_string())?;
        let is_kept = move |entry: &ignore::DirEntry| {
            let (path, is_folder) = (entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir()));
            let is_excluded = path.canonicalize().is_ok_and(|whole| excluded.matched(whole, is_folder).is_ignore());
            !(is_excluded || (is_folder && is_environment(path)))
        };
        let mut walk = WalkBuilder::new(folder);
        let entries = walk.ignore(false).require_git(false).sort_by_file_name(Ord::cmp).filter_entry(is_kept).build();
        let files = entries.flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file());
        Ok(files.map(|path| path.strip_prefix(".").map_or(path.clone(), Path::to_path_buf)).collect())
    }
}

fn is_environment(folder: &Path) -> bool {
    let is_installed = folder.file_name().is_some_and(|name| name == "site-packages" || name == "node_modules");
    is_installed || ["pyvenv.cfg", "conda-meta"].iter().any(|mark| folder.join(mark).exists())
}

/// One string stands for a list of it.
fn texts(value: &DeValue) -> Option<Vec<String>> {
    match value {
        DeValue::String(only) => Some(vec![only.to_string()]),
        _ => value.as_array()?.iter().map(|item| item.get_ref().as_str().map(String::from)).collect(),
    }
}

fn warning(name: &str) -> Result<Code, String> {
    let names =
        Code::ALL.iter().flat_map(|code| [code.text(), code.name()]).filter(|name| warning_named(name).is_some());
    warning_named(name)
        .ok_or_else(|| format!("`allow` in [tool.tsr] names no warning `{name}`{}", suggestion(name, names)))
}

fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, known).map_or(String::new(), |nearest| format!("; did you mean `{nearest}`?"))
}
