//! A diagnostic on one line, for editors and CI.

use super::{escaped, message};
use crate::error::Error;

pub fn short_line(diagnostic: &Error) -> String {
    let place = diagnostic.primary().map(|span| format!("{}:{}: ", span.place(), span.column()));
    let line = format!("{}{}: {}", place.unwrap_or_default(), diagnostic.code.text(), message(diagnostic));
    escaped(&line.replace('\n', " "))
}

/// A workflow command. Users' text is quoted, so that it can neither end this one nor start another.
pub fn github_line(diagnostic: &Error, is_warning: bool) -> String {
    let data = |text: &str| escaped(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut text = message(diagnostic);
    let place = diagnostic.primary().map(|span| match span.source.cell {
        None => format!("file={},line={},col={},", property(&span.source.name), span.line(), span.column()),
        // The lines of a cell are not those of its file.
        Some(cell) => {
            text = format!("cell {cell}:{}:{}: {text}", span.line(), span.column());
            format!("file={},", property(&span.source.name))
        }
    });
    text.extend(diagnostic.help.iter().map(|help| format!("\nhelp: {help}")));
    text.extend(diagnostic.fixes.iter().map(|fix| format!("\nfix: {}", fix.message)));
    let level = if is_warning { "warning" } else { "error" };
    format!("::{level} {}title={}::{}", place.unwrap_or_default(), property(diagnostic.code.text()), data(&text))
}
