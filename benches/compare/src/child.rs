//! This program as a server on stdio, and the way to that process's CPU clock.

use std::env;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use nix::time::{ClockId, clock_getcpuclockid};
use nix::unistd::Pid;
use tempfile::NamedTempFile;
use tokio::process::Command;

use crate::cases::Era;
use crate::contenders::{Contender, serve_proxy};

const SERVER: &str = "COMPARE_SERVER";
const REVISION: &str = "COMPARE_REVISION";
const IS_PROXY: &str = "COMPARE_IS_PROXY";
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
    is_proxy: bool,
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

    /// Our proxy, which starts the server itself.
    pub fn proxy_command(&self) -> Result<Command> {
        let mut command = self.command()?;
        command.env(IS_PROXY, "1");
        Ok(command)
    }

    /// The CPU time of all threads, for each process that was started. The server must have answered once.
    pub fn clocks(&self) -> Result<Vec<ClockId>> {
        let pids = std::fs::read_to_string(&self.pid_file)?;
        pids.lines().map(|pid| Ok(clock_getcpuclockid(Pid::from_raw(pid.parse()?))?)).collect()
    }
}

impl Assignment {
    pub fn of_this_process() -> Result<Option<Self>> {
        let Ok(server) = env::var(SERVER) else { return Ok(None) };
        let revision = env::var(REVISION)?;
        Ok(Some(Assignment {
            contender: Contender::ALL.into_iter().find(|it| it.name() == server).context(SERVER)?,
            era: Era::BOTH.into_iter().find(|era| era.revision() == revision).context(REVISION)?,
            is_proxy: env::var_os(IS_PROXY).is_some(),
            pid_file: env::var_os(PID_FILE).context(PID_FILE)?.into(),
        }))
    }

    pub async fn serve(self) -> Result<()> {
        writeln!(File::options().append(true).open(self.pid_file)?, "{}", std::process::id())?;
        if self.is_proxy {
            let program = env::current_exe()?;
            return serve_proxy(self.era, move || {
                let mut server = Command::new(&program);
                server.env_remove(IS_PROXY);
                server
            })
            .await;
        }
        self.contender.serve_stdio(self.era).await
    }
}
