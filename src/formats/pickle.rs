//! Python's pickle, read as data. A call in it is only noted, so nothing that it names is ever run.

use super::damaged;
use crate::error::{Error, Result};
use crate::limits::{check_interrupt, reserve};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The position of an object among all. Objects may be shared, and contain themselves.
pub type Id = usize;

pub enum Object {
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Rc<str>),
    Tuple(Vec<Id>),
    List(Vec<Id>),
    /// Each key, followed by its value.
    Dict(Vec<Id>),
    /// A class or function, as in `collections.OrderedDict`.
    Global(String),
    /// A function with the tuple of its arguments.
    Call(Id, Id),
    /// What stands for an object that is kept outside the pickle.
    Reference(Id),
    Other,
}

struct Machine<'a> {
    rest: &'a [u8],
    objects: Vec<Object>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: FxHashMap<u64, Id>,
}

fn malformed() -> Error {
    damaged("its pickle is malformed")
}

/// All objects, and the one that was pickled.
pub fn read(bytes: &[u8]) -> Result<(Vec<Object>, Id)> {
    // One byte can make an object.
    reserve(bytes.len() as u128 * (size_of::<Object>() as u128 + 8), || "its pickle".into())?;
    let mut machine =
        Machine { rest: bytes, objects: Vec::new(), stack: Vec::new(), marks: Vec::new(), memo: FxHashMap::default() };
    loop {
        check_interrupt()?;
        match machine.number(1)? as u8 {
            b'.' => return machine.pop().map(|root| (machine.objects, root)),
            code => machine.step(code)?,
        }
    }
}

impl<'a> Machine<'a> {
    fn take(&mut self, count: u64) -> Result<&'a [u8]> {
        let count = usize::try_from(count).map_err(|_| malformed())?;
        self.rest.split_off(..count).ok_or_else(|| damaged("its pickle is cut short"))
    }

    fn number(&mut self, width: u64) -> Result<u64> {
        Ok(self.take(width)?.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    /// Bytes that follow their count, which is so wide.
    fn counted(&mut self, width: u64) -> Result<&'a [u8]> {
        self.number(width).and_then(|count| self.take(count))
    }

    fn line(&mut self) -> Result<String> {
        let end = self.rest.iter().position(|byte| *byte == b'\n').ok_or_else(malformed)?;
        Ok(String::from_utf8_lossy(&self.take(end as u64 + 1)?[..end]).into())
    }

    fn pop(&mut self) -> Result<Id> {
        self.stack.pop().ok_or_else(malformed)
    }

    fn top(&self) -> Result<Id> {
        self.stack.last().copied().ok_or_else(malformed)
    }

    fn last(&mut self, count: usize) -> Result<Vec<Id>> {
        let start = self.stack.len().checked_sub(count).ok_or_else(malformed)?;
        Ok(self.stack.split_off(start))
    }

    fn since_mark(&mut self) -> Result<Vec<Id>> {
        let mark = self.marks.pop().ok_or_else(malformed)?;
        self.last(self.stack.len().checked_sub(mark).ok_or_else(malformed)?)
    }

    /// Adds to the container on top. An object of another class stays as unknown as it was.
    fn add(&mut self, more: Vec<Id>) -> Result<()> {
        let top = self.top()?;
        if let Object::List(items) | Object::Dict(items) = &mut self.objects[top] {
            items.extend(more);
        }
        Ok(())
    }

    /// Runs an instruction that makes no object, or else `make`.
    fn step(&mut self, code: u8) -> Result<()> {
        match code {
            0x80 => _ = self.take(1)?,
            0x95 => _ = self.take(8)?,
            b'(' => self.marks.push(self.stack.len()),
            // Setting an object's state changes nothing that is kept of it.
            b'0' | b'b' => _ = self.pop()?,
            b'1' => _ = self.since_mark()?,
            b'2' => self.stack.push(self.top()?),
            b'a' => self.last(1).and_then(|item| self.add(item))?,
            b's' => self.last(2).and_then(|entry| self.add(entry))?,
            b'e' | b'u' | 0x90 => self.since_mark().and_then(|items| self.add(items))?,
            0x94 => _ = self.memo.insert(self.memo.len() as u64, self.top()?),
            b'q' | b'r' => {
                let key = self.number(if code == b'q' { 1 } else { 4 })?;
                self.memo.insert(key, self.top()?);
            }
            b'h' | b'j' => {
                let key = self.number(if code == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key).ok_or_else(malformed)?);
            }
            _ => {
                let object = self.make(code)?;
                self.stack.push(self.objects.len());
                self.objects.push(object);
            }
        }
        Ok(())
    }

    fn make(&mut self, code: u8) -> Result<Object> {
        let text = |bytes| Object::Text(String::from_utf8_lossy(bytes).into());
        Ok(match code {
            b'N' => Object::None,
            0x88 | 0x89 => Object::Bool(code == 0x88),
            b'K' => Object::Int(self.number(1)?.into()),
            b'M' => Object::Int(self.number(2)?.into()),
            b'J' => integer(self.take(4)?),
            0x8a => integer(self.counted(1)?),
            0x8b => integer(self.counted(4)?),
            b'G' => Object::Float(f64::from_bits(self.number(8)?.swap_bytes())),
            b'U' | 0x8c => text(self.counted(1)?),
            b'T' | b'X' => text(self.counted(4)?),
            0x8d => text(self.counted(8)?),
            b'C' => self.counted(1).map(|_| Object::Other)?,
            b'B' => self.counted(4).map(|_| Object::Other)?,
            0x8e | 0x96 => self.counted(8).map(|_| Object::Other)?,
            b')' => Object::Tuple(Vec::new()),
            0x85..=0x87 => Object::Tuple(self.last(usize::from(code - 0x84))?),
            b't' => Object::Tuple(self.since_mark()?),
            b']' => Object::List(Vec::new()),
            b'l' => Object::List(self.since_mark()?),
            b'}' => Object::Dict(Vec::new()),
            b'd' => Object::Dict(self.since_mark()?),
            0x8f => Object::Other,
            0x91 | b'o' => self.since_mark().map(|_| Object::Other)?,
            0x81 => self.last(2).map(|_| Object::Other)?,
            0x92 => self.last(3).map(|_| Object::Other)?,
            b'c' => Object::Global(format!("{}.{}", self.line()?, self.line()?)),
            0x93 => match self.last(2)?.iter().map(|id| &self.objects[*id]).collect::<Vec<_>>()[..] {
                [Object::Text(module), Object::Text(name)] if module.len() + name.len() < 200 => {
                    Object::Global(format!("{module}.{name}"))
                }
                _ => Object::Other,
            },
            b'Q' => Object::Reference(self.pop()?),
            b'R' => {
                let (arguments, function) = (self.pop()?, self.pop()?);
                match (&self.objects[function], &self.objects[arguments]) {
                    (Object::Global(name), Object::Tuple(none))
                        if name == "collections.OrderedDict" && none.is_empty() =>
                    {
                        Object::Dict(Vec::new())
                    }
                    _ => Object::Call(function, arguments),
                }
            }
            _ => return Err(malformed()),
        })
    }
}

/// From its bytes in two's complement, the lowest first.
fn integer(bytes: &[u8]) -> Object {
    let sign = if bytes.last().is_some_and(|highest| *highest >= 0x80) { -1 } else { 0 };
    match bytes.len() {
        ..=16 => Object::Int(bytes.iter().rev().fold(sign, |number: i128, byte| number << 8 | i128::from(*byte))),
        _ => Object::Other,
    }
}
