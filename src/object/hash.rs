//! `hash`, and finding the key of a dict or set that a value is equal to.

use crate::error::{Error, Result, error};
use crate::eval::Interp;
use crate::journal::Shared;
use crate::syntax::symbol;
use crate::value::{Dict, Key, Value, deep, hash_of_items};
use std::rc::Rc;

impl Interp {
    pub fn hash(&self, value: &Value) -> Result<u64> {
        self.hash_at(value, 0)
    }

    fn hash_at(&self, value: &Value, depth: usize) -> Result<u64> {
        if let Some(hash) = value.plain_hash() {
            return Ok(hash);
        }
        let of_items = |items: &[Value]| {
            let hashes =
                deep(depth, || items.iter().map(|item| self.hash_at(item, depth + 1)).collect::<Result<Vec<_>>>());
            hashes.map(|hashes| hash_of_items(&hashes))
        };
        match value {
            Value::Tuple(tuple) | Value::Slice(tuple) => of_items(&tuple.items),
            Value::Range(range) => of_items(&[&range.length, &range.start, &range.step].map(|dim| dim.clone().into())),
            Value::FrozenSet(set) if !set.read().open => {
                Ok(set.read().keyed().fold(0, |sum: u64, (key, _)| sum.wrapping_add(hash_of_items(&[key.hash]))))
            }
            Value::Unknown(_) | Value::Size(_) | Value::FrozenSet(_) => Err(Error::unknowable()),
            Value::Tensor(scalar) if scalar.is_scalar() => Err(Error::unknowable()),
            // What tsr lacks is still one object.
            Value::Opaque(_) if value.is_opaque() => Ok(value.identity().unwrap_or_default() as u64),
            _ if value.is_opaque() => Err(Error::unknowable()),
            _ => match self.custom(value, symbol!("__hash__"), &[]) {
                Some(hash) => {
                    let hash = hash?.to_int()?;
                    i64::try_from(hash).map_or_else(|_| self.hash(&hash.into()), |hash| Ok(hash as u64))
                }
                None if matches!(value, Value::Instance(_)) => {
                    let error =
                        error!(Code::TypeKey, "{} cannot be a key, because it has no `__hash__`", value.described());
                    Err(error.help("a class that defines `__eq__` must define `__hash__` too"))
                }
                None => {
                    let error = error!(Code::TypeKey, "{} cannot be a key, because it can change", value.described());
                    Err(error.help(if let Value::Set(_) = value {
                        "a frozenset can be one"
                    } else {
                        "a tuple can be one"
                    }))
                }
            },
        }
    }

    /// The key under which `table` has `value`, or would get it. `None` if that is not known.
    ///
    /// All of the program's code runs here, so that the table is never borrowed while it does.
    #[inline]
    pub fn key(&self, table: &Shared<Dict>, value: &Value) -> Result<Option<Key>> {
        match Key::plain(value) {
            Some(key) if !table.read().has_objects => Ok(Some(key)),
            _ => match self.key_among_objects(table, value) {
                Err(error) if error.is_unknowable() => Ok(None),
                key => key.map(Some),
            },
        }
    }

    fn key_among_objects(&self, table: &Shared<Dict>, value: &Value) -> Result<Key> {
        let hash = self.hash(value)?;
        let candidates = table.read().keys_with_hash(hash);
        for candidate in candidates {
            if candidate.is_same_key(value)
                || (!matches!(candidate, Value::Tensor(_)) && self.equal(&candidate, value)?.known()?)
            {
                return Ok(Key { hash, value: candidate, is_plain: false });
            }
        }
        Ok(Key { hash, value: value.clone(), is_plain: value.plain_hash().is_some() })
    }

    /// `None` if the key is not there.
    #[inline]
    pub fn lookup(&self, table: &Shared<Dict>, key: &Value) -> Result<Option<Value>> {
        if let Some(found) = table.read().find_plainly(key) {
            return Ok(found.cloned());
        }
        let key = self.key(table, key)?.ok_or_else(Error::unknowable)?;
        table.read().get(&key)
    }

    #[inline]
    pub fn insert(&self, table: &Rc<Shared<Dict>>, key: &Value, value: Value) -> Result<()> {
        if let Some(place) = table.write().place_plainly(key) {
            place.replace(value);
            return Ok(());
        }
        let key = self.key(table, key)?;
        table.write().insert(key, value)
    }

    /// Gives what was there.
    pub fn remove(&self, table: &Rc<Shared<Dict>>, key: &Value) -> Result<Option<Value>> {
        let key = self.key(table, key)?;
        let mut table = table.write();
        table.open |= key.is_none();
        match key.and_then(|key| table.remove(&key)) {
            None if table.open => Err(Error::unknowable()),
            removed => Ok(removed),
        }
    }
}
