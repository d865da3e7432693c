//! The help for one name, from its registration.

use crate::code::Code;
use crate::eval::{Builtin, Registry};
use crate::lints::Lint;

/// `name` is bare, or written as in `np.linalg.norm`, `.shape` or `math.sqrt`. It may also be the code of a lint.
pub fn help_for(registry: &Registry, name: &str) -> Option<String> {
    if let Some(lint) = Code::from_text(name).and_then(Lint::of) {
        let example = lint.example.replace('\n', "; ");
        return Some(format!("{name}\n  {}\n  example: {example}\n  to mend it: {}", lint.means, lint.remedy));
    }
    let (owner, member) = name.rsplit_once('.').unwrap_or(("", name));
    let owner = owner.strip_prefix("np").map_or(owner.into(), |rest| format!("numpy{rest}"));
    let spaces = [&*owner, &format!("numpy.{owner}"), "builtins", "tsr", "numpy", "tensor"];
    let found: Vec<&Builtin> =
        spaces.into_iter().filter_map(|space| registry.member(space, member).and_then(Registry::documented)).collect();
    Some(found.iter().find(|builtin| !builtin.doc.is_empty() || builtin.space == owner).or(found.first())?.help())
}
