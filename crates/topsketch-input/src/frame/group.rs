//! The names of a frame's groups. The table has no group with an empty name, so a null and an empty
//! string take names that start with a byte which UTF-8 never has.

use super::text::Texts;

const MARK: u8 = 0xff;
const NULL: &[u8] = b"\xffnull";
const EMPTY: &[u8] = b"\xffempty";

/// Makes each text the name of its group. Bytes that start with the mark get it once more.
pub fn name_all(texts: &mut Texts) {
    let strings = &mut texts.strings;
    for row in 0..strings.len() {
        let name = match strings.get(row) {
            [] if texts.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => NULL,
            [] => EMPTY,
            text @ [MARK, ..] => &[&[MARK], text].concat(),
            _ => continue,
        };
        strings.push(name);
        strings.spans.swap_remove(row);
    }
}

/// The text that has this `name`. A null has none.
pub fn text(name: &[u8]) -> Option<&[u8]> {
    match name {
        NULL => None,
        EMPTY => Some(b""),
        [MARK, text @ ..] => Some(text),
        text => Some(text),
    }
}
