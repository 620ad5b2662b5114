//! The manual: completions, the man page, and the examples in the docs.

use std::path::Path;

use crate::packets;
use crate::support::{Folder, run};

#[test]
fn bash_completes_an_option() {
    let complete = "source <(topsketch completions bash)
        COMP_WORDS=(topsketch top --wor); COMP_CWORD=2; _topsketch topsketch --wor top; echo $COMPREPLY";
    assert_eq!(run(complete).quiet().out, "--words\n");
}

#[test]
fn the_man_page_has_each_commands_options() {
    let page = run("topsketch man").quiet().out;
    assert!(
        [".TH topsketch 1", "TOPSKETCH MERGE", r"\-\-subtract"]
            .iter()
            .all(|part| page.contains(part))
    );
}

/// Runs a page's `console` blocks in one folder. Each command must print what the page shows.
fn check_examples(page: &str, folder: &Folder) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(page);
    let text = std::fs::read_to_string(path).unwrap();
    let blocks = text.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    let examples: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let example = example.replace("\\\n", "");
        let (command, shown) = example.split_once('\n').unwrap_or((&example, ""));
        // The pages show what a terminal does.
        let shell = r#"topsketch() { case $* in *" -o "*|merge*|sketch*|simulate*) command topsketch "$@";; *) command topsketch "$@" -o table;; esac; }"#;
        let printed = folder.run(&format!("{shell}\n{command}")).ok();
        assert_eq!((printed.out + &printed.err).trim_end(), shown, "{page}: {command}");
    }
}

#[test]
fn the_recipes_print_what_the_page_shows() {
    let hosts = [1, 2, 1, 3, 1, 2]
        .into_iter()
        .zip(0..)
        .flat_map(|(host, second)| packets::tcp(second, host));
    let folder = Folder::with(
        "traffic.pcap",
        packets::header().into_iter().chain(hosts).collect::<Vec<_>>(),
    );
    let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/samples");
    folder.run(&format!("cp '{samples}'/* .")).quiet();
    check_examples("docs/recipes.md", &folder);
}

#[test]
fn the_other_pages_examples_print_what_they_show() {
    for page in ["README.md", "docs/rising.md", "docs/windows.md", "docs/saved.md"] {
        check_examples(page, &Folder::new());
    }
}
