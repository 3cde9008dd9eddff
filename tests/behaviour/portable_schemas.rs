//! The schemas of a server that faces arbitrary hosts.

use std::net::IpAddr;

use mcp_typestate::Server;
use mcp_typestate::caps::ToolsListChanged;
use mcp_typestate::protocol::{Object, Tool};
use mcp_typestate::server::{Context, HandlerError, ServerBuilder, Structured, schema_for};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{Raw, stateless};
use crate::warnings::Warnings;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Arm {
    /// Moves the arm.
    Move {
        to: u8,
        speed: Option<bool>,
    },
    Park {
        to: String,
    },
}

async fn echo<A: Serialize + JsonSchema>(_: Context, arguments: A) -> Result<Structured<A>, HandlerError> {
    Ok(Structured(arguments))
}

fn builder() -> ServerBuilder {
    Server::builder("s", "1")
}

async fn tools(server: &Server) -> Value {
    Raw::to(server).call("tools/list", stateless(json!({}), json!({}))).await["result"]["tools"].take()
}

async fn portable(schema: impl Serialize) -> Value {
    let builder = builder().portable().define_tool(Tool::new("t", json!(schema)), echo::<Object>);
    tools(&builder.build().unwrap()).await[0]["inputSchema"].take()
}

#[tokio::test(start_paused = true)]
async fn an_enum_as_arguments_gives_a_warning_without_the_setting() {
    let with_arm = || builder().tool("arm", "", echo::<Arm>);
    let warnings = Warnings::during(|| {
        let mut builder = with_arm().tool("plain", "", echo::<Object>);
        let handle = builder.handle::<ToolsListChanged>();
        let _server = builder.build().unwrap();
        handle.add_tool(Tool::new("later", schema_for::<Arm>()), echo::<Arm>).unwrap();
    });
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    for (warning, tool) in warnings.iter().zip(["`arm`", "`later`"]) {
        assert!([tool, "`oneOf`", "`ServerBuilder::portable`"].iter().all(|word| warning.contains(word)));
    }
    assert_eq!(Warnings::during(|| drop(with_arm().portable().build())), [""; 0]);
    assert_eq!(tools(&with_arm().build().unwrap()).await[0]["inputSchema"], json!(schema_for::<Arm>()));
}

#[tokio::test(start_paused = true)]
async fn an_enum_as_arguments_becomes_one_object_that_the_handler_still_checks() {
    let server = builder().tool("arm", "", echo::<Arm>).portable().build().unwrap();
    let expected = json!({
        "type": "object",
        "description": "The properties follow one of these alternatives:\n\
                        - action = \"move\", to, speed (optional): Moves the arm.\n\
                        - action = \"park\", to",
        "properties": {
            "action": {"type": "string", "enum": ["move", "park"]},
            "speed": {"type": ["boolean", "null"]},
            "to": {"anyOf": [{"type": "integer", "minimum": 0, "maximum": 255}, {"type": "string"}]},
        },
        "required": ["action", "to"],
    });
    let tool = tools(&server).await[0].take();
    assert_eq!(tool["inputSchema"], expected);
    assert_eq!(tool["outputSchema"]["properties"], expected["properties"]);

    let call = json!({"name": "arm", "arguments": {"action": "park", "to": 1}});
    let reply = Raw::to(&server).call("tools/call", stateless(call, json!({}))).await;
    assert_eq!(reply["result"]["isError"], true);
}

#[tokio::test(start_paused = true)]
async fn every_kind_of_enum_loses_its_root_union() {
    #[derive(Serialize, JsonSchema)]
    enum External {
        Add { amount: bool },
        Clear(bool),
    }
    #[derive(Serialize, JsonSchema)]
    #[serde(untagged)]
    enum Untagged {
        Id { id: bool },
        Name { name: bool },
    }
    #[derive(Serialize, JsonSchema)]
    struct Flattened {
        dry: bool,
        #[serde(flatten)]
        first: External,
        #[serde(flatten)]
        second: Untagged,
    }
    let flattened = |first, second| json!(Flattened { dry: true, first, second });
    let cases = [
        (schema_for::<External>(), vec![json!(External::Add { amount: true }), json!(External::Clear(true))]),
        (
            schema_for::<Untagged>(),
            vec![json!(Untagged::Id { id: true }), json!(Untagged::Name { name: true })],
        ),
        (
            schema_for::<Flattened>(),
            vec![
                flattened(External::Add { amount: true }, Untagged::Id { id: true }),
                flattened(External::Clear(true), Untagged::Name { name: true }),
            ],
        ),
    ];
    for (schema, values) in cases {
        let schema = portable(schema).await;
        assert!(["oneOf", "anyOf", "allOf"].iter().all(|keyword| schema.get(keyword).is_none()), "{schema}");
        for value in values {
            let has_property = |name: &String| schema["properties"].get(name).is_some();
            assert!(value.as_object().unwrap().keys().all(has_property), "{schema}");
            let mut required = schema["required"].as_array().into_iter().flatten();
            assert!(required.all(|name| value.get(name.as_str().unwrap()).is_some()), "{schema}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn peer_case_unknown_integer_formats() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Numbers {
        id: u64,
        offset: i64,
        counts: Vec<u32>,
        #[schemars(range(min = 1))]
        step: i32,
        ratio: f32,
        /// Who asks.
        peer: IpAddr,
        format: std::net::Ipv4Addr,
    }
    let server = builder().portable().tool("t", "", echo::<Numbers>).build().unwrap();
    let expected = json!({
        "id": {"type": "integer", "minimum": 0},
        "offset": {"type": "integer"},
        "counts": {"type": "array", "items": {"type": "integer", "minimum": 0, "maximum": u32::MAX}},
        "step": {"type": "integer", "minimum": 1, "maximum": i32::MAX},
        "ratio": {"type": "number"},
        "peer": {"type": "string", "description": "Who asks.\n\nFormat: ip"},
        "format": {"type": "string", "format": "ipv4"},
    });
    let tool = tools(&server).await[0].take();
    assert_eq!(tool["inputSchema"]["properties"], expected);
    assert_eq!(tool["outputSchema"]["properties"], expected);

    let data =
        json!({"type": "object", "properties": {"a": {"default": {"format": "uint8", "$ref": "#/x"}}}});
    assert_eq!(portable(&data).await, data);
}

#[tokio::test(start_paused = true)]
async fn only_recursive_references_are_kept() {
    let node = |size: Value, reference| json!({"type": "object", "properties": {"size": size, "next": {"$ref": reference}}});
    let schema = json!({
        "type": "object",
        "properties": {
            "width": {"$ref": "#/definitions/a%20size", "description": "The width."},
            "small": {"$ref": "#/definitions/a%20size", "minimum": 5},
            "list": {"$ref": "#/definitions/Node"},
        },
        "definitions": {
            "a size": {"type": "integer", "minimum": 1, "description": "A size."},
            "Node": node(json!({"$ref": "#/definitions/a%20size"}), "#/definitions/Node"),
            "Unused": {},
        },
    });
    let size = &schema["definitions"]["a size"];
    let expected = json!({
        "type": "object",
        "properties": {
            "width": {"type": "integer", "minimum": 1, "description": "The width."},
            "small": {"minimum": 5, "allOf": [size]},
            "list": {"$ref": "#/$defs/definitions_Node"},
        },
        "$defs": {"definitions_Node": node(size.clone(), "#/$defs/definitions_Node")},
    });
    assert_eq!(portable(&schema).await, expected);
    assert_eq!(portable(&expected).await, expected);

    let at_root =
        json!({"type": "object", "$ref": "#/$defs/N", "$defs": {"N": node(json!({}), "#/$defs/N")}});
    let merged = portable(&at_root).await;
    assert_eq!((merged.get("$ref"), &merged["properties"]), (None, &at_root["$defs"]["N"]["properties"]));
}

#[tokio::test(start_paused = true)]
async fn references_that_cannot_be_inlined_are_left_as_they_are() {
    let mut doubling =
        json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/0"}}, "$defs": {"18": {}}});
    for level in 0..18 {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        doubling["$defs"][level.to_string()] = json!({"prefixItems": [next, next]});
    }
    let anchored =
        json!({"type": "object", "properties": {"a": {"$ref": "#b"}}, "$defs": {"b": {"$anchor": "b"}}});
    for schema in [doubling, anchored] {
        assert_eq!(portable(&schema).await, schema);
    }
}

#[tokio::test(start_paused = true)]
async fn the_setting_covers_every_tool_whenever_it_is_added() {
    let tool = |name| Tool::new(name, schema_for::<Arm>());
    let mut builder = builder().define_tool(tool("before"), echo::<Arm>);
    let handle = builder.handle::<ToolsListChanged>();
    handle.add_tool(tool("handle before"), echo::<Arm>).unwrap();
    let server = builder.portable().define_tool(tool("after"), echo::<Arm>).build().unwrap();
    handle.add_tool(tool("handle after"), echo::<Arm>).unwrap();

    let (tools, expected) = (tools(&server).await, portable(schema_for::<Arm>()).await);
    assert_eq!(tools.as_array().unwrap().len(), 4);
    for tool in tools.as_array().unwrap() {
        assert_eq!(tool["inputSchema"], expected);
        let call = json!({"name": tool["name"], "arguments": {"action": "move", "to": "7"}});
        let reply = Raw::to(&server).call("tools/call", stateless(call, json!({}))).await;
        assert_eq!(reply["result"]["structuredContent"]["to"], 7);
    }
}
