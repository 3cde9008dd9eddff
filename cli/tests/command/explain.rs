//! `explain`.

use serde_json::json;

use crate::support::{Project, Run};

const OFFER: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{"elicitation":{}},"clientInfo":{"name":"host","version":"2"}}}"#;
const ANSWER: &str = r#"{"jsonrpc":"2.0","id":0,"result":{"protocolVersion":"2025-06-18","capabilities":{"resources":{}},"serverInfo":{"name":"tracker","version":"1"}}}"#;
const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
const DISCOVER: &str = r#"{"jsonrpc":"2.0","id":"d","method":"server/discover","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"roots":{}}}}}"#;
const DISCOVERED: &str = r#"{"jsonrpc":"2.0","id":"d","result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{},"tasks":{}}}}"#;
const UNKNOWN: &str = r#"{"jsonrpc":"2.0","id":"d","error":{"code":-32601,"message":"Method not found"}}"#;

fn explain(lines: &[&str]) -> Run {
    let project = Project::new();
    project.write("file", lines.join("\n"));
    project.run("explain file")
}

fn a_capture_shows_both_sides() {
    explain(&[OFFER, ANSWER, INITIALIZED])
        .exits(0)
        .prints("server `tracker` 1, at revision 2025-06-18")
        .prints("\nresources.subscribe no yes yes no not advertised\n")
        .prints("client `host` 2, at revision 2025-06-18")
        .prints("\nelicitation yes yes yes yes\n")
        .never_says("initialized");
}

fn a_missing_or_misspelt_initialized_is_spotted() {
    explain(&[OFFER, ANSWER]).exits(1).prints("never sent `notifications/initialized`");
    explain(&[OFFER, ANSWER, &INITIALIZED.replace("notifications/", "")])
        .exits(1)
        .prints("line 3 has `initialized` instead");
    explain(&[OFFER, ANSWER, INITIALIZED, OFFER, ANSWER]).exits(1).prints("`initialize` on line 5");
    explain(&[ANSWER]).exits(0).prints("its side is unknown");
}

fn a_counter_offer_explains_a_feature_that_is_off() {
    explain(&[OFFER, &ANSWER.replace("2025-06-18", "2025-03-26"), INITIALIZED])
        .exits(0)
        .prints("\nelicitation yes no - no not in this revision")
        .prints("asked for revision 2025-06-18, and the server answered with 2025-03-26");
}

fn the_use_of_what_was_not_advertised_is_a_problem() {
    let requests = ["resources/subscribe", "sampling/createMessage", "resources/list"]
        .map(|method| json!({"jsonrpc": "2.0", "id": 1, "method": method}).to_string());
    explain(&[OFFER, ANSWER, INITIALIZED, &requests.join("\n")])
        .exits(1)
        .prints("line 4: `resources/subscribe` needs the server's capability `resources.subscribe`")
        .prints("line 5: `sampling/createMessage` needs the client's capability `sampling`")
        .complains("2 problems");
}

fn a_capture_without_a_handshake_needs_no_initialized() {
    let tools = r#"{"jsonrpc":"2.0","id":2,"result":{"tools":[{"name":"search","inputSchema":{}}]}}"#;
    explain(&[DISCOVER, DISCOVERED, tools])
        .exits(0)
        .prints("\ntasks yes no - no not in this revision")
        .prints("\nsearch yes yes yes yes\n")
        .prints("\nroots yes yes yes yes\n");
    explain(&[DISCOVER, UNKNOWN]).exits(1).prints("did not fall back to `initialize`");
    explain(&[DISCOVER, UNKNOWN, OFFER, ANSWER, INITIALIZED]).exits(0).prints("at revision 2025-06-18");
    explain(&[OFFER]).exits(1).prints("got no answer");
}

fn what_a_logger_puts_around_messages_makes_no_difference() {
    let expected = explain(&[OFFER, ANSWER, INITIALIZED]).stdout;
    let wrappers: [fn(&str) -> String; 4] = [
        |message| format!("\u{feff}{message}\r"),
        |message| format!("12:00 [info] span{{a=1}} --> {message} {{ metadata: undefined }}"),
        |message| json!({"method": "POST", "body": message}).to_string(),
        |message| format!("{:#},", serde_json::from_str::<serde_json::Value>(message).unwrap()),
    ];
    for wrap in wrappers {
        assert_eq!(explain(&[&wrap(OFFER), &wrap(ANSWER), &wrap(INITIALIZED)]).exits(0).stdout, expected);
    }
}

fn a_record_is_explained_alone_or_in_a_log() {
    let record = Project::new().served("inspect --json --require resources.subscribe").exits(1);
    let line = record.json().to_string();
    for text in [
        record.stdout,
        format!("started\n WARN mcp_typestate::record: negotiation failed record={line}\nstopped"),
        json!({"level": "WARN", "fields": {"record": line}}).to_string(),
    ] {
        explain(&[&text])
            .exits(1)
            .prints("refused, because the capability `resources.subscribe` is not advertised");
    }
}

fn an_edited_record_is_replayed() {
    let mut record = Project::new().served("inspect --json").json();
    explain(&[&record.to_string()]).exits(0).prints("\nlist_projects yes yes yes yes\n");
    record["effective"] = json!(["prompts"]);
    explain(&[&record.to_string()]).exits(1).prints("does not follow").prints("\nprompts no yes yes no");
}

fn a_file_that_is_neither_is_status_2() {
    explain(&["hello"]).exits(2).complains("no record and no handshake");
    explain(&[OFFER, &ANSWER[..50], INITIALIZED]).exits(2).complains("begins on line 2");
    explain(&["", r#"{"recordVersion": 2}"#]).exits(2).complains("the record at line 2");
    explain(&[&"{\"a\":\n".repeat(10_000)]).exits(2).complains("recursion limit");
    Project::new().run("explain absent").exits(2).complains("absent");
}

/// As a tree, each of these files takes more than 200 MB.
#[cfg(target_os = "linux")]
fn very_many_tiny_messages_take_little_memory() {
    let tiny = r#"{"a":1},"#.repeat(400_000);
    for (bulk, output) in [
        (format!(r#"{{"log":[{tiny}{INITIALIZED}]}}"#), "at revision 2025-06-18"),
        (format!(r#"{INITIALIZED}{{"id":1,"method":"ping","params":[{tiny}1]}}"#), "at revision 2025-06-18"),
        (format!(r#"{INITIALIZED}{{"id":1,"error":[{tiny}1]}}"#), "keys and values is not read"),
    ] {
        let project = Project::new();
        project.write("file", [OFFER, ANSWER, &bulk].join("\n"));
        let mut limited = std::process::Command::new("sh");
        limited.args([
            "-c",
            r#"ulimit -d 32768; exec "$0" explain file"#,
            env!("CARGO_BIN_EXE_mcp-typestate"),
        ]);
        Run::from(limited.current_dir(project.path("")).output().unwrap()).exits(0).prints(output);
    }
}

fn what_is_past_a_limit_is_noted() {
    let methods: String = (0..10_001).map(|n| format!("{{\"method\":\"m{n}\"}}\n")).collect();
    explain(&[OFFER, ANSWER, INITIALIZED, &methods])
        .exits(0)
        .prints("only the first 10000 different methods");
    let tools = format!(
        r#"{{"id":1,"result":{{"tools":[{}0]}}}}"#,
        r#"{"name":"t","inputSchema":{}},"#.repeat(20_001)
    );
    explain(&[OFFER, ANSWER, INITIALIZED, &tools]).exits(0).prints("the list of tools is too large");
    let record = format!(r#"{{"recordVersion":1,"warnings":[{}0]}}"#, "0,".repeat(1_000_000));
    explain(&[&record]).exits(2).complains("more than 1000000 keys and values");
}

trials! {
    #[cfg(target_os = "linux")]
    very_many_tiny_messages_take_little_memory,
    what_is_past_a_limit_is_noted,
    a_capture_shows_both_sides,
    a_missing_or_misspelt_initialized_is_spotted,
    a_counter_offer_explains_a_feature_that_is_off,
    the_use_of_what_was_not_advertised_is_a_problem,
    a_capture_without_a_handshake_needs_no_initialized,
    what_a_logger_puts_around_messages_makes_no_difference,
    a_record_is_explained_alone_or_in_a_log,
    an_edited_record_is_replayed,
    a_file_that_is_neither_is_status_2,
}
