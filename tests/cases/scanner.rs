//! Reads a line piece by piece, skipping the spaces between the pieces.

use crate::Result;
use serde_json::Value as Json;
use std::str::FromStr;

pub struct Scanner<'a> {
    rest: &'a str,
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.trim() }
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn finish(&self) -> Result {
        ensure!(self.is_done(), "cannot read `{:.60}`", self.rest);
        Ok(())
    }

    pub fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()))
    }

    /// Passes over `text` if it comes next, and is not just the start of a longer name.
    pub fn eat(&mut self, text: &str) -> bool {
        let ends = |after: &str| !(text.ends_with(is_name_part) && after.starts_with(is_name_part));
        let found = self.rest.strip_prefix(text).is_some_and(ends);
        if found {
            self.take(text.len());
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Result {
        ensure!(self.eat(text), "expected `{text}` at `{:.60}`", self.rest);
        Ok(())
    }

    pub fn name(&mut self) -> Result<&'a str> {
        ensure!(self.rest.starts_with(is_name_part), "expected a name at `{:.60}`", self.rest);
        Ok(self.take_while(is_name_part))
    }

    /// Quoted text, or else all up to the next space.
    pub fn word(&mut self) -> Result<String> {
        ensure!(!self.is_done(), "the line ends too soon");
        if self.rest.starts_with('"') { self.string() } else { Ok(self.take_while(|c| c != ' ').into()) }
    }

    /// A number or a constant such as `true`.
    pub fn literal(&mut self) -> &'a str {
        self.take_while(|c| is_name_part(c) || "+-.".contains(c))
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        let at = self.rest;
        self.literal().parse().map_err(|_| format!("expected a number at `{at:.60}`").into())
    }

    pub fn json(&mut self) -> Result<Json> {
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter();
        let at = self.rest;
        let value = if at.starts_with(['"', '[', '{']) {
            let value = values.next().and_then(|value| value.ok());
            self.take(values.byte_offset());
            value
        } else {
            self.literal().parse().ok()
        };
        value.ok_or_else(|| format!("expected JSON at `{at:.60}`").into())
    }

    pub fn string(&mut self) -> Result<String> {
        match self.json()? {
            Json::String(text) => Ok(text),
            other => Err(format!("expected quoted text, not {other}").into()),
        }
    }

    /// One or more.
    pub fn strings(&mut self) -> Result<Vec<String>> {
        let mut strings = vec![self.string()?];
        while self.rest.starts_with('"') {
            strings.push(self.string()?);
        }
        Ok(strings)
    }

    /// One or more items with a separator between them.
    pub fn separated<T>(&mut self, separator: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Items with commas between them, up to and including the closing bracket.
    pub fn items<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }
}
