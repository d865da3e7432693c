//! `tsr info`: what data files hold, from their headers.

use super::output::Output;
use crate::error::{Result, abridged, count};
use crate::eval::{Event, Sink};
use crate::formats::{self, Contents, Depth, Loaded, checkpoint::Tree};
use crate::limits::byte_size;
use crate::render::{escaped, table};
use crate::shape::Axis;
use crate::syntax::Source;
use crate::tensor::Tensor;
use serde_json::json;
use std::path::{Path, PathBuf};

pub fn run(output: &Output, paths: &[PathBuf], is_json: bool) -> Result<()> {
    paths.iter().try_for_each(|path| match formats::load(path, Depth::Header, &Default::default()) {
        Ok(loaded) => describe(output, path, loaded, is_json),
        Err(error) if error.is_interrupt() => Err(error),
        Err(error) => output.emit(Event::Error(&at_argument(with_load(error), path))),
    })
}

/// This command takes none of the options that the help for a table names.
fn with_load(mut error: crate::error::Error) -> crate::error::Error {
    if let Some(help) = error.help.as_mut().filter(|help| help.contains('=')) {
        *help += "; `tsr info` has no such options, so use `tsr check -e 'load(FILE, …)'`";
    }
    error
}

/// Every diagnostic has a place, and here the only source is the command line.
pub fn at_argument(diagnostic: crate::error::Error, path: &Path) -> crate::error::Error {
    let source = Source::new("<argument>", &path.to_string_lossy(), 1);
    diagnostic.label(source.whole(), crate::error::Role::Primary, "")
}

fn describe(output: &Output, path: &Path, loaded: Loaded, is_json: bool) -> Result<()> {
    let file = path.to_string_lossy();
    let tensors = match loaded.contents {
        Contents::One(tensor) | Contents::Nested(Tree::Tensor(tensor)) => {
            vec![(path.file_stem().unwrap_or_default().to_string_lossy().into(), tensor)]
        }
        Contents::Nested(tree) => tree.named(""),
        Contents::Many(named) => named,
    };
    if is_json {
        for (name, tensor) in &tensors {
            let (dtype, shape) = (tensor.dtype.name(), Vec::from_iter(tensor.axes.iter().map(Axis::len)));
            output.show_json(&json!({"event": "tensor", "file": file, "name": name, "dtype": dtype, "shape": shape}));
        }
    } else {
        let elements = |tensor: &Tensor| tensor.count().known().unwrap_or(0) as u128;
        let total = |measure: &dyn Fn(&Tensor) -> u128| tensors.iter().map(|entry| measure(&entry.1)).sum();
        let (number, all) = (count(tensors.len(), "tensor"), count(total(&elements), "element"));
        output.show(&escaped(&format!("{file}: {number}, {all}, {}", byte_size(total(&Tensor::bytes)))));
        let rows = tensors.iter().map(|(name, x)| [one_line(name), x.to_string(), byte_size(x.bytes())]);
        let unread = loaded.unread.iter().map(|(name, _)| [one_line(name), "not read".into(), String::new()]);
        output.show(&table(["name", "type", "bytes"], rows.chain(unread), output.style()).to_string());
    }
    for (key, value) in &loaded.metadata {
        output.show(&escaped(&format!("{} = {}", one_line(key), one_line(value))));
    }
    let mut warnings = loaded.warnings.into_iter().chain(loaded.unread.into_iter().map(|entry| entry.1));
    warnings.try_for_each(|warning| output.emit(Event::Warning(&at_argument(warning, path))))
}

/// So that text from a file cannot pass for a line of tsr's own.
fn one_line(text: &str) -> String {
    abridged(text, 200).replace('\n', "\\n")
}
