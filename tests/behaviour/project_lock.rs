//! One lock file for several servers.

use mcp_typestate::{Lock, LockFile, ProjectLock};

const SERVER: &str = include_str!("../stored/version-2.mcp.lock");
const PROJECT: &str = include_str!("../stored/version-2.project.mcp.lock");

#[test]
fn the_text_is_indented_json_whatever_the_names() {
    assert_eq!(ProjectLock::parse(PROJECT).unwrap().to_json(), PROJECT.replace("\r\n", "\n"));
    assert_eq!(ProjectLock::default().to_json(), "{\n  \"lockVersion\": 2,\n  \"servers\": {}\n}\n");

    let project = ProjectLock::from_iter([("a\"\n\u{202e}", Lock::parse(SERVER).unwrap())]);
    let text = project.to_json();
    assert!(text.contains(r#"    "a\"\n\u202e": {"#), "{text}");
    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n").replace("  ", "\t"));
    assert_eq!(ProjectLock::parse(&saved).unwrap(), project);
}

#[test]
fn an_error_names_the_server_and_the_line_of_the_whole_file() {
    let line = PROJECT.lines().position(|line| line.contains("2025-06-18")).unwrap() + 1;
    let message = ProjectLock::parse(&PROJECT.replace("2025-06-18", "2025-06-19")).unwrap_err().to_string();
    assert!(message.contains("under the server `old-notes`, unknown revision"), "{message}");
    assert!(message.contains(&format!("line {line} column 30")), "{message}");

    for (old, new, cause) in [
        ("\"old-notes\"", "\"notes\"", "the server `notes` is there twice"),
        ("\"servers\"", "\"tools\": {}, \"servers\"", "unknown field `tools`"),
        ("\"lockVersion\": 2", "\"lockVersion\": 3", "upgrade mcp-typestate"),
        ("\"lockVersion\": 1", "\"lockVersion\": 3", "upgrade mcp-typestate"),
        ("\"lockVersion\": 1", "\"lockVersion\": 2, \"servers\": {}", "unknown field `servers`"),
        (
            "\"accept\"",
            "\"instructions\": \"Hi.\", \"accept\"",
            "`instructions` is both approved and declined",
        ),
    ] {
        let message = ProjectLock::parse(&PROJECT.replacen(old, new, 1)).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn one_kind_of_file_is_not_taken_for_the_other() {
    let message = Lock::parse(PROJECT).unwrap_err().to_string();
    assert!(message.contains("name one of its servers: `notes`, `old-notes`"), "{message}");
    assert!(ProjectLock::parse(SERVER).unwrap_err().to_string().contains("one server and not a project"));

    let folder = tempfile::tempdir().unwrap();
    let (path, lock) = (folder.path().join("mcp.lock"), Lock::parse(SERVER).unwrap());
    lock.write(&path).unwrap();
    assert_eq!(LockFile::read(&path).unwrap(), LockFile::Server(lock.clone()));
    let project = ProjectLock::from_iter([("notes", lock)]);
    project.write(&path).unwrap();
    assert_eq!(ProjectLock::read(&path).unwrap(), project);
    assert_eq!(LockFile::read(&path).unwrap(), LockFile::Project(project));
}
