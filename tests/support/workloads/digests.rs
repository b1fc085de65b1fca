//! Hashes on many threads, with crates that bring generics, SIMD, atomics and unwinding into a build.

use rayon::prelude::*;
use sha2::{Digest, Sha256, Sha512};
use std::collections::BTreeMap;

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn message(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8).collect()
}

fn digests(length: usize) -> [String; 3] {
    let data = message(length);
    [hex(&Sha256::digest(&data)), hex(&Sha512::digest(&data)), hex(blake3::hash(&data).as_bytes())]
}

fn in_parallel(count: usize) -> BTreeMap<usize, [String; 3]> {
    let (sender, receiver) = crossbeam_channel::unbounded();
    (0..count).into_par_iter().for_each(|step| sender.send((step, digests(step * 997))).unwrap());
    drop(sender);
    receiver.into_iter().collect()
}

fn main() {
    let mut all: Vec<String> = in_parallel(50).into_values().flatten().collect();
    all.par_sort();
    println!("{}", hex(&Sha256::digest(all.concat())));
}

#[test]
fn the_empty_message_has_its_published_digests() {
    let [short, long, blake] = digests(0);
    assert!(short.starts_with("e3b0c44298fc1c14") && long.starts_with("cf83e1357eefb8bd"));
    assert!(blake.starts_with("af1349b9f5f9a1a6"));
}

#[test]
fn threads_and_pieces_change_nothing() {
    assert!(in_parallel(30).into_iter().all(|(step, found)| found == digests(step * 997)));
    let mut hasher = blake3::Hasher::new();
    message(100_000).chunks(61).for_each(|piece| drop(hasher.update(piece)));
    assert_eq!(hasher.finalize(), blake3::hash(&message(100_000)));
}

#[test]
#[should_panic(expected = "seventy")]
fn a_panic_crosses_threads() {
    (0..100).into_par_iter().for_each(|number| assert!(number != 70, "seventy"));
}
