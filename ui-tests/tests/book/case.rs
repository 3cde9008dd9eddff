//! The files of the book. Paths are relative to `ui-tests`, where Cargo runs its tests.

use std::fs;
use std::path::{Path, PathBuf};

/// One misuse, such as `client/tools_list`.
pub struct Case {
    pub name: String,
}

impl Case {
    /// Every case that has at least one file, in order of name.
    pub fn all() -> Vec<Case> {
        let mut names: Vec<_> = (files_under("cases").iter())
            .filter_map(|file| {
                let (chapter, file) = (file.parent()?.file_name()?.to_str()?, file.file_name()?.to_str()?);
                let (stem, _) = file.split_once('.').filter(|(stem, _)| !stem.is_empty())?;
                Some(format!("{chapter}/{stem}"))
            })
            .collect();
        names.sort();
        names.dedup();
        assert!(!names.is_empty(), "there are no cases");
        names.into_iter().map(|name| Case { name }).collect()
    }

    pub fn misuse(&self) -> String {
        format!("cases/{}.rs", self.name)
    }

    pub fn twin(&self) -> String {
        format!("cases/{}.fixed.rs", self.name)
    }

    pub fn snapshot(&self) -> String {
        format!("cases/{}.stderr", self.name)
    }
}

pub fn read(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub fn files_under(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(path) } else { vec![path] }).collect()
}

/// The cells of each row of the Markdown tables in `text`, headers included.
pub fn rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let rows = text.lines().filter_map(|line| line.strip_prefix("| ")?.strip_suffix('|'));
    rows.map(|row| row.split('|').map(str::trim).collect())
}

/// What stands between backticks in `text`.
pub fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('`').skip(1).step_by(2))
}

#[track_caller]
pub fn assert_no_faults(faults: impl IntoIterator<Item = String>) {
    let faults: Vec<_> = faults.into_iter().collect();
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}
