//! `scripts/server.py`, on the official Python SDK.

use std::sync::mpsc;

use mcp_typestate::Error;
use mcp_typestate::caps::{Prompts, Resources, ResourcesSubscribe, Tools};
use mcp_typestate::protocol::{ElicitAction, ElicitResult, Root};
use mcp_typestate::revision::{Revision, V2025_11_25, V2026_07_28};
use mcp_typestate::transport::Target;
use mcp_typestate::{Client, Policy, client::ClientBuilder};
use peers::listening::Listening;
use peers::python_server;
use serde_json::{Value, json};

use crate::support::{Outcome, assert_contains, client, next, parrot};

type Travel = (Tools, Resources, Prompts);

#[tokio::test]
async fn stdio_with_a_handshake() -> Outcome {
    with_a_handshake(python_server()).await
}

#[tokio::test]
async fn stdio_with_discovery() -> Outcome {
    with_discovery(python_server()).await
}

#[tokio::test]
async fn http_with_a_handshake() -> Outcome {
    with_a_handshake(Listening::python(&[]).target()).await
}

#[tokio::test]
async fn http_with_discovery() -> Outcome {
    with_discovery(Listening::python(&[]).target()).await
}

#[tokio::test]
async fn http_with_json_replies() -> Outcome {
    let server = Listening::python(&["--json"]);
    let fare = json!({"city": "Łódź"});
    let old = traveller().revision::<V2025_11_25>().connect::<Tools>(server.target()).await?;
    assert_contains(old.tools_call("fare", &fare).await?.text(), "99.5");
    let new = traveller().revision::<V2026_07_28>().connect::<Tools>(server.target()).await?;
    assert_contains(new.tools_call("fare", &fare).await?.text(), "99.5");
    assert_eq!(new.tools_call("book", json!({"city": "Oslo"})).await?.text(), "Guest: 3 nights in Oslo");
    Ok(())
}

#[tokio::test]
async fn a_client_without_a_handler_is_told_what_it_lacks() -> Outcome {
    let listening = Listening::python(&[]);
    for server in [Target::from(python_server()), listening.target().into()] {
        let client = client().revision::<V2026_07_28>().connect::<Tools>(server).await?;
        let outcome = client.tools_call("book", json!({"city": "Oslo"})).await;
        assert!(matches!(&outcome, Err(Error::Rpc(error)) if error.code == -32021), "{outcome:?}");
    }
    Ok(())
}

async fn with_a_handshake(server: impl Into<Target>) -> Outcome {
    let client = traveller().revision::<V2025_11_25>().connect::<Travel>(server).await?;
    client.ping().await?;
    use_everything(&client).await
}

async fn with_discovery(server: impl Into<Target>) -> Outcome {
    let client = traveller().connect::<Travel>(server).await?;
    assert_eq!(client.revision(), Revision::V2026_07_28);
    let mut updates =
        client.try_with::<ResourcesSubscribe>()?.resources_subscribe("travel://bookings").await?;
    use_everything(&client).await?;
    assert_eq!(next(&mut updates).await.uri, "travel://bookings");
    Ok(())
}

fn traveller() -> ClientBuilder<Policy> {
    client()
        .on_sampling(parrot)
        .on_roots(|| async { Ok(vec![Root::new("file:///maps")]) })
        .on_elicitation_form(|form| async move {
            Ok(match form.message.as_str() {
                "Who goes to Oslo?" => ElicitResult::accept(json!({"name": "Guest", "nights": 3})),
                _ => ElicitAction::Decline.into(),
            })
        })
}

async fn use_everything<V>(client: &Client<Travel, V>) -> Outcome {
    let (report, reports) = mpsc::channel();
    let fare = client.tools_call("fare", json!({"city": "Łódź"}));
    let fare = fare.on_progress(move |step| report.send(step.message).unwrap()).await?;
    assert_eq!(fare.structured_content.unwrap().parse::<Value>()?, json!({"city": "Łódź", "euros": 99.5}));
    assert_eq!(reports.try_recv()?.as_deref(), Some("searching"));

    let book = |city| client.tools_call("book", json!({"city": city}));
    assert_eq!(book("Oslo").await?.text(), "Guest: 3 nights in Oslo");
    assert_eq!(book("Rome").await?.text(), "Not booked: decline");
    assert_eq!(client.resources_read("travel://bookings").await?.text(), "Guest: 3 nights in Oslo");
    assert_eq!(client.tools_call("plan", ()).await?.text(), "parrot: Plan from file:///maps in 20 tokens");

    let prompt = client.prompts_get("postcard", json!({"city": "Oslo"})).await?;
    assert_eq!(prompt.messages[0].content.as_text(), Some("Write from Oslo."));
    Ok(())
}
