//! PyTorch's `.pt`: a zip archive of one pickle, and of the memory of each tensor in it.

use super::npz::plausible_member;
use super::output::write_elements;
use super::pickle::{self, Id, Object};
use super::{Depth, Named, Output, damaged, input, require_length};
use crate::dialect::Dialect;
use crate::error::{Error, Result, fail};
use crate::kernels::{DType, Layout};
use crate::limits::{check_interrupt, reserve};
use crate::shape::{Axis, Dim};
use crate::tensor::{Device, Tensor};
use rustc_hash::FxHashMap;
use std::io::{self, Read, Seek, Write};
use std::rc::Rc;
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

pub const PICKLE_NAME: &str = "data.pkl";
pub const MAX_DEPTH: usize = 100;
/// A container that is shared is copied to each place, which may add this many items.
const MOST_COPIES: usize = 1_000_000;

const STORAGES: [(DType, &str); 12] = [
    (DType::Bool, "Bool"),
    (DType::U8, "Byte"),
    (DType::I8, "Char"),
    (DType::I16, "Short"),
    (DType::I32, "Int"),
    (DType::I64, "Long"),
    (DType::F16, "Half"),
    (DType::BF16, "BFloat16"),
    (DType::F32, "Float"),
    (DType::F64, "Double"),
    (DType::C64, "ComplexFloat"),
    (DType::C128, "ComplexDouble"),
];

/// What a checkpoint holds.
pub enum Tree {
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Rc<str>),
    Tuple(Vec<Tree>),
    List(Vec<Tree>),
    Dict(Vec<(Tree, Tree)>),
    Tensor(Tensor),
    /// An object that only Python could make.
    Unknown,
}

impl Tree {
    /// Its tensors, each under the keys that lead to it.
    pub fn named(&self, path: &str) -> Named {
        let inside = |key: &dyn std::fmt::Display, item: &Self| {
            let path = if path.is_empty() { key.to_string() } else { format!("{path}.{key}") };
            item.named(&crate::error::abridged(&path, 300))
        };
        let entry = |(key, value): &(Self, Self)| match key {
            Self::Text(name) => inside(name, value),
            Self::Int(number) => inside(number, value),
            _ => inside(&"?", value),
        };
        match self {
            Self::Tensor(tensor) => vec![(path.into(), tensor.clone())],
            Self::Tuple(items) | Self::List(items) => {
                items.iter().zip(0..).flat_map(|(item, at)| inside(&at, item)).collect()
            }
            Self::Dict(entries) => entries.iter().flat_map(entry).collect(),
            _ => Named::new(),
        }
    }
}

struct Reader<'a, R> {
    archive: &'a mut ZipArchive<R>,
    folder: &'a str,
    length: u64,
    depth: Depth,
    objects: &'a [Object],
    storages: FxHashMap<Rc<str>, Tensor>,
    items_left: usize,
}

/// `folder` is what the names in the archive start with.
pub(super) fn read(
    archive: &mut ZipArchive<impl Read + Seek>,
    folder: &str,
    length: u64,
    depth: Depth,
) -> Result<Tree> {
    let index = archive.index_for_name(&format!("{folder}{PICKLE_NAME}")).ok_or_else(|| damaged("it has no pickle"))?;
    let (mut member, mut bytes) = (plausible_member(archive, index, length)?, Vec::new());
    let size = member.size();
    reserve(size.into(), || "its pickle".into())?;
    member.by_ref().take(size).read_to_end(&mut bytes)?;
    drop(member);
    let mut order = String::new();
    if let Ok(member) = archive.by_name(&format!("{folder}byteorder")) {
        member.take(3).read_to_string(&mut order)?;
    }
    if order == "big" {
        fail!(Code::FileUnsupported, "tsr does not read checkpoints from big-endian machines");
    }
    let (objects, root) = pickle::read(&bytes)?;
    let (storages, items_left) = (FxHashMap::default(), objects.len() + MOST_COPIES);
    Reader { archive, folder, length, depth, objects: &objects, storages, items_left }.tree(root, 0)
}

fn malformed() -> Error {
    damaged("a tensor in it is malformed")
}

impl<'a, R: Read + Seek> Reader<'a, R> {
    fn tree(&mut self, id: Id, depth: usize) -> Result<Tree> {
        check_interrupt()?;
        if depth > MAX_DEPTH {
            fail!(Code::LimitDepth, "it is nested more than {MAX_DEPTH} levels deep, or contains itself");
        }
        if self.items_left == 0 {
            fail!(Code::LimitAliases, "its shared parts would make more than {MOST_COPIES} items");
        }
        self.items_left -= 1;
        let objects = self.objects;
        let mut each = |items: &[Id]| items.iter().map(|item| self.tree(*item, depth + 1)).collect::<Result<Vec<_>>>();
        Ok(match &objects[id] {
            Object::None => Tree::None,
            Object::Bool(value) => Tree::Bool(*value),
            Object::Int(value) => Tree::Int(*value),
            Object::Float(value) => Tree::Float(*value),
            Object::Text(text) => Tree::Text(text.clone()),
            Object::Tuple(items) => Tree::Tuple(each(items)?),
            Object::List(items) => Tree::List(each(items)?),
            Object::Dict(parts) => {
                let mut parts = each(parts)?.into_iter();
                Tree::Dict(std::iter::from_fn(|| parts.next().zip(parts.next())).collect())
            }
            Object::Call(function, arguments) => match (&objects[*function], &objects[*arguments]) {
                (Object::Global(name), Object::Tuple(arguments)) => match (name.as_str(), &arguments[..]) {
                    ("torch._utils._rebuild_tensor_v2", [storage, offset, sizes, strides, ..]) => {
                        self.tensor(*storage, *offset, [*sizes, *strides])?
                    }
                    ("torch._utils._rebuild_parameter" | "torch.Size", [inner, ..]) => self.tree(*inner, depth + 1)?,
                    _ => Tree::Unknown,
                },
                _ => Tree::Unknown,
            },
            Object::Global(_) | Object::Reference(_) | Object::Other => Tree::Unknown,
        })
    }

    fn items(&self, id: Id) -> Result<&'a [Id]> {
        if let Object::Tuple(items) = &self.objects[id] { Ok(items) } else { Err(malformed()) }
    }

    fn natural(&self, id: Id) -> Result<i64> {
        match self.objects[id] {
            Object::Int(number @ 0..) => number.try_into().map_err(|_| malformed()),
            _ => Err(malformed()),
        }
    }

    fn tensor(&mut self, storage: Id, offset: Id, layout: [Id; 2]) -> Result<Tree> {
        let Some(storage) = self.storage(storage)? else { return Ok(Tree::Unknown) };
        let [sizes, strides] =
            layout.map(|id| self.items(id)?.iter().map(|item| self.natural(*item)).collect::<Result<Vec<_>>>());
        let (offset, sizes, strides) = (self.natural(offset)?, sizes?, strides?);
        let axes = sizes.iter().map(|size| Axis::new(*size)).collect();
        let reach = |(size, stride): (&i64, &i64)| i128::from(size - 1).saturating_mul(i128::from(*stride));
        let last = sizes.iter().zip(&strides).map(reach).fold(i128::from(offset), i128::saturating_add);
        let is_empty = sizes.contains(&0);
        if sizes.len() != strides.len() || (!is_empty && last >= storage.axes[0].len() as i128) {
            return Err(malformed());
        }
        // The stride of an axis of one element is never used, so nothing has checked it.
        let axis = |(size, stride): (&i64, &i64)| (*size as usize, if *size > 1 { *stride as isize } else { 1 });
        let arrange = |_: &Layout| match is_empty {
            true => Some(Layout::contiguous(sizes.iter().map(|size| *size as usize))),
            false => Some(Layout { offset: offset as isize, axes: sizes.iter().zip(&strides).map(axis).collect() }),
        };
        let view = storage.view(axes, arrange)?;
        Ok(Tree::Tensor(view.strided(&storage, |_| strides.iter().copied().map(Dim::Int).collect())))
    }

    /// The memory that a reference stands for, as a vector. `None` if tsr lacks its dtype.
    fn storage(&mut self, id: Id) -> Result<Option<Tensor>> {
        let objects = self.objects;
        let Object::Reference(parts) = objects[id] else { return Err(malformed()) };
        let [_, class, key, place, count] = *self.items(parts)? else { return Err(malformed()) };
        let [Object::Global(class), Object::Text(key), Object::Text(place)] =
            [class, key, place].map(|id| &objects[id])
        else {
            return Err(malformed());
        };
        let Some(&(dtype, _)) = STORAGES.iter().find(|(_, name)| *class == format!("torch.{name}Storage")) else {
            return Ok(None);
        };
        if let Some(earlier) = self.storages.get(key) {
            return Ok(Some(earlier.clone()));
        }
        let count = self.natural(count)?;
        let index = self.archive.index_for_name(&format!("{}data/{key}", self.folder)).ok_or_else(malformed)?;
        let mut member = plausible_member(self.archive, index, self.length)?;
        require_length(count as u128 * dtype.size() as u128, member.size())?;
        let storage =
            input::tensor(dtype, &[count as usize], self.depth, &mut member, false)?.with_dialect(Dialect::Torch);
        if self.depth == Depth::Data {
            // The checksum is tested on reaching the end.
            io::copy(&mut member.take(1 << 20), &mut io::sink())?;
        }
        storage.place(Device::named(place));
        self.storages.insert(key.clone(), storage.clone());
        Ok(Some(storage))
    }
}

/// Writes only what PyTorch reads with `weights_only=True`. Each tensor gets memory of its own.
pub fn save(output: &Output, tree: &Tree) -> Result<()> {
    let mut writer = Writer { bytes: vec![0x80, 2], tensors: Vec::new() };
    writer.write(tree)?;
    writer.bytes.push(b'.');
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    output.write(writer.tensors.iter().copied(), |out| {
        let mut archive = ZipWriter::new(out);
        for (name, bytes) in [(PICKLE_NAME, &writer.bytes[..]), ("byteorder", b"little"), ("version", b"3\n")] {
            archive.start_file(format!("archive/{name}"), options).map_err(io::Error::from)?;
            archive.write_all(bytes)?;
        }
        for (key, tensor) in writer.tensors.iter().enumerate() {
            let options = options.large_file(tensor.bytes() >= u32::MAX.into());
            archive.start_file(format!("archive/data/{key}"), options).map_err(io::Error::from)?;
            write_elements(tensor, &mut archive)?;
        }
        Ok(archive.finish().map(drop).map_err(io::Error::from)?)
    })
}

struct Writer<'a> {
    bytes: Vec<u8>,
    tensors: Vec<&'a Tensor>,
}

impl<'a> Writer<'a> {
    fn write(&mut self, tree: &'a Tree) -> Result<()> {
        match tree {
            Tree::None => self.bytes.push(b'N'),
            Tree::Bool(value) => self.bytes.push(if *value { 0x88 } else { 0x89 }),
            Tree::Int(value) => self.integer(*value),
            Tree::Float(value) => self.bytes.extend(std::iter::once(b'G').chain(value.to_be_bytes())),
            Tree::Text(text) => self.text(text),
            Tree::Tuple(items) => self.between(b"(", items, b't')?,
            Tree::List(items) => self.between(b"](", items, b'e')?,
            Tree::Dict(entries) => self.between(b"}(", entries.iter().flat_map(|(key, value)| [key, value]), b'u')?,
            Tree::Tensor(tensor) => self.tensor(tensor)?,
            Tree::Unknown => return Err(Error::unknowable()),
        }
        Ok(())
    }

    fn between(&mut self, start: &[u8], items: impl IntoIterator<Item = &'a Tree>, end: u8) -> Result<()> {
        self.bytes.extend(start);
        items.into_iter().try_for_each(|item| self.write(item))?;
        self.bytes.push(end);
        Ok(())
    }

    fn integer(&mut self, value: i128) {
        match i32::try_from(value) {
            Ok(small) => self.bytes.extend(std::iter::once(b'J').chain(small.to_le_bytes())),
            Err(_) => self.bytes.extend([0x8a, 16].into_iter().chain(value.to_le_bytes())),
        }
    }

    fn text(&mut self, text: &str) {
        self.bytes.push(b'X');
        self.bytes.extend((text.len() as u32).to_le_bytes());
        self.bytes.extend(text.as_bytes());
    }

    fn tensor(&mut self, tensor: &'a Tensor) -> Result<()> {
        let Some((_, class)) = STORAGES.iter().find(|(dtype, _)| *dtype == tensor.dtype) else {
            fail!(Code::FileDtype, "a checkpoint cannot hold {tensor}");
        };
        let layout = Layout::contiguous(tensor.axes.iter().map(Axis::len));
        self.bytes.extend(b"ctorch._utils\n_rebuild_tensor_v2\n((");
        self.text("storage");
        self.bytes.extend(format!("ctorch\n{class}Storage\n").as_bytes());
        self.text(&self.tensors.len().to_string());
        self.text("cpu");
        self.integer(layout.len() as i128);
        self.bytes.extend(b"tQK\0(");
        layout.axes.iter().for_each(|(size, _)| self.integer(*size as i128));
        self.bytes.extend(b"t(");
        layout.axes.iter().for_each(|(_, stride)| self.integer(*stride as i128));
        self.bytes.extend(b"t\x89ccollections\nOrderedDict\n)RtR");
        self.tensors.push(tensor);
        Ok(())
    }
}
