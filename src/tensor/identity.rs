//! A tensor as an object. Its axes never change, so one that the program reshapes in place points to its new self.

use super::variable::Variable;
use super::{Parts, Tensor};
use crate::journal::{Merge, Shared, State};
use std::{any::Any, rc::Rc};

/// What all names of one tensor share, and a program can change.
#[derive(Clone, Default)]
pub(super) struct Identity {
    pub is_parameter: bool,
    pub variable: Variable,
    /// Its class and attributes, which this layer does not look into.
    body: Option<Rc<dyn Any>>,
    /// What it is now, if that has changed. This has no identity of its own, which would make a cycle.
    replacement: Option<Tensor>,
    /// Its type before the first change, for merging with a path that made none.
    original: Option<Tensor>,
    /// Set if two paths left it with different ranks or dtypes.
    is_lost: bool,
}

impl State for Identity {
    fn merged(&self, other: &Self, _: &Merge) -> Self {
        let original = self.original.clone().or(other.original.clone());
        let [ours, theirs] = [self, other].map(|side| side.replacement.as_ref().or(original.as_ref()));
        let replacement = ours.zip(theirs).and_then(|(ours, theirs)| ours.merged(theirs)).map(|both| both.bare());
        let is_lost = original.is_some() && replacement.is_none();
        Self {
            is_parameter: self.is_parameter && other.is_parameter,
            variable: self.variable.merged(&other.variable),
            body: self.body.clone().or(other.body.clone()),
            replacement,
            original,
            is_lost: is_lost || self.is_lost || other.is_lost,
        }
    }
}

impl Tensor {
    pub(super) fn identity(&self) -> &Rc<Shared<Identity>> {
        self.identity.get_or_init(|| Shared::dating_from(self.id, Identity::default()))
    }

    /// The same for a tensor before and after a change in place.
    pub fn object_id(&self) -> u64 {
        self.identity.get().map_or(self.id, |identity| identity.id())
    }

    /// Whether `current` has anything to say.
    #[inline]
    pub fn is_replaced(&self) -> bool {
        self.identity.get().is_some_and(|identity| identity.read().replacement.is_some() || identity.read().is_lost)
    }

    /// What it is after any changes in place, if that is known.
    pub fn current(&self) -> Option<Self> {
        let Some(identity) = self.identity.get() else { return Some(self.clone()) };
        match &*identity.read() {
            Identity { is_lost: true, .. } => None,
            Identity { replacement: Some(now), .. } if now.id != self.id => Some(Self(Rc::new(Parts {
                identity: self.identity.clone(),
                dialect: self.dialect,
                ..Parts::clone(now)
            }))),
            _ => Some(self.clone()),
        }
    }

    /// Takes on the type and memory of `other`, under all of its names. `None` is a tensor that is not known.
    pub fn replace(&self, other: Option<&Self>) {
        let mut identity = self.identity().write();
        if identity.original.is_none() {
            identity.original =
                Self::without_data(self.dtype, self.axes.clone()).ok().inspect(|own| own.place_as(self));
        }
        identity.replacement = other.map(Self::bare);
        identity.is_lost = other.is_none();
    }

    #[inline]
    pub fn body(&self) -> Option<Rc<dyn Any>> {
        self.identity.get()?.read().body.clone()
    }

    pub fn set_body(&self, body: Rc<dyn Any>) {
        self.identity().write().body = Some(body);
    }
}
