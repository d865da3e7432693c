//! The comments that speak to tsr from a line of their own, as `# tsr: check f(x)` does.

use super::tokens::{Kind, tokens};
use super::{Source, Span};

/// What follows `# tsr: NAME` in each such comment.
pub fn directives(source: &'static Source, name: &str) -> Vec<Span> {
    if !source.text.contains("tsr:") {
        return Vec::new();
    }
    let comments = tokens(&source.text).into_iter().filter(|token| token.kind == Kind::Comment);
    comments.filter_map(|comment| after_name(source.span(comment.start, comment.end()), name)).collect()
}

fn after_name(comment: Span, name: &str) -> Option<Span> {
    let before = &comment.source.text[comment.whole_line().start()..comment.start()];
    let directive = comment.text().trim_start_matches('#').trim_start().strip_prefix("tsr:")?;
    let rest = directive.trim_start().strip_prefix(name)?;
    let is_whole_word = rest.chars().next().is_none_or(char::is_whitespace);
    let start = comment.end() - rest.trim_start().len();
    (before.trim().is_empty() && is_whole_word).then(|| comment.source.span(start, comment.end()))
}
