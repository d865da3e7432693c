//! What the check of one script shows of all the user's files that it reaches.

use crate::code::Family;
use crate::error::{Error, Result, Role, joined};
use crate::eval::{Event, Sight, Sink};
use crate::import::identity_of;
use crate::render::{message, type_text};
use crate::syntax::Span;
use crate::value::Value;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// So many of the types at one place are kept.
const MOST_TYPES: usize = 8;

/// From 0, and in UTF-16 units.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub character: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

impl Range {
    pub fn of(span: Span) -> Self {
        let position = |at| {
            let point = span.source.span(at, at);
            let before = &span.source.text[point.whole_line().start()..at];
            Position { line: point.line() - 1, character: before.encode_utf16().count() }
        };
        Self { start: position(span.start()), end: position(span.end()) }
    }

    pub fn touches(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }
}

/// A place with a text: what a label says, or what an edit puts there.
#[derive(Serialize, Deserialize)]
pub struct Mark {
    pub file: PathBuf,
    pub range: Range,
    pub text: String,
}

impl Mark {
    fn at(span: Span, text: &str) -> Self {
        Self { file: identity_of(span.source.name.as_ref()), range: Range::of(span), text: text.into() }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Finding {
    /// With a message that stands alone.
    pub mark: Mark,
    pub code: String,
    /// As the protocol has it: 1 is an error, 2 a warning and 4 a hint.
    pub severity: u8,
    pub related: Vec<Mark>,
    pub fixes: Vec<(String, Vec<Mark>)>,
}

impl Finding {
    fn of(error: &Error, is_error: bool) -> Option<Self> {
        let mut text = message(error);
        let operands = error.labels.iter().filter(|label| label.role == Role::Operand && !label.message.is_empty());
        text.extend(operands.map(|label| format!("\n`{}`: {}", label.span.one_line(), label.message)));
        text.extend(error.help.iter().map(|help| format!("\nhelp: {help}")));
        text.extend(error.fixes.first().map(|fix| format!("\nfix: {}", fix.message)));
        let others = error.labels.iter().filter(|label| label.role != Role::Primary && !label.span.source.is_own());
        let edits = |edits: &[(Span, String)]| edits.iter().map(|(old, new)| Mark::at(*old, new)).collect();
        Some(Self {
            mark: Mark::at(error.primary()?, &text),
            code: error.code.text().into(),
            severity: if error.family() == Family::Check { 4 } else { 2 - u8::from(is_error) },
            related: others.map(|label| Mark::at(label.span, &label.message)).collect(),
            fixes: error.fixes.iter().map(|fix| (fix.message.clone(), edits(&fix.edits))).collect(),
        })
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Type {
    pub text: String,
    /// The dtype and the axes of a single tensor.
    pub parts: Option<(String, Vec<String>)>,
    /// For each axis, the file and line that gave it its size. The file is left out if it is that of the tensor.
    pub origins: Vec<Option<(Option<String>, usize)>>,
    pub has_tensor: bool,
}

impl Type {
    fn of(value: &Value, span: Span) -> Self {
        if let Some(likeliest) = value.vague().and_then(|vague| vague.likeliest()) {
            // The numbers of sizes that are not known would say nothing here.
            let axes = Vec::from_iter(
                likeliest
                    .axes
                    .iter()
                    .map(|axis| if axis.size.depends_on_data() { "?".into() } else { axis.to_string() }),
            );
            let (text, parts) =
                (format!("{}[{}]", likeliest.dtype, joined(&axes)), Some((likeliest.dtype.to_string(), axes)));
            return Self { text, parts, origins: Vec::new(), has_tensor: true };
        }
        let (text, has_tensor) = (type_text(value), has_tensor(value));
        let Value::Tensor(tensor) = value else { return Self { text, parts: None, origins: Vec::new(), has_tensor } };
        let place = |origin: Span| {
            let file = std::path::Path::new(&origin.source.name).file_name().unwrap_or_default();
            ((origin.source.name != span.source.name).then(|| file.to_string_lossy().into()), origin.line())
        };
        let origins = tensor.axes.iter().map(|axis| axis.origin.map(|origin| place(origin.focus()))).collect();
        let parts = Some((tensor.dtype.to_string(), tensor.axes.iter().map(ToString::to_string).collect()));
        Self { text, parts, origins, has_tensor }
    }

    /// What all have in common, with `_` for what differs.
    pub fn shared(types: &[&Self]) -> String {
        if types.iter().all(|each| each.text == types[0].text) {
            return types[0].text.clone();
        }
        let Some(all) = types.iter().map(|each| each.parts.as_ref()).collect::<Option<Vec<_>>>() else {
            return "_".into();
        };
        let (dtype, axes) = all[0];
        let dtype = if all.iter().all(|each| each.0 == *dtype) { dtype } else { "_" };
        if all.iter().any(|each| each.1.len() != axes.len()) {
            return format!("{dtype}[...]");
        }
        let axis = |at: usize| {
            // An axis is written as a size, or as `name=size`.
            let parts: [fn(&str) -> Option<&str>; 3] =
                [|whole| Some(whole), |own| own.split('=').next(), |own| own.rsplit('=').next()];
            let common = |part: fn(&str) -> Option<&str>| {
                part(&axes[at]).filter(|own| all.iter().all(|each| part(&each.1[at]) == Some(own)))
            };
            parts.into_iter().find_map(common).unwrap_or("_")
        };
        format!("{dtype}[{}]", joined((0..axes.len()).map(axis)))
    }
}

fn has_tensor(value: &Value) -> bool {
    match value {
        Value::Tuple(tuple) => tuple.items.iter().take(MOST_TYPES).any(|item| matches!(item, Value::Tensor(_))),
        _ => matches!(value, Value::Tensor(_)) || value.vague().is_some_and(|vague| vague.likeliest().is_some()),
    }
}

#[derive(Serialize, Deserialize)]
pub struct Seen {
    pub range: Range,
    pub sight: Sight,
    pub types: Vec<Type>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Survey {
    pub findings: Vec<Finding>,
    pub seen: BTreeMap<PathBuf, Vec<Seen>>,
    /// The models that nothing has called, each with the line of its `forward`.
    pub uncalled: Vec<(String, usize)>,
    pub files_read: BTreeSet<PathBuf>,
}

/// The sink that makes a survey.
#[derive(Default)]
pub struct Surveyor {
    findings: RefCell<Vec<Finding>>,
    seen: RefCell<IndexMap<(Span, Sight), Vec<Value>, FxBuildHasher>>,
}

/// Whether two values that have been seen have one type, as far as that is quick to tell.
fn is_alike(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Tensor(a), Value::Tensor(b)) => {
            a.dtype == b.dtype && a.axes.iter().map(|axis| &axis.size).eq(b.axes.iter().map(|axis| &axis.size))
        }
        (Value::Tuple(a), Value::Tuple(b)) => {
            a.items.len() == b.items.len() && a.items.iter().zip(&b.items).all(|(a, b)| is_alike(a, b))
        }
        _ => one.noun() == other.noun() && one.as_dim() == other.as_dim(),
    }
}

impl Sink for Surveyor {
    fn emit(&self, event: Event) -> Result<()> {
        match event {
            Event::Error(error) => self.findings.borrow_mut().extend(Finding::of(error, true)),
            Event::Warning(warning) => self.findings.borrow_mut().extend(Finding::of(warning, false)),
            Event::Seen(span, sight, value) => {
                let is_size = matches!(value, Value::Int(..) | Value::Size(_));
                let is_short_tuple = matches!(value, Value::Tuple(tuple) if tuple.items.len() <= MOST_TYPES && tuple.items.iter().all(|item| !matches!(item, Value::Tuple(_))));
                if is_size || is_short_tuple || (has_tensor(value) && !matches!(value, Value::Tuple(_))) {
                    let (value, mut seen) = (value.clone().current(), self.seen.borrow_mut());
                    let known = seen.entry((span, sight)).or_default();
                    if known.len() < MOST_TYPES && !known.iter().any(|own| is_alike(own, &value)) {
                        known.push(value);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Surveyor {
    /// The types so far, by file. They are written while the facts about their dims still hold.
    pub fn take_seen(&self) -> BTreeMap<PathBuf, Vec<Seen>> {
        let mut by_name = BTreeMap::<&str, Vec<Seen>>::new();
        for ((span, sight), values) in self.seen.take() {
            let types = values.iter().map(|value| Type::of(value, span)).collect();
            by_name.entry(&span.source.name).or_default().push(Seen { range: Range::of(span), sight, types });
        }
        by_name.into_iter().map(|(name, seen)| (identity_of(name.as_ref()), seen)).collect()
    }

    pub fn take_findings(&self) -> Vec<Finding> {
        self.findings.take()
    }
}
