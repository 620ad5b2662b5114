//! Redis's requests: the way that they are cut into packets changes nothing.

// The server's unit tests come with its files, and are run there.
#![cfg(not(test))]
#![no_main]

/// The server's own files, without the rest of it.
#[path = "../../../crates/topsketch-server/src/redis"]
#[allow(dead_code)]
mod redis {
    mod numbers;
    pub mod request;
}

mod keys {
    pub const MAX_VALUE_BYTES: usize = 1 << 10;
}

use redis::request::{Limits, Parser, ProtocolError};

fn parsed(input: &[u8], packet: usize) -> (Vec<Vec<Vec<u8>>>, Option<ProtocolError>) {
    let (mut parser, mut requests, mut start) = (Parser::default(), Vec::new(), 0);
    for end in (0..input.len()).step_by(packet).chain([input.len()]) {
        loop {
            match parser.next(&input[start..end], Limits::UNAUTHENTICATED) {
                Err(fault) => return (requests, Some(fault)),
                Ok(None) => break,
                Ok(Some(request)) => {
                    start += request.raw.len();
                    requests.push(request.words.iter().map(Vec::from).collect());
                }
            }
        }
    }
    (requests, None)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [packet, input @ ..] = bytes else { return };
    assert_eq!(parsed(input, usize::from(*packet) + 1), parsed(input, usize::MAX));
});
