//! The labels that lie away from the failing place, which follow it at one line each.

use super::{Style, escaped};
use crate::error::{Label, Role, abridged};
use crate::syntax::Span;
use unicode_width::UnicodeWidthStr;

/// However narrow the screen, the code gets so many columns.
const NARROWEST_CODE: usize = 28;

/// Those that are shown in the source, which are on the lines of the failing expression, and the others.
pub fn near_and_far(labels: &[Label]) -> (Vec<Label>, Vec<Label>) {
    let is_of_the_failure = |label: &&Label| matches!(label.role, Role::Primary | Role::Operand);
    let lines = Vec::from_iter(labels.iter().filter(is_of_the_failure).map(|label| label.span.whole_line()));
    labels.iter().cloned().partition(|label| lines.contains(&label.span.whole_line()) || lines.is_empty())
}

/// First the cause, then the rest of what led to the failure, by line, and then the calls from the innermost outwards.
pub fn elsewhere(labels: &[Label], primary: Option<Span>, style: Style) -> String {
    let (calls, mut notes): (Vec<_>, Vec<_>) = labels.iter().partition(|label| label.role == Role::Call);
    notes.sort_by_key(|label| {
        (
            label.role != Role::Cause,
            &label.span.source.name,
            label.span.source.cell,
            label.span.line(),
            label.span.start(),
        )
    });
    let place = |label: &Label| match primary.map(|own| own.source) {
        Some(own) if own.title() == label.span.source.title() => label.span.line().to_string(),
        own => escaped(crate::syntax::short_name(&label.span.place_from(own.map(|own| &own.name)))),
    };
    let margin = labels.iter().map(|label| label.span.line().to_string().len()).max().unwrap_or(0);
    let mut text = String::new();
    let shown = merged(notes.into_iter().chain(calls));
    for label in &shown {
        let (place, words) = (place(label), escaped(&abridged(&label.message, 200)));
        let start = format!("  {}{place} │ ", " ".repeat(margin.saturating_sub(place.width())));
        let room = style.width.saturating_sub(start.width()).max(NARROWEST_CODE);
        let beside = room.saturating_sub(words.width() + 4);
        let (line, own) = (escaped(label.span.whole_line().trimmed().text()), escaped(&label.span.one_line()));
        // A number or a name alone says too little.
        let part = Some(format!("…{own}")).filter(|_| own.contains('(') && label.role != Role::Cause);
        let cut = part
            .as_ref()
            .filter(|_| label.role == Role::Call || beside >= NARROWEST_CODE)
            .map(|part| abridged(part, beside.max(2) - 1));
        text += &style.faint(&start);
        let is_alone = shown.iter().filter(|other| other.span.whole_line() == label.span.whole_line()).count() == 1;
        let whole = if is_alone || line == own { line.clone() } else { format!("…{own}") };
        if let Some(code) = [Some(whole), part, cut].into_iter().flatten().find(|code| code.width() <= beside) {
            text += &format!("{code}  {}\n", style.paint(35, &format!("← {words}")));
            continue;
        }
        let code = if line.width() <= room { line } else { around(&line, &own, room) };
        let column = code.find(&own).map_or(0, |at| code[..at].width()).min(room.saturating_sub(words.width() + 2));
        let below = " ".repeat(start.width() + column);
        let options = textwrap::Options::new(start.width() + room).initial_indent(&below).subsequent_indent(&below);
        text += &format!("{code}\n{}\n", style.paint(35, &textwrap::fill(&format!("↑ {words}"), options)));
    }
    text
}

/// What is said of one piece of code shares a line.
fn merged<'a>(labels: impl Iterator<Item = &'a Label>) -> Vec<Label> {
    let mut merged: Vec<Label> = Vec::new();
    for label in labels {
        match merged.iter_mut().find(|earlier| {
            earlier.span.end() == label.span.end()
                && earlier.span.whole_line() == label.span.whole_line()
                && label.role != Role::Call
        }) {
            Some(earlier) => earlier.message += &format!("; {}", label.message),
            None => merged.push(label.clone()),
        }
    }
    merged
}

/// As much of a line as fits, with this part of it.
fn around(line: &str, part: &str, room: usize) -> String {
    let start = line.find(part).unwrap_or(0);
    let lead = line[..start].char_indices().nth_back(room / 4).map_or(0, |(at, _)| at);
    abridged(&format!("{}{}", if lead > 0 { "…" } else { "" }, &line[lead..]), room - 1)
}
