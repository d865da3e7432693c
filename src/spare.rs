//! Blocks of memory that tensors have given up. New pages, or zeroing old ones, cost more than most operations, so the
//! next result of the same size takes one of these. They are kept only while that does not raise the peak.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Zeroing a smaller block takes no longer than finding one here.
pub const LEAST_BYTES: usize = 64 << 10;
const MOST_BLOCKS: usize = 64;
const LARGE_BYTES: usize = 4 << 20;

/// Has the allocator hand large blocks back to the system at once. It would otherwise split them, and raise the peak.
pub fn take_over_large_blocks() {
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, (LARGE_BYTES >> 10) as _);
}

struct Spare {
    /// The oldest first.
    blocks: Vec<Vec<u64>>,
    peak: usize,
}

static SPARE: Mutex<Spare> = Mutex::new(Spare { blocks: Vec::new(), peak: 0 });

fn spare() -> MutexGuard<'static, Spare> {
    SPARE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn keep(block: Vec<u64>) {
    let blocks = &mut spare().blocks;
    if blocks.len() == MOST_BLOCKS {
        blocks.remove(0);
    }
    blocks.push(block);
}

pub fn take(words: usize) -> Option<Vec<u64>> {
    let blocks = &mut spare().blocks;
    blocks.iter().rposition(|block| block.len() == words).map(|at| blocks.remove(at))
}

pub fn has(words: usize) -> bool {
    spare().blocks.iter().any(|block| block.len() == words)
}

pub fn bytes_kept() -> usize {
    spare().blocks.iter().map(|block| 8 * block.len()).sum()
}

/// Frees as many as it takes to allocate `bytes` more, where `allocated` are in use and these are among them.
pub fn make_way(bytes: usize, allocated: usize) {
    let (mut kept, total) = (bytes_kept(), allocated.saturating_add(bytes));
    let Spare { blocks, peak } = &mut *spare();
    let needed = total.saturating_sub(kept);
    *peak = needed.max(*peak);
    while needed + kept > *peak && !blocks.is_empty() {
        kept = kept.saturating_sub(8 * blocks.remove(0).len());
    }
}

pub fn release() {
    *spare() = Spare { blocks: Vec::new(), peak: 0 };
}
