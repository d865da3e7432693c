//! Bytes, and their way to and from text and integers.

use crate::library::prelude::*;
use crate::limits::reserve;
use crate::object::Arg;
use encoding_rs::{Encoding, UTF_8};

/// The methods that are those of strings.
const AS_TEXT: &str = "capitalize center count endswith expandtabs find index isalnum isalpha isdigit islower isspace istitle isupper \
    join ljust lower lstrip partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip split \
    splitlines startswith strip swapcase title upper zfill isascii";
/// Where the bytes past ASCII go while they are text. These characters are no letters, digits or spaces.
const PRIVATE: u32 = 0xE000;

pub fn register(r: &mut Registry) {
    r.def(
        "bytes(source=..., encoding=None, errors='strict')",
        "Bytes: so many zeros, these integers, or a text encoded.",
        "bytes([104, 105])",
        new,
    );
    r.constructs(Native::Bytes);

    r.members_of(Native::Bytes);
    for name in AS_TEXT.split_whitespace() {
        r.add(name, Some("self, *args, **keywords"), "", "", Box::new(move |c| as_text(c, name)));
    }
    r.method("decode(self, encoding='utf-8', errors='strict', *, _file=None)", |c| {
        let encoding = c.str("encoding")?;
        decode(&c.read("self", Value::to_bytes)?, &encoding, errors(c)?).map_err(|error| match c.get("_file") {
            Value::Str(file) if error.code == Code::ValueEncoding => {
                let error = error!(Code::FileEncoding, "{file} is not {encoding} text");
                error.help("save it as UTF-8, or give `open` its `encoding=`").raising(Native::UnicodeDecodeError)
            }
            _ => error,
        })
    });
    r.method("hex(self)", |c| {
        Ok(c.read("self", Value::to_bytes)?.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
    });
    r.method("fromhex(cls, text)", |c| {
        let digits: Vec<_> =
            c.str("text")?.chars().filter(|each| !each.is_whitespace()).map(|each| each.to_digit(16)).collect();
        let byte = |pair: &[Option<u32>]| Some((pair[0]? * 16 + (*pair.get(1)?)?) as u8);
        digits
            .chunks(2)
            .map(byte)
            .collect::<Option<_>>()
            .map(Value::Bytes)
            .ok_or_else(|| error!(Code::ValueNumber, "these are not pairs of hexadecimal digits"))
    });

    r.members_of(Native::Str);
    r.method("encode(self, encoding='utf-8', errors='strict')", |c| {
        encode(&c.str("self")?, &c.str("encoding")?, errors(c)?)
    });

    r.members_of(Native::Int);
    r.method("to_bytes(self, length=1, byteorder='big', *, signed=False)", to_bytes);
    r.method("from_bytes(cls, bytes, byteorder='big', *, signed=False)", from_bytes);
}

fn from_integers(c: &Call, items: &Value) -> Result<Vec<u8>> {
    let byte = |item: &Value| {
        u8::try_from(item.to_int()?).map_err(|_| error!(Code::ValueNumber, "a byte lies between 0 and 255"))
    };
    items.to_bytes().map(|bytes| bytes.to_vec()).or_else(|_| c.interp.items(items)?.iter().map(byte).collect())
}

fn new(c: &Call) -> Result<Value> {
    match c.get("source") {
        Value::Unbound => Ok([].as_slice().into()),
        text if text.is(Native::Str) => encode(&text.to_str()?, &c.str("encoding")?, errors(c)?),
        object if let Some(bytes) = c.interp.custom(object, symbol!("__bytes__"), &[]) => bytes,
        length if length.is(Native::Int) => {
            let length = usize::try_from(length.to_int()?)
                .map_err(|_| error!(Code::ValueNumber, "a length cannot be negative"))?;
            reserve(2 * length as u128, || "these bytes".into()).map(|()| vec![0; length].as_slice().into())
        }
        Value::Tensor(_) => Err(crate::eval::unsupported("the bytes of a tensor")),
        items => Ok(from_integers(c, items)?.as_slice().into()),
    }
}

/// Runs the method of strings on text that has one character for each byte.
fn as_text(c: &Call, name: &str) -> Result<Value> {
    fn mapped(value: &Value, map: &dyn Fn(&Value) -> Result<Value>) -> Result<Value> {
        let each = |items: Vec<Value>| items.iter().map(map).collect::<Result<Vec<_>>>();
        match (value, value.listed()) {
            (Value::Tuple(_), Some(items)) => each(items).map(Value::tuple),
            (_, Some(items)) => each(items).map(Value::list),
            _ => map(value),
        }
    }
    let character = |&byte: &u8| char::from_u32(u32::from(byte) + if byte.is_ascii() { 0 } else { PRIVATE });
    let to_text = |value: &Value| match value.plain() {
        Value::Bytes(bytes) => Ok(bytes.iter().filter_map(character).collect::<String>().into()),
        Value::Str(_) => Err(value.refuse("bytes")),
        other => Ok(other),
    };
    let to_bytes = |value: &Value| match value {
        Value::Str(text) => Ok(Value::Bytes(text.chars().map(|each| u32::from(each) as u8).collect())),
        other => Ok(other.clone()),
    };
    let mut args = c.args.to_vec();
    if let ("join", [_, items]) = (name, &mut args[..]) {
        items.value = c.interp.collect(&items.value)?.into();
    }
    let args =
        args.iter().map(|arg| Ok(Arg { value: mapped(&arg.value, &to_text)?, ..*arg })).collect::<Result<Vec<_>>>()?;
    mapped(&c.interp.call(c.interp.registry.member("str", name).ok_or_else(Error::unknowable)?, &args)?, &to_bytes)
}

/// What to do with what cannot be encoded or decoded.
#[derive(Clone, Copy, PartialEq)]
pub enum Errors {
    Strict,
    Ignore,
    Replace,
}

pub fn errors(c: &Call) -> Result<Errors> {
    match &*c.str("errors")? {
        "strict" => Ok(Errors::Strict),
        "ignore" => Ok(Errors::Ignore),
        "replace" => Ok(Errors::Replace),
        other => Err(crate::eval::unsupported(&format!("`errors='{other}'`"))),
    }
}

enum Codec {
    /// One byte for each character below this.
    Below(u32),
    /// UTF-8 with a byte-order mark.
    Marked,
    Other(&'static Encoding),
}

fn codec(name: &str) -> Result<Codec> {
    Ok(match name.to_lowercase().replace(['_', ' '], "-").as_str() {
        "ascii" | "us-ascii" => Codec::Below(128),
        "latin-1" | "latin1" | "iso-8859-1" | "l1" => Codec::Below(256),
        "utf-8-sig" => Codec::Marked,
        label => Codec::Other(
            Encoding::for_label_no_replacement(label.as_bytes())
                .ok_or_else(|| crate::eval::unsupported(&format!("the encoding `{name}`")))?,
        ),
    })
}

pub fn decode(bytes: &[u8], encoding: &str, errors: Errors) -> Result<String> {
    reserve(4 * bytes.len() as u128, || "this text".into())?;
    let (text, is_malformed) = match codec(encoding)? {
        Codec::Below(limit) => {
            let character =
                |&byte: &u8| if u32::from(byte) < limit { byte.into() } else { char::REPLACEMENT_CHARACTER };
            (bytes.iter().map(character).collect(), limit == 128 && !bytes.is_ascii())
        }
        Codec::Marked => UTF_8.decode_with_bom_removal(bytes),
        // Only "utf-16" leaves the order of the bytes to a mark.
        Codec::Other(codec) if encoding.ends_with("16") => {
            let (text, _, is_malformed) = codec.decode(bytes);
            (text, is_malformed)
        }
        Codec::Other(codec) => codec.decode_without_bom_handling(bytes),
    };
    match errors {
        Errors::Strict if is_malformed => {
            Err(error!(Code::ValueEncoding, "these bytes are not {encoding} text").raising(Native::UnicodeDecodeError))
        }
        Errors::Ignore if is_malformed => Ok(text.replace(char::REPLACEMENT_CHARACTER, "")),
        _ => Ok(text.into_owned()),
    }
}

fn encode(text: &str, encoding: &str, errors: Errors) -> Result<Value> {
    reserve(2 * text.len() as u128, || "these bytes".into())?;
    let limit = match codec(encoding)? {
        Codec::Below(limit) => limit,
        Codec::Marked => return Ok(["\u{feff}", text].concat().as_bytes().into()),
        Codec::Other(codec) if codec == UTF_8 => return Ok(text.as_bytes().into()),
        Codec::Other(_) => return Err(crate::eval::unsupported(&format!("writing `{encoding}`"))),
    };
    let mut bytes = Vec::new();
    for character in text.chars() {
        match errors {
            _ if u32::from(character) < limit => bytes.push(character as u8),
            Errors::Ignore => {}
            Errors::Replace => bytes.push(b'?'),
            Errors::Strict => {
                return Err(
                    error!(Code::ValueEncoding, "{encoding} has no {character:?}").raising(Native::UnicodeEncodeError)
                );
            }
        }
    }
    Ok(bytes.as_slice().into())
}

fn is_big_endian(c: &Call) -> Result<bool> {
    crate::library::one_of(c, "byteorder", &[("big", true), ("little", false)])
}

fn to_bytes(c: &Call) -> Result<Value> {
    let (number, length, is_signed) =
        (c.read("self", Value::to_int)?, c.int("length")?.max(0) as usize, c.flag("signed")?);
    let bits = 128 - if number < 0 { number.leading_ones() } else { number.leading_zeros() }
        + u32::from(is_signed && number != 0);
    if (number < 0 && !is_signed) || bits as usize > length.saturating_mul(8) {
        fail!(
            Code::ValueOverflow,
            "{number} does not fit in {}",
            count(length, if is_signed { "signed byte" } else { "unsigned byte" })
        );
    }
    reserve(2 * length as u128, || "these bytes".into())?;
    let mut bytes = number.to_le_bytes().to_vec();
    bytes.resize(length, if number < 0 { 0xff } else { 0 });
    if is_big_endian(c)? {
        bytes.reverse();
    }
    Ok(bytes.as_slice().into())
}

fn from_bytes(c: &Call) -> Result<i128> {
    let mut bytes = from_integers(c, c.get("bytes"))?;
    if !is_big_endian(c)? {
        bytes.reverse();
    }
    let start = -i128::from(c.flag("signed")? && bytes.first().is_some_and(|first| *first >= 0x80));
    let number = bytes.iter().try_fold(start, |number, byte| number.checked_mul(256)?.checked_add((*byte).into()));
    number.ok_or_else(|| error!(Code::ValueOverflow, "this number is too large: integers have 128 bits"))
}
