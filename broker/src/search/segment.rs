//! A file that says which passages hold each term. It is written once, and read where it lies.
//!
//! ```text
//! segment  = u32 size of head, sealed head, sealed bucket…
//! head     = u32 count of buckets, u32 offset of each bucket and of their end, u32 length of each passage
//! bucket   = (u64 key, varint size, postings)…
//! postings = (varint distance from the passage before, varint count)…
//! ```
//!
//! A key's remainder picks its bucket, so a query reads and verifies only the buckets of its own terms.

use std::fs::File;
use std::path::Path;

use memmap2::Mmap;

use super::seal::{DamagedIndex, seal, unseal};

const KEYS_PER_BUCKET: usize = 16;

/// How often a term is in a passage.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Posting {
    pub passage: u32,
    pub count: u32,
}

/// Returns the bytes of a segment. `lengths` has the number of terms in each passage, and each key's
/// postings are in order of passage.
pub fn encode(lengths: &[u32], mut lists: Vec<(u64, &[Posting])>) -> Vec<u8> {
    let buckets = lists.len() / KEYS_PER_BUCKET + 1;
    lists.sort_by_cached_key(|&(key, _)| bucket_of(key, buckets));
    let mut lists = lists.into_iter().peekable();
    let mut head = vec![buckets as u32, 0];
    let mut body = Vec::new();
    let mut bucket = Vec::new();
    let mut list = Vec::new();
    for index in 0..buckets {
        while let Some((key, postings)) = lists.next_if(|&(key, _)| bucket_of(key, buckets) == index) {
            let mut before = 0;
            for &Posting { passage, count } in postings {
                put_varint(passage - before, &mut list);
                put_varint(count, &mut list);
                before = passage;
            }
            bucket.extend(key.to_le_bytes());
            put_varint(list.len() as u32, &mut bucket);
            bucket.append(&mut list);
        }
        seal(&bucket, &mut body);
        bucket.clear();
        head.push(body.len() as u32);
    }
    let head: Vec<u8> = head.iter().chain(lengths).flat_map(|number| number.to_le_bytes()).collect();
    let mut sealed_head = Vec::new();
    seal(&head, &mut sealed_head);
    [&(sealed_head.len() as u32).to_le_bytes()[..], &sealed_head, &body].concat()
}

pub struct Segment {
    map: Mmap,
    /// These say where each bucket starts, and where the last one ends.
    offsets: Vec<usize>,
}

impl Segment {
    /// Opens a segment, and appends the length of each of its passages to `lengths`.
    pub fn open(path: &Path, lengths: &mut Vec<u32>) -> Result<Self, DamagedIndex> {
        let file = File::open(path).or(Err(DamagedIndex))?;
        // SAFETY: a segment is in the user's private data folder, and snaga never writes to one again.
        let map = unsafe { Mmap::map(&file) }.or(Err(DamagedIndex))?;
        let (size, rest) = map.split_first_chunk().ok_or(DamagedIndex)?;
        let (head, body) = rest.split_at_checked(u32::from_le_bytes(*size) as usize).ok_or(DamagedIndex)?;
        let mut numbers = unseal(head)?.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes));
        let buckets = numbers.next().filter(|&count| count > 0).ok_or(DamagedIndex)? as usize;
        let start = map.len() - body.len();
        let offsets = numbers.by_ref().take(buckets + 1).map(|offset| start + offset as usize).collect();
        lengths.extend(numbers);
        Ok(Self { map, offsets })
    }

    pub fn postings(&self, key: u64) -> Result<impl Iterator<Item = Posting>, DamagedIndex> {
        let mut list = self.list(key)?;
        let mut passage = 0;
        Ok(std::iter::from_fn(move || {
            passage += take_varint(&mut list)?;
            Some(Posting { passage, count: take_varint(&mut list)? })
        }))
    }

    /// Returns the encoded postings of `key`.
    fn list(&self, key: u64) -> Result<&[u8], DamagedIndex> {
        let index = bucket_of(key, self.offsets.len() - 1);
        let mut bucket =
            unseal(self.map.get(self.offsets[index]..self.offsets[index + 1]).ok_or(DamagedIndex)?)?;
        while let Some((found, mut rest)) = bucket.split_first_chunk() {
            let size = take_varint(&mut rest).ok_or(DamagedIndex)?;
            let list = rest.split_off(..size as usize).ok_or(DamagedIndex)?;
            if u64::from_le_bytes(*found) == key {
                return Ok(list);
            }
            bucket = rest;
        }
        Ok(&[])
    }
}

fn bucket_of(key: u64, buckets: usize) -> usize {
    (key % buckets as u64) as usize
}

fn put_varint(mut number: u32, bytes: &mut Vec<u8>) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn take_varint(bytes: &mut &[u8]) -> Option<u32> {
    let mut number = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = *bytes.split_off_first()?;
        number |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_to_any_byte_is_noticed() {
        let postings = [Posting { passage: 1, count: 300 }, Posting { passage: 70_000, count: 1 }];
        let bytes = encode(&[5, 7], (0..20).map(|key| (key, &postings[..])).collect());
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |bytes: &[u8]| -> Result<Vec<Vec<Posting>>, DamagedIndex> {
            std::fs::write(&file, bytes).unwrap();
            let segment = Segment::open(file.path(), &mut Vec::new())?;
            (0..20).map(|key| Ok(segment.postings(key)?.collect())).collect()
        };
        assert_eq!(read(&bytes).unwrap(), [postings; 20]);
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert!(read(&changed).is_err() && read(&bytes[..at]).is_err(), "byte {at}");
        }
    }
}
