//! One trial: a check of the program from its start, with or without an edit.

use crate::code::Code;
use crate::error::{Error, Fix, Result};
use crate::eval::{Event, Interp, Launch, Mode, OUT_OF_STEPS, Registry, Sink};
use crate::import::Disk;
use crate::syntax::{Source, Span};
use rustc_hash::FxHashSet;
use std::cell::{Cell, RefCell};
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

/// What starting a search or a trial takes, and what a finding does, in steps of the program.
pub const COST_OF_STARTING: u64 = 25_000;
const COST_OF_A_FINDING: u64 = 1000;

/// A source, in a form that another thread can take.
pub struct Text {
    name: String,
    pub text: String,
    first_line: usize,
    cell: Option<usize>,
    /// The bytes of the original that have been replaced, each with the length of what stands for them.
    edits: Vec<(Range<usize>, usize)>,
}

impl Text {
    pub fn of(source: &Source) -> Self {
        Self {
            name: source.name.clone(),
            text: source.text.clone(),
            first_line: source.first_line,
            cell: source.cell,
            edits: Vec::new(),
        }
    }

    pub fn after(fix: &Fix) -> Self {
        let source = fix.edits[0].0.source;
        let edits = fix.edits.iter().map(|(old, new)| (old.start()..old.end(), new.len())).collect();
        Self { text: fix.applied(source.whole()), edits, ..Self::of(source) }
    }

    fn is(&self, name: &str, first_line: usize, cell: Option<usize>) -> bool {
        self.name == name && self.first_line == first_line && self.cell == cell
    }

    /// Where a byte stood before the edits. One of a replacement may stand for any that it replaces.
    fn original_of(&self, mut at: usize) -> RangeInclusive<usize> {
        for (old, length) in &self.edits {
            if at < old.start {
                break;
            }
            if at <= old.start + length {
                return old.start..=old.end;
            }
            at = at - length + old.len();
        }
        at..=at
    }
}

/// An expression, by its place in the program without edits.
#[derive(Clone)]
struct Place {
    file: (String, usize, Option<usize>),
    start: RangeInclusive<usize>,
    end: RangeInclusive<usize>,
}

impl Place {
    fn of(span: Span, edited: Option<&Text>) -> Self {
        let edited = edited.filter(|text| text.is(&span.source.name, span.source.first_line, span.source.cell));
        let original = |at| edited.map_or(at..=at, |text| text.original_of(at));
        Self {
            file: (span.source.name.clone(), span.source.first_line, span.source.cell),
            start: original(span.start()),
            end: original(span.end()),
        }
    }

    fn may_be(&self, other: &Self) -> bool {
        let overlap =
            |a: &RangeInclusive<usize>, b: &RangeInclusive<usize>| a.start() <= b.end() && b.start() <= a.end();
        self.file == other.file && overlap(&self.start, &other.start) && overlap(&self.end, &other.end)
    }
}

/// A diagnostic, as far as it survives an edit.
#[derive(Clone)]
pub struct Finding {
    place: Place,
    pub code: Code,
    message: String,
    /// The number of operations before it.
    pub when: usize,
}

impl Finding {
    pub fn of(diagnostic: &Error) -> Option<Self> {
        Self::in_trial(diagnostic, None, 0)
    }

    fn in_trial(diagnostic: &Error, edited: Option<&Text>, when: usize) -> Option<Self> {
        let span = diagnostic.site.map(|site| site.span).or(diagnostic.primary())?;
        // Unknown sizes are numbered as they arise.
        let mut parts = diagnostic.message.split('?');
        let start = parts.next().unwrap_or_default().to_string();
        let message =
            parts.fold(start, |text, part| text + part.trim_start_matches(|next: char| next.is_ascii_digit()));
        Some(Self { place: Place::of(span, edited), code: diagnostic.code, message, when })
    }

    pub fn is_at(&self, other: &Self) -> bool {
        self.code == other.code && self.place.may_be(&other.place)
    }

    /// One whose words change with an edit depends on that edit.
    fn is_same(&self, other: &Self) -> bool {
        self.is_at(other) && self.message == other.message
    }

    pub fn is_out_of_steps(&self) -> bool {
        self.message == OUT_OF_STEPS
    }
}

/// What a trial has seen.
#[derive(Default)]
pub struct Record {
    pub findings: Vec<Finding>,
    pub operations: usize,
    /// Whether it has ended at a finding that was not allowed.
    pub has_objected: bool,
    succeeded: Vec<Place>,
}

impl Record {
    /// Whether the operation of a finding has given a tensor.
    pub fn has_got_past(&self, finding: &Finding) -> bool {
        self.succeeded.iter().any(|place| place.may_be(&finding.place))
    }
}

struct Witness {
    edited: Option<Rc<Text>>,
    /// `None` allows any finding.
    allowed: Option<Vec<Finding>>,
    record: RefCell<Record>,
    sites: RefCell<FxHashSet<Span>>,
    operations: Cell<usize>,
}

impl Sink for Witness {
    fn emit(&self, event: Event) -> Result<()> {
        match event {
            Event::Step { step, .. } => {
                self.operations.update(|count| count + 1);
                self.sites.borrow_mut().insert(step.site.span);
            }
            Event::Error(diagnostic) | Event::Warning(diagnostic) => {
                let Some(finding) = Finding::in_trial(diagnostic, self.edited.as_deref(), self.operations.get()) else {
                    return Ok(());
                };
                let mut record = self.record.borrow_mut();
                if self.allowed.as_ref().is_some_and(|allowed| !allowed.iter().any(|old| old.is_same(&finding))) {
                    record.has_objected = true;
                    return Err(Error::interrupted());
                }
                record.findings.push(finding);
            }
            _ => {}
        }
        Ok(())
    }
}

pub struct Trials<'a> {
    /// Each with the name that it gave its module.
    pub inputs: Vec<(Text, String)>,
    pub launch: &'a Launch,
    pub budget: &'a mut u64,
    pub registry: Rc<Registry>,
}

impl Trials<'_> {
    /// It ends at the first finding that is not `allowed`. `None` once the budget is spent.
    pub fn run(
        &mut self,
        edited: Option<Text>,
        steps_per_statement: u64,
        allowed: Option<Vec<Finding>>,
    ) -> Option<Record> {
        let bytes: u64 = self.inputs.iter().map(|input| input.0.text.len() as u64).sum();
        *self.budget = self.budget.checked_sub(COST_OF_STARTING + bytes)?;
        let edited = edited.map(Rc::new);
        let mut unsaved = self.launch.unsaved.clone();
        unsaved.extend(edited.iter().map(|text| (text.name.clone().into(), text.text.as_str().into())));
        let files = Rc::new(Disk::with(unsaved));
        let (record, sites, operations) = Default::default();
        let witness = Rc::new(Witness { edited: edited.clone(), allowed, record, sites, operations });
        let mut interp = Interp::new(Mode::Check, self.registry.clone(), files, self.launch, witness.clone());
        (interp.is_trial, interp.steps_per_statement, interp.fuel) = (true, steps_per_statement, (*self.budget).into());
        let run_input = |(input, module): &(Text, String)| {
            let input =
                edited.as_deref().filter(|text| text.is(&input.name, input.first_line, input.cell)).unwrap_or(input);
            interp.name_main(module);
            interp.run(Source::in_cell(&input.name, &input.text, input.first_line, input.cell), false)
        };
        let result = self.inputs.iter().try_for_each(run_input).and_then(|()| interp.check_uncalled());
        let mut record = witness.record.take();
        *self.budget = interp.fuel.get().saturating_sub(COST_OF_A_FINDING * record.findings.len() as u64);
        record.operations = witness.operations.get();
        record.succeeded = witness.sites.take().into_iter().map(|span| Place::of(span, edited.as_deref())).collect();
        (result.is_ok() || record.has_objected).then_some(record)
    }
}
