//! Normalisation layers.

use super::{require_layout, require_one_each, widely};
use crate::ops::adjoint::summed_to;
use crate::ops::broadcast::assign;
use crate::ops::prelude::*;
use crate::ops::reduce::{Over, mean};
use crate::ops::{reshape::regrouped, view::padded_right};
use crate::tensor::Tensors;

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

    /// What a backward pass has saved of it.
    fn saved_in(back: &Back, epsilon: f64) -> Self {
        Self { weight: back.optional(1).cloned(), bias: back.optional(2).cloned(), epsilon }
    }

    fn recording(&self, x: &Tensor) -> Recording {
        Recording::of_optional(&[Some(x), self.weight.as_ref(), self.bias.as_ref()])
    }
}

fn deviation(variance: &Tensor, epsilon: f64) -> Result<Tensor> {
    variance.add(epsilon)?.apply(&ufunc::SQRT)
}

/// Which elements are normalised together.
#[derive(Clone)]
struct Groups {
    /// The axes under which they are told apart, if not the input's own.
    axes: Option<Axes>,
    over: Over,
    /// Whether they get a mean of 0, as well as a mean square of 1.
    are_centred: bool,
    /// As in `Affine::apply`.
    from_end: usize,
}

impl Groups {
    fn of(axes: impl IntoIterator<Item = usize>, from_end: usize) -> Self {
        Self {
            axes: None,
            over: Over { axes: axes.into_iter().collect(), keepdims: true },
            are_centred: true,
            from_end,
        }
    }

    fn grouped(&self, x: &Tensor) -> Result<Tensor> {
        self.axes.clone().map_or(Ok(x.clone()), |axes| regrouped(x, axes))
    }

    fn ungrouped(&self, x: Tensor, axes: &Axes) -> Result<Tensor> {
        if self.axes.is_some() { regrouped(&x, axes.clone()) } else { Ok(x) }
    }

    /// The result, and each group's mean and variance.
    fn steps(&self, x: &Tensor, affine: &Affine) -> Result<(Tensor, [Option<Tensor>; 2])> {
        let mut statistics = [None, None];
        let standard = widely(&self.grouped(x)?, |x| {
            let centre = self.are_centred.then(|| mean(x, &self.over, None)).transpose()?;
            let offsets = centre.as_ref().map_or(Ok(x.clone()), |centre| x.sub(centre))?;
            let variance = mean(&offsets.mul(&offsets)?, &self.over, None)?;
            let deviation = deviation(&variance, affine.epsilon)?;
            statistics = [centre, Some(variance)];
            offsets.spent().div(deviation)
        })?;
        Ok((affine.apply(self.ungrouped(standard, &x.axes)?, self.from_end)?, statistics))
    }

    /// As `steps`, and one operation to a backward pass.
    fn normalised(self, x: &Tensor, affine: &Affine) -> Result<(Tensor, [Option<Tensor>; 2])> {
        let recording = affine.recording(x);
        let (result, statistics) = self.steps(x, affine)?;
        let result = recording.finish(result, |_| {
            let ([centre, variance], own, epsilon) = (&statistics, self.clone(), affine.epsilon);
            let saved = [Some(x), affine.weight.as_ref(), affine.bias.as_ref(), centre.as_ref(), variance.as_ref()];
            Derivative::again(&saved, move |back| Ok(own.steps(back.saved(0)?, &Affine::saved_in(back, epsilon))?.0))
                .or_quickly(move |back| self.gradients(back, epsilon))
        });
        Ok((result, statistics))
    }

    fn gradients(&self, back: &Back, epsilon: f64) -> Result<Tensors> {
        let (g, x, deviation) = (back.gradient()?, back.saved(0)?, &deviation(back.saved(4)?, epsilon)?);
        let offsets = back.optional(3).map_or(self.grouped(x), |centre| self.grouped(x)?.sub(centre))?;
        let standard = offsets.spent().div(deviation)?;
        let as_parameter = |input: usize, products: &Tensor| {
            let lined_up = padded_right(back.saved(input)?, self.from_end)?;
            regrouped(&summed_to(products.clone(), &lined_up.axes)?, back.axes(input).clone())
        };
        back.each(|input| match input {
            0 => {
                let weighted =
                    back.optional(1).map_or(Ok(g.clone()), |own| g.mul(padded_right(own, self.from_end)?))?;
                let weighted = self.grouped(&weighted)?;
                let along = standard.mul(mean(&weighted.mul(&standard)?, &self.over, None)?)?.spent();
                let mut rest = weighted.sub(along)?;
                if self.are_centred {
                    rest = rest.spent().sub(mean(&weighted, &self.over, None)?)?;
                }
                self.ungrouped(rest.spent().div(deviation)?, &x.axes)
            }
            1 => as_parameter(1, &g.mul(self.ungrouped(standard.clone(), &x.axes)?)?),
            _ => as_parameter(2, g),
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
    Ok(Groups { are_centred: centred, ..Groups::of(x.rank() - shape.len()..x.rank(), 0) }.normalised(x, affine)?.0)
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
    let axes = Some(smallvec::smallvec![x.axes[0].clone(), Axis::new(groups), Axis::new(each)]);
    Ok(Groups { axes, ..Groups::of([2], x.rank() - 1) }.normalised(x, affine)?.0)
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
        let recording = affine.recording(x);
        let centre = padded_right(&running.mean.snapshot(), from_end)?;
        let deviation = deviation(&padded_right(&running.variance.snapshot(), from_end)?, affine.epsilon)?;
        let steps = move |x: &Tensor, affine: &Affine| affine.apply(x.sub(&centre)?.spent().div(&deviation)?, from_end);
        return Ok(recording.finish(steps(x, affine)?, |_| {
            let saved = [Some(x), affine.weight.as_ref(), affine.bias.as_ref()];
            Derivative::again(&saved, move |back| steps(back.saved(0)?, &Affine::saved_in(back, 0.0)))
        }));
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
    let count = Tensor::from(&over.count(x));
    let (result, statistics) = Groups::of(over.axes, from_end).normalised(x, affine)?;
    if let (Some(running), [Some(centre), Some(variance)]) = (running, statistics) {
        let unbiased = variance.mul(&count)?.div(count.sub(1)?.with_form(Form::Weak))?;
        for (kept, seen) in [(&running.mean, centre), (&running.variance, unbiased)] {
            let seen = regrouped(&seen, kept.axes.clone())?.mul(momentum)?;
            assign(&kept.unwatched(), &kept.bare().mul(1.0 - momentum)?.add(seen)?)?;
        }
    }
    Ok(result)
}
