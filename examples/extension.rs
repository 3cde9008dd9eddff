//! Serves and calls an extension that another crate declares: `examples/search_extension`.

use std::sync::{Mutex, PoisonError};

use mcp_typestate::server::{Context, HandlerError};
use mcp_typestate::{Client, Policy, Server};
use search_extension::{Hits, Index, Query, Scanned, Search, SearchSettings, SearchStatus};

const MOST_HITS: usize = 10;

type Documents = Mutex<Vec<String>>;

fn index(documents: &Documents, Index { document }: Index) {
    documents.lock().unwrap_or_else(PoisonError::into_inner).push(document);
}

async fn query(cx: Context<(), Documents>, Query { text }: Query) -> Result<Hits, HandlerError> {
    let documents = cx.state().lock().unwrap_or_else(PoisonError::into_inner).clone();
    // `cx.notify(Scanned { .. })` would not compile: the client may not have that extension.
    if let Ok(cx) = cx.try_with::<SearchStatus>() {
        cx.notify(Scanned { count: documents.len() }).await?;
    }
    Ok(Hits {
        documents: documents
            .into_iter()
            .filter(|document| document.contains(&text))
            .take(MOST_HITS)
            .collect(),
    })
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let server = Server::builder("library", "1.0")
        .state(Documents::default())
        .extension::<Search>(&SearchSettings { most_hits: MOST_HITS })
        .on_request(query)
        .on_notification(index)
        .build()?;

    let client = Client::builder("reader", "1.0")
        .on_notification(|Scanned { count }| println!("the server scanned {count} documents"))
        .policy(Policy::allow_all())
        .connect::<Search>(server.in_memory())
        .await?;
    println!("the server gives up to {} hits", client.settings::<Search>()?.most_hits);

    for document in ["spring tides", "neap tides", "sand dunes"] {
        client.notify(Index { document: document.to_owned() }).await?;
    }
    println!("found {:?}", client.request(Query { text: "tides".to_owned() }).await?.documents);
    Ok(())
}
