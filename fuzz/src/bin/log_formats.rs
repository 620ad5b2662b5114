//! Format strings, built in and given, and the lines that they are held against.

#![no_main]

use topsketch_input::Options;

const BUILT_IN: [&str; 8] =
    ["alb", "elb", "s3", "haproxy", "haproxy-tcp", "istio", "envoy", "traefik"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [mode, text @ ..] = bytes else { return };
    let (first, rest) = text.split_at(memchr::memchr(b'\n', text).unwrap_or(0));
    let format = BUILT_IN
        .get(usize::from(mode % 16))
        .map_or(String::from_utf8_lossy(first), |&name| name.into());
    let field = ["ip", "path", "query", "time"][usize::from(mode >> 6)];
    let options = Options {
        log_format: Some(format.into()),
        fields: vec![field.into()],
        ..Options::default()
    };
    let Ok(read) = topsketch_fuzz::read(rest, &options, None) else { return };
    assert!(read.0.iter().all(|(key, _)| field != "ip" || !key.contains(&b',')));
});
