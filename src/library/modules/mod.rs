//! The modules that are written in tsr's own language, and loaded on first use. No report shows their source.

use crate::eval::Registry;

pub fn register(r: &mut Registry) {
    if let Some(root) = std::env::var_os("TSR_LIBRARY") {
        let root = std::path::PathBuf::from(root);
        let mut paths = vec![root.clone()];
        while let Some(path) = paths.pop() {
            if path.is_dir() {
                paths.extend(path.read_dir().unwrap().flatten().map(|entry| entry.path()));
            } else if path.extension().is_some_and(|extension| extension == "tsr") {
                let name = path.strip_prefix(&root).unwrap().with_extension("").to_string_lossy().replace('/', ".");
                r.module(name.leak(), std::fs::read_to_string(&path).unwrap().leak());
            }
        }
    }
    for module in ["_builtins", "_blocks", "_counts", "_numpy"] {
        r.unimported(module);
    }
}
