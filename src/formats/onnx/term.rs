//! How the script refers to one tensor of the graph.

use super::super::Input;
use super::{stored::Stored, text};
use crate::error::{Result, joined};
use crate::kernels::{DType, Kind};

/// Longer vectors are neither read nor folded.
pub const MOST_ITEMS: usize = 64;

#[derive(Clone)]
pub struct Term {
    /// An expression for the tensor, which needs no brackets around it.
    pub text: String,
    pub dtype: DType,
    /// The elements of a scalar or short vector that is a constant, or is made from sizes.
    pub items: Option<Vec<Item>>,
    pub is_scalar: bool,
    /// The sizes of its axes, if the model states them.
    pub shape: Option<Vec<Item>>,
    /// Whether it comes from a node whose sizes in a check may not be those of every run.
    pub is_doubted: bool,
}

#[derive(Clone, PartialEq)]
pub enum Item {
    Int(i64),
    /// Any other literal.
    Number(String),
    /// An integer expression that is never negative.
    Size(String),
    /// One that may be.
    Signed(String),
    /// A tuple of sizes whose length is not known.
    Run(String),
}

impl Item {
    pub fn int(&self) -> Option<i64> {
        if let Self::Int(int) = self { Some(*int) } else { None }
    }

    pub fn is_natural(&self) -> bool {
        matches!(self, Self::Size(_) | Self::Int(0..))
    }

    pub fn is_run(&self) -> bool {
        matches!(self, Self::Run(_))
    }

    /// As written beside an operator.
    pub fn operand(&self) -> String {
        if self.to_string().contains(' ') { format!("({self})") } else { self.to_string() }
    }
}

impl std::fmt::Display for Item {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Int(int) => write!(f, "{int}"),
            Self::Number(text) | Self::Size(text) | Self::Signed(text) => f.write_str(text),
            Self::Run(text) => write!(f, "*{text}"),
        }
    }
}

impl Term {
    pub fn variable(text: String, dtype: DType) -> Self {
        Self { text, dtype, items: None, is_scalar: false, shape: None, is_doubted: false }
    }

    pub fn of_items(items: Vec<Item>, is_scalar: bool, dtype: DType) -> Self {
        let elements = if is_scalar { joined(&items) } else { format!("[{}]", joined(&items)) };
        Self { items: Some(items), is_scalar, ..Self::variable(format!("array({elements}, {dtype})"), dtype) }
    }

    pub fn of_stored(stored: &Stored, input: &mut Input) -> Result<Self> {
        let (dtype, count, rank) = (stored.dtype()?, stored.count()? as usize, stored.sizes.len());
        let mut term = Self::variable(format!("weights[{}]", text::string(&stored.name)), dtype);
        if stored.is_written_out() || (rank == 1 && count <= MOST_ITEMS) {
            let mut bytes = vec![0; count * dtype.size()];
            stored.read(input, Some(&mut bytes))?;
            let items = bytes.chunks(dtype.size()).map(|bytes| element(dtype, bytes)).collect();
            let written = Self::of_items(items, rank == 0, dtype);
            term = match rank {
                2.. => Self::variable(format!("{}.reshape({})", written.text, joined(&stored.sizes)), dtype),
                _ if stored.is_written_out() => written,
                _ => Self { text: term.text, ..written },
            };
        } else {
            stored.read(input, None)?;
        }
        Ok(Self { shape: Some(stored.sizes.iter().copied().map(Item::Int).collect()), ..term })
    }

    /// The size of an axis, unless it is known to have no such axis.
    pub fn size(&self, axis: usize) -> Option<Item> {
        match &self.shape {
            Some(sizes) => sizes.get(axis).cloned(),
            None => Some(Item::Size(format!("{}.shape[{axis}]", self.text))),
        }
    }

    /// As a Python number or tuple.
    pub fn plain(&self) -> String {
        match self.items.as_deref() {
            None => format!("{}.tolist()", self.text),
            Some([Item::Run(run)]) => run.clone(),
            Some([item]) if self.is_scalar => item.to_string(),
            Some(items) => text::tuple(&Vec::from_iter(items.iter().map(Item::to_string))),
        }
    }

    /// As a Python number, for an input with one element.
    pub fn single(&self) -> String {
        match self.counted() {
            Some([item]) => item.to_string(),
            _ => format!("{}.item()", self.text),
        }
    }

    /// As a Python number beside an operator, for a scalar.
    pub fn weak(&self) -> String {
        self.counted().and_then(<[Item]>::first).map_or_else(|| self.text.clone(), Item::operand)
    }

    /// The items, if their number is known.
    pub fn counted(&self) -> Option<&[Item]> {
        self.items.as_deref().filter(|items| !items.iter().any(Item::is_run))
    }

    pub fn ints(&self) -> Option<Vec<i64>> {
        self.items.as_ref()?.iter().map(Item::int).collect()
    }
}

fn element(dtype: DType, bytes: &[u8]) -> Item {
    let bits = bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(*byte));
    let spare = 64 - 8 * bytes.len();
    match dtype {
        DType::F16 => Item::Number(text::float(half::f16::from_bits(bits as u16).to_f32())),
        DType::BF16 => Item::Number(text::float(half::bf16::from_bits(bits as u16).to_f32())),
        DType::F32 => Item::Number(text::float(f32::from_bits(bits as u32))),
        DType::F64 => Item::Number(text::float(f64::from_bits(bits))),
        _ if dtype.kind() == Kind::Signed => Item::Int((bits << spare) as i64 >> spare),
        _ => bits.try_into().map_or_else(|_| Item::Number(bits.to_string()), Item::Int),
    }
}
