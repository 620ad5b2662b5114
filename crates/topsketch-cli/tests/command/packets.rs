//! Packet captures.

use etherparse::{PacketBuilder, VlanId};

use crate::support::{Folder, number};

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn header() -> Vec<u8> {
    words(&[0xa1b2_c3d4, 0x0004_0002, 0, 0, 65_535, 1])
}

fn record(second: u32, frame: &[u8], on_the_wire: u32) -> Vec<u8> {
    [&words(&[1_772_359_200 + second, 0, frame.len() as u32, on_the_wire]), frame].concat()
}

/// TCP from 10.0.0.`host`, of which only the headers were captured.
pub fn tcp(second: u32, host: u8) -> Vec<u8> {
    let packet = PacketBuilder::ethernet2([0; 6], [0; 6]).ipv4([10, 0, 0, host], [10, 0, 0, 9], 64);
    let mut frame = Vec::new();
    packet.tcp(443, 5000, 0, 0).write(&mut frame, &[0; 946]).unwrap();
    record(second, &frame[..54], 1000)
}

fn capture() -> Vec<u8> {
    let tagged = PacketBuilder::ethernet2([0; 6], [0; 6]).single_vlan(VlanId::ZERO);
    let (mut udp, localhost) = (Vec::new(), std::net::Ipv6Addr::LOCALHOST.octets());
    tagged.ipv6(localhost, localhost, 64).udp(53, 54).write(&mut udp, &[]).unwrap();
    [header(), tcp(0, 1), record(1, &udp, 66), tcp(2, 1)].concat()
}

#[test]
fn a_packet_has_named_fields() {
    let folder = Folder::with("dump", capture());
    for (options, chart) in [
        ("-f src --weight bytes", "2000 10.0.0.1, 66 ::1"),
        ("-f dst -f dport", "2 10.0.0.9 5000, 1 ::1 54"),
        ("-f proto -f sport", "2 tcp 443, 1 udp 53"),
        ("-f flow", "2 tcp 10.0.0.1:443 > 10.0.0.9:5000, 1 udp [::1]:53 > [::1]:54"),
        ("-f src --since 2026-03-01T10:00:02Z", "1 10.0.0.1"),
    ] {
        assert_eq!(folder.run(&format!("topsketch top dump {options}")).quiet().exact(), chart);
    }
    folder.run("topsketch top dump").ends(1, "src, dst, sport");
}

#[test]
fn a_modified_pcap_has_longer_records() {
    let longer = |record: Vec<u8>| [&record[..16], &[7; 8], &record[16..]].concat();
    let start = [&words(&[0xa1b2_cd34]), &header()[4..]].concat();
    let folder = Folder::with("dump", [start, longer(tcp(0, 1)), longer(tcp(1, 2))].concat());
    let top = folder.run("topsketch top dump -f src --weight bytes");
    assert_eq!(top.quiet().exact(), "1000 10.0.0.1, 1000 10.0.0.2");
}

#[test]
fn a_cut_capture_is_named_after_its_chart() {
    let whole = capture();
    let folder = Folder::with("a.pcap", &whole[..whole.len() - 5]);
    let top = folder.run("topsketch top a.pcap -f src").ends(1, "a.pcap is cut short");
    assert_eq!(top.exact(), "1 10.0.0.1, 1 ::1");
}

#[test]
fn a_live_capture_prints_as_its_windows_close() {
    let folder = Folder::new();
    let mut top =
        folder.start("topsketch top -f src --weight bytes --window 2s --every 1s -o json");
    top.send(header());
    (0..8).for_each(|second| top.send(tcp(second, 1)));
    for total in [1000, 2000] {
        assert_eq!(
            number(&top.output_line().parse::<serde_json::Value>().unwrap()["total"]),
            total
        );
    }
    assert_eq!(top.finish().quiet().objects().len(), 6);
}

/// A pcapng file with one Ethernet interface, and a TCP frame in a block of `kind`.
fn pcapng(is_big: bool, kind: u32, resolution: u8, offset: i64, ticks: u64) -> Vec<u8> {
    let ordered = |number: u64, len: usize| {
        let mut bytes = number.to_le_bytes()[..len].to_vec();
        if is_big {
            bytes.reverse();
        }
        bytes
    };
    let block = |kind: u32, numbers: &[(u64, usize)], rest: &[u8]| {
        let mut body = Vec::from_iter(numbers.iter().flat_map(|&(n, len)| ordered(n, len)));
        body.extend(rest);
        body.resize(body.len().next_multiple_of(4), 0);
        let len = ordered(body.len() as u64 + 12, 4);
        [ordered(kind.into(), 4), len.clone(), body, len].concat()
    };
    let section = block(0x0a0d_0d0a, &[(0x1a2b_3c4d, 4), (1, 2), (0, 2), (u64::MAX, 8)], &[]);
    let clock =
        [(9, 2), (1, 2), (resolution.into(), 1), (0, 3), (14, 2), (8, 2), (offset as u64, 8)];
    let interface = block(1, &[&[(1, 2), (0, 6)], &clock[..], &[(0, 4)]].concat(), &[]);
    let frame =
        block(kind, &[(0, 4), (ticks >> 32, 4), (ticks, 4), (54, 4), (54, 4)], &tcp(0, 1)[16..]);
    [section, interface, frame].concat()
}

#[test]
fn pcapng_has_its_own_clock_in_either_byte_order() {
    for is_big in [false, true] {
        for (resolution, offset, ticks) in
            [(3, 1_772_359_199, 1000), (0x8a, -1, 1_772_359_201 << 10)]
        {
            let folder = Folder::with("a", pcapng(is_big, 6, resolution, offset, ticks));
            let top = folder.run("topsketch top a -f src --every 1s").quiet();
            assert_eq!(top.exact(), "1 2026-03-01T10:00:00Z 2026-03-01T10:00:01Z 10.0.0.1");
        }
        let obsolete = Folder::with("a", pcapng(is_big, 2, 6, 0, 0));
        obsolete.run("topsketch top a -f src").ends(1, "editcap");
    }
}

#[test]
fn a_later_fragments_payload_is_not_read_as_headers() {
    let mut frame = tcp(0, 1)[16..].to_vec();
    // At an offset of 800 bytes, and under an authentication header, which would name TCP next.
    (frame[21], frame[23], frame[34], frame[35]) = (100, 51, 6, 1);
    let folder = Folder::with("a", [header(), record(0, &frame, 54)].concat());
    assert_eq!(folder.run("topsketch top a -f flow").quiet().exact(), "1 ah 10.0.0.1 > 10.0.0.9");
}
