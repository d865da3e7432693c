//! What the surveys show of one open file, in the protocol's terms.

use super::survey::{Finding, Mark, Position, Range, Survey, Type};
use super::wire::uri_of;
use crate::eval::Sight;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value as Json, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub struct Document {
    /// As the client spells it.
    pub uri: String,
    pub version: Json,
    pub text: std::sync::Arc<str>,
    /// `None` until they have been looked for.
    pub importers: Option<Vec<PathBuf>>,
}

#[derive(Default)]
pub struct Workspace {
    pub open: BTreeMap<PathBuf, Document>,
    /// By their scripts. Each is of the texts as they are now.
    pub surveys: BTreeMap<PathBuf, Survey>,
}

impl Workspace {
    fn uri(&self, file: &Path) -> String {
        self.open.get(file).map_or_else(|| uri_of(file), |document| document.uri.clone())
    }

    /// What several scripts find at one place counts once, and as an error if any of them makes it one.
    fn findings(&self, file: &Path) -> Vec<&Finding> {
        let all = self.surveys.values().flat_map(|survey| &survey.findings);
        let mut findings = Vec::from_iter(all.filter(|finding| finding.mark.file == file));
        findings.sort_by_key(|finding| (finding.mark.range, finding.severity));
        findings.dedup_by_key(|finding| finding.mark.range);
        findings
    }

    fn diagnostic(&self, finding: &Finding) -> Json {
        let related =
            |mark: &Mark| json!({"location": {"uri": self.uri(&mark.file), "range": mark.range}, "message": mark.text});
        json!({
            "range": finding.mark.range, "severity": finding.severity, "code": finding.code, "source": "tsr",
            "message": finding.mark.text, "relatedInformation": finding.related.iter().map(related).collect::<Json>(),
        })
    }

    pub fn diagnostics(&self, file: &Path) -> Json {
        self.findings(file).into_iter().map(|finding| self.diagnostic(finding)).collect()
    }

    /// Where a real call has given sizes, the unknown ones of a model that is tried alone are left out.
    fn types(&self, file: &Path, is_wanted: impl Fn(Range, Sight) -> bool) -> IndexMap<(Range, Sight), Vec<&Type>> {
        let mut all = IndexMap::<_, Vec<&Type>>::new();
        let seen = self.surveys.values().filter_map(|survey| survey.seen.get(file)).flatten();
        for seen in seen.filter(|seen| is_wanted(seen.range, seen.sight)) {
            let known = all.entry((seen.range, seen.sight)).or_default();
            for own in &seen.types {
                if !known.iter().any(|other| other.text == own.text) {
                    known.push(own);
                }
            }
        }
        for types in all.values_mut().filter(|types| types.iter().any(|own| !own.text.contains('?'))) {
            types.retain(|own| !own.text.contains('?'));
        }
        all
    }

    pub fn hints(&self, file: &Path, within: Range) -> Json {
        let mut all = self.types(file, |range, sight| sight != Sight::Evaluated && range.touches(within));
        all.retain(|_, types| {
            types.retain(|own| own.has_tensor);
            !types.is_empty()
        });
        all.sort_by_key(|(range, _), _| range.end);
        let hint = |((range, sight), types): (&(Range, Sight), &Vec<&Type>)| {
            let (sign, is_result) = if *sight == Sight::Returned { ("→", true) } else { (":", false) };
            json!({"position": range.end, "label": format!("{sign} {}", Type::shared(types)), "kind": 1, "paddingLeft": is_result})
        };
        all.iter().map(hint).collect()
    }

    pub fn hover(&self, file: &Path, at: Position) -> Option<Json> {
        let all = self.types(file, |range, _| range.start <= at && at < range.end);
        let ((range, _), types) =
            all.iter().min_by_key(|((range, _), _)| (std::cmp::Reverse(range.start), range.end))?;
        let described = |own: &&Type| {
            let axes = own.parts.iter().flat_map(|parts| &parts.1).zip(&own.origins);
            let origin = |(axis, origin): (&String, &Option<(Option<String>, usize)>)| match origin {
                Some((None, line)) => format!("\n  {axis} comes from line {line}"),
                Some((Some(file), line)) => format!("\n  {axis} comes from {file}, line {line}"),
                None => String::new(),
            };
            own.text.clone() + &String::from_iter(IndexSet::<String>::from_iter(axes.map(origin)))
        };
        // A name in the text cannot end its block.
        let text = types.iter().map(described).collect::<Vec<_>>().join("\n").replace('`', "'");
        Some(json!({"range": range, "contents": {"kind": "markdown", "value": format!("```text\n{text}\n```")}}))
    }

    pub fn action(&self, title: &str, edits: &[Mark]) -> Json {
        let mut changes = Map::new();
        for edit in edits {
            if let Json::Array(list) = changes.entry(self.uri(&edit.file)).or_insert(json!([])) {
                list.push(json!({"range": edit.range, "newText": edit.text}));
            }
        }
        json!({"title": title, "kind": "quickfix", "edit": {"changes": changes}})
    }

    pub fn fixes(&self, file: &Path, within: Range) -> Vec<Json> {
        let mut actions = Vec::new();
        for finding in self.findings(file).into_iter().filter(|finding| finding.mark.range.touches(within)) {
            for (at, (title, edits)) in finding.fixes.iter().enumerate() {
                let mut action = self.action(title, edits);
                action["diagnostics"] = json!([self.diagnostic(finding)]);
                action["isPreferred"] = (at == 0).into();
                actions.push(action);
            }
        }
        actions
    }

    /// The model whose `class` statement is on this line, if no script calls it.
    pub fn uncalled_model(&self, file: &Path, line: usize) -> Option<String> {
        let text = self.open.get(file)?.text.lines().nth(line)?;
        let name = crate::syntax::tokens::words(text.strip_prefix("class ")?).next()?;
        let (name, forward) = self.surveys.get(file)?.uncalled.iter().find(|model| model.0 == name)?;
        let others = self.surveys.iter().filter(|(script, _)| *script != file);
        let mut seen = others.filter_map(|(_, survey)| survey.seen.get(file)).flatten();
        (!seen.any(|seen| seen.range.start.line == *forward)).then(|| name.clone())
    }
}
