//! `RESTORE`'s payloads. The checksum is mended, so that the body is read.

// The server's unit tests come with its files, and are run there.
#![cfg(not(test))]
#![no_main]

/// The server's own files, without the rest of it.
#[path = "../../../crates/topsketch-server/src/keys"]
#[allow(dead_code)]
mod keys {
    mod count_min;
    pub mod dump;
    mod heavy_keeper;
    mod murmur;
    mod pages;
    mod value;

    pub use count_min::CountMin;
    pub use heavy_keeper::{Decay, HeavyKeeper, Slot};
    pub use value::{MAX_DEPTH, Value};
}

use crc::{CRC_64_REDIS, Crc};
use keys::{Value, dump};

const CRC: Crc<u64> = Crc::<u64>::new(&CRC_64_REDIS);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((signed, _)) = bytes.split_last_chunk::<8>() else { return };
    let payload = [signed, &CRC.checksum(signed).to_le_bytes()].concat();
    let Ok(mut value) = dump::read(&payload, 1 << 20) else { return };
    for weight in [1, 50, 100_000] {
        let item = vec![b'x'; weight as usize % 7];
        match &mut value {
            Value::CountMin(sketch) => {
                assert_eq!(sketch.add(&item, weight), sketch.estimate(&item))
            }
            Value::TopK(top) => {
                top.add(&item, weight as u32);
                _ = (top.list(), top.lists(&item), top.estimate(&item));
            }
            Value::Text(_) => {}
        }
    }
    let written = dump::write(&value);
    assert!(
        dump::write(&dump::read(&written, 2 << 20).expect("it reads what it wrote")) == written
    );
});
