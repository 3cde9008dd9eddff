//! The command holds a lock of the filesystem server 2025.3.28 against 2026.8.31.

use std::path::Path;

use peers::{cli, lock_file, npm_server};

use crate::support::{assert_contains, folder};

/// The exit status and all the output of `mcp-typestate ACTION LOCK OPTIONS -- SERVER`.
fn run(action: &str, lock: &Path, options: &[&str], server: &str) -> (i32, String) {
    let ((_folder, path), server) = (folder(), npm_server(server));
    let mut command = cli();
    command.arg(action).arg(lock).args(options).arg("--");
    let output = command.arg(server.get_program()).args(server.get_args()).arg(path).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_locked_version_has_no_drift() {
    let (status, report) = run("check", &lock_file("filesystem-2025"), &[], "filesystem-2025");
    assert_eq!(status, 0, "{report}");
}

#[test]
fn an_upgrade_is_reported_field_by_field() {
    let (status, report) = run("check", &lock_file("filesystem-2025"), &[], "filesystem");
    assert_eq!(status, 1, "{report}");
    let new: Vec<_> = report.lines().filter_map(|line| line.strip_prefix("new tool ")).collect();
    assert_eq!(new, ["`list_directory_with_sizes`", "`read_media_file`", "`read_text_file`"]);
    assert_contains(&report, "changed tool `write_file` (says that it is destructive)");
    assert_contains(&report, "1 new capability, 3 new tools, 11 changed tools");

    let read_file = report.split("\n\n").find(|part| part.starts_with("changed tool `read_file`")).unwrap();
    for line in ["- description: ", "+ description: ", "+ inputSchema.properties.head: ", "+ outputSchema: "]
    {
        assert_contains(read_file, line);
    }
}

#[test]
fn an_update_approves_only_what_it_is_told_to() {
    let (folder, _) = folder();
    let lock = folder.path().join("filesystem.mcp.lock");
    std::fs::copy(lock_file("filesystem-2025"), &lock).unwrap();
    run("lock", &lock, &["--allow", "read_file", "--allow", "read_text_file"], "filesystem");

    let updated = mcp_typestate::Lock::read(&lock).unwrap();
    assert_eq!(Vec::from_iter(updated.declined_tools()), ["list_directory_with_sizes", "read_media_file"]);
    let (status, report) = run("check", &lock, &[], "filesystem");
    assert_eq!(status, 1, "{report}");
    assert_contains(&report, ": 10 changed tools");
}
