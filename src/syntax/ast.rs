//! The syntax tree, with every variable already resolved to its slot.

use super::{Name, Span, Symbol};
use std::{cell::Cell, cell::OnceCell, rc::Rc};

pub type Node = &'static Expr;
pub type Block = Box<[Stmt]>;

pub struct Program {
    pub body: Block,
    /// Top-level variables belong to the module; these slots serve comprehensions.
    pub frame: &'static OnceCell<FrameLayout>,
    pub functions: Vec<&'static FunctionDef>,
}

pub struct Expr {
    pub span: Span,
    pub kind: ExprKind,
    pub(super) height: u16,
    pub(super) is_update: Cell<bool>,
    /// Set beside a `yield`. A generator goes on by entering the statement again, so this must keep its value.
    pub is_kept: Cell<bool>,
    /// Set on a callee that was found in a module, as `np.sum` is, and so has no receiver.
    pub is_from_module: Cell<bool>,
    /// How often in a row the quick way of evaluating it, and of running it as a statement's value, was given up.
    pub misses: [Cell<u8>; 2],
}

/// How many arguments stand before the function, as in `x |> f`, and so are evaluated before it.
pub fn piped(callee: Node, arguments: &[Argument]) -> usize {
    arguments.iter().take_while(|argument| argument.value.span.start() < callee.span.start()).count()
}

pub enum ExprKind {
    None,
    Ellipsis,
    Bool(bool),
    Int(i64),
    LargeInt(Box<i128>),
    Float(f64),
    Imaginary(f64),
    Str(Rc<str>),
    Bytes(Rc<[u8]>),
    Format(Vec<Piece>),
    Variable(&'static Variable),
    Tuple(Vec<Node>),
    List(Vec<Node>),
    /// An entry without a key is `**value`.
    Dict(Vec<(Option<Node>, Node)>),
    Starred(Node),
    Unary(UnaryOp, Node),
    Binary(BinaryOp, Node, Node),
    Not(Node),
    And(Node, Node),
    Or(Node, Node),
    Compare(Node, Vec<(CompareOp, Node)>),
    IfElse {
        condition: Node,
        then: Node,
        otherwise: Node,
    },
    Lambda(&'static FunctionDef),
    /// `x |> f(a)` is a call too, whose first argument stands before the function.
    Call(Node, Vec<Argument>),
    Attribute(Node, Symbol, Span),
    Index(Node, Node),
    Slice([Option<Node>; 3]),
    /// `row=3` in a type.
    Named(Symbol, Node),
    Comprehension(Box<Comprehension>),
    /// A generator expression: a generator function, and the first sequence, which is its argument.
    Generator(&'static FunctionDef, Node),
    Walrus(&'static Variable, Node),
    /// With the list or comprehension of its items.
    Set(Node),
    Yield(Option<Node>),
    YieldFrom(Node),
    Unsupported(&'static str),
}

impl Expr {
    /// The part that is this operation's own: `reshape(2, 3)` in `x.reshape(2, 3)` and in `x |> reshape(2, 3)`.
    pub fn focus(&self) -> Span {
        let start = match &self.kind {
            ExprKind::Call(callee, _) if callee.span.start() > self.span.start() => callee.span,
            ExprKind::Call(Expr { kind: ExprKind::Attribute(_, _, name), .. }, _) => *name,
            _ => self.span,
        };
        self.span.source.span(start.start(), self.span.end())
    }

    /// Its value, if it is an integer or a product of some, written out.
    pub fn constant(&self) -> Option<i64> {
        match self.kind {
            ExprKind::Int(number) => Some(number),
            ExprKind::Unary(UnaryOp::Minus, inner) => inner.constant()?.checked_neg(),
            ExprKind::Binary(BinaryOp::Mul, left, right) => left.constant()?.checked_mul(right.constant()?),
            _ => None,
        }
    }

    /// The name that it ends in, if it is a variable or an attribute.
    pub fn last_name(&self) -> Option<Symbol> {
        match self.kind {
            ExprKind::Variable(variable) => Some(variable.symbol),
            ExprKind::Attribute(_, name, _) => Some(name),
            _ => None,
        }
    }

    /// Whether it gives a value, unlike `x += y` and the `x[i]` in `x[i] += y`.
    pub fn is_read(&self) -> bool {
        !self.is_update.get()
    }

    #[inline(always)]
    pub fn variable(&self) -> Option<&'static Variable> {
        if let ExprKind::Variable(variable) = self.kind { Some(variable) } else { None }
    }

    /// The items of a list or tuple that is written in place.
    pub fn items(&self) -> Option<&[Node]> {
        match &self.kind {
            ExprKind::Tuple(items) | ExprKind::List(items) => Some(items),
            _ => None,
        }
    }

    /// The variables that assigning to this target binds.
    pub fn each_target(&self, visit: &mut impl FnMut(&'static Variable)) {
        match &self.kind {
            ExprKind::Variable(variable) => visit(variable),
            ExprKind::Starred(inner) => inner.each_target(visit),
            _ => self.items().into_iter().flatten().for_each(|item| item.each_target(visit)),
        }
    }

    /// The variables in the sizes of a type, such as `h` and `d` in `[h * d, 3]`.
    pub fn each_size_variable(&self, visit: &mut impl FnMut(&'static Variable)) {
        match &self.kind {
            ExprKind::Variable(variable) if variable.symbol.text() != "_" => visit(variable),
            ExprKind::Unary(_, inner) | ExprKind::Named(_, inner) => inner.each_size_variable(visit),
            ExprKind::Binary(_, left, right) => [left, right].iter().for_each(|side| side.each_size_variable(visit)),
            ExprKind::Call(_, arguments) => arguments.iter().for_each(|each| each.value.each_size_variable(visit)),
            _ => self.items().into_iter().flatten().for_each(|item| item.each_size_variable(visit)),
        }
    }
}

pub struct Variable {
    pub symbol: Symbol,
    pub span: Span,
    /// Its place in the frame, or `None` for a variable of a module or of the body of a class.
    pub slot: Cell<Option<usize>>,
    pub is_in_class: Cell<bool>,
    /// Where it last was among the variables of the module.
    pub position: Cell<usize>,
    /// The name that binding an integer here gives it. Loop variables have none.
    pub lends: Cell<Option<&'static Name>>,
}

pub enum Piece {
    Text(String),
    Field { value: Node, conversion: Option<char>, spec: Vec<Piece> },
}

#[derive(Clone)]
pub struct Argument {
    pub kind: ArgumentKind,
    pub value: Node,
}

#[derive(Clone)]
pub enum ArgumentKind {
    Positional,
    Keyword(Symbol, Span),
    Mapping,
}

pub struct Comprehension {
    /// Only that of a dict has one.
    pub key: Option<Node>,
    pub element: Node,
    pub clauses: Vec<Clause>,
}

pub enum Clause {
    For(Node, Node),
    If(Node),
}

macro_rules! operators {
    ($name:ident: $($variant:ident $text:literal),*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum $name { $($variant),* }

        impl $name {
            pub fn text(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }

            pub fn from_text(text: &str) -> Option<Self> {
                match text { $($text => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

operators!(UnaryOp: Minus "-", Plus "+", Invert "~");
operators!(BinaryOp: Add "+", Sub "-", Mul "*", Div "/", FloorDiv "//", Mod "%", Pow "**", MatMul "@",
    And "&", Or "|", Xor "^", Shl "<<", Shr ">>");
operators!(CompareOp: Eq "==", Ne "!=", Lt "<", Le "<=", Gt ">", Ge ">=", In "in", NotIn "not in", Is "is",
    IsNot "is not");

/// The string with which a module, a class or a function begins.
pub fn docstring(body: &[Stmt]) -> Option<Rc<str>> {
    match body.first()?.kind {
        StmtKind::Expression { value: Expr { kind: ExprKind::Str(text), .. }, .. } => Some(text.clone()),
        _ => None,
    }
}

pub struct Stmt {
    pub span: Span,
    pub kind: StmtKind,
}

impl Stmt {
    /// With its blocks, which for an `if` are those of `else` too.
    pub fn whole_span(&self) -> Span {
        match &self.kind {
            StmtKind::If { otherwise, .. } if let Some(last) = otherwise.last() => self.span.to(last.whole_span()),
            _ => self.span.with_block(),
        }
    }

    /// The variables that it binds, those in its blocks aside.
    pub fn each_target(&self, visit: &mut impl FnMut(&'static Variable)) {
        match &self.kind {
            StmtKind::Assign { targets, .. } => targets.iter().for_each(|target| target.each_target(visit)),
            StmtKind::Augmented { operation: Expr { kind: ExprKind::Binary(_, target, _), .. } }
            | StmtKind::Annotated { target, .. } => target.each_target(visit),
            StmtKind::Skipped(skipped) => skipped.variables.iter().for_each(|variable| visit(variable)),
            StmtKind::Dim(dims) => dims.iter().for_each(|dim| visit(dim.0)),
            StmtKind::Def { target, .. } | StmtKind::Class { target, .. } => visit(target),
            StmtKind::Import(imports) => imports.iter().for_each(|import| visit(import.target)),
            StmtKind::With(items, body) => {
                items.iter().filter_map(|item| item.target).for_each(|target| target.each_target(visit));
                body.iter().for_each(|statement| statement.each_target(visit))
            }
            _ => {}
        }
    }
}

pub enum StmtKind {
    Expression {
        value: Node,
        shown: bool,
    },
    /// `site` pairs the first target with the value, as the place of errors in storing.
    Assign {
        targets: Vec<Node>,
        value: Node,
        site: Node,
    },
    /// `operation` is the `Binary` of target and value, and spans the statement.
    Augmented {
        operation: Node,
    },
    Annotated {
        target: Node,
        annotation: Box<Annotation>,
        value: Option<Node>,
    },
    /// `# tsr: f32[n, 3]` beside the assignment before it, with a type for each target. Without any, it is malformed.
    Commented(Span, Vec<(Node, Annotation)>),
    Dim(Vec<(&'static Variable, Option<Node>)>),
    Def {
        target: &'static Variable,
        function: &'static FunctionDef,
        decorators: Vec<Node>,
    },
    Class {
        target: &'static Variable,
        class: Box<ClassDef>,
        decorators: Vec<Node>,
    },
    Try(Box<Try>),
    With(Vec<WithItem>, Block),
    Return(Option<Node>),
    If {
        condition: Node,
        then: Block,
        otherwise: Block,
    },
    While {
        condition: Node,
        body: Block,
        otherwise: Block,
    },
    For {
        target: Node,
        items: Node,
        body: Block,
        otherwise: Block,
    },
    Assert(Node, Option<Node>),
    /// With what follows `from`.
    Raise(Option<Node>, Option<Node>),
    Match(Node, Vec<Case>),
    Delete(Node),
    Import(Vec<Import>),
    ImportAll(Span),
    Break,
    Continue,
    Pass,
    Skipped(Box<Skipped>),
    Unsupported(&'static str),
}

/// A notebook's magic, or what does not parse, with what it seems to do.
pub struct Skipped {
    pub variables: Vec<&'static Variable>,
    pub attributes: Vec<Symbol>,
    pub returns: bool,
    /// Set if it may bind any name, as `%run` does.
    pub opener: Option<Symbol>,
}

pub struct ClassDef {
    /// The bases, and keywords such as `metaclass=`.
    pub arguments: Vec<Argument>,
    pub body: Block,
    pub frame: &'static OnceCell<FrameLayout>,
    pub qualified_name: Symbol,
    /// The names that are annotated, in order.
    pub fields: Vec<(Symbol, Node)>,
}

pub struct Case {
    pub pattern: Pattern,
    pub guard: Option<Node>,
    pub body: Block,
}

pub enum Pattern {
    Any,
    Value(Node),
    Capture(Box<Pattern>, &'static Variable),
    Or(Vec<Pattern>),
    Sequence(Vec<Pattern>),
    /// `*rest` in a sequence.
    Star(Box<Pattern>),
    /// With the variable of `**rest`.
    Mapping(Vec<(Node, Pattern)>, Option<&'static Variable>),
    Class(Node, Vec<(Option<Symbol>, Pattern)>),
}

impl Pattern {
    pub fn each_variable(&self, visit: &mut impl FnMut(&'static Variable)) {
        match self {
            Self::Any | Self::Value(_) => {}
            Self::Capture(inner, variable) => {
                inner.each_variable(visit);
                visit(variable);
            }
            Self::Star(inner) => inner.each_variable(visit),
            Self::Or(parts) | Self::Sequence(parts) => parts.iter().for_each(|part| part.each_variable(visit)),
            Self::Mapping(entries, rest) => {
                entries.iter().for_each(|entry| entry.1.each_variable(visit));
                rest.iter().for_each(|rest| visit(rest));
            }
            Self::Class(_, fields) => fields.iter().for_each(|field| field.1.each_variable(visit)),
        }
    }
}

pub struct Try {
    pub body: Block,
    pub handlers: Vec<Handler>,
    pub otherwise: Block,
    pub finally: Block,
}

pub struct Handler {
    pub classes: Option<Node>,
    pub name: Option<&'static Variable>,
    pub body: Block,
}

pub struct WithItem {
    pub manager: Node,
    pub target: Option<Node>,
}

pub struct Import {
    pub module: Span,
    pub member: Option<Span>,
    /// `import a.b` binds `a`, where `import a.b as c` binds `a.b`.
    pub binds_root: bool,
    pub target: &'static Variable,
}

pub struct FunctionDef {
    pub name: Symbol,
    pub qualified_name: Symbol,
    pub span: Span,
    /// Parameter `i` has slot `i`.
    pub parameters: Vec<Parameter>,
    pub returns: Option<Annotation>,
    /// What follows `->`, whether or not that is a tensor type.
    pub hint: Option<Node>,
    pub body: Block,
    pub frame: &'static OnceCell<FrameLayout>,
    pub is_generator: bool,
    /// Whether it stands for a generator expression, which the program does not see as a call.
    pub is_expression: bool,
    /// Whether it has a `return` of anything but `None` or `False`.
    pub may_return_true: bool,
    pub reached: Cell<bool>,
    /// Set if the body is not parsed yet; `whole` has it.
    pub(super) deferred: OnceCell<Box<super::deferred::Deferred>>,
}

impl FunctionDef {
    /// From its name to the end of the lines that are indented under it.
    pub fn whole_text(&self) -> &'static str {
        self.span.with_block().text()
    }

    /// How many of its parameters can be given by position.
    #[inline]
    pub fn positional_count(&self) -> usize {
        let is_positional =
            |each: &&Parameter| matches!(each.kind, ParameterKind::PositionalOnly | ParameterKind::Either);
        self.parameters.iter().take_while(is_positional).count()
    }
}

#[derive(Default)]
pub struct FrameLayout {
    pub names: Vec<Symbol>,
    /// Slots shared with the enclosing frame, as (its slot, ours).
    pub captures: Vec<(usize, usize)>,
    /// Slots of names in annotations. They start as the module's variable of that name, if there is one.
    pub size_names: Vec<usize>,
}

pub struct Parameter {
    pub variable: &'static Variable,
    pub kind: ParameterKind,
    pub default: Option<Node>,
    pub annotation: Option<Annotation>,
    /// What follows `:`, whether or not that is a tensor type.
    pub hint: Option<Node>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ParameterKind {
    PositionalOnly,
    Either,
    KeywordOnly,
    Rest,
    Keywords,
}

/// An annotation that is a tensor type. Others check nothing.
pub struct Annotation {
    pub node: Node,
    /// A dtype, `Tensor`, or one of jaxtyping's classes such as `Float`.
    pub dtype: Symbol,
    pub axes: Vec<AxisPattern>,
}

pub enum AxisPattern {
    Any,
    Run,
    Size(Node),
    Fixed(i64),
    /// A name in jaxtyping's string, which is no variable.
    Label(Symbol),
}
