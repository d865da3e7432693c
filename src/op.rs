//! What there is to know of an operation, apart from its rule and its kernel.
//!
//! Steps, warnings, origins and fixes refer to an [`Op`], and never to the name by which a program calls it. One that
//! they must tell from others is a static in its family's file. Any other gets one from its registration.

/// Two are equal only if they are the same one.
pub struct Op {
    /// What traces and messages call it.
    pub name: &'static str,
    pub class: Class,
    pub in_torch: Needs,
    pub order_in_torch: ResultOrder,
    /// Whether its parts save for the backward pass just what PyTorch does, so that a write to that may be refused.
    pub saves_as_torch: bool,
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
    /// It compares scores for classes with their labels.
    Classification,
    /// It is what a layer does to its input, and so says much of that.
    Layer,
    /// It scales up the sides of a picture.
    Enlargement,
    /// It counts, so its result is meant to be broadcast and regrouped.
    Range,
    /// It takes no more from a tensor than its type.
    Making,
    /// It gives the same elements in another dialect, or on another device.
    Crossing,
    Other,
}

/// What PyTorch demands of the dtypes of an operation's tensors, and NumPy does not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    /// Up to this many of them must have one dtype.
    OneDType(usize),
    /// As `OneDType`, for all of them, and that dtype is not `bool`.
    Factors,
    Floats,
    Reals,
    Numbers,
    /// The first is a condition, if there are others.
    BoolCondition,
}

/// How PyTorch lays out a new result in memory, when some input is not row-major.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ResultOrder {
    OfOperands,
    RowMajor,
    /// Pictures keep their channels last.
    OfPictures,
    /// It varies with the kernel that PyTorch picks, or nobody has looked.
    NotKnown,
}

impl Needs {
    pub const ALIKE: Self = Self::OneDType(usize::MAX);
}

impl Op {
    pub const fn new(name: &'static str, class: Class) -> Self {
        let order_in_torch = match class {
            Class::Elementwise => ResultOrder::OfOperands,
            Class::Product | Class::Normalisation | Class::Reshape | Class::Range => ResultOrder::RowMajor,
            _ => ResultOrder::NotKnown,
        };
        Self { name, class, in_torch: Needs::Nothing, order_in_torch, saves_as_torch: true }
    }

    pub const fn needing(self, in_torch: Needs) -> Self {
        Self { in_torch, ..self }
    }

    pub const fn on_pictures(self) -> Self {
        Self { order_in_torch: ResultOrder::OfPictures, ..self }
    }

    pub const fn row_major(self) -> Self {
        Self { order_in_torch: ResultOrder::RowMajor, ..self }
    }

    /// One that no other code names. Steps point to it, so it is kept for good.
    pub fn unlisted(name: &'static str, class: Class) -> &'static Self {
        Self::new(name, class).for_good()
    }

    pub fn for_good(self) -> &'static Self {
        Box::leak(Box::new(self))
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
