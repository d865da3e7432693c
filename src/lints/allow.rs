//! The comment `# tsr: allow(name)`.

use crate::code::Code;
use crate::syntax::Span;
use crate::syntax::tokens::{Kind, Token, tokens};

/// Whether such a comment stands on a line of the span, or alone on a line at the top of its file.
pub fn is_allowed(code: Code, span: Span) -> bool {
    let last_line = span.source.span(span.end(), span.end()).whole_line();
    let lines = span.whole_line().to(last_line);
    let text = &span.source.text[..lines.end()];
    if !text.contains("allow(") {
        return false;
    }
    let tokens = tokens(text);
    let is_comment = |token: &&Token| token.kind == Kind::Comment;
    let at_the_top = tokens.iter().take_while(is_comment);
    let beside = tokens.iter().filter(is_comment).filter(|token| token.start >= lines.start());
    at_the_top.chain(beside).any(|comment| allows(comment.text, code))
}

fn allows(comment: &str, code: Code) -> bool {
    let Some((_, directive)) = comment.split_once("tsr:") else { return false };
    let Some(rest) = directive.trim_start().strip_prefix("allow(") else { return false };
    let listed = rest.split_once(')').map_or(rest, |(listed, _)| listed);
    listed.split(',').map(str::trim).any(|name| name == code.name() || name == code.text())
}
