//! Packet captures: pcap and pcapng.

mod capture;
mod packet;

use anyhow::{Result, anyhow};
use capture::{Capture, Packets};
use packet::{Content, Flow, Packet, push_address};

use crate::extract::Parser;
use crate::extract::{Column, Output};
use crate::number::push_integer;
use crate::parallel::Job;
use crate::report::RecordError;
use crate::report::{Place, Report};
use crate::stream::Stream;
use topsketch_engine::Strings;
use topsketch_engine::text::{listed, quoted};
use topsketch_engine::time;

type Writer = fn(&Packet, &Flow, &mut Vec<u8>);

const FIELDS: [(&str, Writer); 8] = [
    ("src", |_, flow, out| push_address(flow.addresses[0], out)),
    ("dst", |_, flow, out| push_address(flow.addresses[1], out)),
    ("sport", |_, flow, out| flow.ports.into_iter().for_each(|[port, _]| push_integer(port, out))),
    ("dport", |_, flow, out| flow.ports.into_iter().for_each(|[_, port]| push_integer(port, out))),
    ("proto", |_, flow, out| flow.push_protocol(out)),
    ("flow", |_, flow, out| flow.push(out)),
    ("bytes", |packet, _, out| push_integer(packet.bytes, out)),
    ("time", |packet, _, out| out.extend(packet.time.map(time::show).unwrap_or_default().bytes())),
];

pub fn read(stream: Stream, job: &Job) -> Result<Report> {
    let names = || listed(FIELDS.map(|(name, _)| name));
    let writer = |column: &Column| match *column {
        Column::Whole => Err(anyhow!(
            "choose the key's field with {}; a packet's fields are {}",
            job.plan.options.spell("field"),
            names()
        )),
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
            let fault = match &packet.content {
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
            out.skip(fault, || Place::Packet(number))?;
        }
        Ok(())
    }
}
