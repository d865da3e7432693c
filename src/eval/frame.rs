//! Where variables live.

use super::generator::Progress;
use super::quick::Plain;
use crate::journal::Shared;
use crate::native::Native;
use crate::shape::Axis;
use crate::syntax::{Symbol, ast::FrameLayout, ast::Variable};
use crate::value::{Globals, Namespace, Truth, Value};
use std::{cell::OnceCell, rc::Rc};

#[derive(Clone)]
pub struct Frame {
    /// The variables, and after them the value that is being returned. Any further ones are unbound.
    pub slots: Vec<Value>,
    pub names: &'static [Symbol],
    pub globals: Rc<Globals>,
    /// The variables of the body of a class.
    pub members: Option<Namespace>,
    /// Whether its variables are the module's.
    pub is_top_level: bool,
    /// The sizes that jaxtyping's names have taken in this call.
    pub labels: Vec<(Symbol, Axis)>,
    pub generator: Option<Box<Progress>>,
    /// The condition of an `if` that has left both its sides to the block around it.
    pub open_condition: Option<Truth>,
}

impl Frame {
    /// For the top level.
    pub fn new(layout: &'static OnceCell<FrameLayout>, globals: Rc<Globals>) -> Self {
        Self { is_top_level: true, ..Self::sharing(layout, globals, &[]) }
    }

    /// A frame for the body of a function or class, with the variables that it shares with the scope around it.
    pub fn sharing(layout: &'static OnceCell<FrameLayout>, globals: Rc<Globals>, captures: &[Value]) -> Self {
        let mut frame = Self {
            slots: Vec::new(),
            names: &[],
            globals,
            members: None,
            is_top_level: false,
            labels: Vec::new(),
            generator: None,
            open_condition: None,
        };
        frame.lay_out(layout, captures);
        frame
    }

    /// Its slots must all be unbound.
    #[inline(always)]
    pub fn lay_out(&mut self, layout: &'static OnceCell<FrameLayout>, captures: &[Value]) {
        let layout = layout.get_or_init(FrameLayout::default);
        self.names = &layout.names;
        if self.slots.len() <= layout.names.len() {
            self.slots.resize(layout.names.len() + 1, Value::Unbound);
        }
        for &slot in &layout.size_names {
            self.slots[slot] =
                Some(self.globals.get(layout.names[slot])).filter(|value| value.is(Native::Int)).unwrap_or_default();
        }
        for ((_, slot), cell) in layout.captures.iter().zip(captures) {
            self.slots[*slot] = cell.clone();
        }
    }

    /// The variables that a scope inside this frame shares with it.
    pub fn captures(&mut self, inner: &OnceCell<FrameLayout>) -> Vec<Value> {
        inner.get().iter().flat_map(|layout| &layout.captures).map(|(outer, _)| self.share(*outer)).collect()
    }

    pub fn variables(&self) -> Vec<(Symbol, Value)> {
        let plain = |slot: &Value| if let Value::Cell(cell) = slot { cell.read().clone() } else { slot.clone() };
        let variables = self.names.iter().copied().zip(self.slots.iter().map(|slot| plain(slot).current()));
        variables.filter(|variable| variable.1.is_bound()).collect()
    }

    /// One of its own variables, or else of its module's.
    pub fn named(&self, name: Symbol) -> Value {
        match self.names.iter().position(|own| *own == name).map(|slot| &self.slots[slot]) {
            Some(Value::Cell(cell)) => cell.read().clone(),
            Some(value) => value.clone(),
            None => self.globals.get(name),
        }
    }

    pub fn set_named(&mut self, name: Symbol, value: Value) {
        match self.names.iter().position(|own| *own == name).map(|slot| &mut self.slots[slot]) {
            Some(Value::Cell(cell)) => *cell.write() = value,
            Some(slot) => slot.replace(value),
            None if self.is_top_level => self.globals.set(name, value),
            None => {}
        }
    }

    pub fn returned(&mut self) -> &mut Value {
        &mut self.slots[self.names.len()]
    }

    /// The dict of a variable that has no slot.
    #[inline(always)]
    fn home_of(&self, variable: &Variable) -> &Namespace {
        match &self.members {
            Some(members) if variable.is_in_class.get() => members,
            _ => &self.globals.variables,
        }
    }

    /// Reads a variable where it lies.
    #[inline(always)]
    pub fn peek<T>(&self, variable: &Variable, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        // With one call of `read`, the compiler puts its code here.
        let (shared, home);
        read(match variable.slot.get().map(|slot| &self.slots[slot]) {
            Some(Value::Cell(cell)) => {
                shared = cell.read();
                &shared
            }
            Some(value) => value,
            None => {
                home = self.home_of(variable).read();
                home.variable_near(variable.symbol, &variable.position)?
            }
        })
    }

    /// Unbound if it has no value.
    #[inline(always)]
    pub fn get(&self, variable: &Variable) -> Value {
        self.peek(variable, |value| Some(value.clone())).unwrap_or_default()
    }

    /// An integer that has no name yet takes the variable's. An unbound value deletes the variable.
    #[inline(always)]
    pub fn set(&mut self, variable: &Variable, mut value: Value) {
        value.take_name(variable.lends.get());
        match variable.slot.get().map(|slot| &mut self.slots[slot]) {
            Some(Value::Cell(cell)) => *cell.write() = value,
            Some(slot) => slot.replace(value),
            None => self.set_in_dict(variable, value),
        }
    }

    /// As `set` with a clone.
    #[inline(always)]
    pub fn set_from(&mut self, variable: &Variable, value: &Value) {
        match variable.slot.get().map(|slot| &mut self.slots[slot]) {
            Some(Value::Cell(_)) | None => self.set(variable, value.clone()),
            Some(slot) => {
                slot.copy_from(value);
                slot.take_name(variable.lends.get());
            }
        }
    }

    fn set_in_dict(&self, variable: &Variable, value: Value) {
        let mut dict = self.home_of(variable).write();
        if value.is_bound() {
            dict.place_near(variable.symbol, &variable.position).replace(value);
        } else {
            dict.remove(&variable.symbol.into());
        }
    }

    #[inline(always)]
    pub fn set_plain(&mut self, variable: &Variable, number: Plain) {
        let lent = variable.lends.get();
        match variable.slot.get().map(|slot| &mut self.slots[slot]) {
            Some(Value::Cell(cell)) => number.write(&mut cell.write(), lent),
            Some(slot) => number.write(slot, lent),
            None => number.write(self.home_of(variable).write().place_near(variable.symbol, &variable.position), lent),
        }
    }

    /// The variable in `slot`, as a closure holds it.
    pub fn share(&mut self, slot: usize) -> Value {
        if !matches!(self.slots[slot], Value::Cell(_)) {
            self.slots[slot] = Value::Cell(Shared::new(std::mem::take(&mut self.slots[slot])));
        }
        self.slots[slot].clone()
    }
}
