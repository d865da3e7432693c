//! Numbers, strings and f-strings.

use super::ast::{ExprKind, Piece};
use super::grammar::{Pair, Rule};
use super::statement::Builder;
use super::{Parsed, Span, SyntaxError};
use crate::code::Code;

pub fn number(span: Span) -> Parsed<ExprKind> {
    let text = span.text().replace('_', "").to_ascii_lowercase();
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0o", digits)) => (digits, 8),
        Some(("0b", digits)) => (digits, 2),
        _ if let Some(size) = text.strip_suffix('j') => {
            return Ok(ExprKind::Imaginary(size.parse().unwrap_or(f64::NAN)));
        }
        _ if text.contains(['.', 'e']) => return Ok(ExprKind::Float(text.parse().unwrap_or(f64::NAN))),
        _ if text.starts_with('0') && text.contains(|digit| digit != '0') => {
            return Err(SyntaxError::new(Code::SyntaxNumber, span, "an integer cannot start with 0"));
        }
        _ => (text.as_str(), 10),
    };
    let of_its_size =
        |number| i64::try_from(number).map_or_else(|_| ExprKind::LargeInt(Box::new(number)), ExprKind::Int);
    i128::from_str_radix(digits, radix).map(of_its_size).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => {
            SyntaxError::new(Code::ValueOverflow, span, "this integer is too large: integers have 128 bits")
        }
        _ => SyntaxError::new(Code::SyntaxNumber, span, format!("this is not a number in base {radix}")),
    })
}

fn unescape(text: &str, span: Span) -> Parsed<String> {
    let mut result = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        result.push_str(plain);
        let letter = escape.chars().next().unwrap_or(' ');
        if let Some((name, after)) = escape.strip_prefix("N{").and_then(|named| named.split_once('}')) {
            let unknown = || SyntaxError::new(Code::SyntaxEscape, span, format!("no character is called {name}"));
            result.push(unicode_names2::character(name).ok_or_else(unknown)?);
            rest = after;
            continue;
        }
        let (start, length, radix) = match letter {
            'x' => (1, 2, 16),
            'u' => (1, 4, 16),
            'U' => (1, 8, 16),
            '0'..='7' => (0, escape.bytes().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count(), 8),
            _ => {
                let known = "ntrabfv\\'\"\n".find(letter);
                result.push_str(known.map_or("\\", |at| "\n\t\r\x07\x08\x0C\x0B\\'\"".get(at..=at).unwrap_or("")));
                rest = &escape[usize::from(known.is_some())..];
                continue;
            }
        };
        let code = escape.get(start..start + length).and_then(|digits| u32::from_str_radix(digits, radix).ok());
        result.push(code.and_then(char::from_u32).ok_or_else(|| {
            SyntaxError::new(Code::SyntaxEscape, span, format!("`\\{letter}` needs the {length} digits of a character"))
                .help("write `\\\\` for a backslash, or put `r` before the string")
        })?);
        rest = &escape[start + length..];
    }
    Ok(result + rest)
}

impl Builder {
    /// Strings side by side are one string.
    pub fn strings(&mut self, pair: Pair) -> Parsed<(ExprKind, Span)> {
        let (mut pieces, mut span) = (Vec::new(), self.span(&pair).part(0, 0));
        let (mut formats, mut bytes) = (false, false);
        for string in pair.into_inner() {
            span = span.to(self.span(&string));
            let mut parts = string.into_inner();
            let prefix = parts.next().map(|prefix| prefix.as_str().to_ascii_lowercase()).unwrap_or_default();
            formats |= prefix.contains('f');
            bytes |= prefix.contains('b');
            pieces.extend(self.pieces(parts, prefix.contains('r'))?);
        }
        let texts = pieces.iter().filter_map(|piece| if let Piece::Text(text) = piece { Some(&**text) } else { None });
        let kind = match (bytes, formats) {
            (true, _) => {
                let bytes = texts.flat_map(str::chars).map(|character| u8::try_from(character).ok());
                let refuse = || SyntaxError::new(Code::SyntaxEscape, span, "bytes are written in ASCII, or as `\\xff`");
                ExprKind::Bytes(bytes.collect::<Option<_>>().ok_or_else(refuse)?)
            }
            (_, true) => ExprKind::Format(pieces),
            _ => ExprKind::Str(texts.collect::<String>().into()),
        };
        Ok((kind, span))
    }

    fn pieces(&mut self, parts: impl Iterator<Item = Pair>, raw: bool) -> Parsed<Vec<Piece>> {
        let mut pieces = Vec::new();
        for part in parts {
            let text = match part.as_rule() {
                Rule::field => {
                    self.field(part, &mut pieces)?;
                    continue;
                }
                Rule::format_text => part.as_str().replace("{{", "{").replace("}}", "}"),
                _ => part.as_str().into(),
            };
            pieces.push(Piece::Text(if raw { text } else { unescape(&text, self.span(&part))? }));
        }
        Ok(pieces)
    }

    fn field(&mut self, field: Pair, pieces: &mut Vec<Piece>) -> Parsed<()> {
        let whole = self.span(&field);
        let mut parts = field.into_inner();
        let Some(code) = parts.next() else { return Ok(()) };
        let value = self.expressions(code)?;
        let (mut echoes, mut conversion, mut spec) = (false, None, Vec::new());
        for part in parts {
            match part.as_rule() {
                Rule::echo => {
                    echoes = true;
                    pieces.push(Piece::Text(whole.text()[1..self.span(&part).end() - whole.start()].into()));
                }
                Rule::conversion => conversion = part.as_str().chars().last(),
                _ => spec = self.pieces(part.into_inner(), false)?,
            }
        }
        let conversion = conversion.or((echoes && spec.is_empty()).then_some('r'));
        pieces.push(Piece::Field { value, conversion, spec });
        Ok(())
    }
}
