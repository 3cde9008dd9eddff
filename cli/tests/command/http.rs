//! `--url`, `--header`, and a config file's URLs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::scripted;
use crate::support::{Project, Run, tool};

const TOKEN: &str = "s3cret-t0ken";

/// Serves the project's script on loopback to those who have the token, until the tests end.
fn listen(project: &Project) -> String {
    let (listener, script) = (TcpListener::bind("127.0.0.1:0").unwrap(), project.path("script.json"));
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().for_each(|stream| _ = respond(&stream.unwrap(), &script)));
    url
}

fn respond(mut stream: &TcpStream, script: &Path) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let values = |name| head.iter().filter_map(move |line| line.strip_prefix(name));
    let mut body = vec![0; values("content-length: ").next().map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;

    let (status, body) = match serde_json::from_slice::<Value>(&body) {
        _ if !values("authorization: Bearer ").eq([TOKEN]) => (401, String::new()),
        Err(_) => (405, String::new()),
        Ok(notification) if notification.get("id").is_none() => (202, String::new()),
        Ok(request) => {
            let mut reply =
                scripted::answer(&serde_json::from_slice(&fs::read(script).ok()?).ok()?, &request)?;
            (reply["jsonrpc"], reply["id"]) = ("2.0".into(), request["id"].clone());
            (200, reply.to_string())
        }
    };
    let head =
        format!("content-type: application/json\r\ncontent-length: {}\r\nconnection: close", body.len());
    write!(stream, "HTTP/1.1 {status} \r\n{head}\r\n\r\n{body}").ok()
}

fn with_header(project: &Project, words: &str, header: &str) -> Run {
    project.command(words.split(' ')).args(["--header", header]).output().unwrap().into()
}

fn authorized(project: &Project, words: &str) -> Run {
    with_header(project, words, &format!("Authorization: Bearer {TOKEN}")).never_says(TOKEN)
}

fn every_command_works_over_http_in_both_eras() {
    for revision in ["2025-11-25", "2026-07-28"] {
        let project = Project::new();
        let url = listen(project.script("revisions", json!([revision])));
        let run = |words| authorized(&project, &format!("{words} --url {url}"));
        assert_eq!(run("inspect --json").exits(0).json()["revision"], revision);
        run("lock a.lock --allow-all").exits(0);
        assert!(!project.read("a.lock").contains(TOKEN));
        run("call --lock a.lock list_projects {}").exits(0).prints("ran \"list_projects\"");
        project.script("tools", json!([tool("delete_project")]));
        run("check a.lock").exits(1).prints("new tool `delete_project`");
        project.script("revisions", json!(["2025-06-18"]));
        run("check a.lock").exits(1).prints(&format!("{revision} became 2025-06-18"));
    }
}

fn a_config_file_gives_the_url_and_headers_which_an_option_replaces() {
    let (project, inspect) = (Project::new(), "inspect --json --config host.json --server tracker");
    let url = listen(&project);
    let write = |key: &str, token: &str| {
        let entry =
            json!({"type": "http", key: url, "headers": {"authorization": format!("Bearer {token}")}});
        project.write("host.json", json!({"mcpServers": {"tracker": entry}}).to_string());
    };
    for key in ["url", "serverUrl", "httpUrl"] {
        write(key, TOKEN);
        project.run(inspect).exits(0).never_says(TOKEN);
    }
    write("url", "expired-token");
    project.run(inspect).exits(3).complains("HTTP 401").complains("--header").never_says("expired-token");
    authorized(&project, inspect).exits(0);
}

fn a_token_that_the_server_repeats_is_hidden() {
    let project = Project::new();
    project.script(
        "replies",
        json!({"tools/call": {"error": {"code": 1, "message": format!("{TOKEN} is spent")}}}),
    );
    let words = format!("call list_projects {{}} --url {}", listen(&project));
    authorized(&project, &words).exits(3).complains("<redacted> is spent");
}

fn a_secret_in_the_url_is_redacted() {
    let project = Project::new();
    let message = "no access to /mcp/0123456789abcdefgh?api_key=k3y%2Fin-query, with k3y/in-query";
    project.script("replies", json!({"initialize": {"error": {"code": 1, "message": message}}}));
    let url = format!("{}/0123456789abcdefgh?api_key=k3y%2Fin-query", listen(&project));
    authorized(&project, &format!("inspect --json --url {url}"))
        .exits(3)
        .complains("no access to /mcp/<redacted>?api_key=<redacted>, with <redacted>")
        .never_says("in-query");
}

fn codex_takes_headers_from_variables() {
    let project = Project::new();
    let url = listen(&project);
    let run = |keys: &str| {
        project.write("config.toml", format!("[mcp_servers.tracker]\nurl = '{url}'\n{keys}"));
        let mut command = project.command("inspect --config config.toml --server tracker".split(' '));
        Run::from(command.env("BARE", TOKEN).env("WHOLE", format!("Bearer {TOKEN}")).output().unwrap())
    };
    run(&format!("http_headers = {{ Authorization = 'Bearer {TOKEN}' }}")).exits(0);
    run("env_http_headers = { Authorization = 'WHOLE', X-Other = 'UNSET_IN_TESTS' }").exits(0);
    run("bearer_token_env_var = 'BARE'\nhttp_headers = { authorization = 'Bearer old' }").exits(0);
    run(&format!("bearer_token_env_var = '{TOKEN}'")).exits(2).complains("is not set").never_says(TOKEN);
    run(&format!("bearer_token = '{TOKEN}'")).exits(2).complains("`bearer_token_env_var`").never_says(TOKEN);
}

fn headers_that_only_the_host_can_compute_must_be_passed() {
    let (project, inspect) = (Project::new(), "inspect --config .mcp.json --server tracker");
    let entry = json!({"type": "http", "url": listen(&project), "headersHelper": "./token.sh"});
    project.write(".mcp.json", json!({"mcpServers": {"tracker": entry}}).to_string());
    project.run(inspect).exits(2).complains("`headersHelper`").complains("--header");
    authorized(&project, inspect).exits(0);
}

fn a_bad_url_or_header_is_bad_usage_and_is_not_repeated() {
    let project = Project::new();
    let inspect = format!("inspect --json --url {}", listen(&project));
    for (header, complaint) in [
        ("s3cret", "has no value"),
        ("Bearer s3cret: x", "name is not valid"),
        ("X-Key: s3cret\nX-Other: 1", "line break"),
        ("Mcp-Session-Id: s3cret", "leave it out"),
    ] {
        with_header(&project, &inspect, header).exits(2).complains(complaint).never_says("s3cret");
    }
    project
        .run(&format!("{inspect} --header X-Key: s3cret"))
        .exits(2)
        .complains("quotes")
        .never_says("s3cret");
    project.run("inspect --url mcp?key=s3cret").exits(2).complains("URL is not valid").never_says("s3cret");
    project.served("inspect --header X-Key:s3cret").exits(2).never_says("s3cret");

    project.write("host.json", r#"{"servers": {"a": {"url": "s3cret"}, "b": {"command": "x"}}}"#);
    project.run("inspect --config host.json --server a").exits(2).complains("column 19").never_says("s3cret");
    authorized(&project, "inspect --config host.json --server b").exits(2).complains("this one is a program");
}

trials! {
    every_command_works_over_http_in_both_eras,
    a_config_file_gives_the_url_and_headers_which_an_option_replaces,
    a_token_that_the_server_repeats_is_hidden,
    a_secret_in_the_url_is_redacted,
    codex_takes_headers_from_variables,
    headers_that_only_the_host_can_compute_must_be_passed,
    a_bad_url_or_header_is_bad_usage_and_is_not_repeated,
}
