//! The history of the operands, as far as it bears on their shapes. An axis keeps its id from step to step, so the one
//! that clashes can be followed back to where it was moved or made.

use super::edits::CallSite;
use crate::error::{Error, Operand};
use crate::op::{Class, Op};
use crate::ops::nn::normalization::{LAYER_NORM, RMS_NORM};
use crate::shape::{Axis, Built, Dim};
use crate::syntax::{Span, ast::Node};
use crate::tensor::{Step, Steps};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::rc::Rc;

/// How many steps of each operand's history are looked at.
const REACH: usize = 200;
/// What each suspect that is nearer to the error adds to a stop's cost.
const PER_SUSPECT: u32 = 2;
/// The cost of a step that has changed a shape, but not where it clashes.
const UNRELATED: u32 = 20;

/// The size that an operand has where it clashes, and the one that it meets.
#[derive(Clone)]
pub struct Clash {
    pub has: Dim,
    pub wanted: Dim,
}

impl Clash {
    pub fn numbers(&self) -> Option<(i64, i64)> {
        self.has.modest().zip(self.wanted.modest())
    }
}

/// An operation at which the slip may be.
pub struct Stop {
    pub op: Option<&'static Op>,
    pub site: Node,
    /// The library's layer that did it.
    pub layer: Option<Rc<Built>>,
    /// The axes of its first input, and of its result. The failing operation has no result.
    pub before: Vec<Axis>,
    pub after: Option<Vec<Axis>>,
    pub clash: Option<Clash>,
    /// Where the axis that leads to the clash lies in the result.
    pub traced: Option<usize>,
    /// The number of the operand in whose history it is.
    pub operand: usize,
    /// Whether it has a part in the clash.
    pub is_suspect: bool,
    pub cost: u32,
}

impl Stop {
    /// The call, if the program has written this operation out.
    pub fn call(&self) -> Option<CallSite> {
        CallSite::of(self.site).filter(|_| self.layer.is_none())
    }

    pub fn class(&self) -> Class {
        self.op.map_or(Class::Other, |op| op.class)
    }

    pub fn traced_axis(&self) -> Option<&Axis> {
        self.after.as_ref()?.get(self.traced?)
    }

    /// Whether a result with these axes would settle the clash, also where the traced axis is joined to others later.
    pub fn would_settle(&self, axes: &[Axis]) -> bool {
        let settles = || {
            let ((has, wanted), own) = (self.clash.as_ref()?.numbers()?, self.traced_axis()?.size.modest()?);
            Some(axes.len() == self.after.as_ref()?.len() && axes.get(self.traced?)?.size.is(own + wanted - has))
        };
        settles() == Some(true)
    }

    pub fn reorders(&self) -> bool {
        let has_each = |after: &Vec<Axis>| {
            after.len() == self.before.len() && after.iter().all(|axis| place_of(axis.id, &self.before).is_some())
        };
        self.changes_shape() && self.after.as_ref().is_some_and(has_each)
    }

    pub fn changes_shape(&self) -> bool {
        self.after.as_ref().is_none_or(|after| !have_same_sizes(after, &self.before))
    }
}

pub fn makes_a_weight(step: &Step, built: &[Rc<Built>]) -> bool {
    let is_its_layer = |built: &Rc<Built>| std::ptr::eq(built.site, step.site) && built.class.text() != "DataLoader";
    step.layer.is_none() && built.iter().any(is_its_layer)
}

pub fn have_same_sizes(a: &[Axis], b: &[Axis]) -> bool {
    a.iter().map(|axis| &axis.size).eq(b.iter().map(|axis| &axis.size))
}

/// The step of each operand. An error that blames none, as that of unpacking, is about what its statement made last.
pub fn starts(error: &Error, site: Node, steps: &Steps) -> Vec<Option<Rc<Step>>> {
    if !error.operands.is_empty() {
        return error.operands.iter().map(|operand| steps.get(&operand.id).cloned()).collect();
    }
    vec![last_step_beside(site.focus(), steps).cloned()]
}

pub fn last_step_beside(place: Span, steps: &Steps) -> Option<&Rc<Step>> {
    steps.values().filter(|step| step.site.focus().whole_line() == place.whole_line()).max_by_key(|step| step.id)
}

pub fn past(starts: &[Option<Rc<Step>>], steps: &Steps) -> Vec<Rc<Step>> {
    let mut past: Vec<_> = starts.iter().rev().flatten().cloned().collect();
    let mut seen: FxHashSet<_> = past.iter().map(|step| step.id).collect();
    for next in 0..24 {
        let Some(step) = past.get(next).cloned() else { break };
        past.extend(inputs_of(&step, steps).filter(|input| seen.insert(input.id)).cloned());
    }
    past
}

fn inputs_of<'a>(step: &'a Step, steps: &'a Steps) -> impl Iterator<Item = &'a Rc<Step>> {
    step.inputs().iter().take(8).filter_map(|id| steps.get(id))
}

/// What a convolution in groups takes, of which its weight has only one group's share.
fn channels_in_groups(error: &Error) -> Option<i64> {
    let (layer, _) = (error.layer.as_ref()?, error.operands.get(1)?.axes.get(1)?);
    let call = CallSite::of(layer.site)?;
    call.keyword(&["groups"]).and(layer.value_of(call.argument(0)?))
}

/// A layer such as `LayerNorm` is built with the size of its input's last axis, and its error has no other operand.
pub fn with_last_axis_marked(error: &Error) -> Option<Error> {
    let (layer, input) = (error.layer.as_ref()?, error.operands.first()?);
    let (_, wanted) = *layer.numbers.as_ref()?.first()?;
    let has = input.axes.last()?.size.modest()?;
    if !error.op?.is_any_of(&[&LAYER_NORM, &RMS_NORM]) || has == wanted {
        return None;
    }
    let mut error = error.clone();
    error.counts = Some((has, wanted));
    error.operands[0].clash = Some(input.axes.len() - 1);
    error.operands.truncate(1);
    Some(error)
}

pub fn clash_of(error: &Error, operand: &Operand) -> Option<Clash> {
    if let Some((has, wanted)) = error.counts {
        return Some(Clash { has: has.into(), wanted: wanted.into() });
    }
    let own = operand.clashing_axis()?;
    if let Some(channels) = channels_in_groups(error).filter(|_| own.size != error.operands[1].axes[1].size) {
        return Some(Clash { has: own.size.clone(), wanted: channels.into() });
    }
    let wanted = error.operands.iter().filter_map(Operand::clashing_axis).find(|other| other.size != own.size)?;
    Some(Clash { has: own.size.clone(), wanted: wanted.size.clone() })
}

pub fn stops(error: &Error, site: Node, starts: &[Option<Rc<Step>>], steps: &Steps, built: &[Rc<Built>]) -> Vec<Stop> {
    // A layer's own size is that of its weight, which is blamed after the input.
    let own = error.operands.get(usize::from(error.layer.is_some()));
    let mut stops = vec![Stop {
        op: error.op,
        site,
        layer: error.layer.clone(),
        before: error.operands.first().map(|operand| operand.axes.clone()).unwrap_or_default(),
        after: None,
        clash: own.and_then(|operand| clash_of(error, operand)),
        traced: None,
        operand: 0,
        is_suspect: true,
        cost: 0,
    }];
    let ranks_differ =
        error.layer.is_none() && error.operands.windows(2).any(|pair| pair[0].axes.len() != pair[1].axes.len());
    for (number, start) in starts.iter().enumerate().rev() {
        let (Some(start), operand) = (start, error.operands.get(number)) else { continue };
        let clashing = operand.and_then(Operand::clashing_axis);
        let clash = operand.and_then(|operand| clash_of(error, operand));
        let walk = Walk { steps, built, operand: number, clash, follows_an_axis: clashing.is_some(), ranks_differ };
        stops.extend(walk.from(start, clashing.map(|axis| axis.id)));
    }
    stops.sort_by_key(|stop| stop.cost);
    stops
}

struct Walk<'a> {
    steps: &'a Steps,
    built: &'a [Rc<Built>],
    operand: usize,
    clash: Option<Clash>,
    /// Otherwise the whole shape is at fault.
    follows_an_axis: bool,
    ranks_differ: bool,
}

/// How far from the end an axis lies, which decides what it meets.
fn place_of(id: u32, axes: &[Axis]) -> Option<usize> {
    axes.iter().rev().position(|axis| axis.id == id)
}

impl Walk<'_> {
    fn from(&self, start: &Rc<Step>, axis: Option<u32>) -> Vec<Stop> {
        let mut waiting = VecDeque::from([(start, Vec::from_iter(axis), 1)]);
        let (mut stops, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some((step, traced, distance)) = waiting.pop_front() {
            if makes_a_weight(step, self.built) || seen.len() == REACH || !seen.insert(step.id) {
                continue;
            }
            let stop = self.stop_at(step, &traced, distance);
            let further = distance + if stop.is_suspect && stop.changes_shape() { PER_SUSPECT } else { 0 };
            for (at, input) in inputs_of(step, self.steps).enumerate() {
                let inherited = self.traced_in(input, step, &traced);
                if !inherited.is_empty() {
                    waiting.push_back((input, inherited, further));
                } else if at == 0 || step.layer.is_none() {
                    waiting.push_back((input, inherited, further + if self.follows_an_axis { PER_SUSPECT } else { 0 }));
                }
            }
            stops.push(stop);
        }
        stops
    }

    /// The axes of an input from which the traced axes of a result come.
    fn traced_in(&self, input: &Step, step: &Step, traced: &[u32]) -> Vec<u32> {
        let is_new = |id: &u32| inputs_of(step, self.steps).all(|input| place_of(*id, &input.axes).is_none());
        let has_made_one = traced.iter().any(is_new);
        let is_source =
            |axis: &&Axis| traced.contains(&axis.id) || (has_made_one && place_of(axis.id, &step.axes).is_none());
        input.axes.iter().filter(is_source).map(|axis| axis.id).collect()
    }

    fn stop_at(&self, step: &Step, traced: &[u32], distance: u32) -> Stop {
        // A layer's other inputs are its weights.
        let inputs =
            Vec::from_iter(inputs_of(step, self.steps).take(if step.layer.is_some() { 1 } else { usize::MAX }));
        let before = inputs.first().map(|input| input.axes.to_vec()).unwrap_or_default();
        let is_touched = |id: u32| inputs.iter().all(|input| place_of(id, &input.axes) != place_of(id, &step.axes));
        let is_wanted = |axis: &&Axis| self.clash.as_ref().is_some_and(|clash| axis.size == clash.wanted);
        let keeps_shape = have_same_sizes(&before, &step.axes);
        // Such a step is there to change the shape.
        let is_idle = keeps_shape && step.layer.is_none() && matches!(step.op().class, Class::Reshape | Class::Reorder);
        let is_suspect = match self.follows_an_axis {
            _ if step.op().class == Class::Elementwise => false,
            true => {
                traced.iter().any(|id| is_touched(*id))
                    || before.iter().filter(is_wanted).any(|axis| is_touched(axis.id))
                    || (self.ranks_differ && before.len() != step.axes.len())
                    || (is_idle && !traced.is_empty())
            }
            false => !keeps_shape || is_idle || step.layer.is_some(),
        };
        Stop {
            op: Some(step.op()),
            site: step.site,
            layer: step.layer.clone(),
            before,
            after: Some(step.axes.to_vec()),
            clash: self.clash.clone(),
            traced: step.axes.iter().rposition(|axis| traced.contains(&axis.id)),
            operand: self.operand,
            is_suspect,
            cost: distance + if is_suspect { 0 } else { UNRELATED },
        }
    }
}
