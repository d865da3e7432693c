//! Where variables live.

use super::quick::{Plain, Scope};
use crate::journal::Shared;
use crate::shape::Axis;
use crate::syntax::{Symbol, ast::FrameLayout, ast::Variable};
use crate::value::Value;
use std::cell::{Cell, OnceCell, RefMut};
use std::{path::PathBuf, rc::Rc};

pub struct Module {
    pub name: String,
    /// Where its submodules are, if it is a package.
    pub folder: Option<PathBuf>,
    pub is_library: bool,
    pub is_loading: Cell<bool>,
    /// Indexed by the id of the symbol.
    variables: Rc<Shared<Vec<Value>>>,
    pub imports_numpy: Cell<bool>,
    /// The last module under `import *` that tsr lacks, whole or in part. It may define any name.
    pub starred: Cell<Option<&'static str>>,
}

impl Module {
    pub fn new(name: &str, folder: Option<PathBuf>, is_library: bool) -> Rc<Self> {
        let module = Self {
            name: name.into(),
            folder,
            is_library,
            is_loading: Cell::new(false),
            variables: Shared::new(Vec::new()),
            imports_numpy: Cell::new(is_library),
            starred: Cell::new(None),
        };
        module.rename(name);
        Rc::new(module)
    }

    pub fn rename(&self, name: &str) {
        self.set(Symbol::new("__name__"), name.into());
    }

    #[inline]
    pub fn get(&self, name: Symbol) -> Value {
        self.variables.read().get(name.id()).cloned().unwrap_or_default()
    }

    #[inline(always)]
    pub fn peek<T>(&self, name: Symbol, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        read(self.variables.read().get(name.id())?)
    }

    #[inline]
    pub fn set(&self, name: Symbol, value: Value) {
        self.slot(name).replace(value);
    }

    #[inline]
    fn slot(&self, name: Symbol) -> RefMut<'_, Value> {
        let mut variables = self.variables.write();
        if variables.len() <= name.id() {
            variables.resize(name.id() + 1, Value::Unbound);
        }
        RefMut::map(variables, |variables| &mut variables[name.id()])
    }

    pub fn variables(&self) -> Vec<(Symbol, Value)> {
        let variables = self.variables.read();
        variables
            .iter()
            .enumerate()
            .filter(|(_, value)| value.is_bound())
            .map(|(id, value)| (Symbol::from_id(id), value.clone()))
            .collect()
    }
}

pub struct Frame {
    /// The variables, and after them the value that is being returned.
    pub slots: Vec<Value>,
    pub names: &'static [Symbol],
    pub module: Rc<Module>,
    /// The sizes that jaxtyping's names have taken in this call.
    pub labels: Vec<(Symbol, Axis)>,
    /// In a generator, where its items go.
    pub yielded: Value,
    pub is_class: bool,
}

impl Frame {
    pub fn new(layout: &'static OnceCell<FrameLayout>, module: Rc<Module>) -> Self {
        Self::sharing(layout, module, &[], Vec::new())
    }

    /// A frame for the body of a function or class, with the variables that it shares with the scope around it.
    /// `slots` is empty, and lends its memory.
    #[inline(always)]
    pub fn sharing(
        layout: &'static OnceCell<FrameLayout>,
        module: Rc<Module>,
        captures: &[Value],
        mut slots: Vec<Value>,
    ) -> Self {
        let layout = layout.get_or_init(FrameLayout::default);
        slots.resize_with(layout.names.len() + 1, || Value::Unbound);
        for &slot in &layout.size_names {
            slots[slot] =
                Some(module.get(layout.names[slot])).filter(|value| value.type_name() == "int").unwrap_or_default();
        }
        for ((_, slot), cell) in layout.captures.iter().zip(captures) {
            slots[*slot] = cell.clone();
        }
        Self {
            slots,
            names: &layout.names,
            module,
            labels: Vec::new(),
            yielded: Value::Unbound,
            is_class: !layout.members.is_empty(),
        }
    }

    /// Moves it out, leaving an empty one.
    pub fn take(&mut self) -> Self {
        let (slots, labels) = (std::mem::take(&mut self.slots), std::mem::take(&mut self.labels));
        Self { slots, labels, module: self.module.clone(), yielded: self.yielded.clone(), ..*self }
    }

    /// The variables that a scope inside this frame shares with it.
    pub fn captures(&mut self, inner: &OnceCell<FrameLayout>) -> Vec<Value> {
        inner.get().iter().flat_map(|layout| &layout.captures).map(|(outer, _)| self.share(*outer)).collect()
    }

    pub fn variables(&self) -> Vec<(Symbol, Value)> {
        let plain = |slot: &Value| if let Value::Cell(cell) = slot { cell.read().clone() } else { slot.clone() };
        self.names.iter().copied().zip(self.slots.iter().map(plain)).filter(|variable| variable.1.is_bound()).collect()
    }

    pub fn returned(&mut self) -> &mut Value {
        &mut self.slots[self.names.len()]
    }

    #[inline]
    pub fn get(&self, variable: &Variable) -> Value {
        match variable.slot.get().map(|slot| &self.slots[slot]) {
            Some(Value::Cell(cell)) => cell.read().clone(),
            Some(value) => value.clone(),
            None => self.module.get(variable.symbol),
        }
    }

    /// An integer that has no name yet takes the variable's.
    #[inline(always)]
    pub fn set(&mut self, variable: &Variable, mut value: Value) {
        match (&mut value, variable.lends.get()) {
            (Value::Int(_, name @ None), lent) => *name = lent,
            (Value::Size(axis), lent @ Some(_)) if axis.name.is_none() => axis.name = lent,
            _ => {}
        }
        match variable.slot.get().map(|slot| &mut self.slots[slot]) {
            Some(Value::Cell(cell)) => *cell.write() = value,
            Some(slot) => slot.replace(value),
            None => self.module.set(variable.symbol, value),
        }
    }

    #[inline(always)]
    pub fn set_plain(&mut self, variable: &Variable, number: Plain) {
        match variable.slot.get().map(|slot| &mut self.slots[slot]) {
            Some(Value::Cell(cell)) => number.write(&mut cell.write(), variable.lends.get()),
            Some(slot) => number.write(slot, variable.lends.get()),
            None => number.write(&mut self.module.slot(variable.symbol), variable.lends.get()),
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

impl Scope for Frame {
    #[inline(always)]
    fn peek<T>(&self, variable: &Variable, read: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        match variable.slot.get().map(|slot| &self.slots[slot]) {
            Some(Value::Cell(cell)) => read(&cell.read()),
            Some(value) => read(value),
            None => self.module.peek(variable.symbol, read),
        }
    }
}
