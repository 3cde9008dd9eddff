//! `Host` runs real servers under one lock.

use mcp_typestate::ProjectLock;
use mcp_typestate::caps::Resources;
use mcp_typestate::protocol::ElicitResult;
use mcp_typestate_host::Host;
use mcp_typestate_host::config::Config;
use serde_json::json;

use crate::project::{Project, SERVERS, sorted};
use crate::support::{Outcome, assert_contains};

#[tokio::test]
async fn six_servers_run_under_one_lock() -> Outcome {
    let project = Project::locked();
    let host = Host::builder("agent", "1.0")
        .config(&Config::read(project.file("servers.json"))?)?
        .configure(|_, _, client| {
            client.on_elicitation_form(|_| async {
                Ok(ElicitResult::accept(json!({"name": "Ada", "nights": 2})))
            })
        })
        .require(SERVERS)
        .connect(ProjectLock::read(project.file("mcp.lock"))?)
        .await?;

    assert_eq!(sorted(host.tools().into_iter().map(|tool| tool.name)), project.approved());
    for (tool, arguments, expected) in project.calls() {
        assert_contains(host.tools_call(tool, arguments).await?.text(), expected);
    }
    assert!(!host.tools_call("files__write_file", ()).await.unwrap_err().may_have_run());
    host.tools_call("travel__book", json!({"city": "Oslo"})).await?;
    let travel = host.client::<Resources>("travel").await?;
    assert_eq!(travel.resources_read("travel://bookings").await?.text(), "Ada: 2 nights in Oslo");
    let revisions = SERVERS.map(|server| host.lock(server).unwrap().revision().as_str());
    assert_eq!(
        revisions,
        ["2025-11-25", "2025-11-25", "2026-07-28", "2025-11-25", "2024-11-05", "2026-07-28"]
    );
    host.close().await;
    Ok(())
}
