//! `numpy.random`. Each function is also a method of the generators, which have streams of their own.

use super::prelude::*;
use crate::eval::{Mode, Space};
use crate::kernels::random::Twister;
use crate::ops::random::{Stream, drawn_axes, require_spread};
use crate::ops::{axes::require_rank, broadcast::assign, create::require_sizes, index::take};
use crate::value::Opaque;

const MODULE: &str = "numpy.random";

/// Those that are made of the others, in tsr's own language.
const DISTRIBUTIONS: &str = "beta binomial chisquare dirichlet gamma geometric gumbel laplace logistic lognormal \
    multivariate_normal pareto poisson rayleigh standard_cauchy standard_exponential standard_gamma standard_t weibull";

struct Generator(Stream);

impl Opaque for Generator {
    fn native(&self) -> Native {
        Native::RandomGenerator
    }
}

/// Defines a function of the module and a method of the generators.
macro_rules! draw {
    ($r:ident, $names:literal, $parameters:literal, $doc:literal, $example:literal, $body:expr) => {
        $r.members_of(Native::RandomGenerator);
        $r.def(concat!($names, "(self, ", $parameters, ")"), $doc, concat!("random.default_rng(0).", $example), $body);
        $r.space(MODULE);
        $r.def(concat!($names, "(", $parameters, ")"), $doc, concat!("random.", $example), $body);
    };
}

pub fn register(r: &mut Registry) {
    r.space("numpy");
    r.constant("random", Value::opaque(Space(MODULE)));
    r.members_of(Native::RandomGenerator);
    r.method("__repr__(self)", |_| Ok("Generator(MT19937)"));
    r.method("__deepcopy__(self, memo=None)", |c| Ok(Value::opaque(Generator(stream(c).copied()))));
    r.space(MODULE);
    r.export("Generator", Native::RandomGenerator);
    r.def(
        "default_rng(seed=None)",
        "A generator with its own stream, whose numbers are not NumPy's.",
        "random.default_rng(7).random(2)",
        |c| match c.get("seed").downcast::<Generator>() {
            Some(_) => Ok(c.get("seed").clone()),
            None => Ok(Value::opaque(Generator(Stream::new(seeded(c, false)?)))),
        },
    );
    r.def(
        "RandomState(seed=None)",
        "A generator with its own stream of NumPy's legacy numbers.",
        "random.RandomState(7).rand(2)",
        |c| Ok(Value::opaque(Generator(Stream::new(seeded(c, true)?)))),
    );
    draw!(r, "seed", "seed=None", "Starts the stream again. A program begins with seed 0.", "seed(42)", |c| {
        seeded(c, true).map(|twister| stream(c).restart(twister))
    });
    floats(r);
    selections(r);
    r.members_of(Native::RandomGenerator);
    for name in DISTRIBUTIONS.split_whitespace() {
        let draw = move |c: &Call| c.interp.call(&c.interp.library_member("numpy.random._draws", name)?, c.args);
        r.add(name, Some("self, *args, **keywords"), "", "", Box::new(draw));
    }
    r.space("internal");
    r.method("_global_generator()", |c| Ok(Value::opaque(Generator(c.interp.random.clone()))));
    r.method("_resume(self, saved)", |c| {
        c.get("saved").downcast().ok_or_else(Error::unknowable).map(|Generator(saved)| stream(c).resume(saved))
    });
    r.space("tsr");
    ["rand", "randn"].into_iter().for_each(|name| r.alias(name, MODULE, name));
}

fn floats(r: &mut Registry) {
    draw!(r, "rand", "*sizes", "Uniform numbers in [0, 1), with the given sizes.", "rand(2, 3)", |c| sized(
        c,
        Twister::uniform
    ));
    draw!(r, "randn", "*sizes", "Standard normal numbers, with the given sizes.", "randn(2, 3)", |c| sized(
        c,
        Twister::normal
    ));
    draw!(
        r,
        "random|random_sample",
        "size=None, dtype=None",
        "Uniform numbers in [0, 1), of shape `size`.",
        "random((2, 3))",
        |c| { standard(c, if c.dtype()? == Some(DType::F32) { Twister::uniform_single } else { Twister::uniform }) }
    );
    draw!(
        r,
        "standard_normal",
        "size=None, dtype=None",
        "Standard normal numbers, of shape `size`.",
        "standard_normal(3)",
        |c| { standard(c, Twister::normal) }
    );
    draw!(
        r,
        "normal",
        "loc=0.0, scale=1.0, size=None",
        "Normal numbers, of shape `size` or that of the parameters.",
        "normal(5, 2, size=3)",
        |c| {
            let scale = c.tensor("scale")?;
            require_spread(&scale).and_then(|()| stretched(c, &c.tensor("loc")?, &scale, Twister::normal))
        }
    );
    draw!(
        r,
        "uniform",
        "low=0.0, high=1.0, size=None",
        "Uniform numbers in [low, high), of shape `size` or that of the bounds.",
        "uniform(-1, 1, size=3)",
        |c| {
            let low = c.tensor("low")?;
            stretched(c, &low, &c.tensor("high")?.cast(DType::F64)?.sub(low.cast(DType::F64)?)?, Twister::uniform)
        }
    );
    draw!(
        r,
        "exponential",
        "scale=1.0, size=None",
        "Waiting times with the mean `scale`, of shape `size`.",
        "exponential(2, size=3)",
        |c| {
            let scale = c.tensor("scale")?;
            require_spread(&scale).and_then(|()| stretched(c, &0.0.into(), &scale, Twister::exponential))
        }
    );
}

fn selections(r: &mut Registry) {
    draw!(
        r,
        "randint",
        "low, high=None, size=None, dtype=None",
        "Integers in [low, high) or [0, low), of shape `size`.",
        "randint(1, 7, size=3)",
        |c| { integers(c).map(|drawn| if c.has("dtype") { drawn.into() } else { number_unless_sized(c, drawn) }) }
    );
    draw!(
        r,
        "permutation",
        "x, axis=0",
        "A copy shuffled along an axis; for an integer, a shuffled `arange`.",
        "permutation(4)",
        |c| {
            match c.tensor("x")? {
                x if x.rank() == 0 => stream(c).permutation(&c.size("x")?),
                x => shuffled(c, &x),
            }
        }
    );
    draw!(
        r,
        "shuffle",
        "x, axis=0",
        "Shuffles a list, or a tensor along an axis, in place.",
        "shuffle(arange(4))",
        shuffle
    );
    draw!(
        r,
        "choice",
        "a, size=None, replace=True, p=None, *, axis=0, shuffle=True",
        "Items of a vector or list, or integers below a number, of shape `size`.",
        "choice([10, 20, 30], size=2, replace=False)",
        choice
    );
    draw!(
        r,
        "multinomial",
        "n, pvals, size=None",
        "How often each outcome occurs in `n` trials, along a last axis after those of `size`.",
        "multinomial(10, [0.2, 0.8], size=3)",
        |c| {
            let given = ["n", "pvals", "size"].map(|name| c.get(name).clone());
            let generator = Value::opaque(Generator(stream(c).clone()));
            c.interp.invoke(&c.interp.prelude("_multinomial")?, [generator].into_iter().chain(given))
        }
    );
    r.members_of(Native::RandomGenerator);
    r.def(
        "integers(self, low, high=None, size=None, dtype=None, endpoint=False)",
        "Integers in [low, high) or [0, low), of shape `size`. With `endpoint`, the upper bound counts too.",
        "random.default_rng(0).integers(1, 7, size=3)",
        integers,
    );
}

fn stream<'a>(c: &Call<'a>) -> &'a Stream {
    c.get("self").downcast::<Generator>().map_or(&c.interp.random, |generator| &generator.0)
}

/// Without a seed the numbers go on from the module's stream, so that every run gives the same.
fn seeded(c: &Call, is_legacy: bool) -> Result<Option<Twister>> {
    let seeds = c.optional("seed", |seed| seed.to_several()?.iter().map(Value::to_int).collect::<Result<Vec<_>>>());
    let seeds = match seeds {
        Err(error) if error.is_unknowable() => return Ok(None),
        Ok(None) => c
            .interp
            .random
            .floats(DType::F64, Axes::new(), Twister::uniform)?
            .first()
            .map(|drawn| vec![(drawn.float() * 4e9) as i128]),
        seeds => seeds?,
    };
    let Some(seeds) = seeds else { return Ok(None) };
    let greatest = if is_legacy { u32::MAX.into() } else { i128::MAX };
    if seeds.is_empty() || seeds.iter().any(|seed| !(0..=greatest).contains(seed)) {
        fail!(
            Code::ValueArgument,
            "a seed is one or more integers from 0 {}",
            if is_legacy { "to 2**32 - 1" } else { "up" }
        );
    }
    let words = if is_legacy { 1 } else { 4 };
    let key: Vec<u32> =
        seeds.iter().flat_map(|seed| (0..words).map(move |word| (seed >> (32 * word)) as u32)).collect();
    let is_single = key.len() == 1 && c.get("seed").listed().is_none();
    Ok((c.interp.mode == Mode::Run)
        .then(|| if is_single { Twister::from_seed(key[0]) } else { Twister::from_key(key) }))
}

fn size(c: &Call) -> Result<Option<Axes>> {
    c.has("size").then(|| c.shape("size")).transpose()
}

fn number_unless_sized(c: &Call, drawn: Tensor) -> Value {
    if drawn.rank() == 0 && !c.has("size") { Value::item_of(&drawn) } else { drawn.into() }
}

fn sized(c: &Call, next: fn(&mut Twister) -> f64) -> Result<Value> {
    let axes = super::numpy::arrange::sizes(c, "sizes")?;
    require_sizes(&axes)?;
    Ok(number_unless_sized(c, stream(c).floats(DType::F64, axes, next)?))
}

fn standard(c: &Call, next: fn(&mut Twister) -> f64) -> Result<Value> {
    match c.dtype()?.unwrap_or(DType::F64) {
        dtype @ (DType::F32 | DType::F64) => {
            Ok(number_unless_sized(c, stream(c).floats(dtype, size(c)?.unwrap_or_default(), next)?))
        }
        other => fail!(Code::TypeDtype, "these random numbers are f32 or f64, not {other}"),
    }
}

/// `offset + scale * next()`.
fn stretched(c: &Call, offset: &Tensor, scale: &Tensor, next: fn(&mut Twister) -> f64) -> Result<Value> {
    let drawn = stream(c).floats(DType::F64, drawn_axes(&[offset, scale], size(c)?)?, next)?;
    Ok(number_unless_sized(c, drawn.mul(scale)?.add(offset)?))
}

fn integers(c: &Call) -> Result<Tensor> {
    let bound = |name| if c.get(name).is_opaque() { c.dim(name).map(|dim| Tensor::from(&dim)) } else { c.tensor(name) };
    let (low, high) = if c.has("high") { (bound("low")?, bound("high")?) } else { (0.into(), bound("low")?) };
    let (axes, inclusive) = (drawn_axes(&[&low, &high], size(c)?)?, c.has("endpoint") && c.flag("endpoint")?);
    stream(c).integers(&low, &high, inclusive, c.dtype()?.unwrap_or(DType::I64), axes).map(Tensor::scalar_if_rank_0)
}

fn shuffled(c: &Call, x: &Tensor) -> Result<Tensor> {
    require_rank(x, 1, c.builtin.name)?;
    let axis = c.axis("axis", x)?;
    take(x, &stream(c).permutation(&x.axes[axis])?, axis)
}

fn shuffle(c: &Call) -> Result<()> {
    match c.get("x") {
        Value::Tensor(x) => assign(x, &shuffled(c, x)?),
        Value::List(list) => {
            let (length, items) = (list.read().len(), list.read().items.clone());
            let reordered = match stream(c).permutation(&Axis::new(length))?.to_vec::<i64>() {
                Ok(order) => order.into_iter().map(|at| items[at as usize].clone()).collect(),
                Err(error) if error.is_unknowable() => vec![Value::any_of(&items); items.len()],
                Err(error) => return Err(error),
            };
            list.write().items = reordered;
            Ok(())
        }
        _ => c.read("x", |other| Err(other.refuse("a tensor or a list"))),
    }
}

fn choice(c: &Call) -> Result<Value> {
    let (chances, distinct) = (c.optional("p", Value::to_tensor)?, !c.flag("replace")?);
    let picks =
        |population: &Axis| stream(c).choice(population, size(c)?.unwrap_or_default(), distinct, chances.as_ref());
    // Tensors hold no strings, so those are chosen as a list.
    if let Some(words) = c.get("a").listed().filter(|items| matches!(items.first(), Some(Value::Str(_)))) {
        let mut chosen =
            picks(&Axis::new(words.len()))?.to_vec::<i64>()?.into_iter().map(|at| words[at as usize].clone());
        return Ok(if c.has("size") { Value::list(chosen) } else { chosen.next().into() });
    }
    match c.tensor("a")? {
        a if a.rank() == 0 => Ok(number_unless_sized(c, picks(&c.size("a")?)?)),
        a if a.rank() > 1 && !c.has("self") => {
            let error = error!(Code::ShapeRank, "`choice` picks from a vector, but {a} has {} axes", a.rank());
            Err(error.help("choose row numbers and index with them").blame(&a))
        }
        a => c.axis("axis", &a).and_then(|axis| take(&a, &picks(&a.axes[axis])?, axis)).map(Value::from),
    }
}
