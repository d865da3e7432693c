//! What Python, NumPy and PyTorch have and tsr lacks, so that using it is not taken for a spelling mistake.
//!
//! These lists are read only after a look-up has failed, so a name that tsr gains may stay in them.

use crate::error::{Error, error};

/// For each space of the registry, its missing members.
const MEMBERS: &[(&str, &str)] = &[
    (
        "numpy",
        "fft ma polynomial emath char strings rec ctypeslib dtypes exceptions matlib matrix asmatrix bmat memmap recarray \
         complex64 complex128 cdouble csingle complexfloating longdouble float128 object_ str_ bytes_ void datetime64 \
         timedelta64 real imag conj conjugate angle unwrap iscomplex iscomplexobj isreal isrealobj real_if_close \
         partition argpartition lexsort sort_complex nanargmax nanargmin nancumsum nancumprod cumulative_sum \
         cumulative_prod gradient ediff1d trapezoid geomspace sinc i0 spacing bitwise_count isposinf isneginf \
         intersect1d union1d setdiff1d setxor1d unique_all unique_counts unique_inverse unique_values \
         histogram2d histogramdd histogram_bin_edges poly poly1d polyadd polyder polydiv polyfit polyint polymul polysub \
         polyval roots vander bartlett blackman hamming hanning kaiser choose compress extract place put putmask copyto \
         piecewise resize rollaxis dsplit trim_zeros diagflat diag_indices diag_indices_from tril_indices_from \
         triu_indices_from mask_indices packbits unpackbits binary_repr base_repr frombuffer fromfile fromiter fromstring \
         fromregex frompyfunc from_dlpack genfromtxt nditer ndindex \
         ndenumerate broadcast s_ index_exp errstate seterr geterr printoptions get_printoptions array2string array_repr \
         array_str format_float_positional format_float_scientific array_equiv asfortranarray asarray_chkfinite require \
         can_cast min_scalar_type common_type isdtype iterable shares_memory may_share_memory apply_over_axes einsum_path \
         matvec vecmat vdot euler_gamma ufunc show_config False_ True_ ScalarType busday_count busday_offset character core datetime_as_string \
         flatiter get_include is_busday isfortran isnat little_endian record row_stack typecodes float int float_ NaN Inf \
         product trapz in1d mat asfarray object str",
    ),
    (
        "numpy.linalg",
        "eig eigvals cond multi_dot svdvals tensorinv tensorsolve matrix_norm vector_norm matrix_transpose matmul outer \
         cross diagonal trace tensordot vecdot LinAlgError",
    ),
    (
        "numpy.random",
        "BitGenerator SFC64 mtrand noncentral_chisquare noncentral_f RandomState Generator SeedSequence PCG64 MT19937 Philox get_state set_state bytes beta binomial chisquare \
         dirichlet exponential f gamma geometric gumbel hypergeometric laplace logistic lognormal logseries \
         multivariate_normal negative_binomial pareto poisson power random_integers random_sample ranf rayleigh sample \
         standard_cauchy standard_exponential standard_gamma standard_normal standard_t triangular vonmises wald weibull zipf",
    ),
    (
        "numpy.testing",
        "assert_ assert_approx_equal assert_array_less assert_array_max_ulp assert_raises assert_warns \
 TestCase assert_array_almost_equal_nulp assert_no_warnings assert_raises_regex assert_string_equal suppress_warnings",
    ),
    (
        "Generator",
        "beta binomial bit_generator bytes chisquare dirichlet f gamma geometric gumbel hypergeometric laplace logistic \
         lognormal logseries multivariate_normal negative_binomial pareto permuted poisson power rayleigh spawn \
         standard_cauchy standard_exponential standard_gamma standard_t triangular vonmises wald weibull zipf",
    ),
    ("numpy.lib", "NumpyVersion array_utils mixins format npyio scimath recfunctions"),
    ("numpy.lib.stride_tricks", "as_strided"),
    (
        "tensor",
        "flat flags strides base data ctypes device real imag conj conjugate partition argpartition choose compress put \
         resize setflags tobytes tofile dump dumps byteswap getfield setfield to_device",
    ),
    ("ufunc", "reduceat identity nin nout nargs types"),
    ("dtype", "byteorder char descr fields isnative metadata names newbyteorder num shape str subdtype"),
    (
        "builtins",
        "BaseExceptionGroup ExceptionGroup __build_class__ __builtins__ __loader__ __annotations__ aiter anext breakpoint bytearray compile complex input memoryview",
    ),
    ("bytes", "maketrans translate"),
    ("code", "co_cellvars co_code co_consts co_freevars co_lines co_names co_nlocals co_stacksize replace"),
    ("float", "fromhex hex"),
    ("generator", "gi_code gi_frame gi_running gi_suspended gi_yieldfrom"),
    ("math", "dist frexp ldexp modf nextafter remainder ulp"),
    (
        "time",
        "asctime ctime gmtime localtime mktime monotonic_ns perf_counter_ns process_time strftime strptime time_ns timezone tzname",
    ),
    ("traceback", "tb_frame tb_lasti tb_lineno tb_next"),
];

/// Each missing keyword, with the functions that have it in the original. Those with none are common to many.
const KEYWORDS: &[(&str, &str)] = &[
    ("casting subok like device signature", ""),
    (
        "order",
        "array asarray zeros ones empty full zeros_like ones_like empty_like full_like eye copy astype sort argsort einsum",
    ),
    ("copy", "asarray reshape"),
    ("where", "clip nansum nanprod nanmean nanstd nanvar nanmax nanmin float_power divmod ldexp"),
    ("initial", "nansum nanprod"),
    ("mean", "std var nanstd nanvar"),
    ("overwrite_input interpolation weights", "median percentile quantile nanmedian nanpercentile nanquantile"),
    ("fweights aweights dtype", "cov corrcoef"),
    ("stat_length end_values reflect_type", "pad"),
    ("equal_nan sorted", "unique"),
    ("kind", "isin"),
    ("period", "interp"),
    ("axis", "logspace"),
    ("wrap", "fill_diagonal"),
    ("writeable", "sliding_window_view"),
    ("strict", "assert_allclose assert_array_equal"),
    ("nanstr infstr formatter sign floatmode legacy", "set_printoptions"),
    ("hermitian rtol", "svd pinv matrix_rank"),
    // PyTorch's.
    (
        "bias",
        "BatchNorm1d BatchNorm2d BatchNorm3d GroupNorm InstanceNorm1d InstanceNorm2d InstanceNorm3d SyncBatchNorm",
    ),
    ("process_group", "SyncBatchNorm"),
    ("min_value max_value", "Hardtanh"),
    ("return_indices", "AdaptiveMaxPool1d AdaptiveMaxPool2d AdaptiveMaxPool3d"),
    ("compute_mode", "cdist"),
    ("dims", "tile"),
    ("indices sections tensor_indices_or_sections", "tensor_split"),
    ("input sorter", "searchsorted"),
    ("out_dtype", "addmm baddbmm bmm mm"),
    ("p", "bernoulli"),
    ("reduce", "scatter"),
    ("sparse_grad", "gather"),
    ("static_k static_v", "multi_head_attention_forward"),
    ("tensor", "dot split"),
    ("tensor1 tensor2", "addcmul"),
    ("weight", "huber_loss l1_loss mse_loss"),
];

pub(super) fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|each| each == word)
}

pub fn missing_member(space: &str, name: &str) -> Option<Error> {
    let (whose, owner) = match space {
        "tensor" | "ufunc" | "dtype" | "Generator" => ("NumPy", ".".into()),
        "builtins" => ("Python", String::new()),
        _ => (if space.starts_with("numpy") { "NumPy" } else { "Python" }, format!("{space}.")),
    };
    let is_real = MEMBERS.iter().any(|(own, members)| *own == space && lists(members, name));
    is_real.then(|| error!(Code::SyntaxUnsupported, "tsr does not support {whose}'s `{owner}{name}`"))
}

pub fn missing_keyword(function: &str, keyword: &str) -> Option<Error> {
    let is_real = |(keywords, functions): &(&str, &str)| {
        let is_of_many = functions.is_empty() && function.starts_with(char::is_lowercase);
        lists(keywords, keyword) && (is_of_many || lists(functions, function))
    };
    KEYWORDS
        .iter()
        .any(is_real)
        .then(|| error!(Code::SyntaxUnsupported, "tsr does not support the keyword `{keyword}` in `{function}`"))
}
