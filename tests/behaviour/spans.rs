//! The span of a request at both ends, and trace context in `_meta`.

use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_typestate::caps::{Prompts, Resources, Tools};
use mcp_typestate::protocol::{Resource, RpcError};
use mcp_typestate::server::{Context, HandlerError, NoArguments, ServerBuilder};
use mcp_typestate::{Policy, Server};
use serde_json::{Value, json};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Instrument, Span, Subscriber};
use tracing_subscriber::layer::{self, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::support::{ERAS, Raw, at, client, settle, stateless, tapped, with};

/// The fields of each span that has closed, with its `name`, its `id` and the name of its `parent`.
#[derive(Clone, Default)]
struct Spans(Arc<Mutex<Vec<Value>>>);

fn writer(fields: &mut Value) -> impl FnMut(&Field, &dyn Debug) {
    |field, value| fields[field.name()] = format!("{value:?}").trim_matches('"').into()
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Spans {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, cx: layer::Context<'_, S>) {
        let span = cx.span(id).unwrap();
        let parent = span.parent().map(|parent| parent.name());
        let mut fields = json!({"name": span.name(), "id": id.into_u64(), "parent": parent});
        attributes.record(&mut writer(&mut fields));
        span.extensions_mut().insert(fields);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, cx: layer::Context<'_, S>) {
        values.record(&mut writer(cx.span(id).unwrap().extensions_mut().get_mut().unwrap()));
    }

    fn on_close(&self, id: Id, cx: layer::Context<'_, S>) {
        self.0.lock().unwrap().push(cx.span(&id).unwrap().extensions_mut().remove().unwrap());
    }
}

impl Spans {
    /// Collects this thread's spans for as long as the guard is kept.
    fn collect() -> (Spans, impl Sized) {
        let spans = Spans::default();
        // With a second subscriber alive, `tracing` caches no verdict from a thread that has none.
        let other = Dispatch::new(tracing_subscriber::registry());
        let guard = tracing::subscriber::set_default(tracing_subscriber::registry().with(spans.clone()));
        (spans, (other, guard))
    }

    /// The last span called `name` that has closed.
    async fn last(&self, name: &str) -> Value {
        settle().await;
        self.0.lock().unwrap().iter().rfind(|span| span["name"] == name).cloned().expect("a span")
    }

    async fn both_ends(&self) -> [Value; 2] {
        [self.last("mcp.client").await, self.last("mcp.server").await]
    }
}

fn builder() -> ServerBuilder {
    let with_error =
        |error: fn() -> HandlerError| move |_: Context, _: NoArguments| async move { Err::<(), _>(error()) };
    Server::builder("s", "1")
        .tool("work", "", |_: Context, _: NoArguments| async {
            Ok(tracing::info_span!("inner").in_scope(|| "done"))
        })
        .tool("fail", "", with_error(|| "no".into()))
        .tool("reject", "", with_error(|| RpcError::new(7, "seven").into()))
        .tool("hang", "", |_: Context, _: NoArguments| std::future::pending::<Result<(), HandlerError>>())
        .prompt("greet", "", |_: Context, _: NoArguments| async { Ok("hello") })
        .resource(Resource::new("doc://a", "a"), |_: Context| async { Ok("a") })
}

#[tokio::test(start_paused = true)]
async fn a_call_has_the_conventional_span_at_both_ends() {
    let (spans, _guard) = Spans::collect();
    for revision in ERAS {
        let (stream, sent, _) = tapped(&builder().build().unwrap());
        let client = at(revision).connect::<(Tools, Prompts, Resources)>(stream).await.unwrap();
        let call = client.tools_call("work", json!({"password": "hunter2"}));
        call.instrument(tracing::info_span!("outer")).await.unwrap();
        let ends = [("client", json!("outer")), ("server", Value::Null)];
        for (span, (kind, parent)) in spans.both_ends().await.into_iter().zip(ends) {
            let expected = json!({
                "name": format!("mcp.{kind}"),
                "id": span["id"],
                "parent": parent,
                "otel.name": "tools/call work",
                "otel.kind": kind,
                "mcp.method.name": "tools/call",
                "mcp.protocol.version": revision.as_str(),
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": "work",
                "jsonrpc.request.id": sent.of("tools/call")[0]["id"].to_string(),
            });
            assert_eq!(span, expected);
        }
        assert_eq!(spans.last("inner").await["parent"], "mcp.server");

        client.prompts_get("greet", ()).await.unwrap();
        for span in spans.both_ends().await {
            assert_eq!([&span["otel.name"], &span["gen_ai.prompt.name"]], ["prompts/get greet", "greet"]);
        }
        client.resources_read("doc://a").await.unwrap();
        for span in spans.both_ends().await {
            assert_eq!([&span["otel.name"], &span["mcp.resource.uri"]], ["resources/read", "doc://a"]);
        }
        client.resources_templates_list().await.unwrap();
        for span in spans.both_ends().await {
            assert_eq!(span["otel.name"], "resources/templates/list");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_recorded_by_its_kind() {
    let (spans, _guard) = Spans::collect();
    let policy = Policy::allow_tools(["fail", "reject", "hang"]);
    let client = with(policy).connect::<Tools>(builder().build().unwrap().in_memory()).await.unwrap();
    for (tool, error_type, code) in
        [("fail", "tool_error", None), ("reject", "7", Some("7")), ("hang", "aborted", None)]
    {
        _ = client.tools_call(tool, ()).timeout(Duration::from_secs(1)).await;
        for span in spans.both_ends().await {
            assert_eq!([&span["error.type"], &span["otel.status_code"]], [error_type, "ERROR"], "{span}");
            assert_eq!(span["rpc.response.status_code"].as_str(), code);
        }
    }
    client.tools_call("work", ()).await.unwrap_err();
    assert_eq!(spans.last("mcp.client").await["error.type"], "not_sent");
}

#[tokio::test(start_paused = true)]
async fn a_client_s_text_is_escaped_and_cut() {
    let (spans, _guard) = Spans::collect();
    let (text, mut raw) = ("\u{1b}[2J\n".repeat(1000), Raw::to(&builder().build().unwrap()));
    for method in ["tools/call", "resources/read", &text[..50]] {
        let params = stateless(json!({"name": text, "uri": text}), json!({}));
        raw.send(json!({"id": "\u{1b}\n", "method": method, "params": params})).await;
        let code = raw.next().await["error"]["code"].to_string();
        let span = spans.last("mcp.server").await;
        assert_eq!(span["error.type"], code);
        for field in span.as_object().unwrap().values().filter_map(Value::as_str) {
            assert!(field.len() < 4000 && !field.contains(['\u{1b}', '\n']), "{field}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn trace_context_goes_from_the_client_s_span_to_the_server_s() {
    let (spans, _guard) = Spans::collect();
    let id = |span: &Span| span.id().unwrap().into_u64();
    for revision in ERAS {
        let extracted = Arc::new(Mutex::new(Value::Null));
        let seen = Arc::clone(&extracted);
        let server = builder().extract_trace_context(move |span, meta| {
            *seen.lock().unwrap() = json!([meta.get("traceparent"), id(span), meta.get("baggage")]);
        });
        let builder = at(revision).inject_trace_context(move |span, meta| {
            meta.insert("traceparent".to_owned(), id(span).into());
            meta.insert("baggage".to_owned(), "injected".into());
        });
        let client = builder.connect::<Tools>(server.build().unwrap().in_memory()).await.unwrap();
        client.tools_call("work", ()).meta("baggage", "own").await.unwrap();
        let [near, far] = spans.both_ends().await;
        assert_eq!(*extracted.lock().unwrap(), json!([near["id"], far["id"], "own"]));
    }
}

#[tokio::test(start_paused = true)]
async fn trace_context_cannot_replace_what_the_library_writes() {
    let (stream, sent, _) = tapped(&builder().build().unwrap());
    let builder =
        client().inject_trace_context(|_, meta| _ = meta.insert("progressToken".to_owned(), 1.into()));
    let error = builder.connect::<Tools>(stream).await.unwrap_err();
    assert!(error.to_string().contains("`progressToken` is set by the library"), "{error}");
    assert_eq!(sent.methods(), ["server/discover"]);
}
