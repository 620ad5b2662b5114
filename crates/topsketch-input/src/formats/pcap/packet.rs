//! The fields of a frame's outermost IP header.

use std::net::IpAddr;

use etherparse::{IpNumber, LaxIpSlice};
use pcap_parser::Linktype;

use crate::address;
use crate::number::push_integer;

pub struct Packet {
    pub time: Option<i64>,
    /// The packet's length on the wire, however much of it was captured.
    pub bytes: u32,
    pub content: Content,
}

pub enum Content {
    Ip(Flow),
    /// A frame of another protocol, such as ARP.
    NotIp,
    BrokenHeader,
    UnknownLink(Linktype),
}

pub struct Flow {
    pub addresses: [IpAddr; 2],
    protocol: IpNumber,
    pub ports: Option<[u16; 2]>,
}

#[inline]
pub fn decode(link: Linktype, frame: &[u8], bytes: u32, time: Option<i64>) -> Packet {
    let by_ether_type =
        |at, start| after_tags(word(frame, at), frame.get(start..).unwrap_or_default());
    let packet = match link {
        Linktype::ETHERNET => by_ether_type(12, 14),
        Linktype::LINUX_SLL => by_ether_type(14, 16),
        Linktype::LINUX_SLL2 => by_ether_type(0, 20),
        Linktype::NULL | Linktype::LOOP => frame.get(4..),
        // 12 and 14 are what raw IP is called on Linux and on OpenBSD.
        Linktype::RAW | Linktype::IPV4 | Linktype::IPV6 | Linktype(12 | 14) => Some(frame),
        _ => return Packet { time, bytes, content: Content::UnknownLink(link) },
    };
    let content = packet
        .map_or(Content::NotIp, |packet| flow(packet).map_or(Content::BrokenHeader, Content::Ip));
    Packet { time, bytes, content }
}

fn word(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// The IP packet behind any VLAN tags, PPPoE session or MPLS labels.
#[inline]
fn after_tags(mut ether_type: Option<u16>, mut payload: &[u8]) -> Option<&[u8]> {
    loop {
        match ether_type? {
            0x0800 | 0x86dd => return Some(payload),
            0x8100 | 0x88a8 | 0x9100 => {
                (ether_type, payload) = (word(payload, 2), payload.get(4..)?)
            }
            // A session's header has six bytes, and PPP then names its protocol.
            0x8864 => {
                return payload.get(8..).filter(|_| matches!(word(payload, 6), Some(0x21 | 0x57)));
            }
            0x8847 | 0x8848 => {
                let labels =
                    payload.as_chunks::<4>().0.iter().position(|label| label[2] & 1 == 1)? + 1;
                payload = &payload[4 * labels..];
                // MPLS does not say what it carries. IP starts with its version, and a pseudowire
                // with a control word, which Ethernet follows.
                match payload.first()? >> 4 {
                    4 | 6 => return Some(payload),
                    0 => (ether_type, payload) = (word(payload, 16), payload.get(18..)?),
                    _ => return None,
                }
            }
            _ => return None,
        }
    }
}

#[inline]
fn flow(packet: &[u8]) -> Option<Flow> {
    let (ip, _) = LaxIpSlice::from_slice(packet).ok()?;
    let payload = ip.payload();
    let continued = if payload.fragmented { continued_protocol(&ip) } else { None };
    let has_ports = matches!(payload.ip_number, IpNumber::TCP | IpNumber::UDP | IpNumber::SCTP)
        && continued.is_none();
    let ports = word(payload.payload, 0)
        .zip(word(payload.payload, 2))
        .filter(|_| has_ports)
        .map(Into::into);
    Some(Flow {
        addresses: [ip.source_addr(), ip.destination_addr()],
        protocol: continued.unwrap_or(payload.ip_number),
        ports,
    })
}

/// What a fragment other than the first says that it carries. It has no further headers.
fn continued_protocol(ip: &LaxIpSlice) -> Option<IpNumber> {
    match ip {
        LaxIpSlice::Ipv4(ip) => {
            (ip.header().fragments_offset().value() > 0).then(|| ip.header().protocol())
        }
        LaxIpSlice::Ipv6(ip) => {
            ip.extensions().clone().into_iter().find_map(|extension| match extension {
                etherparse::Ipv6ExtensionSlice::Fragment(fragment) => {
                    (fragment.fragment_offset().value() > 0).then(|| fragment.next_header())
                }
                _ => None,
            })
        }
    }
}

impl Flow {
    pub fn push_protocol(&self, out: &mut Vec<u8>) {
        match (self.protocol, self.protocol.keyword_str()) {
            (IpNumber::IPV6_ICMP, _) => out.extend_from_slice(b"icmpv6"),
            (_, Some(name)) => out.extend(name.bytes().map(|byte| byte.to_ascii_lowercase())),
            (IpNumber(number), None) => push_integer(number, out),
        }
    }

    /// Appends the flow as text, such as `tcp 10.0.0.1:443 > 10.0.0.2:5000`.
    pub fn push(&self, out: &mut Vec<u8>) {
        self.push_protocol(out);
        for (end, before) in [&b" "[..], b" > "].into_iter().enumerate() {
            let bracketed = self.ports.is_some() && self.addresses[end].is_ipv6();
            out.extend(before.iter().chain(bracketed.then_some(&b'[')));
            address::push(self.addresses[end], out);
            if let Some(ports) = self.ports {
                out.extend_from_slice(if bracketed { b"]:" } else { b":" });
                push_integer(ports[end], out);
            }
        }
    }
}
