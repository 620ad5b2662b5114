//! What to read from each record of a source, and what each value is for.

use anyhow::{Result, ensure};
use topsketch_engine::spec::usage;
use topsketch_engine::text::quoted;

use crate::field::Field;
use crate::filter::Filter;
use crate::functions::Function;
use crate::json;
use crate::number::Separators;
use crate::options::Options;
use crate::source::Source;

/// Sets of columns are bits of a `u64`. Derived values are numbered from here on.
pub const MAX_COLUMNS: usize = 64;

/// An overview that chooses its own fields reads at most this many, which leaves columns for the
/// other options.
pub const MAX_DEFAULT_FIELDS: usize = 50;

/// Something to read from each record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column<'a> {
    /// The record as it is written.
    Whole,
    Field(&'a str),
}

/// What a format knows of a source before it reads the records.
pub struct Schema<'s> {
    /// Whether the source has a field of exactly this name, as far as its start shows.
    pub has: &'s dyn Fn(&str) -> bool,
    /// The fields that `overview` shows if the user names none.
    pub default_fields: &'s dyn Fn() -> Vec<String>,
    /// The field that gives a record's time unless the options name another.
    pub time: Option<&'static str>,
    /// Whether the format gives each record's time itself.
    pub has_own_times: bool,
    /// Whether a path may go on into a field whose text is JSON.
    pub holds_json: bool,
    pub separators: Separators,
}

impl<'s> Schema<'s> {
    pub fn new(has: &'s dyn Fn(&str) -> bool, default_fields: &'s dyn Fn() -> Vec<String>) -> Self {
        Self {
            has,
            default_fields,
            time: None,
            has_own_times: false,
            holds_json: false,
            separators: Separators::default(),
        }
    }
}

/// A value that functions make of a column, or that the source's path gives.
pub struct Derived<'a> {
    written: &'a str,
    /// `None` if the first function needs no value.
    pub column: Option<usize>,
    pub functions: Vec<Function>,
}

/// Keys, weights and the rest are given as numbers of values. A number below [`MAX_COLUMNS`] is an
/// index into `columns`, and the numbers from there on are those of `derived`.
pub struct Plan<'a> {
    pub options: &'a Options,
    pub source: &'a Source,
    /// The source's place among all sources.
    pub index: usize,
    /// What the format must give, each once. There is at least one.
    pub columns: Vec<Column<'a>>,
    pub derived: Vec<Derived<'a>>,
    pub key: Vec<usize>,
    pub weight: Option<usize>,
    pub group: Vec<usize>,
    pub time: Option<usize>,
    pub filters: Vec<usize>,
    pub distinct: Option<usize>,
    pub focus: Option<usize>,
    pub partition: Option<usize>,
    pub offset: Option<usize>,
    pub separators: Separators,
    /// Whether the first value is the key as it stands, and nothing else is asked for.
    pub is_plain: bool,
    /// Whether each record is one event, whose key and group are each a value as it stands.
    pub is_simple: bool,
}

impl<'a> Plan<'a> {
    pub fn new(
        index: usize,
        source: &'a Source,
        options: &'a Options,
        schema: &Schema,
    ) -> Result<Self> {
        check_conditions(options, source, schema)?;
        choose_fields(options, schema);
        let mut values = Values { source, schema, columns: Vec::new(), derived: Vec::new() };
        let most = if options.fields.is_empty() { MAX_DEFAULT_FIELDS } else { usize::MAX };
        let mut key = Vec::from_iter(
            (options.fields.is_empty() && !options.each_field)
                .then(|| values.column(Column::Whole)),
        );
        key.extend(values.all(options.key_fields().iter().take(most).map(String::as_str))?);
        let distinct = values.all(options.distinct.as_deref())?.pop();
        let focus = values.all(options.focus.as_ref().map(Filter::field))?.pop();
        let partition = values.all(options.partition.as_deref())?.pop();
        let offset = values.all(options.offset.as_deref())?.pop();
        let weight = values.all(options.weight.as_deref())?.pop();
        let group = values.all(options.by.iter().map(String::as_str))?;
        let filters = values.all(options.filters.iter().map(|filter| filter.field()))?;
        let time = values
            .all(options.time.as_deref().or(schema.time.filter(|_| options.needs_time())))?
            .pop();
        let Values { mut columns, derived, .. } = values;
        ensure!(
            columns.len() <= MAX_COLUMNS && (key.len() <= MAX_COLUMNS || !options.each_field),
            "at most {MAX_COLUMNS} fields can be read at once"
        );
        check_one_array(&columns, schema)?;
        check_repeats(options, schema)?;
        if columns.is_empty() {
            columns.push(Column::Whole);
        }
        let is_simple = key.len() == 1
            && group.len() <= 1
            && filters.is_empty()
            && focus.or(offset).is_none()
            && !options.each_field
            && !(options.words || options.capture.is_some())
            && options.since.or(options.until).is_none();
        let is_plain = is_simple
            && derived.is_empty()
            && group.is_empty()
            && weight.or(time).or(distinct).is_none()
            && !options.timed;
        let separators = schema.separators;
        Ok(Self {
            options,
            source,
            index,
            columns,
            derived,
            key,
            weight,
            group,
            time,
            filters,
            distinct,
            focus,
            partition,
            offset,
            separators,
            is_plain,
            is_simple,
        })
    }

    /// Whether the user chose no field for the key. That is an error in a format that has no lines.
    pub fn has_no_key(&self) -> bool {
        self.options.fields.is_empty() && !self.options.each_field
    }

    /// The names of the fields that the format must give.
    pub fn fields(&self) -> impl Iterator<Item = &'a str> {
        self.columns.iter().filter_map(|column| column.name())
    }

    /// A value's name as the user wrote it. The whole record has none.
    pub fn name(&self, value: usize) -> Option<&'a str> {
        match value.checked_sub(MAX_COLUMNS) {
            Some(derived) => Some(self.derived[derived].written),
            None => self.columns[value].name(),
        }
    }

    /// Whether the text of `column` is needed. The time column's text is not, if the format
    /// `has_times` as numbers.
    #[cfg(feature = "parquet")]
    pub fn reads_text_of(&self, column: usize, has_times: bool) -> bool {
        let inputs = self.derived.iter().flat_map(|derived| &derived.column);
        let mut others = self
            .key
            .iter()
            .chain(&self.filters)
            .chain(&self.weight)
            .chain(&self.group)
            .chain(&self.distinct)
            .chain(&self.focus)
            .chain(&self.partition)
            .chain(&self.offset)
            .chain(inputs);
        self.time == Some(column) && !has_times || others.any(|&other| other == column)
    }
}

impl<'a> Column<'a> {
    pub fn name(self) -> Option<&'a str> {
        if let Self::Field(name) = self { Some(name) } else { None }
    }
}

/// Numbers the values that fields stand for.
struct Values<'a, 's> {
    source: &'a Source,
    schema: &'s Schema<'s>,
    columns: Vec<Column<'a>>,
    derived: Vec<Derived<'a>>,
}

impl<'a> Values<'a, '_> {
    fn all(&mut self, fields: impl IntoIterator<Item = &'a str>) -> Result<Vec<usize>> {
        fields.into_iter().map(|written| self.field(written)).collect()
    }

    fn column(&mut self, column: Column<'a>) -> usize {
        self.columns.iter().position(|&known| known == column).unwrap_or_else(|| {
            self.columns.push(column);
            self.columns.len() - 1
        })
    }

    fn field(&mut self, written: &'a str) -> Result<usize> {
        let has = self.schema.has;
        let field = Field::parse(written, has);
        let (name, mut functions) = (field.name, field.functions(self.schema.separators)?);
        let mut starts = name.rmatch_indices(['.', '[']).map(|(at, _)| name.split_at(at));
        let column = if let Some(value) = self.source.partition(name).filter(|_| !has(name)) {
            functions.insert(0, Box::new(move |_, out| out.extend_from_slice(&value)));
            None
        } else if self.schema.holds_json
            && !has(name)
            && let Some((outer, path)) = starts.find(|(outer, _)| has(outer))
        {
            functions.insert(0, json::function(path)?);
            Some(self.column(Column::Field(outer)))
        } else {
            Some(self.column(Column::Field(name)))
        };
        if let Some(column) = column.filter(|_| functions.is_empty()) {
            return Ok(column);
        }
        self.derived.push(Derived { written, column, functions });
        Ok(MAX_COLUMNS + self.derived.len() - 1)
    }
}

/// Gives an overview the default fields of the first source that has any. The time field is left
/// out, since times always rise.
fn choose_fields(options: &Options, schema: &Schema) {
    if options.each_field && options.key_fields().is_empty() {
        let mut fields = (schema.default_fields)();
        let time = options.time.as_deref().or(schema.time).unwrap_or_default();
        fields.retain(|field| !field.eq_ignore_ascii_case(time));
        if !fields.is_empty() {
            _ = options.default_fields.set(fields);
        }
    }
}

/// An array's elements each repeat the rest of their record. That would multiply the counts of other
/// fields' charts, or put one key on both sides.
fn check_repeats(options: &Options, schema: &Schema) -> Result<()> {
    let is_array = |field: &str| {
        let name = Field::parse(field, schema.has).name;
        name.contains("[]") && !(schema.has)(name)
    };
    if options.focus.as_ref().is_some_and(|focus| is_array(focus.field()))
        && !options.key_fields().iter().any(|field| is_array(field))
    {
        let why = "{focus} tests each element of an array separately, so one record would count on both sides; test one element, as in tags[0]";
        return Err(usage(options.times.spelling.fill(why)));
    }
    let mut fields = options.key_fields().iter().filter(|_| options.each_field);
    match (
        options.named_fields().find(|field| is_array(field)),
        fields.find(|field| !is_array(field)),
    ) {
        (Some(array), Some(other)) => Err(usage(format!(
            "{} would count once for each element of {}; count the two fields in separate runs",
            quoted(other),
            quoted(array)
        ))),
        _ => Ok(()),
    }
}

fn check_conditions(options: &Options, source: &Source, schema: &Schema) -> Result<()> {
    let is_real = |written: &str| {
        let name = Field::parse(written, schema.has).name;
        let mut roots = name.match_indices(['.', '[']).map(|(at, _)| &name[..at]);
        (schema.has)(name)
            || source.partition(name).is_some()
            || schema.holds_json && roots.any(schema.has)
    };
    let mut conditions = options.conditions();
    conditions
        .try_for_each(|(option, filter)| filter.check_is_single(option, &options.times, is_real))
}

/// Fields of one array's elements pair up. Those of two arrays would pair by chance.
fn check_one_array(columns: &[Column], schema: &Schema) -> Result<()> {
    let fields =
        columns.iter().filter_map(|column| column.name()).filter(|name| !(schema.has)(name));
    let mut arrays =
        fields.filter_map(|name| Some(name.trim_start_matches('.').rsplit_once("[]")?.0));
    match arrays.next().and_then(|first| Some((first, arrays.find(|other| *other != first)?))) {
        Some((first, other)) => Err(usage(format!(
            "events can come from the elements of one array, not of both {} and {}",
            quoted(first),
            quoted(other)
        ))),
        None => Ok(()),
    }
}
