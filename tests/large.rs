//! The paths that only large tensors take: threads, tiles, vector instructions and reused memory.

mod common;

use common::{prints, tsr};

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let program = "
a, b, v = randn(400, 610).astype(f32), randn(610, 250).astype(f32), randn(610).astype(f32)
x, w, q = randn(2, 8, 48, 48), randn(8, 8, 3, 3), randn(2, 300, 16)
for r in (a @ b, b.T @ a.T, a @ v, a[:, 0] @ a, a.sum(), a.sum(axis=0), a.std(axis=1), a.cumsum(axis=1), exp(a),
          conv2d(x, w), scaled_dot_product_attention(q, q, q, is_causal=True)):
    print(r.ravel()[:: 1 + r.size // 3000].tolist())";
    let [one, several] = ["1", "4"].map(|threads| tsr(&["--threads", threads, "-"], program));
    assert_eq!((one.status, one.stdout.lines().count()), (0, 11), "{}", one.stderr);
    assert!(one.stdout == several.stdout);
}

#[test]
fn a_large_result_is_that_of_its_rows() {
    let program = "
a, b = randn(530, 301), randn(301, 530)
for f in (lambda x, y: x + y, lambda x, y: y.copy(), lambda x, y: where(x > 0, x, y), lambda x, y: y.astype(f32) * 2,
          lambda x, y: x.argmax(axis=-1), lambda x, y: y.argmin(axis=-1), lambda x, y: y.max(axis=-1),
          lambda x, y: x.cumsum(axis=-1), lambda x, y: concat([x, y[..., ::-1]], axis=-1), lambda x, y: softmax(y)):
    assert array_equal(f(a, b.T), stack([f(x, y) for x, y in zip(a, b.T)]))
assert array_equal(a[a > 0], concat([row[row > 0] for row in a]))
picks = random.randint(-530, 530, 900)
assert array_equal(a[picks], stack([a[int(at)] for at in picks]))
c = zeros((532, 303))
c[1:-1, 1:-1] = a
print(array_equal(c[1:-1, 1:-1], a), count_nonzero(c) == a.size)";
    assert_eq!(prints(program), "True True");
}

#[test]
fn only_temporaries_are_overwritten() {
    let program = "
a = arange(20000.0)
view, same = a[:], a
def given(): return a
results = [a[:] + 1, given() * 2, -a.reshape(2, -1), exp(a.T * 0), (a + 1) * (a - 1), (lambda t: t + t * 2)(a + 0)]
print([float(r.ravel()[-1]) for r in results], a[-1])
a += a[::-1]
a *= 2
a -= a / 2
print(view[0], view[-1], same is a)";
    assert_eq!(
        prints(program),
        "[20000.0, 39998.0, -19999.0, 1.0, 399960000.0, 59997.0] 19999.0\n19999.0 19999.0 True"
    );
}

#[test]
fn sorting_agrees_with_that_of_lists() {
    let program = "
for n in 1, 7, 16, 33, 100, 129, 160, 257, 288, 319, 1000, 9000:
    for x in randn(n), randn(n).astype(f32), random.randint(-3, 3, n), 1 + rand(n) * 1e-13, arange(n)[::-1].astype(u64):
        items = x.tolist()
        assert sort(x).tolist() == sorted(items)
        assert argsort(x).tolist() == sorted(range(n), key=lambda at: items[at])
print(sort(tile(array([nan, 1, -inf, -nan, inf], f32), 8))[::8], argsort([1e300, 1 + 2e-16, 1, -1e300, nan, 1]))";
    assert_eq!(prints(program), "[-inf   1.  inf  nan  nan] [3 2 5 1 0 4]");
}

#[test]
fn what_rests_on_sorting_agrees_with_lists() {
    let program = "
from collections import Counter
for n in 5, 300, 9001:
    for x in randn(n).astype(f32), random.randint(-40, 40, n).astype(i16), random.randint(0, 9, n).astype(u64):
        items, k = sorted(x.tolist()), n // 3
        parted = partition(x, [k, -2]).tolist()
        assert sorted(parted[:k]) + parted[k:-1] + parted[-1:] == items
        assert np.median(x) == (items[n // 2] + items[(n - 1) // 2]) / 2 or n % 2 == 0
        assert percentile(x, [0, 25, 100], method='lower').tolist() == [items[0], items[(n - 1) // 4], items[-1]]
        values, counts = unique(x, return_counts=True)
        assert list(zip(values.tolist(), counts.tolist())) == list(Counter(items).items())
        assert array_equal(values[unique(x, return_inverse=True)[1]], x)
x = concat([randn(999), [nan]])
print(np.median(x), nanmedian(x) == sorted(x[:-1].tolist())[499], *unique([nan, 2, nan, 2, 1], return_counts=True))";
    assert_eq!(prints(program), "nan True [ 1.  2. nan] [1 2 2]");
}

#[test]
fn counts_and_searches_that_go_by_halves_miss_nothing() {
    let program = "
whole = arange(600_000) % 10
print(bincount(whole).tolist() == [60_000] * 10, histogram(whole, [0, 1, 5, 9])[0], histogram(whole, 3, weights=whole)[0])
x = zeros(600_000)
x[[400_000, 500_000]] = 1
first = x.argmax()
x[[7, 550_000]] = 1, nan
print(first, x[:-60_000].argmax(), x.argmax(), x.argmin())
mask = rand(70, 3, 50).T > 0.5
print(array_equal(ravel_multi_index(nonzero(mask), mask.shape), flatnonzero(mask)))";
    let wanted = "True [ 60000 240000 300000] [ 180000  720000 1800000]\n400000 7 550000 550000\nTrue";
    assert_eq!(prints(program), wanted);
}

#[test]
fn narrow_integers_convert_wrap_and_divide_as_in_numpy() {
    let program = "
print(tile(array([nan, 3e9, -3e9, -2.9, 2147483647.5]), 20).astype(i32)[-5:])
a, b = array([7, -7, 2147483647, -2147483648, 5], i32), array([-2, 2, 3, -1, 0], i32)
print(a // b, a + b, a * b)";
    let converted = "[-2147483648 -2147483648 -2147483648          -2  2147483647]";
    let divided = "[         -4          -4   715827882 -2147483648           0]";
    let added = "[          5          -5 -2147483646  2147483647           5]";
    let multiplied = "[        -14         -14  2147483645 -2147483648           0]";
    assert_eq!(prints(program), format!("{converted}\n{divided} {added} {multiplied}"));
}

#[test]
fn only_a_join_keeps_its_inputs_order_in_memory() {
    let program = "
import torch
turned = np.arange(12.0).reshape(3, 4).T
listed, joined = np.array([turned, turned]), np.concatenate([turned, turned])
crossed = torch.from_numpy(joined).contiguous()
listed.reshape(-1)[1] = joined.reshape(-1)[1] = crossed.view(-1)[1] = 99
print(listed[0, 0, 1], joined[0, 1], crossed[0, 1].item(), np.unique(np.round([0.2, -0.2, 1])))";
    assert_eq!(prints(program), "99.0 4.0 99.0 [0. 1.]");
}

#[test]
fn dot_products_take_any_layout_and_no_room_for_windows() {
    let program = "
a = arange(12.0).reshape(3, 4)
print(einsum('ij,ij->i', a.T, a.T), einsum('ij,ij', a[:, ::2], a[:, 1::2]))
windows = sliding_window_view(ones(50000), 200)
print(einsum('ij,ij->i', windows, windows)[-1])";
    let outcome = tsr(&["--max-memory", "30MB", "-"], program);
    assert_eq!(outcome.stdout, "[ 80. 107. 140. 179.] 250.0\n200.0\n", "{}", outcome.stderr);
}

#[test]
fn exp_log_and_tanh_are_within_a_few_units_in_the_last_place() {
    let program = "
for dtype, reach in (f32, 87), (f64, 700):
    wide = concat([linspace(-reach, reach, 1001), randn(1000), randn(200) * 1e-5])
    for ours, theirs, x, units in (exp, math.exp, wide, 1), (tanh, math.tanh, wide, 3), (log, math.log, exp(wide), 1):
        x = x.astype(dtype)
        wanted = array([theirs(value) for value in x.tolist()])
        assert all(abs(ours(x) - wanted) <= units * finfo(dtype).eps * abs(wanted))
    edges = array([-inf, -1000, -0.0, 1000, inf, nan], dtype)
    print(exp(edges), tanh(edges), log(edges[[0, 2, 4, 5]]), edges[[0, 2, 4]] ** 3)
print(np.exp(1), np.log(10), np.log(2), np.exp(-745.0), np.log(5e-324), np.exp(709.7) < inf)";
    let edges = "[ 0.  0.  1. inf inf nan] [-1. -1. -0.  1.  1. nan] [ nan -inf  inf  nan] [-inf  -0.  inf]";
    let exact = "2.718281828459045 2.302585092994046 0.6931471805599453 5e-324 -744.4400719213812 True";
    assert_eq!(prints(program), format!("{edges}\n{edges}\n{exact}"));
}

#[test]
fn attention_and_convolution_agree_with_their_definitions() {
    let program = "
q, k, v, seen = randn(2, 150, 8), randn(2, 170, 8), randn(1, 170, 5), rand(150, 170) > 0.3
for options, mask in ({'is_causal': True}, tri(150, 170) > 0), ({'attn_mask': seen}, seen):
    wanted = softmax(where(mask, q @ k.mT / sqrt(8), -inf)) @ v
    assert allclose(scaled_dot_product_attention(q, k, v, **options), wanted)
x, w = randn(1, 12, 70, 61), randn(4, 6, 3, 3)
windows = sliding_window_view(x, (3, 3), axis=(2, 3)).reshape(2, 6, 68, 59, 3, 3)
print(allclose(conv2d(x, w, groups=2)[0], einsum('gchwij,gocij->gohw', windows, w.reshape(2, 2, 6, 3, 3)).reshape(4, 68, 59)))";
    assert_eq!(prints(program), "True");
}

#[test]
fn the_workspace_of_a_product_does_not_count_against_the_memory_limit() {
    let outcome = tsr(&["--max-memory", "10MB", "-e", "a = ones((300, 300)); print((a @ a + 1)[0, 0])"], "");
    assert_eq!(outcome.stdout, "301.0\n", "{}", outcome.stderr);
}

#[test]
fn working_copies_count_against_the_memory_limit() {
    for code in [
        "sliding_window_view(ones(100000), 600) @ ones(600)",
        "broadcast_to(ones(1000), (60000, 1000)) @ ones(1000)",
        "k = broadcast_to(ones(64), (500000, 64)); scaled_dot_product_attention(ones((1, 64)), k, k)",
    ] {
        assert_eq!(tsr(&["--json", "--max-memory", "50MB", "-e", code], "").codes(), ["limit::memory"], "{code}");
    }
}

#[test]
fn empty_axes_give_what_their_definitions_do() {
    let program = "
values = arange(3.0)[:, None]
print(scaled_dot_product_attention(ones((2, 0)), ones((3, 0)), values, scale=1.0).tolist(), ones((1, 0)) @ ones((0, 2)))
print(scaled_dot_product_attention(ones((1, 2)), ones((0, 2)), values[:0]), conv2d(ones((0, 3, 3)), ones((1, 0, 3, 3))))";
    assert_eq!(prints(program), "[[1.0], [1.0]] [[0. 0.]]\n[[0.]] [[[0.]]]");
}

#[test]
fn a_matrix_times_a_vector_sums_its_rows() {
    let program = "
for rows, columns in (1, 1), (3, 70), (70, 3), (19, 131), (1100, 517):
    for dtype in f32, f64, i64:
        a = random.randint(-9, 9, (rows, columns + 1)).astype(dtype)[:, 1:]
        for m in a, a.T, a[::-1]:
            v, w = (random.randint(-9, 9, 2 * size).astype(dtype) for size in m.shape)
            for step in slice(None, None, 2), slice(len(v) // 2):
                assert array_equal(v[step] @ m, (m.T * v[step]).sum(axis=1))
            assert array_equal(m @ w[: m.shape[1]], (m * w[: m.shape[1]]).sum(axis=1))
print('same')";
    assert_eq!(prints(program), "same");
}

#[test]
fn a_wide_product_of_a_transposed_matrix_is_exact() {
    let program = "a, b = arange(150.0).reshape(5, 30), arange(2600.0).reshape(5, 520)
print(array_equal(a.T @ b, (a[:, :, None] * b[:, None]).sum(axis=0)))";
    assert_eq!(prints(program), "True");
}
