//! The protocol's frames, and its names for files.

use lsp_server::Message;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

const LENGTH: &str = "content-length:";
const LARGEST_MESSAGE: u64 = 128 << 20;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The next message that is well formed, or `None` at the end. lsp-server's own reader cannot go on after one that is not.
pub fn read(input: &mut impl BufRead) -> Option<Message> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        input.take(LARGEST_MESSAGE).read_until(b'\n', &mut line).ok().filter(|read| *read > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if let Some((_, number)) = line.rsplit_once(LENGTH) {
            length = number.trim().parse::<u64>().ok().filter(|length| *length <= LARGEST_MESSAGE);
        } else if line.trim().is_empty()
            && let Some(length) = length.take()
        {
            let mut body = Vec::new();
            input.take(length).read_to_end(&mut body).ok()?;
            if let Ok(message) = serde_json::from_slice(&body) {
                return Some(message);
            }
        }
    }
}

pub fn write(message: impl Into<Message>) {
    // A client that has gone closes the input too, which ends the server.
    let _ = message.into().write(&mut io::stdout().lock());
}

/// A text that has never been saved lies in the current folder.
pub fn path_of(uri: &str) -> PathBuf {
    let decoded = percent_decode_str(uri).decode_utf8_lossy();
    match decoded.strip_prefix("file://") {
        Some(path) if cfg!(windows) => path.trim_start_matches('/').into(),
        Some(path) => path.strip_prefix("localhost").unwrap_or(path).into(),
        None => std::path::absolute(decoded.replace([':', '/', '\\'], "-")).unwrap_or_default(),
    }
}

pub fn uri_of(path: &Path) -> String {
    let path =
        if cfg!(windows) { format!("/{}", path.display()).replace('\\', "/") } else { path.display().to_string() };
    format!("file://{}", utf8_percent_encode(&path, ESCAPED))
}
