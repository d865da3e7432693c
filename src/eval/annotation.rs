//! Dims, tensors written as types, and checking values against annotations.

use super::Interp;
use super::frame::Frame;
use crate::code::Code;
use crate::dialect::Dialect;
use crate::error::{Result, Role, count, error, fail};
use crate::kernels::{DType, Kind};
use crate::object::Arg;
use crate::ops::create::require_sizes;
use crate::shape::{Axes, Axis, Dim, require, set_here};
use crate::syntax::{Name, Symbol, ast::*};
use crate::tensor::Tensor;
use crate::value::Value;

/// The dtypes that an annotation allows. The first is the one to make.
fn allowed(class: Symbol) -> Vec<DType> {
    let class = class.text();
    let exact = DType::all().find(|dtype| dtype.name() == class || dtype.numpy_name() == class.to_lowercase());
    let fits = |dtype: &DType| match class {
        "Float" => dtype.is_float(),
        "Complex" => dtype.is_complex(),
        "Inexact" => dtype.is_inexact(),
        "Int" => dtype.kind() == Kind::Signed,
        "UInt" => dtype.kind() == Kind::Unsigned,
        "Integer" => dtype.is_integer(),
        "Num" => *dtype != DType::Bool,
        "Real" => dtype.is_integer() || dtype.is_float(),
        _ => exact.is_none_or(|exact| exact == *dtype),
    };
    [DType::F32, DType::I64].into_iter().chain(DType::all()).filter(fits).collect()
}

impl Interp {
    /// The dim of this name: free, unless `--dim` or `size` gives it a size.
    fn dim_named(&self, name: Symbol, size: Option<Dim>) -> Value {
        let given = self.launch.sizes.iter().rfind(|given| given.0 == name.text()).map(|given| Dim::Int(given.1));
        self.sizes_used.borrow_mut().insert(name);
        match given.or(size).unwrap_or_else(|| Dim::free(name)) {
            Dim::Int(size) => Value::Int(Some(Name::declared(name)), size.into()),
            size => (&Axis::given(size, Some(Name::declared(name))).with(|axis| axis.origin = None)).into(),
        }
    }

    pub(super) fn declare_dim(&self, variable: &Variable, size: Option<Node>, frame: &mut Frame) -> Result<()> {
        let size = size.map(|size| self.eval(size, frame)?.to_dim()).transpose()?;
        require_sizes(&Vec::from_iter(size.iter().map(Axis::new)))?;
        frame.set(variable, self.dim_named(variable.symbol, size));
        Ok(())
    }

    fn written_axis(&self, node: Node, frame: &mut Frame) -> Result<Axis> {
        let (size, name) =
            if let ExprKind::Named(name, size) = node.kind { (size, Some(Name::declared(name))) } else { (node, None) };
        let axis = self.eval(size, frame)?.to_axis().map_err(|error| self.place(error, size.span))?;
        Ok(axis.with(|axis| axis.name = name.or(axis.name)))
    }

    /// An axis of a new tensor, in which names that are not bound become free dims.
    fn declared_axis(&self, node: Node, site: Node, frame: &mut Frame) -> Result<Axis> {
        node.each_size_variable(&mut |variable| {
            if !frame.get(variable).is_bound() {
                frame.set(variable, self.dim_named(variable.symbol, None));
            }
        });
        let axis = self.written_axis(node, frame)?.with(|axis| axis.origin = Some(site));
        set_here(site);
        require_sizes(std::slice::from_ref(&axis)).map(|()| axis)
    }

    /// `f32[batch, 3]`.
    pub(super) fn eval_type(&self, site: Node, dtype: DType, inside: Node, frame: &mut Frame) -> Result<Value> {
        let mut axes = Axes::new();
        for item in if let ExprKind::Tuple(items) = &inside.kind { &items[..] } else { std::slice::from_ref(&inside) } {
            match item.kind {
                ExprKind::Starred(sizes) => axes.extend(self.eval(sizes, frame)?.to_sizes()?),
                _ => axes.push(self.declared_axis(item, site, frame).map_err(|error| self.place(error, item.span))?),
            }
        }
        self.of_type(site, dtype, axes)
    }

    /// A tensor that is written as a type is PyTorch's, once the program has imported that.
    fn of_type(&self, site: Node, dtype: DType, axes: Axes) -> Result<Value> {
        set_here(site);
        let dialect = if self.main.imported.read().torch { Dialect::Torch } else { Dialect::NumPy };
        let mut tensor =
            Tensor::without_data(dtype, axes).map_err(|error| self.locate(error, site, &[]))?.with_dialect(dialect);
        tensor.place(crate::tensor::Device::Open);
        self.observe(&crate::ops::create::TYPE, site, &[], &Default::default(), &mut tensor)?;
        Ok(tensor.into())
    }

    pub(super) fn tensor_of(&self, annotation: &Annotation, frame: &mut Frame) -> Result<Value> {
        set_here(annotation.node);
        let mut axis = |pattern: &AxisPattern| match pattern {
            AxisPattern::Size(size) => self.declared_axis(size, annotation.node, frame),
            AxisPattern::Fixed(size) => Ok(Axis::given(*size, None)),
            AxisPattern::Label(name) => self.dim_named(*name, None).to_axis(),
            AxisPattern::Any => Ok(Axis::new(Dim::unknown())),
            AxisPattern::Run => fail!(Code::ShapeAnnotation, "a new tensor needs all of its axes written out"),
        };
        let axes = annotation.axes.iter().map(&mut axis).collect::<Result<_>>()?;
        self.of_type(annotation.node, allowed(annotation.dtype)[0], axes)
    }

    /// Checks a value, binds the names that are not bound yet, and gives it with the annotation's names on its axes.
    /// Sizes that are arithmetic on names that are still not bound are left for a later call.
    fn check(&self, annotation: &Annotation, value: &Value, subject: &str, frame: &mut Frame) -> Result<Value> {
        let written = annotation.node.span;
        let value = &value.clone().current();
        let tensor = match value {
            _ if value.is_opaque() => return Ok(value.clone()),
            Value::Tensor(tensor) => tensor.clone(),
            _ if value.number().is_some() && annotation.axes.is_empty() => return Ok(value.clone()),
            _ => fail!(Code::TypeAnnotation, "{subject} should be {}, but is {}", written.text(), value.described()),
        };
        let mismatch =
            |code, reason: String| error!(code, "{subject} should be {}, but is {tensor}{reason}", written.text());
        let (patterns, rank) = (&annotation.axes, tensor.rank());
        let run = patterns.iter().position(|pattern| matches!(pattern, AxisPattern::Run));
        let needed = patterns.iter().filter(|pattern| !matches!(pattern, AxisPattern::Run)).count();
        if rank < needed || (run.is_none() && rank > needed) {
            return Err(mismatch(Code::ShapeAnnotation, format!(": it has {}, not {needed}", count(rank, "axis")))
                .blame(&tensor));
        }
        let mut axes = tensor.axes.clone();
        let position =
            |at: usize| if run.is_some_and(|run| at > run) { (rank + at).saturating_sub(patterns.len()) } else { at };
        let is_plain = |pattern: &AxisPattern| !matches!(pattern, AxisPattern::Size(size) if !matches!(size.kind, ExprKind::Variable(_)));
        let mut ordered: Vec<_> =
            patterns.iter().enumerate().filter(|each| !matches!(each.1, AxisPattern::Run)).collect();
        ordered.sort_by_key(|each| !is_plain(each.1));
        for (at, pattern) in ordered {
            let (at, own) = (position(at), &tensor.axes[position(at)]);
            let Some(wanted) = self.wanted_axis(pattern, own, frame)? else { continue };
            set_here(annotation.node);
            require(own.size.equals(&wanted.size)).map_err(|why| {
                mismatch(Code::ShapeAnnotation, format!(": axis {at} is {own}, not {wanted}"))
                    .because(why)
                    .blame_axis(&tensor, at)
            })?;
            let size = if own.size.depends_on_data() { wanted.size.clone() } else { own.size.clone() };
            axes[at] = own.clone().with(|axis| (axis.size, axis.name) = (size, own.name.or(wanted.name)));
        }
        if !allowed(annotation.dtype).contains(&tensor.dtype) {
            let help = format!(
                "convert it with `.astype({})`, or allow any dtype with `Tensor[…]`",
                allowed(annotation.dtype)[0]
            );
            return Err(mismatch(Code::TypeAnnotation, String::new()).help(help).blame(&tensor));
        }
        Ok(tensor.with_axes(axes).into())
    }

    fn wanted_axis(&self, pattern: &AxisPattern, own: &Axis, frame: &mut Frame) -> Result<Option<Axis>> {
        let named = |name: Symbol| {
            let name = own.name.unwrap_or_else(|| Name::of_annotation(name, frame.names));
            own.clone().with(|axis| axis.name = Some(name))
        };
        Ok(match pattern {
            AxisPattern::Any | AxisPattern::Run => None,
            AxisPattern::Fixed(size) => Some(Axis::new(*size)),
            AxisPattern::Label(name) => {
                if frame.labels.iter().all(|label| label.0 != *name) {
                    frame.labels.push((*name, named(*name)));
                }
                frame.labels.iter().find(|label| label.0 == *name).map(|label| label.1.clone())
            }
            AxisPattern::Size(size) => {
                if let ExprKind::Variable(variable) = size.kind
                    && !frame.get(variable).is_bound()
                {
                    frame.set(variable, (&named(variable.symbol)).into());
                }
                let mut is_bound = true;
                size.each_size_variable(&mut |variable| is_bound &= frame.get(variable).is_bound());
                is_bound.then(|| self.written_axis(size, frame)).transpose()?
            }
        })
    }

    fn check_at(&self, annotation: &Annotation, arg: Arg, subject: &str, frame: &mut Frame) -> Result<Value> {
        self.check(annotation, &arg.value, subject, frame).map_err(|error| match arg.node {
            Some(node) if error.primary().is_none() => self.locate(
                error.label(annotation.node.span, Role::Note, "the annotation"),
                node,
                std::slice::from_ref(&arg),
            ),
            _ => self.place(error, annotation.node.span),
        })
    }

    pub(super) fn check_assigned(&self, annotation: &Annotation, value: Arg, frame: &mut Frame) -> Result<Value> {
        frame.labels.retain(|_| !self.calls.borrow().is_empty());
        let is_whole = !annotation.axes.iter().any(|axis| matches!(axis, AxisPattern::Run));
        if value.value.is_opaque() && is_whole && self.mode == super::Mode::Check {
            return self.tensor_of(annotation, frame);
        }
        // Names that a failed check leaves open must not be reported as undefined later.
        self.check_at(annotation, value, "this", frame)
            .inspect_err(|_| leave_open(annotation, frame))
            .inspect(|_| leave_open(annotation, frame))
    }

    pub(super) fn check_parameters(&self, def: &FunctionDef, args: &[Arg], frame: &mut Frame) -> Result<()> {
        let annotated =
            || def.parameters.iter().filter_map(|parameter| Some((parameter, parameter.annotation.as_ref()?)));
        if annotated().next().is_none() {
            return Ok(());
        }
        let site = crate::shape::here();
        // The second round checks sizes such as `a + b`, whose names a later parameter binds.
        for (parameter, annotation) in annotated().chain(annotated()) {
            let value = frame.get(parameter.variable);
            if (value.is_none() && parameter.default.is_some())
                || matches!(parameter.kind, ParameterKind::Rest | ParameterKind::Keywords)
            {
                continue;
            }
            let subject = format!("`{}` of `{}`", parameter.variable.symbol, def.name);
            let checked = self.check(annotation, &value, &subject, frame).map_err(|error| {
                let error = error.label(annotation.node.span, Role::Note, "the annotation");
                site.into_iter().fold(error, |error, site| self.locate(error, site, args))
            })?;
            frame.set(parameter.variable, checked);
        }
        annotated().for_each(|(_, annotation)| leave_open(annotation, frame));
        site.into_iter().for_each(set_here);
        Ok(())
    }

    pub(super) fn check_result(
        &self,
        def: &FunctionDef,
        node: Option<Node>,
        value: Value,
        frame: &mut Frame,
    ) -> Result<Value> {
        let Some(annotation) = &def.returns else { return Ok(value) };
        self.check_at(annotation, Arg::new(value, node), &format!("the result of `{}`", def.name), frame)
    }
}

/// Gives the names that an annotation could not bind a size that is not known.
fn leave_open(annotation: &Annotation, frame: &mut Frame) {
    annotation.each_size_variable(&mut |variable| {
        if !frame.get(variable).is_bound() {
            frame.set(variable, Dim::unknown().into());
        }
    });
}
