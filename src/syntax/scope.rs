//! Decides which frame slot or module variable each name means.

use super::ast::{FrameLayout, Variable};
use super::{Name, Parsed, Span, Symbol, SyntaxError, leak};
use crate::code::Code;
use rustc_hash::FxHashMap;
use std::cell::{Cell, OnceCell};

#[derive(Clone, Copy)]
pub enum Binding {
    Slot(usize),
    /// In the body of a class, which keeps its variables in a mapping.
    Member,
    Global,
    Nonlocal(Span),
    /// A name in an annotation: the enclosing function's variable if there is one, else a new one.
    SizeName,
}

struct Scope {
    parent: Option<usize>,
    /// The scope whose frame holds the slots. A comprehension borrows the frame around it.
    owner: usize,
    names: FxHashMap<Symbol, Binding>,
    /// For a class, the slots that the scopes inside it see instead of its own variables.
    passed_on: Option<FxHashMap<Symbol, usize>>,
    is_comprehension: bool,
    layout: FrameLayout,
    finished: &'static OnceCell<FrameLayout>,
}

/// How binding a variable names the integer that it gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Lends {
    Nothing,
    Name,
    IndependentName,
}

pub struct Scopes {
    scopes: Vec<Scope>,
    pub current: usize,
    uses: Vec<(&'static Variable, usize)>,
}

impl Scopes {
    pub fn new() -> Self {
        let mut scopes = Self { scopes: Vec::new(), current: 0, uses: Vec::new() };
        scopes.enter(true);
        scopes
    }

    pub fn enter(&mut self, own_frame: bool) -> &'static OnceCell<FrameLayout> {
        let index = self.scopes.len();
        let finished = leak(OnceCell::new());
        let owner = if own_frame { index } else { self.scopes[self.current].owner };
        let parent = (index > 0).then_some(self.current);
        self.scopes.push(Scope {
            parent,
            owner,
            names: FxHashMap::default(),
            passed_on: None,
            is_comprehension: false,
            layout: FrameLayout::default(),
            finished,
        });
        self.current = index;
        finished
    }

    /// A generator expression needs a frame of its own, as it outlives the statement.
    pub fn enter_comprehension(&mut self, own_frame: bool) -> &'static OnceCell<FrameLayout> {
        let frame = self.enter(own_frame);
        self.scopes[self.current].is_comprehension = true;
        frame
    }

    /// The scope in which `:=` binds.
    pub fn outside_comprehensions(&self) -> usize {
        let mut index = self.current;
        while let Scope { is_comprehension: true, parent: Some(parent), .. } = self.scopes[index] {
            index = parent;
        }
        index
    }

    /// Slot 0 of its frame is the class itself, for `super()`.
    pub fn enter_class(&mut self) -> &'static OnceCell<FrameLayout> {
        let (frame, itself) = (self.enter(true), Symbol::new("__class__"));
        let scope = &mut self.scopes[self.current];
        scope.layout.names.push(itself);
        scope.passed_on = Some([(itself, 0)].into_iter().collect());
        frame
    }

    pub fn is_in_class(&self) -> bool {
        self.scopes[self.current].passed_on.is_some()
    }

    /// At the top level, or in a class there.
    pub fn is_outermost(&self) -> bool {
        self.scopes[self.current].parent.is_none_or(|parent| parent == 0 && self.is_in_class())
    }

    pub fn leave(&mut self) {
        self.current = self.scopes[self.current].parent.unwrap_or(0);
    }

    pub fn owner(&self) -> usize {
        self.scopes[self.current].owner
    }

    pub fn variable(&mut self, symbol: Symbol, span: Span) -> &'static Variable {
        let variable = leak(Variable {
            symbol,
            span,
            slot: Cell::new(None),
            is_in_class: Cell::new(false),
            position: Cell::new(0),
            lends: Cell::new(None),
        });
        self.uses.push((variable, self.current));
        variable
    }

    pub fn declare(&mut self, symbol: Symbol, binding: Binding) {
        self.scopes[self.current].names.entry(symbol).or_insert(binding);
    }

    pub fn is_declared(&self, symbol: Symbol) -> bool {
        self.scopes[self.current].names.contains_key(&symbol)
    }

    pub fn bind(&mut self, variable: &'static Variable, lends: Lends) {
        let (index, symbol) = (self.current, variable.symbol);
        let binding = self.scopes[index].names.get(&symbol).copied();
        if index > 0 && matches!(binding, None | Some(Binding::SizeName)) {
            if self.is_in_class() {
                self.scopes[index].names.insert(symbol, Binding::Member);
            } else {
                self.new_slot(index, symbol);
            }
        }
        if lends != Lends::Nothing && !variable.span.source.is_library {
            let global = index == 0 || matches!(binding, Some(Binding::Global));
            let scope = if global { 0 } else { std::ptr::from_ref(self.scopes[index].finished).addr() };
            variable.lends.set(Some(leak(Name { symbol, scope, independent: lends == Lends::IndependentName })));
        }
    }

    /// A slot for a name in an annotation that must not be confused with the parameter of that name.
    pub fn hide(&mut self, symbol: Symbol) {
        let slot = self.new_slot(self.current, symbol);
        let owner = self.owner();
        self.scopes[owner].layout.size_names.push(slot);
    }

    fn new_slot(&mut self, index: usize, symbol: Symbol) -> usize {
        let owner = self.scopes[index].owner;
        let slot = self.scopes[owner].layout.names.len();
        self.scopes[owner].layout.names.push(symbol);
        self.scopes[index].names.insert(symbol, Binding::Slot(slot));
        slot
    }

    fn resolve(&mut self, index: usize, symbol: Symbol) -> Parsed<Option<usize>> {
        let scope = &self.scopes[index];
        let (binding, owner) = (scope.names.get(&symbol).copied(), scope.owner);
        let outer = match (binding, scope.parent) {
            (Some(Binding::Slot(slot)), _) => return Ok(Some(slot)),
            (Some(Binding::Global | Binding::Member), _) | (_, None) => return Ok(None),
            (_, Some(parent)) => self.resolve_around(parent, symbol)?,
        };
        Ok(match (outer, binding) {
            (Some(outer), _) if owner == index => {
                let slot = self.new_slot(index, symbol);
                self.scopes[index].layout.captures.push((outer, slot));
                Some(slot)
            }
            (None, Some(Binding::SizeName)) => {
                let slot = self.new_slot(index, symbol);
                self.scopes[owner].layout.size_names.push(slot);
                Some(slot)
            }
            (None, Some(Binding::Nonlocal(span))) => {
                let message = format!("no function around this one has a variable `{symbol}`");
                return Err(SyntaxError::new(Code::SyntaxScope, span, message).help("`global` reaches the top level"));
            }
            _ => outer,
        })
    }

    /// As `resolve`, for a scope inside the one at `index`.
    fn resolve_around(&mut self, index: usize, symbol: Symbol) -> Parsed<Option<usize>> {
        let Some((passed_on, parent)) = self.scopes[index].passed_on.as_ref().zip(self.scopes[index].parent) else {
            return self.resolve(index, symbol);
        };
        if let Some(slot) = passed_on.get(&symbol) {
            return Ok(Some(*slot));
        }
        let Some(outer) = self.resolve_around(parent, symbol)? else { return Ok(None) };
        let Scope { layout, passed_on, .. } = &mut self.scopes[index];
        let slot = layout.names.len();
        layout.names.push(symbol);
        layout.captures.push((outer, slot));
        passed_on.get_or_insert_default().insert(symbol, slot);
        Ok(Some(slot))
    }

    /// Resolves every use, now that all bindings are known. Gives the frame of the scope that was never left.
    pub fn finish(mut self) -> Parsed<&'static OnceCell<FrameLayout>> {
        for (variable, scope) in std::mem::take(&mut self.uses) {
            variable.slot.set(self.resolve(scope, variable.symbol)?);
            let Scope { passed_on, names, .. } = &self.scopes[scope];
            let is_global = matches!(names.get(&variable.symbol), Some(Binding::Global));
            variable.is_in_class.set(passed_on.is_some() && variable.slot.get().is_none() && !is_global);
        }
        let top = self.scopes[self.current].finished;
        for scope in self.scopes {
            scope.finished.get_or_init(|| scope.layout);
        }
        Ok(top)
    }
}
