//! Which URIs reach the handler of a resource template, and with which values.

use mcp_typestate::Server;
use mcp_typestate::protocol::{Resource, ResourceTemplate};
use mcp_typestate::server::{Context, ServerBuilder};
use serde_json::{Value, json};

use crate::support::{Raw, stateless};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Variables {
    p: String,
}

fn with_templates(templates: &[&str]) -> ServerBuilder {
    templates.iter().fold(Server::builder("s", "1"), |builder, template| {
        builder
            .resource_template(ResourceTemplate::new(*template, "t"), |_: Context, Variables { p }| async {
                Ok(p)
            })
    })
}

/// The text of the resource, or the message of the error.
async fn read(server: &Server, uri: &str) -> Result<String, String> {
    let reply = Raw::to(server).call("resources/read", stateless(json!({"uri": uri}), json!({}))).await;
    let text = |value: &Value| value.as_str().map(str::to_owned);
    text(&reply["result"]["contents"][0]["text"]).ok_or_else(|| text(&reply["error"]["message"]).unwrap())
}

#[tokio::test]
async fn a_literal_matches_whether_or_not_it_is_percent_encoded() {
    let server = with_templates(&["doc://café/{p}", "doc://th%C3%A9/{p}/my notes"])
        .resource(Resource::new("doc://crème", "c"), |_: Context| async { Ok("fixed") })
        .build()
        .unwrap();
    for (uri, text) in [
        ("doc://café/x", "x"),
        ("doc://caf%C3%A9/x", "x"),
        ("doc://caf%c3%a9/%C3%A9%2F%2520", "é/%20"),
        ("doc://thé/x/my%20notes", "x"),
        ("doc://th%C3%A9/x/my notes", "x"),
        ("doc://cr%C3%A8me", "fixed"),
    ] {
        assert_eq!(read(&server, uri).await.as_deref(), Ok(text), "{uri}");
    }
    for uri in ["doc://caf%C3%A9%2Fx", "doc://caf%C3/x", "doc://caf%25C3%25A9/x", "doc://café/%ff"] {
        assert!(read(&server, uri).await.is_err(), "{uri}");
    }
}

#[tokio::test]
async fn a_variable_that_climbs_is_refused_in_any_encoding() {
    let server = with_templates(&["one:///{p}", "many:///{+p}", "query:///{?p}"]).build().unwrap();
    let climbing = [
        "..",
        "..%2F..%2Fx",
        "%2e%2E%2fx",
        "a%2F..",
        "%252e%252e%252fx",
        "%25252525252525252e",
        "..%5Cx",
        "..\\x",
        ".%09.%2Fx",
        "..%20%2Fx",
        "..;%2Fx",
        "..%00",
        "%u002e%u002e%2Fx",
        "C:..%5Cx",
    ];
    for start in ["one:///", "many:///", "query:///?p="] {
        for value in climbing {
            let error = read(&server, &format!("{start}{value}")).await.unwrap_err();
            assert!(
                error.contains("the variable `p` of this URI has a `..` segment"),
                "{start}{value}: {error}"
            );
        }
        assert!(read(&server, &format!("{start}%c0%ae%c0%ae%2Fx")).await.is_err());
        for (value, text) in
            [("a..b", "a..b"), ("...", "..."), (".%2F.x", "./.x"), ("100%25ff%0A", "100%ff\n")]
        {
            assert_eq!(read(&server, &format!("{start}{value}")).await.as_deref(), Ok(text));
        }
    }
    assert!(read(&server, "many:///../../x").await.is_err());
}

#[tokio::test]
async fn an_author_can_allow_climbing_for_one_template() {
    let templates = || with_templates(&["a:///{+p}", "b:///{+p}"]);
    let server = templates().allow_parent_segments("a:///{+p}").build().unwrap();
    assert_eq!(read(&server, "a:///../x").await.as_deref(), Ok("../x"));
    assert!(read(&server, "b:///../x").await.is_err());

    let error = templates().allow_parent_segments("a:///{p}").build().unwrap_err();
    assert!(error.to_string().contains("names `a:///{p}`; add that template before it"), "{error}");
}
