//! Holds `docs/tutorial.md` to this package, and to what its programs print.

use std::fs;
use std::process::Command;

use mcp_typestate::Lock;
use mcp_typestate::server::Mock;

fn read(path: &str) -> String {
    fs::read_to_string(path).unwrap().replace("\r\n", "\n")
}

/// The page's code blocks in one language, in order.
fn blocks(language: &str) -> Vec<String> {
    let page = read("../../docs/tutorial.md");
    let blocks = page.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned())).collect()
}

#[test]
fn the_page_has_all_of_the_code_and_no_other() {
    let mut files = ["src/lib.rs", "src/bin/office.rs", "src/bin/kiosk.rs"].map(read).concat();
    for block in blocks("rust") {
        assert!(files.contains(&block), "no file has this:\n{block}");
        files = files.replacen(&block, "", 1);
    }
    assert_eq!(files.trim(), "");
}

#[test]
fn the_page_begins_with_the_old_lock_and_ends_with_the_new_one() {
    let [first, added] = &blocks("json")[..] else { panic!("expected the lock, and the line that is added") };
    assert_eq!(*first, read("consumers/kiosk.mcp.lock"));
    assert_eq!(*first, read("office.mcp.lock").replace(added, ""));
}

#[test]
fn the_page_quotes_what_the_client_prints() {
    let printed =
        String::from_utf8(Command::new(env!("CARGO_BIN_EXE_kiosk")).output().unwrap().stdout).unwrap();
    assert!(blocks("text").contains(&printed), "{printed}");
}

#[test]
fn the_page_quotes_the_refusal_of_a_required_argument() {
    let lock = read("office.mcp.lock").replace(r#"["seats"]"#, r#"["seats", "guest"]"#);
    let error = Mock::new(&Lock::parse(&lock).unwrap()).server().check_consumers("consumers").unwrap_err();
    assert!(blocks("text").contains(&format!("Error: {error}\n")), "{error}");
}
