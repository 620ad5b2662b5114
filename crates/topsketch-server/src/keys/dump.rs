//! The payload of `DUMP` and `RESTORE`, which is a value as Redis's RDB files have it.

use std::borrow::Cow;

use crc::{CRC_64_REDIS, Crc, Digest, Table};

use super::heavy_keeper::{Bucket, fingerprint};
use super::{CountMin, Decay, HeavyKeeper, MAX_DEPTH, Slot, Value};

static CRC: Crc<u64, Table<16>> = Crc::<u64, Table<16>>::new(&CRC_64_REDIS);

/// Every Redis with the module reads version 9, and 8.8 writes 14.
const WRITTEN_VERSION: u16 = 9;
const NEWEST_VERSION: u16 = 14;

const STRING_TYPE: u8 = 0;
const MODULE_TYPE: u8 = 7;
const COUNT_MIN_ID: u64 = 0x08c4_a4f9_360f_1000;
const TOP_K_ID: u64 = 0x4e8a_4af9_360f_1000;

/// What a module's field starts with.
const END: u8 = 0;
const UNSIGNED: u8 = 2;
const DOUBLE: u8 = 4;
const STRING: u8 = 5;

/// Six 32-bit words: the fingerprint, the item's length, two of an address, the count and padding.
const SLOT_BYTES: usize = 24;

const PART_BYTES: usize = 64 << 10;

/// Three bytes of LZF give at most 264.
const MAX_LZF_RATIO: usize = 88;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("ERR DUMP payload version or checksum are wrong")]
    Footer,
    #[error("ERR Bad data format")]
    Format,
    #[error("OOM the value needs more memory than is left, or than the 256 MiB that one may take")]
    Memory,
}

pub fn write(value: &Value) -> Vec<u8> {
    let mut payload = Vec::with_capacity(value.bytes() + 64);
    write_in_parts(value, &mut |part| payload.extend_from_slice(part));
    payload
}

pub fn write_in_parts(value: &Value, take: &mut dyn FnMut(&[u8])) {
    let mut out = Writer { bytes: Vec::new(), checksum: CRC.digest(), take };
    match value {
        Value::Text(text) => {
            out.bytes.push(STRING_TYPE);
            out.length(text.len() as u64);
            for part in text.chunks(PART_BYTES) {
                out.bytes.extend_from_slice(part);
                out.flush();
            }
        }
        Value::CountMin(sketch) => {
            out.module(
                COUNT_MIN_ID,
                [sketch.width.into(), sketch.depth.into(), sketch.total as u64],
            );
            out.words(sketch.cells.len(), sketch.cells.iter());
            out.bytes.push(END);
        }
        Value::TopK(top) => out.top_k(top),
    }
    out.bytes.extend(WRITTEN_VERSION.to_le_bytes());
    out.flush();
    (out.take)(&out.checksum.finalize().to_le_bytes());
}

struct Writer<'a> {
    bytes: Vec<u8>,
    checksum: Digest<'static, u64, Table<16>>,
    take: &'a mut dyn FnMut(&[u8]),
}

impl Writer<'_> {
    fn flush(&mut self) {
        self.checksum.update(&self.bytes);
        (self.take)(&self.bytes);
        self.bytes.clear();
    }

    fn length(&mut self, length: u64) {
        let bytes = length.to_be_bytes();
        match length {
            ..0x40 => self.bytes.push(bytes[7]),
            0x40..0x4000 => self.bytes.extend([0x40 | bytes[6], bytes[7]]),
            0x4000..0x1_0000_0000 => self.bytes.extend([0x80].iter().chain(&bytes[4..])),
            _ => self.bytes.extend([0x81].iter().chain(&bytes)),
        }
    }

    fn module(&mut self, id: u64, numbers: [u64; 3]) {
        self.bytes.push(MODULE_TYPE);
        self.length(id);
        for number in numbers {
            self.bytes.push(UNSIGNED);
            self.length(number);
        }
    }

    fn words(&mut self, count: usize, words: impl Iterator<Item = u32>) {
        self.bytes.push(STRING);
        self.length(4 * count as u64);
        words.for_each(|word| {
            self.bytes.extend(word.to_le_bytes());
            if self.bytes.len() >= PART_BYTES {
                self.flush();
            }
        });
    }

    fn top_k(&mut self, top: &HeavyKeeper) {
        let slots = top.slots();
        self.module(TOP_K_ID, [slots.len() as u64, top.width.into(), top.depth.into()]);
        self.bytes.push(DOUBLE);
        self.bytes.extend(top.decay.base.to_le_bytes());
        self.words(
            2 * top.buckets.len(),
            top.buckets.iter().flat_map(|bucket| [bucket.fingerprint, bucket.count]),
        );
        let record = |slot: &Slot| match &slot.item {
            Some(item) => [fingerprint(item), item.len() as u32, 0, 0, slot.count, 0],
            None => [0; 6],
        };
        self.words(6 * slots.len(), slots.iter().flat_map(record));
        for slot in slots {
            // Redis takes a lone terminator for a vacant slot, so the empty item gets two.
            let item = slot
                .item
                .as_deref()
                .map_or(&b""[..], |item| if item.is_empty() { b"\0" } else { item });
            self.bytes.push(STRING);
            self.length(item.len() as u64 + 1);
            self.bytes.extend(item.iter().chain(&[0]));
        }
        self.bytes.push(END);
    }
}

/// Nothing is allocated that would take the value past `room` bytes, or that the payload's own
/// length does not account for.
pub fn read(payload: &[u8], room: usize) -> Result<Value, ReadError> {
    let (signed, checksum) = payload.split_last_chunk().ok_or(ReadError::Footer)?;
    let (bytes, version) = signed.split_last_chunk().ok_or(ReadError::Footer)?;
    if u16::from_le_bytes(*version) > NEWEST_VERSION
        || CRC.checksum(signed) != u64::from_le_bytes(*checksum)
    {
        return Err(ReadError::Footer);
    }
    let mut reader = Reader { bytes, room };
    let value = match reader.take_array()? {
        [STRING_TYPE] => return reader.paid_string().map(|text| Value::Text(text.into())),
        [MODULE_TYPE] => match reader.length()? {
            COUNT_MIN_ID => Value::CountMin(reader.count_min()?),
            TOP_K_ID => Value::TopK(reader.top_k()?.into()),
            _ => return Err(ReadError::Format),
        },
        _ => return Err(ReadError::Format),
    };
    reader.expect(END).map(|_| value)
}

struct Reader<'a> {
    bytes: &'a [u8],
    room: usize,
}

fn ensure(is_sound: bool) -> Result<(), ReadError> {
    is_sound.then_some(()).ok_or(ReadError::Format)
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}

impl<'a> Reader<'a> {
    fn take(&mut self, len: u64) -> Result<&'a [u8], ReadError> {
        self.bytes.split_off(..len.try_into().unwrap_or(usize::MAX)).ok_or(ReadError::Format)
    }

    fn take_array<const N: usize>(&mut self) -> Result<[u8; N], ReadError> {
        self.take(N as u64)?.try_into().map_err(|_| ReadError::Format)
    }

    fn expect(&mut self, opcode: u8) -> Result<&mut Self, ReadError> {
        ensure(self.take_array()? == [opcode]).map(|()| self)
    }

    fn pay(&mut self, bytes: u64) -> Result<(), ReadError> {
        self.room = (self.room as u64).checked_sub(bytes).ok_or(ReadError::Memory)? as usize;
        Ok(())
    }

    fn length(&mut self) -> Result<u64, ReadError> {
        Ok(match self.take_array()? {
            [first @ ..0x40] => first.into(),
            [first @ 0x40..0x80] => u16::from_be_bytes([first & 0x3f, self.take(1)?[0]]).into(),
            [0x80] => u32::from_be_bytes(self.take_array()?).into(),
            [0x81] => u64::from_be_bytes(self.take_array()?),
            _ => return Err(ReadError::Format),
        })
    }

    fn dimension(&mut self, most: u64) -> Result<u64, ReadError> {
        Some(self.expect(UNSIGNED)?.length()?)
            .filter(|size| (1..=most).contains(size))
            .ok_or(ReadError::Format)
    }

    /// `admit` is told the length before any of it is allocated.
    fn string(
        &mut self,
        admit: impl FnOnce(&mut Self, u64) -> Result<(), ReadError>,
    ) -> Result<Cow<'a, [u8]>, ReadError> {
        let text: Cow<[u8]> = match *self.bytes.first().ok_or(ReadError::Format)? {
            0xc3 => {
                self.take(1)?;
                let (packed, len) = (self.length()?, self.length()?);
                let packed = self.take(packed)?;
                ensure(len <= (MAX_LZF_RATIO * packed.len()) as u64)?;
                admit(self, len)?;
                let text = lzf::decompress(packed, len as usize)
                    .ok()
                    .filter(|text| text.len() as u64 == len);
                return text.map(Cow::from).ok_or(ReadError::Format);
            }
            form @ 0xc0..=0xc2 => {
                let bytes = &self.take(1 + (1 << (form - 0xc0)))?[1..];
                let sign = i32::from(bytes[bytes.len() - 1] as i8 >> 7);
                let integer =
                    bytes.iter().rev().fold(sign, |sum, &byte| sum << 8 | i32::from(byte));
                integer.to_string().into_bytes().into()
            }
            _ => self.length().and_then(|len| self.take(len))?.into(),
        };
        admit(self, text.len() as u64).map(|()| text)
    }

    fn paid_string(&mut self) -> Result<Cow<'a, [u8]>, ReadError> {
        self.string(Self::pay)
    }

    /// A field of `expected` bytes, for something that takes `cost` in memory.
    fn sized(&mut self, expected: u64, cost: u64) -> Result<Cow<'a, [u8]>, ReadError> {
        self.expect(STRING)?
            .string(|reader, len| ensure(len == expected).and_then(|()| reader.pay(cost)))
    }

    fn count_min(&mut self) -> Result<CountMin, ReadError> {
        let (width, depth) = (self.dimension(u32::MAX.into())?, self.dimension(MAX_DEPTH)?);
        let total = self.expect(UNSIGNED)?.length()?.try_into().unwrap_or(i64::MAX);
        let bytes = CountMin::bytes_of(width, depth);
        let cells = words(&self.sized(bytes, bytes)?).collect();
        Ok(CountMin { width: width as u32, depth: depth as u32, total, cells })
    }

    fn top_k(&mut self) -> Result<HeavyKeeper, ReadError> {
        let most = u32::MAX.into();
        let (k, width, depth) =
            (self.dimension(most)?, self.dimension(most)?, self.dimension(MAX_DEPTH)?);
        let decay = Decay::new(f64::from_le_bytes(self.expect(DOUBLE)?.take_array()?))
            .ok_or(ReadError::Format)?;
        let buckets = self.sized(8 * width * depth, HeavyKeeper::bytes_of(k, width, depth))?;
        let records = self.sized(SLOT_BYTES as u64 * k, 0)?;
        let slots = records
            .as_chunks()
            .0
            .iter()
            .map(|record| self.slot(record))
            .collect::<Result<_, _>>()?;
        let mut top = HeavyKeeper::new(slots, width as u32, depth as u32, decay);
        for (at, bytes) in buckets.as_chunks().0.iter().enumerate() {
            let bucket = &mut top.buckets[at];
            let both = u64::from_le_bytes(*bytes);
            *bucket = Bucket { fingerprint: both as u32, count: (both >> 32) as u32 };
        }
        Ok(top)
    }

    fn slot(&mut self, record: &[u8; SLOT_BYTES]) -> Result<Slot, ReadError> {
        let word = |at: usize| u32::from_le_bytes(record.as_chunks().0[at]);
        let (fingerprint, len, count) = (word(0), word(1) as usize, word(4));
        let text = self.expect(STRING)?.string(|reader, len| reader.pay(len.saturating_sub(1)))?;
        let (_, item) = text.split_last().ok_or(ReadError::Format)?;
        let is_vacant = (fingerprint, len, count) == (0, 0, 0) && item.is_empty();
        // Redis cuts an item at its first NUL, and keeps the whole length.
        Ok(Slot { item: (!is_vacant).then(|| item[..len.min(item.len())].into()), count })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn top() -> Value {
        let mut top =
            HeavyKeeper::new(vec![Slot::default(); 4].into(), 3, 2, Decay::new(0.9).unwrap());
        [&b""[..], b"a\0b", b"12"].into_iter().for_each(|item| _ = top.add(item, 5));
        Value::TopK(top.into())
    }

    fn signed(mut payload: Vec<u8>) -> Vec<u8> {
        payload.extend(WRITTEN_VERSION.to_le_bytes());
        payload.extend(CRC.checksum(&payload).to_le_bytes());
        payload
    }

    #[test]
    fn a_claimed_size_is_checked_before_it_is_allocated() {
        let mut out = Writer { bytes: Vec::new(), checksum: CRC.digest(), take: &mut |_| () };
        out.module(COUNT_MIN_ID, [1 << 31, 1024, 0]);
        out.bytes.extend([STRING, 0xc3, 3]);
        out.length(1 << 43);
        out.bytes.extend([0xe0, 0xff, 0, END]);
        assert_eq!(read(&signed(out.bytes), usize::MAX).err(), Some(ReadError::Format));
        assert_eq!(read(&write(&top()), 100).err(), Some(ReadError::Memory));
    }

    proptest! {
        #![proptest_config(crate::seeded(20_000))]

        #[test]
        fn an_altered_payload_is_refused_or_works(changes: [(prop::sample::Index, u8); 2], kind in 0..3usize) {
            let values = [top(), Value::CountMin(CountMin::new(3, 2)), Value::Text(b"text"[..].into())];
            let mut payload = write(&values[kind]);
            payload.truncate(payload.len() - 10);
            changes.iter().for_each(|(at, byte)| *at.get_mut(&mut payload) = *byte);
            if let Ok(mut value) = read(&signed(payload), 1 << 20) {
                match &mut value {
                    Value::CountMin(sketch) => _ = sketch.add(b"x", i64::MAX),
                    Value::TopK(top) => _ = [top.add(b"x", 1), top.add(b"y", 100_000)],
                    Value::Text(_) => {}
                }
                prop_assert_eq!(write(&read(&write(&value), 1 << 20).unwrap()), write(&value));
            }
        }
    }
}
