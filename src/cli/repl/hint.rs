//! What the line that is being typed would give.

use crate::code::Family;
use crate::error::{Result, joined};
use crate::eval::{Event, Interp, Purpose, Sink, signature};
use crate::limits::briefly;
use crate::render::type_text;
use crate::syntax::tokens::open_call;
use crate::syntax::{Readiness, Source, readiness};
use crate::value::Value;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Less than the time between two keys.
const TIME: Duration = Duration::from_millis(25);
/// One step that cannot be interrupted, such as copying a huge list, ends the hints for its line.
const FAR_TOO_LONG: Duration = Duration::from_millis(200);
const LARGEST_ALLOCATION: usize = 1 << 20;
const LONGEST_CODE: usize = 1000;
/// What is parsed is never freed, so the hints of one run may parse only this many bytes.
const PARSED_BYTES: usize = 2 << 20;

/// What an input gave. The text is made at once, while the dims' facts are those of the rehearsal.
#[derive(Default)]
struct Outcome {
    value: RefCell<Option<Value>>,
    texts: RefCell<Vec<String>>,
}

impl Sink for Outcome {
    fn emit(&self, event: Event) -> Result<()> {
        let mut texts = self.texts.borrow_mut();
        match event {
            Event::Value(value, interp, _) if !value.is_opaque() => {
                *texts = vec![signature(interp, value).unwrap_or_else(|| type_text(value))];
                self.value.replace(Some(value.clone()));
            }
            Event::Assigned(_, value, _) if !value.is_opaque() => texts.push(type_text(value)),
            // Other errors are mostly of a word that is half typed.
            Event::Error(error) => {
                *texts = Vec::from_iter((error.family() == Family::Shape).then(|| format!("✗ {}", error.message)))
            }
            _ => {}
        }
        Ok(())
    }
}

/// Tries code on the REPL's variables, quickly and without any effect.
#[derive(Default)]
pub struct Oracle {
    /// By their code. The variables stay as they are while one line is typed.
    known: RefCell<FxHashMap<String, Rc<Outcome>>>,
    parsed_bytes: Cell<usize>,
    has_overrun: Cell<bool>,
    /// An editor's next key does not wait for it.
    is_patient: bool,
}

impl Oracle {
    pub fn patient() -> Self {
        Self { is_patient: true, ..Self::default() }
    }

    pub fn begin_line(&mut self) {
        *self = Self { parsed_bytes: self.parsed_bytes.clone(), ..Self::default() };
    }

    fn outcome(&self, interp: &Interp, code: &str) -> Option<Rc<Outcome>> {
        let code = code.trim();
        if let Some(known) = self.known.borrow().get(code) {
            return Some(known.clone());
        }
        let parsed_bytes = self.parsed_bytes.get() + code.len();
        let is_affordable = code.len() <= LONGEST_CODE && parsed_bytes <= PARSED_BYTES && !self.has_overrun.get();
        if !is_affordable || readiness(code) != Readiness::Complete {
            return None;
        }
        self.parsed_bytes.set(parsed_bytes);
        let (outcome, started) = (Rc::<Outcome>::default(), Instant::now());
        let rehearse = || interp.rehearse(Source::new("<hint>", code, 1), Purpose::Hint, outcome.clone());
        let time = if self.is_patient { 80 * TIME } else { TIME };
        let has_finished = briefly(time, LARGEST_ALLOCATION, rehearse).is_some_and(|result| result.is_ok());
        self.has_overrun.set(started.elapsed() > FAR_TOO_LONG.max(time));
        has_finished.then(|| self.known.borrow_mut().entry(code.into()).or_insert(outcome).clone())
    }

    pub fn value(&self, interp: &Interp, code: &str) -> Option<Value> {
        self.outcome(interp, code)?.value.borrow().clone()
    }

    /// The signature of the call that `code` leaves open.
    pub fn open_signature(&self, interp: &Interp, code: &str) -> Option<String> {
        signature(interp, &self.value(interp, open_call(code)?)?)
    }

    /// The type of `code`, or its shape error, or the signature of the call that the cursor is in.
    pub fn hint(&self, interp: &Interp, code: &str, cursor: usize) -> Option<String> {
        let result = self.outcome(interp, code).map(|outcome| joined(&*outcome.texts.borrow()));
        result.filter(|text| !text.is_empty()).or_else(|| self.open_signature(interp, &code[..cursor]))
    }
}
