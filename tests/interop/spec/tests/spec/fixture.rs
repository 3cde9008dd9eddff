//! A server and a client for any subset of the capabilities, each of which tries all that it can.

use mcp_typestate::caps::{
    self, Logging, PromptsListChanged, ResourcesListChanged, ResourcesSubscribe, ToolsListChanged,
};
use mcp_typestate::client::{ClientBuilder, RootsNotifier};
use mcp_typestate::extension::{ExtensionMethod, ExtensionNotification, ExtensionRequest};
use mcp_typestate::protocol::*;
use mcp_typestate::revision::{Between, HandshakeRevisions, Revision, V2024_11_05, V2025_06_18};
use mcp_typestate::server::{Context, HandlerError, NoArguments, ServerHandle, Structured, schema_for};
use mcp_typestate::{Capability, Client, Policy, Server, extension_method};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// `tasks` is absent from both. Our client hosts none, and official peers check those of our server.
pub const SERVER: [&str; 7] =
    ["tools", "prompts", "resources", "logging", "completions", "experimental", "extensions"];
pub const CLIENT: [&str; 5] = ["roots", "sampling", "elicitation", "experimental", "extensions"];

macro_rules! extension {
    ($marker:ident $message:ident: $kind:ident $({ $($item:item)* })?, $method:literal, $($options:tt)*) => {
        #[derive(Capability)]
        #[capability($($options)*)]
        struct $marker;

        #[derive(Serialize, Deserialize)]
        struct $message;

        impl $kind for $message {
            const METHOD: ExtensionMethod = extension_method!($method);
            type Capability = $marker;
            $($($item)*)?
        }
    };
}

extension!(Trial Try: ExtensionRequest { type Result = (); }, "experimental/x", experimental = "x");
extension!(Added Add: ExtensionRequest { type Result = (); }, "extensions/a.b/x", extension = "a.b/x");
extension!(ClientTrial Tried: ExtensionNotification, "experimental/y", experimental = "y", side = client);
extension!(ClientAdded Told: ExtensionNotification, "extensions/a.b/y", extension = "a.b/y", side = client);

#[derive(Serialize, Deserialize, JsonSchema)]
struct Form {
    /// A name.
    #[schemars(email)]
    name: Option<String>,
    #[serde(default)]
    count: u8,
    size: Option<Size>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Size {
    /// Small
    S,
    L,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Loose {
    anything: Option<Value>,
}

#[derive(Default)]
struct Handles {
    log: Option<ServerHandle<Logging>>,
    tools: Option<ServerHandle<ToolsListChanged>>,
    prompts: Option<ServerHandle<PromptsListChanged>>,
    resources: Option<ServerHandle<(ResourcesSubscribe, ResourcesListChanged)>>,
}

fn icons() -> Vec<Icon> {
    vec![Icon::new("https://example.com/a.png").theme("dark")]
}

fn contents() -> Vec<Content> {
    let annotations = Annotations::new().audience([Speaker::User]).last_modified("2026-01-01T00:00:00Z");
    vec![
        Content::Text(TextContent::new("a").annotations(annotations).meta(json!({"k": 1}))),
        Content::image("AA==", "image/png"),
        Content::audio("AA==", "audio/wav"),
        Content::ResourceLink(Resource::new("x://a", "a").icons(icons())),
        Content::resource(ResourceContents::new("x://a")),
    ]
}

fn tool() -> Tool {
    Tool::new("t", schema_for::<Loose>())
        .title("T")
        .icons(icons())
        .annotations(ToolAnnotations::new().read_only_hint(true))
}

/// Asks the client for all that it has, and then sends every notification that the server has.
async fn everything(cx: &Context<(), Handles>) -> Result<(), HandlerError> {
    let roots = cx.try_with::<caps::Roots>().map(|cx| cx.roots("roots"));
    let form = cx.try_with::<caps::ElicitationForm>().map(|cx| cx.elicit::<Form>("form", "?"));
    let page = cx
        .try_with::<caps::ElicitationUrl>()
        .map(|cx| cx.elicit_url("url", ElicitUrlParams::new("?", "https://example.com")));
    let sample = cx.try_with::<caps::Sampling>().map(|cx| {
        let request =
            contents().into_iter().fold(cx.sample("plain", 9), |request, content| request.user(content));
        match cx.try_revision::<Between<V2024_11_05, V2025_06_18>>() {
            Ok(cx) => cx
                .sample("plain", 9)
                .user(contents().remove(2))
                .include_context_unadvertised(IncludeContext::ThisServer)
                .ask(),
            Err(_) => request.ask(),
        }
    });
    let with_tools = cx.try_with::<(caps::SamplingTools, caps::SamplingContext)>().map(|cx| {
        let uses = vec![SamplingContent::ToolUse(ToolUseContent::new("1", "t", json!({})))];
        let request = cx
            .sample("tools", 9)
            .tools([tool()])
            .tool_choice(ToolChoiceMode::Auto)
            .include_context(IncludeContext::ThisServer);
        let result = ToolResultContent::new("1", contents()).structured_content(json!(1));
        request.tool_results(CreateMessageResult::new(Speaker::Assistant, uses, "m"), [result]).ask()
    });
    roots.ok().map(|input| input.or_rerun()).transpose()?;
    form.ok().map(|input| input.or_rerun()).transpose()?;
    page.ok().map(|input| input.or_rerun()).transpose()?;
    for input in [sample, with_tools].into_iter().flatten() {
        input.or_rerun()?;
    }

    cx.progress(Progress::new(1).total(2).message("half")).await;
    if let Ok(cx) = cx.try_revision::<HandshakeRevisions>() {
        cx.ping().await?;
        cx.try_with::<caps::ElicitationUrl>().inspect(|cx| cx.elicitation_complete("url")).ok();
    }
    if let Ok(cx) = cx.try_with::<ClientTrial>() {
        cx.notify(Tried).await?;
    }
    if let Ok(cx) = cx.try_with::<ClientAdded>() {
        cx.notify(Told).await?;
    }
    let Handles { log, tools, prompts, resources } = cx.state();
    if let Some(log) = log {
        log.log(cx, LogMessage::text(LogLevel::Error, "x")).await;
    }
    if let Some(tools) = tools {
        tools.add_tool(Tool::new("u", schema_for::<NoArguments>()), |_: Context, _: NoArguments| async {
            Ok(Structured([1]))
        })?;
    }
    prompts.iter().for_each(|prompts| {
        prompts.add_prompt(Prompt::new("q"), |_: Context, _: NoArguments| async { Ok("q") })
    });
    for resources in resources.iter() {
        resources.resources_list_changed();
        resources.resource_updated("x://a");
    }
    Ok(())
}

pub fn server(has: impl Fn(&str) -> bool) -> Server {
    let mut builder = Server::builder("s", "1")
        .info(Implementation::new("s", "1").title("S").icons(icons()))
        .instructions("x");
    let handles = Handles {
        log: has("logging").then(|| builder.handle()),
        tools: has("tools").then(|| builder.handle()),
        prompts: has("prompts").then(|| builder.handle()),
        resources: has("resources").then(|| builder.handle()),
    };
    let mut builder = builder.state(handles);
    if has("tools") {
        builder = builder.define_tool(
            tool().output_schema(json!({"type": "array"})),
            |cx: Context<(), Handles>, _: Loose| async move {
                everything(&cx).await.map(|()| CallToolResult::new(contents()).structured_content(json!([1])))
            },
        );
    }
    // The first of the three that the server has is the one that asks.
    let (prompt_asks, resource_asks) = (!has("tools"), !has("tools") && !has("prompts"));
    if has("prompts") {
        builder = builder.define_prompt(
            Prompt::new("p").title("P").icons(icons()),
            move |cx: Context<(), Handles>, _: Form| async move {
                if prompt_asks {
                    everything(&cx).await?;
                }
                Ok(contents().into_iter().map(PromptMessage::user).collect::<Vec<_>>())
            },
        );
    }
    if has("resources") {
        let read = move |cx: Context<(), Handles>| async move {
            if resource_asks { everything(&cx).await } else { Ok(()) }.map(|()| vec![0_u8])
        };
        builder = (builder.resource(Resource::new("x://a", "a").title("A").size(1), read)).resource_template(
            ResourceTemplate::new("y://{name}", "y").icons(icons()),
            |_: Context<(), Handles>, _: Form| async { Ok("y") },
        );
    }
    if has("completions") {
        builder = builder.completions(|_: Context<(), Handles>, _| async { Ok(vec![String::new(); 101]) });
    }
    if has("experimental") {
        builder = builder.on_request(|_: Context<(), Handles>, Try| async { Ok(()) });
    }
    if has("extensions") {
        builder = builder.on_request(|_: Context<(), Handles>, Add| async { Ok(()) });
    }
    builder.build().unwrap()
}

pub fn client(
    revision: Revision,
    has: impl Fn(&str) -> bool,
) -> (ClientBuilder<Policy>, Option<RootsNotifier>) {
    let info = Implementation::new("c", "1").title("C").website_url("https://example.com");
    let (mut builder, mut notifier) =
        (Client::builder("c", "1").info(info).policy(Policy::allow_all().revision(revision)), None);
    if has("roots") {
        let changing =
            builder.on_changing_roots(|| async { Ok(vec![Root::new("file:///a").meta(json!({}))]) });
        (builder, notifier) = (changing.0, Some(changing.1));
    }
    if has("sampling") {
        builder = builder.on_sampling_with((caps::SamplingTools, caps::SamplingContext), |_| async {
            Ok(CreateMessageResult::new(
                Speaker::Assistant,
                contents().into_iter().map(SamplingContent::from).collect::<Vec<_>>(),
                "m",
            ))
        });
    }
    if has("elicitation") {
        builder = (builder.on_elicitation_form(|_| async { Ok(ElicitResult::accept(json!({"count": 1}))) }))
            .on_elicitation_url(|_| async { Ok(ElicitAction::Accept) });
    }
    if has("experimental") {
        builder = builder.on_notification(|Tried| {});
    }
    if has("extensions") {
        builder = builder.on_notification(|Told| {});
    }
    (builder, notifier)
}

/// Uses each capability that can be proven. For each that cannot, it asks anyway, and must be refused.
pub async fn use_everything(client: Client<()>) {
    let refused = async |method, params| {
        assert!(client.request_raw(method, params).await.unwrap_err().refusal().is_some(), "{method}")
    };
    match client.try_with::<Logging>() {
        Ok(client) => client.logging_set_level(LogLevel::Info).await.unwrap(),
        Err(_) => refused("logging/setLevel", json!({"level": "info"})).await,
    }
    let resources = client.try_with::<(ResourcesSubscribe, ResourcesListChanged)>();
    let mut streams = (None, Vec::new());
    if let Ok(client) = &resources {
        streams = (
            Some(client.resources_subscribe("x://a").await.unwrap()),
            vec![client.resources_list_changed().await.unwrap()],
        );
    }
    match client.try_with::<ToolsListChanged>() {
        Ok(client) => assert!(!client.tools_call("t", ()).on_progress(|_| {}).await.unwrap().failed()),
        Err(_) => refused("tools/call", json!({"name": "t"})).await,
    }
    match client.try_with::<PromptsListChanged>() {
        Ok(client) => {
            streams.1.push(client.prompts_list_changed().await.unwrap());
            client.prompts_get("p", ()).await.unwrap();
            client.prompts_list().await.unwrap();
        }
        Err(_) => refused("prompts/list", Value::Null).await,
    }
    match resources {
        Ok(client) => {
            client.resources_read("x://a").await.unwrap();
            client.resources_list().await.unwrap();
            client.resources_templates_list().await.unwrap();
            let params = CompleteParams::resource("y://{name}", "name", "").context(CompleteContext::new());
            match client.try_with::<caps::Completions>() {
                Ok(client) => _ = client.completion_complete(params).await.unwrap(),
                Err(_) if client.revision() > Revision::V2024_11_05 => {
                    refused("completion/complete", json!(params)).await
                }
                Err(_) => {}
            }
        }
        Err(_) => refused("resources/subscribe", json!({"uri": "x://a"})).await,
    }
    match client.try_revision::<HandshakeRevisions>() {
        Ok(client) => client.ping().await.unwrap(),
        Err(_) => refused("ping", Value::Null).await,
    }
    if let Ok(client) = client.try_with::<Trial>() {
        client.request(Try).await.unwrap();
    }
    if let Ok(client) = client.try_with::<Added>() {
        client.request(Add).await.unwrap();
    }
    refused("tasks/get", json!({"taskId": "1"})).await;
    drop(streams);
    client.recheck().await.unwrap();
}
