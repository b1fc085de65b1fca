//! A tour of Rust's `std`: collections, formatting, wide integers, threads and caught panics.
use std::cell::{Cell, RefCell};
use std::collections::hash_map::DefaultHasher;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, VecDeque};
use std::fmt::{Debug, Write};
use std::hash::{BuildHasherDefault, Hash, Hasher};
use std::panic;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{mpsc, Arc, Mutex};

thread_local!(static STATE: Cell<u64> = const { Cell::new(1) });
static DROPPED: AtomicU64 = AtomicU64::new(0);

fn random(limit: u64) -> u64 {
    STATE.set(STATE.get().wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407));
    (STATE.get() >> 33) % limit
}

fn word() -> String {
    (0..1 + random(8)).map(|_| ['a', 'e', 'n', 't', 'ß', 'é', '木'][random(7) as usize]).collect()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn collections<T: Ord + Hash + Clone + Debug>(make: fn() -> T) -> u64 {
    let mut items: Vec<T> = (0..600).map(|_| make()).collect();
    let mut counts: HashMap<T, u32, BuildHasherDefault<DefaultHasher>> = HashMap::default();
    let mut places = BTreeMap::new();
    for (place, item) in items.iter().enumerate() {
        *counts.entry(item.clone()).or_default() += 1;
        if places.insert(item.clone(), place).is_some() {
            places.remove(item);
        }
    }
    let early: BTreeSet<&T> = items[..200].iter().collect();
    let shared = early.intersection(&places.keys().collect()).count();
    let mut queue: VecDeque<T> = items.iter().cloned().collect::<BinaryHeap<T>>().into_sorted_vec().into();
    queue.rotate_left(77);
    queue.make_contiguous().sort_unstable_by(|a, b| b.cmp(a));
    items.sort();
    items.dedup();
    hash((counts.len(), shared, &queue, format!("{:#?}", &items[..20])))
}

fn text() -> u64 {
    let mut page = String::new();
    for _ in 0..300 {
        let number = random(1_000_000) as f64 / 7.0;
        writeln!(page, "{:>10}, {number}, {:.3e}, {:#x}", word(), number as f32, random(5000)).unwrap();
    }
    let total: f64 = page.lines().filter_map(|line| line.split(", ").nth(1)?.parse::<f64>().ok()).sum();
    let shouted = page.to_uppercase().replace("SS", "s");
    hash((total.to_bits(), shouted.matches("TA").count(), String::from_utf8_lossy(&page.as_bytes()[3..999])))
}

fn numbers() -> u64 {
    let modulus = (1u128 << 63) - 25;
    let power = (0..3000).fold(random(1000) as u128 + 2, |x, i| (x * x + i) % modulus);
    let samples: Vec<i16> = (0..4000).map(|_| random(65536) as i16).collect();
    let mixed: i64 = samples.windows(2).map(|pair| pair[0].saturating_add(pair[1]) as i64).sum();
    let bits: u32 = samples.iter().map(|s| s.count_ones() + s.rotate_left(3).leading_zeros()).sum();
    hash((power.to_string(), (power as i128).checked_mul(-(mixed as i128)), bits, (mixed as f32 * 0.3) as u8))
}

struct Guard(u64);

impl Drop for Guard {
    fn drop(&mut self) {
        DROPPED.fetch_add(self.0, Ordering::Relaxed);
    }
}

fn descend(depth: u64, table: &[u64], log: &Rc<RefCell<Vec<Box<dyn Fn() -> u64>>>>) -> u64 {
    let _guard = Guard(depth);
    log.borrow_mut().push(Box::new(move || depth * depth));
    match depth {
        0 => table[random(8) as usize].checked_sub(2).expect("too small"),
        _ => descend(depth - 1, table, &log.clone()) + depth,
    }
}

fn panics() -> u64 {
    let log = Rc::new(RefCell::new(Vec::new()));
    let outcomes: Vec<_> = (0..20)
        .map(|depth| panic::catch_unwind(panic::AssertUnwindSafe(|| descend(depth % 7, &[1, 2, 3, 4, 5], &log))))
        .map(|outcome| outcome.map_err(|payload| payload.downcast_ref::<String>().cloned()))
        .collect();
    let logged: u64 = log.borrow().iter().map(|entry| entry()).sum();
    hash((outcomes, logged, Rc::strong_count(&log), DROPPED.load(Ordering::SeqCst)))
}

fn threads() -> u64 {
    let total = Arc::new(Mutex::new(0));
    let (sender, receiver) = mpsc::channel();
    let workers: Vec<_> = (0..3)
        .map(|id| {
            let (total, sender) = (total.clone(), sender.clone());
            std::thread::spawn(move || {
                for _ in 0..200 {
                    *total.lock().unwrap() += id;
                    sender.send(random(1000)).unwrap();
                }
                assert_ne!(id, 1);
            })
        })
        .collect();
    drop(sender);
    let failures = workers.into_iter().filter_map(|worker| worker.join().err()).count();
    let total = *total.lock().unwrap();
    hash((receiver.iter().sum::<u64>(), failures, total))
}

fn main() {
    let scale: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    panic::set_hook(Box::new(|_| {}));
    let stops: [(&str, fn() -> u64); 8] = [
        ("integers", || collections(|| random(900) as u16)),
        ("strings", || collections(word)),
        ("tuples", || collections(|| (random(9) as i8, (random(3) > 0).then(|| random(50) as u128)))),
        ("vectors", || collections(|| vec![random(30) as u32; random(9) as usize])),
        ("text", text),
        ("numbers", numbers),
        ("panics", panics),
        ("threads", threads),
    ];
    for (name, run) in stops {
        println!("{name:10}{:x}", (0..2 * scale).fold(0, |sum, _| hash((sum, run()))));
    }
}
