//! A tensor in a model: where its elements lie, in the model's file or in one beside it.

use super::super::{Depth, Input, Metadata, damaged, quoted};
use super::{graph, wire::Field};
use crate::error::{Result, error, fail};
use crate::kernels::DType::{self, *};
use crate::shape::Axis;
use crate::tensor::Tensor;
use rten_onnx::protobuf::varint::read_varint;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

#[rustfmt::skip]
const DTYPES: [(i64, DType); 13] = [
    (1, F32), (2, U8), (3, I8), (4, U16), (5, I16), (6, I32), (7, I64), (9, Bool), (10, F16), (11, F64), (12, U32),
    (13, U64), (16, BF16),
];

/// The dtype that ONNX gives this number.
pub fn dtype(element: i64) -> Option<DType> {
    DTYPES.iter().find(|each| each.0 == element).map(|each| each.1)
}

#[derive(Default)]
pub struct Stored {
    pub name: String,
    pub element: i64,
    pub sizes: Vec<i64>,
    pieces: Vec<Range<u64>>,
    has_varints: bool,
    is_external: bool,
    external: Metadata,
}

impl Stored {
    pub fn add(&mut self, field: &mut Field) -> Result<()> {
        match field.number {
            1 => self.sizes.extend(field.ints()?),
            2 => self.element = field.int()?,
            4 | 5 | 7 | 9 | 10 | 11 => {
                self.has_varints = matches!(field.number, 5 | 7 | 11);
                self.pieces.push(field.place.clone());
            }
            8 => self.name = field.text()?,
            13 => self.external.extend([graph::entry(field)?]),
            14 => self.is_external = field.int()? == 1,
            _ => {}
        }
        Ok(())
    }

    pub fn dtype(&self) -> Result<DType> {
        dtype(self.element).ok_or_else(|| {
            error!(Code::FileDtype, "{} has ONNX's dtype {}, which tsr does not have", quoted(&self.name), self.element)
        })
    }

    /// Its number of elements, unless that is absurd.
    pub fn count(&self) -> Result<u64> {
        let times = |count: i64, size: &i64| count.checked_mul(*size).filter(|count| *size >= 0 && *count < 1 << 60);
        let count = self.sizes.iter().try_fold(1, times).map(|count| count as u64);
        count.ok_or_else(|| damaged(format!("{} claims the shape {:?}", quoted(&self.name), self.sizes)))
    }

    /// Whether the script has its elements in place of its name.
    pub fn is_written_out(&self) -> bool {
        let most = if dtype(self.element).is_some_and(DType::is_float) { 1 } else { 8 };
        self.count().is_ok_and(|count| count <= most && self.sizes.len() <= 8)
    }

    pub fn tensor(&self, input: &mut Input, depth: Depth) -> Result<Tensor> {
        let (dtype, axes) = (self.dtype()?, self.sizes.iter().map(|size| Axis::new(*size)).collect());
        self.read(input, None)?;
        match depth {
            Depth::Data => Tensor::compute(dtype, axes, &[], |_, out| self.read(input, Some(out))),
            _ => Tensor::without_data(dtype, axes),
        }
    }

    /// Checks that the bytes are there, and copies them if there is somewhere to put them.
    pub fn read(&self, input: &mut Input, out: Option<&mut [u8]>) -> Result<()> {
        if !self.is_external {
            return self.read_pieces(input, &self.pieces, self.has_varints, out);
        }
        let number = |key: &str, default: u64| {
            let parsed = self.external.get(key).map_or(Ok(default), |text| text.parse());
            parsed.map_err(|_| damaged(format!("the {key} of {} is not a number of bytes", quoted(&self.name))))
        };
        let start = number("offset", 0)?;
        let end = start.saturating_add(number("length", self.count()? * self.dtype()?.size() as u64)?);
        Input::with(&self.external_path(input.path)?, input.depth, |file| {
            if end > file.length {
                fail!(
                    Code::FileDamaged,
                    "it is cut short: {} ends at byte {end} of {}",
                    quoted(&self.name),
                    file.length
                );
            }
            self.read_pieces(file, std::slice::from_ref(&(start..end)), false, out)
        })
    }

    fn external_path(&self, model: &Path) -> Result<PathBuf> {
        use std::path::Component::{CurDir, Normal};
        let location = self.external.get("location").map_or("", String::as_str);
        let path = model.with_file_name(location);
        // A download cache links both files into one other folder.
        let folders = [model.with_file_name(".").canonicalize(), model.canonicalize().map(|it| it.with_file_name(""))];
        let is_inside = |real: PathBuf| folders.iter().flatten().any(|folder| real.starts_with(folder));
        let descends = Path::new(location).components().all(|part| matches!(part, Normal(_) | CurDir));
        if !descends || !path.canonicalize().map_or(true, is_inside) {
            let (name, location) = (quoted(&self.name), quoted(location));
            fail!(Code::FileRead, "{name} has its data in {location}, which is outside the model's folder");
        }
        if !path.exists() {
            fail!(
                Code::FileRead,
                "{} has its data in {}, which is not beside it",
                quoted(&self.name),
                quoted(location)
            );
        }
        Ok(path)
    }

    fn read_pieces(
        &self,
        file: &mut Input,
        pieces: &[Range<u64>],
        varints: bool,
        out: Option<&mut [u8]>,
    ) -> Result<()> {
        let (dtype, count) = (self.dtype()?, self.count()?);
        let present: u64 = pieces.iter().map(|piece| piece.end - piece.start).sum();
        let (name, sizes) = (quoted(&self.name), &self.sizes);
        let misfit = || damaged(format!("{name} is {dtype}{sizes:?}, which does not fit its {present} bytes"));
        if if varints { present < count } else { present != count * dtype.size() as u64 } {
            return Err(misfit());
        }
        let Some(out) = out else { return Ok(()) };
        let mut done = 0;
        for piece in pieces {
            file.seek(SeekFrom::Start(piece.start))?;
            let length = piece.end - piece.start;
            if !varints {
                file.read_exact(&mut out[done..][..length as usize])?;
                done += length as usize;
                continue;
            }
            let mut reader = BufReader::new(file.by_ref().take(length));
            while let Ok(bits) = read_varint(&mut reader) {
                let element = out.get_mut(done..done + dtype.size()).ok_or_else(misfit)?;
                element.copy_from_slice(&bits.to_le_bytes()[..dtype.size()]);
                done += dtype.size();
            }
        }
        if dtype == Bool {
            out.iter_mut().for_each(|flag| *flag = (*flag != 0).into());
        }
        if done == out.len() { Ok(()) } else { Err(misfit()) }
    }
}
