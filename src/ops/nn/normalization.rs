//! Normalisation layers.

use super::{require_layout, require_one_each, widely};
use crate::ops::broadcast::assign;
use crate::ops::prelude::*;
use crate::ops::reduce::{Over, mean, variance};
use crate::ops::{reshape::regrouped, view::padded_right};

pub static LAYER_NORM: Op = Op::new("layer_norm", Class::Layer).row_major();
pub static RMS_NORM: Op = Op::new("rms_norm", Class::Layer);
pub static BATCH_NORM: Op = Op::new("batch_norm", Class::Layer).on_pictures();
pub static GROUP_NORM: Op = Op::new("group_norm", Class::Layer).on_pictures();

/// What follows the normalisation, and what is added to the variance in it.
#[derive(Clone)]
pub struct Affine {
    pub weight: Option<Tensor>,
    pub bias: Option<Tensor>,
    pub epsilon: f64,
}

/// What `batch_norm` remembers of each channel.
#[derive(Clone)]
pub struct Running {
    pub mean: Tensor,
    pub variance: Tensor,
}

impl Affine {
    fn parameters(&self) -> impl Iterator<Item = (&'static str, &Tensor)> {
        [("weight", &self.weight), ("bias", &self.bias)].into_iter().filter_map(|(role, x)| Some((role, x.as_ref()?)))
    }

    /// The parameters line up with the axis that is `from_end` from the end of `x`, or else with its last axes.
    fn apply(&self, x: Tensor, from_end: usize) -> Result<Tensor> {
        self.parameters().try_fold(x, |x, (role, parameter)| {
            x.spent().combine(
                if role == "weight" { &ufunc::MULTIPLY } else { &ufunc::ADD },
                padded_right(parameter, from_end)?,
            )
        })
    }

    fn require_channels(&self, x: &Tensor) -> Result<()> {
        require_layout(x, "input", 2..=usize::MAX, "[batch, channels, …]")?;
        self.parameters().try_for_each(|(role, parameter)| require_one_each(parameter, role, (x, 1), "channel"))
    }

    fn scaled(&self, deviations: &Tensor, variance: &Tensor) -> Result<Tensor> {
        deviations.div(variance.add(self.epsilon)?.apply(&ufunc::SQRT)?)
    }

    /// `x` with a mean square of 1 over `axes`, and if `centred` a mean of 0.
    fn standardised(&self, x: &Tensor, axes: Vec<usize>, centred: bool) -> Result<Tensor> {
        let over = Over { axes, keepdims: true };
        widely(x, |x| {
            let deviations = if centred { x.sub(mean(x, &over, None)?)? } else { x.clone() };
            self.scaled(&deviations, &mean(&deviations.mul(&deviations)?, &over, None)?)
        })
    }
}

/// Requires that `x` ends in `shape`, after axes of its own only if it `may_lead`.
fn require_ending(x: &Tensor, role: &str, shape: &[Axis], may_lead: bool) -> Result<()> {
    let refuse = || {
        let verb = if may_lead { "end in" } else { "have" };
        error!(Code::ShapeLayer, "the {role} must {verb} the normalized shape [{}], but it is {x}", joined(shape))
    };
    let first = x.rank().checked_sub(shape.len()).filter(|&first| may_lead || first == 0);
    (first.ok_or_else(|| refuse().blame(x))?..).zip(shape).try_for_each(|(axis, wanted)| {
        require(x.size(axis).equals(&wanted.size)).map_err(|why| refuse().because(why).blame_axis(x, axis))
    })
}

/// Layer normalisation, or if not `centred` RMS normalisation.
pub fn layer_norm(x: &Tensor, shape: &[Axis], affine: &Affine, centred: bool) -> Result<Tensor> {
    if shape.is_empty() {
        fail!(Code::ShapeLayer, "the normalized shape needs at least one size");
    }
    require_ending(x, "input", shape, true)?;
    affine.parameters().try_for_each(|(role, parameter)| require_ending(parameter, role, shape, false))?;
    affine.apply(affine.standardised(x, (x.rank() - shape.len()..x.rank()).collect(), centred)?, 0)
}

pub fn group_norm(x: &Tensor, groups: &Dim, affine: &Affine) -> Result<Tensor> {
    affine.require_channels(x)?;
    super::window::require_setting("num_groups", groups, 1)?;
    require(x.size(1).divisible_by(groups)).map_err(|why| {
        error!(Code::ShapeGroups, "{} do not divide into {groups} groups", count(x.size(1), "channel"))
            .because(why)
            .blame_axis(x, 1)
    })?;
    let each = x.size(1).floor_div(groups) * element_count(&x.axes[2..]);
    let grouped = regrouped(x, smallvec::smallvec![x.axes[0].clone(), Axis::new(groups), Axis::new(each)])?;
    affine.apply(regrouped(&affine.standardised(&grouped, vec![2], true)?, x.axes.clone())?, x.rank() - 1)
}

/// With a `momentum` it trains: it uses the batch's own statistics, and moves the running ones towards them.
pub fn batch_norm(x: &Tensor, running: Option<&Running>, affine: &Affine, momentum: Option<f64>) -> Result<Tensor> {
    affine.require_channels(x)?;
    if let Some(running) = running {
        require_one_each(&running.mean, "running mean", (x, 1), "channel")?;
        require_one_each(&running.variance, "running variance", (x, 1), "channel")?;
    }
    let from_end = x.rank() - 1;
    let Some(momentum) = momentum else {
        let Some(running) = running else {
            fail!(Code::ValueArgument, "outside training, `batch_norm` needs a running mean and variance")
        };
        let deviations = x.sub(padded_right(&running.mean, from_end)?)?;
        return affine.apply(affine.scaled(&deviations, &padded_right(&running.variance, from_end)?)?, from_end);
    };
    let over = Over { axes: (0..x.rank()).filter(|&axis| axis != 1).collect(), keepdims: false };
    require(over.count(x).differs_from_one()).map_err(|why| {
        let error =
            error!(Code::ShapeLayer, "training needs more than one value for each channel, but the input is {x}");
        error.because(why).blame(x)
    })?;
    if affine.epsilon <= 0.0 {
        fail!(Code::ValueArgument, "in training, `eps` must be above 0, unlike {}", affine.epsilon);
    }
    if let Some(running) = running {
        for (kept, seen) in
            [(&running.mean, mean(x, &over, None)?), (&running.variance, variance(x, &over, 1.0, None)?)]
        {
            assign(kept, &kept.mul(1.0 - momentum)?.add(seen.mul(momentum)?)?)?;
        }
    }
    affine.apply(affine.standardised(x, over.axes, true)?, from_end)
}
