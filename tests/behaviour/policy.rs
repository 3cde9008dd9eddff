//! The gate: listings, every call path, and narrowing.

use mcp_typestate::caps::{Completions, Logging, Prompts, Resources, ResourcesSubscribe, Tools};
use mcp_typestate::negotiation::Reason;
use mcp_typestate::policy::Allowlist;
use mcp_typestate::protocol::CompleteParams;
use mcp_typestate::{Error, Policy};
use serde_json::{Value, json};

use crate::support::{Fake, client, reason, settle, tool, with};

fn everything() -> Fake {
    let fake = Fake::handshake(
        json!({"tools": {}, "prompts": {}, "resources": {"subscribe": true}, "completions": {}, "logging": {}}),
    );
    let mut wipe = tool("wipe");
    wipe["annotations"] = json!({"readOnlyHint": true, "destructiveHint": false});
    fake.tools([tool("read"), wipe])
        .answer("prompts/list", json!({"prompts": [{"name": "kind"}, {"name": "rude"}]}))
        .answer("resources/list", json!({"resources": [{"uri": "file:///docs/a"}, {"uri": "file:///docs/../etc"}, {"uri": "db://x"}]}))
        .answer("resources/templates/list", json!({"resourceTemplates": [{"uriTemplate": "file:///{+path}"}, {"uriTemplate": "db://{t}"}]}))
        .answer("resources/read", json!({"contents": []}));
    fake
}

#[tokio::test(start_paused = true)]
async fn peer_case_filter_applies_to_list_only() {
    let (fake, policy) =
        (everything(), Policy::allow_tools(["read"]).prompts(["kind"]).resources(["file:///docs/*"]));
    let client = with(policy)
        .connect::<(Tools, Prompts, ResourcesSubscribe, Completions)>(fake.start())
        .await
        .unwrap();
    assert_eq!(client.tools_list().await.unwrap().len(), 1);
    assert_eq!(client.tools_list_page(None).await.unwrap().tools.len(), 1);
    assert_eq!(client.prompts_list().await.unwrap().len(), 1);
    assert_eq!(client.prompts_list_page(None).await.unwrap().prompts.len(), 1);
    assert_eq!(client.resources_list().await.unwrap().len(), 1);
    assert_eq!(client.resources_templates_list().await.unwrap().len(), 1);
    for (method, key) in [
        ("tools/list", "tools"),
        ("prompts/list", "prompts"),
        ("resources/list", "resources"),
        ("resources/templates/list", "resourceTemplates"),
    ] {
        assert_eq!(
            client.request_raw(method, Value::Null).await.unwrap()[key].as_array().unwrap().len(),
            1,
            "{method}"
        );
    }
    client.resources_read("file:///docs/a/b").await.unwrap();

    let sent = fake.log.all().len();
    for name in ["wipe", "READ", "read ", ""] {
        assert_eq!(reason(client.tools_call(name, ()).await), Reason::NotAllowed);
    }
    assert_eq!(reason(client.prompts_get("rude", ()).await), Reason::NotAllowed);
    assert_eq!(reason(client.resources_read("file:///docs/%2e%2e/etc").await), Reason::NotAllowed);
    assert_eq!(reason(client.resources_subscribe("db://x").await), Reason::NotAllowed);
    assert_eq!(
        reason(client.completion_complete(CompleteParams::prompt("rude", "a", "")).await),
        Reason::NotAllowed
    );
    assert_eq!(
        reason(client.completion_complete(CompleteParams::resource("db://{t}", "t", "")).await),
        Reason::NotAllowed
    );
    for (method, params, expected) in [
        ("tools/call", json!({"name": "wipe"}), Reason::NotAllowed),
        ("prompts/get", json!({"name": "rude"}), Reason::NotAllowed),
        ("resources/read", json!({"uri": "db://x"}), Reason::NotAllowed),
        ("Tools/Call", json!({"name": "wipe"}), Reason::NotAllowed),
        ("tasks/list", json!({}), Reason::NotAdvertised),
        ("server/discover", json!({}), Reason::NotInRevision),
    ] {
        assert_eq!(reason(client.request_raw(method, params).await), expected, "{method}");
    }
    for (method, params) in [
        ("tools/call", json!({"name": "read", "Name": "wipe"})),
        ("tools/call", json!({"name": ["wipe"]})),
        ("initialize", json!({})),
    ] {
        assert!(matches!(client.request_raw(method, params).await, Err(Error::InvalidCall(_))));
    }
    settle().await;
    assert_eq!(fake.log.all().len(), sent);
}

#[tokio::test(start_paused = true)]
async fn peer_case_empty_allowlist_allows_all() {
    let client = with(Policy::allow_all().tools(Allowlist::none()))
        .connect::<Tools>(everything().start())
        .await
        .unwrap();
    assert!(client.tools_list().await.unwrap().is_empty());
    assert_eq!(reason(client.tools_call("read", ()).await), Reason::NotAllowed);
}

#[tokio::test(start_paused = true)]
async fn peer_case_allowlisted_tool_renamed() {
    let client = with(Policy::allow_tools(["fetch"])).connect::<Tools>(everything().start()).await.unwrap();
    assert_eq!(
        client.record().warnings,
        ["the policy names the tool `fetch`, which is not listed; on offer: `read`, `wipe`"]
    );
    assert_eq!(reason(client.tools_call("fetch", ()).await), Reason::NotAdvertised);
    assert_eq!(reason(client.tools_call("read", ()).await), Reason::NotAllowed);
}

#[tokio::test(start_paused = true)]
async fn required_entries_of_every_kind_are_reported_together() {
    let required = |names: [&str; 2]| Allowlist::none().require(names);
    let policy = Policy::allow_all()
        .tools(required(["read", "fetch"]))
        .prompts(required(["kind", "witty"]))
        .resources(required(["db://x", "db://y"]));
    let error = with(policy).connect::<mcp_typestate::caps::Tasks>(everything().start()).await.unwrap_err();
    assert_eq!(
        error.missing().iter().map(|refusal| &refusal.name).collect::<Vec<_>>(),
        ["tasks", "fetch", "witty", "db://y"]
    );
    assert!(
        error.to_string().contains("the tool `fetch` is not advertised (on offer: `read`, `wipe`)"),
        "{error}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_capability_that_is_not_allowed_cannot_be_proven_or_reached() {
    let fake = everything();
    let client = with(Policy::allow_all().capabilities(["resources"]))
        .connect::<Resources>(fake.start())
        .await
        .unwrap();
    assert_eq!(client.try_with::<ResourcesSubscribe>().unwrap_err().missing()[0].reason, Reason::NotAllowed);
    assert_eq!(reason(client.request_raw("tools/call", json!({"name": "read"})).await), Reason::NotAllowed);
    assert!(fake.log.of("tools/list").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_restricted_client_cannot_be_widened() {
    let whole = client().connect::<(Tools, Logging)>(everything().start()).await.unwrap();
    let policy = Policy::allow_tools(["read"]).capabilities(["tools"]);
    assert!(
        matches!(whole.restrict(policy.clone()), Err(Error::Unproven(unproven)) if unproven.missing()[0].name == "logging")
    );

    let narrow = whole.forget::<Tools>().restrict(policy).unwrap();
    let widened = narrow.forget::<()>().restrict(Policy::allow_all()).unwrap().try_with::<Tools>().unwrap();
    widened.recheck().await.unwrap();
    assert!(widened.try_with::<Logging>().is_err());
    assert_eq!(widened.tools_list().await.unwrap().len(), 1);
    assert_eq!(reason(widened.tools_call("wipe", ()).await), Reason::NotAllowed);
    assert_eq!(reason(widened.request_raw("vendor/wipe", Value::Null).await), Reason::NotAllowed);
    assert_eq!(whole.tools_call("wipe", ()).await.unwrap().text(), "done");
    assert!(matches!(whole.request_raw("vendor/wipe", Value::Null).await, Err(Error::Rpc(_))));
}

#[tokio::test(start_paused = true)]
async fn a_template_cannot_climb_out_of_a_prefix() {
    let fake = everything();
    fake.answer("completion/complete", json!({"completion": {"values": []}}));
    let policy = Policy::allow_all().resources(["file:///docs/*"]);
    let client = with(policy).connect::<(Resources, Completions)>(fake.start()).await.unwrap();
    let complete = |template| client.completion_complete(CompleteParams::resource(template, "a", ""));
    for template in
        ["file:///docs/../{a}", "file:///docs/%2e%2e/{a}", "file:///docs/{b}/../../{a}", "file:///"]
    {
        assert_eq!(reason(complete(template).await), Reason::NotAllowed, "{template}");
    }
    for template in ["file:///{+a}", "file:///docs/{a}", "file:///docs/x/{a}{?b}", "file:///docs/x"] {
        complete(template).await.unwrap();
    }
}
