//! The comment `# tsr: allow(name)`.

use crate::code::Code;
use crate::syntax::Span;
use crate::syntax::directives::directives_in;

/// Whether such a comment stands on a line of the span, or alone on a line at the top of its file.
pub fn is_allowed(code: Code, span: Span) -> bool {
    let lines = span.whole_line().to(span.source.span(span.end(), span.end()).whole_line());
    let so_far = span.source.span(0, lines.end());
    if !so_far.text().contains("allow(") {
        return false;
    }
    let mut near = directives_in(so_far).into_iter().filter(|each| each.is_at_the_top || lines.contains(each.words));
    near.any(|directive| {
        let listed = directive.words.text().strip_prefix("allow(").and_then(|rest| rest.split(')').next());
        listed.is_some_and(|listed| listed.split(',').any(|name| warning_named(name.trim()) == Some(code)))
    })
}

/// A lint by its name, or any warning by its code.
pub fn warning_named(name: &str) -> Option<Code> {
    Code::from_text(name).or_else(|| Code::from_text(&format!("lint::{name}")))
}
