//! Resources, prompts and completions.

use mcp_typestate::protocol::{
    CompleteParams, Content, PromptMessage, Resource, ResourceContents, ResourceTemplate,
};
use mcp_typestate::server::{Context, NoArguments, ServerBuilder};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{Outcome, PNG, PNG_BASE64};

#[derive(Deserialize, JsonSchema)]
struct Id {
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct TwoArguments {
    /// First test argument
    arg1: String,
    /// Second test argument
    arg2: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Embedded {
    /// URI of the resource to embed
    resource_uri: String,
}

pub fn add(builder: ServerBuilder) -> ServerBuilder {
    let resource = |name: &str, mime_type: &str| {
        Resource::new(format!("test://{name}"), name).description("A fixed resource.").mime_type(mime_type)
    };
    let template = ResourceTemplate::new("test://template/{id}/data", "data")
        .description("The data of an id.")
        .mime_type("application/json");
    builder
        .resource(resource("static-text", "text/plain"), |_: Context| async {
            Ok("This is the content of the static text resource.")
        })
        .resource(resource("static-binary", "image/png"), |_: Context| async { Ok(PNG.to_vec()) })
        .resource(resource("watched-resource", "text/plain"), |_: Context| async { Ok("Watched.") })
        .resource_template(template, data)
        .prompt("test_simple_prompt", "Has no arguments.", |_: Context, _: NoArguments| async {
            Ok("This is a simple prompt for testing.")
        })
        .prompt("test_prompt_with_arguments", "Repeats two arguments.", with_arguments)
        .prompt("test_prompt_with_embedded_resource", "Embeds a resource.", with_resource)
        .prompt("test_prompt_with_image", "Shows an image.", with_image)
        .completions(complete)
}

async fn data(_: Context, Id { id }: Id) -> Outcome {
    Ok(json!({"id": id, "templateTest": true, "data": format!("Data for ID: {id}")}).to_string())
}

async fn with_arguments(_: Context, TwoArguments { arg1, arg2 }: TwoArguments) -> Outcome {
    Ok(format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"))
}

async fn with_resource(_: Context, Embedded { resource_uri }: Embedded) -> Outcome<Vec<PromptMessage>> {
    let contents = ResourceContents::new(resource_uri)
        .mime_type("text/plain")
        .text("Embedded resource content for testing.");
    Ok(vec![
        PromptMessage::user(Content::resource(contents)),
        PromptMessage::user("Please process the embedded resource above."),
    ])
}

async fn with_image(_: Context, _: NoArguments) -> Outcome<Vec<PromptMessage>> {
    Ok(vec![
        PromptMessage::user(Content::image(PNG_BASE64, "image/png")),
        PromptMessage::user("Please analyze the image above."),
    ])
}

async fn complete(_: Context, params: CompleteParams) -> Outcome<Vec<String>> {
    let words = ["paris", "park", "party"].into_iter();
    Ok(words.filter(|word| word.starts_with(&params.argument.value)).map(str::to_owned).collect())
}
