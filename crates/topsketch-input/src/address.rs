//! IP addresses and networks, as logs write them.

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use bstr::ByteSlice;
use topsketch_engine::units::digits;

/// Parses an address that has nothing around it. An IPv4 address that is mapped into IPv6 becomes
/// IPv4.
#[inline]
pub fn parse(text: &[u8]) -> Option<IpAddr> {
    match parse_ipv4(text) {
        Some(address) => Some(address.into()),
        None => Some(
            text.split_str("%").next()?.to_str().ok()?.parse::<Ipv6Addr>().ok()?.to_canonical(),
        ),
    }
}

/// Parses IPv4 by hand, since the standard library's parser takes longer than the rest of a log's
/// line.
#[inline(always)]
pub fn parse_ipv4(text: &[u8]) -> Option<Ipv4Addr> {
    let (mut bits, mut rest) = (0, text);
    for part in 0..4 {
        let digit = |byte: u8| u32::from(byte - b'0');
        let number;
        (number, rest) = match *rest {
            [a @ b'1'..=b'2', b @ b'0'..=b'9', c @ b'0'..=b'9', ..] => {
                (100 * digit(a) + 10 * digit(b) + digit(c), &rest[3..])
            }
            [a @ b'1'..=b'9', b @ b'0'..=b'9', ..] => (10 * digit(a) + digit(b), &rest[2..]),
            [a @ b'0'..=b'9', ..] => (digit(a), &rest[1..]),
            _ => return None,
        };
        bits = bits << 8 | u32::from(u8::try_from(number).ok()?);
        rest = if part < 3 { rest.strip_prefix(b".")? } else { rest };
    }
    rest.is_empty().then(|| bits.into())
}

/// Parses the first address of a field in which a port or more addresses may follow it.
#[inline]
pub fn parse_first(text: &[u8]) -> Option<IpAddr> {
    parse(text).or_else(|| parse(first_host(text)))
}

/// The first of a list of addresses or host names, without quotes, brackets or a port.
pub fn first_host(list: &[u8]) -> &[u8] {
    let first = &list[..list.find_byte(b',').unwrap_or(list.len())];
    let first = first.trim_with(|around| matches!(around, ' ' | '"' | '(' | ')'));
    match (first.strip_prefix(b"["), first.split_once_str(":")) {
        (Some(inside), _) => inside.split_once_str("]").map_or(inside, |(host, _)| host),
        (_, Some((host, port))) if digits(port).is_some() => host,
        // Only a port of five digits cannot be the end of an IPv6 address.
        _ => first
            .rsplit_once_str(":")
            .filter(|(_, port)| port.len() == 5 && digits(port).is_some())
            .map_or(first, |(host, _)| host),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Network {
    first: IpAddr,
    prefix: u8,
}

impl Network {
    /// The network of `address` with a prefix of `prefix` bits, or `None` if the address has fewer
    /// bits.
    #[inline]
    pub fn of(address: IpAddr, prefix: u8) -> Option<Self> {
        let first = match address {
            IpAddr::V4(address) => Ipv4Addr::from(
                address.to_bits() & u32::MAX.unbounded_shl(32u8.checked_sub(prefix)?.into()),
            )
            .into(),
            IpAddr::V6(address) => Ipv6Addr::from(
                address.to_bits() & u128::MAX.unbounded_shl(128u8.checked_sub(prefix)?.into()),
            )
            .into(),
        };
        Some(Self { first, prefix })
    }

    /// Parses a network such as `203.0.113.0/24`.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (written, prefix) = text.split_once_str("/")?;
        let (address, prefix) = (parse(written)?, u8::try_from(digits(prefix)?).ok()?);
        let is_mapped = address.is_ipv4() && written.contains(&b':');
        Self::of(address, if is_mapped { prefix.checked_sub(96)? } else { prefix })
    }

    pub fn contains(self, address: IpAddr) -> bool {
        Self::of(address, self.prefix) == Some(self)
    }

    #[inline(always)]
    pub fn push(self, out: &mut Vec<u8>) {
        push(self.first, out);
        out.push(b'/');
        push_octet(self.prefix, out);
        out.pop();
    }
}

/// Each octet's digits and a dot, and how many bytes those are.
static OCTETS: [([u8; 4], usize); 256] = {
    let mut octets = [([0; 4], 0); 256];
    let mut octet = 0;
    while octet < 256 {
        let [hundreds, tens, ones] =
            [b'0' + (octet / 100) as u8, b'0' + (octet / 10 % 10) as u8, b'0' + (octet % 10) as u8];
        octets[octet] = match octet {
            0..10 => ([ones, b'.', 0, 0], 2),
            10..100 => ([tens, ones, b'.', 0], 3),
            _ => ([hundreds, tens, ones, b'.'], 4),
        };
        octet += 1;
    }
    octets
};

/// Appends an octet's digits and a dot.
#[inline(always)]
fn push_octet(octet: u8, out: &mut Vec<u8>) {
    let (digits, count) = OCTETS[usize::from(octet)];
    let end = out.len() + count;
    out.extend_from_slice(&digits);
    out.truncate(end);
}

/// Appends the address as text. IPv4 uses a lookup table, since `write!` would take longer than
/// parsing a packet.
#[inline(always)]
pub fn push(address: IpAddr, out: &mut Vec<u8>) {
    let IpAddr::V4(address) = address else {
        _ = write!(out, "{address}");
        return;
    };
    address.octets().into_iter().for_each(|octet| push_octet(octet, out));
    out.pop();
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, ..crate::seeded() })]

        #[test]
        fn addresses_read_and_print_as_the_standard_librarys_do(text in r"([0-2]?[0-9]{0,2}\.){3}[0-3]?[0-9]{1,2}\.?") {
            let address = super::parse(text.as_bytes());
            assert_eq!(address, text.parse().ok());
            let mut printed = Vec::new();
            if let Some(address) = address {
                super::push(address, &mut printed);
                assert_eq!(printed, text.as_bytes());
            }
        }
    }
}
