use super::Dim;
use crate::syntax::{Name, ast::Node};
use smallvec::SmallVec;
use std::ops::{Deref, DerefMut};
use std::{cell::Cell, fmt, rc::Rc};

pub type Axes = SmallVec<[Axis; 4]>;

/// One axis of a tensor. An operation that keeps an axis clones it, and so passes on its name and history.
#[derive(Clone)]
pub struct Axis(Rc<AxisParts>);

#[derive(Clone)]
pub struct AxisParts {
    pub size: Dim,
    pub name: Option<&'static Name>,
    /// The same in every tensor that has this axis.
    pub id: u32,
    /// The axes that were merged into this one, outermost first.
    pub factors: Option<Rc<Vec<Axis>>>,
    /// The operation that gave it its size.
    pub origin: Option<Node>,
    pub made: Made,
}

impl Deref for Axis {
    type Target = AxisParts;

    fn deref(&self) -> &AxisParts {
        &self.0
    }
}

impl DerefMut for Axis {
    fn deref_mut(&mut self) -> &mut AxisParts {
        Rc::make_mut(&mut self.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Made {
    /// Its size was written, as in `ones((2, 3))`.
    Given,
    Computed,
    /// A 1 put in by `None`, `expand_dims` or `keepdims`.
    Inserted,
    /// What is left of a slice that ran past the end.
    Clipped,
}

thread_local! {
    pub(super) static HERE: Cell<Option<Node>> = const { Cell::new(None) };
    pub(super) static AXES_MADE: Cell<u32> = const { Cell::new(0) };
}

/// The operation that is running, which is the origin of any axis made now.
#[inline]
pub fn here() -> Option<Node> {
    HERE.get()
}

/// While tsr's own code runs, the place stays that of the program's call.
#[inline]
pub fn set_here(site: Node) {
    if !site.span.source.is_library {
        HERE.with(|here| here.set(Some(site)));
    }
}

/// Afterwards the place is the same as before.
#[inline]
pub fn keeping_here<T>(run: impl FnOnce() -> T) -> T {
    let before = here();
    let result = run();
    if let Some(site) = before {
        set_here(site);
    }
    result
}

/// Any axis that is made from now on has a greater id than this.
#[inline]
pub fn axes_made() -> u32 {
    AXES_MADE.get()
}

pub fn clear_here() {
    HERE.set(None);
}

pub fn element_count(axes: &[Axis]) -> Dim {
    axes.iter().map(|axis| axis.size.clone()).product()
}

impl Axis {
    pub fn new(size: impl Into<Dim>) -> Self {
        let size = size.into();
        AXES_MADE.set(AXES_MADE.get().wrapping_add(1));
        let name = size.as_free().map(Name::declared);
        Self(Rc::new(AxisParts {
            size,
            name,
            id: AXES_MADE.get(),
            factors: None,
            origin: here(),
            made: Made::Computed,
        }))
    }

    /// The same axis with something changed.
    pub fn with(mut self, change: impl FnOnce(&mut AxisParts)) -> Self {
        change(&mut self);
        self
    }

    /// With what has been learnt of its size since it was made.
    #[inline]
    pub fn refreshed(&self) -> Self {
        match self.size {
            Dim::Int(_) => self.clone(),
            _ => self.clone().with(|axis| axis.size = axis.size.refreshed()),
        }
    }

    /// An axis whose size the program wrote, perhaps as a variable that lends it a name.
    pub fn given(size: impl Into<Dim>, name: Option<&'static Name>) -> Self {
        Self::new(size).with(|axis| (axis.name, axis.made) = (name.or(axis.name), Made::Given))
    }

    pub fn inserted() -> Self {
        Self::new(1).with(|axis| axis.made = Made::Inserted)
    }

    /// This axis if its size stays the same, else a new one.
    pub fn resized(&self, size: Dim) -> Self {
        if size == self.size { self.clone() } else { Self::new(size) }
    }

    /// The axis that steps through all of `parts`, the last fastest.
    pub fn merged(parts: &[Self]) -> Self {
        if let [only] = parts {
            return only.clone();
        }
        let factors: Vec<Self> = parts.iter().flat_map(Self::factors).cloned().collect();
        // A loop that keeps merging must not keep an ever longer list.
        Self::new(element_count(parts))
            .with(|axis| axis.factors = (2..=32).contains(&factors.len()).then(|| Rc::new(factors)))
    }

    pub fn factors(&self) -> &[Self] {
        self.factors.as_deref().map_or(std::slice::from_ref(self), Vec::as_slice)
    }

    /// The axis that results where two of equal size meet: the one that more is known about.
    pub fn joined(&self, other: &Self) -> Self {
        self.better_known(other).refreshed()
    }

    #[inline]
    pub fn better_known<'a>(&'a self, other: &'a Self) -> &'a Self {
        let knowledge = |axis: &Self| (!axis.size.depends_on_data(), axis.name.is_some(), axis.factors.is_some());
        if knowledge(other) > knowledge(self) { other } else { self }
    }

    /// Whether a loader has joined items along it, or the program calls it so.
    pub fn is_batch(&self) -> bool {
        self.name.is_some_and(|name| name.symbol.text() == "batch")
    }

    pub fn is_unit(&self) -> bool {
        self.size.is(1)
    }

    /// For kernels, which run only when every size is known.
    pub fn len(&self) -> usize {
        self.size.constant() as usize
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let size = self.size.refreshed();
        // A dim needs no name beside it, not even after `assert` has made it one with another.
        match self.name.filter(|name| {
            size.as_free().is_none() || ![&size, &self.size].iter().any(|size| size.as_free() == Some(name.symbol))
        }) {
            Some(name) => f.pad(&format!("{}={size}", name.symbol)),
            None => size.fmt(f),
        }
    }
}
