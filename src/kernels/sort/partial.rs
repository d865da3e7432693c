//! Picking the least keys, with the pivots that PyTorch has on Linux, so that ties fall as they do there.

/// A key and its position.
type Entry = (u64, i64);

/// Each of PyTorch's functions has its own way.
#[derive(Clone, Copy)]
pub enum Picking {
    /// `topk`. Unless `is_sorted`, only the last has its place in the order.
    Top { is_sorted: bool },
    /// `kthvalue`, in which too only the last has its place.
    Kth,
    /// `mode`, which sorts them all.
    All,
}

/// Moves the median of three entries to the front, and splits the rest around it. Gives where the greater ones start.
fn partition(entries: &mut [Entry]) -> usize {
    let (a, b, c) = (1, entries.len() / 2, entries.len() - 1);
    let is_less = |one: usize, other: usize| entries[one].0 < entries[other].0;
    let median = match (is_less(a, b), is_less(b, c), is_less(a, c)) {
        (true, true, _) | (false, false, false) => b,
        (true, false, true) | (false, true, false) => c,
        _ => a,
    };
    entries.swap(0, median);
    let (pivot, mut low, mut high) = (entries[0].0, 1, entries.len() - 1);
    loop {
        while entries[low].0 < pivot {
            low += 1;
        }
        while pivot < entries[high].0 {
            high -= 1;
        }
        if low >= high {
            return low;
        }
        entries.swap(low, high);
        (low, high) = (low + 1, high - 1);
    }
}

/// A run of bad pivots ends in an ordinary sort.
fn most_rounds(entries: &[Entry]) -> u32 {
    2 * entries.len().max(1).ilog2()
}

fn sort(entries: &mut [Entry], rounds: u32) {
    if entries.len() <= 16 || rounds == 0 {
        return entries.sort_by_key(|entry| entry.0);
    }
    let cut = partition(entries);
    let (lesser, greater) = entries.split_at_mut(cut);
    sort(lesser, rounds - 1);
    sort(greater, rounds - 1);
}

fn select_top(entries: &mut [Entry], last: usize, is_sorted: bool) {
    // For a few among many PyTorch keeps a heap instead. Here the first of equals wins then.
    if (last + 1) * 64 <= entries.len() {
        return entries.select_nth_unstable(last).0.sort_unstable();
    }
    let mut open = 0..entries.len();
    for _ in 0..most_rounds(entries) {
        if open.len() > 3 {
            let cut = open.start + partition(&mut entries[open.clone()]);
            open = if cut <= last { cut..open.end } else { open.start..cut };
        }
    }
    entries[open].sort_by_key(|entry| entry.0);
    if is_sorted {
        let rounds = most_rounds(&entries[..last]);
        sort(&mut entries[..last], rounds);
    }
}

/// Hoare's selection.
fn select_kth(entries: &mut [Entry], wanted: usize) {
    let order = |entries: &mut [Entry], low: usize, high: usize| {
        if entries[low].0 > entries[high].0 {
            entries.swap(low, high);
        }
    };
    let (mut left, mut right) = (0, entries.len() - 1);
    while left + 1 < right {
        entries.swap((left + right) / 2, left + 1);
        for (low, high) in [(left + 1, right), (left, right), (left + 1, left)] {
            order(entries, low, high);
        }
        let (pivot, mut low, mut high) = (entries[left].0, left + 1, right);
        loop {
            low += 1 + entries[low + 1..].iter().take_while(|entry| entry.0 < pivot).count();
            high -= 1 + entries[..high].iter().rev().take_while(|entry| entry.0 > pivot).count();
            if high < low {
                break;
            }
            entries.swap(low, high);
        }
        entries.swap(left, high);
        (left, right) = (if high <= wanted { low } else { left }, if high >= wanted { high - 1 } else { right });
    }
    if left + 1 == right {
        order(entries, left, right);
    }
}

/// Fills `positions` with those of the least keys.
pub fn least_positions(keys: impl Iterator<Item = u64>, picking: Picking, positions: &mut [i64]) {
    let mut entries: Vec<Entry> = keys.zip(0..).collect();
    let (last, rounds) = (positions.len() - 1, most_rounds(&entries));
    match picking {
        Picking::Top { is_sorted } => select_top(&mut entries, last, is_sorted),
        Picking::Kth => select_kth(&mut entries, last),
        Picking::All => sort(&mut entries, rounds),
    }
    positions.iter_mut().zip(&entries).for_each(|(position, entry)| *position = entry.1);
}
