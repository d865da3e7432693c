//! Indexing in all of NumPy's forms. Integers and slices give a view; index arrays then select from that view.

use super::adjoint::added_up;
use super::axes::require_same;
use super::broadcast::{assign, broadcast, prepare_write, record_write, shape_of};
use super::create::{is_negative, range_length};
use super::prelude::*;
use bytemuck::{cast_slice, cast_slice_mut};
use kernels::{Flag, Selection};
use smallvec::smallvec;

pub static INDEX: Op = Op::new("index", Class::Index);

#[derive(Clone)]
pub enum Index {
    At(Dim),
    /// Start, stop and step.
    Slice([Option<Dim>; 3]),
    NewAxis,
    Ellipsis,
    /// Positions, or a mask.
    Array(Tensor),
}

impl Index {
    pub const ALL: Self = Self::Slice([None, None, None]);

    /// How many axes of the indexed tensor it uses up.
    fn reach(&self) -> usize {
        match self {
            Self::NewAxis | Self::Ellipsis => 0,
            Self::Array(mask) if is_mask(mask) => mask.rank(),
            _ => 1,
        }
    }
}

/// PyTorch still takes bytes for a mask, as it did before it had bools.
fn is_mask(index: &Tensor) -> bool {
    index.dtype == DType::Bool || (index.dtype == DType::U8 && index.dialect == Dialect::Torch)
}

/// The first position, the length and the step of a slice of `size` items, by Python's rules.
pub fn resolve_slice(size: &Dim, [start, stop, step]: &[Option<Dim>; 3]) -> Result<(Dim, Dim, Dim)> {
    let step = step.clone().unwrap_or(Dim::ONE);
    let backwards = is_negative(&step)?;
    // Positions count from the end at which the walk begins, and may lie outside.
    let position = |bound: &Option<Dim>, default: &Dim| -> Result<Dim> {
        let Some(bound) = bound else { return Ok(default.clone()) };
        let position = if is_negative(bound)? { size + bound } else { bound.clone() };
        Ok(if backwards { size - 1 - position } else { position })
    };
    let (first, end) = (position(start, &Dim::ZERO)?, position(stop, size)?);
    let distance = if first.depends_on_data() || end.depends_on_data() {
        Dim::unknown()
    } else if let (Some(size), Some(first), Some(end)) = (size.known(), first.known(), end.known()) {
        (end.clamp(0, size) - first.clamp(0, size)).into()
    } else {
        // Spelling the clamping as one minimum gives `min(n, 3)` where the direct way gives `n - max(n - 3, 0)`.
        let mut limits: Vec<Dim> = Vec::new();
        for limit in [&end - &first, end, size - &first, size.clone()] {
            if !limits.iter().any(|other| other.at_most(&limit).is_certain()) {
                limits.retain(|other| !limit.at_most(other).is_certain());
                limits.push(limit);
            }
        }
        limits.into_iter().reduce(|a, b| a.least(&b)).unwrap_or(Dim::ZERO)
    };
    let length = range_length(&Dim::ZERO, &distance, &if backwards { -&step } else { step.clone() })?;
    let first = first.greatest(&Dim::ZERO);
    Ok((if backwards { size - 1 - first } else { first }, length, step))
}

fn out_of_range(x: &Tensor, axis: usize, index: impl std::fmt::Display) -> Error {
    let error =
        error!(Code::ShapeIndex, "index {index} is out of range for axis {axis}, which has size {}", x.axes[axis]);
    match x.size(axis).known() {
        Some(size @ 1..) => error.help(format!("its indices run from 0 to {}, or from -{size} to -1", size - 1)),
        _ => error,
    }
    .blame_axis(x, axis)
}

fn require_in_range(x: &Tensor, axis: usize, index: &Dim) -> Result<()> {
    let size = x.size(axis);
    if index.known().zip(size.known()).is_some_and(|(index, size)| (-size..size).contains(&index)) {
        return Ok(());
    }
    require(index.less_than(size))
        .and_then(|()| require(index.at_least(-size)))
        .map_err(|why| out_of_range(x, axis, index).because(why))
}

/// What is left after integers and slices, and the index arrays with the axis of that view which each is for.
struct Plan {
    view: Tensor,
    arrays: Vec<(usize, Tensor)>,
    /// Where the axes that the arrays broadcast to go in the result.
    place: usize,
}

fn plan(x: &Tensor, indices: &[Index]) -> Result<Plan> {
    let reach: usize = indices.iter().map(Index::reach).sum();
    let Some(unreached) = x.rank().checked_sub(reach) else {
        return Err(error!(
            Code::ShapeIndex,
            "too many indices: {x} has {}, but this needs {reach}",
            count(x.rank(), "axis")
        )
        .blame(x));
    };
    let ellipses = indices.iter().filter(|index| matches!(index, Index::Ellipsis)).count();
    if ellipses > 1 {
        fail!(Code::ShapeIndex, "an index can have only one `...`");
    }
    // Each axis of the view, as the axis of `x` that it walks and its step; and the start on each axis of `x`.
    let (mut axes, mut walks, mut starts) = (Axes::new(), Vec::new(), Vec::new());
    let (mut arrays, mut advanced, mut axis) = (Vec::new(), Vec::new(), 0);
    let mut applied = 0;
    for (position, index) in indices.iter().chain((ellipses == 0).then_some(&Index::Ellipsis)).enumerate() {
        let mut whole = 0;
        // PyTorch applies integers first, where NumPy takes them for index arrays.
        match index {
            Index::At(_) if !x.dialect.takes_integers_for_arrays() => applied += 1,
            Index::At(_) | Index::Array(_) => advanced.push((position - applied, axes.len())),
            _ => {}
        }
        match index {
            Index::Ellipsis => whole = unreached,
            Index::Slice([None, None, None]) => whole = 1,
            Index::NewAxis => {
                axes.push(Axis::inserted());
                walks.push(None);
            }
            Index::At(at) => {
                require_in_range(x, axis, at)?;
                starts.push((axis, if at.less_than(0).is_certain() { at + x.size(axis) } else { at.clone() }));
                axis += 1;
            }
            Index::Slice(bounds) => {
                let (start, length, step) = resolve_slice(x.size(axis), bounds)?;
                starts.extend((!length.is(0)).then_some((axis, start)));
                walks.push(Some((axis, if length.is(0) || length.is(1) { Dim::ONE } else { step })));
                let mut part = x.axes[axis].resized(length);
                if (part.id != x.axes[axis].id || !part.is_unit())
                    && bounds[1].as_ref().is_some_and(|stop| x.size(axis).less_than(stop).is_certain())
                {
                    part.made = crate::shape::Made::Clipped;
                }
                axes.push(part);
                axis += 1;
            }
            Index::Array(mask) if is_mask(mask) => {
                for own in 0..mask.rank() {
                    require_same((x, axis + own), (mask, own), Code::ShapeMask, |size, mask| {
                        format!(
                            "the mask has size {mask}, but axis {} that it selects from has size {size}",
                            axis + own
                        )
                    })?;
                }
                whole = mask.rank();
                let lies_in_order = |layout: &Layout| layout.picked(axis..axis + whole).is_contiguous();
                let positions = match x.layout.as_ref().is_some_and(lies_in_order)
                    && whole > 1
                    && !x.size(axis + whole - 1).is(1)
                {
                    // Counting on along the last axis reaches every element, so the others need no positions.
                    true => std::iter::repeat_n(0_i64.into(), whole - 1).chain([flat_nonzero(mask)?]).collect(),
                    false => nonzero(&super::view::padded_left(mask, 1)?)?,
                };
                arrays.extend((axes.len()..).zip(positions));
                if whole == 0 {
                    axes.push(Axis::inserted());
                    walks.push(None);
                }
            }
            Index::Array(positions) => {
                check_positions(x, axis, positions)?;
                arrays.push((axes.len(), positions.clone()));
                whole = 1;
            }
        }
        axes.extend(x.axes[axis..axis + whole].iter().cloned());
        walks.extend((axis..axis + whole).map(|axis| Some((axis, Dim::ONE))));
        axis += whole;
    }
    let shape = shape_of(&axes);
    let view = x.view(axes, |layout| {
        let scaled = |(axis, by): &(usize, Dim)| Some(layout.axes[*axis].1 * by.known()? as isize);
        let strides = walks.iter().map(|walk| walk.as_ref().map_or(Some(0), scaled));
        let axes = shape.iter().zip(strides).map(|(&length, stride)| Some((length, stride?))).collect::<Option<_>>()?;
        Some(Layout { offset: layout.offset + starts.iter().map(scaled).sum::<Option<isize>>()?, axes })
    })?;
    let view = view.walking(x, &starts, &walks).strided(x, |strides| {
        walks.iter().map(|walk| walk.as_ref().map_or(Dim::ONE, |(axis, step)| &strides[*axis] * step)).collect()
    });
    let adjacent = advanced.windows(2).all(|pair| pair[1].0 == pair[0].0 + 1);
    Ok(Plan { view, arrays, place: advanced.first().filter(|_| adjacent).map_or(0, |first| first.1) })
}

fn check_positions(x: &Tensor, axis: usize, positions: &Tensor) -> Result<()> {
    if positions.dtype.is_inexact() {
        let error = error!(Code::TypeIndex, "an index must hold integers or bools, but this one is {positions}");
        return Err(error.help(super::gather::how_to_make_integers(positions)).blame(positions));
    }
    let mut ends = positions.ends()?.into_iter().flatten().rev();
    ends.try_for_each(|at| require_in_range(x, axis, &at).map_err(|error| error.blame(positions)))
}

impl Plan {
    /// The axes of the result, and those that the index arrays broadcast to.
    fn axes(&self) -> Result<(Axes, Axes)> {
        let picked = broadcast(&self.arrays.iter().map(|array| &array.1).collect::<Vec<_>>(), "pair the index arrays").map_err(|error| {
error.help("index arrays are read in pairs, and a mask counts as the positions where it is true; `np.ix_` selects a block")
})?;
        let mut axes: Axes = self.untouched().map(|axis| self.view.axes[axis].clone()).collect();
        axes.insert_many(self.place, picked.iter().cloned());
        Ok((axes, picked))
    }

    fn untouched(&self) -> impl Iterator<Item = usize> {
        (0..self.view.rank()).filter(|axis| self.arrays.iter().all(|array| array.0 != *axis))
    }

    /// `layout` is that of the view.
    fn selection(&self, picked: &[Axis], layout: Option<&Layout>) -> Result<Selection> {
        let layout =
            layout.filter(|_| self.arrays.iter().all(|array| array.1.has_data())).ok_or_else(Error::unknowable)?;
        let shape = shape_of(picked);
        let length: usize = shape.iter().product();
        crate::limits::reserve(16 * length as u128, || format!("an index of shape [{}]", joined(picked)))?;
        let mut selection = Selection {
            outer: layout.picked(self.untouched().take(self.place)),
            offsets: vec![0; length],
            inner: layout.picked(self.untouched().skip(self.place)),
        };
        for (axis, positions) in &self.arrays {
            positions
                .read(|view| selection.advance(&view.with_layout(view.layout.broadcast(&shape)), layout.axes[*axis]));
        }
        Ok(selection)
    }

    /// Saves the index arrays, and gives `formula` the same plan for the result's gradient.
    fn derivative(&self, formula: fn(Self, &Back, usize) -> Result<Tensor>) -> Derivative {
        let (axes, place) = (Vec::from_iter(self.arrays.iter().map(|array| array.0)), self.place);
        let saved = Vec::from_iter(self.arrays.iter().map(|array| Some(&array.1)));
        Derivative::each(&saved, move |back, g, input| {
            let arrays = axes.iter().copied().zip(back.saved.iter().flatten().cloned()).collect();
            formula(Self { view: g.clone(), arrays, place }, back, input)
        })
    }

    fn gathered(&self) -> Result<Tensor> {
        let (axes, picked) = self.axes()?;
        let inputs = Vec::from_iter(std::iter::once(&self.view).chain(self.arrays.iter().map(|array| &array.1)));
        let recording = Recording::of(&[&self.view]);
        let selected = Tensor::compute_all(self.view.dtype, axes, &inputs, |views, out| {
            self.selection(&picked, self.view.layout.as_ref()).map(|selection| selection.gather(&views[0], out))
        });
        let derive = |_: &Tensor| self.derivative(|plan, back, _| plan.spread(back.axes(0).clone()));
        Ok(recording.finish(selected?.scalar_if_rank_0(), derive))
    }

    /// The opposite of `gathered`, where `view` holds what was picked from a tensor with `axes`.
    fn spread(&self, axes: Axes) -> Result<Tensor> {
        let recording = Recording::of(&[&self.view]);
        let whole =
            Self { view: Tensor::without_data(self.view.dtype, axes.clone())?, arrays: self.arrays.clone(), ..*self };
        let layout = Layout::contiguous(shape_of(&axes));
        let total = added_up(&self.view, axes, || whole.selection(&whole.axes()?.1, Some(&layout)))?;
        Ok(recording.finish(total, |_| self.derivative(|plan, _, _| plan.gathered())))
    }

    fn store(&self, owner: &Tensor, value: &Tensor) -> Result<()> {
        let (axes, picked) = self.axes()?;
        let source = prepare_write(owner, &Tensor::without_data(owner.dtype, axes)?, value)?;
        match self.selection(&picked, self.view.layout.as_ref()) {
            Ok(selection) if selection.offsets.is_empty() => owner.note_written(),
            Ok(selection) => {
                self.view.write_from(&source, |bytes, _, view| selection.scatter(bytes, owner.dtype, view))
            }
            Err(error) if error.is_unknowable() => {
                owner.note_written();
                owner.forget_data();
            }
            Err(error) => return Err(error),
        }
        let recording = Recording::of(&[&self.view, value]);
        if recording.is_on() {
            let written = recording.finish(self.view.twin(), |_| self.derivative(Self::gradient_of_store));
            record_write(&self.view, &written, false);
        }
        Ok(())
    }

    fn gradient_of_store(self, _: &Back, input: usize) -> Result<Tensor> {
        if input == 1 {
            return self.gathered();
        }
        let rest = Self { view: self.view.copied(self.view.dtype)?, ..self };
        rest.store(&rest.view, &0.0.into()).map(|()| rest.view)
    }
}

pub fn get(x: &Tensor, indices: &[Index]) -> Result<Tensor> {
    let plan = plan(x, indices)?;
    if plan.arrays.is_empty() {
        let is_element = x.dialect.has_scalars()
            && plan.view.rank() == 0
            && !indices.iter().any(|index| matches!(index, Index::Ellipsis));
        return if is_element { Ok(plan.view.copied(x.dtype)?.with_form(Form::Scalar)) } else { Ok(plan.view) };
    }
    plan.gathered()
}

pub fn set(x: &Tensor, indices: &[Index], value: &Tensor) -> Result<()> {
    let plan = plan(x, indices)?;
    if plan.arrays.is_empty() && !x.is_scalar() {
        return assign(&plan.view, value);
    }
    plan.store(x, value)
}

/// `x[:, :, index]`, with the index at `axis`.
pub fn along(x: &Tensor, axis: usize, index: Index) -> Result<Tensor> {
    get(x, &std::iter::repeat_n(Index::ALL, axis).chain([index]).collect::<Vec<_>>())
}

pub fn take(x: &Tensor, positions: &Tensor, axis: usize) -> Result<Tensor> {
    along(x, axis, Index::Array(positions.clone()))
}

pub fn slice_axis(x: &Tensor, axis: usize, start: Option<Dim>, stop: Option<Dim>) -> Result<Tensor> {
    along(x, axis, Index::Slice([start, stop, None]))
}

/// The part of `axis` from `start` that is as long as `part`, and known to lie inside.
pub fn narrowed(x: &Tensor, axis: usize, start: &Dim, part: Axis) -> Result<Tensor> {
    let (mut axes, length) = (x.axes.clone(), part.len());
    axes[axis] = part;
    x.view(axes, |layout| {
        let mut layout = layout.clone();
        layout.offset += start.known()? as isize * layout.axes[axis].1;
        layout.axes[axis].0 = length;
        Some(layout)
    })
    .map(|part| part.strided(x, <[Dim]>::to_vec))
}

/// The row-major positions of the elements that are not zero.
fn flat_nonzero(x: &Tensor) -> Result<Tensor> {
    let found = x.with_elements::<Flag, _>(|flags| {
        let axes = smallvec![Axis::new(kernels::count_set(&flags))];
        Tensor::compute_all(DType::I64, axes, &[], |_, out| kernels::positions_set(&flags, 0, cast_slice_mut(out)))
    });
    match found {
        Err(error) if error.is_unknowable() => Tensor::without_data(DType::I64, smallvec![Axis::new(Dim::unknown())]),
        found => found?,
    }
}

/// For each axis, the positions of the elements that are not zero.
pub fn nonzero(x: &Tensor) -> Result<Vec<Tensor>> {
    let flat = flat_nonzero(x)?;
    let positions = |&(length, stride): &(usize, isize)| match x.rank() {
        1 => Ok(flat.clone()),
        _ => super::elementwise::map(&[(&flat, DType::I64)], flat.axes.clone(), DType::I64, DType::I64, |flat, out| {
            // The positions increase, so they mostly lie in the same row as the one before, and need no division.
            let (mut start, mut row) = (0, 0);
            let (width, is_last) = if stride == 1 { (length as i64, true) } else { (stride as i64, false) };
            for (out, &at) in cast_slice_mut::<u8, i64>(out).iter_mut().zip(cast_slice::<u8, i64>(flat[0])) {
                if at >= start + width {
                    (start, row) = (at - at % width, at / width % length as i64);
                }
                *out = if is_last { at - start } else { row };
            }
        }),
    };
    Layout::contiguous(shape_of(&x.axes)).axes.iter().map(positions).collect()
}
