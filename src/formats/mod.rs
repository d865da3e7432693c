//! Data files. `load` picks a reader by a file's content, and `save` picks a writer by its name.

pub mod checkpoint;
mod input;
pub mod loadtxt;
pub mod notebook;
mod npy;
pub mod npz;
pub mod onnx;
mod output;
mod pickle;
pub mod picture;
mod png;
pub mod safetensors;
mod sources;
pub mod table;
mod text;

pub use output::Output;
pub use sources::{Loads, source_of};

use crate::error::{Error, Result, abridged, error, fail};
use crate::tensor::Tensor;
use input::Input;
use std::{collections::BTreeMap, path::Path};

pub type Named = Vec<(String, Tensor)>;
pub type Metadata = BTreeMap<String, String>;

pub enum Contents {
    One(Tensor),
    Many(Named),
    Nested(checkpoint::Tree),
}

pub struct Loaded {
    pub contents: Contents,
    pub metadata: Metadata,
    pub warnings: Vec<Error>,
    /// The entries of an archive that have a dtype which tsr lacks, with the error that their use gives.
    pub unread: Vec<(String, Error)>,
}

impl From<Contents> for Loaded {
    fn from(contents: Contents) -> Self {
        Self { contents, metadata: Metadata::new(), warnings: Vec::new(), unread: Vec::new() }
    }
}

/// How much of a file is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Data,
    /// The tensors get no data. Text has no header, so it is still read whole.
    Header,
    /// As `Header`, but long text is unknowable, because someone is waiting for a hint.
    Glance,
}

const PICKLE: &str = "a Python pickle, which can run code and is never read";

const OLD_CHECKPOINT: &[u8] = b"\x80\x02\x8a\x0al\xfc\x9cF";

/// Files that people mistake for ones that tsr reads: how they start, and what they are.
const FOREIGN: [(&[&[u8]], &str); 8] = [
    (&[b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"(dp", b"(lp", b"}q", b"]q", b"cnumpy", b"ccopy"], PICKLE),
    (&[b"version https://git-lfs"], "a Git LFS pointer, and `git lfs pull` fetches the real file"),
    (&[b"\x1f\x8b"], "compressed with gzip, so unpack it first"),
    (&[b"\x89HDF"], "an HDF5 file"),
    (&[b"\x89PNG", b"\xff\xd8\xff"], "a picture"),
    (&[b"PAR1\x15"], "a Parquet file"),
    (&[b"GGUF"], "a GGUF file"),
    (&[b"\xd0\xcf\x11\xe0"], "a spreadsheet, so export it as CSV"),
];

pub fn load(path: &Path, depth: Depth, options: &table::Options) -> Result<Loaded> {
    Input::with(path, depth, |input| {
        let (head, extension) = (input.head()?, extension(path));
        match foreign_kind(&head) {
            _ if head.starts_with(npy::MAGIC) => Ok(Contents::One(npy::read(input.length, depth, input)?).into()),
            _ if npz::is_start(&head) => npz::read(input),
            _ if safetensors::is_start(&head) => safetensors::read(input),
            _ if safetensors::is_index(path) => safetensors::read_shards(input),
            _ if head.starts_with(OLD_CHECKPOINT) => {
                Err(error!(Code::FileUnsupported, "it is a checkpoint in the format from before PyTorch 1.6")
                    .help("load it and save it again with a later PyTorch"))
            }
            _ if onnx::is_start(&head) => onnx::weights(input),
            Some(what) => Err(foreign(what)),
            None if head.is_empty() => Err(damaged("it is empty")),
            None if extension == "onnx" => onnx::weights(input),
            None if matches!(&*extension, "npy" | "npz" | "safetensors" | "pt" | "pth")
                && !text::is_plausible(&head) =>
            {
                Err(damaged(format!("it does not start as a .{extension} file does")))
            }
            None if options.encoding.is_none() && !text::is_plausible(&head) => {
                Err(foreign("neither text nor in a format that tsr knows"))
            }
            None => table::read(input, options),
        }
    })
}

pub fn save(output: &Output, contents: &Contents) -> Result<()> {
    match (&*extension(output.path), contents) {
        ("npy", Contents::One(tensor)) => npy::save(output, tensor),
        ("npz", Contents::Many(tensors)) => npz::save(output, tensors, false),
        ("safetensors", Contents::Many(tensors)) => safetensors::save(output, tensors, &Metadata::new()),
        ("csv", _) => table::save(output, contents),
        ("png", Contents::One(tensor)) => png::save(output, tensor),
        (extension @ ("npy" | "png"), _) => {
            Err(error!(Code::TypeArgument, "a .{extension} file holds one tensor, but this is a dict")
                .help("a .npz or .safetensors file holds a dict"))
        }
        (extension @ ("npz" | "safetensors"), _) => {
            Err(error!(Code::TypeArgument, "a .{extension} file holds a dict of tensors, but this is one tensor")
                .help("give it a name, as in `{\"x\": x}`"))
        }
        _ => Err(error!(Code::FileFormat, "cannot tell a format from the name {}", output.path.display())
            .help("`save` writes .npy, .npz, .safetensors, .csv and .png")),
    }
}

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn foreign_kind(head: &[u8]) -> Option<&'static str> {
    FOREIGN.iter().find(|(starts, _)| starts.iter().any(|start| head.starts_with(start))).map(|kind| kind.1)
}

fn foreign(what: &str) -> Error {
    error!(Code::FileFormat, "it is {what}").help("tsr reads .npy, .npz, .safetensors, .pt, .onnx and delimited text")
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    error!(Code::FileDamaged, "{}", abridged(&cause.to_string(), 200))
}

fn require_length(needed: u128, present: u64) -> Result<()> {
    if needed > present.into() {
        fail!(Code::FileDamaged, "it is cut short: its header calls for {needed} bytes, and there are {present}");
    }
    Ok(())
}

/// Text from a file, fit for a message.
fn quoted(text: &str) -> String {
    let spelt = |next: char| if next.is_control() { next.escape_default().to_string() } else { next.into() };
    format!("`{}`", abridged(text, 60).chars().map(spelt).collect::<String>())
}

/// Fails unless the data of all these tensors would fit in memory together.
fn reserve_for(headers: &Named) -> Result<()> {
    let Some((_, largest)) = headers.iter().max_by_key(|entry| entry.1.bytes()) else { return Ok(()) };
    crate::limits::reserve(headers.iter().map(|entry| entry.1.bytes()).sum(), || match headers.len() {
        1 => largest.to_string(),
        all => format!("{largest}, with {} more,", all - 1),
    })
}
