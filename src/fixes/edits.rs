//! Small edits to expressions, which keep their meaning clear whatever surrounds them.

use crate::dialect::Dialect;
use crate::error::{Fix, joined};
use crate::syntax::ast::{Argument, ArgumentKind, ExprKind, Node, piped};
use crate::syntax::{Source, Span, logical_lines};

/// Puts `.T`, `[:, None]` or the like after an expression.
pub fn suffixed(purpose: &'static str, node: Node, suffix: &str) -> Fix {
    let is_piped = matches!(&node.kind, ExprKind::Call(callee, arguments) if piped(callee, arguments) > 0);
    let text = match node.kind {
        ExprKind::Variable(_) | ExprKind::Call(..) | ExprKind::Index(..) | ExprKind::Attribute(..) if !is_piped => {
            format!("{}{suffix}", node.span.text())
        }
        _ if is_parenthesised(node.span) => {
            let whole = node.span.source.span(node.span.start() - 1, node.span.end() + 1);
            return Fix::new(purpose, whole, vec![(whole, format!("{}{suffix}", whole.text()))]);
        }
        _ => format!("({}){suffix}", node.span.text()),
    };
    Fix::new(purpose, node.span, vec![(node.span, text)])
}

/// The edit that puts statements above a whole line, at its indent.
fn lines_before(line: Span, statements: &[String]) -> (Span, String) {
    let code = line.trimmed();
    let indent = &line.text()[..code.start() - line.start()];
    (code.part(0, 0), statements.iter().map(|statement| format!("{statement}\n{indent}")).collect())
}

/// Puts `x = x.T` or the like on a line of its own before a use of `x`, and so before its later uses too.
pub fn rebound(purpose: &'static str, node: Node, suffix: &str) -> Option<Fix> {
    let (name, line) = (node.variable()?.symbol, node.span.whole_line());
    let statement = format!("{name} = {name}{suffix}");
    let edits = vec![lines_before(line, std::slice::from_ref(&statement))];
    Some(Fix { message: format!("{purpose} before line {}: {statement}", line.line()), purpose, edits })
}

/// Puts imports before the first statement.
pub fn imported(source: &'static Source, imports: &[String]) -> Option<Fix> {
    let is_code =
        |line: &&Span| !line.text().trim_start().starts_with(['"', '\'']) && !line.text().contains("__future__");
    let line = *logical_lines(source).iter().find(is_code)?;
    let edits = vec![lines_before(line.whole_line(), imports)];
    Some(Fix { message: format!("import it: {}", imports.join("; ")), purpose: "import it", edits })
}

/// The `.sum()` of `x.sum()`, and of `(x + y).sum()`.
pub fn after(receiver: Node, whole: Node) -> Option<Span> {
    let rest = whole.span.source.span(receiver.span.end(), whole.span.end());
    Some(rest.part(rest.text().find('.')?, rest.text().len()))
}

/// Whether it stands in parentheses that are its own, and not those of a call.
fn is_parenthesised(span: Span) -> bool {
    let (before, after) = (&span.source.text[..span.start()], &span.source.text[span.end()..]);
    let is_call = |before: &str| before.ends_with(|last: char| last.is_alphanumeric() || "_)]".contains(last));
    after.starts_with(')') && before.strip_suffix('(').is_some_and(|before| !is_call(before))
}

/// The shortest way to write a permutation of the axes.
pub fn permutation_suffix(order: &[usize], dialect: Dialect) -> String {
    let (swap, permute) = dialect.spells(("swapaxes", "transpose"), ("transpose", "permute"));
    match (0..order.len()).filter(|at| order[*at] != *at).collect::<Vec<_>>()[..] {
        [0, 1] if order.len() == 2 => ".T".into(),
        [first, _] if first + 2 == order.len() => ".mT".into(),
        [first, second] => format!(".{swap}({first}, {second})"),
        _ => format!(".{permute}({})", joined(order)),
    }
}

/// Every other order of up to five axes, the least changed first.
pub fn permutations(rank: usize) -> Vec<Vec<usize>> {
    let mut all = vec![Vec::new()];
    for axis in 0..if rank <= 5 { rank } else { 0 } {
        all = all
            .iter()
            .flat_map(|order| (0..=axis).rev().map(move |at| [&order[..at], &[axis], &order[at..]].concat()))
            .collect();
    }
    all.sort_by_key(|order| {
        (0..order.len()).map(|at| order[at..].iter().filter(|later| **later < order[at]).count()).sum::<usize>()
    });
    all.split_off(1)
}

/// The ways to place `own` axes among `rank`, the earliest first.
pub fn placements(own: usize, rank: usize) -> Vec<Vec<usize>> {
    let all = (0..1_u32 << rank.min(6)).filter(|kept| kept.count_ones() as usize == own && own < rank);
    all.map(|kept| (0..rank.min(6)).filter(|at| kept >> at & 1 == 1).collect()).collect()
}

/// The index that puts the axes at `places` among `rank`, with new ones between.
pub fn new_axis_suffix(places: &[usize], rank: usize) -> String {
    match places.len() > 1 && places.last() == Some(&(places.len() - 1)) {
        true => format!("[...{}]", ", None".repeat(rank - places.len())),
        false => format!("[{}]", joined((0..rank).map(|at| if places.contains(&at) { ":" } else { "None" }))),
    }
}

/// The edit that gives a call one more argument. A stage of a pipeline may have no parentheses to put it in.
pub fn appended(call: Span, argument: &str) -> Option<(Span, String)> {
    let inside = call.text().strip_suffix(')')?.trim_end();
    let separator = match inside.chars().last()? {
        '(' => "",
        ',' => " ",
        _ => ", ",
    };
    Some((call.part(inside.len(), call.text().len()), format!("{separator}{argument}{}", &call.text()[inside.len()..])))
}

/// A call, with the parts that edits change.
pub struct CallSite {
    pub node: Node,
    pub name: Span,
    /// Those between the parentheses.
    pub arguments: &'static [Argument],
    /// Whether the first parameter gets its value from before the name, as in `x.sum()` and `x |> sum`.
    pub has_receiver: bool,
}

impl CallSite {
    pub fn of(node: Node) -> Option<Self> {
        let ExprKind::Call(callee, arguments) = &node.kind else { return None };
        let piped = piped(callee, arguments);
        let (name, is_method) = match callee.kind {
            ExprKind::Attribute(_, _, name) => (name, !callee.is_from_module.get()),
            _ => (callee.span, false),
        };
        Some(Self { node, name, arguments: &arguments[piped..], has_receiver: is_method || piped > 0 })
    }

    fn fix(&self, purpose: &'static str, edits: Vec<(Span, String)>) -> Fix {
        Fix::new(
            purpose,
            if self.node.span.text().len() <= 50 || !self.has_receiver { self.node.span } else { self.node.focus() },
            edits,
        )
    }

    pub fn renamed(&self, purpose: &'static str, name: &str) -> Fix {
        self.fix(purpose, vec![(self.name, name.into())])
    }

    pub fn exchanged(&self, purpose: &'static str, a: Node, b: Node) -> Fix {
        self.fix(purpose, vec![(a.span, b.span.text().into()), (b.span, a.span.text().into())])
    }

    /// The `x` of `x.sum()`.
    pub fn receiver(&self) -> Option<Node> {
        let ExprKind::Call(callee, _) = self.node.kind else { return None };
        let ExprKind::Attribute(owner, ..) = callee.kind else { return None };
        (!callee.is_from_module.get()).then_some(owner)
    }

    /// The one at this position, unless it has a keyword.
    pub fn argument(&self, at: usize) -> Option<Node> {
        self.arguments
            .get(at)
            .filter(|argument| matches!(argument.kind, ArgumentKind::Positional))
            .map(|argument| argument.value)
    }

    /// The one with this keyword, or else at this position.
    pub fn given(&self, name: &str, at: usize) -> Option<Node> {
        self.keyword(&[name]).map(|keyword| keyword.1).or(self.argument(at))
    }

    pub fn keyword(&self, names: &[&str]) -> Option<(Span, Node)> {
        self.arguments.iter().find_map(|argument| match argument.kind {
            ArgumentKind::Keyword(name, span) if names.contains(&name.text()) => Some((span, argument.value)),
            _ => None,
        })
    }

    /// The arguments without a name that follow the tensor.
    pub fn positional(&self) -> Vec<Node> {
        let all = self.arguments.iter().filter(|argument| matches!(argument.kind, ArgumentKind::Positional));
        all.skip(usize::from(!self.has_receiver)).map(|argument| argument.value).collect()
    }

    /// The sizes or axes that follow the tensor, one by one or as a list.
    pub fn listed(&self) -> Vec<Node> {
        let given = self
            .keyword(&["shape", "newshape", "axes", "perm", "dims"])
            .map_or_else(|| self.positional(), |(_, value)| vec![value]);
        let listed = given.first().and_then(|first| first.items()).map_or(given.clone(), <[_]>::to_vec);
        if listed.iter().any(|each| matches!(each.kind, ExprKind::Starred(_))) { Vec::new() } else { listed }
    }

    pub fn replaced(&self, purpose: &'static str, parts: &[Node], text: String) -> Option<Fix> {
        Some(self.fix(purpose, vec![(parts.first()?.span.to(parts.last()?.span), text)]))
    }

    /// Sets the keyword `names[0]`, which may be there already, under any of its names or as `given`.
    pub fn with_argument(&self, purpose: &'static str, names: &[&str], given: Option<Node>, value: &str) -> Fix {
        if let Some(old) = self.keyword(names).map(|keyword| keyword.1).or(given) {
            return self.fix(purpose, vec![(old.span, value.into())]);
        }
        let argument = format!("{}={value}", names[0]);
        let called = || (self.name, format!("{}({argument})", self.name.text()));
        self.fix(purpose, vec![appended(self.node.span, &argument).unwrap_or_else(called)])
    }

    pub fn with_axis(&self, purpose: &'static str, axis: impl std::fmt::Display, dialect: Dialect) -> Fix {
        self.with_argument(
            purpose,
            &dialect.spells(["axis", "dim"], ["dim", "axis"]),
            self.positional().first().copied(),
            &axis.to_string(),
        )
    }
}
