//! Writing a file whole or not at all.

use super::input::STRIDE;
use crate::code::{Code, Family};
use crate::error::{Error, Result, error};
use crate::limits::check_interrupt;
use crate::native::Native;
use crate::tensor::Tensor;
use std::io::{BufWriter, Write};
use std::{fs::File, path::Path};

pub struct Output<'a> {
    pub path: &'a Path,
    /// A writer still refuses what its format cannot hold, but nothing is written.
    pub is_rehearsal: bool,
}

impl Output<'_> {
    /// Has `write` fill a new file beside the old one, which it replaces only once it is complete.
    pub fn write<'t>(
        &self,
        tensors: impl IntoIterator<Item = &'t Tensor>,
        write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
    ) -> Result<()> {
        if self.is_rehearsal {
            return Ok(());
        }
        let result = match tensors.into_iter().find(|tensor| !tensor.has_data()) {
            Some(tensor) => Err(error!(Code::FileWrite, "{tensor} has no data").blame(tensor)),
            None => self.replace(write),
        };
        result.map_err(|mut error| {
            if error.family() == Family::File {
                error.code = Code::FileWrite;
            }
            error.within(format_args!("cannot save {}", self.path.display()))
        })
    }

    fn replace(&self, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
        // A symbolic link stays one, and the file behind it is replaced.
        let path = self.path.canonicalize().or_else(|_| std::path::absolute(self.path))?;
        let old = path.metadata().ok();
        match &old {
            Some(old) if !old.is_file() => {
                let error = error!(Code::FileWrite, "a folder or device has that name");
                return Err(if old.is_dir() { error.raising(Native::IsADirectoryError) } else { error });
            }
            Some(old) if old.permissions().readonly() => {
                return Err(error!(Code::FileWrite, "it is read-only").raising(Native::PermissionError));
            }
            _ => {}
        }
        // Not `tempfile_in`, whose files only their owner may read.
        let create = |path: &Path| File::create_new(path);
        let new = tempfile::Builder::new().prefix(".tsr-").make_in(path.parent().unwrap_or(&path), create)?;
        old.map_or(Ok(()), |old| new.as_file().set_permissions(old.permissions()))?;
        let mut writer = BufWriter::with_capacity(64 << 10, new.as_file());
        write(&mut writer)?;
        writer.into_inner().map_err(|fault| fault.into_error())?.sync_data()?;
        check_interrupt()?;
        Ok(new.persist(&path).map(drop).map_err(|fault| fault.error)?)
    }
}

/// Writes the bytes of the elements in row-major order.
pub fn write_elements(tensor: &Tensor, out: &mut dyn Write) -> Result<()> {
    let tensor = tensor.contiguous()?;
    let written = tensor.read(|view| {
        let (start, size) = (view.layout.offset as usize, view.dtype.size());
        let bytes = view.bytes.get(start.saturating_mul(size)..).unwrap_or_default();
        bytes[..view.layout.len() * size].chunks(STRIDE).try_for_each(|chunk| {
            check_interrupt()?;
            Ok(out.write_all(chunk)?)
        })
    });
    written.ok_or_else(Error::unknowable)?
}
