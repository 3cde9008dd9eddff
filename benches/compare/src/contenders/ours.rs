//! mcp-typestate at both ends, with default limits and timeouts, and an allowlist of tools.

use anyhow::{Result, ensure};
use mcp_typestate::caps::Tools;
use mcp_typestate::protocol::Content;
use mcp_typestate::revision::{Revisions, V2025_11_25, V2026_07_28};
use mcp_typestate::server::{Context, HandlerError, Invocation, Next, Outcome, Server};
use mcp_typestate::transport::{Http, Stream, Target};
use mcp_typestate::{Client, LockFile, Policy, Provable, ServerSide};
use mcp_typestate_host::Host;
use tokio::process::Command;

use super::{Contender, Round, listen, locked, pipe, round_of};
use crate::cases::{Case, Era, Transport};
use crate::child::Child;
use crate::work::{ECHO, ECHO_DESCRIPTION, Echo, SEARCH_DESCRIPTION, Search, Work};

pub async fn connect(contender: Contender, case: Case, era: Era, child: &Child) -> Result<Round> {
    let target: Target = match case.transport {
        Transport::Memory => serve_in_memory(contender, case.work)?.into(),
        Transport::Stdio => child.command()?.into(),
        Transport::Proxy => child.proxy_command()?.into(),
        Transport::Http => {
            let service = server(contender, case.work)?.http();
            Http::new(listen(axum::Router::new().route_service("/mcp", service)).await?).into()
        }
    };
    match era {
        Era::Handshake => connect_at::<V2025_11_25>(case, era, target).await,
        Era::Stateless => connect_at::<V2026_07_28>(case, era, target).await,
    }
}

/// Starts a server on this thread, and returns the client's end of the pipe to it.
pub fn serve_in_memory(contender: Contender, work: Work) -> Result<Stream> {
    let (server, (near, far)) = (server(contender, work)?, pipe());
    tokio::spawn(async move { server.serve(Stream::new(far.0, far.1)).await });
    Ok(Stream::new(near.0, near.1))
}

pub async fn serve_stdio(contender: Contender) -> Result<()> {
    Ok(server(contender, Work::Echo)?.serve(Stream::stdio()).await?)
}

/// The proxy that the command runs, under a lock of the server at the client's revision.
pub async fn serve_proxy(era: Era, command: impl Fn() -> Command + Send + Sync + 'static) -> Result<()> {
    let lock = locked::lock_of(serve_in_memory(Contender::Ours, Work::Echo)?, era).await?;
    let builder = Host::builder("compare", "1.0").server("compare", command).require(["compare"]);
    Ok(builder.proxy(LockFile::Server(lock)).await?.serve(Stream::stdio()).await?)
}

async fn connect_at<V: Revisions>(case: Case, era: Era, target: Target) -> Result<Round>
where
    Tools: Provable<ServerSide, V>,
{
    let policy = Policy::allow_tools(case.work.tool_names());
    let client =
        Client::builder("compare", "1.0").revision::<V>().policy(policy).connect::<Tools>(target).await?;
    ensure!(client.revision().as_str() == era.revision(), "another revision was agreed");
    Ok(round(case, client))
}

/// Calls by name, or listings.
pub fn round<V: Revisions>(case: Case, client: Client<Tools, V>) -> Round {
    round_of(case, (client, case.work), |(client, work), requests| async move {
        for _ in 0..requests {
            if work == Work::List {
                work.check_listed(client.tools_list().await?.len())?;
            } else {
                let result = client.tools_call(ECHO, work.arguments()).await?;
                work.check_text(result.content.first().and_then(Content::as_text))?;
            }
        }
        Ok(())
    })
}

fn server(contender: Contender, work: Work) -> Result<Server> {
    let builder = Server::builder("compare", "1.0");
    let mut builder = match contender {
        Contender::OursHook => builder.hook(run_handler),
        Contender::OursValidation => builder.validate_schemas(),
        _ => builder,
    };
    for name in work.tool_names() {
        builder = match name.as_str() {
            ECHO => builder.tool(name, ECHO_DESCRIPTION, echo),
            _ => builder.tool(name, SEARCH_DESCRIPTION, search),
        };
    }
    Ok(builder.build()?)
}

async fn run_handler(_: Context, _: Invocation, next: Next) -> Result<Outcome, HandlerError> {
    Ok(next.run().await)
}

async fn echo(_: Context, arguments: Echo) -> Result<String, HandlerError> {
    Ok(arguments.answer())
}

async fn search(_: Context, _: Search) -> Result<(), HandlerError> {
    Ok(())
}
