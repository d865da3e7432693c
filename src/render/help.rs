//! The help for one name, from its registration.

use crate::eval::{Builtin, Registry};

/// `name` is bare, or written as in `np.linalg.norm`, `.shape` or `math.sqrt`.
pub fn help_for(registry: &Registry, name: &str) -> Option<String> {
    let (owner, member) = name.rsplit_once('.').unwrap_or(("", name));
    let owner = owner.strip_prefix("np").map_or(owner.into(), |rest| format!("numpy{rest}"));
    let spaces = [&*owner, &format!("numpy.{owner}"), "builtins", "tsr", "numpy", "tensor"];
    let found: Vec<&Builtin> =
        spaces.into_iter().filter_map(|space| registry.member(space, member).and_then(Registry::documented)).collect();
    Some(found.iter().find(|builtin| !builtin.doc.is_empty() || builtin.space == owner).or(found.first())?.help())
}
