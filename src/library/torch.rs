//! What the modules `torch` and the blocks, which are written in tsr's own language, need from Rust.

use super::numpy::arrange::sizes;
use super::prelude::*;
use crate::dialect::Dialect;
use crate::eval::{Event, Mode};
use crate::kernels::Picking;
use crate::op::{Class, Op};
use crate::ops::nn::loss::{BINARY_WITH_LOGITS, CROSS_ENTROPY, NLL_LOSS};
use crate::ops::{reshape, strides, view};
use crate::shape::require;
use crate::tensor::{Draw, MAX_RANK, Settings, Use, memory_order};
use crate::value::{Tuple, TupleKind};

pub fn register(r: &mut Registry) {
    classes(r);
    r.space("internal");
    tensors(r);
    r.def("_bare(name)", "", "", |c| {
        let (registry, name) = (&c.interp.registry, c.str("name")?);
        Ok(registry.bare(Symbol::new(&name), true).or_else(|| registry.member("internal", &name).cloned()))
    });
    r.method("_built_here(_class, *args, **keywords)", |c| {
        Ok(Value::opaque(c.interp.origin(Symbol::new(&c.str("_class")?), &c.args[1..])))
    });
    r.method("_where_built(_origin, _function, *args)", |c| {
        c.interp.where_built(c.get("_origin"), || c.interp.call(c.get("_function"), &c.args[2..]))
    });
    r.method("_building(build)", |c| {
        let before = c.interp.coverage.borrow().operations;
        let built = c.interp.invoke(c.get("build"), []);
        let coverage = &mut *c.interp.coverage.borrow_mut();
        coverage.building = coverage.operations.min(coverage.building + coverage.operations - before);
        built
    });
    r.def("_checks()", "", "", |c| Ok(c.interp.mode == Mode::Check));
    r.def("_traces()", "", "", |c| Ok(c.interp.traces));
    r.def("_work()", "", "", |_| Ok(crate::tensor::work_so_far()));
    r.method("_in_units(count)", |c| Ok(c.dim("count")?.in_units(crate::limits::short_count)));
    r.def("_unknown_size()", "", "", |_| Ok(Dim::unknown()));
    r.method("_any_part(whole, size)", |c| Ok(crate::shape::Facts::any_part(c.dim("whole")?, c.dim("size")?)));
    r.method("_keep_axis(size)", |c| require(c.dim("size")?.differs_from_one()).map_err(|_| Error::unknowable()));
    r.def("_is_free(size)", "", "", |c| Ok(!c.dim("size")?.depends_on_data()));
    r.def("_described(value)", "", "", |c| {
        Ok(c.get("value").as_dim().map_or_else(|| c.get("value").described(), |size| size.to_string()))
    });
    r.def("_within(_layer, _forward, *args, **keywords)", "", "", |c| {
        c.interp.within(c.get("_layer"), c.get("_forward"), &c.args[2..])
    });
    r.def("_table(title, header, rows)", "", "", |c| {
        let texts = |row: &Value| row.to_several()?.iter().map(|cell| c.interp.shown(cell)).collect::<Result<Vec<_>>>();
        let (header, rows) =
            (texts(c.get("header"))?, c.get("rows").to_several()?.iter().map(texts).collect::<Result<Vec<_>>>()?);
        c.interp.emit(Event::Table {
            title: &c.interp.shown(c.get("title"))?,
            header: &header.iter().map(String::as_str).collect::<Vec<_>>(),
            rows: &rows,
        })
    });
}

fn classes(r: &mut Registry) {
    r.space("internal");
    r.method("Size|_size(sizes=...)", |c| {
        let sizes = if c.get("sizes").is_bound() { c.interp.items(c.get("sizes"))? } else { Vec::new() };
        Ok(Value::Tuple(Tuple::new(TupleKind::Size, sizes)))
    });
    r.constructs(Native::Size);
    r.export("_Size", Native::Size);
    r.export("_TensorBase", Native::TensorBase);
    r.export("_TorchDType", Native::TorchDType);
    r.method("_become(x, other, takes_history=False)", |c| {
        let (x, other) = (c.tensor("x")?, if c.get("other").is_opaque() { None } else { Some(c.tensor("other")?) });
        if let Some(other) = other.as_ref().filter(|other| other.is_tracked() && !x.is_leaf())
            && c.flag("takes_history")?
        {
            x.go_on_from(other.edge());
        } else if other.as_ref().is_some_and(|other| crate::gradient::shapes_differ(&x.axes, &other.axes)) {
            x.spoil_history();
        }
        if let Some(other) = other.as_ref().filter(|_| x.is_parameter()) {
            other.enter_as(Use::Parameter);
        }
        x.replace(other.as_ref());
        Ok(c.get("x").clone().current())
    });
    r.method("_address(a)", |c| {
        let x = c.tensor("a")?;
        let offset = x.layout.as_ref().map_or(0, |layout| layout.offset as i128 * x.dtype.size() as i128);
        Ok(i128::from(x.storage_id()) << 40 | offset)
    });
    r.members_of(Native::Size);
    r.method("numel(self)", |c| {
        Ok(c.get("self")
            .to_several()?
            .iter()
            .map(Value::to_dim)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .product::<Dim>())
    });
    r.borrow(Native::TensorBase, "tensor", "shape ndim dtype T mT item tolist names named itemsize nbytes");
    r.borrow(Native::TorchDType, "dtype", "is_floating_point is_complex itemsize kind name");
    // Copying a layer keeps its origin.
    r.members_of(Native::Handle);
    r.method("__copy__|__deepcopy__(self, memo=None)", |c| Ok(c.get("self").clone()));
    for class in [Native::DType, Native::TorchDType, Native::Size] {
        r.borrow(class, "handle", "__copy__ __deepcopy__");
    }
}

/// The same memory as the other kind of tensor.
fn crossed(c: &Call, dialect: Dialect) -> Result<Tensor> {
    let x = c.tensor("a")?;
    if x.dialect == dialect {
        return Ok(x);
    }
    let crossed = x.alias(x.axes.clone())?.as_own_base().with_dialect(dialect);
    x.require_on_cpu()?;
    crossed.place(crate::tensor::Device::Cpu);
    // NumPy's strides are not kept as sizes, so they do not carry over.
    if !x.is_row_major() {
        crossed.doubt_order();
    }
    Ok(crossed)
}

/// Makes each public function among these variables one operation, under the first name that it has. `*` stands
/// for all of them.
fn operations(c: &Call) -> Result<()> {
    let (listed, saves_as_torch) = (c.str("elementwise")?, c.flag("saves_as_pytorch")?);
    let elementwise = Vec::from_iter(listed.split_whitespace());
    for (name, value) in c.interp.entries(c.get("variables"))? {
        if let (Value::Function(function), Value::Str(name)) = (&value, &name)
            && !name.starts_with('_')
        {
            let name = Symbol::new(name).text();
            let class =
                if elementwise.contains(&name) || elementwise == ["*"] { Class::Elementwise } else { Class::Other };
            let listed = [&CROSS_ENTROPY, &NLL_LOSS, &BINARY_WITH_LOGITS].into_iter().find(|op| op.name == name);
            function
                .op
                .get_or_init(|| listed.unwrap_or_else(|| Op { saves_as_torch, ..Op::new(name, class) }.for_good()));
        }
    }
    Ok(())
}

/// Whether nested lists hold a tensor in double precision, as opposed to Python's own numbers.
fn has_doubles(data: &Value, depth: usize) -> bool {
    let any = |items: &[Value]| depth < MAX_RANK && items.iter().any(|item| has_doubles(item, depth + 1));
    match data {
        Value::Tensor(x) => x.dtype.real() == DType::F64,
        Value::List(list) => any(&list.read().items),
        Value::Tuple(tuple) => any(&tuple.items),
        _ => false,
    }
}

fn tensors(r: &mut Registry) {
    r.def("from_numpy|_torch(a)", "", "", |c| crossed(c, Dialect::Torch)).is(&ops::view::FROM_NUMPY);
    r.def("numpy|_numpy(a)", "", "", |c| crossed(c, Dialect::NumPy)).is(&ops::view::TO_NUMPY);
    r.method("_operations(variables, elementwise='', saves_as_pytorch=False)", operations);
    r.method("_default_float(dtype=None)", |c| {
        if let Some(dtype) = c.dtype()? {
            Settings::change(|settings| settings.default_float = dtype);
        }
        Ok(Value::DType(Settings::current().default_float, Dialect::Torch))
    });
    r.method("_has_doubles(data)", |c| Ok(has_doubles(c.get("data"), 0)));
    r.method("_is_torch(value)", |c| Ok(matches!(c.get("value"), Value::Tensor(x) if x.dialect == Dialect::Torch)));
    r.method("_is_parameter(value)", |c| Ok(matches!(c.get("value"), Value::Tensor(x) if x.is_parameter())));
    r.method("_mark_as_parameter(a)", |c| {
        let x = c.tensor("a")?;
        x.mark_as_parameter(true);
        x.enter_as(Use::Parameter);
        c.interp.note_parameter_made();
        Ok(c.get("a").clone())
    });
    r.def("_axis(a, axis)", "", "", |c| c.axis("axis", &c.tensor("a")?));
    r.def("_in_order_of(a, model)", "", "", |c| {
        let (x, model) = (c.tensor("a")?, c.tensor("model")?);
        memory_order(&[&model], model.rank()).map_or(Ok(x.clone()), |order| x.copied_as(x.dtype, &order))
    })
    .is(&ops::elementwise::COPY);
    r.method("_order_unknown(a)", |c| {
        if let Value::Tensor(x) = c.get("a") {
            x.doubt_order();
        }
        Ok(c.get("a").clone())
    });
    r.def("_strides(a)", "", "", |c| Ok(Value::tuple(c.tensor("a")?.strides())));
    r.method("_ordered(a, axis, k=None)", |c| {
        let x = c.tensor("a")?;
        let axis = c.axis("axis", &x)?;
        let (k, picking) = if c.has("k") { (c.size("k")?, Picking::Kth) } else { (x.axes[axis].clone(), Picking::All) };
        ops::order::picked(&x, k, axis, false, picking)
    });
    r.method("_storage_offset(a)", |c| {
        Ok(c.tensor("a")?.layout.as_ref().map_or_else(Dim::unknown, |layout| Dim::Int(layout.offset as i64)))
    });
    r.method("_as_strided(a, shape, strides, offset)", |c| {
        let strides =
            c.read("strides", |all| all.to_several()?.iter().map(Value::to_dim).collect::<Result<Vec<_>>>())?;
        strides::as_strided(&c.tensor("a")?, c.shape("shape")?, strides, c.optional("offset", Value::to_dim)?)
    });
    r.def("_is_contiguous(a)", "", "", |c| {
        // One that has come from NumPy has its strides only in its layout.
        let x = c.tensor("a")?;
        Ok(strides::is_contiguous(&x) && x.layout.as_ref().is_none_or(|layout| layout.is_contiguous()))
    });
    r.def("view|_view(a, *shape|size|dtype)", "", "", |c| match c.rest("shape")[..] {
        [Value::DType(dtype, _)] => ops::complex::reinterpreted(&c.tensor("a")?, dtype),
        _ => strides::view(&c.tensor("a")?, sizes(c, "shape")?),
    })
    .is(&ops::reshape::VIEW);
    r.def("flatten|_flatten(a, start, end)", "", "", |c| {
        let x = view::padded_left(&c.tensor("a")?, 1)?;
        reshape::flattened_through(&x, c.axis("start", &x)?, c.axis("end", &x)?)
    })
    .is(&ops::reshape::FLATTEN);
    r.def("element_loss|_loss_difference(input, target)", "", "", |c| c.tensor("input")?.sub(c.tensor("target")?))
        .is(&ops::nn::loss::ELEMENT_LOSS);
    r.def("parameter|_undrawn(shape, dtype)", "", "", |c| {
        Tensor::undrawn(c.read("dtype", Value::to_dtype)?, c.shape("shape")?)
    });
    r.def("_draw(a, is_normal, offset, scale, seed)", "", "", |c| {
        let x = c.tensor("a")?;
        x.require_no_leaf()?;
        let draw = || {
            let (length, seed) = (x.count().known().ok_or_else(Error::unknowable)? as usize, c.int("seed")? as u32);
            Ok(Draw {
                dtype: x.dtype,
                length,
                is_normal: c.flag("is_normal")?,
                offset: c.float("offset")?,
                scale: c.float("scale")?,
                seed,
            })
        };
        match draw() {
            Err::<_, Error>(error) if error.is_unknowable() => x.forget_data(),
            draw => crate::ops::random::fill(&x, draw?)?,
        }
        Ok(x)
    });
}
