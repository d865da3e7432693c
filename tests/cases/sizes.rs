//! Evaluates sizes and requirements, which are Python expressions over the free dims.

use crate::Result;
use crate::case::Dims;
use crate::scanner::Scanner;

/// `None` after a division by zero, an overflow or a dim without a size. `and` and `or` may pass over it.
type Number = Option<i128>;

/// A condition gives 1 or 0.
pub fn evaluate(expression: &str, dims: &Dims) -> Result<i128> {
    let mut reader = Reader { text: Scanner::new(expression), dims };
    let number = reader.either().and_then(|number| reader.text.finish().map(|()| number));
    let number = number.map_err(|error| format!("in `{expression}`: {error}"))?;
    number.ok_or_else(|| format!("`{expression}` has no value at {dims:?}").into())
}

/// One method for each level of precedence, from the loosest.
struct Reader<'a> {
    text: Scanner<'a>,
    dims: &'a Dims,
}

impl Reader<'_> {
    fn either(&mut self) -> Result<Number> {
        let mut left = self.both()?;
        while self.text.eat("or") {
            let right = self.both()?;
            left = if left == Some(0) { right } else { left };
        }
        Ok(left)
    }

    fn both(&mut self) -> Result<Number> {
        let mut left = self.negation()?;
        while self.text.eat("and") {
            let right = self.negation()?;
            left = left.and_then(|left| if left == 0 { Some(0) } else { right });
        }
        Ok(left)
    }

    fn negation(&mut self) -> Result<Number> {
        if self.text.eat("not") { Ok(self.negation()?.map(|number| (number == 0).into())) } else { self.comparison() }
    }

    fn comparison(&mut self) -> Result<Number> {
        let mut left = self.sum()?;
        let mut links = Vec::new();
        while let Some(sign) = self.sign(&["==", "!=", "<=", ">=", "<", ">"]) {
            let right = self.sum()?;
            links.push(apply(sign, left, right));
            left = right;
        }
        Ok(if links.is_empty() { left } else { links.into_iter().find(|link| *link != Some(1)).unwrap_or(Some(1)) })
    }

    fn sum(&mut self) -> Result<Number> {
        let mut left = self.product()?;
        while let Some(sign) = self.sign(&["+", "-"]) {
            left = apply(sign, left, self.product()?);
        }
        Ok(left)
    }

    fn product(&mut self) -> Result<Number> {
        let mut left = self.factor()?;
        while let Some(sign) = self.sign(&["*", "//", "%"]) {
            left = apply(sign, left, self.factor()?);
        }
        Ok(left)
    }

    fn factor(&mut self) -> Result<Number> {
        if self.text.eat("-") {
            return Ok(apply("-", Some(0), self.factor()?));
        }
        let base = self.atom()?;
        Ok(if self.text.eat("**") { apply("**", base, self.factor()?) } else { base })
    }

    fn atom(&mut self) -> Result<Number> {
        if self.text.eat("(") {
            let inner = self.either()?;
            self.text.expect(")")?;
            return Ok(inner);
        }
        match self.text.name()? {
            "True" => Ok(Some(1)),
            "False" => Ok(Some(0)),
            function @ ("min" | "max") if self.text.eat("(") => {
                let mut extreme = self.either()?;
                while self.text.eat(",") {
                    extreme = apply(function, extreme, self.either()?);
                }
                self.text.expect(")")?;
                Ok(extreme)
            }
            name => Ok(name.parse().ok().or(self.dims.get(name).copied())),
        }
    }

    fn sign(&mut self, signs: &[&'static str]) -> Option<&'static str> {
        signs.iter().copied().find(|sign| self.text.eat(sign))
    }
}

fn apply(sign: &str, left: Number, right: Number) -> Number {
    let (a, b) = (left?, right?);
    match sign {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "//" => floor_divide(a, b),
        "%" => Some(a - b * floor_divide(a, b)?),
        "**" => a.checked_pow(b.try_into().ok()?),
        "min" => Some(a.min(b)),
        "max" => Some(a.max(b)),
        "==" => Some((a == b).into()),
        "!=" => Some((a != b).into()),
        "<=" => Some((a <= b).into()),
        ">=" => Some((a >= b).into()),
        "<" => Some((a < b).into()),
        ">" => Some((a > b).into()),
        _ => None,
    }
}

fn floor_divide(a: i128, b: i128) -> Number {
    if b < 0 { (-a).checked_div_euclid(-b) } else { a.checked_div_euclid(b) }
}
