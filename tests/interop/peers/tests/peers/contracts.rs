//! Contracts from the lock files that `lock.sh` took of the real servers.

#![deny(warnings)]

use mcp_typestate::client::ClientBuilder;
use mcp_typestate::negotiation::Reason;
use mcp_typestate::revision::Revision;
use mcp_typestate::{Client, Error, contract};
use peers::{git_server, npm_server};
use serde_json::json;

use crate::support::{Outcome, assert_contains, folder, missing, parrot, repository};

contract!(mod everything = "../.peers/locks/everything.mcp.lock");
contract!(mod everything_2025 = "../.peers/locks/everything-2025.mcp.lock");
contract!(mod filesystem = "../.peers/locks/filesystem.mcp.lock");
contract!(mod filesystem_2025 = "../.peers/locks/filesystem-2025.mcp.lock");
contract!(mod git = "../.peers/locks/git.mcp.lock");
contract!(mod memory = "../.peers/locks/memory.mcp.lock");

fn builder() -> ClientBuilder {
    Client::builder("interop", "1.0")
}

#[tokio::test]
async fn git_commits_and_shows_its_log() -> Outcome {
    let (_folder, path) = repository();
    let client = builder().connect_contract::<git::Contract>(git_server()).await?;
    assert_eq!(client.revision(), Revision::V2026_07_28);
    assert_contains(client.call(git::GitStatus { repo_path: path.clone() }).await?.text(), "On branch trunk");

    for message in ["First", "Second"] {
        std::fs::write(format!("{path}/hello.txt"), message)?;
        client.call(git::GitAdd::new(&path, vec!["hello.txt".to_owned()])).await?;
        client.call(git::GitCommit::new(&path, message)).await?;
    }
    let log = client.call(git::GitLog::new(&path).with_max_count(1)).await?.text();
    assert!(log.contains("Second") && !log.contains("First"), "{log}");

    let outcome = client.call(git::GitCheckout::new(&path, "absent")).await;
    assert!(matches!(outcome, Err(Error::ToolFailed(_))), "{outcome:?}");
    Ok(())
}

#[tokio::test]
async fn filesystem_edits_a_file() -> Outcome {
    use filesystem::{EditFile, ReadMediaFile, ReadTextFile, edit_file};

    let (_folder, path) = folder();
    let client =
        builder().connect_contract::<filesystem::Contract>(npm_server("filesystem").arg(&path)).await?;
    let file = format!("{path}/hello.txt");
    assert_eq!(client.call(ReadTextFile::new(&file).with_head(1.0)).await?.content, "Grüß dich");

    let edit = edit_file::EditsItem { old_text: "second".into(), new_text: "last".into() };
    assert_contains(client.call(EditFile::new(&file, vec![edit])).await?.content, "+last line");
    assert_eq!(std::fs::read_to_string(&file)?, "Grüß dich\nlast line\n");

    // This result is a union, so writing it again shows that the right variant was read.
    std::fs::write(format!("{path}/dot.png"), [1, 2, 3])?;
    let media = client.call(ReadMediaFile::new(format!("{path}/dot.png"))).await?;
    assert_eq!(json!(media.content), json!([{"type": "image", "data": "AQID", "mimeType": "image/png"}]));
    Ok(())
}

#[tokio::test]
async fn memory_keeps_a_graph() -> Outcome {
    use memory::{
        CreateEntities, CreateRelations, ReadGraph, SearchNodes, create_entities, create_relations,
    };

    let (_folder, path) = folder();
    let mut server = npm_server("memory");
    server.env("MEMORY_FILE_PATH", format!("{path}/memory.jsonl"));
    let client = builder().connect_contract::<memory::Contract>(server).await?;

    let body = |name, fact: &str| create_entities::EntitiesItem::new(name, "body", vec![fact.to_owned()]);
    let bodies = vec![body("Earth", "has tides"), body("Moon", "has craters")];
    assert_eq!(client.call(CreateEntities::new(bodies)).await?.entities.len(), 2);
    client
        .call(CreateRelations::new(vec![create_relations::RelationsItem::new("Moon", "Earth", "orbits")]))
        .await?;

    let found = client.call(SearchNodes::new("tides")).await?;
    assert_eq!(Vec::from_iter(found.entities.iter().map(|entity| &entity.name)), ["Earth"]);
    let graph = client.call(ReadGraph::default()).await?;
    assert_eq!(
        (graph.relations[0].from.as_str(), graph.relations[0].relation_type.as_str()),
        ("Moon", "orbits")
    );
    Ok(())
}

#[tokio::test]
async fn everything_gives_typed_results_and_withholds_what_was_not_locked() -> Outcome {
    use everything::{GetStructuredContent, GetSum, get_structured_content::Location};

    let builder = builder().on_sampling(parrot);
    let client = builder.connect_contract::<everything::Contract>(npm_server("everything")).await?;
    assert_eq!(client.call(GetSum { a: 1.5, b: 2.0 }).await?.text(), "The sum of 1.5 and 2 is 3.5.");
    let weather = client.call(GetStructuredContent { location: Location::NewYork }).await?;
    assert_eq!((weather.temperature, weather.conditions.as_str()), (33.0, "Cloudy"));
    assert_eq!(client.prompts_list().await?.len(), 4);

    // The server offers this client a tool that it did not offer when it was locked.
    let refused = client.tools_call("trigger-sampling-request", json!({"prompt": "hi"})).await.unwrap_err();
    let refusal = refused.refusal().unwrap();
    assert_eq!((refusal.reason, refusal.is_new), (Reason::NotAllowed, true));
    Ok(())
}

#[tokio::test]
async fn the_old_everything_is_called_at_its_own_revision() -> Outcome {
    let client =
        builder().connect_contract::<everything_2025::Contract>(npm_server("everything-2025")).await?;
    assert_eq!(
        client.call(everything_2025::Add { a: 2.0, b: 3.0 }).await?.text(),
        "The sum of 2 and 3 is 5."
    );
    client.ping().await?;
    Ok(())
}

#[tokio::test]
async fn an_old_contract_accepts_its_own_server_and_refuses_the_upgrade() -> Outcome {
    let (_folder, path) = folder();
    let connect = |name| builder().connect_contract::<filesystem_2025::Contract>(npm_server(name).arg(&path));
    let read = filesystem_2025::ReadFile::new(format!("{path}/hello.txt"));
    assert_eq!(connect("filesystem-2025").await?.call(read).await?.text(), "Grüß dich\nsecond line\n");

    let refusal = connect("filesystem").await.unwrap_err();
    assert_eq!(missing(&refusal).len(), 11);
    assert!(missing(&refusal).contains(&("read_file", Reason::ChangedSinceApproval)), "{refusal}");
    Ok(())
}
