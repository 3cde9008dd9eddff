//! `@modelcontextprotocol/server-everything` 2025.4.8, which speaks only 2024-11-05.

use mcp_typestate::caps::{Completions, Prompts, Resources, ResourcesSubscribe, Tools, ToolsListChanged};
use mcp_typestate::negotiation::Reason;
use mcp_typestate::protocol::CompleteParams;
use mcp_typestate::revision::{Revision, V2024_11_05, V2025_06_18};
use peers::npm_server;
use serde_json::json;

use crate::support::{Outcome, assert_contains, client, missing, next, parrot};

#[tokio::test]
async fn its_counter_offer_is_accepted() -> Outcome {
    let client = client().connect::<(Tools, Resources, Prompts)>(npm_server("everything-2025")).await?;
    assert_eq!(client.revision(), Revision::V2024_11_05);
    assert_eq!(client.tools_call("add", json!({"a": 2, "b": 3})).await?.text(), "The sum of 2 and 3 is 5.");
    let prompt = client.prompts_get("simple_prompt", ()).await?;
    assert_eq!(prompt.messages[0].content.as_text(), Some("This is a simple prompt without arguments."));

    assert_eq!(client.resources_list_page(None).await?.resources.len(), 10);
    let resources = client.resources_list().await?;
    assert_eq!((resources.len(), resources[99].uri.as_str()), (100, "test://static/resource/100"));

    // It completes arguments, though its revision has no capability for that.
    assert_eq!(client.try_with::<Completions>().unwrap_err().missing()[0].name, "completions");
    let styles = CompleteParams::prompt("complex_prompt", "style", "f");
    let completion = client.try_revision::<V2024_11_05>()?.completion_complete_unadvertised(styles).await?;
    assert_eq!(completion.values, ["formal", "friendly"]);
    Ok(())
}

#[tokio::test]
async fn a_pin_refuses_its_counter_offer_and_names_both_revisions() {
    let connecting = client().revision::<V2025_06_18>().connect::<Tools>(npm_server("everything-2025"));
    let refusal = connecting.await.unwrap_err();
    assert_contains(&refusal, "2025-06-18");
    assert_contains(&refusal, "2024-11-05");
}

#[tokio::test]
async fn a_failed_narrowing_is_tried_again_with_less() -> Outcome {
    let negotiated = client().negotiate(npm_server("everything-2025")).await?;
    let refusal = negotiated.narrow::<ToolsListChanged>().await.unwrap_err();
    assert_eq!(missing(refusal.error()), [("tools.listChanged", Reason::NotAdvertised)]);
    let client = refusal.into_negotiated().narrow::<Tools>().await?;
    assert_eq!(client.tools_call("echo", json!({"message": "hi"})).await?.text(), "Echo: hi");
    Ok(())
}

/// This server asks for sampling before it answers `resources/subscribe`.
#[tokio::test]
async fn sampling_and_a_subscription() -> Outcome {
    let builder = client().revision::<V2024_11_05>().on_sampling(parrot);
    let client = builder.connect::<(Tools, ResourcesSubscribe)>(npm_server("everything-2025")).await?;
    let sampled = client.tools_call("sampleLLM", json!({"prompt": "tides", "maxTokens": 9})).await?;
    assert_eq!(sampled.text(), "LLM sampling result: Resource sampleLLM context: tides in 9 tokens");

    let mut updates = client.resources_subscribe("test://static/resource/1").await?;
    assert_eq!(next(&mut updates).await.uri, "test://static/resource/1");
    Ok(())
}
