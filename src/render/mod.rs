//! Events as text for people, and as JSON for programs.

mod brief;
mod elsewhere;
mod excerpt;
mod grid;
mod help;
mod json;
mod memory;
mod picture;
#[cfg(test)]
mod reference;
mod report;
mod table;
mod trace;

pub use brief::{github_line, short_line};
pub use grid::{type_text, value_text};
pub use help::help_for;
pub use json::{event_json, step_json};
pub use memory::MemoryReport;
pub use picture::picture_text;
pub use report::report;
pub use table::{fitted_table, table};
pub use trace::trace_table;

/// How text for one stream may look.
#[derive(Clone, Copy)]
pub struct Style {
    pub color: bool,
    pub width: usize,
    /// Whether a line that passes the width is broken there.
    pub is_screen: bool,
}

impl Style {
    /// `code` is the number of an ANSI attribute or colour.
    pub fn paint(self, code: u8, text: &str) -> String {
        if self.color { format!("\x1b[{code}m{text}\x1b[0m") } else { text.into() }
    }

    pub fn faint(self, text: &str) -> String {
        self.paint(2, text)
    }

    pub fn bold(self, text: &str) -> String {
        self.paint(1, text)
    }
}

/// A diagnostic's message, cut to the length that every format shows.
pub fn message(diagnostic: &crate::error::Error) -> String {
    crate::error::abridged(&diagnostic.message, 2000)
}

/// Text that cannot steer a terminal: control characters are spelt out, and so are those that reorder a line.
pub fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => safe.push('\n'),
            '\t' => safe += "    ",
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => safe.extend(character.escape_unicode()),
            _ if character.is_control() => safe += &format!("\\x{:02x}", u32::from(character)),
            _ => safe.push(character),
        }
    }
    safe
}
