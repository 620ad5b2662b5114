//! Paths, functions and `--records`, on JSON.

#![no_main]

use serde_json::Value;
use topsketch_fuzz::read;
use topsketch_input::{Format, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(end) = memchr::memchr(b'\n', bytes) else { return };
    let (field, text) = (String::from_utf8_lossy(&bytes[..end]), &bytes[end + 1..]);
    let options = |field: &str, records: Option<&str>| Options {
        format: Some(Format::Json),
        fields: vec![field.into()],
        records: records.map(String::from),
        ..Options::default()
    };
    _ = read(text, &options(&field, None), None);
    let as_records = read(text, &options("b", Some("a")), None);
    // The two ways into an array agree.
    if let Ok(record) = serde_json::from_slice::<Value>(text)
        && let Some(elements) = record["a"].as_array()
        && elements.iter().all(|element| element["b"].is_string())
        && text == record.to_string().as_bytes()
        && record.as_object().is_some_and(|members| members.len() == 1)
    {
        assert_eq!(
            as_records.unwrap_or_default(),
            read(text, &options("a[].b", None), None).unwrap_or_default()
        );
    }
});
