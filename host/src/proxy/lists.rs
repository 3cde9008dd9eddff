//! Keeps the lists of the proxy's server equal to the host's.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use mcp_typestate::caps::{PromptsListChanged, ResourcesListChanged, ToolsListChanged};
use mcp_typestate::protocol::{CallToolResult, GetPromptResult, RawJson, ResourceTemplate};
use mcp_typestate::server::{Context, HandlerError, ServerHandle};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::task::{AbortHandle, JoinSet};

use super::lock;
use super::relay::Relay;
use super::upstream::{Upstream, Upstreams};
use crate::view::Item;
use crate::{Host, Status};

/// A hash of each definition that is listed, by its name. With it only a real change notifies the client.
type Hashes = HashMap<String, u64>;

pub(super) struct Lists {
    relay: Arc<Relay>,
    upstreams: Upstreams,
    tools: ServerHandle<ToolsListChanged>,
    /// `None` if the capability is not advertised.
    pub prompts: Option<ServerHandle<PromptsListChanged>>,
    pub resources: Option<ServerHandle<ResourcesListChanged>>,
    /// Whether items have their server's own names for them, and not the host's.
    keeps_names: bool,
    hasher: RandomState,
    listed: HashMap<String, Listed>,
    /// Owns the tasks of `Listed::resource_follower`.
    followers: JoinSet<()>,
}

/// What is listed of one server.
#[derive(Default)]
struct Listed {
    tools: Hashes,
    prompts: Hashes,
    templates: Vec<ResourceTemplate>,
    /// Passes on the changes of its list of resources, while it runs.
    resource_follower: Option<AbortHandle>,
}

/// Where a tool or a prompt leads.
struct Route {
    relay: Arc<Relay>,
    upstream: Arc<Upstream>,
    /// The host's name for it.
    name: Arc<str>,
}

impl Lists {
    pub(super) fn new(
        relay: Arc<Relay>,
        upstreams: Upstreams,
        tools: ServerHandle<ToolsListChanged>,
        keeps_names: bool,
    ) -> Self {
        let (hasher, listed, followers) = Default::default();
        Lists {
            relay,
            upstreams,
            tools,
            prompts: None,
            resources: None,
            keeps_names,
            hasher,
            listed,
            followers,
        }
    }

    /// Lists what the host offers of `server` now.
    pub(super) fn update(&mut self, server: &str) {
        let Some(upstream) = self.upstreams.get(server) else { return };
        let (host, mut listed) = (&self.relay.host, self.listed.remove(server).unwrap_or_default());

        let (changed, gone) = self.compare(upstream, host.tools_of(server), &mut listed.tools);
        gone.iter().for_each(|name| _ = self.tools.remove_tool(name));
        for (tool, route) in changed {
            self.tools.relay_tool(tool, move |cx, arguments| Arc::clone(&route).call_tool(cx, arguments));
        }
        if let Some(handle) = &self.prompts {
            let (changed, gone) = self.compare(upstream, host.prompts_of(server), &mut listed.prompts);
            gone.iter().for_each(|name| _ = handle.remove_prompt(name));
            for (prompt, route) in changed {
                handle
                    .relay_prompt(prompt, move |cx, arguments| Arc::clone(&route).get_prompt(cx, arguments));
            }
        }
        let templates = host.resource_templates_of(server);
        let have_templates_changed = templates != listed.templates;
        self.listed.insert(server.to_owned(), Listed { templates, ..listed });
        if let (Some(handle), true) = (&self.resources, have_templates_changed) {
            let all = self.upstreams.iter().filter_map(|upstream| self.listed.get(&upstream.name));
            handle.relay_resource_templates(all.flat_map(|listed| listed.templates.iter().cloned()));
        }
    }

    /// A server's resources come and go with the server.
    pub(super) fn follow_resources(&mut self, server: &str, status: &Status) {
        let (Some(handle), Some(upstream)) = (&self.resources, self.upstreams.get(server)) else { return };
        let follower = &mut self.listed.entry(server.to_owned()).or_default().resource_follower;
        follower.take().inspect(AbortHandle::abort);
        while self.followers.try_join_next().is_some() {}
        let is_ready = matches!(status, Status::Ready);
        let mut resources = lock(&upstream.resources);
        // The client can have seen a list only if this server has been asked for one. While a server does
        // not run, it keeps its claim to the URIs that it had.
        if resources.is_some() {
            resources.take_if(|_| is_ready);
            handle.resources_list_changed();
        }
        if is_ready {
            let (host, upstream, handle) = (self.relay.host.clone(), Arc::clone(upstream), handle.clone());
            *follower = Some(self.followers.spawn(pass_on_resource_changes(host, upstream, handle)));
        }
    }

    /// Brings `hashes` up to date. Returns the items that are new or differ, and the names that are gone.
    fn compare<T: Item + Serialize + DeserializeOwned>(
        &self,
        upstream: &Arc<Upstream>,
        items: Vec<T>,
        hashes: &mut Hashes,
    ) -> (Vec<(T, Arc<Route>)>, Vec<String>) {
        let (mut before, mut changed) = (std::mem::take(hashes), Vec::new());
        for mut item in items {
            let name: Arc<str> = item.name().into();
            if self.keeps_names {
                let Some((_, original)) = self.relay.host.origin(&name) else { continue };
                item.rename(original);
            }
            // A schema is kept as text, and so has the lock file's indentation.
            let json = without_spaces(RawJson::new(&item).unwrap_or_default().as_str());
            let hash = self.hasher.hash_one(&json);
            hashes.insert(item.name().to_owned(), hash);
            if before.remove(item.name()) != Some(hash) {
                let route = Route { relay: Arc::clone(&self.relay), upstream: Arc::clone(upstream), name };
                changed.push((serde_json::from_str(&json).unwrap_or(item), Arc::new(route)));
            }
        }
        (changed, before.into_keys().collect())
    }
}

impl Route {
    async fn call_tool(
        self: Arc<Self>,
        cx: Context,
        arguments: RawJson,
    ) -> Result<CallToolResult, HandlerError> {
        let (relay, name) = (&self.relay, Arc::clone(&self.name));
        let begin = relay.begin(&cx, Arc::clone(&self.upstream), |host, options| async move {
            host.tools_call_with(&name, arguments, |call| options.apply(call)).await
        });
        relay.run(&cx, &relay.tools, begin).await
    }

    async fn get_prompt(
        self: Arc<Self>,
        cx: Context,
        arguments: RawJson,
    ) -> Result<GetPromptResult, HandlerError> {
        let (relay, name) = (&self.relay, Arc::clone(&self.name));
        let begin = relay.begin(&cx, Arc::clone(&self.upstream), |host, options| async move {
            host.prompts_get_with(&name, arguments, |call| options.apply(call)).await
        });
        relay.run(&cx, &relay.prompts, begin).await
    }
}

/// Removes the spaces between the tokens of `json`.
fn without_spaces(json: &str) -> String {
    let (mut is_in_string, mut is_escaped) = (false, false);
    let is_kept = |c: &char| {
        is_in_string ^= *c == '"' && !is_escaped;
        is_escaped = *c == '\\' && !is_escaped;
        is_in_string || !c.is_ascii_whitespace()
    };
    json.chars().filter(is_kept).collect()
}

async fn pass_on_resource_changes(
    host: Host,
    upstream: Arc<Upstream>,
    handle: ServerHandle<ResourcesListChanged>,
) {
    let Ok(client) = host.client::<ResourcesListChanged>(&upstream.name).await else { return };
    let Ok(mut changes) = client.resources_list_changed().await else { return };
    while changes.next().await.is_some() {
        *lock(&upstream.resources) = None;
        handle.resources_list_changed();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_spaces_between_tokens_are_removed() {
        let json = concat!("{\n  ", r#""a b": ["\" c \\", 1.10 , " "] }"#);
        assert_eq!(super::without_spaces(json), r#"{"a b":["\" c \\",1.10," "]}"#);
    }
}
