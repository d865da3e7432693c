//! The report of `tsr memory`, which is plain text so that it can be pasted.

use super::{escaped, json::size};
use crate::error::abridged;
use crate::explain::{Moment, Usage};
use crate::limits::binary_size;
use crate::shape::Dim;
use crate::syntax::Span;
use serde_json::{Value as Json, json};
use std::fmt::Write;

const PARTS: [(char, &str); 5] =
    [('█', "parameters"), ('▓', "gradients"), ('▒', "optimiser state"), ('░', "saved for backward"), ('·', "other")];
const BAR: u128 = 60;
const LINES_SHOWN: usize = 4;

pub struct MemoryReport<'a> {
    pub usage: &'a Usage,
    /// The sizes of the free dims for which the peak is split up.
    pub point: Vec<i128>,
    /// The first is the peak at `point`.
    pub peaks: Vec<Moment>,
    /// Why it is only a lower bound.
    pub doubt: Option<String>,
    pub fits: Option<i64>,
    /// What follows the figures, such as the answer to `--budget`.
    pub remarks: Vec<String>,
}

fn bytes(size: &Dim) -> String {
    size.in_units(binary_size)
}

fn place(span: Span) -> String {
    crate::syntax::short_name(&span.place()).into()
}

fn code(span: Span, width: usize) -> String {
    abridged(&span.trimmed().one_line(), width)
}

fn headline(start: &str, peak: &Moment) -> String {
    let amount = format!("{start}{}", bytes(&peak.total));
    let Some(span) = peak.place else { return amount + "\n" };
    let at = format!("at {}  {}", place(span), code(span, 44));
    let gap = if amount.chars().count() + at.chars().count() < 78 { " " } else { "\n      " };
    format!("{amount},{gap}{at}\n")
}

impl MemoryReport<'_> {
    pub fn json(&self) -> Json {
        let [parameters, gradients, optimizer, saved, other] = self.peaks[0].parts.each_ref().map(size);
        let peak = self.peaks.iter().map(|peak| peak.total.clone()).reduce(|a, b| a.greatest(&b));
        let place = self.peaks[0].place;
        json!({
            "event": "memory", "peak": peak.as_ref().map(size), "line": place.map(|span| span.line()),
            "file": place.map(|span| &span.source.name), "parameters": parameters, "gradients": gradients,
            "optimizer": optimizer, "saved": saved, "other": other, "exact": self.doubt.is_none(), "fits": self.fits,
        })
    }

    fn bar(&self) -> String {
        let at_point = |size: &Dim| self.usage.bytes_at(size, &self.point);
        let total = self.peaks[0].parts.iter().map(at_point).sum::<u128>().max(1);
        let (mut bar, mut so_far) = (Vec::new(), 0);
        for (part, (mark, _)) in self.peaks[0].parts.iter().zip(PARTS) {
            so_far += at_point(part);
            bar.resize(((so_far * BAR + total / 2) / total) as usize, mark);
        }
        let sizes = self.usage.dims.iter().zip(&self.point).map(|(name, size)| format!("  {name}={size}"));
        String::from_iter(bar) + &String::from_iter(sizes)
    }

    pub fn text(&self) -> String {
        if let (true, Some(doubt)) = (self.usage.is_empty(), &self.doubt) {
            return escaped(&format!("there is no memory to count: {doubt}"));
        }
        let at_least = if self.doubt.is_some() { "at least " } else { "" };
        let peak = &self.peaks[0];
        let mut text = headline(&format!("peak: {at_least}"), peak);
        for other in &self.peaks[1..] {
            text += &headline("  or, if that is more, ", other);
        }
        let _ = writeln!(text, "\n  {}", self.bar());
        let width = peak.parts.iter().map(|part| bytes(part).chars().count()).max().unwrap_or(0).min(9);
        for (part, (mark, name)) in peak.parts.iter().zip(PARTS).filter(|(part, _)| !part.is(0)) {
            let _ = writeln!(text, "  {mark} {name:<19} {:>width$}", bytes(part));
        }
        let total = self.usage.bytes_at(&peak.total, &self.point);
        let counts = |line: &&(Span, Dim)| self.usage.bytes_at(&line.1, &self.point) * 50 >= total;
        let lines =
            Vec::from_iter(peak.lines.iter().take(LINES_SHOWN).filter(counts).map(|(span, size)| (bytes(size), *span)));
        let width = lines.iter().map(|line| line.0.chars().count()).max().unwrap_or(0);
        text += if lines.is_empty() { "" } else { "\nthe lines that hold the most:\n" };
        for (size, span) in lines {
            let start = format!("  {size:>width$}  {}  ", place(span));
            let _ = writeln!(text, "{start}{}", code(span, 79_usize.saturating_sub(start.chars().count()).max(24)));
        }
        let doubt = self.doubt.iter().map(|doubt| format!("it may be more: {doubt}"));
        let left_out = "not counted: the CUDA context, kernels' workspaces, and fragmentation".to_string();
        let remarks = Vec::from_iter(self.remarks.iter().cloned().chain(doubt).chain([left_out]));
        escaped(&format!("{text}\n{}", remarks.join("\n")))
    }
}
