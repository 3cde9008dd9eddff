//! What compiles and can never work is logged, since a released program that has it must still build and start.

use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use mcp_typestate::caps::{
    ElicitationForm, ElicitationUrl, RootsListChanged, TasksExtension, TasksList, Tools, ToolsListChanged,
};
use mcp_typestate::protocol::{Resource, Tool};
use mcp_typestate::revision::{DefaultRevisions, HandshakeRevisions, V2024_11_05, V2025_06_18, V2026_07_28};
use mcp_typestate::server::{Context, HandlerError, Invocation, Next, NoArguments, schema_for};
use mcp_typestate::{Capability, Client, Policy, Server};
use tracing::field::Field;
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Metadata, Subscriber};

/// Keeps the text of each warning.
#[derive(Clone, Default)]
pub struct Warnings(Arc<Mutex<Vec<String>>>);

impl Warnings {
    pub fn during(work: impl FnOnce()) -> Vec<String> {
        // With a second subscriber alive, `tracing` caches no verdict from a thread that has none.
        let (warnings, _other) = (Warnings::default(), tracing::Dispatch::new(Warnings::default()));
        tracing::subscriber::with_default(warnings.clone(), work);
        warnings.0.lock().unwrap().clone()
    }
}

impl Subscriber for Warnings {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() == Level::WARN
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut |_: &Field, value: &dyn Debug| self.0.lock().unwrap().push(format!("{value:?}")));
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &tracing::span::Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[derive(Capability)]
#[capability(extension = "com.example/views", side = client)]
struct Views;

async fn answer<S, W>(_: Context<S, (), W>, _: NoArguments) -> Result<(), HandlerError> {
    Ok(())
}

#[test]
fn a_handler_for_revisions_that_its_server_does_not_speak_is_warned_of() {
    let warnings = Warnings::during(|| {
        let mut builder = Server::builder("s", "1")
            .tool("old", "", answer::<(), HandshakeRevisions>)
            .tool("any", "", answer::<(), DefaultRevisions>)
            .resource(Resource::new("a://b", "b"), async |_: Context<(), (), V2025_06_18>| Ok(""))
            .list_resources(async |_: Context<(), (), V2025_06_18>| Ok(vec![]))
            .hook(async |_: Context<(), (), V2024_11_05>, _: Invocation, next: Next| Ok(next.run().await))
            .revision::<V2026_07_28>();
        let handle = builder.handle::<ToolsListChanged>();
        let _server = builder.build().unwrap();
        handle.add_tool(Tool::new("later", schema_for::<NoArguments>()), answer::<(), V2024_11_05>).unwrap();
    });
    assert_eq!(
        warnings[0],
        "the handler of the tool `old` can never run: its `Context` is for 2024-11-05 to 2025-11-25, and the \
         server speaks 2026-07-28; give both a revision in common"
    );
    let others = ["the resource `a://b`", "`list_resources`", "the hook", "the tool `later`"];
    assert_eq!(warnings.len(), 1 + others.len(), "{warnings:?}");
    assert!(warnings[1..].iter().zip(others).all(|(warning, item)| warning.contains(item)), "{warnings:?}");
}

#[test]
fn needs_that_no_client_can_have_are_warned_of() {
    let warnings = Warnings::during(|| {
        let builder = Server::builder("s", "1")
            .tool("a", "", answer::<ElicitationForm, V2024_11_05>)
            .tool("b", "", answer::<(RootsListChanged, Views), DefaultRevisions>)
            .tool("fine", "", answer::<(RootsListChanged, ElicitationUrl), DefaultRevisions>);
        builder.require::<RootsListChanged>().require::<Views>().build().unwrap();
    });
    let both = "no revision has both `roots.listChanged` (2024-11-05 to 2025-11-25) and \
                `extensions.com.example/views` (2026-07-28); require one, and check for the other with `try_as`";
    let too_old = "`elicitation.form` exists in 2025-06-18 to 2026-07-28, and not in 2024-11-05; remove it, or \
                   choose a revision that has it";
    assert_eq!(
        warnings,
        [
            format!("the handler of the tool `a` can never run: {too_old}"),
            format!("the handler of the tool `b` can never run: {both}"),
            format!("no client can have all that this server requires: {both}"),
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_set_that_no_server_can_have_is_warned_of() {
    let server = Server::builder("s", "1").build().unwrap();
    let builder = || Client::builder("c", "1").policy(Policy::allow_all());
    let warnings = Warnings::during(|| {
        drop(builder().connect::<(Tools, TasksExtension)>(server.in_memory()));
        drop(builder().connect::<(TasksList, TasksExtension)>(server.in_memory()));
    });
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert!(warnings[0].starts_with("no server can have this client's set: no revision has both `tasks"));
}
