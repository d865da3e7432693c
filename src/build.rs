//! The build script. It runs the grammar on the lines of tsr's own modules, which would otherwise be half the time of checking a model.
//!
//! `library.matches` gets the matches of all lines, and `library.index` an `Entry` for each, in the order of their keys.
//! A statement that spans lines is not among them, and is parsed when it is needed.

#[allow(dead_code, reason = "the rest is for the parser")]
#[path = "syntax/parts.rs"]
mod parts;

use parts::{Entry, Rule, Stored, key_of, matches_in};
use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs, io};

const MODULES: &str = "src/library/modules";

fn add_folder(folder: &Path, lines: &mut BTreeMap<u64, Vec<Stored>>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            // The rare functions would take longer to build than they ever save.
            if !path.ends_with("_more") {
                add_folder(&path, lines)?;
            }
        } else if path.extension().is_some_and(|extension| extension == "tsr") {
            for line in fs::read_to_string(path)?.lines().map(str::trim) {
                let stored = |all: Vec<parts::Match>| all.into_iter().map(parts::Match::stored).collect();
                lines
                    .entry(key_of(line))
                    .or_insert_with(|| matches_in(Rule::line, line).ok().and_then(stored).unwrap_or_default());
            }
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={MODULES}");
    // Fixing up the addresses in a movable program takes a fifth of the time to a first answer.
    let is_static = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if env::var("TARGET")? == "x86_64-unknown-linux-gnu" && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    let mut lines = BTreeMap::new();
    add_folder(Path::new(MODULES), &mut lines)?;
    let (mut index, mut matches) = (Vec::new(), Vec::<Stored>::new());
    for (key, own) in lines.into_iter().filter(|line| !line.1.is_empty()) {
        index.extend(Entry { key, first: matches.len() as u32, count: own.len() as u32 }.bytes());
        matches.extend(own);
    }
    let folder = env::var("OUT_DIR")?;
    fs::write(Path::new(&folder).join("library.index"), index)?;
    let bytes = Vec::from_iter(matches.into_iter().flatten().flat_map(u16::to_be_bytes));
    Ok(fs::write(Path::new(&folder).join("library.matches"), bytes)?)
}
