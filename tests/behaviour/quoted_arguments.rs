//! Arguments that a host has quoted.

use std::collections::BTreeMap;

use mcp_typestate::protocol::{Object, Tool};
use mcp_typestate::server::{Context, ServerBuilder};
use mcp_typestate::{Limits, Server};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::{Random, Raw, stateless};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Trip {
    id: u64,
    name: String,
    is_paid: bool,
    budget: Option<f64>,
    note: Option<String>,
    stops: Vec<Stop>,
    seats: BTreeMap<u8, (i32, String)>,
    fare: Fare,
    back: Option<Box<Trip>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by")]
enum Stop {
    Number { value: u32 },
    Name { value: String },
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Fare {
    Free,
    Cents(u32),
}

fn trip() -> Value {
    let leg = |fare: Value, back: Value| {
        json!({
            "id": 1, "name": "2", "is_paid": true, "budget": 2.5, "note": "null", "fare": fare, "back": back,
            "stops": [{"by": "Number", "value": 3}, {"by": "Name", "value": "4"}], "seats": {"5": [-6, "[7]"]},
        })
    };
    leg(json!({"Cents": 8}), leg(json!("Free"), Value::Null))
}

/// A server whose tool `t` returns its arguments as JSON text.
fn echoing<A: Serialize + DeserializeOwned + JsonSchema + Send + 'static>() -> ServerBuilder {
    let echo = |_: Context, arguments: A| async move { Ok(serde_json::to_string(&arguments)?) };
    Server::builder("s", "1").tool("t", "", echo)
}

fn declaring(schema: Value) -> ServerBuilder {
    let echo = |_: Context, arguments: Object| async move { Ok(json!(arguments).to_string()) };
    Server::builder("s", "1").portable().define_tool(Tool::new("t", schema), echo)
}

/// The text of the result, or of the error.
async fn call_for_text(server: &Server, arguments: Value) -> Result<String, String> {
    let params = stateless(json!({"name": "t", "arguments": arguments}), json!({}));
    let result = Raw::to(server).call("tools/call", params).await["result"].take();
    let text = result["content"][0]["text"].as_str().unwrap().to_owned();
    if result["isError"] == true { Err(text) } else { Ok(text) }
}

async fn call(server: &Server, arguments: Value) -> Result<Value, String> {
    call_for_text(server, arguments).await.map(|text| serde_json::from_str(&text).unwrap())
}

#[tokio::test(start_paused = true)]
async fn peer_case_number_sent_as_string() {
    let (portable, strict) =
        (echoing::<Trip>().portable().build().unwrap(), echoing::<Trip>().build().unwrap());
    let places = [
        ("/id", "id"),
        ("/is_paid", "is_paid"),
        ("/stops", "stops"),
        ("/stops/0/value", "stops[0].value"),
        ("/back/fare", ""),
        ("/back/seats", "back.seats"),
    ];
    for (pointer, name) in places {
        let mut arguments = trip();
        let value = arguments.pointer_mut(pointer).unwrap();
        *value = value.to_string().into();
        let (read, error) =
            (call(&portable, arguments.clone()).await, call(&strict, arguments).await.unwrap_err());
        if name.is_empty() {
            // A string in two pairs of quotes is another string, and the setting would not help.
            assert!(read.is_err() && !error.contains("portable"), "{error}");
        } else {
            assert_eq!(read, Ok(trip()));
            assert!(error.contains(&format!("`{name}` is quoted")), "{error}");
            assert!(error.contains("`ServerBuilder::portable`"), "{error}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn any_mix_of_quoted_values_reads_as_the_clean_arguments() {
    fn quote_some(value: &mut Value, random: &mut Random) {
        match value {
            Value::String(_) => return,
            Value::Array(items) => items.iter_mut().for_each(|item| quote_some(item, random)),
            Value::Object(members) => members.values_mut().for_each(|member| quote_some(member, random)),
            _ => {}
        }
        if random.below(3) == 0 {
            *value = format!("{value:#}").into();
        }
    }
    let (server, mut random) = (echoing::<Trip>().portable().build().unwrap(), Random(11));
    for _ in 0..200 {
        let mut arguments = trip();
        arguments.as_object_mut().unwrap().values_mut().for_each(|value| quote_some(value, &mut random));
        assert_eq!(call(&server, arguments.clone()).await, Ok(trip()), "{arguments}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_string_that_may_be_meant_as_one_is_left_alone() {
    let properties = json!({
        "either": {"type": ["integer", "string"]},
        "union": {"anyOf": [{"type": "integer"}, {"type": "string", "maxLength": 3}]},
        "anything": {},
        "elsewhere": {"$ref": "other.json"},
        "cycle": {"anyOf": [{"$ref": "#/properties/cycle"}, {"$ref": "#/properties/cycle"}]},
        "whole": {"type": "integer"},
        "list": {"type": "array"},
    });
    let server = declaring(json!({"type": "object", "properties": properties})).build().unwrap();
    let strings =
        json!({"either": "1", "union": "1", "anything": "1", "elsewhere": "1", "cycle": "1", "other": "1"});
    assert_eq!(call(&server, strings.clone()).await, Ok(strings));
    for text in ["", "1.5", "007", "1 2", "1,", "true", "null", "{}", "[1,]", "[,1]", "[1", "[1 2]", "[1]]"] {
        let arguments = json!({"whole": text, "list": text});
        assert_eq!(call(&server, arguments.clone()).await, Ok(arguments));
    }
    let read = call(&server, json!({"whole": " 1 ", "list": "[\"1\"]"})).await;
    assert_eq!(read, Ok(json!({"whole": 1, "list": ["1"]})));
}

#[tokio::test(start_paused = true)]
async fn unquoting_keeps_every_digit() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Wide {
        id: u128,
        on: bool,
    }
    let server = echoing::<Wide>().portable().build().unwrap();
    let read = call_for_text(&server, json!({"id": u128::MAX.to_string(), "on": "True"})).await;
    assert_eq!(read, Ok(format!(r#"{{"id":{},"on":true}}"#, u128::MAX)));
}

#[tokio::test(start_paused = true)]
async fn quoted_json_is_held_to_the_limits() {
    let mut limits = Limits::default();
    (limits.nesting, limits.values) = (10, 100);
    let schema = json!({"type": "object", "additionalProperties": {"type": "array"}});
    let server = declaring(schema).limits(limits).build().unwrap();
    let nested = |depth| json!({"a": "[".repeat(depth) + &"]".repeat(depth)});
    let many = json!(vec![0; 60]).to_string();

    // The message, its `params` and the arguments are three levels.
    assert!(call(&server, nested(7)).await.unwrap()["a"].is_array());
    assert!(call(&server, json!({"a": many})).await.unwrap()["a"].is_array());
    let refused = [
        (nested(8), "`a` cannot be read: it makes the message nest deeper than 10"),
        (nested(100_000), "deeper than 10"),
        (json!({"a": many, "b": many}), "`b` cannot be read: it makes more than 100 keys and values"),
        (json!({"a": r#"[{"$serde_json::private::RawValue": "1"}]"#}), "which the JSON parser reserves"),
    ];
    for (arguments, cause) in refused {
        let error = call(&server, arguments).await.unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_quoted_object_cannot_hide_an_argument_that_a_header_must_repeat() {
    let place =
        json!({"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
    let schema = json!({"type": "object", "properties": {"place": place, "count": {"type": "integer"}}});
    let hidden = json!({"region": "north"}).to_string();
    let read = call(&declaring(schema).build().unwrap(), json!({"place": hidden, "count": "1"})).await;
    assert_eq!(read, Ok(json!({"place": hidden, "count": 1})));
}
