//! `info` and `why`.

use super::prelude::*;
use crate::eval::Event;
use crate::tensor::{Step, known_steps};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

/// `why` shows the last of the steps, if there are more than this.
const ROWS: usize = 30;

pub fn register(r: &mut Registry) {
    r.space("tsr");
    r.def(
        "info(x)",
        "A dict of facts: id, storage, shape, dtype, bytes, op, inputs, line and value.",
        "info(eye(2).T)['op']",
        |c| {
            let x = c.tensor("x")?;
            let step = x.step();
            Ok(Value::record([
                ("id", i128::from(x.id).into()),
                ("storage", i128::from(x.storage_id()).into()),
                ("shape", Value::tuple(&x.axes)),
                ("dtype", x.dtype.into()),
                ("bytes", (x.count() * x.dtype.size()).into()),
                ("op", step.map(|step| step.op().name).into()),
                ("inputs", Value::list(step.iter().flat_map(|step| step.inputs()).map(|id| i128::from(*id)))),
                ("line", step.map(|step| step.site.focus().line()).into()),
                ("value", x.first().filter(|_| x.count().is(1)).into()),
            ]))
        },
    );
    r.def(
        "why(x, axis=None)",
        "Shows the steps that made a tensor, or one of its axes.",
        "why(eye(2, 3).T, axis=0)",
        why,
    );
}

fn why(c: &Call) -> Result<()> {
    let x = c.tensor("x")?;
    let axis = c.has("axis").then(|| c.axis("axis", &x)).transpose()?;
    x.step().into_iter().for_each(Step::keep);
    let steps = known_steps();
    // An axis is followed into the inputs that have it, or one of its factors.
    let wanted: Option<Vec<u32>> =
        axis.map(|at| x.axes[at].factors().iter().chain([&x.axes[at]]).map(|axis| axis.id).collect());
    let has_axis = |step: &Step| wanted.as_ref().is_none_or(|ids| step.axes.iter().any(|axis| ids.contains(&axis.id)));
    let (mut open, mut seen, mut found, mut is_cut) = (vec![x.id], FxHashSet::default(), Vec::new(), false);
    while let Some(id) = open.pop() {
        match steps.get(&id) {
            Some(step) if has_axis(step) && seen.insert(id) => {
                found.push(step);
                open.extend(step.inputs());
            }
            Some(_) => {}
            None => is_cut = true,
        }
    }
    if found.is_empty() && x.step().is_none() {
        return c.interp.emit(Event::Print(&format!("{x} has no steps: none are kept for the numbers in a loop\n")));
    }
    found.sort_by_key(|step| step.id);
    let mut folded: IndexMap<_, usize> = IndexMap::new();
    found.iter().for_each(|step| *folded.entry((step.site.focus(), step.type_text())).or_default() += 1);
    let home = crate::shape::here().map(|site| &site.span.source.name);
    let row = |((span, type_text), times): (&(crate::syntax::Span, String), &usize)| {
        vec![
            span.place_from(home),
            span.one_line(),
            if *times > 1 { format!("{type_text} ({times} times)") } else { type_text.clone() },
        ]
    };
    let subject = axis.map_or(x.to_string(), |at| format!("axis {at} of {x}"));
    let title =
        format!("{} that made {subject}", if is_cut || folded.len() > ROWS { "the last steps" } else { "the steps" });
    let rows: Vec<_> = folded.iter().skip(folded.len().saturating_sub(ROWS)).map(row).collect();
    c.interp.emit(Event::Table { title: &title, header: &["line", "code", "type"], rows: &rows })
}
