//! The commands that use earlier inputs again: `:fix`, `:nan`, `:edit` and `:save`.

use super::{Repl, commands::path_of, editor::PROMPT};
use crate::cli::{Script, transcript::Entry};
use crate::code::Code;
use crate::error::{Error, Fix, Result, count, error};
use crate::explain::GAVE_UP;
use crate::formats;
use crate::syntax::ast::{Stmt, StmtKind};
use crate::syntax::{Source, Symbol, logical_lines, tokens::words};
use indexmap::IndexSet;
use std::io::Write;

pub fn fix(repl: &mut Repl, number: &str) -> Result<()> {
    let transcript = repl.session.output.transcript.borrow();
    let refusal = |message: String| error!(Code::NameCommand, "{message}");
    let (failed, error) =
        transcript.failure.as_ref().ok_or_else(|| refusal("there is no failed input to fix".into()))?;
    let position =
        if number.is_empty() { Some(0) } else { number.parse::<usize>().ok().and_then(|n| n.checked_sub(1)) };
    let fix = position.and_then(|at| error.fixes.get(at)).ok_or_else(|| match error.fixes.len() {
        0 if error.help.as_ref().is_some_and(|help| help.contains(GAVE_UP)) => refusal(GAVE_UP.into()),
        0 => refusal("tsr found no fix for the last error".into()),
        1 => refusal(format!("there is no fix `{number}`: the last error has only one")),
        fixes => refusal(format!("there is no fix `{number}`: the last error has fixes 1 to {fixes}")),
    })?;
    let inputs = to_run_again(fix, error, failed, &transcript.entries)?;
    drop(transcript);
    repl.session.output.transcript.borrow_mut().failure = None;
    run_again(repl, inputs)
}

pub fn nan(repl: &mut Repl, _: &str) -> Result<()> {
    let code = repl.last_code.clone().ok_or_else(|| error!(Code::NameCommand, "there is no input to run again"))?;
    let before = repl.interp.watch_for_nan(Some(Default::default()));
    let has_succeeded = repl.run_code(code);
    repl.interp.watch_for_nan(before);
    let output = &repl.session.output;
    let has_found = |(_, error): &(_, Error)| error.code == Code::ValueNan;
    if has_succeeded? || !output.transcript.borrow().failure.as_ref().is_some_and(has_found) {
        output.remark("that ran the last input again, on the variables as they are now, and made no NaN");
        output.remark("`tsr --stop-at-nan` opens a REPL that watches every input");
    }
    Ok(())
}

/// Opens the input that last gave a variable its value in the user's editor.
pub fn edit(repl: &mut Repl, name: &str) -> Result<()> {
    let transcript = repl.session.output.transcript.borrow();
    let statement = transcript.entries.iter().rev().find_map(|entry| definition_in(entry.source, Symbol::new(name)));
    drop(transcript);
    let statement = statement.ok_or_else(|| error!(Code::NameUndefined, "no input has defined `{name}`"))?;
    let text = in_editor(&textwrap::dedent(statement))
        .map_err(|why| error!(Code::NameCommand, "cannot edit `{name}`: {why}"))?;
    if text.trim().is_empty() {
        repl.session.output.remark("the text is empty, so nothing was run");
        return Ok(());
    }
    run_again(repl, vec![(Source::new(repl.name, "", 1), text)])
}

/// The lines of the last statement at the top level that binds a name.
fn definition_in(source: &'static Source, name: Symbol) -> Option<&'static str> {
    let body = &crate::syntax::parse(source).ok()?.body;
    let binds = |statement: &Stmt| {
        let mut is_bound = false;
        statement.each_target(&mut |variable| is_bound |= variable.symbol == name);
        is_bound
    };
    let start = |statement: &Stmt| match &statement.kind {
        StmtKind::Def { decorators, .. } | StmtKind::Class { decorators, .. } if !decorators.is_empty() => {
            decorators[0].span.whole_line().start()
        }
        _ => statement.span.whole_line().start(),
    };
    let at = body.iter().rposition(binds)?;
    let end = body[at + 1..].iter().map(start).find(|next| *next > start(&body[at])).unwrap_or(source.text.len());
    Some(source.text[start(&body[at])..end].trim_end())
}

fn in_editor(text: &str) -> std::io::Result<String> {
    let setting =
        ["VISUAL", "EDITOR"].into_iter().filter_map(|name| std::env::var(name).ok()).find(|words| !words.is_empty());
    let words = shlex::split(&setting.unwrap_or("vi".into())).unwrap_or_default();
    let (program, options) = words.split_first().ok_or_else(|| std::io::Error::other("`$EDITOR` is no command"))?;
    let file = tempfile::Builder::new().prefix("tsr-").suffix(".py").tempfile()?;
    std::fs::write(&file, format!("{text}\n"))?;
    let status = std::process::Command::new(program).args(options).arg(file.path()).status();
    match status.map_err(|why| std::io::Error::other(format!("`{program}` does not start ({why}); set `$EDITOR`")))? {
        status if status.success() => std::fs::read_to_string(&file),
        status => Err(std::io::Error::other(format!("`{program}` ended with {status}, so nothing was run"))),
    }
}

fn run_again(repl: &mut Repl, inputs: Vec<(&'static Source, String)>) -> Result<()> {
    for (source, text) in inputs {
        let has_succeeded = if source.name == repl.name {
            repl.session.output.remark(&textwrap::indent(text.trim_end(), &" ".repeat(PROMPT.len())));
            repl.count_lines(text.as_bytes());
            repl.run_code(text)?
        } else {
            repl.session.output.remark(&format!("running {} again; the file stays as it is", source.name));
            repl.run_script(&Script::new(&source.name, text), 1)?
        };
        if !has_succeeded {
            break;
        }
    }
    Ok(())
}

/// The input that the fix edits, those after it that build on its variables, and the one that failed. A graph that is
/// spoilt has to be made again, so for its errors they begin at the first input that has a part in it.
fn to_run_again(
    fix: &Fix,
    error: &Error,
    failed: &'static Source,
    entries: &[Entry],
) -> Result<Vec<(&'static Source, String)>> {
    let edited = fix.edits.first().map_or(failed, |edit| edit.0.source);
    let is_edited = |source: &Source| std::ptr::eq(source, edited);
    if !is_edited(failed) && !entries.iter().any(|entry| is_edited(entry.source)) {
        let error = error!(Code::NameCommand, "this fix is in {}, which did not run here as an input", edited.name);
        return Err(error.help(&fix.message));
    }
    let has_a_part = |source: &Source| {
        error.code == Code::ValueGradient && error.labels.iter().any(|label| std::ptr::eq(label.span.source, source))
    };
    let (mut sources, mut changed) = (Vec::new(), IndexSet::<Symbol>::new());
    for entry in entries {
        let is_changed = |word: &str| changed.iter().any(|name| name.text() == word);
        let builds_on = !entry.assigned.is_empty() && words(&entry.source.text).any(is_changed);
        if builds_on || is_edited(entry.source) || has_a_part(entry.source) {
            changed.extend(&entry.assigned);
            sources.push(entry.source);
        }
    }
    let text = |source: &'static Source| {
        if is_edited(source) { fix.applied(source.whole()) } else { source.text.clone() }
    };
    Ok(sources.into_iter().chain([failed]).map(|source| (source, text(source))).collect())
}

pub fn save(repl: &mut Repl, name: &str) -> Result<()> {
    let (path, output) = (path_of(name), &repl.session.output);
    let entries = &output.transcript.borrow().entries;
    if entries.is_empty() {
        return Err(error!(Code::NameCommand, "no input has succeeded yet, so {name} was not written"));
    }
    let script: String = (0..entries.len()).map(|at| as_script(&entries[at], &entries[at + 1..])).collect();
    let replaced = if path.exists() { ", in place of what it held" } else { "" };
    formats::Output { path: &path, is_rehearsal: false }.write([], |file| Ok(file.write_all(script.as_bytes())?))?;
    output.remark(&format!("wrote {} to {name}{replaced}", count(entries.len(), "input")));
    let is_used = |(lifted, from): &&(Symbol, usize)| {
        entries.iter().skip(*from).any(|entry| words(&entry.source.text).any(|word| word == lifted.text()))
    };
    for lifted in repl.lifted.iter().filter(is_used).map(|each| each.0).collect::<IndexSet<_>>() {
        output.note(&format!("note: the script uses `{lifted}`, which `:up` bound; give it a value there first"));
    }
    Ok(())
}

/// An input as lines of a script, where `_` must be assigned and no margin may be.
fn as_script(entry: &Entry, later: &[Entry]) -> String {
    let mut text = entry.source.text.clone();
    let readers = later.iter().position(|entry| entry.shown.is_some()).map_or(later, |last| &later[..=last]);
    let is_read = readers.iter().any(|entry| words(&entry.source.text).any(|word| word == "_"));
    if let Some(shown) = entry.shown.filter(|_| is_read) {
        text.replace_range(shown.start()..shown.end(), &format!("_ = {}; _", shown.text()));
    }
    without_margin(Source::new("", text.trim_end(), 1)) + "\n"
}

/// Only logical lines lose it: inside a string it is part of the value.
fn without_margin(source: &'static Source) -> String {
    let (lines, mut text) = (logical_lines(source), source.text.clone());
    let first = lines.first().map_or("", |line| line.text());
    let margin = &first[..first.len() - first.trim_start().len()];
    for line in lines.iter().rev().filter(|line| line.text().starts_with(margin)) {
        text.replace_range(line.start()..line.start() + margin.len(), "");
    }
    text
}
