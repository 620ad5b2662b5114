//! Redis's glob patterns, as regular expressions, which match in linear time.

use std::fmt::Write;

use regex::bytes::{Regex, RegexBuilder};

use crate::redis::replies::Outcome;

const MAX_BYTES: usize = 4096;

pub fn compile(mut pattern: &[u8]) -> Outcome<Regex> {
    let too_long = || "ERR a pattern may take at most 4096 bytes".into();
    if pattern.len() > MAX_BYTES {
        return Err(too_long());
    }
    let (mut regex, mut in_class) = (String::from("(?s-u)^"), false);
    // With this first, a class that has nothing else is still valid, and matches no byte.
    let nothing = r"[^\x00-\xff]";
    while !pattern.is_empty() {
        let (text, len) = match (in_class, pattern) {
            (_, [b'\\', byte, ..]) => (format!("\\x{byte:02x}"), 2),
            (false, [b'*', ..]) => (".*".into(), 1),
            (false, [b'?', ..]) => (".".into(), 1),
            (false, [b'[', b'^', ..]) => (format!("[^{nothing}"), 2),
            (false, [b'[', ..]) => (format!("[{nothing}"), 1),
            (true, [b']', ..]) => ("]".into(), 1),
            (true, &[from, b'-', to, ..]) => {
                (format!("\\x{:02x}-\\x{:02x}", from.min(to), from.max(to)), 3)
            }
            _ => (format!("\\x{:02x}", pattern[0]), 1),
        };
        in_class = text.starts_with('[') || (in_class && text != "]");
        regex.push_str(&text);
        pattern = &pattern[len..];
    }
    _ = write!(regex, "{}$", if in_class { "]" } else { "" });
    RegexBuilder::new(&regex).build().map_err(|_| too_long())
}

#[cfg(test)]
mod tests {
    #[test]
    fn patterns_match_as_in_redis() {
        for (pattern, yes, no) in [
            ("a*", "a\n.", "ba"),
            ("h?llo", "hallo", "hllo"),
            ("h[ae]l.", "hel.", "helo"),
            ("[^a-c]", "d", "b"),
            ("[c-a", "b", "d"),
            (r"\*[\]]", "*]", "a]"),
            ("a[^]", "ab", "a"),
            ("", "", "a"),
        ] {
            let regex = super::compile(pattern.as_bytes()).ok().unwrap();
            assert!(regex.is_match(yes.as_bytes()) && !regex.is_match(no.as_bytes()), "{pattern}");
        }
    }
}
