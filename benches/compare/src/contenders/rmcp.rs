//! rmcp's client and server. Where its documentation offers a faster way than the default, that is taken.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rmcp::handler::server::common::schema_for_input;
use rmcp::handler::server::router::tool::{ToolRoute, ToolRouter};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolRequestParams, ClientConfig, ProtocolVersion, Tool, object};
use rmcp::service::{ClientCacheConfig, ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{
    StreamableHttpClientTransport, StreamableHttpServerConfig, StreamableHttpService, TokioChildProcess,
};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};

use super::{PipeEnd, Round, listen, pipe, round_of};
use crate::cases::{Case, Era, Transport};
use crate::child::Child;
use crate::work::{ECHO, Echo, SEARCH_DESCRIPTION, Search, Work};

/// It keeps its router: by default `#[tool_handler]` would build one for each request.
#[derive(Clone)]
struct Server {
    router: Arc<ToolRouter<Self>>,
}

#[tool_router]
impl Server {
    #[tool(description = "Answers with the text that it is given.")]
    fn echo(&self, Parameters(arguments): Parameters<Echo>) -> String {
        arguments.answer()
    }
}

#[tool_handler(router = self.router, name = "compare", version = "1.0")]
impl ServerHandler for Server {}

impl Server {
    fn new(work: Work) -> Result<Self> {
        let mut router = if work == Work::List { ToolRouter::new() } else { Self::tool_router() };
        let schema = schema_for_input::<Search>().map_err(anyhow::Error::msg)?;
        for name in work.tool_names().into_iter().filter(|name| name != ECHO) {
            router.add_route(ToolRoute::new(
                Tool::new(name, SEARCH_DESCRIPTION, Arc::clone(&schema)),
                Self::search,
            ));
        }
        Ok(Server { router: Arc::new(router) })
    }

    fn search(&self, _: Parameters<Search>) {}
}

pub async fn connect(case: Case, era: Era, child: &Child, http_sessions: bool) -> Result<Round> {
    let (version, mode) = match era {
        Era::Handshake => (ProtocolVersion::V_2025_11_25, ClientLifecycleMode::Initialize),
        Era::Stateless => {
            let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
            (ProtocolVersion::V_2026_07_28, ClientLifecycleMode::Discover { preferred_versions })
        }
    };
    let identity = rmcp::model::Implementation::new("compare", "1.0");
    let config = ClientConfig::new(Default::default(), identity).with_protocol_version(version);
    let client = match case.transport {
        Transport::Memory => config.serve_with_lifecycle(serve_in_memory(case.work)?, mode).await?,
        Transport::Stdio | Transport::Proxy => {
            config.serve_with_lifecycle(TokioChildProcess::new(child.command()?)?, mode).await?
        }
        Transport::Http => config.serve_with_lifecycle(over_http(case, http_sessions).await?, mode).await?,
    };
    let agreed = client.peer_info().map(|info| info.protocol_version.to_string());
    ensure!(agreed.as_deref() == Some(era.revision()), "another revision was agreed: {agreed:?}");
    // Otherwise it would copy each list into its cache, to serve if a later listing fails.
    client.set_response_cache_config(ClientCacheConfig::disabled()).await;

    Ok(round_of(case, (Arc::new(client), case.work), |(client, work), requests| async move {
        for _ in 0..requests {
            if work == Work::List {
                work.check_listed(client.list_tools(None).await?.tools.len())?;
            } else {
                let request = CallToolRequestParams::new(ECHO).with_arguments(object(work.arguments()));
                let result = client.call_tool(request).await?;
                work.check_text(result.content.first().and_then(|block| Some(&*block.as_text()?.text)))?;
            }
        }
        Ok(())
    }))
}

/// Its default client keeps no connection open and has 16 requests in flight, so both are changed.
async fn over_http(case: Case, sessions: bool) -> Result<StreamableHttpClientTransport<reqwest::Client>> {
    let server = Server::new(case.work)?;
    let config =
        StreamableHttpServerConfig::default().with_json_response(true).with_legacy_session_mode(sessions);
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(LocalSessionManager::default()),
        config,
    );
    let url = listen(axum::Router::new().route_service("/mcp", service)).await?;
    let config = StreamableHttpClientTransportConfig::with_uri(url).max_concurrent_requests(case.in_flight);
    Ok(StreamableHttpClientTransport::with_client(reqwest::Client::builder().no_proxy().build()?, config))
}

/// Starts a server on this thread, and returns the client's end of the pipe to it.
pub fn serve_in_memory(work: Work) -> Result<PipeEnd> {
    let (server, (near, far)) = (Server::new(work)?, pipe());
    tokio::spawn(async move { anyhow::Ok(server.serve(far).await?.waiting().await?) });
    Ok(near)
}

pub async fn serve_stdio_pipes() -> Result<()> {
    Server::new(Work::Echo)?.serve(rmcp::transport::io::stdio_pipes()).await?.waiting().await?;
    Ok(())
}

pub async fn serve_stdio() -> Result<()> {
    Server::new(Work::Echo)?.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
