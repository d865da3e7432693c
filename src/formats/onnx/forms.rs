//! The operators that have a plain form for the usual cases, and a function of `tsr.ops` for the rest.

use super::fold::bounds;
use super::site::Site;
use super::stored::dtype;
use super::term::{Item, Term};
use super::text::tuple;
use crate::error::{Result, count, joined};

/// Further axes are given by number, not by a row of colons.
const INDEXED_AXES: std::ops::Range<i64> = -6..6;

fn flag(s: &Site, name: &str, default: i64) -> &'static str {
    if s.int(name, default) == 0 { "False" } else { "True" }
}

/// One number if they are all the same.
fn compact(ints: &[i64]) -> String {
    match ints {
        [first, rest @ ..] if rest.iter().all(|other| other == first) => first.to_string(),
        _ => tuple(&Vec::from_iter(ints.iter().map(i64::to_string))),
    }
}

/// `, keyword=value`, unless the value is the default.
fn option(keyword: &str, ints: &[i64], default: i64) -> String {
    if ints.iter().all(|int| *int == default) { String::new() } else { format!(", {keyword}={}", compact(ints)) }
}

pub fn power(s: &Site) -> Result<String> {
    s.fill(if s.dtype(0) == s.dtype(1) { "$0 ** $~1" } else { "($0 ** $1).astype($0.dtype)" })
}

pub fn cast(s: &Site) -> Result<String> {
    let number = s.int("to", 0);
    s.refused.set(dtype(number).is_none().then(|| format!("ONNX's dtype {number}")));
    s.fill(&format!("$0.astype({})", dtype(number).unwrap_or(s.dtype(0))))
}

pub fn dropout(s: &Site) -> Result<String> {
    s.refused.set(s.constants("", 2).is_none_or(|flags| flags.contains(&1)).then(|| "training_mode".into()));
    s.fill(if s.outputs == 1 { "$0" } else { "$0, ones_like($0, bool)" })
}

pub fn softmax(s: &Site, function: &str) -> Result<String> {
    s.fill(&match s.int("axis", if s.opset < 13 { 1 } else { -1 }) {
        axis if s.opset < 13 && axis != -1 => format!("{function}(as_matrix($0, {axis}), axis=1).reshape($0.shape)"),
        axis => format!("{function}($0, axis={axis})"),
    })
}

/// Whether a `Reshape` has a size that may be 0 and so stand for another, which only a run can tell.
pub fn may_copy_a_size(s: &Site) -> bool {
    let (Some(x), Some(sizes)) = (s.input(0), s.input(1).and_then(Term::counted)) else {
        return s.int("allowzero", 0) == 0;
    };
    let is_other = |(at, size): (_, &Item)| size.int().is_none() && x.size(at).is_some_and(|own| own != *size);
    s.int("allowzero", 0) == 0 && sizes.iter().enumerate().any(is_other)
}

pub fn reshape(s: &Site) -> Result<String> {
    let (x, copies_zeros) = (s.needed(0)?, s.int("allowzero", 0) == 0);
    let size =
        |(at, size): (_, &Item)| x.size(at).filter(|_| copies_zeros && size.int() == Some(0)).unwrap_or(size.clone());
    match s.input(1).and_then(|sizes| sizes.items.as_deref()) {
        _ if may_copy_a_size(s) => s.fill("$0.reshape(sizes_for($0, $(shape|#1)))"),
        None | Some([] | [Item::Run(_)]) => s.fill("$0.reshape($#1)"),
        Some(items) => Ok(format!("{}.reshape({})", x.text, joined(items.iter().enumerate().map(size)))),
    }
}

/// An empty list of axes is as good as none.
pub fn squeeze(s: &Site) -> Result<String> {
    s.fill(match s.constants("axes", 1).as_deref() {
        Some([]) => "squeeze($0)",
        Some(_) => "squeeze($0, $(axes|#1))",
        None => "squeeze($0, $#1 or None)",
    })
}

pub fn unsqueeze(s: &Site) -> Result<String> {
    match s.constants("axes", 1).as_deref() {
        Some([axis]) => s.fill(&format!("expand_dims($0, {axis})")),
        _ => s.fill("expand_dims($0, $(axes|#1))"),
    }
}

pub fn split(s: &Site) -> Result<String> {
    s.attribute("num_outputs");
    s.fill(&format!("split_into($0, $(split|#1|={})@axis){}", s.outputs, if s.outputs == 1 { "[0]" } else { "" }))
}

/// `x[:, part]` or `x[..., part]`, if the axes differ and all count from the same end.
fn indexed(x: &str, mut parts: Vec<(i64, String)>) -> Option<String> {
    parts.sort();
    let (first, last) = (parts.first()?.0, parts.last()?.0);
    let is_plain = (first < 0) == (last < 0) && INDEXED_AXES.contains(&first) && INDEXED_AXES.contains(&last);
    let part = |axis| parts.iter().find(|part| part.0 == axis).map_or(":", |part| &part.1);
    (is_plain && parts.windows(2).all(|pair| pair[0].0 != pair[1].0)).then(|| match first {
        0.. => format!("{x}[{}]", joined((0..=last).map(part))),
        _ => format!("{x}[..., {}]", joined((first..0).map(part))),
    })
}

pub fn slice(s: &Site) -> Result<String> {
    let items = |name, at| match s.input(at) {
        Some(term) => term.counted().map(Vec::from),
        None => Some(s.ints(name).iter().copied().map(Item::Int).collect()),
    };
    let plain = || {
        let (starts, ends) = (items("starts", 1)?, items("ends", 2)?);
        let (axes, steps) = (s.constants("axes", 3)?, s.constants("steps", 4)?);
        let fits = |ints: &[i64]| [0, starts.len()].contains(&ints.len());
        (ends.len() == starts.len() && fits(&axes) && fits(&steps)).then_some(())?;
        let step = |at| steps.get(at).copied().unwrap_or(1);
        // Backwards from before the first element, Python gives nothing and ONNX gives that element.
        let is_inside = |at: usize| step(at) > 0 || starts[at].is_natural() || starts[at].int() == Some(-1);
        (0..starts.len()).all(is_inside).then_some(())?;
        let part = |at| (axes.get(at).copied().unwrap_or(at as i64), bounds(&starts[at], &ends[at], step(at)));
        indexed(&s.input(0)?.text, (0..starts.len()).map(part).collect())
    };
    let general = "slice_axes($0, $(starts|#1), $(ends|#2){, axes=$(axes|#3)}{, steps=$#4})";
    plain().map_or_else(|| s.fill(general), Ok)
}

pub fn gather(s: &Site) -> Result<String> {
    let (x, index, axis) = (s.needed(0)?, s.needed(1)?, s.int("axis", 0));
    let plain = index.is_scalar.then(|| indexed(&x.text, vec![(axis, index.plain())])).flatten();
    plain.map_or_else(|| s.fill("take($0, $1, axis=$(axis|=0))"), Ok)
}

pub fn depth_to_space(s: &Site) -> Result<String> {
    let depth = if s.text("mode") == Some("CRD") { "c a b" } else { "a b c" };
    s.fill(&format!("rearrange($0, \"n ({depth}) h w -> n c (h a) (w b)\", a=$blocksize, b=$blocksize)"))
}

pub fn reduce(s: &Site, is_method: bool) -> Result<String> {
    let (kind, keepdims) = (s.node.operator.trim_start_matches("Reduce").to_lowercase(), flag(s, "keepdims", 1));
    let axes = s.constants("axes", 1).filter(|axes| s.int("noop_with_empty_axes", 0) == 0 || !axes.is_empty());
    let initial = match &*kind {
        "max" => ", initial=-inf",
        "min" => ", initial=inf",
        _ => "",
    };
    s.fill(&match axes.filter(|_| is_method && s.dtype(0).is_float()).as_deref() {
        Some([]) => format!("$0.{kind}(keepdims={keepdims}{initial})"),
        Some(axes) => format!("$0.{kind}(axis={}, keepdims={keepdims}{initial})", compact(axes)),
        None => format!("reduce_axes($0, \"{kind}\"{{, $(axes|#1)}}, keepdims={keepdims}@noop_with_empty_axes)"),
    })
}

pub fn position(s: &Site) -> Result<String> {
    let (function, axis) = (s.node.operator.to_lowercase(), s.int("axis", 0));
    let options = format!("axis={axis}, keepdims={}", flag(s, "keepdims", 1));
    s.fill(&match s.int("select_last_index", 0) {
        0 => format!("{function}($0, {options})"),
        _ => format!("$0.shape[{axis}] - 1 - {function}(flip($0, {axis}), {options})"),
    })
}

pub fn top(s: &Site) -> Result<String> {
    s.fill(&format!("topk($0, $(k|!1)@axis, largest={})", flag(s, "largest", 1)))
}

pub fn gemm(s: &Site) -> Result<String> {
    let turned = |name| if s.int(name, 0) == 0 { "" } else { ".mT" };
    let scaled = |name| if s.float(name, 1.0) == 1.0 { String::new() } else { format!("${name} * ") };
    let left = s.fill(&format!("{}$0{}", scaled("alpha"), turned("transA")))?;
    let product = format!("{left} @ {}", s.fill(&format!("$1{}", turned("transB")))?);
    let rank = |at| Some(s.input(at)?.shape.as_ref()?.len());
    if let Some(rank) = [rank(0), rank(1)].into_iter().flatten().find(|rank| *rank != 2) {
        return Err(s.invalid(format!("multiplies matrices, but gets a tensor of {}", count(rank, "axis"))));
    }
    // Where `beta` is 0 the addend does not count, even if it is NaN.
    let Some(addend) = s.input(2).filter(|_| s.float("beta", 1.0) != 0.0) else { return Ok(product) };
    let columns = s.input(1).and_then(|weight| weight.size(usize::from(s.int("transB", 0) == 0)));
    let is_row = rank(2) == Some(0) || (rank(2) == Some(1) && addend.size(0) == columns);
    let addend = s.fill(&format!("{}$2", scaled("beta")))?;
    Ok(if is_row { format!("{product} + {addend}") } else { format!("plus_stretched({product}, {addend})") })
}

pub fn tile(s: &Site) -> Result<String> {
    let (rank, counts) = (s.needed(0)?.shape.as_ref().map(Vec::len), s.needed(1)?.counted().map(<[Item]>::len));
    s.fill(if rank.is_some() && rank == counts { "tile($0, $#1)" } else { "tile_each($0, $#1)" })
}

/// The padding of both ends of each side, if it is written out and even.
fn even_padding<'a>(s: &Site<'a>) -> Option<&'a [i64]> {
    let (before, after) = s.ints("pads").split_at(s.ints("pads").len() / 2);
    (matches!(s.text("auto_pad"), None | Some("NOTSET" | "VALID")) && before == after).then_some(before)
}

pub fn convolution(s: &Site) -> Result<String> {
    let function = if s.node.operator == "Conv" { "conv" } else { "conv_transpose" };
    let of_weight = s.needed(1)?.shape.as_ref().map_or(0, |shape| shape.len().saturating_sub(2));
    let kernel = s.needed(1)?.shape.iter().flatten().skip(2).map(Item::int).collect::<Option<Vec<_>>>();
    if let (Some(kernel @ [_, ..]), stated @ [_, ..]) = (kernel.as_deref(), s.ints("kernel_shape"))
        && kernel != stated
    {
        return Err(s.invalid(format!(
            "has `kernel_shape` [{}], but its weight's is [{}]",
            joined(stated),
            joined(kernel)
        )));
    }
    let sides = of_weight.max(s.ints("kernel_shape").len());
    let is_bare = matches!((function, sides), ("conv", 1) | (_, 2)) && s.ints("output_shape").is_empty();
    s.fill(&match even_padding(s).filter(|_| is_bare) {
        Some(padding) => format!(
            "{function}{sides}d($*{}{}{}{}{})",
            option("stride", s.ints("strides"), 1),
            option("padding", padding, 0),
            option("output_padding", s.ints("output_padding"), 0),
            option("dilation", s.ints("dilations"), 1),
            option("groups", s.ints("group"), 1),
        ),
        None => format!("{function}($*@strides@pads@auto_pad@dilations@group@output_padding@output_shape)"),
    })
}

pub fn pool(s: &Site) -> Result<String> {
    let (function, kernel) =
        (if s.node.operator == "MaxPool" { "max_pool" } else { "avg_pool" }, s.ints("kernel_shape"));
    let is_dense = s.ints("dilations").iter().all(|gap| *gap == 1);
    let is_bare = kernel.len() == 2 && s.outputs == 1 && is_dense && s.dtype(0).is_float();
    let is_narrow = |padding: &&[i64]| padding.iter().zip(kernel).all(|(width, size)| *width <= size / 2);
    let Some(padding) = even_padding(s).filter(is_narrow).filter(|_| is_bare) else {
        let options = "@strides@pads@auto_pad@dilations@ceil_mode@count_include_pad@storage_order";
        let indices = if s.outputs > 1 { ", return_indices=True" } else { "" };
        return s.fill(&format!("{function}($0, $kernel_shape{options}{indices})"));
    };
    s.attribute("storage_order");
    let skips_padding =
        s.int("count_include_pad", 0) == 0 && function == "avg_pool" && padding.iter().any(|it| *it > 0);
    s.fill(&format!(
        "{function}2d($0, {}, stride={}{}{}{})",
        compact(kernel),
        compact(Some(s.ints("strides")).filter(|strides| !strides.is_empty()).unwrap_or(&[1])),
        option("padding", padding, 0),
        if s.int("ceil_mode", 0) == 0 { "" } else { ", ceil_mode=True" },
        if skips_padding { ", count_include_pad=False" } else { "" },
    ))
}

pub fn resize(s: &Site) -> Result<String> {
    if s.opset < 11 || s.node.operator == "Upsample" {
        return s.fill("resize($0, $(scales|#1)@mode, coordinates=\"asymmetric\", nearest_mode=\"floor\")");
    }
    let is_given = |at| s.input(at).is_some_and(|term| term.items.as_ref().is_none_or(|items| !items.is_empty()));
    let only = |is_wanted: bool, part| if is_wanted { part } else { "" };
    let crops = s.text("coordinate_transformation_mode") == Some("tf_crop_and_resize");
    let mode = s.text("mode").unwrap_or("nearest");
    // Exporters write these out also where they mean nothing.
    ["extrapolation_value", "cubic_coeff_a", "nearest_mode"].iter().for_each(|name| _ = s.attribute(name));
    s.fill(&format!(
        "resize($0, {}@axes@mode{{, coordinates=$coordinate_transformation_mode}}{}{}{}{}{}{})",
        if is_given(3) { "sizes=$#3" } else { "$#2" },
        only(mode == "nearest", "@nearest_mode"),
        only(mode == "cubic", "@cubic_coeff_a"),
        only(crops, "{, roi=$#1}@extrapolation_value"),
        only(s.text("keep_aspect_ratio_policy").is_some_and(|policy| policy != "stretch"), "@keep_aspect_ratio_policy"),
        option("exclude_outside", s.ints("exclude_outside"), 0),
        option("antialias", s.ints("antialias"), 0),
    ))
}

pub fn group_norm(s: &Site) -> Result<String> {
    // Before opset 21 there is one scale and bias for each group, not for each channel.
    let spread = if s.opset < 21 { ".repeat($0.shape[1] // $num_groups)" } else { "" };
    s.fill(&format!("group_norm($0, $num_groups, $1{spread}, $2{spread}{{, eps=$epsilon}})"))
}

pub fn layer_norm(s: &Site) -> Result<String> {
    let is_vector = |at| s.input(at).is_none_or(|term| term.shape.as_ref().is_some_and(|shape| shape.len() == 1));
    s.fill(&match s.outputs == 1 && s.int("axis", -1) == -1 && is_vector(1) && is_vector(2) {
        true => "layer_norm($0, $0.shape[-1:], $1{, $2}{, eps=$epsilon})".into(),
        false => format!("layer_norm_with_moments($*@axis@epsilon){}", first_results(s)),
    })
}

pub fn attention(s: &Site) -> Result<String> {
    let inputs = "$0, $1, $2{, mask=$3}{, past_key=$4}{, past_value=$5}{, lengths=$6}";
    let options = "@is_causal@scale@softcap@q_num_heads@kv_num_heads@qk_matmul_output_mode";
    let scores = if s.outputs > 3 { ", return_scores=True" } else { "" };
    s.fill(&format!("attention({inputs}{options}{scores}){}", first_results(s)))
}

fn first_results(s: &Site) -> String {
    if s.outputs == 1 { "[0]".into() } else { format!("[:{}]", s.outputs) }
}
