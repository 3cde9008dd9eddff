//! `try_as`, `widen` and `era`, and generic code that checks for what it then uses.

use mcp_typestate::caps::{Prompts, Roots, Sampling, Tools};
use mcp_typestate::extension::ExtensionRequest;
use mcp_typestate::negotiation::Reason;
use mcp_typestate::revision::{DefaultRevisions, Era};
use mcp_typestate::server::{Context, HandlerError, NoArguments};
use mcp_typestate::{Client, Error, Has, Policy, Provable, Server, ServerSide, TypedTool, contract};
use search_extension::Query;
use serde_json::{Value, json};

use crate::support::{ERAS, Fake, at, client};

contract!(mod notes = "tests/contract/notes.mcp.lock");

/// Why the check at run time failed.
fn reason<T>(outcome: Result<T, Error>) -> Reason {
    let Err(Error::Unproven(unproven)) = outcome else { panic!("the check did not fail") };
    unproven.missing()[0].reason
}

#[tokio::test(start_paused = true)]
async fn a_plugin_gets_the_set_that_it_declares_if_the_handle_may_use_it() {
    fn for_plugin<Needs: Provable<ServerSide, DefaultRevisions>, S>(
        client: &Client<S>,
    ) -> Result<Client<Needs>, Error> {
        Ok(client.try_as()?)
    }

    let fake = Fake::stateless(json!({"tools": {}}));
    let client = client().connect::<()>(fake.start()).await.unwrap();
    assert_eq!(for_plugin::<Tools, _>(&client).unwrap().tools_list().await.unwrap().len(), 0);
    assert!(for_plugin::<(Tools, Prompts), _>(&client).unwrap_err().to_string().contains("`prompts`"));

    let none = mcp_typestate::policy::Allowlist::none();
    let restricted = client.restrict(Policy::allow_all().capabilities(none)).unwrap();
    assert_eq!(reason(for_plugin::<Tools, _>(&restricted)), Reason::NotAllowed);
}

#[tokio::test(start_paused = true)]
async fn a_generic_tool_is_checked_and_called() {
    async fn call<T, S, V>(client: &Client<S, V>, tool: T) -> Result<T::Output, Error>
    where
        T: TypedTool + Provable<ServerSide, V>,
    {
        client.try_as::<T>()?.call(tool).await
    }

    async fn count<T: TypedTool, S: Has<T>, V>(client: &Client<S, V>) -> usize {
        client.tools_list().await.unwrap().len()
    }

    let lock: Value = serde_json::from_str(include_str!("../contract/notes.mcp.lock")).unwrap();
    let fake = Fake::stateless(json!({"tools": {}}));
    fake.tools([lock["tools"]["sync"].clone()]);
    let client = client().connect::<notes::SyncTool>(fake.start()).await.unwrap();
    assert_eq!(count::<notes::SyncTool, _, _>(&client).await, 1);
    assert_eq!(call(&client, notes::SyncTool::new()).await.unwrap().text(), "done");
    assert_eq!(reason(call(&client, notes::Search::new("a")).await), Reason::NotAdvertised);
    assert_eq!(fake.log.of("tools/call").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_generic_extension_is_checked_and_called() {
    async fn send<R: ExtensionRequest>(client: &Client<()>, request: R) -> Result<R::Result, Error>
    where
        R::Capability: Provable<ServerSide, DefaultRevisions>,
    {
        client.try_with::<R::Capability>()?.request(request).await
    }

    let query = || Query { text: "a".into() };
    let fake = Fake::stateless(json!({"extensions": {"com.example/search": {}}}));
    fake.answer("com.example/search/query", json!({"documents": ["a b"]}));
    let searching = client().connect(fake.start()).await.unwrap();
    assert_eq!(send(&searching, query()).await.unwrap().documents, ["a b"]);

    let plain = client().connect(Fake::stateless(json!({})).start()).await.unwrap();
    assert_eq!(reason(send(&plain, query()).await), Reason::NotAdvertised);
}

#[tokio::test(start_paused = true)]
async fn both_ends_match_on_the_agreed_era() {
    async fn describe(cx: Context, _: NoArguments) -> Result<String, HandlerError> {
        let (era, cx): (_, Context) = match cx.era() {
            Era::Handshake(cx) => (cx.ping().await.map(|()| "handshake")?, cx.widen()),
            Era::Stateless(cx) => ("stateless", cx.widen()),
        };
        Ok(format!("{era} {} {}", cx.try_as::<Roots>().is_ok(), cx.try_as::<Sampling>().is_ok()))
    }

    let server = Server::builder("test", "1").tool("describe", "", describe).build().unwrap();
    for (revision, expected) in ERAS.into_iter().zip(["handshake", "stateless"]) {
        let builder = at(revision).on_roots(|| async { Ok(Vec::new()) });
        let (era, client): (_, Client<Tools>) = match builder.connect(server.in_memory()).await.unwrap().era()
        {
            Era::Handshake(client) => (client.ping().await.map(|()| "handshake").unwrap(), client.widen()),
            Era::Stateless(client) => ("stateless", client.into()),
        };
        assert_eq!(era, expected);
        assert_eq!(client.tools_call("describe", ()).await.unwrap().text(), format!("{expected} true false"));
    }
}
