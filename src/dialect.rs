//! Whose rules a tensor follows. `tensor/dialect.rs` has those that look at tensors: promotion and refusals.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Dialect {
    #[default]
    NumPy,
    /// It comes last because it wins where the two meet.
    Torch,
}

impl Dialect {
    /// Whether one element is an immutable scalar, and not a view without axes.
    #[inline]
    pub fn has_scalars(self) -> bool {
        self == Self::NumPy
    }

    /// Whether a tensor has attributes of its own, can be derived from, and is a key by its identity.
    #[inline]
    pub fn tensors_are_objects(self) -> bool {
        self == Self::Torch
    }

    /// Whether strides decide what a program may do, so that they must be known without data too.
    #[inline]
    pub fn needs_strides(self) -> bool {
        self == Self::Torch
    }

    /// Whether an integer beside an index array counts as one too, and is not applied first.
    pub fn takes_integers_for_arrays(self) -> bool {
        self == Self::NumPy
    }

    pub fn has_negative_steps(self) -> bool {
        self == Self::NumPy
    }

    pub fn has_read_only_views(self) -> bool {
        self == Self::NumPy
    }

    /// Whether the first operand that has a say decides the order of a result in memory. If not, all must agree.
    pub fn first_operand_orders(self) -> bool {
        self == Self::Torch
    }

    /// Of two ways to write something, the one that its programs use.
    pub fn spells<T>(self, in_numpy: T, in_torch: T) -> T {
        match self {
            Self::NumPy => in_numpy,
            Self::Torch => in_torch,
        }
    }
}
