//! Runs the pest grammar on one logical line, and puts its failures into words.

use super::{Parsed, Span, SyntaxError};
use crate::code::Code;
use pest::{Parser, error::InputLocation, iterators::Pairs};

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/tsr.pest"]
struct Grammar;

pub type Pair = pest::iterators::Pair<'static, Rule>;

pub fn parse_line(rule: Rule, line: Span) -> Parsed<Pairs<'static, Rule>> {
    Grammar::parse(rule, line.text()).map_err(|error| {
        let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
        explain(line, at)
    })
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
    let is_keyword = Grammar::parse(Rule::keyword, token).is_ok();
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
    text.chars().all(is_word) && Grammar::parse(Rule::keyword, text).is_ok()
}

fn parse_with_colon(text: &str) -> bool {
    Grammar::parse(Rule::line, &format!("{text}:")).is_ok()
}
