//! Taking changes back. Everything that a program can change lives in a [`Shared`], so following both sides of an
//! unknown condition, or trying an input without running it, is one mechanism.

use crate::shape::Dim;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::any::Any;
use std::cell::{Cell, Ref, RefCell, RefMut};
use std::ops::RangeInclusive;
use std::rc::Rc;

/// How the two states that are being merged are related.
#[derive(Clone)]
pub enum Relation {
    /// One of the two came about.
    Either,
    /// The second is the first after one more pass of a loop, which makes this many more passes.
    Repeated(Dim),
    /// As `Repeated`, but lengths already count every pass. It has each such length, with what a pass added to it.
    Settled(Vec<(Dim, Dim)>),
    /// The first came about if this claim about dims holds, and else the second.
    Sides(Rc<dyn Any>),
}

type NameTest = Box<dyn Fn(&str) -> bool>;

/// One merging of two states.
pub struct Merge {
    pub relation: Relation,
    /// Whether it has made anything less known. A loop has settled once a pass does not.
    pub has_lost: Cell<bool>,
    /// Whether it has met two values of different types or sizes.
    pub has_differed: Cell<bool>,
    /// Says which of a module's variables are read again. The others may differ.
    pub is_read: Option<NameTest>,
    /// What a later merging is to have as `Settled`.
    pub growths: RefCell<Vec<(Dim, Dim)>>,
    /// How many items of containers it has gone through.
    pub weight: Cell<u64>,
    /// The results for pairs of objects, by their ids, since objects may be shared and contain themselves.
    pub pairs: RefCell<FxHashMap<(u64, u64), Box<dyn Any>>>,
}

impl Merge {
    pub fn new(relation: Relation) -> Self {
        Self {
            relation,
            has_lost: Cell::new(false),
            has_differed: Cell::new(false),
            is_read: None,
            growths: RefCell::default(),
            weight: Cell::new(0),
            pairs: RefCell::default(),
        }
    }

    pub fn of_sides(claim: Rc<dyn Any>, is_read: Option<NameTest>) -> Self {
        Self { is_read, ..Self::new(Relation::Sides(claim)) }
    }

    pub fn differ(&self, has_differed: bool) {
        self.has_differed.set(self.has_differed.get() || has_differed);
    }

    /// Runs a part of the merging, whose differences do not count if they turn out to be `is_excused`.
    pub fn excusing<T>(&self, is_excused: impl FnOnce() -> bool, merge: impl FnOnce() -> T) -> T {
        let before = self.has_differed.get();
        let merged = merge();
        if !before && self.has_differed.get() && is_excused() {
            self.has_differed.set(false);
        }
        merged
    }

    pub fn either() -> Self {
        Self::new(Relation::Either)
    }

    pub fn lose(&self, has_lost: bool) {
        self.has_lost.set(self.has_lost.get() || has_lost);
    }
}

pub trait State: Clone + 'static {
    /// What is still known when either state may be the true one.
    fn merged(&self, other: &Self, how: &Merge) -> Self;
}

pub struct Shared<T> {
    id: u64,
    state: RefCell<T>,
}

trait Place {
    fn get(&self) -> Box<dyn Any>;
    fn set(self: Rc<Self>, state: &dyn Any);
    fn merge(self: Rc<Self>, one: &dyn Any, other: &dyn Any, how: &Merge);
}

/// States of places, by their ids.
#[derive(Default)]
pub struct Changes(indexmap::IndexMap<u64, Change, FxBuildHasher>);

type Change = (Rc<dyn Place>, Box<dyn Any>);

/// The innermost speculation.
#[derive(Default)]
struct Log {
    /// Places up to this id existed when it began.
    began: u64,
    /// How many are running, one inside the other.
    depth: u64,
    /// Later places that outlive it all the same.
    lasting: Vec<RangeInclusive<u64>>,
    originals: Changes,
}

thread_local! {
    static LAST_ID: Cell<u64> = const { Cell::new(0) };
    static REVISION: Cell<u64> = const { Cell::new(0) };
    static IS_SPECULATING: Cell<bool> = const { Cell::new(false) };
    static LOG: RefCell<Log> = RefCell::default();
}

/// Rises whenever a class changes, and whenever the journal puts a state back, which may be a class's.
#[inline]
pub fn revision() -> u64 {
    REVISION.get()
}

pub fn revise() {
    REVISION.set(REVISION.get() + 1);
}

#[inline]
pub fn fresh_id() -> u64 {
    LAST_ID.with(|last| last.update(|id| id + 1));
    LAST_ID.get()
}

impl<T: State> Shared<T> {
    #[inline(always)]
    pub fn new(state: T) -> Rc<Self> {
        Self::dating_from(fresh_id(), state)
    }

    /// For state that is made on first use, under the id that its owner drew. Else the speculation in which it was
    /// made would take it for new, and leave the changes to it.
    #[inline(always)]
    pub fn dating_from(id: u64, state: T) -> Rc<Self> {
        Rc::new(Self { id, state: RefCell::new(state) })
    }

    pub fn id(&self) -> u64 {
        self.id
    }

    /// Let go of it before anything that may run the program's code, which may write here. So too for `write`.
    #[inline(always)]
    pub fn read(&self) -> Ref<'_, T> {
        self.state.borrow()
    }

    /// For its last owner.
    pub fn get_mut(&mut self) -> &mut T {
        self.state.get_mut()
    }

    /// `None` while it is being written.
    pub fn try_read(&self) -> Option<Ref<'_, T>> {
        self.state.try_borrow().ok()
    }

    /// `None` while it is being read.
    #[inline(always)]
    pub fn try_write(self: &Rc<Self>) -> Option<RefMut<'_, T>> {
        if IS_SPECULATING.get() {
            self.save();
        }
        self.state.try_borrow_mut().ok()
    }

    #[inline]
    pub fn write(self: &Rc<Self>) -> RefMut<'_, T> {
        if IS_SPECULATING.get() {
            self.save();
        }
        self.state.borrow_mut()
    }

    #[cold]
    fn save(self: &Rc<Self>) {
        LOG.with_borrow_mut(|log| {
            if self.id <= log.began || log.lasting.iter().any(|ids| ids.contains(&self.id)) {
                log.originals.0.entry(self.id).or_insert_with(|| (self.clone(), self.get()));
            }
        });
    }
}

impl<T: State> Place for Shared<T> {
    fn get(&self) -> Box<dyn Any> {
        Box::new(self.read().clone())
    }

    fn set(self: Rc<Self>, state: &dyn Any) {
        if let Some(state) = state.downcast_ref::<T>() {
            let _old = std::mem::replace(&mut *self.write(), state.clone());
            revise();
        }
    }

    fn merge(self: Rc<Self>, one: &dyn Any, other: &dyn Any, how: &Merge) {
        if let (Some(one), Some(other)) = (one.downcast_ref::<T>(), other.downcast_ref()) {
            self.set(&one.merged(other, how));
        }
    }
}

/// How many speculations are running.
pub fn depth() -> u64 {
    LOG.with_borrow(|log| log.depth)
}

/// Runs `attempt`, undoes what it changed, and gives those changes.
pub fn speculate<T>(attempt: impl FnOnce() -> T) -> (T, Changes) {
    let was_speculating = IS_SPECULATING.replace(true);
    let mut outer = LOG.replace(Log { began: fresh_id(), depth: depth() + 1, ..Log::default() });
    let result = attempt();
    let Log { lasting, originals: mut changes, .. } = LOG.take();
    IS_SPECULATING.set(false);
    for (place, state) in changes.0.values_mut() {
        let original = std::mem::replace(state, place.get());
        place.clone().set(&*original);
    }
    if was_speculating {
        outer.lasting.extend(lasting);
    }
    LOG.set(outer);
    IS_SPECULATING.set(was_speculating);
    (result, changes)
}

/// Runs `make`, whose new places are kept even if the speculation around it is dropped. Later changes to them are
/// taken back, as if they had been there all along.
pub fn lasting<T>(make: impl FnOnce() -> T) -> T {
    let (first, made) = (fresh_id(), make());
    if IS_SPECULATING.get() {
        LOG.with_borrow_mut(|log| log.lasting.push(first..=fresh_id()));
    }
    made
}

/// Runs `make` as if before every speculation that is running, so that none takes its changes back.
pub fn outside<T>(make: impl FnOnce() -> T) -> T {
    lasting(|| {
        let (was_speculating, log) = (IS_SPECULATING.replace(false), LOG.take());
        let made = make();
        LOG.set(log);
        IS_SPECULATING.set(was_speculating);
        made
    })
}

impl Changes {
    pub fn apply(self) {
        self.0.into_values().for_each(|(place, state)| place.set(&*state));
    }

    /// Applies what is known when it is open which of two sets of changes came about.
    pub fn merge(&self, other: &Self, how: &Merge) {
        for (id, (place, ours)) in &self.0 {
            match other.0.get(id) {
                Some((_, theirs)) => place.clone().merge(&**ours, &**theirs, how),
                None => place.clone().merge(&**ours, &*place.get(), how),
            }
        }
        for (_, (place, theirs)) in other.0.iter().filter(|(id, _)| !self.0.contains_key(*id)) {
            place.clone().merge(&*place.get(), &**theirs, how);
        }
    }
}
