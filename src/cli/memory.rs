//! `tsr memory`.

use super::output::Output;
use super::{Script, Session};
use crate::error::Result;
use crate::eval::{Event, Launch, Measuring, Mode, Sink};
use crate::explain::Usage;
use crate::limits::binary_size;
use crate::render::MemoryReport;
use crate::shape::requirements;
use crate::syntax::Span;
use crate::tensor::{Device, Ledger};
use std::cell::Cell;
use std::rc::Rc;

/// What `--train` follows after the code of `-e`.
const TRAINING_STEP: &str = "def _training_step():
    output, optimizer = __import__('torch._training', fromlist=['prepared']).prepared()
    loss = output.mean()
    del output
    loss.backward()
    optimizer.step()
_training_step()";

/// Passes on only what is wrong with the program.
struct Findings {
    output: Rc<Output>,
    first_error: Cell<Option<Span>>,
}

impl Sink for Findings {
    fn emit(&self, event: Event) -> Result<()> {
        if let Event::Error(error) = event {
            self.first_error.update(|first| first.or(error.primary()));
        }
        match event {
            Event::Error(_) | Event::Warning(_) | Event::Exit(_) => self.output.emit(event),
            _ => Ok(()),
        }
    }
}

struct Measured {
    usage: Usage,
    doubt: Option<String>,
    first_error: Option<Span>,
    has_loader: bool,
    growing_loop: Option<Span>,
    has_backward_pass: bool,
}

impl Measured {
    /// Why this cannot stand for all batch sizes.
    fn obstacle(&self) -> Option<String> {
        let failure = self.first_error.map(|span| format!("line {} would fail with one", span.line()));
        failure
            .or(self.growing_loop.map(|span| format!("the loop on line {} keeps something of each batch", span.line())))
    }
}

impl Session {
    fn measure(&self, script: Option<&Script>, measuring: Measuring) -> Result<Measured> {
        let usual = self.launch(Mode::Check);
        let launch = Launch { device: usual.device.or(Some(Device::Cuda(0))), measuring, ..usual };
        let findings = Rc::new(Findings { output: self.output.clone(), first_error: Cell::new(None) });
        let interp = Rc::new(self.interp_with(Mode::Check, &launch, findings.clone()));
        let (followed, ledger) = Ledger::of(|| -> Result<_> {
            self.run_script(&interp, script)?;
            let code_began = Ledger::now();
            interp.machine.count.modules.take();
            self.run_code(&interp)?;
            if measuring.trains && self.output.errors.get() == 0 {
                Script::new("<train>", TRAINING_STEP).run(&interp, 0, false)?;
            }
            Ok(measuring.trains.then_some(code_began))
        });
        let usage = Usage::of(ledger, followed?, requirements());
        interp.warn_of_kept_graphs()?;
        self.unused_sizes(&interp).iter().for_each(|note| self.output.note(note));
        let (count, coverage) = (&interp.machine.count, interp.coverage.borrow());
        let on_line = |span: Option<Span>| span.map_or(String::new(), |span| format!(" on line {}", span.line()));
        let doubt = match (coverage.causes.keys().next(), usage.unknown) {
            _ if self.output.errors.get() > 0 => Some("the program has errors, and not all of it was followed".into()),
            _ if self.output.has_exited.get() => Some("the program exits early".into()),
            (Some(cause), _) => Some(format!("`{}`{} is not known", cause.one_line(), on_line(Some(*cause)))),
            _ if coverage.hidden > 0 => Some("some operations are on values that are not known".into()),
            (_, Some(place)) => Some(format!("a size{} depends on data", on_line(place))),
            _ if usage.is_empty() => Some("the program makes none of PyTorch's tensors".into()),
            _ if let Some(line) = usage.line_left_out() => {
                Some(format!("line {} runs only in later passes of a loop", line.line()))
            }
            _ => count.doubt.take(),
        };
        Ok(Measured {
            usage,
            doubt,
            first_error: findings.first_error.get(),
            has_loader: count.loader.get().is_some(),
            growing_loop: count.growing_loop.get(),
            has_backward_pass: count.backward_passes.get() + interp.machine.hidden_passes.get() > 0,
        })
    }

    /// The same program where its loader's batches have any size. Its errors are not shown.
    fn measure_any_batch(&self, script: Option<&Script>, measuring: Measuring) -> Result<Measured> {
        let output = Rc::new(Output::keeping(&self.options, self.output.screens, false));
        Self { output, ..self.clone() }.measure(script, Measuring { frees_batch: true, ..measuring })
    }

    pub(super) fn memory(&self, script: Option<&Script>, budget: Option<usize>, trains: bool) -> Result<()> {
        let measuring = Measuring { trains, frees_batch: false };
        let Measured { usage, doubt, has_loader, has_backward_pass, .. } = self.measure(script, measuring)?;
        let (mut remarks, mut fits) = (Vec::new(), None);
        if let Some(budget) = budget.map(|bytes| bytes as u128) {
            let asks_loader = usage.dims.is_empty() && has_loader && self.output.errors.get() == 0;
            let for_any_batch = asks_loader.then(|| self.measure_any_batch(script, measuring)).transpose()?;
            let failure = for_any_batch.as_ref().and_then(Measured::obstacle);
            let free = for_any_batch.as_ref().filter(|_| failure.is_none()).map_or(&usage, |any| &any.usage);
            let (answer, is_met) = match free {
                free if free.dims.len() == 1 => {
                    fits = free.largest_within(budget);
                    (largest_text(free, fits, budget, doubt.is_some()), fits.is_some())
                }
                _ => verdict(&usage, budget, doubt.is_some()),
            };
            self.output.has_failed.set(self.output.has_failed.get() || !is_met);
            remarks.push(answer);
            remarks.extend(failure.map(|why| format!("no other batch size was tried, since {why}")));
        }
        if !has_backward_pass && !trains && self.output.errors.get() == 0 {
            remarks.push("there is no backward pass; `--train -e 'model(f32[batch, …])'` adds one".into());
        }
        if !usage.is_on_gpu && !usage.is_empty() && !trains {
            remarks.push("nothing is put on a GPU, so all is counted as if it were".into());
        }
        let point = usage.point(fits);
        let report = MemoryReport { peaks: usage.peaks(&point), usage: &usage, point, doubt, fits, remarks };
        match self.options.json {
            true => self.output.show_json(&report.json()),
            false => self.output.show(&report.text()),
        }
        self.output.note_lacking();
        Ok(())
    }
}

fn largest_text(usage: &Usage, fits: Option<i64>, budget: u128, is_in_doubt: bool) -> String {
    let (name, budget) = (usage.dims[0], binary_size(budget));
    let peak = binary_size(usage.peak_bytes(fits.unwrap_or(1)));
    let at_most = if is_in_doubt { "at most " } else { "" };
    match fits {
        Some(size) => format!("the largest {name} that fits in {budget} is {at_most}{size}, with a peak of {peak}"),
        None => format!("no {name} fits in {budget}: at {name}=1 the peak is {peak}"),
    }
}

/// For a peak without free dims, or with too many to solve for.
fn verdict(usage: &Usage, budget: u128, is_in_doubt: bool) -> (String, bool) {
    let peak = usage.peak_bytes(1);
    let text = match (usage.dims.first(), budget.checked_sub(peak)) {
        (None, Some(_)) if is_in_doubt => format!("what is known of it fits in {}", binary_size(budget)),
        (None, Some(rest)) => format!("it fits in {}, with {} to spare", binary_size(budget), binary_size(rest)),
        (None, None) => {
            format!("it does not fit in {}: it needs {} more", binary_size(budget), binary_size(peak - budget))
        }
        (Some(_), None) => {
            format!("no sizes fit in {}: where each is 1, the peak is {}", binary_size(budget), binary_size(peak))
        }
        (Some(name), Some(_)) => {
            format!("to find the largest size that fits, give all dims but one, as in `--dim {name}=8`")
        }
    };
    (text, peak <= budget)
}
