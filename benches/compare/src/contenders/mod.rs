//! Who is measured, and the plumbing that they all get alike.

mod floor;
mod locked;
mod ours;
mod rmcp;
mod tower_mcp;

use std::pin::Pin;

use anyhow::Result;
use axum::serve::ListenerExt;
use tokio::io::DuplexStream;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

pub use ours::serve_proxy;

use crate::cases::{Case, Era, Transport};
use crate::child::Child;
use crate::work::Work;

#[derive(Clone, Copy, PartialEq)]
pub enum Contender {
    Ours,
    /// As `Ours`, with a hook that only runs the handler.
    OursHook,
    /// As `Ours`, with a server that validates against its tools' schemas.
    OursValidation,
    /// As `Ours`, with a lock of all the server's tools in place of the allowlist.
    OursLock,
    /// As `OursLock`, with typed calls through a contract.
    OursContract,
    /// As `OursContract`, with a lock that accepts `compatible`, so that each call is validated.
    OursCompatible,
    /// Our client under a lock, with rmcp's server, which has no digest check.
    LockToRmcp,
    /// As `LockToRmcp`, with a `min_list_ttl` of one second.
    LockToRmcpTtl,
    /// rmcp at both ends, set up for speed as far as its documentation goes.
    Rmcp,
    /// As `Rmcp`, with `stdio()` in place of `stdio_pipes()`.
    RmcpBlocking,
    /// As `Rmcp`, with an HTTP server that keeps no sessions, and so may answer in plain JSON.
    RmcpSessionless,
    /// rmcp's client with a tower-mcp server.
    TowerMcp,
    /// No protocol: serde_json, and the pipe.
    Floor,
}

/// Makes one round's requests.
pub type Round = Box<dyn Fn() -> Pin<Box<dyn Future<Output = Result<()>>>>>;

/// What to read from, and what to write to.
type PipeEnd = (DuplexStream, DuplexStream);

impl Contender {
    pub const ALL: [Self; 13] = [
        Self::Ours,
        Self::OursHook,
        Self::OursValidation,
        Self::OursLock,
        Self::OursContract,
        Self::OursCompatible,
        Self::LockToRmcp,
        Self::LockToRmcpTtl,
        Self::Rmcp,
        Self::RmcpBlocking,
        Self::RmcpSessionless,
        Self::TowerMcp,
        Self::Floor,
    ];

    pub fn of(case: &Case) -> Vec<Self> {
        match case.transport {
            Transport::Memory if case.work == Work::Echo => {
                vec![Self::Ours, Self::OursHook, Self::OursValidation, Self::Rmcp, Self::Floor]
            }
            Transport::Memory if matches!(case.work, Work::EchoAmong(_)) => vec![
                Self::Ours,
                Self::OursLock,
                Self::OursContract,
                Self::OursCompatible,
                Self::LockToRmcp,
                Self::LockToRmcpTtl,
                Self::Rmcp,
            ],
            Transport::Memory => vec![Self::Ours, Self::Rmcp, Self::Floor],
            Transport::Stdio => vec![Self::Ours, Self::Rmcp, Self::RmcpBlocking, Self::TowerMcp, Self::Floor],
            Transport::Proxy => vec![Self::Ours, Self::Rmcp],
            Transport::Http => vec![Self::Ours, Self::Rmcp, Self::RmcpSessionless],
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ours => "ours",
            Self::OursHook => "ours_hook",
            Self::OursValidation => "ours_validation",
            Self::OursLock => "ours_lock",
            Self::OursContract => "ours_contract",
            Self::OursCompatible => "ours_compatible",
            Self::LockToRmcp => "lock_to_rmcp",
            Self::LockToRmcpTtl => "lock_to_rmcp_ttl",
            Self::Rmcp => "rmcp",
            Self::RmcpBlocking => "rmcp_blocking",
            Self::RmcpSessionless => "rmcp_sessionless",
            Self::TowerMcp => "tower_mcp",
            Self::Floor => "floor",
        }
    }

    /// Starts the server, which over stdio is `child`, and connects to it.
    pub async fn connect(self, case: Case, era: Era, child: &Child) -> Result<Round> {
        match self {
            Self::Ours | Self::OursHook | Self::OursValidation => ours::connect(self, case, era, child).await,
            Self::OursLock
            | Self::OursContract
            | Self::OursCompatible
            | Self::LockToRmcp
            | Self::LockToRmcpTtl => locked::connect(self, case, era).await,
            Self::Rmcp | Self::RmcpBlocking | Self::TowerMcp => rmcp::connect(case, era, child, true).await,
            Self::RmcpSessionless => rmcp::connect(case, era, child, false).await,
            Self::Floor => floor::connect(case, era, child),
        }
    }

    pub async fn serve_stdio(self, era: Era) -> Result<()> {
        match self {
            Self::Ours
            | Self::OursHook
            | Self::OursValidation
            | Self::OursLock
            | Self::OursContract
            | Self::OursCompatible => ours::serve_stdio(self).await,
            Self::Rmcp | Self::RmcpSessionless | Self::LockToRmcp | Self::LockToRmcpTtl => {
                rmcp::serve_stdio_pipes().await
            }
            Self::RmcpBlocking => rmcp::serve_stdio().await,
            Self::TowerMcp => tower_mcp::serve_stdio().await,
            Self::Floor => floor::serve_stdio(era).await,
        }
    }
}

/// A round of `case.in_flight` tasks, each of which makes one request after another.
fn round_of<C: Clone + Send + 'static, F: Future<Output = Result<()>> + Send + 'static>(
    case: Case,
    client: C,
    task: fn(C, usize) -> F,
) -> Round {
    Box::new(move || {
        let tasks: JoinSet<_> =
            (0..case.in_flight).map(|_| task(client.clone(), case.requests / case.in_flight)).collect();
        Box::pin(async { tasks.join_all().await.into_iter().collect() })
    })
}

/// Each direction holds 64 KiB, as a pipe of Linux does.
fn pipe() -> (PipeEnd, PipeEnd) {
    let (first_in, second_out) = tokio::io::duplex(64 << 10);
    let (second_in, first_out) = tokio::io::duplex(64 << 10);
    ((first_in, first_out), (second_in, second_out))
}

/// Serves `app` on a free port of loopback, and returns the URL of its `/mcp`.
async fn listen(app: axum::Router) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/mcp", listener.local_addr()?);
    let listener = listener.tap_io(|socket| socket.set_nodelay(true).expect("a TCP socket has this option"));
    tokio::spawn(axum::serve(listener, app).into_future());
    Ok(url)
}
