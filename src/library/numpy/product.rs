use crate::library::prelude::*;
use crate::ops::product;

pub fn register(r: &mut Registry) {
    r.def(
        "matmul(a|x1, b|x2, out=None)",
        "a @ b: [..., n, k] and [..., k, m] give [..., n, m], and the leading axes broadcast.",
        "ones((2, 3)) @ ones((3, 4))",
        |c| product::matmul(&c.tensor("a")?, &c.tensor("b")?),
    )
    .is(&ops::product::MATMUL);
    r.def(
        "dot(a, b, out=None)",
        "Sums over the last axis of a and the second last of b.",
        "dot(arange(3), arange(3))",
        |c| product::dot(&c.tensor("a")?, &c.tensor("b")?),
    )
    .is(&ops::product::DOT);
}
