//! The methods of strings.

use crate::library::prelude::*;
use crate::limits::reserve;

fn make_room(bytes: u128) -> Result<()> {
    reserve(2 * bytes, || "this text".into())
}

pub fn join(parts: &[impl AsRef<str>], separator: &str) -> Result<String> {
    make_room(parts.iter().map(|part| (part.as_ref().len() + separator.len()) as u128).sum())?;
    Ok(parts.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(separator))
}

type Method = Box<dyn Fn(&Call, &str) -> Result<Value>>;
type Function<T> = fn(&str) -> T;

const CHANGES: [(&str, Function<String>); 6] =
    [
        ("upper", str::to_uppercase),
        ("lower", str::to_lowercase),
        ("casefold", |text| text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()),
        ("swapcase", |text| {
            text.chars()
                .map(|each| {
                    if each.is_uppercase() { each.to_lowercase().to_string() } else { each.to_uppercase().to_string() }
                })
                .collect()
        }),
        ("capitalize", capitalized),
        ("title", titled),
    ];

const TESTS: [(&str, Function<bool>); 9] = [
    ("isnumeric", |text| text.chars().all(char::is_numeric)),
    // Unicode's other numerals, such as fractions, are the numeric characters that cannot be part of a name.
    ("isdigit|isdecimal", |text| {
        text.chars().all(|each| each.is_numeric() && unicode_ident::is_xid_continue(each) && !each.is_alphabetic())
    }),
    ("istitle", |text| text.contains(char::is_uppercase) && titled(text) == text),
    ("isidentifier", |text| {
        text.starts_with(|first| first == '_' || unicode_ident::is_xid_start(first))
            && text.chars().all(unicode_ident::is_xid_continue)
    }),
    ("isalpha", |text| text.chars().all(char::is_alphabetic)),
    ("isalnum", |text| text.chars().all(char::is_alphanumeric)),
    ("isspace", |text| text.chars().all(char::is_whitespace)),
    ("isupper", |text| text.contains(char::is_uppercase) && !text.contains(char::is_lowercase)),
    ("islower", |text| text.contains(char::is_lowercase) && !text.contains(char::is_uppercase)),
];

fn titled(text: &str) -> String {
    text.split_inclusive(|next: char| !next.is_uppercase() && !next.is_lowercase()).map(capitalized).collect()
}

fn lines(text: &str, keeps_ends: bool) -> Vec<&str> {
    let is_break = |next| matches!(next, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let (mut lines, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let length = rest.find(is_break).unwrap_or(rest.len());
        let end = length
            + if rest[length..].starts_with("\r\n") {
                2
            } else {
                rest[length..].chars().next().map_or(0, char::len_utf8)
            };
        lines.push(&rest[..if keeps_ends { end } else { length }]);
        rest = &rest[end..];
    }
    lines
}

fn with_tabs_expanded(text: &str, size: usize) -> Result<String> {
    make_room(text.matches('\t').count() as u128 * size as u128)?;
    let (mut expanded, mut column) = (String::new(), 0);
    for character in text.chars() {
        let (written, times) = if character == '\t' { (' ', size - column % size.max(1)) } else { (character, 1) };
        expanded.extend(std::iter::repeat_n(written, times));
        column = if matches!(character, '\n' | '\r') { 0 } else { column + times };
    }
    Ok(expanded)
}

fn capitalized(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).collect::<String>() + &chars.as_str().to_lowercase()
}

pub fn register(r: &mut Registry) {
    r.members_of(Native::Str);
    r.def("maketrans(x, y=None, z='')", "", "", |c| c.delegate("_maketrans", ["x", "y", "z"]));
    r.def("translate(self, table)", "", "", |c| c.delegate("_translate", ["self", "table"]));
    let mut method = |names, parameters, body: Method| {
        r.add(names, Some(parameters), "", "", Box::new(move |c| body(c, &c.str("self")?)));
    };
    for (name, change) in CHANGES {
        method(name, "self", Box::new(move |_, text| Ok(change(text).into())));
    }
    for (name, test) in TESTS {
        method(name, "self", Box::new(move |_, text| Ok((!text.is_empty() && test(text)).into())));
    }
    for (name, start, end) in [("strip", true, true), ("lstrip", true, false), ("rstrip", false, true)] {
        method(
            name,
            "self, chars=None",
            Box::new(move |c, text| {
                let chars = c.optional("chars", Value::to_str)?;
                let goes = |next: char| chars.as_ref().map_or(next.is_whitespace(), |chars| chars.contains(next));
                Ok(text
                    .trim_start_matches(|next| start && goes(next))
                    .trim_end_matches(|next| end && goes(next))
                    .into())
            }),
        );
    }
    for name in ["ljust", "rjust", "center", "zfill"] {
        method(
            name,
            "self, width, fillchar=' '",
            Box::new(move |c, text| {
                let (width, fill) =
                    (c.int("width")?.max(0) as usize, if name == "zfill" { "0".into() } else { c.str("fillchar")? });
                let missing = width.saturating_sub(text.chars().count());
                make_room(missing as u128 * fill.len() as u128)?;
                let (sign, text) = text.split_at(usize::from(name == "zfill" && text.starts_with(['+', '-'])));
                let before = match name {
                    "ljust" => 0,
                    "center" => missing / 2 + (missing & width & 1),
                    _ => missing,
                };
                Ok(format!("{sign}{}{text}{}", fill.repeat(before), fill.repeat(missing - before)).into())
            }),
        );
    }
    for (name, backwards) in [("split", false), ("rsplit", true)] {
        method(
            name,
            "self, sep=None, maxsplit=-1",
            Box::new(move |c, text| split(c, text, backwards).map(Value::list)),
        );
    }
    for (name, backwards) in [("partition", false), ("rpartition", true)] {
        method(
            name,
            "self, sep",
            Box::new(move |c, text| {
                let sep = &*c.str("sep")?;
                let parts = (if backwards { text.rsplit_once(sep) } else { text.split_once(sep) })
                    .map(|(before, after)| [before, sep, after]);
                Ok(Value::tuple(parts.unwrap_or(if backwards { ["", "", text] } else { [text, "", ""] })))
            }),
        );
    }
    for name in ["find", "rfind", "index", "rindex", "count", "startswith", "endswith"] {
        method(name, "self, sub, start=None, end=None", Box::new(move |c, text| search(c, text, name)));
    }
    method(
        "splitlines",
        "self, keepends=False",
        Box::new(|c, text| {
            make_room(32 * text.len() as u128)?;
            Ok(Value::list(lines(text, c.flag("keepends")?)))
        }),
    );
    method(
        "expandtabs",
        "self, tabsize=8",
        Box::new(|c, text| with_tabs_expanded(text, c.int("tabsize")?.max(0) as usize).map(Value::from)),
    );
    method("isascii", "self", Box::new(|_, text| Ok(text.is_ascii().into())));
    method(
        "isprintable",
        "self",
        Box::new(|_, text| {
            Ok((!text.contains(|each: char| each.is_control() || (each.is_whitespace() && each != ' '))).into())
        }),
    );
    method(
        "removeprefix",
        "self, part",
        Box::new(|c, text| Ok(text.strip_prefix(&*c.str("part")?).unwrap_or(text).into())),
    );
    method(
        "removesuffix",
        "self, part",
        Box::new(|c, text| Ok(text.strip_suffix(&*c.str("part")?).unwrap_or(text).into())),
    );
    method(
        "join",
        "self, items",
        Box::new(|c, text| {
            Ok(join(
                &c.read("items", |items| c.interp.items(items)?.iter().map(Value::to_str).collect::<Result<Vec<_>>>())?,
                text,
            )?
            .into())
        }),
    );
    method(
        "replace",
        "self, old, new, count=-1",
        Box::new(|c, text| {
            let (old, new, most) = (c.str("old")?, c.str("new")?, c.int("count")? as usize);
            make_room(text.len() as u128 + text.matches(&*old).take(most).count() as u128 * new.len() as u128)?;
            Ok(text.replacen(&*old, &new, most).into())
        }),
    );
    for (name, parameters) in [("format", "self, *values, **named"), ("format_map", "self, mapping")] {
        method(
            name,
            parameters,
            Box::new(|c, text| {
                c.interp.written(c.args.iter().map(|arg| &arg.value), || fill_in(c, text, &mut 0, true))
            }),
        );
    }
}

fn split<'a>(c: &Call, text: &'a str, backwards: bool) -> Result<Vec<&'a str>> {
    let most = (c.int("maxsplit")? as usize).saturating_add(1);
    make_room(16 * text.len() as u128)?;
    let mut parts: Vec<&str> = match c.optional("sep", Value::to_str)?.as_deref() {
        Some("") => fail!(Code::ValueArgument, "the separator cannot be empty"),
        Some(sep) if backwards => text.rsplitn(most, sep).collect(),
        Some(sep) => text.splitn(most, sep).collect(),
        None => {
            let (mut parts, mut rest) = (Vec::new(), if backwards { text.trim_end() } else { text.trim_start() });
            while !rest.is_empty() {
                let cut = match backwards {
                    true => rest.rsplit_once(char::is_whitespace).map(|(rest, word)| (word, rest.trim_end())),
                    false => rest.split_once(char::is_whitespace).map(|(word, rest)| (word, rest.trim_start())),
                };
                let (word, after) = cut.filter(|_| parts.len() + 1 < most).unwrap_or((rest, ""));
                parts.push(word);
                rest = after;
            }
            parts
        }
    };
    if backwards {
        parts.reverse();
    }
    Ok(parts)
}

fn search(c: &Call, text: &str, name: &str) -> Result<Value> {
    let offset = |name| -> Result<Option<usize>> {
        let position = c
            .optional(name, Value::to_i64)?
            .map(|at| if at < 0 { (at + text.chars().count() as i64).max(0) } else { at });
        Ok(position.map(|at| text.char_indices().nth(at as usize).map_or(text.len(), |found| found.0)))
    };
    let start = offset("start")?.unwrap_or(0);
    let part = text.get(start..offset("end")?.unwrap_or(text.len())).unwrap_or_default();
    if name.ends_with("with") {
        let options = c.get("sub").to_several()?.iter().map(Value::to_str).collect::<Result<Vec<_>>>()?;
        return Ok(options
            .iter()
            .any(|option| if name == "endswith" { part.ends_with(&**option) } else { part.starts_with(&**option) })
            .into());
    }
    let sub = &*c.str("sub")?;
    Ok(match if name.starts_with('r') { part.rfind(sub) } else { part.find(sub) } {
        _ if name == "count" => part.matches(sub).count().into(),
        Some(at) => text[..start + at].chars().count().into(),
        None if name.ends_with("find") => (-1_i64).into(),
        None => fail!(Code::ValueMissing, "'{sub}' is not in this string"),
    })
}

/// `template.format(…)`. `next` counts the fields that name no argument.
fn fill_in(c: &Call, template: &str, next: &mut usize, nests: bool) -> Result<String> {
    let (mut text, mut rest) = (String::new(), template);
    while let Some(at) = rest.find(['{', '}']) {
        text += &rest[..at];
        rest = &rest[at..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            text += &rest[..1];
            rest = &rest[2..];
            continue;
        }
        let mut depth = 0;
        let end = rest.find(|next| {
            depth += i32::from(next == '{') - i32::from(next == '}');
            depth <= 0
        });
        let Some(end) = end.filter(|end| *end > 0) else {
            fail!(Code::ValueFormat, "this format has a `{}` without its partner", &rest[..1])
        };
        let (head, spec) = rest[1..end].split_once(':').unwrap_or((&rest[1..end], ""));
        let (path, conversion) = head.split_once('!').unwrap_or((head, ""));
        let value = field(c, path, next)?;
        let spec = if nests { fill_in(c, spec, next, false)? } else { spec.into() };
        text += &c.interp.format(&value, conversion.chars().next(), &spec)?;
        make_room(text.len() as u128)?;
        rest = &rest[end + 1..];
    }
    Ok(text + rest)
}

/// The value of `name`, `0.shape` or `table[key]`.
fn field(c: &Call, path: &str, next: &mut usize) -> Result<Value> {
    let mut steps = path.split(['.', '[']);
    let name = steps.next().unwrap_or_default();
    let position = if name.is_empty() { Some(std::mem::replace(next, *next + 1)) } else { name.parse().ok() };
    let value = match position {
        Some(at) => c
            .rest("values")
            .get(at)
            .cloned()
            .ok_or_else(|| error!(Code::ValueIndex, "this format needs more than {}", count(at, "argument"))),
        None if c.has("mapping") => c.interp.get_item(c.get("mapping"), &name.into()),
        None => c.keywords().find(|each| each.0 == name).map(|each| each.1.clone()).ok_or_else(|| {
            error!(Code::ValueKey, "this format needs `{name}=`").with_argument(Value::from(name.to_string()))
        }),
    };
    steps.try_fold(value?, |value, step| match step.strip_suffix(']') {
        Some(key) => c.interp.get_item(&value, &key.parse::<i64>().map_or(key.into(), Value::from)),
        None => c.interp.attribute(&crate::object::Arg::new(value, None), Symbol::new(step)),
    })
}
