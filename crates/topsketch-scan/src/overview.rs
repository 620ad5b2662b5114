//! The job that charts several fields in one pass.

use anyhow::{Result, ensure};
use topsketch::{Label, Sum};
use topsketch_engine::answer::panels::Panel;
use topsketch_engine::spec::{TopSpec, usage};
use topsketch_engine::text::{grouped, quoted};
use topsketch_engine::{Answer, Limit, RisingAnswer, RisingQuery, Top};
use topsketch_input::{MAX_DEFAULT_FIELDS, Report};

use crate::per_field::{self, FieldCounts};
use crate::remedy::{remedy, remedy_for_ties};
use crate::sides::{Divider, Side, SideOptions, Sides, Span};
use crate::{Control, Input};

/// A field's values are nearly all different if there are at least this many, and this share of
/// them differ.
const MIN_VALUES: u64 = 20;
const DIFFERENT_SHARE: f64 = 0.8;

pub struct OverviewOptions {
    /// If nothing is compared, only the query's `k` is used.
    pub query: RisingQuery,
    pub sides: SideOptions,
    pub memory: Option<usize>,
}

pub struct OverviewJob {
    input: Input,
    sides: Option<Sides>,
    query: RisingQuery,
    empty: Top,
}

pub struct Overview<A> {
    pub panels: Vec<Panel<A>>,
    /// The fields whose values are nearly all different.
    pub uncharted: Vec<String>,
    /// What to try if a panel leaves doubt.
    pub remedy: String,
    pub report: Report,
}

impl OverviewJob {
    pub fn new(
        mut input: Input,
        OverviewOptions { query, sides, memory }: OverviewOptions,
    ) -> Result<Self> {
        input.options.each_field = true;
        let sides = Sides::new(sides, &mut input)?;
        let empty = TopSpec { memory, ..TopSpec::default() }
            .for_rows(query.k, 1 << 20)
            .build()
            .map_err(usage)?;
        Ok(Self { input, sides, query, empty })
    }

    pub fn has_sides(&self) -> bool {
        self.sides.is_some()
    }

    /// The most frequent values of each field.
    pub fn biggest(&self, control: &Control) -> Result<Overview<Answer>> {
        self.run(control, |[_, all], skipped, partial| {
            let answer = Limit::Top(self.query.k).answer(Label::default(), &Sum::new(all)?);
            Ok(Answer { skipped, partial, ..answer })
        })
    }

    /// The values of each field that rose most.
    pub fn rising(&self, control: &Control) -> Result<Overview<RisingAnswer>> {
        self.run(control, |sides, skipped, partial| {
            let [baseline, now] = sides.each_ref().map(Vec::from_iter);
            Ok(RisingAnswer {
                skipped,
                partial,
                ..self.query.answer(Label::default(), &now, &baseline)?
            })
        })
    }

    /// `draw` takes a field's sides, the malformed records, and whether only a part was read.
    fn run<A>(
        &self,
        control: &Control,
        draw: impl Fn(&[Vec<Top>; 2], u64, bool) -> Result<A>,
    ) -> Result<Overview<A>> {
        let (options, mut span) = (&self.input.options, Span::default());
        let divider = self.sides.as_ref().map_or(Divider::All(Side::Now), |sides| sides.divider);
        let (fields, mut report) =
            per_field::count((&self.input, control), &self.empty, divider, &mut span)?;
        let (names, spelling) = (options.key_fields(), options.times.spelling);
        ensure!(
            !names.is_empty() || report.keyless == 0,
            spelling.fill("the input has no fields that could be found; name some with {field}, or chart whole lines with `topsketch top`")
        );
        if let Some(sides) = &self.sides {
            let has_events = |side: usize| fields.iter().any(|field| !field.sides[side].is_empty());
            sides.check([0, 1].map(has_events), span, (&self.input, control), &mut report)?;
        }
        if options.fields.is_empty() && names.len() > MAX_DEFAULT_FIELDS {
            let flag = spelling.of("field");
            report.notes.push(format!(
                "only the first {MAX_DEFAULT_FIELDS} fields were read; use {flag} to name others"
            ));
        }
        let (mut panels, mut uncharted) = (Vec::new(), Vec::new());
        let partial = control.is_partial(&report);
        let nothing = FieldCounts::default();
        for (at, name) in names.iter().enumerate() {
            let field = fields.get(at).unwrap_or(&nothing);
            if is_nearly_all_different(field)? {
                uncharted.push(name.clone());
            } else if !options.fields.is_empty() || field.cardinality.values > 0 {
                if let ([[], only] | [only, []], Some(_)) =
                    (field.sides.each_ref().map(Vec::as_slice), &self.sides)
                    && !only.is_empty()
                {
                    let side = if field.sides[0].is_empty() { "now" } else { "in the baseline" };
                    let total = grouped(Sum::new(only)?.total());
                    report.notes.push(format!(
                        "field {} has values only {side} ({total}), so no share can be compared",
                        quoted(name)
                    ));
                }
                let answer = draw(&field.sides, report.malformed.count, partial)?;
                panels.push(Panel { field: name.clone(), answer });
            }
        }
        if uncharted == ["0"] {
            let advice = "the lines have no known format; if this is a log, give its format with {log_format}";
            report.notes.push(spelling.fill(advice));
        }
        let is_exact = fields
            .iter()
            .flat_map(|field| field.sides.iter().flatten())
            .all(|top| top.untracked_max() == 0);
        let remedy = if is_exact {
            remedy_for_ties(spelling)
        } else {
            remedy(&self.empty, false, false, spelling)
        };
        Ok(Overview { panels, uncharted, remedy, report })
    }
}

/// A value that stands out among the different ones makes the field worth a chart after all.
fn is_nearly_all_different(FieldCounts { sides, cardinality }: &FieldCounts) -> Result<bool> {
    let different = cardinality.estimate();
    if cardinality.values < MIN_VALUES || different < DIFFERENT_SHARE * cardinality.values as f64 {
        return Ok(false);
    }
    let chart = Sum::new(sides.iter().flatten())?.chart(1);
    let share = chart.rows().first().map_or(0.0, |row| row.lower as f64 / chart.total() as f64);
    Ok(share < 0.01 || share <= 2.0 / different)
}
