//! CSV, cut between threads' blocks and between machines' parts.

#![no_main]

use topsketch_fuzz::{check_parts, read};
use topsketch_input::{Format, Options};

const BLOCK_BYTES: usize = 128 << 10;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [mode, cut, text @ ..] = bytes else { return };
    let guessed =
        Options { format: Some(Format::Csv), fields: vec!["b".into()], ..Options::default() };
    let (escape, comment) = ((mode & 4 != 0).then_some(b'\\'), (mode & 8 != 0).then_some(b'#'));
    let guessed = if mode % 4 == 3 {
        guessed
    } else {
        Options { escape, comment, quotes: mode & 16 == 0, ..guessed }
    };
    let told = Options { delimiter: Some(b','), ..guessed.clone() };
    // The layout is judged by the first lines, so these settle it.
    let start = ["a,b\n", &"1,\n".repeat(120)].concat();
    match mode % 4 {
        0 => check_parts(text, &guessed, (*cut).into()),
        1 => check_parts(
            &[start.as_bytes(), text].concat(),
            &told,
            start.len() as u16 + u16::from(*cut),
        ),
        2 => {
            let filler = "x".repeat(BLOCK_BYTES - start.len() - 2 - usize::from(*cut));
            let [short, long] = ["x", &filler]
                .map(|filler| [start.as_bytes(), filler.as_bytes(), b",\n1,1\n", text].concat());
            assert_eq!(read(&short, &told, None).ok(), read(&long, &told, None).ok());
        }
        _ => {
            let keys = text.split(|byte| byte == cut).filter(|key| !key.trim_ascii().is_empty());
            let keys: Vec<_> = keys.map(|key| (key.to_vec(), 1)).collect();
            let mut writer = csv::Writer::from_writer([start.as_bytes(), b"1,1\n"].concat());
            keys.iter()
                .for_each(|(key, _)| writer.write_record([key, key]).expect("it is in memory"));
            let table = writer.into_inner().expect("it is in memory");
            let found = read(&table, &told, None).expect("it is sound").0;
            assert_eq!(found.len(), 1 + keys.len());
            // Blanks around a number are no part of it.
            let is_same = |found: &[u8], key: &[u8]| found == key || found == key.trim_ascii();
            assert!(found[1..].iter().zip(&keys).all(|(found, key)| is_same(&found.0, &key.0)));
        }
    }
});
