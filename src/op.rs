//! What there is to know of an operation, apart from its rule and its kernel.
//!
//! Steps, warnings, origins and fixes refer to an [`Op`], and never to the name by which a program calls it. One that
//! they must tell from others is a static in its family's file. Any other gets a plain one from its registration.

/// Two are equal only if they are the same one.
pub struct Op {
    /// What traces and messages call it.
    pub name: &'static str,
    pub class: Class,
    pub in_torch: Needs,
    /// Whether PyTorch gives it pictures with their channels last in memory, if its input has them so.
    pub keeps_channels_last: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Its operands broadcast, and its result keeps their order in memory.
    Elementwise,
    Product,
    Join,
    Reduction,
    /// A softmax, which runs along an axis and keeps it.
    Normalisation,
    /// It regroups the elements in their order.
    Reshape,
    /// It may move an axis past another.
    Reorder,
    Index,
    /// It compares an input with a target, which should have one shape.
    Loss,
    /// It scales up the sides of a picture.
    Enlargement,
    /// It counts, so its result is meant to be broadcast and regrouped.
    Range,
    /// It gives the same elements in another dialect.
    Crossing,
    Other,
}

/// What PyTorch demands of the dtypes of an operation's tensors, and NumPy does not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    /// Up to this many of them must have one dtype.
    OneDType(usize),
    Floats,
    Numbers,
    /// The first is a condition, if there are others.
    BoolCondition,
}

impl Needs {
    pub const ALIKE: Self = Self::OneDType(usize::MAX);
}

impl Op {
    pub const fn new(name: &'static str, class: Class) -> Self {
        Self { name, class, in_torch: Needs::Nothing, keeps_channels_last: false }
    }

    pub const fn needing(self, in_torch: Needs) -> Self {
        Self { in_torch, ..self }
    }

    pub const fn on_pictures(self) -> Self {
        Self { keeps_channels_last: true, ..self }
    }

    /// One of which nothing but the name is known. Steps point to it, so it is kept for good.
    pub fn plain(name: &'static str) -> &'static Self {
        Box::leak(Box::new(Self::new(name, Class::Other)))
    }

    pub fn is_any_of(&self, ops: &[&Self]) -> bool {
        ops.contains(&self)
    }
}

impl PartialEq for Op {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
