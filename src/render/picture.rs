//! What `show` draws. Without colour, shades stand for the values.

use super::{Style, escaped};
use crate::error::Result;
use crate::formats::picture::{Kind, Picture};
use crate::tensor::Tensor;
use crate::value::format_float;

const MAX_LINES: usize = 24;
const LONGEST_BAR: usize = 60;
const SHADES: [&str; 5] = ["·", "░", "▒", "▓", "█"];

pub fn picture_text(x: &Tensor, style: Style) -> Result<String> {
    let title = style.bold(&escaped(&x.to_string()));
    if !x.has_data() || x.count().is(0) {
        return Ok(format!("{title} has no data to draw"));
    }
    let (rows, columns) = (x.axes[0].len(), x.axes.get(1).map_or(1, |axis| axis.len()));
    let margin = (rows - 1).to_string().len();
    let room = style.width.saturating_sub(margin + 1).max(2);
    // A character is twice as high as it is wide: a square cell takes two of them, or with colours half of one.
    let is_fine = style.color && x.rank() > 1 && (rows > MAX_LINES || columns > room / 2);
    let picture = Picture::new(x, if is_fine { (2 * MAX_LINES, room) } else { (MAX_LINES, room / 2) })?;
    let drawn = match picture.kind {
        Kind::Bars => bars(&picture, room, style),
        _ => (0..picture.height)
            .step_by(1 + usize::from(is_fine))
            .map(|row| (row, cells(&picture, row, is_fine, style)))
            .collect(),
    };
    let mut lines = vec![title];
    lines.extend(
        drawn
            .iter()
            .map(|(row, line)| format!("{} {line}", style.faint(&format!("{:margin$}", row * picture.block.0)))),
    );
    lines.extend((picture.kind == Kind::HeatMap).then(|| legend(&picture, style)));
    lines.extend((picture.block != (1, 1)).then(|| {
        style.faint(&match picture.kind {
            Kind::Bars => format!("each bar is the mean of {} elements", picture.block.0),
            _ => format!("each cell is the mean of {} × {} elements", picture.block.0, picture.block.1),
        })
    }));
    Ok(lines.join("\n"))
}

fn number(value: f64) -> String {
    format_float(value, ".4g")
}

/// `layer` is 38 for the text and 48 for its background.
fn color_code(layer: u8, [red, green, blue]: [u8; 3]) -> String {
    if std::env::var_os("COLORTERM").is_some_and(|depth| depth == "truecolor" || depth == "24bit") {
        return format!("\x1b[{layer};2;{red};{green};{blue}m");
    }
    // The 256-colour palette has a cube with the levels 0, 95, 135, 175, 215 and 255.
    let level = |value: u8| if value < 48 { 0 } else { (value.max(75) - 35) / 40 };
    format!("\x1b[{layer};5;{}m", 16 + 36 * level(red) + 6 * level(green) + level(blue))
}

/// One character that stands for a cell.
fn swatch(picture: &Picture, cell: &[f64], style: Style) -> String {
    let level = picture.level(cell.iter().map(|value| value / cell.len() as f64).sum());
    match level.is_nan() {
        true => "?".into(),
        false if style.color => format!("{}█\x1b[0m", color_code(38, picture.color(cell))),
        false => SHADES[(level * (SHADES.len() - 1) as f64).round() as usize].into(),
    }
}

fn cells(picture: &Picture, row: usize, is_fine: bool, style: Style) -> String {
    let cell = |column| {
        let half = |layer, row| color_code(layer, picture.color(picture.cell(row, column)));
        match is_fine {
            true if row + 1 < picture.height => format!("{}{}▀\x1b[0m", half(38, row), half(48, row + 1)),
            true => format!("{}▀\x1b[0m", half(38, row)),
            false => swatch(picture, picture.cell(row, column), style).repeat(2),
        }
    };
    (0..picture.width).map(cell).collect()
}

fn bars(picture: &Picture, room: usize, style: Style) -> Vec<(usize, String)> {
    let numbers: Vec<_> = (0..picture.height).map(|row| number(picture.cell(row, 0)[0])).collect();
    let width = numbers.iter().map(String::len).max().unwrap_or(0);
    let line = |(row, number): (usize, &String)| {
        let bar = picture.bar(row, room.saturating_sub(width + 3).min(LONGEST_BAR));
        let block = if style.color { swatch(picture, picture.cell(row, 0), style) } else { "█".into() };
        let line = format!("│ {number:>width$} {}{}", " ".repeat(bar.start), block.repeat(bar.len()));
        (row, line.trim_end().into())
    };
    numbers.iter().enumerate().map(line).collect()
}

fn legend(picture: &Picture, style: Style) -> String {
    let (low, high) = (picture.low, picture.high);
    let step = |at: u8| swatch(picture, &[low / 9.0 * f64::from(9 - at) + high / 9.0 * f64::from(at)], style);
    let has_nan = (0..picture.height).any(|row| (0..picture.width).any(|column| picture.cell(row, column)[0].is_nan()));
    let nan = if !has_nan {
        ""
    } else if style.color {
        ", red or ? is NaN"
    } else {
        ", ? is NaN"
    };
    format!("{} {} {}{nan}", number(low), (0..10).map(step).collect::<String>(), number(high))
}
