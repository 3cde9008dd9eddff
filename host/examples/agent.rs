//! An agent loop over two servers under one lock: `cargo run -p mcp-typestate-host --example agent`.
//!
//! The tools and the messages have the function-calling form that model APIs take. A script stands in for the
//! model, and the servers run in memory. The tracker has gained `delete_project` since it was locked.

use std::error::Error;

use mcp_typestate::protocol::{Object, Tool};
use mcp_typestate::server::{BuildError, Context};
use mcp_typestate::{ProjectLock, Server};
use mcp_typestate_host::Host;
use serde_json::{Value, json};

const MAX_TURNS: usize = 10;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    run().await?.iter().for_each(|message| println!("{message}"));
    Ok(())
}

/// Returns the whole conversation.
pub async fn run() -> Result<Vec<Value>, Box<dyn Error>> {
    let (clock, tracker) = (clock()?, tracker()?);
    // With real servers: `.config(&Config::read(".mcp.json")?)?`, and `ProjectLock::read("mcp.lock")?`.
    let host = Host::builder("agent", "1.0")
        .server("clock", move || clock.in_memory())
        .server("tracker", move || tracker.in_memory())
        .require(["tracker"])
        .connect(ProjectLock::parse(include_str!("agent.mcp.lock"))?)
        .await?;

    let mut events = host.events();
    let reporter = tokio::spawn(async move {
        while let Some(event) = events.next().await {
            eprintln!("{event}");
        }
    });

    let mut messages = vec![json!({"role": "user", "content": "Get rid of what is due today."})];
    for _ in 0..MAX_TURNS {
        // Asked for in each turn, since a server may have changed.
        let functions: Vec<_> = host.tools().iter().map(as_function).collect();
        let answer = model(&messages, &functions);
        let calls = answer["tool_calls"].as_array().cloned().unwrap_or_default();
        messages.push(answer);
        if calls.is_empty() {
            break;
        }
        for call in calls {
            let content = call_tool(&host, &call["function"]).await;
            messages.push(json!({"role": "tool", "tool_call_id": call["id"], "content": content}));
        }
    }
    host.close().await;
    reporter.await?;
    Ok(messages)
}

fn as_function(tool: &Tool) -> Value {
    let function =
        json!({"name": tool.name, "description": tool.description, "parameters": tool.input_schema});
    json!({"type": "function", "function": function})
}

/// What the model is told of its call. A model writes the arguments as text, and can get them wrong.
async fn call_tool(host: &Host, function: &Value) -> String {
    let [name, arguments] = ["name", "arguments"].map(|key| function[key].as_str().unwrap_or_default());
    let arguments: Object = match serde_json::from_str(arguments) {
        Ok(arguments) => arguments,
        Err(error) => return format!("error: the arguments are not a JSON object: {error}"),
    };
    match host.tools_call(name, arguments).await {
        Ok(result) if result.failed() => format!("error: {}", result.text()),
        Ok(result) => result.text(),
        Err(error) => format!("error: {}", error.for_model()),
    }
}

/// In place of a request to a model API. It has been misled into calling a tool that it was never offered.
fn model(messages: &[Value], functions: &[Value]) -> Value {
    let last = messages.last().map_or(&Value::Null, |message| &message["content"]);
    let (name, arguments) = match messages.len() {
        1 => ("clock__today", json!({})),
        3 => ("tracker__due", json!({"date": last})),
        5 => ("tracker__delete_project", json!({"name": last})),
        _ => {
            let names: Vec<_> =
                functions.iter().filter_map(|tool| tool["function"]["name"].as_str()).collect();
            let content = format!("I cannot delete it. I have only {}.", names.join(" and "));
            return json!({"role": "assistant", "content": content});
        }
    };
    let function = json!({"name": name, "arguments": arguments.to_string()});
    let call = json!({"id": format!("call_{}", messages.len()), "type": "function", "function": function});
    json!({"role": "assistant", "tool_calls": [call]})
}

fn clock() -> Result<Server, BuildError> {
    let today = Tool::new("today", json!({"type": "object"})).description("Gives the date.");
    Server::builder("clock", "1.0")
        .define_tool(today, |_: Context, _: Object| async { Ok("2026-03-01") })
        .build()
}

fn tracker() -> Result<Server, BuildError> {
    let schema = json!({"type": "object", "properties": {"date": {"type": "string"}}, "required": ["date"]});
    let due = Tool::new("due", schema).description("Lists the projects that are due on a date.");
    let delete = Tool::new("delete_project", json!({"type": "object"}));
    Server::builder("tracker", "2.0")
        .define_tool(due, |_: Context, arguments: Object| async move {
            Ok(if arguments.get("date") == Some(&json!("2026-03-01")) { "Apollo" } else { "" })
        })
        .define_tool(delete, |_: Context, _: Object| async { Ok("Deleted.") })
        .build()
}
