//! Reading JSON as Python does, with its hooks, its NaN and its words for errors, and quoting text for it.

use crate::library::prelude::*;
use crate::limits::reserve;
use crate::value::deep;
use std::fmt::Write;

pub fn register(r: &mut Registry) {
    // Gives the value that starts at `start`, and where it ends. `complain(message, position)` raises the error.
    r.method(
        "_parse_json(text, start, strict, object_hook, pairs_hook, parse_int, parse_float, parse_constant, complain)",
        |c| {
            let (text, start) = (c.str("text")?, c.int("start")?.unsigned_abs() as usize);
            let at = text.char_indices().nth(start).map_or(text.len(), |(at, _)| at);
            let hook = |name| c.has(name).then(|| c.get(name));
            let mut reader = Reader {
                c,
                text: &text,
                at,
                is_strict: c.flag("strict")?,
                object_hook: hook("object_hook"),
                pairs_hook: hook("pairs_hook"),
                parse_int: hook("parse_int"),
                parse_float: hook("parse_float"),
            };
            Ok(Value::tuple([reader.value(0)?, reader.position(reader.at)]))
        },
    );
    r.method("_json_quoted(text, ascii_only)", |c| quoted(&c.str("text")?, c.flag("ascii_only")?));
}

/// The letter after a backslash, and the character that it stands for.
const ESCAPES: [(char, char); 7] =
    [('"', '"'), ('\\', '\\'), ('n', '\n'), ('r', '\r'), ('t', '\t'), ('b', '\x08'), ('f', '\x0c')];

fn quoted(text: &str, ascii_only: bool) -> Result<String> {
    reserve(6 * text.len() as u128, || "this JSON text".into())?;
    let mut out = String::from('"');
    for next in text.chars() {
        match ESCAPES.iter().find(|escape| escape.1 == next) {
            Some((letter, _)) => out.extend(['\\', *letter]),
            None if next < ' ' || (ascii_only && next > '~') => {
                for unit in next.encode_utf16(&mut [0; 2]) {
                    let _ = write!(out, "\\u{unit:04x}");
                }
            }
            None => out.push(next),
        }
    }
    Ok(out + "\"")
}

struct Reader<'a> {
    c: &'a Call<'a>,
    text: &'a str,
    /// In bytes.
    at: usize,
    is_strict: bool,
    object_hook: Option<&'a Value>,
    pairs_hook: Option<&'a Value>,
    parse_int: Option<&'a Value>,
    parse_float: Option<&'a Value>,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn position(&self, at: usize) -> Value {
        self.text[..at].chars().count().into()
    }

    fn fault(&self, message: &str, at: usize) -> Error {
        let raised = self.c.interp.invoke(self.c.get("complain"), [message.into(), self.position(at)]);
        raised.err().unwrap_or_else(Error::unknowable)
    }

    fn takes(&mut self, word: &str) -> bool {
        let is_next = self.rest().starts_with(word);
        self.at += if is_next { word.len() } else { 0 };
        is_next
    }

    /// Passes over spaces, and then over the mark if it is there.
    fn takes_mark(&mut self, mark: &str) -> bool {
        self.skip_spaces();
        self.takes(mark)
    }

    fn skip_spaces(&mut self) {
        self.at += self.rest().bytes().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')).count();
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        match self.rest().as_bytes() {
            [b'"', ..] => self.string().map(Value::from),
            [b'[', ..] => deep(depth, || self.array(depth)),
            [b'{', ..] => deep(depth, || self.object(depth)),
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => self.number(),
            _ => self.word(),
        }
    }

    fn word(&mut self) -> Result<Value> {
        for (word, value) in [("null", Value::None), ("true", true.into()), ("false", false.into())] {
            if self.takes(word) {
                return Ok(value);
            }
        }
        let constants = [("NaN", f64::NAN), ("Infinity", f64::INFINITY), ("-Infinity", f64::NEG_INFINITY)];
        match constants.into_iter().find(|constant| self.takes(constant.0)) {
            Some((word, _)) if self.c.has("parse_constant") => {
                self.c.interp.invoke(self.c.get("parse_constant"), [word.into()])
            }
            Some((_, value)) => Ok(value.into()),
            None => Err(self.fault("Expecting value", self.at)),
        }
    }

    /// Takes one of `leads` and the digits after it, if there are any.
    fn digits_after(&mut self, leads: &[&str]) -> bool {
        let start = self.at;
        let has_lead = leads.iter().any(|lead| self.takes(lead));
        let digits = if has_lead { self.rest().bytes().take_while(u8::is_ascii_digit).count() } else { 0 };
        self.at = if digits > 0 { self.at + digits } else { start };
        digits > 0
    }

    fn number(&mut self) -> Result<Value> {
        let start = self.at;
        self.takes("-");
        if !self.takes("0") {
            self.digits_after(&[""]);
        }
        let has_fraction = self.digits_after(&["."]);
        let is_float = self.digits_after(&["e+", "e-", "E+", "E-", "e", "E"]) || has_fraction;
        let text = &self.text[start..self.at];
        match if is_float { self.parse_float } else { self.parse_int } {
            Some(hook) => self.c.interp.invoke(hook, [text.into()]),
            None if is_float => Ok(text.parse().unwrap_or(f64::NAN).into()),
            None => (text.parse::<i128>().map(Value::from))
                .map_err(|_| error!(Code::ValueOverflow, "an integer in this JSON text does not fit in 128 bits")),
        }
    }

    fn string(&mut self) -> Result<String> {
        let (start, mut out) = (self.at, String::new());
        self.at += 1;
        loop {
            let is_special = |byte: u8| byte == b'"' || byte == b'\\' || (self.is_strict && byte < b' ');
            let Some(plain) = self.rest().bytes().position(is_special) else { break };
            reserve(2 * (out.len() + plain) as u128, || "a string in this JSON text".into())?;
            out += &self.rest()[..plain];
            self.at += plain;
            match self.rest().as_bytes() {
                [b'"', ..] => {
                    self.at += 1;
                    return Ok(out);
                }
                [b'\\'] => break,
                [b'\\', b'u', ..] => out.push(self.coded_character()?),
                [b'\\', letter, ..] => {
                    let escape = ESCAPES.iter().chain(&[('/', '/')]).find(|escape| escape.0 == char::from(*letter));
                    out.push(escape.ok_or_else(|| self.fault("Invalid \\escape", self.at))?.1);
                    self.at += 2;
                }
                _ => return Err(self.fault("Invalid control character at", self.at)),
            }
        }
        Err(self.fault("Unterminated string starting at", start))
    }

    /// One `\uXXXX`, or two that make a pair.
    fn coded_character(&mut self) -> Result<char> {
        let first = self.code_unit()?;
        let is_paired = (0xd800..0xdc00).contains(&first) && self.rest().starts_with("\\u");
        let second = is_paired.then(|| self.code_unit()).transpose()?;
        (char::decode_utf16([first].into_iter().chain(second)).next().and_then(|decoded| decoded.ok()))
            .ok_or_else(|| error!(Code::SyntaxUnsupported, "tsr does not support a lone surrogate, \\u{first:04x}"))
    }

    fn code_unit(&mut self) -> Result<u16> {
        let digits = self.rest().get(2..6).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        let unit = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
        let unit = unit.ok_or_else(|| self.fault("Invalid \\uXXXX escape", self.at + 1))?;
        self.at += 6;
        Ok(unit)
    }

    /// The items between an opening bracket and `closing`.
    fn items<T>(&mut self, closing: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.at += 1;
        while !self.takes_mark(closing) {
            if !items.is_empty() && !self.takes_mark(",") {
                return Err(self.fault("Expecting ',' delimiter", self.at));
            }
            if items.len() == items.capacity() {
                reserve((3 * items.len() * size_of::<T>()) as u128, || "this JSON value".into())?;
            }
            self.skip_spaces();
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn array(&mut self, depth: usize) -> Result<Value> {
        self.items("]", |reader| reader.value(depth + 1)).map(Value::list)
    }

    fn entry(&mut self, depth: usize) -> Result<(Value, Value)> {
        if !self.rest().starts_with('"') {
            return Err(self.fault("Expecting property name enclosed in double quotes", self.at));
        }
        let key = self.string()?;
        if !self.takes_mark(":") {
            return Err(self.fault("Expecting ':' delimiter", self.at));
        }
        self.skip_spaces();
        Ok((key.into(), self.value(depth + 1)?))
    }

    fn object(&mut self, depth: usize) -> Result<Value> {
        let entries = self.items("}", |reader| reader.entry(depth))?;
        if let Some(hook) = self.pairs_hook {
            let pairs = entries.into_iter().map(|(key, value)| Value::tuple([key, value]));
            return self.c.interp.invoke(hook, [Value::list(pairs)]);
        }
        let dict = Value::dict(entries);
        match self.object_hook {
            Some(hook) => self.c.interp.invoke(hook, [dict]),
            None => Ok(dict),
        }
    }
}
