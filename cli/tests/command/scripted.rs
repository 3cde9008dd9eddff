//! A server that does what `script.json` in its working folder says, and writes what it hears to
//! `wire.jsonl` there.

use std::fs::{self, File};
use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::{Value, json};

use crate::support::wait_until;

pub const FLAG: &str = "--play-server";

pub fn serve() -> ExitCode {
    let mut script: Value = serde_json::from_slice(&fs::read("script.json").unwrap()).unwrap();
    let mut wire = File::options().create(true).append(true).open("wire.jsonl").unwrap();
    let token = std::env::var("TOKEN").unwrap_or_default();
    fs::write(
        "started.json",
        json!({"token": token, "args": std::env::args().skip(2).collect::<Vec<_>>()}).to_string(),
    )
    .unwrap();
    if let Some(names) = script["report"].as_array() {
        let variables =
            names.iter().filter_map(Value::as_str).filter_map(|name| Some((name, std::env::var(name).ok()?)));
        fs::write("variables.json", variables.collect::<Value>().to_string()).unwrap();
    }
    // With `GATE=x`, the server creates `x.reached` and then waits for `x.open`.
    if let Ok(gate) = std::env::var("GATE") {
        fs::write(format!("{gate}.reached"), "").unwrap();
        wait_until(|| fs::exists(format!("{gate}.open")).unwrap());
    }
    if let Some(banner) = script["banner"].as_str() {
        println!("{banner}");
    }
    if let Some(last_words) = script["crash"].as_str() {
        eprintln!("{last_words} {token}");
        return ExitCode::from(7);
    }
    for line in io::stdin().lines().map(Result::unwrap) {
        writeln!(wire, "{line}").unwrap();
        let request: Value = serde_json::from_str(&line).unwrap();
        // The script's `asking` tools are listed only to a client that can be asked.
        if request["params"]["capabilities"]["elicitation"].is_object()
            && let Value::Array(asking) = script["asking"].take()
        {
            script["tools"].as_array_mut().unwrap().extend(asking);
        }
        if let (Some(id), Some(mut reply)) = (request.get("id"), answer(&script, &request)) {
            (reply["jsonrpc"], reply["id"]) = ("2.0".into(), id.clone());
            println!("{reply}");
        }
        // The script's `late` tools are announced a moment after the first listing.
        if request["method"] == "tools/list"
            && let Value::Array(late) = script["late"].take()
        {
            std::thread::sleep(std::time::Duration::from_millis(300));
            script["tools"].as_array_mut().unwrap().extend(late);
            println!("{}", json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}));
        }
    }
    ExitCode::SUCCESS
}

/// The script's `replies` override a method's answer, and `null` there means silence.
pub fn answer(script: &Value, request: &Value) -> Option<Value> {
    let method = request["method"].as_str()?;
    if let Some(reply) = script["replies"].get(method) {
        return reply.is_object().then(|| reply.clone());
    }
    let (revisions, asked) = (script["revisions"].as_array().unwrap(), &request["params"]["protocolVersion"]);
    let newest_with_handshake = revisions.iter().rfind(|revision| *revision != "2026-07-28");
    let info = json!({"name": script["name"], "version": "1.0"});
    let mut result = match method {
        "initialize" if newest_with_handshake.is_some() => json!({
            "protocolVersion": revisions.iter().find(|known| *known == asked).or(newest_with_handshake),
            "capabilities": script["capabilities"],
            "serverInfo": info,
        }),
        "server/discover" if revisions.contains(&json!("2026-07-28")) => json!({
            "supportedVersions": revisions,
            "capabilities": script["capabilities"],
            "_meta": {"io.modelcontextprotocol/serverInfo": info},
        }),
        "tools/list" => json!({"tools": script["tools"]}),
        "prompts/list" if script["prompts"].is_array() => json!({"prompts": script["prompts"]}),
        "resources/templates/list" if script["templates"].is_array() => {
            json!({"resourceTemplates": script["templates"]})
        }
        "tools/call" => {
            json!({"content": [{"type": "text", "text": format!("ran {}", request["params"]["name"])}]})
        }
        _ => return Some(json!({"error": {"code": -32601, "message": "Method not found"}})),
    };
    if result.get("capabilities").is_some() && script["instructions"].is_string() {
        result["instructions"] = script["instructions"].clone();
    }
    Some(json!({"result": result}))
}
