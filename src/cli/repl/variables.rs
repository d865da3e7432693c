//! `:vars` and `:up`.

use super::Repl;
use crate::error::{Result, error, joined};
use crate::limits::byte_size;
use crate::render::{table, type_text};
use crate::syntax::Symbol;
use crate::value::Value;

pub fn list(repl: &mut Repl, _: &str) -> Result<()> {
    let mut variables = repl.interp.main.variables();
    variables.retain(|(name, _)| name.text() != "_" && !name.text().starts_with("__"));
    variables.sort_by_key(|variable| variable.0);
    show(repl, &variables);
    Ok(())
}

pub fn up(repl: &mut Repl, names: &str) -> Result<()> {
    let call = repl.failed_call.as_ref().ok_or_else(|| {
        error!(Code::NameCommand, "no error has happened inside a call")
            .help("`:vars` lists the variables of the top level")
    })?;
    let output = &repl.session.output;
    if names.is_empty() {
        let line = call.place.map_or(String::new(), |span| format!(", at {}:{}", span.source.name, span.line()));
        output.remark(&format!("in `{}`{line}; `:up NAME` binds one here", call.function));
        show(repl, &call.variables);
    }
    for name in names.split([' ', ',']).filter(|name| !name.is_empty()) {
        let known = || call.variables.iter().map(|variable| variable.0.text());
        let (symbol, value) = call.variables.iter().find(|variable| variable.0.text() == name).ok_or_else(|| {
            let error = error!(Code::NameUndefined, "the call of `{}` had no variable `{name}`", call.function);
            error.help(format!("it had {}", joined(known()))).suggest(name, known())
        })?;
        repl.interp.main.set(*symbol, value.clone());
        repl.lifted.push((*symbol, output.transcript.borrow().entries.len()));
        output.remark(&format!("{name}: {}", type_text(value)));
    }
    Ok(())
}

fn show(repl: &Repl, variables: &[(Symbol, Value)]) {
    let storage = |value: &Value| if let Value::Tensor(tensor) = value { Some(tensor.storage_id()) } else { None };
    let row = |(name, value): &(Symbol, Value)| {
        let bytes = match value {
            Value::Tensor(tensor) if tensor.has_data() => byte_size(tensor.bytes()),
            Value::Tensor(_) => "no data".into(),
            _ => String::new(),
        };
        let shares = |other: &&(Symbol, Value)| {
            other.0 != *name && storage(value).is_some_and(|id| storage(&other.1) == Some(id))
        };
        [name.to_string(), type_text(value), bytes, joined(variables.iter().filter(shares).map(|other| other.0))]
    };
    let (output, rows) = (&repl.session.output, variables.iter().map(row).collect::<Vec<_>>());
    let columns = if rows.iter().all(|row| row[3].is_empty()) { 3 } else { 4 };
    let header = &["name", "type", "bytes", "shares with"][..columns];
    match rows.len() {
        0 => output.show("no variables yet"),
        _ => output.show(&table(header, rows.iter().map(|row| row[..columns].to_vec()), output.style()).to_string()),
    }
}
