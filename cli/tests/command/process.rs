//! The command as a process: pipes, signals, and what it leaves running.

use std::process::Stdio;

use crate::support::{Project, Run};

fn a_reader_that_has_left_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let project = Project::new();
    let output = project.served_command(["inspect"]).stdout(writer).stderr(Stdio::piped()).output();
    assert_eq!(Run::from(output.unwrap()).exits(0).stderr, "");
}

#[cfg(unix)]
fn a_signal_ends_the_server_and_what_it_started() {
    use std::io::{BufRead, BufReader};
    use std::process::Command;

    for (signal, status) in [("INT", 130), ("QUIT", 131), ("ALRM", 142), ("TERM", 143)] {
        let project = Project::new();
        assert!(Command::new("mkfifo").arg(project.path("fifo")).status().unwrap().success());
        // The pipe ends only when the server and its child have both gone. Neither reads its input.
        let server = "exec 3> fifo; sleep 600 & echo started >&3; wait";
        let mut command = project.command(["inspect", "--", "sh", "-c", server]).spawn().unwrap();
        let mut fifo = BufReader::new(std::fs::File::open(project.path("fifo")).unwrap()).lines();
        assert_eq!(fifo.next().unwrap().unwrap(), "started");

        send(signal, &command);
        assert_eq!(command.wait().unwrap().code(), Some(status));
        let (ended, end) = std::sync::mpsc::channel();
        std::thread::spawn(move || ended.send(fifo.count()));
        assert_eq!(end.recv_timeout(std::time::Duration::from_secs(30)), Ok(0));
    }
}

#[cfg(unix)]
pub fn send(signal: &str, child: &std::process::Child) {
    let kill = format!("kill -{signal} {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

#[cfg(unix)]
pub fn exit_status(mut child: std::process::Child) -> Option<i32> {
    crate::support::wait_until(|| child.try_wait().unwrap().is_some());
    child.wait().unwrap().code()
}

#[cfg(unix)]
fn a_hangup_ends_the_command_unless_it_runs_under_nohup() {
    use std::process::Command;

    let project = Project::new();
    let plain = project.served_command(["inspect"]);
    let mut nohup = Command::new("nohup");
    nohup.arg(plain.get_program()).args(plain.get_args()).current_dir(project.path("")).stdin(Stdio::null());
    let command = project.start_at_gate("nohup", nohup);
    send("HUP", &command);
    project.open_gate("nohup");
    Run::from(command).exits(0).prints("list_projects");

    // If the tests themselves run under `nohup`, so does every command that they start.
    if !Command::new("sh").args(["-c", "kill -HUP $$"]).status().unwrap().success() {
        let command = project.start_at_gate("plain", plain);
        send("HUP", &command);
        assert_eq!(exit_status(command), Some(129));
    }
}

/// Writes much more to standard error than a pipe holds, says so, and never answers.
#[cfg(unix)]
const NOISY: &str = "yes 0123456789012345678901234567890123456789 | head -n 5000 >&2; : > written; sleep 600";

#[cfg(unix)]
fn an_unread_standard_error_holds_up_neither_a_signal_nor_the_timeout() {
    let project = Project::new();
    let start = |timeout| {
        let arguments = ["inspect", "-v", "--timeout", timeout, "--", "sh", "-c", NOISY];
        project.command(arguments).stderr(Stdio::piped()).spawn().unwrap()
    };
    let command = start("600");
    crate::support::wait_until(|| project.path("written").exists());
    send("TERM", &command);
    assert_eq!(exit_status(command), Some(143));
    assert_eq!(exit_status(start("1")), Some(3));
}

#[cfg(unix)]
fn a_late_reader_of_standard_error_gets_every_line_or_their_number() {
    for (lines, is_complete) in [(5000, true), (30_000, false)] {
        let project = Project::new();
        let server = format!("yes $(printf %0900d 0) | head -n {lines} >&2; : > written");
        let mut command =
            project.command(["inspect", "-v", "--revision", "2025-06-18", "--", "sh", "-c", &server]);
        let command = command.stderr(Stdio::piped()).spawn().unwrap();
        crate::support::wait_until(|| project.path("written").exists());
        let stderr = Run::from(command).exits(3).complains("error: ").stderr;
        let shown = stderr.lines().filter(|line| line.starts_with("server: ")).count();
        let counts =
            stderr.lines().filter_map(|line| line.strip_prefix("warning: ")?.split_once(" of the server's"));
        let dropped: usize = counts.map(|(count, _)| count.parse::<usize>().unwrap()).sum();
        assert_eq!((shown + dropped, dropped == 0), (lines, is_complete));
    }
}

#[cfg(unix)]
fn a_signal_ends_the_wait_for_a_file_that_is_a_pipe() {
    for words in ["inspect --server a --config fifo", "check fifo -- true"] {
        let project = Project::new();
        assert!(std::process::Command::new("mkfifo").arg(project.path("fifo")).status().unwrap().success());
        let command = project.command(words.split(' ')).spawn().unwrap();
        // This returns once the command has opened the other end.
        let _writer = std::fs::File::options().write(true).open(project.path("fifo")).unwrap();
        send("TERM", &command);
        assert_eq!(exit_status(command), Some(143));
    }
}

trials! {
    #[cfg(unix)]
    a_hangup_ends_the_command_unless_it_runs_under_nohup,
    #[cfg(unix)]
    an_unread_standard_error_holds_up_neither_a_signal_nor_the_timeout,
    #[cfg(unix)]
    a_late_reader_of_standard_error_gets_every_line_or_their_number,
    #[cfg(unix)]
    a_signal_ends_the_wait_for_a_file_that_is_a_pipe,
    a_reader_that_has_left_is_no_error,
    #[cfg(unix)]
    a_signal_ends_the_server_and_what_it_started,
}
