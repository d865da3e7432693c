//! Single elements of NumPy's tensors of eight-byte dtypes, for loops that go through them one by one.

use super::{Contents, Form, Tensor};
use bytemuck::{cast_slice_mut, try_cast_slice};

impl Tensor {
    #[inline]
    fn offset_of(&self, index: &[i64]) -> Option<usize> {
        // A bare number has no history.
        if !self.dialect.has_scalars() || self.is_tracked() {
            return None;
        }
        let layout = self.layout.as_ref().filter(|layout| layout.axes.len() == index.len())?;
        let step = |offset: isize, (&at, &(length, stride)): (&i64, &(usize, isize))| {
            let at = if at < 0 { at + length as i64 } else { at };
            (0..length as i64).contains(&at).then(|| offset + at as isize * stride)
        };
        index.iter().zip(&layout.axes).try_fold(layout.offset, step).map(|offset| offset as usize)
    }

    #[inline]
    pub fn word_at(&self, index: &[i64]) -> Option<u64> {
        let Contents::Data(buffer) = &self.storage.read().contents else { return None };
        Some(try_cast_slice(buffer.bytes()).ok()?[self.offset_of(index)?])
    }

    /// `None` if it has done nothing.
    pub fn set_word_at(&self, index: &[i64], word: u64) -> Option<()> {
        let offset = self.word_at(index).and(self.offset_of(index)).filter(|_| self.form == Form::Array)?;
        self.storage.write().contents.change(|bytes| cast_slice_mut(bytes)[offset] = word);
        Some(())
    }
}
