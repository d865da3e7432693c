//! Chooses among proposals by trying them.
//!
//! That happens without data, output or files, and on a thread of its own, which has its own dims and provenance: the
//! real run sees nothing of it.

use super::trial::{COST_OF_STARTING, Finding, Record, Text, Trials};
use crate::code::{Code, Family};
use crate::error::{Error, Fix};
use crate::eval::Launch;
use crate::fixes::Proposal;
use crate::syntax::Source;
use crate::syntax::ast::ExprKind;
use std::rc::Rc;

/// The work that all trials for one script or input may take, in steps of the program and bytes of it parsed.
const BUDGET: u64 = 4_000_000;
const STEPS_PER_STATEMENT: u64 = 400_000;
/// Where a long computation comes before the diagnostic, trials follow it only as far as its shapes change.
const STEPS_IN_HASTE: u64 = 5000;
const MOST_TRIALS: usize = 60;
/// After a fix has been found, so many trials look for others, and so many for one that leaves fewer findings.
const TRIALS_FOR_OTHERS: usize = 2;
const TRIALS_FOR_BETTER: usize = 8;
/// A fix that is much less likely than the first would only distract.
const CLOSE_IN_COST: u32 = 4;
const MOST_FIXES: usize = 3;

/// What a search has come to.
#[derive(Default)]
pub struct Verified {
    /// The best first.
    pub fixes: Vec<Fix>,
    /// The later findings that the first fix mends too.
    pub consequences: Vec<Finding>,
    pub has_given_up: bool,
}

/// What the program gives without any edit.
struct Baseline {
    findings: Vec<Finding>,
    steps_per_statement: u64,
}

/// What is to be mended.
struct Goal<'a> {
    target: Finding,
    /// The warnings that have led to it, which must go too.
    causes: &'a [Finding],
    /// If so, a trial has got past it only if it has that tensor. Otherwise it must get as far in its operations.
    gives_a_tensor: bool,
}

/// A proposal, in a form that another thread can take.
struct Candidate {
    number: usize,
    purpose: &'static str,
    cost: u32,
    text: Text,
}

struct Passed {
    number: usize,
    purpose: &'static str,
    cost: u32,
    record: Record,
}

impl Passed {
    fn is_ideal(&self) -> bool {
        self.record.findings.iter().all(|each| each.code.family() == Family::Check)
    }
}

/// The inputs that have run so far, with the name that each gave its module.
pub struct Program {
    inputs: Vec<(&'static Source, String)>,
    launch: Launch,
    budget: u64,
    baseline: Option<Baseline>,
}

fn gives_a_tensor(diagnostic: &Error) -> bool {
    let is_operation = diagnostic.site.is_some_and(|site| {
        site.is_read() && matches!(site.kind, ExprKind::Call(..) | ExprKind::Binary(..) | ExprKind::Compare(..))
    });
    let has_known_operands =
        diagnostic.operands.iter().flat_map(|each| &each.axes).all(|axis| !axis.size.has_unknown_number());
    let gives_another_value = matches!(
        diagnostic.code,
        Code::ShapeSingle | Code::ShapeUnpack | Code::ShapeAnnotation | Code::TypeDevice | Code::ValueGradient
    );
    is_operation && !diagnostic.operands.is_empty() && has_known_operands && !gives_another_value
}

impl Program {
    pub fn new(launch: &Launch) -> Self {
        Self { inputs: Vec::new(), launch: launch.clone(), budget: BUDGET, baseline: None }
    }

    pub fn add(&mut self, source: &'static Source, module: &str) {
        self.inputs.push((source, module.into()));
        (self.budget, self.baseline) = (BUDGET, None);
    }

    pub fn drop_last(&mut self) {
        self.inputs.pop();
    }

    /// The proposals that get the program past the diagnostic, and past the warnings that are its `causes`.
    pub fn verified(&mut self, diagnostic: &Error, causes: &[Finding], proposals: &[Proposal]) -> Verified {
        let (Some(target), Some(first)) = (Finding::of(diagnostic), proposals.first()) else {
            return Verified::default();
        };
        let given_up = Verified { has_given_up: true, ..Verified::default() };
        if self.budget < COST_OF_STARTING + 4 * first.fix.edits[0].0.source.text.len() as u64 {
            return given_up;
        }
        self.budget -= COST_OF_STARTING;
        let (goal, candidates) =
            (Goal { target, causes, gives_a_tensor: gives_a_tensor(diagnostic) }, candidates(proposals));
        let inputs = Vec::from_iter(self.inputs.iter().map(|(source, module)| (Text::of(source), module.clone())));
        let (launch, budget, known) = (&self.launch, &mut self.budget, &mut self.baseline);
        let work = || {
            let mut trials = Trials { inputs, launch, budget, registry: Rc::new(crate::library::registry()) };
            if known.is_none() {
                *known = Some(baseline(&mut trials, &goal.target)?);
            }
            search(&mut trials, &goal, known.as_ref()?, candidates)
        };
        let outcome = std::thread::scope(|scope| {
            std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work).ok()?.join().ok()?
        });
        let Some((chosen, consequences)) = outcome else { return given_up };
        Verified {
            fixes: chosen.into_iter().map(|at| proposals[at].fix.clone()).collect(),
            consequences,
            has_given_up: false,
        }
    }
}

/// Each edited text once.
fn candidates(proposals: &[Proposal]) -> Vec<Candidate> {
    let mut candidates: Vec<Candidate> = Vec::new();
    for (number, Proposal { fix, cost }) in proposals.iter().enumerate() {
        if candidates.len() == MOST_TRIALS {
            break;
        }
        let text = Text::after(fix);
        if text.text != fix.edits[0].0.source.text && candidates.iter().all(|earlier| earlier.text.text != text.text) {
            candidates.push(Candidate { number, purpose: fix.purpose, cost: *cost, text });
        }
    }
    candidates
}

fn baseline(trials: &mut Trials, target: &Finding) -> Option<Baseline> {
    let mut with = |steps_per_statement| {
        Some(Baseline { findings: trials.run(None, steps_per_statement, None)?.findings, steps_per_statement })
    };
    let thorough = with(STEPS_PER_STATEMENT)?;
    let is_long = thorough.findings.iter().take_while(|each| !each.is_at(target)).any(Finding::is_out_of_steps);
    let is_met = |hasty: &Baseline| hasty.findings.iter().any(|each| each.is_at(target));
    Some(if is_long { with(STEPS_IN_HASTE).filter(is_met).unwrap_or(thorough) } else { thorough })
}

/// The numbers of the best candidates, and the findings that the first mends beside the target. `None` if the budget
/// ends before any has passed.
fn search(
    trials: &mut Trials,
    goal: &Goal,
    baseline: &Baseline,
    candidates: Vec<Candidate>,
) -> Option<(Vec<usize>, Vec<Finding>)> {
    // A trial shows something only if, without the edit, it meets the same diagnostic.
    let Some(position) = baseline.findings.iter().position(|each| each.is_at(&goal.target)) else {
        let has_run_out = baseline.findings.iter().any(Finding::is_out_of_steps);
        return (!has_run_out).then(Default::default);
    };
    let mut passed = try_each(trials, goal, baseline, position, candidates)?;
    let later = &baseline.findings[position + 1..];
    if passed.is_empty() && later.iter().any(Finding::is_out_of_steps) {
        return None;
    }
    let fewest = passed.iter().map(|each| each.record.findings.len()).min();
    let mut purposes = rustc_hash::FxHashSet::default();
    passed.retain(|each| Some(each.record.findings.len()) == fewest && purposes.insert(each.purpose));
    let is_mended = |finding: &&Finding| {
        passed.first().is_some_and(|best| {
            best.record.has_got_past(finding) && !best.record.findings.iter().any(|own| own.is_at(finding))
        })
    };
    let consequences = later.iter().filter(is_mended).cloned().collect();
    Some((passed.iter().take(MOST_FIXES).map(|each| each.number).collect(), consequences))
}

/// The target is at `position` among the findings of the baseline.
fn try_each(
    trials: &mut Trials,
    goal: &Goal,
    baseline: &Baseline,
    position: usize,
    candidates: Vec<Candidate>,
) -> Option<Vec<Passed>> {
    let earlier =
        baseline.findings[..position].iter().filter(|each| !goal.causes.iter().any(|cause| cause.is_at(each)));
    // What runs out of steps after the target may depend on the edit, and so has not been seen to work.
    let later = baseline.findings[position + 1..].iter().filter(|each| !each.is_out_of_steps());
    let allowed = Vec::from_iter(earlier.chain(later).cloned());
    let (mut passed, mut trials_left) = (Vec::<Passed>::new(), usize::MAX);
    for Candidate { number, purpose, cost, text } in candidates {
        if trials_left == 0 || passed.iter().any(|each| each.is_ideal() && each.cost + CLOSE_IN_COST < cost) {
            break;
        }
        let is_lint = goal.target.code.family() == Family::Lint;
        if passed.iter().any(|each| each.purpose == purpose && (is_lint || each.is_ideal())) {
            continue;
        }
        trials_left -= 1;
        let Some(record) = trials.run(Some(text), baseline.steps_per_statement, Some(allowed.clone())) else {
            return (!passed.is_empty()).then_some(passed);
        };
        let has_got_as_far = !goal.gives_a_tensor && record.operations >= baseline.findings[position].when;
        if !record.has_objected && (has_got_as_far || record.has_got_past(&goal.target)) {
            let found = Passed { number, purpose, cost, record };
            trials_left = trials_left.min(if found.is_ideal() { TRIALS_FOR_OTHERS } else { TRIALS_FOR_BETTER });
            passed.push(found);
        }
    }
    Some(passed)
}
