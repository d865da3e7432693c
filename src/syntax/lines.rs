//! Cuts a source into logical lines, and finds the mistakes that a grammar explains badly: open brackets and
//! strings, look-alike characters and runaway nesting.

use super::skipped::{MOST_ERRORS, Magic, magic_in};
use super::{MAX_NESTING, Parsed, Source, Span, SyntaxError};
use crate::code::Code;

#[derive(Clone, Copy)]
pub struct Line {
    pub indent: usize,
    /// From the first token to the last.
    pub span: Span,
    /// From the indent to the line break, after which a comment or a new line can safely stand.
    pub extent: Span,
    /// Whether it is no code for the parser.
    pub is_skipped: bool,
}

impl Line {
    pub fn skipped(indent: usize, span: Span) -> Self {
        Self { indent, span, extent: span, is_skipped: true }
    }
}

pub fn split(source: &'static Source) -> Parsed<Vec<Line>> {
    split_part(source.whole(), None)
}

/// With a list for `errors`, a line that has one is skipped.
pub fn split_part(part: Span, mut errors: Option<&mut Vec<SyntaxError>>) -> Parsed<Vec<Line>> {
    let source = part.source;
    let mut scanner =
        Scanner { text: &source.text[..part.end()], at: part.start(), token_end: 0, depth: 0, lambdas: 0 };
    let mut lines: Vec<Line> = Vec::new();
    while scanner.at < part.end() {
        let margin = scanner.at;
        let indent = scanner.indent();
        let mut skipped = if source.cell.is_some() { scanner.magic() } else { None };
        let start = scanner.at;
        (scanner.lambdas, scanner.depth) = (0, 0);
        if skipped.is_none()
            && let Err(fault) = scanner.code(Until::LineEnd)
        {
            let Some(errors) = &mut errors else { return Err(fault.in_source(source)) };
            errors.push(*fault.in_source(source));
            skipped = Some(if errors.len() < MOST_ERRORS {
                source.span(start, start).with_block().end()
            } else {
                part.end()
            });
        }
        if let Some(end) = skipped {
            lines.push(Line::skipped(indent, source.span(start, end).trimmed()));
            scanner.at = end;
        } else if scanner.token_end > start {
            let span = source.span(start, scanner.token_end);
            let extent = source.span(margin, scanner.at - usize::from(source.text[..scanner.at].ends_with('\n')));
            match lines.last_mut() {
                Some(last) if span.text().starts_with("|>") => {
                    (last.span, last.extent) = (last.span.to(span), last.extent.to(extent))
                }
                _ => lines.push(Line { indent, span, extent, is_skipped: false }),
            }
        }
    }
    Ok(lines)
}

/// The extents of the logical lines, or none if the source cannot be cut.
pub fn logical_lines(source: &'static Source) -> Vec<Span> {
    split(source).into_iter().flatten().map(|line| line.extent).collect()
}

#[derive(PartialEq, Eq, Debug)]
pub enum Readiness {
    Complete,
    /// A bracket, a long string or a `\` is open.
    Unfinished,
    /// A block is open, or could take another line.
    InBlock,
}

/// Whether the REPL should run `text` or wait for more of it.
pub fn readiness(text: &str) -> Readiness {
    let mut scanner = Scanner { text, at: 0, token_end: 0, depth: 0, lambdas: 0 };
    let (mut in_block, mut margin) = (false, None);
    while scanner.at < text.len() {
        let indent = scanner.indent();
        let start = scanner.at;
        if let Err(fault) = scanner.code(Until::LineEnd) {
            return if fault.wants_more { Readiness::Unfinished } else { Readiness::Complete };
        }
        if let Some(line) = text.get(start..scanner.token_end).filter(|line| !line.is_empty()) {
            in_block = indent > *margin.get_or_insert(indent) || line.ends_with(':') || line.starts_with('@');
        }
    }
    if in_block { Readiness::InBlock } else { Readiness::Complete }
}

struct Fault {
    code: Code,
    message: String,
    at: usize,
    help: Option<String>,
    opened_at: Option<usize>,
    wants_more: bool,
}

type Scanned = Result<(), Box<Fault>>;

fn fault(code: Code, at: usize, message: impl Into<String>) -> Fault {
    Fault { code, message: message.into(), at, help: None, opened_at: None, wants_more: false }
}

impl Fault {
    fn in_source(self, source: &'static Source) -> Box<SyntaxError> {
        let character = |at: usize| source.span(at, at + source.text[at..].chars().next().map_or(0, char::len_utf8));
        if self.code == Code::LimitNesting {
            return SyntaxError::too_deep(character(self.at));
        }
        let related = self.opened_at.map(|at| (character(at), "opened here"));
        Box::new(SyntaxError {
            code: self.code,
            message: self.message,
            span: character(self.at),
            help: self.help,
            related,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Until {
    LineEnd,
    /// The partner of the bracket at this offset.
    Bracket(usize),
    /// The `}` or `:` that ends the code of the f-string field at this offset.
    Field(usize),
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    token_end: usize,
    depth: usize,
    /// Lambdas whose `:` has not come yet. They nest through default values, without any bracket.
    lambdas: usize,
}

impl Scanner<'_> {
    fn rest(&self) -> &str {
        &self.text[self.at..]
    }

    fn next(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|next| self.at += next.len_utf8())
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    /// Goes past a run of bytes that ends at a character's boundary, which is quicker than reading characters.
    fn skip_while(&mut self, belongs: impl Fn(u8) -> bool) {
        self.at += self.text.as_bytes()[self.at..].iter().take_while(|byte| belongs(**byte)).count();
    }

    fn indent(&mut self) -> usize {
        let mut width = 0;
        loop {
            width = match self.rest().bytes().next() {
                Some(b' ') => width + 1,
                Some(b'\t') => width / 8 * 8 + 8,
                Some(b'\x0C') => 0,
                _ => return width,
            };
            self.at += 1;
        }
    }

    /// Goes past what IPython allows before Python's code. If the line has no such code, this gives its end.
    fn magic(&mut self) -> Option<usize> {
        let rest = &self.text[self.at..];
        match magic_in(rest)? {
            Magic::Before(length) => {
                self.at += length;
                // A further `%time` is passed over with its line.
                magic_in(self.rest()).map(|_| self.at + self.rest().find('\n').unwrap_or(self.rest().len()))
            }
            Magic::Line => {
                let end = rest.match_indices('\n').map(|(at, _)| at).find(|at| !rest[..*at].ends_with('\\'));
                Some(self.at + end.unwrap_or(rest.len()))
            }
            Magic::Cell => Some(self.text.len()),
        }
    }

    fn nested(&mut self, until: Until, at: usize) -> Scanned {
        self.depth += 1;
        if self.depth + self.lambdas > MAX_NESTING {
            return Err(fault(Code::LimitNesting, at, "").into());
        }
        self.code(until)?;
        self.depth -= 1;
        Ok(())
    }

    fn code(&mut self, until: Until) -> Scanned {
        loop {
            let at = self.at;
            let Some(character) = self.next() else { return self.end_of_text(until) };
            match character {
                '\n' if until == Until::LineEnd => return Ok(()),
                ' ' | '\t' | '\n' | '\x0C' => continue,
                '#' => {
                    self.at += self.rest().find('\n').unwrap_or(self.rest().len());
                    continue;
                }
                '\\' if self.rest().is_empty() || self.rest() == "\n" => {
                    let message = "the source ends after a `\\`, which promises another line";
                    return Err(Fault { wants_more: true, ..fault(Code::SyntaxUnexpected, at, message) }.into());
                }
                '\\' if self.eat("\n") => continue,
                '(' | '[' | '{' => self.nested(Until::Bracket(at), at)?,
                ':' | '}' if matches!(until, Until::Field(_)) => {
                    self.at = at;
                    return Ok(());
                }
                ')' | ']' | '}' => return self.close(until, character, at),
                ':' => self.lambdas = self.lambdas.saturating_sub(1),
                '"' | '\'' => self.string(at, false)?,
                _ if character == '_' || unicode_ident::is_xid_start(character) => self.word(at)?,
                _ if character.is_ascii_graphic() && !"$?`\\".contains(character) => {}
                _ => return Err(stray(character, at).into()),
            }
            self.token_end = self.at;
        }
    }

    fn end_of_text(&self, until: Until) -> Scanned {
        let (Until::Bracket(at) | Until::Field(at)) = until else { return Ok(()) };
        let message = format!("this `{}` is never closed", &self.text[at..=at]);
        Err(Fault { wants_more: true, ..fault(Code::SyntaxUnclosed, at, message) }.into())
    }

    fn close(&self, until: Until, closer: char, at: usize) -> Scanned {
        let (Until::Bracket(opened) | Until::Field(opened)) = until else {
            return Err(fault(Code::SyntaxBracket, at, format!("this `{closer}` closes nothing")).into());
        };
        let (opener, wanted) = match &self.text[opened..=opened] {
            "(" => ('(', ')'),
            "[" => ('[', ']'),
            _ => ('{', '}'),
        };
        if closer == wanted {
            return Ok(());
        }
        let message = format!("`{closer}` cannot close `{opener}`, which needs `{wanted}`");
        Err(Fault { opened_at: Some(opened), ..fault(Code::SyntaxBracket, at, message) }.into())
    }

    fn word(&mut self, start: usize) -> Scanned {
        self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        self.at += self.rest().find(|next| !unicode_ident::is_xid_continue(next)).unwrap_or(self.rest().len());
        let word = &self.text[start..self.at];
        self.lambdas += usize::from(word == "lambda");
        if self.lambdas > MAX_NESTING {
            return Err(fault(Code::LimitNesting, start, "").into());
        }
        let formats = word.len() <= 2 && ["f", "fr", "rf"].iter().any(|prefix| word.eq_ignore_ascii_case(prefix));
        if formats && (self.eat("\"") || self.eat("'")) { self.string(self.at - 1, true) } else { Ok(()) }
    }

    fn string(&mut self, start: usize, formats: bool) -> Scanned {
        let single = &self.text[start..=start];
        let quote =
            if self.eat(if single == "'" { "''" } else { "\"\"" }) { &self.text[start..self.at] } else { single };
        // How many fields are open in a format spec, where text and not code follows the `:`.
        let mut specs = 0;
        loop {
            self.skip_while(|byte| !matches!(byte, b'"' | b'\'' | b'\\' | b'{' | b'}' | b'\n'));
            if self.eat(quote) {
                return Ok(());
            }
            let at = self.at;
            match self.next() {
                Some('\\') if !(formats && self.rest().starts_with(['{', '}'])) => drop(self.next()),
                Some('{') if formats && (specs > 0 || !self.eat("{")) => {
                    specs += 1;
                    if specs > MAX_NESTING {
                        return Err(fault(Code::LimitNesting, at, "").into());
                    }
                    self.nested(Until::Field(at), at).map_err(|inner| match inner.code {
                        Code::SyntaxUnclosed => fault(Code::SyntaxUnclosed, at, "this `{` is never closed").into(),
                        _ => inner,
                    })?;
                }
                Some('}') if specs > 0 => specs -= 1,
                Some(character) if character != '\n' || quote.len() == 3 => {}
                _ => {
                    let help = Some(format!("end it with {quote}"));
                    let unclosed = fault(Code::SyntaxUnclosed, start, "this string is never closed");
                    return Err(Fault { wants_more: quote.len() == 3, help, ..unclosed }.into());
                }
            }
        }
    }
}

fn stray(character: char, at: usize) -> Fault {
    let (what, instead) = match character {
        '‘' | '’' | '′' | '´' | '`' => ("a curly or slanted quote", "`'`"),
        '“' | '”' | '„' | '″' | '«' | '»' => ("a curly quote", "`\"`"),
        '−' => ("a typographic minus sign", "`-`"),
        '–' | '—' | '‐' | '‑' => ("a dash", "`-`"),
        '×' | '·' | '∗' | '⋅' => ("a multiplication sign", "`*`"),
        '÷' | '∕' => ("a division sign", "`/`"),
        '≤' => ("a mathematical sign", "`<=`"),
        '≥' => ("a mathematical sign", "`>=`"),
        '≠' => ("a mathematical sign", "`!=`"),
        '…' => ("an ellipsis in one character", "`...`"),
        '²' | '³' => ("a superscript", "`**` and the exponent"),
        '\u{FF01}'..='\u{FF5E}' => ("a full-width character", "its ASCII form"),
        '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}' | '\u{AD}' => ("an invisible character", "nothing"),
        '\\' => ("a backslash that does not end its line", "nothing after it"),
        _ if character.is_whitespace() => ("a no-break or other special space", "a plain space"),
        _ => ("a character that has no meaning here", ""),
    };
    let shown =
        if character.is_control() || what.contains("invisible") { String::new() } else { format!("`{character}` ") };
    let help = (!instead.is_empty()).then(|| format!("write {instead} instead"));
    Fault { help, ..fault(Code::SyntaxCharacter, at, format!("{shown}(U+{:04X}) is {what}", u32::from(character))) }
}
