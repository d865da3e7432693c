//! The comments that speak to tsr: `# tsr: check f(x)`, `# tsr: args …`, `# tsr: allow(…)` and `# tsr: f32[n, 3]`.

use super::ast::{Annotation, Stmt, StmtKind};
use super::grammar::Rule;
use super::lines::Line;
use super::scope::Binding;
use super::statement::Builder;
use super::tokens::{Kind, tokens};
use super::{Source, Span};

pub struct Directive {
    /// What follows `tsr:`.
    pub words: Span,
    /// Whether no code stands before it on its line.
    pub is_alone: bool,
    /// Whether no code stands before it in its file.
    pub is_at_the_top: bool,
}

/// Those among some code.
pub fn directives_in(code: Span) -> Vec<Directive> {
    if !code.text().contains("tsr:") {
        return Vec::new();
    }
    let (mut found, mut is_at_the_top) = (Vec::new(), code.start() == 0);
    for token in tokens(code.text()) {
        is_at_the_top &= token.kind == Kind::Comment;
        // It may follow another tool's comment.
        let is_marker = |(at, _): &(usize, &str)| token.text[..*at].trim_end().ends_with('#');
        if let Some((at, marker)) =
            token.text.match_indices("tsr:").find(is_marker).filter(|_| token.kind == Kind::Comment)
        {
            let comment = code.part(token.start, token.end());
            let before = &code.source.text[comment.whole_line().start()..comment.start()];
            let words = token.text[at + marker.len()..].trim_start();
            let words = comment.part(token.text.len() - words.len(), token.text.len());
            found.push(Directive { words, is_alone: before.trim().is_empty(), is_at_the_top });
        }
    }
    found
}

/// What follows `# tsr: NAME` in each such comment that is alone on its line.
pub fn directives(source: &'static Source, name: &str) -> Vec<Span> {
    let after_name = |Directive { words, is_alone, .. }| {
        let rest = words.text().strip_prefix(name)?;
        let is_whole_word = rest.chars().next().is_none_or(char::is_whitespace);
        (is_alone && is_whole_word).then(|| source.span(words.end() - rest.trim_start().len(), words.end()))
    };
    directives_in(source.whole()).into_iter().filter_map(after_name).collect()
}

impl Builder {
    /// The statement for a type that stands in a comment beside an assignment.
    pub(super) fn type_comment(&mut self, line: &Line, statement: &Stmt) -> Option<Stmt> {
        let StmtKind::Assign { targets, .. } = &statement.kind else { return None };
        let words = directives_in(line.extent).into_iter().find(|directive| !directive.is_alone)?.words;
        let (dtype, _) = words.text().split_once('[')?;
        if !dtype.chars().all(|next| next.is_alphanumeric() || next == '.') {
            return None;
        }
        let words = words.part(0, words.text().find('#').unwrap_or(words.text().len())).trimmed();
        let target = targets.first()?;
        let targets = target.items().unwrap_or(std::slice::from_ref(target));
        let types = self.types_in(words).filter(|types| types.len() == targets.len()).unwrap_or_default();
        for annotation in &types {
            annotation.each_size_variable(&mut |size| self.scopes.declare(size.symbol, Binding::SizeName));
        }
        Some(Stmt { span: words, kind: StmtKind::Commented(words, targets.iter().copied().zip(types).collect()) })
    }

    fn types_in(&mut self, words: Span) -> Option<Vec<Annotation>> {
        let statement = self.open(&Line { indent: 0, span: words, extent: words, is_skipped: false }).ok()?.next()?;
        if statement.as_rule() != Rule::expression_statement {
            return None;
        }
        let node = self.next_expression(&mut statement.into_inner()).ok()?;
        node.items().unwrap_or(&[node]).iter().map(|each| Annotation::of(each)).collect()
    }
}
