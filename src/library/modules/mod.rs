//! The modules that are written in tsr's own language, and loaded on first use. No report shows their source.

use crate::eval::{Registry, Sources};
use include_dir::{Dir, include_dir};

static MODULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/library/modules");

pub fn register(r: &mut Registry) {
    for module in ["_builtins", "_blocks", "_counts", "_numpy"] {
        r.unimported(module);
    }
}

pub fn sources() -> Sources {
    let mut sources = Sources::from_iter(super::onnx::MODULES.map(|(name, text)| (name.into(), text.as_bytes())));
    add_folder(&mut sources, &MODULES);
    sources
}

/// `os/path.tsr` is the module `os.path`.
fn add_folder(sources: &mut Sources, folder: &'static Dir) {
    for file in folder.files() {
        if let Some(path) = file.path().to_str().and_then(|path| path.strip_suffix(".tsr")) {
            sources.insert(path.replace('/', "."), file.contents());
        }
    }
    folder.dirs().for_each(|folder| add_folder(sources, folder));
}
