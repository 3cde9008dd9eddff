//! Judges a session's messages by the specification's own files. It uses nothing of the library's gate.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use jsonschema::Validator;
use mcp_typestate::Role;
use mcp_typestate::revision::Revision;
use serde_json::{Value, json};

use crate::{read_json, spec_path};

pub struct Auditor {
    revision: Revision,
    schema: Value,
    /// The schema's definition of each method's request or notification.
    definitions: HashMap<String, String>,
    validators: HashMap<String, Validator>,
    /// The rows of gates.json for this revision, by method and sender.
    gates: HashMap<(String, String), Value>,
    /// The top-level capabilities of this revision, by side.
    capabilities: HashSet<(String, String)>,
    /// Sessions repeat each other's lines, so each is parsed and validated once.
    lines: HashMap<String, Rc<Value>>,
    pub methods_seen: BTreeSet<String>,
}

/// What the two sides have advertised so far.
#[derive(Default)]
struct Advertised {
    client: Value,
    server: Value,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

impl Auditor {
    pub fn new(revision: Revision) -> Self {
        let (schema, table) =
            (read_json(&spec_path(&format!("{revision}/schema.json"))), read_json(&spec_path("gates.json")));
        let of_revision =
            |key: &str| table[key].as_array().unwrap().clone().into_iter().filter(|row| is_in(row, revision));
        let definitions = (schema.get("$defs").unwrap_or(&schema["definitions"]).as_object().unwrap().iter())
            .filter(|(name, _)| !name.starts_with("Client") && !name.starts_with("Server"))
            .filter_map(|(name, definition)| {
                Some((definition["properties"]["method"]["const"].as_str()?.to_owned(), name.clone()))
            })
            .collect();
        Auditor {
            revision,
            definitions,
            gates: of_revision("messages")
                .map(|row| ((text(&row["method"]), text(&row["sender"])), row))
                .collect(),
            capabilities: of_revision("capabilities")
                .map(|row| (text(&row["side"]), text(&row["path"][0])))
                .collect(),
            schema,
            validators: HashMap::new(),
            lines: HashMap::new(),
            methods_seen: BTreeSet::new(),
        }
    }

    /// The methods of this revision.
    pub fn methods(&self) -> BTreeSet<String> {
        self.gates.keys().map(|(method, _)| method.clone()).collect()
    }

    /// Panics at the first message that was not negotiated or does not fit the schema.
    pub fn audit(&mut self, wire: &[(Role, String)]) {
        let (mut advertised, mut pending) = (Advertised::default(), HashMap::new());
        for (sender, line) in wire {
            let is_new = !self.lines.contains_key(line);
            let message = Rc::clone(
                self.lines
                    .entry(line.clone())
                    .or_insert_with(|| Rc::new(serde_json::from_str(line).unwrap())),
            );
            if is_new {
                self.validate("JSONRPCMessage", &message);
            }
            if let Some(method) = message["method"].as_str() {
                let params = &message["params"];
                if let Some(own) = params
                    .get("capabilities")
                    .or(params["_meta"].get("io.modelcontextprotocol/clientCapabilities"))
                {
                    advertised.client = self.checked(Role::Client, own);
                }
                self.check_request(*sender, &message, &advertised, is_new);
                pending.insert((*sender == Role::Client, message["id"].as_i64()), method.to_owned());
                continue;
            }
            let method = pending
                .remove(&(*sender == Role::Server, message["id"].as_i64()))
                .expect("a reply has a request");
            assert_ne!(message["error"]["code"], -32601, "{line}");
            let Some(result) = message.get("result") else { continue };
            if let Some(own) = result.get("capabilities") {
                advertised.server = self.checked(Role::Server, own);
            }
            for request in
                result["inputRequests"].as_object().into_iter().flat_map(|requests| requests.values())
            {
                self.check_request(Role::Server, request, &advertised, is_new);
            }
            if is_new {
                let named = self.definitions.get(&method).map(|request| request.replace("Request", "Result"));
                let name = if result["resultType"] == "input_required" {
                    Some("InputRequiredResult".to_owned())
                } else {
                    named
                };
                self.validate(
                    &name.filter(|name| self.reference(name).is_some()).unwrap_or("Result".to_owned()),
                    result,
                );
            }
        }
    }

    fn checked(&self, side: Role, capabilities: &Value) -> Value {
        for key in capabilities.as_object().unwrap().keys() {
            assert!(
                self.capabilities.contains(&(side.to_string(), key.clone())),
                "{} has no `{key}`",
                self.revision
            );
        }
        capabilities.clone()
    }

    fn check_request(&mut self, sender: Role, message: &Value, advertised: &Advertised, is_new: bool) {
        let (method, params) = (text(&message["method"]), &message["params"]);
        let require = |side: &Value, path: &[&str]| {
            let root = if side == "client" { &advertised.client } else { &advertised.server };
            let found = path.iter().fold(root, |place, key| &place[key]);
            let is_implied = path == ["elicitation", "form"] && root["elicitation"] == json!({});
            assert!(
                found.is_object() || *found == true || is_implied,
                "{message} without {path:?} in {root}"
            );
        };
        // The fixtures name an extension's methods after its capability.
        if let Some((map, key)) =
            method.split_once('/').filter(|(map, _)| ["experimental", "extensions"].contains(map))
        {
            return require(&json!(if sender == Role::Client { "server" } else { "client" }), &[map, key]);
        }
        let row = self
            .gates
            .get(&(method.clone(), sender.to_string()))
            .unwrap_or_else(|| panic!("{} has no {message}", self.revision));
        assert_eq!(row["embedded"] == true, message.get("jsonrpc").is_none(), "{message}");
        let conditional = row["parameter_gates"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|gate| is_in(gate, self.revision) && applies(gate, params));
        for gate in conditional.chain([row]).filter_map(|row| row["gate"].as_object()) {
            require(
                &gate["side"],
                &gate["path"].as_array().unwrap().iter().map(|key| key.as_str().unwrap()).collect::<Vec<_>>(),
            );
        }
        if params["_meta"].get("io.modelcontextprotocol/logLevel").is_some() {
            require(&json!("server"), &["logging"]);
        }
        if is_new {
            self.validate(&self.definitions[&method].clone(), message);
            self.methods_seen.insert(method);
        }
    }

    fn reference(&self, name: &str) -> Option<String> {
        ["$defs", "definitions"]
            .iter()
            .find(|key| self.schema[key].get(name).is_some())
            .map(|key| format!("#/{key}/{name}"))
    }

    fn validate(&mut self, name: &str, value: &Value) {
        if !self.validators.contains_key(name) {
            let mut schema = self.schema.clone();
            schema["$ref"] = self.reference(name).unwrap().into();
            self.validators.insert(name.to_owned(), jsonschema::validator_for(&schema).unwrap());
        }
        if let Err(error) = self.validators[name].validate(value) {
            panic!("not a {name} of {}: {error} in {value}", self.revision);
        }
    }
}

fn is_in(row: &Value, revision: Revision) -> bool {
    row["revisions"].as_array().unwrap().iter().any(|date| date == revision.as_str())
}

/// The conditions of gates.json are prose, so an unknown one fails the test.
fn applies(gate: &Value, params: &Value) -> bool {
    let when = text(&gate["when"]);
    let blocks = || params["messages"].to_string();
    match when.as_str() {
        "params.mode absent or \"form\"" => params["mode"] != "url",
        "params.mode is \"url\"" => params["mode"] == "url",
        "params.tools or params.toolChoice present" => {
            params.get("tools").or(params.get("toolChoice")).is_some()
        }
        "params.messages hold tool_use or tool_result blocks" => {
            blocks().contains("\"tool_use\"") || blocks().contains("\"tool_result\"")
        }
        _ if when.starts_with("params.includeContext") => {
            params.get("includeContext").is_some_and(|context| context != "none")
        }
        _ if when.starts_with("params.task ") => params.get("task").is_some(),
        _ if when.starts_with("result.") => false,
        _ => {
            let key = when.strip_prefix("params.notifications.").and_then(|rest| rest.split(' ').next());
            params["notifications"]
                .get(key.unwrap_or_else(|| panic!("an unknown condition: {when}")))
                .is_some()
        }
    }
}

#[test]
#[ignore = "needs the specification's files in MCP_SPEC_DIR"]
fn the_auditor_notices_both_kinds_of_fault() {
    let passes = |message: Value| {
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "c", "version": "1"}});
        let answer = json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}});
        let wire = [
            (
                Role::Client,
                json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}).to_string(),
            ),
            (Role::Server, json!({"jsonrpc": "2.0", "id": 1, "result": answer}).to_string()),
            (Role::Client, message.to_string()),
        ];
        std::panic::catch_unwind(|| Auditor::new(Revision::V2025_06_18).audit(&wire)).is_ok()
    };
    let request = |method, params| json!({"jsonrpc": "2.0", "id": 2, "method": method, "params": params});
    assert!(passes(request("tools/call", json!({"name": "t"}))));
    assert!(!passes(request("tools/call", json!({"name": 7}))));
    assert!(!passes(request("prompts/list", json!({}))));
    assert!(!passes(request("server/discover", json!({}))));
}
