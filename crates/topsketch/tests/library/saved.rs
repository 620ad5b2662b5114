//! The saved form. The files in `fixtures/v1` are never rewritten: every version must open them.

use topsketch::internal::{read_bundle, write_bundle};
use topsketch::{
    Algorithm, AsKey, Bundle, Conservative, CountMin, Error, Header, Label, Summary, TopK,
    saved_parts,
};

use crate::support::Exact;

/// What each fixture counted: key `n` has weight `3000 / n`, in three passes.
fn stream<T>(key: impl Fn(i64) -> T) -> impl Iterator<Item = (T, u64)> {
    (0..900).map(|at| at * 7 % 300 + 1).map(move |n| (key(n), 1000 / n as u64))
}

fn text(n: i64) -> String {
    format!("key-{n}-é").repeat(n as usize % 6 + 1)
}

fn signed(n: i64) -> i64 {
    (n - 5) << (n % 50)
}

fn filled<S: Summary, T: AsKey<S::Key>>(mut summary: S, key: impl Fn(i64) -> T) -> S {
    stream(key).for_each(|(key, weight)| summary.add(key, weight).unwrap());
    summary
}

fn exact<T: Ord + Clone + std::fmt::Debug>(key: impl Fn(i64) -> T) -> Exact<T> {
    let mut exact = Exact::of([]);
    stream(key).for_each(|(key, weight)| exact.add(key, weight));
    exact
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/v1/{name}.tsk", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn version_1_top_ks_open_and_count_on() {
    for algorithm in Algorithm::ALL {
        let mut texts = TopK::<str>::from_bytes(&fixture(&format!("{algorithm}-text"))).unwrap();
        let integers = TopK::<i64>::from_bytes(&fixture(&format!("{algorithm}-signed"))).unwrap();
        assert_eq!((texts.algorithm(), texts.memory()), (*algorithm, Some(4096)));
        exact(signed).check(&integers);
        assert_eq!(integers.chart(1).rows()[0].key, signed(1));

        let mut exact = exact(text);
        exact.check(&texts);
        let before = texts.estimate(text(1));
        texts.add(text(1), 5).unwrap();
        exact.add(text(1), 5);
        exact.check(&texts);
        assert!(before > 2500 && texts.estimate(text(1)) == before + 5, "{algorithm}");
    }
    let whole = TopK::<i64>::from_bytes(&fixture("leaders-exact")).unwrap();
    assert_eq!(whole.chart(1000), filled(TopK::<i64>::new(), signed).chart(1000));
}

/// A Count-Min's bytes follow from its hashes alone, so this pins them, for keys of many lengths.
#[test]
fn version_1_sketches_are_what_this_version_builds() {
    let plain = CountMin::<str>::builder().dimensions(50, 4).seed(9).build().unwrap();
    assert_eq!(filled(plain, text).to_bytes(), fixture("plain"));
    let conservative =
        CountMin::<i64, Conservative>::builder().dimensions(50, 4).seed(9).build().unwrap();
    assert_eq!(filled(conservative, signed).to_bytes(), fixture("conservative"));
    let spark = CountMin::<[u8]>::builder().dimensions(50, 4).spark(9).build().unwrap();
    assert_eq!(filled(spark, text).to_bytes(), fixture("spark"));
    exact(text).check_bounds(&CountMin::<str>::from_bytes(&fixture("plain")).unwrap());
}

#[test]
fn cut_altered_foreign_and_newer_bytes_are_refused() {
    let bytes = fixture("leaders-text");
    let load = |bytes: &[u8]| TopK::<str>::from_bytes(bytes).unwrap_err();
    for len in 1..bytes.len() {
        assert!(load(&bytes[..len]).to_string().contains("cut short"));
    }
    for at in 0..bytes.len() {
        let mut altered = bytes.clone();
        altered[at] ^= 4;
        match at {
            0..8 => assert_eq!(load(&altered), Error::Foreign),
            8..10 => assert!(matches!(load(&altered), Error::Newer { .. })),
            _ => assert!(matches!(load(&altered), Error::Damaged { .. })),
        }
    }
    assert_eq!(load(b""), Error::Foreign);
    assert!(load(&[&bytes[..], b"\n"].concat()).to_string().contains("more follows"));
}

#[test]
fn the_wrong_kind_is_refused_by_name() {
    let message = |error: Option<Error>| error.unwrap().to_string();
    let found = message(TopK::<u64>::from_bytes(&fixture("leaders-text")).err());
    assert_eq!(found, "the saved summary holds text, not unsigned integers");
    let found = message(CountMin::<i64>::from_bytes(&fixture("conservative")).err());
    assert_eq!(found, "the saved summary holds a conservative Count-Min, not a plain Count-Min");
    assert!(TopK::<[u8]>::from_bytes(&fixture("leaders-text")).is_ok());

    let mut bytes = TopK::<[u8]>::new();
    bytes.add(b"\xff", 1).unwrap();
    assert!(message(TopK::<str>::from_bytes(&bytes.to_bytes()).err()).contains("not UTF-8"));
}

/// Each byte is altered and the checksum mended. Whatever still loads must be safe to use.
#[test]
fn forged_bytes_neither_panic_nor_allocate_much() {
    fn forge<S: Summary>(name: &str, use_it: impl Fn(S)) {
        let bytes = fixture(name);
        let end = bytes.len() - 4;
        for (at, byte) in (10..end).flat_map(|at| [0, 1, 0x7f, 0xff].map(|byte| (at, byte))) {
            let forged = forged(&bytes, at, byte);
            let mut loaded = None;
            let most =
                allocation_counter::measure(|| loaded = S::from_bytes(&forged).ok()).bytes_max;
            assert!(most < 1 << 20, "{name}, byte {at}: {most} bytes");
            // What loads is what its header says, whichever byte was changed.
            if let Some(summary) = &loaded {
                let [claimed, own] =
                    [&forged, &summary.to_bytes()].map(|bytes| Header::read(bytes).unwrap());
                assert_eq!(
                    (claimed.kind, claimed.total),
                    (own.kind, summary.total()),
                    "{name}, byte {at}"
                );
            }
            loaded.into_iter().for_each(&use_it);
        }
    }
    for algorithm in Algorithm::ALL {
        forge(&format!("{algorithm}-text"), |mut top: TopK<str>| {
            _ = top.merge(&top.clone());
            _ = top.add_all((0..40).map(text));
            _ = top.add("heavy", u64::MAX - top.total());
            assert!(
                top.chart(5)
                    .rows()
                    .iter()
                    .all(|row| row.lower <= row.upper && row.upper <= top.total())
            );
        });
    }
    forge("spark", |mut sketch: CountMin<str>| {
        _ = sketch.subtract(&sketch.clone());
        _ = sketch.add("heavy", u64::MAX - sketch.total());
        assert!(sketch.estimate("heavy") <= sketch.total());
    });
}

/// The bytes with one replaced, and the checksum mended.
fn forged(bytes: &[u8], at: usize, byte: u8) -> Vec<u8> {
    let mut forged = bytes[..bytes.len() - 4].to_vec();
    forged[at] = byte;
    forged.extend(crc32fast::hash(&forged).to_le_bytes());
    forged
}

#[test]
fn saved_settings_that_nothing_could_have_made_are_refused() {
    let builder = TopK::<u64>::builder().algorithm(Algorithm::CountMin);
    let heap = builder.dimensions(3, 1).build().unwrap().to_bytes();
    // The body starts with the budget, two settings, the depth and the flag of a subtraction.
    let error = TopK::<u64>::from_bytes(&forged(&heap, 40, 1)).unwrap_err();
    assert!(error.to_string().contains("contradict"), "{error}");

    let sketch = CountMin::<u64, Conservative>::with_dimensions(3, 1).unwrap().to_bytes();
    assert!(CountMin::<u64, Conservative>::from_bytes(&forged(&sketch, 38, 1)).is_err());
    let spark = CountMin::<u64>::builder().dimensions(1, 2).spark(1).build().unwrap().to_bytes();
    assert!(CountMin::<u64>::from_bytes(&spark).is_ok());
    assert!(CountMin::<u64>::from_bytes(&forged(&forged(&spark, 36, 2), 37, 1)).is_err());

    let mut bundle = Bundle::new(TopK::<u64>::new());
    bundle.add(Label::new(Some((77, 78)), None), TopK::new()).unwrap();
    let bytes = bundle.to_bytes();
    let end = bytes.windows(2).position(|times| times == [77, 78]).unwrap() + 1;
    let empty_slice = forged(&bytes, end, 77);
    assert!(saved_parts(&empty_slice).unwrap().next().unwrap().is_err());
}

#[test]
fn an_unknown_kind_or_type_of_key_is_from_a_newer_version() {
    let bytes = fixture("leaders-text");
    for (at, number) in [(10, 8), (10, 0x88), (11, 5)] {
        let error = Header::read(&forged(&bytes, at, number)).unwrap_err();
        assert!(
            matches!(error, Error::Newer { .. })
                && error.to_string().contains("from a newer version")
        );
        assert!(matches!(Header::read(&forged(&bytes, at, 0)), Err(Error::Damaged { .. })));
    }
}

#[test]
fn a_budget_below_what_the_counters_need_is_refused() {
    for &algorithm in &Algorithm::ALL[1..] {
        let top = TopK::<str>::builder().algorithm(algorithm).memory(1 << 20).build().unwrap();
        let bytes = filled(top, text).to_bytes();
        assert!(TopK::<str>::from_bytes_within(&bytes, 1 << 20).is_ok());
        // The last byte of the budget, which becomes 16 KiB.
        let error = TopK::<str>::from_bytes_within(&forged(&bytes, 38, 1), 1 << 20).unwrap_err();
        assert!(error.to_string().contains("need more than its budget"), "{algorithm}: {error}");
    }
}

#[test]
fn a_bundle_in_a_stream_is_the_one_in_memory() {
    type Failure = Box<dyn std::error::Error>;
    let read = |bytes: &[u8]| {
        let mut parts = Vec::new();
        let visit = |label: Option<Label>, saved: &[u8]| {
            parts.extend(label.zip(Some(saved.to_vec())));
            Ok(())
        };
        read_bundle::<Failure>(bytes, visit).map(|()| parts).map_err(|error| error.to_string())
    };
    // The last is longer than what the writer keeps, and than the reader's first look.
    for (groups, key_bytes) in [(0, 0), (1, 5), (30, 5), (40, 500_000)] {
        let mut bundle = Bundle::new(TopK::<[u8]>::new());
        for group in 0..groups {
            let mut top = TopK::new();
            top.add(vec![group; key_bytes], 3).unwrap();
            bundle.add(Label::new(Some((-5, 5)), Some(vec![group])), top).unwrap();
        }
        let parts: Vec<_> =
            bundle.iter().map(|(label, top)| (label.clone(), top.to_bytes())).collect();
        let mut written = Vec::new();
        write_bundle::<_, Failure>(&bundle.like().to_bytes(), &parts, Clone::clone, &mut written)
            .unwrap();
        assert!(written == bundle.to_bytes() && read(&written) == Ok(parts));
        for at in
            (0..written.len()).step_by(1 + written.len() / if key_bytes > 5 { 3 } else { 500 })
        {
            let mut altered = written.clone();
            altered[at] ^= 4;
            for bytes in [&written[..at], &altered, &[&written[..], b"\n"].concat()] {
                assert_eq!(read(bytes).unwrap_err(), Header::read(bytes).unwrap_err().to_string());
            }
        }
    }
}
