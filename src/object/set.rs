//! The algebra of sets. A set is a table whose values are all `None`.

use crate::error::Result;
use crate::eval::Interp;
use crate::journal::Shared;
use crate::syntax::ast::BinaryOp;
use crate::value::{Dict, Truth, Value};
use std::rc::Rc;

type Table = Rc<Shared<Dict>>;

/// The items of a set as a loop meets them. Programs rely on Python's listing small integers in order.
pub(super) fn listed(set: &Dict) -> Vec<Value> {
    let mut items: Vec<_> = set.iter().map(|(item, _)| item.clone()).collect();
    if items.iter().all(|item| !matches!(item, Value::Instance(_)) && item.to_int().is_ok()) {
        items.sort_by_cached_key(|item| item.to_int().ok());
    }
    items
}

impl Interp {
    /// A new table of the items.
    pub fn set_of(&self, items: &Value) -> Result<Table> {
        if let Value::Set(set) | Value::FrozenSet(set) = items.plain() {
            return Ok(Shared::new(set.read().clone()));
        }
        let (set, items) = (Shared::new(Dict::default()), self.collect(items)?);
        match items.known() {
            Ok(items) => items.iter().try_for_each(|item| self.insert(&set, item, Value::None))?,
            Err(_) => set.write().open = true,
        }
        Ok(set)
    }

    /// Changes `set` to the result of `|`, `&`, `-` or `^` with `other`.
    pub fn update_set(&self, set: &Table, operator: BinaryOp, other: &Table) -> Result<()> {
        let visited = if operator == BinaryOp::And { set } else { other };
        let (items, is_open) = (Vec::from_iter(visited.read().iter().map(|(item, _)| item.clone())), other.read().open);
        let is_in = |table: &Table, item| {
            Ok::<_, crate::error::Error>(self.key(table, item)?.is_some_and(|key| table.read().find(&key).is_some()))
        };
        for item in &items {
            let stays = match operator {
                BinaryOp::Or => true,
                BinaryOp::And => is_in(other, item)?,
                BinaryOp::Xor => !is_in(set, item)?,
                _ => false,
            };
            match self.key(set, item)? {
                Some(key) if !stays => _ = set.write().remove(&key),
                key => set.write().insert(key, Value::None)?,
            }
        }
        set.write().open |= is_open;
        Ok(())
    }

    pub fn is_subset(&self, set: &Table, other: &Table) -> Result<Truth> {
        if set.read().open || other.read().open {
            return Ok(Truth::Unknown);
        }
        let items = Vec::from_iter(set.read().iter().map(|(item, _)| item.clone()));
        for item in &items {
            if self.lookup(other, item)?.is_none() {
                return Ok(Truth::Known(false));
            }
        }
        Ok(Truth::Known(true))
    }
}
