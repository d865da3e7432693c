//! Runs every example in the README and the manual. `UPDATE_DOCS=1 cargo test` rewrites their output.
#![allow(clippy::unwrap_used)]

mod common;

use common::{files, tsr, tsr_in};
use std::path::Path;

/// Splits a command at spaces outside single quotes.
fn words(command: &str) -> Vec<&str> {
    command
        .split('\'')
        .enumerate()
        .flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() })
        .collect()
}

/// Applies a `diff` block of one hunk, which starts with `# NAME.py`, to that file.
fn patch(diff: &str, folder: &Path) {
    let (first, hunk) = diff.split_once('\n').unwrap();
    let path = folder.join(first.strip_prefix("# ").unwrap());
    let [old, new] = ['+', '-'].map(|other| {
        let lines = hunk.split_inclusive('\n').filter(|line| !line.starts_with(other));
        lines.map(|line| &line[1..]).collect::<String>()
    });
    let code = std::fs::read_to_string(&path).unwrap();
    assert_eq!(code.matches(old.as_str()).count(), 1, "{diff}");
    std::fs::write(path, code.replace(old.as_str(), &new)).unwrap();
}

/// A `python` block that starts with `# NAME.py` is saved as that file, and any other must run. A `diff` block edits
/// such a file. In a `console` block each `$ tsr …` is followed by what it writes.
fn rerun(page: &str, folder: &Path) -> String {
    // Only a page that uses them gets the scripts, since `tsr check .` would take them too.
    if page.contains(" scripts/") {
        std::fs::create_dir(folder.join("scripts")).unwrap();
        for script in files("scripts", "tsr") {
            std::fs::copy(&script, folder.join("scripts").join(script.file_name().unwrap())).unwrap();
        }
    }
    let block = |(at, part): (usize, &str)| match part.split_once('\n').filter(|_| at % 2 == 1) {
        Some(("python", code)) => {
            match code
                .lines()
                .next()
                .and_then(|first| first.strip_prefix("# "))
                .filter(|name| !name.contains(' ') && name.contains('.'))
            {
                Some(name) => std::fs::write(folder.join(name), code).unwrap(),
                None => assert_eq!(tsr_in(folder, &["--deny-warnings", "-"], code.as_bytes()).status, 0, "{code}"),
            }
            part.into()
        }
        Some(("diff", diff)) => {
            patch(diff, folder);
            part.into()
        }
        Some(("console", session)) => {
            session.lines().filter_map(|line| line.strip_prefix("$ tsr ")).fold("console\n".into(), |text, command| {
                let outcome = tsr_in(folder, &words(command), b"");
                let lines: Vec<_> = outcome
                    .stdout
                    .lines()
                    .chain(outcome.stderr.trim_end().lines())
                    .map(|line| format!("{}\n", line.trim_end()))
                    .collect();
                format!("{text}$ tsr {command}\n{}", lines.concat())
            })
        }
        _ => part.into(),
    };
    page.split("```").enumerate().map(block).collect::<Vec<String>>().join("```")
}

#[test]
fn examples_show_what_tsr_writes() {
    for path in [files("docs", "md"), files(".", "md")].concat() {
        let page = std::fs::read_to_string(&path).unwrap();
        let fresh = rerun(&page, tempfile::tempdir().unwrap().path());
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&path, &fresh).unwrap();
        } else {
            assert!(page == fresh, "{path:?} is stale, and should read:\n{fresh}");
        }
    }
}

#[test]
fn every_diagnostic_code_is_documented_with_an_example_that_gives_it() {
    let page = include_str!("../docs/diagnostics.md");
    let rows: Vec<Vec<_>> =
        page.lines().filter(|line| line.starts_with("| `")).map(|line| line.split(" | ").collect()).collect();
    let code = |row: &Vec<&str>| row[0].trim_matches(['|', ' ', '`']).to_string();
    let mut faults = Vec::new();
    for row in &rows {
        // An example in words is one that a line cannot hold.
        let Some(example) = row[2].strip_prefix('`').and_then(|example| example.strip_suffix('`')) else { continue };
        let source = example.replace(" ⏎ ", "\n").replace("\\|", "|");
        let command: &[&str] = match &*code(row) {
            "check::skipped" => &["check", "--json", "-"],
            "lint::kept_graph" => &["memory", "--json", "-"],
            _ => &["--json"],
        };
        let found = tsr(command, &source).codes();
        faults.extend((found != [code(row)]).then(|| format!("{source} gives {found:?}, not {}", code(row))));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_link_in_the_manual_leads_to_a_file() {
    for path in [files("docs", "md"), files(".", "md")].concat() {
        let page = std::fs::read_to_string(&path).unwrap();
        let prose: String = page.split('`').step_by(2).collect();
        for target in prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(target.contains("://") || path.with_file_name(target).exists(), "{path:?} links to {target}");
        }
    }
}
