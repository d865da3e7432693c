//! A file that is being read, with a progress bar and an eye on Ctrl-C.

use super::{Depth, damaged, sources};
use crate::error::{Error, Result, error, fail};
use crate::kernels::DType;
use crate::limits::{check_interrupt, is_interrupted};
use crate::native::Native;
use crate::shape::Axis;
use crate::tensor::Tensor;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::time::{Duration, Instant, SystemTime};
use std::{fs::File, path::Path};

/// Ctrl-C and the bar are seen to after this many bytes.
pub const STRIDE: usize = 4 << 20;
/// A load that takes less shows no bar.
const PATIENCE: Duration = Duration::from_millis(400);

pub struct Input<'a> {
    pub path: &'a Path,
    pub length: u64,
    pub modified: Option<SystemTime>,
    pub depth: Depth,
    file: File,
    position: u64,
    started: Instant,
    bar: Option<ProgressBar>,
}

impl<'a> Input<'a> {
    /// Opens a file for `read`, and names it in any error.
    pub fn with<T>(path: &'a Path, depth: Depth, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = sources::noting(path, || read(&mut Self::open(path, depth)?));
        check_interrupt()?;
        result.map_err(|error| error.within(format_args!("cannot load {}", path.display())))
    }

    fn open(path: &'a Path, depth: Depth) -> Result<Self> {
        // Asked first, because opening a pipe can wait for ever.
        let facts = path.metadata()?;
        if facts.is_dir() {
            return Err(error!(Code::FileRead, "it is a folder, not a file").raising(Native::IsADirectoryError));
        } else if !facts.is_file() {
            fail!(Code::FileRead, "it is a device or pipe, not a file");
        }
        let (file, length, modified) = (File::open(path)?, facts.len(), facts.modified().ok());
        Ok(Self { path, length, modified, depth, file, position: 0, started: Instant::now(), bar: None })
    }

    /// The first bytes, which stay to be read.
    pub fn head(&mut self) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        self.by_ref().take(4096).read_to_end(&mut head)?;
        self.rewind()?;
        Ok(head)
    }

    /// Moves the bar, which draws itself only on a terminal.
    pub fn show_progress(&mut self, position: u64) {
        if self.bar.is_none() && self.depth == Depth::Data && self.started.elapsed() > PATIENCE {
            let style = ProgressStyle::with_template("loading {wide_bar} {decimal_bytes}/{decimal_total_bytes}");
            let bar = ProgressBar::new(self.length).with_finish(ProgressFinish::AndClear);
            self.bar = style.ok().map(|style| bar.with_style(style));
        }
        self.bar.iter().for_each(|bar| bar.set_position(position));
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if is_interrupted() {
            return Err(ErrorKind::Other.into());
        }
        let most = buffer.len().min(STRIDE);
        let count = self.file.read(&mut buffer[..most])?;
        self.position += count as u64;
        self.show_progress(self.position);
        Ok(count)
    }
}

impl Seek for Input<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to).inspect(|position| self.position = *position)
    }
}

impl From<io::Error> for Error {
    fn from(why: io::Error) -> Self {
        match why.kind() {
            ErrorKind::UnexpectedEof => damaged("it is cut short"),
            ErrorKind::InvalidData | ErrorKind::InvalidInput => damaged(why),
            ErrorKind::NotFound => error!(Code::FileRead, "there is no such file or folder")
                .help("paths are relative to the current folder, not to the script")
                .raising(Native::FileNotFoundError),
            ErrorKind::PermissionDenied => error!(Code::FileRead, "{why}").raising(Native::PermissionError),
            _ => error!(Code::FileRead, "{why}"),
        }
    }
}

/// A tensor whose row-major elements come next in `reader`.
pub fn tensor(dtype: DType, shape: &[usize], depth: Depth, reader: &mut dyn Read, is_swapped: bool) -> Result<Tensor> {
    if shape.iter().any(|size| i64::try_from(*size).is_err()) {
        fail!(Code::FileDamaged, "its header gives a size that does not fit in 64 bits");
    }
    let axes = shape.iter().map(|size| Axis::new(*size)).collect();
    if depth != Depth::Data {
        return Tensor::without_data(dtype, axes);
    }
    Tensor::compute(dtype, axes, &[], |_, out| {
        reader.read_exact(out)?;
        if dtype == DType::Bool {
            out.iter_mut().for_each(|flag| *flag = (*flag != 0).into());
        } else if is_swapped {
            out.chunks_exact_mut(dtype.real().size()).for_each(<[u8]>::reverse);
        }
        Ok(())
    })
}
