//! Writes comma-separated numbers that read back exactly.

use super::super::{Contents, Output};
use super::number::is_datum;
use crate::error::{Error, Result, error, fail};
use crate::kernels::Scalar;
use crate::limits::check_interrupt;
use crate::tensor::Tensor;
use std::io::Write;

/// A vector is one column, and a dict of vectors is columns under their names.
pub fn save(output: &Output, contents: &Contents) -> Result<()> {
    let (names, tensors): (Vec<_>, Vec<_>) = match contents {
        Contents::One(tensor) => (Vec::new(), vec![tensor]),
        Contents::Nested(_) => fail!(Code::TypeArgument, "a .csv file cannot hold a checkpoint"),
        Contents::Many(named) => named.iter().map(|(name, tensor)| (as_text(name), tensor)).unzip(),
    };
    let Some(first) = tensors.first() else { fail!(Code::FileWrite, "a table needs a column, and this dict is empty") };
    for tensor in &tensors {
        if tensor.rank() > 2 || (tensor.rank() != 1 && !names.is_empty()) {
            let error =
                error!(Code::ShapeRank, "a .csv file holds a matrix, a vector or a dict of vectors, not {tensor}");
            return Err(error.help("reshape it, or save it as .npy or .npz").blame(tensor));
        }
        if !names.is_empty() {
            crate::shape::require(first.size(0).equals(tensor.size(0))).map_err(|why| {
                let error = error!(Code::ShapeJoin, "columns must be equally long, but these are {first} and {tensor}");
                error.blame_axis(first, 0).blame_axis(tensor, 0).because(why)
            })?;
        }
    }
    output.write(tensors.iter().copied(), |out| {
        if !names.is_empty() {
            writeln!(out, "{}", names.join(","))?;
        }
        for row in 0..first.axes.first().map_or(1, |axis| axis.len()) {
            check_interrupt()?;
            for (at, tensor) in tensors.iter().enumerate() {
                out.write_all(if at > 0 { b"," } else { b"" })?;
                write_row(tensor, row, out)?;
            }
            writeln!(out)?;
        }
        Ok(())
    })
}

fn write_row(tensor: &Tensor, row: usize, out: &mut impl Write) -> Result<()> {
    let written = tensor.read(|view| {
        let axis = |at: usize| view.layout.axes.get(at).copied().unwrap_or((1, 0));
        (0..axis(1).0 as isize).try_for_each(|column| {
            out.write_all(if column > 0 { b"," } else { b"" })?;
            match view.at(view.layout.offset + row as isize * axis(0).1 + column * axis(1).1) {
                Scalar::Bool(value) => write!(out, "{}", u8::from(value)),
                Scalar::Int(value) => write!(out, "{value}"),
                Scalar::Unsigned(value) => write!(out, "{value}"),
                Scalar::Float(value) => write!(out, "{value:?}"),
                Scalar::Complex([re, im]) => write!(out, "{re:?}{im:+?}j"),
            }
        })
    });
    Ok(written.ok_or_else(Error::unknowable)??)
}

/// An apostrophe keeps a spreadsheet from running a name as a formula, and any reader from taking it for a number.
/// A name that starts with such apostrophes itself gets one more, so that reading can take exactly one off.
pub fn needs_apostrophe(name: &str) -> bool {
    let name = name.trim_start_matches('\'');
    name.trim_start().starts_with(['=', '+', '-', '@']) || name.starts_with(['\t', '\r']) || is_datum(name.trim())
}

fn as_text(name: &str) -> String {
    let name = if needs_apostrophe(name) { format!("'{name}") } else { name.into() };
    let is_plain = !name.is_empty() && name.chars().all(|next| next.is_alphanumeric() || "_.".contains(next));
    if is_plain { name } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}
