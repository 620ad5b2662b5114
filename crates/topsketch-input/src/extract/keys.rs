//! Builds keys from the values of fields.

use topsketch_engine::{Events, MAX_KEY_BYTES, Strings};

use crate::functions::first_capture;
use crate::options::Options;
use crate::report::RecordError;
use crate::words;

/// Adds the keys of each field that has any, with that field's number.
#[inline]
pub fn push_each_field<'v>(
    options: &Options,
    fields: impl Iterator<Item = &'v [u8]>,
    events: &mut Events,
) -> Result<(), RecordError> {
    for (text, field) in fields.zip(0..).filter(|(text, _)| !text.is_empty()) {
        let pushed = push_keys(options, text, &mut events.keys);
        events.fields.resize(events.keys.len(), field);
        if let Err(fatal @ RecordError::Fatal(_)) = pushed {
            return Err(fatal);
        }
    }
    Ok(())
}

/// Adds the keys that a field or a line gives.
#[inline]
pub fn push_keys(
    options: &Options,
    mut text: &[u8],
    keys: &mut Strings,
) -> Result<(), RecordError> {
    if let Some(regex) = &options.capture {
        text = first_capture(regex, text)
            .filter(|text| !text.is_empty())
            .ok_or(RecordError::Unmatched)?;
    }
    match text {
        _ if options.words => return words::push_all(text, keys, options.times.spelling),
        // The caller has left out the empty fields that are not values.
        [] => keys.push(text),
        _ => push_key(text, keys)?,
    }
    Ok(())
}

#[inline(always)]
pub fn push_key(key: &[u8], keys: &mut Strings) -> Result<(), RecordError> {
    match key.len() {
        0 => return Err(RecordError::Empty(0)),
        1..=MAX_KEY_BYTES => keys.push(key),
        _ => return Err(RecordError::too_long("key")),
    }
    Ok(())
}
