//! Files as text, and places in it.

use super::{Depth, Input, quoted};
use crate::error::{Error, Result, error};
use crate::limits::reserve;
use encoding_rs::{Encoding, UTF_8};
use std::io::Read;

/// Text up to this size is read faster than anyone notices.
pub const SHORT: u64 = 1 << 20;

/// Whether a file that starts so may be text, and so is worth reading whole.
pub fn is_plausible(head: &[u8]) -> bool {
    Encoding::for_bom(head).is_some() || head.iter().filter(|byte| **byte < b'\t').count() <= 1 + head.len() / 64
}

/// Python spells some names with more hyphens than the web does.
pub fn encoding_named(name: &str) -> Result<&'static Encoding> {
    let label = name.to_lowercase().replace('_', "-").replace("-sig", "").replace("16-", "16");
    [label.clone(), label.replace('-', ""), label.replace("utf16", "utf-16")]
        .iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
        .ok_or_else(|| error!(Code::FileEncoding, "tsr knows no encoding {}", quoted(name)))
}

pub fn with_text<T>(
    input: &mut Input,
    encoding: Option<&str>,
    read: impl FnOnce(&mut Input, &str) -> Result<T>,
) -> Result<T> {
    if input.depth == Depth::Glance && input.length > SHORT {
        return Err(Error::unknowable());
    }
    let encoding = encoding.map_or(Ok(UTF_8), encoding_named)?;
    reserve(u128::from(input.length) * if encoding == UTF_8 { 1 } else { 4 }, || "its text".into())?;
    let mut bytes = vec![0; input.length as usize];
    input.read_exact(&mut bytes)?;
    let (text, encoding, is_malformed) = encoding.decode(&bytes);
    match is_malformed.then(|| text.find('\u{FFFD}')).flatten() {
        None => read(input, &text),
        Some(at) => Err(error!(Code::FileEncoding, "line {} is not {} text", line_at(&text, at), encoding.name())
            .help("name its encoding, as in `encoding=\"cp1252\"`, or save it as UTF-8")),
    }
}

/// The number of the line that a byte is on.
pub fn line_at(text: &str, at: usize) -> usize {
    let bytes = text.as_bytes();
    let ends_line = |at: &usize| bytes[*at] == b'\n' || (bytes[*at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
    1 + (0..at).filter(ends_line).count()
}

/// Each line without its end, and where it starts.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    lines.map(move |line| (line.as_ptr().addr() - text.as_ptr().addr(), line))
}

/// Makes room for one more row of numbers, within the memory limit.
pub fn make_room<T>(numbers: &mut Vec<T>, more: usize) -> Result<()> {
    if numbers.capacity() - numbers.len() < more {
        reserve((2 * (numbers.len() + more) * size_of::<T>()) as u128, || "its table".into())?;
        numbers.reserve(more);
    }
    Ok(())
}
