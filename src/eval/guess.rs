//! Operations on unknown tensors. Such a tensor is tried at each rank by the ordinary rules, so no rule needs to know
//! of it. The ranks that fail are dropped, and only what fails at all of them is an error.

use super::{Builtin, Frame, Interp, Mode, OnError, with};
use crate::code::{Code, Family};
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::journal::speculate;
use crate::kernels::DType;
use crate::object::Arg;
use crate::op::Class;
use crate::shape::{Dim, noting_demands, set_here};
use crate::syntax::ast::{BinaryOp, ExprKind, Node, Variable};
use crate::syntax::{Symbol, symbol};
use crate::value::{Case, Tuple, Vague, Value};
use std::rc::Rc;

/// Cases from different sources multiply. Past this many, the result is unknown.
const MOST_COMBINATIONS: usize = 200;
/// A list that is longer is not searched for unknown tensors.
const LONGEST_LIST: usize = 64;

/// One case for each of the vague operands.
type Combination<'a> = Vec<&'a Case>;

/// What an operation has shown of its vague operands.
struct Tried {
    result: Value,
    /// Each of them, and what it must have been.
    narrowed: Vec<(Rc<Vague>, Value)>,
}

fn items_of(value: &Value) -> Option<Vec<Value>> {
    match value {
        Value::Tuple(tuple) if tuple.items.len() <= LONGEST_LIST => value.listed(),
        Value::List(list) if list.try_read()?.items.len() <= LONGEST_LIST => value.listed(),
        _ => None,
    }
}

/// Those among the values and in their lists, each once.
fn vague_among(values: &[Value]) -> Vec<Rc<Vague>> {
    let mut found: Vec<Rc<Vague>> = Vec::new();
    for value in values.iter().flat_map(|value| items_of(value).unwrap_or_else(|| vec![value.clone()])) {
        if let Some(vague) = value.vague().filter(|vague| !found.iter().any(|own| Rc::ptr_eq(own, vague))) {
            found.push(vague.clone());
        }
    }
    found
}

pub fn holds_vague(value: &Value) -> bool {
    let has_one = |items: &[Value]| items.len() <= LONGEST_LIST && items.iter().any(|item| item.vague().is_some());
    match value {
        Value::Tuple(tuple) => has_one(&tuple.items),
        Value::List(list) => list.try_read().is_some_and(|list| list.length.is_none() && has_one(&list.items)),
        _ => value.vague().is_some(),
    }
}

fn combinations(operands: &[Rc<Vague>]) -> Option<Vec<Combination<'_>>> {
    let mut all = vec![Combination::new()];
    for operand in operands {
        let mut longer = Vec::new();
        for earlier in &all {
            let worlds = shared_worlds(operands, earlier, operand.source);
            let fitting = operand.cases.iter().filter(|case| case.worlds & worlds != 0);
            longer.extend(fitting.map(|case| [&earlier[..], &[case]].concat()));
        }
        if longer.len() > MOST_COMBINATIONS {
            return None;
        }
        all = longer;
    }
    Some(all)
}

fn shared_worlds(operands: &[Rc<Vague>], cases: &[&Case], source: u64) -> u32 {
    let related = operands.iter().zip(cases).filter(|(operand, _)| operand.source == source);
    related.fold(u32::MAX, |worlds, (_, case)| worlds & case.worlds)
}

/// The value with each vague operand replaced by its case, in `dtype` if that is given.
fn chosen(value: &Value, operands: &[Rc<Vague>], cases: &[&Case], dtype: Option<DType>) -> Result<Value> {
    if let Some(at) = value.vague().and_then(|vague| operands.iter().position(|own| Rc::ptr_eq(own, vague))) {
        return Ok(match (cases[at].tensor(), dtype) {
            (Some(tensor), Some(dtype)) => {
                let cast = tensor.cast(dtype)?;
                cast.place_as(&tensor);
                cast.doubt_order();
                cast.into()
            }
            _ => cases[at].value.clone().current(),
        });
    }
    let Some(items) = items_of(value).filter(|_| holds_vague(value)) else { return Ok(value.clone()) };
    let item =
        |item: &Value| if item.vague().is_some() { chosen(item, operands, cases, dtype) } else { Ok(item.clone()) };
    let items = items.iter().map(item).collect::<Result<Vec<_>>>()?;
    Ok(if let Value::Tuple(tuple) = value { Value::Tuple(Tuple::new(tuple.kind, items)) } else { Value::list(items) })
}

fn rests_on_a_guess(error: &Error) -> bool {
    matches!(error.code, Code::TypeDtype | Code::TypeCast | Code::TypeIndex | Code::TypeDevice)
}

/// The error to report when every case has failed. Each failure says whether its case may have more axes.
fn common_error(mut failures: Vec<(Error, bool)>) -> Error {
    let has_clash = |error: &Error| error.operands.iter().any(|operand| operand.clash.is_some());
    let is_open = failures.iter().any(|(_, is_open)| *is_open);
    let is_certain = match failures.last() {
        Some((error, true)) => has_clash(error),
        Some((error, false)) => error.family() == Family::Shape && !is_open,
        None => false,
    };
    failures.retain(|(error, _)| is_certain && error.family() == Family::Shape);
    // Where any rank may be meant, a matrix reads best.
    let has_matrices = |error: &Error| error.operands.first().is_some_and(|operand| operand.axes.len() > 1);
    let plainest = match is_open {
        true => failures.iter().position(|(error, _)| has_clash(error) && has_matrices(error)),
        false => failures.iter().rposition(|(error, _)| has_clash(error)),
    };
    match plainest {
        Some(at) => failures.swap_remove(at).0,
        None => failures.pop().map_or_else(Error::unknowable, |(error, _)| error),
    }
}

/// The case, with the sizes that layers have demanded of it.
fn meeting(case: &Case, demands: &[(Dim, Dim)]) -> Case {
    let Some(tensor) = case.tensor().filter(|_| !demands.is_empty()) else { return case.clone() };
    let mut axes = tensor.axes.clone();
    for axis in &mut axes {
        if let Some((_, size)) = demands.iter().find(|(unknown, _)| *unknown == axis.size) {
            *axis = crate::shape::Axis::new(size.clone());
        }
    }
    Case { value: tensor.with_axes(axes).into(), ..*case }
}

impl Interp {
    /// Runs an operation on values of which some are vague. Unknowable if none is.
    pub fn in_each_case(&self, values: &[Value], run: impl Fn(&[Value]) -> Result<Value>) -> Result<Value> {
        self.try_cases(values, &run).map(|tried| tried.result)
    }

    fn try_cases(&self, values: &[Value], run: &dyn Fn(&[Value]) -> Result<Value>) -> Result<Tried> {
        let operands = vague_among(values);
        let (Some(first), Some(all), false) = (operands.first(), combinations(&operands), self.is_guessing.get())
        else {
            return Err(Error::unknowable());
        };
        let (mut results, mut failures, mut effects) = (Vec::new(), Vec::new(), Vec::new());
        let mut survivors = vec![Vec::<Case>::new(); operands.len()];
        for cases in &all {
            let is_open = cases.iter().any(|case| case.is_open);
            let ((result, demands), changes) =
                speculate(|| noting_demands(|| self.try_case(values, &operands, cases, run)));
            match result {
                Ok(value) => {
                    results.push(Case { value, worlds: shared_worlds(&operands, cases, first.source), is_open });
                    effects.push(changes);
                    survivors.iter_mut().zip(cases).for_each(|(kept, case)| kept.push(meeting(case, &demands)));
                }
                Err(error) if error.family() == Family::Limit => return Err(error),
                Err(error) if error.is_unknowable() || rests_on_a_guess(&error) => return Err(Error::unknowable()),
                Err(error) => failures.push((error, is_open)),
            }
        }
        if results.is_empty() {
            return Err(common_error(failures));
        }
        effects.into_iter().for_each(|changes| changes.apply());
        let (leans, cause) = (operands.iter().any(|operand| operand.leans), first.cause);
        let result = match operands.iter().all(|operand| operand.source == first.source) {
            true => Vague { cases: results, source: first.source, leans, cause }.simplest(),
            false => Vague::apart(results, leans && operands.iter().all(|operand| operand.is_closed()), cause),
        };
        let narrowed = |(operand, cases): (&Rc<Vague>, _)| (operand.clone(), Vague { cases, ..**operand }.simplest());
        Ok(Tried { result, narrowed: operands.iter().zip(survivors).map(narrowed).collect() })
    }

    /// Its dtypes are guesses, so where they are refused others are tried.
    fn try_case(
        &self,
        values: &[Value],
        operands: &[Rc<Vague>],
        cases: &[&Case],
        run: &dyn Fn(&[Value]) -> Result<Value>,
    ) -> Result<Value> {
        let attempt = |dtype| {
            let values =
                values.iter().map(|value| chosen(value, operands, cases, dtype)).collect::<Result<Vec<_>>>()?;
            crate::shape::keeping_here(|| {
                with(&self.is_guessing, true, || self.quietly(OnError::Ignore, || run(&values)))
            })
        };
        let mut result = attempt(None);
        for dtype in [DType::I64, DType::F32, DType::F64] {
            if result.as_ref().is_err_and(|error| error.code == Code::TypeDtype) {
                result = attempt(Some(dtype));
            }
        }
        result
    }

    /// Any tensor that the program may have, or one of PyTorch's if that is all that fits.
    fn any_tensor(&self, unknown: &Value, is_torch: bool, rank: Option<usize>) -> Value {
        let dialects: &[Dialect] = match self.main.imported.read().torch {
            false => &[Dialect::NumPy],
            true if is_torch || !self.layers.borrow().is_empty() => &[Dialect::Torch],
            true => &[Dialect::NumPy, Dialect::Torch],
        };
        Vague::any(dialects, rank, unknown.cause()).into()
    }

    fn may_guess(&self) -> bool {
        self.mode == Mode::Check && !self.is_guessing.get()
    }

    /// An operator, of whose operands some are not known. One that meets a tensor is taken for a tensor.
    #[cold]
    pub fn binary_on_unknown(&self, operator: BinaryOp, a: &Value, b: &Value) -> Result<Value> {
        if let Some(result) = self.binary_on_arguments(operator, a, b) {
            return Ok(result);
        }
        let taken = |own: &Value, other: &Value| {
            let other = match other {
                Value::Tensor(tensor) => Some(tensor.clone()),
                _ => other.vague().and_then(|vague| vague.cases.last()?.tensor()),
            };
            match other.filter(|other| other.rank() > 0 && own.is_blank() && self.may_guess()) {
                Some(other) => Vague::any(&[other.dialect], None, own.cause()).into(),
                None => own.clone(),
            }
        };
        self.in_each_case(&[taken(a, b), taken(b, a)], |sides| self.binary(operator, &sides[0], &sides[1]))
    }

    #[cold]
    pub fn attribute_of_unknown(&self, owner: &Value, name: Symbol) -> Result<Value> {
        if let Some(part) = owner.part_of_argument(format_args!(".{name}")).filter(|_| !gives_a_rank(name)) {
            return Ok(part);
        }
        let owner = match owner.is_blank() && gives_a_rank(name) && self.may_guess() {
            true => self.any_tensor(owner, name != symbol!("reshape"), None),
            false => owner.clone(),
        };
        self.in_each_case(&[owner], |owner| self.attribute(&Arg::new(owner[0].clone(), None), name))
    }

    /// `None` unless this is an operation or a layer of the library's that gets an unknown tensor.
    pub(super) fn call_on_unknown(&self, function: &Value, args: &[Arg], frame: &mut Frame) -> Option<Result<Value>> {
        let inputs = self.tensors_taken_by(function).filter(|_| self.may_guess())?;
        let is_torch = !matches!(function, Value::Opaque(_)) || args.iter().any(|arg| is_of_torch(&arg.value));
        let mut values = vec![function.clone()];
        for (at, arg) in args.iter().enumerate() {
            let twin =
                args[..at].iter().position(|earlier| variable_of(earlier).zip(variable_of(arg)).is_some_and(is_one));
            values.push(match twin {
                Some(earlier) => values[earlier + 1].clone(),
                None if at < inputs && arg.name.is_none() && arg.value.is_blank() => {
                    self.any_tensor(&arg.value, is_torch, None)
                }
                None => arg.value.clone(),
            });
        }
        if !values.iter().any(holds_vague) {
            return None;
        }
        let call = |values: &[Value]| {
            let args = args.iter().zip(&values[1..]).map(|(arg, value)| Arg { value: value.clone(), ..*arg });
            self.call(&values[0], &args.collect::<Vec<_>>())
        };
        Some(self.try_cases(&values, &call).map(|Tried { result, narrowed }| {
            for (arg, value) in args.iter().zip(&values[1..]) {
                let is_it =
                    |(operand, _): &&(Rc<Vague>, Value)| value.vague().is_some_and(|own| Rc::ptr_eq(own, operand));
                if let Some((variable, (_, narrow))) = variable_of(arg).zip(narrowed.iter().find(is_it))
                    && frame.get(variable).is_opaque()
                    && narrow.vague().is_some()
                {
                    frame.set(variable, narrow.clone());
                }
            }
            result
        }))
    }

    /// How many of its first arguments are taken for tensors, even if nothing is known of them. `None` if it is no
    /// operation.
    fn tensors_taken_by(&self, function: &Value) -> Option<usize> {
        match function {
            Value::Function(function) => function.op.get().map(|_| 0),
            Value::Instance(_) => self.inputs_of_library_layer(function),
            _ if function.vague().is_some() => Some(0),
            _ => {
                let builtin = function.downcast::<Builtin>()?;
                let class = builtin.declared_class();
                let says_much = matches!(class, Class::Layer | Class::Enlargement | Class::Product | Class::Reshape);
                (builtin.is_operation() || builtin.space == "einops" || class != Class::Other)
                    .then_some(usize::from(says_much || builtin.space == "einops"))
            }
        }
    }

    /// `b, t, c = x.shape` says that `x` has three axes.
    pub(super) fn learn_rank(&self, target: Node, sizes: Node, frame: &mut Frame) {
        let (owner, is_torch) = match &sizes.kind {
            ExprKind::Attribute(owner, name, _) if *name == symbol!("shape") => (owner, false),
            ExprKind::Call(callee, arguments) if arguments.is_empty() => match &callee.kind {
                ExprKind::Attribute(owner, name, _) if *name == symbol!("size") => (owner, true),
                _ => return,
            },
            _ => return,
        };
        let (Some(variable), Some(names)) = (owner.variable(), target.items()) else { return };
        if !self.may_guess() || names.iter().any(|name| matches!(name.kind, ExprKind::Starred(_))) {
            return;
        }
        let value = frame.get(variable);
        if value.is_blank() {
            set_here(sizes);
            frame.set(variable, self.any_tensor(&value, is_torch, Some(names.len())));
        } else if let Some(vague) = value.vague() {
            let mut narrow = Vague::clone(vague);
            narrow.cases.retain(|case| case.tensor().is_some_and(|tensor| tensor.rank() == names.len()));
            narrow.cases.iter_mut().for_each(|case| case.is_open = false);
            if !narrow.cases.is_empty() {
                frame.set(variable, narrow.simplest());
            }
        }
    }
}

/// The methods that only tensors have, and whose arguments say how many axes the result has.
fn gives_a_rank(name: Symbol) -> bool {
    [symbol!("view"), symbol!("reshape"), symbol!("permute")].contains(&name)
}

fn is_of_torch(value: &Value) -> bool {
    matches!(value, Value::Tensor(tensor) if tensor.dialect == Dialect::Torch)
}

fn variable_of(arg: &Arg) -> Option<&'static Variable> {
    arg.node?.variable().filter(|_| arg.value.is_opaque())
}

fn is_one((a, b): (&Variable, &Variable)) -> bool {
    // Each item of `*x` has the node of `x`.
    a.symbol == b.symbol && !std::ptr::eq(a, b)
}
