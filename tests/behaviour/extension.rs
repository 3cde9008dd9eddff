//! An extension that another crate declares.

use mcp_typestate::extension::{ExtensionMethod, ExtensionRequest};
use mcp_typestate::negotiation::Reason;
use mcp_typestate::revision::Revision;
use mcp_typestate::server::{Context, HandlerError, ServerBuilder};
use mcp_typestate::{Capability, Policy, Server, extension_method};
use search_extension::{Hits, Index, Query, Scanned, Search, SearchSettings, SearchStatus};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::mpsc;

use crate::support::{Raw, at, client, stateless, with};

async fn query<T>(cx: Context<SearchStatus, T>, Query { text }: Query) -> Result<Hits, HandlerError> {
    cx.notify(Scanned { count: 3 }).await?;
    Ok(Hits { documents: vec![text] })
}

fn searching() -> ServerBuilder {
    Server::builder("s", "1").extension::<Search>(&SearchSettings { most_hits: 5 }).on_request(query)
}

#[tokio::test(start_paused = true)]
async fn settings_requests_and_notifications_are_typed_in_both_directions() {
    let ((to_server, mut at_server), (to_client, mut at_client)) =
        (mpsc::unbounded_channel(), mpsc::unbounded_channel());
    let server = searching()
        .on_notification(move |(), Index { document }| to_server.send(document).unwrap())
        .build()
        .unwrap();
    let builder = client().on_notification(move |Scanned { count }| to_client.send(count).unwrap());
    let client = builder.connect::<Search>(server.in_memory()).await.unwrap();
    assert_eq!(
        client.record().server.capabilities["extensions"],
        json!({"com.example/search": {"mostHits": 5}})
    );
    assert_eq!(client.settings::<Search>().unwrap().most_hits, 5);
    assert_eq!(client.request(Query { text: "a".into() }).await.unwrap().documents, ["a"]);
    client.notify(Index { document: "b".into() }).await.unwrap();
    assert_eq!((at_server.recv().await.unwrap().as_str(), at_client.recv().await), ("b", Some(3)));
}

#[tokio::test(start_paused = true)]
async fn an_extension_is_gated_by_revision_policy_and_the_clients_own() {
    let server = searching().build().unwrap();
    let why = async |builder: mcp_typestate::client::ClientBuilder<Policy>| {
        builder.connect::<Search>(server.in_memory()).await.unwrap_err().missing()[1].reason
    };
    assert_eq!(why(at(Revision::V2025_11_25)).await, Reason::NotInRevision);
    assert_eq!(why(with(Policy::allow_all().capabilities(["tools"]))).await, Reason::NotAllowed);

    let method = Query::METHOD.as_str();
    assert_eq!(
        Raw::initialized(&server, "2025-11-25", json!({})).await.code(method, json!({"text": "a"})).await,
        -32601
    );
    let error =
        Raw::to(&server).call(method, stateless(json!({"text": "a"}), json!({}))).await["error"].take();
    assert_eq!(
        error["data"],
        json!({"requiredCapabilities": {"extensions": {"com.example/search-status": {}}}})
    );
}

#[tokio::test(start_paused = true)]
async fn an_experimental_capability_works_in_every_revision() {
    #[derive(Capability)]
    #[capability(experimental = "with.dots")]
    struct Count;
    #[derive(Serialize, Deserialize)]
    struct Reset;
    impl ExtensionRequest for Reset {
        const METHOD: ExtensionMethod = extension_method!("count/reset");
        type Capability = Count;
        type Result = ();
    }
    let server = Server::builder("s", "1").on_request(|_: Context, Reset| async { Ok(()) }).build().unwrap();
    for &revision in Revision::ALL {
        let client = at(revision).connect::<Count>(server.in_memory()).await.unwrap();
        assert_eq!(client.record().server.capabilities["experimental"], json!({"with.dots": {}}));
        client.request(Reset).await.unwrap();
    }
}

#[test]
fn an_extension_is_never_advertised_without_its_settings() {
    assert!(
        Server::builder("s", "1")
            .on_request(query)
            .build()
            .unwrap_err()
            .to_string()
            .contains("give them with `extension`")
    );
}
