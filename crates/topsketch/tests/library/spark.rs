//! Sketches recorded from Spark's own `CountMinSketch`.

use base64::prelude::*;
use serde_json::Value;
use topsketch::{CountMin, Error, Key};

fn empty<K: Key + ?Sized>(create: &Value) -> CountMin<K> {
    let builder = CountMin::builder().spark(create["seed"].as_i64().unwrap() as i32);
    let size = |name| create[name].as_u64().unwrap() as usize;
    match create["eps"].as_f64() {
        Some(epsilon) => builder.error(epsilon, 1.0 - create["confidence"].as_f64().unwrap()),
        None => builder.dimensions(size("width"), size("depth")),
    }
    .build()
    .unwrap()
}

/// An integer, or else bytes.
fn key(item: &Value) -> Result<i64, Vec<u8>> {
    let value = item["value"].as_str().unwrap();
    match item["type"].as_str().unwrap() {
        "long" => Ok(value.parse().unwrap()),
        "binary" => Err(hex::decode(value).unwrap()),
        _ => Err(value.into()),
    }
}

#[test]
fn every_recorded_sketch_is_built_and_read_alike() {
    let Some(shared) = std::env::var_os("TOPSKETCH_SHARED") else {
        // The test runner holds back what `eprintln` prints.
        let skipped = b"skipped Spark's recorded sketches: TOPSKETCH_SHARED is not set\n";
        return std::io::Write::write_all(&mut std::io::stderr(), skipped).unwrap();
    };
    let cases =
        std::fs::read_to_string(std::path::Path::new(&shared).join("compat/spark-golden.jsonl"))
            .unwrap();
    assert!(!cases.is_empty());
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let recorded = BASE64_STANDARD.decode(case["bytes_base64"].as_str().unwrap()).unwrap();
        let (mut integers, mut strings) =
            (empty::<i64>(&case["create"]), empty::<[u8]>(&case["create"]));
        for item in case["items"].as_array().unwrap() {
            let count = item["count"].as_u64().unwrap();
            key(item)
                .map_or_else(|key| strings.add(key, count), |key| integers.add(key, count))
                .unwrap();
        }
        strings
            .merge(&CountMin::from_spark_bytes(&integers.to_spark_bytes().unwrap()).unwrap())
            .unwrap();
        assert_eq!(strings.to_spark_bytes().unwrap(), recorded, "{}", case["name"]);

        let integers = CountMin::<i64>::from_spark_bytes(&recorded).unwrap();
        let strings = CountMin::<[u8]>::from_spark_bytes(&recorded).unwrap();
        assert_eq!(integers.to_spark_bytes().unwrap(), recorded);
        for item in case["estimates"].as_array().unwrap() {
            let estimate =
                key(item).map_or_else(|key| strings.estimate(key), |key| integers.estimate(key));
            assert_eq!(estimate, item["estimate"], "{}: {item}", case["name"]);
        }
    }
}

#[test]
fn damaged_bytes_are_refused() {
    let mut sketch = CountMin::<i64>::builder().dimensions(4, 2).spark(1).build().unwrap();
    sketch.add(7, 3).unwrap();
    let bytes = sketch.to_spark_bytes().unwrap();
    assert_eq!(bytes[20..28], 0x5d8d_6ab9_u64.to_be_bytes());
    assert!((0..bytes.len()).all(|len| CountMin::<i64>::from_spark_bytes(&bytes[..len]).is_err()));
    // The version, the total, the depth, the width, a multiplier and a cell.
    for at in [3, 4, 11, 12, 16, 20, 36, 43] {
        let mut altered = bytes.clone();
        altered[at] ^= 0x80;
        assert!(CountMin::<i64>::from_spark_bytes(&altered).is_err(), "byte {at}");
    }
}

#[test]
fn layouts_and_seeds_do_not_mix() {
    let builder = || CountMin::<i64>::builder().dimensions(4, 2);
    let mut sketch = builder().spark(1).build().unwrap();
    for (other, difference) in [(builder(), "layout"), (builder().spark(2), "seed")] {
        let error = sketch.merge(&other.build().unwrap()).unwrap_err();
        assert!(matches!(error, Error::Mismatch { what, .. } if what.starts_with(difference)));
    }
    assert!(builder().build().unwrap().to_spark_bytes().is_err());
    sketch.add(1, 1 << 63).unwrap();
    assert!(sketch.to_spark_bytes().is_err());
}
