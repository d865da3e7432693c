//! Corners of einsum, linalg, random, vmap and the neural-network functions. The values are NumPy's, or JAX's meaning.

mod common;

use common::{assert_codes, assert_prints, assert_types, tsr};

#[test]
fn mapping_reaches_into_containers_and_skips_what_is_excluded() {
    assert_prints(&[
        ("print(vmap(lambda p: p[0] + p[1])((arange(3), arange(3))))", "[0 2 4]"),
        (
            "print(vmap(lambda p: {'y': p['w'] * p['x']}, ({'x': 0, 'w': None},))({'w': 3, 'x': arange(2)})['y'])",
            "[0 3]",
        ),
        ("print(vectorize(lambda p, x: p[0] * x, excluded=[0])([2, 3, 4], [1, 2]))", "[2 4]"),
    ]);
}

#[test]
fn degenerate_matrices_are_answered_or_refused() {
    assert_codes(
        "run",
        &[
            ("linalg.inv(arange(1, 10).reshape(3, 3))", "value::matrix"),
            ("linalg.qr([[nan, 1], [1, 2]])", "value::matrix"),
        ],
    );
    assert_prints(&[
        ("print(linalg.inv([[1, 0], [0, 10 ** 17]])[1, 1])", "1e-17"),
        ("print(linalg.det(zeros((0, 0))), linalg.svd(zeros((2, 0))).U.tolist())", "1.0 [[1.0, 0.0], [0.0, 1.0]]"),
    ]);
}

#[test]
fn narrow_integers_share_a_random_word() {
    assert_prints(&[("random.seed(3); print(random.randint(0, 200, 6, dtype=u8))", "[106  23   1 141 152   6]")]);
}

#[test]
fn pattern_errors_point_at_the_label() {
    for (source, column, text) in [
        ("einsum('ab,bc', f32[2, 3], f32[4, 5])", 12, "b"),
        ("rearrange(f32[2, 7], 'n (h d) -> n h d', h=2)", 25, "(h d)"),
    ] {
        let labels = &tsr(&["check", "--json", "-"], source).events("error")[0]["labels"];
        let mut each = labels.as_array().into_iter().flatten();
        assert!(each.any(|label| label["column"] == column && label["text"] == text), "{labels}");
    }
}

#[test]
fn axes_keep_their_names() {
    assert_types(&[
        ("B, T = 2, 5; rearrange(ones((B, T)).ravel(), '(a b) -> b a', a=2)", "f64[T=5, B=2]"),
        ("conv2d(f32[n, 3, h, w], f32[8, 3, 4, 4], padding='same')", "f32[n, 8, h, w]"),
    ]);
}

#[test]
fn torch_leaves_what_is_numpys_alone() {
    assert_prints(&[
        (
            "x = ones(2); import torch; print(x.dtype, str(x.dtype) == 'float64', [x.dtype])",
            "float64 True [dtype('float64')]",
        ),
        (
            "import torch; x = torch.ones(2); print(x.dtype, torch.long, x.numpy().dtype)",
            "torch.float32 torch.int64 float32",
        ),
        (
            "import torch; print(np.convolve(torch.ones(2), [1, 2]).tolist(), np.convolve(torch.ones(1), arange(2)).tolist())",
            "[1.0, 3.0, 2.0] [0.0, 1.0]",
        ),
    ]);
}

#[test]
fn cat_writes_into_out_and_an_embedding_takes_its_weight() {
    assert_prints(&[
        ("import torch; y = torch.zeros(2); torch.add(torch.ones(2), 2, out=y); print(y.tolist())", "[3.0, 3.0]"),
        ("import torch; y = torch.empty(0); torch.cat([torch.ones(2)], out=y); print(y.tolist())", "[1.0, 1.0]"),
        (
            "import torch; y = torch.zeros(3); z = torch.cat([torch.ones(1), torch.arange(2.0)], out=y); z += 1; print(y.tolist())",
            "[2.0, 1.0, 2.0]",
        ),
        (
            "import torch; e = torch.nn.Embedding(2, 2, 0, _weight=torch.eye(2), _freeze=True); print(e(torch.arange(2)).tolist(), e.weight.requires_grad)",
            "[[1.0, 0.0], [0.0, 1.0]] False",
        ),
    ]);
    common::assert_codes("run", &[("import torch; torch.nn.Embedding(3, 2, _weight=torch.eye(2))", "shape::layer")]);
}
