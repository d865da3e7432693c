//! A forgiving look at code: at its comments, and at what is still being typed, which the parser would refuse.

pub const KEYWORDS: &[&str] = &[
    "False", "None", "True", "and", "as", "assert", "break", "class", "continue", "def", "del", "dim", "elif", "else",
    "except", "finally", "for", "from", "global", "if", "import", "in", "is", "lambda", "nonlocal", "not", "or",
    "pass", "raise", "return", "try", "while", "with", "yield",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    Text,
    /// A string without its closing quote.
    OpenText,
    Comment,
    Opener,
    Closer,
    Other,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub start: usize,
    pub text: &'a str,
    /// The index of the bracket that goes with this one.
    pub partner: Option<usize>,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether it is this name, or a string that may have it in a field.
    pub fn mentions(&self, name: &str) -> bool {
        let fields = if self.kind == Kind::Text { self.text.split_once('{').map_or("", |sides| sides.1) } else { "" };
        self.text == name || fields.split(|next| !unicode_ident::is_xid_continue(next)).any(|word| word == name)
    }

    fn ends_operand(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::Closer) || (self.kind == Kind::Word && !KEYWORDS.contains(&self.text))
    }
}

/// The kind and length of the token that starts `rest` with `first`.
fn token_at(rest: &str, first: char) -> (Kind, usize) {
    let run = |belongs: fn(char) -> bool| rest.find(|next| !belongs(next)).unwrap_or(rest.len());
    match first {
        '#' => (Kind::Comment, run(|next| next != '\n')),
        '"' | '\'' => {
            let quote = if rest.starts_with(&rest[..1].repeat(3)) { &rest[..3] } else { &rest[..1] };
            let mut characters = rest.char_indices().skip(quote.len());
            while let Some((at, character)) = characters.next() {
                match character {
                    '\\' => drop(characters.next()),
                    '\n' if quote.len() == 1 => return (Kind::OpenText, at),
                    _ if rest[at..].starts_with(quote) => return (Kind::Text, at + quote.len()),
                    _ => {}
                }
            }
            (Kind::OpenText, rest.len())
        }
        '(' | '[' | '{' => (Kind::Opener, 1),
        ')' | ']' | '}' => (Kind::Closer, 1),
        '0'..='9' => (Kind::Number, run(|next| next.is_ascii_alphanumeric() || "._".contains(next))),
        _ if unicode_ident::is_xid_continue(first) => (Kind::Word, run(unicode_ident::is_xid_continue)),
        _ => (Kind::Other, first.len_utf8()),
    }
}

/// All but the white space.
pub fn tokens(code: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut open, mut start) = (Vec::<Token>::new(), Vec::new(), 0);
    while let Some(first) = code[start..].chars().next() {
        let (kind, length) = token_at(&code[start..], first);
        let (index, mut partner) = (tokens.len(), None);
        match kind {
            Kind::Opener => open.push(index),
            Kind::Closer => {
                partner = open.pop_if(|at| matches!((tokens[*at].text, first), ("(", ')') | ("[", ']') | ("{", '}')));
                partner.into_iter().for_each(|at| tokens[at].partner = Some(index));
            }
            _ => {}
        }
        tokens.extend((!first.is_whitespace()).then(|| Token { kind, start, text: &code[start..][..length], partner }));
        start += length;
    }
    tokens
}

pub fn words(code: &str) -> impl Iterator<Item = &str> {
    tokens(code).into_iter().filter(|token| token.kind == Kind::Word).map(|token| token.text)
}

/// The operand that `tokens` end with, such as `x[0].T` in `1 + x[0].T`.
pub fn last_operand<'a>(code: &'a str, tokens: &[Token]) -> Option<&'a str> {
    let end = tokens.last().filter(|last| last.ends_operand())?.end();
    let mut at = tokens.len() - 1;
    loop {
        at = if tokens[at].kind == Kind::Closer { tokens[at].partner? } else { at };
        match (&tokens[..at], tokens[at].kind) {
            ([.., before], Kind::Opener) if before.ends_operand() => at -= 1,
            ([.., before, dot], Kind::Word) if dot.text == "." && before.ends_operand() => at -= 2,
            _ => return Some(&code[tokens[at].start..end]),
        }
    }
}

/// The function of the innermost call that `code` leaves open.
pub fn open_call(code: &str) -> Option<&str> {
    let tokens = tokens(code);
    let mut open = (0..tokens.len()).rev().filter(|at| tokens[*at].text == "(" && tokens[*at].partner.is_none());
    open.find_map(|at| last_operand(code, &tokens[..at]))
}
