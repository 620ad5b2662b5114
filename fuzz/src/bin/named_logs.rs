//! W3C, Zeek and flow logs, logfmt and loggers' prefixes, found by their first lines.

#![no_main]

use topsketch_input::Options;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [mode, cut, text @ ..] = bytes else { return };
    let field = ["a", "ip", "url", "time", "srcaddr", "2", "-1", "0"][usize::from(mode % 8)];
    let options =
        Options { fields: vec![field.into()], timed: mode & 8 != 0, ..Options::default() };
    topsketch_fuzz::check_parts(text, &options, (*cut).into());
});
