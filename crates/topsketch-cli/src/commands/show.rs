//! `show`: a saved top-K's chart, or any saved summary's parameters.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use crate::arguments::{CutArguments, SelectionArguments};
use crate::ending::note;
use crate::output::{Columns, OutputArguments, Printer, Records};
use crate::saved::{self, SavedFile};

#[derive(Args)]
pub struct Arguments {
    /// A saved summary or bundle, or Spark's Count-Min
    file: PathBuf,

    #[command(flatten)]
    cut: CutArguments,

    /// Print the parameters instead of the chart
    #[arg(long, conflicts_with_all = ["k", "above", "each", "group", "since", "until"])]
    info: bool,

    #[command(flatten)]
    output: OutputArguments,

    #[command(flatten)]
    selection: SelectionArguments,

    /// A chart for each group in each slice, instead of one of them all
    #[arg(long)]
    each: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { file, cut, info, output, selection, each } = arguments;
    let (cut, selection, file) = (cut.cut(), selection.selection()?, SavedFile::read(&file)?);
    let saved = saved::load(&file, file.key_type())?;
    let Some(sheets) = (!info).then(|| saved.charts(&selection, cut, each)).flatten() else {
        if !info {
            note(format!(
                "{} is a Count-Min, which lists no keys; `topsketch query` estimates any",
                file.name
            ));
        }
        return Ok(Records::single(output.format(), saved.info())?);
    };
    let sheets = sheets.with_context(|| file.name.clone())?;
    let times = sheets.iter().any(|sheet| sheet.label.slice.is_some());
    let group = sheets.iter().any(|sheet| sheet.label.group.is_some());
    let mut printer = Printer::new(
        output.format(),
        Columns { times, group, keys: vec!["key".into()] },
        cut.rows(),
    );
    sheets.iter().try_for_each(|sheet| printer.print(sheet))?;
    Ok(printer.finish("Count again with more --memory or a greater -k to prove more.")?)
}
