//! Between YAML text and its events. The module `yaml` turns those into nodes and values, and back.
//!
//! An event is `(kind, anchor, tag, text, style, line, column)`. Its kind is "scalar", "alias", "sequence", "mapping",
//! or "end" for the end of one of the last two. Each value at the top is one document.

use crate::library::prelude::*;
use crate::limits::{check_interrupt, reserve};
use libyaml_safer::{Emitter, Encoding, ErrorKind, Event, EventData, MappingStyle, Parser, ScalarStyle, SequenceStyle};
use std::collections::HashMap;

const MAX_NESTING: usize = 200;
/// How many values aliases may stand for. They share them, but whatever walks the result meets each anew.
const MAX_REPEATED: u64 = 2_000_000;

const STYLES: [(&str, ScalarStyle); 5] = [
    ("", ScalarStyle::Plain),
    ("'", ScalarStyle::SingleQuoted),
    ("\"", ScalarStyle::DoubleQuoted),
    ("|", ScalarStyle::Literal),
    (">", ScalarStyle::Folded),
];

pub fn register(r: &mut Registry) {
    // `complain(stage, context, problem, line, column)` raises the error.
    r.method("_parse_yaml(text, complain)", parse);
    r.method("_emit_yaml(events, indent, width, allow_unicode, marks_start, marks_end)", emit);
}

fn parse(c: &Call) -> Result<Value> {
    let given = c.str("text")?;
    reserve(4 * given.len() as u128, || "reading this YAML text".into())?;
    // The parser needs the last line to be ended. That line end must not become part of a block scalar.
    let ended = given.trim_end_matches(' ');
    let is_ended = ended.ends_with('\n');
    let text = if is_ended { ended.to_string() } else { format!("{given}\n") };
    let lines = text.lines().count() as u64;
    let mut parser = Parser::new();
    parser.set_input(text.as_bytes());
    let (mut events, mut sizes) = (Vec::new(), Sizes::default());
    loop {
        check_interrupt()?;
        let event = next_event(c, &mut parser)?;
        sizes.note(&event.data)?;
        let (kind, anchor, tag, value, style) = match event.data {
            EventData::StreamEnd => return Ok(Value::list(events)),
            EventData::Alias { anchor } => ("alias", Some(anchor), None, None, ""),
            EventData::Scalar { anchor, tag, mut value, style, .. } => {
                let style = STYLES.iter().find(|each| each.1 == style).map_or("", |each| each.0);
                if !is_ended && matches!(style, "|" | ">") && event.end_mark.line >= lines {
                    value.truncate(value.strip_suffix('\n').unwrap_or(&value).len());
                }
                ("scalar", anchor, tag, Some(value), style)
            }
            EventData::SequenceStart { anchor, tag, .. } => ("sequence", anchor, tag, None, ""),
            EventData::MappingStart { anchor, tag, .. } => ("mapping", anchor, tag, None, ""),
            EventData::SequenceEnd | EventData::MappingEnd => ("end", None, None, None, ""),
            _ => continue,
        };
        let [anchor, tag, value] = [anchor, tag, value].map(|text| text.map_or(Value::None, Value::from));
        let [line, column] = [event.start_mark.line, event.start_mark.column].map(|at| i128::from(at).into());
        reserve(0, || "reading this YAML text".into())?;
        events.push(Value::tuple([kind.into(), anchor, tag, value, style.into(), line, column]));
    }
}

fn next_event(c: &Call, parser: &mut Parser<&[u8]>) -> Result<Event> {
    // The parser panics at a few malformed tags, such as the one in `[!a, b]`.
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let parsed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| parser.parse()));
    std::panic::set_hook(hook);
    let (stage, context, problem, mark) = match parsed {
        Ok(Ok(event)) => return Ok(event),
        Ok(Err(fault)) => (fault.kind(), fault.context(), fault.problem(), fault.problem_mark()),
        Err(_) => (ErrorKind::Scanner, None, "found a tag that is malformed", None),
    };
    let [line, column] =
        mark.map_or([Value::None, Value::None], |mark| [mark.line, mark.column].map(|at| i128::from(at).into()));
    let details = [stage.to_string().into(), context.map_or(Value::None, Value::from), problem.into(), line, column];
    Err(c.interp.invoke(c.get("complain"), details).err().unwrap_or_else(Error::unknowable))
}

/// Counts values as they would be with every alias written out.
#[derive(Default)]
struct Sizes {
    all: u64,
    repeated: u64,
    anchored: HashMap<String, u64>,
    /// Each sequence or mapping that has not ended: its anchor, and the count before it.
    open: Vec<(Option<String>, u64)>,
}

impl Sizes {
    fn note(&mut self, event: &EventData) -> Result<()> {
        match event {
            EventData::Scalar { .. } => self.all += 1,
            EventData::Alias { anchor } => {
                let size = self.anchored.get(anchor).copied().unwrap_or(1);
                (self.all, self.repeated) = (self.all + size, self.repeated + size);
            }
            EventData::SequenceStart { anchor, .. } | EventData::MappingStart { anchor, .. } => {
                self.open.push((anchor.clone(), self.all));
                self.all += 1;
            }
            EventData::SequenceEnd | EventData::MappingEnd => {
                if let Some((Some(anchor), before)) = self.open.pop() {
                    self.anchored.insert(anchor, self.all - before);
                }
            }
            _ => {}
        }
        if self.open.len() > MAX_NESTING {
            fail!(Code::LimitDepth, "this YAML is nested more than {MAX_NESTING} levels deep");
        } else if self.repeated > MAX_REPEATED {
            fail!(Code::LimitAliases, "the aliases in this YAML stand for more than {MAX_REPEATED} values");
        }
        Ok(())
    }
}

/// Here an event's tag is None where the reader will infer it, and a collection's style is "flow" or "".
/// Its last part is whether a scalar without a tag may go unquoted.
fn emit(c: &Call) -> Result<String> {
    let mut out = Vec::new();
    let mut emitter = Emitter::new();
    emitter.set_output_string(&mut out);
    emitter.set_indent(c.int("indent")?.clamp(0, 10) as i32);
    emitter.set_width(c.int("width")?.clamp(0, i32::MAX.into()) as i32);
    emitter.set_unicode(c.flag("allow_unicode")?);
    let mut put = |event| {
        reserve(0, || "this YAML text".into())?;
        emitter
            .emit(event)
            .map_err(|fault| error!(Code::ValueArgument, "cannot write this as YAML: {}", fault.problem()))
    };
    put(Event::stream_start(Encoding::Utf8))?;
    let mut endings = Vec::new();
    for event in c.get("events").to_several()? {
        if endings.is_empty() {
            put(Event::document_start(None, &[], !c.flag("marks_start")?))?;
        }
        put(converted(&event.to_several()?, &mut endings)?)?;
        if endings.is_empty() {
            put(Event::document_end(!c.flag("marks_end")?))?;
        }
    }
    put(Event::stream_end())?;
    Ok(String::from_utf8_lossy(&out).into_owned())
}

fn converted(parts: &[Value], endings: &mut Vec<Event>) -> Result<Event> {
    let part = |at: usize| parts.get(at).filter(|part| !part.is_none()).map(Value::to_str).transpose();
    let (kind, anchor, tag, text, style) = (part(0)?, part(1)?, part(2)?, part(3)?, part(4)?);
    let (anchor, tag, style) = (anchor.as_deref(), tag.as_deref(), style.as_deref().unwrap_or_default());
    Ok(match kind.as_deref().unwrap_or_default() {
        "alias" => Event::alias(anchor.unwrap_or_default()),
        "scalar" => {
            let style = STYLES.iter().find(|each| each.0 == style).map_or(ScalarStyle::Any, |each| each.1);
            let may_be_plain = matches!(parts.last(), Some(Value::Bool(true)));
            Event::scalar(anchor, tag, &text.unwrap_or_default(), may_be_plain, tag.is_none(), style)
        }
        "sequence" => {
            endings.push(Event::sequence_end());
            let style = if style == "flow" { SequenceStyle::Flow } else { SequenceStyle::Block };
            Event::sequence_start(anchor, tag, tag.is_none(), style)
        }
        "mapping" => {
            endings.push(Event::mapping_end());
            let style = if style == "flow" { MappingStyle::Flow } else { MappingStyle::Block };
            Event::mapping_start(anchor, tag, tag.is_none(), style)
        }
        _ => endings.pop().unwrap_or_else(Event::stream_end),
    })
}
