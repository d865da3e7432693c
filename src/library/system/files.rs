//! Files and folders, for `io`, `os` and `pathlib`. No file stays open between two calls.

use crate::formats::{Depth, Output};
use crate::library::prelude::*;
use crate::limits::{check_interrupt, reserve};
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::{any::Any, rc::Rc};

/// Ctrl-C and the memory cap are seen to after this many bytes.
const STRIDE: u64 = 4 << 20;

pub fn register(r: &mut Registry) {
    r.method("_read_file(path, start, size)", |c| {
        let path = readable(c)?;
        if c.interp.mode == crate::eval::Mode::Check {
            c.interp.imports.files.note_read(&path);
        }
        let size = c.optional("size", Value::to_i64)?.map_or(u64::MAX, i64::unsigned_abs);
        Ok(Value::Bytes(read(c, &path, c.int("start")?.unsigned_abs(), size)?.into()))
    });
    r.method("_replace_file(path, data)", |c| {
        changing(c, |output| {
            let data = c.read("data", Value::to_bytes)?;
            output.write([], |out| Ok(out.write_all(&data)?))
        })
    });
    // With `start` None it appends. It makes a file that is not there.
    r.method("_write_into_file(path, data, start)", |c| {
        changing(c, |output| {
            let (data, start) = (c.read("data", Value::to_bytes)?, c.optional("start", Value::to_i64)?);
            write_into(output.path, &data, start.map(i64::unsigned_abs)).map_err(cannot_write(c, output.path))
        })
    });
    r.method("_make_folder(path)", |c| {
        changing(c, |output| std::fs::create_dir(output.path).map_err(cannot_write(c, output.path)))
    });
    r.method("_would_change(path)", |c| changing(c, |_| Ok(())));
    r.method("_list_folder(path)", |c| {
        let path = readable(c)?;
        c.interp.require_settled_folder(&path)?;
        let name = |entry: io::Result<std::fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
        let names = path.read_dir().and_then(|entries| entries.map(name).collect::<io::Result<Vec<_>>>());
        let mut names = names.map_err(cannot_read(c, &path))?;
        // A file such as `.gitkeep` holds the place of data that is not in the repository.
        if c.interp.mode == crate::eval::Mode::Check
            && !names.is_empty()
            && names.iter().all(|name| name.starts_with('.'))
        {
            return Err(crate::error::Error::unknowable());
        }
        names.sort();
        Ok(Value::list(names))
    });
    // Gives "file", "folder", "link" or "other", or None if nothing has that name.
    r.method("_file_kind(path, follows_links)", |c| {
        let facts = facts(c, &readable(c)?)?.inspect_err(|_| c.interp.note_absence());
        Ok(facts.map_or(Value::None, |facts| kind(&facts).into()))
    });
    // Gives the size, and when it was last changed.
    r.method("_file_facts(path, follows_links)", |c| {
        let path = readable(c)?;
        let facts = facts(c, &path)?.map_err(cannot_read(c, &path))?;
        let age = facts.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        Ok(Value::tuple([Value::from(i128::from(facts.len())), age.unwrap_or_default().as_secs_f64().into()]))
    });
    r.method("_resolved_path(path)", |c| {
        c.interp.refuse_in_hint()?;
        Ok(text(Path::new(&*c.str("path")?).canonicalize().ok()))
    });
    r.method("_current_folder()", |_| Ok(text(Some(std::env::current_dir()?))));
    r.method("_home_folder()", |_| Ok(text(dirs::home_dir())));
    r.method("_processors()", |_| Ok(std::thread::available_parallelism().map_or(1, usize::from)));
}

fn text(path: Option<PathBuf>) -> Value {
    path.map_or(Value::None, |path| path.to_string_lossy().as_ref().into())
}

/// The argument `path`, unless it names something that the program would have changed.
fn readable(c: &Call) -> Result<PathBuf> {
    let path = PathBuf::from(&*c.str("path")?);
    c.interp.depth_for(&path).map(|_| path)
}

/// Makes a change, or only notes it where nothing may be written.
fn changing(c: &Call, change: impl FnOnce(&Output) -> Result<()>) -> Result<()> {
    c.interp.refuse_in_hint()?;
    let path = match c.str("path") {
        Err(error) if error.is_unknowable() => {
            c.interp.note_save_to_unknown_path();
            return Ok(());
        }
        path => PathBuf::from(&*path?),
    };
    let output = c.interp.output(&path);
    if output.is_rehearsal { Ok(()) } else { change(&output) }
}

fn facts(c: &Call, path: &Path) -> Result<io::Result<Metadata>> {
    Ok(if c.flag("follows_links")? { path.metadata() } else { path.symlink_metadata() })
}

fn kind(facts: &Metadata) -> &'static str {
    let kinds = [(facts.is_file(), "file"), (facts.is_dir(), "folder"), (facts.is_symlink(), "link")];
    kinds.iter().find(|kind| kind.0).map_or("other", |kind| kind.1)
}

/// Asked before opening, because opening a pipe can wait for ever, and a device may never end.
fn refuse_device(path: &Path) -> io::Result<()> {
    match path.metadata() {
        Ok(facts) if kind(&facts) == "other" => Err(io::Error::other("It is a device or pipe, not a file")),
        _ => Ok(()),
    }
}

fn read(c: &Call, path: &Path, start: u64, size: u64) -> Result<Vec<u8>> {
    let open = || {
        refuse_device(path)?;
        let mut file = File::open(path)?;
        if file.metadata()?.is_dir() {
            // The system words this error, which only reading gives.
            file.read_exact(&mut [0])?;
        }
        let expected = file.metadata()?.len().saturating_sub(start).min(size);
        file.seek(SeekFrom::Start(start)).map(|_| (file.take(size), expected))
    };
    let (mut file, expected) = open().map_err(cannot_read(c, path))?;
    if c.interp.depth_for(path)? == Depth::Glance && expected > STRIDE {
        return Err(Error::unknowable());
    }
    // Twice, since the bytes are copied into their value.
    let make_room = |bytes: u64| reserve(2 * u128::from(bytes), || format!("reading {}", path.display()));
    make_room(expected)?;
    let mut bytes = Vec::with_capacity(expected as usize);
    while file.by_ref().take(STRIDE).read_to_end(&mut bytes).map_err(cannot_read(c, path))? > 0 {
        check_interrupt()?;
        // Some files are longer than they claim.
        if bytes.len() as u64 > expected {
            make_room(bytes.len() as u64)?;
        }
    }
    Ok(bytes)
}

fn write_into(path: &Path, data: &[u8], start: Option<u64>) -> io::Result<()> {
    refuse_device(path)?;
    let mut file = File::options().create(true).write(true).append(start.is_none()).truncate(false).open(path)?;
    let length = file.metadata()?.len();
    file.seek(SeekFrom::Start(start.unwrap_or(length)))?;
    // A full disk must not leave half of the data at the end.
    file.write_all(data).inspect_err(|_| drop(file.set_len(length)))
}

fn cannot_read(c: &Call, path: &Path) -> impl Fn(io::Error) -> Error {
    move |why| os_error(c, Code::FileRead, path, &why)
}

fn cannot_write(c: &Call, path: &Path) -> impl Fn(io::Error) -> Error {
    move |why| os_error(c, Code::FileWrite, path, &why)
}

/// With the exception that Python raises, for a handler to get.
fn os_error(c: &Call, code: Code, path: &Path, why: &io::Error) -> Error {
    let (reason, name) = (why.to_string(), path.to_string_lossy());
    let reason = reason.split(" (os error").next().unwrap_or_default();
    let class = match why.kind() {
        ErrorKind::NotFound => Native::FileNotFoundError,
        ErrorKind::AlreadyExists => Native::FileExistsError,
        ErrorKind::IsADirectory => Native::IsADirectoryError,
        ErrorKind::NotADirectory => Native::NotADirectoryError,
        ErrorKind::PermissionDenied => Native::PermissionError,
        _ => Native::OsError,
    };
    let verb = code.name();
    let mut error = error!(code, "cannot {verb} {name}: {}", reason.to_lowercase()).raising(class).if_absent();
    if let Some(number) = why.raw_os_error() {
        let details = [i64::from(number).into(), reason.into(), name.as_ref().into()];
        let exception = c.interp.invoke(&c.interp.class(class).clone().into(), details);
        error.exception = exception.ok().map(|exception| Rc::new(exception) as Rc<dyn Any>);
    }
    if path.as_os_str().is_empty() {
        error.message = format!("cannot {verb} a file whose name is empty");
        return error.help("if an argument of the script gives the name, pass it after `--`, or in `# tsr: args …`");
    }
    if class == Native::FileNotFoundError && path.is_relative() {
        return error.help("paths are relative to the current folder, not to the script");
    }
    error
}
