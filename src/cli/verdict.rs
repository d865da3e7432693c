//! What `check` says last, so that a pass never claims more than was checked.

use crate::error::{abridged, count, joined};
use crate::eval::{Interp, Reach};
use crate::import::identity_of;
use crate::syntax::{Span, tokens::tokens};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

const LISTED: usize = 5;
const CAUSES_NAMED: usize = 2;
/// Other files of a folder may explain the greatest.
const CAUSES_KEPT: usize = 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Verdict {
    pub name: String,
    pub errors: usize,
    pub warnings: usize,
    /// The operations on known shapes, and those on unknown values.
    known: u64,
    hidden: u64,
    /// The greatest first.
    causes: Vec<Cause>,
    /// The `forward` methods of other files that it has given tensors.
    pub models_called: Vec<Place>,
    details: Vec<String>,
    pub functions: Vec<Function>,
    pub notes: Vec<String>,
}

/// A file's identity, and an offset in it.
pub type Place = (String, usize);

/// An unknown, with how many operations it has hidden.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Cause {
    hidden: u64,
    text: String,
    place: Place,
}

fn place_of(span: Span) -> Place {
    (identity_of(span.source.name.as_ref()).to_string_lossy().into(), span.start())
}

/// A function of the program's, and how well it was followed.
#[derive(Serialize, Deserialize)]
pub struct Function {
    pub file: String,
    pub line: usize,
    pub name: String,
    pub state: Reach,
    pub signature: String,
}

fn listed(items: Vec<String>) -> String {
    let more = items.len().checked_sub(LISTED + 1).map(|more| format!("and {} more", more + 1));
    joined(items.into_iter().take(LISTED).chain(more))
}

/// Whether a variable is called or has an attribute read, as a model, a table or an environment would.
fn is_used_as_an_object(target: &str, cause: Span) -> bool {
    let name = target.rsplit('.').next().unwrap_or(target);
    let later = tokens(&cause.source.text[cause.end()..]);
    later.windows(2).any(|pair| pair[0].text == name && matches!(pair[1].text, "(" | "."))
}

/// The comment that would give an unknown its type.
fn remedy(cause: Span, interp: &Interp) -> String {
    let coverage = interp.coverage.borrow();
    let model = coverage
        .functions
        .iter()
        .find(|def| def.span == cause)
        .and_then(|def| def.qualified_name.text().split_once('.'));
    let line = cause.whole_line().text().trim_start();
    let is_name =
        |target: &&str| target.chars().all(|next| unicode_ident::is_xid_continue(next) || ". ".contains(next));
    match (model, line.split_once('=').map(|sides| sides.0).filter(is_name)) {
        (Some((class, _)), _) => format!("call it in a comment, as in `# tsr: check {class}(…)(f32[batch, 8])`"),
        (_, Some(target)) if !is_used_as_an_object(target.trim(), cause) => {
            format!("say its type, as in `{} = …  # tsr: f32[n, 8]`", target.trim())
        }
        _ => "say the type of the first tensor that comes of it, as in `x = …  # tsr: f32[n, 8]`".into(),
    }
}

impl Verdict {
    pub fn of(name: &str, interp: &Interp, has_errors: bool) -> Self {
        let coverage = interp.coverage.borrow();
        let quoted = |span: &Span| format!("`{}` ({})", abridged(&span.one_line(), 30), place(*span, name));
        let assumed = crate::shape::take_assumed();
        let mut causes = Vec::from_iter(coverage.causes.iter().map(|(cause, hidden)| (*hidden, *cause)));
        causes.sort_by_key(|(hidden, _)| std::cmp::Reverse(*hidden));
        // What follows a failed statement is unknown, and listing that would pass it off as a second fault.
        causes.truncate(if has_errors { 0 } else { CAUSES_KEPT });
        // Nothing reads the result of a call that is a statement of a function.
        let is_dropped = |span: &Span| span.start() > span.whole_line().start() && span.whole_line().trimmed() == *span;
        let unknown = coverage
            .unknown_results
            .iter()
            .filter(|span| !is_dropped(span) && causes.iter().take(CAUSES_NAMED).all(|cause| cause.1 != **span));
        let unreached = coverage.functions.iter().filter(|def| !def.reached.get() && def.span.source.name == name);
        let details = [
            ("nothing was followed after the exit at", Vec::from_iter(coverage.early_exit.iter().map(quoted))),
            ("could not know", unknown.map(quoted).collect::<Vec<_>>()),
            ("took unknown sizes or indices to fit", assumed.iter().map(quoted).collect()),
            ("never reached", unreached.map(|def| format!("{} ({})", def.name, place(def.span, name))).collect()),
        ];
        let details = details.into_iter().filter(|(_, items)| !items.is_empty() && !has_errors);
        let cause = |(hidden, cause): (u64, Span)| {
            let shown = format!("`{}` ({})", abridged(&cause.one_line(), 30), cause.place());
            Cause { hidden, text: format!("{shown} hid {hidden}; {}", remedy(cause, interp)), place: place_of(cause) }
        };
        let function = |def: &&crate::syntax::ast::FunctionDef| {
            let (followed, file) = (coverage.of(def), def.span.source.name.clone());
            let name = def.qualified_name.to_string();
            Function { file, line: def.span.line(), name, state: followed.reach, signature: followed.signature }
        };
        let elsewhere = coverage.given_tensors.iter().filter(|forward| forward.source.name != name);
        Self {
            name: name.into(),
            models_called: elsewhere.copied().map(place_of).collect(),
            known: coverage.checked(),
            hidden: coverage.hidden,
            causes: causes.into_iter().map(cause).collect(),
            details: details.map(|(heading, items)| format!("{heading}: {}", listed(items))).collect(),
            functions: coverage.functions.iter().filter(|_| interp.launch.covers).map(function).collect(),
            ..Self::default()
        }
    }

    /// Adds what was followed in one file of a folder. A model that other files have `called` needs no call of its own.
    pub fn add(&mut self, part: &Self, called: &FxHashSet<Place>) {
        self.known += part.known;
        self.hidden += part.hidden;
        for cause in &part.causes {
            if called.contains(&cause.place) {
                self.hidden -= cause.hidden;
            } else {
                self.causes.push(cause.clone());
            }
        }
        self.causes.sort_by(|a, b| b.cmp(a));
        self.causes.dedup();
        self.causes.truncate(CAUSES_NAMED);
    }

    pub fn has_checked_anything(&self) -> bool {
        self.known > 0
    }

    pub fn text(&self) -> String {
        let mut found = Vec::new();
        found.extend((self.errors > 0).then(|| count(self.errors, "error")));
        found.extend((self.errors == 0 && self.known > 0).then(|| "no errors".into()));
        found.extend((self.warnings > 0).then(|| count(self.warnings, "warning")));
        let (found, hidden) = (found.join(" and "), count(self.hidden, "operation"));
        let mut text = match (self.known, self.hidden) {
            (0, 0) if self.errors > 0 => found,
            (0, 0) if found.is_empty() => "nothing was checked, as no operation on tensors was reached".into(),
            (0, 0) => format!("{found}, but nothing was checked, as no operation on tensors was reached"),
            (0, _) if self.errors > 0 => format!("{found} in {hidden} on unknown values"),
            (0, _) if found.is_empty() => {
                format!("nothing was checked on known shapes, and {hidden} met unknown values")
            }
            (0, _) => format!("{found}, but nothing was checked on known shapes, and {hidden} met unknown values"),
            (known, 0) => format!("{found} in {}", count(known, "operation")),
            (known, more) => format!("{found} in {}, and {more} more met unknown values", count(known, "operation")),
        };
        text = format!("{}: {text}", self.name);
        for line in self.causes.iter().take(CAUSES_NAMED).map(|cause| &cause.text).chain(&self.details) {
            text += &format!("\n  {line}");
        }
        self.notes.iter().fold(text, |text, note| format!("{text}\n{note}"))
    }
}

fn place(span: Span, home: &str) -> String {
    if span.source.title() == home { format!("line {}", span.line()) } else { span.place_from(Some(&home.into())) }
}
