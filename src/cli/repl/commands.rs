//! The REPL's `:` commands.

use super::{Repl, replay, variables};
use crate::cli::{Script, output::Output, tracer::Tracer};
use crate::error::{Result, error};
use crate::eval::{Event, Mode, Purpose, Sink, signature};
use crate::render::{escaped, help_for, type_text};
use crate::syntax::{Source, Symbol};
use crate::value::Value;
use std::{cell::Cell, path::PathBuf, rc::Rc, time::Instant};

const TOUR: &str = "\
Type or paste NumPy code. A value shows its type first.

  x = eye(2, 3)     a tensor with data
  x.sum(axis=1)     also sum(x, axis=1), x |> sum(axis=1)
  x + ones(2)       an error that lines the axes up
  show(x)           a heat map
  y: f32[batch, 3]  a tensor with a shape and no data
  y @ x.T           follows the shapes, for every batch

Tab completes, and Ctrl-R searches the history.
";

struct Command {
    name: &'static str,
    /// In brackets if it may be left out.
    argument: &'static str,
    purpose: &'static str,
    action: fn(&mut Repl, &str) -> Result<()>,
}

const COMMANDS: [Command; 14] = [
    Command { name: ":help", argument: "[NAME]", purpose: "this tour, or one function; also NAME?", action: help },
    Command { name: ":vars", argument: "", purpose: "the variables, with types and bytes", action: variables::list },
    Command { name: ":type", argument: "EXPR", purpose: "the type, without computing", action: type_of },
    Command { name: ":why", argument: "EXPR", purpose: "the steps that made a tensor", action: why },
    Command { name: ":trace", argument: "EXPR", purpose: "each step, with its type and cost", action: trace },
    Command { name: ":fix", argument: "[N]", purpose: "run the failed input with a fix", action: replay::fix },
    Command { name: ":nan", argument: "", purpose: "run the last input to its first NaN", action: replay::nan },
    Command { name: ":edit", argument: "NAME", purpose: "edit a definition, and run it again", action: replay::edit },
    Command { name: ":up", argument: "[NAME]", purpose: "the variables of the failed call", action: variables::up },
    Command { name: ":time", argument: "EXPR", purpose: "run it, and say how long it took", action: time },
    Command { name: ":load", argument: "FILE", purpose: "run a script here", action: load },
    Command { name: ":save", argument: "FILE", purpose: "write the inputs that succeeded", action: replay::save },
    Command { name: ":reset", argument: "", purpose: "forget every variable and input", action: reset },
    Command { name: ":quit", argument: "", purpose: "leave; also Ctrl-D", action: quit },
];

pub fn names() -> impl Iterator<Item = &'static str> {
    COMMANDS.iter().map(|command| command.name)
}

/// The start of a name is enough.
fn find(name: &str) -> Option<&'static Command> {
    COMMANDS.iter().find(|command| command.name.starts_with(name))
}

pub fn purpose(name: &str) -> Option<String> {
    find(name).map(|command| format!("{}: {}", command.usage(), command.purpose))
}

pub fn takes_file(name: &str) -> bool {
    find(name).is_some_and(|command| command.argument == "FILE")
}

impl Command {
    fn usage(&self) -> String {
        format!("{} {}", self.name, self.argument).trim_end().into()
    }
}

/// The name of a command, and its argument once a space has begun that.
pub fn split(text: &str) -> Option<(&str, Option<&str>)> {
    let parts = text.split_once(char::is_whitespace).map(|(name, argument)| (name, Some(argument.trim_start())));
    text.starts_with(':').then(|| parts.unwrap_or((text, None)))
}

/// The command and its argument, if the input is one.
pub fn parse(text: &str) -> Option<(&str, &str)> {
    let asked =
        text.strip_suffix('?').filter(|name| name.chars().all(|next| next.is_alphanumeric() || "._".contains(next)));
    asked.map(|name| (":help", name)).or_else(|| split(text).map(|(name, argument)| (name, argument.unwrap_or(""))))
}

pub fn run(repl: &mut Repl, name: &str, argument: &str) -> Result<()> {
    let result = match find(name) {
        Some(command) if argument.is_empty() && command.argument.starts_with(char::is_alphabetic) => {
            Err(error!(Code::TypeArguments, "`{}` needs an argument", command.name)
                .help(format!("write `{}`", command.usage())))
        }
        Some(command) if !argument.is_empty() && command.argument.is_empty() => {
            Err(error!(Code::TypeArguments, "`{}` takes no argument", command.name))
        }
        Some(command) => (command.action)(repl, argument),
        None => Err(error!(Code::NameCommand, "there is no command `{name}`")
            .help("`:help` lists them")
            .suggest(name, names())),
    };
    result
        .or_else(|error| if error.is_interrupt() { Err(error) } else { repl.session.output.emit(Event::Error(&error)) })
}

/// The file that an argument names, with or without quotes. `~` is the home folder.
pub fn path_of(argument: &str) -> PathBuf {
    let name = argument.trim_matches(['"', '\'']);
    name.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest))).unwrap_or_else(|| PathBuf::from(name))
}

fn help(repl: &mut Repl, name: &str) -> Result<()> {
    let (registry, output) = (&repl.session.registry, &repl.session.output);
    let line = |text, command: &Command| format!("{text}\n  {:<18}{}", command.usage(), command.purpose);
    let text = match name {
        "" => COMMANDS.iter().fold(TOUR.into(), line),
        _ => (help_for(registry, name).filter(|_| !repl.interp.main.get(Symbol::new(name)).is_bound()))
            .or_else(|| purpose(name))
            .or_else(|| {
                let own = Some(repl.interp.main.get(Symbol::new(name))).filter(Value::is_bound);
                let bare = name.trim_start_matches("np.").trim_start_matches("numpy.");
                let value = own.or_else(|| repl.interp.prelude(bare).ok()).filter(Value::is_bound)?;
                Some(signature(&repl.interp, &value).unwrap_or_else(|| format!("{name}: {}", type_text(&value))))
            })
            .or_else(|| member_help(repl, name))
            .ok_or_else(|| {
                error!(Code::NameUndefined, "the library has no function `{name}`").suggest(name, registry.bare_names())
            })?,
    };
    output.show(&textwrap::fill(&escaped(&text), output.style().width));
    Ok(())
}

/// The signature or type of the value that a rehearsal gives.
#[derive(Default)]
struct Description(Cell<Option<String>>);

impl Sink for Description {
    fn emit(&self, event: Event) -> Result<()> {
        if let Event::Value(value, interp, _) = event {
            self.0.set((!value.is_opaque()).then(|| signature(interp, value).unwrap_or_else(|| type_text(value))));
        }
        Ok(())
    }
}

/// For a name such as `nn.Linear`, whose module need not have been imported.
fn member_help(repl: &Repl, name: &str) -> Option<String> {
    let import = match name.split_once('.')?.0 {
        first if repl.interp.main.get(Symbol::new(first)).is_bound() => String::new(),
        "nn" => "from torch import nn".into(),
        "F" => "import torch.nn.functional as F".into(),
        first => repl.session.registry.source(first).map(|_| format!("import {first}"))?,
    };
    let description = Rc::<Description>::default();
    repl.interp
        .rehearse(Source::new("<help>", &format!("{import}\n{name}"), 1), Purpose::Type, description.clone())
        .ok()?;
    description.0.take()
}

/// Passes on the events of a rehearsal, with types for values. It is no input, so the transcript hears nothing of it.
struct Types {
    output: Rc<Output>,
    inner: Rc<dyn Sink>,
    shows_values: bool,
}

impl Sink for Types {
    fn emit(&self, event: Event) -> Result<()> {
        match event {
            Event::Value(value, ..) | Event::Assigned(_, value, _) if self.shows_values => {
                self.output.show(&escaped(&type_text(value)));
                Ok(())
            }
            Event::Error(_) | Event::Warning(_) | Event::Requires(_) | Event::Step { .. } => self.inner.emit(event),
            _ => Ok(()),
        }
    }
}

fn rehearse(repl: &Repl, code: &str, purpose: Purpose, inner: Rc<dyn Sink>) -> Result<()> {
    let sink = Types { output: repl.session.output.clone(), inner, shows_values: purpose == Purpose::Type };
    repl.interp.rehearse(Source::new(repl.name, code, repl.line), purpose, Rc::new(sink))
}

fn type_of(repl: &mut Repl, code: &str) -> Result<()> {
    rehearse(repl, code, Purpose::Type, repl.session.output.clone())
}

fn trace(repl: &mut Repl, code: &str) -> Result<()> {
    let tracer = Rc::new(Tracer::new(repl.session.output.clone(), false));
    rehearse(repl, code, Purpose::Trace, tracer.clone())?;
    if tracer.is_empty() {
        repl.session.output.remark("this takes no step on tensors; `:why` shows those that made one");
    }
    tracer.finish();
    Ok(())
}

fn why(repl: &mut Repl, code: &str) -> Result<()> {
    repl.run_code(format!("why({code})")).map(drop)
}

fn time(repl: &mut Repl, code: &str) -> Result<()> {
    let (started, output) = (Instant::now(), &repl.session.output);
    output.showing.take();
    if repl.run_code(code)? {
        output.remark(&format!("took {:.1?}", started.elapsed().saturating_sub(output.showing.get())));
    }
    Ok(())
}

fn load(repl: &mut Repl, name: &str) -> Result<()> {
    // The path `-` would be the REPL's own input.
    let path = path_of(if name == "-" { "./-" } else { name });
    let script = Script::read(&repl.session.files, &path).map_err(|message| error!(Code::FileRead, "{message}"))?;
    repl.run_script(&script, 1).map(drop)
}

fn reset(repl: &mut Repl, _: &str) -> Result<()> {
    let output = &repl.session.output;
    (repl.interp, repl.failed_call) = (repl.session.interp(Mode::Run, output.clone()).into(), None);
    output.transcript.take();
    repl.lifted.clear();
    output.remark("every variable and input is forgotten");
    Ok(())
}

fn quit(repl: &mut Repl, _: &str) -> Result<()> {
    repl.is_done = true;
    Ok(())
}
