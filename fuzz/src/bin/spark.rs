//! Spark's Count-Min bytes.

#![no_main]

use topsketch::CountMin;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(mut sketch) = CountMin::<[u8]>::from_spark_bytes(bytes) {
        assert!(sketch.to_spark_bytes().expect("it has Spark's layout") == bytes);
        topsketch_fuzz::exercise(&mut sketch);
    }
    if let Ok(sketch) = CountMin::<i64>::from_spark_bytes(bytes) {
        assert!([i64::MIN, -1, i64::MAX].iter().all(|&key| sketch.estimate(key) <= sketch.total()));
    }
});
