//! Runs the compiler on each misuse. With no `pass` case in the run, trybuild uses `cargo check`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::case::{Case, assert_no_faults, files_under, read};
use crate::{index, quality};

/// The compiler whose wording the snapshots have.
const SNAPSHOT_COMPILER: &str = "rustc 1.95.";

/// Set for a second run of the test below, which records this compiler's errors in that folder.
const COPIES: &str = "UI_TESTS_COPIES";

#[test]
fn each_misuse_fails_with_its_error() {
    provide_lock_files();
    if let Some(copies) = env::var_os(COPIES) {
        compare_with_snapshots(Path::new(&copies));
    // One snapshot has the operating system's words for a missing file.
    } else if env!("RUSTC_VERSION").starts_with(SNAPSHOT_COMPILER) && cfg!(unix) {
        compare_with_snapshots(Path::new(""));
    } else {
        compare_with_index();
    }
}

fn compare_with_snapshots(root: &Path) {
    let run = trybuild::TestCases::new();
    for case in Case::all() {
        run.compile_fail(root.join(case.misuse()));
    }
}

/// trybuild gives out errors only by writing snapshots, when an environment variable tells it to.
fn compare_with_index() {
    let copies = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ui-tests");
    if copies.exists() {
        fs::remove_dir_all(&copies).unwrap();
    }
    copy_into(&copies, Case::all().iter().map(|case| case.misuse().into()));
    let run = Command::new(env::current_exe().unwrap())
        .args(["--exact", "compile::each_misuse_fails_with_its_error"])
        .env(COPIES, &copies)
        .env("TRYBUILD", "overwrite")
        .output()
        .unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));

    assert_no_faults(Case::all().iter().filter_map(|case| {
        let (error, words) = (read(copies.join(case.snapshot())), index::error_words(case));
        let holds = quality::count_errors(&error) == 1 && quality::headline(&error).contains(&words);
        (!holds).then(|| format!("{} must give one error that says \"{words}\", not:\n{error}", case.name))
    }));
}

/// `contract!` looks beside the `Cargo.toml` of the crate that it is in, which is trybuild's own.
fn provide_lock_files() {
    let metadata = Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--format-version=1"]).output();
    let metadata: serde_json::Value = serde_json::from_slice(&metadata.unwrap().stdout).unwrap();
    let target = Path::new(metadata["target_directory"].as_str().unwrap());
    copy_into(&target.join("tests/trybuild").join(env!("CARGO_PKG_NAME")), files_under("locks"));
}

fn copy_into(root: &Path, files: impl IntoIterator<Item = PathBuf>) {
    for file in files {
        let copy = root.join(&file);
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
}
