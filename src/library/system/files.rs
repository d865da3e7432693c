//! Files and folders, for `io`, `os` and `pathlib`. No file stays open between two calls.

use crate::formats::{Depth, Output};
use crate::library::prelude::*;
use crate::limits::{check_interrupt, reserve};
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// Ctrl-C and the memory cap are seen to after this many bytes.
const STRIDE: u64 = 4 << 20;

pub fn register(r: &mut Registry) {
    r.def("_read_file(path, start, size)", "", "", |c| {
        let path = readable(c)?;
        let size = c.optional("size", Value::to_i64)?.map_or(u64::MAX, i64::unsigned_abs);
        Ok(Value::Bytes(read(&path, c.int("start")?.unsigned_abs(), size, c.interp.depth_for(&path)?)?.into()))
    });
    r.def("_replace_file(path, data)", "", "", |c| {
        changing(c, |output| {
            let data = c.read("data", Value::to_bytes)?;
            output.write([], |out| Ok(out.write_all(&data)?))
        })
    });
    // With `start` None it appends. It makes a file that is not there.
    r.def("_write_into_file(path, data, start)", "", "", |c| {
        changing(c, |output| {
            let (data, start) = (c.read("data", Value::to_bytes)?, c.optional("start", Value::to_i64)?);
            write_into(output.path, &data, start.map(i64::unsigned_abs)).map_err(cannot_write(output.path))
        })
    });
    r.def("_make_folder(path)", "", "", |c| {
        changing(c, |output| std::fs::create_dir(output.path).map_err(cannot_write(output.path)))
    });
    r.def("_would_change(path)", "", "", |c| changing(c, |_| Ok(())));
    r.def("_list_folder(path)", "", "", |c| {
        let path = readable(c)?;
        c.interp.require_settled_folder(&path)?;
        let name = |entry: io::Result<std::fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
        let names = path.read_dir().and_then(|entries| entries.map(name).collect::<io::Result<Vec<_>>>());
        let mut names = names.map_err(cannot_read(&path))?;
        names.sort();
        Ok(Value::list(names))
    });
    // Gives "file", "folder", "link" or "other", or None if nothing has that name.
    r.def("_file_kind(path, follows_links)", "", "", |c| {
        Ok(facts(c, &readable(c)?)?.map_or(Value::None, |facts| kind(&facts).into()))
    });
    // Gives the size, and when it was last changed.
    r.def("_file_facts(path, follows_links)", "", "", |c| {
        let path = readable(c)?;
        let facts = facts(c, &path)?.map_err(cannot_read(&path))?;
        let age = facts.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        Ok(Value::tuple([Value::from(i128::from(facts.len())), age.unwrap_or_default().as_secs_f64().into()]))
    });
    r.def("_resolved_path(path)", "", "", |c| {
        c.interp.refuse_in_hint()?;
        Ok(text(Path::new(&*c.str("path")?).canonicalize().ok()))
    });
    r.def("_current_folder()", "", "", |_| Ok(text(Some(std::env::current_dir()?))));
    r.def("_home_folder()", "", "", |_| Ok(text(dirs::home_dir())));
    r.def("_processors()", "", "", |_| Ok(std::thread::available_parallelism().map_or(1, usize::from)));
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

fn read(path: &Path, start: u64, size: u64, depth: Depth) -> Result<Vec<u8>> {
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
    let (mut file, expected) = open().map_err(cannot_read(path))?;
    if depth == Depth::Glance && expected > STRIDE {
        return Err(Error::unknowable());
    }
    // Twice, since the bytes are copied into their value.
    let make_room = |bytes: u64| reserve(2 * u128::from(bytes), || format!("reading {}", path.display()));
    make_room(expected)?;
    let mut bytes = Vec::with_capacity(expected as usize);
    while file.by_ref().take(STRIDE).read_to_end(&mut bytes).map_err(cannot_read(path))? > 0 {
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

fn cannot_read(path: &Path) -> impl Fn(io::Error) -> Error {
    move |why| os_error("file::read", path, &why)
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    move |why| os_error("file::write", path, &why)
}

/// In Python's words, and as the exception that Python raises.
fn os_error(code: &'static str, path: &Path, why: &io::Error) -> Error {
    use crate::native::Native;
    let reason = why.to_string();
    let reason = reason.split(" (os error").next().unwrap_or_default();
    let number = why.raw_os_error().map_or(String::new(), |number| format!("[Errno {number}] "));
    let error = error!(code, "{number}{reason}: '{}'", path.display());
    match why.kind() {
        ErrorKind::NotFound => {
            error.help("paths are relative to the current folder, not to the script").raising(Native::FileNotFoundError)
        }
        ErrorKind::AlreadyExists => error.raising(Native::FileExistsError),
        ErrorKind::IsADirectory => error.raising(Native::IsADirectoryError),
        ErrorKind::NotADirectory => error.raising(Native::NotADirectoryError),
        ErrorKind::PermissionDenied => error.raising(Native::PermissionError),
        _ => error,
    }
}
