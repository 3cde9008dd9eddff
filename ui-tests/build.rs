//! Lists the twins as modules, and tells the tests which compiler this is.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let version = Command::new(env::var("RUSTC")?).arg("--version").output()?.stdout;
    println!("cargo::rustc-env=RUSTC_VERSION={}", String::from_utf8(version)?.trim());

    println!("cargo::rerun-if-changed=cases");
    let mut modules = String::new();
    for chapter in fs::read_dir(Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("cases"))? {
        let chapter = chapter?;
        if !chapter.path().is_dir() {
            continue;
        }
        for file in fs::read_dir(chapter.path())? {
            let file = file?;
            if let Some(name) = file.file_name().to_string_lossy().strip_suffix(".fixed.rs") {
                writeln!(
                    modules,
                    "#[path = {:?}] mod {}_{name};",
                    file.path(),
                    chapter.file_name().display()
                )?;
            }
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("twins.rs"), modules)?)
}
