//! Finds the fields that users name.

use anyhow::Result;
use topsketch_engine::text::quoted;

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
