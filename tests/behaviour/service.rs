//! A server that implements the trait of a contract.

use mcp_typestate::caps::{Logging, Roots};
use mcp_typestate::client::ClientBuilder;
use mcp_typestate::protocol::{
    CallToolResult, ElicitAction, ElicitResult, GetPromptResult, ResourceTemplate,
};
use mcp_typestate::revision::{V2025_11_25, V2026_07_28};
use mcp_typestate::server::{Context, Elicited, HandlerError, NoArguments, ResourceOutput, ServerBuilder};
use mcp_typestate::{Client, Error, Lock, Server, contract};
use serde_json::{Value, json};

use crate::support::{Raw, stateless};

contract!(pub mod library = "tests/behaviour/lending.mcp.lock", service);
contract!(mod greeter = "tests/behaviour/lending.mcp.lock", service, only = [greet]);
contract!(mod awkward = "tests/behaviour/awkward.mcp.lock", service);

use library::{Borrow, ContextTool, Return, borrow, prompts, templates};

pub const LOCK: &str = include_str!("lending.mcp.lock");

struct Library;

impl library::Service for Library {
    async fn borrow(&self, _: library::Context, loan: Borrow) -> Result<borrow::Output, HandlerError> {
        match loan.title.as_str() {
            "lost" => Err("it is lost".into()),
            "priceless" => Ok(borrow::Output::new(f64::NAN)),
            _ => Ok(borrow::Output::new(f64::from(loan.days) / 2.0)),
        }
    }

    async fn context(&self, cx: library::Context, _: ContextTool) -> Result<CallToolResult, HandlerError> {
        Ok(format!("{:?}", cx.try_with::<Roots>().map_err(|error| error.to_string())).into())
    }

    async fn r#return(&self, cx: library::Context, _: Return) -> Result<CallToolResult, HandlerError> {
        let answer = cx.elicit::<NoArguments>("sure", "Are you sure?").or_rerun()?;
        Ok(if matches!(answer, Elicited::Accepted(_)) { "returned" } else { "kept" }.into())
    }

    async fn prompt_borrow(
        &self,
        _: library::Context,
        of: prompts::Borrow,
    ) -> Result<GetPromptResult, HandlerError> {
        Ok(format!("Borrow {}", of.title).into())
    }

    async fn prompt_greet(
        &self,
        _: library::Context,
        _: prompts::Greet,
    ) -> Result<GetPromptResult, HandlerError> {
        Ok("Hello".into())
    }

    async fn template_file(
        &self,
        _: library::Context,
        file: templates::File,
    ) -> Result<ResourceOutput, HandlerError> {
        Ok((file.path != "absent").then_some(file.path).into())
    }

    async fn template_cover(
        &self,
        _: library::Context,
        _: templates::Cover,
    ) -> Result<ResourceOutput, HandlerError> {
        Ok(vec![1_u8, 2, 3].into())
    }
}

pub fn builder() -> ServerBuilder {
    Server::builder("library", "1").service(library::service(Library))
}

/// A client that declares what the lock says.
pub fn reader() -> ClientBuilder {
    Client::builder("reader", "1")
        .on_elicitation_form(|_| async { Ok(ElicitResult::from(ElicitAction::Decline)) })
}

pub async fn connect(server: &Server) -> Client<library::Contract, library::Revision> {
    reader().connect_contract::<library::Contract>(server.in_memory()).await.unwrap()
}

/// Holds the bytes on the wire to the file, with none of the library's types between them.
pub async fn assert_lists_the_lock(server: &Server) {
    let lock: Value = serde_json::from_str(LOCK).unwrap();
    let mut raw = Raw::initialized(server, "2025-11-25", json!({"elicitation": {}})).await;
    for (method, key) in [
        ("tools/list", "tools"),
        ("prompts/list", "prompts"),
        ("resources/templates/list", "resourceTemplates"),
    ] {
        let reply = raw.call(method, json!({})).await;
        let (listed, locked) = (reply["result"][key].as_array().unwrap(), lock[key].as_object().unwrap());
        assert!(listed.len() == locked.len() && locked.values().all(|item| listed.contains(item)), "{reply}");
    }
    let record = connect(server).await.survey().await.unwrap();
    assert_eq!(Lock::parse(LOCK).unwrap().drift(&record), []);
}

#[tokio::test]
async fn it_lists_exactly_what_is_locked_even_if_portable() {
    assert_lists_the_lock(&builder().build().unwrap()).await;
    assert_lists_the_lock(&builder().portable().build().unwrap()).await;
}

#[tokio::test]
async fn each_item_reaches_its_method() {
    let client = connect(&builder().build().unwrap()).await;
    assert_eq!(client.call(Borrow::new("Emma", 3)).await.unwrap().fee, 1.5);
    let failed = client.call(Borrow::new("lost", 3)).await;
    assert!(matches!(&failed, Err(Error::ToolFailed(result)) if result.text() == "it is lost"), "{failed:?}");
    assert_eq!(client.call(Return::default()).await.unwrap().text(), "kept");
    assert_eq!(
        client.prompt(prompts::Borrow::new("7")).await.unwrap().messages,
        GetPromptResult::from("Borrow 7").messages
    );

    let file = client.read(templates::File::new("a/b")).await.unwrap();
    assert_eq!(file.contents[0].text.as_deref(), Some("a/b"));
    assert!(client.read(templates::File::new("absent")).await.is_err());
    // The other template matches this URI too, and comes first in the lock.
    let cover = client.read(templates::Cover::new("Emma")).await.unwrap();
    assert_eq!(
        json!(cover.contents),
        json!([{"uri": "book://Emma/cover", "mimeType": "image/png", "blob": "AQID"}])
    );
}

#[tokio::test]
async fn arguments_of_another_type_are_refused_by_name() {
    let client = connect(&builder().build().unwrap()).await;
    let result = client.tools_call("borrow", json!({"title": "Emma", "days": "three"})).await.unwrap();
    assert!(result.failed() && result.text().contains("days"), "{result:?}");
}

#[tokio::test]
async fn a_result_that_is_not_a_number_is_an_error() {
    let server = builder().build().unwrap();
    let mut raw = Raw::initialized(&server, "2025-11-25", json!({"elicitation": {}})).await;
    let reply = raw
        .call("tools/call", json!({"name": "borrow", "arguments": {"title": "priceless", "days": 1}}))
        .await;
    assert!(reply["result"]["structuredContent"].is_null() && reply.to_string().contains("NaN"), "{reply}");
}

#[tokio::test]
async fn a_method_gets_what_the_lock_declares_and_no_more() {
    let server = builder().build().unwrap();
    let call = |capabilities| async {
        Raw::to(&server).call("tools/call", stateless(json!({"name": "context"}), capabilities)).await
    };
    assert_eq!(call(json!({"roots": {}})).await["error"]["code"], -32021);
    let reply = call(json!({"elicitation": {}, "roots": {}})).await.to_string();
    assert!(reply.contains("Err(") && reply.contains("the service's lock does not declare it"), "{reply}");
}

#[tokio::test]
async fn it_combines_with_other_handlers() {
    let server =
        builder().tool("extra", "", |_: Context, _: NoArguments| async { Ok("extra") }).build().unwrap();
    let drift = server.drift(&Lock::parse(LOCK).unwrap());
    assert_eq!(Vec::from_iter(drift.iter().map(|drift| drift.name.as_str())), ["extra"]);
    assert_eq!(connect(&server).await.call(Borrow::new("Emma", 2)).await.unwrap().fee, 1.0);
    let mut raw = Raw::initialized(&server, "2025-11-25", json!({})).await;
    assert_eq!(
        raw.call("tools/call", json!({"name": "extra"})).await["result"]["content"][0]["text"],
        "extra"
    );
}

#[test]
fn only_serves_a_part_of_the_lock() {
    struct Greeter;
    impl greeter::Service for Greeter {
        async fn prompt_greet(
            &self,
            _: greeter::Context,
            _: greeter::prompts::Greet,
        ) -> Result<GetPromptResult, HandlerError> {
            Ok("Hi".into())
        }
    }
    let lock = Server::builder("s", "1").service(greeter::service(Greeter)).build().unwrap().lock();
    assert_eq!((lock.tools().count(), lock.resource_templates().count()), (0, 0));
    assert_eq!(Vec::from_iter(lock.prompts().map(|prompt| prompt.name.as_str())), ["greet"]);
}

#[test]
fn a_server_that_would_not_match_its_lock_is_not_built() {
    let read = |_: Context, _: NoArguments| async { Ok("") };
    for (built, words) in [
        (builder().tool("borrow", "", read).build(), "the tool `borrow` is added twice"),
        (builder().prompt("greet", "", read).build(), "the prompt `greet` is added twice"),
        (
            builder().resource_template(ResourceTemplate::new("book://{+path}", "x"), read).build(),
            "the resource template `book://{+path}` is added twice",
        ),
        (
            builder().instructions("Take all.").build(),
            "the server's instructions are not those of a service's lock",
        ),
        (builder().revision::<V2026_07_28>().build(), "a service's lock pins 2025-11-25"),
    ] {
        let error = built.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    builder().revision::<V2025_11_25>().instructions("Borrow one book at a time.").build().unwrap();
}

#[test]
fn what_a_service_cannot_implement_is_named() {
    struct Awkward;
    impl awkward::Service for Awkward {
        async fn template_tree(
            &self,
            _: awkward::Context,
            _: awkward::templates::Tree,
        ) -> Result<ResourceOutput, HandlerError> {
            Ok("".into())
        }
    }
    let builder = || Server::builder("s", "1").service(awkward::service(Awkward));
    let error = builder().build().unwrap_err().to_string();
    for words in ["`tree:{/path*}` may only use", "approves `completions`", "take a `handle::<Logging>()`"] {
        assert!(error.contains(words), "{error}");
    }
    let mut with_logging = builder();
    let _handle = with_logging.handle::<Logging>();
    assert!(!with_logging.build().unwrap_err().to_string().contains("logging"));
}
