use super::{array, writing};
use crate::library::prelude::*;
use crate::ops::diagonal::{diagonal, from_diagonal, triangle};
use crate::ops::reduce::{Over, reduce};
use crate::ops::{axes::require_rank, broadcast::assign, create::banded, index::nonzero};

pub fn register(r: &mut Registry) {
    r.def("identity(n, dtype=None)", "The n by n identity matrix.", "identity(2)", |c| {
        let side = c.size("n")?;
        banded(side.clone(), side, &Dim::ZERO, c.dtype()?.unwrap_or(DType::F64), i64::eq)
    })
    .no_method();
    r.def(
        "diag(a|v, k=0)",
        "The k-th diagonal of a matrix, or a matrix with a vector as that diagonal.",
        "diag([1, 2])",
        |c| {
            let (x, k) = (array(c, "a")?, offset(c, "k")?);
            match x.rank() {
                1 => from_diagonal(&x, &k),
                2 => Ok(diagonal(&x, &k, 0, 1)?.with_form(Form::ReadOnly)),
                rank => Err(error!(
                    Code::ShapeRank,
                    "`diag` takes a vector or a matrix, but {x} has {}",
                    count(rank, "axis")
                )
                .help("`diagonal` takes a stack of matrices")
                .blame(&x)),
            }
        },
    );
    r.def(
        "diagonal(a, offset=0, axis1=0, axis2=1)",
        "A read-only view in which two axes give way to their diagonal, as the last axis.",
        "arange(6).reshape(2, 3).diagonal(1)",
        |c| Ok(chosen_diagonal(c)?.with_form(Form::ReadOnly)),
    );
    r.def(
        "trace(a, offset=0, axis1=0, axis2=1, dtype=None)",
        "The sum along the diagonal of two axes.",
        "trace(eye(3))",
        |c| {
            let line = chosen_diagonal(c)?;
            reduce(&ufunc::ADD, &line, &Over { axes: vec![line.rank() - 1], keepdims: false }, c.dtype()?)
        },
    );
    r.def(
        "fill_diagonal(a, val)",
        "Writes to the diagonal of a matrix, in place.",
        "x = ones((2, 2)); fill_diagonal(x, 0); x",
        |c| {
            writing(c, "a", |x| {
                require_rank(x, 2, "fill_diagonal")?;
                let line = (1..x.rank()).try_fold(x.clone(), |x, _| diagonal(&x, &Dim::ZERO, 0, 1))?;
                assign(&line, &c.tensor("val")?)
            })
        },
    );
    r.def("tril(a|m, k=0)", "Each matrix with zeros above its k-th diagonal.", "tril(ones((3, 3)))", |c| {
        triangle(&array(c, "a")?, &offset(c, "k")?, "tril", i64::le)
    });
    r.def("triu(a|m, k=0)", "Each matrix with zeros below its k-th diagonal.", "triu(ones((3, 3)), 1)", |c| {
        triangle(&array(c, "a")?, &offset(c, "k")?, "triu", i64::ge)
    });
    r.def("tril_indices(n, k=0, m=None)", "The rows and columns that `tril` keeps.", "tril_indices(3)", |c| {
        kept(c, i64::le)
    })
    .no_method();
    r.def("triu_indices(n, k=0, m=None)", "The rows and columns that `triu` keeps.", "triu_indices(3, 1)", |c| {
        kept(c, i64::ge)
    })
    .no_method();
}

fn offset(c: &Call, name: &str) -> Result<Dim> {
    c.read(name, Value::to_dim_clamped)
}

fn chosen_diagonal(c: &Call) -> Result<Tensor> {
    let x = array(c, "a")?;
    require_rank(&x, 2, c.builtin.name)?;
    diagonal(&x, &offset(c, "offset")?, c.axis("axis1", &x)?, c.axis("axis2", &x)?)
}

fn kept(c: &Call, test: fn(&i64, &i64) -> bool) -> Result<Value> {
    let columns = c.size(if c.has("m") { "m" } else { "n" })?;
    nonzero(&banded(c.size("n")?, columns, &offset(c, "k")?, DType::Bool, test)?).map(Value::tuple)
}
