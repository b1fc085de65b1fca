//! Check SHA-2 and BLAKE3 against known answers, and print their sums of inputs long enough for every SIMD path.
use sha2::{Digest, Sha256, Sha512};

fn main() {
    assert!(format!("{:x}", Sha256::digest(b"abc")).starts_with("ba7816bf8f01cfea414140de5dae2223"));
    assert!(format!("{:x}", Sha512::digest(b"abc")).starts_with("ddaf35a193617abacc417349ae204131"));
    assert!(blake3::hash(b"").to_hex().starts_with("af1349b9f5f9a1a6a0404dea36dcc949"));
    let data: Vec<u8> = (0..200_000u32).map(|n| (n % 251) as u8).collect();
    let mut length = 1;
    while length < data.len() {
        let bytes = &data[..length];
        println!("{:x} {:x} {}", Sha256::digest(bytes), Sha512::digest(bytes), blake3::hash(bytes));
        length += 1 + length / 3;
    }
}
