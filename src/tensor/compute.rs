//! The one dispatcher: it decides whether a kernel runs, and charges the memory.

use super::{Contents, Derivative, Form, Recording, Tensor, checked_length};
use crate::dialect::Dialect;
use crate::error::{Result, error, joined};
use crate::kernels::{Buffer, DType, Element, Scalar, View, tabulate, with_element};
use crate::limits::{check_interrupt, reserve};
use crate::shape::{Axes, Axis};
use bytemuck::cast_slice_mut;
use ndarray::{ArrayViewD, ArrayViewMutD};
use std::{cell::Cell, rc::Rc};

thread_local! {
    static DATA_LIMIT: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// From now on, tensors with more elements than this get no data. Gives the limit that held before.
pub fn set_data_limit(elements: usize) -> usize {
    DATA_LIMIT.replace(elements)
}

pub fn keeps_data(elements: usize) -> bool {
    elements <= DATA_LIMIT.get()
}

type Kernel<'a> = dyn FnMut(&[View], &mut [u8]) -> Result<()> + 'a;
type ArrayKernel<'a, T, U> = dyn FnMut(&[ArrayViewD<T>], ArrayViewMutD<U>) -> Result<()> + 'a;

/// What a kernel gives: nothing, or whether it succeeded.
pub trait Outcome {
    fn into_result(self) -> Result<()>;
}

impl Outcome for () {
    fn into_result(self) -> Result<()> {
        Ok(())
    }
}

impl Outcome for Result<()> {
    fn into_result(self) -> Result<()> {
        self
    }
}

impl Tensor {
    /// The result of an operation whose shape rule has passed. `kernel` fills the zeroed result in row-major order.
    /// It runs only if every input has data and the result has elements.
    pub fn compute(
        dtype: DType,
        axes: Axes,
        inputs: &[&Self],
        kernel: impl FnOnce(&[View], &mut [u8]) -> Result<()>,
    ) -> Result<Self> {
        let mut kernel = Some(kernel);
        Self::compute_in(Buffer::zeroed, dtype, axes, inputs, &mut |views, out| {
            kernel.take().map_or(Ok(()), |kernel| kernel(views, out))
        })
    }

    /// As `compute`, for a kernel that writes every element and so needs no zeros.
    pub fn compute_all<R: Outcome>(
        dtype: DType,
        axes: Axes,
        inputs: &[&Self],
        kernel: impl FnOnce(&[View], &mut [u8]) -> R,
    ) -> Result<Self> {
        let mut kernel = Some(kernel);
        Self::compute_in(Buffer::unfilled, dtype, axes, inputs, &mut |views, out| {
            kernel.take().map_or(Ok(()), |kernel| kernel(views, out).into_result())
        })
    }

    /// For a result of these inputs, unless its operation records a gradient for it.
    #[inline(always)]
    pub fn without_gradient(self, inputs: &[&Self]) -> Self {
        if super::is_live() { Recording::of(inputs).finish(self, |_| Derivative::missing()) } else { self }
    }

    /// It calls `kernel` once at most, through a pointer, so that it is not compiled again for each.
    fn compute_in(
        allocate: fn(usize) -> Buffer,
        dtype: DType,
        axes: Axes,
        inputs: &[&Self],
        kernel: &mut Kernel,
    ) -> Result<Self> {
        let dialect = Dialect::of(inputs);
        let length = checked_length(&axes)?.filter(|&length| keeps_data(length));
        let Some(length) = length.filter(|_| inputs.iter().all(|input| input.has_data())) else {
            return Ok(Self::in_dialect(dialect, dtype, axes, Contents::Missing).without_gradient(inputs));
        };
        inputs.iter().try_for_each(|input| input.realise())?;
        let made = Self::with_views(inputs, |views| {
            reserve(length as u128 * dtype.size() as u128, || format!("{dtype}[{}]", joined(&axes)))?;
            let mut buffer = Rc::new(allocate(length * dtype.size()));
            if length > 0 {
                kernel(views, Rc::make_mut(&mut buffer).bytes_mut())?;
            }
            check_interrupt().map(|()| buffer)
        });
        let contents = made.transpose()?.map_or(Contents::Missing, Contents::Data);
        Ok(Self::in_dialect(dialect, dtype, axes, contents).without_gradient(inputs))
    }

    /// `None` unless all have data that may be computed with.
    #[inline(always)]
    fn with_views<R>(inputs: &[&Self], read: impl FnOnce(&[View]) -> R) -> Option<R> {
        let (contents, ends, single, pair, all, many);
        let views: &[View] = match inputs {
            [only] => {
                contents = only.storage.read();
                single = [only.viewed(&contents)?];
                &single
            }
            [first, last] => {
                ends = (first.storage.read(), last.storage.read());
                pair = [first.viewed(&ends.0)?, last.viewed(&ends.1)?];
                &pair
            }
            _ => {
                all = Vec::from_iter(inputs.iter().map(|input| input.storage.read()));
                many = inputs.iter().zip(&all).map(|(input, own)| input.viewed(own)).collect::<Option<Vec<_>>>()?;
                &many
            }
        };
        (keeps_data(usize::MAX) || views.iter().all(|view| keeps_data(view.layout.len()))).then(|| read(views))
    }

    /// As `compute`, for a kernel on contiguous ndarray views with elements `T`. The result has the dtype of `U`.
    pub fn compute_arrays<T: Element, U: Element>(
        axes: Axes,
        inputs: &[&Self],
        kernel: impl FnOnce(&[ArrayViewD<T>], ArrayViewMutD<U>) -> Result<()>,
    ) -> Result<Self> {
        let mut kernel = Some(kernel);
        Self::compute_on_arrays(axes, inputs, &mut |arrays, out| {
            kernel.take().map_or(Ok(()), |kernel| kernel(arrays, out))
        })
    }

    fn compute_on_arrays<T: Element, U: Element>(
        axes: Axes,
        inputs: &[&Self],
        kernel: &mut ArrayKernel<T, U>,
    ) -> Result<Self> {
        inputs.iter().try_for_each(|input| input.require_readable_as::<T>())?;
        let shape: Vec<usize> = axes.iter().map(Axis::len).collect();
        let too_large = |_| error!(Code::LimitSize, "this tensor is too large");
        Self::compute(U::DTYPE, axes, inputs, |views, out| {
            let copied = views.iter().filter(|view| view.dtype != T::DTYPE || !view.layout.is_contiguous());
            reserve(copied.map(|view| view.layout.len() as u128 * size_of::<T>() as u128).sum(), || {
                "a working copy".into()
            })?;
            let elements: Vec<_> = views.iter().map(View::elements::<T>).collect();
            let arrays = views
                .iter()
                .zip(&elements)
                .map(|(view, elements)| ArrayViewD::from_shape(Vec::from_iter(view.layout.shape()), elements));
            let arrays = arrays.collect::<std::result::Result<Vec<_>, _>>().map_err(too_large)?;
            kernel(&arrays, ArrayViewMutD::from_shape(shape, cast_slice_mut(out)).map_err(too_large)?)
        })
    }

    /// A tensor whose elements are a function of their row-major position.
    pub fn from_fn<T: Element>(dtype: DType, axes: Axes, element: impl FnMut(usize) -> T) -> Result<Self> {
        Self::compute_all(dtype, axes, &[], |_, out| tabulate(out, dtype, element))
    }

    pub fn from_scalars(dtype: DType, axes: Axes, scalars: &[Scalar]) -> Result<Self> {
        Self::compute_all(dtype, axes, &[], |_, out| {
            with_element!(dtype, T => cast_slice_mut(out).iter_mut().zip(scalars).for_each(|(out, each)| *out = T::from_scalar(*each)));
        })
    }

    pub fn from_slice<T: Element>(axes: Axes, elements: &[T]) -> Result<Self> {
        Self::compute_all(T::DTYPE, axes, &[], |_, out| out.copy_from_slice(bytemuck::cast_slice(elements)))
    }

    pub fn scalar(dtype: DType, value: Scalar) -> Self {
        let mut buffer = Buffer::zeroed(dtype.size());
        with_element!(dtype, T => cast_slice_mut(buffer.bytes_mut())[0] = T::from_scalar(value));
        Self::new(dtype, Axes::new(), Contents::Data(Rc::new(buffer))).with_form(Form::Scalar)
    }

    /// A Python number as an operand.
    pub fn weak(value: Scalar) -> Self {
        Self::scalar(value.dtype(), value).with_form(Form::Weak)
    }

    /// A contiguous copy in `dtype`.
    pub fn copied(&self, dtype: DType) -> Result<Self> {
        if let Some(dims) = self.holds_dims().then(|| self.dims()).flatten() {
            return Ok(Self::from_dims(dtype, self.axes.clone(), dims)?.with_dialect(self.dialect));
        }
        let recording = Recording::of(&[self]);
        let copy = Self::compute_all(dtype, self.axes.clone(), &[self], |views, out| views[0].copy_to(out, dtype));
        Ok(recording.finish(copy?.with_extent(self.extent().cloned()), |_| Derivative::same()))
    }

    /// Itself if it has this dtype, else a copy.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        if self.dtype == dtype { Ok(self.clone()) } else { self.copied(dtype) }
    }
}

impl From<f64> for Tensor {
    fn from(value: f64) -> Self {
        Self::weak(Scalar::Float(value))
    }
}

impl From<i64> for Tensor {
    fn from(value: i64) -> Self {
        Self::weak(Scalar::Int(value))
    }
}

impl From<&crate::shape::Dim> for Tensor {
    fn from(dim: &crate::shape::Dim) -> Self {
        let symbolic =
            || Self::new(DType::I64, Axes::new(), Contents::Dims([dim.clone()].into())).with_form(Form::Weak);
        dim.known().map_or_else(symbolic, Self::from)
    }
}

impl From<&Tensor> for Tensor {
    fn from(tensor: &Tensor) -> Self {
        tensor.clone()
    }
}
