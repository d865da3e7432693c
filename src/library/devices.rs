//! What `torch` needs from Rust for devices, precision and batches.

use super::prelude::*;
use crate::ops::view::MOVE;
use crate::syntax::Name;
use crate::tensor::Device;
use crate::value::Vague;

pub fn register(r: &mut Registry) {
    r.space("internal");
    r.method("_device_name(a)", |c| Ok(c.tensor("a")?.device().to_string()));
    r.method("_gpu(is_asked=True)", |c| {
        if c.flag("is_asked")? && !c.interp.is_in_package() {
            c.interp.machine.has_asked_for_gpu.set(true);
            if c.interp.gpu().is_none() {
                c.interp.note_absence();
            }
        }
        Ok(c.interp.gpu().map(|gpu| if gpu == Device::Mps { "mps" } else { "cuda" }))
    });
    r.def("to|_moved(a, name)", "", "", |c| {
        let (x, device) = (c.tensor("a")?, c.str("name").map_or(Device::Unknown, |name| Device::named(&name)));
        if x.device() == device {
            return Ok(x);
        }
        let moved = x.copied(x.dtype)?;
        moved.place(device);
        if !x.is_surely_row_major() {
            moved.doubt_order();
        }
        Ok(moved)
    })
    .is(&MOVE);
    r.method("_names_a_device()", |_| {
        let call = crate::shape::here().map_or(String::new(), |site| site.focus().text().to_lowercase());
        Ok(["dev", "cuda", "gpu", "rank"].iter().any(|word| call.contains(word)) && !call.contains("dtype"))
    });
    r.method("_of_any_dtype(a)", |c| Ok(Vague::shaped_as(&c.tensor("a")?)));
    r.method("_autocast(is_gpu, dtype=...)", |c| {
        let (mut all, at) = (c.interp.machine.autocast.get(), usize::from(c.flag("is_gpu")?));
        let before = all[at].map(|dtype| Value::DType(dtype, crate::dialect::Dialect::Torch));
        if c.get("dtype").is_bound() {
            all[at] = c.get("dtype").to_dtype().ok();
            c.interp.machine.autocast.set(all);
            c.interp.machine.casts.take();
        }
        Ok(before)
    });
    r.method("_blank(shape, dtype)", |c| Tensor::without_data(c.read("dtype", Value::to_dtype)?, c.shape("shape")?));
    r.method("_blank_like(a, shape=None, dtype=None, also=None)", |c| {
        let x = c.tensor("a")?;
        let axes = if c.has("shape") { c.shape("shape")? } else { x.axes.clone() };
        let also = c.optional("also", Value::to_tensor)?;
        let blank = blank_like(&x, axes)?.cast(c.dtype()?.unwrap_or(x.dtype))?;
        Ok(blank.without_gradient(&Vec::from_iter(also.iter().chain([&x]))))
    });
    r.method("_repeated(length, item)", |c| Ok(Value::repeated(c.dim("length")?, c.get("item").clone())));
    r.def("batch|_as_batch(a, axis, size, keeps_data)", "", "", |c| {
        let x = c.tensor("a")?;
        let mut axes = x.axes.clone();
        axes[c.axis("axis", &x)?] = Axis::given(c.dim("size")?, Some(Name::of_annotation(symbol!("batch"), &[])));
        if c.flag("keeps_data")? { x.alias(axes) } else { blank_like(&x, axes) }
    });
    r.method("_reads_as_sequence(a, axis)", |c| {
        let x = c.tensor("a")?;
        if let Some(warning) = crate::lints::batch_as_sequence::of_input(&x, c.axis("axis", &x)?) {
            c.interp.warn_of_call(warning);
        }
        Ok(())
    });
}

fn blank_like(x: &Tensor, axes: Axes) -> Result<Tensor> {
    let blank = Tensor::without_data(x.dtype, axes)?.with_dialect(x.dialect);
    blank.place_as(x);
    Ok(blank)
}
