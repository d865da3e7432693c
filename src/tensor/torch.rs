//! What PyTorch's tensors have beyond NumPy's.

use super::{Contents, Draw, Tensor, keeps_data};
use crate::error::Result;
use std::rc::Rc;

impl Tensor {
    pub fn is_parameter(&self) -> bool {
        self.identity.get().is_some_and(|identity| identity.read().is_parameter)
    }

    pub fn mark_as_parameter(&self, is_parameter: bool) {
        if self.is_parameter() != is_parameter {
            self.identity().write().is_parameter = is_parameter;
        }
    }

    /// Has it get random numbers once they are read. If it covers only part of its memory, gives them as a tensor instead.
    pub fn draw_later(&self, draw: Draw) -> Option<Self> {
        let whole = match &self.storage.read().contents {
            Contents::Data(buffer) => buffer.bytes().len() / self.dtype.size(),
            Contents::Undrawn(old) => old.length * old.dtype.size() / self.dtype.size(),
            _ => draw.length,
        };
        let undrawn = Contents::Undrawn(Rc::new(draw));
        if self.layout.as_ref().is_some_and(|layout| layout.len() == whole) {
            self.storage.write().contents = undrawn;
            return None;
        }
        Some(Self::new(self.dtype, self.axes.clone(), undrawn))
    }

    /// A tensor for `draw_later` to fill.
    pub fn undrawn(dtype: crate::kernels::DType, axes: crate::shape::Axes) -> Result<Self> {
        match super::checked_length(&axes)?.filter(|length| keeps_data(*length)) {
            Some(length) => Ok(Self::new(
                dtype,
                axes,
                Contents::Undrawn(Rc::new(Draw { dtype, length, is_normal: false, offset: 0.0, scale: 0.0, seed: 0 })),
            )),
            None => Self::without_data(dtype, axes),
        }
    }

    /// Draws the numbers, if that is still to do.
    #[inline]
    pub(super) fn realise(&self) -> Result<()> {
        let draw =
            if let Contents::Undrawn(draw) = &self.storage.read().contents { draw.clone() } else { return Ok(()) };
        if keeps_data(draw.length) {
            crate::limits::reserve((draw.length as u128) * draw.dtype.size() as u128, || self.to_string())?;
            self.storage.write().contents = Contents::Data(Rc::new(draw.buffer()));
        }
        Ok(())
    }
}
