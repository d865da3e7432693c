//! NumPy's `.npy`: a header that is a Python dict, and then the elements.

use super::output::write_elements;
use super::{Depth, Output, PICKLE, damaged, input, quoted, require_length};
use crate::error::{Result, error, fail};
use crate::kernels::DType;
use crate::ops::view::reversed_axes;
use crate::tensor::Tensor;
use serde_json::Value as Json;
use std::io::{Read, Write};

pub const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER: usize = 1 << 16;
const ALIGNMENT: usize = 64;

/// `length` is the number of bytes that `reader` has.
pub fn read(length: u64, depth: Depth, reader: &mut dyn Read) -> Result<Tensor> {
    let (mut start, mut size) = ([0; 8], [0; 4]);
    reader.read_exact(&mut start)?;
    let size_bytes = match start[6] {
        _ if !start.starts_with(MAGIC) => fail!(Code::FileDamaged, "it does not start as a .npy file does"),
        1 => 2,
        2 | 3 => 4,
        major => {
            fail!(Code::FileFormat, "it has version {major}.{} of the .npy format, and tsr knows 1 to 3", start[7])
        }
    };
    reader.read_exact(&mut size[..size_bytes])?;
    let size = u32::from_le_bytes(size) as usize;
    if size > MAX_HEADER {
        fail!(Code::FileDamaged, "its header claims {size} bytes, and no array needs more than {MAX_HEADER}");
    }
    let mut header = vec![0; size];
    reader.read_exact(&mut header)?;
    let (descr, is_column_major, mut shape) = parse_header(&String::from_utf8_lossy(&header))?;
    let dtype = dtype_of(&descr)?;
    let bytes = shape.iter().fold(dtype.size() as u128, |bytes, size| bytes.saturating_mul(*size as u128));
    require_length(bytes.saturating_add((start.len() + size_bytes + size) as u128), length)?;
    if is_column_major {
        shape.reverse();
    }
    let tensor = input::tensor(dtype, &shape, depth, reader, descr.starts_with('>'))?;
    if is_column_major { reversed_axes(&tensor) } else { Ok(tensor) }
}

/// Respelt, the dict is JSON, whose parser is safe on any input. Python 2 wrote an `L` after sizes.
fn parse_header(header: &str) -> Result<(String, bool, Vec<usize>)> {
    const RESPELLINGS: [(&str, &str); 8] = [
        ("'", "\""),
        ("(", "["),
        (")", "]"),
        ("L", ""),
        (",]", "]"),
        (",}", "}"),
        ("True", "true"),
        ("False", "false"),
    ];
    let compact: String = header.split_whitespace().collect();
    let json = RESPELLINGS.iter().fold(compact, |text, (python, json)| text.replace(python, json));
    if json.contains("\"descr\":[") {
        return Err(error!(Code::FileDtype, "it holds a structured array, and tsr has no dtype with fields")
            .help("save each field as an array of its own, with `np.savez`"));
    }
    let fields = |dict: Json| {
        let shape = dict["shape"].as_array()?.iter().map(|size| size.as_u64()?.try_into().ok());
        Some((dict["descr"].as_str()?.into(), dict["fortran_order"].as_bool()?, shape.collect::<Option<_>>()?))
    };
    let parsed = serde_json::from_str(&json).ok().and_then(fields);
    parsed
        .ok_or_else(|| damaged(format!("its header gives no valid dtype, order and shape: {}", quoted(header.trim()))))
}

fn dtype_of(descr: &str) -> Result<DType> {
    let code = descr.trim_start_matches(['<', '>', '|', '=']);
    let held = match (DType::all().find(|dtype| dtype.names()[2] == code && *dtype != DType::BF16), code.chars().next())
    {
        (Some(dtype), _) => return Ok(dtype),
        (_, Some('O')) => fail!(Code::FileFormat, "it holds objects as {PICKLE}"),
        (_, Some('U' | 'S')) => "strings",
        (_, Some('c' | 'f')) => "long doubles",
        (_, Some('M' | 'm')) => "dates or times",
        _ => "elements",
    };
    fail!(Code::FileDtype, "it holds {held} of dtype {}, which tsr does not have", quoted(descr))
}

pub fn save(output: &Output, tensor: &Tensor) -> Result<()> {
    require_numpy_dtype(tensor)?;
    output.write([tensor], |out| write(tensor, out))
}

pub fn require_numpy_dtype(tensor: &Tensor) -> Result<()> {
    if tensor.dtype == DType::BF16 {
        let error = error!(Code::FileDtype, "NumPy's files cannot hold bf16").blame(tensor);
        return Err(error.help("save it as .safetensors, or convert it with `.astype(f32)`, which is exact"));
    }
    Ok(())
}

pub fn write(tensor: &Tensor, out: &mut dyn Write) -> Result<()> {
    let (order, code) = (if tensor.dtype.size() == 1 { '|' } else { '<' }, tensor.dtype.names()[2]);
    let sizes = crate::error::joined(tensor.axes.iter().map(|axis| axis.len()));
    let comma = if tensor.rank() == 1 { "," } else { "" };
    let dict = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({sizes}{comma}), }}");
    let before = MAGIC.len() + 4;
    let size = (before + dict.len() + 1).next_multiple_of(ALIGNMENT) - before;
    out.write_all(&[MAGIC, &[1, 0], &(size as u16).to_le_bytes()].concat())?;
    writeln!(out, "{dict:0$}", size - 1)?;
    write_elements(tensor, out)
}
