//! Long loops take shortcuts, which must give what the first pass gives.

mod common;

use common::{prints, seeded, tsr};
use proptest::prelude::*;

const SETTING: &str = "
import math
from math import exp
class Point:
    def __init__(self): self.x, self.y, self.row = 3, -1.5, arange(3.0)
    scale = 4
    def shifted(self, by): return self.x + by * self.scale
    def move(self, by): self.x += by
class Watched(Point):
    def __setattr__(self, name, value): object.__setattr__(self, name, value * 2)
def same(a): return a
def mixed(a, b):
    'A docstring.'
    if a > b and not a == 7: a, b = b, a
    return a - b
def steps(n):
    half = n // 2
    half += 1
    if n < 3: return half
    return steps(n - half) + 1 if n < 99 else -1
def attempt(case):
    m, counts, small = arange(6.0).reshape(2, 3).T - 2, array([5, -2, 0]), array([1.5, 2], f32)
    items, table, p, w, n = [4, 0.5, [2, 3]], {1: 2.5}, Point(), Watched(), ones(7).shape[0]
    try: result = case(m, counts, small, items, table, p, w, n)
    except Exception as error: result = error
    return repr((result, type(result).__name__, m, counts, small, items, table, p.x, w.x))
def compare(case):
    first = attempt(case)
    for _ in range(1100): pass
    assert first == attempt(case), (first, attempt(case))
";

const LEAVES: &str = "0; 1; 2; -3; 0.5; -0.0; 2 ** 62; 1e308; n; True; m[1, 0]; m[-1, -2]; m[2][1]; counts[0]; \
    counts[-2]; counts[2]; small[0]; items[0]; items[1]; items[-1][1]; items[3]; table[1]; table[2]; p.x; p.y; p.row[2]; \
    len(m); len(items)";
const FORMS: &str = "A + B; A - B; A * B; A / B; A // B; A % B; A ** 2; abs(A) ** 0.5; A & B; A << 2; A >> 1; -A; abs(A); \
    int(A); float(A); min(A, B); max(A, B); math.sqrt(A); exp(A); same(A); p.shifted(A); table.get(A, B); mixed(A, B); steps(A); \
    A if A < B <= 2 or B != B else B";
const STATEMENTS: &str = "r = A; r += A; m[1, 1] = A; m[0, -1] -= A; counts[1] = A; counts[0] *= A; small[1] = A; \
    items[0] = A; items[2][0] += A; p.x = A; p.x += A; w.x = A; p.move(A); w.move(A); items.append(A); table[A] = r; r = A in table; \
    r, p.x = A, r; broadcast_to(m, (3, 2))[0, 0] = A";

fn one_of(list: &'static str) -> impl Strategy<Value = String> {
    proptest::sample::select(list.split("; ").map(String::from).collect::<Vec<_>>())
}

fn statement() -> impl Strategy<Value = String> {
    let filled =
        |(form, a, b): (String, String, String)| form.replace('A', &format!("({a})")).replace('B', &format!("({b})"));
    let expression =
        one_of(LEAVES).prop_recursive(2, 6, 2, move |inner| (one_of(FORMS), inner.clone(), inner).prop_map(filled));
    (one_of(STATEMENTS), expression, Just(String::new())).prop_map(filled)
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn a_hot_statement_does_what_a_cold_one_does(statements in proptest::collection::vec(statement(), 100)) {
        let case = |statement: &String| {
            format!("def case(m, counts, small, items, table, p, w, n):\n  r = 1\n  {statement}\n  return r\ncompare(case)\n")
        };
        prints(&(SETTING.to_string() + &statements.iter().map(case).collect::<String>()));
    }
}

#[test]
fn hot_recursion_has_the_usual_limit() {
    let program = "def depth(n): return 0 if n == 0 else depth(n - 1) + 1\n";
    assert_eq!(prints(&format!("{program}print(sum(depth(n) for n in range(300)))")), "44850");
    let endless = format!("{program}for n in range(2000): depth(3 if n < 1999 else 1500)");
    assert_eq!(tsr(&["--json", "-"], &endless).codes(), ["limit::recursion"]);
}

#[test]
fn a_size_keeps_its_name_in_a_hot_loop() {
    let program = "
def same(n): return n
rows = 3
for _ in range(2000): x = ones((same(rows), max(rows, 1)))
x";
    assert_eq!(tsr(&["--json", "-"], program).values()[0]["type"], "f64[rows=3, rows=3]");
}

#[test]
fn hot_calls_count_towards_the_limit() {
    let program = "
def inner(n): return 0 if n == 0 else inner(n - 1) + 1
def outer(n): return [inner(90) if n == 0 else outer(n - 1)][0]
outer(980)";
    assert_eq!(tsr(&["--json", "-"], program).codes(), ["limit::recursion"]);
}

#[test]
fn a_hot_index_has_its_bounds() {
    let program = "x = zeros(3000)\nfor i in range(3001): x[i] = i";
    assert_eq!(tsr(&["--json", "-"], program).codes(), ["shape::index"]);
}

#[test]
fn a_hot_scalar_keeps_its_identity_and_says_that_it_has_no_steps() {
    let program = "
def same(a): return a
v, total = arange(3.0), ones(3).sum()
for _ in range(2000):
    passed = same(total)
    made = v[1] * 2
print(passed is total, info(made)['op'])
why(made)";
    assert_eq!(prints(program), "True None\nf64[] has no steps: none are kept for the numbers in a loop");
}
