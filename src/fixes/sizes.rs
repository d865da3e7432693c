//! Writing another size in the program's own names.

use super::Guesser;
use super::edits::CallSite;
use crate::shape::Built;
use crate::syntax::ast::{BinaryOp, ExprKind, Node, Parameter};

/// A layer that is built further away has other variables at hand.
const NEAR_LINES: usize = 40;
/// A larger factor is likelier to be the size of some other axis.
const USUAL_FACTOR: i64 = 8;

/// The operand of a product, as it must be written there.
fn factor(node: Node) -> String {
    match node.kind {
        ExprKind::Binary(BinaryOp::Mul, ..) => node.span.text().into(),
        ExprKind::Binary(..) | ExprKind::IfElse { .. } => format!("({})", node.span.text()),
        _ => node.span.text().into(),
    }
}

/// `4 * width` as the 4 and the `width`.
pub fn scaled(node: Node) -> Option<(i64, Node)> {
    let ExprKind::Binary(BinaryOp::Mul, left, right) = node.kind else { return None };
    let (number, rest) = right.constant().map(|number| (number, left)).or_else(|| Some((left.constant()?, right)))?;
    (number > 1).then_some((number, rest))
}

impl Guesser {
    /// The ways to write `wanted` in place of a size whose value is `has`, each with how unlikely it is.
    pub(super) fn spellings(&self, layer: &Built, size: Node, has: i64, wanted: i64) -> Vec<(u32, String)> {
        let mut found = Vec::new();
        if has < 1 || wanted < 1 || has == wanted {
            return found;
        }
        if let Some((number, rest)) = scaled(size)
            && wanted.checked_mul(number) == Some(has)
        {
            found.push((0, rest.span.text().into()));
        }
        if size.constant().is_some() {
            found.push((5, self.as_product(size, wanted).unwrap_or_else(|| wanted.to_string())));
            return found;
        }
        // A size that the program has written nearby is the likelier, the more it has in common with this one.
        let mut others = self.sizes_near(size);
        // One that is built several times is known by its last value only.
        let is_longer =
            |other: Node| other.span.text() != size.span.text() && other.span.text().contains(size.span.text());
        others.retain(|(other, value)| {
            (*value == wanted || (is_longer(other) && wanted > has)) && other.constant().is_none()
        });
        others.sort_by_key(|(other, _)| !other.span.text().contains(size.span.text()));
        let cost_of = |other: Node| if other.span.text().contains(size.span.text()) { 3 } else { 6 };
        found.extend(others.iter().take(2).map(|(other, _)| (cost_of(other), other.span.text().into())));
        let parameters = self.parameters_around(layer).unwrap_or_default();
        found.extend(parameters.into_iter().filter(|(_, value)| *value == wanted).map(|(name, _)| (6, name.into())));
        let named = self.error.operands.iter().flat_map(|operand| &operand.axes).filter(|axis| axis.size.is(wanted));
        if layer.function.is_none() {
            found.extend(named.filter_map(|axis| axis.name).take(1).map(|name| (8, name.symbol.to_string())));
        }
        let (unit, rest) = scaled(size).map_or((has, size), |(number, rest)| (has / number, rest));
        let unusual = |times: i64| if times > USUAL_FACTOR { 20 } else { 7 };
        if unit > 0 && wanted % unit == 0 && wanted > unit {
            found.push((unusual(wanted / unit), format!("{} * {}", wanted / unit, factor(rest))));
        } else if has % wanted == 0 {
            // A function that is given too large a size is not to divide it.
            let is_given =
                |parameter: &Parameter| size.variable().is_some_and(|own| own.symbol == parameter.variable.symbol);
            let is_a_parameter = layer.function.is_some_and(|function| function.parameters.iter().any(is_given));
            found.push((
                if is_a_parameter { 24 } else { unusual(has / wanted) + 1 },
                format!("{} // {}", factor(size), has / wanted),
            ));
        }
        found
    }

    /// The integers that the model which has built a layer was given itself.
    fn parameters_around(&self, layer: &Built) -> Option<Vec<(&'static str, i64)>> {
        let (site, function) = (*layer.builders.first()?, layer.function?);
        let (model, call) = (self.built.iter().find(|built| std::ptr::eq(built.site, site))?, CallSite::of(site)?);
        let with_value = |(at, parameter): (usize, &Parameter)| {
            let name = parameter.variable.symbol.text();
            Some((name, model.value_of(call.given(name, at)?)?))
        };
        Some(function.parameters.iter().skip(1).enumerate().filter_map(with_value).collect())
    }

    /// `16 * 12 * 12` in place of `16 * 8 * 8`, if the axis was merged from those.
    fn as_product(&self, size: Node, wanted: i64) -> Option<String> {
        let ExprKind::Binary(..) = size.kind else { return None };
        let mut axes = self.error.operands.iter().filter_map(|operand| operand.clashing_axis());
        let factors = axes.find(|axis| axis.size.is(wanted))?.factors.as_ref()?;
        let sizes = factors.iter().map(|axis| Some(axis.size.known()?.to_string()));
        Some(sizes.collect::<Option<Vec<_>>>()?.join(" * "))
    }

    /// The sizes that other layers are built with, and their values. The nearest come first, each text once.
    pub(super) fn sizes_near(&self, size: Node) -> Vec<(Node, i64)> {
        let distance = |other: Node| other.span.line().abs_diff(size.span.line());
        let is_near = |other: Node| std::ptr::eq(other.span.source, size.span.source) && distance(other) <= NEAR_LINES;
        let all = self.built.iter().flat_map(|built| built.numbers.iter().flatten().copied());
        let mut near = Vec::from_iter(all.filter(|(other, _)| is_near(other)));
        near.sort_by_key(|(other, _)| distance(other));
        let mut seen = rustc_hash::FxHashSet::default();
        near.retain(|(other, _)| seen.insert(other.span.text()));
        near
    }
}
