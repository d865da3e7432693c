//! The modules that are written in tsr's own language, and loaded on first use. No report shows their source.

use crate::eval::Registry;
use include_dir::{Dir, include_dir};

static MODULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/library/modules");

pub fn register(r: &mut Registry) {
    register_folder(r, &MODULES);
    for module in ["_builtins", "_blocks", "_counts", "_numpy"] {
        r.unimported(module);
    }
}

/// `os/path.tsr` is the module `os.path`.
fn register_folder(r: &mut Registry, folder: &'static Dir) {
    for file in folder.files() {
        if let Some(path) = file.path().to_str().and_then(|path| path.strip_suffix(".tsr")) {
            r.module(&path.replace('/', "."), file.contents());
        }
    }
    folder.dirs().for_each(|folder| register_folder(r, folder));
}
