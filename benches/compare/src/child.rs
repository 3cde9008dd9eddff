//! This program as a server on stdio, and the way to that process's CPU clock.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use nix::time::{ClockId, clock_getcpuclockid};
use nix::unistd::Pid;
use tempfile::NamedTempFile;
use tokio::process::Command;

use crate::cases::Era;
use crate::contenders::Contender;

const SERVER: &str = "COMPARE_SERVER";
const REVISION: &str = "COMPARE_REVISION";
const PID_FILE: &str = "COMPARE_PID_FILE";

/// A server that a client library starts. It notes its own id, since not every library tells it.
pub struct Child {
    contender: Contender,
    era: Era,
    pid_file: NamedTempFile,
}

/// What a child has been told to be.
pub struct Assignment {
    contender: Contender,
    era: Era,
    pid_file: PathBuf,
}

impl Child {
    pub fn new(contender: Contender, era: Era) -> Result<Self> {
        Ok(Child { contender, era, pid_file: NamedTempFile::new()? })
    }

    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(env::current_exe()?);
        command.env(SERVER, self.contender.name()).env(REVISION, self.era.revision());
        command.env(PID_FILE, self.pid_file.path());
        Ok(command)
    }

    /// The CPU time of all its threads. The child must have answered once.
    pub fn clock(&self) -> Result<ClockId> {
        let pid = std::fs::read_to_string(&self.pid_file)?.parse()?;
        Ok(clock_getcpuclockid(Pid::from_raw(pid))?)
    }
}

impl Assignment {
    pub fn of_this_process() -> Result<Option<Self>> {
        let Ok(server) = env::var(SERVER) else { return Ok(None) };
        let revision = env::var(REVISION)?;
        Ok(Some(Assignment {
            contender: Contender::ALL.into_iter().find(|it| it.name() == server).context(SERVER)?,
            era: Era::BOTH.into_iter().find(|era| era.revision() == revision).context(REVISION)?,
            pid_file: env::var_os(PID_FILE).context(PID_FILE)?.into(),
        }))
    }

    pub async fn serve(self) -> Result<()> {
        std::fs::write(self.pid_file, std::process::id().to_string())?;
        self.contender.serve_stdio(self.era).await
    }
}
