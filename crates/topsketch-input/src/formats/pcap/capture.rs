//! Reads the frames of a pcap or pcapng file.

use anyhow::{Context, Result, anyhow, bail};
use pcap_parser::nom::{self, IResult};
use pcap_parser::{Block, Linktype, PcapError, PcapHeader};

use super::packet::{self, Packet};
use crate::blocks::{BLOCK_BYTES, MAX_RECORD_BYTES};
use crate::parallel::{Next, Reader};
use crate::stream::Stream;

#[derive(Default)]
pub struct Packets {
    pub packets: Vec<Packet>,
    pub before: u64,
}

enum Container {
    Unknown,
    Pcap(PcapHeader),
    Pcapng { big_endian: bool, interfaces: Vec<Interface> },
}

struct Interface {
    link: Linktype,
    ticks_a_second: u64,
    offset_seconds: i64,
}

pub struct Capture {
    stream: Stream,
    buffer: Vec<u8>,
    container: Container,
    packets: u64,
    end: Option<Next>,
}

impl Capture {
    pub fn new(stream: Stream) -> Self {
        Self { stream, buffer: Vec::new(), container: Container::Unknown, packets: 0, end: None }
    }

    /// Decodes the whole frames that one more read brings. Gives whether more may come.
    fn read(&mut self, packets: &mut Vec<Packet>) -> Result<bool> {
        let wanted = (2 * self.buffer.len()).max(BLOCK_BYTES);
        let more = self.stream.fill(&mut self.buffer, wanted);
        let mut rest = &self.buffer[..];
        while let Some(after) = self.container.step(rest, packets)? {
            rest = after;
        }
        self.buffer.drain(..self.buffer.len() - rest.len());
        match more? {
            _ if self.buffer.len() > MAX_RECORD_BYTES => bail!("a frame claims more than 16 MiB"),
            false if !self.buffer.is_empty() => bail!("the capture ends inside a frame"),
            more => Ok(more),
        }
    }
}

impl Reader for Capture {
    type Unit = Packets;

    fn next(&mut self, unit: &mut Packets) -> Result<Next> {
        if let Some(end) = self.end.take() {
            return Ok(end);
        }
        unit.packets.clear();
        let outcome = self.read(&mut unit.packets);
        unit.before = self.packets;
        self.packets += unit.packets.len() as u64;
        self.end = match (outcome, &self.container) {
            (Ok(more), _) => (!more).then_some(Next::End),
            (Err(_), Container::Unknown) => {
                bail!("it does not start as a pcap or pcapng capture does")
            }
            (Err(error), _) => {
                Some(Next::Cut(error.context(format!("after packet {}", self.packets))))
            }
        };
        Ok(Next::Unit)
    }

    fn is_drained(&self) -> bool {
        self.end.is_some()
    }
}

impl Container {
    /// Takes a header or a frame off `bytes`, if all of it is there, and gives what follows.
    #[inline]
    fn step<'a>(&mut self, bytes: &'a [u8], packets: &mut Vec<Packet>) -> Result<Option<&'a [u8]>> {
        if bytes.len() >= 12 && bytes.starts_with(b"\n\r\r\n") && !matches!(self, Self::Pcap(_)) {
            let Some((rest, section)) = whole(pcap_parser::parse_sectionheaderblock(bytes))? else {
                return Ok(None);
            };
            *self = Self::Pcapng { big_endian: section.big_endian(), interfaces: Vec::new() };
            return Ok(Some(rest));
        }
        Ok(match self {
            _ if bytes.len() < 12 => None,
            Self::Unknown => whole(pcap_parser::parse_pcap_header(bytes))?.map(|(rest, header)| {
                *self = Self::Pcap(header);
                rest
            }),
            Self::Pcap(header) => {
                let parse = if header.is_bigendian() {
                    pcap_parser::parse_pcap_frame_be
                } else if header.is_modified_format() {
                    pcap_parser::parse_pcap_frame_modified
                } else {
                    pcap_parser::parse_pcap_frame
                };
                whole(parse(bytes))?.map(|(rest, frame)| {
                    let fraction = frame.ts_usec
                        / if header.is_nanosecond_precision() { 1_000_000 } else { 1000 };
                    let time = 1000 * i64::from(frame.ts_sec) + i64::from(fraction);
                    // The upper bits tell whether frames end in a checksum.
                    let link = Linktype(header.network.0 & 0xffff);
                    packets.push(packet::decode(link, frame.data, frame.origlen, Some(time)));
                    rest
                })
            }
            Self::Pcapng { big_endian, interfaces } => {
                let parse = if *big_endian {
                    pcap_parser::parse_block_be
                } else {
                    pcap_parser::parse_block_le
                };
                let Some((rest, block)) = whole(parse(bytes))? else { return Ok(None) };
                packets.extend(read_block(&block, *big_endian, interfaces)?);
                Some(rest)
            }
        })
    }
}

fn read_block(
    block: &Block,
    big_endian: bool,
    interfaces: &mut Vec<Interface>,
) -> Result<Option<Packet>> {
    let interface = |id: u32| {
        interfaces
            .get(id as usize)
            .ok_or_else(|| anyhow!("a frame names an interface that the capture does not describe"))
    };
    Ok(match block {
        Block::InterfaceDescription(described) => {
            // The library refuses powers of two, and reads every offset as little-endian.
            let ticks_a_second = match described.if_tsresol {
                decimal @ ..0x80 => 10u64.checked_pow(decimal.into()),
                binary => 2u64.checked_pow((binary - 0x80).into()),
            };
            let offset = described.if_tsoffset;
            interfaces.push(Interface {
                link: described.linktype,
                ticks_a_second: ticks_a_second
                    .context("an interface's time resolution is not valid")?,
                offset_seconds: if big_endian { offset.swap_bytes() } else { offset },
            });
            None
        }
        Block::EnhancedPacket(frame) => {
            let Interface { link, ticks_a_second, offset_seconds } = *interface(frame.if_id)?;
            let ticks = i128::from(frame.ts_high) << 32 | i128::from(frame.ts_low);
            let time =
                1000 * ticks / i128::from(ticks_a_second) + 1000 * i128::from(offset_seconds);
            let data = frame.data.get(..frame.caplen as usize).unwrap_or(frame.data);
            Some(packet::decode(
                link,
                data,
                frame.origlen,
                time.try_into().ok().filter(topsketch_engine::time::is_in_range),
            ))
        }
        Block::SimplePacket(frame) => {
            Some(packet::decode(interface(0)?.link, frame.data, frame.origlen, None))
        }
        Block::Unknown(old) if [old.block_type, old.block_type.swap_bytes()].contains(&2) => {
            bail!("it has packet blocks of the obsolete kind; rewrite it with editcap")
        }
        _ => None,
    })
}

/// Converts a parser's result. It is `None` if more bytes are needed.
#[inline]
fn whole<'a, T>(
    parsed: IResult<&'a [u8], T, PcapError<&'a [u8]>>,
) -> Result<Option<(&'a [u8], T)>> {
    match parsed {
        Ok(parsed) => Ok(Some(parsed)),
        Err(nom::Err::Incomplete(_)) => Ok(None),
        Err(_) => bail!("a frame's header is not valid"),
    }
}
