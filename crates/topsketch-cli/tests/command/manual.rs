//! The manual: completions, the man page, and the examples in the docs.

use std::path::{Path, PathBuf};

use crate::packets;
use crate::support::{Folder, run};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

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
fn check_examples(page: &Path) -> usize {
    let text = std::fs::read_to_string(page).unwrap();
    let blocks = text.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    let examples: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    let folder = samples();
    for example in &examples {
        let example = example.replace("\\\n", "");
        let (command, shown) = example.split_once('\n').unwrap_or((&example, ""));
        // The pages show what a terminal does.
        let shell = r#"topsketch() { case $* in *" -o "*|merge*|sketch*|simulate*) command topsketch "$@";; *) command topsketch "$@" -o table;; esac; }"#;
        let printed = folder.run(&format!("{shell}\n{command}")).ok();
        assert_eq!((printed.out + &printed.err).trim_end(), shown, "{}: {command}", page.display());
    }
    examples.len()
}

/// A folder with the files that the examples read.
fn samples() -> Folder {
    let hosts = [1, 2, 1, 3, 1, 2].into_iter().zip(0..);
    let packets = hosts.flat_map(|(host, second)| packets::tcp(second, host));
    let folder =
        Folder::with("traffic.pcap", Vec::from_iter(packets::header().into_iter().chain(packets)));
    folder.run(&format!("cp '{ROOT}'/docs/samples/* '{ROOT}/LICENSE-APACHE' .")).quiet();
    folder
}

/// The README and every page under docs/.
fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|file| file.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    docs.chain([Path::new(ROOT).join("README.md")]).collect()
}

#[test]
fn every_pages_examples_print_what_they_show() {
    assert!(pages().iter().map(|page| check_examples(page)).sum::<usize>() > 50);
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let heading = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    heading.replace(|c: char| !(c.is_alphanumeric() || "-_".contains(c)), "")
}

#[test]
fn every_link_leads_to_a_page_and_a_heading() {
    let (mut broken, readme) = (Vec::new(), std::fs::read_to_string(format!("{ROOT}/README.md")));
    for page in pages() {
        let (text, name) = (std::fs::read_to_string(&page).unwrap(), page.file_name().unwrap());
        let is_listed = readme.as_ref().unwrap().contains(&format!("(docs/{})", name.display()));
        assert!(is_listed || name == "README.md", "the README does not list {}", name.display());
        let prose = text.split("```").step_by(2).collect::<String>();
        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = |text: String| {
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            let is_sound = match heading {
                "" => target.exists(),
                _ => std::fs::read_to_string(target).is_ok_and(has_heading),
            };
            broken.extend((!is_sound).then(|| format!("{}: {link}", name.display())));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
