//! A config file gives an entry or an error. An error quotes no value, and an entry keeps its restrictions.

#![no_main]

use std::path::Path;

use mcp_typestate_fuzz::Choices;
use mcp_typestate_host::config::{Address, Config, Entry, Environment};
use serde_json::{Value, json};

const FILES: &str = "host.json .mcp.json ../.claude.json claude_desktop_config.json .vscode/mcp.json \
    /Code/User/mcp.json .cursor/mcp.json .gemini/settings.json .zed/settings.json .codex/config.toml -";
const TABLES: &str =
    "mcpServers servers mcp.servers context_servers mcp_servers projects./project.mcpServers";
const KEYS: &str = "command args env cwd url httpUrl headers http_headers env_http_headers env_vars type path \
    name source bearer_token_env_var headersHelper envFile sandboxEnabled sandbox enabled disabled tools \
    includeTools excludeTools enabled_tools disabled_tools environment_id AUTH PATH a t";
const SETTINGS: &str = "mcp.allowed mcp.excluded tools.exclude tools.sandbox disable_ai security.environmentVariableRedaction.blocked \
    agent.default_profile agent.profiles.write.context_servers.a.tools projects./project.disabledMcpServers \
    agent.profiles.write.enable_all_context_servers projects./other.mcpServers";
const PIECES: &str = "$ ${ } :- env: input: AUTH PATH EMPTY UNSET workspaceFolder userHome cwd file / ~ % é ( * \
    a t local sse ${AUTH} $AUTH";

/// The value of `AUTH` in the environment, and a value in the file. Both are longer than a key can be.
const INHERITED: &str = "inherited-secret";
const WRITTEN: &str = "written-secret!";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| check(&mut Choices::new(bytes)));

fn check(choices: &mut Choices<'_>) {
    let (path, mut file, mut entry) = (choices.word(FILES), json!({}), json!({}));
    entry[["command", "url"][choices.below(2)]] = text(choices).into();
    for _ in 0..choices.below(6) {
        entry[choices.word(KEYS)] = value(choices, 2);
    }
    for _ in 0..choices.below(3) {
        insert(&mut file, &choices.word(SETTINGS), value(choices, 2));
    }
    let table = TABLES.split(' ').nth(choices.below(6)).unwrap_or_default();
    insert(&mut file, &format!("{table}.a"), entry.clone());

    let clean = if path.ends_with(".toml") { toml_document(&file) } else { format!("{file:#}") };
    let messages = match read(&path, &clean) {
        Ok(read) => {
            // Otherwise the entry that was read may be another one, from the settings.
            if clean.matches("\"a\"").count() == 1 {
                check_entry(&read, &entry, &clean);
            }
            read.warnings.into_iter().collect()
        }
        Err(error) => error,
    };
    assert!(!messages.contains(WRITTEN) && !messages.contains(INHERITED), "{messages}");
    assert!(!messages.contains(char::is_control), "{messages:?}");
    let outcome = |text: &str| read(&path, text).map(|entry| describe(&entry)).ok();
    assert_eq!(outcome(&clean), outcome(&clean.replace('\n', "\r\n")));

    let mut damaged = clean.into_bytes();
    let start = choices.below(damaged.len());
    let end = damaged.len().min(start + choices.below(16));
    damaged.splice(start..end, choices.word("\" ' \\ [ ] { } , = # // /* \n").into_bytes());
    // Damage can turn a value into a key, which an error may name. Only a panic counts here.
    let _ = read(&path, &String::from_utf8_lossy(&damaged));
}

fn read(path: &str, text: &str) -> Result<Entry, String> {
    let variables = [("AUTH", INHERITED), ("PATH", "/bin"), ("EMPTY", "")];
    let environment = Environment::new(variables, "/project", Some("/home/user".into()));
    let entry = Config::parse(Path::new(path), text, &environment).and_then(|config| {
        let _ = config.servers();
        config.entry("a")
    });
    entry.map_err(|error| error.to_string().replacen(path, "", 1))
}

fn check_entry(read: &Entry, entry: &Value, text: &str) {
    assert!(entry["sandboxEnabled"] != true || matches!(read.address, Address::Endpoint(_)));
    assert_ne!(entry["enabled"], false);
    for key in ["excludeTools", "disabled_tools"] {
        assert!(
            entry[key]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .all(|t| !read.tools.allows(t))
        );
    }
    // A name that the entry defines comes from the environment only if the entry asks for that.
    if let (Address::Program(program), Some(defined)) = (&read.address, entry["env"]["AUTH"].as_str())
        && !defined.contains("AUTH")
        && !text.contains("env:")
        && !text.contains(INHERITED)
    {
        assert!(!format!("{:?}", (&program.name, &program.arguments)).contains(INHERITED));
    }
}

fn describe(entry: &Entry) -> String {
    let address = match &entry.address {
        Address::Program(program) => format!("{:?}", program.command()),
        Address::Endpoint(endpoint) => format!("{:?}", (&endpoint.url, &endpoint.headers)),
    };
    format!("{address} {:?}", (&entry.tools.included, &entry.tools.excluded, &entry.warnings))
}

fn text(choices: &mut Choices<'_>) -> String {
    (0..choices.below(7)).map(|_| choices.word(PIECES)).collect()
}

fn value(choices: &mut Choices<'_>, depth: usize) -> Value {
    match choices.below(if depth == 0 { 3 } else { 5 }) {
        0 => text(choices).into(),
        1 => format!("{}-{WRITTEN}", text(choices)).into(),
        2 => choices.json(KEYS, 0),
        3 => (0..choices.below(4)).map(|_| value(choices, depth - 1)).collect(),
        _ => (0..choices.below(4)).map(|_| (choices.word(KEYS), value(choices, depth - 1))).collect(),
    }
}

fn insert(file: &mut Value, dotted_keys: &str, value: Value) {
    let mut place = file;
    for key in dotted_keys.split('.') {
        if !place.is_object() {
            *place = json!({});
        }
        place = &mut place[key];
    }
    *place = value;
}

fn toml_document(file: &Value) -> String {
    file.as_object().into_iter().flatten().map(|(key, value)| toml_pair(key, value) + "\n").collect()
}

fn toml_pair(key: &str, value: &Value) -> String {
    format!("{} = {}", json!(key), toml_value(value))
}

fn toml_value(value: &Value) -> String {
    match value {
        // TOML has no null, but it has dates.
        Value::Null => "2026-01-02".to_owned(),
        Value::Array(items) => format!("[{}]", items.iter().map(toml_value).collect::<Vec<_>>().join(",\n")),
        Value::Object(members) => {
            format!(
                "{{{}}}",
                members.iter().map(|(key, value)| toml_pair(key, value)).collect::<Vec<_>>().join(", ")
            )
        }
        scalar => scalar.to_string(),
    }
}
