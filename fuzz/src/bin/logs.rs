//! Access logs, lines and words, and the guess at a format.

#![no_main]

use topsketch_input::{Format, Options};

const FIELDS: [&str; 12] = [
    "ip",
    "forwarded",
    "time",
    "method",
    "url",
    "path",
    "query",
    "status",
    "bytes",
    "referer",
    "agent",
    "2",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [field, flags, cut, text @ ..] = bytes else { return };
    let options = Options {
        format: [Some(Format::Log), Some(Format::Log), Some(Format::Lines), None]
            [usize::from(flags % 4)],
        fields: FIELDS.get(usize::from(field % 13)).map(|&name| name.into()).into_iter().collect(),
        weight: (flags & 4 != 0).then(|| "bytes".into()),
        timed: flags & 8 != 0,
        words: flags & 16 != 0,
        ..Options::default()
    };
    topsketch_fuzz::check_parts(text, &options, (*cut).into());
});
