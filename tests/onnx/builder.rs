//! Writes models field by field, and runs tsr beside them.

use crate::common::{Outcome, tsr_in};
use tempfile::TempDir;

pub type Bytes = Vec<u8>;

pub fn varint(number: u64) -> Bytes {
    if number < 128 { vec![number as u8] } else { [vec![number as u8 | 128], varint(number >> 7)].concat() }
}

pub fn int(field: u64, value: i64) -> Bytes {
    [varint(field << 3), varint(value as u64)].concat()
}

pub fn bytes(field: u64, value: impl AsRef<[u8]>) -> Bytes {
    [varint(field << 3 | 2), varint(value.as_ref().len() as u64), value.as_ref().into()].concat()
}

pub fn each<T>(items: &[T], write: impl Fn(&T) -> Bytes) -> Bytes {
    items.iter().flat_map(write).collect()
}

/// From `name=value`, where the value is an integer, a float, a word or a list of integers.
pub fn attribute(text: &str) -> Bytes {
    let (name, value) = text.split_once('=').unwrap();
    let value = match (value.parse(), value.parse::<f32>(), serde_json::from_str::<Vec<i64>>(value)) {
        (Ok(number), ..) => int(3, number),
        (_, Ok(number), _) => [&[2 << 3 | 5][..], &number.to_le_bytes()].concat(),
        (.., Ok(list)) => each(&list, |number| int(8, *number)),
        _ => bytes(4, value),
    };
    bytes(5, [bytes(1, name), value].concat())
}

pub fn node_with(operator: &str, inputs: &[&str], outputs: &[&str], fields: Bytes) -> Bytes {
    let (inputs, outputs) = (each(inputs, |name| bytes(1, name)), each(outputs, |name| bytes(2, name)));
    bytes(1, [inputs, outputs, bytes(4, operator), fields].concat())
}

pub fn node(name: &str, operator: &str, inputs: &[&str], output: &str, attributes: &[(&str, i64)]) -> Bytes {
    let attributes = each(attributes, |(name, value)| attribute(&format!("{name}={value}")));
    node_with(operator, inputs, &[output], [bytes(3, name), attributes].concat())
}

pub fn tensor(name: &str, element: i64, shape: &[i64], data: Bytes) -> Bytes {
    bytes(5, [each(shape, |size| int(1, *size)), int(2, element), bytes(8, name), data].concat())
}

pub fn ints(name: &str, shape: &[i64], values: &[i64]) -> Bytes {
    tensor(name, 7, shape, bytes(7, each(values, |value| varint(*value as u64))))
}

pub fn ones(name: &str, shape: &[i64]) -> Bytes {
    tensor(name, 1, shape, bytes(9, 1_f32.to_le_bytes().repeat(shape.iter().product::<i64>() as usize)))
}

pub fn external(name: &str, shape: &[i64], location: &str) -> Bytes {
    tensor(name, 1, shape, [bytes(13, [bytes(1, "location"), bytes(2, location)].concat()), int(14, 1)].concat())
}

/// An input (field 11) or output (12). An axis is a number or a name.
pub fn port(field: u64, name: &str, element: i64, axes: &[&str]) -> Bytes {
    let axes = each(axes, |axis| bytes(1, axis.parse().map_or_else(|_| bytes(2, axis), |size| int(1, size))));
    bytes(field, [bytes(1, name), bytes(2, bytes(1, [int(1, element), bytes(2, axes)].concat()))].concat())
}

/// Of f32.
pub fn input(name: &str, axes: &[&str]) -> Bytes {
    port(11, name, 1, axes)
}

pub fn output(name: &str) -> Bytes {
    bytes(12, bytes(1, name))
}

pub fn model_of(parts: &[Bytes], opset: i64) -> Bytes {
    [int(1, 8), bytes(7, parts.concat()), bytes(8, int(2, opset))].concat()
}

pub fn model(parts: &[Bytes], result: &str) -> Bytes {
    model_of(&[parts.concat(), output(result)], 17)
}

pub fn saved(model: &[u8]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("model.onnx"), model).unwrap();
    folder
}

pub fn tsr(folder: &TempDir, args: &[&str]) -> Outcome {
    tsr_in(folder.path(), args, b"")
}
