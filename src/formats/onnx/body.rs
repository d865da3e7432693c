//! The lines of the function `model`: their size, and where its variables are let go.

use super::{NODE_MARK, text};
use crate::error::{Result, fail, joined};
use crate::syntax::MAX_SOURCE_BYTES;
use rustc_hash::FxHashMap;

/// A `del` waits for this many tensors, so that it is a small part of the script.
const DROPPED_AT_ONCE: usize = 8;

#[derive(Default)]
pub struct Body {
    lines: Vec<String>,
    written: usize,
    copied: usize,
}

impl Body {
    pub fn assign(&mut self, targets: &str, code: &str, node: &str) -> Result<()> {
        self.push(format!("{targets} = {code}{NODE_MARK}{}", text::comment(node)))
    }

    pub fn push(&mut self, line: String) -> Result<()> {
        self.written += line.len();
        self.lines.push(line);
        within_limit(self.written)
    }

    /// Comes before each use of a tensor, because a short name in the model can stand for a long text.
    pub fn make_room(&mut self, characters: usize) -> Result<()> {
        self.copied += characters;
        within_limit(self.copied)?;
        crate::limits::reserve(32 * characters as u128, || "the script".into())
    }

    /// The text, with a `del` for the tensors that no later line names.
    pub fn text(&self, is_tensor: impl Fn(&str) -> bool) -> String {
        let tensors = |at: usize| text::words(&self.lines[at]).filter(|word| is_tensor(word));
        let mut last_uses: FxHashMap<_, _> =
            (0..self.lines.len()).flat_map(|at| tensors(at).map(move |name| (name, at))).collect();
        let (mut text, mut spent) = (String::new(), Vec::new());
        for (at, line) in self.lines.iter().enumerate() {
            if spent.len() >= DROPPED_AT_ONCE && line.contains(NODE_MARK) {
                text += &format!("    del {}\n", joined(spent.drain(..)));
            }
            text += &format!("    {line}\n");
            spent.extend(
                tensors(at).filter(|name| last_uses.get(name) == Some(&at) && last_uses.remove(name).is_some()),
            );
        }
        text
    }
}

fn within_limit(characters: usize) -> Result<()> {
    if characters > MAX_SOURCE_BYTES {
        fail!(Code::LimitSource, "its script would be larger than the limit of {} MiB", MAX_SOURCE_BYTES >> 20);
    }
    Ok(())
}
