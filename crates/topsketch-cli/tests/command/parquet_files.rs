//! Parquet.

use std::sync::Arc;

use arrow_array::builder::{ListBuilder, MapBuilder, StringBuilder};
use arrow_array::{
    ArrayRef, Float64Array, Int32Array, RecordBatch, StringArray, StructArray,
    TimestampMicrosecondArray,
};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use crate::support::{Folder, Truth};

pub fn file(columns: Vec<(&str, ArrayRef)>, dictionary: bool) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(dictionary)
        .set_max_row_group_row_count(Some(10_000));
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn row_groups_add_up_with_and_without_dictionaries() {
    let tracks: Vec<_> =
        (0..45_000u64).map(|n| (n % 11 > 0).then(|| format!("t{}", n * n % 101))).collect();
    let truth = Truth::of(tracks.iter().flatten().map(String::as_str));
    for dictionary in [true, false] {
        let column = Arc::new(StringArray::from(tracks.clone()));
        let folder = Folder::with("a", file(vec![("track", column)], dictionary));
        for command in ["topsketch top a --threads 3", "gzip < a | topsketch top"] {
            let top = folder.run(&format!("{command} -f track -o json"));
            truth.check_exact(&top.ends(0, "left out 4,091 records").object(), 10);
        }
    }
}

fn plays() -> Vec<u8> {
    let times = TimestampMicrosecondArray::from(vec![1_772_359_200_000_000, 1_772_445_600_000_000]);
    let columns: Vec<(_, ArrayRef)> = vec![
        ("id", Arc::new(Int32Array::from(vec![42, 7]))),
        ("plays", Arc::new(Float64Array::from(vec![42.0, 3.0]))),
        ("time", Arc::new(times.with_timezone("+00:00"))),
        ("country", Arc::new(StringArray::from(vec!["DE", "FR"]))),
    ];
    file(columns, true)
}

#[test]
fn a_value_is_the_same_key_in_every_format() {
    let folder = Folder::with("a.parquet", plays());
    folder.write("a.csv", "id,plays\n42,42\n");
    folder.write("a.jsonl", "{\"id\":42,\"plays\":42.0}\n{\"id\":\"42\",\"plays\":4.2e1}\n");
    for field in ["id", "plays"] {
        assert_eq!(
            folder.run(&format!("topsketch top a.* -k 1 -f {field}")).quiet().exact(),
            "4 42"
        );
    }
}

#[test]
fn columns_give_weights_groups_and_times() {
    let folder = Folder::with("a.parquet", plays());
    let options = "-f id --weight plays --by country --time time --since 2026-03-02";
    assert_eq!(folder.run(&format!("topsketch top a.parquet {options}")).quiet().exact(), "3 FR 7");
    folder.run("topsketch top a.parquet -f trak").ends(1, "id, plays, time, country");
}

#[test]
fn a_damaged_file_is_named() {
    let (whole, folder) = (plays(), Folder::new());
    folder.write("a.parquet", &whole[..whole.len() - 9]);
    folder.run("topsketch top a.parquet -f id").ends(1, "a.parquet: it is cut short");
    for at in 4..200 {
        let mut altered = whole.clone();
        altered[at] ^= 0x55;
        folder.write("a.parquet", altered);
        let top = folder.run("topsketch top a.parquet -f id -f plays -f time");
        assert!(
            top.code == Some(0) || top.code == Some(1) && top.err.contains("a.parquet"),
            "{top:?}"
        );
    }
}

#[test]
fn runs_of_long_and_short_strings_keep_their_bytes() {
    let track = |n: u64| format!("{}{}", "x".repeat((n * n / 977 % 40) as usize), n % 7);
    let tracks: Vec<_> = (0..90_000).map(track).collect();
    let column = Arc::new(StringArray::from(tracks.clone()));
    let folder = Folder::with("a", file(vec![("track", column)], false));
    let chart = folder.run("topsketch top a -f track -k 300 -o json").quiet().object();
    Truth::of(tracks.iter().map(String::as_str)).check_exact(&chart, 300);
}

#[test]
fn paths_go_into_lists_and_maps() {
    let mut tags = ListBuilder::new(StringBuilder::new());
    tags.extend([
        Some(vec![Some("a"), None, Some("b")]),
        None,
        Some(vec![]),
        Some(vec![Some("b")]),
    ]);
    let mut headers = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
    for (name, value) in [("x.host", "north"), ("other", "x"), ("other", "x"), ("x.host", "south")]
    {
        headers.keys().append_value(name);
        headers.values().append_value(value);
        headers.append(true).unwrap();
    }
    let weights = Arc::new(Int32Array::from(vec![1, 10, 100, 1000]));
    let columns: Vec<(_, ArrayRef)> = vec![
        ("n", weights),
        ("tags", Arc::new(tags.finish())),
        ("headers", Arc::new(headers.finish())),
    ];
    let folder = Folder::with("a", file(columns, true));
    let each = folder.run("topsketch top a -f 'tags[]' -f headers.x.host --weight n");
    assert_eq!(each.ends(0, "row 1: field").exact(), "1000 b south, 1 a north, 1 b north");
    assert_eq!(folder.run("topsketch top a -f 'tags[0]'").exact(), "1 a, 1 b");
    folder.run("topsketch top a -f 'tags[]'").ends(0, "left out 1 list element with");
    folder
        .run("topsketch top a -f tags")
        .ends(1, r#"is a list, not a single value; "tags[]" gives each"#);
    folder
        .run("topsketch top a -f headers")
        .ends(1, r#"is a map, not a single value; "headers.KEY""#);
    folder.run("topsketch top a -f 'tags[-1]'").ends(1, "Negative indexes are not supported");
}

#[test]
fn naming_a_struct_lists_its_members() {
    let name: ArrayRef = Arc::new(StringArray::from(vec!["a"]));
    let mut tags = ListBuilder::new(StringBuilder::new());
    tags.append_value([Some("b")]);
    let with_name = |member, values: ArrayRef| -> ArrayRef {
        Arc::new(StructArray::try_from(vec![("name", name.clone()), (member, values)]).unwrap())
    };
    let columns = vec![
        ("user", with_name("city", name.clone())),
        ("post", with_name("tags", Arc::new(tags.finish()))),
    ];
    let folder = Folder::with("a", file(columns, true));
    folder.run("topsketch top a -f user").ends(1, "one of its members: user.name, user.city");
    folder.run("topsketch top a -f post").ends(1, "one of its members: post.name, post.tags");
    folder.run("topsketch top a -f post.tag").ends(1, r#"the members of "post" are name, tags"#);
    folder.run("topsketch top a -f use").ends(1, "there is no column");
}
