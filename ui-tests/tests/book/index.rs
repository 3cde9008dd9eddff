//! Keeps `README.md` complete and true.

use crate::case::{Case, assert_no_faults, read, rows};
use crate::quality;

fn links(case: &Case) -> String {
    let (_, short) = case.name.split_once('/').unwrap();
    format!("[{short}]({}) ([error]({}), [fixed]({}))", case.misuse(), case.snapshot(), case.twin())
}

/// The `//!` comment with which a file begins.
fn sentence(path: &str) -> String {
    let text = read(path);
    let sentence = text.lines().map_while(|line| line.strip_prefix("//! ")).collect::<Vec<_>>().join(" ");
    assert!(sentence.ends_with('.'), "{path} must begin with a sentence in a `//!` comment");
    sentence
}

/// The words that the first line of the case's error has on every compiler.
pub fn error_words(case: &Case) -> String {
    let (index, links) = (read("README.md"), links(case));
    let row = rows(&index).find(|row| row[0] == links);
    row.and_then(|row| Some((*row.get(2)?).to_owned())).unwrap_or_default()
}

#[test]
fn every_case_has_a_twin_and_a_row() {
    let index = read("README.md");
    let mut unmatched: Vec<_> = rows(&index).filter(|row| row[0].starts_with('[')).collect();
    let mut faults = Vec::new();
    for case in Case::all() {
        let (links, why, snapshot) = (links(&case), sentence(&case.misuse()), read(case.snapshot()));
        assert_ne!(sentence(&case.twin()), why, "{} must say what it changes", case.twin());
        let headline = quality::headline(&snapshot);
        let fits = |row: &Vec<&str>| {
            matches!(row[..], [first, second, words]
                if first == links && second == why && !words.is_empty() && headline.contains(words))
        };
        match unmatched.iter().position(fits) {
            Some(place) => drop(unmatched.remove(place)),
            None => {
                let (_, words) = headline.split_once(": ").unwrap_or_default();
                faults.push(format!("README.md needs this row:\n| {links} | {why} | {words} |"));
            }
        }
    }
    faults.extend(unmatched.iter().map(|row| format!("README.md has a row that fits no case: {}", row[0])));
    assert_no_faults(faults);
}

#[test]
fn the_front_page_quotes_a_real_error() {
    let (page, snapshot) = (read("../README.md"), read("cases/client/resources_list.stderr"));
    let (_, rest) = page.split_once("```text\n").unwrap();
    let (quoted, _) = rest.split_once("```").unwrap();
    // It leaves out the file's name, and the place of the bound in the library.
    let real =
        snapshot.lines().take_while(|line| !line.starts_with("note:")).filter(|line| !line.contains("-->"));
    assert_eq!(quoted.lines().collect::<Vec<_>>(), real.collect::<Vec<_>>());
}
