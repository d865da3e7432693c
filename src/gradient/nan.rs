//! `--stop-at-nan`: the first operation that makes a NaN from inputs without any, and what led to it.

use crate::error::{Error, Result, Role, error, joined};
use crate::kernels::DType;
use crate::ops::broadcast::shape_of;
use crate::syntax::ast::Node;
use crate::tensor::Tensor;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// So many tensors' origins are remembered, and as many older ones.
const REMEMBERED: usize = 1 << 14;

/// The values from which NaN comes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Special {
    Infinite,
    Zero,
}

impl Special {
    fn of(value: f64) -> Option<Self> {
        if value.is_infinite() { Some(Self::Infinite) } else { (value == 0.0).then_some(Self::Zero) }
    }

    fn text(self) -> &'static str {
        if self == Self::Infinite { "infinite" } else { "zero" }
    }
}

type Origins = FxHashMap<(u64, Special), Node>;

#[derive(Default)]
pub struct NanWatch {
    /// By the id of a tensor's memory, where it first had such a value.
    origins: RefCell<[Origins; 2]>,
}

/// The index of the first element that passes the test, and its value.
fn find(x: &Tensor, test: impl Fn(f64) -> bool) -> Option<(Vec<usize>, f64)> {
    let found = x.with_elements::<f64, _>(|all| all.iter().position(|value| test(*value)).map(|at| (at, all[at])));
    let (mut position, value) = found.ok()??;
    let mut index = shape_of(&x.axes).to_vec();
    for place in index.iter_mut().rev() {
        (position, *place) = (position / *place, position % *place);
    }
    Some((index, value))
}

fn has_nan(x: &Tensor) -> bool {
    x.dtype.is_float() && find(x, f64::is_nan).is_some()
}

/// The element of `x` that goes into this one of `result`, if the two line up.
fn beneath(x: &Tensor, result: &Tensor, index: &[usize]) -> Option<f64> {
    let first = result.rank().checked_sub(x.rank())?;
    let lines_up = x.axes.iter().zip(&result.axes[first..]).all(|(own, whole)| own.is_unit() || own.size == whole.size);
    x.read(|view| {
        let steps =
            view.layout.axes.iter().zip(&index[first..]).map(|((length, stride), at)| (at % length) as isize * stride);
        lines_up.then(|| view.at(view.layout.offset + steps.sum::<isize>()).float())
    })?
}

fn shown(value: f64, dtype: DType) -> String {
    if dtype == DType::F64 { format!("{value:?}") } else { format!("{:?}", value as f32) }
}

impl NanWatch {
    fn origin(&self, x: &Tensor, kind: Special) -> Option<Node> {
        let known = self.origins.borrow().iter().find_map(|origins| origins.get(&(x.storage_id(), kind)).copied());
        known.or(x.step().map(|step| step.site))
    }

    /// Takes note of the infinities and zeros that an operation has made or handed on.
    pub fn note(&self, site: Option<Node>, inputs: &[&Tensor], result: &Tensor) {
        for kind in [Special::Infinite, Special::Zero] {
            let Some((index, _)) = find(result, |value| Special::of(value) == Some(kind)) else { continue };
            let has_it = |x: &&&Tensor| match beneath(x, result, &index) {
                _ if x.dtype == DType::Bool => false,
                Some(value) => Special::of(value) == Some(kind),
                None => {
                    (kind == Special::Infinite || result.is_view_of(&[x]))
                        && find(x, |own| Special::of(own) == Some(kind)).is_some()
                }
            };
            let Some(origin) = inputs.iter().filter(has_it).find_map(|x| self.origin(x, kind)).or(site) else {
                continue;
            };
            let mut origins = self.origins.borrow_mut();
            if origins[0].len() >= REMEMBERED {
                origins[1] = std::mem::take(&mut origins[0]);
            }
            origins[0].insert((result.storage_id(), kind), origin);
        }
    }

    /// `inputs` has an operation's Python numbers too.
    pub fn review(&self, name: &str, site: Option<Node>, inputs: &[&Tensor], result: &Tensor) -> Result<()> {
        let Some(index) = self.new_nan(site, inputs, result) else { return Ok(()) };
        let error = error!(Code::ValueNan, "`{name}` makes a NaN{}", place_text(&index));
        Err(self.explained(error, inputs, result, &index, |_| "it"))
    }

    /// For a gradient that the operation at `site` has given, from those of its results and what it had saved.
    pub fn review_gradient(
        &self,
        site: Option<Node>,
        gradients: &[Option<Tensor>],
        saved: &[Option<Tensor>],
        result: &Tensor,
    ) -> Result<()> {
        let inputs = Vec::from_iter(gradients.iter().chain(saved).flatten());
        let Some(index) = self.new_nan(site, &inputs, result) else { return Ok(()) };
        let mut error = error!(Code::ValueNan, "the backward pass makes a NaN{}", place_text(&index));
        if let Some(site) = site {
            error = error.label(site.focus(), Role::Note, "in the gradient of this");
        }
        let count = gradients.iter().flatten().count();
        Err(self.explained(error, &inputs, result, &index, |at| if at < count { "the gradient" } else { "it" }))
    }

    fn new_nan(&self, site: Option<Node>, inputs: &[&Tensor], result: &Tensor) -> Option<Vec<usize>> {
        if !result.dtype.is_float() {
            return None;
        }
        let found = find(result, f64::is_nan).filter(|_| !inputs.is_empty() && !inputs.iter().any(|x| has_nan(x)));
        if found.is_none() {
            self.note(site, inputs, result);
        }
        Some(found?.0)
    }

    /// Adds the inputs' values at the element, and where they came from. `noun` says what to call each input.
    fn explained(
        &self,
        mut error: Error,
        inputs: &[&Tensor],
        result: &Tensor,
        index: &[usize],
        noun: impl Fn(usize) -> &'static str,
    ) -> Error {
        let mut values = Vec::new();
        for (at, x) in inputs.iter().enumerate().take(8) {
            let (value, place) = match (beneath(x, result, index), find(x, f64::is_infinite)) {
                (Some(value), _) if result.rank() == x.rank() || !result.is_view_of(&[x]) => (value, String::new()),
                (_, Some((index, value))) => (value, place_text(&index)),
                _ => continue,
            };
            values.push(shown(value, x.dtype) + &place);
            if let Some((kind, origin)) = Special::of(value).and_then(|kind| Some((kind, self.origin(x, kind)?))) {
                let (span, message) = (origin.focus(), format!("{} became {} here", noun(at), kind.text()));
                if !error.labels.iter().any(|label| label.span == span && label.message == message) {
                    error = error.label(span, Role::Note, message);
                }
            }
        }
        if values.is_empty() { error } else { error.with_remark(&format!("from {}", values.join(" and "))) }
    }
}

fn place_text(index: &[usize]) -> String {
    if index.is_empty() { String::new() } else { format!(" at [{}]", joined(index)) }
}
