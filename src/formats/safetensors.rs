//! `.safetensors`: the length of a JSON header, the header, and then the elements of each tensor.

use super::output::write_elements;
use super::{
    Contents, Depth, Input, Loaded, Metadata, Named, Output, damaged, input, quoted, require_length, reserve_for,
};
use crate::error::{Result, error, fail, joined};
use crate::kernels::DType;
use crate::limits::reserve;
use crate::shape::Axis;
use crate::tensor::Tensor;
use indexmap::IndexSet;
use serde_json::{Map, Value as Json, json};
use std::io::{BufReader, Read, Seek, SeekFrom, Write};
use std::{collections::HashSet, path::Path};

const METADATA_KEY: &str = "__metadata__";
/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;

/// Text may have a brace in ninth place too, but not after a control character.
pub(super) fn is_start(head: &[u8]) -> bool {
    head.get(8..).is_some_and(|header| header.trim_ascii_start().starts_with(b"{"))
        && (head[5..8] == [0; 3] || head[..8].iter().all(|byte| *byte == 0 || *byte >= 0x7f))
}

fn dtype_name(dtype: DType) -> String {
    dtype.name().to_uppercase()
}

pub(super) fn read(input: &mut Input) -> Result<Loaded> {
    let mut size = [0; 8];
    input.read_exact(&mut size)?;
    let size = u64::from_le_bytes(size);
    require_length(8 + u128::from(size), input.length)?;
    if size > MAX_HEADER {
        fail!(Code::FileDamaged, "its header claims {size} bytes, and the format allows {MAX_HEADER}");
    }
    // Parsed, a header takes many times its size.
    reserve(32 * u128::from(size), || "its header".into())?;
    let mut text = vec![0; size as usize];
    input.read_exact(&mut text)?;
    // This also checks that the tensors lie end to end, and that each has the bytes that its shape needs.
    let header: safetensors::tensor::Metadata =
        serde_json::from_slice(&text).map_err(|why| damaged(format!("its header is not valid: {why}")))?;
    require_length(8 + u128::from(size) + header.data_len() as u128, input.length)?;
    let mut entries: Vec<_> = header.tensors().into_iter().collect();
    entries.sort_by(|a, b| (a.1.data_offsets, &a.0).cmp(&(b.1.data_offsets, &b.0)));
    let (wanted, start) = (input.depth, 8 + size);
    let (mut known, mut unread) = (Vec::new(), Vec::new());
    for (name, entry) in entries {
        let stored = format!("{:?}", entry.dtype);
        match DType::all().find(|dtype| dtype_name(*dtype) == stored) {
            Some(dtype) => known.push((name, dtype, entry)),
            None => {
                let (sizes, path) = (joined(&entry.shape), input.path.display());
                let why =
                    error!(Code::FileDtype, "{path}: {} is {stored}[{sizes}], a dtype that tsr lacks", quoted(&name));
                unread.push((name, why));
            }
        }
    }
    let mut read_all = |depth| {
        let read = |(name, dtype, entry): &(String, DType, &safetensors::tensor::TensorInfo)| {
            input.seek(SeekFrom::Start(start + entry.data_offsets.0 as u64))?;
            Ok((name.clone(), input::tensor(*dtype, &entry.shape, depth, input, false)?))
        };
        known.iter().map(read).collect::<Result<Named>>()
    };
    let mut tensors = read_all(Depth::Header)?;
    if wanted == Depth::Data {
        reserve_for(&tensors)?;
        tensors = read_all(wanted)?;
    }
    let metadata = header.metadata().clone().into_iter().flatten().collect();
    Ok(Loaded { metadata, unread, ..Contents::Many(tensors).into() })
}

pub(super) fn is_index(path: &Path) -> bool {
    path.to_string_lossy().to_lowercase().ends_with(".safetensors.index.json")
}

/// A model in several files, which the index names in its `weight_map`.
pub(super) fn read_shards(input: &mut Input) -> Result<Loaded> {
    reserve(32 * u128::from(input.length), || "its index".into())?;
    let (folder, depth) = (input.path.parent().unwrap_or(Path::new("")), input.depth);
    let index: Json = serde_json::from_reader(BufReader::new(input))
        .map_err(|why| damaged(format!("it is not valid JSON: {why}")))?;
    let places = index["weight_map"].as_object().ok_or_else(|| damaged("it has no `weight_map`"))?;
    let (mut tensors, mut unread) = (Named::new(), Vec::new());
    for shard in places.values().collect::<IndexSet<_>>() {
        let is_beside = |name: &&str| Path::new(name).file_name().is_some_and(|own| own == *name);
        let name = shard.as_str().filter(is_beside).ok_or_else(|| damaged(format!("{shard} is no file beside it")))?;
        if !folder.join(name).is_file() {
            return Err(damaged(format!("it names the shard {shard}, which is not beside it")));
        }
        let loaded = load_partly(&folder.join(name), depth)?;
        if let Contents::Many(named) = loaded.contents {
            tensors.extend(named.into_iter().filter(|(name, _)| places.get(name).is_none_or(|place| place == shard)));
        }
        unread.extend(loaded.unread);
    }
    let found: HashSet<_> = tensors.iter().map(|entry| &entry.0).chain(unread.iter().map(|entry| &entry.0)).collect();
    if let Some((name, shard)) = places.iter().find(|(name, _)| !found.contains(name)) {
        return Err(damaged(format!("it has {} in {shard}, which lacks that tensor", quoted(name))));
    }
    Ok(Loaded { unread, ..Contents::Many(tensors).into() })
}

/// Writes the header itself, because the crate's writer holds every tensor's bytes and cannot be interrupted.
pub fn save(output: &Output, tensors: &[(String, Tensor)], metadata: &Metadata) -> Result<()> {
    if let Some((_, tensor)) = tensors.iter().find(|entry| entry.1.dtype == DType::C128) {
        let error = error!(Code::FileDtype, "a .safetensors file cannot hold c128").blame(tensor);
        return Err(error.help("save it as .npz, or convert it with `.astype(c64)`"));
    }
    if tensors.iter().any(|entry| entry.0 == METADATA_KEY) {
        fail!(Code::FileWrite, "a tensor in {} cannot be called `{METADATA_KEY}`", output.path.display());
    }
    // With the widest elements first, every tensor is aligned.
    let mut tensors: Vec<_> = tensors.iter().collect();
    tensors.sort_by_key(|entry| std::cmp::Reverse(entry.1.dtype.size()));
    output.write(tensors.iter().map(|entry| &entry.1), |out| {
        let (mut header, mut end) = (Map::new(), 0_usize);
        header.extend((!metadata.is_empty()).then(|| (METADATA_KEY.into(), json!(metadata))));
        for (name, tensor) in &tensors {
            let (start, shape) = (end, Vec::from_iter(tensor.axes.iter().map(Axis::len)));
            end = end.saturating_add(shape.iter().product::<usize>().saturating_mul(tensor.dtype.size()));
            let entry = json!({"dtype": dtype_name(tensor.dtype), "shape": shape, "data_offsets": [start, end]});
            header.insert(name.clone(), entry);
        }
        let mut header = Json::Object(header).to_string().into_bytes();
        header.resize(header.len().next_multiple_of(8), b' ');
        out.write_all(&(header.len() as u64).to_le_bytes())?;
        out.write_all(&header)?;
        tensors.iter().try_for_each(|entry| write_elements(&entry.1, out))
    })
}

/// The tensors and metadata of a file that must be in this format, and hold only dtypes that tsr has.
pub fn load(path: &Path, depth: Depth) -> Result<(Named, Metadata)> {
    let loaded = load_partly(path, depth)?;
    match (loaded.unread.into_iter().next(), loaded.contents) {
        (Some((_, why)), _) => Err(why),
        (None, Contents::Many(tensors)) => Ok((tensors, loaded.metadata)),
        _ => Err(damaged("it holds no tensors")),
    }
}

fn load_partly(path: &Path, depth: Depth) -> Result<Loaded> {
    Input::with(path, depth, |input| match input.head()? {
        head if is_start(&head) => read(input),
        head => Err(super::foreign(super::foreign_kind(&head).unwrap_or("not a .safetensors file"))),
    })
}
