//! A tensor as a grid of colours, which the terminal and PNG files both draw.

use crate::error::{Error, Result, error};
use crate::kernels::View;
use crate::limits::{check_interrupt, reserve};
use crate::shape::require;
use crate::tensor::Tensor;

/// About this many elements are looked at. A broadcast view may stand for far more than it has.
const SAMPLES: usize = 1 << 24;
const NOT_A_NUMBER: [u8; 3] = [255, 64, 64];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Bars,
    HeatMap,
    Photo,
}

impl Kind {
    /// The shape rule of drawing.
    pub fn of(x: &Tensor) -> Result<Self> {
        let help = match x.rank() {
            1 => return Ok(Self::Bars),
            2 => return Ok(Self::HeatMap),
            3 if require(x.size(2).equals(3)).is_ok() => return Ok(Self::Photo),
            3 if x.size(0).is(3) => "put the colours last, with `transpose(perm=[1, 2, 0])`".into(),
            0 => "a single number has nothing to draw".into(),
            rank => format!("pick one matrix, as with `[{}]`", vec!["0"; rank - 2].join(", ")),
        };
        Err(error!(Code::ShapeRank, "only a vector, a matrix or a picture [h, w, 3] can be drawn, not {x}")
            .help(help)
            .blame(x))
    }
}

pub struct Picture {
    pub kind: Kind,
    /// In cells. Each bar is a row of one cell.
    pub height: usize,
    pub width: usize,
    /// A cell is the mean of this many rows and columns of the tensor.
    pub block: (usize, usize),
    /// The values at the two ends of the scale.
    pub low: f64,
    pub high: f64,
    cells: Vec<f64>,
}

impl Picture {
    /// With at most `most` rows and columns of cells. A tensor without data gives an unknowable error.
    pub fn new(x: &Tensor, most: (usize, usize)) -> Result<Self> {
        let kind = Kind::of(x)?;
        x.read(|view| Self::of_view(kind, view, most)).ok_or_else(Error::unknowable)?
    }

    fn of_view(kind: Kind, view: &View, most: (usize, usize)) -> Result<Self> {
        let axis = |at: usize| view.layout.axes.get(at).copied().unwrap_or((1, 0));
        let ((rows, down), (columns, across), (channels, deeper)) = (axis(0), axis(1), axis(2));
        let mut block = (rows.div_ceil(most.0).max(1), columns.div_ceil(most.1).max(1));
        if kind == Kind::Photo {
            block = (block.0.max(block.1), block.0.max(block.1));
        }
        let (height, width) = (rows.div_ceil(block.0), columns.div_ceil(block.1));
        reserve(8 * (height * width * channels) as u128, || "this picture".into())?;
        let side = (SAMPLES / (height * width).max(1)).isqrt().max(1);
        let sampled = |cell: usize, block: usize, length: usize| {
            (cell * block..length.min((cell + 1) * block)).step_by(block.div_ceil(side)).map(|at| at as isize)
        };
        let mut cells = Vec::with_capacity(height * width * channels);
        for (row, column) in (0..height).flat_map(|row| (0..width).map(move |column| (row, column))) {
            check_interrupt()?;
            cells.extend((0..channels as isize).map(|channel| {
                let starts = sampled(row, block.0, rows).map(|at| view.layout.offset + at * down + channel * deeper);
                let offsets =
                    starts.flat_map(|start| sampled(column, block.1, columns).map(move |at| start + at * across));
                let (sum, count) =
                    offsets.fold((0.0, 0.0), |(sum, count), at| (sum + view.at(at).float(), count + 1.0));
                sum / count
            }));
        }
        let finite = || cells.iter().copied().filter(|value| value.is_finite());
        let (least, greatest) = (finite().reduce(f64::min).unwrap_or(0.0), finite().reduce(f64::max).unwrap_or(0.0));
        let (low, high) = match kind {
            Kind::Bars => (least.min(0.0), greatest.max(0.0)),
            Kind::Photo if least >= 0.0 && greatest <= 1.0 && !view.dtype.is_integer() => (0.0, 1.0),
            Kind::Photo if least >= 0.0 && greatest <= 255.0 && view.dtype.is_integer() => (0.0, 255.0),
            _ => (least, greatest),
        };
        Ok(Self { kind, height, width, block, low, high, cells })
    }

    /// One value, or red, green and blue.
    pub fn cell(&self, row: usize, column: usize) -> &[f64] {
        let channels = if self.kind == Kind::Photo { 3 } else { 1 };
        &self.cells[(row * self.width + column) * channels..][..channels]
    }

    /// Where a value lies on the scale, from 0 to 1. NaN stays NaN.
    pub fn level(&self, value: f64) -> f64 {
        // Halving keeps the differences of the largest floats finite.
        let range = (self.high / 2.0 - self.low / 2.0).max(f64::MIN_POSITIVE);
        ((value / 2.0 - self.low / 2.0) / range).clamp(0.0, 1.0)
    }

    pub fn color(&self, cell: &[f64]) -> [u8; 3] {
        match *cell {
            [red, green, blue] => [red, green, blue].map(|value| (self.level(value) * 255.0).round() as u8),
            [value] if !value.is_nan() => colorous::VIRIDIS.eval_continuous(self.level(value)).into_array(),
            _ => NOT_A_NUMBER,
        }
    }

    /// The part of `length` that the bar in this row covers, from zero to its value.
    pub fn bar(&self, row: usize, length: usize) -> std::ops::Range<usize> {
        let value = self.cell(row, 0)[0];
        let [zero, end] = [0.0, if value.is_nan() { 0.0 } else { value }]
            .map(|value| (self.level(value) * length as f64).round() as usize);
        zero.min(end)..zero.max(end)
    }
}
