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

    for (signal, status) in [("INT", 130), ("TERM", 143)] {
        let project = Project::new();
        assert!(Command::new("mkfifo").arg(project.path("fifo")).status().unwrap().success());
        // The pipe ends only when the server and its child have both gone. Neither reads its input.
        let server = "exec 3> fifo; sleep 600 & echo started >&3; wait";
        let mut command = project.command(["inspect", "--", "sh", "-c", server]).spawn().unwrap();
        let mut fifo = BufReader::new(std::fs::File::open(project.path("fifo")).unwrap()).lines();
        assert_eq!(fifo.next().unwrap().unwrap(), "started");

        let kill = format!("kill -{signal} {}", command.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(command.wait().unwrap().code(), Some(status));
        let (ended, end) = std::sync::mpsc::channel();
        std::thread::spawn(move || ended.send(fifo.count()));
        assert_eq!(end.recv_timeout(std::time::Duration::from_secs(30)), Ok(0));
    }
}

trials! {
    a_reader_that_has_left_is_no_error,
    #[cfg(unix)]
    a_signal_ends_the_server_and_what_it_started,
}
