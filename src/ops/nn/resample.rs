//! Resizing images and signals, one axis at a time.

use super::window::require_image;
use crate::ops::prelude::*;

pub static ADAPTIVE_AVG_POOL2D: Op = Op::new("adaptive_avg_pool2d", Class::Layer).on_pictures();
pub static INTERPOLATE: Op = Op::new("interpolate", Class::Enlargement).on_pictures();

#[derive(Clone, Copy, PartialEq)]
pub enum Filter {
    Nearest,
    /// As `Nearest`, measured from the centres of the elements.
    NearestExact,
    Linear,
    Cubic,
    Area,
}

/// What one axis is resized to.
#[derive(Clone)]
pub enum Target {
    Size(Axis),
    Scale(f64),
}

impl Target {
    pub fn axis(&self, old: &Axis) -> Result<Axis> {
        /// A scale that is a whole number of these parts keeps a free dim exact.
        const PARTS: f64 = 1024.0;
        let scale = match *self {
            Self::Size(ref axis) => return Ok(axis.clone()),
            Self::Scale(scale) if scale > 0.0 && scale < 1e9 => scale,
            Self::Scale(scale) => {
                fail!(Code::ValueArgument, "a scale factor lies between 0 and a billion, unlike {scale}")
            }
        };
        Ok(old.resized(match old.size.known() {
            Some(size) => Dim::Int((size as f64 * scale) as i64),
            None if (scale * PARTS).fract() == 0.0 => {
                (&old.size * (scale * PARTS) as i64).floor_div(&Dim::Int(PARTS as i64))
            }
            None => Dim::unknown(),
        }))
    }
}

/// Keys' cubic kernel, with the sharpness that PyTorch uses.
fn cubic(distance: f64) -> f64 {
    const SHARPNESS: f64 = -0.75;
    match distance.abs() {
        near @ ..=1.0 => ((SHARPNESS + 2.0) * near - (SHARPNESS + 3.0)) * near * near + 1.0,
        far => SHARPNESS * (((far - 5.0) * far + 8.0) * far - 4.0),
    }
}

/// The old elements that make up the new one `at`, with their weights.
fn taps(filter: Filter, align_corners: bool, target: &Target, old: usize, new: usize, at: usize) -> Vec<(usize, f64)> {
    let step = if let Target::Scale(scale) = target { 1.0 / scale } else { old as f64 / new as f64 };
    let centre = match align_corners {
        true => at as f64 * (old - 1) as f64 / (new - 1).max(1) as f64,
        false => (at as f64 + 0.5) * step - 0.5,
    };
    let clamped = |position: f64| (position as usize).min(old - 1);
    let around = |offsets: &[f64], weight: fn(f64) -> f64| {
        let positions = offsets.iter().map(|offset| centre.floor() + offset);
        positions.map(|position| (clamped(position), weight(centre - position))).collect()
    };
    match filter {
        // PyTorch rounds these positions as `f32`.
        Filter::Nearest => vec![(clamped((at as f32 * step as f32).into()), 1.0)],
        Filter::NearestExact => vec![(clamped(((at as f32 + 0.5) * step as f32).into()), 1.0)],
        Filter::Linear => around(&[0.0, 1.0], |distance| 1.0 - distance.abs()),
        Filter::Cubic => around(&[-1.0, 0.0, 1.0, 2.0], cubic),
        Filter::Area => {
            let run = at * old / new..((at + 1) * old).div_ceil(new);
            run.clone().map(|position| (position, 1.0 / run.len() as f64)).collect()
        }
    }
}

/// How the last axes of a tensor are resized.
#[derive(Clone)]
struct Resizing {
    /// Each with its axis before and after.
    sides: Vec<(Target, Axis, Axis)>,
    filter: Filter,
    align_corners: bool,
}

impl Resizing {
    /// `backwards` gives each old element the new ones that it has a part in, by the same weights.
    fn apply(&self, x: &Tensor, dtype: DType, backwards: bool) -> Result<Tensor> {
        let (recording, mut result) = (Recording::of(&[x]), x.clone());
        for (axis, (target, old, new)) in (x.rank() - self.sides.len()..).zip(&self.sides) {
            let (mut axes, along) = (result.axes.clone(), ndarray::Axis(axis));
            axes[axis] = if backwards { old } else { new }.clone();
            result = Tensor::compute_arrays::<f64, f64>(axes, &[&result], |inputs, mut out| {
                for at in 0..new.len() {
                    crate::limits::check_interrupt()?;
                    for (source, weight) in taps(self.filter, self.align_corners, target, old.len(), new.len(), at) {
                        let (to, from) = if backwards { (source, at) } else { (at, source) };
                        out.index_axis_mut(along, to).scaled_add(weight, &inputs[0].index_axis(along, from));
                    }
                }
                Ok(())
            })?;
        }
        Ok(recording.finish(result.cast(dtype)?, |_| {
            let own = self.clone();
            Derivative::each(&[], move |_, g, _| own.apply(g, g.dtype, !backwards))
        }))
    }
}

/// Resizes the last axes of `x`, one for each target.
pub fn resample(x: &Tensor, targets: &[Target], filter: Filter, align_corners: bool) -> Result<Tensor> {
    let side = |(axis, target): (usize, &Target)| {
        let (old, new) = (x.axes[axis].clone(), target.axis(&x.axes[axis])?);
        require(old.size.at_least(1)).and_then(|()| require(new.size.at_least(1))).map_err(|why| {
            error!(Code::ShapeSize, "cannot resize axis {axis} from {old} to {new}: both must be at least 1")
                .because(why)
                .blame_axis(x, axis)
        })?;
        Ok((target.clone(), old, new))
    };
    let sides = (x.rank() - targets.len()..).zip(targets).map(side).collect::<Result<_>>()?;
    let dtype = if matches!(filter, Filter::Nearest | Filter::NearestExact) { x.dtype } else { x.dtype.or_f64() };
    Resizing { sides, filter, align_corners }.apply(x, dtype, false)
}

/// A size of `None` stays as it is.
pub fn adaptive_avg_pool(x: &Tensor, sizes: &[Option<Axis>]) -> Result<Tensor> {
    require_image(x, sizes.len())?;
    let target = |(size, own): (&Option<Axis>, &Axis)| Target::Size(size.as_ref().unwrap_or(own).clone());
    resample(x, &Vec::from_iter(sizes.iter().zip(&x.axes[x.rank() - sizes.len()..]).map(target)), Filter::Area, false)
}
