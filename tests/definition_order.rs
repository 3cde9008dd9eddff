//! What a server derives from its types does not depend on serde_json's `preserve_order` feature.
//! `.ci/run json_features` runs these tests with that feature on.

#![cfg(all(feature = "client", feature = "server"))]

use mcp_typestate::caps::{Prompts, Tools};
use mcp_typestate::server::Context;
use mcp_typestate::{Client, Policy, Server};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Letter {
    tone: Option<String>,
    to: String,
    closing: Option<String>,
    from: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Mail {
    Letter(Letter),
    Card,
}

async fn connect() -> Client<(Prompts, Tools)> {
    let server = Server::builder("s", "1")
        .portable()
        .prompt("write", "Writes.", |_: Context, letter: Letter| async move { Ok(json!(letter).to_string()) })
        .tool("send", "Sends.", |_: Context, mail: Mail| async move { Ok(json!(mail).to_string()) });
    let client = Client::builder("c", "1").policy(Policy::allow_all());
    client.connect(server.build().unwrap().in_memory()).await.unwrap()
}

#[tokio::test]
async fn a_prompts_required_arguments_are_in_field_order_and_the_others_in_name_order() {
    let prompts = connect().await.prompts_list().await.unwrap();
    let names: Vec<_> = prompts[0].arguments.iter().flatten().map(|argument| &argument.name).collect();
    assert_eq!(names, ["to", "from", "closing", "tone"]);
}

#[tokio::test]
async fn a_portable_schema_describes_its_alternatives_in_one_order() {
    let schema: Value = connect().await.tools_list().await.unwrap()[0].input_schema.parse().unwrap();
    let alternatives: Vec<_> = schema["description"].as_str().unwrap().lines().skip(1).collect();
    assert_eq!(
        alternatives,
        [r#"- kind = "Letter", to, from, closing (optional), tone (optional)"#, r#"- kind = "Card""#]
    );
}
