//! The kinds of code that Rust programs are made of: enums, pairs as values, checked indexing, drops and unwinding.
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Empty,
    Count(u128),
    Ratio(f64),
    Word(String),
    List(Vec<Cell>),
}

pub fn parse(field: &str) -> Result<Cell, Box<dyn std::error::Error>> {
    Ok(match field.trim().chars().next() {
        None => Cell::Empty,
        Some(_) if field.contains(';') => Cell::List(field.split(';').map(parse).collect::<Result<_, _>>()?),
        Some('0'..='9') if field.contains('.') => Cell::Ratio(field.parse()?),
        Some('0'..='9') => Cell::Count(field.parse::<u128>()?.checked_mul(1000).ok_or("too large")?),
        Some(_) => Cell::Word(field.to_lowercase()),
    })
}

pub fn summarise(table: &str) -> Result<String, Box<dyn std::error::Error>> {
    let mut groups: BTreeMap<String, Vec<Cell>> = BTreeMap::new();
    let mut widths: HashMap<usize, u32> = HashMap::new();
    for line in table.lines() {
        let cells = line.split(',').map(parse).collect::<Result<Vec<_>, _>>()?;
        *widths.entry(cells.len()).or_default() += 1;
        groups.entry(format!("{:?}", cells[0])).or_default().extend_from_slice(&cells[1..]);
    }
    let mut widths: Vec<_> = widths.into_iter().collect();
    widths.sort_unstable_by_key(|&(width, count)| (count, width));
    let mut report = format!("{widths:?}\n");
    for (name, mut cells) in groups {
        cells.dedup();
        writeln!(report, "{name:>12} {cells:?}")?;
    }
    Ok(report)
}
