//! `top` inside another program. It takes the command's options, prints nothing and leaves signals
//! alone.

use std::ffi::OsString;
use std::ops::Range;
use std::sync::Mutex;

use anyhow::{Error, Result};
use clap::Parser;
use topsketch_input::Report;
use topsketch_wire::Sheet;

use crate::commands::top;
pub use crate::commands::top::summary::BYTES_A_ROW;
use crate::count::lock;
use crate::ending::usage;
use crate::monitor::{Monitor, remarks};
pub use crate::output::table::{closing, render};

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Options {
    #[command(flatten)]
    top: top::Arguments,
}

fn parse(options: &[OsString]) -> Result<top::Arguments> {
    let parsed = Options::try_parse_from(options).map_err(|error| {
        let message = error.to_string();
        let cause = message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        usage(cause.lines().map(str::trim).collect::<Vec<_>>().join(" "))
    });
    Ok(parsed?.top)
}

pub struct Charts {
    pub sheets: Vec<Sheet>,
    pub remarks: Vec<String>,
    /// Inputs that broke off. The charts are of what came before.
    pub cut: Vec<Error>,
}

/// One reading of files, which another thread can interrupt.
#[derive(Default)]
pub struct Scan(Monitor);

impl Scan {
    pub fn interrupt(&self) {
        self.0.interrupt();
    }

    pub fn charts(&self, options: &[OsString]) -> Result<Charts> {
        let sheets = Mutex::new(Vec::new());
        let report = top::prepare(parse(options)?, &self.0)?.charts(&|sheet| {
            lock(&sheets).push(sheet);
            Ok(())
        })?;
        let sheets = std::mem::take(&mut *lock(&sheets));
        Ok(Charts { sheets, remarks: remarks(&report), cut: report.cut })
    }

    /// The saved bundle of one part of each file that the options name.
    pub fn summaries(
        &self,
        options: &[OsString],
        parts: Vec<Range<u64>>,
    ) -> Result<(Vec<u8>, Report)> {
        let mut run = top::prepare(parse(options)?, &self.0)?;
        for (source, part) in run.input.sources.iter_mut().zip(parts) {
            source.keep_part(part)?;
        }
        let (bundle, report) = run.summaries()?;
        Ok((bundle.to_bytes(), report))
    }
}
