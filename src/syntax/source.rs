use super::{Parsed, SyntaxError, leak};
use crate::code::Code;
use std::{fmt, io::Read};

pub const MAX_SOURCE_BYTES: usize = 16 << 20;

/// A script, or one input of the REPL. Every line ends in `\n`, whatever it was saved with.
pub struct Source {
    pub name: String,
    pub text: String,
    /// The number of the first line: the REPL counts on from its earlier inputs.
    pub first_line: usize,
    /// Its number, if it is a cell of a notebook.
    pub cell: Option<usize>,
    /// Whether it is not the user's code, but tsr's own or a package's. What it does is shown at the user's call.
    pub is_library: bool,
    pub is_package: bool,
    line_starts: Vec<u32>,
}

impl Source {
    pub fn new(name: &str, text: &str, first_line: usize) -> &'static Self {
        leak(Self::build(name, text, first_line))
    }

    pub fn in_cell(name: &str, text: &str, first_line: usize, cell: Option<usize>) -> &'static Self {
        leak(Self { cell, ..Self::build(name, text, first_line) })
    }

    /// What stands before the number of a line, as in `nb.ipynb:cell 4`. IPython's cells are named by their numbers.
    pub fn title(&self) -> String {
        match self.cell {
            Some(cell) if !self.name.starts_with("Cell In[") => format!("{}:cell {cell}", self.name),
            _ => self.name.clone(),
        }
    }

    pub fn whole(&'static self) -> Span {
        self.span(0, self.text.len())
    }

    pub fn of_library(name: &str, text: &str) -> &'static Self {
        leak(Self { is_library: true, ..Self::build(name, text, 1) })
    }

    pub fn of_package(name: &str, text: &str) -> &'static Self {
        leak(Self { is_library: true, is_package: true, ..Self::build(name, text, 1) })
    }

    /// Whether it is tsr's own code, which stands for what Python has built in.
    #[inline]
    pub fn is_own(&self) -> bool {
        self.is_library && !self.is_package
    }

    fn build(name: &str, text: &str, first_line: usize) -> Self {
        let mut text = if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() };
        text.shrink_to_fit();
        let breaks = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Self { name: name.into(), text, first_line, cell: None, is_library: false, is_package: false, line_starts }
    }

    /// The bytes of a file, up to one past the limit, so that an endless one ends.
    pub fn read_from(input: impl Read) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        input.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    }

    pub fn decode(name: &str, bytes: &[u8], first_line: usize) -> Parsed<&'static Self> {
        if bytes.len() > MAX_SOURCE_BYTES {
            let span = Self::new(name, "", first_line).span(0, 0);
            return Err(SyntaxError::new(
                Code::LimitSource,
                span,
                format!("{name} is larger than the limit of 16 MiB"),
            ));
        }
        let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
        let source = Self::new(name, &text, first_line);
        match source.text.find('\u{FFFD}').filter(|_| malformed) {
            None => Ok(source),
            Some(at) => {
                let span = source.span(at, at + '\u{FFFD}'.len_utf8());
                let message = format!("line {} of {name} is not {} text", span.line(), encoding.name());
                Err(SyntaxError::new(Code::FileEncoding, span, message).help("save the file as UTF-8"))
            }
        }
    }

    pub fn span(&'static self, start: usize, end: usize) -> Span {
        Span { source: self, start: start as u32, end: end as u32 }
    }
}

/// The path of an installed file from its package on. Any other stays whole.
pub fn short_name(path: &str) -> &str {
    path.rsplit_once("-packages/").map_or(path, |parts| parts.1)
}

#[derive(Clone, Copy)]
pub struct Span {
    pub source: &'static Source,
    start: u32,
    end: u32,
}

impl Span {
    pub fn start(self) -> usize {
        self.start as usize
    }

    pub fn end(self) -> usize {
        self.end as usize
    }

    pub fn text(self) -> &'static str {
        &self.source.text[self.start()..self.end()]
    }

    fn line_index(self) -> usize {
        self.source.line_starts.partition_point(|&start| start <= self.start) - 1
    }

    pub fn line(self) -> usize {
        self.source.first_line + self.line_index()
    }

    /// Its line, with its file before it unless that is `home`.
    pub fn place_from(self, home: Option<&String>) -> String {
        match (Some(&self.source.name) == home, self.source.cell) {
            (true, None) => self.line().to_string(),
            (true, Some(cell)) => format!("cell {cell}:{}", self.line()),
            (false, _) => self.place(),
        }
    }

    /// Its file and line.
    pub fn place(self) -> String {
        format!("{}:{}", self.source.title(), self.line())
    }

    /// Counted in characters, from 1.
    pub fn column(self) -> usize {
        self.source.text[self.whole_line().start()..self.start()].chars().count() + 1
    }

    /// The line on which the span starts, without its line end.
    pub fn whole_line(self) -> Self {
        let (starts, index) = (&self.source.line_starts, self.line_index());
        let end = starts.get(index + 1).map_or(self.source.text.len() as u32, |next| next - 1);
        Self { start: starts[index], end, ..self }
    }

    /// To the end of the lines that are indented under it.
    pub fn with_block(self) -> Self {
        let (text, first) = (&self.source.text, self.whole_line());
        let indent = |line: &str| line.len() - line.trim_start().len();
        let is_inside = |line: &&str| {
            line.trim().is_empty() || indent(line) > indent(first.text()) || line.trim_start().starts_with([')', '#'])
        };
        let length: usize = text[first.end()..].split_inclusive('\n').take_while(is_inside).map(str::len).sum();
        self.source.span(self.start(), first.end() + length)
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end), ..self }
    }

    /// A part of this span, by offsets into its text.
    pub fn part(self, start: usize, end: usize) -> Self {
        self.source.span(self.start() + start, self.start() + end)
    }

    pub fn contains(self, other: Self) -> bool {
        std::ptr::eq(self.source, other.source) && self.start <= other.start && other.end <= self.end
    }

    /// Its text for a table: on one line, and not too long.
    pub fn one_line(self) -> String {
        let mut text = self.text().split_whitespace().take(40).collect::<Vec<_>>().join(" ");
        if let Some((cut, _)) = text.char_indices().nth(48) {
            text.replace_range(cut.., "…");
        }
        text
    }

    pub fn trimmed(self) -> Self {
        let rest = self.text().trim_start();
        let start = self.text().len() - rest.len();
        self.part(start, start + rest.trim_end().len())
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.contains(*other) && other.contains(*self)
    }
}

impl Eq for Span {}

impl std::hash::Hash for Span {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.start, self.end).hash(state);
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.place(), self.column())
    }
}
