//! Selecting parts of bundles, and of Parquet tables of summaries.

use std::sync::Arc;

use arrow_array::{BinaryArray, StringArray};
use topsketch::TopK;

use crate::parquet_files::file;
use crate::support::Folder;

#[test]
fn a_bundle_is_selected_by_several_groups_and_by_their_fields() {
    let rows = ["DE,ios,1", "DE,web,2", "FR,ios,4", "US,x\tios,8"];
    let rows = rows.map(|row| format!("2026-03-01 10:00,a,{row}\n")).concat();
    let folder = Folder::with("a.csv", format!("t,k,c,os,n\n{rows}2026-03-01 11:00,a,DE,ios,16\n"));
    let top = "topsketch top a.csv -f k --weight n --time t --per hour --by c";
    folder.run(&format!("{top} --save one; {top} --by os --save two")).ok();
    let show = |options: &str| folder.run(&format!("topsketch show {options}"));
    for (options, count) in [
        ("one --group DE --group US", 27),
        ("one --group DE --group US --since '2026-03-01 11:00'", 16),
        ("two --where 2=ios", 21),
        ("two --where 1=DE --where 2=ios --until '2026-03-01 11:00'", 1),
        (r"two --where $'2=x\tios'", 8),
        (r"two --where '1~DE|FR' --group $'DE\tweb' --group $'US\tx\\tios'", 2),
    ] {
        let chart = show(&format!("{options} -o json")).quiet().object();
        assert_eq!(chart["rows"][0]["count"], count, "{options}");
    }
    show("one --group DE --group XX").ends(1, "no group \"XX\"");
    show("two --group DE").ends(1, "--where 1=");
    show("two --where os=ios").ends(1, "instead of \"os\", give the field's number");
    show("two --where 3=ios").ends(1, "no group passes");
    show("two --where ios").ends(2, "a condition is");
}

fn text(count: u64) -> Option<Vec<u8>> {
    let mut top = TopK::<str>::with_memory(8 << 10).unwrap();
    top.add("a", count).unwrap();
    Some(top.to_bytes())
}

fn table(rows: Vec<(&str, Option<Vec<u8>>)>) -> Vec<u8> {
    let (countries, summaries): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let summaries = Arc::new(BinaryArray::from_iter(summaries));
    file(vec![("country", Arc::new(StringArray::from(countries))), ("plays", summaries)], true)
}

/// Its summaries differ in budget and in type of key, and the last is damaged.
fn daily() -> Folder {
    let folder = Folder::new();
    folder.run("mkdir -p t/day=2026-03-0{1,2,3}; touch t/_SUCCESS").quiet();
    let mut larger = TopK::<[u8]>::with_memory(32 << 10).unwrap();
    larger.add(&b"a"[..], 8).unwrap();
    let empty = Some(TopK::<i64>::with_memory(4 << 10).unwrap().to_bytes());
    let first = vec![("DE", text(1)), ("FR", text(2)), ("US", None), ("GB", empty)];
    let second = vec![("DE", text(4)), ("DE", Some(larger.to_bytes()))];
    let third = vec![("DE", text(16)), ("FR", text(32).map(|bytes| bytes[..40].into()))];
    for (day, rows) in [(1, first), (2, second), (3, third)] {
        folder.write(&format!("t/day=2026-03-0{day}/part.parquet"), table(rows));
    }
    folder
}

#[test]
fn a_table_loads_only_the_rows_that_are_selected() {
    let folder = daily();
    let show = |options: &str| folder.run(&format!("topsketch show t {options}"));
    assert_eq!(show("--where 'day<2026-03-03'").quiet().exact(), "15 a");
    assert_eq!(show("--where 'day>=2026-03-02' --where country=DE").quiet().exact(), "28 a");
    assert_eq!(
        show("--where country=DE --where day!=2026-03-03 --each -o csv").quiet().out,
        "count,lower,upper,certain,country,day,key\n1,1,1,true,DE,2026-03-01,a\n12,12,12,true,DE,2026-03-02,a\n"
    );
    let query = folder.run("topsketch query t a --where country=DE -o json").quiet().object();
    assert_eq!(query["count"], 29);
    show("").ends(1, "t/day=2026-03-03/part.parquet: row 2: the saved summary is damaged");
}

#[test]
fn tables_merge_into_a_bundle_with_the_largest_budget() {
    let folder = daily();
    folder.run("rm -r t/*3; topsketch merge t t/*1/part.parquet --save all").quiet();
    assert_eq!(folder.run("topsketch show all --where 1=DE").quiet().exact(), "14 a");
    assert_eq!(folder.run("topsketch show all --info -o json").object()["memory"], 32 << 10);
}

#[test]
fn what_a_table_cannot_answer_is_named() {
    let folder = daily();
    let show = |options: &str| folder.run(&format!("topsketch show {options}"));
    show("t --where land=DE").ends(1, "the columns are country, day");
    show("t --where country=XX").ends(1, "no group passes");
    show("t --where country=US").ends(1, "t has no summaries");
    show("t --since 2026-03-02").ends(1, "--where 'day>=");
    folder.write("t/a.parquet", table(vec![("DE", None)]));
    show("t").ends(1, "the columns [country, day], and an earlier file's have [country]");
    folder.write("plays", file(vec![("track", Arc::new(StringArray::from(vec!["a"])))], true));
    show("plays").ends(1, "not a table of summaries");
    let mut numbers = TopK::<i64>::new();
    numbers.add(7, 1).unwrap();
    let mixed = vec![("DE", text(1)), ("FR", Some(numbers.to_bytes()))];
    folder.write("mixed", table(mixed));
    show("mixed").ends(1, "differ in key type");
    folder.run("head -c 200 mixed > cut; topsketch show cut").ends(1, "cut: it is cut short");
}
