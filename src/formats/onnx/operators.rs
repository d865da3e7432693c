//! The table of operators. `site.rs` explains the templates, and `tsr.ops` has the functions that are not bare names.

use super::forms;
use super::site::Site;
use super::stored::dtype;
use crate::error::{Result, count};
use crate::kernels::DType::{self, Bool, I64};
use std::ops::RangeInclusive;

/// Operators' names, the most inputs that they take, their results, and their code.
pub struct Row(pub &'static str, usize, &'static [Made], Rule);

/// The dtype of a result, which chooses between later forms, as for `Div`. Shapes are left to the interpreter.
#[derive(Clone, Copy, PartialEq)]
enum Made {
    /// That of this input.
    Like(usize),
    Always(DType),
    /// The one in the attribute `to`.
    Named,
    /// Any number of results, like the first input.
    Parts,
}
use Made::*;

const ANY: usize = usize::MAX;
const SAME: &[Made] = &[Like(0)];
const BOOL: &[Made] = &[Always(Bool)];
const INDEX: &[Made] = &[Always(I64)];

#[derive(Clone, Copy)]
enum Rule {
    Is(&'static str),
    /// The function of NumPy's with the operator's name in lower case.
    Namesake,
    /// The form depends on the node.
    By(fn(&Site) -> Result<String>),
}
use Rule::*;

#[rustfmt::skip]
pub const TABLE: &[Row] = &[
    // Element by element.
    Row("Abs Ceil Cos Cosh Erf Exp Floor Log Reciprocal Sign Sin Sinh Sqrt Tan Tanh Relu Sigmoid", 1, SAME, Namesake),
    Row("Acos Acosh Asin Asinh Atan Atanh", 1, SAME, By(|s| s.fill(&format!("arc{}($0)", &s.node.operator[1..])))),
    Row("Add", 2, SAME, Is("$~0 + $~1")),
    Row("Sub", 2, SAME, Is("$~0 - $~1")),
    Row("Mul", 2, SAME, Is("$~0 * $~1")),
    Row("Div", 2, SAME, By(|s| s.fill(if s.dtype(0).is_float() { "$~0 / $~1" } else { "truncating_divide($0, $1)" }))),
    Row("Mod", 2, SAME, By(|s| s.fill(if s.int("fmod", 0) == 0 { "$~0 % $~1" } else { "fmod($~0, $~1)" }))),
    Row("Pow", 2, SAME, By(forms::power)),
    Row("Neg", 1, SAME, Is("-$0")),
    Row("Round", 1, SAME, Is("rint($0)")),
    Row("Equal", 2, BOOL, Is("$~0 == $~1")),
    Row("Greater", 2, BOOL, Is("$~0 > $~1")),
    Row("GreaterOrEqual", 2, BOOL, Is("$~0 >= $~1")),
    Row("Less", 2, BOOL, Is("$~0 < $~1")),
    Row("LessOrEqual", 2, BOOL, Is("$~0 <= $~1")),
    Row("And BitwiseAnd", 2, SAME, Is("$0 & $1")),
    Row("Or BitwiseOr", 2, SAME, Is("$0 | $1")),
    Row("Xor BitwiseXor", 2, SAME, Is("$0 ^ $1")),
    Row("Not BitwiseNot", 1, SAME, Is("~$0")),
    Row("IsNaN", 1, BOOL, Namesake),
    Row("IsInf", 1, BOOL, Is("is_infinite($0@detect_negative@detect_positive)")),
    Row("Max", ANY, SAME, By(|s| s.fill(if s.inputs.len() == 2 { "maximum($~0, $~1)" } else { "maximum_of($*)" }))),
    Row("Min", ANY, SAME, By(|s| s.fill(if s.inputs.len() == 2 { "minimum($~0, $~1)" } else { "minimum_of($*)" }))),
    Row("Sum", ANY, SAME, Is("sum_of($*)")),
    Row("Mean", ANY, SAME, By(|s| s.fill(&format!("sum_of($*) / {}", s.inputs.len())))),
    Row("Where", 3, &[Like(1)], Is("where($0, $~1, $~2)")),
    Row("Clip", 3, SAME, Is("clip($0, $(min|~1|=None), $(max|~2|=None))")),
    Row("Cast", 1, &[Named], By(forms::cast)),
    Row("CastLike", 2, &[Like(1)], Is("$0.astype($1.dtype)")),
    Row("Identity", 1, SAME, Is("$0")),
    Row("Dropout", 3, &[Like(0), Always(Bool)], By(forms::dropout)),
    // Activations.
    Row("LeakyRelu", 1, SAME, Is("leaky_relu($0{, $alpha})")),
    Row("PRelu", 2, SAME, Is("where($0 < 0, $0 * $1, $0)")),
    Row("Elu", 1, SAME, Is("where($0 < 0, {$alpha * }expm1($0), $0)")),
    Row("Selu", 1, SAME, Is("$(gamma|=1.050701) * where($0 < 0, $(alpha|=1.6732632) * expm1($0), $0)")),
    Row("Gelu", 1, SAME, Is("gelu($0@approximate)")),
    Row("HardSigmoid", 1, SAME, Is("clip($(alpha|=0.2) * $0 + $(beta|=0.5), 0, 1)")),
    Row("HardSwish", 1, SAME, Is("$0 * clip($0 / 6 + 0.5, 0, 1)")),
    Row("Swish", 1, SAME, Is("$0 * sigmoid({$alpha * }$0)")),
    Row("Softplus", 1, SAME, Is("logaddexp($0, 0)")),
    Row("Softsign", 1, SAME, Is("$0 / (1 + abs($0))")),
    Row("Mish", 1, SAME, Is("$0 * tanh(logaddexp($0, 0))")),
    Row("Softmax", 1, SAME, By(|s| forms::softmax(s, "softmax"))),
    Row("LogSoftmax", 1, SAME, By(|s| forms::softmax(s, "log_softmax"))),
    // Making tensors.
    Row("Constant", 0, SAME, Is("$0")),
    Row("ConstantOfShape", 1, &[Like(1)], By(|s| s.fill(&format!("full($#0, $(!1|=0), {})", s.dtype(1))))),
    Row("Range", 3, SAME, By(|s| s.fill(&format!("arange($!0, $!1, $!2, {})", s.dtype(0))))),
    Row("OneHot", 3, &[Like(2)], Is("one_hot_along($0, $!1, $2@axis)")),
    Row("Shape", 1, INDEX, Is("array($0.shape[{$start}:{$end}], i64)")),
    Row("Size", 1, INDEX, Is("array($0.size)")),
    // Moving elements.
    Row("Reshape", 2, SAME, By(forms::reshape)),
    Row("Flatten", 1, SAME, Is("as_matrix($0, $(axis|=1))")),
    Row("Transpose", 1, SAME, Is("transpose($0{, $perm})")),
    Row("Squeeze", 2, SAME, By(forms::squeeze)),
    Row("Unsqueeze", 2, SAME, By(forms::unsqueeze)),
    Row("Expand", 2, SAME, Is("stretch($0, $#1)")),
    Row("Tile", 2, SAME, By(forms::tile)),
    Row("Concat", ANY, SAME, Is("concat([$*], axis=$(axis|=1))")),
    Row("Split", 2, &[Parts], By(forms::split)),
    Row("Slice", 5, SAME, By(forms::slice)),
    Row("Pad", 4, SAME, Is("pad_axes($0, $(pads|#1)@mode{, value=$(value|!2)}{, axes=$#3})")),
    Row("Trilu", 2, SAME, By(|s| s.fill(if s.int("upper", 1) == 0 { "tril($0{, $!1})" } else { "triu($0{, $!1})" }))),
    Row("DepthToSpace", 1, SAME, By(forms::depth_to_space)),
    Row("SpaceToDepth", 1, SAME, Is("rearrange($0, \"n c (h a) (w b) -> n (a b c) h w\", a=$blocksize, b=$blocksize)")),
    Row("Gather", 2, SAME, By(forms::gather)),
    Row("GatherElements", 2, SAME, Is("gather_elements($0, $1@axis)")),
    Row("GatherND", 2, SAME, Is("gather_nd($0, $1@batch_dims)")),
    Row("ScatterElements Scatter", 3, SAME, Is("scatter_elements($0, $1, $2@axis@reduction)")),
    Row("ScatterND", 3, SAME, Is("scatter_nd($0, $1, $2@reduction)")),
    Row("NonZero", 1, INDEX, Is("argwhere($0).T")),
    // Reducing.
    Row("ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd", 2, SAME, By(|s| forms::reduce(s, true))),
    Row("ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum ReduceLogSumExp", 2, SAME, By(|s| forms::reduce(s, false))),
    Row("ArgMax ArgMin", 1, INDEX, By(forms::position)),
    Row("CumSum", 2, SAME, Is("running_sum($0, $!1@exclusive@reverse)")),
    Row("TopK", 2, &[Like(0), Always(I64)], By(forms::top)),
    // Layers.
    Row("MatMul", 2, SAME, By(|s| Ok(format!("{} @ {}", s.fill("$0")?, s.fill("$1")?)))),
    Row("Gemm", 3, SAME, By(forms::gemm)),
    Row("Einsum", ANY, SAME, Is("einsum($equation, $*)")),
    Row("Conv ConvTranspose", 3, SAME, By(forms::convolution)),
    Row("MaxPool", 1, &[Like(0), Always(I64)], By(forms::pool)),
    Row("AveragePool", 1, SAME, By(forms::pool)),
    Row("GlobalAveragePool", 1, SAME, Is("$0.mean(axis=tuple(range(2, $0.ndim)), keepdims=True)")),
    Row("GlobalMaxPool", 1, SAME, Is("$0.max(axis=tuple(range(2, $0.ndim)), keepdims=True)")),
    Row("Resize Upsample", 4, SAME, By(forms::resize)),
    Row("BatchNormalization", 5, SAME, Is("batch_norm($0, $3, $4, $1, $2{, eps=$epsilon})")),
    Row("InstanceNormalization", 3, SAME, Is("group_norm($0, $0.shape[1], $1, $2{, eps=$epsilon})")),
    Row("GroupNormalization", 3, SAME, By(forms::group_norm)),
    Row("LayerNormalization", 3, &[Like(0); 3], By(forms::layer_norm)),
    Row("RMSNormalization", 2, SAME, Is("rms_norm($0, $0.shape[$(axis|=-1):], eps=$(epsilon|=1e-5)) * $1")),
    Row("LRN", 1, SAME, Is("local_response_norm($0, $size@alpha@beta@bias)")),
    Row("LpNormalization", 1, SAME, Is("lp_normalize($0@p@axis)")),
    Row("RotaryEmbedding", 4, SAME, Is("rotary_embedding($*@interleaved@num_heads@rotary_embedding_dim)")),
    Row("Attention", 7, &[Like(0); 4], By(forms::attention)),
];

/// Attributes that do not change a result in inference, beyond rounding.
const HARMLESS: &str = "broadcast consumed_inputs is_test momentum ratio round_mode saturate seed softmax_precision \
    sorted stash_type";

/// Operators with the inputs that must have one dtype. ONNX promotes nothing.
const ONE_DTYPE: [(&str, RangeInclusive<usize>); 4] = [
    (
        "Add Sub Mul Div Mod Equal Greater GreaterOrEqual Less LessOrEqual And Or Xor BitwiseAnd BitwiseOr BitwiseXor Max Min \
         Sum Mean Clip PRelu Range Concat MatMul Gemm Einsum Conv ConvTranspose InstanceNormalization GroupNormalization",
        0..=ANY,
    ),
    ("Where", 1..=2),
    ("Attention", 0..=1),
    ("RotaryEmbedding", 0..=2),
];

type Test = fn(DType) -> bool;

/// Operators whose first input must be of some kind, with what to call that.
const FIRST_INPUTS: [(&str, Test, &str); 2] = [
    (
        "Cos Cosh Exp Log Reciprocal Sin Sinh Sqrt Tan Tanh Sigmoid Acos Acosh Asin Asinh Atan Atanh Ceil Floor Round \
         LeakyRelu Elu Selu Gelu HardSigmoid HardSwish Softplus Softsign Mish Softmax LogSoftmax Conv ConvTranspose \
         AveragePool GlobalAveragePool BatchNormalization InstanceNormalization LayerNormalization LRN",
        DType::is_float,
        "floats",
    ),
    ("And Or Xor Not Where", |dtype| dtype == Bool, "bools"),
];

/// Refuses a node whose dtypes ONNX does not allow.
pub fn require_dtypes(site: &Site) -> Result<()> {
    let is_among = |names: &str| names.split_whitespace().any(|name| name == site.node.operator);
    let given = || site.inputs.iter().enumerate().filter_map(|(at, term)| Some((at, term.as_ref()?.dtype)));
    if let Some((_, inputs)) = ONE_DTYPE.iter().find(|rule| is_among(rule.0)) {
        let mut dtypes = given().filter(|(at, _)| inputs.contains(at)).map(|input| input.1);
        if let Some(first) = dtypes.next()
            && let Some(other) = dtypes.find(|other| *other != first)
        {
            return Err(site.invalid(format!("needs one dtype, but gets {first} and {other}")));
        }
    }
    match (FIRST_INPUTS.iter().find(|rule| is_among(rule.0)), given().next()) {
        (Some((_, fits, wanted)), Some((0, dtype))) if !fits(dtype) => {
            Err(site.invalid(format!("needs {wanted}, but gets {dtype}")))
        }
        _ => Ok(()),
    }
}

pub fn row(operator: &str) -> Option<&'static Row> {
    TABLE.iter().find(|row| row.0.split(' ').any(|name| name == operator))
}

impl Row {
    pub fn code(&self, site: &Site) -> Result<String> {
        match self.3 {
            Is(template) => site.fill(template),
            Namesake => site.fill(&format!("{}($0)", site.node.operator.to_lowercase())),
            By(write) => write(site),
        }
    }

    pub fn dtype(&self, site: &Site, output: usize) -> DType {
        match self.2.get(output).unwrap_or(&Parts) {
            Like(input) => site.dtype(*input),
            Always(dtype) => *dtype,
            Named => dtype(site.int("to", 0)).unwrap_or(DType::F32),
            Parts => site.dtype(0),
        }
    }

    /// The inputs or outputs of a node that has more than the operator does.
    pub fn surplus(&self, site: &Site) -> Option<String> {
        let inputs = site.inputs.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let outputs = (site.outputs > self.2.len() && self.2 != [Parts]).then(|| format!("{} outputs", site.outputs));
        (inputs > self.1).then(|| count(inputs, "input")).or(outputs)
    }
}

/// What the node asks for that its code does not do.
pub fn unmet(site: &Site) -> Option<String> {
    let is_heeded = |name: &str| match name {
        "training_mode" => site.int(name, 0) == 0,
        "spatial" => site.int(name, 1) == 1,
        _ => site.heeded.borrow().contains(&name) || HARMLESS.split_whitespace().any(|other| other == name),
    };
    let mut names = site.node.attributes.iter().map(|attribute| attribute.name.clone());
    site.refused.take().or_else(|| names.find(|name| !is_heeded(name)))
}
