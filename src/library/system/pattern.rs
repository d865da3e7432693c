//! Python's syntax for regular expressions, rewritten in that of `fancy-regex`.
//!
//! Flags are applied here, and every literal is written as its code, so the two syntaxes need agree on very little.

pub const IGNORECASE: u32 = 2;
pub const MULTILINE: u32 = 8;
pub const DOTALL: u32 = 16;
pub const UNICODE: u32 = 32;
pub const VERBOSE: u32 = 64;
pub const ASCII: u32 = 256;

const FLAG_LETTERS: [(char, u32); 6] =
    [('i', IGNORECASE), ('m', MULTILINE), ('s', DOTALL), ('u', UNICODE), ('x', VERBOSE), ('a', ASCII)];
const MAX_NESTING: usize = 60;

pub enum Fault {
    /// Python refuses it too, at this position.
    Invalid(String, usize),
    Lacking(&'static str),
    TooDeep,
}

type Parsed<T> = Result<T, Fault>;

#[derive(Default)]
pub struct Translation {
    pub text: String,
    /// With those that the pattern sets for the whole of itself.
    pub flags: u32,
    pub names: Vec<(String, usize)>,
    /// The numbers of the groups, in the order of their closing brackets.
    pub closed: Vec<usize>,
    pub looks_behind: bool,
}

/// With `for_ascii` the result is right only for ASCII text, and is far quicker to compile.
pub fn translate(pattern: &str, flags: u32, for_ascii: bool) -> Parsed<Translation> {
    let done = Translation { flags, ..Translation::default() };
    let mut translator = Translator { pattern: pattern.chars().collect(), at: 0, flags, for_ascii, groups: 0, done };
    let text = translator.alternatives(0)?;
    if translator.peek().is_some() {
        return Err(invalid("unbalanced parenthesis", translator.at));
    }
    Ok(Translation { text, ..translator.done })
}

fn invalid(message: impl Into<String>, at: usize) -> Fault {
    Fault::Invalid(message.into(), at)
}

fn coded(character: char) -> String {
    if character.is_ascii_alphanumeric() { character.into() } else { format!("\\x{{{:x}}}", u32::from(character)) }
}

/// What an escape or a place in a set stands for.
enum Member {
    Character(char),
    Class(String),
}

struct Translator {
    pattern: Vec<char>,
    at: usize,
    /// Those that hold at this place.
    flags: u32,
    for_ascii: bool,
    groups: usize,
    done: Translation,
}

impl Translator {
    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    fn peek(&self) -> Option<char> {
        self.pattern.get(self.at).copied()
    }

    fn next(&mut self) -> Option<char> {
        self.peek().inspect(|_| self.at += 1)
    }

    fn takes(&mut self, word: &str) -> bool {
        let is_next = self.pattern[self.at..].iter().copied().take(word.len()).eq(word.chars());
        self.at += if is_next { word.len() } else { 0 };
        is_next
    }

    fn take_while(&mut self, most: usize, fits: impl Fn(char) -> bool) -> String {
        let start = self.at;
        self.at += self.pattern[start..].iter().take(most).take_while(|next| fits(**next)).count();
        self.since(start)
    }

    fn since(&self, start: usize) -> String {
        self.pattern[start..self.at].iter().collect()
    }

    fn alternatives(&mut self, depth: usize) -> Parsed<String> {
        if depth > MAX_NESTING {
            return Err(Fault::TooDeep);
        }
        let mut text = self.sequence(depth)?;
        while self.takes("|") {
            text = text + "|" + &self.sequence(depth)?;
        }
        Ok(text)
    }

    fn sequence(&mut self, depth: usize) -> Parsed<String> {
        let (mut items, mut is_repeated) = (Vec::<String>::new(), false);
        let mut can_repeat = false;
        while let Some(next) = self.peek().filter(|next| !matches!(next, '|' | ')')) {
            let start = self.at;
            if self.skips_comment()? || self.takes_global_flags(depth == 0 && items.is_empty())? {
                continue;
            }
            let Some(repeat) = self.repeat()? else {
                self.at += 1;
                items.push(self.item(next, depth)?);
                can_repeat = !matches!(&*self.since(start), "^" | "$" | "\\A" | "\\Z" | "\\b" | "\\B");
                is_repeated = false;
                continue;
            };
            let Some(item) = items.pop().filter(|_| can_repeat) else {
                return Err(invalid("nothing to repeat", start));
            };
            if std::mem::replace(&mut is_repeated, true) {
                return Err(invalid("multiple repeat", start));
            }
            items.push(match () {
                () if self.takes("?") => format!("{item}{repeat}?"),
                () if self.takes("+") => format!("(?>{item}{repeat})"),
                () => item + &repeat,
            });
        }
        Ok(items.concat())
    }

    fn skips_comment(&mut self) -> Parsed<bool> {
        let start = self.at;
        if self.takes("(?#") {
            self.take_while(usize::MAX, |next| next != ')');
            self.next().ok_or_else(|| invalid("missing ), unterminated comment", start))?;
        } else if self.has(VERBOSE) && self.takes("#") {
            self.take_while(usize::MAX, |next| next != '\n');
        } else if self.has(VERBOSE) {
            self.take_while(usize::MAX, |next| next.is_ascii_whitespace() || next == '\x0b');
        }
        Ok(self.at > start)
    }

    fn flag_letters(&mut self) -> u32 {
        let flag = |letter| FLAG_LETTERS.iter().find(|flag| flag.0 == letter).map(|flag| flag.1);
        self.take_while(usize::MAX, |next| flag(next).is_some()).chars().filter_map(flag).fold(0, |all, one| all | one)
    }

    /// Takes `(?i)` and its kind.
    fn takes_global_flags(&mut self, is_allowed: bool) -> Parsed<bool> {
        let start = self.at;
        let flags = if self.takes("(?") { self.flag_letters() } else { 0 };
        if flags == 0 || !self.takes(")") {
            self.at = start;
            return Ok(false);
        } else if !is_allowed || self.pattern[..start].last() == Some(&'|') {
            return Err(invalid("global flags not at the start of the expression", start));
        }
        self.flags |= flags;
        self.done.flags |= flags;
        Ok(true)
    }

    fn repeat(&mut self) -> Parsed<Option<String>> {
        let start = self.at;
        if let Some(mark) = ["*", "+", "?"].into_iter().find(|mark| self.takes(mark)) {
            return Ok(Some(mark.into()));
        } else if !self.takes("{") {
            return Ok(None);
        }
        let least = self.take_while(usize::MAX, |next| next.is_ascii_digit());
        let most = self.takes(",").then(|| self.take_while(usize::MAX, |next| next.is_ascii_digit()));
        // Any other brace stands for itself.
        if (least.is_empty() && most.is_none()) || !self.takes("}") {
            self.at = start;
            return Ok(None);
        }
        let most = most.unwrap_or_else(|| least.clone());
        let least = format!("0{least}").parse().unwrap_or(u64::MAX);
        if most.parse().is_ok_and(|most: u64| most < least) {
            return Err(invalid("min repeat greater than max repeat", start + 1));
        }
        Ok(Some(format!("{{{least},{most}}}")))
    }

    fn item(&mut self, first: char, depth: usize) -> Parsed<String> {
        Ok(match first {
            '(' => self.group(depth)?,
            '[' => self.set()?,
            '\\' => self.escape()?,
            '.' => if self.has(DOTALL) { "(?s:.)" } else { "." }.into(),
            '^' => if self.has(MULTILINE) { "(?m:^)" } else { "\\A" }.into(),
            '$' => if self.has(MULTILINE) { "(?m:$)" } else { "(?=\\n?\\z)" }.into(),
            _ => self.literal(first),
        })
    }

    fn literal(&self, character: char) -> String {
        if self.has(IGNORECASE) {
            self.folded(format!("[{}]", self.range(character, character)))
        } else {
            coded(character)
        }
    }

    /// The engine folds the case of all of Unicode or of nothing, so ASCII's letters are folded here.
    fn range(&self, low: char, high: char) -> String {
        let mut text = format!("{}-{}", coded(low), coded(high));
        if self.has(IGNORECASE) && self.has(ASCII) {
            let letters = (low..=high.min('z')).filter(char::is_ascii_alphabetic);
            text.extend(letters.flat_map(|letter| [letter.to_ascii_lowercase(), letter.to_ascii_uppercase()]));
        }
        text
    }

    fn folded(&self, text: String) -> String {
        if self.has(IGNORECASE) && !self.has(ASCII) { format!("(?i:{text})") } else { text }
    }

    /// `\d`, `\s` or `\w`, or in capitals their opposites.
    fn class(&self, letter: char) -> Option<String> {
        let is_narrow = self.for_ascii || self.has(ASCII);
        let members = match letter.to_ascii_lowercase() {
            'd' if is_narrow => "0-9",
            'd' => r"\p{Nd}",
            'w' if is_narrow => "0-9A-Za-z_",
            'w' => r"\p{L}\p{N}_",
            's' if self.has(ASCII) => r"\t-\r\x20",
            's' => r"\s\x1c-\x1f",
            _ => return None,
        };
        Some(format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" }))
    }

    fn boundary(&self, is_wanted: bool) -> String {
        let word = self.class('w').unwrap_or_default();
        // The engine's own idea of a word is Python's only within ASCII. To Python, `\B` is not in an empty text.
        match (is_wanted, self.for_ascii) {
            (true, true) => r"\b".into(),
            (false, true) => r"\B(?!\A\z)".into(),
            (true, false) => format!("(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"),
            (false, false) => format!("(?:(?<={word})(?={word})|(?<!{word})(?!{word}))"),
        }
    }

    fn escape(&mut self) -> Parsed<String> {
        let start = self.at;
        let is_octal = self.pattern[start..].iter().take(3).filter(|next| next.is_digit(8)).count() == 3;
        Ok(match self.next() {
            Some('A') => r"\A".into(),
            Some('Z') => r"\z".into(),
            Some(letter @ ('b' | 'B')) => self.boundary(letter == 'b'),
            Some('1'..='9') if !is_octal => {
                self.take_while(1, |next| next.is_ascii_digit());
                self.reference(self.since(start).parse().unwrap_or_default(), start)?
            }
            _ => {
                self.at = start;
                match self.escaped_member()? {
                    Member::Character(character) => self.literal(character),
                    Member::Class(class) => class,
                }
            }
        })
    }

    fn reference(&self, group: usize, at: usize) -> Parsed<String> {
        if group > self.groups {
            return Err(invalid(format!("invalid group reference {group}"), at));
        } else if !self.done.closed.contains(&group) {
            return Err(invalid("cannot refer to an open group", at - 1));
        }
        Ok(format!("(?{}:\\{group})", if self.has(IGNORECASE) { "i" } else { "" }))
    }

    /// The escapes that mean the same in a set and outside one, and `\b`, which comes here only from a set.
    fn escaped_member(&mut self) -> Parsed<Member> {
        let start = self.at - 1;
        let letter = self.next().ok_or_else(|| invalid("bad escape (end of pattern)", start))?;
        if let Some(class) = self.class(letter) {
            return Ok(Member::Class(class));
        }
        let code = match letter {
            'N' => return Err(Fault::Lacking("`\\N{…}` in a pattern")),
            'x' | 'u' | 'U' => {
                let wanted = "xuU".find(letter).map_or(2, |at| 2 << at);
                let digits = self.take_while(wanted, |next| next.is_ascii_hexdigit());
                if digits.len() < wanted {
                    return Err(invalid(format!("incomplete escape {}", self.since(start)), start));
                }
                u32::from_str_radix(&digits, 16).ok()
            }
            '0'..='7' => {
                self.take_while(2, |next| next.is_digit(8));
                u8::from_str_radix(&self.since(start + 1), 8).ok().map(u32::from)
            }
            _ if letter.is_ascii_alphanumeric() => "abtnvfr".find(letter).map(|at| 7 + at as u32),
            _ => Some(letter.into()),
        };
        match code.map(|code| (code, char::from_u32(code))) {
            Some((_, Some(character))) => Ok(Member::Character(character)),
            Some((0xd800..0xe000, _)) => Err(Fault::Lacking("a lone surrogate in a pattern")),
            _ => Err(invalid(format!("bad escape {}", self.since(start)), start)),
        }
    }

    fn set(&mut self) -> Parsed<String> {
        let start = self.at - 1;
        let member = |this: &mut Self| match this.next() {
            Some('\\') => this.escaped_member(),
            next => next.map(Member::Character).ok_or_else(|| invalid("unterminated character set", start)),
        };
        let (negation, mut members) = (if self.takes("^") { "^" } else { "" }, String::new());
        while members.is_empty() || !self.takes("]") {
            let from = self.at;
            let low = member(self)?;
            let is_range = self.pattern.get(self.at + 1) != Some(&']') && self.takes("-");
            members += &match (low, is_range.then(|| member(self)).transpose()?) {
                (Member::Class(class), None) => class,
                (Member::Character(only), None) => self.range(only, only),
                (Member::Character(low), Some(Member::Character(high))) if low <= high => self.range(low, high),
                _ => return Err(invalid(format!("bad character range {}", self.since(from)), from)),
            };
        }
        Ok(self.folded(format!("[{negation}{members}]")))
    }

    /// A group's name, and the mark that ends it.
    fn name(&mut self, ending: char) -> Parsed<String> {
        let start = self.at;
        let name = self.take_while(usize::MAX, |next| next != ending);
        match self.next() {
            _ if name.is_empty() => Err(invalid("missing group name", start)),
            None => Err(invalid(format!("missing {ending}, unterminated name"), start)),
            Some(_) if name.chars().all(unicode_ident::is_xid_continue) => Ok(name),
            Some(_) => Err(invalid(format!("bad character in group name '{name}'"), start)),
        }
    }

    fn number_of(&self, name: &str) -> Option<usize> {
        self.done.names.iter().find(|named| named.0 == name).map(|named| named.1)
    }

    /// The number of the group that is named before the next `)`.
    fn named_group(&mut self) -> Parsed<usize> {
        let (start, name) = (self.at, self.name(')')?);
        let number = self.number_of(&name).or(name.parse().ok());
        number.ok_or_else(|| invalid(format!("unknown group name '{name}'"), start))
    }

    fn name_next_group(&mut self) -> Parsed<()> {
        let (start, name, number) = (self.at, self.name('>')?, self.groups + 1);
        if name.starts_with(|first: char| first.is_numeric()) {
            return Err(invalid(format!("bad character in group name '{name}'"), start));
        } else if let Some(old) = self.number_of(&name) {
            return Err(invalid(
                format!("redefinition of group name '{name}' as group {number}; was group {old}"),
                start,
            ));
        }
        self.done.names.push((name, number));
        Ok(())
    }

    fn group(&mut self, depth: usize) -> Parsed<String> {
        let (start, outer_flags) = (self.at - 1, self.flags);
        if self.takes("?P=") {
            let number = self.named_group()?;
            return self.reference(number, start + 5);
        }
        let is_named = self.takes("?P<");
        let number = (is_named || !self.takes("?")).then_some(self.groups + 1);
        if is_named {
            self.name_next_group()?;
        }
        self.groups = number.unwrap_or(self.groups);
        let opening = if number.is_some() { String::new() } else { self.extension()? };
        let body = self.alternatives(depth + 1)?;
        self.next().ok_or_else(|| invalid("missing ), unterminated subpattern", start))?;
        self.done.closed.extend(number);
        self.flags = outer_flags;
        Ok(format!("({opening}{body})"))
    }

    /// What follows `(?` in a group that captures nothing.
    fn extension(&mut self) -> Parsed<String> {
        let start = self.at - 1;
        if let Some(kind) = ["=", "!", "<=", "<!", ">"].into_iter().find(|kind| self.takes(kind)) {
            self.done.looks_behind |= kind.starts_with('<');
            return Ok(format!("?{kind}"));
        } else if self.takes("(") {
            return Ok(format!("?({})", self.named_group()?));
        }
        let added = self.flag_letters();
        let removed =
            if self.takes("-") { self.flag_letters() } else { 0 } | if added & UNICODE != 0 { ASCII } else { 0 };
        self.flags = (self.flags | added) & !removed;
        match self.next() {
            Some(':') => Ok("?:".into()),
            Some('L') => Err(Fault::Lacking("`re.LOCALE`")),
            Some(_) => Err(invalid(format!("unknown extension {}", self.since(start)), start)),
            None => Err(invalid("unexpected end of pattern", self.at)),
        }
    }
}
