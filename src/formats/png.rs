//! The picture that `show` draws, as a PNG file.

use super::Output;
use super::picture::{Kind, Picture};
use crate::error::{Result, error, fail};
use crate::limits::reserve;
use crate::tensor::Tensor;
use std::io::Write;

const LARGEST_SIDE: usize = 8192;
/// Bars and heat maps are enlarged to about this many pixels. A photo keeps its own.
const SIDE: usize = 512;
const BACKGROUND: [u8; 3] = [255; 3];

pub fn save(output: &Output, x: &Tensor) -> Result<()> {
    Kind::of(x)?;
    output.write([x], |file| Ok(file.write_all(&encode(x)?)?))
}

fn encode(x: &Tensor) -> Result<Vec<u8>> {
    let most = if Kind::of(x)? == Kind::Bars { SIDE } else { LARGEST_SIDE };
    let picture = Picture::new(x, (most, most))?;
    if picture.height * picture.width == 0 {
        fail!(Code::ValueArgument, "{x} has no elements, and a PNG file needs at least one pixel");
    }
    let scale = if picture.kind == Kind::Photo { 1 } else { (SIDE / picture.height.max(picture.width)).max(1) };
    let (height, width) =
        (picture.height * scale, if picture.kind == Kind::Bars { SIDE } else { picture.width * scale });
    let pixel = |y: usize, x: usize| match picture.kind {
        Kind::Bars if y % scale < scale / 8 || !picture.bar(y / scale, width).contains(&x) => BACKGROUND,
        Kind::Bars => picture.color(picture.cell(y / scale, 0)),
        _ => picture.color(picture.cell(y / scale, x / scale)),
    };
    reserve(6 * (height * width) as u128, || format!("the picture of {x}"))?;
    let pixels: Vec<u8> = (0..height * width).flat_map(|at| pixel(at / width, at % width)).collect();
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    (encoder.write_header())
        .and_then(|mut writer| writer.write_image_data(&pixels).and_then(|()| writer.finish()))
        .map_err(|why| error!(Code::ValueArgument, "{x} cannot be written as a PNG file: {why}"))?;
    Ok(bytes)
}
