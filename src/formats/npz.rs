//! NumPy's `.npz`: a zip archive of `.npy` files.

use super::{Contents, Depth, Input, Loaded, Named, Output, checkpoint, damaged, foreign, npy, quoted};
use crate::code::Code;
use crate::error::{Error, Result, fail};
use crate::tensor::Tensor;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use zip::{CompressionMethod, ZipArchive, ZipWriter, read::ZipFile, result::ZipError, write::SimpleFileOptions};

/// Deflate cannot pack tighter than this.
const MAX_RATIO: u64 = 1032;

pub(super) fn is_start(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06")
}

impl From<ZipError> for Error {
    fn from(why: ZipError) -> Self {
        damaged(format!("the archive is cut short or damaged ({why})"))
    }
}

pub(super) fn read(input: &mut Input) -> Result<Loaded> {
    let (path, length, depth) = (input.path, input.length, input.depth);
    let mut archive = ZipArchive::new(BufReader::new(input))?;
    let names = archive.file_names().map(|name| Ok(name?.into_owned())).collect::<Result<Vec<_>>>()?;
    if let Some(folder) = names.iter().find_map(|name| name.strip_suffix(checkpoint::PICKLE_NAME)) {
        return Ok(Contents::Nested(checkpoint::read(&mut archive, folder, length, depth)?).into());
    }
    if names.iter().any(|name| name.starts_with("xl/workbook.") && !name.ends_with(".npy") || name == "content.xml") {
        return Err(foreign("a spreadsheet, so export it as CSV"));
    }
    let mut read_all = |depth| {
        let (mut tensors, mut unread) = (Named::new(), Vec::new());
        for (index, name) in names.iter().enumerate().filter(|(_, name)| !name.ends_with('/')) {
            let key = name.strip_suffix(".npy").unwrap_or(name).into();
            match read_member(&mut archive, index, length, depth)
                .map_err(|why| why.within(format!("in {}", quoted(name))))
            {
                Ok(tensor) => tensors.push((key, tensor)),
                Err(why) if why.code == Code::FileDtype => unread.push((key, why.within(path.display()))),
                Err(why) => return Err(why),
            }
        }
        Ok((tensors, unread))
    };
    // Every header is read first, so that nothing is unpacked unless all of it fits.
    let (mut tensors, unread) = read_all(Depth::Header)?;
    if depth == Depth::Data {
        super::reserve_for(&tensors)?;
        tensors = read_all(depth)?.0;
    }
    Ok(Loaded { unread, ..Contents::Many(tensors).into() })
}

/// Refuses one that claims more bytes than an archive of this length can hold.
pub(super) fn plausible_member<R: Read + Seek>(
    archive: &mut ZipArchive<R>,
    index: usize,
    length: u64,
) -> Result<ZipFile<'_, R>> {
    let member = archive.by_index(index)?;
    let ratio = if member.compression() == CompressionMethod::Stored { 1 } else { MAX_RATIO };
    if member.size() > member.compressed_size().min(length).saturating_mul(ratio) {
        fail!(Code::FileDamaged, "it claims {} bytes, which the archive cannot hold", member.size());
    }
    Ok(member)
}

fn read_member(archive: &mut ZipArchive<impl Read + Seek>, index: usize, length: u64, depth: Depth) -> Result<Tensor> {
    let mut member = plausible_member(archive, index, length)?;
    let tensor = npy::read(member.size(), depth, &mut member)?;
    if depth == Depth::Data {
        // The checksum is tested on reaching the end.
        io::copy(&mut member.take(1 << 20), &mut io::sink())?;
    }
    Ok(tensor)
}

/// Tells of its first fault, and then takes everything. A `ZipWriter` that is dropped tries to finish the archive, and
/// prints what it meets on the way.
struct Silenced<W> {
    inner: W,
    has_failed: bool,
    position: u64,
}

impl<W> Silenced<W> {
    fn attempt<T>(&mut self, pretended: T, act: impl FnOnce(&mut W) -> io::Result<T>) -> io::Result<T> {
        if self.has_failed { Ok(pretended) } else { act(&mut self.inner).inspect_err(|_| self.has_failed = true) }
    }
}

impl<W: Write> Write for Silenced<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(bytes.len(), |inner| inner.write(bytes)).inspect(|count| self.position += *count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt((), W::flush)
    }
}

impl<W: Seek> Seek for Silenced<W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let pretended = if let SeekFrom::Start(position) = to { position } else { self.position };
        self.attempt(pretended, |inner| inner.seek(to)).inspect(|position| self.position = *position)
    }
}

pub fn save(output: &Output, tensors: &[(String, Tensor)], is_compressed: bool) -> Result<()> {
    tensors.iter().try_for_each(|(_, tensor)| npy::require_numpy_dtype(tensor))?;
    let method = if is_compressed { CompressionMethod::Deflated } else { CompressionMethod::Stored };
    let options = SimpleFileOptions::default().compression_method(method).large_file(true);
    output.write(tensors.iter().map(|entry| &entry.1), |out| {
        let mut archive = ZipWriter::new(Silenced { inner: out, has_failed: false, position: 0 });
        for (name, tensor) in tensors {
            archive.start_file(format!("{name}.npy"), options).map_err(io::Error::from)?;
            npy::write(tensor, &mut archive)?;
        }
        Ok(archive.finish().map(drop).map_err(io::Error::from)?)
    })
}
