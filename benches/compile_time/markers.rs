//! One request for each marker of a set. The script appends the markers, `All` and a function for each request.

#![allow(dead_code)]

use std::marker::PhantomData;

use mcp_typestate::extension::{Extension, ExtensionMethod, ExtensionRequest};
use mcp_typestate::{Capability, CapabilitySet, Client, Error, ServerSide, extension_method};

/// Generic, so that the time is not that of deriving serde's traits once for each marker.
#[derive(serde::Serialize, serde::Deserialize)]
struct Query<M> {
    #[serde(skip)]
    marker: PhantomData<M>,
}

impl<M: Extension<Side = ServerSide> + Send> ExtensionRequest for Query<M> {
    const METHOD: ExtensionMethod = extension_method!("com.example/query");
    type Capability = M;
    type Result = serde_json::Value;
}

async fn connect() -> Result<Client<All>, Error> {
    let builder = Client::builder("markers", "1.0").policy(mcp_typestate::Policy::allow_all());
    Ok(builder.connect::<All>(tokio::process::Command::new("server")).await?)
}

fn main() {
    drop(connect());
}
