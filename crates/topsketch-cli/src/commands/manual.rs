//! `completions` and `man`, both made from the options' own descriptions.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_mangen::Man;

use crate::Cli;

#[derive(Args)]
pub struct Completions {
    /// The shell to print the script for
    shell: clap_complete::Shell,
}

pub fn completions(arguments: &Completions) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "topsketch", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

/// One page, with a section for each subcommand.
pub fn man() -> Result<()> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let (whole, mut page) = (Man::new(command.clone()), Vec::new());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    for subcommand in command.get_subcommands() {
        let (man, mut part) = (Man::new(subcommand.clone()), Vec::new());
        man.render_synopsis_section(&mut part)?;
        man.render_description_section(&mut part)?;
        man.render_options_section(&mut part)?;
        writeln!(page, ".SH \"TOPSKETCH {}\"", subcommand.get_name().to_uppercase())?;
        page.extend(String::from_utf8(part)?.replace("\n.SH ", "\n.SS ").bytes());
    }
    Ok(io::stdout().write_all(&page)?)
}
