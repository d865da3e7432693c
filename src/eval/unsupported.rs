//! What Python, NumPy and PyTorch have and tsr lacks, so that using it is not taken for a spelling mistake.
//!
//! These lists are read only after a look-up has failed, so a name that tsr gains may stay in them.

use crate::error::{Error, error};

/// For each space of the registry, its missing members.
const MEMBERS: &[(&str, &str)] = &[
    (
        "numpy",
        "ma polynomial emath char strings rec ctypeslib dtypes exceptions matlib matrix asmatrix bmat memmap recarray \
         longdouble float128 object_ str_ bytes_ void datetime64 timedelta64 bitwise_count binary_repr base_repr \
         fromfile fromstring fromregex frompyfunc from_dlpack genfromtxt nditer broadcast array2string array_repr \
         array_str format_float_positional format_float_scientific asarray_chkfinite require min_scalar_type \
         common_type isdtype einsum_path show_config ScalarType busday_count busday_offset character core \
         datetime_as_string flatiter get_include is_busday isnat record row_stack typecodes float int float_ NaN Inf \
         product trapz in1d mat asfarray object str",
    ),
    (
        "numpy.random",
        "BitGenerator SFC64 mtrand noncentral_chisquare noncentral_f SeedSequence PCG64 MT19937 Philox bytes f \
         hypergeometric logseries negative_binomial power random_integers triangular vonmises wald zipf",
    ),
    (
        "numpy.testing",
        "assert_ assert_approx_equal assert_array_less assert_array_max_ulp assert_raises assert_warns TestCase \
         assert_array_almost_equal_nulp assert_no_warnings assert_raises_regex assert_string_equal suppress_warnings",
    ),
    (
        "Generator",
        "bit_generator bytes f hypergeometric logseries negative_binomial permuted power spawn triangular vonmises \
         wald zipf",
    ),
    ("numpy.lib", "NumpyVersion array_utils mixins format npyio scimath recfunctions"),
    ("numpy.lib.stride_tricks", "as_strided"),
    (
        "tensor",
        "flat flags base data ctypes device partition argpartition choose compress put resize setflags tofile dump \
         dumps byteswap getfield setfield to_device",
    ),
    ("ufunc", "reduceat identity nin nout nargs types"),
    ("dtype", "byteorder char descr fields isnative metadata names newbyteorder num shape str subdtype"),
    (
        "builtins",
        "BaseExceptionGroup ExceptionGroup __build_class__ __builtins__ __loader__ __annotations__ aiter anext \
         breakpoint bytearray compile input memoryview",
    ),
    ("bytes", "maketrans translate"),
    ("code", "co_cellvars co_code co_consts co_freevars co_lines co_names co_nlocals co_stacksize replace"),
    ("float", "fromhex hex"),
    ("generator", "gi_code gi_frame gi_running gi_suspended gi_yieldfrom"),
    ("math", "dist frexp ldexp modf nextafter remainder ulp"),
    ("time", "process_time timezone tzname"),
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
];

pub(super) fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|each| each == word)
}

/// For each of PyTorch's modules, and for `Tensor`, a line with the public names that tsr lacks.
const OF_TORCH: &str = include_str!("lacking.txt");

pub fn lacking_in_torch(owner: &str) -> Option<&'static str> {
    OF_TORCH.lines().find_map(|line| line.strip_prefix(owner)?.strip_prefix(": "))
}

/// For a name that tsr does not have: whether PyTorch surely has none either.
pub fn is_unknown_to_torch(module: &str, name: &str) -> bool {
    !name.starts_with('_') && lacking_in_torch(module).is_some_and(|names| !lists(names, name))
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
