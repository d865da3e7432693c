//! `load` and `save`, and NumPy's own file functions.

use super::{one_of, prelude::*};
use crate::formats::table::{self, Column, Separator};
use crate::formats::{self, Contents, Named, loadtxt, npz};
use crate::limits::check_interrupt;
use crate::ops::{reshape::regrouped, view};

use std::{io::Write, path::PathBuf};

pub fn register(r: &mut Registry) {
    r.space("tsr");
    r.def(
        "load(path, *, columns=None, sep=None, decimal=None, header=None, skip=0, encoding=None)",
        "A tensor from .npy or delimited text, or a dict from .npz, .safetensors, .pt or .onnx. The keywords are for text.",
        "",
        |c| load(c, "path", &table_options(c)?),
    )
    .no_method();
    r.def("save(path, value)", "Writes .npy, .npz, .safetensors, .csv or .png, whole or not at all.", "", |c| {
        let path = target(c, "path", "")?;
        let output = c.interp.output(&path);
        let contents = match c.get("value").plain() {
            dict @ Value::Dict(_) => Contents::Many(named(c.interp.entries(&dict)?)?),
            _ => Contents::One(c.read("value", array)?),
        };
        formats::save(&output, &contents)
    })
    .no_method();

    r.space("numpy");
    r.def(
        "load(file, mmap_mode=None, allow_pickle=False, fix_imports=True, encoding='ASCII')",
        "As tsr's `load`. The file is always copied into memory, and a pickle is always refused.",
        "",
        |c| match c.optional("mmap_mode", Value::to_str)?.as_deref() {
            Some("r+" | "w+") => fail!(Code::SyntaxUnsupported, "tsr does not support writing through a mapped file"),
            _ => match load(c, "file", &table::Options::default()).map_err(Error::if_absent)? {
                dict @ Value::Dict(_) => c.interp.invoke(&c.interp.prelude("_NpzFile")?, [dict]),
                tensor => Ok(tensor),
            },
        },
    )
    .no_method();
    r.def(
        "save(file, arr, allow_pickle=True)",
        "Writes a .npy file, and adds that ending if it is missing.",
        "",
        |c| {
            let path = target(c, "file", ".npy")?;
            formats::save(&c.interp.output(&path), &Contents::One(c.read("arr", array)?))
        },
    )
    .no_method();
    r.def("savez(file, *args, allow_pickle=True, **kwds)", "Writes several tensors to a .npz file.", "", |c| {
        savez(c, false)
    })
    .no_method();
    r.def("savez_compressed(file, *args, allow_pickle=True, **kwds)", "As `savez`, compressed.", "", |c| {
        savez(c, true)
    })
    .no_method();
    r.def(
        "loadtxt(fname, dtype=None, comments='#', delimiter=None, converters=None, skiprows=0, usecols=None, unpack=False, ndmin=0, encoding=None, max_rows=None)",
        "Reads rows of numbers from text, exactly as told.",
        "",
        loadtxt,
    ).no_method();
    r.def(
        "savetxt(fname, X, fmt='%.18e', delimiter=' ', newline='\\n', header='', footer='', comments='# ', encoding=None)",
        "Writes a vector or matrix as UTF-8 text.",
        "",
        savetxt,
    ).no_method();

    r.space("internal");
    r.method("_load_file(path)", |c| load(c, "path", &table::Options::default()).map_err(Error::if_absent));
    r.method("_save_checkpoint(path, value)", |c| {
        let path = target(c, "path", "")?;
        formats::checkpoint::save(&c.interp.output(&path), &super::checkpoint::tree_of(c, c.get("value"), 0)?)
    });
    r.def("_save_parameters(path, tensors, metadata)", "", "", |c| {
        let path = target(c, "path", "")?;
        let metadata = c
            .interp
            .entries(c.get("metadata"))?
            .iter()
            .map(|(key, value)| Ok((c.interp.text(key)?, c.interp.text(value)?)))
            .collect::<Result<_>>()?;
        formats::safetensors::save(&c.interp.output(&path), &named(c.interp.entries(c.get("tensors"))?)?, &metadata)
    });
    r.def("_load_parameters(path)", "", "", |c| {
        let path = c.str("path").map(|path| PathBuf::from(&*path));
        let (tensors, metadata) =
            match path.and_then(|path| formats::safetensors::load(&path, c.interp.depth_for(&path)?)) {
                Err(error) if error.is_unknowable() => return Ok(Value::None),
                loaded => loaded?,
            };
        let tensors = Value::record(tensors.iter().map(|(name, tensor)| (&**name, tensor.clone().into())));
        Ok(Value::tuple([tensors, Value::record(metadata.iter().map(|(key, text)| (&**key, text.as_str().into())))]))
    });
}

fn array(value: &Value) -> Result<Tensor> {
    value.to_array(None)
}

fn natural(value: &Value) -> Result<usize> {
    let number = value.to_i64()?;
    number.try_into().map_err(|_| error!(Code::ValueArgument, "a number of lines cannot be {number}"))
}

/// The file to write, with `ending` added if it lacks it.
fn target(c: &Call, name: &str, ending: &str) -> Result<PathBuf> {
    match c.str(name) {
        Ok(path) => Ok(format!("{}{ending}", path.strip_suffix(ending).unwrap_or(&path)).into()),
        Err(error) if error.is_unknowable() => {
            c.interp.note_save_to_unknown_path();
            Err(error)
        }
        Err(error) => Err(error.help("the path comes first, as in `save(\"x.npy\", x)`")),
    }
}

fn named(entries: Vec<(Value, Value)>) -> Result<Named> {
    let entry = |(key, value): (Value, Value)| {
        let name = key.to_str()?.to_string();
        let tensor = array(&value).map_err(|error| error.within(format_args!("cannot save `{name}`")))?;
        Ok((name, tensor))
    };
    entries.into_iter().map(entry).collect()
}

fn table_options(c: &Call) -> Result<table::Options> {
    let column = |value: &Value| match value {
        Value::Str(name) => Ok(Column::Name(name.to_string())),
        _ => value.to_i64().map(Column::Index),
    };
    let separator = |value: &Value| match value.to_str()?.as_bytes() {
        b" " | b"\\s+" => Ok(Separator::Spaces),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(Separator::Byte(byte)),
        _ => fail!(Code::ValueArgument, "`sep` is one ASCII character, such as ',' or '\\t'"),
    };
    let header = |value: &Value| match value {
        // To pandas, `header=0` means that there is one.
        Value::Int(..) => Err(value.refuse("True or False").help("`skip=` passes over lines before the header")),
        _ => c.interp.truth(value)?.known(),
    };
    Ok(table::Options {
        separator: c.optional("sep", separator)?,
        decimal: c.has("decimal").then(|| one_of(c, "decimal", &[(".", '.'), (",", ',')])).transpose()?,
        header: c.optional("header", header)?,
        skip: c.read("skip", natural)?,
        columns: c.optional("columns", |value| value.to_several()?.iter().map(column).collect())?,
        encoding: c.optional("encoding", Value::to_str)?,
    })
}

fn load(c: &Call, parameter: &str, options: &table::Options) -> Result<Value> {
    let path = PathBuf::from(&*c.str(parameter)?);
    let loaded = formats::load(&path, c.interp.depth_for(&path)?, options)?;
    // The interpreter gives one warning for a place, so a second is told in the first one's help.
    let warning = loaded.warnings.into_iter().reduce(|first, second| first.help(&second.message));
    if let (Some(warning), Some(site)) = (warning, crate::shape::here()) {
        c.interp.warn(warning.label(site.focus(), crate::error::Role::Primary, ""))?;
    }
    let tensors = match loaded.contents {
        Contents::One(tensor) => return Ok(tensor.into()),
        Contents::Nested(tree) => return Ok(super::checkpoint::value_of(tree, c.interp.gpu())),
        Contents::Many(named) => Value::record(named.iter().map(|(name, tensor)| (&**name, tensor.clone().into()))),
    };
    if loaded.unread.is_empty() {
        return Ok(tensors);
    }
    let reasons = Value::record(loaded.unread.iter().map(|(name, why)| (&**name, why.message.as_str().into())));
    c.interp.invoke(&c.interp.prelude("_PartlyRead")?, [tensors, reasons])
}

fn savez(c: &Call, is_compressed: bool) -> Result<()> {
    let path = target(c, "file", ".npz")?;
    let output = c.interp.output(&path);
    let positional: Vec<_> = c.rest("args").into_iter().zip(0..).map(|(x, at)| (format!("arr_{at}"), x)).collect();
    if let Some((name, _)) = positional.iter().find(|(name, _)| c.spells(name)) {
        fail!(Code::ValueArgument, "`{name}` is already the name of a tensor that is given by position");
    }
    let keywords = c.keywords().map(|(name, value)| (name.into(), value.clone()));
    let entries = keywords.chain(positional.into_iter().map(|(name, value)| (name.into(), value)));
    npz::save(&output, &named(entries.collect())?, is_compressed)
}

fn loadtxt(c: &Call) -> Result<Tensor> {
    if c.has("converters") {
        fail!(Code::SyntaxUnsupported, "tsr does not support `converters`");
    }
    let least_rank = c.int("ndmin")?;
    if !(0..=2).contains(&least_rank) {
        fail!(Code::ValueArgument, "`ndmin` is 0, 1 or 2, not {least_rank}");
    }
    let character = |value: &Value| {
        value.to_str()?.parse().map_err(|_| error!(Code::ValueArgument, "`delimiter` is one character, or None"))
    };
    let comments: Option<Vec<_>> =
        c.optional("comments", |all| all.to_several()?.iter().map(Value::to_str).collect())?;
    let options = loadtxt::Options {
        dtype: c.dtype()?.unwrap_or(DType::F64),
        comments: comments.into_iter().flatten().filter(|mark| !mark.is_empty()).collect(),
        delimiter: c.optional("delimiter", character)?,
        skip: c.read("skiprows", natural)?,
        columns: c.optional("usecols", |all| all.to_several()?.iter().map(Value::to_i64).collect())?,
        max_rows: c.optional("max_rows", natural)?.unwrap_or(usize::MAX),
        encoding: c.optional("encoding", Value::to_str)?,
    };
    let path = PathBuf::from(&*c.str("fname")?);
    let table = loadtxt::load(&path, c.interp.depth_for(&path)?, &options).map_err(Error::if_absent)?;
    let mut axes: Axes = table.axes.iter().filter(|axis| least_rank == 2 || !axis.is_unit()).cloned().collect();
    axes.extend((axes.is_empty() && least_rank == 1).then(|| table.axes[0].clone()));
    let table = regrouped(&table, axes)?;
    if c.flag("unpack")? { view::reversed_axes(&table) } else { Ok(table) }
}

fn savetxt(c: &Call) -> Result<()> {
    let path = target(c, "fname", "")?;
    let (output, x) = (c.interp.output(&path), c.read("X", array)?);
    if !(1..=2).contains(&x.rank()) {
        return Err(error!(Code::ShapeRank, "`savetxt` takes a vector or a matrix, not {x}").blame(&x));
    }
    if formats::extension(&path) == "gz" {
        fail!(Code::SyntaxUnsupported, "tsr does not support compressed text");
    }
    let x = view::padded_right(&x, 2)?;
    let width = x.size(1).known().map(|width| width as usize);
    let formats: Vec<_> = c.read("fmt", |all| all.to_several()?.iter().map(Value::to_str).collect())?;
    let given = match (c.get("fmt"), &formats[..]) {
        (Value::Str(format), _) => Some(format.replace("%%", "").matches('%').count()).filter(|fields| *fields != 1),
        (_, each) => Some(each.len()),
    };
    if let Some((given, width)) = given.zip(width).filter(|(given, width)| given != width) {
        let error = error!(Code::ValueArgument, "`fmt` has {}, for {}", count(given, "format"), count(width, "column"));
        return Err(error.blame(&x));
    }
    let (delimiter, newline, mark) = (c.str("delimiter")?, c.str("newline")?, c.str("comments")?);
    let comment = |name| match &*c.str(name)? {
        "" => Ok::<_, Error>(String::new()),
        text => Ok(format!("{mark}{}{newline}", text.replace('\n', &format!("\n{mark}")))),
    };
    let (header, footer, encoding) = (comment("header")?, comment("footer")?, c.optional("encoding", Value::to_str)?);
    let writes_as_utf8 = |name: String| match name.strip_prefix("utf") {
        Some(variant) => variant == "8",
        None => header.is_ascii() && footer.is_ascii(),
    };
    if !encoding.is_none_or(|name| writes_as_utf8(name.to_lowercase().replace(['-', '_'], ""))) {
        fail!(Code::SyntaxUnsupported, "tsr does not support writing text in any encoding but UTF-8");
    }
    output.write([&x], |out| {
        let width = x.axes[1].len();
        crate::limits::reserve(width as u128 * 128, || format!("a row of {width} numbers"))?;
        let template =
            if given.is_some() { formats.join(&delimiter) } else { vec![&*formats[0]; width].join(&delimiter) };
        out.write_all(header.as_bytes())?;
        for row in 0..x.axes[0].len() {
            check_interrupt()?;
            write!(out, "{}{newline}", c.interp.format_percent(&template, &row_of(&x, row)?)?)?;
        }
        Ok(out.write_all(footer.as_bytes())?)
    })
}

/// As NumPy's scalars, which `%s` writes with the digits of their dtype.
fn row_of(matrix: &Tensor, row: usize) -> Result<Value> {
    let items = matrix.read(|view| {
        let ((_, row_stride), (width, stride)) = (view.layout.axes[0], view.layout.axes[1]);
        let element = |column| view.at(view.layout.offset + row as isize * row_stride + column * stride);
        Value::tuple((0..width as isize).map(|column| Tensor::scalar(view.dtype, element(column))))
    });
    items.ok_or_else(Error::unknowable)
}
