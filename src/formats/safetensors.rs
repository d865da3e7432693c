//! `.safetensors`: the length of a JSON header, the header, and then the elements of each tensor.

use super::output::write_elements;
use super::{Depth, Input, Metadata, Named, Output, damaged, input, quoted, require_length, reserve_for};
use crate::error::{Result, error, fail};
use crate::kernels::DType;
use crate::limits::reserve;
use crate::shape::Axis;
use crate::tensor::Tensor;
use serde_json::{Map, Value as Json, json};
use std::io::{Read, Write};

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

pub(super) fn read(input: &mut Input) -> Result<(Named, Metadata)> {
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
    let wanted = input.depth;
    let mut read_all = |depth| {
        let read = |(name, entry): &(String, &safetensors::tensor::TensorInfo)| {
            let stored = format!("{:?}", entry.dtype);
            let dtype = DType::all().find(|dtype| dtype_name(*dtype) == stored).ok_or_else(|| {
                error!(Code::FileDtype, "{} has dtype {stored}, which tsr does not have", quoted(name))
            })?;
            Ok((name.clone(), input::tensor(dtype, &entry.shape, depth, input, false)?))
        };
        entries.iter().map(read).collect::<Result<Named>>()
    };
    let mut tensors = read_all(Depth::Header)?;
    if wanted == Depth::Data {
        reserve_for(&tensors)?;
        tensors = read_all(wanted)?;
    }
    Ok((tensors, header.metadata().clone().into_iter().flatten().collect()))
}

/// Writes the header itself, because the crate's writer holds every tensor's bytes and cannot be interrupted.
pub fn save(output: &Output, tensors: &[(String, Tensor)], metadata: &Metadata) -> Result<()> {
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

/// The tensors and metadata of a file that must be in this format.
pub fn load(path: &std::path::Path, depth: Depth) -> Result<(Named, Metadata)> {
    Input::with(path, depth, |input| match input.head()? {
        head if is_start(&head) => read(input),
        head => Err(super::foreign(super::foreign_kind(&head).unwrap_or("not a .safetensors file"))),
    })
}
