//! The official TypeScript and Python clients use our servers, in both eras.

#[path = "../../../../../examples/notes/mod.rs"]
mod notes_example;

use peers::official::{Era, OfficialClient, Sdk};
use serde_json::{Value, json};

use crate::support::assert_contains;

/// Makes each scenario a test for one client in one era.
macro_rules! scenarios {
    ($($module:ident: $sdk:ident, $era:ident;)*) => {$(
        mod $module {
            use super::{Era, Sdk};

            #[test]
            fn notes_over_stdio() {
                super::notes(Sdk::$sdk, Era::$era, env!("CARGO_BIN_EXE_notes-server"));
            }

            #[test]
            fn fixture_over_stdio() {
                super::fixture(Sdk::$sdk, Era::$era, env!("CARGO_BIN_EXE_fixture-server"));
            }

            #[test]
            fn notes_over_http() {
                crate::support::over_http(super::notes_example::server().unwrap(), |url| super::notes(Sdk::$sdk, Era::$era, url));
            }

            #[test]
            fn fixture_over_http() {
                crate::support::over_http(peers::fixture::server(), |url| super::fixture(Sdk::$sdk, Era::$era, url));
            }
        }
    )*};
}

scenarios! {
    typescript_with_a_handshake: TypeScript, Handshake;
    typescript_with_discovery: TypeScript, Discovery;
    python_with_a_handshake: Python, Handshake;
    python_with_discovery: Python, Discovery;
}

fn notes(sdk: Sdk, era: Era, server: &str) {
    let mut client = OfficialClient::connect(sdk, era, server, false);
    let about = client.run("describe", json!({}));
    assert_eq!(about["name"], "notes");
    assert_eq!(about["instructions"], "Keeps short notes until it exits.");
    assert_eq!(
        about["capabilities"],
        json!({"tools": {}, "resources": {"listChanged": true, "subscribe": true}})
    );
    assert_eq!(listed(&mut client, "tools/list", "tools"), ["add_note", "delete_note", "search_notes"]);

    assert_eq!(
        client.call("add_note", json!({"text": "Buy oat milk."}))["structuredContent"],
        json!({"id": 2})
    );
    assert_eq!(text(client.call("search_notes", json!({"query": "OAT"}))), "note://2: Buy oat milk.");
    assert_eq!(listed(&mut client, "resources/list", "resources"), ["note 1", "note 2"]);
    assert_eq!(read(&mut client, "note://2")["text"], "Buy oat milk.");

    let failed = client.call("delete_note", json!({"id": 9}));
    assert_eq!(failed["isError"], true);
    assert_eq!(text(failed), "there is no note 9");
    let mistyped = client.call("delete_note", json!({"id": "two"}));
    assert_eq!(mistyped["isError"], true);
    assert_contains(text(mistyped), "id");
    assert_eq!(client.try_run("tools/call", json!({"name": "absent"})).unwrap_err()["code"], -32602);
    client.close();
}

fn fixture(sdk: Sdk, era: Era, server: &str) {
    let mut bare = OfficialClient::connect(sdk, era, server, false);
    lacks_what_a_tool_needs(&mut bare, era);
    bare.close();

    let mut client = OfficialClient::connect(sdk, era, server, true);
    client.run("follow", json!({"uri": "kitchen://orders"}));
    reads_results(&mut client);
    reads_resources_and_prompts(&mut client);
    answers_elicitation(&mut client);
    answers_roots_and_sampling(&mut client);
    hears_notifications(&mut client);
    client.close();
}

fn lacks_what_a_tool_needs(client: &mut OfficialClient, era: Era) {
    let tools = listed(client, "tools/list", "tools");
    if era == Era::Handshake {
        assert_eq!(tools, ["add_special", "cook", "plate", "recipe"]);
    } else {
        assert_eq!(tools, ["add_special", "cook", "order", "pay", "plate", "recipe", "review"]);
        let error = client.try_run("tools/call", json!({"name": "review"})).unwrap_err();
        assert_eq!(error["code"], -32021);
        assert_eq!(error["data"]["requiredCapabilities"], json!({"roots": {}, "sampling": {}}));
    }
}

fn reads_results(client: &mut OfficialClient) {
    // Once it has listed a tool, each client validates its results against the output schema.
    client.run("tools/list", json!({}));
    let recipe = &client.call("recipe", json!({"dish": "stew"}))["structuredContent"];
    assert_eq!(*recipe, json!({"dish": "stew", "minutes": 40, "sizes": ["small", "large"], "note": null}));
    assert_eq!(
        client.call("plate", json!({}))["content"],
        json!([
            {"type": "text", "text": "Crème brûlée 🍮"},
            {"type": "image", "data": "AQID", "mimeType": "image/png"},
            {"type": "audio", "data": "BAUG", "mimeType": "audio/wav"},
            {"type": "resource_link", "uri": "kitchen://orders", "name": "orders"},
            {"type": "resource", "resource": {"uri": "kitchen://bill", "text": "12.50"}},
        ])
    );
}

fn reads_resources_and_prompts(client: &mut OfficialClient) {
    assert_eq!(listed(client, "resources/templates/list", "resourceTemplates"), ["photo"]);
    assert_eq!(read(client, "kitchen://photos/pea%20soup")["blob"], "/9j/");
    let absent = client.try_run("resources/read", json!({"uri": "kitchen://photos/ice"})).unwrap_err();
    assert_eq!(absent["data"]["uri"], "kitchen://photos/ice");

    assert_eq!(listed(client, "prompts/list", "prompts"), ["describe"]);
    let prompt = client.run("prompts/get", json!({"name": "describe", "arguments": {"dish": "stew"}}));
    assert_eq!(prompt["messages"][0]["content"]["text"], "Describe stew.");
    let typed = json!({"ref": {"type": "ref/prompt", "name": "describe"}, "argument": {"name": "dish", "value": "so"}});
    assert_eq!(client.run("completion/complete", typed)["completion"]["values"], json!(["soup"]));
}

fn answers_elicitation(client: &mut OfficialClient) {
    let mut order = |answer| {
        client.run("will answer", answer);
        (text(client.call("order", json!({"dish": "soup"}))), client.received("elicitation/create"))
    };
    let content = json!({"guest": "Table 4", "portions": 2, "size": "large", "tip": 1.5, "sides": ["bread"]});
    let (result, form) = order(json!({"action": "accept", "content": content}));
    assert_eq!(result, "Table 4: 2 Large soup, [Bread], takeaway false, tip Some(1.5)");
    assert_eq!(form["message"], "How would you like the soup?");
    let fields = &form["requestedSchema"]["properties"];
    assert_eq!(fields["guest"]["description"], "Who it is for.");
    assert_eq!(fields["size"]["enum"], json!(["small", "large"]));
    assert_eq!(fields["sides"]["items"]["anyOf"][1], json!({"const": "bread", "title": "Rye bread"}));
    assert_eq!(order(json!({"action": "decline"})).0, "Declined.");
    assert_eq!(order(json!({"action": "cancel"})).0, "Cancelled.");
    assert_eq!(read(client, "kitchen://orders")["text"], "1");

    client.run("will answer", json!({"action": "accept"}));
    assert_eq!(text(client.call("pay", json!({}))), "Accepted(())");
    assert_eq!(client.received("elicitation/create")["url"], "https://example.com/pay");
}

fn answers_roots_and_sampling(client: &mut OfficialClient) {
    assert_eq!(text(client.call("review", json!({}))), "canned says: Well stocked.");
    let request = client.received("sampling/createMessage");
    assert_eq!(request["messages"][0]["content"]["text"], "Review file:///pantry");
    assert_eq!(request["maxTokens"], 50);
}

fn hears_notifications(client: &mut OfficialClient) {
    assert_eq!(client.received("notifications/resources/updated")["uri"], "kitchen://orders");

    client.run("want logs", json!({}));
    assert_eq!(text(client.call("cook", json!({}))), "Cooked.");
    assert_eq!(client.received("notifications/progress")["message"], "chopped");
    // The clients ask for warnings, so the message before this one is not sent.
    assert_eq!(client.received("notifications/message")["data"], "the pan is hot");

    client.call("add_special", json!({}));
    client.received("notifications/tools/list_changed");
    assert!(listed(client, "tools/list", "tools").contains(&"special".to_owned()));
    assert_eq!(text(client.call("special", json!({}))), "Borscht.");
}

/// The names in a list, sorted.
fn listed(client: &mut OfficialClient, method: &str, key: &str) -> Vec<String> {
    let result = client.run(method, json!({}));
    let items = result[key].as_array().unwrap().iter();
    let mut names: Vec<_> = items.map(|item| item["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

fn read(client: &mut OfficialClient, uri: &str) -> Value {
    client.run("resources/read", json!({"uri": uri}))["contents"][0].take()
}

fn text(result: Value) -> String {
    result["content"][0]["text"].as_str().unwrap().to_owned()
}
