//! The table of `tsr trace`.

use super::{Style, fitted_table};
use crate::explain::Row;
use crate::limits::{byte_size, short_count};
use crate::shape::Dim;
use comfy_table::CellAlignment;

fn flops(count: &Dim) -> String {
    match count.known() {
        Some(0) => String::new(),
        Some(count) => short_count(count as u128),
        None => count.to_string(),
    }
}

fn bytes(count: &Dim) -> String {
    count
        .known()
        .map_or_else(|| count.to_string(), |count| if count == 0 { String::new() } else { byte_size(count as u128) })
}

pub fn trace_table(rows: &[Row], style: Style) -> String {
    let home = rows.last().map(|row| &row.span.source.name);
    let times = |count: usize| if count > 1 { count.to_string() } else { String::new() };
    let cells = rows.iter().map(|row| {
        [
            row.span.place_from(home),
            row.span.one_line(),
            row.type_text.clone(),
            flops(&row.flops),
            bytes(&row.bytes),
            times(row.count),
        ]
    });
    let total = |of: fn(&Row) -> &Dim, amount: fn(u128) -> String| {
        let total = rows.iter().map(|row| of(row) * row.count).sum::<Dim>();
        if total.is(0) { String::new() } else { total.in_units(amount) }
    };
    let steps = rows.iter().map(|row| row.count).sum::<usize>().to_string();
    let totals = [
        String::new(),
        "total".into(),
        String::new(),
        total(|row| &row.flops, short_count),
        total(|row| &row.bytes, byte_size),
        steps,
    ];
    // Without any repeats, the last column would be empty.
    let columns = if rows.iter().any(|row| row.count > 1) { 6 } else { 5 };
    let header = &["line", "code", "type", "flops", "bytes", "times"][..columns];
    let mut table = fitted_table(header, cells.chain([totals]).map(|row| row[..columns].into()).collect(), style);
    let first_cost = table.column_count() - (columns - 3);
    table
        .column_iter_mut()
        .filter(|column| !(1..first_cost).contains(&column.index))
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.to_string()
}
