//! Sharing work among threads. No element's arithmetic may depend on where the work is cut.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Less work than this is not worth handing to another thread. The unit is about one element of an addition.
pub const GRAIN: usize = 1 << 16;

const PATIENCE: Duration = Duration::from_millis(2);

static AWAKE: AtomicUsize = AtomicUsize::new(0);
static LIMIT: OnceLock<usize> = OnceLock::new();

pub fn limit_threads(count: usize) {
    LIMIT.get_or_init(|| count);
}

/// How many threads compute. The first call starts them, so a program without large tensors has none.
pub fn thread_count() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let count = LIMIT.get().map_or(cores, |&limit| limit.min(cores));
        if count == 1 || rayon::ThreadPoolBuilder::new().num_threads(count).use_current_thread().build_global().is_err()
        {
            return 1;
        }
        crate::limits::uncounted(|| drop(rayon::broadcast(|_| super::matmul::make_workspace())));
        count
    })
}

/// Runs both, side by side if their `work` together is worth it.
#[inline]
pub fn both<A: Send, B: Send>(work: usize, a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    if work <= GRAIN || thread_count() == 1 {
        return (a(), b());
    }
    let (mut a, mut b, mut results) = (Some(a), Some(b), (None, None));
    side_by_side(&mut || results.0 = a.take().map(|a| a()), &mut || results.1 = b.take().map(|b| b()));
    let (Some(a), Some(b)) = results else { unreachable!("both have run") };
    (a, b)
}

/// It takes pointers, so that rayon's machinery is compiled once.
fn side_by_side(a: &mut (dyn FnMut() + Send), b: &mut (dyn FnMut() + Send)) {
    if AWAKE.load(Relaxed) == 0 && AWAKE.compare_exchange(0, thread_count() - 1, Relaxed, Relaxed).is_ok() {
        // The first thread is the one that runs the program.
        rayon::spawn_broadcast(|thread| (thread.index() > 0).then(stay_awake).unwrap_or_default());
    }
    rayon::join(a, b);
}

/// Looks for work until there has been none for a while. Waking a thread takes longer than most operations.
fn stay_awake() {
    let mut since = Instant::now();
    while since.elapsed() < PATIENCE {
        match rayon::yield_now() {
            Some(rayon::Yield::Executed) => since = Instant::now(),
            _ => std::thread::yield_now(),
        }
    }
    AWAKE.fetch_sub(1, Relaxed);
}

/// Cuts `out` at multiples of `unit`, and gives `job` each piece with the position of its first element.
#[inline]
pub fn in_pieces<T: Send>(out: &mut [T], unit: usize, work: usize, job: impl Fn(usize, &mut [T]) + Sync) {
    fn halve<T: Send>(first: usize, out: &mut [T], unit: usize, work: usize, job: &(dyn Fn(usize, &mut [T]) + Sync)) {
        if work <= GRAIN || out.len() <= unit {
            return job(first, out);
        }
        let cut = out.len().div_ceil(unit) / 2 * unit;
        let (left, right) = out.split_at_mut(cut);
        both(work, || halve(first, left, unit, work / 2, job), || halve(first + cut, right, unit, work / 2, job));
    }
    if work <= GRAIN { job(0, out) } else { halve(0, out, unit, work, &job) }
}
