//! The `class` statement, and annotations as values.

use super::{Frame, Interp};
use crate::error::Result;
use crate::journal::Shared;
use crate::native::Native;
use crate::object::{Arg, ClassCell};
use crate::syntax::{Symbol, ast::*, symbol};
use crate::value::{Dict, Function, Opaque, Value};
use std::cell::OnceCell;

/// The annotations of a class or function, which are evaluated only when they are read.
pub struct Annotations {
    frame: Frame,
    hints: Vec<(Symbol, Node)>,
    is_of_class: bool,
    dict: OnceCell<Value>,
}

impl Opaque for Annotations {
    fn native(&self) -> Native {
        Native::Handle
    }
}

impl Annotations {
    pub fn of(function: &Function) -> Self {
        let (def, mut frame) = (function.def, function.frame());
        // In an annotation, the name of a parameter still means the module's variable.
        for parameter in &def.parameters {
            frame.set(parameter.variable, function.globals.get(parameter.variable.symbol));
        }
        let hints = def.parameters.iter().filter_map(|parameter| Some((parameter.variable.symbol, parameter.hint?)));
        Self {
            frame,
            hints: hints.chain(def.hint.map(|hint| (symbol!("return"), hint))).collect(),
            is_of_class: false,
            dict: OnceCell::new(),
        }
    }

    /// A tensor type, and whatever cannot be evaluated, is given as its text.
    pub fn evaluated(&self, interp: &Interp) -> Result<Value> {
        if let Some(dict) = self.dict.get() {
            return Ok(dict.clone());
        }
        let (mut frame, mut dict) = (self.frame.clone(), Dict::default());
        let is_postponed = frame.globals.imported.read().annotations;
        for &(name, hint) in &self.hints {
            // A package's hints would load modules that nothing else needs. It may look for the class of a field, though.
            let is_needless = hint.span.source.is_package && !(self.is_of_class && hint.variable().is_some());
            let evaluates = !is_postponed && !is_needless && Annotation::of(hint).is_none();
            let value = evaluates.then(|| interp.silently(|| interp.eval(hint, &mut frame))).flatten();
            crate::limits::check_interrupt()?;
            dict.set_variable(
                name,
                value.filter(|value| !matches!(value, Value::Unknown(_))).unwrap_or(hint.span.text().into()),
            );
        }
        Ok(self.dict.get_or_init(|| dict.into()).clone())
    }
}

impl Interp {
    pub(super) fn exec_class(&self, name: Symbol, def: &'static ClassDef, frame: &mut Frame) -> Result<Value> {
        let mut args = Default::default();
        self.eval_arguments(&def.arguments, frame, &mut args)?;
        let (mut keywords, written): (Vec<_>, Vec<_>) = args.into_iter().partition(|arg| arg.name.is_some());
        let written = Value::tuple(written.into_iter().map(|arg| arg.value));
        let bases = self.real_bases(&written)?;
        let given =
            keywords.iter().position(|arg| arg.name == Some(symbol!("metaclass"))).map(|at| keywords.remove(at).value);
        let meta = match given {
            Some(Value::Type(given)) => self.metaclass_for(&given, &bases)?.into(),
            // As with a base that is not known, the class may have more than it shows.
            Some(unknown) if unknown.is_opaque() => self.metaclass_for(self.class(Native::Type), &bases)?.into(),
            Some(function) => function,
            None => self.metaclass_for(self.class(Native::Type), &bases)?.into(),
        };
        let is_rewritten = written.listed().is_some_and(|own| {
            own.len() != bases.len() || own.iter().zip(&bases).any(|(a, b)| !a.is_same(b) && !a.is_opaque())
        });
        let mut args = vec![Arg::new(name.into(), None), Arg::new(Value::tuple(bases), None)];
        args.extend(keywords);

        let is_plain = matches!(&meta, Value::Type(meta) if meta.native.is_some());
        let prepare = if is_plain { None } else { self.optional_attribute(&meta, symbol!("__prepare__"))? };
        let members = prepare.map_or_else(|| Ok(Dict::default().into()), |prepare| self.call(&prepare, &args))?;
        let set = |name: Symbol, value: Value| self.set_item(&members, &name.into(), &value);
        set(symbol!("__module__"), frame.globals.get(symbol!("__name__")))?;
        set(symbol!("__qualname__"), def.qualified_name.into())?;
        docstring(&def.body).map_or(Ok(()), |text| set(symbol!("__doc__"), text.into()))?;

        let mut inside = Frame::sharing(def.frame, frame.globals.clone(), &frame.captures(def.frame));
        self.exec_members(&def.body, &members, &mut inside)?;
        if is_rewritten {
            set(symbol!("__orig_bases__"), written)?;
        }
        if let Value::Cell(cell) = &inside.slots[0] {
            set(symbol!("__classcell__"), Value::opaque(ClassCell(cell.clone())))?;
        }
        if !def.fields.is_empty() {
            let annotations =
                Annotations { frame: inside, hints: def.fields.clone(), is_of_class: true, dict: OnceCell::new() };
            // A metaclass is free to read them.
            set(
                symbol!("__annotations__"),
                if is_plain { Value::opaque(annotations) } else { annotations.evaluated(self)? },
            )?;
        }
        args.insert(2, Arg::new(members, None));
        self.call(&meta, &args)
    }

    /// A base such as `list[int]` says by `__mro_entries__` what it stands for.
    fn real_bases(&self, written: &Value) -> Result<Vec<Value>> {
        let mut bases = Vec::new();
        for base in written.to_several()? {
            let is_object = matches!(base, Value::Instance(_) | Value::Function(_)) && !base.is_opaque();
            match if is_object { self.optional_attribute(&base, symbol!("__mro_entries__"))? } else { None } {
                Some(entries) => bases.extend(self.items(&self.invoke(&entries, [written.clone()])?)?),
                None => bases.push(base),
            }
        }
        Ok(bases)
    }

    /// Runs statements whose variables are the entries of a mapping.
    pub(super) fn exec_members(&self, body: &'static [Stmt], mapping: &Value, frame: &mut Frame) -> Result<()> {
        if let Value::Dict(dict) = mapping {
            frame.members = Some(dict.clone());
            return self.exec_block(body, frame).map(drop);
        }
        // A mapping with methods of its own is read before each statement, and told afterwards what that bound.
        for statement in body {
            let members = Shared::new(Dict::default());
            self.update(&members, mapping)?;
            frame.members = Some(members.clone());
            let (before, mut targets) = (members.read().clone(), Vec::new());
            self.exec_block(std::slice::from_ref(statement), frame)?;
            statement.each_target(&mut |variable| targets.push(variable.symbol));
            let after = members.read().named();
            for (name, value) in after {
                if targets.contains(&name) || !before.variable(name).is_some_and(|old| old.is_same_key(&value)) {
                    self.set_item(mapping, &name.into(), &value)?;
                }
            }
        }
        Ok(())
    }
}
