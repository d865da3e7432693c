//! What a cell holds.

/// What may stand between thousands, besides the mark that is not the decimal one.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

#[inline]
pub fn number(cell: &str, decimal: char) -> Option<f64> {
    let plain = if decimal == '.' || !cell.contains('.') { cell.parse().ok() } else { None };
    plain.or_else(|| formatted(cell, decimal))
}

fn formatted(cell: &str, decimal: char) -> Option<f64> {
    let (sign, digits) = cell.strip_prefix(['-', '−']).map_or(("", cell.trim_start_matches('+')), |rest| ("-", rest));
    let (whole, fraction) = digits.split_at(digits.find([decimal, 'e', 'E']).unwrap_or(digits.len()));
    let other = if decimal == '.' { ',' } else { '.' };
    let mark = whole.chars().find(|next| !next.is_ascii_digit());
    if let Some(mark) = mark {
        let groups: Vec<_> = whole.split(mark).take(200).collect();
        let [first, middle @ .., last] = &groups[..] else { return None };
        // In India the groups before the last have two digits.
        let is_even = |length| middle.iter().all(|group| group.len() == length);
        let is_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && last.len() == 3
            && (is_even(3) || (is_even(2) && mark == ','));
        (is_grouped && (mark == other || GROUP_MARKS.contains(&mark))).then_some(())?;
    }
    let whole: String = whole.chars().filter(|next| Some(*next) != mark).collect();
    (!whole.contains('.') && !fraction.contains(other)).then_some(())?;
    format!("{sign}{whole}{}", fraction.replace(decimal, ".")).parse().ok()
}

pub fn is_missing(cell: &str) -> bool {
    ["", "NA", "N/A", "#N/A", "null"].iter().any(|mark| mark.eq_ignore_ascii_case(cell))
}

/// The items of `[1, 2, 3]` or `[1 2 3]`.
pub fn vector(cell: &str) -> Option<impl Iterator<Item = &str>> {
    let items = cell.strip_prefix('[')?.strip_suffix(']')?;
    Some(items.split(|next: char| matches!(next, ',' | ';') || next.is_whitespace()).filter(|item| !item.is_empty()))
}

/// Whether it belongs in a row of data under some reading, as opposed to a title or a header.
pub fn is_datum(cell: &str) -> bool {
    let is_number = |text: &str| number(text, '.').or_else(|| number(text, ',')).is_some();
    !cell.is_empty()
        && (is_missing(cell)
            || is_number(cell)
            || vector(cell).is_some_and(|mut all| all.next().is_some_and(is_number)))
}

/// A number with a currency or percent sign.
pub fn is_amount(cell: &str) -> bool {
    let bare = cell.replace(['$', '€', '£', '¥', '₹', '%'], "");
    bare.len() < cell.len() && is_datum(bare.trim())
}

/// What a spreadsheet writes for a formula that failed.
pub fn is_formula_error(cell: &str) -> bool {
    cell.starts_with('#') && cell.ends_with(['!', '?'])
}

/// What people write where they have no number.
pub fn is_placeholder(cell: &str) -> bool {
    ["?", "n.a.", "n.a", "n.d.", "none", "nil", "missing"].iter().any(|mark| mark.eq_ignore_ascii_case(cell))
}
