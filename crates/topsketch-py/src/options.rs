//! The keyword arguments of `top`, `rising` and `summarize`, as a job.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use pyo3::prelude::*;
use topsketch_engine::rising::Threshold;
use topsketch_engine::slicing::parse_length;
use topsketch_engine::spec::{Spelling, TopSpec};
use topsketch_engine::time::Times;
use topsketch_engine::units::{parse_duration, parse_size};
use topsketch_engine::{Limit, RisingQuery};
use topsketch_input::{
    Format, Options, parse_character, parse_delimiter, parse_encoding, parse_threads,
};
use topsketch_scan::{
    Input, Origin, RisingJob, RisingOptions, SideOptions, SplitOptions, TopJob, TopOptions,
};

/// The values of each option that was given, as text. A switch that is on has none.
#[derive(FromPyObject)]
pub struct Keywords(HashMap<String, Vec<OsString>>);

impl Keywords {
    fn switch(&self, name: &str) -> Result<bool> {
        ensure!(self.0.get(name).is_none_or(Vec::is_empty), "{name} is True or False");
        Ok(self.0.contains_key(name))
    }

    fn values(&self, name: &str) -> Result<&[OsString]> {
        ensure!(!self.0.get(name).is_some_and(Vec::is_empty), "{name} needs a value, not True");
        Ok(self.0.get(name).map_or(&[], Vec::as_slice))
    }

    fn value(&self, name: &str) -> Result<Option<&OsString>> {
        let values = self.values(name)?;
        ensure!(values.len() <= 1, "{name} takes one value, not several");
        Ok(values.first())
    }

    fn texts(&self, name: &str) -> Result<Vec<String>> {
        self.values(name)?.iter().map(|value| Ok(unicode(name, value)?.into())).collect()
    }

    fn read<T, E: Into<anyhow::Error>>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let Some(value) = self.value(name)? else { return Ok(None) };
        let text = unicode(name, value)?;
        let invalid = |error: E| anyhow!("invalid value '{text}' for '{name}': {:#}", error.into());
        parse(text).map(Some).map_err(invalid)
    }

    fn get<T: FromStr<Err: Into<anyhow::Error>>>(&self, name: &str) -> Result<Option<T>> {
        self.read(name, str::parse)
    }

    pub fn job(&self, origin: Origin) -> Result<TopJob> {
        let (input, options) = (self.input()?, self.top()?);
        TopJob::new(Input::of(origin, input)?, options)
    }

    pub fn rising_job(&self, now: Origin, baseline: Option<Origin>) -> Result<RisingJob> {
        let sides = SideOptions { at: self.get("at")?, focus: self.get("focus")?, baseline };
        let options = RisingOptions {
            query: self.rising_query()?,
            sides,
            split: self.split()?,
            summary: self.summary()?,
        };
        RisingJob::new(Input::of(now, self.input()?)?, options)
    }

    pub fn rising_query(&self) -> Result<RisingQuery> {
        let (k, above) = (self.read("k", Limit::top)?, self.read("above", Threshold::parse)?);
        RisingQuery::new(
            k.map(Limit::rows),
            above,
            self.get("rank")?.unwrap_or_default(),
            Spelling::Keywords,
        )
    }

    /// The options of the input, with the fields that a job adds to them.
    pub fn with_all_fields(&self) -> Result<Options> {
        let (input, SplitOptions { by, distinct, .. }) = (self.input()?, self.split()?);
        let focus = self.get::<String>("focus")?.map(|focus| input.condition("focus", &focus));
        Ok(Options { by, distinct, focus: focus.transpose()?, ..input })
    }

    pub fn input(&self) -> Result<Options> {
        let zone = self.read("tz", Times::parse_zone)?.unwrap_or(Times::default().zone);
        let mut options = Options {
            format: self.read("format", Format::parse)?.flatten(),
            fields: self.texts("field")?,
            words: self.switch("words")?,
            capture: self.get("match")?,
            weight: self.get("weight")?,
            time: self.get("time")?,
            times: Times {
                format: self.get("time_format")?,
                zone,
                spelling: Spelling::Keywords,
                clock: None,
            },
            delimiter: self.read("delimiter", parse_delimiter)?,
            header: !self.switch("no_header")?,
            escape: self.read("escape", parse_character)?,
            comment: self.read("comment", parse_character)?,
            quotes: !self.switch("no_quotes")?,
            log_format: self.get("log_format")?,
            records: self.get("records")?,
            encoding: self.read("encoding", parse_encoding)?,
            strict: self.switch("strict")?,
            threads: self.read("threads", parse_threads)?.unwrap_or_else(Options::default_threads),
            ..Options::default()
        };
        let (since, until) = (self.get::<String>("since")?, self.get::<String>("until")?);
        options.narrow(&self.texts("where")?, since.as_deref(), until.as_deref())?;
        Ok(options)
    }

    fn top(&self) -> Result<TopOptions> {
        let limit = match (self.read("k", Limit::top)?, self.read("above", Limit::above)?) {
            (Some(_), Some(_)) => bail!("give k or above, not both"),
            (k, above) => k.or(above).unwrap_or_default(),
        };
        Ok(TopOptions {
            limit,
            exact: self.switch("exact")?,
            save: self.value("save")?.map(PathBuf::from),
            lateness: self.read("lateness", parse_duration)?,
            split: self.split()?,
            summary: self.summary()?,
        })
    }

    pub fn split(&self) -> Result<SplitOptions> {
        Ok(SplitOptions {
            by: self.texts("by")?,
            window: self.read("window", parse_length)?,
            every: self.read("every", parse_length)?,
            per: self.get("per")?,
            max_summaries: self.get("max_summaries")?,
            max_memory: self.read("max_memory", parse_size)?,
            distinct: self.get("distinct")?,
        })
    }

    pub fn summary(&self) -> Result<TopSpec> {
        let (width, depth) = (self.get("width")?, self.get("depth")?);
        ensure!(width.is_some() == depth.is_some(), "give both width and depth, or neither");
        Ok(TopSpec {
            algorithm: self.get("algorithm")?.unwrap_or_default(),
            seed: self.get("seed")?.unwrap_or_default(),
            memory: self.read("memory", parse_size)?,
            counters: self.get("counters")?,
            dimensions: width.zip(depth),
            candidates: None,
            conservative: self.switch("conservative")?,
            decay: self.get("decay")?,
        })
    }
}

fn unicode<'a>(name: &str, value: &'a OsString) -> Result<&'a str> {
    value.to_str().with_context(|| format!("{name} has a lone surrogate, so it is not Unicode"))
}
