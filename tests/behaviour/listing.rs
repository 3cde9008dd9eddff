//! Lists that come in odd pages, change while they are read, or are not complete at first.

use std::time::Duration;

use mcp_typestate::caps::{Prompts, Resources, Tools};
use mcp_typestate::policy::Allowlist;
use mcp_typestate::{Error, Lock, Policy};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::support::{Fake, client, error, line, result, tool, with};

fn resource(name: &str) -> Value {
    json!({"uri": format!("note:{name}"), "name": name})
}

fn notice(list: &str) -> Value {
    json!({"jsonrpc": "2.0", "method": format!("notifications/{list}/list_changed")})
}

#[tokio::test(start_paused = true)]
async fn paging_goes_on_under_one_cursor_while_new_items_come() {
    let fake = Fake::handshake(json!({"resources": {}}));
    let mut names = ["a", "b", "c", "d"].into_iter();
    fake.on("resources/list", move |request| {
        result(
            request,
            json!({"resources": Vec::from_iter(names.next().map(resource)), "nextCursor": "more"}),
        )
    });
    let client = client().connect::<Resources>(fake.start()).await.unwrap();
    assert_eq!(client.resources_list().await.unwrap().len(), 4);
    assert_eq!(fake.log.of("resources/list").len(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_listing_starts_again_when_a_change_or_a_bad_cursor_interrupts_it() {
    for (list, item) in [("tools", tool as fn(&str) -> Value), ("resources", resource)] {
        for rejects_cursor in [false, true] {
            let (fake, method) =
                (Fake::handshake(json!({list: {"listChanged": true}})), format!("{list}/list"));
            let client = client().connect::<()>(fake.start()).await.unwrap();
            // The cursor is a position. After the first page `a` is removed, so `b` moves onto that page.
            let mut names = vec!["a", "b", "c"];
            fake.on(&method, move |request| {
                let start: usize =
                    request["params"]["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
                let is_changing = start == 1 && names.len() == 3;
                names.retain(|name| !is_changing || *name != "a");
                let next = (start + 1 < names.len()).then(|| (start + 1).to_string());
                let page = result(request, json!({list: [item(names[start])], "nextCursor": next}));
                match (is_changing, rejects_cursor) {
                    (true, true) => error(request, -32602, Value::Null),
                    (true, false) => [line(notice(list)), page].concat(),
                    (false, _) => page,
                }
            });
            let listed = match client.try_with::<Tools>() {
                Ok(client) => json!(client.tools_list().await.unwrap()),
                Err(_) => json!(client.try_with::<Resources>().unwrap().resources_list().await.unwrap()),
            };
            assert_eq!(listed, json!([item("b"), item("c")]), "{list}, {rejects_cursor}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_rejects_every_cursor_is_given_up_on() {
    let fake = Fake::handshake(json!({"resources": {}}));
    fake.on("resources/list", |request| match request["params"]["cursor"] {
        Value::Null => result(request, json!({"resources": [resource("a")], "nextCursor": "1"})),
        _ => error(request, -32602, Value::Null),
    });
    let client = client().connect::<Resources>(fake.start()).await.unwrap();
    assert!(matches!(client.resources_list().await, Err(Error::Rpc(error)) if error.code == -32602));
    assert_eq!(fake.log.of("resources/list").len(), 8);
}

/// A server that lists `a`, and half a second later `b` too.
fn slow_starter(announces: bool) -> Fake {
    let fake = Fake::handshake(json!({"tools": {"listChanged": announces}}));
    fake.tools([tool("a")]);
    let later = fake.clone();
    tokio::spawn(async move {
        sleep(Duration::from_millis(500)).await;
        later.tools([tool("a"), tool("b")]).send(notice("tools")).await;
    });
    fake
}

#[tokio::test(start_paused = true)]
async fn peer_case_tools_arrive_late() {
    let whole = Fake::handshake(json!({"tools": {"listChanged": true}}));
    let seen = client().connect::<Tools>(whole.tools([tool("a"), tool("b")]).start()).await.unwrap();
    let locked = Lock::new(&seen.record(), |_| true).unwrap().policy();
    let required = Policy::allow_all().tools(Allowlist::all().require(["b"]));

    for policy in [locked, required.clone()] {
        let began = Instant::now();
        with(policy.clone()).connect::<Tools>(whole.start()).await.unwrap();
        assert_eq!(began.elapsed(), Duration::ZERO, "a server that has it all causes no wait");
        let client = with(policy).connect::<Tools>(slow_starter(true).start()).await.unwrap();
        assert_eq!(began.elapsed(), Duration::from_millis(500));
        assert!(client.record().decision.tools.allowed.contains("b"));
    }

    for (announces, timeout, waited) in [(true, 100, 100), (true, 0, 0), (false, 2000, 0)] {
        let (began, builder) =
            (Instant::now(), with(required.clone()).late_items_timeout(Duration::from_millis(timeout)));
        let refused = builder.connect::<Tools>(slow_starter(announces).start()).await.unwrap_err();
        assert_eq!(
            (refused.missing()[0].name.as_str(), began.elapsed()),
            ("b", Duration::from_millis(waited))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_prompts_numbers_and_booleans_are_sent_as_strings() {
    let fake = Fake::handshake(json!({"prompts": {}}));
    fake.answer("prompts/get", json!({"messages": []}));
    let client = client().connect::<Prompts>(fake.start()).await.unwrap();
    client
        .prompts_get("p", json!({"id": 1, "ratio": 0.5, "brief": true, "tone": "dry", "unset": null}))
        .await
        .unwrap();
    let sent = &fake.log.of("prompts/get")[0]["params"]["arguments"];
    assert_eq!(*sent, json!({"id": "1", "ratio": "0.5", "brief": "true", "tone": "dry"}));
    let nested = client.prompts_get("p", json!({"ids": [1]})).await.unwrap_err();
    assert!(matches!(&nested, Error::InvalidCall(cause) if cause.contains("`ids`")), "{nested}");
}
