//! A tensor: a dtype, axes, and a view of storage that may hold no data.

mod compute;
mod device;
mod dialect;
mod element;
mod extent;
mod graph;
mod identity;
mod ledger;
mod order;
mod origin;
mod recording;
mod reuse;
mod settings;
mod storage;
mod torch;
mod variable;

pub use compute::{keeps_data, set_data_limit};
pub use device::{Device, Placement};
pub use extent::Extent;
pub use graph::{Back, Edge, Input, Passing, Rule, Saved, Slot, Tensors, Vertex};
pub use ledger::{Lease, Ledger, Stay, Use, is_counting_memory};
pub use order::memory_order;
pub use origin::{
    Cut, History, Lineage, Reduction, Squashing, Step, Steps, charge, count_work, is_counting_work, known_steps,
    take_work, work_so_far,
};
pub use recording::{Derivative, GradientMode, Recording, Saving, Tape, is_live, is_recording, saving_at_most};
pub use reuse::allow_reuse;
pub use settings::{OwnSettings, Settings};
pub use storage::{Draw, Write};

use crate::dialect::Dialect;
use crate::error::{Error, Operand, Result, error, fail, joined};
use crate::journal::{Shared, fresh_id};
use crate::kernels::{DType, Element, Layout, Scalar, View};
use crate::shape::{Axes, Axis, Dim, element_count};
use identity::Identity;
use std::{
    cell::{Cell, OnceCell},
    fmt,
    ops::Deref,
    rc::Rc,
};
use storage::{Contents, Storage};

pub const MAX_RANK: usize = 32;

#[derive(Clone)]
pub struct Tensor(Rc<Parts>);

#[derive(Clone)]
pub struct Parts {
    pub id: u64,
    pub dtype: DType,
    pub axes: Axes,
    pub form: Form,
    pub dialect: Dialect,
    /// `None` when it is not known which elements of the storage this tensor covers.
    pub layout: Option<Layout>,
    storage: Rc<Shared<Storage>>,
    /// For a view, the tensor in whose history a write to it is recorded.
    base: Option<Tensor>,
    /// Whether writes through it go unnoticed by backward passes.
    is_unwatched: bool,
    step: OnceCell<Rc<Step>>,
    /// Made when the program first changes the tensor as an object.
    identity: OnceCell<Rc<Shared<Identity>>>,
    /// Whether the running operation may overwrite it.
    is_offered: Cell<bool>,
    /// As sizes, where the dialect needs them and they may not be row-major.
    strides: Option<Rc<[Dim]>>,
    /// Set where PyTorch may have other strides, so that nothing is refused because of these.
    order_is_guessed: Cell<bool>,
    placement: Cell<Placement>,
    extent: Option<Rc<Extent>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Array,
    /// A broadcast view, in which one element stands in many places.
    ReadOnly,
    /// One of NumPy's immutable scalars.
    Scalar,
    /// A Python number, which takes on the dtype of the tensors that it meets.
    Weak,
}

impl Deref for Tensor {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

/// Checks the limits on any tensor, and gives its number of elements if that is known.
fn checked_length(axes: &[Axis]) -> Result<Option<usize>> {
    if axes.len() > MAX_RANK {
        fail!(Code::LimitRank, "the result would have {} axes, and the limit is {MAX_RANK}", axes.len());
    }
    let mut known = axes.iter().filter_map(|axis| axis.size.known());
    if known.try_fold(1_i64, |product, size| product.checked_mul(size.max(1))).is_none() {
        fail!(Code::LimitSize, "a tensor of shape [{}] has more elements than 64 bits can count", joined(axes));
    }
    Ok(axes.iter().try_fold(1, |product, axis| Some(product * axis.size.known()? as usize)))
}

impl Tensor {
    #[inline]
    fn new(dtype: DType, axes: Axes, contents: Contents) -> Self {
        Self::in_dialect(Dialect::NumPy, dtype, axes, contents)
    }

    #[inline]
    fn in_dialect(dialect: Dialect, dtype: DType, axes: Axes, contents: Contents) -> Self {
        let layout = (!matches!(contents, Contents::Missing)).then(|| Layout::contiguous(axes.iter().map(Axis::len)));
        Self(Rc::new(Parts {
            id: fresh_id(),
            dtype,
            axes,
            form: Form::Array,
            layout,
            storage: Storage::shared(contents),
            base: None,
            is_unwatched: false,
            step: OnceCell::new(),
            dialect,
            identity: OnceCell::new(),
            is_offered: Cell::new(false),
            strides: None,
            order_is_guessed: Cell::new(false),
            placement: Cell::default(),
            extent: None,
        }))
    }

    pub fn without_data(dtype: DType, axes: Axes) -> Result<Self> {
        checked_length(&axes)?;
        Ok(Self::new(dtype, axes, Contents::Missing))
    }

    /// Another look at the same memory. `arrange` is asked only if the sizes are known.
    pub fn view(&self, axes: Axes, arrange: impl Fn(&Layout) -> Option<Layout>) -> Result<Self> {
        let layout = checked_length(&axes)?.and(self.layout.as_ref()).and_then(&arrange);
        let mut view = self.at_places(axes, layout);
        view.follow(self, &arrange);
        Ok(view)
    }

    /// A view without a history.
    fn at_places(&self, axes: Axes, layout: Option<Layout>) -> Self {
        // Nothing may write to a scalar, so its views get a copy.
        let storage =
            if self.is_scalar() { Storage::shared(self.storage.read().contents.clone()) } else { self.storage.clone() };
        let form = if self.form == Form::ReadOnly { Form::ReadOnly } else { Form::Array };
        let is_whole = self.extent().is_some() && element_count(&axes) == self.count();
        let view = Self(Rc::new(Parts {
            id: fresh_id(),
            dtype: self.dtype,
            axes,
            form,
            layout,
            storage,
            base: None,
            is_unwatched: self.is_unwatched,
            step: OnceCell::new(),
            dialect: self.dialect,
            identity: OnceCell::new(),
            is_offered: Cell::new(false),
            strides: None,
            order_is_guessed: self.order_is_guessed.clone(),
            placement: self.placement.clone(),
            extent: None,
        }));
        if is_whole { view.with_values_of(self) } else { view }
    }

    /// A view of the same elements in the same places, under axes of the same sizes.
    pub fn alias(&self, axes: Axes) -> Result<Self> {
        Ok(self.view(axes, |layout| Some(layout.clone()))?.with_extent(self.extent().cloned()))
    }

    /// The same tensor with other names or history on its axes.
    pub fn with_axes(mut self, axes: Axes) -> Self {
        if self.dialect.tensors_are_objects() {
            self.identity();
        }
        Rc::make_mut(&mut self.0).axes = axes;
        self
    }

    pub fn with_dialect(mut self, dialect: Dialect) -> Self {
        Rc::make_mut(&mut self.0).dialect = dialect;
        self
    }

    /// For a new view, whose layout counts in elements of this dtype.
    pub fn read_as(mut self, dtype: DType) -> Self {
        let holds_bytes = !self.holds_dims();
        let parts = Rc::make_mut(&mut self.0);
        parts.layout = parts.layout.take().filter(|_| holds_bytes);
        (parts.dtype, parts.extent) = (dtype, None);
        if !dtype.is_inexact() {
            self.set_edge(None);
        }
        Recording::of(&[&self]).finish(self, |_| Derivative::missing())
    }

    pub fn with_form(mut self, form: Form) -> Self {
        let is_writable = form == Form::ReadOnly && !self.dialect.has_read_only_views();
        Rc::make_mut(&mut self.0).form = if is_writable { Form::Array } else { form };
        self
    }

    /// What NumPy does with the result of a ufunc or a reduction.
    pub fn scalar_if_rank_0(self) -> Self {
        if self.rank() == 0 { self.with_form(Form::Scalar) } else { self }
    }

    pub fn rank(&self) -> usize {
        self.axes.len()
    }

    pub fn size(&self, axis: usize) -> &Dim {
        &self.axes[axis].size
    }

    pub fn count(&self) -> Dim {
        element_count(&self.axes)
    }

    /// Those of its elements, or 0 if their number is not known.
    pub fn bytes(&self) -> u128 {
        self.count().known().unwrap_or(0) as u128 * self.dtype.size() as u128
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.form, Form::Scalar | Form::Weak) && self.dialect.has_scalars()
    }

    /// Equal for tensors that share memory.
    pub fn storage_id(&self) -> u64 {
        self.storage.id()
    }

    pub fn is_view_of(&self, others: &[&Self]) -> bool {
        others.iter().any(|other| other.storage_id() == self.storage_id())
    }

    pub fn has_data(&self) -> bool {
        self.layout.is_some() && matches!(self.storage.read().contents, Contents::Data(_) | Contents::Undrawn(_))
    }

    pub fn read<T>(&self, read: impl FnOnce(&View) -> T) -> Option<T> {
        self.realise().ok()?;
        Some(read(&self.viewed(&self.storage.read())?))
    }

    #[inline]
    fn viewed<'a>(&self, storage: &'a Storage) -> Option<View<'a>> {
        let Contents::Data(buffer) = &storage.contents else { return None };
        let bytes = buffer.bytes();
        Some(View { bytes: &bytes[..self.usable(bytes.len())], dtype: self.dtype, layout: self.layout.clone()? })
    }

    /// How many of its memory's bytes make whole elements. A view as another dtype may leave some over.
    #[inline(always)]
    fn usable(&self, bytes: usize) -> usize {
        bytes & !(self.dtype.size() - 1)
    }

    /// Refuses to lose imaginary parts by reading the elements as `T`.
    pub fn require_readable_as<T: Element>(&self) -> Result<()> {
        if self.dtype.is_complex() && !T::DTYPE.is_complex() && T::DTYPE != DType::Bool {
            return Err(self.refusal_of_complex());
        }
        Ok(())
    }

    pub fn refusal_of_complex(&self) -> Error {
        let error = error!(Code::TypeDtype, "tsr has this operation for real numbers only, but got {self}");
        error.help("take `abs(…)` or `.real`").blame(self)
    }

    /// The elements in row-major order, or an unknowable error if there is no data.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.with_elements(|elements| elements.into_owned())
    }

    /// As `to_vec`, without a copy where none is needed.
    pub fn with_elements<T: Element, R>(&self, read: impl FnOnce(std::borrow::Cow<[T]>) -> R) -> Result<R> {
        self.require_readable_as::<T>()?;
        let length = self.layout.as_ref().filter(|layout| self.has_data() && keeps_data(layout.len())).map(Layout::len);
        crate::limits::reserve(length.ok_or_else(Error::unknowable)? as u128 * size_of::<T>() as u128, || {
            format!("a copy of {self}")
        })?;
        self.read(|view| read(view.elements())).ok_or_else(Error::unknowable)
    }

    pub fn first(&self) -> Option<Scalar> {
        self.read(|view| (view.layout.len() > 0).then(|| view.at(view.layout.offset)))?
    }

    /// Whether its elements are dims, as in `array(x.shape)`.
    pub fn holds_dims(&self) -> bool {
        self.layout.is_some() && matches!(self.storage.read().contents, Contents::Dims(_))
    }

    /// The elements of an integer tensor, which may be dims.
    pub fn dims(&self) -> Option<Vec<Dim>> {
        if let (Contents::Dims(all), Some(layout)) =
            (&self.storage.read().contents, self.layout.as_ref().filter(|layout| layout.len() <= 4096))
        {
            return Some(layout.array::<Dim, ndarray::IxDyn>(all).iter().cloned().collect());
        }
        self.to_vec::<i64>()
            .ok()
            .filter(|_| !self.dtype.is_inexact())
            .map(|values| values.into_iter().map(Dim::Int).collect())
    }

    pub fn from_dims(dtype: DType, axes: Axes, dims: Vec<Dim>) -> Result<Self> {
        match dims.iter().map(|dim| dim.known().map(Scalar::Int)).collect::<Option<Vec<_>>>() {
            Some(values) => Self::from_scalars(dtype, axes, &values),
            None if dtype.is_integer() => Ok(Self::new(dtype, axes, Contents::Dims(dims.into()))),
            None => Self::without_data(dtype, axes),
        }
    }

    /// Writes into the memory. If `source` has no data, or the place is unknown, the memory loses its data instead.
    pub fn write_from(&self, source: &Self, write: impl FnOnce(&mut [u8], &Layout, &View)) {
        self.note_written();
        if source.has_data() && source.realise().and(self.realise()).is_err() {
            return self.forget_data();
        }
        // Holding the source's buffer makes the write go to a copy, if the two are one.
        let contents = source.storage.read().clone();
        match (&self.layout, source.viewed(&contents)) {
            (Some(layout), _) if layout.len() == 0 => {}
            (Some(layout), Some(view)) => self.storage.write().contents.change(|bytes| {
                let usable = self.usable(bytes.len());
                write(&mut bytes[..usable], layout, &view);
            }),
            _ => self.forget_data(),
        }
    }

    pub fn forget_data(&self) {
        self.storage.write().contents = Contents::Missing;
    }

    /// What is known of a tensor that is one of these two, if they agree in dtype and rank.
    pub fn merged(&self, other: &Self) -> Option<Self> {
        if self.id == other.id {
            return Some(self.clone());
        }
        let axis = |(a, b): (&Axis, &Axis)| {
            if a.size.equals(&b.size).is_certain() { a.clone() } else { Axis::new(Dim::unknown()) }
        };
        let axes = (self.dtype == other.dtype && self.rank() == other.rank())
            .then(|| self.axes.iter().zip(&other.axes).map(axis))?;
        let merged = Self::in_dialect(self.dialect, self.dtype, axes.collect(), Contents::Missing)
            .with_form(if self.is_scalar() { self.form } else { Form::Array });
        match (self.device(), other.device()) {
            (_, Device::Open) => merged.place_as(self),
            (ours, theirs) if ours == theirs || ours == Device::Open => merged.place_as(other),
            _ => merged.place(Device::Unknown),
        }
        merged.mark_as_parameter(self.is_parameter());
        merged.merge_histories(self, other);
        merged.enter_as_part_of(other);
        if !self.is_surely_row_major() || !other.is_surely_row_major() {
            merged.doubt_order();
        }
        if let Some(body) = self.body() {
            merged.set_body(body);
        }
        // Its history is that of the later of the two.
        if let Some(step) = other.step().or(self.step()) {
            merged.record(step.op(), step.site, &[other], step.lineage.clone());
        }
        Some(merged)
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let device = if self.device().is_gpu() { format!(" on {}", self.device()) } else { String::new() };
        f.pad(&format!("{}[{}]{device}", self.dtype, joined(&self.axes)))
    }
}

impl Error {
    /// Has the error label the expression that gave this tensor.
    pub fn blame(self, tensor: &Tensor) -> Self {
        self.blame_axis(tensor, None)
    }

    /// As `blame`, and marks the axis that does not fit. Marked axes are lined up in the report.
    pub fn blame_axis(mut self, tensor: &Tensor, clash: impl Into<Option<usize>>) -> Self {
        tensor.step().into_iter().for_each(Step::keep);
        let (id, storage, axes) = (tensor.id, tensor.storage_id(), tensor.axes.to_vec());
        self.operands.push(Operand {
            id,
            storage,
            axes,
            clash: clash.into(),
            dialect: tensor.dialect,
            is_on_cpu: tensor.device() == Device::Cpu,
            caption: None,
            node: None,
        });
        self
    }

    /// Names the tensor that was blamed last, in case the source has no expression for it.
    pub fn called(mut self, caption: impl Into<String>) -> Self {
        self.operands
            .last_mut()
            .into_iter()
            .zip([caption])
            .for_each(|(last, caption)| last.caption = Some(caption.into()));
        self
    }
}
