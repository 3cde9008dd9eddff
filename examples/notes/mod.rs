//! A server that keeps notes in memory. It has tools and resources, and no prompts.

use std::collections::BTreeMap;

use mcp_typestate::caps::{ResourcesListChanged, ResourcesSubscribe};
use mcp_typestate::protocol::{Resource, ResourceTemplate};
use mcp_typestate::server::{BuildError, Context, HandlerError, Server, ServerHandle, Structured};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::RwLock;

struct Notes {
    texts: RwLock<BTreeMap<u64, String>>,
    announce: ServerHandle<(ResourcesListChanged, ResourcesSubscribe)>,
}

/// These handlers need nothing of the client, and share the notes.
type Cx = Context<(), Notes>;

#[derive(Deserialize, JsonSchema)]
struct NewNote {
    /// What the note says.
    text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct NoteId {
    /// The number of the note.
    id: u64,
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// The text to look for, in any case of letters.
    query: String,
}

pub fn server() -> Result<Server, BuildError> {
    let mut builder = Server::builder("notes", "1.0").instructions("Keeps short notes until it exits.");
    let texts = RwLock::new(BTreeMap::from([(1, "Only what was negotiated compiles.".to_owned())]));
    let announce = builder.handle();
    builder
        // Any host may start this server, so its schemas keep to what all of them take.
        .portable()
        .state(Notes { texts, announce })
        .tool("add_note", "Saves a note, and returns its number.", add_note)
        .tool("search_notes", "Finds the notes that hold a text.", search_notes)
        .tool("delete_note", "Deletes a note for good.", delete_note)
        .list_resources(list_notes)
        .resource_template(ResourceTemplate::new("note://{id}", "note").mime_type("text/plain"), read_note)
        .build()
}

async fn add_note(cx: Cx, NewNote { text }: NewNote) -> Result<Structured<NoteId>, HandlerError> {
    let mut texts = cx.state().texts.write().await;
    let id = texts.last_key_value().map_or(1, |(last, _)| last + 1);
    texts.insert(id, text);
    cx.state().announce.resources_list_changed();
    Ok(Structured(NoteId { id }))
}

async fn search_notes(cx: Cx, Search { query }: Search) -> Result<String, HandlerError> {
    let (texts, query) = (cx.state().texts.read().await, query.to_lowercase());
    let found = texts.iter().filter(|(_, text)| text.to_lowercase().contains(&query));
    Ok(found.map(|(id, text)| format!("note://{id}: {text}")).collect::<Vec<_>>().join("\n"))
}

async fn delete_note(cx: Cx, NoteId { id }: NoteId) -> Result<&'static str, HandlerError> {
    let removed = cx.state().texts.write().await.remove(&id);
    removed.ok_or_else(|| HandlerError::msg(format_args!("there is no note {id}")))?;
    cx.state().announce.resource_updated(&format!("note://{id}"));
    cx.state().announce.resources_list_changed();
    Ok("Deleted.")
}

async fn list_notes(cx: Cx) -> Result<Vec<Resource>, HandlerError> {
    let resource = |id| Resource::new(format!("note://{id}"), format!("note {id}")).mime_type("text/plain");
    Ok(cx.state().texts.read().await.keys().map(resource).collect())
}

async fn read_note(cx: Cx, NoteId { id }: NoteId) -> Result<Option<String>, HandlerError> {
    Ok(cx.state().texts.read().await.get(&id).cloned())
}
