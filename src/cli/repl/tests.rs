//! Holds hints, `check` and `run` to the same answer for the same line.

use crate::error::Result;
use crate::eval::{Event, Interp, Launch, Mode, Purpose, Registry, Sink};
use crate::import::Disk;
use crate::render::type_text;
use crate::syntax::Source;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::{cell::RefCell, rc::Rc};

/// A setting, the tensors in it, and steps in which `X` and `Y` stand for shorter lines.
struct Language {
    setting: &'static str,
    leaves: &'static str,
    steps: &'static str,
}

const NUMPY: Language = Language {
    setting: "a, b, n = ones((2, 3, 4), f32), ones((4, 4)), arange(4, dtype=i32)",
    leaves: "a; b; n; a > 0",
    steps: "X + Y; X - Y; X @ Y; X / 2; X * 0.5; -X; X.T; X.transpose(1, 0); X.reshape(-1); X.sum(axis=-1); X.mean(); \
        X[0]; X[..., None]; X[..., [0, 1]]; X.astype(f16); np.sqrt(X); np.where(X > 0, X, Y); np.stack([X, Y]); \
        X.argmax(0); X.cumsum(0); np.gradient(X * 1.0, axis=0)",
};

const TORCH: Language = Language {
    setting: "import torch\nfrom torch import nn\nimport torch.nn.functional as F
a, b, n = torch.ones(2, 3, 4), torch.ones(4, 4).double(), torch.arange(4)",
    leaves: "a; a; b; n; a > 0; nn.Linear(4, 4)(a)",
    steps: "X + Y; X - Y; X @ Y; X / 2; X * 0.5; -X; X.transpose(0, -1); X.view(-1); X.reshape(-1); X.sum(-1); X.mean(); \
        X[0]; X.unsqueeze(1); X[..., [0, 1]]; X.half(); X.sqrt(); torch.where(X > 0, X, Y); torch.cat([X, Y]); \
        X.max(0).values; X.contiguous(); abs(X); pow(X, 2); F.softmax(X, -1); nn.Linear(4, 4)(X); torch.zeros_like(X); X.numpy().T",
};

/// The type and class of the last value, or the code of the last error.
#[derive(Default)]
struct Answer(RefCell<String>);

impl Sink for Answer {
    fn emit(&self, event: Event) -> Result<()> {
        match event {
            Event::Value(value, ..) => *self.0.borrow_mut() = format!("{} of {:?}", type_text(value), value.native()),
            Event::Error(error) => *self.0.borrow_mut() = error.code.to_string(),
            _ => {}
        }
        Ok(())
    }
}

fn one_of(list: &'static str) -> impl Strategy<Value = String> {
    proptest::sample::select(list.split("; ").map(String::from).collect::<Vec<_>>())
}

fn line(language: &'static Language) -> impl Strategy<Value = String> {
    let filled =
        |(step, x, y): (String, String, String)| step.replace('X', &format!("({x})")).replace('Y', &format!("({y})"));
    one_of(language.leaves)
        .prop_recursive(4, 12, 2, move |inner| (one_of(language.steps), inner.clone(), inner).prop_map(filled))
}

/// What each line gives in a mode, or with a `purpose` what rehearsing it there gives.
fn answers(
    registry: &Rc<Registry>,
    setting: &str,
    lines: &[String],
    mode: Mode,
    purpose: Option<Purpose>,
) -> Result<Vec<String>> {
    let answer = Rc::<Answer>::default();
    let interp = Interp::new(mode, registry.clone(), Rc::<Disk>::default(), &Launch::default(), answer.clone());
    interp.run(Source::new("setting", setting, 1), false)?;
    let ask = |line: &String| {
        let source = Source::new("line", line, 1);
        match purpose {
            Some(purpose) => interp.rehearse(source, purpose, answer.clone())?,
            None => interp.run(source, true)?,
        }
        Ok(answer.0.take())
    };
    lines.iter().map(ask).collect()
}

fn hold_to_one_answer(language: &'static Language) {
    let registry = Rc::new(crate::library::registry());
    let config = Config {
        cases: 4,
        rng_seed: RngSeed::Fixed(16),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&proptest::collection::vec(line(language), 150), |lines| {
        let ask = |mode, purpose| answers(&registry, language.setting, &lines, mode, purpose).unwrap();
        let run = ask(Mode::Run, None);
        prop_assert!(run.iter().filter(|answer| answer.contains('[')).count() > lines.len() / 3);
        for other in [ask(Mode::Check, None), ask(Mode::Run, Some(Purpose::Hint))] {
            for ((line, ours), theirs) in lines.iter().zip(&run).zip(&other) {
                prop_assert_eq!(ours, theirs, "{}", line);
            }
        }
        Ok(())
    });
    if let Err(proptest::test_runner::TestError::Fail(why, _) | proptest::test_runner::TestError::Abort(why)) = outcome
    {
        panic!("{why}");
    }
}

#[test]
fn hints_check_and_run_agree_on_numpy() {
    hold_to_one_answer(&NUMPY);
}

#[test]
fn hints_check_and_run_agree_on_pytorch() {
    hold_to_one_answer(&TORCH);
}
