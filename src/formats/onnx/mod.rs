//! ONNX models: their weights, and their graphs as scripts. The interpreter alone knows any shape rule.

mod body;
mod fold;
mod forms;
mod graph;
mod operators;
mod script;
mod site;
mod stored;
mod survey;
mod term;
mod text;
mod wire;

pub use fold::is_open;
pub use script::Script;
pub use survey::Shapes;

use super::{Contents, Depth, Input, Loaded, Named, damaged, extension, foreign, foreign_kind, reserve_for};
use crate::error::{Error, Result};
use crate::syntax::Source;
use std::path::Path;

/// The module `tsr.ops`, from which scripts import what the bare names lack.
pub const LIBRARY: &str = include_str!("ops.tsr");
const HEADING: &str = "# Imported from ONNX, opset";
const NODE_MARK: &str = "  # ";

/// The field that gives the format's version, and then the tag of a later one.
pub(super) fn is_start(head: &[u8]) -> bool {
    matches!(head, [0x08, 1..32, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42, ..])
}

/// Whether a file that was given as a script is a model.
pub fn is_model(path: &Path) -> bool {
    let starts_as_one = || Input::with(path, Depth::Header, |input| input.head()).is_ok_and(|head| is_start(&head));
    path.is_file() && (extension(path) == "onnx" || starts_as_one())
}

/// The initializers, and the constants that are too large to be written in the script.
pub(super) fn weights(input: &mut Input) -> Result<Loaded> {
    let (graph, wanted) = (graph::read(input)?, input.depth);
    let mut read_all = |depth| {
        let all = graph.initializers.iter().chain(graph.constants.iter().filter(|stored| !stored.is_written_out()));
        all.map(|stored| Ok((stored.name.clone(), stored.tensor(input, depth)?))).collect::<Result<Named>>()
    };
    let mut tensors = read_all(Depth::Header)?;
    if wanted == Depth::Data {
        reserve_for(&tensors)?;
        tensors = read_all(wanted)?;
    }
    Ok(Loaded { metadata: graph.metadata, ..Contents::Many(tensors).into() })
}

pub fn script(path: &Path, shapes: &Shapes) -> Result<Script> {
    Input::with(path, Depth::Header, |input| {
        let head = input.head()?;
        match foreign_kind(&head) {
            Some(what) => Err(foreign(what)),
            None if head.is_empty() => Err(damaged("it is empty")),
            None => script::write(&graph::read(input)?, input, shapes),
        }
    })
}

impl Script {
    /// Its name is in angle brackets because its lines are not those of any file.
    pub fn source(&self, path: &Path) -> Result<&'static Source> {
        Ok(Source::decode(&format!("<{}>", path.display()), self.text.as_bytes(), 1)?)
    }
}

/// Names the node in a diagnostic that lies in an imported script.
pub fn with_node(mut diagnostic: Error) -> Error {
    let span = diagnostic.primary().filter(|span| span.source.text.starts_with(HEADING));
    if let Some((_, node)) = span.and_then(|span| span.whole_line().text().rsplit_once(NODE_MARK)) {
        diagnostic.message = format!("in node `{node}`: {}", diagnostic.message);
    }
    diagnostic
}

#[test]
fn the_manual_lists_every_operator() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/onnx.md");
    let (page, heading) = (std::fs::read_to_string(path).unwrap(), "## Operators\n\n");
    let mut names: Vec<_> = operators::TABLE.iter().flat_map(|row| row.0.split(' ')).collect();
    names.sort_unstable();
    let list = textwrap::fill(&format!("These {}: {}.", names.len(), names.join(", ")), 120);
    let fresh = format!("{}{heading}{list}\n", page.split(heading).next().unwrap());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, fresh).unwrap();
    }
    assert!(page == fresh, "docs/onnx.md is stale: run `UPDATE_DOCS=1 cargo test operator`");
}
