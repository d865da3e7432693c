//! Reads a file of cases. Whatever it does not understand is an error.

use crate::Result;
use crate::case::{Case, CommandLine, Content, Diagnostic, Dims, Expect, SCRIPT, Step};
use crate::notation;
use crate::scanner::Scanner;
use serde_json::json;

const INDENT: &str = "    ";

#[derive(Default)]
pub struct CaseFile {
    pub also_under_check: bool,
    pub cases: Vec<Case>,
}

/// A line at the margin, with the indented lines beneath it.
struct Entry<'a> {
    line: usize,
    head: &'a str,
    body: Vec<&'a str>,
}

/// An error starts with its line number.
pub fn file(text: &str) -> Result<CaseFile> {
    let mut file = CaseFile::default();
    for entry in entries(text)? {
        add_to_file(&mut file, &entry).map_err(|error| format!("{}: {error}", entry.line))?;
    }
    ensure!(!file.cases.is_empty(), "1: there is no case");
    for step in file.cases.iter().flat_map(|case| &case.steps) {
        ensure!(step.expect != Expect::default(), "{}: nothing is expected", step.line);
        let has_program = step.files.iter().any(|(name, _)| name == SCRIPT);
        ensure!(has_program || step.command.is_some(), "{}: there is neither a program nor a command", step.line);
    }
    Ok(file)
}

fn entries(text: &str) -> Result<Vec<Entry<'_>>> {
    let mut entries = Vec::new();
    let mut lines = (1..).zip(text.lines()).peekable();
    while let Some((line, head)) = lines.next() {
        if head.is_empty() || head.starts_with('#') {
            continue;
        }
        ensure!(
            !head.starts_with(char::is_whitespace),
            "{line}: indent by four spaces, beneath the line it belongs to"
        );
        let mut body = Vec::new();
        while let Some((_, text)) = lines.next_if(|(_, text)| text.is_empty() || text.starts_with(INDENT)) {
            body.push(text.strip_prefix(INDENT).unwrap_or(text));
        }
        while body.last() == Some(&"") {
            body.pop();
        }
        entries.push(Entry { line, head, body });
    }
    Ok(entries)
}

fn add_to_file(file: &mut CaseFile, entry: &Entry) -> Result {
    let text = entry.joined();
    let mut line = Scanner::new(&text);
    if line.eat("===") {
        let name = line.word()?;
        ensure!(file.cases.iter().all(|case| case.name != name), "there is already a case named {name}");
        file.cases.push(Case { name, steps: vec![Step { line: entry.line, ..Step::default() }], only_when_run: false });
    } else if let Some(case) = file.cases.last_mut() {
        return add_to_case(case, entry);
    } else {
        ensure!(line.eat("also under check"), "a case starts with `=== name`");
        file.also_under_check = true;
    }
    line.finish()
}

fn add_to_case(case: &mut Case, entry: &Entry) -> Result {
    let step = case.steps.last_mut().ok_or("the case has no step")?;
    match entry.joined().as_str() {
        "only when run" => case.only_when_run = true,
        "then" => case.steps.push(Step { line: entry.line, ..Step::default() }),
        "after the fix" => {
            let fixed = Step { line: entry.line, after_fix: true, expect: Expect::default(), ..step.clone() };
            case.steps.push(fixed);
        }
        _ => add_to_step(step, entry)?,
    }
    Ok(())
}

fn add_to_step(step: &mut Step, entry: &Entry) -> Result {
    let mut head = Scanner::new(entry.head);
    if head.eat("program") {
        add_file(&mut step.files, SCRIPT.into(), content(&mut head, &entry.body)?)
    } else if head.eat("file") {
        add_file(&mut step.files, head.word()?, content(&mut head, &entry.body)?)
    } else if head.eat("$ tsr") {
        set_once(&mut step.command, command_line(head.rest(), &entry.body)?)
    } else if head.eat("writes") {
        add_file(&mut step.expect.file_holds, head.word()?, content(&mut head, &entry.body)?)
    } else if head.eat("prints") {
        set_once(&mut step.expect.prints, content(&mut head, &entry.body)?)
    } else {
        let text = entry.joined();
        let mut line = Scanner::new(&text);
        add_line(step, &mut line)?;
        line.finish()
    }
}

fn add_line(step: &mut Step, line: &mut Scanner) -> Result {
    let expect = &mut step.expect;
    if line.eat("samples") {
        step.samples.extend(line.separated(",", dims)?);
    } else if line.eat("tolerance") {
        set_once(&mut step.tolerance, line.number()?)?;
    } else if line.eat("seconds") {
        set_once(&mut step.seconds, line.number()?)?;
    } else if line.eat("exit") {
        set_once(&mut expect.exit, line.separated("or", Scanner::number)?)?;
    } else if line.eat("value") {
        append(&mut expect.values, notation::value(line)?)?;
    } else if line.eat("no values") {
        set_once(&mut expect.values, Vec::new())?;
    } else if line.eat("error") {
        append(&mut expect.errors, diagnostic(line)?)?;
    } else if line.eat("no errors") {
        set_once(&mut expect.errors, Vec::new())?;
    } else if line.eat("warning") {
        append(&mut expect.warnings, diagnostic(line)?)?;
    } else if line.eat("no warnings") {
        set_once(&mut expect.warnings, Vec::new())?;
    } else if line.eat("works at") {
        expect.works_at.extend(line.separated(",", dims)?);
    } else if line.eat("fails at") {
        expect.fails_at.extend(line.separated(",", dims)?);
    } else if line.eat("requirements at most") {
        set_once(&mut expect.max_requirements, line.number()?)?;
    } else if line.eat("no requirements") {
        set_once(&mut expect.max_requirements, 0)?;
    } else if line.eat("event") {
        let mut event = json!({"event": line.name()?});
        notation::add_keys(line, &mut event)?;
        expect.events.push(event);
    } else if line.eat("lists") {
        append(&mut expect.tensors, json!([line.word()?, line.name()?, line.json()?]))?;
    } else if line.eat("stdout has") {
        expect.stdout_has.extend(line.strings()?);
    } else if line.eat("stderr has") {
        expect.stderr_has.extend(line.strings()?);
    } else if line.eat("output lacks") {
        expect.output_lacks.extend(line.strings()?);
    } else if line.eat("stderr lines at most") {
        set_once(&mut expect.max_stderr_lines, line.number()?)?;
    } else if line.eat("leaves file") {
        expect.file_exists.push((line.word()?, true));
    } else if line.eat("leaves no file") {
        expect.file_exists.push((line.word()?, false));
    } else if line.eat("memory at most") {
        set_once(&mut expect.max_mb, line.number()?)?;
        line.expect("MB")?;
    }
    Ok(())
}

impl Entry<'_> {
    /// Where the indented lines are not text, they continue the first.
    fn joined(&self) -> String {
        [&[self.head], &self.body[..]].concat().join(" ").trim_end().into()
    }
}

fn set_once<T>(place: &mut Option<T>, value: T) -> Result {
    ensure!(place.replace(value).is_none(), "this repeats or contradicts an earlier line");
    Ok(())
}

fn append<T>(list: &mut Option<Vec<T>>, item: T) -> Result {
    ensure!(!list.as_ref().is_some_and(Vec::is_empty), "an earlier line says that there are none");
    list.get_or_insert_default().push(item);
    Ok(())
}

fn add_file(files: &mut Vec<(String, Content)>, name: String, content: Content) -> Result {
    ensure!(files.iter().all(|(other, _)| *other != name), "{name} is given twice; `then` starts another step");
    files.push((name, content));
    Ok(())
}

fn content(head: &mut Scanner, body: &[&str]) -> Result<Content> {
    let (content, needs_body) = if head.eat("from") {
        (Content::Data(head.word()?), false)
    } else if head.eat("nothing") {
        (Content::Text(Vec::new()), false)
    } else if head.eat("quoted") {
        (Content::Text(body.iter().map(|line| quoted_piece(line)).collect::<Result<_>>()?), true)
    } else if head.eat("without final newline") {
        (Content::Text(vec![(body.join("\n"), 1)]), true)
    } else {
        (Content::Text(vec![(body.join("\n") + "\n", 1)]), true)
    };
    head.finish()?;
    ensure!(!needs_body || !body.is_empty(), "indented text must follow");
    ensure!(needs_body || body.is_empty(), "no indented text may follow");
    Ok(content)
}

/// `"text"` or `"text" * 1000`
fn quoted_piece(text: &str) -> Result<(String, usize)> {
    let mut line = Scanner::new(text);
    let piece = (line.string()?, if line.eat("*") { line.number()? } else { 1 });
    line.finish()?;
    Ok(piece)
}

/// The line ends are kept, for a quoted argument of several lines.
fn command_line(head: &str, body: &[&str]) -> Result<CommandLine> {
    let words = shlex::split(&[&[head], body].concat().join("\n")).ok_or("a quote is not closed")?;
    Ok(match &words[..] {
        [args @ .., sign, input] if sign == "<" => CommandLine { args: args.into(), input: Some(input.clone()) },
        _ => CommandLine { args: words, input: None },
    })
}

/// `n=4 m=5`
fn dims(line: &mut Scanner) -> Result<Dims> {
    let mut dims = Dims::new();
    loop {
        let name = line.name()?;
        line.expect("=")?;
        ensure!(dims.insert(name.into(), line.number()?).is_none(), "{name} is given twice");
        if line.is_done() || line.rest().starts_with(',') {
            return Ok(dims);
        }
    }
}

fn diagnostic(line: &mut Scanner) -> Result<Diagnostic> {
    let mut diagnostic = Diagnostic { code: line.word()?, ..Diagnostic::default() };
    loop {
        if line.eat("at line") {
            set_once(&mut diagnostic.line, line.number()?)?;
        } else if line.eat("points within") {
            set_once(&mut diagnostic.primary_within, line.string()?)?;
        } else if line.eat("labels line") {
            diagnostic.label_lines.push(line.separated("or", Scanner::number)?);
        } else if line.eat("labels") {
            diagnostic.labels_on.extend(line.strings()?);
        } else if line.eat("mentions") {
            diagnostic.mentions.extend(line.strings()?);
        } else {
            return Ok(diagnostic);
        }
    }
}
