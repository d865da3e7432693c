//! Writes a graph as a script: a signature, a line for each node that is not folded away, and the result.

use super::super::{Input, damaged, quoted};
use super::body::Body;
use super::graph::{Attribute, Extent, Graph, Node, Port, is_standard};
use super::site::Site;
use super::stored::{Stored, dtype};
use super::survey::{self, Shapes};
use super::term::{Item, Term};
use super::text::{self, Names};
use super::{HEADING, LIBRARY, fold, operators};
use crate::error::{Result, abridged, error, joined};
use crate::kernels::DType;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

/// A longer expression for a size gets a line and a name.
const LONGEST_SIZE: usize = 48;

pub struct Script {
    pub text: String,
    /// Each input's name in the model, and in the script.
    pub inputs: Vec<(String, String)>,
    pub dims: Vec<String>,
    /// The model's name for what each variable holds.
    pub tensors: FxHashMap<String, String>,
}

struct Writer<'a, 'p> {
    graph: &'a Graph,
    file: &'a mut Input<'p>,
    shapes: &'a Shapes,
    names: Names,
    /// The names that come from the model's own, and so could hide a function.
    borrowed: Vec<String>,
    terms: FxHashMap<&'a str, Term>,
    dims: IndexMap<&'a str, String>,
    tensors: FxHashMap<String, String>,
    body: Body,
    lacking: IndexSet<String>,
}

pub fn write(graph: &Graph, file: &mut Input, shapes: &Shapes) -> Result<Script> {
    let mut functions = FxHashSet::default();
    // Which functions the script calls is known only once it is written, so a clash takes a second try.
    loop {
        let (names, (borrowed, terms, dims, tensors, body, lacking)) =
            (Names::avoiding(&functions), Default::default());
        let mut writer = Writer { graph, file, shapes, names, borrowed, terms, dims, tensors, body, lacking };
        let script = writer.script()?;
        functions.extend(text::called(&script.text).map(String::from));
        if !writer.borrowed.iter().any(|name| functions.contains(name)) {
            return Ok(script);
        }
    }
}

impl<'a> Writer<'a, '_> {
    fn script(&mut self) -> Result<Script> {
        let graph = self.graph;
        self.lacking.extend(graph.has_sparse_initializer.then(|| "sparse initializers".into()));
        for stored in graph.initializers.iter().chain(&graph.constants) {
            let term = self.stored(stored)?;
            self.define(&stored.name, term)?;
        }
        // Old models list their weights among the inputs.
        let ports: Vec<_> = graph.inputs.iter().filter(|port| !self.terms.contains_key(&*port.name)).collect();
        let inputs: Vec<_> = ports.iter().map(|port| (port.name.clone(), self.borrow(&port.name))).collect();
        let axes = ports.iter().flat_map(|port| port.axes.iter().flatten());
        for axis in axes.filter(|axis| is_named(axis) && !axis.name.contains(['+', '*'])) {
            self.dim(&axis.name);
        }
        let parameters = ports.iter().zip(&inputs).map(|(port, (_, name))| self.parameter(port, name));
        let parameters = parameters.collect::<Result<Vec<_>>>()?;
        let outcome = graph.ordered()?.into_iter().try_for_each(|(number, node)| self.node(number, node));
        if !self.lacking.is_empty() {
            return Err(error!(Code::FileUnsupported, "tsr does not have {}", joined(&self.lacking))
                .help("docs/onnx.md lists the operators that it has; `load` and `tsr info` still give the weights"));
        }
        outcome?;
        if graph.opset < 1 || graph.outputs.is_empty() {
            return Err(damaged("it names no opset or no output, so it may be cut short"));
        }
        let results = self.results()?;
        self.body.push(format!("return {results}"))?;
        let body = self.body.text(|name| self.tensors.contains_key(name));
        let text = format!("{}\n\ndef model({}):\n{body}", self.preamble(&body), joined(parameters));
        Ok(Script {
            text,
            inputs,
            dims: self.dims.values().cloned().collect(),
            tensors: std::mem::take(&mut self.tensors),
        })
    }

    fn preamble(&self, body: &str) -> String {
        let called: FxHashSet<_> = text::called(body).collect();
        let offered = LIBRARY.lines().filter_map(|line| line.strip_prefix("def ")?.split('(').next());
        let mut text = format!("{HEADING} {}. Each comment names a node.\n", self.graph.opset);
        match joined(offered.filter(|name| called.contains(name))) {
            names if names.is_empty() => {}
            names => text += &format!("from tsr.ops import {names}\n"),
        }
        format!("{text}\nweights = load({})\n", text::string(&self.file.path.to_string_lossy()))
    }

    fn borrow(&mut self, name: &str) -> String {
        let name = self.names.like(name);
        self.borrowed.push(name.clone());
        name
    }

    fn dim(&mut self, name: &'a str) -> String {
        let own = self.dims.get(name).cloned().unwrap_or_else(|| self.borrow(name));
        self.dims.insert(name, own.clone());
        own
    }

    /// A name such as `past + seq` is arithmetic if each part is a number or a dim.
    fn known_size(&self, axis: &Extent) -> Option<Item> {
        if !is_named(axis) {
            return axis.size.map(Item::Int);
        }
        let factor = |part: &str| part.parse::<u32>().map(|n| n.to_string()).ok().or(self.dims.get(part).cloned());
        let product =
            |term: &str| Some(term.split('*').map(|part| factor(part.trim())).collect::<Option<Vec<_>>>()?.join(" * "));
        Some(Item::Size(axis.name.split('+').map(product).collect::<Option<Vec<_>>>()?.join(" + ")))
    }

    /// The tensors to return, after a line for each whose shape the model declares.
    fn results(&mut self) -> Result<String> {
        let mut results = Vec::new();
        for port in &self.graph.outputs {
            let result = self.term(&port.name, "the graph's result")?.text;
            if let Some(axes) = &port.axes {
                let size = |axis| self.known_size(axis).map_or("None".into(), |size| size.to_string());
                let sizes = text::tuple(&Vec::from_iter(axes.iter().map(size)));
                self.body.push(format!("expect_shape({result}, {sizes})"))?;
            }
            results.push(result);
        }
        Ok(joined(results))
    }

    fn parameter(&mut self, port: &'a Port, name: &str) -> Result<String> {
        let dtype = self.dtype(port.element);
        let mut size =
            |axis| self.known_size(axis).or_else(|| is_named(axis).then(|| Item::Size(self.dim(&axis.name))));
        let sizes = port.axes.as_ref().map(|axes| Vec::from_iter(axes.iter().map(&mut size)));
        let written = |size: &Option<Item>| size.as_ref().map_or("_".into(), Item::to_string);
        let axes = sizes.as_ref().map_or("...".into(), |sizes| joined(sizes.iter().map(written)));
        let shape = sizes.map(|sizes| completed(name, sizes));
        self.define(&port.name, Term { shape, ..Term::variable(name.into(), dtype) })?;
        Ok(format!("{name}: {dtype}[{axes}]"))
    }

    fn dtype(&mut self, element: i64) -> DType {
        dtype(element).unwrap_or_else(|| {
            self.lacking.insert(match element {
                0 => "inputs that are not tensors".into(),
                8 => "tensors of strings".into(),
                _ => format!("ONNX's dtype {element}"),
            });
            DType::F32
        })
    }

    fn stored(&mut self, stored: &Stored) -> Result<Term> {
        match dtype(stored.element) {
            None if stored.element != 0 => Ok(Term::variable(String::new(), self.dtype(stored.element))),
            _ => Term::of_stored(stored, self.file),
        }
    }

    fn define(&mut self, name: &'a str, term: Term) -> Result<()> {
        match self.terms.insert(name, term) {
            Some(_) if !name.is_empty() => Err(damaged(format!("it defines {} twice", quoted(name)))),
            _ => Ok(()),
        }
    }

    fn term(&mut self, name: &str, user: &str) -> Result<Term> {
        let missing = || damaged(format!("{user} needs {}, which nothing makes", quoted(name)));
        let term = self.terms.get(name).ok_or_else(missing)?;
        self.body.make_room(term.text.len() + term.shape.as_ref().map_or(0, Vec::len))?;
        Ok(term.clone())
    }

    fn node(&mut self, number: usize, node: &'a Node) -> Result<()> {
        crate::limits::check_interrupt()?;
        crate::limits::reserve(4096, || "the script".into())?;
        let Some(row) = operators::row(&node.operator).filter(|_| is_standard(&node.domain)) else {
            let domain = if is_standard(&node.domain) { String::new() } else { format!("{}.", node.domain) };
            self.lacking.insert(quoted(&format!("{}{}", abridged(&domain, 30), node.operator)));
            self.terms.extend(node.outputs.iter().map(|name| (&**name, Term::variable(String::new(), DType::F32))));
            return Ok(());
        };
        let title = node.title(number);
        let user = format!("node {}", quoted(&title));
        let inputs = node.inputs.iter().map(|name| (!name.is_empty()).then(|| self.term(name, &user)).transpose());
        let (inputs, opset) = (inputs.collect::<Result<_>>()?, self.graph.opset);
        let Some(last) = node.outputs.iter().rposition(|name| !name.is_empty()) else { return Ok(()) };
        let (heeded, refused) = Default::default();
        let mut site = Site { node, title, opset, inputs, outputs: last + 1, heeded, refused };
        let lack = |what: String| format!("`{}` with {}", node.operator, quoted(&what));
        self.lacking.extend(row.surplus(&site).map(lack));
        // After something that tsr lacks, the dtypes are only stand-ins.
        if self.lacking.is_empty() {
            operators::require_dtypes(&site)?;
        }
        let is_doubted = site.inputs.iter().flatten().any(|term| term.is_doubted);
        if let Some(term) = self.folded(&mut site)? {
            let term = self.shortened(term, &site)?;
            return self.define(&node.outputs[0], Term { is_doubted, ..term });
        }
        let code = row.code(&site)?;
        self.lacking.extend(operators::unmet(&site).map(lack));
        let is_doubted = is_doubted || !survey::holds_for_small_dims(&site);
        let mut targets = Vec::new();
        for (at, output) in node.outputs[..=last].iter().enumerate() {
            let name = match self.graph.outputs.iter().any(|port| port.name == *output) {
                true => self.borrow(output),
                false => self.names.numbered(&stem(&node.operator)),
            };
            let surveyed = self.shapes.get(output).filter(|_| !is_doubted);
            let sizes = surveyed.map(|sizes| sizes.iter().map(|size| size.clone().map(stated)).collect());
            let shape = sizes.map(|sizes| completed(&name, sizes));
            self.define(output, Term { shape, is_doubted, ..Term::variable(name.clone(), row.dtype(&site, at)) })?;
            self.tensors.insert(name.clone(), output.clone());
            targets.push(name);
        }
        self.body.assign(&joined(targets), &code, &site.title)
    }

    /// Also makes an input of a tensor that the node has as an attribute.
    fn folded(&mut self, site: &mut Site) -> Result<Option<Term>> {
        Ok(match &*site.node.operator {
            "Constant" => site.node.attributes.first().and_then(constant).or_else(|| {
                self.lacking.insert("a `Constant` that is sparse or a string".into());
                Some(Term::variable(String::new(), DType::F32))
            }),
            "ConstantOfShape" => match site.attribute("value").and_then(|value| value.tensor.as_deref()) {
                Some(value) if value.count()? != 1 => return Err(site.lacks("value, of one element")),
                Some(value) => {
                    site.inputs.resize(1, None);
                    site.inputs.push(Some(self.stored(value)?));
                    fold::filled(site, site.needed(1)?)
                }
                None => None,
            },
            _ => fold::folded(site),
        })
    }

    /// Without this, each node of a chain could double the text.
    fn shortened(&mut self, term: Term, site: &Site) -> Result<Term> {
        let is_long = |item: &Item| item.to_string().len() > LONGEST_SIZE;
        let Some(mut items) = term.items.clone().filter(|items| items.iter().any(is_long)) else { return Ok(term) };
        for item in items.iter_mut().filter(|item| is_long(item)) {
            if let Item::Size(text) | Item::Signed(text) | Item::Run(text) = item {
                let name = self.names.numbered("size");
                self.body.assign(&name, text, &site.title)?;
                *text = name;
            }
        }
        Ok(Term::of_items(items, term.is_scalar, term.dtype))
    }
}

/// Some exporters write `?` or `None` on every axis that they know nothing about.
fn is_named(axis: &Extent) -> bool {
    axis.size.is_none() && !matches!(&*axis.name, "" | "?" | "None" | "-1")
}

fn stated(size: String) -> Item {
    size.parse().map_or(Item::Size(size), Item::Int)
}

fn completed(variable: &str, sizes: Vec<Option<Item>>) -> Vec<Item> {
    let size = |(at, size): (_, Option<Item>)| size.unwrap_or_else(|| Item::Size(format!("{variable}.shape[{at}]")));
    sizes.into_iter().enumerate().map(size).collect()
}

fn constant(attribute: &Attribute) -> Option<Term> {
    let ints = attribute.ints.iter().copied().map(Item::Int);
    let items: Vec<_> = ints.chain(attribute.floats.iter().map(|float| Item::Number(text::float(float)))).collect();
    let dtype = if attribute.name.starts_with("value_int") { DType::I64 } else { DType::F32 };
    (attribute.is_list || items.len() == 1).then(|| Term::of_items(items, !attribute.is_list, dtype))
}

/// What the variables for an operator's results are called.
fn stem(operator: &str) -> String {
    operator.replace("Normalization", "_norm").replace("Reduce", "").replace("ConstantOfShape", "full").to_lowercase()
}
