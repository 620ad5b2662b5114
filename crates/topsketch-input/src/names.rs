//! Finds the fields that users name.

use anyhow::Result;
use topsketch_engine::text::{listed, quoted};

/// The index of a field that is given as a number from 1.
pub fn position(field: &str) -> Option<usize> {
    field.parse::<usize>().ok()?.checked_sub(1)
}

/// Finds `field` among `names`: as it is, or else whatever its case and the blanks around it.
pub fn find_name(field: &str, names: &[String]) -> Result<Option<usize>> {
    let folded = |name: &str| name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    let places = |same: &dyn Fn(&str) -> bool| {
        (0..names.len()).filter(|&at| same(&names[at])).collect::<Vec<_>>()
    };
    let mut found = places(&|name| name == field);
    if found.is_empty() {
        found = places(&|name| folded(name) == folded(field));
    }
    if let [first, second, ..] = found[..] {
        let field = quoted(field);
        anyhow::bail!(
            "columns {} and {} are both called {field}; choose one by its number",
            first + 1,
            second + 1
        );
    }
    Ok(found.first().copied())
}

/// Finds a column by its name, or else by its number from 1.
pub fn find_column(field: &str, names: &[String]) -> Result<Option<usize>> {
    Ok(find_name(field, names)?.or(position(field).filter(|&at| at < names.len())))
}

/// The message for a `field` that is none of the columns `names`.
pub fn no_such_column(field: &str, names: &[String]) -> String {
    format!("there is no column {}; the columns are {}", quoted(field), listed(names))
}

/// What to call the column at index `at`: its name, or its number if the name is blank or could mean
/// another column.
pub fn clear_name(at: usize, names: &[String]) -> String {
    let name = names[at].trim();
    let is_number = position(name).is_some_and(|other| other < names.len());
    let is_clear = !name.is_empty() && !is_number && find_name(name, names).ok() == Some(Some(at));
    if is_clear { name.into() } else { (at + 1).to_string() }
}

/// A step of a path into an array or a list.
#[derive(Clone, Copy)]
pub enum Step {
    At(usize),
    Each,
}

/// The `[0]` or `[]` that `path` starts with, and the rest.
pub fn first_step(path: &str) -> Option<(Step, &str)> {
    let (inside, rest) = path.strip_prefix('[')?.split_once(']')?;
    Some((if inside.is_empty() { Step::Each } else { Step::At(inside.parse().ok()?) }, rest))
}

/// Whether `path` has a step such as `[-1]`.
pub fn has_negative_index(path: &str) -> bool {
    let is_index = |rest: &str| rest.split_once(']').is_some_and(|(at, _)| position(at).is_some());
    path.split("[-").skip(1).any(is_index)
}

/// The rest of `path`, if it starts with the member `name`, with or without a dot.
pub fn after_name<'p>(path: &'p str, name: &[u8]) -> Option<&'p str> {
    let after = |path: &'p str| {
        path.get(name.len()..).filter(|rest| {
            path.as_bytes().starts_with(name) && (rest.is_empty() || rest.starts_with(['.', '[']))
        })
    };
    path.strip_prefix('.').and_then(after).or_else(|| after(path))
}
