//! A child and its descendants on Windows.

use std::ffi::OsStr;
use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

use process_wrap::tokio::{self as wrap, ChildWrapper, CommandWrap, CommandWrapper};
use tokio::process::Command;

use super::{Halt, Pipes, pipe_standard_streams};

const CREATE_SUSPENDED: u32 = 0x0000_0004;
const CREATE_NO_WINDOW: u32 = 0x0800_0000;
const ERROR_BAD_EXE_FORMAT: i32 = 193;

/// The extensions of `PATHEXT` that the standard library can start.
const RUNNABLE_EXTENSIONS: [&str; 4] = ["bat", "cmd", "com", "exe"];

/// `Command` has no getter for whether `env_clear` was called. But `get_envs` lists a removed
/// variable only while the environment is inherited, so we remove this one and then look for it.
const INHERITANCE_MARKER: &str = "MCP_TYPESTATE_INHERITANCE_MARKER";

/// A job object that holds our child. Windows kills its processes when our handle to it is closed,
/// so they end even if this process crashes.
pub(super) struct JobObject(Box<dyn ChildWrapper>);

impl JobObject {
    pub(super) fn configure(command: &mut Command) {
        command.env_remove(INHERITANCE_MARKER);
    }

    pub(super) fn spawn(command: &mut Command) -> io::Result<Self> {
        let error = match command.spawn() {
            Ok(child) => return JobObject::adopt(child),
            Err(error) => error,
        };
        // The standard library tries only the extension `.exe`, so it misses `npx.cmd`. Given a
        // path, it tries to run the shell script that npm installs beside the batch file.
        let is_missing =
            error.kind() == io::ErrorKind::NotFound || error.raw_os_error() == Some(ERROR_BAD_EXE_FORMAT);
        let Some(program) = is_missing.then(|| find_program(command.as_std())).flatten() else {
            return Err(error);
        };
        // The caller's creation flags cannot be copied. The usual one is `CREATE_NO_WINDOW`, without
        // which a graphical host would show a console window for each server.
        let mut wrapped = with_job_settings(copy_with_program(command.as_std(), program), CREATE_NO_WINDOW);
        wrapped.spawn().map(JobObject)
    }

    /// Puts a child that is already running into a new job.
    ///
    /// Starting it suspended would be safer, since it could not start a process before it is in the
    /// job. But that would overwrite the caller's creation flags, which `Command` does not let us read.
    fn adopt(child: tokio::process::Child) -> io::Result<Self> {
        // Only the settings are used. `CREATE_SUSPENDED` tells process-wrap not to resume the child.
        let settings = with_job_settings(Command::new(""), CREATE_SUSPENDED);
        wrap::JobObject.wrap_child(Box::new(child), &settings).map(JobObject)
    }

    pub(super) fn take_pipes(&mut self) -> Pipes {
        (self.0.stdin().take(), self.0.stdout().take(), self.0.stderr().take())
    }

    pub(super) async fn halted(&mut self) -> Halt {
        let _ = self.wait_for_child().await;
        Halt::Exited
    }

    pub(super) async fn wait_for_child(&mut self) -> io::Result<ExitStatus> {
        self.0.inner_mut().wait().await
    }

    pub(super) async fn wait_for_all(&mut self) {
        let _ = self.0.wait().await;
    }

    /// Windows has nothing like SIGTERM, so this kills the processes.
    pub(super) fn terminate(&mut self) {
        self.kill();
    }

    pub(super) fn kill(&mut self) {
        let _ = self.0.start_kill();
    }
}

fn with_job_settings(command: Command, creation_flags: u32) -> CommandWrap {
    let mut command = CommandWrap::from(command);
    // `KillOnDrop` makes process-wrap set `JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE`.
    command.wrap(wrap::CreationFlags(creation_flags)).wrap(wrap::KillOnDrop).wrap(wrap::JobObject);
    command
}

/// Looks for the command's program with each extension of `PATHEXT`. Like the standard library, it
/// searches the command's `PATH` and then ours.
fn find_program(command: &std::process::Command) -> Option<PathBuf> {
    let folder = std::path::absolute(command.get_current_dir().unwrap_or(".".as_ref())).ok()?;
    let command_path = command.get_envs().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let our_path = std::env::var_os("PATH");
    let is_runnable =
        |extension: &OsStr| RUNNABLE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
    [command_path.and_then(|(_, value)| value), our_path.as_deref()]
        .into_iter()
        .filter_map(|path| which::which_in_all(command.get_program(), path, &folder).ok())
        .flatten()
        .find(|program| program.extension().is_some_and(is_runnable))
}

/// A `Command` cannot be given another program, so this copies all that can be read from it. For a
/// batch file, the standard library escapes each argument for cmd.exe, and refuses one that it cannot.
fn copy_with_program(original: &std::process::Command, program: PathBuf) -> Command {
    let mut copy = Command::new(program);
    copy.args(original.get_args());
    if !original.get_envs().any(|(name, _)| name == INHERITANCE_MARKER) {
        copy.env_clear();
    }
    for (name, value) in original.get_envs() {
        match value {
            Some(value) => copy.env(name, value),
            None => copy.env_remove(name),
        };
    }
    if let Some(folder) = original.get_current_dir() {
        copy.current_dir(folder);
    }
    pipe_standard_streams(&mut copy);
    copy
}
