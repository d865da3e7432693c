//! The one error type. Operations say what is wrong and which tensors are at fault; the interpreter adds where.

use crate::code::{Code, Family};
use crate::dialect::Dialect;
use crate::native::Native;
use crate::op::Op;
use crate::shape::{Axis, Built, Refusal};
use crate::syntax::{Span, SyntaxError, ast::Node};
use std::ops::{Deref, DerefMut};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone)]
pub struct Error(Box<Diagnostic>);

#[derive(Clone)]
pub struct Diagnostic {
    pub code: Code,
    pub message: String,
    pub help: Option<String>,
    pub labels: Vec<Label>,
    pub operands: Vec<Operand>,
    /// The operation that failed, if that is a function of the library.
    pub op: Option<&'static Op>,
    /// Where that stands, once the interpreter has placed the error.
    pub site: Option<Node>,
    /// Whether the message names the layer in which it arose.
    pub names_layer: bool,
    /// That layer, if it is one of the library's.
    pub layer: Option<std::rc::Rc<Built>>,
    /// Where no two axes clash: the size or the number of elements that was given, and the nearest that would do.
    pub counts: Option<(i64, i64)>,
    /// The program's own exception, if it raised one.
    pub exception: Option<std::rc::Rc<dyn std::any::Any>>,
    /// The exception that Python raises, where the code does not tell.
    pub class: Option<Native>,
    /// The value that Python's exception holds in place of a message, such as the key that is missing.
    pub argument: Option<std::rc::Rc<dyn std::any::Any>>,
    /// Whether it is about a file or a package that is not there, or a value that only tsr cannot hold.
    pub is_absence: bool,
    pub in_package: Option<InPackage>,
    /// A word that is not known, and the nearest that is.
    pub misspelt: Option<(String, String)>,
    /// Fixes that have not been tried, and are never shown.
    pub proposals: Vec<Fix>,
    pub fixes: Vec<Fix>,
}

/// Where in an installed package an error arose.
#[derive(Clone, Copy)]
pub struct InPackage {
    pub span: Span,
    /// Whether the fault is that of the user's call.
    pub is_users: bool,
}

#[derive(Clone)]
pub struct Fix {
    pub message: String,
    /// The same for fixes of one kind, of which only the best is offered.
    pub purpose: &'static str,
    /// In one source, and in its order.
    pub edits: Vec<(Span, String)>,
}

impl Fix {
    /// The message shows `around` as it is after the edits.
    pub fn new(purpose: &'static str, around: Span, mut edits: Vec<(Span, String)>) -> Self {
        edits.sort_by_key(|edit| edit.0.start());
        let fix = Self { message: String::new(), purpose, edits };
        let shown = fix.applied(around).split_whitespace().collect::<Vec<_>>().join(" ");
        Self { message: format!("{purpose}: {}", abridged(&shown, 160)), ..fix }
    }

    /// Both at once. They must edit different parts of one source.
    pub fn and(mut self, other: Self) -> Self {
        self.message += &format!(" and{}", other.message.split_once(':').map_or("", |parts| parts.1));
        self.edits.extend(other.edits);
        self.edits.sort_by_key(|edit| edit.0.start());
        self
    }

    pub fn applied(&self, around: Span) -> String {
        let around = self.edits.iter().fold(around, |around, edit| around.to(edit.0));
        let (mut text, mut done) = (String::new(), around.start());
        for (old, new) in &self.edits {
            text = text + around.source.text.get(done..old.start()).unwrap_or_default() + new;
            done = old.end();
        }
        text + &around.source.text[done..around.end()]
    }
}

#[derive(Clone)]
pub struct Label {
    pub span: Span,
    pub message: String,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Primary,
    Operand,
    Call,
    Note,
    /// Where the first fix is.
    Cause,
}

/// A tensor at fault. It holds no data, so an error keeps no memory alive.
#[derive(Clone)]
pub struct Operand {
    pub id: u64,
    pub storage: u64,
    pub axes: Vec<Axis>,
    /// The axis that does not fit.
    pub clash: Option<usize>,
    pub dialect: Dialect,
    pub is_on_cpu: bool,
    /// What to call it when no expression in the source is this tensor.
    pub caption: Option<String>,
    pub node: Option<Node>,
}

impl Operand {
    pub fn clashing_axis(&self) -> Option<&Axis> {
        self.axes.get(self.clash?)
    }
}

/// An [`Error`] from a code and a format string.
macro_rules! error {
    (Code::$code:ident, $($message:tt)+) => { $crate::error::Error::new($crate::code::Code::$code, format!($($message)+)) };
    ($code:expr, $($message:tt)+) => { $crate::error::Error::new($code, format!($($message)+)) };
}

/// Returns an [`Error`] from a code and a format string.
macro_rules! fail {
    ($($parts:tt)+) => { return Err($crate::error::error!($($parts)+)) };
}

pub(crate) use {error, fail};

impl Error {
    #[cold]
    pub fn new(code: Code, message: String) -> Self {
        Self(Box::new(Diagnostic {
            code,
            message,
            help: None,
            labels: Vec::new(),
            operands: Vec::new(),
            op: None,
            site: None,
            layer: None,
            names_layer: false,
            counts: None,
            exception: None,
            class: None,
            argument: None,
            is_absence: false,
            in_package: None,
            misspelt: None,
            proposals: Vec::new(),
            fixes: Vec::new(),
        }))
    }

    /// No fault of the program: an operation needs a value that is missing, so its result is unknown too.
    pub fn unknowable() -> Self {
        error!(Code::CheckSkipped, "this depends on values that are not known")
    }

    pub fn is_unknowable(&self) -> bool {
        self.code == Code::CheckSkipped
    }

    pub fn interrupted() -> Self {
        error!(Code::LimitInterrupted, "interrupted")
    }

    pub fn is_interrupt(&self) -> bool {
        self.code == Code::LimitInterrupted
    }

    pub fn family(&self) -> Family {
        self.code.family()
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn raising(mut self, class: Native) -> Self {
        self.class = Some(class);
        self
    }

    pub fn with_argument(mut self, argument: impl std::any::Any) -> Self {
        self.argument = Some(std::rc::Rc::new(argument));
        self
    }

    /// Marks it as the absence of a file, if it is one. Python's programs may have the file where they run.
    pub fn if_absent(mut self) -> Self {
        self.is_absence |= self.code == Code::FileRead && self.class == Some(Native::FileNotFoundError);
        self
    }

    /// Says when it happens.
    pub fn with_remark(mut self, remark: &str) -> Self {
        self.message = format!("{}, {remark}", self.message);
        self
    }

    /// Puts what was being done before the message.
    pub fn within(mut self, context: impl std::fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }

    pub fn label(mut self, span: Span, role: Role, message: impl Into<String>) -> Self {
        self.labels.extend((!span.source.is_library).then(|| Label { span, message: message.into(), role }));
        self
    }

    /// The one label that a report has outside the user's code.
    pub fn with_package_label(mut self) -> Self {
        let label = self.in_package.map(|inside| Label {
            span: inside.span,
            message: "it fails here".into(),
            role: Role::Note,
        });
        self.labels.extend(label);
        self
    }

    pub fn primary(&self) -> Option<Span> {
        self.labels.iter().find(|label| label.role == Role::Primary).map(|label| label.span)
    }

    /// Adds what the shape context knows about why sizes do not fit.
    pub fn because(mut self, refusal: Refusal) -> Self {
        match refusal {
            Refusal::Never => self,
            Refusal::Coincidence(equation) => self
                .help(format!("this works only if {equation}; if that is always so, say it with `assert {equation}`")),
            Refusal::Contradicts(needed, earlier) => {
                for requirement in &earlier {
                    if let Some(span) = requirement.span {
                        self = self.label(span, Role::Note, format!("requires {}", requirement.text));
                    }
                }
                let earlier: Vec<_> = earlier.iter().map(|requirement| requirement.text.as_str()).collect();
                self.help(format!("this needs {needed}, which cannot hold together with {}", earlier.join(" and ")))
            }
        }
    }

    /// Suggests the candidate that is spelt most like `word`, if one is close.
    pub fn suggest<'a>(mut self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(word, candidates) {
            Some(nearest) => {
                self.misspelt = Some((word.into(), nearest.into()));
                self.help(format!("did you mean `{nearest}`?"))
            }
            None => self,
        }
    }
}

impl Deref for Error {
    type Target = Diagnostic;

    fn deref(&self) -> &Diagnostic {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Diagnostic {
        &mut self.0
    }
}

impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

impl From<Box<SyntaxError>> for Error {
    fn from(syntax: Box<SyntaxError>) -> Self {
        let mut error = Self::new(syntax.code, syntax.message).label(syntax.span, Role::Primary, "");
        error.help = syntax.help;
        syntax.related.into_iter().fold(error, |error, (span, message)| error.label(span, Role::Note, message))
    }
}

/// The candidate that is spelt most like `word`, if one is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lower = word.to_lowercase();
    let allowed = (word.chars().count() + 1).div_euclid(3).min(3);
    let near = candidates.into_iter().filter(|each| *each != word && each.len().abs_diff(word.len()) <= 3);
    let measured = near.map(|each| (strsim::osa_distance(&lower, &each.to_lowercase()), each));
    measured.filter(|(distance, _)| *distance <= allowed).min_by_key(|(distance, _)| *distance).map(|(_, each)| each)
}

/// `1 axis`, `2 axes`.
pub fn count(number: impl std::fmt::Display, noun: &str) -> String {
    match (number.to_string().as_str(), noun) {
        ("1", _) => format!("1 {noun}"),
        (number, "axis") => format!("{number} axes"),
        (number, "index") => format!("{number} indices"),
        (number, _) => format!("{number} {noun}s"),
    }
}

/// At most `limit` characters of `text`, with `…` where it is cut.
pub fn abridged(text: &str, limit: usize) -> String {
    text.char_indices().nth(limit).map_or(text.into(), |(cut, _)| format!("{}…", &text[..cut]))
}

pub fn joined<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
