//! A program as it is given: a script, a notebook or a model.

use super::import;
use crate::error::{Error, Result, Role, error};
use crate::eval::{Event, Interp};
use crate::formats::{notebook::Notebook, onnx};
use crate::import::Disk;
use crate::syntax::{MAX_SOURCE_BYTES, Source};
use std::{path::Path, rc::Rc};

/// One that has been read, but may not be text.
pub struct Script {
    pub name: String,
    pub bytes: Vec<u8>,
    notebook: Option<Notebook>,
}

impl Script {
    pub fn new(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into(), notebook: None }
    }

    pub fn read(files: &Disk, path: &Path) -> std::result::Result<Self, String> {
        let name = if path == "-" { "<stdin>".into() } else { path.to_string_lossy() };
        let failure = |why: &dyn std::fmt::Display| format!("cannot read {name}: {why}");
        if Notebook::is_at(path) {
            files.note_read(path);
            // Its outputs may be far larger than any source.
            let bytes = std::fs::read(path).map_err(|why| failure(&why))?;
            return Ok(Self {
                notebook: Some(Notebook::of(&bytes).map_err(|why| failure(&why))?),
                ..Self::new(&name, [])
            });
        }
        let bytes = match path {
            _ if path == "-" => Source::read_from(std::io::stdin()),
            _ if onnx::is_model(path) => Ok(Vec::new()),
            _ => files.read(path),
        };
        Ok(Self::new(&name, bytes.map_err(|why| failure(&why))?))
    }

    pub fn is_model(&self) -> bool {
        self.bytes.is_empty() && onnx::is_model(Path::new(&self.name))
    }

    pub fn run(&self, interp: &Rc<Interp>, first_line: usize, shows_values: bool) -> Result<()> {
        match &self.notebook {
            Some(Notebook::Python(cells)) => {
                for (number, text) in cells {
                    match text.len() {
                        ..=MAX_SOURCE_BYTES => {
                            interp.run(Source::in_cell(&self.name, text, 1, Some(*number)), shows_values)?
                        }
                        _ => self.run_text(interp, text.as_bytes(), 1, false)?,
                    }
                    if interp.has_stopped.get() {
                        break;
                    }
                }
                Ok(())
            }
            Some(Notebook::Other(language)) => {
                let warning = error!(Code::CheckSkipped, "{} is skipped, as its language is {language}", self.name);
                interp.warn(warning.label(Source::new(&self.name, "", 1).whole(), Role::Primary, ""))
            }
            None if self.is_model() => import::run_model(interp, Path::new(&self.name)),
            None => self.run_text(interp, &self.bytes, first_line, shows_values),
        }
    }

    fn run_text(&self, interp: &Interp, bytes: &[u8], first_line: usize, shows_values: bool) -> Result<()> {
        match Source::decode(&self.name, bytes, first_line) {
            Ok(source) => interp.run(source, shows_values),
            Err(fault) => interp.emit(Event::Error(&Error::from(fault))),
        }
    }
}
