// Enums with and without niches, slices and generics. A comment in capitals marks a line to stop at.
#![allow(dead_code)]

enum Shape {
    Point,
    Circle(f64),
    Box { width: u8, height: i64 },
}

#[derive(Clone, Copy)]
enum Level {
    Low = -2,
    High = 9,
}

static LIMIT: u128 = 1 << 100;

#[inline(never)]
fn pick<T: Copy>(items: &[T], index: usize) -> T {
    let item = items[index];
    item // PICKED
}

#[inline(always)]
fn last(items: &[u16], beyond: usize) -> u16 {
    pick(items, items.len() - 1 + beyond) // BEYOND
}

fn main() {
    let (point, round, square) = (Shape::Point, Shape::Circle(1.5), Shape::Box { width: 3, height: -4 });
    let (some, none): (Option<&u128>, Option<char>) = (Some(&LIMIT), None);
    let outcome: Result<Level, &str> = Err("text");
    let pair = (Level::Low, 'x');
    let item = last(&[5, 6, 7], std::env::args().count() - 1); // CALLED
    let count = [&point, &round, &square].len() + some.is_some() as usize + none.is_some() as usize;
    println!("{} {} {} {}", item, count, outcome.is_ok(), pair.1); // PRINTED
}
