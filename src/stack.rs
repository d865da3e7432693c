//! Recursion is limited, but by more than any fixed stack holds.

use std::cell::Cell;

const MARGIN: usize = 256 << 10;
const SEGMENT: usize = 8 << 20;

thread_local! {
    /// The lowest address and the length of a stretch of stack that has room below it. Asking `stacker` each time
    /// would take longer than most expressions do.
    static ROOM: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

#[inline(always)]
fn position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(&marker).addr()
}

#[inline(always)]
pub fn has_room() -> bool {
    let (lowest, length) = ROOM.get();
    position().wrapping_sub(lowest) < length
}

#[inline(always)]
pub fn roomy<T>(run: impl FnOnce() -> T) -> T {
    if has_room() { run() } else { with_more(run) }
}

#[cold]
#[inline(never)]
fn with_more<T>(run: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(2 * MARGIN, SEGMENT, || {
        let length = stacker::remaining_stack().unwrap_or(2 * MARGIN).saturating_sub(MARGIN);
        let outer = ROOM.replace((position() - length, length));
        let result = run();
        ROOM.set(outer);
        result
    })
}
