//! Sizes, durations, times, weights, thresholds and filters.

#![no_main]

use topsketch_engine::time::{self, Times};
use topsketch_engine::units;
use topsketch_input::{Filter, parse_weight};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let usual = Times::default();
    if let Ok(time) = usual.reader().read(bytes) {
        assert_eq!(usual.reader().read(time::show(time).as_bytes()).ok(), Some(time));
    }
    let weight = parse_weight(bytes).ok();
    let Ok(text) = str::from_utf8(bytes) else { return };
    assert!(text.parse().ok().is_none_or(|whole| weight == Some(whole)));
    if let Ok(size @ ..=0xffff_ffff_ffff) = units::parse_size(text) {
        assert_eq!(units::parse_size(&units::show_exact_size(size)).ok(), Some(size));
    }
    if let Ok(length) = units::parse_duration(text) {
        assert_eq!(units::parse_duration(&units::show_duration(length)).ok(), Some(length));
    }
    _ = usual.parse_moment(text, 0);
    _ = topsketch_engine::Limit::above(text).map(|cut| (cut.rows(), cut.threshold(u64::MAX)));
    // A regular expression is its library's to parse.
    if !text.contains('~') {
        _ = Filter::parse(text, &usual);
    }
    if let Some((format, time)) = text.split_once('|') {
        let zone = Times::parse_zone("America/Sao_Paulo").expect("the system has zones");
        _ = Times { format: Some(format.into()), zone, clock: Some(|| 0), ..Times::default() }
            .reader()
            .read(time.as_bytes());
    }
});
