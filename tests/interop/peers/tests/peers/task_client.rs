//! The official TypeScript SDK uses our server's tasks of 2025-11-25. The conformance suite has only the extension.

use mcp_typestate::Server;
use mcp_typestate::caps::ElicitationForm;
use mcp_typestate::server::{Context, HandlerError, NoArguments};
use serde_json::{Value, json};

use crate::support::Outcome;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Name {
    name: String,
}

async fn greet(cx: Context<ElicitationForm>, _: NoArguments) -> Result<String, HandlerError> {
    let Name { name } = cx.elicit("name", "Who?").or_rerun()?.accepted().ok_or("declined")?;
    Ok(format!("Hello, {name}"))
}

#[tokio::test]
async fn the_typescript_client_answers_cancels_and_lists_tasks() -> Outcome {
    let server = Server::builder("greeter", "1.0").task_tool("greet", "Greets.", greet).build()?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/mcp", listener.local_addr()?);
    tokio::spawn(async move { server.http().serve(listener).await });
    let output =
        tokio::task::spawn_blocking(|| peers::node_script("task_client.js").arg(url).output()).await??;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let seen: Value = serde_json::from_slice(&output.stdout)?;
    let related = json!({"io.modelcontextprotocol/related-task": {"taskId": seen["taskCreated"]["taskId"]}});
    assert_eq!(
        seen["result"],
        json!({"content": [{"type": "text", "text": "Hello, Ada"}], "_meta": related})
    );
    assert_eq!(seen["asked"], related);
    assert_eq!(seen["cancelled"]["status"], "cancelled");
    assert_eq!(seen["listed"], json!(["cancelled", "completed"]));
    assert_eq!(seen["errors"], json!([]));
    Ok(())
}
