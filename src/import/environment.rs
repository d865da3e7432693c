//! The user's Python environment: where its packages lie, and which of them tsr follows. Python is never started.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// So many of a package's files are searched for an import of PyTorch.
const FILES_SEARCHED: usize = 300;
/// A folder with more folders than this is a collection of models, which is not searched.
const MOST_FOLDERS: usize = 150;

#[derive(Default)]
pub struct Environment {
    /// The folder of an environment, or an interpreter. Without one, nothing is installed.
    python: Option<PathBuf>,
    /// The packages that are followed though they have nothing to do with PyTorch.
    named: Vec<String>,
    /// What an editable install has in here is the user's own code.
    project: Option<PathBuf>,
    places: OnceLock<Places>,
}

#[derive(Default)]
pub struct Places {
    /// Each `site-packages`.
    pub sites: Vec<PathBuf>,
    /// The folders that `.pth` files add.
    pub added: Vec<PathBuf>,
    /// The modules that setuptools' finder maps, each with its path but for an extension.
    pub mapped: Vec<(String, PathBuf)>,
}

impl Environment {
    pub fn new(python: Option<PathBuf>, named: Vec<String>, project: Option<PathBuf>) -> Self {
        Self { python, named, project, places: OnceLock::new() }
    }

    /// The one that is active, or else the project's own, or else that of the `python3` on `PATH`.
    pub fn usual(project: &Path) -> Option<PathBuf> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let on_path = || {
            let mut programs = Vec::from_iter(std::env::split_paths(&variable("PATH")?)).into_iter();
            programs.find_map(|folder| {
                ["python3", "python.exe"].map(|name| folder.join(name)).into_iter().find(|file| file.is_file())
            })
        };
        let active = variable("VIRTUAL_ENV").or_else(|| variable("CONDA_PREFIX")).map(PathBuf::from);
        active.or_else(|| Some(project.join(".venv")).filter(|folder| folder.is_dir())).or_else(on_path)
    }

    pub fn places(&self) -> &Places {
        self.places.get_or_init(|| {
            let mut places =
                Places { sites: self.python.as_deref().map(sites_of).unwrap_or_default(), ..Places::default() };
            for file in places.sites.clone().iter().flat_map(|site| entries(site)) {
                places.add_editable(&file);
            }
            places
        })
    }

    pub fn is_in_project(&self, path: &Path) -> bool {
        let root = self.project.as_ref().and_then(|root| root.join(".").canonicalize().ok());
        root.zip(path.canonicalize().ok()).is_some_and(|(root, path)| path.starts_with(root))
    }

    /// Whether the module whose file or folder is `path` is followed. One that a followed package needs only has to be
    /// pure Python.
    pub fn follows(&self, name: &str, path: &Path, is_needed: bool) -> bool {
        if self.named.iter().any(|named| normal(named) == normal(name)) || self.requires_torch(name) {
            return true;
        }
        let files = if path.is_dir() { files_under(path, 2) } else { vec![path.into()] };
        let mut sources = files.iter().filter(|file| has_extension(file, "py")).take(FILES_SEARCHED);
        !files.iter().any(|file| is_compiled(file)) && (is_needed || sources.any(|file| imports_torch(file)))
    }

    fn requires_torch(&self, name: &str) -> bool {
        let start = format!("{}_", normal(name));
        let is_its = |folder: &PathBuf| {
            let version = normal(&file_name(folder)).strip_prefix(&start).map(String::from);
            has_extension(folder, "dist-info") && version.is_some_and(|rest| rest.starts_with(char::is_numeric))
        };
        let is_torch = |line: &str| {
            let Some(needed) = line.strip_prefix("Requires-Dist: ") else { return false };
            let name = needed.split(|next: char| !next.is_alphanumeric() && !"-_".contains(next)).next();
            matches!(name, Some("torch" | "torchvision")) && !needed.contains("extra")
        };
        let mut folders = self.places().sites.iter().flat_map(|site| entries(site)).filter(is_its);
        folders.any(|folder| text_of(&folder.join("METADATA")).lines().any(is_torch))
    }
}

impl Places {
    fn add_editable(&mut self, file: &Path) {
        let (name, site) = (file_name(file), file.with_file_name(""));
        if has_extension(file, "pth") {
            let text = text_of(file);
            let paths = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
            self.added.extend(paths.map(|path| plain(&site.join(path))).filter(|folder| folder.is_dir()));
        } else if name.starts_with("__editable__") && name.ends_with("_finder.py") {
            let text = text_of(file);
            let mapping =
                text.split_once("\nMAPPING").or(text.split_once("MAPPING")).and_then(|parts| parts.1.split_once('}'));
            let quoted: Vec<_> = mapping.map_or("", |parts| parts.0).split(['\'', '"']).skip(1).step_by(2).collect();
            self.mapped.extend(quoted.chunks_exact(2).map(|pair| (pair[0].into(), plain(Path::new(pair[1])))));
        }
    }
}

/// Without `..`, and relative if it lies under the current folder, since reports show it.
fn plain(path: &Path) -> PathBuf {
    let (Ok(whole), Ok(current)) = (path.canonicalize(), Path::new(".").canonicalize()) else { return path.into() };
    whole.strip_prefix(current).map_or(whole.clone(), |inner| if inner == "" { ".".into() } else { inner.into() })
}

/// The `site-packages` of an environment, which is given by its folder or its interpreter.
pub fn sites_of(python: &Path) -> Vec<PathBuf> {
    let above = |file: &Path| file.ancestors().skip(1).take(2).map(PathBuf::from).collect::<Vec<_>>();
    // The interpreter of a virtual environment is a link to that of another.
    let is_virtual = above(python).iter().any(|folder| folder.join("pyvenv.cfg").exists());
    let program = if is_virtual { python.into() } else { python.canonicalize().unwrap_or_default() };
    let prefixes = if python.is_dir() { vec![python.into()] } else { above(&program) };
    let version = Some(file_name(&program)).filter(|name| !python.is_dir() && name.starts_with("python3."));

    let mut sites = Vec::new();
    for prefix in prefixes {
        let settings = text_of(&prefix.join("pyvenv.cfg"));
        let setting = |key| settings.lines().find_map(|line| Some(line.strip_prefix(key)?.split_once('=')?.1.trim()));
        let user =
            dirs::home_dir().filter(|_| settings.is_empty() && version.is_some()).map(|home| home.join(".local"));
        let shares = setting("include-system-site-packages") == Some("true");
        let system = setting("home").filter(|_| shares).map(|programs| Path::new(programs).with_file_name(""));
        for folder in user.into_iter().chain([prefix.join("local"), prefix]).chain(system) {
            sites.extend(sites_under(&folder, version.as_deref()));
        }
    }
    sites
}

fn sites_under(prefix: &Path, version: Option<&str>) -> Vec<PathBuf> {
    let is_wanted = |name: &str| name == "python3" || version.map_or(name.starts_with("python3."), |own| name == own);
    // conda has a link called `python3.1`.
    let is_library = |folder: &PathBuf| is_wanted(&file_name(folder)) && !folder.is_symlink();
    let libraries = entries(&prefix.join("lib")).into_iter().rev().filter(is_library).chain([prefix.join("Lib")]);
    let sites = libraries.flat_map(|library| ["site-packages", "dist-packages"].map(|name| library.join(name)));
    sites.filter(|site| site.is_dir()).collect()
}

pub fn is_site(folder: &Path) -> bool {
    folder.ends_with("site-packages") || folder.ends_with("dist-packages")
}

pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// A folder's own files, and then those of the folders in it, down to `depth`.
pub(super) fn files_under(folder: &Path, depth: usize) -> Vec<PathBuf> {
    // What has an extension is taken for a file, which saves asking.
    let (mut files, folders): (Vec<_>, Vec<_>) =
        entries(folder).into_iter().partition(|path| path.extension().is_some());
    if depth > 1 && folders.len() <= MOST_FOLDERS {
        let sources = folders.iter().filter(|inner| !inner.ends_with("__pycache__"));
        files.extend(sources.flat_map(|inner| files_under(inner, depth - 1)));
    }
    files
}

/// Empty if it cannot be read.
pub(super) fn text_of(file: &Path) -> String {
    // Opening a pipe would wait for ever.
    if !file.is_file() {
        return String::new();
    }
    let bytes = std::fs::File::open(file).and_then(crate::syntax::Source::read_from).unwrap_or_default();
    encoding_rs::UTF_8.decode(&bytes).0.into()
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}

pub(super) fn is_compiled(file: &Path) -> bool {
    has_extension(file, "so") || has_extension(file, "pyd")
}

/// An import that is indented is optional, and does not count.
fn imports_torch(file: &Path) -> bool {
    text_of(file).lines().any(|line| {
        let module = line.strip_prefix("import ").or(line.strip_prefix("from "));
        module.is_some_and(|module| module.split([' ', '.', ',']).next() == Some("torch"))
    })
}

fn normal(name: &str) -> String {
    name.to_lowercase().replace(['-', '.'], "_")
}
