//! What Tab offers.

use super::{commands, hint::Oracle};
use crate::eval::Interp;
use crate::syntax::tokens::{KEYWORDS, Kind, Token, last_operand, tokens, words};
use crate::value::Value;
use rustyline::completion::{FilenameCompleter, Pair};

const INDENT: &str = "    ";

/// The ways to go on from `code`, and how many of its last bytes they replace.
pub fn completions(interp: &Interp, oracle: &Oracle, code: &str) -> (usize, Vec<Pair>) {
    if code.rsplit('\n').next().is_none_or(|line| line.trim().is_empty()) {
        return starting_with("", [INDENT]);
    }
    let code = match commands::split(code.trim_start()) {
        Some((command, None)) => return starting_with(command, commands::names()),
        Some((command, Some(path))) if commands::takes_file(command) => return paths(path),
        Some((_, Some(argument))) => argument,
        None => code,
    };
    let tokens = tokens(code);
    let (word, before) = match &tokens[..] {
        [before @ .., last] if last.end() == code.len() => match last.kind {
            Kind::Word => (last.text, before),
            Kind::OpenText => return in_string(interp, oracle, code, last.text.trim_start_matches(['"', '\''])),
            Kind::Opener | Kind::Other => ("", &tokens[..]),
            _ => return (0, Vec::new()),
        },
        all => ("", all),
    };
    let mut names: Vec<String> = Vec::new();
    match before {
        [owner @ .., Token { text: ".", .. }] => {
            let owner = last_operand(code, owner).and_then(|owner| oracle.value(interp, owner));
            names.extend(
                owner
                    .iter()
                    .flat_map(|owner| crate::journal::speculate(|| interp.attribute_names(owner)).0)
                    .map(Into::into),
            );
        }
        _ => {
            if before.last().is_some_and(|token| matches!(token.text, "(" | ",")) {
                names.extend(keyword_parameters(&oracle.open_signature(interp, code).unwrap_or_default()));
            }
            names.extend(interp.main.variables().iter().map(|variable| variable.0.to_string()));
            // The whole library would be too long a list.
            if !word.is_empty() {
                names.extend(interp.registry.bare_names().chain(KEYWORDS.iter().copied()).map(Into::into));
            }
        }
    }
    starting_with(word, names.iter().map(String::as_str).filter(|name| !name.starts_with('_') || !word.is_empty()))
}

fn starting_with<'a>(start: &str, names: impl IntoIterator<Item = &'a str>) -> (usize, Vec<Pair>) {
    let names: std::collections::BTreeSet<_> =
        names.into_iter().filter(|name| name.starts_with(start) && is_plain(name)).collect();
    (start.len(), names.into_iter().map(|name| Pair { display: name.into(), replacement: name.into() }).collect())
}

/// Whether it can neither steer the terminal nor end the string that it is put in.
fn is_plain(name: &str) -> bool {
    crate::render::escaped(name) == name && !name.contains(['"', '\'', '\n'])
}

/// Those that have a default, each with its `=`.
fn keyword_parameters(signature: &str) -> Vec<String> {
    let tokens = tokens(signature);
    let named = tokens.windows(2).filter(|pair| pair[0].kind == Kind::Word && pair[1].text == "=");
    named.map(|pair| format!("{}=", pair[0].text)).collect()
}

/// The names of the axes of the tensors that `code` mentions, or else paths.
fn in_string(interp: &Interp, oracle: &Oracle, code: &str, start: &str) -> (usize, Vec<Pair>) {
    let signature = oracle.open_signature(interp, code).unwrap_or_default();
    let takes_file = words(&signature).any(|word| matches!(word, "path" | "file" | "fname"));
    let mentioned: Vec<_> = words(code).collect();
    let mut names = Vec::new();
    for (variable, value) in interp.main.variables() {
        if let Value::Tensor(tensor) = value
            && mentioned.contains(&variable.text())
        {
            names.extend(tensor.axes.iter().filter_map(|axis| Some(axis.name?.symbol.text())));
        }
    }
    // An einops pattern has several names in one string.
    let last = start.rsplit([' ', '(']).next().unwrap_or(start);
    Some(starting_with(last, names)).filter(|found| !takes_file && !found.1.is_empty()).unwrap_or_else(|| paths(start))
}

fn paths(start: &str) -> (usize, Vec<Pair>) {
    // After a single quote, the completer escapes nothing.
    let quoted = format!("'{start}");
    let (at, mut paths) = FilenameCompleter::new().complete_path(&quoted, quoted.len()).unwrap_or_default();
    paths.retain(|path| is_plain(&path.replacement));
    ((quoted.len() - at).min(start.len()), paths)
}
