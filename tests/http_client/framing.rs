//! Responses that are framed, ended or labelled sloppily.

use axum::response::Response;
use mcp_typestate::Error;
use mcp_typestate::caps::{Tools, ToolsListChanged};
use serde_json::json;

use crate::support::*;

const EVENTS: Option<&str> = Some("text/event-stream");

fn labelled(mut response: Response, kind: Option<&str>) -> Response {
    response.headers_mut().remove("content-type");
    kind.inspect(|kind| _ = response.headers_mut().insert("content-type", kind.parse().unwrap()));
    response
}

/// Each layout must give one progress report and then the reply, whether its stream ends, breaks or stays open.
async fn is_read(kinds: &[Option<&'static str>], layouts: &[&'static str], ends: &[&'static str]) {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    for (&kind, &layout) in kinds.iter().flat_map(|kind| layouts.iter().map(move |layout| (kind, layout))) {
        for &end in ends {
            let mut open = Vec::new();
            mock.on("tools/call", move |seen| {
                let params = json!({"progressToken": seen.body["id"], "progress": 1});
                let progress =
                    json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params});
                let (writer, response) = stream();
                let reply = seen.result(text("}é")).to_string();
                writer.write(layout.replace("PROGRESS", &progress.to_string()).replace("REPLY", &reply));
                match end {
                    "stays open" => open.push(writer),
                    "breaks" => writer.cut(),
                    _ => {}
                }
                labelled(response, kind)
            });
            let (report, reports) = std::sync::mpsc::channel();
            let call = client.tools_call("echo", ()).on_progress(move |_| report.send(()).unwrap());
            let outcome = call.await.map(|result| result.text()).map_err(|error| error.to_string());
            assert_eq!(
                (outcome, reports.try_iter().count()),
                (Ok("}é".to_owned()), 1),
                "{kind:?} {layout:?} {end}"
            );
        }
    }
    assert_eq!(client.record().warnings, [""; 0]);
}

const ENDS: [&str; 3] = ["ends", "breaks", "stays open"];

#[tokio::test]
async fn the_last_event_needs_no_blank_line() {
    let layouts = [
        "data: PROGRESS\n\ndata: REPLY\n",
        "data: PROGRESS\n\ndata: REPLY",
        "data: PROGRESS\r\n\r\ndata: REPLY \r\n",
    ];
    is_read(&[EVENTS], &layouts, &ENDS).await;
}

#[tokio::test]
async fn line_ends_byte_order_marks_and_spaces_do_not_matter() {
    let layouts = [
        "\u{feff}data:PROGRESS\r\r\u{feff}data:REPLY\r\r",
        "\r\nevent:message\r\ndata:   PROGRESS\r\n \r\n    data: REPLY\r\n\r\n",
    ];
    is_read(&[EVENTS], &layouts, &ENDS).await;
}

#[tokio::test]
async fn an_event_of_any_name_is_read_if_it_is_json_rpc() {
    let layouts =
        ["event: ping\ndata: {}\n\nevent: progress\ndata: PROGRESS\n\nevent: Message\ndata: REPLY\n\n"];
    is_read(&[EVENTS], &layouts, &ENDS).await;
}

#[tokio::test]
async fn one_event_may_hold_several_messages() {
    let layouts =
        ["data: PROGRESS\ndata: REPLY\n\n", "data: PROGRESSREPLY\n\n", "data: [PROGRESS,REPLY]\n\n"];
    is_read(&[EVENTS], &layouts, &ENDS).await;
}

#[tokio::test]
async fn the_body_decides_where_the_content_type_is_wrong_or_missing() {
    let others = [Some("application/json"), Some("text/plain"), None];
    is_read(
        &others,
        &["event: message\ndata: PROGRESS\n\ndata: REPLY\n\n", ": hi\ndata: PROGRESS\n\ndata: REPLY"],
        &ENDS,
    )
    .await;
    is_read(&[EVENTS], &["PROGRESS\nREPLY\n", "[\nPROGRESS,\n\nREPLY\n]"], &ENDS).await;
    is_read(&others, &["PROGRESS\nREPLY\n"], &["ends"]).await;
}

#[tokio::test]
async fn the_servers_own_stream_is_read_as_leniently() {
    let mock = Mock::start(Offer::at(HANDSHAKE).with(json!({"tools": {"listChanged": true}}))).await;
    let (writer, response) = stream();
    writer.write(": open\n");
    let mut response = Some(labelled(response, None));
    mock.on("GET", move |_| response.take().unwrap());
    let client = client().connect::<(Tools, ToolsListChanged)>(mock.http()).await.unwrap();
    let mut changes = client.tools_list_changed().await.unwrap();
    writer.write(r#"data:{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}"#);
    assert!(soon(changes.next()).await.is_some());
}

#[tokio::test]
async fn an_error_status_may_carry_its_error_as_an_event_or_a_batch() {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    let client = client().connect::<Tools>(mock.http()).await.unwrap();
    for layout in ["event: message\ndata: ERROR\n\n", "data: ERROR", "[ERROR]"] {
        mock.on("tools/call", move |seen| {
            let error = format!(
                r#"{{"jsonrpc":"2.0","id":{}.0,"error":{{"code":7.0,"message":"\ud83d"}}}}"#,
                seen.body["id"]
            );
            answer(400, layout.replace("ERROR", &error))
        });
        let outcome = client.tools_call("echo", ()).await;
        assert!(matches!(&outcome, Err(Error::Rpc(error)) if error.message == "\u{fffd}"), "{outcome:?}");
    }
}

#[tokio::test]
async fn invalid_utf_8_in_an_event_is_repaired_in_text_and_not_in_a_name() {
    let mock = Mock::start(Offer::at(HANDSHAKE)).await;
    mock.on("tools/list", |seen| {
        let tools = json!({"tools": [{"name": "a@"}, {"name": "b", "description": "@"}]});
        let event = format!("data: {}\n\n", seen.result(tools));
        let (writer, response) = stream();
        writer.write(event.bytes().map(|byte| if byte == b'@' { 0xff } else { byte }).collect::<Vec<_>>());
        response
    });
    let tools = client().connect::<Tools>(mock.http()).await.unwrap().tools_list().await.unwrap();
    assert!(matches!(&tools[..], [only] if only.description.as_deref() == Some("\u{fffd}")), "{tools:?}");
}
