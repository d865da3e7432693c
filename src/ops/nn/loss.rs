//! Loss functions.

use super::{activation::log_softmax, require_indices, require_one_each};
use crate::ops::axes::{require_rank, require_same};
use crate::ops::index::{Index, get, take};
use crate::ops::prelude::*;
use crate::ops::reduce::{Over, mean, sum};
use crate::ops::view::padded_right;
use crate::ops::{broadcast::broadcast, create::positions, elementwise::choose};

pub static MSE_LOSS: Op = Op::new("mse_loss", Class::Loss);
pub static CROSS_ENTROPY: Op = Op::new("cross_entropy", Class::Classification);
pub static NLL_LOSS: Op = Op::new("nll_loss", Class::Classification);
pub static BINARY_WITH_LOGITS: Op = Op::new("binary_cross_entropy_with_logits", Class::Classification);
pub static ELEMENT_LOSS: Op = Op::new("element_loss", Class::Loss);

#[derive(Clone, Copy, PartialEq)]
pub enum Reduction {
    None,
    Sum,
    Mean,
}

impl Reduction {
    fn apply(self, losses: Tensor) -> Result<Tensor> {
        match self {
            Self::None => Ok(losses),
            Self::Sum => sum(&losses, &Over::all(&losses)),
            Self::Mean => mean(&losses, &Over::all(&losses), None),
        }
    }
}

pub fn mse_loss(input: &Tensor, target: &Tensor, reduction: Reduction) -> Result<Tensor> {
    broadcast(&[input, target], "compare the input with the target")?;
    let steps =
        move |input: &Tensor, target: &Tensor| reduction.apply(input.sub(target)?.spent().apply(&ufunc::SQUARE)?);
    let recording = Recording::of(&[input, target]);
    Ok(recording.finish(steps(input, target)?, |_| {
        Derivative::again(&[Some(input), Some(target)], move |back| steps(back.saved(0)?, back.saved(1)?))
    }))
}

#[derive(Clone)]
pub struct CrossEntropy {
    /// One for each class.
    pub weight: Option<Tensor>,
    pub ignore_index: i64,
    pub label_smoothing: f64,
    pub reduction: Reduction,
}

/// Requires that `target` has the axes `shared` of `logits`.
fn require_target(logits: &Tensor, shared: &[usize], target: &Tensor) -> Result<()> {
    let wanted = joined(shared.iter().map(|&axis| &logits.axes[axis]));
    let message = format!("logits {logits} need a target of shape [{wanted}], but it is {target}");
    let fits = match target.rank() == shared.len() {
        true => shared.iter().enumerate().try_for_each(|(own, &axis)| {
            require_same((logits, axis), (target, own), Code::ShapeTarget, |_, _| message.clone()).map(drop)
        }),
        false => Err(Error::new(Code::ShapeTarget, message).blame(logits).blame(target)),
    };
    fits.map_err(|error| match logits.rank() > 2 && error.help.is_none() {
        true => error.help("the classes are on axis 1; if yours are last, use `moveaxis(logits, -1, 1)`"),
        false => error,
    })
}

impl CrossEntropy {
    /// The target holds class numbers, or a probability for each class.
    pub fn apply(&self, logits: &Tensor, target: &Tensor) -> Result<Tensor> {
        require_rank(logits, 1, "cross_entropy")?;
        let (class, smoothing) = (usize::from(logits.rank() > 1), self.label_smoothing);
        if !(0.0..=1.0).contains(&smoothing) {
            fail!(Code::ValueArgument, "label_smoothing lies between 0 and 1, unlike {smoothing}");
        }
        let mut surprise = log_softmax(logits, class)?.apply(&ufunc::NEGATIVE)?;
        if let Some(weight) = &self.weight {
            require_one_each(weight, "weight", (logits, class), "class label")?;
            surprise = surprise.mul(padded_right(weight, logits.rank() - class)?)?;
        }
        let classes = Over { axes: vec![class], keepdims: false };
        let smoothed = |losses: Tensor| match smoothing {
            0.0 => Ok(losses),
            _ => losses.mul(1.0 - smoothing)?.add(mean(&surprise, &classes, None)?.mul(smoothing)?),
        };
        if target.dtype.is_float() && target.rank() == logits.rank() {
            if self.ignore_index >= 0 {
                fail!(Code::ValueArgument, "`ignore_index` is for labels, but the target holds probabilities");
            }
            require_target(logits, &Vec::from_iter(0..logits.rank()), target)?;
            return self.reduction.apply(smoothed(sum(&surprise.mul(target)?, &classes)?)?);
        }
        require_target(logits, &Vec::from_iter((0..logits.rank()).filter(|&axis| axis != class)), target)?;
        let among = format!("{} classes", logits.axes[class]);
        require_indices(target, "target", logits.size(class), &among, Some(self.ignore_index))
            .map_err(|error| error.blame(logits))?;
        if target.dialect == Dialect::Torch && !matches!(target.dtype, DType::I64 | DType::U8) {
            let error = error!(Code::TypeDtype, "PyTorch's labels must be i64, but these are {target}");
            return Err(error.help("convert them with `.long()`").blame(target));
        }
        let counts = target.combine(&ufunc::NOT_EQUAL, self.ignore_index)?;
        let labels = choose(&counts, target, &0.into())?;
        let grid = |(at, axis): (usize, &Axis)| padded_right(&positions(axis)?, target.rank() - at).map(Index::Array);
        let mut indices = classes.remaining(logits).iter().enumerate().map(grid).collect::<Result<Vec<_>>>()?;
        indices.insert(class, Index::Array(labels.clone()));
        let losses = choose(&counts, &smoothed(get(&surprise, &indices)?)?, &0.0.into())?.scalar_if_rank_0();
        if self.reduction != Reduction::Mean {
            return self.reduction.apply(losses);
        }
        let shares =
            self.weight.as_ref().map_or(Ok(counts.clone()), |weight| take(weight, &labels, 0)?.mul(&counts))?;
        let total = Reduction::Sum.apply(shares.cast(losses.dtype.widened())?)?;
        let loss = Reduction::Sum.apply(losses.cast(total.dtype)?)?.div(total)?;
        Ok(loss.cast(losses.dtype)?.scalar_if_rank_0())
    }
}
