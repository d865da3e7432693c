//! Errors and warnings, in the user's own source.

use super::elsewhere::{elsewhere, near_and_far};
use super::excerpt::Excerpt;
use super::{Style, escaped};
use crate::code::Code;
use crate::error::{Error, Operand, abridged};
use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, Severity, SourceCode};
use std::fmt;
use unicode_width::UnicodeWidthStr;

const LONGEST_UNBROKEN: usize = 72;

struct Report {
    code: Code,
    message: String,
    severity: Severity,
    excerpt: Excerpt,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.code.text())
    }
}

impl std::error::Error for Report {}

impl Diagnostic for Report {
    fn code(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(self.code))
    }

    fn severity(&self) -> Option<Severity> {
        Some(self.severity)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.excerpt)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.excerpt.labels.iter().cloned()))
    }
}

pub fn report(error: &Error, is_warning: bool, style: Style) -> String {
    let (near, far) = near_and_far(&error.labels);
    let report = Report {
        code: error.code,
        message: escaped(&super::message(error)),
        severity: if is_warning { Severity::Warning } else { Severity::Error },
        excerpt: Excerpt::new(&near, if is_warning { "happens here" } else { "fails here" }, style),
    };
    let theme = if style.color { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let mut text = String::new();
    if GraphicalReportHandler::new_themed(theme)
        .with_links(false)
        .with_width(style.width)
        .render_report(&mut text, &report)
        .is_err()
    {
        text = format!("{}: {}\n", error.code, report.message);
    }
    // The code and the message need no gap between them.
    text = text.replacen("\n\n", "\n", 1);
    text += &lined_up(&error.operands, style);
    text += &elsewhere(&far, error.primary(), style);
    text.extend(error.help.iter().map(|help| advice("help:", help, style)));
    text.extend(
        error
            .fixes
            .iter()
            .enumerate()
            .map(|(at, fix)| advice(if at == 0 { " fix:" } else { "  or:" }, &unbroken(&fix.message), style)),
    );
    text
}

/// A fix's code follows its purpose, and moves to the next line as a whole.
fn unbroken(fix: &str) -> String {
    match fix.split_once(": ") {
        Some((purpose, code)) if code.width() < LONGEST_UNBROKEN => {
            format!("{purpose}: {}", code.replace(' ', "\u{a0}"))
        }
        _ => fix.into(),
    }
}

fn advice(heading: &str, text: &str, style: Style) -> String {
    let margin = " ".repeat(heading.len() + 3);
    let text = escaped(&abridged(text, 2000));
    // Code stays on one line, where it can be copied.
    let parts = text
        .split('`')
        .enumerate()
        .map(|(at, part)| if at % 2 == 1 { part.replace(' ', "\u{a0}") } else { part.into() });
    let text = parts.collect::<Vec<String>>().join("`");
    let lines = textwrap::wrap(
        &text,
        textwrap::Options::new(style.width.saturating_sub(margin.len()).max(20))
            .word_separator(textwrap::WordSeparator::AsciiSpace),
    );
    format!("  {} {}\n", style.paint(36, heading), lines.join(&format!("\n{margin}")).replace('\u{a0}', " "))
}

/// The operands' axes, shifted so that those that clash stand in one column.
fn lined_up(operands: &[Operand], style: Style) -> String {
    let clashing: Vec<(&Operand, usize)> =
        operands.iter().filter_map(|operand| Some((operand, operand.clash?))).collect();
    let Some(column) = clashing.iter().map(|each| each.1 + 1).max().filter(|_| clashing.len() > 1) else {
        return String::new();
    };
    let row = |(at, (operand, clash)): (usize, &(&Operand, usize))| {
        let written = operand.node.map(|node| node.span.text().split_whitespace().collect::<Vec<_>>().join(" "));
        let name = written.or(operand.caption.clone()).unwrap_or_else(|| if at == 0 { "left" } else { "right" }.into());
        let sizes =
            std::iter::repeat_n(String::new(), column - clash - 1).chain(operand.axes.iter().map(ToString::to_string));
        std::iter::once(abridged(&name, 24)).chain(sizes).map(|cell| escaped(&cell)).collect()
    };
    let mut rows: Vec<Vec<String>> = clashing.iter().enumerate().map(row).collect();
    rows.push(std::iter::repeat_n(String::new(), column).chain(["✗".into()]).collect());
    let width = |at: usize| rows.iter().filter_map(|row| row.get(at)).map(|cell| cell.width()).max().unwrap_or(0);
    let cell = |(at, cell): (usize, &String)| match " ".repeat(width(at) - cell.width()) {
        padding if at == 0 => format!("{cell}{padding}"),
        padding if at == column => padding + &style.paint(31, cell),
        padding => padding + cell,
    };
    rows.iter()
        .map(|row| format!("        {}\n", row.iter().enumerate().map(cell).collect::<Vec<_>>().join("  ")))
        .collect()
}
