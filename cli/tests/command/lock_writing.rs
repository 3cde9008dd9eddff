//! How `lock` writes its file: beside other runs, through links, and for another owner.

use std::process::Child;

use serde_json::{Value, json};

use crate::support::{Project, Run, tool};

fn project_with_tools(count: usize) -> Project {
    let project = Project::new();
    project.script("tools", (0..count).map(|n| tool(&format!("t{n}"))).collect::<Value>());
    project
}

/// A run that has read the file, and whose server has not answered yet.
fn start_slow(project: &Project, gate: &str, words: &str) -> Child {
    project.start_at_gate(gate, project.served_command(words.split(' ')))
}

fn approved(project: &Project) -> Vec<String> {
    project.json("a.lock")["tools"].as_object().unwrap().keys().cloned().collect()
}

fn a_decision_made_during_a_slower_run_is_kept() {
    let project = project_with_tools(2);
    project.served("lock a.lock --allow t0").exits(0);
    let slow = start_slow(&project, "slow", "lock a.lock --allow t1");
    project.served("lock a.lock --decline t0").exits(0);
    project.open_gate("slow");
    Run::from(slow).exits(0).prints("1 tool approved, 1 declined");
    assert_eq!(approved(&project), ["t1"]);
    assert_eq!(project.json("a.lock")["declinedTools"], json!(["t0"]));
}

fn runs_that_end_together_keep_all_their_decisions() {
    let project = project_with_tools(8);
    let start = |n| start_slow(&project, &format!("gate{n}"), &format!("lock a.lock --allow t{n}"));
    let runs: Vec<_> = (0..8).map(start).collect();
    (0..8).for_each(|n| project.open_gate(&format!("gate{n}")));
    runs.into_iter().for_each(|run| _ = Run::from(run).exits(0));
    assert_eq!(approved(&project).len(), 8);
}

fn a_slower_run_that_would_undo_a_decision_writes_nothing() {
    for (slow, fast, complaint) in [
        ("--allow-all", "--decline t0", "declined the tool `t0`"),
        ("--allow t0", "--decline t0", "declined the tool `t0`"),
        ("--allow-all", "--decline-capability resources", "declined the capability `resources`"),
        ("--allow t1", "--revision 2025-03-26", "locked revision 2025-03-26"),
        ("--allow-all", "--allow t2", "recorded the tool `t2`"),
    ] {
        let project = project_with_tools(2);
        project.script("revisions", json!(["2025-03-26", "2025-06-18"]));
        project.served("lock a.lock --allow t0").exits(0);
        let slow = start_slow(&project, "slow", &format!("lock a.lock {slow}"));
        if fast.ends_with("t2") {
            project.script("tools", json!([tool("t0"), tool("t1"), tool("t2")]));
        }
        project.served(&format!("lock a.lock {fast}")).exits(0);
        let decided = project.read("a.lock");
        project.open_gate("slow");
        Run::from(slow).exits(2).complains(complaint).complains("Nothing was written");
        assert_eq!(project.read("a.lock"), decided);
    }
}

#[cfg(unix)]
fn a_run_waits_for_another_that_is_writing() {
    let project = Project::new();
    let folder = std::fs::File::open(project.path("")).unwrap();
    folder.lock().unwrap();
    project.served("lock a.lock --timeout 5").exits(2).complains("another process is still changing a.lock");
    assert!(!project.path("a.lock").exists());
    folder.unlock().unwrap();
    project.served("lock a.lock").exits(0);
}

#[cfg(unix)]
fn a_dangling_symbolic_link_is_kept() {
    use std::os::unix::fs::symlink;

    let project = Project::new();
    project.write("locks/.keep", "");
    symlink("locks/current", project.path("a.lock")).unwrap();
    symlink("real.lock", project.path("locks/current")).unwrap();
    project.served("lock a.lock").exits(0).prints("wrote a.lock");
    project.served("lock a.lock --allow-all").exits(0).prints("updated a.lock");
    assert!(project.path("a.lock").is_symlink() && project.path("locks/current").is_symlink());
    assert_eq!(project.json("locks/real.lock")["tools"].as_object().unwrap().len(), 2);

    symlink("absent/real.lock", project.path("b.lock")).unwrap();
    project.served("lock b.lock").exits(2).complains("b.lock");
    assert!(project.path("b.lock").is_symlink());
}

#[cfg(unix)]
fn a_loop_of_links_or_a_pipe_is_not_replaced() {
    use std::os::unix::fs::{FileTypeExt, symlink};

    let project = Project::new();
    project.served("lock a.lock").exits(0);
    let lock = mcp_typestate::Lock::read(project.path("a.lock")).unwrap();
    symlink("loop", project.path("loop")).unwrap();
    assert!(lock.write(project.path("loop")).unwrap_err().to_string().contains("form a loop"));
    assert!(std::process::Command::new("mkfifo").arg(project.path("fifo")).status().unwrap().success());
    assert!(lock.write(project.path("fifo")).unwrap_err().to_string().contains("not a regular file"));
    assert!(project.path("fifo").metadata().unwrap().file_type().is_fifo());
}

#[cfg(unix)]
fn a_rewrite_keeps_the_owner_and_the_permissions() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    let (project, mode) = (Project::new(), std::fs::Permissions::from_mode(0o640));
    project.served("lock a.lock").exits(0);
    // Only root may do this. For other users, the test covers the permissions alone.
    let _ = chown(project.path("a.lock"), Some(4321), Some(4322));
    std::fs::set_permissions(project.path("a.lock"), mode).unwrap();
    let state =
        || project.path("a.lock").metadata().map(|file| (file.uid(), file.gid(), file.mode())).unwrap();
    let before = state();
    project.served("lock a.lock --allow-all").exits(0).prints("updated a.lock");
    assert_eq!(state(), before);
}

trials! {
    a_decision_made_during_a_slower_run_is_kept,
    runs_that_end_together_keep_all_their_decisions,
    a_slower_run_that_would_undo_a_decision_writes_nothing,
    #[cfg(unix)]
    a_run_waits_for_another_that_is_writing,
    #[cfg(unix)]
    a_dangling_symbolic_link_is_kept,
    #[cfg(unix)]
    a_loop_of_links_or_a_pipe_is_not_replaced,
    #[cfg(unix)]
    a_rewrite_keeps_the_owner_and_the_permissions,
}
