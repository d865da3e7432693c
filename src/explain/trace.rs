//! The steps of a program, and the types that its assignments gave.

use crate::eval::Event;
use crate::shape::Dim;
use crate::syntax::{Source, Span, Symbol, logical_lines};
use crate::value::Value;
use indexmap::{IndexMap, IndexSet};
use std::collections::BTreeMap;

/// Steps of one place and type.
pub struct Row {
    pub span: Span,
    pub op: &'static str,
    pub type_text: String,
    /// Of one such step.
    pub flops: Dim,
    pub bytes: Dim,
    pub count: usize,
}

#[derive(Default)]
pub struct Trace {
    pub rows: IndexMap<(Span, String), Row>,
    /// The script, or the cells of a notebook so far.
    scripts: Vec<&'static Source>,
    /// The logical lines of each.
    lines: Vec<Vec<Span>>,
    /// By the script, and the line on which the logical line ends, which is outside any string and after no backslash.
    assigned: BTreeMap<(usize, usize), IndexMap<Symbol, IndexSet<String>>>,
}

/// A line shows this many of the types that one variable had there.
const TYPES_SHOWN: usize = 3;

impl Trace {
    pub fn note(&mut self, event: &Event) {
        match event {
            Event::Started(source, _) if self.scripts.is_empty() || source.cell.is_some() => {
                self.scripts.push(source);
                self.lines.push(logical_lines(source));
            }
            Event::Step { step, work, bytes } => {
                let (span, type_text) = (step.site.focus(), step.type_text());
                let key = (span, type_text.clone());
                self.rows
                    .entry(key)
                    .or_insert(Row {
                        span,
                        op: step.op().name,
                        type_text,
                        flops: work.clone(),
                        bytes: bytes.clone(),
                        count: 0,
                    })
                    .count += 1;
            }
            Event::Assigned(name, Value::Tensor(tensor), span)
                if let Some(at) = self.scripts.iter().position(|script| std::ptr::eq(*script, span.source)) =>
            {
                let end = self.lines[at]
                    .get(self.lines[at].partition_point(|line| line.end() < span.end()))
                    .unwrap_or(span)
                    .end();
                let line = span.source.span(end, end).line();
                let types = self.assigned.entry((at, line)).or_default().entry(*name).or_default();
                if types.len() <= TYPES_SHOWN {
                    types.insert(tensor.to_string());
                }
            }
            _ => {}
        }
    }

    /// The script, with each assignment's type as a comment.
    pub fn annotated(&self) -> String {
        let part = |(at, script): (usize, &&Source)| match script.cell {
            Some(cell) => format!("# %% cell {cell}\n{}\n", self.annotated_script(at)),
            None => self.annotated_script(at),
        };
        self.scripts.iter().enumerate().map(part).collect::<Vec<_>>().join("\n")
    }

    fn annotated_script(&self, at: usize) -> String {
        let comment = |line: usize| {
            let variables = self.assigned.get(&(at, line))?;
            let described = variables.iter().map(|(name, types)| {
                let types: Vec<_> =
                    types.iter().enumerate().map(|(at, text)| if at < TYPES_SHOWN { text } else { "…" }).collect();
                if variables.len() > 1 { format!("{name}: {}", types.join(" | ")) } else { types.join(" | ") }
            });
            Some(described.collect::<Vec<_>>().join(", ").replace(char::is_control, " "))
        };
        let lines: Vec<_> = self.scripts[at].text.lines().zip(1..).map(|(text, line)| (text, comment(line))).collect();
        let column = lines
            .iter()
            .filter(|line| line.1.is_some())
            .map(|line| line.0.chars().count())
            .filter(|width| *width <= 60)
            .max()
            .unwrap_or(0);
        let annotated = lines.iter().map(|(text, comment)| {
            comment.as_ref().map_or(text.to_string(), |comment| format!("{text:column$}  # {comment}"))
        });
        annotated.collect::<Vec<_>>().join("\n")
    }
}
