//! Our client under a lock of all the server's tools.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mcp_typestate::caps::Tools;
use mcp_typestate::policy::Accept;
use mcp_typestate::protocol::Content;
use mcp_typestate::revision::{Revision, Revisions, V2025_11_25, V2026_07_28};
use mcp_typestate::transport::Stream;
use mcp_typestate::{Client, Lock, Policy, Provable, ServerSide, contract};

use super::{Contender, Round, ours, rmcp, round_of};
use crate::cases::{Case, Era};
use crate::work::LINE;

// With the policy of the whole lock, this is what `only = [echo]` gives for a file of all the tools.
contract!(mod api = "echo.mcp.lock");

pub async fn connect(contender: Contender, case: Case, era: Era) -> Result<Round> {
    let start_server = || match contender {
        Contender::LockToRmcp | Contender::LockToRmcpTtl => {
            rmcp::serve_in_memory(case.work).map(|(reader, writer)| Stream::new(reader, writer))
        }
        _ => ours::serve_in_memory(contender, case.work),
    };
    let mut lock = lock_of(start_server()?, era).await?;
    ensure!(lock.tools().count() == case.work.tool_names().len(), "the lock lacks a tool");
    if contender == Contender::OursCompatible {
        lock.set_accept(Accept::Compatible)?;
    }
    match era {
        Era::Handshake => connect_at::<V2025_11_25>(contender, case, &lock, start_server()?).await,
        Era::Stateless => connect_at::<V2026_07_28>(contender, case, &lock, start_server()?).await,
    }
}

/// A lock that approves all that `server` offers in this era.
pub async fn lock_of(server: Stream, era: Era) -> Result<Lock> {
    let policy = Policy::allow_all().revision(era.revision().parse::<Revision>()?);
    let client = Client::builder("compare", "1.0").policy(policy).connect::<Tools>(server).await?;
    Lock::new(&client.survey().await?, |_| true).context("no revision was agreed")
}

async fn connect_at<V: Revisions>(
    contender: Contender,
    case: Case,
    lock: &Lock,
    server: Stream,
) -> Result<Round>
where
    Tools: Provable<ServerSide, V>,
    api::Echo: Provable<ServerSide, V>,
{
    let mut builder = Client::builder("compare", "1.0").revision::<V>().policy(lock.policy());
    if contender == Contender::LockToRmcpTtl {
        builder = builder.min_list_ttl(Duration::from_secs(1));
    }
    if !matches!(contender, Contender::OursContract | Contender::OursCompatible) {
        return Ok(ours::round(case, builder.connect::<Tools>(server).await?));
    }
    let client = builder.connect::<api::Echo>(server).await?;
    Ok(round_of(case, (client, case.work), |(client, work), requests| async move {
        for _ in 0..requests {
            let result = client.call(api::Echo::new(LINE)).await?;
            work.check_text(result.content.first().and_then(Content::as_text))?;
        }
        Ok(())
    }))
}
