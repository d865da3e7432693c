//! Runs the pest grammar on one logical line, and puts its failures into words.

pub use super::parts::{Pair, Parts, Rule};

use super::parts::{Entry, Match, key_of, matches_in};
use super::{Parsed, Span, SyntaxError};
use crate::code::Code;
use std::rc::Rc;

/// `src/build.rs` writes these.
static INDEX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library.index"));
static MATCHES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library.matches"));

pub fn parse_line(rule: Rule, line: Span) -> Parsed<Parts> {
    let known = if rule == Rule::line && line.source.is_own() { parsed_ahead(line.text()) } else { None };
    let matches = match known {
        Some(matches) => matches,
        None => matches_in(rule, line.text()).map_err(|at| explain(line, at))?.into(),
    };
    Ok(Parts::new(line.text(), matches))
}

fn parsed_ahead(line: &str) -> Option<Rc<[Match]>> {
    let (entries, key) = (INDEX.as_chunks::<16>().0, key_of(line));
    let found = entries.binary_search_by_key(&key, |entry| Entry::from_bytes(*entry).key).ok()?;
    let Entry { first, count, .. } = Entry::from_bytes(entries[found]);
    let stored = &MATCHES.as_chunks::<2>().0.as_chunks::<4>().0[first as usize..][..count as usize];
    Some(stored.iter().map(|numbers| Match::restored(numbers.map(u16::from_be_bytes))).collect())
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn first_token(text: &str) -> &str {
    let length = match text.chars().next() {
        Some(first) if is_word(first) => text.find(|next| !is_word(next)),
        Some(first) if "()[]{},;\"'".contains(first) => Some(1),
        _ => text.find(|next: char| is_word(next) || next.is_whitespace() || "()[]{},;\"'".contains(next)),
    };
    &text[..length.unwrap_or(text.len())]
}

fn explain(line: Span, at: usize) -> Box<SyntaxError> {
    let text = line.text();
    let at = text.len() - text[at..].trim_start().len();
    let (before, token, opener) = (text[..at].trim_end(), first_token(&text[at..]), first_token(text));
    let opens_block = "if elif else for while def class try except finally with".split(' ').any(|word| word == opener);
    let after_value = before.ends_with(|last| is_word(last) || ")]}\"'".contains(last));
    let error = |span, message: String| SyntaxError::new(Code::SyntaxUnexpected, span, message);
    if token.is_empty() {
        let last = before.rsplit(|each: char| each.is_whitespace() || (!after_value && is_word(each))).next();
        let last = last.unwrap_or(before);
        let span = line.part(before.len() - last.len(), before.len());
        return match opens_block && after_value && parse_with_colon(text) {
            true => error(span, format!("this `{opener}` line needs a `:` at its end")),
            false => error(span, format!("the line ends too early: something must follow `{last}`")),
        };
    }
    let span = line.part(at, at + token.len());
    let unexpected = error(span, format!("`{token}` is not expected here"));
    let is_keyword = matches_in(Rule::keyword, token).is_ok();
    match token {
        "=" if ["if", "elif", "while", "assert"].contains(&opener) => unexpected.help("write `==` to compare"),
        "=" if is_word_keyword(before) => unexpected.help(format!("`{before}` is a keyword: choose another name")),
        "&&" | "&" if before.ends_with('&') || token == "&&" => unexpected.help("write `and`, or `&` for tensors"),
        "||" | "|" if before.ends_with('|') || token == "||" => unexpected.help("write `or`, or `|` for tensors"),
        "!" => unexpected.help("write `not`, or `~` for tensors"),
        "if" if before == "else" => unexpected.help("write `elif`"),
        ">>>" | "%" | "%%" if at == 0 => unexpected.help("prompts and notebook commands are not part of a script"),
        _ if before == "print" => unexpected.help("write `print(…)` with brackets"),
        _ if !after_value && at > 0 && !is_keyword => error(span, format!("a value is missing before `{token}`")),
        _ if after_value && !is_keyword && token.starts_with(|first| is_word(first) || "\"'".contains(first)) => {
            unexpected.help("a comma or an operator may be missing before it")
        }
        _ => unexpected,
    }
}

fn is_word_keyword(text: &str) -> bool {
    text.chars().all(is_word) && matches_in(Rule::keyword, text).is_ok()
}

fn parse_with_colon(text: &str) -> bool {
    matches_in(Rule::line, &format!("{text}:")).is_ok()
}

#[cfg(test)]
mod tests {
    use super::{Match, Rule, matches_in, parsed_ahead};

    #[test]
    fn the_build_stores_what_the_grammar_gives() {
        let stored = |all: &[Match]| Vec::from_iter(all.iter().map(|each| each.stored()));
        for line in include_str!("../library/modules/torch/_tensor.tsr").lines().map(str::trim) {
            let fresh = matches_in(Rule::line, line).ok();
            assert_eq!(parsed_ahead(line).as_deref().map(stored), fresh.as_deref().map(stored), "{line}");
        }
    }
}
