//! Other people's clients use other people's servers through `mcp-typestate proxy`.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use mcp_typestate::ProjectLock;
use peers::official::{Era, OfficialClient, Sdk};
use rmcp::model::{
    CallToolRequestParams, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationCapability, FormElicitationCapability, ProtocolVersion, object,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};

use crate::project::{Project, SERVERS, sorted};
use crate::support::{Outcome, assert_contains};

/// A tool that asks the user in each era: its arguments, and a part of its result.
fn questions() -> [(&'static str, Value, &'static str); 2] {
    [
        ("everything__trigger-elicitation-request", json!({}), "Name: Ada"),
        ("travel__book", json!({"city": "Oslo"}), "Ada: 2 nights in Oslo"),
    ]
}

/// `about` is the call's arguments, or the question.
fn answer_to(about: &Value) -> Value {
    let is_booking = about.to_string().contains("Oslo");
    if is_booking { json!({"name": "Ada", "nights": 2}) } else { json!({"name": "Ada"}) }
}

#[test]
fn the_typescript_client_with_a_handshake() {
    official_client(Sdk::TypeScript, Era::Handshake);
}

#[test]
fn the_typescript_client_with_discovery() {
    official_client(Sdk::TypeScript, Era::Discovery);
}

#[test]
fn the_python_client_with_a_handshake() {
    official_client(Sdk::Python, Era::Handshake);
}

#[test]
fn the_python_client_with_discovery() {
    official_client(Sdk::Python, Era::Discovery);
}

#[tokio::test]
async fn rmcp_with_a_handshake() -> Outcome {
    rmcp_client(ProtocolVersion::V_2025_11_25, ClientLifecycleMode::Initialize).await
}

#[tokio::test]
async fn rmcp_with_discovery() -> Outcome {
    let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
    rmcp_client(ProtocolVersion::V_2026_07_28, ClientLifecycleMode::Discover { preferred_versions }).await
}

fn official_client(sdk: Sdk, era: Era) {
    let project = Project::locked();
    let mut client = OfficialClient::connect(sdk, era, &project.proxy(), true);
    call_each(&project, &mut client);
    assert_eq!(names(&tools(&mut client)), project.approved());
    assert_eq!(client.received("notifications/progress")["message"], "searching");
    let withheld = client.try_run("tools/call", json!({"name": "files__write_file", "arguments": {}}));
    assert_eq!(withheld.unwrap_err()["code"], -32602);

    client.run("follow", json!({"uri": "travel://bookings"}));
    for (tool, arguments, expected) in questions() {
        client.run("will answer", json!({"action": "accept", "content": answer_to(&arguments)}));
        assert_contains(client.call(tool, arguments), expected);
    }
    assert_eq!(client.received("notifications/resources/updated")["uri"], "travel://bookings");
    assert_contains(client.run("resources/read", json!({"uri": "travel://bookings"})), "2 nights");
    let resources = client.run("resources/list", json!({}));
    ["demo://", "test://", "travel://"].into_iter().for_each(|scheme| assert_contains(&resources, scheme));
    assert_contains(client.run("resources/templates/list", json!({})), "test://static/resource/{id}");
    assert_contains(client.run("prompts/list", json!({})), "old__simple_prompt");
    let prompt =
        client.run("prompts/get", json!({"name": "travel__postcard", "arguments": {"city": "Oslo"}}));
    assert_eq!(prompt["messages"][0]["content"]["text"], "Write from Oslo.");
    let reference = json!({"type": "ref/prompt", "name": "everything__completable-prompt"});
    let typed = json!({"ref": reference, "argument": {"name": "department", "value": "Eng"}});
    assert_eq!(client.run("completion/complete", typed)["completion"]["values"], json!(["Engineering"]));
    client.close();
    wait_until(|| !SERVERS.iter().flat_map(|server| processes(&project, server)).any(|id| signal("0", &id)));
}

struct User(ProtocolVersion);

impl ClientHandler for User {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default().with_protocol_version(self.0.clone());
        config.capabilities.elicitation =
            Some(ElicitationCapability::new().with_form(FormElicitationCapability::new()));
        config
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        Ok(ElicitResult::new(ElicitationAction::Accept).with_content(answer_to(&json!(request))))
    }
}

async fn rmcp_client(revision: ProtocolVersion, mode: ClientLifecycleMode) -> Outcome {
    let project = Project::locked();
    let mut command = tokio::process::Command::new("sh");
    let mut proxy = command.arg(project.proxy()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let pipes = (proxy.stdout.take().unwrap(), proxy.stdin.take().unwrap());
    let client = User(revision.clone()).serve_with_lifecycle(pipes, mode).await?;
    assert_eq!(client.peer_info().unwrap().protocol_version, revision);
    for (tool, arguments, expected) in project.calls().into_iter().chain(questions()) {
        let result =
            client.call_tool(CallToolRequestParams::new(tool).with_arguments(object(arguments))).await?;
        assert_contains(json!(result), expected);
    }
    assert_eq!(sorted(client.list_all_tools().await?.into_iter().map(|tool| tool.name)), project.approved());
    client.cancel().await?;
    assert!(proxy.wait().await?.success());
    Ok(())
}

#[test]
fn the_filesystem_upgrade_shows_no_new_tool_and_no_changed_text() {
    let project = Project::empty();
    project.configure([("files", project.filesystem("filesystem-2025"))]);
    project.lock(&["--accept", "compatible"]);
    let connect =
        || OfficialClient::connect(Sdk::TypeScript, Era::Handshake, &project.proxy_that_waits(50), false);
    let mut before = tools(&mut connect());
    let lock = ProjectLock::parse(&project.read("mcp.lock")).unwrap();
    assert_eq!(before.len(), lock.get("files").unwrap().tools().count());

    project.configure([("files", project.filesystem("filesystem"))]);
    let mut client = connect();
    // This one tool no longer takes all that was approved.
    before.retain(|tool| tool["name"] != "files__read_multiple_files");
    assert_eq!((tools(&mut client), before.len()), (before.clone(), 10));
    let file = project.file("new.txt");
    client.call("files__write_file", json!({"path": file, "content": "draft"}));
    assert_eq!(client.call("files__read_file", json!({"path": file}))["content"][0]["text"], "draft");
    let new_argument = client.call("files__read_file", json!({"path": file, "head": 1}));
    assert_eq!(new_argument["isError"], true);
    assert_contains(new_argument, "the call has not run");
    let new_tool = json!({"name": "files__read_text_file", "arguments": {"path": file}});
    assert_eq!(client.try_run("tools/call", new_tool).unwrap_err()["code"], -32602);
    client.close();

    let log = project.read("log.jsonl");
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let withheld: Vec<_> =
        lines.filter(|line| line["event"] == "withheld" && line["kind"] == "tool").collect();
    let expected = ["list_directory_with_sizes", "read_media_file", "read_multiple_files", "read_text_file"];
    assert_eq!(names(&withheld), expected);
}

#[test]
fn after_kill_9_the_next_call_works_and_the_others_never_notice() {
    let project = Project::locked();
    let mut client = OfficialClient::connect(Sdk::TypeScript, Era::Handshake, &project.proxy(), false);
    call_each(&project, &mut client);
    for server in ["files", "git"] {
        let id = processes(&project, server).pop().unwrap();
        assert!(signal("KILL", &id));
        // A call that is sent while the process is still dying counts as in flight.
        wait_until(|| !signal("0", &id));
        let (tool, arguments, expected) =
            project.calls().into_iter().find(|call| call.0.starts_with(server)).unwrap();
        assert_contains(client.call(tool, arguments), expected);
    }
    call_each(&project, &mut client);
    assert_eq!(names(&tools(&mut client)), project.approved());
    assert_eq!(SERVERS.map(|server| processes(&project, server).len()), [1, 2, 2, 1, 1, 1]);
    client.close();
}

fn call_each(project: &Project, client: &mut OfficialClient) {
    for (tool, arguments, expected) in project.calls() {
        assert_contains(client.call(tool, arguments), expected);
    }
}

fn tools(client: &mut OfficialClient) -> Vec<Value> {
    client.run("tools/list", json!({}))["tools"].as_array().unwrap().clone()
}

fn names(items: &[Value]) -> Vec<String> {
    sorted(items.iter().map(|item| item["name"].as_str().unwrap()))
}

/// The id of each process that `server` has had.
fn processes(project: &Project, server: &str) -> Vec<String> {
    project.read(&format!("{server}.pids")).lines().map(str::to_owned).collect()
}

/// Returns whether the process exists.
fn signal(name: &str, id: &str) -> bool {
    Command::new("sh").args(["-c", &format!("kill -{name} {id}")]).output().unwrap().status.success()
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "the condition never became true");
        std::thread::sleep(Duration::from_millis(10));
    }
}
