//! The table behind dicts, sets, and the variables of modules, classes and instances.

use super::{Key, Value, release};
use crate::error::{Error, Result};
use crate::journal::Shared;
use crate::limits::reserve;
use crate::syntax::Symbol;
use hashbrown::HashTable;
use std::{cell::Cell, rc::Rc};

/// Up to this many entries, going through them is quicker than an index.
const FEW: usize = 8;

/// A dict whose keys are names.
pub type Namespace = Rc<Shared<Dict>>;

#[derive(Clone)]
struct Entry {
    hash: u64,
    /// Unbound once the entry is removed, which leaves the others where they are.
    key: Value,
    value: Value,
}

const BLANK: Entry = Entry { hash: 0, key: Value::None, value: Value::None };

#[derive(Clone, Default)]
pub struct Dict {
    entries: Vec<Entry>,
    /// The positions of the entries, if there are more than a few.
    index: HashTable<u32>,
    removed: usize,
    /// Whether it may have other keys too, or lack some of these.
    pub open: bool,
    /// Whether a key may need the program's `__eq__`.
    pub has_objects: bool,
}

/// An integer is its own hash, but the index needs all bits to vary.
#[inline]
fn spread(hash: u64) -> u64 {
    hash.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(26)
}

impl Entry {
    #[inline(always)]
    fn has_name(&self, name: Symbol) -> bool {
        self.hash == name.text_hash()
            && matches!(&self.key, Value::Str(text) if std::ptr::eq(&**text, name.text()) || &**text == name.text())
    }
}

impl Dict {
    pub fn len(&self) -> usize {
        self.entries.len() - self.removed
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Value, &Value)> {
        self.entries.iter().filter(|entry| entry.key.is_bound()).map(|entry| (&entry.key, &entry.value))
    }

    /// As `iter`, with the keys ready for another table.
    pub fn keyed(&self) -> impl Iterator<Item = (Key, &Value)> {
        let entries = self.entries.iter().filter(|entry| entry.key.is_bound());
        entries.map(|entry| {
            (Key { hash: entry.hash, value: entry.key.clone(), is_plain: !self.has_objects }, &entry.value)
        })
    }

    /// The entries whose keys are strings.
    pub fn named(&self) -> Vec<(Symbol, Value)> {
        self.iter().filter_map(|(key, value)| Some((Symbol::new(&key.to_str().ok()?), value.clone()))).collect()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.entries.iter_mut().filter(|entry| entry.key.is_bound()).map(|entry| &mut entry.value)
    }

    /// As `iter`, or an unknowable error.
    pub fn known(&self) -> Result<impl DoubleEndedIterator<Item = (&Value, &Value)>> {
        if self.open { Err(Error::unknowable()) } else { Ok(self.iter()) }
    }

    /// The first entry from `position` on, which moves past it.
    pub fn next_from(&self, position: &mut usize) -> Option<(&Value, &Value)> {
        let skipped = self.entries.get(*position..)?.iter().position(|entry| entry.key.is_bound())?;
        let entry = &self.entries[*position + skipped];
        *position += skipped + 1;
        Some((&entry.key, &entry.value))
    }

    #[inline(always)]
    fn position(&self, hash: u64, is_it: impl Fn(&Entry) -> bool) -> Option<usize> {
        if self.index.is_empty() {
            return self.entries.iter().position(is_it);
        }
        self.index
            .find(
                spread(hash),
                #[inline(always)]
                |&at| is_it(&self.entries[at as usize]),
            )
            .map(|&at| at as usize)
    }

    #[inline]
    fn position_of(&self, key: &Key) -> Option<usize> {
        self.position_with(key.hash, &key.value)
    }

    #[inline(always)]
    fn position_with(&self, hash: u64, key: &Value) -> Option<usize> {
        self.position(
            hash,
            #[inline(always)]
            |entry| entry.hash == hash && entry.key.is_same_key(key),
        )
    }

    /// What it has under a key, unless more than its entries is needed to tell.
    #[inline]
    pub fn find_plainly(&self, key: &Value) -> Option<Option<&Value>> {
        let hash = key.plain_hash().filter(|_| !self.has_objects && !self.open)?;
        Some(self.position_with(hash, key).map(|at| &self.entries[at].value))
    }

    /// The place for the value of a key, unless more than the entries is needed to find or make it.
    #[inline]
    pub fn place_plainly(&mut self, key: &Value) -> Option<&mut Value> {
        let hash = key.plain_hash().filter(|_| !self.has_objects)?;
        let at = match self.position_with(hash, key) {
            Some(at) => at,
            None if self.entries.len() == self.entries.capacity() => return None,
            None => self.push(hash, |place| place.copy_from(key)),
        };
        Some(&mut self.entries[at].value)
    }

    /// The keys that may be equal to one with this hash.
    pub fn keys_with_hash(&self, hash: u64) -> Vec<Value> {
        let key = |entry: &Entry| (entry.hash == hash && entry.key.is_bound()).then(|| entry.key.clone());
        if self.index.is_empty() {
            return self.entries.iter().filter_map(key).collect();
        }
        self.index.iter_hash(spread(hash)).filter_map(|&at| key(&self.entries[at as usize])).collect()
    }

    #[inline(always)]
    pub fn variable_mut(&mut self, name: Symbol) -> Option<&mut Value> {
        let at = self.position(name.text_hash(), |entry| entry.has_name(name))?;
        Some(&mut self.entries[at].value)
    }

    /// Looks only at the entries that are there, even if it is open.
    #[inline]
    pub fn find(&self, key: &Key) -> Option<&Value> {
        self.position_of(key).map(|at| &self.entries[at].value)
    }

    #[inline]
    pub fn get(&self, key: &Key) -> Result<Option<Value>> {
        match self.find(key) {
            None if self.open => Err(Error::unknowable()),
            found => Ok(found.cloned()),
        }
    }

    #[inline(always)]
    pub fn variable(&self, name: Symbol) -> Option<&Value> {
        self.position(name.text_hash(), |entry| entry.has_name(name)).map(|at| &self.entries[at].value)
    }

    /// `guess` is where the name was last time. That makes a module's variables as quick as slots.
    #[inline(always)]
    fn position_near(&self, name: Symbol, guess: &Cell<usize>) -> Option<usize> {
        if !self.entries.get(guess.get()).is_some_and(|entry| entry.has_name(name)) {
            guess.set(self.position(name.text_hash(), |entry| entry.has_name(name))?);
        }
        Some(guess.get())
    }

    #[inline(always)]
    pub fn variable_near(&self, name: Symbol, guess: &Cell<usize>) -> Option<&Value> {
        self.position_near(name, guess).map(|at| &self.entries[at].value)
    }

    /// The place of a variable, which the caller must then bind.
    #[inline(always)]
    pub fn place_near(&mut self, name: Symbol, guess: &Cell<usize>) -> &mut Value {
        let at = self.position_near(name, guess).unwrap_or_else(|| self.push_name(name));
        &mut self.entries[at].value
    }

    #[inline(always)]
    pub fn place(&mut self, name: Symbol) -> &mut Value {
        let found = self.position(name.text_hash(), |entry| entry.has_name(name));
        let at = found.unwrap_or_else(|| self.push_name(name));
        &mut self.entries[at].value
    }

    #[inline(never)]
    fn push_name(&mut self, name: Symbol) -> usize {
        self.push(name.text_hash(), |key| key.replace(Value::Str(name.shared())))
    }

    pub fn set_variable(&mut self, name: Symbol, value: Value) {
        self.place(name).replace(value);
    }

    /// As `put`, within the memory limit.
    #[inline]
    pub fn insert(&mut self, key: Option<Key>, value: Value) -> Result<()> {
        if self.entries.len() == self.entries.capacity() && self.entries.len() > FEW {
            reserve(256 * self.entries.len() as u128, || format!("a dict of {} entries", self.len() + 1))?;
        }
        self.put(key, value);
        Ok(())
    }

    /// `key` is `None` if it is not known, and so may be any of those that are there.
    #[inline]
    pub fn put(&mut self, key: Option<Key>, value: Value) {
        let Some(key) = key else {
            self.open = true;
            return self.values_mut().for_each(|old| *old = Value::any_of(&[old.clone(), value.clone()]));
        };
        let found = self.position_of(&key);
        self.has_objects |= found.is_none() && !key.is_plain;
        let at = found.unwrap_or_else(|| self.push(key.hash, |place| *place = key.value));
        self.entries[at].value.replace(value);
    }

    /// Adds an entry whose value is `None`. Writing its key in place is much quicker than moving one there.
    #[inline(always)]
    fn push(&mut self, hash: u64, write_key: impl FnOnce(&mut Value)) -> usize {
        if self.removed > FEW && self.removed > self.len() {
            self.compact();
        }
        if self.entries.capacity() == 0 {
            self.entries = Vec::with_capacity(4);
        }
        let at = self.entries.len();
        let entry = self.entries.push_mut(BLANK);
        entry.hash = hash;
        write_key(&mut entry.key);
        if self.entries.len() > FEW || !self.index.is_empty() {
            self.index_from(if self.index.is_empty() { 0 } else { at });
        }
        at
    }

    #[cold]
    fn compact(&mut self) {
        self.entries.retain(|entry| entry.key.is_bound());
        self.removed = 0;
        self.index.clear();
    }

    #[inline(never)]
    fn index_from(&mut self, first: usize) {
        let entries = &self.entries;
        for (at, entry) in entries.iter().enumerate().skip(first).filter(|(_, entry)| entry.key.is_bound()) {
            self.index.insert_unique(spread(entry.hash), at as u32, |&at| spread(entries[at as usize].hash));
        }
    }

    pub fn remove(&mut self, key: &Key) -> Option<Value> {
        self.position_of(key).map(|at| self.remove_at(at).1)
    }

    pub fn pop_last(&mut self) -> Option<(Value, Value)> {
        self.entries.len().checked_sub(1).map(|last| self.remove_at(last))
    }

    fn remove_at(&mut self, at: usize) -> (Value, Value) {
        let Entry { hash, key, value } = &mut self.entries[at];
        let taken = (std::mem::take(key), std::mem::take(value));
        if let Ok(indexed) = self.index.find_entry(spread(*hash), |&own| own as usize == at) {
            indexed.remove();
        }
        self.removed += 1;
        while self.entries.pop_if(|last| !last.key.is_bound()).is_some() {
            self.removed -= 1;
        }
        taken
    }
}

impl Drop for Dict {
    fn drop(&mut self) {
        release(&mut self.entries);
    }
}
