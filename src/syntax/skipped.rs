//! Code that is passed over: a notebook's magics, and statements that do not parse. What it would bind is unknown.

use super::ast::{Program, Skipped, Stmt, StmtKind};
use super::lines::{self, Line};
use super::scope::Lends;
use super::statement::{Builder, first_word, program_of};
use super::tokens::{KEYWORDS, Kind, Token, tokens, words};
use super::{Parsed, Source, Span, Symbol, SyntaxError, with_stack};

/// After so many syntax errors, the rest of a file is passed over.
pub(super) const MOST_ERRORS: usize = 20;

/// What IPython makes of a line.
pub(super) enum Magic {
    /// Python follows after so many bytes.
    Before(usize),
    Line,
    Cell,
}

/// `rest` begins at the first character of a logical line.
pub(super) fn magic_in(rest: &str) -> Option<Magic> {
    let line = rest.lines().next()?.trim_end();
    let mut words = line.split_whitespace();
    let (first, second) = (words.next()?, words.next().unwrap_or_default());
    let is_target =
        |text: &str| text.chars().all(|next| unicode_ident::is_xid_continue(next) || ".,*() ".contains(next));
    // A magic needs no `%` where its line could not be Python.
    let is_word = second.starts_with(char::is_alphabetic) && !KEYWORDS.contains(&second);
    let is_path =
        second.starts_with(['~', '.']) || (second.len() > 1 && second.starts_with(['/', '-']) && !second.contains('='));
    let is_magic = match first {
        "%time" | "time" if is_word || (first == "%time" && !second.is_empty()) => {
            return Some(Magic::Before(line.len() - line[first.len()..].trim_start().len()));
        }
        "%%time" | "%%capture" => true,
        _ if first.starts_with("%%") => return Some(Magic::Cell),
        _ if first.starts_with(['%', '!', '?']) => true,
        "cd" | "ls" | "cat" | "mkdir" | "rm" if is_path => true,
        "cd" | "ls" | "cat" | "mkdir" | "rm" | "pip" | "conda" | "run" | "timeit" | "matplotlib" | "load_ext"
        | "env"
            if is_word =>
        {
            true
        }
        _ if line.ends_with('?') && is_target(line.trim_end_matches('?')) => true,
        _ => line
            .split_once('=')
            .is_some_and(|(left, right)| is_target(left) && right.trim_start().starts_with(['%', '!'])),
    };
    is_magic.then_some(Magic::Line)
}

/// The program without the statements that do not parse, and the error of each.
pub fn parse_leniently(source: &'static Source) -> Parsed<(&'static Program, Vec<SyntaxError>)> {
    let mut errors = Vec::new();
    let mut lines = lines::split_part(source.whole(), Some(&mut errors))?;
    let mut end = lines.len();
    while let Some(at) = lines[..end].iter().rposition(|line| line.is_skipped) {
        end = skip_statement(&mut lines, at);
    }
    loop {
        let error = match with_stack(|| program_of(source, lines.clone(), |_| ())) {
            Ok(program) => return Ok((program, errors)),
            Err(error) => error,
        };
        let at = lines.iter().rposition(|line| line.span.start() <= error.span.start());
        match at {
            // Its indentation fits nowhere.
            Some(at @ 1..) if lines[at].is_skipped && lines[at].indent != lines[at - 1].indent => {
                lines[at].indent = lines[at - 1].indent
            }
            Some(at) if lines[at].is_skipped => drop(lines.remove(at)),
            Some(at) if errors.len() >= MOST_ERRORS => {
                lines[at] = Line::skipped(lines[at].indent, source.span(lines[at].span.start(), source.text.len()));
                lines.truncate(at + 1);
            }
            Some(at) => {
                skip_statement(&mut lines, at);
                errors.push(*error);
            }
            None => return Err(error),
        }
    }
}

/// A program that only makes unknown what the source would bind.
pub fn parse_as_skipped(source: &'static Source) -> Parsed<&'static Program> {
    let mut lines = lines::split_part(source.whole(), Some(&mut Vec::new()))?;
    let mut at = 0;
    while at < lines.len() {
        at = skip_statement(&mut lines, at) + 1;
    }
    lines.iter_mut().for_each(|line| line.indent = 0);
    program_of(source, lines, |_| ())
}

/// Makes one skipped line of the statement at this line, with its decorators and blocks, and gives its position.
fn skip_statement(lines: &mut Vec<Line>, at: usize) -> usize {
    let indent = lines[at].indent;
    let is_decorator = |line: &&Line| line.indent == indent && line.span.text().starts_with('@');
    let belongs = |line: &&Line| {
        let goes_on = matches!(first_word(line.span).text(), "elif" | "else" | "except" | "finally");
        line.indent > indent || (line.indent == indent && goes_on)
    };
    let first = at - lines[..at].iter().rev().take_while(is_decorator).count();
    let last = at + lines[at + 1..].iter().take_while(belongs).count();
    let whole = Line::skipped(indent, lines[first].span.to(lines[last].span));
    lines.splice(first..=last, [whole]);
    first
}

/// The names that a line of code looks as if it bound, each with whether it is an attribute.
fn targets_in(line: Span) -> Vec<(Span, bool)> {
    let all = tokens(line.text());
    let is_name = |token: &Token| token.kind == Kind::Word && !KEYWORDS.contains(&token.text);
    let position = |words: &[&str]| all.iter().position(|token| words.contains(&token.text));
    let is_part_of_a_target = |token: &Token| is_name(token) || ".,+-*/".contains(token.text);
    let candidates = match all.first().map(|first| first.text) {
        Some("def" | "class") => 1..all.len().min(2),
        Some("import" | "from") => 1..all.len(),
        Some("for") => 1..position(&["in"]).unwrap_or(all.len()),
        Some("with") => position(&["as"]).unwrap_or(all.len())..all.len(),
        Some("(" | "[") => 0..position(&["="]).unwrap_or(0),
        _ if line.text().starts_with("%%capture") => 3..all.len(),
        _ if line.text().starts_with(['%', '!', '?']) => 0..0,
        _ => 0..position(&["=", ":"]).filter(|end| all[..*end].iter().all(is_part_of_a_target)).unwrap_or(0),
    };
    let is_last_of_its_path = |at: &usize| is_name(&all[*at]) && all.get(at + 1).is_none_or(|next| next.text != ".");
    let target = |at: usize| (line.part(all[at].start, all[at].end()), at > 0 && all[at - 1].text == ".");
    candidates.filter(is_last_of_its_path).map(target).collect()
}

impl Builder {
    pub(super) fn skipped(&mut self, span: Span) -> Stmt {
        let text = span.text();
        let is_other_language = text.starts_with("%%") && !text.starts_with("%%prun");
        let is_definition = matches!(first_word(span).text(), "def" | "class") || text.starts_with('@');
        let (mut variables, mut attributes, mut start) = (Vec::new(), Vec::new(), 0);
        for line in text.split_inclusive('\n').take(if is_other_language { 1 } else { usize::MAX }) {
            // The body of a function or class has variables of its own.
            let is_inside = is_definition && !variables.is_empty();
            for (name, is_attribute) in targets_in(span.part(start, start + line.len()).trimmed()) {
                let symbol = Symbol::new(name.text());
                if is_attribute {
                    attributes.push(symbol);
                } else if !is_inside {
                    let variable = self.scopes.variable(symbol, name);
                    self.scopes.bind(variable, Lends::Nothing);
                    variables.push(variable);
                }
            }
            start += line.len();
        }
        let returns = !is_definition && !self.scopes.is_outermost() && words(text).any(|word| word == "return");
        Stmt {
            span,
            kind: StmtKind::Skipped(Box::new(Skipped { variables, attributes, returns, opener: opener_in(text) })),
        }
    }
}

/// The magic or the module that binds names which only it knows.
fn opener_in(text: &str) -> Option<Symbol> {
    let name = match text.split_whitespace().take(4).collect::<Vec<_>>()[..] {
        [magic @ ("%run" | "run" | "%pylab" | "%store"), ..] => magic,
        ["from", module, "import", star] if star.starts_with('*') => module,
        _ => return None,
    };
    Some(Symbol::new(name))
}
