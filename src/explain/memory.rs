//! The peak of a ledger. With free dims it may fall at different moments for different sizes.

use crate::shape::{Condition, Dim, Requirement};
use crate::syntax::{Span, Symbol, ast::Node};
use crate::tensor::{Device, Ledger, Stay, Use};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;
use std::ops::Range;
use std::rc::Rc;

/// The size of free dims where nothing else says.
const TYPICAL: i128 = 64;
const LARGEST: i128 = 1 << 40;

pub struct Usage {
    /// Each with its time, and its place in `sizes`.
    stays: Vec<(Rc<Stay>, Range<usize>, usize)>,
    sizes: IndexSet<Dim>,
    places: Vec<Option<Span>>,
    /// The first moment that counts.
    first: usize,
    pub dims: Vec<Symbol>,
    requirements: Vec<Condition>,
    pub is_on_gpu: bool,
    /// The first tensor that is left out because its size is not known.
    pub unknown: Option<Option<Span>>,
    /// What lines take that run only in passes which were not counted.
    uncounted: Vec<(Span, Dim)>,
}

/// What is alive at one moment.
pub struct Moment {
    pub place: Option<Span>,
    pub total: Dim,
    /// For each `Use`.
    pub parts: [Dim; 5],
    /// What each line has made of all but parameters and state. The most comes first.
    pub lines: Vec<(Span, Dim)>,
}

impl Usage {
    /// With `trained_from`, only the step that begins at that moment counts, as if an earlier one had made the
    /// optimiser's state.
    pub fn of(ledger: Ledger, trained_from: Option<usize>, requirements: Vec<Requirement>) -> Self {
        let is_on_gpu = ledger.stays.iter().any(|stay| stay.device.is_gpu());
        let counted = FxHashSet::from_iter(ledger.moments.iter().flatten().map(|site| site.span));
        let is_new = |(site, _, device): &(Node, Dim, Device)| {
            !counted.contains(&site.span) && (!is_on_gpu || *device != Device::Cpu)
        };
        let uncounted = ledger.ignored.into_iter().filter(is_new).map(|(site, bytes, _)| (site.span, bytes)).collect();
        let (mut sizes, mut stays, mut unknown, end) = (IndexSet::new(), Vec::new(), None, ledger.moments.len());
        for stay in ledger.stays.into_iter().filter(|stay| !is_on_gpu || stay.device != Device::Cpu) {
            let (mut time, bytes) = (stay.time(), stay.bytes.refreshed());
            time.end = time.end.min(end);
            if let Some(first) = trained_from.filter(|_| stay.use_at(time.start) == Use::Optimizer) {
                time.start = time.start.min(first);
            }
            if time.is_empty() {
                continue;
            } else if bytes.depends_on_data() {
                unknown.get_or_insert(stay.site.map(|site| site.span));
            } else {
                stays.push((stay, time, sizes.insert_full(bytes).0));
            }
        }
        let dims = IndexSet::<Symbol>::from_iter(sizes.iter().flat_map(Dim::free_dims)).into_iter().collect();
        let places = ledger.moments.iter().map(|site| site.map(|site| site.span)).collect();
        let requirements = requirements.into_iter().map(|each| each.condition).collect();
        Self {
            stays,
            sizes,
            places,
            first: trained_from.unwrap_or(0),
            dims,
            requirements,
            is_on_gpu,
            unknown,
            uncounted,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.stays.is_empty()
    }

    /// A line that was not counted, and makes a tensor of more than a hundredth of the peak.
    pub fn line_left_out(&self) -> Option<Span> {
        let point = self.point(None);
        let peak = self.totals(&point).into_iter().max()?;
        self.uncounted.iter().find(|(_, bytes)| self.value(bytes, &point) * 100 > peak).map(|line| line.0)
    }

    fn value(&self, size: &Dim, point: &[i128]) -> i128 {
        let size_of = |name| self.dims.iter().position(|own| *own == name).map_or(1, |at| point[at]);
        size.evaluate(&size_of).unwrap_or(i128::from(u64::MAX)).clamp(0, u64::MAX.into())
    }

    /// The bytes at each moment, where the free dims have these sizes.
    fn totals(&self, point: &[i128]) -> Vec<i128> {
        let sizes = Vec::from_iter(self.sizes.iter().map(|size| self.value(size, point)));
        let mut totals = vec![0; self.places.len() + 1];
        for (_, time, size) in &self.stays {
            totals[time.start] += sizes[*size];
            totals[time.end] -= sizes[*size];
        }
        for at in 1..totals.len() {
            totals[at] += totals[at - 1];
        }
        totals
    }

    /// The first of the greatest.
    fn highest(&self, totals: &[i128]) -> usize {
        (self.first.min(totals.len() - 1)..totals.len()).rev().max_by_key(|at| totals[*at]).unwrap_or_default()
    }

    /// All dims at `size`, or at a typical one.
    pub fn point(&self, size: Option<i64>) -> Vec<i128> {
        vec![size.map_or(TYPICAL, i128::from); self.dims.len()]
    }

    pub fn bytes_at(&self, size: &Dim, point: &[i128]) -> u128 {
        self.value(size, point) as u128
    }

    fn moment(&self, at: usize, point: &[i128]) -> Moment {
        let (mut parts, mut lines) = ([const { Dim::ZERO }; 5], IndexMap::<Span, Dim>::new());
        for (stay, _, size) in self.stays.iter().filter(|(_, time, _)| time.contains(&at)) {
            let (purpose, bytes) = (stay.use_at(at), &self.sizes[*size]);
            parts[purpose as usize] = &parts[purpose as usize] + bytes;
            if let Some(site) = stay.site.filter(|_| purpose >= Use::Saved) {
                let line = lines.entry(site.focus().part(0, 0).whole_line()).or_insert(Dim::ZERO);
                *line = &*line + bytes;
            }
        }
        let mut lines = Vec::from_iter(lines);
        lines.sort_by_key(|(_, bytes)| -self.value(bytes, point));
        Moment { place: self.places.get(at).copied().flatten(), total: parts.iter().cloned().sum(), parts, lines }
    }

    /// Sizes of every order of magnitude, for all dims together and for each apart from the others.
    fn samples(&self) -> Vec<Vec<i128>> {
        let ladder = || (0..=10).map(|power| 1 << (2 * power));
        let mut points = Vec::from_iter(ladder().map(|size| vec![size; self.dims.len()]));
        for at in (0..self.dims.len()).filter(|_| self.dims.len() > 1) {
            for (others, own) in
                [1, TYPICAL, 1024].into_iter().flat_map(|others| ladder().map(move |own| (others, own)))
            {
                points.push((0..self.dims.len()).map(|each| if each == at { own } else { others }).collect());
            }
        }
        points
    }

    /// The bytes at the peak, where all dims have this size.
    pub fn peak_bytes(&self, size: i64) -> u128 {
        let point = self.point(Some(size));
        self.bytes_at(&self.moment(self.highest(&self.totals(&point)), &point).total, &point)
    }

    /// The peak at `point`, and then those that are more than a hundredth higher for some other sizes.
    pub fn peaks(&self, point: &[i128]) -> Vec<Moment> {
        let mut moments = vec![self.highest(&self.totals(point))];
        for sample in self.samples().into_iter().rev().filter(|_| !self.dims.is_empty()) {
            let totals = self.totals(&sample);
            let highest = self.highest(&totals);
            if moments.iter().all(|known| totals[*known] * 101 < totals[highest] * 100) {
                moments.push(highest);
            }
        }
        moments.into_iter().map(|at| self.moment(at, point)).collect()
    }

    fn meets(&self, condition: &Condition, size: i128) -> bool {
        let is_about_it = condition.dim().free_dims().iter().all(|name| self.dims.contains(name));
        match (condition.dim().evaluate(&|_| size).filter(|_| is_about_it), condition) {
            (None, _) => true,
            (Some(value), Condition::Zero(_)) => value == 0,
            (Some(value), Condition::NotZero(_)) => value != 0,
            (Some(value), Condition::NotNegative(_)) => value >= 0,
        }
    }

    /// The largest size of its only dim that fits, and that the program takes.
    pub fn largest_within(&self, budget: u128) -> Option<i64> {
        let is_a_limit = |each: &&Condition| matches!(each, Condition::NotNegative(_)) && !self.meets(each, LARGEST);
        let limits = Vec::from_iter(self.requirements.iter().filter(is_a_limit));
        let fits = |size: i128| {
            let totals = self.totals(&[size]);
            totals[self.highest(&totals)] as u128 <= budget && limits.iter().all(|limit| self.meets(limit, size))
        };
        let (mut fitting, mut too_large) = (0, LARGEST);
        while too_large - fitting > 1 {
            let middle = (fitting + too_large) / 2;
            if fits(middle) { fitting = middle } else { too_large = middle }
        }
        let is_taken = |size: &i128| self.requirements.iter().all(|each| self.meets(each, *size));
        (1..=fitting).rev().take(1 << 16).find(is_taken).map(|size| size as i64)
    }
}
