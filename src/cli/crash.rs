//! `tsr explain-crash`, to which the package `tsr_shapes` describes an exception that Python has raised.

use super::Session;
use crate::code::{Code, Family};
use crate::error::{Error, Result};
use crate::eval::{Event, Fact, Interp, Launch, Mode, Recollection, Sink};
use crate::explain::Explainer;
use crate::render::report;
use crate::syntax::Source;
use serde::Deserialize;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::{rc::Rc, sync::Arc};

#[derive(Deserialize)]
struct Crash {
    /// The script, or the cells so far, each as its name, its text and its number.
    sources: Vec<(String, String, Option<usize>)>,
    arguments: Vec<String>,
    import_folders: Vec<PathBuf>,
    facts: Vec<Fact>,
    /// The statement of the top level that was running.
    outermost: (String, usize),
    /// The user's innermost statement: its file, and its first and last line.
    failing: (String, usize, usize),
    message: String,
}

impl Crash {
    /// Whether tsr has met the error that Python has.
    fn is(&self, error: &Error) -> bool {
        let (file, first, last) = &self.failing;
        let is_there = error.primary().is_some_and(|span| {
            Path::new(file).ends_with(&span.source.name) && (*first..=*last).contains(&span.line())
        });
        let message = self.message.to_lowercase();
        let words = match (error.family(), error.code) {
            (_, Code::TypeDevice) => "device cuda cpu",
            (_, Code::TypeDtype | Code::TypeCast | Code::TypeIndex) => "type float long double half int bool byte cast",
            (Family::Shape, _) => {
                "shape size dim axis axes broadcast channel unpack element length rank bound indices 1d 2d 3d 4d 5d scalar ambiguous"
            }
            (_, Code::ValueGradient) => "grad graph",
            _ => return false,
        };
        let numbers = Vec::from_iter(
            message.split(|next: char| !next.is_ascii_digit()).filter_map(|word| word.parse::<i64>().ok()),
        );
        let mut sizes = error.operands.iter().filter_map(|operand| operand.clashing_axis()?.size.known());
        let has_its_sizes = numbers.len() < 2 || sizes.all(|size| numbers.contains(&size));
        is_there && has_its_sizes && words.split(' ').any(|word| message.contains(word))
    }
}

/// Stands before the search for origins and fixes, which no other finding is worth.
struct OnlyTheCrash(Rc<Crash>, Explainer);

impl Sink for OnlyTheCrash {
    fn emit(&self, event: Event) -> Result<()> {
        match event {
            Event::Error(error) if self.0.is(error) => self.1.emit(event).and(Err(Error::interrupted())),
            Event::Started(..) => self.1.emit(event),
            _ => Ok(()),
        }
    }
}

#[derive(Default)]
struct Found(RefCell<Option<Error>>);

impl Sink for Found {
    fn emit(&self, event: Event) -> Result<()> {
        if let Event::Error(error) = event {
            self.0.replace(Some(error.clone()));
        }
        Ok(())
    }
}

impl Session {
    /// Writes the report, or nothing.
    pub(super) fn explain_crash(&self) -> std::result::Result<(), String> {
        let crash: Rc<Crash> =
            Rc::new(serde_json::from_reader(std::io::stdin().lock()).map_err(|why| why.to_string())?);
        // What is known keeps its history, which gives origins and fixes. So it gives way only if it must.
        if let Some(error) = [false, true].into_iter().find_map(|overrides| self.follow_to(&crash, overrides)) {
            self.output.show(report(&error, false, self.output.style()).trim_end());
        }
        Ok(())
    }

    fn follow_to(&self, crash: &Rc<Crash>, overrides: bool) -> Option<Error> {
        let recollection =
            Recollection { facts: crash.facts.clone(), outermost: Some(crash.outermost.clone()), overrides };
        let mut launch =
            Launch { recollection: Arc::new(recollection), follows_checks: false, ..self.launch(Mode::Check) };
        launch.arguments = Some(crash.arguments.clone());
        launch.import_folders.extend_from_slice(&crash.import_folders);
        let found = Rc::<Found>::default();
        let sink = Rc::new(OnlyTheCrash(crash.clone(), Explainer::new(found.clone(), &launch)));
        let interp = Interp::new(Mode::Check, self.registry.clone(), self.files.clone(), &launch, sink);
        let run = |(name, text, cell): &(String, String, Option<usize>)| {
            interp.run(Source::in_cell(name, text, 1, *cell), false)
        };
        // It is interrupted once it has been found.
        let _ = crash.sources.iter().try_for_each(run).and_then(|()| interp.check_uncalled());
        found.0.take()
    }
}
