//! The lines that a report shows, as miette wants them: escaped, cut to a window, and with labels that do not overlap.

use super::{Style, escaped};
use crate::error::{Label, Role};
use crate::syntax::Span;
use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};
use std::ops::Range;
use unicode_width::UnicodeWidthStr;

/// Off a screen, a line longer than this is shortened.
const LONG_LINE: usize = 200;
/// The most and the fewest characters that shortening leaves of a piece of a line.
const MOST_KEPT: usize = 48;
const FEWEST_KEPT: usize = 4;
/// What miette draws before a line, apart from its number, and before the words of a label.
const GUTTER: usize = 4;
const POINTER: usize = 4;
/// The words of a label are not wrapped more narrowly than this.
const NARROWEST_LABEL: usize = 20;

struct Line {
    source: Span,
    place: Range<usize>,
}

#[derive(Default)]
pub struct Excerpt {
    text: String,
    lines: Vec<Line>,
    /// The columns that a line may fill, on a screen. Past them it would wrap, and part from its marks.
    room: Option<usize>,
    /// Where each mark starts in `text`, and its column in the source.
    columns: Vec<(usize, usize)>,
    pub labels: Vec<LabeledSpan>,
}

struct Mark {
    place: Range<usize>,
    message: String,
    is_primary: bool,
}

impl Excerpt {
    /// `operation` is what a mark without words says where it stands among others.
    pub fn new(labels: &[Label], operation: &str, style: Style) -> Self {
        let mut lines: Vec<Span> = Vec::new();
        for line in labels.iter().map(|label| label.span.whole_line()) {
            lines.extend((!lines.contains(&line)).then_some(line));
        }
        lines.sort_by_key(|line| line.line());
        let digits = lines.iter().map(|line| line.line().to_string().len()).max().unwrap_or(0);
        let mut excerpt =
            Self { room: style.is_screen.then(|| style.width.saturating_sub(GUTTER + digits)), ..Self::default() };
        for line in lines {
            // One line between two takes less room than a new frame.
            let previous = excerpt.lines.last().map(|last| last.source);
            if let Some(previous) = previous
                .filter(|previous| std::ptr::eq(previous.source, line.source) && previous.line() + 2 == line.line())
            {
                excerpt.add(line.source.span(previous.end() + 1, line.start() - 1), &[]);
            }
            excerpt.add(line, &marks(line, labels, operation));
        }
        excerpt
    }

    fn add(&mut self, line: Span, marks: &[Mark]) {
        let (text, start) = (line.text(), self.text.len());
        let mut cuts: Vec<usize> =
            marks.iter().flat_map(|mark| [mark.place.start, mark.place.end]).chain([0, text.len()]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let pieces = self.fitted(text, &cuts, marks);
        self.text.extend(pieces.iter().map(String::as_str));
        for mark in marks {
            let [from, to] = [mark.place.start, mark.place.end].map(|at| {
                start + pieces[..cuts.partition_point(|cut| *cut < at)].iter().map(String::len).sum::<usize>()
            });
            let mut message = escaped(&crate::error::abridged(&mark.message, 200));
            if let Some(room) = self.room {
                message =
                    textwrap::fill(&message, room.saturating_sub(indent(&pieces, &cuts, mark)).max(NARROWEST_LABEL));
            }
            let make = if mark.is_primary { LabeledSpan::new_primary_with_span } else { LabeledSpan::new_with_span };
            self.labels.push(make((!message.is_empty()).then_some(message), from..to));
            self.columns.push((from, text[..mark.place.start].chars().count()));
        }
        self.text.push('\n');
        self.lines.push(Line { source: line, place: start..self.text.len() });
    }

    /// The pieces of a line between its `cuts`, shortened no more than they must be, and the marked ones last.
    fn fitted(&self, text: &str, cuts: &[usize], marks: &[Mark]) -> Vec<String> {
        let shortened = |(plain, marked): (usize, usize)| {
            let piece = |cut: &[usize]| {
                let piece = &text[cut[0]..cut[1]];
                escaped(&match marks.iter().any(|mark| mark.place.contains(&cut[0])) {
                    true => elided(piece, marked / 2, marked / 2),
                    false if cut[1] == text.len() => elided(piece, plain, 0),
                    false if cut[0] == 0 => elided(piece, 0, plain),
                    false => elided(piece, plain / 2, plain / 2),
                })
            };
            cuts.windows(2).map(piece).collect::<Vec<_>>()
        };
        let most = if text.len() > LONG_LINE { MOST_KEPT } else { LONG_LINE };
        let Some(room) = self.room else { return shortened((most, most)) };
        let fits = |pieces: &Vec<String>| {
            let end = |mark: &Mark| indent(pieces, cuts, mark) + mark.message.width().min(NARROWEST_LABEL);
            pieces.concat().width() <= room && marks.iter().all(|mark| mark.message.is_empty() || end(mark) <= room)
        };
        let less = || (FEWEST_KEPT..=most).rev();
        let steps = less().map(|plain| (plain, most)).chain(less().map(|marked| (FEWEST_KEPT, marked)));
        steps.map(shortened).find(fits).unwrap_or_else(|| shortened((FEWEST_KEPT, FEWEST_KEPT)))
    }
}

/// The first `head` and the last `tail` characters, if that is shorter.
fn elided(text: &str, head: usize, tail: usize) -> String {
    if text.chars().nth(head + tail + 1).is_none() {
        return text.into();
    }
    let from = text.char_indices().rev().take(tail).last().map_or(text.len(), |(at, _)| at);
    text.chars().take(head).chain(['…']).chain(text[from..].chars()).collect()
}

/// The column at which the words of a mark start. They hang from its middle.
fn indent(pieces: &[String], cuts: &[usize], mark: &Mark) -> usize {
    let column =
        |at: usize| pieces[..cuts.partition_point(|cut| *cut < at)].iter().map(|piece| piece.width()).sum::<usize>();
    column(mark.place.start).midpoint(column(mark.place.end)) + POINTER
}

/// The labels on one line. One that contains others shrinks to its first stretch that is its own.
fn marks(line: Span, labels: &[Label], operation: &str) -> Vec<Mark> {
    let mut labels: Vec<_> = labels.iter().filter(|label| label.span.whole_line() == line).collect();
    labels.sort_by_key(|label| label.span.text().len());
    let mut marks: Vec<Mark> = Vec::new();
    for label in labels {
        let (whole, is_primary) = (
            label.span.start() - line.start()..label.span.end().min(line.end()) - line.start(),
            label.role == Role::Primary,
        );
        let mut taken: Vec<_> = marks
            .iter()
            .map(|mark| mark.place.clone())
            .filter(|place| place.start < whole.end && whole.start < place.end)
            .collect();
        taken.sort_by_key(|place| place.start);
        let starts = std::iter::once(whole.start).chain(taken.iter().map(|place| place.end));
        let gaps = starts.zip(taken.iter().map(|place| place.start).chain([whole.end])).filter(|gap| gap.0 < gap.1);
        let mut gaps = gaps
            .map(|gap| line.part(gap.0, gap.1).trimmed())
            .filter(|gap| gap.text().contains(|next| !"() ".contains(next)));
        let own = if taken.is_empty() {
            Some(whole)
        } else {
            gaps.next().map(|gap| gap.start() - line.start()..gap.end() - line.start())
        };
        match (own, marks.iter_mut().find(|mark| taken.first() == Some(&mark.place))) {
            (Some(place), _) => marks.push(Mark { place, message: label.message.clone(), is_primary }),
            (None, Some(twin)) => {
                twin.message = [&*twin.message, &label.message]
                    .into_iter()
                    .filter(|part| !part.is_empty())
                    .collect::<Vec<_>>()
                    .join(": ");
                twin.is_primary |= is_primary;
            }
            (None, None) => {}
        }
    }
    // miette draws a stray line from a mark without words that stands before others.
    if marks.iter().any(|mark| !mark.message.is_empty()) {
        marks.iter_mut().filter(|mark| mark.message.is_empty()).for_each(|mark| mark.message = operation.into());
    }
    marks
}

impl SourceCode for Excerpt {
    /// Whole lines. Refusing a span over lines that are not neighbours makes miette give each its own frame.
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let index = |offset: usize| {
            self.lines.iter().position(|line| line.place.contains(&offset)).ok_or(MietteError::OutOfBounds)
        };
        let lines = &self.lines[index(span.offset())?..=index(span.offset() + span.len().saturating_sub(1))?];
        let follows = |pair: &[Line]| {
            pair[0].source.source.title() == pair[1].source.source.title()
                && pair[0].source.line() + 1 == pair[1].source.line()
        };
        if !lines.windows(2).all(follows) {
            return Err(MietteError::OutOfBounds);
        }
        let (first, place) = (lines[0].source, lines[0].place.start..lines[lines.len() - 1].place.end);
        let column = self.columns.iter().find(|mark| mark.0 == span.offset()).map_or(0, |mark| mark.1);
        let (name, text) = (escaped(&first.source.title()), &self.text.as_bytes()[place.clone()]);
        Ok(Box::new(MietteSpanContents::new_named(name, text, place.into(), first.line() - 1, column, lines.len() + 1)))
    }
}
