use crate::spare;
use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::SmallVec;

/// Bytes, aligned for every dtype.
#[derive(Clone, Default)]
pub struct Buffer {
    words: SmallVec<[u64; 2]>,
    length: usize,
}

impl Buffer {
    pub fn zeroed(length: usize) -> Self {
        let words = match length.div_ceil(8) {
            ..=2 => SmallVec::from_buf([0; 2]),
            count if let Some(mut words) = spare_block(length) => {
                words[..count].fill(0);
                words.into()
            }
            count => vec![0; count].into(),
        };
        Self { words, length }
    }

    /// For a kernel that writes every byte. They start as those of an earlier buffer if there is one to spare, since
    /// zeroing is a pass on one thread, which takes about as long as a whole addition on two.
    #[inline]
    pub fn unfilled(length: usize) -> Self {
        let mut buffer = match spare_block(length) {
            Some(words) => Self { words: words.into(), length },
            None => Self::zeroed(length),
        };
        // A test sees any byte that a kernel has left out.
        if cfg!(debug_assertions) {
            buffer.bytes_mut().fill(0x55);
        }
        buffer
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &cast_slice(&self.words)[..self.length]
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut cast_slice_mut(&mut self.words)[..self.length]
    }

    /// The first `length` bytes of a scratch buffer, which grows to have them.
    pub(super) fn scratch(&mut self, length: usize) -> &mut [u8] {
        if self.length < length {
            *self = Self::unfilled(length);
        }
        &mut self.bytes_mut()[..length]
    }
}

#[inline]
fn spare_block(length: usize) -> Option<Vec<u64>> {
    (length >= spare::LEAST_BYTES).then(|| spare::take(length.div_ceil(8)))?
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        if self.length >= spare::LEAST_BYTES {
            spare::keep(std::mem::take(&mut self.words).into_vec());
        }
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        self.bytes() == other.bytes()
    }
}
