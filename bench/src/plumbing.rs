//! Two small parts that are written by hand, beside the libraries that would do their jobs.

use std::hint::black_box;
use std::io::Write;

use anyhow::Result;
use hashbrown::HashTable;
use redis_protocol::resp2::decode::decode_range;
use redis_protocol::resp2::types::RangeFrame;
use topsketch::internal::Index;

use crate::hour::{EVENTS, Item, ranks};
use crate::race::{Contender, Lap, race, timed};
use crate::redis::request::{Limits, Parser};

/// About as many counters as Space-Saving has for integers in 64 KiB.
const SLOTS: usize = 1024;

/// A contender whose `work` must give `expected`.
fn checked<'a>(name: &str, expected: usize, work: impl Fn() -> usize + 'a) -> Contender<'a> {
    Contender::new(name, move || {
        let time = timed(|| assert_eq!(black_box(work()), expected));
        Lap { time, remark: String::new(), counts: true }
    })
}

/// The classic algorithms' use of their index: find a key, or else put it in the place of another.
pub fn index() -> Result<()> {
    for skew in [1.0, 0.7] {
        u64::with_events(&ranks(1_000_000, skew), |hashes| {
            let hits = hits_in_hash_table(hashes);
            let ours = checked("topsketch", hits, || hits_in_index(hashes));
            let peer = checked("hashbrown::HashTable", hits, || hits_in_hash_table(hashes));
            race(&format!("Find or replace, skew {skew}"), vec![(ours, Some(1.0))], vec![peer]);
        });
    }
    Ok(())
}

fn hits_in_index(hashes: &[u64]) -> usize {
    let (mut index, mut next, mut hits) = (Index::new(SLOTS), 0, 0);
    let mut slots = Vec::from_iter((0..SLOTS as u32).map(|slot| {
        let hash = unused_hash(slot);
        (hash, index.insert(hash, slot))
    }));
    for &hash in hashes {
        if index.find(hash, |slot| slots[slot].0 == hash).is_some() {
            hits += 1;
            continue;
        }
        index.remove(slots[next].1);
        slots[next] = (hash, index.insert(hash, next as u32));
        next = (next + 1) % SLOTS;
    }
    hits
}

fn hits_in_hash_table(hashes: &[u64]) -> usize {
    let (mut table, mut next, mut hits) = (HashTable::with_capacity(2 * SLOTS), 0, 0);
    let mut slots = Vec::from_iter((0..SLOTS as u32).map(unused_hash));
    for slot in 0..SLOTS as u32 {
        table.insert_unique(unused_hash(slot), slot, |&slot| unused_hash(slot));
    }
    for &hash in hashes {
        if table.find(hash, |&slot| slots[slot as usize] == hash).is_some() {
            hits += 1;
            continue;
        }
        table.find_entry(slots[next], |&slot| slot == next as u32).expect("it is filed").remove();
        slots[next] = hash;
        table.insert_unique(hash, next as u32, |&slot| slots[slot as usize]);
        next = (next + 1) % SLOTS;
    }
    hits
}

/// What a slot starts with.
fn unused_hash(slot: u32) -> u64 {
    (u64::from(slot) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// A pipeline of `CMS.INCRBY`, cut into its words.
pub fn resp() -> Result<()> {
    let (mut input, mut item_bytes) = (Vec::new(), 0);
    str::with_events(&ranks(1_000_000, 1.0), |items| {
        items.iter().try_for_each(|item| {
            let len = item.len();
            item_bytes += len;
            write!(input, "*4\r\n$10\r\nCMS.INCRBY\r\n$1\r\ns\r\n${len}\r\n{item}\r\n$1\r\n1\r\n")
        })
    })?;
    let ours = checked("topsketch", item_bytes, || {
        let (mut parser, mut rest, mut bytes) = (Parser::default(), &input[..], 0);
        for _ in 0..EVENTS {
            let request = parser.next(rest, Limits::USUAL).ok().flatten().expect("it is whole");
            bytes += request.words[2].len();
            rest = &rest[request.raw.len()..];
        }
        bytes
    });
    let peer = checked("redis-protocol", item_bytes, || {
        let (mut rest, mut bytes) = (&input[..], 0);
        while let Ok(Some((RangeFrame::Array(words), len))) = decode_range(rest) {
            let RangeFrame::BulkString((start, end)) = words[2] else { break };
            bytes += end - start;
            rest = &rest[len..];
        }
        bytes
    });
    race("A request of four words", vec![(ours, Some(1.0))], vec![peer]);
    Ok(())
}
