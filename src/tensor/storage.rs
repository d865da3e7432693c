use super::ledger::Lease;
use crate::journal::{Merge, Shared, State};
use crate::kernels::{Buffer, DType, Element, Scalar, random::Twister, with_element};
use crate::shape::{Built, Dim};
use crate::syntax::ast::Node;
use std::rc::Rc;

/// The memory behind a tensor and its views.
#[derive(Clone)]
pub struct Storage {
    pub contents: Contents,
    pub writes: Writes,
    /// Set while memory is being counted.
    pub lease: Option<Rc<Lease>>,
}

/// Those that a backward pass would notice.
#[derive(Clone, Default)]
pub struct Writes {
    pub count: u32,
    last: Option<Rc<Write>>,
}

impl Writes {
    /// Of memory that is written to more often, as a parameter's is, only the last write is remembered.
    const REMEMBERED: u32 = 16;

    pub fn add(&mut self, site: Option<Node>, layer: Option<Rc<Built>>, was_recorded: bool) {
        self.count += 1;
        let before = if self.count <= Self::REMEMBERED { self.last.take() } else { None };
        self.last = Some(Rc::new(Write { site, layer, was_recorded, before }));
    }

    /// The earliest that is remembered of those after the first `count`.
    pub fn first_after(&self, count: u32) -> Option<&Write> {
        let backwards = std::iter::successors(self.last.as_deref(), |write| write.before.as_deref());
        backwards.take(self.count.saturating_sub(count) as usize).last()
    }
}

pub struct Write {
    pub site: Option<Node>,
    /// The layer of the library's that has made it.
    pub layer: Option<Rc<Built>>,
    pub was_recorded: bool,
    before: Option<Rc<Write>>,
}

impl Storage {
    #[inline(always)]
    pub fn shared(contents: Contents) -> Rc<Shared<Self>> {
        Shared::new(Self { contents, writes: Writes::default(), lease: None })
    }
}

impl State for Storage {
    /// A write counts only if it is certain.
    fn merged(&self, other: &Self, _: &Merge) -> Self {
        let writes = if other.writes.count < self.writes.count { &other.writes } else { &self.writes };
        let lease = self.lease.clone().or(other.lease.clone());
        Self { contents: self.contents.merged(&other.contents), writes: writes.clone(), lease }
    }
}

/// What that memory holds. Missing data belongs here, so all views lose it together.
#[derive(Clone)]
pub enum Contents {
    Missing,
    /// As `Missing`, while nothing has been written to it, so that the extents of its tensors hold.
    Unwritten,
    /// Shared only with the journal, a scalar's views, or a write in progress; a change then copies it.
    Data(Rc<Buffer>),
    Dims(Rc<[Dim]>),
    /// Weights, which take no memory until data meets them.
    Undrawn(Rc<Draw>),
}

/// Random numbers: `offset + scale * x`, for `x` standard normal or uniform from 0 to 1.
pub struct Draw {
    pub dtype: DType,
    pub length: usize,
    pub is_normal: bool,
    pub offset: f64,
    pub scale: f64,
    pub seed: u32,
}

impl Draw {
    pub fn buffer(&self) -> Buffer {
        let (mut buffer, mut source) = (Buffer::zeroed(self.length * self.dtype.size()), Twister::from_seed(self.seed));
        let mut next = || {
            Scalar::Float(self.offset + self.scale * if self.is_normal { source.normal() } else { source.uniform() })
        };
        with_element!(self.dtype, T => bytemuck::cast_slice_mut(buffer.bytes_mut()).fill_with(|| T::from_scalar(next())));
        buffer
    }
}

impl Contents {
    pub fn change(&mut self, change: impl FnOnce(&mut [u8])) {
        match self {
            Self::Data(buffer) if super::keeps_data(buffer.bytes().len() / 8) => {
                change(Rc::make_mut(buffer).bytes_mut())
            }
            _ => *self = Self::Missing,
        }
    }

    fn merged(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Data(one), Self::Data(other)) if one == other => self.clone(),
            (Self::Undrawn(one), Self::Undrawn(other)) if Rc::ptr_eq(one, other) => self.clone(),
            (Self::Unwritten, Self::Unwritten) => Self::Unwritten,
            _ => Self::Missing,
        }
    }
}
