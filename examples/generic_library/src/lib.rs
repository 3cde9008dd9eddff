//! A library that works with any MCP client that has what it needs.
//!
//! Each function names its needs with [`Has`], and leaves the rest of the set `S` and the revisions `V`
//! to its caller. What it can do without, it checks at run time.

use std::time::{Duration, Instant};

use mcp_typestate::caps::{Completions, Prompts, Resources, Tools};
use mcp_typestate::protocol::CompleteParams;
use mcp_typestate::revision::{Between, HandshakeRevisions, V2025_03_26, V2026_07_28};
use mcp_typestate::{Client, Error, Has};

/// The names of the tools that may be called, sorted.
pub async fn tool_names<S: Has<Tools>, V>(client: &Client<S, V>) -> Result<Vec<String>, Error> {
    let mut names: Vec<_> = client.tools_list().await?.into_iter().map(|tool| tool.name).collect();
    names.sort();
    Ok(names)
}

/// The URI and the text of the first resource, if there is one.
pub async fn first_resource<S: Has<Resources>, V>(
    client: &Client<S, V>,
) -> Result<Option<(String, String)>, Error> {
    let Some(resource) = client.resources_list().await?.into_iter().next() else {
        return Ok(None);
    };
    let text = client.resources_read(&resource.uri).await?.text();
    Ok(Some((resource.uri, text)))
}

/// Each prompt's name, with the values that the server suggests for its first argument.
///
/// A server without completions suggests nothing.
pub async fn prompt_hints<S: Has<Prompts>, V>(
    client: &Client<S, V>,
) -> Result<Vec<(String, Vec<String>)>, Error> {
    // 2024-11-05 has no such capability. Checking the revision first lets callers pin that one too.
    let completer = client
        .try_revision::<Between<V2025_03_26, V2026_07_28>>()
        .and_then(|client| client.try_with::<Completions>())
        .ok();
    let mut hints = Vec::new();
    for prompt in client.prompts_list().await? {
        let mut values = Vec::new();
        if let (Some(completer), Some([argument, ..])) = (&completer, prompt.arguments.as_deref()) {
            let params = CompleteParams::prompt(&prompt.name, &argument.name, "");
            values = completer.completion_complete(params).await?.values;
        }
        hints.push((prompt.name, values));
    }
    Ok(hints)
}

/// How long a `ping` takes, or `None` if the agreed revision has no `ping`.
pub async fn round_trip<S, V>(client: &Client<S, V>) -> Result<Option<Duration>, Error> {
    let Ok(client) = client.try_revision::<HandshakeRevisions>() else {
        return Ok(None);
    };
    let start = Instant::now();
    client.ping().await?;
    Ok(Some(start.elapsed()))
}
