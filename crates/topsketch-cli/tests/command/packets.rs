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
