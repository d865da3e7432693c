//! Tries fixes by checking the edited program from its start.
//!
//! That happens without data, output or files, and on a thread of its own, which has its own dims and provenance: the
//! real run sees nothing of it.

use crate::code::Code;
use crate::error::{Error, Fix, Result};
use crate::eval::{Event, Interp, Launch, Mode, Registry, Sink};
use crate::import::{Disk, Edited, Files};
use crate::syntax::Source;
use std::{cell::RefCell, rc::Rc};

/// The work that all trials for one script or input may take, in steps of the program and bytes of it parsed.
const BUDGET: u64 = 600_000;
/// Past this, a top-level statement's loops are followed only as far as their shapes change.
const STEPS_PER_STATEMENT: u64 = 5000;
/// A whole model is built and called in one statement, so a trial that falls short of the diagnostic gets this many.
const STEPS_PER_MODEL: u64 = BUDGET / 4;
const MAX_FIXES: usize = 3;

#[derive(Clone)]
struct Text {
    name: String,
    text: String,
    first_line: usize,
}

/// The inputs that have run so far, with the name that each gave its module.
pub struct Program {
    inputs: Vec<(&'static Source, String)>,
    launch: Launch,
    budget: u64,
}

/// A diagnostic, as far as it survives an edit: its file, its line, and its code if it is a warning.
type Place = (String, usize, Option<Code>);

fn place(diagnostic: &Error, is_warning: bool) -> Option<Place> {
    diagnostic.primary().map(|span| (span.source.name.clone(), span.line(), is_warning.then_some(diagnostic.code)))
}

fn text_of(source: &Source) -> Text {
    Text { name: source.name.clone(), text: source.text.clone(), first_line: source.first_line }
}

impl Program {
    pub fn new(launch: &Launch) -> Self {
        Self { inputs: Vec::new(), launch: launch.clone(), budget: BUDGET }
    }

    pub fn add(&mut self, source: &'static Source, module: &str) {
        self.inputs.push((source, module.into()));
        self.budget = BUDGET;
    }

    pub fn drop_last(&mut self) {
        self.inputs.pop();
    }

    /// The proposals that get the program past the diagnostic, the best first.
    pub fn verified(&mut self, diagnostic: &Error, is_warning: bool, mut proposals: Vec<Fix>) -> Vec<Fix> {
        proposals
            .retain(|fix| fix.edits.first().is_some_and(|edit| edit.0.source.text.len() as u64 <= self.budget / 2));
        let Some(target) = place(diagnostic, is_warning).filter(|_| !proposals.is_empty()) else { return Vec::new() };
        let edited = |fix: &Fix| {
            let source = fix.edits[0].0.source;
            (fix.purpose, Text { text: fix.applied(source.span(0, source.text.len())), ..text_of(source) })
        };
        let candidates: Vec<_> = proposals.iter().take(100).map(edited).collect();
        let inputs: Vec<_> = self.inputs.iter().map(|(source, module)| (text_of(source), module.clone())).collect();
        let (launch, budget) = (&self.launch, &mut self.budget);
        let search = || {
            let registry = Rc::new(crate::library::registry());
            Trials { inputs, launch, budget, registry, steps_per_statement: STEPS_PER_STATEMENT }
                .best(&target, &candidates)
        };
        let chosen = std::thread::scope(|scope| {
            std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, search).ok()?.join().ok()?
        });
        chosen.into_iter().flatten().map(|at| proposals[at].clone()).collect()
    }
}

struct Trials<'a> {
    inputs: Vec<(Text, String)>,
    launch: &'a Launch,
    budget: &'a mut u64,
    registry: Rc<Registry>,
    steps_per_statement: u64,
}

/// The diagnostics of one trial, each with the number of operations before it.
#[derive(Default)]
struct Findings {
    places: RefCell<Vec<(Place, u64)>>,
    operations: std::cell::Cell<u64>,
}

impl Sink for Findings {
    fn emit(&self, event: Event) -> Result<()> {
        let found = match event {
            Event::Error(error) => place(error, false),
            Event::Warning(warning) => place(warning, true),
            Event::Step { .. } => {
                self.operations.set(self.operations.get() + 1);
                None
            }
            _ => None,
        };
        self.places.borrow_mut().extend(found.map(|place| (place, self.operations.get())));
        Ok(())
    }
}

impl Trials<'_> {
    /// `None` once the budget is spent.
    fn run(&mut self, edited: Option<&Text>) -> Option<Vec<(Place, u64)>> {
        *self.budget =
            self.budget.checked_sub(100 + self.inputs.iter().map(|input| input.0.text.len() as u64).sum::<u64>())?;
        let findings = Rc::new(Findings::default());
        let files: Rc<dyn Files> = match edited {
            Some(text) => Rc::new(Edited { path: text.name.clone().into(), text: text.text.clone() }),
            None => Rc::new(Disk::default()),
        };
        let mut interp = Interp::new(Mode::Check, self.registry.clone(), files, self.launch, findings.clone());
        (interp.traces, interp.steps_per_statement, interp.fuel) =
            (true, self.steps_per_statement, (*self.budget).into());
        interp.is_trial = true;
        for (input, module) in &self.inputs {
            let input =
                edited.filter(|text| (&text.name, text.first_line) == (&input.name, input.first_line)).unwrap_or(input);
            interp.name_main(module);
            interp.run(Source::new(&input.name, &input.text, input.first_line), false).ok()?;
        }
        interp.check_uncalled().ok()?;
        *self.budget = interp.fuel.get();
        Some(findings.places.take())
    }

    fn best(&mut self, target: &Place, candidates: &[(&'static str, Text)]) -> Option<Vec<usize>> {
        // A trial shows something only if, without the edit, it meets the same diagnostic.
        let mut before = self.run(None)?;
        if before.iter().all(|found| found.0 != *target) {
            self.steps_per_statement = STEPS_PER_MODEL;
            before = self.run(None)?;
        }
        let (_, reached) = before.remove(before.iter().position(|found| found.0 == *target)?);
        let mut passed: Vec<(usize, usize)> = Vec::new();
        for (at, (purpose, text)) in candidates.iter().enumerate() {
            let clean = || passed.iter().filter(|each| each.0 == 0);
            let is_repeated = candidates[..at].iter().any(|earlier| earlier.1.text == text.text);
            if is_repeated || clean().count() == MAX_FIXES || clean().any(|each| candidates[each.1].0 == *purpose) {
                continue;
            }
            let Some(mut new) = self.run(Some(text)) else { break };
            for (old, _) in &before {
                new.iter().position(|found| found.0 == *old).map(|at| new.remove(at));
            }
            // Mixed samples hide a size that does not fit the next layer, so their fix may bring that to light.
            let hides_error = target.2 == Some(Code::LintMixedSamples);
            let is_later = |(place, when): &(Place, u64)| {
                (place.0 != target.0 || place.1 != target.1) && *when + u64::from(hides_error) > reached
            };
            if new.iter().all(|found| is_later(found) && (target.2.is_none() || hides_error || found.0.2.is_some())) {
                passed.push((new.iter().map(|found| if found.0.2.is_some() { 1 } else { 1000 }).sum(), at));
            }
        }
        let least = passed.iter().map(|each| each.0).min()?;
        let mut purposes = rustc_hash::FxHashSet::default();
        passed.retain(|each| each.0 == least && purposes.insert(candidates[each.1].0));
        Some(passed.into_iter().take(MAX_FIXES).map(|each| each.1).collect())
    }
}
