//! The values of single operators, from the table in `nodes.txt`.

use crate::builder::*;

const INPUTS: [&str; 7] = ["x0", "x1", "x2", "x3", "x4", "x5", "x6"];
const OUTPUTS: [&str; 4] = ["y0", "y1", "y2", "y3"];
const COMPARE: &str = "
def compare(results, *expected):
    for result, wanted in zip(results if len(expected) > 1 else [results], expected, strict=True):
        assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape)
        np.testing.assert_allclose(result.astype(f64), wanted.astype(f64), atol=1e-3)
";

struct Tensor<'a> {
    dtype: &'a str,
    element: i64,
    axes: Vec<&'a str>,
    values: Vec<String>,
}

impl<'a> Tensor<'a> {
    /// `position` shifts the pattern, so that a node's inputs differ.
    fn parse((position, text): (usize, &'a str)) -> Self {
        let (kind, values) = text.split_once('=').map_or((text, None), |(kind, values)| (kind, Some(values)));
        let types = [("f32", 1), ("i64", 7), ("bool", 9)];
        let (dtype, element) = types.into_iter().find(|(name, _)| name[..1] == kind[..1]).unwrap();
        let axes = Vec::from_iter(kind[1..].split_terminator('x'));
        let count = axes.iter().map(|size| size.parse::<usize>().unwrap()).product();
        let values = match values {
            Some(values) => values.split_terminator(',').map(String::from).collect(),
            None => (0..count).map(|at| (((7 * at + 3 * position) % 11) as f32 / 2.0 - 2.5).to_string()).collect(),
        };
        Self { dtype, element, axes, values }
    }

    fn code(&self) -> String {
        format!("array([{}], {}).reshape([{}])", self.values.join(", "), self.dtype, self.axes.join(", "))
    }

    fn stored(&self, name: &str) -> Bytes {
        let data = each(&self.values, |value| match self.dtype {
            "f32" => value.parse::<f32>().unwrap().to_le_bytes().into(),
            "i64" => value.parse::<i64>().unwrap().to_le_bytes().into(),
            _ => vec![value.parse().unwrap()],
        });
        tensor(name, self.element, &Vec::from_iter(self.axes.iter().map(|size| size.parse().unwrap())), bytes(9, data))
    }
}

/// The first `given` inputs are the model's, and the rest are constants. Gives what went wrong.
fn fault(line: &str, given: usize) -> Option<String> {
    let [head, inputs, expected] = Vec::from_iter(line.split(" | ")).try_into().unwrap();
    let head = Vec::from_iter(head.split(' '));
    let (operator, opset) = head[0].split_once('@').unwrap_or((head[0], "17"));
    let (mut parts, mut names, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
    for (at, text) in inputs.split(' ').enumerate() {
        names.push(if text == "-" { "" } else { INPUTS[at] });
        match (text != "-").then(|| Tensor::parse((at, text))) {
            Some(x) if at < given => {
                parts.push(port(11, INPUTS[at], x.element, &x.axes));
                arguments.push(x.code());
            }
            constant => parts.extend(constant.map(|x| x.stored(INPUTS[at]))),
        }
    }
    let expected = Vec::from_iter(expected.split(' ').enumerate().map(|each| Tensor::parse(each).code()));
    let outputs = &OUTPUTS[..expected.len()];
    parts.push(node_with(operator, &names, outputs, each(&head[1..], |text| attribute(text))));
    parts.extend(outputs.iter().map(|name| output(name)));

    let folder = saved(&model_of(&parts, opset.parse().unwrap()));
    let import = tsr(&folder, &["import", "model.onnx", "-o", "net.tsr"]);
    let call = format!("compare(model({}), {})", arguments.join(", "), expected.join(", "));
    let run = tsr(
        &folder,
        &["-e", &format!("{COMPARE}import net\nfor model in net.model, load_model('model.onnx'): {call}")],
    );
    (import.status != 0 || run.status != 0).then(|| format!("{line}\n{}{}", import.stderr, run.stderr))
}

fn assert_table(given: usize) {
    let lines = include_str!("nodes.txt").lines().filter(|line| line.starts_with(char::is_alphabetic));
    let faults = Vec::from_iter(lines.filter_map(|line| fault(line, given)));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Constants are written in place, which gives most operators their plain form.
#[test]
fn with_constant_operands() {
    assert_table(1);
}

#[test]
fn with_operands_that_only_a_run_knows() {
    assert_table(INPUTS.len());
}
