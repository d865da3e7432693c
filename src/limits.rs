//! The limits that hold for the whole process: memory, and the user's patience.

use crate::error::{Error, Result, error};
use crate::spare;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

/// Counting every allocation covers tensors, lists and strings with one mechanism.
#[global_allocator]
static ALLOCATOR: cap::Cap<mimalloc::MiMalloc> = cap::Cap::new(mimalloc::MiMalloc, usize::MAX);

static MEMORY_CAP: OnceLock<usize> = OnceLock::new();
static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// Asking for more bytes than this at once counts as an interrupt.
static LARGEST_REQUEST: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Below this, the default cap is not worth the time that it takes to work out.
const SMALL: usize = 32 << 20;

/// The cap is for the program's own values, so it comes on top of what tsr needs to start.
pub fn set_memory_cap(bytes: usize) {
    MEMORY_CAP.get_or_init(|| bytes);
}

static OWN_USE: AtomicUsize = AtomicUsize::new(1 << 20);

/// Leaves what `run` allocates, which is tsr's own, out of the count.
pub fn uncounted(run: impl FnOnce()) {
    let before = ALLOCATOR.allocated();
    run();
    OWN_USE.fetch_add(ALLOCATOR.allocated().saturating_sub(before), Relaxed);
}

fn default_cap() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let container = system.cgroup_limits().map(|limits| limits.total_memory);
    #[cfg(unix)]
    let address_space = rlimit::Resource::AS.get_soft().ok();
    #[cfg(not(unix))]
    let address_space = None;
    let limits = [Some(system.total_memory()), container, address_space];
    limits.into_iter().flatten().filter(|&bytes| bytes > 0).min().map_or(usize::MAX, |bytes| (bytes / 5 * 4) as usize)
}

/// Fails unless `bytes` more fit under the memory cap. Call it before allocating them.
#[inline]
pub fn reserve(bytes: u128, what: impl FnOnce() -> String) -> Result<()> {
    let asked = bytes.min(usize::MAX as u128) as usize;
    if asked > LARGEST_REQUEST.load(Relaxed) {
        return Err(Error::interrupted());
    }
    let used = ALLOCATOR.allocated().saturating_sub(OWN_USE.load(Relaxed));
    if asked < spare::LEAST_BYTES && asked + used < MEMORY_CAP.get().copied().unwrap_or(SMALL) {
        return Ok(());
    }
    let cap = if asked.saturating_add(used) < SMALL {
        MEMORY_CAP.get().unwrap_or(&SMALL)
    } else {
        MEMORY_CAP.get_or_init(default_cap)
    };
    let needed = used.saturating_sub(spare::bytes_kept());
    if asked.saturating_add(needed) > *cap {
        return Err(out_of_memory(bytes, needed, *cap, what()));
    }
    if !spare::has(asked.div_ceil(8)) {
        spare::make_way(asked, used);
    }
    Ok(())
}

pub fn bytes_in_use() -> usize {
    ALLOCATOR.allocated()
}

/// Small requests do not look at the spare blocks, so a program that makes many of them has this done now and then.
pub fn review_memory() -> Result<()> {
    spare::make_way(0, ALLOCATOR.allocated().saturating_sub(OWN_USE.load(Relaxed)));
    reserve(0, || "the program".into())
}

#[cold]
fn out_of_memory(bytes: u128, used: usize, cap: usize, what: String) -> Error {
    let (needed, limit) = (byte_size(bytes), byte_size(cap as u128));
    let error = match bytes {
        0 => error!(Code::LimitMemory, "{what} has reached the memory limit of {limit}"),
        _ if bytes > cap as u128 => error!(Code::LimitMemory, "{what} needs {needed}, and the memory limit is {limit}"),
        _ => error!(
            Code::LimitMemory,
            "{what} needs {needed}, and {} of the limit of {limit} are in use",
            byte_size(used as u128)
        ),
    };
    error.help("`tsr check` follows the shapes without any data; `--max-memory` sets the limit")
}

pub fn byte_size(bytes: u128) -> String {
    let units = ["kB", "MB", "GB", "TB", "PB", "EB"];
    match (bytes.max(1).ilog10() as usize / 3).min(units.len()) {
        0 => format!("{bytes} B"),
        power => format!("{:.1} {}", bytes as f64 / 1000_f64.powi(power as i32), units[power - 1]),
    }
}

/// `1.5 G`.
pub fn short_count(count: u128) -> String {
    byte_size(count).trim_end_matches('B').trim_end().into()
}

/// As a GPU's memory is counted.
pub fn binary_size(bytes: u128) -> String {
    let units = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    match (bytes.max(1).ilog2() as usize / 10).min(units.len()) {
        0 => format!("{bytes} B"),
        power => format!("{:.1} {}", bytes as f64 / 1024_f64.powi(power as i32), units[power - 1]),
    }
}

/// Has Ctrl-C ask the evaluation to stop. With a `status`, it ends the process if it had asked already.
pub fn catch_ctrl_c(status: Option<i32>) -> std::io::Result<()> {
    use signal_hook::{consts::SIGINT, flag};
    if let Some(status) = status {
        flag::register_conditional_shutdown(SIGINT, status, INTERRUPTED.clone())?;
    }
    flag::register(SIGINT, INTERRUPTED.clone()).map(drop)
}

pub fn clear_interrupt() {
    INTERRUPTED.store(false, Relaxed);
}

#[inline]
pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}

#[inline]
pub fn check_interrupt() -> Result<()> {
    if is_interrupted() { Err(Error::interrupted()) } else { Ok(()) }
}

/// Runs work that cannot be interrupted on a thread of its own. Ctrl-C ends the wait, and the result is thrown away.
pub fn abandonable<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (done, outcome) = mpsc::channel();
    let thread = std::thread::Builder::new().stack_size(16 << 20).spawn(move || done.send(work()).is_ok());
    let unable = || crate::error::error!(Code::LimitMemory, "the system could not finish a long computation");
    thread.map_err(|_| unable())?;
    loop {
        check_interrupt()?;
        match outcome.recv_timeout(Duration::from_millis(20)) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(unable()),
        }
    }
}

/// Runs `run`, and interrupts it after `time`, or when it asks for more than `bytes` at once.
pub fn briefly<T>(time: Duration, bytes: usize, run: impl FnOnce() -> T) -> Option<T> {
    let (running, finished) = mpsc::channel::<()>();
    let timer =
        move || finished.recv_timeout(time) == Err(RecvTimeoutError::Timeout) && INTERRUPTED.swap(true, Relaxed);
    let timer = std::thread::Builder::new().spawn(timer).ok()?;
    LARGEST_REQUEST.store(bytes, Relaxed);
    let result = run();
    LARGEST_REQUEST.store(usize::MAX, Relaxed);
    drop(running);
    timer.join().ok()?;
    (!INTERRUPTED.swap(false, Relaxed)).then_some(result)
}
