//! `str` and `repr`.

use super::{has_methods, set::listed};
use crate::dialect::Dialect;
use crate::error::{Error, Result, fail};
use crate::eval::{Builtin, Interp};
use crate::kernels::DType;
use crate::native::Native;
use crate::syntax::symbol;
use crate::tensor::Tensor;
use crate::value::{TupleKind, Value, array_text, deep, float_text};

/// Python's literal for a text. With `is_ascii`, anything else is escaped.
fn quoted(text: &str, is_ascii: bool) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut quoted = String::from(quote);
    for character in text.chars() {
        let is_hidden = matches!(character, '\0'..' ' | '\x7f'..='\u{a0}' | '\u{ad}' | '\u{feff}')
            || matches!(character, '\u{2000}'..='\u{200f}' | '\u{2028}'..='\u{202f}');
        match character {
            '\n' | '\r' | '\t' | '\\' => quoted.extend(character.escape_default()),
            _ if character == quote => quoted.extend(['\\', quote]),
            _ if is_hidden || (is_ascii && !character.is_ascii()) => quoted += &escaped(character),
            _ => quoted.push(character),
        }
    }
    quoted.push(quote);
    quoted
}

fn escaped(character: char) -> String {
    match u32::from(character) {
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ ..0x10000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// For the program, which must not be given a text that is only a guess.
    Exact,
    /// For a person. What is not known says so.
    Shown,
    /// As `Shown`, with each tensor as its type, and its elements only if they are few.
    Outline,
}

impl Interp {
    /// What `str` gives.
    pub fn text(&self, value: &Value) -> Result<String> {
        match self.custom(value, symbol!("__str__"), &[]) {
            Some(text) => written(&text?),
            None => self.builtin_text(value),
        }
    }

    pub fn builtin_text(&self, value: &Value) -> Result<String> {
        match value.clone().current() {
            Value::Str(text) => Ok(text.to_string()),
            Value::Tensor(tensor) => array_text(&tensor, false, *self.print_options[tensor.dialect as usize].read()),
            Value::DType(dtype, Dialect::NumPy) => Ok(dtype.numpy_name().into()),
            _ => value.require_supported().and_then(|()| self.repr(value)),
        }
    }

    pub fn repr(&self, value: &Value) -> Result<String> {
        self.write(Style::Exact, |writer| writer.value(value))
    }

    pub fn builtin_repr(&self, value: &Value) -> Result<String> {
        self.write(Style::Exact, |writer| writer.builtin(value))
    }

    pub fn ascii(&self, value: &Value) -> Result<String> {
        let escape = |character: char| if character.is_ascii() { character.into() } else { escaped(character) };
        Ok(self.repr(value)?.chars().map(escape).collect())
    }

    /// As `text`, for a message.
    pub fn shown(&self, value: &Value) -> Result<String> {
        match self.text(value) {
            Err(error) if error.is_unknowable() => self.write(Style::Shown, |writer| writer.value(value)),
            _ if value.is_opaque() => self.outline(value),
            text => text,
        }
    }

    /// As `repr`, for a message.
    pub fn outline(&self, value: &Value) -> Result<String> {
        self.write(Style::Outline, |writer| writer.value(value))
    }

    fn write(&self, style: Style, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<String> {
        let mut writer = Writer { interp: self, style, text: String::new() };
        write(&mut writer).map(|()| writer.text)
    }
}

/// The text that `__str__` or `__repr__` gave.
fn written(text: &Value) -> Result<String> {
    match text.to_str() {
        Err(error) if !error.is_unknowable() => {
            fail!(Code::TypeResult, "the text of an object must be a string, not {}", text.described())
        }
        text => Ok(text?.to_string()),
    }
}

struct Writer<'a> {
    interp: &'a Interp,
    style: Style,
    text: String,
}

impl Writer<'_> {
    fn word(&mut self, word: &str) -> Result<()> {
        if self.text.len() + word.len() > self.text.capacity() {
            crate::limits::reserve(2 * (self.text.len() + word.len()) as u128, || "this text".into())?;
        }
        self.text += word;
        Ok(())
    }

    fn value(&mut self, value: &Value) -> Result<()> {
        if !has_methods(value) {
            return self.builtin(value);
        }
        let Ok(class) = self.interp.type_of(value) else {
            return self.word(
                &self.interp.foreign_name(value).map_or("<unknown>".into(), |name| format!("<unknown, from '{name}'>")),
            );
        };
        let is_builtin = self.interp.member(&class, symbol!("__repr__")).value.downcast::<Builtin>().is_some();
        let plain = value.plain();
        // The tensors in a subclass of `dict` are outlined too.
        if is_builtin && matches!(plain, Value::Tensor(_) | Value::Tuple(_) | Value::List(_) | Value::Dict(_)) {
            return self.builtin(&plain);
        }
        let text = self.interp.special(value, symbol!("__repr__"), &[]).unwrap_or(Err(Error::unknowable()));
        match text.and_then(|text| written(&text)) {
            Err(error) if error.is_unknowable() && self.style != Style::Exact => {
                self.word(&format!("<{} object>", class.name()))
            }
            text => self.word(&text?),
        }
    }

    fn tensor(&self, tensor: &Tensor) -> Result<String> {
        let text = |as_repr| array_text(tensor, as_repr, *self.interp.print_options[tensor.dialect as usize].read());
        match tensor.count().known().filter(|_| tensor.has_data()) {
            _ if self.style != Style::Outline => text(true),
            _ if tensor.is_scalar() => text(false),
            Some(1..=8) if tensor.dialect == Dialect::Torch => {
                Ok(text(true)?.split_whitespace().collect::<Vec<_>>().join(" "))
            }
            Some(1..=8) => Ok(format!("{tensor} {}", text(false)?.replace('\n', ""))),
            _ => Ok(tensor.to_string()),
        }
    }

    fn builtin(&mut self, value: &Value) -> Result<()> {
        let word = match &value.clone().current() {
            Value::None | Value::Unbound => "None".into(),
            Value::Ellipsis => "Ellipsis".into(),
            Value::NotImplemented => "NotImplemented".into(),
            Value::Bool(known) => if *known { "True" } else { "False" }.into(),
            Value::Int(_, number) => number.to_string(),
            Value::Complex(z) => crate::value::complex_text([z.re, z.im], |part| float_text(part, DType::F64)),
            Value::Float(number) => float_text(*number, DType::F64),
            Value::Str(text) => quoted(text, false),
            Value::Bytes(bytes) => {
                format!("b{}", quoted(&bytes.iter().copied().map(char::from).collect::<String>(), true))
            }
            Value::Size(axis) => axis.size.refreshed().to_string(),
            Value::Tensor(tensor) => self.tensor(tensor)?,
            Value::DType(dtype, Dialect::Torch) => format!("torch.{}", dtype.numpy_name()),
            Value::DType(dtype, Dialect::NumPy) => format!("dtype('{}')", dtype.numpy_name()),
            Value::Range(range) if range.step.is(1) => format!("range({}, {})", range.start, range.stop),
            Value::Range(range) => format!("range({}, {}, {})", range.start, range.stop, range.step),
            Value::Function(function) => format!("<function {}>", function.def.qualified_name),
            unknown if let Some(text) = unknown.vague().and_then(|vague| vague.type_text()) => text,
            unknown if unknown.is_opaque() => "<unknown>".into(),
            Value::Unknown(_) => format!("<unknown {}>", value.noun()),
            Value::Iter(_) | Value::Type(_) | Value::Instance(_) | Value::Opaque(_) | Value::Cell(_) => {
                format!("<{} object>", value.noun())
            }
            container => return self.container(container),
        };
        self.word(&word)
    }

    /// It writes copies, since an item's `__repr__` may change the container.
    fn container(&mut self, value: &Value) -> Result<()> {
        let unlabelled = |_: &mut Self, _| Ok(());
        match value {
            Value::Slice(slice) => self.items(value, "slice(", &slice.items, ")", unlabelled),
            Value::Tuple(tuple) => match tuple.kind {
                TupleKind::Plain | TupleKind::Chunks(_) => {
                    self.items(value, "(", &tuple.items, if tuple.items.len() == 1 { ",)" } else { ")" }, unlabelled)
                }
                TupleKind::Size => self.items(value, "torch.Size([", &tuple.items, "])", unlabelled),
                TupleKind::Named(name, fields) => {
                    self.items(value, &format!("{name}("), &tuple.items, ")", |this, at| {
                        this.word(&format!("{}=", fields[at]))
                    })
                }
            },
            Value::List(list) => {
                let list = list.read().clone();
                let closing = list.length.as_ref().map_or("]".into(), |length| format!("] * ({length})"));
                self.items(value, "[", &list.items, &closing, unlabelled)
            }
            Value::Dict(dict) => {
                let (keys, values): (Vec<_>, Vec<_>) =
                    dict.read().iter().map(|(key, value)| (key.clone(), value.clone())).unzip();
                let closing = if dict.read().open { " …}" } else { "}" };
                self.items(value, "{", &values, closing, |this, at| {
                    this.value(&keys[at]).and_then(|()| this.word(": "))
                })
            }
            Value::Set(set) | Value::FrozenSet(set) => {
                let (items, is_open) = (listed(&set.read()), set.read().open);
                if items.is_empty() && !is_open {
                    return self.word(&format!("{}()", value.noun()));
                }
                let (opening, closing) = if value.is(Native::Set) { ("{", "}") } else { ("frozenset({", "})") };
                self.items(value, opening, &items, &format!("{}{closing}", if is_open { " …" } else { "" }), unlabelled)
            }
            _ => Ok(()),
        }
    }

    fn items(
        &mut self,
        owner: &Value,
        opening: &str,
        items: &[Value],
        closing: &str,
        label: impl Fn(&mut Self, usize) -> Result<()>,
    ) -> Result<()> {
        let (identity, open) = (owner.identity().unwrap_or_default(), &self.interp.being_written);
        self.word(opening)?;
        if open.borrow().contains(&identity) {
            return self.word("...").and_then(|()| self.word(closing));
        }
        open.borrow_mut().push(identity);
        let depth = open.borrow().len();
        let written = items.iter().enumerate().try_for_each(|(at, item)| {
            self.word(if at > 0 { ", " } else { "" })?;
            deep(depth, || label(self, at).and_then(|()| self.value(item)))
        });
        open.borrow_mut().pop();
        written.and_then(|()| self.word(closing))
    }
}
