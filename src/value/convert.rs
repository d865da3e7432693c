//! Values as the numbers, sizes and tensors that operations take. A value that is not known gives an unknowable error.

use super::{Unknown, Value};
use crate::code::Code;
use crate::error::{Error, Result, count, error, fail};
use crate::kernels::{DType, Scalar};
use crate::native::Native;
use crate::ops::{axes::AxisRef, create, elementwise::require_representable, index::Index, join};
use crate::shape::{Axes, Axis, Dim, here};
use crate::tensor::{Form, MAX_RANK, Tensor};
use num_complex::Complex64;
use smallvec::smallvec;
use std::rc::Rc;

/// A Python number.
#[derive(Clone)]
pub enum Number {
    Int(i128),
    Float(f64),
    /// An integer that is not known.
    Dim(Dim),
    UnknownFloat,
}

fn too_large(value: i128) -> Error {
    error!(Code::LimitSize, "{value} is too large here: the limit is 64 bits")
}

impl Value {
    #[inline]
    pub fn number(&self) -> Option<Number> {
        Some(match self {
            Self::Int(_, value) => Number::Int(*value),
            Self::Float(value) => Number::Float(*value),
            Self::Bool(value) => Number::Int((*value).into()),
            Self::Size(axis) => match axis.size.refreshed() {
                Dim::Int(value) => Number::Int(value.into()),
                dim => Number::Dim(dim),
            },
            Self::Unknown(Unknown::Float | Unknown::Ratio(_)) => Number::UnknownFloat,
            Self::Unknown(Unknown::Bool | Unknown::Claim(_)) => Number::Dim(Dim::unknown()),
            Self::Instance(_) => return self.payload()?.number(),
            _ => return None,
        })
    }

    /// As `item_of`, for a number that is computed with. `grad` would silently miss what becomes of that.
    pub fn taken_out(tensor: &Tensor) -> Result<Self> {
        if tensor.dialect == crate::dialect::Dialect::NumPy && tensor.is_tracked() && crate::tensor::is_recording() {
            let error = crate::error::error!(Code::ValueGradient, "a gradient cannot go back through a Python number");
            return Err(error
                .help("keep it a tensor: `np.exp` takes one, where `math.exp` and `float` do not")
                .blame(tensor));
        }
        Ok(Self::item_of(tensor))
    }

    /// The one element of a tensor, as a Python number.
    pub fn item_of(tensor: &Tensor) -> Self {
        match (tensor.first(), tensor.dtype) {
            (Some(element), _) => element.into(),
            (None, DType::Bool) => Unknown::Bool.into(),
            (None, dtype) if dtype.is_float() => Unknown::Float.into(),
            (None, dtype) if dtype.is_complex() => Self::UNKNOWN,
            _ => tensor.dims().and_then(|mut dims| dims.pop()).unwrap_or_else(Dim::unknown).into(),
        }
    }

    /// The joint in the message of `refuse`, where a call puts the name of the parameter.
    pub const BUT_GOT: &str = ", but got";

    /// The error for a value of the wrong type.
    pub fn refuse(&self, wanted: &str) -> Error {
        let error = error!(Code::TypeArgument, "expected {wanted}{} {}", Self::BUT_GOT, self.described());
        match self {
            _ if self.is_opaque() => Error::unknowable(),
            Self::Tensor(tensor) => error.blame(tensor),
            _ if wanted == "an integer" && self.is(Native::Float) => {
                error.help("`//` divides to an integer, and `int(…)` converts")
            }
            _ => error,
        }
    }

    /// As `number`, for a tensor of rank 0 too.
    pub fn to_number(&self) -> Result<Number> {
        match self {
            Self::Tensor(tensor) if tensor.rank() == 0 => Self::taken_out(tensor)?.to_number(),
            _ => self.number().ok_or_else(|| self.refuse("a number")),
        }
    }

    pub fn to_int(&self) -> Result<i128> {
        // PyTorch takes one integer for an index, however many axes it has.
        if let Self::Tensor(tensor) = self
            && tensor.dialect.tensors_are_objects()
            && tensor.dtype.is_integer()
            && tensor.count().is(1)
        {
            return Self::item_of(tensor).to_int();
        }
        match self.to_number() {
            Ok(Number::Int(value)) => Ok(value),
            Ok(Number::Dim(_)) => Err(Error::unknowable()),
            _ => Err(self.refuse("an integer")),
        }
    }

    pub fn to_i64(&self) -> Result<i64> {
        self.to_int().and_then(|value| value.try_into().map_err(|_| too_large(value)))
    }

    pub fn to_float(&self) -> Result<f64> {
        match self.to_number()? {
            Number::Int(value) => Ok(value as f64),
            Number::Float(value) => Ok(value),
            _ => Err(Error::unknowable()),
        }
    }

    pub fn to_complex(&self) -> Result<Complex64> {
        match self.plain() {
            Self::Complex(number) => Ok(number),
            Self::Tensor(tensor) if tensor.rank() == 0 => Self::item_of(&tensor).to_complex(),
            _ => self.to_float().map(Complex64::from),
        }
    }

    /// The size that a Python integer is.
    pub fn as_dim(&self) -> Option<Dim> {
        matches!(self, Self::Int(..) | Self::Size(_)).then(|| self.to_dim().ok()).flatten()
    }

    pub fn to_dim(&self) -> Result<Dim> {
        match self.to_number() {
            Ok(Number::Dim(dim)) => Ok(dim),
            _ if let Self::Unknown(Unknown::Argument(size)) = self => Ok(size.clone()),
            _ if self.is_opaque() && !self.is_failed() => self.require_supported().map(|()| Dim::unknown()),
            _ => self.to_i64().map(Dim::Int),
        }
    }

    /// As `to_dim`, where an integer past 64 bits means no more than "past the end of anything".
    pub fn to_dim_clamped(&self) -> Result<Dim> {
        if let Self::Int(_, value) = self {
            Ok(Dim::Int(*value.clamp(&-(1 << 62), &(1 << 62)) as i64))
        } else {
            self.to_dim()
        }
    }

    /// An axis of this size, with the name and history that the value carries.
    pub fn to_axis(&self) -> Result<Axis> {
        Ok(match self {
            Self::Size(axis) => axis.refreshed().with(|axis| axis.origin = axis.origin.or(here())),
            Self::Int(name, value) => Axis::given(self.to_dim()?, name.filter(|_| *value >= 0)),
            _ => Axis::given(self.to_dim()?, None),
        })
    }

    /// The items of a list, tuple, range or tensor; or the value alone.
    pub fn to_several(&self) -> Result<Vec<Self>> {
        match self {
            Self::Tuple(tuple) => Ok(tuple.items.clone()),
            Self::List(list) => Ok(list.read().known()?.clone()),
            Self::Range(_) => Self::Tensor(self.to_tensor()?).to_several(),
            Self::Tensor(tensor) if tensor.rank() == 1 => {
                let length = tensor.size(0).known().ok_or_else(Error::unknowable)?;
                crate::limits::reserve(length as u128 * 256, || format!("a list of {length} items"))?;
                (0..length)
                    .map(|at| Ok(Self::item_of(&crate::ops::index::get(tensor, &[Index::At(at.into())])?)))
                    .collect()
            }
            _ if self.is_opaque() => Err(Error::unknowable()),
            _ => self.payload().map_or_else(|| Ok(vec![self.clone()]), |payload| payload.to_several()),
        }
    }

    /// Sizes as the program wrote them, which may include -1.
    pub fn to_sizes(&self) -> Result<Axes> {
        self.to_several()?.iter().map(Self::to_axis).collect()
    }

    pub fn to_axis_ref(&self) -> Result<AxisRef> {
        match self {
            Self::Str(name) => Ok(AxisRef::Name(name.clone())),
            Self::Size(axis) if axis.size.as_free().is_some() => {
                Err(error!(Code::TypeArgument, "`{axis}` is a size, not an axis")
                    .help(format!("an axis is named by a string: \"{axis}\"")))
            }
            _ => self.to_i64().map(AxisRef::Number),
        }
    }

    pub fn to_str(&self) -> Result<Rc<str>> {
        match self {
            Self::Str(text) => Ok(text.clone()),
            Self::Unknown(Unknown::Str) => Err(Error::unknowable()),
            _ => self.payload().ok_or_else(|| self.refuse("a string"))?.to_str(),
        }
    }

    #[inline]
    pub fn as_dict(&self) -> Option<super::Namespace> {
        match self {
            Self::Dict(dict) => Some(dict.clone()),
            _ => self.payload()?.as_dict(),
        }
    }

    pub fn to_bytes(&self) -> Result<Rc<[u8]>> {
        if let Self::Bytes(bytes) = self.plain() { Ok(bytes) } else { Err(self.refuse("bytes")) }
    }

    pub fn to_dtype(&self) -> Result<DType> {
        match self {
            Self::DType(dtype, _) => Ok(*dtype),
            Self::Str(name) => DType::parse(name).ok_or_else(|| {
                error!(Code::TypeDtype, "tsr has no dtype `{name}`").suggest(name, DType::all().map(DType::numpy_name))
            }),
            Self::Type(class) if let Some(dtype) = class.dtype() => Ok(dtype),
            _ if matches!(self, Self::List(_))
                || matches!(self, Self::Type(class) if matches!(class.native, Some(Native::Object | Native::Str))) =>
            {
                fail!(Code::SyntaxUnsupported, "tsr does not support tensors of objects, strings or records")
            }
            _ if self.is(Native::Int) => {
                Err(self.refuse("a dtype").help("a shape is one tuple, as in `zeros((2, 3))`"))
            }
            _ => Err(self.refuse("a dtype")),
        }
    }

    fn as_scalar(&self) -> Option<Scalar> {
        if let Self::Complex(number) = self {
            return Some(Scalar::Complex([number.re, number.im]));
        }
        Some(match (self, self.number()?) {
            (Self::Bool(value), _) => Scalar::Bool(*value),
            (_, Number::Int(value)) => match (value.try_into(), value.try_into()) {
                (Ok(signed), _) => Scalar::Int(signed),
                (_, Ok(unsigned)) => Scalar::Unsigned(unsigned),
                _ => Scalar::Float(value as f64),
            },
            (_, Number::Float(value)) => Scalar::Float(value),
            _ => return None,
        })
    }

    /// As an operand: a Python number stays weak.
    pub fn to_tensor(&self) -> Result<Tensor> {
        self.nested_tensor(None, 0)
    }

    /// As `asarray` converts it.
    pub fn to_array(&self, dtype: Option<DType>) -> Result<Tensor> {
        let tensor = self.nested_tensor(dtype, 0)?;
        let dtype = dtype.unwrap_or(tensor.dtype);
        require_representable(&tensor, dtype)?;
        if tensor.is_scalar() { tensor.copied(dtype) } else { tensor.cast(dtype) }
    }

    fn nested_tensor(&self, dtype: Option<DType>, depth: usize) -> Result<Tensor> {
        let weak = |dtype| Ok(Tensor::without_data(dtype, Axes::new())?.with_form(Form::Weak));
        match self {
            Self::Tensor(tensor) => tensor.current().ok_or_else(Error::unknowable),
            Self::Tuple(_) | Self::List(_) if depth == MAX_RANK => {
                fail!(Code::LimitRank, "these lists are nested more deeply than the limit of {MAX_RANK} axes")
            }
            Self::Tuple(tuple) => Self::stacked(&tuple.items, dtype, depth),
            Self::List(list) => {
                let list = list.read().clone();
                let tensor = Self::stacked(&list.items, dtype, depth)?;
                let Some(length) = &list.length else { return Ok(tensor) };
                Tensor::without_data(
                    tensor.dtype,
                    std::iter::once(Axis::new(length)).chain(tensor.axes[1..].iter().cloned()).collect(),
                )
            }
            Self::Range(range) => {
                create::arange([&(&range.start).into(), &(&range.stop).into(), &(&range.step).into()], None, dtype)
            }
            Self::Unknown(Unknown::Bool | Unknown::Claim(_)) => weak(DType::Bool),
            Self::Instance(_) if let Some(payload) = self.payload() => payload.nested_tensor(dtype, depth),
            _ => match (self.as_scalar(), self.number()) {
                (Some(scalar), _) => Ok(Tensor::weak(scalar)),
                (_, Some(Number::Dim(dim))) => Ok((&dim).into()),
                (_, Some(_)) => weak(DType::F64),
                _ => Err(self.refuse("numbers")),
            },
        }
    }

    fn stacked(items: &[Self], dtype: Option<DType>, depth: usize) -> Result<Tensor> {
        let axis = Axis::given(items.len(), None);
        if let Some(scalars) = items.iter().map(Self::as_scalar).collect::<Option<Vec<_>>>() {
            let dtype = dtype.unwrap_or_else(|| {
                scalars.iter().map(|scalar| scalar.dtype()).reduce(DType::promote).unwrap_or(DType::F64)
            });
            scalars.iter().try_for_each(|&scalar| crate::ops::elementwise::require_holds(dtype, scalar))?;
            return Tensor::from_scalars(dtype, smallvec![axis], &scalars);
        }
        let mut rows: Vec<Tensor> = Vec::new();
        for (at, item) in items.iter().enumerate() {
            crate::limits::check_interrupt()?;
            rows.push(match rows.last() {
                Some(last) if item.is_same(&items[at - 1]) => last.clone(),
                _ => item
                    .nested_tensor(dtype, depth + 1)
                    .map(|row| if row.is_scalar() { row.with_form(Form::Scalar) } else { row })?,
            });
        }
        join::stack(&rows, &AxisRef::Number(0)).and_then(|all| all.contiguous()).map_err(|mut error| {
            if let [first, other] = &error.operands[..] {
                let shape = |axes: &[Axis]| match axes {
                    [] => "is a number".into(),
                    [only] => format!("has {}", count(only, "element")),
                    _ => format!("has shape [{}]", crate::error::joined(axes)),
                };
                let index = rows.iter().position(|row| row.id == other.id).unwrap_or_default();
                error.message = format!(
                    "this list is ragged: item {index} {}, but item 0 {}",
                    shape(&other.axes),
                    shape(&first.axes)
                );
                error.code = Code::ShapeRagged;
            }
            error
        })
    }

    /// Whether its text is the same as it would be with all data and sizes there.
    pub fn is_fully_known(&self) -> bool {
        self.known_to(4)
    }

    fn known_to(&self, depth: usize) -> bool {
        let all = |items: &[Self]| depth == 0 || items.iter().all(|item| item.known_to(depth - 1));
        match self {
            Self::Unknown(_) => false,
            Self::Size(axis) => axis.size.refreshed().known().is_some(),
            Self::Tensor(tensor) => tensor.current().is_some_and(|tensor| tensor.has_data()),
            Self::Tuple(tuple) => all(&tuple.items),
            Self::List(list) => list.read().known().is_ok_and(|items| all(items)),
            Self::Dict(dict) | Self::Set(dict) | Self::FrozenSet(dict) => {
                dict.read().known().is_ok_and(|mut entries| entries.all(|(_, value)| all(std::slice::from_ref(value))))
            }
            _ => self.payload().is_none_or(|payload| payload.known_to(depth)),
        }
    }

    /// The start, stop and step of a slice.
    pub fn slice_bounds(bounds: &[Self]) -> Result<[Option<Dim>; 3]> {
        let bound = |at: usize| (!bounds[at].is_none()).then(|| bounds[at].to_dim_clamped()).transpose();
        Ok([bound(0)?, bound(1)?, bound(2)?])
    }

    /// What stands between the brackets of a tensor's subscript.
    pub fn to_indices(&self) -> Result<smallvec::SmallVec<[Index; 4]>> {
        match self {
            Self::Tuple(tuple) => tuple.items.iter().map(Self::to_index).collect(),
            _ => self.payload().map_or_else(|| Ok(smallvec![self.to_index()?]), |payload| payload.to_indices()),
        }
    }

    fn to_index(&self) -> Result<Index> {
        Ok(match self {
            Self::None => Index::NewAxis,
            Self::Ellipsis => Index::Ellipsis,
            Self::Slice(slice) => Index::Slice(Self::slice_bounds(&slice.items)?),
            Self::Int(_, value) if i64::try_from(*value).is_err() => {
                fail!(Code::ShapeIndex, "index {value} is out of range for any axis")
            }
            Self::Int(..) | Self::Size(_) => Index::At(self.to_dim()?),
            Self::Tensor(tensor) if tensor.rank() == 0 && tensor.dtype.is_integer() => Index::At(self.to_dim()?),
            Self::Tensor(_) => Index::Array(self.to_tensor()?),
            Self::List(_) | Self::Tuple(_) | Self::Range(_) | Self::Bool(_) | Self::Unknown(Unknown::Bool) => {
                let positions = self.to_tensor()?;
                Index::Array(if positions.count().is(0) { positions.cast(DType::I64)? } else { positions })
            }
            _ if self.is_opaque() => return Err(Error::unknowable()),
            _ if self.payload().is_some() => self.plain().to_index()?,
            _ => {
                let error = error!(Code::TypeIndex, "a tensor cannot be indexed by {}", self.described());
                return Err(
                    error.help("an index is an integer, a slice, `None`, `...`, or a tensor of integers or bools")
                );
            }
        })
    }
}
