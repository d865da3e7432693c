//! Makes `docs/reference.md` from the registrations.

use crate::error::joined;
use crate::eval::Registry;
use crate::library::registry;
use crate::value::Value;
use std::collections::BTreeSet;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
/// Spaces that only hold other forms of the built-ins, or what only the library can see.
const INTERNAL: [&str; 5] = ["folds", "python", "internal", "special", "_sys"];
const INTRODUCTION: &str = "# Reference

tsr's library, apart from [PyTorch](pytorch.md) and [Python's standard library](language.md#from-python). `:help NAME`
shows the same text in the REPL.

Names in `numpy`, `tsr` and `builtins` need no import. One that takes a tensor first is also a method of tensors, and a
stage of a pipeline. `=...` marks an argument that may be left out.

This page is made from the code, and every example on it runs as a test. To rewrite it, run
`UPDATE_DOCS=1 cargo test reference`.
";

fn heading(registry: &Registry, space: &str) -> String {
    match space {
        "tsr" => "tsr: beyond Python and NumPy".into(),
        "builtins" => "builtins: Python's own functions".into(),
        "scoped" => "builtins: those that see the variables of their caller".into(),
        _ if registry.is_module(space) => space.into(),
        _ => format!("Methods and properties of {space}"),
    }
}

fn code(text: &str) -> String {
    format!("`{}`", text.replace('|', "\\|").replace('\n', " ⏎ "))
}

fn section(registry: &Registry, space: &str) -> String {
    let mut members: Vec<(&str, &Value)> =
        registry.members(space).filter(|member| !member.0.starts_with('_')).collect();
    if members.is_empty() {
        return String::new();
    }
    members.sort_by_key(|member| member.0.to_lowercase());
    let (mut rows, mut others) = (String::new(), Vec::new());
    for &(name, value) in &members {
        match Registry::documented(value).filter(|builtin| !builtin.doc.is_empty()) {
            Some(builtin) if builtin.space != space => {
                rows += &format!("| `{name}` | Another name for `{}.{}`. | |\n", builtin.space, builtin.name);
            }
            Some(builtin) if builtin.name == name => {
                let aliases = members.iter().filter(|other| other.0 != name && other.1.is_same(value));
                let aliases = joined(aliases.map(|alias| code(alias.0)));
                let also = if aliases.is_empty() { aliases } else { format!(" Also {aliases}.") };
                let signature = code(&builtin.signature().replacen("(self, ", "(", 1));
                let example = if builtin.example.is_empty() { String::new() } else { code(builtin.example) };
                rows += &format!("| {signature} | {}{also} | {example} |\n", escaped(builtin.doc));
            }
            Some(_) => {}
            None => others.push(code(name)),
        }
    }
    let mut text = format!("\n## {}\n", heading(registry, space));
    if !others.is_empty() {
        text += &format!("\n{}\n", textwrap::fill(&others.join(" "), 120));
    }
    if !rows.is_empty() {
        text += &format!("\n| name | what it gives | example |\n|---|---|---|\n{rows}");
    }
    text
}

/// The names that are defined in tsr's own language, and so have no registration.
fn written_names(registry: &Registry) -> String {
    let group = |(title, modules): (&str, &[&str])| {
        let names = registry.written_names().filter(|(name, home)| modules.contains(home) && !name.starts_with('_'));
        let names = Vec::from_iter(BTreeSet::from_iter(names.map(|(name, _)| code(name))));
        format!("\n{}\n", textwrap::fill(&format!("{title}: {}", names.join(" ")), 120))
    };
    let groups: [(&str, &[&str]); 3] =
        [("From NumPy", &["_numpy"]), ("[Blocks](blocks.md)", &["_blocks"]), ("From Python", &["_builtins", "io"])];
    let introduction =
        "These need no import either, and are no methods of tensors. `:help NAME` shows their parameters.";
    format!("\n## More functions and classes\n\n{introduction}\n{}", groups.map(group).concat())
}

/// Outside backticks, Markdown would take operators for emphasis or tags.
fn escaped(doc: &str) -> String {
    let part = |(at, part): (usize, &str)| {
        if at % 2 == 0 { part.replace('*', "\\*").replace('<', "\\<") } else { part.into() }
    };
    doc.split('`').enumerate().map(part).collect::<Vec<String>>().join("`").replace('|', "\\|")
}

#[test]
fn the_page_is_current() -> std::io::Result<()> {
    let registry = registry();
    let mut spaces: Vec<_> = registry.spaces().filter(|space| !INTERNAL.contains(space)).collect();
    spaces.sort_by_key(|&space| {
        (
            space != "tsr",
            !space.starts_with("numpy"),
            !matches!(space, "tensor" | "ufunc"),
            !registry.is_module(space),
            space,
        )
    });
    let page = spaces.into_iter().fold(INTRODUCTION.to_string(), |page, space| page + &section(&registry, space));
    let page = page + &written_names(&registry);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &page)?;
    }
    let is_current = std::fs::read_to_string(PAGE)?.lines().eq(page.lines());
    assert!(is_current, "docs/reference.md is stale: run `UPDATE_DOCS=1 cargo test reference`");
    Ok(())
}
