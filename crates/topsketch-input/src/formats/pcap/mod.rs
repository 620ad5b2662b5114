//! Packet captures: pcap and pcapng.

mod capture;
mod packet;

use anyhow::{Result, anyhow};
use capture::{Capture, Packets};
use packet::{Content, Flow, Packet};
use topsketch_engine::Strings;
use topsketch_engine::text::{listed, quoted};
use topsketch_engine::time;

use crate::address;
use crate::extract::{Output, Parser};
use crate::number::push_integer;
use crate::parallel::Request;
use crate::plan::{Column, Schema};
use crate::report::{Place, RecordError, Report};
use crate::stream::Stream;

/// pcap with microseconds and with nanoseconds in each byte order, the modified pcap that some routers
/// write, and pcapng.
pub const MAGICS: &[&[u8]] = &[
    b"\xd4\xc3\xb2\xa1",
    b"\xa1\xb2\xc3\xd4",
    b"\x4d\x3c\xb2\xa1",
    b"\xa1\xb2\x3c\x4d",
    b"\x34\xcd\xb2\xa1",
    b"\n\r\r\n",
];

type Writer = fn(&Packet, &Flow, &mut Vec<u8>);

const FIELDS: [(&str, Writer); 8] = [
    ("src", |_, flow, out| address::push(flow.addresses[0], out)),
    ("dst", |_, flow, out| address::push(flow.addresses[1], out)),
    ("sport", |_, flow, out| {
        if let Some([port, _]) = flow.ports {
            push_integer(port, out)
        }
    }),
    ("dport", |_, flow, out| {
        if let Some([_, port]) = flow.ports {
            push_integer(port, out)
        }
    }),
    ("proto", |_, flow, out| flow.push_protocol(out)),
    ("flow", |_, flow, out| flow.push(out)),
    ("bytes", |packet, _, out| push_integer(packet.bytes, out)),
    ("time", |packet, _, out| out.extend(packet.time.map(time::show).unwrap_or_default().bytes())),
];

pub fn read(stream: Stream, request: &Request) -> Result<Report> {
    // A capture can be read only from its start, so the first part of a file takes all of it.
    if request.source.is_later_part() {
        return Ok(Report::default());
    }
    let has = |field: &str| FIELDS.iter().any(|(name, _)| name.eq_ignore_ascii_case(field));
    let usual = || ["src", "dst", "dport", "proto"].map(String::from).into();
    let plan = request.plan(Schema { has_own_times: true, ..Schema::new(&has, &usual) })?;
    let job = request.job(&plan);
    let names = || listed(FIELDS.map(|(name, _)| name));
    let writer = |column: &Column| match *column {
        Column::Whole if plan.has_no_key() => Err(anyhow!(
            "choose the key's field with {}; a packet's fields are {}",
            plan.options.spell("field"),
            names()
        )),
        Column::Whole => Ok((|_, _, _| ()) as Writer),
        Column::Field(field) => {
            (FIELDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(field.trim())))
                .map(|&(_, writer)| writer)
                .ok_or_else(|| {
                    anyhow!("a packet has no field {}; its fields are {}", quoted(field), names())
                })
        }
    };
    let writers = job.plan.columns.iter().map(writer).collect::<Result<_>>()?;
    job.run(Capture::new(stream), Fields { writers, values: Strings::default() })
}

#[derive(Clone)]
struct Fields {
    writers: Vec<Writer>,
    values: Strings,
}

impl Parser<Packets> for Fields {
    fn parse(&mut self, unit: &mut Packets, out: &mut Output) -> Result<()> {
        for (packet, number) in unit.packets.iter().zip(unit.before + 1..) {
            let error = match &packet.content {
                Content::Ip(_) if packet.time.is_none() && out.plan.options.needs_time() => {
                    RecordError::malformed("it has no time")
                }
                Content::Ip(flow) => {
                    self.values.clear();
                    self.writers.iter().for_each(|write| {
                        self.values.push_with(|value| write(packet, flow, value))
                    });
                    out.record(
                        |column| self.values.get(column),
                        packet.time,
                        || Place::Packet(number),
                    )?;
                    continue;
                }
                Content::NotIp => RecordError::Empty(0),
                Content::BrokenHeader => {
                    RecordError::malformed("its IP header is cut short or not valid")
                }
                Content::UnknownLink(link) => RecordError::Malformed(format!(
                    "its link type, {}, is not Ethernet, Linux cooked, loopback or raw IP",
                    link.0
                )),
            };
            out.skip(error, || Place::Packet(number))?;
        }
        Ok(())
    }
}
